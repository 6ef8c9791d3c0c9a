"""Observations with a signal that a head can learn."""

import numpy as np

from matchrun.study.observations import NoMatchCase, Question, to_csv

QUICK = {"epochs": 5, "learning_rate": 2.0}
"""A plan that learns the signal in a twentieth of the default's steps."""


def helps_or_hurts(helps, group):
    return (90, 30) if helps else (15, 25)


def planted(ranks=helps_or_hurts, groups="abc", no_match=()):
    """A CSV file's text, in which the helper helps exactly where `signal` is high.

    Each of `no_match` is a case's signal, and whether it fails without and with the helper.
    """
    random = np.random.default_rng(5)
    rows = []
    for number in range(600):
        group, helps = groups[number % len(groups)], random.random() < 0.4
        features = {"signal": 0.7 * helps + 0.3 * random.random(), "top_gap": random.random()}
        rows.append(Question(group, f"q{number}", 100, *ranks(helps, group), features))
    for number, (signal, *wrong) in enumerate(no_match):
        rows.append(NoMatchCase("", f"n{number}", *wrong, {"signal": signal, "top_gap": 0.5}))
    return to_csv(rows)
