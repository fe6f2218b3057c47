"""The model that ProDTU learns: a decision tree that a row may go down by several paths."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from msgspec import Meta

from sturdyrules.arrays import Codes, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import Body, Condition, Interval, OneOf, body_text, number, quote
from sturdyrules.models.model import Model
from sturdyrules.tables.binning import Binning
from sturdyrules.tables.masses import Masses, bin_masses, with_margins
from sturdyrules.tables.table import Record, Table

Weight = Annotated[float, Meta(ge=0, le=1e18)]
Share = Annotated[float, Meta(ge=0, le=1)]
Margin = Annotated[float, Meta(gt=0, le=1e300)]
LISTED = 5  # `explain` names this many of the leaves that a row reaches


class Node(Record, frozen=True, gc=False):
    """A leaf has `weight` and `shares`. A split has a `column`, and either a `cut` or `values`."""

    weight: Weight = 0.0  # how many training rows reached it, fractions included
    shares: tuple[Share, ...] = ()  # the probability of each class
    column: str | None = None
    cut: float | None = None  # two children: below it, and the rest
    values: tuple[str, ...] = ()  # one child for each, in the schema's order

    @property
    def n_children(self) -> int:
        return 2 if self.cut is not None else len(self.values)


class _Layout(NamedTuple):
    """The nodes as arrays. A node takes its parent's column's bins from `low` to before `high`."""

    first: Ints  # where each node's children begin; one more entry ends the last
    column: Ints
    cut: Floats  # NaN unless it splits a number
    low: Ints
    high: Ints
    share: Floats  # its part of its parent's training weight


class Tree(Model, frozen=True, kw_only=True):
    """Nodes level by level, so that each split's children follow those of the split before.

    A row goes down each branch with the probability that its value lies there. A missing value,
    or a category with no branch, goes by the training shares. The leaves' class shares are mixed.
    An exact x in a column of `margins` is read as a Gaussian over x ± the margin.
    """

    takes_distributions: ClassVar[bool] = True

    nodes: tuple[Node, ...]
    margins: dict[str, Margin]
    w: Weight = 0.0  # GEN's width, for the record; it is already in the margins

    def check(self) -> None:
        if not self.nodes or self._first[-1] != len(self.nodes):
            raise ValueError("the nodes do not form a tree")
        columns = {column.name: column for column in self.schema.columns}
        for at, node in enumerate(self.nodes):
            if node.column is None:
                fits = len(node.shares) == len(self.target.classes) and not node.n_children
                if not (fits and node.weight > 1e-100 and abs(sum(node.shares) - 1) < 1e-9):
                    raise ValueError("a leaf's weight or shares are impossible")
                continue
            if node.column not in columns or self._first[at] <= at or node.shares:
                raise ValueError(f'the split on "{node.column}" does not fit the tree')
            codes = [columns[node.column].code_of.get(value, -1) for value in node.values]
            ascending = codes == sorted(set(codes) - {-1})
            if not (
                ascending
                and node.n_children > 1
                and (node.cut is None) != columns[node.column].numeric
            ):
                raise ValueError(f'the split on "{node.column}" does not fit its column')
        if not all(name in columns and columns[name].numeric for name in self.margins):
            raise ValueError("a margin is given for what is not a column of numbers")
        super().check()

    @cached_property
    def _first(self) -> list[int]:
        return np.cumsum([1, *(node.n_children for node in self.nodes)]).tolist()

    def children(self, at: int) -> range:
        return range(self._first[at], self._first[at + 1])

    @cached_property
    def tests(self) -> list[Condition | None]:
        """The condition on the branch into each node."""
        tests: list[Condition | None] = [None]
        for node in self.nodes:
            if node.column is not None and node.cut is not None:
                tests += [Interval(node.column, None, node.cut), Interval(node.column, node.cut)]
            elif node.column is not None:
                tests += [OneOf(node.column, (value,)) for value in node.values]
        return tests

    @cached_property
    def weights(self) -> Floats:
        """The training weight at each node."""
        weights = [node.weight for node in self.nodes]
        for at in reversed(range(len(weights))):
            if children := self.children(at):
                weights[at] = sum(weights[children.start : children.stop])
        return np.array(weights)

    @cached_property
    def _preorder(self) -> list[tuple[int, int]]:
        """Each node and its depth, in the order of the printout."""
        order, waiting = [], [(0, 0)]
        while waiting:
            at, depth = waiting.pop()
            order.append((at, depth))
            waiting += [(child, depth + 1) for child in reversed(self.children(at))]
        return order

    @cached_property
    def leaves(self) -> list[int]:
        """The node of each rule."""
        return [at for at, _ in self._preorder if self.nodes[at].column is None]

    @cached_property
    def _paths(self) -> list[dict[str, Condition]]:
        """The conditions on the way to each node, with those on one number merged."""
        paths: list[dict[str, Condition]] = [{}]
        for at in range(len(self.nodes)):
            for child in self.children(at):
                test = self.tests[child]
                assert test is not None
                paths.append(
                    paths[at] | {test.column: _intersect(paths[at].get(test.column), test)}
                )
        return paths

    @cached_property
    def bodies(self) -> list[Body]:
        return [tuple(self._paths[leaf].values()) for leaf in self.leaves]

    @cached_property
    def columns_used(self) -> list[int]:
        names = {node.column for node in self.nodes if node.column is not None}
        return sorted(self.schema.position_of[name] for name in names)

    @cached_property
    def _binning(self) -> Binning:
        cuts: dict[str, set[float]] = {name: set() for name in self.schema.names}
        for node in self.nodes:
            if node.column is not None and node.cut is not None:
                cuts[node.column].add(node.cut)
        return Binning(self.schema, tuple(tuple(sorted(found)) for found in cuts.values()))

    @cached_property
    def _layout(self) -> _Layout:
        sizes = self._binning.sizes.tolist()
        bin_from: list[dict[float | None, int]] = [
            {cut: i for i, cut in enumerate(cuts, 1)} for cuts in self._binning.cuts
        ]
        column = np.zeros(len(self.nodes), np.int64)
        spans = [(0, 0)]
        for at, node in enumerate(self.nodes):
            if node.column is None:
                continue
            column[at] = j = self.schema.position_of[node.column]
            if node.cut is None:
                codes = [self.schema.columns[j].code_of[value] for value in node.values]
                spans += [(code, code + 1) for code in codes]
            for child in self.children(at):
                if isinstance(test := self._paths[child][node.column], Interval):
                    spans.append(
                        (bin_from[j].get(test.low, 0), bin_from[j].get(test.high, sizes[j]))
                    )
        first, totals = np.array(self._first), self.weights
        share = totals / np.append(totals[0], np.repeat(totals, np.diff(first)))
        cut = np.array([node.cut for node in self.nodes], np.float64)
        low, high = np.array(spans, np.int64).T.copy()
        return _Layout(first, column, cut, low, high, share)

    @cached_property
    def _outcomes(self) -> Floats:
        none = (0.0,) * len(self.target.classes)
        return np.array([node.shares or none for node in self.nodes])

    def _descend(self, table: Table, n_listed: int) -> tuple[Floats, Flags, Ints, Floats]:
        """Send rows down the tree.

        Returns their probabilities, whether any test had a value to go by, and the `n_listed`
        leaves that get most of each row, with their parts of it.
        """
        spread_of, masses = bin_masses(with_margins(table, self.margins), self._binning)
        probabilities = np.zeros((len(table), len(self.target.classes)))
        informed = np.zeros(len(table), np.bool_)
        leaves = np.zeros((len(table), n_listed), np.int64)
        weights = np.zeros(leaves.shape)
        _descend(
            self._layout,
            self._outcomes,
            table.values,
            spread_of,
            masses,
            probabilities,
            informed,
            leaves,
            weights,
        )
        return probabilities, informed, leaves, weights

    def predict_proba(self, table: Table) -> tuple[Floats, Flags]:
        probabilities, informed, _, _ = self._descend(table, 0)
        return probabilities, informed

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        _, _, leaves, weights = self._descend(table, LISTED + 1)

        def describe(leaves: list[int], weights: list[float]) -> str:
            if not weights[1]:
                return self._texts[leaves[0]]
            pairs = zip(leaves[:LISTED], weights, strict=False)
            parts = [f"{weight:.1%} {self._texts[leaf]}" for leaf, weight in pairs if weight]
            rest = [f"{1 - sum(weights[:LISTED]):.1%} other rules"] if weights[LISTED] else []
            return "; ".join(parts + rest)

        return {"rules": list(map(describe, leaves.tolist(), weights.tolist()))}

    @cached_property
    def _texts(self) -> dict[int, str]:
        pairs = enumerate(zip(self.leaves, self.bodies, strict=True), 1)
        return {
            leaf: f"rule {i}: if {body_text(body)} then {quote(self._label(leaf))}"
            for i, (leaf, body) in pairs
        }

    def _label(self, at: int) -> object:
        return self.target.classes[self._outcomes[at].argmax()]

    def rules_frame(self) -> pd.DataFrame:
        shares = self._outcomes[self.leaves]
        return pd.DataFrame(
            {
                "rule": range(1, len(shares) + 1),
                "conditions": [body_text(body) for body in self.bodies],
                "class": self.classes[shares.argmax(axis=1)],
                "accuracy": shares.max(axis=1),
                "coverage": self.weights[self.leaves],
            }
        )

    def rules_text(self) -> str:
        lines = [
            f"A tree of {len(self.leaves)} rules for {quote(self.target.name)}. "
            "A leaf shows its training weight and class shares.",
            "An uncertain value takes each branch by its probability, and a missing one by the",
            "branches' training weights. Mix the class shares of the leaves reached.",
        ]
        if self.margins:
            margins = (f"{quote(name)} ± {number(size)}" for name, size in self.margins.items())
            lines.append(f"Exact values are read as Gaussians: {', '.join(margins)}.")
        lines.append("")
        for at, depth in self._preorder[len(self.nodes) > 1 :]:
            line = "|   " * (depth - 1) + str(self.tests[at] or "always")
            if self.nodes[at].shares:
                pairs = zip(self.target.classes, self.nodes[at].shares, strict=True)
                shares = ", ".join(f"{quote(c)} {share:.1%}" for c, share in pairs if share >= 5e-4)
                weight = number(round(self.weights[at], 2))
                line += f": {quote(self._label(at))} ({weight}; {shares})"
            lines.append(line)
        return "\n".join(lines)


def _intersect(earlier: Condition | None, test: Condition) -> Condition:
    """Combine a test with an earlier one on the same column."""
    if not (isinstance(earlier, Interval) and isinstance(test, Interval)):
        return test
    lows = [low for low in (earlier.low, test.low) if low is not None]
    highs = [high for high in (earlier.high, test.high) if high is not None]
    return Interval(test.column, max(lows, default=None), min(highs, default=None))


@kernel
def _descend(
    tree: _Layout,
    outcomes: Floats,
    values: Floats,
    spread_of: Codes,
    masses: Masses,
    probabilities: Floats,
    informed: Flags,
    leaves: Ints,
    weights: Floats,
) -> None:
    """Fill in the last four arrays, which are the results of `Tree._descend`."""
    waiting, carried = np.zeros(len(outcomes), np.int64), np.zeros(len(outcomes))
    for row in range(len(probabilities)):
        waiting[0], carried[0], n_waiting = 0, 1.0, 1
        while n_waiting:
            n_waiting -= 1
            node, weight = waiting[n_waiting], carried[n_waiting]
            first, stop = tree.first[node], tree.first[node + 1]
            if first == stop:
                for label in range(outcomes.shape[1]):
                    probabilities[row, label] += weight * outcomes[node, label]
                for place in range(leaves.shape[1]):
                    if weight > weights[row, place]:
                        node, leaves[row, place] = leaves[row, place], node
                        weight, weights[row, place] = weights[row, place], weight
                continue

            value, spread = values[tree.column[node], row], spread_of[tree.column[node], row]
            child = -1
            if spread < 0 and not np.isnan(value):
                if np.isnan(tree.cut[node]):
                    child = _child(tree.low, tree.high, first, stop, value)
                else:
                    child = first + int(value >= tree.cut[node])
            if child >= 0:
                informed[row], waiting[n_waiting] = True, child
                n_waiting += 1
                continue

            parts, placed = carried[n_waiting : n_waiting + stop - first], 0.0
            parts[:] = 0
            if spread >= 0:
                for i in range(masses.starts[spread], masses.starts[spread + 1]):
                    child = _child(tree.low, tree.high, first, stop, float(masses.bins[i]))
                    if child >= 0:
                        parts[child - first] += masses.shares[i]
                        placed += masses.shares[i]
            informed[row] |= placed > 0
            # A number's distribution is truncated to what the tests above left of it.
            whole = placed if placed > 0 and not np.isnan(tree.cut[node]) else 1.0
            unplaced = whole - placed if whole - placed > 1e-12 else 0.0
            for child in range(first, stop):
                part = weight * (parts[child - first] + unplaced * tree.share[child]) / whole
                if part > 0:
                    waiting[n_waiting], carried[n_waiting] = child, part
                    n_waiting += 1


@kernel
def _child(low: Ints, high: Ints, first: int, stop: int, code: float) -> int:
    """Find by bisection the child that takes a bin, or -1."""
    while stop - first > 1:
        middle = (first + stop) // 2
        first, stop = (middle, stop) if low[middle] <= code else (first, middle)
    return first if low[first] <= code < high[first] else -1
