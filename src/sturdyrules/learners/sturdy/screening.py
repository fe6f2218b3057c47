"""What a feature says about the class on its own, before any model is fitted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, xlogy

from sturdyrules.arrays import Floats
from sturdyrules.learners.sturdy.rows import WeightedRows

COARSE_BINS = 4  # more would spend the test's degrees of freedom on detail
CLEAR_TREND = 3.0  # in standard errors


class Association(NamedTuple):
    statistic: float  # G, less what chance would give
    p_value: float
    trend: int  # 1 if the last class is clearly commoner at higher codes, -1 at lower, else 0


def contingency(codes: NDArray[np.integer], rows: WeightedRows) -> Floats:
    """Sum the rows' weights by code and class, into shape (n_codes, n_classes)."""
    n_codes, n_classes = int(codes.max()) + 1, int(rows.labels[-1]) + 1
    cells = codes.astype(np.int64) * n_classes + rows.labels
    sums = np.bincount(cells, rows.weights, n_codes * n_classes)
    return sums.reshape(n_codes, n_classes).astype(np.float64, copy=False)


def g_test(observed: Floats, *, ordered: bool = False) -> Association:
    """Test whether the classes' shares differ between the rows of a contingency table."""
    trend = _trend(observed) if ordered else 0
    if ordered and len(observed) > COARSE_BINS:
        observed = np.add.reduceat(observed, np.arange(COARSE_BINS) * len(observed) // COARSE_BINS)
    by_code, by_class = observed.sum(axis=1), observed.sum(axis=0)
    freedom = (np.count_nonzero(by_code) - 1) * (np.count_nonzero(by_class) - 1)
    if freedom < 1 or not by_code.any():
        return Association(0.0, 1.0, 0)
    statistic = 2 * float(g_terms(observed).sum())
    return Association(statistic - freedom, float(chdtrc(freedom, max(statistic, 0))), trend)


def g_terms(observed: Floats) -> Floats:
    """Return each code's part of the log likelihood ratio: how unusual its classes are."""
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0) / observed.sum())
    return (xlogy(observed, observed) - xlogy(observed, expected)).sum(axis=1)


def _trend(observed: Floats) -> int:
    """Apply the Cochran-Armitage test for trend to the last class."""
    totals, events = observed.sum(axis=1), observed[:, -1]
    if not totals.any():
        return 0
    ranks = np.arange(len(totals)) - totals @ np.arange(len(totals)) / totals.sum()
    share = events.sum() / totals.sum()
    score, variance = events @ ranks, share * (1 - share) * (totals @ ranks**2)
    return int(np.sign(score)) if score**2 > CLEAR_TREND**2 * variance else 0
