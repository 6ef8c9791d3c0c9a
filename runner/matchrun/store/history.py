"""Looking back through a target's runs. A damaged run is logged and passed over."""

from collections.abc import Iterable, Iterator, Sequence

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.plumbing.errors import InputError
from matchrun.runs import Header, Run
from matchrun.scoring.outcomes import Outcome, judge_all
from matchrun.store.folder import TargetFolder, log_damage
from matchrun.store.reader import read_answers, read_run
from matchrun.store.schema import Snapshot


def best_to_compare_with(run: Header, earlier: Iterable[Snapshot]) -> Iterator[Snapshot]:
    """The complete runs that are like `run`, then other complete ones, then any with answers."""
    others = []
    for entry in earlier:
        if entry.complete and entry.header.is_like(run):
            yield entry
        elif entry.closing and (scores := entry.closing.scores()).error_cases < scores.total_cases:
            others.append(entry)
    yield from sorted(others, key=lambda entry: not entry.complete)


def previous_run(folder: TargetFolder, header: Header, cases: Sequence[Case]) -> Run | None:
    """For a run that is about to start."""
    for entry in best_to_compare_with(header, folder.snapshots(log_damage)):
        try:
            return read_run(entry.path, cases)
        except InputError as error:
            log_damage(error)
    return None


def failing_since(folder: TargetFolder, run: Run, case_ids: Sequence[str]) -> dict[str, str]:
    """For each case, the first run of its present streak of failures.

    A trial, or a run with no answer for the case, neither ends nor extends a streak.
    """
    since = dict.fromkeys(case_ids, run.path.stem)
    open_streaks = set(case_ids)
    earlier = folder.snapshots(log_damage, before=run.path.stem)
    while open_streaks and (entry := next(earlier, None)):
        if entry.closing is None or not entry.header.is_like(run.require_header()):
            continue
        # A run that knew the answer wrote it down, so it outlives the pruning of older runs.
        known = open_streaks & entry.closing.failing_since.keys()
        since |= {case_id: entry.closing.failing_since[case_id] for case_id in known}
        open_streaks -= known
        for outcome in outcomes_in(entry, open_streaks) if open_streaks else ():
            if outcome.passed:
                open_streaks.remove(outcome.case.case_id)
            elif outcome.failed:
                since[outcome.case.case_id] = entry.name
    return since


def outcomes_in(entry: Snapshot, case_ids: set[str]) -> list[Outcome]:
    """Of those cases, by that run's own labels and options."""
    cases: dict[str, Case] = {}
    answers: dict[str, list[Answer]] = {}
    only = next(iter(case_ids)) if len(case_ids) == 1 else None
    try:
        for _, case, answer in read_answers(entry, only):
            if case.case_id in case_ids:
                cases[case.case_id] = case
                answers.setdefault(case.case_id, []).append(answer)
    except InputError as error:
        log_damage(error)
        return []
    return judge_all(list(cases.values()), answers, entry.header.options)
