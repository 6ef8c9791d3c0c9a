"""How often `tune` advises a change, on seeded runs with and without a gain to find.

`python -m tests.tune.trials [TRIALS]` prints the rates at several sizes.
"""

import sys

import numpy as np

from matchrun import Case
from matchrun.analysis.tune.tuning import tuning_of
from matchrun.answers import Answer, Recommendation
from matchrun.cases.selection import Split
from tests.support.builders import run_of, scoring, sha

NAMES = ("meaning", "words", "files", "penalty")
TODAY = np.array([1, 1, 1, -1])


def draw_parts(random, *shape):
    ranges = ((20, 51), (0, 31), (0, 21))
    earned = [random.integers(low, high, shape) for low, high in ranges]
    return np.stack([*earned, 10 * (random.random(shape) < 0.1)], axis=-1)


def coin(random, size, together=1, by_group=0.0):
    """One commit each, right half of the time: showing it and hiding it are worth the same."""
    draws = size // together
    groups = np.arange(draws) % 4
    is_right = random.random(draws) < 0.5 + by_group * np.array([-1, -1, 1, 1])[groups]
    rows = draw_parts(random, draws, 1), is_right[:, None], groups
    return *(own.repeat(together, axis=0) for own in rows), together


def by_truth(random, size, truth, noise):
    """A commit is right where `truth` weighs it at 70 or more, give or take the noise."""
    parts = draw_parts(random, size, 8)
    parts[:, 2:, 0] //= 2
    sums = parts @ truth * TODAY[:3].sum() / np.sum(truth[:3])
    return parts, sums + random.normal(0, noise, sums.shape) >= 69.5, np.arange(size) % 4, 1


NO_GAIN = {
    "a coin": coin,
    "a coin for each meeting of 5": lambda random, size: coin(random, size, together=5),
    "coins that differ by group": lambda random, size: coin(random, size, by_group=0.2),
    "today's weights are the true ones": lambda random, size: by_truth(random, size, TODAY, 3),
}
GAIN = {
    "one part should count half": lambda r, size: by_truth(r, size, np.array([1, 0.5, 1, -1]), 3),
    "one part is noise": lambda r, size: by_truth(r, size, np.array([1, 0, 1, -1]), 3),
}


def tuned(parts, is_right, groups, together):
    cases, answers = [], {}
    for number, (own, right, group) in enumerate(zip(parts, is_right, groups, strict=True)):
        totals, hashes = np.clip(own @ TODAY, 0, 100).tolist(), list(map(sha, range(len(own))))
        listed = [
            Recommendation(commit, total, breakdown=tuple(zip(NAMES, values, strict=True)))
            for commit, total, values in zip(hashes, totals, own.tolist(), strict=True)
        ]
        answers[f"c{number}"] = [Answer(tuple(sorted(listed, key=lambda r: -r.confidence)))]
        cases.append(
            Case(
                f"c{number}",
                f"c{number}",
                expected_commit_hashes=[hashes[place] for place in np.flatnonzero(right)],
                should_match=bool(right.any()),
                tags=[f"group:{group}"],
                meeting_group=f"m{number // together}" if together > 1 else None,
            )
        )
    return tuning_of(run_of(cases, answers), scoring(), Split(cases, {}))


def share_advised(world, size, trials):
    drawn = (world(np.random.default_rng([size, seed]), size) for seed in range(trials))
    # `tune` refuses a run without a right commit, which four tosses can give.
    return np.mean([each[1].any() and tuned(*each).advice == "change" for each in drawn])


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    for title, each_world in (NO_GAIN | GAIN).items():
        shares = (f"{n}: {share_advised(each_world, n, count):.1%}" for n in (20, 50, 110, 500))
        print(title, *shares, sep=" | ", flush=True)
