"""Looking back through a target's runs. A damaged run is logged and passed over."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.plumbing.errors import InputError
from matchrun.scoring.outcomes import Outcome, judge_all
from matchrun.store.folder import TargetFolder, log_damage
from matchrun.store.reader import read_answers, read_snapshot
from matchrun.store.snapshot import Entry, Snapshot


class PastOutcome(NamedTuple):
    run: Entry
    outcome: Outcome


def best_to_compare_with(run: Entry, earlier: Iterable[Entry]) -> Iterator[Entry]:
    """The complete runs that are like `run`, then the other complete ones, then any finished."""
    others = []
    for entry in earlier:
        if entry.complete and entry.header.is_like(run.header):
            yield entry
        elif entry.closing:
            others.append(entry)
    yield from sorted(others, key=lambda entry: not entry.complete)


def previous_run(folder: TargetFolder, run: Snapshot) -> Snapshot | None:
    earlier = folder.entries(log_damage, before=run.path.stem)
    for entry in best_to_compare_with(Entry(run.path, run.header, None), earlier):
        try:
            return read_snapshot(entry.path, run.cases)
        except InputError as error:
            log_damage(error)
    return None


def failing_since(folder: TargetFolder, run: Snapshot, case_ids: Sequence[str]) -> dict[str, str]:
    """For each case, the first run of its present streak of failures.

    A trial, or a run with no answer for the case, neither ends nor extends a streak.
    """
    since = dict.fromkeys(case_ids, run.path.stem)
    open_streaks = set(case_ids)
    earlier = folder.entries(log_damage, before=run.path.stem)
    while open_streaks and (entry := next(earlier, None)):
        if entry.closing is None or not entry.header.is_like(run.header):
            continue
        # A run that knew the answer wrote it down, so it outlives the pruning of older runs.
        known = open_streaks & entry.closing.failing_since.keys()
        since |= {case_id: entry.closing.failing_since[case_id] for case_id in known}
        open_streaks -= known
        for outcome in _outcomes(entry, open_streaks) if open_streaks else ():
            if outcome.passed:
                open_streaks.remove(outcome.case.case_id)
            elif outcome.failed:
                since[outcome.case.case_id] = entry.name
    return since


def past_outcomes(entries: Iterable[Entry], case_id: str) -> Iterator[PastOutcome]:
    """One case's outcome in each finished run that asked it, by that run's labels and options."""
    for entry in entries:
        for outcome in _outcomes(entry, {case_id}) if entry.closing else ():
            yield PastOutcome(entry, outcome)


def _outcomes(entry: Entry, case_ids: set[str]) -> list[Outcome]:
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


def prunable(folder: TargetFolder, keep: int) -> list[Entry]:
    """The runs past the newest `keep` that nothing protects. A damaged one is left for a person."""

    def is_sound(entry: Entry) -> bool:
        try:
            return entry.closing is None or bool(read_snapshot(entry.path))
        except InputError as error:
            log_damage(error)
            return False

    entries, accepted = list(folder.entries(log_damage)), folder.accepted_runs()
    newest_complete = next((e for e in entries if e.complete and is_sound(e)), None)
    old = (entry for entry in entries[keep:] if entry is not newest_complete)
    return [e for e in old if not e.header.label and e.name not in accepted and is_sound(e)]
