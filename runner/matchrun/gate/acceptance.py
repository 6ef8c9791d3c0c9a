"""What `accept` would do to a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from matchrun.errors import InputError
from matchrun.gate.baseline import Baseline
from matchrun.scoring.outcomes import Outcome
from matchrun.store.schema import Header
from matchrun.text import some_of


@dataclass(frozen=True)
class Acceptance:
    baseline: Baseline
    forgiven: dict[str, Outcome | None]
    """The listed cases that leave the baseline; None for one that the run no longer has."""
    added: int
    option_changes: list[str]
    starts_partial: bool
    """Whether a new baseline comes from a run that did not judge every case."""


def plan_acceptance(
    current: Baseline | None, header: Header, outcomes: Sequence[Outcome], only: Sequence[str] = ()
) -> Acceptance:
    """A case with no answer, or outside the run's filter, has no verdict and stays as it is."""
    options = header.options.for_passing()
    is_new = current is None
    if current is None:
        _require_a_sound_start(outcomes, only)
        current = Baseline.of(options, [])
    changes = current.option_changes(options)
    unanswered = any(o.error is not None and not o.case.quarantined for o in outcomes)
    partial = unanswered or bool(header.selection)
    if changes and (only or partial):
        raise InputError(
            f"this run has other options than the baseline ({', '.join(changes)}); "
            "only a complete run, accepted whole, can change them"
        )

    by_id = {outcome.case.case_id: outcome for outcome in outcomes}
    forgiven = {
        case_id: by_id.get(case_id)
        for case_id in current.passing
        if (by_id[case_id].failed if case_id in by_id else not header.selection)
    }
    if unforgivable := [case_id for case_id in only if case_id not in forgiven]:
        raise InputError(
            f"nothing to forgive for {some_of(unforgivable)}: "
            "--case takes a case of the baseline that fails in this run, or that was deleted"
        )
    if only:
        forgiven = {case_id: forgiven[case_id] for case_id in only}
    kept = Baseline.of(options, (case_id for case_id in current.passing if case_id not in forgiven))
    accepted = kept.with_passes(outcomes)
    return Acceptance(
        accepted, forgiven, len(accepted.passing) - len(kept.passing), changes, is_new and partial
    )


def _require_a_sound_start(outcomes: Sequence[Outcome], only: Sequence[str]) -> None:
    if only:
        raise InputError("there is no baseline yet, so no case to forgive; accept without --case")
    if not any(o.passed and o.case.should_match and not o.case.quarantined for o in outcomes):
        raise InputError(
            "no match case passes in this run, so a baseline from it would guard nothing; "
            "check the repository id and the service's index"
        )
