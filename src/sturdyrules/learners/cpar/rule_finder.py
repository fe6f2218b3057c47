"""Runs CPAR's compiled search on a binned table, and turns what it finds into rules."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import accumulate, repeat

import numpy as np

from sturdyrules.arrays import Codes, Ints
from sturdyrules.learners.cpar.weighted_covering import (
    ONE_ROW,
    ItemTable,
    PrefixCache,
    Search,
    add_rows,
    cover,
    list_literals,
)
from sturdyrules.models.conditions import Condition, Interval, OneOf
from sturdyrules.models.rule_vote import Voter
from sturdyrules.progress import steps
from sturdyrules.tables.binning import Binning


class RuleFinder:
    """Binned rows, prepared once for any number of searches.

    `codes` has the shape (n_columns, n_rows). With `thresholds`, a literal on a number takes all
    the bins on one side of a cut; without, it takes one bin.
    """

    def __init__(self, binning: Binning, codes: Codes, *, thresholds: bool) -> None:
        offsets = np.cumsum([0, *binning.sizes], dtype=np.int64)
        # Each column's missing cells go to a spare item of its own, which no literal includes.
        by_column = np.empty(
            codes.shape, np.uint16 if offsets[-1] + len(codes) < 2**16 else np.uint32
        )
        for j, column in enumerate(codes):
            by_column[j] = np.where(column < 0, int(offsets[-1]) + j, column + int(offsets[j]))
        ordered = np.array([thresholds and column.numeric for column in binning.schema.columns])
        self._items = ItemTable(
            by_row=by_column.T.copy(),
            by_column=by_column,
            offsets=offsets,
            column_of=np.repeat(np.arange(len(codes)), binning.sizes),
            ordered=ordered,
            candidates=list_literals(offsets, ordered),
        )
        self._cache = PrefixCache.allocate(self._items)
        self._condition = cache(partial(_condition, binning, offsets))

    def rules(self, labels: Ints, counts: Ints, search: Search, bag: int = 0) -> list[Voter]:
        """Learn each class against the rest. Row i stands for `counts[i]` rows, perhaps none."""
        drawn = np.flatnonzero(counts).astype(np.int32)
        weights, drawn_labels = counts * ONE_ROW, labels[drawn]
        histogram = np.zeros(self._cache.histograms.shape[-1], np.int64)
        total = add_rows(self._items.by_row, drawn, weights, histogram) / ONE_ROW
        rules: list[Voter] = []
        sizes = np.bincount(labels, counts)
        for label in steps("class", np.flatnonzero(sizes).tolist()):
            ours, size = drawn_labels == label, float(sizes[label])
            min_gain = max(search.min_gain, search.min_gain_per_row * min(size, total - size))
            settings = search._replace(min_gain=min_gain)
            positives, negatives = drawn.compress(ours), drawn.compress(~ours)
            found = cover(
                self._items, positives, negatives, weights, histogram, settings, self._cache
            )
            rules += self._voters(_without_repeats(found), label, bag)
        return rules

    def _voters(self, found: Ints, label: int, bag: int) -> Iterator[Voter]:
        """Make the rules from the search's array. There are many, so no loop is in Python."""
        lengths, correct, covered = found[:, :3].T.tolist()
        literals = found[:, 3:]
        conditions = tuple(map(self._condition, literals[literals > 0].tolist()))
        ends = list(accumulate(lengths))
        bodies = map(conditions.__getitem__, map(slice, [0, *ends], ends))
        return map(Voter, bodies, repeat(label), correct, covered, repeat(bag))


def _without_repeats(rules: Ints) -> Ints:
    """Keep the first of the rules that have the same literals, in whatever order.

    Weights fall slowly, so the same rule is often found again.
    """
    longest = int(rules[:, 0].max(initial=1))
    literals = np.sort(rules[:, 3 : 3 + longest], axis=1)
    keys = literals.view(f"S{8 * longest}").ravel().tolist()
    firsts: dict[bytes, int] = {}
    for at, key in enumerate(keys):
        firsts.setdefault(key, at)
    return rules[list(firsts.values()), : 3 + longest]


def _condition(binning: Binning, offsets: Ints, literal: int) -> Condition:
    position = int(offsets.searchsorted(literal >> 32, side="right")) - 1
    low, high = (item - offsets[position] for item in divmod(literal, 1 << 32))
    column = binning.schema.columns[position]
    if column.categories is not None:
        return OneOf(column.name, (column.categories[low],))
    edges = (None, *binning.cuts[position], None)
    return Interval(column.name, edges[low], edges[high])
