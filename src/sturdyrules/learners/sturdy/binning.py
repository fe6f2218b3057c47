"""The training table as features of one byte a cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.rows import WeightedRows, allocate, subsample
from sturdyrules.learners.sturdy.screening import Association, contingency, g_terms, g_test
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.thresholds import MAX_THRESHOLDS, choose_thresholds
from sturdyrules.tables.table import Column, Examples
from sturdyrules.threads import Mapper

Bytes = NDArray[np.uint8]

MISSING = 0  # the code of a missing value, in every feature
NO, YES = 1, 2  # the codes of an indicator
MAX_CODE = 255
MAX_SLOPE_VALUE = 1e100
SAMPLE_SIZE = 10_000  # rows from which thresholds are chosen
MOST_REPEATS = 8  # of a merged row in that sample, which is enough to show a sharp change
MIN_CATEGORY_ROWS = 10  # for a rule to name it
TELLING = 0.001  # the p-value below which blanks are taken to depend on the class


class Kind(IntEnum):
    NUMBER = 0  # has thresholds and slopes
    ORDINAL = 1  # has thresholds only
    CATEGORY = 2
    BLANK = 3  # an indicator of blank cells
    INDICATOR = 4  # of a special value, or of a condition in the user's own rules


class Feature(NamedTuple):
    """One view of a column. Its codes run from 1 to `n_bins`.

    `values[code - 1]` is a bin's upper threshold, or a category's position in the schema. The last
    code holds the highest numbers, or all other categories.
    """

    column: int
    kind: Kind
    codes: Bytes  # (n_rows,)
    values: Floats = np.zeros(1)  # for a special value, that value
    centres: Floats = np.zeros(0)  # of a NUMBER: the median of each bin
    direction: int = 1  # 1 if the codes rise with the column's values, -1 if they fall, else 0

    @property
    def n_bins(self) -> int:
        return len(self.values) + 1


@dataclass(frozen=True)
class BinnedData:
    """Feature j is column j's own. The indicators come after those."""

    rows: WeightedRows
    n_columns: int
    n_classes: int
    features: Sequence[Feature]
    ignored_blanks: dict[int, Flags]  # by column: blanks that are telling, but may not be used

    @cached_property
    def kinds(self) -> Ints:
        return np.array([feature.kind for feature in self.features], np.int64)

    @cached_property
    def n_bins(self) -> Ints:
        return np.array([feature.n_bins for feature in self.features], np.int64)

    @cached_property
    def log_cuts(self) -> Floats:
        """The log of the number of ways to cut each feature."""
        return np.log(np.maximum(self.n_bins - 1, 1))

    @cached_property
    def starts(self) -> Ints:
        """Where each feature's codes begin, when those of all features are laid end to end."""
        return np.append(0, np.cumsum(self.n_bins + 1))

    @cached_property
    def heights(self) -> NDArray[np.float32]:
        """How far up its feature's slope each code is, from 0 to 1, as (n_features, 256)."""
        heights = np.zeros((len(self.features), MAX_CODE + 1), np.float32)
        for row, feature in zip(heights, self.features, strict=True):
            if len(own := feature.centres) > 1:
                row[1 : len(own) + 1] = (own - own[0]) / (own[-1] - own[0])
        return heights

    @cached_property
    def associations(self) -> list[Association]:
        return [
            g_test(contingency(f.codes, self.rows)[1:], ordered=f.kind != Kind.CATEGORY)
            for f in self.features
        ]

    @cached_property
    def significance(self) -> Floats:
        """Minus the log of each feature's p-value, for being associated with the class."""
        return -np.log([max(association.p_value, 1e-300) for association in self.associations])

    @cached_property
    def trends(self) -> Ints:
        return np.array([association.trend for association in self.associations], np.int64)


