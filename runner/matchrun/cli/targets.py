"""Turning flags and settings into the one matcher that a run or a probe asks."""

import os
import traceback
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from matchrun.cli.settings import Settings, every_table, read_settings_file
from matchrun.cli.signals import run_until_signal
from matchrun.matchers.base import Matcher
from matchrun.matchers.function import ChildMatcher, FunctionMatcher
from matchrun.matchers.whylog.connection import Address, secrets_in
from matchrun.options import Connecting
from matchrun.plumbing.errors import InputError, MatchrunError, NoVerdictError
from matchrun.plumbing.options import only, read
from matchrun.plumbing.text import some_of
from matchrun.store.folder import check_target_name
from matchrun.store.protection import SETTINGS_FILE

T = TypeVar("T")


def run_with(matcher: Matcher, work: Coroutine[Any, Any, T]) -> T:
    """Does `work`, which asks `matcher`, until a signal. Not even a crash shows its secrets."""
    try:
        with closing(work), matcher.loaded():
            return run_until_signal(work)
    except (MatchrunError, OSError):
        raise
    except Exception:
        trace = matcher.redact(traceback.format_exc())
        raise NoVerdictError(f"crashed, so there is no verdict\n{trace}") from None


def check_flags(choices: Mapping[str, object], until: str | None, helper: bool) -> None:
    """`choices` maps the flags that each name a matcher to their values."""
    if len(given := [flag for flag, value in choices.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} name different matchers; pass one")
    if until and given != ["--repo"]:
        raise InputError("--until goes with --repo")
    if helper and given not in (["--repo"], ["--sample"]):
        raise InputError("--helper goes with --repo or --sample")


def built_in_matcher(repo: Path | None, until: str | None, helper: bool) -> Matcher:
    from matchrun.matchers.bm25 import built_in

    return FunctionMatcher(*built_in(repo, until, helper))


def configured_matcher(settings: Settings) -> Matcher:
    if settings["target"] is not None:
        check_target_name(settings["target"])  # Before a message can quote it.
    if len(given := [key for key in ("url", "start", "matcher") if settings.get(key)]) > 1:
        raise InputError(f"{' and '.join(given)} name different matchers; give one")
    if settings["start"]:
        return _started(settings["start"], settings)
    if settings["record"]:
        raise InputError("--record goes with a started service: pass --start, or its --target")
    if settings["matcher"]:
        return ChildMatcher(settings["matcher"], settings["repository_id"], _every_secret(settings))
    if settings["url"] is None:
        raise InputError(_why_there_is_none(settings["target"]))
    if not settings["url"].get_secret_value().strip():
        raise InputError("MATCHRUN_URL or url is empty; set it to the service's URL, or unset it")

    from matchrun.matchers.whylog.service import WhyLog

    return WhyLog(
        settings["url"].get_secret_value(),
        settings["repository_id"],
        token=settings["token"].get_secret_value() if settings["token"] else None,
        headers=_headers(settings),
        ca_file=settings["ca_file"],
        protocol=settings["protocol"],
        meeting_id=settings["meeting_id"],
    )


def _started(command: str, settings: Settings) -> Matcher:
    from matchrun.matchers.whylog.started.matcher import StartedWhyLog

    if settings["meeting_id"]:
        raise InputError("meeting_id matches a stored meeting, and a started service has none")
    service = StartedWhyLog(
        command,
        settings["repository_id"],
        cassette=settings["cassette"],
        record=settings["record"],
        protocol=settings["protocol"],
        withhold=[name for known in _connections() for name in known["header_env"].values()],
    )
    if settings["target"]:
        service.how_to_record = f"matchrun run --target {settings['target']} --record"
    return service


def _why_there_is_none(target: str | None) -> str:
    missing = f"{SETTINGS_FILE} is missing from {Path.cwd()}"
    if target is None:
        ways = (
            "--url with --repository-id, --target NAME, --start, --matcher, --repo DIR or --sample"
        )
        return f"no target: pass {ways}" + ("" if SETTINGS_FILE.exists() else f" ({missing})")
    if not SETTINGS_FILE.exists():
        return f"the target {target!r} has no url, since {missing}; `matchrun init` writes one"
    known = some_of(read_settings_file()[1]) or "none"
    return f"the target {target!r} has no url (the targets in {SETTINGS_FILE}: {known})"


def _every_secret(settings: Settings) -> Iterator[str]:
    """Of every target, since a Python matcher can read the same variables and the same file."""
    flags = (flag.partition(":") for flag in settings["headers"])
    headers = [(name.strip().lower(), value.strip()) for name, _, value in flags]
    addresses = []
    for known in _connections():
        with suppress(InputError):
            if token := known["token"]:
                headers.append(("authorization", token.get_secret_value().strip()))
            for name, variable in known["header_env"].items():
                headers.append((name.lower(), os.environ.get(variable, "").strip()))
            if url := known["url"]:
                addresses.append(Address.parse(url.get_secret_value()))
    return secrets_in(addresses, headers)


def _connections() -> Iterator[Connecting]:
    for table in every_table():
        with suppress(InputError):  # A table that is in use has been checked.
            yield read(Connecting, only(Connecting, table))


def _headers(settings: Settings) -> dict[str, str]:
    headers = {}
    for flag in settings["headers"]:
        name, colon, value = flag.partition(":")
        if not colon:
            raise InputError("write --header as 'Name: value'")
        headers[name.strip().lower()] = value
    for name, variable in settings["header_env"].items():
        if name.lower() not in headers:
            # The variable is not named: a secret pasted in its place would be printed.
            if not os.environ.get(variable):
                raise InputError(f"the variable that header_env names for {name} is not set")
            headers[name.lower()] = os.environ[variable]
    return headers
