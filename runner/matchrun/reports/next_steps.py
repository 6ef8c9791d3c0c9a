"""What to do about a red gate, as commands that can be pasted."""

import shlex
from pathlib import Path

from matchrun.cases.case import UNLABELLED
from matchrun.gate.acceptance import finds_anything
from matchrun.gate.verdict import Verdict
from matchrun.plumbing.text import counted
from matchrun.reports.report import Report
from matchrun.scoring.changes import Change, place_of


def next_steps(report: Report) -> list[str]:
    diff = report.leading_diff
    if report.verdict not in (Verdict.FAIL, Verdict.REGRESSED) or not (diff and diff.is_worse):
        return []
    if report.header is None:
        return []
    blamed = dict.fromkeys(diff.blamed)
    steps = []
    if risen := sum(_unlabelled_risers(c) for c in diff.changes if c.case.case_id in blamed):
        steps.append(
            f"{counted(risen, 'unlabelled commit')} came in or moved up in these cases. "
            f"If any is right, label it: {review_command(report)}"
        )
    if diff is report.baseline_diff and finds_anything(report.outcomes):
        one = f", or add `{_flag('--case', next(iter(blamed)))}` for one case" if blamed else ""
        steps.append(f"Fix it, or take the trade: {accept_command(report)}{one}")
    else:
        steps.append(f"To see why: {_command(report, 'explain')}")
    return steps


def _unlabelled_risers(change: Change) -> int:
    if change.pair is None:
        return 0
    old, new = change.pair
    ranked = enumerate(zip(new.top, new.roles, strict=True), start=1)
    places = (
        (rank, place_of(commit, old)) for rank, (commit, role) in ranked if role is UNLABELLED
    )
    # One that only fills the gap of a lost commit explains nothing.
    return sum(was is None or (was[0] > rank and new.rank is not None) for rank, was in places)


def accept_command(report: Report) -> str:
    baseline = [_flag("--baseline", str(report.baseline_file))] if report.baseline_file else []
    return _command(report, "accept", *baseline)


def review_command(report: Report) -> str:
    case_file = report.header and report.header.case_file
    return _command(report, "cases review", *([_flag("--cases", case_file)] if case_file else []))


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
