"""What accepting a run would do to a baseline."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matchrun.gate.baseline import Accepted, Baseline, OptionChange, Reason
from matchrun.gate.broken import broken_answers
from matchrun.gate.gates import check_of
from matchrun.gate.losses import LOSSES
from matchrun.gate.verdict import Finding
from matchrun.plumbing.errors import InputError
from matchrun.plumbing.text import some_of
from matchrun.runs import Run
from matchrun.scoring.changes import Change, Kind
from matchrun.scoring.diff import Diff, diff_of
from matchrun.scoring.outcomes import Outcome, judge_all, on_another_scale


@dataclass(frozen=True)
class Acceptance:
    """A new baseline, and what it gives up."""

    run: Run
    path: Path
    """Of the baseline."""
    baseline: Baseline
    diff: Diff
    """From the old baseline to the run."""
    findings: Sequence[Finding]
    """The losses and broken answers that it takes."""
    forgiven: Mapping[str, Outcome | None]
    """The cases that passed and no longer do; None for one that the run no longer has."""
    slipped: Sequence[Change]
    newly_guarded: int
    unanswered: Sequence[str]
    spared: Sequence[str]
    """The cases in quarantine that keep their older, better answer."""
    option_changes: Sequence[OptionChange]
    starts_partial: bool
    """Whether a first baseline comes from a run that did not judge every case."""

    @property
    def worse(self) -> list[str]:
        """The ids of the cases that it takes although they are worse or broken."""
        ids = [*self.forgiven, *(change.case.case_id for change in self.slipped)]
        return list(dict.fromkeys([*ids, *(id_ for f in self.findings for id_ in f.case_ids)]))

    @property
    def needs_confirmation(self) -> bool:
        return bool(self.findings or self.forgiven or self.slipped or self.starts_partial)


def plan_acceptance(
    current: Baseline | None, path: Path, run: Run, only: Collection[str], reason: str | None
) -> Acceptance:
    """A case with no answer, or outside the run's filter or outside `only`, stays as it is."""
    options = run.require_header().gate_options
    outcomes = judge_all(run.cases, run.answers, options)
    _require_a_sound_run(outcomes, run)
    if current is None and only:
        raise InputError("there is no baseline yet, so no case to change; accept the whole run")
    old = current or Baseline(options=options, cases={})
    unanswered = [o.case for o in outcomes if o.error is not None]
    partial = bool(run.filters) or any(case.is_gated for case in unanswered)
    option_changes = old.option_changes(options)
    if option_changes and (only or partial):
        differing = some_of(change.name for change in option_changes)
        raise InputError(
            f"this run has other options than the baseline ({differing}); "
            "only a complete run, accepted whole, can change them"
        )

    diff = diff_of(old.side, run, options)
    moves = _moves(old, diff, outcomes)
    put_off = _worse_in_quarantine(diff)
    spared = [] if only else put_off
    for case_id in spared:
        before = moves[case_id].before
        after = before and before.model_copy(update={"quarantined": True})
        moves[case_id] = moves[case_id]._replace(after=after)
    if idle := [name for name in only if name not in moves or moves[name].is_idle(name)]:
        raise InputError(
            f"nothing to accept for {some_of(idle)}: "
            "name a case whose answer in this run is not the baseline's, or one that was deleted"
        )
    taken = {id_: move for id_, move in moves.items() if id_ in only or not only}
    changed = {id_: move for id_, move in taken.items() if not move.is_idle(id_)}

    given = (Reason(run=run.path.stem, reason=reason),) if reason else ()
    is_for_cases = current is not None and changed and not option_changes
    baseline = Baseline(
        options=options,
        meta=old.meta if only else run.meta,
        reasons=old.reasons if is_for_cases else (*old.reasons, *given),
        cases=_entries(old, changed, given if is_for_cases else ()),
    )
    regressed = {c.case.case_id for c in diff.of_kind(Kind.REGRESSED)}.difference(spared)
    forgiven = {id_: m.outcome for id_, m in taken.items() if m.loses_a_pass or id_ in regressed}
    worse = diff.whole_drift.slipped.union(set(put_off) - forgiven.keys())
    slipped = worse.intersection(taken).difference(spared)
    return Acceptance(
        run=run,
        path=path,
        baseline=baseline,
        diff=diff,
        findings=_about(only, check_of(diff).findings),
        forgiven=forgiven,
        slipped=[
            change for change in diff.changes if change.new and change.case.case_id in slipped
        ],
        newly_guarded=sum(_guards(m.after) and not _guards(m.before) for m in changed.values()),
        unanswered=[case.case_id for case in unanswered],
        spared=spared,
        option_changes=option_changes,
        starts_partial=current is None and partial,
    )


