"""Looking back through a target's runs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from matchrun.answers import Answer
from matchrun.cases.case import Case
from matchrun.errors import InputError
from matchrun.gate.baseline import rules_of
from matchrun.scoring.outcomes import Outcome, judge_repeats
from matchrun.store.folder import OnDamage, TargetFolder
from matchrun.store.reader import Entry, Snapshot, read_answers, read_entry, read_snapshot

TREND_LENGTH = 60


class Sighting(NamedTuple):
    run: Entry
    outcome: Outcome


def previous_run(
    folder: TargetFolder, before: str, cases: Sequence[Case], on_damage: OnDamage
) -> Snapshot | None:
    """The newest earlier complete run; failing that, the newest finished one."""

    def candidates() -> Iterator[Entry]:
        incomplete = []
        for entry in folder.entries(on_damage, before):
            if entry.complete:
                yield entry
            elif entry.closing:
                incomplete.append(entry)
        yield from incomplete

    for entry in candidates():
        try:
            return read_snapshot(entry.path, cases)
        except InputError as error:
            on_damage(error)
    return None


def failing_since(
    folder: TargetFolder, run: Snapshot, case_ids: Sequence[str], on_damage: OnDamage
) -> dict[str, str]:
    """For each case, the first run of its present streak of failures.

    A run with other options, or with no answer for the case, neither ends nor extends a streak.
    """
    since = dict.fromkeys(case_ids, run.path.stem)
    open_streaks = set(case_ids)
    options = run.header.options.for_passing()
    earlier = folder.entries(on_damage, before=run.path.stem)
    while open_streaks and (entry := next(earlier, None)):
        if entry.closing is None or entry.header.options.for_passing() != options:
            continue
        # A run that knew the answer wrote it down, so it outlives the pruning of older runs.
        known = open_streaks & entry.closing.failing_since.keys()
        since |= {case_id: entry.closing.failing_since[case_id] for case_id in known}
        open_streaks -= known
        try:
            for outcome in _outcomes(entry, open_streaks) if open_streaks else ():
                if outcome.passed:
                    open_streaks.remove(outcome.case.case_id)
                elif outcome.failed:
                    since[outcome.case.case_id] = entry.name
        except InputError as error:
            on_damage(error)
    return since


def sightings(entries: Iterable[Entry], case_id: str, on_damage: OnDamage) -> Iterator[Sighting]:
    """One case's outcome in each finished run that asked it, by that run's labels and options."""
    for entry in entries:
        try:
            for outcome in _outcomes(entry, {case_id}) if entry.closing else ():
                yield Sighting(entry, outcome)
        except InputError as error:
            on_damage(error)


def _outcomes(entry: Entry, case_ids: set[str]) -> list[Outcome]:
    cases: dict[str, Case] = {}
    answers: dict[str, list[Answer]] = {}
    only = next(iter(case_ids)) if len(case_ids) == 1 else None
    for _, case, answer in read_answers(entry.path, only):
        if case.case_id in case_ids:
            cases[case.case_id] = case
            answers.setdefault(case.case_id, []).append(answer)
    rules = rules_of(entry.header.options)
    return [judge_repeats(case, answers[case_id], rules) for case_id, case in cases.items()]


def trend(run: Snapshot, on_damage: OnDamage) -> list[Entry]:
    """The complete runs beside `run` that had its options, up to it, oldest first."""
    folder = TargetFolder(run.path.parent.parent, run.header.target.name)
    if run.path.stem not in folder.run_names():
        return []
    options = run.header.options.for_passing()
    entries = chain([read_entry(run.path)], folder.entries(on_damage, before=run.path.stem))
    alike = (e for e in entries if e.complete and e.header.options.for_passing() == options)
    return list(islice(alike, TREND_LENGTH))[::-1]


def prunable(folder: TargetFolder, keep: int, on_damage: OnDamage) -> list[Entry]:
    """The runs past the newest `keep` that nothing protects. A damaged one is left for a person."""

    def is_sound(entry: Entry) -> bool:
        try:
            return entry.closing is None or bool(read_snapshot(entry.path))
        except InputError as error:
            on_damage(error)
            return False

    entries, accepted = list(folder.entries(on_damage)), folder.accepted_runs()
    newest_complete = next((e for e in entries if e.complete and is_sound(e)), None)
    old = (entry for entry in entries[keep:] if entry is not newest_complete)
    return [e for e in old if not e.header.label and e.name not in accepted and is_sound(e)]
