"""Keeping the terms of all classes within the number of conditions allowed."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from sturdyrules.arrays import Flags, Floats
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.stepwise import Stepwise
from sturdyrules.learners.sturdy.terms import SLOPE, Term

SOFT_LIMIT = 25  # conditions for a class; a model goes further only for larger gains


class Budget:
    """The terms in use, each with its net gain: what it takes off the loss, less its penalty.

    A rule counts once, however many classes give it points. A slope counts for each class.
    """

    def __init__(self, settings: Settings, reserved: int) -> None:
        """`reserved` conditions are taken by required terms, which are not listed here."""
        self.limit, self.size = max(settings.max_conditions - reserved, 0), 0
        self._soft_limit = SOFT_LIMIT - reserved
        self.rules: dict[Term, dict[int, float]] = {}  # the net gain for each class that holds it
        self._slopes: dict[int, dict[Term, float]] = {}

    @property
    def room(self) -> int:
        return self.limit - self.size

    def add(self, label: int, terms: Sequence[Term], gains: Floats) -> None:
        for term, gain in zip(terms, gains.tolist(), strict=True):
            self.size += len(term) * (term not in self.rules)
            if term[0].operator == SLOPE:
                self._slopes.setdefault(label, {})[term] = gain
            else:
                self.rules.setdefault(term, {})[label] = gain

    def withdraw(self, label: int, terms: Sequence[Term]) -> None:
        """Take out all terms of a class."""
        self._slopes.pop(label, None)
        for term in terms:
            if term[0].operator != SLOPE:
                del self.rules[term][label]
                if not self.rules[term]:
                    del self.rules[term]
            self.size -= len(term) * (term not in self.rules)

    def prune(
        self, stepwise: Stepwise, terms: Sequence[Term], optional: Flags, long_model: float
    ) -> float:
        """Remove a withdrawn class's terms that gain too little for their penalty or room.

        Past the soft limit, each condition must gain `long_model`. Returns the most that a
        condition gained and was still left out.
        """
        sizes = np.array([len(term) for term in terms], np.int64)
        needed = sizes * optional * np.array([term not in self.rules for term in terms], bool)
        elsewhere = np.array([sum(self.rules.get(term, {}).values()) for term in terms])
        others, displaced = None, 0.0
        while True:
            gains, held = stepwise.net_gains(), (stepwise.signs != 0) & optional
            if (gains < 0).any():
                stepwise.remove(int(np.argmin(gains / stepwise.penalties)))
                continue
            if not held.any():
                break
            gain_each = np.where(held, (gains + elsewhere) / sizes, np.inf)
            weakest = int(gain_each.argmin())
            least = long_model if sizes @ held > self._soft_limit else 0.0
            if (excess := needed @ held - self.room) > 0:
                # The term stays only if enough of the other classes' conditions are weaker still.
                if others is None:
                    others = self._weakest_conditions(list(compress(terms, held)))
                least = max(least, others[excess - 1] if excess <= len(others) else np.inf)
            displaced = max(displaced, min(float(gain_each[weakest]), least))
            if gain_each[weakest] >= least:
                break
            stepwise.remove(weakest)
        if others is not None:  # a long rule may have left room for a short one
            stepwise.add_best(1, allowed=needed <= self.room - needed @ held)
        return displaced

    def _weakest_conditions(self, excluded: Sequence[Term]) -> Floats:
        """Return each condition's part of its term's gain, from the least up."""
        skipped = set(excluded)
        found = [(len(t), sum(g.values())) for t, g in self.rules.items() if t not in skipped]
        found += [(len(t), gain) for slopes in self._slopes.values() for t, gain in slopes.items()]
        sizes, gains = np.array(found).reshape(-1, 2).T
        return np.sort(np.repeat(gains / sizes, sizes.astype(np.int64)))
