from collections import Counter
from itertools import product

import numpy as np
import pytest
import scipy

from matchrun.scoring.statistics import (
    FEWEST_MEETINGS,
    ROUNDS,
    exact_paired_p,
    percentile,
    resample,
    share_interval,
    wilson_interval,
)
from tests.support.builders import case, commit, response, write


@pytest.mark.parametrize(("lost", "gained"), [(2, 0), (0, 6), (3, 3), (4, 11), (900, 1000)])
def test_the_exact_test_is_scipys_binomial_test(lost, gained):
    assert exact_paired_p([-1] * lost + [1] * gained) == pytest.approx(
        scipy.stats.binomtest(lost, lost + gained).pvalue
    )


@pytest.mark.parametrize(("part", "whole"), [(0, 4), (4, 4), (14, 16), (500, 3000)])
def test_the_interval_is_scipys_wilson_interval(part, whole):
    expected = scipy.stats.binomtest(part, whole).proportion_ci(method="wilson")
    assert wilson_interval(part, whole) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("pooled", [False, True], ids=["mrr", "precision"])
def test_resampling_agrees_with_scipy(pooled):
    random, size = np.random.default_rng(3), 60
    wholes = random.integers(0, 6, 2 * size) if pooled else np.ones(2 * size, int)
    parts = (
        random.binomial(wholes, 0.5) if pooled else random.choice([0, 1, 1 / 2, 1 / 3], 2 * size)
    )
    old, new = np.arange(size), np.arange(size, 2 * size)

    def delta(old, new, axis=-1):
        before, after = (
            parts[s.astype(int)].sum(axis) / wholes[s.astype(int)].sum(axis) for s in (old, new)
        )
        return after - before

    rows = list(zip(parts[old], wholes[old], parts[new], wholes[new], strict=True))
    ours = resample(rows)
    test = scipy.stats.permutation_test(
        (old, new), delta, permutation_type="samples", n_resamples=20_000, rng=1
    )
    interval = scipy.stats.bootstrap((old, new), delta, paired=True, method="percentile", rng=1)
    assert 0.02 < test.pvalue < 0.98
    assert ours.p_value == pytest.approx(test.pvalue, abs=0.03)
    assert ours.interval == pytest.approx(tuple(interval.confidence_interval), abs=0.01)
    assert resample(reversed(rows)) == ours


def test_no_change_is_no_evidence():
    assert exact_paired_p([]) == 1
    assert resample([(1, 1, 1, 1)]) == resample([]) == (1, (0, 0))


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_percentiles_are_by_nearest_rank(share):
    values = list(range(1, 38))
    assert percentile(values, share) == np.quantile(values, share, method="inverted_cdf")


def test_the_p_value_counts_the_observed_split_among_the_rounds():
    assert resample([(0, 1, 1, 1)] * 60) == (1 / (ROUNDS + 1), (1, 1))
    assert resample([(0, 0, 1, 1)]) == (1, (-1, 1))


@pytest.mark.parametrize("nets", [[6], [3, 1, 1, -2, 1, 4, 1], [2, 2, -1, -1, -5], [1, -1]])
def test_the_exact_test_gives_each_meeting_either_sign(nets):
    sums = [abs(np.dot(signs, nets)) for signs in product((1, -1), repeat=len(nets))]
    assert exact_paired_p(nets) == np.mean(np.array(sums) >= abs(sum(nets)))


@pytest.mark.parametrize("changed", [1, 5, 6, 7, 20])
def test_the_interval_of_a_mean_leaves_out_zero_just_where_the_test_does(changed):
    p_value, (low, high) = resample([(0, 1, 1, 1)] * changed + [(1, 1, 1, 1)] * 100)
    assert (low > 0) == (p_value < 0.05) == (changed >= FEWEST_MEETINGS)
    assert low < changed / (changed + 100) < high


def test_the_interval_of_a_share_holds_the_truth_however_alike_a_meetings_cases_are():
    random = np.random.default_rng(5)
    for likeness in (0.05, 1, 100):
        rates = random.beta(0.7 / likeness, 0.3 / likeness, (1000, 12))
        samples = (Counter((part, 6) for part in row) for row in random.binomial(6, rates).tolist())
        held = [low <= 0.7 <= high for low, high in map(share_interval, samples)]
        assert np.mean(held) > 0.93
    assert share_interval({(1, 1): 14, (0, 1): 2}) == wilson_interval(14, 16)
    assert share_interval({(6, 6): 14, (0, 6): 2}) == pytest.approx(wilson_interval(14, 16))


def test_one_meeting_that_flips_together_is_one_change(matchrun):
    names = [f"c{number}" for number in range(6)]
    write("cases/golden.json", [case(name, meeting_group="monday") for name in names])
    write("old.json", response(**{name: [commit(name)] for name in names}))
    write("new.json", response(**{name: [] for name in names}))
    tests = matchrun("diff", "old.json", "new.json", "--json").json["significance"]
    assert tests["passed"] == {"lost": 6, "gained": 0, "p_value": 1, "meetings": 1}
    assert tests["f1_at_k"] == {"p_value": 1, "interval": [-1, 1]}
    assert "unlikely to be chance" not in matchrun("diff", "old.json", "new.json").out
    shown = matchrun("evaluate", "--response", "old.json").out
    assert "{:.2f} to {:.2f}".format(*wilson_interval(1, 1)) in shown


def test_no_interval_leaves_the_range_of_a_share():
    assert {wilson_interval(whole, whole)[1] <= 1 for whole in range(1, 200)} == {True}
