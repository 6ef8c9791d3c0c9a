"""`matchrun run`."""

from pathlib import Path
from typing import Unpack

from matchrun.api.run import RunKeywords, run
from matchrun.cli import options as o
from matchrun.cli.options import with_flags
from matchrun.cli.outputs import claim, deliver
from matchrun.cli.settings import (
    Settings,
    case_file,
    load_settings,
)
from matchrun.cli.streams import choose_log, progress_bar
from matchrun.cli.targets import built_in_matcher, check_flags, configured_matcher, run_with
from matchrun.options import OnCorpus
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import bundled
from matchrun.plumbing.options import only
from matchrun.reports.files import Files

_YOUR_MATCHER = {"url", "start", "matcher", "target"}


class Flags(Settings, Files):
    pass


@with_flags
def command(
    sample: o.Sample = False,
    until: o.Until = None,
    helper: o.Helper = False,
    json: o.Json = False,
    quiet: o.Quiet = False,
    verbose: o.Verbose = False,
    log_json: o.LogJson = False,
    **flags: Unpack[Flags],
) -> None:
    """Send the cases to a matcher, store the answers, score them and diff them."""
    choose_log(verbose=verbose, as_json=log_json, quiet=quiet)
    settings = load_settings(flags)
    repo = None if _asks_a_corpus(settings, flags, until or helper) else _one_clone(flags)
    if sample or repo or settings["matcher"]:
        settings["corpus"] = flags.get("corpus")  # The setting is for services.
    yours = {"--url, --start, --matcher or --target": flags.keys() & _YOUR_MATCHER}
    check_flags(yours | {"--repo": repo, "--sample": sample}, until, helper)
    if "meeting_id" in flags and (sample or repo or settings["matcher"]):
        raise InputError("--meeting-id goes with a service that holds the meeting")
    if flags.keys() & {"cassette", "record"} and (sample or repo or not settings["start"]):
        raise InputError("--cassette and --record go with --start, or with a target that has start")
    if sample or repo:
        # What the settings say of the team's own matcher does not hold for the built-in one.
        settings["target"], settings["baseline"] = None, flags.get("baseline")
        settings["min"], settings["max"] = flags.get("min", {}), flags.get("max", {})

    asked = None if sample or repo else configured_matcher(settings)
    is_the_sample = sample and "cases" not in flags
    cases = bundled("sample/cases.json") if is_the_sample else case_file(settings)
    inputs = settings["baseline"], settings["ca_file"], settings["against"], settings["cassette"]
    files = claim(flags, cases, *inputs)
    asked = asked or built_in_matcher(repo, until, helper)
    doing = "Indexing, then asking" if asked.target.started else "Asking"
    with progress_bar(wanted=not (quiet or verbose or log_json), doing=doing) as on_progress:
        work = run(cases, asked, on_progress=on_progress, **only(RunKeywords, settings))
        report = run_with(asked, work)
    deliver(report, files, json=json, quiet=quiet)


def _asks_a_corpus(settings: Settings, flags: Flags, has_built_in_flags: object) -> bool:
    """Then `--repo` names its clones. Otherwise it selects the built-in matcher."""
    is_set = (
        settings["corpus"] and (settings["url"] or settings["start"]) and not has_built_in_flags
    )
    return bool(flags.keys() & {"corpus", "start"} or is_set)


def _one_clone(flags: Flags) -> Path | None:
    first, *others = (*only(OnCorpus, flags).get("repo", ()), None)
    if len(others) > 1:
        raise InputError("the built-in matcher searches one --repo; several go with a corpus")
    return Path(first) if first else None
