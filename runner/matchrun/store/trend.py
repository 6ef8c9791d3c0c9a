"""The runs that led up to one run, scored as that run is, so that their figures compare."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from matchrun.options import Scoring
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.files import MEGABYTE
from matchrun.plumbing.options import only
from matchrun.runs import Header, Run
from matchrun.scoring.outcomes import Outcome, judge_repeats
from matchrun.scoring.sides import counterparts
from matchrun.scoring.summary import Summary, summarise_grades
from matchrun.store.folder import TargetFolder, log_damage
from matchrun.store.reader import read_run, read_snapshot
from matchrun.store.schema import Snapshot

MOST_RUNS = 60
MOST_BYTES_RESCORED = 48 * MEGABYTE
"""Rescoring reads whole snapshots, so this bounds what a long history adds to a report's time."""


class TrendPoint(NamedTuple):
    name: str
    header: Header
    summary: Summary
    case_changes: Mapping[str, int]
    """How many cases were added, removed, edited and relabelled since the point before."""
    rescored: bool = True
    """If not, `summary` is the one that the run stored, by the labels of its day."""
    unanswered: int = 0
    """How many cases `summary` leaves out, because the run has no answer for them."""


class Trend(NamedTuple):
    points: list[TrendPoint]
    """Oldest first. The last is the run itself."""
    left_out: int = 0
    """How many older runs were too much to rescore, and have stored figures that do not compare."""
    baseline: str | None = None
    """The name of the newest run that was accepted."""


def trend(run: Run, outcomes: Sequence[Outcome], options: Scoring) -> Trend:
    """`outcomes` are what `options` made of `run`. Earlier runs are scored on those it answered."""
    header = run.require_header()
    points = [_point(run.path.stem, header, outcomes)]
    folder = TargetFolder(run.path.parent.parent, header.target.name)
    if not (entries := list(islice(_runs_like(run, header, folder), MOST_RUNS - 1))):
        return Trend(points)
    same_view = not run.filters and only(Scoring, options) == only(Scoring, header.options)
    stored_figures_compare = same_view and _is_as_stored(points[0], read_snapshot(run.path))
    affordable = _within_the_budget(entries)
    scored, newer = {o.case.case_id for o in outcomes if o.error is None}, run
    for entry in entries[:affordable]:
        try:
            older = read_run(entry.path, run.cases)
        except InputError as error:
            log_damage(error)
            continue
        points[-1] = points[-1]._replace(case_changes=_case_changes(older, newer, run))
        points.append(_point(entry.name, entry.header, _rescored(older, run, scored, options)))
        stored_figures_compare &= bool(points[-1].unanswered) or _is_as_stored(points[-1], entry)
        newer = older

    left_out = 0
    for entry in entries[affordable:]:
        stored = entry.closing and entry.closing.scores()
        # Stored figures count a lost answer as a miss.
        if not (stored_figures_compare and stored) or stored.error_cases:
            left_out += 1
        else:
            growth = points[-1].header.case_count - entry.header.case_count
            changes = {"added" if growth > 0 else "removed": abs(growth)} if growth else {}
            points[-1] = points[-1]._replace(case_changes=changes)
            points.append(TrendPoint(entry.name, entry.header, stored, {}, rescored=False))
    return Trend(points[::-1], left_out, _last_accepted(folder))


def _point(name: str, header: Header, outcomes: Iterable[Outcome]) -> TrendPoint:
    grades = Counter(outcome.grade for outcome in outcomes)
    summary = summarise_grades({grade: n for grade, n in grades.items() if grade.answered})
    return TrendPoint(name, header, summary, {}, unanswered=grades.total() - summary.total_cases)


def _last_accepted(folder: TargetFolder) -> str | None:
    try:
        return max(folder.accepted_runs(), default=None)
    except InputError as error:
        log_damage(error)
        return None


def _runs_like(run: Run, header: Header, folder: TargetFolder) -> Iterator[Snapshot]:
    """Newest first, without trials, runs under another filter, and runs with nothing to score."""
    if run.path.stem not in folder.run_names():  # A copy that was taken out of its folder.
        return
    for entry in folder.snapshots(log_damage, before=run.path.stem):
        if entry.closing and entry.header.is_like(header):
            scores, selection = entry.closing.scores(), entry.header.selection
            covers_the_cases = not selection or selection in run.filters
            # A run with every answer and no filter is incomplete if it is on another scale.
            is_sound = entry.complete or selection or scores.error_cases
            if covers_the_cases and is_sound and scores.error_cases < scores.total_cases:
                yield entry


def _within_the_budget(entries: Sequence[Snapshot]) -> int:
    """How many of the first of `entries` may be read."""
    spent = 0
    for count, entry in enumerate(entries):
        spent += entry.path.stat().st_size
        if spent > MOST_BYTES_RESCORED:
            return count
    return len(entries)


def _rescored(older: Run, run: Run, case_ids: set[str], options: Scoring) -> Iterator[Outcome]:
    """Of the cases that `older` asked alike, by the labels of `run`."""
    earlier = counterparts(older, run)
    for case in run.cases:
        if case.case_id in case_ids and case.case_id in earlier:
            old_case, edited = earlier[case.case_id]
            if not edited:
                yield judge_repeats(case, older.answers[old_case.case_id], options)


def _is_as_stored(point: TrendPoint, entry: Snapshot) -> bool:
    """Whether scoring it today gave the figures that it stored, so that no label has moved them."""
    stored = entry.closing.summary if entry.closing else {}
    return all(stored.get(key, value) == value for key, value in point.summary.to_json().items())


def _case_changes(older: Run, newer: Run, run: Run) -> dict[str, int]:
    """Among the cases that the filters of `run` let through."""
    before, after = (
        [case for case in run.would_ask(side.cases) if not case.draft] for side in (older, newer)
    )
    earlier = counterparts(older, newer)
    kept = [(case, *earlier[case.case_id]) for case in after if case.case_id in earlier]
    followed = {old_case.case_id for _, old_case, _ in kept}
    counts = {
        "added": len(after) - len(kept),
        "removed": sum(case.case_id not in followed for case in before),
        "edited": sum(edited for _, _, edited in kept),
        "relabelled": sum(not case.is_labelled_like(old_case) for case, old_case, _ in kept),
    }
    return {kind: count for kind, count in counts.items() if count}
