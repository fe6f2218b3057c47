"""Keeping the terms of all classes within the number of conditions allowed."""

from collections.abc import Sequence

import numpy as np

from sturdyrules.arrays import Floats
from sturdyrules.learners.sturdy.terms import SLOPE, Term


class Budget:
    """The terms in use, each with its net gain: what it takes off the loss, less its price.

    A rule counts once, however many classes give it points. A slope counts for each class.
    """

    def __init__(self, limit: int) -> None:
        self.limit, self.size = limit, 0
        self.rules: dict[Term, dict[int, float]] = {}  # the net gain for each class that holds it
        self._slopes: dict[int, dict[Term, float]] = {}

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

    def gains(self, terms: Sequence[Term]) -> Floats:
        """Return what each of some terms already gains, summed over the classes."""
        return np.array([sum(self.rules.get(term, {}).values()) for term in terms], np.float64)

    def weakest_conditions(self, excluded: Sequence[Term]) -> Floats:
        """Return each condition's part of its term's gain, from the least up."""
        skipped = set(excluded)
        found = [
            (len(t), sum(gains.values())) for t, gains in self.rules.items() if t not in skipped
        ]
        found += [(len(t), gain) for slopes in self._slopes.values() for t, gain in slopes.items()]
        sizes, gains = np.array(found).reshape(-1, 2).T
        return np.sort(np.repeat(gains / sizes, sizes.astype(np.int64)))
