"""Discretizers: cutting numeric columns into bins. A bin holds `low <= x < high`."""

import math
from typing import Literal, get_args

import numpy as np

from sturdyrules.arrays import Codes, Floats, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.kernels import kernel
from sturdyrules.tables.table import Examples, Record, Schema, Table

Discretizer = Literal["stddev", "quantile", "mdl"]


class Binning(Record, frozen=True):
    """The ascending cuts of each column; none for categories. The end bins are open."""

    schema: Schema
    cuts: tuple[tuple[float, ...], ...]

    @property
    def sizes(self) -> Ints:
        """The number of bins or categories in each column."""
        pairs = zip(self.schema.columns, self.cuts, strict=True)
        return np.array([len(c.code_of) + c.numeric * (len(cuts) + 1) for c, cuts in pairs])

    def codes(self, table: Table) -> Codes:
        """Give each cell its bin or category, as a columns x rows array."""
        codes = np.empty(table.values.shape, np.int32)
        for position, values in enumerate(table.values):
            if self.schema.columns[position].numeric:
                _find_bins(values, np.array(self.cuts[position], np.float64), codes[position])
            else:
                codes[position] = np.fmax(values, -1)
        return codes


@kernel
def _find_bins(values: Floats, cuts: Floats, bins: Codes) -> None:
    """Count the cuts at or below each value, or give -1 for NaN.

    A block of values is bisected in step, without branches. That is several times faster than
    `numpy.searchsorted`, whose branches cannot be predicted.
    """
    for start in range(0, len(values), 1024):
        block, low = values[start : start + 1024], bins[start : start + 1024]
        low[:], size = 0, len(cuts) + 1
        while size > 1:
            half = size // 2
            for i in range(len(block)):
                low[i] += half * (cuts[np.uint64(low[i] + half - 1)] <= block[i])
            size -= half
        for i in range(len(block)):
            low[i] = -1 if np.isnan(block[i]) else low[i]


def learn_binning(examples: Examples, discretizer: Discretizer, n_bins: int = 5) -> Binning:
    """Choose cuts from the known values. `n_bins` is for the quantile discretizer."""
    if discretizer not in get_args(Discretizer):
        hint = did_you_mean(discretizer, get_args(Discretizer))
        raise InputError(f'there is no discretizer "{discretizer}". {hint}')

    def cuts(values: Floats) -> list[float]:
        known = ~np.isnan(values)
        if np.count_nonzero(known) < 2:
            return []
        if discretizer == "stddev":
            return stddev_cuts(values[known])
        if discretizer == "quantile":
            return quantile_cuts(values[known], n_bins)
        return mdl_cuts(values[known], examples.labels[known])

    pairs = zip(examples.schema.columns, examples.values, strict=True)
    return Binning(examples.schema, tuple(tuple(cuts(v)) if c.numeric else () for c, v in pairs))


def stddev_cuts(values: Floats) -> list[float]:
    """Cut every standard deviation from the minimum, to four significant digits of it."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return []
    scale = max(-low, high)  # squares of very large or very small numbers would not be finite
    width = float((values / scale).std(ddof=1)) * scale
    digits = 3 - math.floor(math.log10(width))
    steps = range(1, int(high / width - low / width) + 1)
    return sorted({round(low + step * width, digits) for step in steps})


def quantile_cuts(values: Floats, n_bins: int) -> list[float]:
    """Cut into bins of about equal count. Equal values stay together."""
    below, above = quantile_neighbours(values, n_bins)
    return list(map(tidy_cut, below.tolist(), above.tolist()))


def quantile_neighbours(values: Floats, n_bins: int) -> tuple[Floats, Floats]:
    """Return the values on each side of each boundary between such bins."""
    ordered = np.sort(values)
    changes = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(changes) >= n_bins:
        wanted = np.arange(1, n_bins) * len(ordered) / n_bins
        changes = changes[np.unique(np.searchsorted((changes[1:] + changes[:-1]) / 2, wanted))]
    return ordered[changes - 1], ordered[changes]


def mdl_cuts(values: Floats, labels: Ints) -> list[float]:
    """Fayyad and Irani: cut at the least class entropy, while the gain passes the MDL test."""
    order = np.argsort(values)
    values, labels = values[order], labels[order]
    cuts, spans = [], [(0, len(values))]
    while spans:
        start, stop = spans.pop()
        if at := _mdl_split(values[start:stop], labels[start:stop]):
            at += start
            cuts.append(tidy_cut(float(values[at - 1]), float(values[at])))
            spans += [(start, at), (at, stop)]
    return sorted(cuts)


def _mdl_split(values: Floats, labels: Ints) -> int:
    """Return how many of the sorted rows go below the best cut, or 0 if no cut is worth it."""
    sizes = np.flatnonzero(values[1:] > values[:-1]) + 1
    if not len(sizes):
        return 0
    n = len(values)
    below, above = _running_bits(labels), _running_bits(labels[::-1])
    at = int(sizes[np.argmin(below[sizes] + above[n - sizes])])
    k, k_below, k_above = (len(np.unique(part)) for part in (labels, labels[:at], labels[at:]))
    entropies = k * below[n] / n - k_below * below[at] / at - k_above * above[n - at] / (n - at)
    cost = math.log2(n - 1) + math.log2(3**k - 2) - entropies
    return at if below[n] - below[at] - above[n - at] > cost + 1e-9 else 0


def _running_bits(labels: Ints) -> Floats:
    """Return m times the class entropy of the first m rows, for every m from 0."""
    counts = np.arange(len(labels) + 1)
    x_log_x = counts * np.log2(np.maximum(counts, 1))
    order = np.argsort(labels, kind="stable")
    earlier = np.empty_like(labels)  # rows of the same class before each row
    earlier[order] = counts[:-1] - np.searchsorted(labels[order], labels[order])
    return x_log_x - np.append(0, np.cumsum(x_log_x[earlier + 1] - x_log_x[earlier]))


def tidy_cut(below: float, above: float) -> float:
    """Return the number with the fewest digits such that `below < cut <= above`."""
    middle = below / 2 + above / 2
    coarsest = -math.floor(math.log10(max(-below, above))) - 1
    for digits in range(max(coarsest, -307), coarsest + 17):
        if below < (cut := round(middle, digits)) <= above:
            return cut + 0.0  # never -0.0
        if round(above, digits) == above:
            break
    return above
