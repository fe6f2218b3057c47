"""From training rows to a finished tree: bin, grow, prune as C4.5 does, and smooth the leaves."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import betaincinv

from sturdyrules.arrays import Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.prodtu.growing import (
    BRANCH,
    FIRST_CHILD,
    N_CHILDREN,
    UNCERTAIN,
    Rows,
    grow,
)
from sturdyrules.models.tree import Node
from sturdyrules.tables.binning import Binning, quantile_neighbours, tidy_cut
from sturdyrules.tables.masses import bin_masses, with_margins
from sturdyrules.tables.table import Examples
from sturdyrules.tables.uncertain import UncertainTable

EXACT_BINS, UNCERTAIN_BINS = 256, 64  # the most that a column of numbers is cut into
MANY_ROWS = 5000  # above this, values with a margin are rounded so that they share distributions


def build_tree(
    examples: Examples,
    margins: Mapping[str, float],
    *,
    min_leaf: float,
    confidence: float | None,
    smoothing: float,
) -> tuple[Node, ...]:
    """Return the nodes of a `Tree`. The settings are those of `ProDTUClassifier`."""
    columns = examples.schema.columns
    table = with_margins(_rounded(examples, margins), margins)
    cuts, tops = zip(*(_bins(table, j) for j in range(len(columns))), strict=True)
    binning = Binning(examples.schema, cuts)
    spread_of, masses = bin_masses(table, binning)
    codes = binning.codes(table)
    np.subtract(UNCERTAIN, spread_of, out=codes, where=spread_of >= 0)

    open_bins = np.column_stack([np.zeros(len(columns), np.int64), binning.sizes])
    rows = Rows(codes, examples.labels, np.ones(len(examples)), open_bins)
    numeric = np.array([column.numeric for column in columns])
    nodes, counts = grow(rows, examples.class_counts.astype(np.float64), numeric, masses, min_leaf)
    if confidence is not None:
        _prune(nodes, pessimistic_errors(counts, confidence))
    kept, shares = _by_level(nodes, counts, smoothing)

    @cache
    def threshold(j: int, below: int, above: int) -> float:
        if tops[j] is None:  # the probabilities were divided at this very edge
            return cuts[j][(below + above - 1) // 2]
        return tidy_cut(float(tops[j][below]), cuts[j][above - 1])

    finished = []
    for (j, below, above, first, n_children, _), weight, class_shares in zip(
        nodes[kept].tolist(), counts[kept].sum(axis=1).tolist(), shares, strict=True
    ):
        if not n_children:
            finished.append(Node(weight=weight, shares=tuple(class_shares.tolist())))
        elif (categories := columns[j].categories) is None:
            finished.append(Node(column=columns[j].name, cut=threshold(j, below, above)))
        else:
            values = tuple(categories[code] for code in nodes[first : first + n_children, BRANCH])
            finished.append(Node(column=columns[j].name, values=values))
    return tuple(finished)


def pessimistic_errors(counts: Floats, confidence: float) -> Floats:
    """From weights of shape (n_nodes, n_classes), give an upper confidence limit of errors."""
    # The inverse is slow, and small nodes are much alike. As complex numbers, pairs sort quickly.
    pairs, which = np.unique(counts.sum(axis=1) + 1j * counts.max(axis=1), return_inverse=True)
    total, right = pairs.real, pairs.imag
    return (total * betaincinv(total - right + 1, right, 1 - confidence))[which]


@kernel
def _prune(nodes: Ints, errors: Floats) -> None:
    """From the bottom up, make a leaf of each node that its subtree is not expected to beat."""
    for node in range(len(nodes) - 1, -1, -1):
        first, in_subtree = nodes[node, FIRST_CHILD], 0.0
        for child in range(first, first + nodes[node, N_CHILDREN]):
            in_subtree += errors[child]
        if nodes[node, N_CHILDREN] and errors[node] > in_subtree + 0.1:
            errors[node] = in_subtree
        else:
            nodes[node, N_CHILDREN] = 0


def _by_level(nodes: Ints, counts: Floats, smoothing: float) -> tuple[Ints, Floats]:
    """Return the nodes that pruning left, level by level, and their smoothed class shares.

    A node gets `smoothing` more rows, shared among the classes as its parent's are.
    """
    levels, shares = [np.zeros(1, np.int64)], [counts[:1] / counts[0].sum()]
    while (sizes := nodes[levels[-1], N_CHILDREN]).any():
        starts = nodes[levels[-1], FIRST_CHILD] - (np.cumsum(sizes) - sizes)
        levels.append(np.repeat(starts, sizes) + np.arange(sizes.sum()))
        smoothed = counts[levels[-1]] + smoothing * np.repeat(shares[-1], sizes, axis=0)
        shares.append(smoothed / smoothed.sum(axis=1, keepdims=True))
    return np.concatenate(levels), np.concatenate(shares)


def _bins(table: UncertainTable, position: int) -> tuple[tuple[float, ...], Floats | None]:
    """Return a column's cuts and, if all its numbers are exact, the highest below each cut."""
    if not table.schema.columns[position].numeric:
        return (), None
    values, spreads = table.values[position], table.spread_of[position]
    known = ~np.isnan(values)
    spreads = spreads[known & (spreads >= 0)]
    if not len(spreads):
        tops, cuts = quantile_neighbours(values[known], EXACT_BINS)
        return tuple(cuts.tolist()), tops
    # The best cut lies at the end of an interval, or near one (Tsang et al. 2011).
    ends = table.pieces[[table.starts[spreads], table.starts[spreads + 1] - 1], :2]
    tops, cuts = quantile_neighbours(np.append(values[known], ends), UNCERTAIN_BINS)
    near = np.minimum(
        0.9 * cuts + 0.1 * np.append(tops[:1], cuts[:-1]), np.nextafter(cuts, -np.inf)
    )
    return tuple(map(tidy_cut, near.tolist(), cuts.tolist())), None


def _rounded(examples: Examples, margins: Mapping[str, float]) -> Examples:
    if not margins or len(examples) <= MANY_ROWS:
        return examples
    values = examples.values.copy()
    for name, margin in margins.items():
        column, step = values[examples.schema.position_of[name]], margin / 32
        fine = np.abs(column) < step * 2**52
        column[fine] = np.round(column[fine] / step) * step
    return replace(examples, values=values)
