"""A scorecard in the making: rules in numbered slots, with their points on the current draw."""

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.learners.sturdy.copies import Copier
from sturdyrules.learners.sturdy.points import BASE, Fit, award, descend, normalize
from sturdyrules.learners.sturdy.splits import Split, States, narrow

Splits = tuple[Split, ...]  # a rule's body, sorted


class Card:
    def __init__(self, copier: Copier, n_slots: int, n_copies: int, evidence: float) -> None:
        self.copier, self.evidence = copier, evidence
        self.shrinkage = 1.0
        self.bodies: dict[int, Splits] = {BASE: ()}
        self.points = np.zeros((n_slots, 2, copier.pool.n_classes))
        self.worth = np.zeros_like(self.points)  # how much the loss would rise without each point
        self.redraw(n_copies)

    @property
    def n_conditions(self) -> int:
        return sum(map(len, self.bodies.values()))

    @property
    def rules(self) -> list[tuple[int, Splits]]:
        return [(slot, body) for slot, body in self.bodies.items() if slot != BASE]

    def redraw(self, n_copies: int) -> None:
        """Move to fresh copies, so that the rules do not come to fit one pattern of gaps."""
        self.draw = self.copier.draw(n_copies)
        self.fit = Fit.blank(self.draw, self.points.shape[2], self.evidence)
        self._columns = self.draw.codes.T.copy()
        self._labels = np.arange(self.fit.first, self.points.shape[2])
        self.states = np.empty((len(self.points), n_copies), np.int8)
        self.states[BASE] = 1
        for slot, body in self.bodies.items():
            self.states[slot] = self.states_of(body)
            award(self.fit, self.states[slot], self.points[slot])
        normalize(self.fit)

    def states_of(self, body: Splits) -> States:
        states, numeric = self.states[BASE], self.copier.numeric
        for column, negated, codes in body:
            states = narrow(states, self._columns[column], numeric[column], negated, codes)
        return states

    def refit(self, point_price: float = np.inf, grain: float = 0.0) -> None:
        """Take one step on every point. New points come in where they are worth `point_price`."""
        self._descend(np.array(list(self.bodies)), self._labels, point_price, grain)
        normalize(self.fit)

    def add(self, body: Splits, states: States, promise: Floats, point_price: float) -> int:
        """Add a rule and fit its points, the most promising first. Return its slot."""
        slot = self.put(body, states, np.zeros_like(promise), np.zeros_like(promise))
        best = promise.max(axis=0)
        labels = np.argsort(-best, kind="stable")[: np.count_nonzero(best > point_price)]
        self._descend(np.array([slot]), labels, point_price, 0.0)
        self._descend(np.array([slot, slot]), labels, np.inf, 0.0)
        return slot

    def put(self, body: Splits, states: States, points: Floats, worth: Floats) -> int:
        slot = next(slot for slot in range(len(self.points)) if slot not in self.bodies)
        self.bodies[slot], self.states[slot] = body, states
        self.points[slot], self.worth[slot] = points, worth
        award(self.fit, states, points)
        return slot

    def remove(self, slot: int) -> tuple[Splits, States, Floats, Floats]:
        """Take a rule out, and return what `put` needs to bring it back."""
        parts = self.states[slot].copy(), self.points[slot].copy(), self.worth[slot].copy()
        award(self.fit, self.states[slot], -self.points[slot])
        self.points[slot] = self.worth[slot] = 0
        return self.bodies.pop(slot), *parts

    def clear(self, unwanted: Flags) -> None:
        """Zero the flagged points, and remove the rules that are left with none."""
        for slot in np.flatnonzero((self.points * unwanted).any(axis=(1, 2))):
            award(self.fit, self.states[slot], -self.points[slot] * unwanted[slot])
        self.points[unwanted] = self.worth[unwanted] = 0
        used = np.count_nonzero(self.points, axis=(1, 2))
        self.bodies = {slot: b for slot, b in self.bodies.items() if used[slot] or slot == BASE}

    def _descend(self, slots: Ints, labels: Ints, point_price: float, grain: float) -> None:
        arrays = self.states, self.points, self.worth, slots, labels
        descend(self.fit, *arrays, self.shrinkage, point_price, grain)
