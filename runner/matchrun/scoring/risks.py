"""Passes and failures that a small change would turn."""

from matchrun.answers import Recommendation
from matchrun.cases.case import EXPECTED
from matchrun.scoring.options import Options
from matchrun.scoring.outcomes import Outcome

AT_RISK_POINTS = 3
ROUNDING = 1e-9


def near_threshold(outcome: Outcome, options: Options) -> Recommendation | None:
    """The recommendation on which a pass hangs, if it is within 3 points of the threshold."""
    grade, strongest, best = outcome.grade, None, 0.0
    if not grade.passed:
        return None
    for recommendation, role in zip(outcome.top, grade.roles, strict=True):
        if role is EXPECTED or not grade.should_match:
            if recommendation.confidence is None:
                return None
            if strongest is None or recommendation.confidence > best:
                strongest, best = recommendation, recommendation.confidence
    margin = AT_RISK_POINTS * options.point + ROUNDING
    return strongest if abs(best - options.confidence_threshold) <= margin else None


def tied_at_cutoff(outcome: Outcome, options: Options) -> Recommendation | None:
    """The first expected commit, if it shares the K-th place's confidence with another commit.

    The order of a tie is arbitrary, so such a case may flip with no change to the matcher.
    """
    listed = outcome.answer.recommendations
    if len(listed) < options.top_k or (cutoff := listed[options.top_k - 1].confidence) is None:
        return None
    if [r.confidence for r in listed].count(cutoff) < 2:
        return None
    first = next((r for r in listed if outcome.case.role_of(r.commit_hash) is EXPECTED), None)
    return first if first and first.confidence == cutoff else None
