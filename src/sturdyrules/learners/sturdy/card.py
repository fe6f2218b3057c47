"""A scorecard in the making: rules in numbered slots, with their points on the current copies."""

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.learners.sturdy.copies import N_BANDS, Copier, Copies
from sturdyrules.learners.sturdy.points import (
    BASE,
    Fit,
    Rules,
    award,
    descend,
    normalize,
    own_probability,
    sample_residuals,
)
from sturdyrules.learners.sturdy.pool import Bytes, spread
from sturdyrules.learners.sturdy.splits import (
    COLUMN,
    UNUSED,
    Residuals,
    States,
    blank_bodies,
    decide,
    sizes,
)


class Card:
    def __init__(self, copier: Copier, n_slots: int) -> None:
        n_classes = copier.pool.n_classes
        self.copier = copier
        self.evidence = self.shrinkage = 1.0
        self.bodies = blank_bodies(n_slots)
        self.points, self.worth = np.zeros((2, n_slots, 2, n_classes))
        self.leanings = np.zeros((n_slots, n_classes))

    @property
    def n_conditions(self) -> int:
        return int(sizes(self.bodies).sum())

    @property
    def slots(self) -> Ints:
        """The slots that hold rules, the base aside."""
        return np.flatnonzero(self.bodies[:, 0, COLUMN] != UNUSED)

    def redraw(self, n_seen: int, n_kept: int) -> None:
        """Move to fresh copies, so that the rules do not come to fit one pattern of gaps.

        Seeing a copy is cheap, and takes only the columns in use. Those that the rules find hard
        have most to teach, and are the likeliest to be kept.
        """
        copier = self.copier
        used = np.isin(np.arange(len(copier.numeric)), self.bodies[:, :, COLUMN])
        used[copier.informative] = used[len(copier.pool.marks) :] = True
        seen, seen_codes = copier.pick(n_seen), np.empty((len(used), n_seen), np.uint8)
        copier.fill(seen_codes, seen, used)
        chances = np.sqrt(np.abs(1 - own_probability(self.apply(seen, seen_codes)[1])), dtype=float)
        chances += chances.mean() / 20 + 1e-6
        chances = np.minimum(chances * (n_kept / chances.sum()), 1)
        kept = spread(chances, int(chances.sum()), copier.rng.random())

        self.copies = seen.take(kept, chances)
        self.codes = np.empty((len(used), len(kept)), np.uint8)
        list(copier.map(lambda j: seen_codes[j].take(kept, out=self.codes[j]), used.nonzero()[0]))
        copier.fill(self.codes, self.copies, ~used)
        self._by_copy = self.codes.T.copy()
        states, self.fit = self.apply(self.copies, self.codes, len(self.bodies))
        self.rules = Rules(states, self.points, self.worth, self.leanings)

    def apply(self, copies: Copies, codes: Bytes, n_slots: int = 0) -> tuple[States, Fit]:
        """Score some copies by the rules as they stand."""
        copier, slots = self.copier, self._with_base
        fit = Fit.blank(copies, copier.band_scales, copier.pool.n_classes, self.evidence)
        states = np.empty((max(n_slots, slots[-1] + 1), len(copies.rows)), np.int8)
        self._decide(slots, codes, states)
        points = self.points[: len(states)]
        list(copier.map(lambda band: award(fit, states, points, band), range(N_BANDS)))
        normalize(fit)
        return states, fit

    def residuals(self, count: int) -> Residuals:
        copies, labels, pulls = sample_residuals(self.fit, count, self.copier.rng.random())
        return Residuals(self._by_copy.take(copies, axis=0), labels, pulls)

    def refit(self, point_price: float = np.inf, grain: float = 0.0) -> None:
        """Take one step on every point. New points come in where they are worth `point_price`."""
        labels = np.arange(self.fit.first, len(self.fit.odds))
        descend(self.fit, self.rules, self._with_base, labels, self.shrinkage, point_price, grain)
        normalize(self.fit)

    def place(self, bodies: Ints) -> Ints:
        """Put rules, as yet without points, in free slots, and return those."""
        free = np.flatnonzero(self.bodies[:, 0, COLUMN] == UNUSED)[BASE + 1 :][: len(bodies)]
        self.bodies[free] = bodies
        self._decide(free, self.codes, self.rules.states)
        return free

    def remove(self, slots: Ints) -> None:
        unwanted = np.zeros(self.points.shape, bool)
        unwanted[slots] = True
        self.clear(unwanted)

    def clear(self, unwanted: Flags) -> None:
        """Zero the flagged points, and free the slots that are left with none."""
        undo: Floats = -self.points * unwanted
        for band in range(N_BANDS):
            award(self.fit, self.rules.states, undo, band)
        self.points[unwanted] = self.worth[unwanted] = 0
        self.tidy()

    def tidy(self) -> None:
        self.bodies[~self.points.any(axis=(1, 2))] = UNUSED

    def _decide(self, slots: Ints, codes: Bytes, states: States) -> None:
        parts = np.array_split(slots, 4)  # for threads to share
        given = codes, self.copier.numeric, states
        list(self.copier.map(lambda part: decide(self.bodies, part, *given), parts))

    @property
    def _with_base(self) -> Ints:
        return np.append(BASE, self.slots)
