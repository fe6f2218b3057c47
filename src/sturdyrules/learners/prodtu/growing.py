"""Growing a tree on fractional rows, and pruning it by C4.5's pessimistic error."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import betaincinv

from sturdyrules.arrays import Floats
from sturdyrules.learners.prodtu.splitting import SPREAD, Rows, best_split, divide
from sturdyrules.models.tree import Node
from sturdyrules.tables.binning import Binning, quantile_neighbours, tidy_cut
from sturdyrules.tables.masses import bin_masses, with_margins
from sturdyrules.tables.table import Examples
from sturdyrules.tables.uncertain import UncertainTable

EXACT_BINS, UNCERTAIN_BINS = 256, 64  # the most that a column of numbers is cut into
NEARLY_PURE = 0.1  # a node with less weight than this outside its main class is not split
NEGLIGIBLE = 1e-3  # a smaller part of a row is not carried into the search for further splits
MANY_ROWS = 5000  # above this, values with a margin are rounded so that they share distributions


@dataclass(slots=True)
class Growth:
    """A node while the tree is being made."""

    counts: Floats
    column: int = -1
    beside: tuple[int, int] = (0, 0)  # a number's occupied bins on either side of the cut
    branches: list[int] = field(default_factory=list)  # a category's codes
    children: list["Growth"] = field(default_factory=list)
    errors: float = 0.0  # as many as pruning expects


class Grower:
    """Binned training rows, and the tree that they give."""

    def __init__(self, examples: Examples, margins: Mapping[str, float], min_leaf: float) -> None:
        self.examples, self.min_leaf = examples, min_leaf
        table = with_margins(_rounded(examples, margins), margins)
        self.numeric = np.array([column.numeric for column in examples.schema.columns])
        cuts, self.tops = zip(*(_bins(table, j) for j in range(len(self.numeric))), strict=True)
        self.binning = Binning(examples.schema, cuts)
        self.sizes = self.binning.sizes
        spread_of, self.masses = bin_masses(table, self.binning)
        self.codes = self.binning.codes(table)
        np.subtract(SPREAD, spread_of, out=self.codes, where=spread_of >= 0)

    def nodes(self, confidence: float | None, smoothing: float) -> tuple[Node, ...]:
        grown = self._grow()
        if confidence is not None:
            prune(grown, confidence)
        kept = [(grown[0], grown[0].counts / len(self.examples))]
        for node, shares in kept:
            for child in node.children:  # each gets `smoothing` more rows, shared as its parent's
                counts = child.counts + smoothing * shares
                kept.append((child, counts / counts.sum()))
        return tuple(self._finish(node, shares) for node, shares in kept)

    def _grow(self) -> list[Growth]:
        """Split until nothing is gained. Return every node, parents before their children."""
        labels, counts = self.examples.labels, self.examples.class_counts.astype(np.float64)
        open_bins = np.column_stack([np.zeros_like(self.sizes), self.sizes])
        tally = np.zeros((self.sizes.max() + 2, len(counts)))
        grown = [Growth(counts)]
        # Branches are made one at a time, so that only those on the way down hold rows.
        waiting = [iter([(grown[0], Rows(self.codes, labels, np.ones(len(labels)), open_bins))])]
        while waiting:
            if (step := next(waiting[-1], None)) is None:
                waiting.pop()
                continue
            node, rows = step
            column, below, above = best_split(rows, self.numeric, self.masses, self.min_leaf, tally)
            if column >= 0:
                node.column, node.beside = column, (below, above)
                waiting.append(self._branch(node, rows, grown))
        return grown

    def _branch(
        self, node: Growth, rows: Rows, grown: list[Growth]
    ) -> Iterator[tuple[Growth, Rows]]:
        """Give a node its children, and yield those worth splitting with their rows."""
        cut = (sum(node.beside) + 1) // 2 if self.numeric[node.column] else 0
        counts = np.zeros((3 if cut else self.sizes[node.column] + 1, len(node.counts)))
        starts, members, weights = divide(rows, node.column, cut, self.masses, counts)
        unknown = slice(starts[-3], starts[-2])
        sizes = counts[:-1].sum(axis=1)
        shares = sizes / sizes.sum()
        counts = counts[:-1] + shares[:, None] * counts[-1]
        totals = counts.sum(axis=1)
        mixed = (totals >= 2 * self.min_leaf) & (totals - counts.max(axis=1) >= NEARLY_PURE)
        node.branches = np.flatnonzero(sizes > 1e-9).tolist()
        node.children = [Growth(counts[branch]) for branch in node.branches]
        grown += node.children

        for branch, child in zip(node.branches, node.children, strict=True):
            if not mixed[branch]:
                continue
            known = slice(starts[branch], starts[branch + 1])
            parts = np.concatenate([weights[known], weights[unknown] * shares[branch]])
            kept = parts >= NEGLIGIBLE
            taken = np.concatenate([members[known], members[unknown]])[kept]
            open_bins = rows.open_bins.copy()
            if cut:
                open_bins[node.column, 1 - branch] = cut
            else:
                open_bins[node.column] = branch, branch + 1
            yield (
                child,
                Rows(rows.codes.take(taken, axis=1), rows.labels[taken], parts[kept], open_bins),
            )

    def _finish(self, node: Growth, shares: Floats) -> Node:
        if not node.children:
            return Node(weight=float(node.counts.sum()), shares=tuple(shares.tolist()))
        column = self.examples.schema.columns[node.column]
        if column.categories is not None:
            return Node(
                column=column.name, values=tuple(column.categories[b] for b in node.branches)
            )
        cuts, tops, (below, above) = (
            self.binning.cuts[node.column],
            self.tops[node.column],
            node.beside,
        )
        if tops is None:  # the probabilities were divided at this very edge
            return Node(column=column.name, cut=cuts[(below + above - 1) // 2])
        return Node(column=column.name, cut=tidy_cut(float(tops[below]), cuts[above - 1]))


def pessimistic_errors(counts: Floats, confidence: float) -> Floats:
    """For nodes x classes weights, return the upper confidence limit of each node's errors."""
    total, right = counts.sum(axis=1), counts.max(axis=1)
    return total * betaincinv(total - right + 1, right, 1 - confidence)


def prune(grown: list[Growth], confidence: float) -> None:
    """From the bottom up, make a leaf of each node that its subtree is not expected to beat."""
    as_leaves = pessimistic_errors(np.array([node.counts for node in grown]), confidence)
    for node, as_leaf in zip(reversed(grown), as_leaves[::-1].tolist(), strict=True):
        node.errors = sum(child.errors for child in node.children)
        if not node.children or as_leaf <= node.errors + 0.1:
            node.children, node.errors = [], as_leaf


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
