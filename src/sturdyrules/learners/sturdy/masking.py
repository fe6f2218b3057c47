"""Copies of the training rows with cells masked: the cases that the scorecard must cope with."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.binning import MISSING, YES, BinnedData, Bytes, Kind
from sturdyrules.learners.sturdy.rows import allocate, subsample, systematic_sample

WHOLE_WEIGHT = 0.35  # the whole copies' share of the loss
MOST_WHOLE = 0.56  # and at most this share of a batch
LEAST_MASKED, MOST_MASKED = 0.13, 0.64  # each masked copy loses a share of its cells in this range
STRONGEST_MASKED = 0.6  # the least for the strongest column, whose loss would hurt most
JITTER = 0.16  # the range of the noise on numbers, as a share of the bins, for 200 rows
EXACT_BINS = 12  # a column with no more gets none
LOOKS_BLANK = 0.55  # how often a masked cell looks blank, and not like an absent column
FEWEST_DONORS = 10  # values that a class needs, for its blanks to be filled from its own rows


class Batch(NamedTuple):
    """The whole copies come first, then the masked ones."""

    codes: Bytes  # (n_features, n_copies)
    labels: Ints
    weights: Floats  # they sum to the effective sample size
    parents: Ints  # for each masked copy, the whole copy that it was made from

    @property
    def n_whole(self) -> int:
        return len(self.labels) - len(self.parents)


@dataclass(frozen=True)
class MaskingAugmenter:
    data: BinnedData
    missing_rates: Floats  # how often each column is missing in use; NaN where that is not known
    rng: np.random.Generator
    backup: bool = True  # whether the model has room for terms that back up its strongest column

    def draw(self, n_copies: int, *, jittered: bool = False) -> Batch:
        data, rows, rng = self.data, self.data.rows, self.rng
        n_whole = int(n_copies * MOST_WHOLE)
        whole, weights = subsample(rows.labels, rows.weights, n_whole, rng.random())
        labels, n_whole = rows.labels[whole], len(whole)

        expected = np.minimum(allocate(labels, weights, n_copies - n_whole), 256)
        counts = systematic_sample(expected, rng.random())
        parents = np.repeat(np.arange(n_whole), counts)
        shares = (weights / np.where(expected < 1, expected, np.maximum(counts, 1)))[parents]
        # Stratified sampling: a row has one random byte for each cell, which its copies shift by
        # evenly spaced offsets. So each cell is masked about equally often.
        ranks = np.arange(len(parents)) - (np.cumsum(counts) - counts)[parents]
        offsets = (ranks * 256 // counts[parents]).astype(np.uint8)
        usual_limits = (256 * rng.uniform(LEAST_MASKED, MOST_MASKED, len(parents))).astype(np.int16)

        codes = np.empty((len(data.features), n_whole + len(parents)), np.uint8)
        for column, features in enumerate(self._features_by_column):
            random_bytes, limits = self._random_bytes(n_whole), self._limits(column, usual_limits)
            donors, kept = self._whole_cells(column, whole)
            for j in features:
                source, masked = codes[j, :n_whole], codes[j, n_whole:]
                data.features[j].codes.take(donors, out=source)
                source *= kept
                looks_blank = int(256 * LOOKS_BLANK) if data.kinds[j] == Kind.BLANK else 0
                looks_blank *= bool(self.missing_rates[column] != 1)
                mask(source, parents, random_bytes, offsets, limits, looks_blank, masked)
                if jittered and (width := self._jitter_widths[j]) > 1:
                    jitter(masked, self._random_bytes(len(masked)), width, data.n_bins[j])

        weights = np.append(WHOLE_WEIGHT * weights, (1 - WHOLE_WEIGHT) * shares)
        weights *= rows.weights.sum() / weights.sum()
        return Batch(codes, np.append(labels, labels[parents]), weights, parents)

    def _whole_cells(self, column: int, whole: Ints) -> tuple[Ints, Flags | bool]:
        """Return the row from which each whole copy takes this column, and whether it keeps it.

        Where telling blanks may not be used, every class is given the same share of them, so that
        a missing value has nothing left to say. A class with fewer loses some cells. One with more
        has some filled from its other rows or, if hardly any has a value, from any row.
        """
        never_known = bool(self.missing_rates[column] == 1)
        if never_known or column not in self.data.ignored_blanks:
            return whole, not never_known
        rows, blank = self.data.rows, self.data.ignored_blanks[column]
        labels, known = rows.labels[whole], np.flatnonzero(~blank)
        wanted = np.average(~blank, weights=rows.weights)
        totals = np.bincount(rows.labels, rows.weights)
        own = np.bincount(rows.labels, rows.weights * ~blank)[labels] / totals[labels]
        draws = self.rng.random(len(whole))
        filled = blank[whole] & (draws * (1 - own) < wanted - own)

        first, end = np.searchsorted(rows.labels[known], [labels[filled], labels[filled] + 1])
        few = end - first < FEWEST_DONORS
        donors = whole.copy()
        donors[filled] = known[
            self.rng.integers(np.where(few, 0, first), np.where(few, len(known), end))
        ]
        return donors, draws * own < wanted

    def _limits(self, column: int, usual: np.ndarray) -> np.ndarray:
        """Return, for each masked copy, the chance in 256ths that it loses this column."""
        if not np.isnan(rate := self.missing_rates[column]):
            missing = self.data.features[column].codes == MISSING
            own = np.average(missing, weights=self.data.rows.weights)
            extra = max(rate - own, 0) / max(1 - own, 1e-9) / (1 - WHOLE_WEIGHT)
            return np.full_like(usual, round(256 * min(extra, 1)))
        if self.backup and column == self._strongest:
            return np.maximum(usual, int(256 * STRONGEST_MASKED))
        return usual

    def _random_bytes(self, count: int) -> Bytes:
        return self.rng.bit_generator.random_raw(count // 8 + 1).view(np.uint8)[:count]

    @cached_property
    def _jitter_widths(self) -> Floats:
        """In bins, for each feature. Only a small table leaves doubt about where to cut."""
        data, n_rows = self.data, max(self.data.rows.weights.sum(), 100)
        measured = (data.kinds == Kind.NUMBER) & (data.n_bins > EXACT_BINS)
        return JITTER * (200 / n_rows) ** 0.8 * data.n_bins * measured

    @cached_property
    def _strongest(self) -> int:
        statistics = [association.statistic for association in self.data.associations]
        return self.data.features[int(np.argmax(statistics))].column

    @cached_property
    def _features_by_column(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in range(self.data.n_columns)]
        for j, feature in enumerate(self.data.features):
            found[feature.column].append(j)
        return found


@kernel
def mask(
    source: Bytes,
    parents: Ints,
    random_bytes: Bytes,
    offsets: Bytes,
    limits: np.ndarray,
    looks_blank: int,
    out: Bytes,
) -> None:
    """Copy a feature's codes, and mask each cell whose shifted random byte is below its limit.

    So many 256ths of the masked cells get the code of a blank, and the others are missing.
    """
    for i in range(len(out)):
        parent = np.uint64(parents[i])
        byte, code = np.uint8(random_bytes[parent] + offsets[i]), source[parent]
        masked = np.uint8(YES) * np.uint8(byte * 256 < limits[i] * looks_blank)
        out[i] = masked if byte < limits[i] else code


@kernel
def jitter(codes: Bytes, random_bytes: Bytes, width: float, n_bins: int) -> None:
    """Add uniform noise of some width to the known codes. That favours cuts with room to spare."""
    step, top = np.float32(width / 256), np.float32(n_bins)
    for i in range(len(codes)):
        moved = np.float32(codes[i]) + (np.float32(random_bytes[i]) - np.float32(127.5)) * step
        moved = min(max(moved, np.float32(1)), top) + np.float32(0.5)
        codes[i] = np.uint8(moved) if codes[i] != MISSING else np.uint8(MISSING)
