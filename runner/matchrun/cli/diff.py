"""`matchrun diff`."""

from itertools import islice, takewhile
from pathlib import Path
from typing import Annotated

import typer

from matchrun.cases.reader import read_cases
from matchrun.cases.selection import Selection
from matchrun.cli import options as o
from matchrun.cli.outputs import Outputs
from matchrun.cli.runs import locate, rules_for, stored_runs
from matchrun.cli.settings import Settings, load_settings
from matchrun.cli.streams import say
from matchrun.errors import InputError, NoVerdictError
from matchrun.gate.assessment import Assessment
from matchrun.gate.gates import diff_gate
from matchrun.reports import json_report
from matchrun.scoring.diff import compare
from matchrun.store.reader import Snapshot, is_snapshot, read_snapshot
from matchrun.store.recording import Recording, read_saved_response
from matchrun.text import some_of

Side = Annotated[
    str | None, typer.Argument(help="A snapshot, a saved response or a label.", show_default=False)
]
FailOnRegression = Annotated[
    bool, o.option("--fail-on-regression", "Exit 1 if a case passed and now fails.", o.GATES)
]


def command(
    old: Side = None,
    new: Side = None,
    cases: o.Cases = None,
    top_k: o.TopK = None,
    confidence_threshold: o.Threshold = None,
    fail_on_false_positive: o.FailOnFalsePositive = None,
    tags: o.Tags = None,
    case_ids: o.CaseIds = None,
    fail_on_regression: FailOnRegression = False,
    target: o.TargetName = None,
    results: o.Results = None,
    json: o.Json = False,
    markdown: o.Markdown = None,
    html: o.Html = None,
) -> None:
    """Compare two runs or saved responses; by default the last two complete runs."""
    flags = dict(locals())
    settings = load_settings(flags)
    paths = _paths(old, new, settings, gated=fail_on_regression)
    outputs = Outputs(json, markdown=markdown, html=html)
    outputs.refuse_to_overwrite(*paths, *settings.possible_case_files())
    before, after = _sides(paths, cases, settings)
    if selection := Selection.of(tags, case_ids):
        after.cases = selection.require(after.cases)
        before.narrow(selection, after.cases)
    diff = compare(before, after, rules_for(after, settings, flags))
    gate = diff_gate(diff) if fail_on_regression else None
    assessment = Assessment(after, diff.rules, diff, before.name, gate, old_side_counts=True)
    code = outputs.deliver(assessment, json_report.diff)
    raise typer.Exit(code if fail_on_regression else 0)


def _paths(old: str | None, new: str | None, settings: Settings, *, gated: bool) -> list[Path]:
    if old and new:
        return [locate(old, settings), locate(new, settings)]
    if old:
        raise InputError("diff takes two runs, the old one first, or none")
    folder = stored_runs(settings)
    newest = list(islice((entry.path for entry in folder.entries() if entry.complete), 2))
    if len(newest) < 2:
        raise InputError(f"{folder.path} holds fewer than two complete runs; name two to compare")
    passed_over = list(takewhile(lambda entry: not entry.complete, folder.entries()))
    gaps = [entry.name for entry in passed_over if not entry.header.selection]
    if gated and gaps:
        raise NoVerdictError(f"the newer run {gaps[0]} lacks answers, so older ones prove nothing")
    if passed_over:
        say(f"newer, but filtered or lacking answers: {some_of(e.name for e in passed_over)}")
    return newest[::-1]


def _sides(paths: list[Path], case_file: Path | None, settings: Settings) -> list[Recording]:
    """A saved response has no cases of its own, so it borrows the other side's."""
    runs = {path: read_snapshot(path) for path in paths if is_snapshot(path)}
    if runs and not case_file:
        cases = list(runs.values())[-1].cases
    else:
        cases = read_cases(settings.case_file())
    before, after = (runs.get(path) or read_saved_response(path, cases) for path in paths)
    if isinstance(after, Snapshot):
        if case_file:
            after.relabel(cases)
        before.narrow(after.header.selection, after.cases)
    return [before, after]
