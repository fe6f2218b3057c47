"""Intervals and tests for scores measured on overlapping splits, and across data sets."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from sturdyrules.arrays import Floats

ALPHA = 0.05
DIGITS = 12  # scores that agree this far differ only by rounding


class TTest(NamedTuple):
    """A two-sided test. It is NaN where the scores give no spread to measure a difference by."""

    t: float = math.nan
    df: float = math.nan
    p: float = math.nan


def corrected_error(scores: ArrayLike, test_to_train: float) -> float:
    """Give the standard error of a mean over splits that share rows (Nadeau and Bengio 2003).

    `test_to_train` is the ratio of a split's two sizes. However many splits are added, that
    term stays: they reuse the same rows.
    """
    values = np.asarray(scores, float)
    if len(values) < 2:
        return math.nan
    return math.sqrt(values.var(ddof=1) * (1 / len(values) + test_to_train))


def corrected_t_test(differences: ArrayLike, test_to_train: float) -> TTest:
    """Test whether two models differ, given their difference on each split."""
    values = np.asarray(differences, float)
    df = len(values) - 1
    if not _varies(values):
        return TTest(0, df, 1) if df and not values.round(DIGITS).any() else TTest()
    t = values.mean() / corrected_error(values, test_to_train)
    return TTest(t, df, 2 * special.stdtr(df, -abs(t)))


def corrected_margin(scores: ArrayLike, test_to_train: float) -> float:
    """Give half the width of the 95% interval that goes with the corrected t-test."""
    df = np.size(scores) - 1
    return special.stdtrit(df, 1 - ALPHA / 2) * corrected_error(scores, test_to_train)


def welch_t_test(first: ArrayLike, second: ArrayLike) -> TTest:
    """Test two samples as if independent, which overlapping splits are not."""
    samples = [np.asarray(sample, float) for sample in (first, second)]
    if min(map(len, samples)) < 2 or not any(map(_varies, samples)):
        return TTest()
    with warnings.catch_warnings():
        # scipy warns of lost precision when one sample is constant, as perfect scores are.
        warnings.simplefilter("ignore", RuntimeWarning)
        result = stats.ttest_ind(*samples, equal_var=False)
    return TTest(float(result.statistic), float(result.df), float(result.pvalue))


def holm(p_values: ArrayLike) -> Floats:
    """Adjust a family of p-values by Holm's method. A NaN stays, and is not counted."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)  # NaN comes last
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted


def ranks(losses: ArrayLike) -> Floats:
    """Rank along the last axis, the least loss first. Ties share the mean of their places."""
    return stats.rankdata(np.round(np.asarray(losses, float), DIGITS), axis=-1)


def friedman_p(losses: ArrayLike) -> float:
    """Test whether models rank alike, given data sets x models. Ties are corrected for."""
    centred = ranks(losses)
    n_models = centred.shape[1]
    centred -= (n_models + 1) / 2
    if not centred.any():
        return 1.0
    statistic = (n_models - 1) * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2)
    return special.chdtrc(n_models - 1, statistic)


def critical_difference(n_models: int, n_datasets: int) -> float:
    """Give the gap in mean rank that Nemenyi's test needs to separate two models."""
    q = stats.studentized_range.ppf(1 - ALPHA, n_models, np.inf)
    return q * math.sqrt(n_models * (n_models + 1) / (12 * n_datasets))


def _varies(values: Floats) -> bool:
    return bool(np.ptp(values).round(DIGITS))
