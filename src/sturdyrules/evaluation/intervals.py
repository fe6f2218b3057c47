"""95% intervals for a measure of one set of predictions.

Each comes from the rows' influences on the measure. Those of one group are added up first, so
five visits of a patient do not count as five patients (the cluster-robust standard error).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from sturdyrules.arrays import Flags, Floats, Ints

UPPER_TAIL = 0.975


class Estimate(NamedTuple):
    """A value and its interval. What the rows cannot tell is NaN."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


class Design(NamedTuple):
    """How much each row counts, and which rows belong together. Both have shape (n_rows,)."""

    weights: Floats
    groups: Ints  # numbered from 0

    def mean(self, values: Floats) -> Estimate:
        """Estimate the mean of a loss, which cannot be negative."""
        mean = float(np.average(values, weights=self.weights))
        value, low, high = self.normal(mean, self.weights * (values - mean) / self.weights.sum())
        return Estimate(value, float(np.maximum(low, 0)), high)

    def share(self, flags: Flags, among: Flags | None = None) -> Estimate:
        """Estimate the share of rows that are flagged, of all or `among` some."""
        part = self if among is None else Design(self.weights[among], self.groups[among])
        flags = flags if among is None else flags[among]
        if not (total := part.weights.sum()):
            return Estimate()
        share = float(np.average(flags, weights=part.weights))
        return part.wilson(share, part.weights * (flags - share) / total)

    def normal(self, value: float, influence: Floats) -> Estimate:
        """Put a symmetric interval around a value."""
        variance, n_groups = self._variance(influence)
        margin = float(special.stdtrit(n_groups - 1, UPPER_TAIL)) * math.sqrt(variance)
        return Estimate(value, value - margin, value + margin)

    def wilson(self, share: float, influence: Floats, n_at_most: float = math.inf) -> Estimate:
        """Put Wilson's interval around a share, for the number of rows that its variance implies.

        A share of 0 or 1 has no variance. It gets the number of groups, or `n_at_most` if less.
        """
        variance, n_groups = self._variance(influence)
        if n_groups < 2 or math.isnan(share):
            return Estimate(share)
        spread = share * (1 - share)
        n = spread / variance if spread > 1e-12 and variance else min(n_groups, n_at_most)
        n = min(n, len(influence))
        t = float(special.stdtrit(n_groups - 1, UPPER_TAIL))
        centre = (share + t**2 / (2 * n)) / (1 + t**2 / n)
        margin = t * math.sqrt(max(spread, 0) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
        return Estimate(share, max(centre - margin, 0), min(centre + margin, 1))

    def _variance(self, influence: Floats) -> tuple[float, int]:
        n_groups = int(np.count_nonzero(np.bincount(self.groups, self.weights)))
        if n_groups < 2:
            return math.nan, n_groups
        # A few groups may agree by luck, so they never count for more than independent rows.
        squares = max(np.square(np.bincount(self.groups, influence)).sum(), influence @ influence)
        return float(squares * n_groups / (n_groups - 1)), n_groups
