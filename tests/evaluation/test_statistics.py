import math

import numpy as np
import pytest
from scipy import stats

from sturdyrules.evaluation import statistics


def test_corrected_t_test_by_hand():
    # Mean 3 and variance 2.5; the standard error is sqrt(2.5 * (1/5 + 1/5)) = 1.
    t, df, p = statistics.corrected_t_test([1, 2, 3, 4, 5], test_to_train=0.2)
    assert (t, df) == pytest.approx((3, 4))
    assert p == pytest.approx(0.03994, abs=1e-5)
    assert statistics.corrected_margin([1, 2, 3, 4, 5], 0.2) == pytest.approx(2.776, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_with_no_overlap_the_corrected_test_is_the_paired_one(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 3 + seed))
    paired = stats.ttest_rel(a, b)
    expected = (paired.statistic, paired.df, paired.pvalue)
    assert statistics.corrected_t_test(a - b, 0) == pytest.approx(expected)
    low, high = paired.confidence_interval()
    assert statistics.corrected_margin(a - b, 0) == pytest.approx((high - low) / 2)


def test_welch_by_hand():
    # The means are 3 and 1, and their variances 2.5 / 5 and 1 / 3.
    t, df, _ = statistics.welch_t_test([1, 2, 3, 4, 5], [0, 1, 2])
    assert (t, df) == pytest.approx((2 / (5 / 6) ** 0.5, (5 / 6) ** 2 / (1 / 16 + 1 / 18)))


def test_welch_needs_spread_on_one_side_only():
    assert statistics.welch_t_test([1, 2, 3], [0, 0, 0])[:2] == pytest.approx((2 * 3**0.5, 2))


def test_no_spread_gives_no_verdict():
    rounding = [0.3 - 0.2, 0.2 - 0.1, 0.1]
    assert math.isnan(statistics.corrected_t_test(rounding, 0.25).p)
    assert math.isnan(statistics.corrected_t_test([0.0], 0.25).p)
    assert math.isnan(statistics.corrected_margin([0.5], 0.25))
    assert math.isnan(statistics.welch_t_test(rounding, [1, 1]).p)
    assert math.isnan(statistics.welch_t_test([1], [2]).p)
    assert statistics.corrected_t_test([0, 0.1 + 0.2 - 0.3], 0.25).p == 1


def test_holm_by_hand():
    # In order: 0.005 * 4, 0.01 * 3, 0.03 * 2, and 0.04 * 1 raised to the one before it.
    adjusted = statistics.holm([0.01, 0.04, np.nan, 0.03, 0.005])
    np.testing.assert_allclose(adjusted, [0.03, 0.06, np.nan, 0.06, 0.02])
    assert statistics.holm([0.6, 0.7]).tolist() == [1, 1]


def test_ranks_tie_despite_rounding():
    assert statistics.ranks([0.5, 0.1 + 0.2, 0.3, 0]).tolist() == [4, 2.5, 2.5, 1]


@pytest.mark.parametrize("seed", range(5))
def test_friedman_agrees_with_scipy_with_ties(seed):
    losses = np.random.default_rng(seed).integers(4, size=(8, 3 + seed))
    assert statistics.friedman_p(losses) == pytest.approx(stats.friedmanchisquare(*losses.T).pvalue)


def test_friedman_on_two_models_and_on_all_ties():
    assert statistics.friedman_p([[0, 1]] * 4) == pytest.approx(stats.chi2.sf(4, 1))
    assert statistics.friedman_p(np.ones((3, 3))) == 1


def test_critical_difference_agrees_with_demsar():
    # Demšar (2006) compares 4 classifiers on 14 data sets.
    assert statistics.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
