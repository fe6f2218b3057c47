"""The training rows as the search sees them: distinct, weighted, and one byte to a cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.tables.binning import tidy_cut
from sturdyrules.tables.table import Examples
from sturdyrules.threads import Mapper

Bytes = NDArray[np.uint8]

MAX_ROWS = 250_000
MAX_CUTS = 48
MAX_CATEGORIES = 254  # with "unknown" and "any other", a byte
UNKNOWN = 0
BLOCK = 1 << 15


@dataclass(frozen=True)
class Pool:
    """Rows in class order. Of a column's codes, the first is unknown and the last is "the rest".

    Each code between stands for one of the column's `marks`: the numbers below a cut, down to
    the previous one, or a category.
    """

    codes: Bytes  # columns x rows
    labels: Ints
    weights: Floats  # they sum to 1
    counts: Floats  # how many observations each row is
    evidence: float  # how many there were in all, before any sampling
    n_classes: int
    numeric: Flags
    marks: Sequence[Floats]

    def folds(self, n_folds: int) -> Iterator[Floats]:
        """Deal the observations into folds, and yield the share of each row that is in each."""
        running = np.append(0, np.cumsum(self.counts)).round(6)
        for fold in range(n_folds):
            yield np.minimum(np.diff((running + fold) // n_folds) / self.counts, 1)

    def part(self, shares: Floats) -> "Pool":
        rows = shares > 1e-9
        weights, counts = (self.weights * shares)[rows], (self.counts * shares)[rows]
        return replace(
            self,
            codes=self.codes.compress(rows, axis=1),
            labels=self.labels[rows],
            weights=weights / weights.sum(),
            counts=counts,
            evidence=max(float(self.evidence * counts.sum() / self.counts.sum()), 1),
        )

    @cached_property
    def gap_rates(self) -> Floats:
        return np.array([0 if c.all() else self.weights[c == UNKNOWN].sum() for c in self.codes])

    @cached_property
    def class_shares(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.n_classes).astype(np.float64)

    @cached_property
    def appeal(self) -> Floats:
        return _appeal(self.labels, self.weights)


def make_pool(examples: Examples, row_weights: Floats, class_weights: Floats, map: Mapper) -> Pool:
    """Merge equal rows, so that neither order nor repeating a row in place of a weight matters."""
    rows, counts = _distinct(examples, row_weights * (class_weights > 0)[examples.labels], map)
    counts *= max(1, len(rows) / counts.sum())  # weights that sum to 1 are not a single row
    evidence, weights = float(counts.sum()), counts * class_weights[examples.labels[rows]]
    if len(rows) > MAX_ROWS:
        appeal = _appeal(examples.labels[rows], weights)
        kept, times = np.unique(spread(appeal, MAX_ROWS, 0.5), return_counts=True)
        rows, counts, weights = rows[kept], counts[kept], weights[kept] * times / appeal[kept]
    labels, weights = examples.labels[rows], weights / weights.sum()
    typical = spread(_appeal(labels, weights), min(4 * len(rows), 8192), 0.5)
    columns = examples.schema.columns
    codes = np.empty((len(columns), len(rows)), np.uint8)

    def code(position: int) -> Floats:
        values, categories = examples.values[position].take(rows), columns[position].categories
        if categories is None:
            _count_cuts(values, cuts := _cuts(values[typical]), codes[position])
            return cuts
        found = np.fmax(values, -1).astype(np.int64)
        listed = _telling_categories(found, len(categories), labels, weights)
        code_of = np.full(len(categories) + 1, len(listed) + 1, np.uint8)
        code_of[listed], code_of[-1] = np.arange(1, len(listed) + 1), UNKNOWN
        codes[position] = code_of[found]
        return listed.astype(np.float64)

    marks = list(map(code, range(len(columns))))
    numeric = np.array([column.numeric for column in columns])
    return Pool(codes, labels, weights, counts, evidence, examples.n_classes, numeric, marks)


@kernel
def spread(chances: Floats, count: int, offset: float) -> Ints:
    """Pick positions in proportion to their chances, evenly rather than independently."""
    picks = np.zeros(count + 1, np.int64)
    rate, running = count / chances.sum(), offset
    for position in range(len(chances) - 1):  # mark where the picks of the next position start
        running += chances[position] * rate
        picks[min(int(running), count)] = position + 1
    for i in range(1, count):
        picks[i] = max(picks[i], picks[i - 1])
    return picks[:count]


def _appeal(labels: Ints, weights: Floats) -> Floats:
    """How readily each row is picked. Rare classes are picked more often, and weighted down."""
    return weights / np.sqrt(np.bincount(labels, weights)[labels])


def _distinct(examples: Examples, weights: Floats, map: Mapper) -> tuple[Ints, Floats]:
    """Return one row of each kind, by class and then by content, and the weight of its kind."""
    starts = range(0, len(examples), BLOCK)
    parts = map(lambda start: _fingerprints(examples.values, examples.labels, start), starts)
    keys = np.concatenate(list(parts))
    order = np.flatnonzero(weights)
    order = order[np.argsort(keys[order])]
    keys = keys[order]
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return order[firsts], np.add.reduceat(weights[order], firsts)


def _cuts(values: Floats) -> Floats:
    """Take the roundest number between each quantile and the next."""
    steps, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(steps) > MAX_CUTS + 1:
        # A value that fills many quantiles, as zero often does, would leave few for the others.
        running = np.cumsum(np.minimum(counts, counts.sum() // MAX_CUTS))
        steps = np.unique(
            steps[np.searchsorted(running, np.linspace(1, running[-1], MAX_CUTS + 1))]
        )
    return np.array(list(map(tidy_cut, steps[:-1].tolist(), steps[1:].tolist())), np.float64)


def _telling_categories(found: Ints, n_categories: int, labels: Ints, weights: Floats) -> Ints:
    """List the categories; of too many, those whose classes depart most from the usual shares."""
    if n_categories <= MAX_CATEGORIES:
        return np.arange(n_categories)
    shares = np.bincount(labels, weights) / weights.sum()
    pairs, pair_of = np.unique((found + 1) * len(shares) + labels, return_inverse=True)
    category, label = np.divmod(pairs, len(shares))
    observed = np.bincount(pair_of, weights)
    expected = np.bincount(category, observed)[category] * shares[label]
    surprise = np.bincount(category, observed * np.log(observed / expected), n_categories + 1)
    return np.sort(np.argsort(-surprise[1:], kind="stable")[:MAX_CATEGORIES])


@kernel
def _fingerprints(values: Floats, all_labels: Ints, start: int) -> Bits:
    """Hash each row of a block to 54 bits, and put its class in the ten above them."""
    labels = all_labels[start : start + BLOCK]
    keys = np.zeros(len(labels), np.uint64)
    for position in range(len(values)):
        column = values[position, start : start + BLOCK]
        for row in range(len(keys)):
            value = np.inf if np.isnan(column[row]) else column[row] + 0.0  # one NaN, one zero
            key = keys[row] ^ np.float64(value).view(np.uint64)
            key = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            keys[row] = (key ^ key >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    for row in range(len(keys)):
        keys[row] = keys[row] >> np.uint64(10) | np.uint64(labels[row]) << np.uint64(54)
    return keys


@kernel
def _count_cuts(values: Floats, cuts: Floats, codes: Bytes) -> None:
    """With so few cuts, comparing with all of them is several times faster than bisecting."""
    for row in range(len(values)):
        codes[row] = not np.isnan(values[row])
    for cut in cuts:
        for row in range(len(values)):
            codes[row] += values[row] >= cut
