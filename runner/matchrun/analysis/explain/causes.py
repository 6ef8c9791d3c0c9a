"""From a failing case and the evidence to its cause. Nothing is claimed without a sighting."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from matchrun.analysis.explain.evidence import Listing, Sighting, Source
from matchrun.analysis.explain.probes import Probes
from matchrun.cases.case import EXPECTED, Case
from matchrun.runs import Run
from matchrun.scoring.outcomes import Outcome


class Cause(StrEnum):
    """Each compares equal to its text."""

    PAST_K = "past_k"
    SCORED_TOO_LOW = "scored_too_low"
    NOT_INDEXED = "not_indexed"
    FALSE_POSITIVE = "false_positive"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Diagnosis:
    outcome: Outcome
    cause: Cause | None
    """None for a case that passes or has no answer."""
    standing: Sighting | None = None
    """The expected commit's place in a list for this very question."""
    elsewhere: Sighting | None = None
    """Its place in another list, which shows that the service knows it."""
    mate: Case | None = None
    """The other decision of its meeting that got the commit."""


def is_a_miss(outcome: Outcome) -> bool:
    return outcome.failed and outcome.case.should_match and outcome.rank is None


def own_standing(outcome: Outcome, run: Run) -> Sighting | None:
    """The first expected commit in the whole stored list, past K too."""
    case, commits = outcome.case, outcome.answer.recommendations
    listing = Listing(Source.RUN, case, run.repositories_of(case), commits, run.name)
    ranks = (n for n, c in enumerate(commits, start=1) if case.role_of(c.commit_hash) is EXPECTED)
    return next((Sighting(listing, rank) for rank in ranks), None)


def diagnose(outcome: Outcome, probes: Probes) -> Diagnosis:
    """The run's own lists weigh most, then the probes, then other runs."""
    evidence = probes.evidence
    standing = own_standing(outcome, evidence.run)
    if not is_a_miss(outcome):
        return Diagnosis(outcome, Cause.FALSE_POSITIVE if outcome.failed else None, standing)
    if standing:
        return Diagnosis(outcome, Cause.PAST_K, standing)

    case = outcome.case
    if case.case_id in (probes.unindexed or ()):
        return Diagnosis(outcome, Cause.NOT_INDEXED)
    in_the_run = evidence.in_the_run.of_case(case)
    to_a_mate = next((s for s in in_the_run if _are_mates(case, s.listing.case)), None)
    elsewhere = to_a_mate or _first(in_the_run)
    was_probed = probes.was_answered(case)
    standing = probes.in_its_own_list(case) if was_probed else None
    if not (was_probed or _is_not_indexed(case, probes)):
        standing = evidence.in_a_longer_list(outcome)

    if standing and standing.rank > evidence.options["top_k"]:
        cause = Cause.PAST_K
    elif standing:
        # One that the run should have shown proves a change since, and not what was so then.
        is_explained = elsewhere or not evidence.would_have_shown(standing)
        cause = Cause.SCORED_TOO_LOW if is_explained else Cause.UNKNOWN
    elif elsewhere := elsewhere or _first(probes.sightings.of_case(case)):
        cause = Cause.SCORED_TOO_LOW
    elif _is_not_indexed(case, probes):
        cause = Cause.NOT_INDEXED
    else:
        elsewhere = _first(evidence.nearby(case))
        is_known = elsewhere or probes.unindexed is not None
        cause = Cause.SCORED_TOO_LOW if is_known else Cause.UNKNOWN
    return Diagnosis(
        outcome, cause, standing, elsewhere, to_a_mate.listing.case if to_a_mate else None
    )


def _is_not_indexed(case: Case, probes: Probes) -> bool:
    """Any one of its commits would do, so each must have been asked for, and none have come."""
    asked = (probes.by_message(case, commit) for commit in case.expected_commit_hashes)
    return all(map(probes.was_answered, asked)) and not probes.sightings.of_case(case)


def _are_mates(case: Case, other: Case) -> bool:
    is_grouped = case.meeting_group is not None and case.meeting_group == other.meeting_group
    return is_grouped and case.case_id != other.case_id


def _first(sightings: Iterable[Sighting]) -> Sighting | None:
    return next(iter(sightings), None)
