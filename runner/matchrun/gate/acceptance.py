"""What accepting a run would do to a baseline."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from matchrun.gate.baseline import Accepted, Baseline, OptionChange, Reason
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
    forgiven: Mapping[str, Outcome | None]
    """The cases that passed and no longer do; None for one that the run no longer has."""
    slipped: Sequence[Change]
    newly_guarded: int
    unanswered: Sequence[str]
    option_changes: Sequence[OptionChange]
    starts_partial: bool
    """Whether a first baseline comes from a run that did not judge every case."""
    is_whole: bool
    """Whether every case is taken, and not only the named ones."""

    @property
    def needs_confirmation(self) -> bool:
        drift = self.diff.drift
        blurred = self.is_whole and bool(drift.drops or drift.has_too_many_newcomers)
        return bool(self.forgiven or self.slipped or self.starts_partial or blurred)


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
    takeable = _takeable(old, diff, outcomes, is_filtered=bool(run.filters))
    taken = _named(only, takeable, old) if only else takeable
    cases, forgiven, newly_guarded = dict(old.cases), {}, 0
    regressed = {change.case.case_id for change in diff.of_kind(Kind.REGRESSED)}
    for former_id, _ in taken.values():
        cases.pop(former_id or "", None)
    for case_id, (former_id, outcome) in taken.items():
        before = old.cases.get(former_id or "")
        passed, passes = bool(before and before.passed), bool(outcome and outcome.passed)
        if (passed and not passes) or case_id in regressed:
            forgiven[case_id] = outcome
        if outcome:
            cases[case_id] = Accepted.of(outcome)
            was_guarded = passed and not (before and before.quarantined)
            newly_guarded += passes and outcome.case.is_gated and not was_guarded

    reasons = (*old.reasons, Reason(run=run.path.stem, reason=reason)) if reason else old.reasons
    meta = old.meta if only else run.meta
    baseline = Baseline(options=options, meta=meta, reasons=reasons, cases=cases)
    if old.side.answers.keys() - {former_id for former_id, _ in taken.values()}:
        newcomers = baseline.commits - old.commits.difference(old.newcomers)
        baseline = baseline.model_copy(update={"newcomers": tuple(sorted(newcomers))})
    return Acceptance(
        run=run,
        path=path,
        baseline=baseline,
        diff=diff,
        forgiven=forgiven,
        slipped=[change for change in diff.slipped if change.case.case_id in taken],
        newly_guarded=newly_guarded,
        unanswered=[case.case_id for case in unanswered],
        option_changes=option_changes,
        starts_partial=current is None and partial,
        is_whole=not only,
    )


_Taken = dict[str, tuple[str | None, Outcome | None]]
"""By case id: the id under which the baseline has it, and its outcome unless it was deleted."""


def _takeable(
    old: Baseline, diff: Diff, outcomes: Sequence[Outcome], *, is_filtered: bool
) -> _Taken:
    former_ids = {c.case.case_id: c.old_case.case_id for c in diff.changes if c.old_case and c.new}
    former_ids |= {
        o.case.case_id: o.case.case_id for o in outcomes if o.case.case_id in old.side.bare_passes
    }
    deleted = [] if is_filtered else sorted(old.cases.keys() - former_ids.values())
    taken: _Taken = {case_id: (case_id, None) for case_id in deleted}
    answered = (outcome for outcome in outcomes if outcome.error is None)
    return taken | {o.case.case_id: (former_ids.get(o.case.case_id), o) for o in answered}


def _named(only: Collection[str], takeable: _Taken, old: Baseline) -> _Taken:
    def changes_something(case_id: str) -> bool:
        former_id, outcome = takeable[case_id]
        return not outcome or former_id != case_id or old.cases[case_id] != Accepted.of(outcome)

    if idle := [name for name in only if name not in takeable or not changes_something(name)]:
        raise InputError(
            f"nothing to accept for {some_of(idle)}: "
            "name a case whose answer in this run is not the baseline's, or one that was deleted"
        )
    return {case_id: takeable[case_id] for case_id in only}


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
