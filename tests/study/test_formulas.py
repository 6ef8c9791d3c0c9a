import math

import numpy as np
import pytest

from matchrun.study.experiment import skipping, weighted_auc
from matchrun.study.heads import Examples, fit, stored
from matchrun.study.plan import Plan
from matchrun.study.policies import Saving, beats_random_calls, best_threshold, failed_rules
from matchrun.study.questions import Cost


def saving(saved):
    return Saving.of(saved, np.arange(len(saved)))


def test_quantisation():
    assert list(stored(np.array([127, 0.5, -2.5, 1.4]), "int8", Plan()).codes) == [127, 1, -3, 1]
    ternary = stored(np.array([2, -0.75, 0.65, -0.6]), "ternary_ptq", Plan())
    assert list(ternary.values) == [1, -1, 0, 0]


def test_one_step_of_sgd():
    examples = Examples(np.array([[1.0], [2.0]]), np.array([1.0, 0.0]), np.array([2.0, 0.0]))
    plan = Plan(initial_deviation=0, epochs=1)
    assert fit(examples, examples, plan, seed=0).weights == pytest.approx([0.1 * 2 * 0.5 / 2])


@pytest.mark.parametrize(("budget", "threshold"), [(1, 2), (0.5, 4), (0.1, math.inf)])
def test_the_threshold_has_the_fewest_pages_then_calls_and_splits_no_tie(budget, threshold):
    scores, saved = np.array([4, 3, 2, 2, 1, 0]), np.array([1, 0, 5, -1, 0, -2])
    assert best_threshold(scores, saved, budget) == threshold


def test_the_weighted_auc_is_the_share_of_pairs_in_order_on_repeated_rows():
    random = np.random.default_rng(2)
    values, labels, weights = (random.integers(0, n, 50) for n in (6, 2, 4))
    helped, hurt = (np.repeat(values[labels == side], weights[labels == side]) for side in (1, 0))
    expected = np.mean([0.5 if one == other else one > other for one in helped for other in hurt])
    assert weighted_auc(values, np.where(labels, weights, -weights)) == pytest.approx(expected)


def test_skipping_counts_equal_values_pro_rata():
    values, saved = np.array([1] * 4 + [0] * 6), np.array([0, 0, 0, -2] + [3] * 6)
    assert skipping(values, saved) == ("highest", pytest.approx({0.1: -0.5, 0.2: -1}))


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({}, []),
        ({"pages": 151}, ["pages"]),
        ({"calls": 91}, ["calls"]),
        ({"recall_at_1": 0.39, "recall_at_10": 0.69}, ["recall_at_1", "recall_at_10"]),
    ],
)
def test_the_bar_names_each_rule_that_fails(change, rules):
    baseline, always = Cost(0, 200, 0, 0.4, 0.7), Cost(100, 150, 0, 0.5, 0.8)
    at_every_limit = Cost(90, 150, 0, 0.4, 0.7)
    assert failed_rules(at_every_limit._replace(**change), baseline, always, Plan()) == rules


def test_the_interval_holds_the_true_saving_95_times_in_100():
    savings = np.random.default_rng(3).choice([-2, 0, 3], (2000, 150), p=[0.1, 0.75, 0.15])
    truth = 150 * (3 * 0.15 - 2 * 0.1)
    held = [low <= truth <= high for _, low, high in map(saving, savings)]
    assert np.mean(held) == pytest.approx(0.95, abs=0.015)


def test_three_lucky_questions_decide_nothing():
    assert saving(np.array([5, 5, 5] + [0] * 97)).low < 0


def test_the_questions_said_to_be_needed_decide_four_times_in_five():
    seen = np.array([-2] * 5 + [0] * 38 + [3] * 7)
    needed = saving(seen).questions_to_decide(len(seen), negligible_pages=2)
    larger = np.random.default_rng(4).choice(seen, (2000, needed))
    assert np.mean([saving(each).low > 0 for each in larger]) == pytest.approx(0.8, abs=0.04)


def test_random_calls_seldom_beat_random_calls_and_informed_ones_do():
    random = np.random.default_rng(6)
    saved, alone = random.integers(-3, 6, 150), np.arange(150)
    wins = [beats_random_calls(saved, random.random(150) < 0.8, alone) for _ in range(2000)]
    assert np.mean(wins) == pytest.approx(0.025, abs=0.01)
    assert beats_random_calls(saved, saved > 0, alone)


def test_copies_of_a_question_in_its_meeting_are_no_further_evidence():
    random = np.random.default_rng(6)
    saved, meetings = random.integers(-3, 6, 60), np.arange(60).repeat(6)
    copied = Saving.of(saved.repeat(6), meetings)
    assert copied == pytest.approx([6 * pages for pages in saving(saved)])
    calls = (random.random(60).repeat(6) < 0.5 for _ in range(1000))
    assert np.mean([beats_random_calls(saved.repeat(6), each, meetings) for each in calls]) < 0.04
