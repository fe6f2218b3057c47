"""Choosing the thresholds that rules may use on a numeric column."""

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.tables.binning import tidy_cut

N_QUANTILES = 32
MAX_THRESHOLDS = 254  # so that a bin's code fits a byte
SHARP_ROWS = 3.0  # a sharp change sorts out at least so many rows ...
SHARP_SHARE = 0.4  # ... and this share of the Gini impurity that one split can remove


def choose_thresholds(values: Floats, labels: Ints, masses: Floats) -> tuple[Floats, Floats]:
    """Cut at a round number near each quantile, and exactly where the class changes sharply.

    `masses` weight the quantiles. Returns the thresholds, and the median of each bin between them.
    """
    order = np.argsort(np.where(np.isnan(values), np.inf, values))
    order = order[: np.count_nonzero(~np.isnan(values))]
    ordered = values[order]
    if not len(ordered):
        return np.empty(0), np.zeros(1)
    firsts = np.flatnonzero(np.append(True, ordered[1:] > ordered[:-1]))
    if len(firsts) <= N_QUANTILES * 1.25:
        return _between(ordered[firsts]), ordered[firsts]

    # A value that fills many quantiles, as zero often does, would leave few for the others.
    mass = np.add.reduceat(masses[order], firsts)
    running = np.cumsum(np.minimum(mass, mass.sum() / N_QUANTILES))
    levels = (np.arange(N_QUANTILES + 1) + 0.5) / (N_QUANTILES + 1) * running[-1]
    thresholds = _between(ordered[firsts[np.unique(np.searchsorted(running, levels))]])
    labels, counts = labels[order], np.zeros((2, labels.max() + 1), np.int64)
    while True:  # with many classes, a bin can hold several changes
        edges = np.searchsorted(ordered, [-np.inf, *thresholds, np.inf])
        changes = np.zeros(len(edges) - 1, np.int64)
        find_sharp_changes(ordered, labels, edges, counts, changes)
        changes = changes[changes > 0][: MAX_THRESHOLDS - len(thresholds)]
        if not len(changes):
            break
        added = map(tidy_cut, ordered[changes - 1].tolist(), ordered[changes].tolist())
        thresholds = np.sort([*thresholds, *added])
    return thresholds, ordered[(edges[:-1] + edges[1:]) // 2]


def _between(rising: Floats) -> Floats:
    return np.array(list(map(tidy_cut, rising[:-1].tolist(), rising[1:].tolist())), np.float64)


@kernel
def find_sharp_changes(ordered: Floats, labels: Ints, edges: Ints, counts: Ints, out: Ints) -> None:
    """Write, for each bin of sorted values, where the classes are best split, if that is sharp.

    Half of each neighbouring bin is taken in, so that a change near the end of a bin shows.
    `counts` is zeros of shape (2, n_classes), to work in.
    """
    left, right = counts[0], counts[1]
    for k in range(len(edges) - 1):
        start = (edges[max(k - 1, 0)] + edges[k]) // 2
        stop = (edges[k + 1] + edges[min(k + 2, len(edges) - 1)]) // 2
        squares_left = squares_right = 0
        for i in range(start, stop):
            squares_right += 2 * right[labels[i]] + 1
            right[labels[i]] += 1
        purity = squares_right / (stop - start)
        best, at = max(SHARP_ROWS, SHARP_SHARE * min(stop - start - purity, purity)), 0
        for i in range(start + 1, stop + 1):
            label = labels[i - 1]
            squares_left += 2 * left[label] + 1
            squares_right -= 2 * right[label] - 1
            left[label] += 1
            right[label] -= 1
            if i < stop and ordered[i] > ordered[i - 1]:
                gain = squares_left / (i - start) + squares_right / (stop - i) - purity
                if gain > best:
                    best, at = gain, i
        for i in range(start, stop):
            left[labels[i]] = 0
        if edges[k] < at < edges[k + 1]:
            out[k] = at