class _Move(NamedTuple):
    """What taking one case would do to its entry."""

    former_id: str | None
    before: Accepted | None
    after: Accepted | None
    outcome: Outcome | None

    @property
    def loses_a_pass(self) -> bool:
        return bool(self.before and self.before.passed and not (self.after and self.after.passed))

    def is_idle(self, case_id: str) -> bool:
        before, after = (e and e.model_copy(update={"reasons": ()}) for e in self[1:3])
        return self.former_id == case_id and before == after


def _moves(old: Baseline, diff: Diff, outcomes: Sequence[Outcome]) -> dict[str, _Move]:
    """By case id, for each case that has an answer or was deleted."""
    former_ids = {c.case.case_id: c.old_case.case_id for c in diff.changes if c.old_case and c.new}
    removed = [] if diff.new.filters else [c.case.case_id for c in diff.of_kind(Kind.REMOVED)]
    moves = {case_id: _Move(case_id, old.cases[case_id], None, None) for case_id in removed}
    for outcome in outcomes:
        if outcome.error is None:
            former_id = former_ids.get(outcome.case.case_id)
            before, after = old.cases.get(former_id or ""), Accepted.of(outcome, diff.new)
            moves[outcome.case.case_id] = _Move(former_id, before, after, outcome)
    return moves


def _worse_in_quarantine(diff: Diff) -> list[str]:
    """Quarantine puts a loss off, so taking a whole run must not forgive it on the side."""
    shelved = [c for c in diff.changes if c.case.quarantined and c.new and c.new.error is None]
    if not shelved:
        return []
    # One broken answer in the baseline would lift that rule for every case.
    broken = broken_answers(diff, counts=lambda case: not case.draft)
    worse = diff.whole_drift.slipped.union(*(finding.case_ids for finding in broken))
    return [
        change.case.case_id
        for change in shelved
        if change.case.case_id in worse
        or any(loss.befell(change) for loss in LOSSES)
        or (change.outdated and change.new and change.new.failed)
    ]


def _entries(
    old: Baseline, changed: Mapping[str, _Move], reasons: tuple[Reason, ...]
) -> dict[str, Accepted]:
    """A reason goes into each entry that it is for, so that two branches share no line."""
    gone = {move.former_id for move in changed.values()}
    entries = {case_id: entry for case_id, entry in old.cases.items() if case_id not in gone}
    for case_id, move in changed.items():
        # A deleted case keeps an empty entry if there is a reason to hold.
        if entry := move.after or (Accepted(passed=False) if reasons else None):
            kept = (*(move.before.reasons if move.before else ()), *reasons)
            entries[case_id] = entry.model_copy(update={"reasons": kept}) if kept else entry
    return entries


def _about(only: Collection[str], findings: Sequence[Finding]) -> list[Finding]:
    return [f for f in findings if not only or not set(only).isdisjoint(f.case_ids)]


def _guards(entry: Accepted | None) -> bool:
    return entry is not None and entry.passed and not entry.quarantined


def finds_anything(outcomes: Sequence[Outcome]) -> bool:
    """Whether a match case passes. A baseline without one would pass an empty index for ever."""
    return any(o.passed and o.case.should_match and o.case.is_gated for o in outcomes)


def _require_a_sound_run(outcomes: Sequence[Outcome], run: Run) -> None:
    if on_another_scale(outcomes, run.require_header().options):
        raise InputError("this run has no verdict: its confidences are on a scale of 0 to 1")
    if not finds_anything(outcomes):
        advice = (
            "accept from an unfiltered run"
            if run.filters
            else "check the repository id and the index"
        )
        raise InputError(f"no match case passes in this run, so it cannot be accepted; {advice}")
