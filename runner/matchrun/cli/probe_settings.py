"""The settings for a probe. A secret goes only to the URL that it was set for."""

from collections.abc import Mapping

from pydantic import SecretStr

from matchrun.cli.settings import (
    Settings,
    Table,
    load_settings,
    read_settings_file,
)
from matchrun.cli.streams import say
from matchrun.matchers.whylog.connection import Address
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import only
from matchrun.runs import Header


def probe_settings(run: Header, flags: Mapping[str, object]) -> Settings:
    """Those of the run's target, or else of the one in `flags`, if they name what the run asked.

    Otherwise they hold the snapshot's URL with no token and no headers, or no matcher at all.
    """
    own = load_settings({**flags, "target": run.target.name})
    as_the_run: Table = {"protocol": run.options["protocol"], "meeting_id": None}
    for settings in (own, load_settings(flags)):
        if _names_the_matcher(settings, run):
            return only(Settings, {**settings, **_secrets_to_drop(settings, run), **as_the_run})
    if "url" in flags or "matcher" in flags:
        raise InputError(f"the run asked {run.target.description}, and so must a probe")
    if run.target.url and (own["token"] or own["header_env"]):
        say(f"the settings are not for {run.target.url}, so it gets no token and no headers")
    url = SecretStr(run.target.url) if run.target.url else None
    bare: Table = {"url": url, "matcher": None, "token": None, "header_env": {}}
    return only(Settings, {**own, **bare, **as_the_run})


def _names_the_matcher(settings: Settings, run: Header) -> bool:
    if url := settings["url"]:
        return _is_the_url(url.get_secret_value(), run)
    return settings["matcher"] is not None and settings["matcher"] == run.target.function


def _secrets_to_drop(settings: Settings, run: Header) -> Table:
    """A flag or a variable may have replaced the URL beside which the file has its secrets."""
    common, targets = read_settings_file()
    table, token = common | targets.get(settings["target"], {}), settings["token"]
    dropped: Table = {}
    if "url" in table and not _is_the_url(str(table["url"]), run):
        if token and token.get_secret_value() == table.get("token"):
            dropped["token"] = None
        if settings["header_env"] == table.get("header_env"):
            dropped["header_env"] = {}
    return dropped


def _is_the_url(url: str, run: Header) -> bool:
    return Address.parse(url).base == run.target.url
