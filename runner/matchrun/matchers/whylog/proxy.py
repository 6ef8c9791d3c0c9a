"""Which proxy, if any, the environment names for a service."""

import ipaddress
from contextlib import suppress
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from matchrun.matchers.whylog.address import Address
from matchrun.plumbing.errors import InputError


def proxy_for(address: Address) -> str | None:
    """The scheme's own variable comes before `all_proxy`. Loopback is never proxied."""
    proxies = getproxies_environment()
    variable = address.scheme if address.scheme in proxies else "all"
    exempt = [entry.strip() for entry in proxies.get("no", "").split(",")]
    if variable not in proxies or _is_exempt(address, ["localhost", "127.0.0.0/8", "::1", *exempt]):
        return None
    proxy = proxies[variable] if "://" in proxies[variable] else f"http://{proxies[variable]}"
    try:
        Address.parse(proxy)
    except InputError as error:
        raise InputError(f"{variable}_proxy: {error}") from None
    return proxy


def _is_exempt(address: Address, entries: list[str]) -> bool:
    host = address.host.rstrip(".")
    for entry in entries:
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    # The standard library knows names, suffixes and ports, but no ranges and no leading `*.`.
    names = ",".join(entry.removeprefix("*.") for entry in entries)
    authority = f"[{host}]:{address.port}" if ":" in host else f"{host}:{address.port}"
    return "*" in entries or bool(proxy_bypass_environment(authority, {"no": names}))
