"""`matchrun explain`."""

from collections.abc import Mapping
from typing import Annotated, Unpack

import typer
from pydantic import SecretStr

from matchrun.analysis.explain.probes import announcement
from matchrun.api.explain import explain
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.settings import (
    ReadingFlags,
    Settings,
    Table,
    load_settings,
    place_of,
    read_settings_file,
    reading,
)
from matchrun.cli.signals import run_until_signal
from matchrun.cli.streams import choose_log, say, show
from matchrun.cli.targets import configured_matcher, run_with
from matchrun.matchers.whylog.connection import Address
from matchrun.options import Asking, Connecting, OnCorpus, Starting
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.options import only
from matchrun.runs import Header, Target
from matchrun.store.folder import locate
from matchrun.store.reader import is_snapshot, read_snapshot

Probe = Annotated[bool, o.option("--probe", "Ask the run's service too. It is paid for.", o.TARGET)]


class Flags(ReadingFlags, OnCorpus, Connecting, Starting, Asking):
    pass


@with_flags
def command(
    run: o.StoredRun = None,
    probe: Probe = False,
    json: o.Json = False,
    verbose: o.Verbose = False,
    **flags: Unpack[Flags],
) -> None:
    """Say why each failing case of a run fails, and count the causes."""
    choose_log(verbose=verbose)
    if not probe and flags.keys() & {"url", "matcher", "headers", *Starting.__annotations__}:
        raise InputError("the flags that name or reach a matcher go with --probe")
    settings = load_settings(only(ReadingFlags, flags))
    path = locate(run, place_of(settings))
    stored = read_snapshot(path).header if is_snapshot(path) else None
    header, its_target = stored if probe else None, {"target": stored and stored.target.name}

    probing = _probe_settings(header, flags) if header else settings
    is_configured = header and (probing["url"] or probing["start"] or probing["matcher"])
    asked = configured_matcher(probing) if is_configured else None
    work = explain(
        path,
        probe=asked or probe,
        on_probe=lambda cases, commits: say(announcement(header, cases, commits)),
        **reading([path], settings, flags),
        **only(OnCorpus, load_settings({**flags, **its_target})),
        **only(Asking, probing),
    )
    explanation = run_with(asked, work) if asked else run_until_signal(work)
    show(explanation, json=json)
    raise typer.Exit(explanation.exit_code)


def _probe_settings(run: Header, flags: Mapping[str, object]) -> Settings:
    """Those of the run's target, or else of the one in `flags`, if they name what the run asked.

    Otherwise they hold the snapshot's URL with no token and no headers, or no matcher at all.
    """
    own = load_settings({**flags, "target": run.target.name})
    as_the_run: Table = {"protocol": run.options["protocol"], "meeting_id": None}
    for settings in (own, load_settings(flags)):
        if _names_the_matcher(settings, run):
            return only(Settings, {**settings, **_secrets_to_drop(settings, run), **as_the_run})
    if flags.keys() & {"url", "start", "matcher"}:
        raise InputError(f"the run asked {run.target.description}, and so must a probe")
    if run.target.url and (own["token"] or own["header_env"]):
        say(f"the settings are not for {run.target.url}, so it gets no token and no headers")
    url = SecretStr(run.target.url) if run.target.url else None
    bare: Table = {"url": url, "start": None, "matcher": None, "token": None, "header_env": {}}
    return only(Settings, {**own, **bare, **as_the_run})


def _names_the_matcher(settings: Settings, run: Header) -> bool:
    if url := settings["url"]:
        return _is_the_url(url.get_secret_value(), run)
    if command := settings["start"]:
        return Target.started_by(command).started == run.target.started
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
