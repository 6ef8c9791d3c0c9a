"""Passes and failures that a small change would turn."""

import math

from matchrun.answers import Recommendation
from matchrun.cases.case import EXPECTED
from matchrun.scoring.options import Options
from matchrun.scoring.outcomes import Outcome

AT_RISK_POINTS = 3
ROUNDING = 1e-9


def near_threshold(outcome: Outcome, options: Options) -> Recommendation | None:
    """The recommendation on which a pass hangs, if it is within 3 points of the threshold."""
    grade, threshold = outcome.grade, options.confidence_threshold
    if not grade.passed:
        return None
    strongest, best = None, -math.inf
    for rank in grade.hits if grade.should_match else range(1, len(outcome.top) + 1):
        commit = outcome.top[rank - 1]
        if commit.confidence is None:
            return None
        if commit.confidence > best:
            strongest, best = commit, commit.confidence
    return strongest if abs(best - threshold) <= AT_RISK_POINTS * options.point + ROUNDING else None


def tied_at_cutoff(outcome: Outcome, options: Options) -> Recommendation | None:
    """The first expected commit, if it shares the K-th place's confidence with a neighbour.

    The order of a tie is arbitrary, so such a case may flip with no change to the matcher.
    """
    listed, top_k = outcome.answer.recommendations, options.top_k
    if len(listed) < top_k or (cutoff := listed[top_k - 1].confidence) is None:
        return None
    above = top_k > 1 and listed[top_k - 2].confidence == cutoff
    if not (above or (len(listed) > top_k and listed[top_k].confidence == cutoff)):
        return None
    first = next((r for r in listed if outcome.case.role_of(r.commit_hash) is EXPECTED), None)
    return first if first and first.confidence == cutoff else None
