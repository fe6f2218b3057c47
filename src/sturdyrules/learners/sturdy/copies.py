"""Copies of the training rows with cells hidden: the cases that the rules must cope with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.caution import Caution
from sturdyrules.learners.sturdy.pool import UNKNOWN, Bytes, Pool, spread
from sturdyrules.threads import Mapper

N_BANDS = 4  # the whole copies, then three ranges of the share hidden
BAND_BOOST = 0.3
GOLDEN = 0.6180339887498949  # its multiples cover the unit interval evenly
PRESENT, MISSING = 2, 1  # the codes of a column that tells whether another has a gap

Rows = NDArray[np.uint32]
Labels = NDArray[np.int32]


class Copies(NamedTuple):
    """What is settled for each copy before its cells are made. They go by band, then class."""

    rows: Rows
    mates: Rows  # 2 x copies: further rows of the same class
    labels: Labels
    weights: Floats  # they sum to 1
    bands: Bytes
    hidden: Bytes  # the share of cells to hide, in 256ths

    def take(self, which: Ints, chances: Floats) -> "Copies":
        """Keep some copies, weighted up by how unlikely each was to be kept."""
        kept = Copies._make(part.take(which, axis=-1) for part in self)
        weights = kept.weights / chances[which]
        return kept._replace(weights=weights / weights.sum())


@dataclass(frozen=True)
class Copier:
    """Copies have the pool's columns, then one for the gaps in each `informative` column."""

    pool: Pool
    caution: Caution
    rates: Floats  # how often each column is missing in use; NaN where that is not known
    informative: Ints
    rng: np.random.Generator
    column_rngs: Sequence[np.random.Generator]  # so that no cell depends on which thread makes it
    map: Mapper

    @cached_property
    def numeric(self) -> Flags:
        return np.append(self.pool.numeric, np.zeros(len(self.informative), bool))

    @cached_property
    def n_marks(self) -> Ints:
        return np.array([*map(len, self.pool.marks), *[2] * len(self.informative)])

    @cached_property
    def band_scales(self) -> Floats:
        """What a point counts for in each band.

        Columns stand in for one another, so the rules that are still decided should count for
        more. Scaling all points changes no prediction, so they need not be spent on that.
        """
        hidden = self._band_rates.mean(axis=1) * np.isnan(self.rates).mean()
        return ((1 - hidden) / (1 - hidden.mean())) ** -BAND_BOOST

    def draw(self, count: int) -> tuple[Copies, Bytes]:
        """Return copies, and all of their cells."""
        copies, codes = self.pick(count), np.empty((len(self.numeric), count), np.uint8)
        self.fill(codes, copies, np.ones(len(codes), bool))
        return copies, codes

    def pick(self, count: int) -> Copies:
        pool, rng = self.pool, self.rng
        sizes = np.full(N_BANDS, int(count * (1 - self.caution.whole_share) / (N_BANDS - 1)))
        sizes[0] = count - sizes[1:].sum()
        appeal, offsets = pool.appeal, rng.random(N_BANDS).tolist()
        picks = self.map(lambda band: spread(appeal, sizes[band], offsets[band]), range(N_BANDS))
        rows = np.concatenate(list(picks))
        bands = np.repeat(np.arange(N_BANDS, dtype=np.uint8), sizes)
        luck = rng.bit_generator.random_raw(count)
        labels, mates, hidden = _settle(
            rows, bands, self._band_rates, pool.labels, self._starts, luck
        )
        weights = self._row_weights[rows]
        return Copies(rows.astype(np.uint32), mates, labels, weights / weights.sum(), bands, hidden)

    def fill(self, codes: Bytes, copies: Copies, wanted: Flags) -> None:
        """Make the cells of the wanted columns, in a columns x copies array.

        A column of gaps is made along with the column that it tells about.
        """
        width = len(self.pool.marks)
        columns = np.flatnonzero(wanted[:width]).tolist()
        list(self.map(lambda column: self._make(codes[column], copies, column), columns))
        for flag, column in enumerate(self.informative, width):
            if wanted[column]:
                codes[flag] = np.where(codes[column] == UNKNOWN, MISSING, PRESENT)

    def _make(self, cells: Bytes, copies: Copies, column: int) -> None:
        pool, luck = self.pool, self.column_rngs[column].bit_generator.random_raw
        source = pool.codes[column]
        _gather(cells, source, copies.rows)
        if pool.numeric[column]:
            strength = self.caution.blur * np.sqrt(200 / max(pool.evidence, 100))
            _blur(cells, source, copies.mates, round(strength * 128), self.n_marks[column] + 1)
        if gaps := self._gaps.get(column):
            _even_out(cells, copies.labels, gaps, luck(len(cells)))
        dice = luck(len(cells) // 8 + 1).view(np.uint8)[: len(cells)]
        if np.isnan(rate := self.rates[column]):
            cells *= dice >= copies.hidden
        else:  # hide as many known cells as bring the column's gaps up to the user's rate
            own = pool.gap_rates[column]
            cells *= dice >= round(256 * max(rate - own, 0) / max(1 - own, 1e-9))

    @cached_property
    def _band_rates(self) -> Floats:
        """The least and the most that the copies of each band lose."""
        edges = np.linspace(self.caution.least_hidden, self.caution.most_hidden, N_BANDS)
        return np.vstack([(0, 0), np.column_stack([edges[:-1], edges[1:]])])

    @cached_property
    def _row_weights(self) -> Floats:
        return self.pool.weights / self.pool.appeal

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.pool.labels, np.arange(self.pool.n_classes + 1))

    @cached_property
    def _gaps(self) -> dict[int, "Gaps"]:
        pool, found = self.pool, {}
        for column in np.flatnonzero(pool.gap_rates).tolist():
            known = pool.codes[column] != UNKNOWN
            if known.any() and column not in self.informative:
                lacking = np.bincount(pool.labels[~known], pool.weights[~known], pool.n_classes)
                by_class = lacking / np.where(pool.class_shares, pool.class_shares, 1)
                starts = np.append(0, np.cumsum(known))[self._starts]
                donors = pool.codes[column, known]
                found[column] = Gaps(pool.gap_rates[column], by_class, donors, starts)
        return found


