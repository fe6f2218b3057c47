"""Copies of the training rows with cells hidden: the cases that the rules must cope with."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.learners.sturdy.pool import UNKNOWN, Bytes, Pool, spread

# Each copy hides its cells at one rate from this range; below zero it is left whole.
LEAST_HIDDEN, MOST_HIDDEN = -0.1, 0.75
BLUR = 0.2  # for 200 rows; it fades as they grow in number
BLUR_POWER = 0.4
TILT = 0.1
GOLDEN = 0.6180339887498949  # its multiples cover the unit interval evenly
PRESENT, MISSING = 2, 1  # the codes of a column that tells whether another has a gap


class Draw(NamedTuple):
    codes: Bytes  # copies x columns
    labels: Ints
    weights: Floats  # they sum to 1
    whole: Flags  # the copies that lost cells only at the user's own rates


@dataclass(frozen=True)
class Copier:
    """A draw has the pool's columns, then one for the gaps in each `informative` column."""

    pool: Pool
    rates: Floats  # how often each column is missing in use; NaN where that is not known
    informative: Ints
    rng: np.random.Generator

    @cached_property
    def numeric(self) -> Flags:
        return np.append(self.pool.numeric, np.zeros(len(self.informative), bool))

    @cached_property
    def n_marks(self) -> Ints:
        return np.array([*map(len, self.pool.marks), *[2] * len(self.informative)])

    def draw(self, count: int) -> Draw:
        pool, rng = self.pool, self.rng
        rows = spread(pool.appeal, count, rng.random())
        labels, codes = pool.labels[rows], pool.codes.take(rows, axis=0)
        weights = pool.weights[rows] / pool.appeal[rows] * pool.class_shares[labels] ** -TILT
        self._blur(codes, labels)
        for column in self._gappy:
            self._even_out_gaps(codes[:, column], labels, column)

        stages = (rng.random() + np.arange(count) * GOLDEN) % 1
        rate = LEAST_HIDDEN + (MOST_HIDDEN - LEAST_HIDDEN) * stages
        dice = rng.bit_generator.random_raw(codes.size // 8 + 1).view(np.uint8)[: codes.size]
        bar = np.where(np.isnan(self.rates), _in_256(rate)[:, None], _in_256(self._extra_rates))
        codes *= dice.reshape(codes.shape) >= bar
        gaps = np.where(codes[:, self.informative] == UNKNOWN, MISSING, PRESENT).astype(np.uint8)
        return Draw(np.hstack([codes, gaps]), labels, weights / weights.sum(), rate <= 0.05)

    def _blur(self, codes: Bytes, labels: Ints) -> None:
        """Move the numbers by a little of the difference between two rows of the same class.

        That favours cuts with room on both sides, and keeps the columns' correlations.
        """
        pool = self.pool
        strength = BLUR * (200 / max(pool.evidence, 100)) ** BLUR_POWER
        if not pool.numeric.any():
            return
        one, other = (pool.codes.take(self._mates(pool.labels, labels), axis=0) for _ in range(2))
        movable = pool.numeric & (np.minimum(np.minimum(one, other), codes) != UNKNOWN)
        step = ((one.astype(np.int16) - other) * round(strength * 128) + 64) >> 7
        last = (self.n_marks[: len(pool.marks)] + 1).astype(np.int16)
        codes[:] = np.minimum(np.maximum(codes + step * movable, codes != UNKNOWN), last)

    def _even_out_gaps(self, cells: Bytes, labels: Ints, column: int) -> None:
        """Give every class the same share of gaps in a column, so that a gap tells nothing.

        A class with fewer loses cells. A class with more has some filled from other rows: its
        own, as far as it has enough known values to go by.
        """
        pool, rng = self.pool, self.rng
        overall, own = self._gap_rates[column], self._gap_rates_by_class[column][labels]
        gap, luck = cells == UNKNOWN, rng.random(len(cells))
        cells[luck * (1 - own) < overall - own] = UNKNOWN
        fill = np.flatnonzero(gap & (luck * own < own - overall))
        known = np.flatnonzero(pool.codes[:, column])
        donors = rng.integers(len(known), size=len(fill))
        to_go_by = np.bincount(pool.labels[known], minlength=pool.n_classes)[labels[fill]]
        alike = rng.random(len(fill)) * (to_go_by + 5) < to_go_by
        donors[alike] = self._mates(pool.labels[known], labels[fill[alike]])
        cells[fill] = pool.codes[known[donors], column]

    def _mates(self, ordered_labels: Ints, labels: Ints) -> Ints:
        """For each label, pick a position at which the ordered labels have the same one."""
        starts = np.searchsorted(ordered_labels, np.arange(self.pool.n_classes + 1))
        within = self.rng.random(len(labels)) * np.diff(starts)[labels]
        return starts[labels] + within.astype(np.int64)

    @cached_property
    def _gap_rates_by_class(self) -> Floats:
        pool = self.pool
        gaps = pool.codes == UNKNOWN
        rates = np.zeros((gaps.shape[1], pool.n_classes))
        for column in np.flatnonzero(gaps.any(axis=0)):
            rates[column] = np.bincount(pool.labels, pool.weights * gaps[:, column], pool.n_classes)
        return rates / np.where(pool.class_shares, pool.class_shares, 1)

    @cached_property
    def _gap_rates(self) -> Floats:
        return (self._gap_rates_by_class * self.pool.class_shares).sum(axis=1)

    @cached_property
    def _gappy(self) -> Ints:
        some = (self._gap_rates > 0) & self.pool.codes.any(axis=0)
        return np.setdiff1d(np.flatnonzero(some), self.informative)

    @cached_property
    def _extra_rates(self) -> Floats:
        """The share of known cells to hide, for a column's gaps to reach the user's rate."""
        return np.nan_to_num(self.rates - self._gap_rates) / np.maximum(1 - self._gap_rates, 1e-9)


def _in_256(rates: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.uint16]]:
    return (np.clip(rates, 0, 1) * 256 + 0.5).astype(np.uint16)
