import numpy as np
import pytest
from scipy import stats

from matchrun.scoring.statistics import (
    ROUNDS,
    exact_paired_p,
    percentile,
    resample,
    wilson_interval,
)


@pytest.mark.parametrize(("lost", "gained"), [(2, 0), (0, 6), (3, 3), (4, 11), (900, 1000)])
def test_the_exact_test_is_scipys_binomial_test(lost, gained):
    assert exact_paired_p(lost, gained) == pytest.approx(
        stats.binomtest(lost, lost + gained).pvalue
    )


@pytest.mark.parametrize(("part", "whole"), [(0, 4), (4, 4), (14, 16), (500, 3000)])
def test_the_interval_is_scipys_wilson_interval(part, whole):
    expected = stats.binomtest(part, whole).proportion_ci(method="wilson")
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
    test = stats.permutation_test(
        (old, new), delta, permutation_type="samples", n_resamples=20_000, rng=1
    )
    interval = stats.bootstrap((old, new), delta, paired=True, method="percentile", rng=1)
    assert 0.02 < test.pvalue < 0.98
    assert ours.p_value == pytest.approx(test.pvalue, abs=0.03)
    assert ours.interval == pytest.approx(tuple(interval.confidence_interval), abs=0.01)
    assert resample(reversed(rows)) == ours


def test_no_change_is_no_evidence():
    assert exact_paired_p(0, 0) == 1
    assert resample([(1, 1, 1, 1)]) == resample([]) == (1, (0, 0))


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_percentiles_are_by_nearest_rank(share):
    values = list(range(1, 38))
    assert percentile(values, share) == np.quantile(values, share, method="inverted_cdf")


def test_the_p_value_counts_the_observed_split_among_the_rounds():
    assert resample([(0, 1, 1, 1)] * 60) == (1 / (ROUNDS + 1), (1, 1))
    assert resample([(0, 0, 1, 1)]) == (1, (1, 1))


def test_the_bootstrap_leaves_out_as_much_at_either_end():
    # The mean of 40 fair coins has its 2.5% and 97.5% points at 14 and 26.
    assert resample([(0, 1, 1, 1), (0, 1, 0, 1)] * 20).interval == (14 / 40, 26 / 40)


def test_no_interval_leaves_the_range_of_a_share():
    assert {wilson_interval(whole, whole)[1] <= 1 for whole in range(1, 200)} == {True}