class Gaps(NamedTuple):
    """The gaps that a column has in the training rows."""

    rate: float
    by_class: Floats
    donors: Bytes  # its known cells, in class order
    starts: Ints  # where each class's begin


@kernel
def _settle(
    rows: Ints, bands: Bytes, band_rates: Floats, row_labels: Ints, starts: Ints, luck: Bits
) -> tuple[Labels, Rows, Bytes]:
    """Return each copy's class, its mates, and its share hidden."""
    labels, hidden = np.empty(len(rows), np.int32), np.empty(len(rows), np.uint8)
    mates, dice = np.empty((2, len(rows)), np.uint32), luck.view(np.uint32)
    for i in range(len(rows)):
        label = labels[i] = row_labels[rows[i]]
        first, count = starts[label], starts[label + 1] - starts[label]
        for mate in range(2):
            mates[mate, i] = first + (dice[2 * i + mate] * count >> 32)
        least, most = band_rates[bands[i], 0], band_rates[bands[i], 1]
        hidden[i] = 256 * (least + (most - least) * (i * GOLDEN - np.floor(i * GOLDEN)))
    return labels, mates, hidden


@kernel
def _gather(cells: Bytes, source: Bytes, rows: Rows) -> None:
    for i in range(len(cells)):
        cells[i] = source[rows[i]]


@kernel
def _blur(cells: Bytes, source: Bytes, mates: Rows, strength: int, last: int) -> None:
    """Move each number by `strength` 128ths of the difference between two rows of its class.

    That favours cuts with room on both sides, and keeps the columns' correlations.
    """
    one, other = np.empty(len(cells), np.uint8), np.empty(len(cells), np.uint8)
    _gather(one, source, mates[0])
    _gather(other, source, mates[1])
    for i in range(len(cells)):
        step = np.int16(np.int16(one[i] - np.int16(other[i])) * np.int16(strength) + 64) >> 7
        moved = min(max(np.int16(cells[i] + step), np.int16(1)), np.int16(last))
        cells[i] = cells[i] if min(cells[i], one[i], other[i]) == UNKNOWN else moved


@kernel
def _even_out(cells: Bytes, labels: Labels, gaps: Gaps, luck: Bits) -> None:
    """Give every class the same share of gaps in a column, so that a gap tells nothing.

    A class with fewer loses cells. A class with more has some filled from other rows: its own,
    as far as it has enough known values to go by.
    """
    small_dice, large_dice = luck.view(np.uint16), luck.view(np.uint32)
    for i, label in enumerate(labels):
        own, chance = gaps.by_class[label], small_dice[4 * i] / 2**16
        if cells[i] != UNKNOWN:
            cells[i] *= chance * (1 - own) >= gaps.rate - own
        elif chance * own < own - gaps.rate:
            first, count = gaps.starts[label], gaps.starts[label + 1] - gaps.starts[label]
            if small_dice[4 * i + 1] / 2**16 * (count + 5) >= count:
                first, count = 0, len(gaps.donors)
            cells[i] = gaps.donors[first + (large_dice[2 * i + 1] * count >> 32)]
