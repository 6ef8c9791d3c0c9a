"""What a policy costs in pages read and helper calls made, and the bar that it is held to."""

import math
from typing import NamedTuple

import numpy as np

from matchrun.study.observations import Floats, Integers, Mask, Questions
from matchrun.study.plan import Plan


class Cost(NamedTuple):
    calls: int
    pages: int
    emitted: int
    """The candidates on the pages that were read."""
    recall_at_1: float
    recall_at_10: float


def pages(ranks: Integers, plan: Plan) -> Integers:
    return -(-ranks // plan.page_size)


def pages_saved(questions: Questions, plan: Plan) -> Integers:
    """By calling the helper, for each question. Negative where it costs pages."""
    return pages(questions.baseline_ranks, plan) - pages(questions.helper_ranks, plan)


def found_within(cutoff: int, ranks: Integers, questions: Questions) -> Mask:
    # A miss has the rank after the last candidate, which may be within the cutoff.
    found: Mask = ranks <= np.minimum(cutoff, questions.candidates)
    return found


def cost(questions: Questions, calls: Mask, plan: Plan) -> Cost:
    """The totals when the helper is called for the questions that `calls` marks."""
    ranks = np.where(calls, questions.helper_ranks, questions.baseline_ranks)
    read = pages(ranks, plan)
    return Cost(
        int(calls.sum()),
        int(read.sum()),
        int(np.minimum(questions.candidates, read * plan.page_size).sum()),
        float(found_within(1, ranks, questions).mean()),
        float(found_within(10, ranks, questions).mean()),
    )


def failed_rules(policy: Cost, baseline: Cost, always: Cost, plan: Plan) -> list[str]:
    """The rules of the bar that `policy` fails, each named by its field of `Cost`."""
    holds = {
        "pages": policy.pages <= always.pages,
        "calls": _within(policy.calls, plan.max_call_share, always.calls),
        "recall_at_1": policy.recall_at_1 >= baseline.recall_at_1,
        "recall_at_10": policy.recall_at_10 >= baseline.recall_at_10,
    }
    return [rule for rule, held in holds.items() if not held]


def best_threshold(scores: Floats, saved: Integers, budget: float) -> float:
    """Within the budget, the threshold with the fewest pages, then the fewest calls.

    The helper is called at or above it, so infinity stands for never.
    """
    order = np.argsort(-scores, kind="stable")
    ranked, total_saved = scores[order], np.cumsum(saved[order])
    best, most_saved = math.inf, 0
    for last in np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True)):
        if _within(int(last) + 1, budget, len(scores)) and total_saved[last] > most_saved:
            best, most_saved = float(ranked[last]), int(total_saved[last])
    return best


def _within(calls: int, share: float, questions: int) -> bool:
    return calls <= share * questions + 1e-9
