"""`matchrun run`."""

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
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import bundled
from matchrun.plumbing.options import only
from matchrun.reports.files import Files


class Flags(Settings, Files):
    pass


@with_flags
def command(
    repo: o.Repo = None,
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
    yours = {"--url, --matcher or --target": flags.keys() & {"url", "matcher", "target"}}
    check_flags(yours | {"--repo": repo, "--sample": sample}, until, helper)
    if "meeting_id" in flags and (sample or repo or settings["matcher"]):
        raise InputError("--meeting-id goes with a service that holds the meeting")
    if sample or repo:
        # What the settings say of the team's own matcher does not hold for the built-in one.
        settings["target"], settings["baseline"] = None, flags.get("baseline")
        settings["min"], settings["max"] = flags.get("min", {}), flags.get("max", {})

    asked = None if sample or repo else configured_matcher(settings)
    is_the_sample = sample and "cases" not in flags
    cases = bundled("sample/cases.json") if is_the_sample else case_file(settings)
    files = claim(flags, cases, settings["baseline"], settings["ca_file"], settings["against"])
    asked = asked or built_in_matcher(repo, until, helper)
    with progress_bar(wanted=not (quiet or verbose or log_json)) as on_progress:
        work = run(cases, asked, on_progress=on_progress, **only(RunKeywords, settings))
        report = run_with(asked, work)
    deliver(report, files, json=json, quiet=quiet)
