"""How often each advice is given on tables whose truth is known.

`python -m tests.study.noise` prints the table in docs/evidence.md.
"""

from collections import Counter

import numpy as np

from matchrun.study.advice import Decision, advise
from matchrun.study.experiment import run_experiment
from matchrun.study.features import PublishedFeatures
from matchrun.study.observations import Question
from matchrun.study.plan import Plan

TOP_K = 5
RANKS = np.arange(1, TOP_K + 2)
CHANCES = np.array([0.40, 0.15, 0.10, 0.07, 0.05, 0.23])
TRIALS = 400
SCENARIOS = [
    *((0.0, 0.5, cases) for cases in (50, 150, 500)),
    *((0.18, changed, 150) for changed in (0.3, 0.5, 1.0)),
]


def noise_table(saving, changed, cases, seed):
    """Questions in three groups, whose features are pure noise.

    The helper draws a new rank for the share `changed` of them. Just enough of those draws are
    rank 1 for it to save the share `saving` of the pages, in expectation.
    """
    random = np.random.default_rng([cases, seed])
    baseline, redrawn = random.choice(RANKS, (2, cases), p=CHANCES)
    mean_rank = RANKS @ CHANCES
    lot = random.random(cases)
    to_the_top = lot < saving * mean_rank / (mean_rank - 1)
    helper = np.select([to_the_top, lot < changed], [1, redrawn], baseline)
    features = [{name: random.random() for name in PublishedFeatures._fields} for _ in baseline]
    return [
        Question("abc"[n % 3], f"q{n}", TOP_K, baseline[n], helper[n], features[n])
        for n in range(cases)
    ]


def decisions(saving, changed, cases, trials, **plan):
    """The count of each decision over the seeds from 0. A refused table raises."""
    tables = (noise_table(saving, changed, cases, seed) for seed in range(trials))
    return Counter(advise(run_experiment(t, Plan(page_size=1, **plan))).decision for t in tables)


if __name__ == "__main__":
    print("| True saving | Ranks redrawn | Cases |", *(f"{each} |" for each in Decision))
    for saving, changed, cases in SCENARIOS:
        counts = decisions(saving, changed, cases, TRIALS)
        shares = (f"{counts[each] / TRIALS:.1%} |" for each in Decision)
        print(f"| {saving:.0%} | {changed:.0%} | {cases} |", *shares, flush=True)
