"""What to do about each finding, as commands that can be pasted."""

import shlex
from pathlib import Path

from matchrun.gate.acceptance import finds_anything
from matchrun.gate.verdict import Finding, Verdict
from matchrun.reports.report import Report

_MOST_NAMED_CASES = 10


def next_steps(report: Report) -> list[str]:
    """Those of the findings that give the verdict. A doubt is settled one step at a time."""
    if report.verdict is Verdict.NO_VERDICT or report.header is None:
        return []
    steps = list(dict.fromkeys(next_step(finding, report) for finding in report.check.deciding))
    return steps[:1] if report.verdict is Verdict.UNDECIDED else steps


def next_step(finding: Finding, report: Report) -> str:
    advice, command, case_ids = finding.next_step
    if command is None:
        return f"{advice}."
    if report.header is None:  # Every such command takes a stored run.
        return "Look at those cases."
    diff = report.check.diff
    if command == "cases review" and diff:
        return f"{advice}: {review_command(report, _flag('--against', str(diff.old.path)))}"
    is_the_baselines = report.command == "run" and diff is report.baseline_diff
    if command == "accept" and is_the_baselines and finds_anything(report.outcomes):
        baseline = [_flag("--baseline", str(report.baseline_file))] if report.baseline_file else []
        named = [_flag("--case", id_) for id_ in case_ids if len(case_ids) <= _MOST_NAMED_CASES]
        return f"{advice}: {_command(report, 'accept', *baseline, *named)}"
    return f"To see why: {_command(report, 'explain')}"


def review_command(report: Report, *flags: str) -> str:
    case_file = report.header and report.header.case_file
    cases = [_flag("--cases", case_file)] if case_file else []
    return _command(report, "cases review", *cases, *flags)


def _command(report: Report, name: str, *flags: str) -> str:
    """It names the run, since a newer one may exist by the time that someone pastes it."""
    path, header = report.run.path, report.header
    if header is None or path.parent.name != header.target.name:
        words = [*flags, shlex.quote(str(path))]
    else:
        results = path.parent.parent
        elsewhere = [] if results == Path("results") else [_flag("--results", str(results))]
        words = [_flag("--target", header.target.name), *elsewhere, *flags, path.stem]
    return f"`matchrun {name} {' '.join(words)}`"


def _flag(name: str, value: str) -> str:
    return f"{name}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