def bin_table(
    examples: Examples, rows: WeightedRows, settings: Settings, threads: Mapper
) -> BinnedData:
    """Make each column's own feature, and its indicators of telling blanks and special values.

    `examples` holds the `rows`, in their order.
    """
    # Quantiles favour rare classes, so that thresholds reach into the tails where those are.
    masses = allocate(rows.labels, rows.weights, SAMPLE_SIZE)
    sample = subsample(rows.labels, rows.weights, SAMPLE_SIZE, offset=0.5)[0]
    masses = masses if len(sample) == len(masses) else np.maximum(masses[sample], 1)
    repeats = np.clip(rows.counts[sample], 1, MOST_REPEATS).astype(np.int64)
    sample, masses = sample.repeat(repeats), (masses / repeats).repeat(repeats)
    ignored_blanks: dict[int, Flags] = {}

    def features(position: int) -> list[Feature]:
        column, values = examples.schema.columns[position], examples.values[position]
        blank, indicators = np.isnan(values), []
        if blank.any():
            telling = g_test(contingency(blank.view(np.uint8), rows)).p_value < TELLING
            if telling if settings.informative is None else position in settings.informative:
                indicators.append(Feature(position, Kind.BLANK, indicator(blank), direction=0))
            elif telling:
                ignored_blanks[position] = blank
        for code in settings.special_values.get(position, ()):
            codes = indicator(values == code, blank)
            indicators.append(
                Feature(position, Kind.INDICATOR, codes, np.array([code]), direction=0)
            )
            values = np.where(values == code, np.nan, values)

        if position in settings.cuts:
            own = _bin_ordinal(position, values, settings.cuts[position])
        elif column.numeric:
            thresholds, centres = choose_thresholds(values[sample], rows.labels[sample], masses)
            own = _bin_ordinal(position, values, thresholds)
            if _can_slope(float(centres[0]), float(centres[-1])):
                own = own._replace(kind=Kind.NUMBER, centres=centres)
        else:
            own = _bin_categories(position, column, values, rows)
        return [own, *indicators]

    found = list(threads(features, range(len(examples.schema.columns))))
    ordered = [own for own, *_ in found] + [f for _, *indicators in found for f in indicators]
    return BinnedData(rows, len(found), examples.n_classes, ordered, ignored_blanks)


def indicator(true: Flags, missing: Flags | bool = False) -> Bytes:
    return np.where(missing, MISSING, NO + true).astype(np.uint8)


def _can_slope(low: float, high: float) -> bool:
    """Tell whether floating point can count small, even steps from `low` to `high`."""
    size = max(-low, high)
    return 1 / MAX_SLOPE_VALUE < size < MAX_SLOPE_VALUE and high - low > 1e-9 * size


def _bin_ordinal(position: int, values: Floats, thresholds: Floats) -> Feature:
    return Feature(position, Kind.ORDINAL, digitize(values, thresholds), thresholds)


def _bin_categories(position: int, column: Column, values: Floats, rows: WeightedRows) -> Feature:
    """Give a code to each category that has enough rows; of too many, to the most telling."""
    found = np.fmax(values, -1).astype(np.int64) + 1
    sizes = np.bincount(found, rows.counts, len(column.code_of) + 1)[1:]
    enough = min(MIN_CATEGORY_ROWS, rows.counts.sum() / 10)
    if len(sizes) == 2 or column.ordered:
        below = np.cumsum(sizes)[:-1]
        thresholds = np.arange(1.0, len(sizes))[np.minimum(below, sizes.sum() - below) >= enough]
        return _bin_ordinal(position, values, thresholds[:: 1 + len(thresholds) // MAX_THRESHOLDS])
    listed = np.flatnonzero(sizes >= enough)
    if len(listed) >= MAX_CODE:
        rank_of = np.zeros(len(sizes) + 1, np.int64)
        rank_of[listed + 1] = np.arange(1, len(listed) + 1)
        surprise = g_terms(contingency(rank_of[found], rows))[1:]
        listed = np.sort(listed[np.argsort(-surprise, kind="stable")[: MAX_CODE - 1]])
    code_of = np.full(len(sizes) + 1, len(listed) + 1, np.uint8)
    code_of[0], code_of[listed + 1] = MISSING, np.arange(1, len(listed) + 1)
    return Feature(position, Kind.CATEGORY, code_of[found], listed.astype(np.float64))


@kernel
def digitize(values: Floats, thresholds: Floats) -> Bytes:
    """With so few thresholds, comparing with all is several times faster than bisecting."""
    codes = np.empty(len(values), np.uint8)
    for row in range(len(values)):
        codes[row] = not np.isnan(values[row])
    for threshold in thresholds:
        for row in range(len(values)):
            codes[row] += values[row] >= threshold
    return codes
