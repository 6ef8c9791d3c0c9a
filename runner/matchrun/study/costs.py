"""What a policy costs: pages read and helper calls made."""

import math
from typing import NamedTuple

import numpy as np

from matchrun.study.plan import Plan
from matchrun.study.table import Floats, Integers, Mask, Table


class Cost(NamedTuple):
    calls: int
    pages: int
    emitted: int
    recall_at_1: float
    recall_at_10: float


def pages(ranks: Integers, plan: Plan) -> Integers:
    return -(-ranks // plan.page_size)


def pages_saved(table: Table, plan: Plan) -> Integers:
    return pages(table.baseline_ranks, plan) - pages(table.helper_ranks, plan)


def cost(table: Table, calls: Mask, plan: Plan) -> Cost:
    ranks = np.where(calls, table.helper_ranks, table.baseline_ranks)
    read = pages(ranks, plan)
    found = ranks <= table.candidates  # A miss has the rank after the last candidate.
    return Cost(
        int(calls.sum()),
        int(read.sum()),
        int(np.minimum(table.candidates, read * plan.page_size).sum()),
        float(np.mean(found & (ranks <= 1))),
        float(np.mean(found & (ranks <= 10))),
    )


def within(calls: int, share: float, questions: int) -> bool:
    return calls <= share * questions + 1e-9


def keeps_recall(policy: Cost, baseline: Cost) -> bool:
    return (
        policy.recall_at_1 >= baseline.recall_at_1 and policy.recall_at_10 >= baseline.recall_at_10
    )


def passes_gate(policy: Cost, baseline: Cost, always: Cost, plan: Plan) -> bool:
    return (
        policy.pages <= always.pages
        and within(policy.calls, plan.max_call_share, always.calls)
        and keeps_recall(policy, baseline)
    )


def best_threshold(scores: Floats, saved: Integers, budget: float) -> float:
    """Within the budget, the threshold with the fewest pages, then the fewest calls.

    The helper is called at or above it, so infinity stands for never.
    """
    order = np.argsort(-scores, kind="stable")
    ranked, total_saved = scores[order], np.cumsum(saved[order])
    best, most_saved = math.inf, 0
    for last in np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True)):
        if within(int(last) + 1, budget, len(scores)) and total_saved[last] > most_saved:
            best, most_saved = float(ranked[last]), int(total_saved[last])
    return best
