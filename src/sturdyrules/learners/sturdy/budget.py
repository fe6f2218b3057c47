"""Keeping the terms of all classes within the number of conditions allowed."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from sturdyrules.arrays import Flags, Floats
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.stepwise import Stepwise
from sturdyrules.learners.sturdy.terms import SLOPE, Term

PAGE = 25  # conditions for a class; "auto" goes further only for larger gains


class Budget:
    """The terms in use, each with its net gain: what it takes off the loss, less its price.

    A rule counts once, however many classes give it points. A slope counts for each class.
    """

    def __init__(self, settings: Settings, reserved: int) -> None:
        """`reserved` conditions are taken by required terms, which are not listed here."""
        self.limit, self.size = max(settings.max_conditions - reserved, 0), 0
        self._page = PAGE - reserved if settings.auto_size else np.inf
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
        self, stepwise: Stepwise, terms: Sequence[Term], optional: Flags, beyond_page: float
    ) -> float:
        """Remove those terms of a withdrawn class that do not earn their price or their place.

        Returns the most that a condition gained and was still left out.
        """
        sizes = np.array([len(term) for term in terms], np.int64)
        needed = sizes * optional * np.array([term not in self.rules for term in terms], bool)
        elsewhere = np.array([sum(self.rules.get(term, {}).values()) for term in terms])
        rivals, displaced = None, 0.0
        while True:
            gains, held = stepwise.net_gains(), (stepwise.signs != 0) & optional
            if (gains < 0).any():
                stepwise.remove(int(np.argmin(gains / stepwise.prices)))
                continue
            if not held.any():
                break
            worths = np.where(held, (gains + elsewhere) / sizes, np.inf)
            weakest, bar = int(worths.argmin()), beyond_page if sizes @ held > self._page else 0.0
            if (excess := needed @ held - self.room) > 0:
                # The term stays only if enough of the other classes' conditions are weaker still.
                if rivals is None:
                    rivals = self._weakest_conditions(list(compress(terms, held)))
                bar = max(bar, rivals[excess - 1] if excess <= len(rivals) else np.inf)
            displaced = max(displaced, min(float(worths[weakest]), bar))
            if worths[weakest] >= bar:
                break
            stepwise.remove(weakest)
        if rivals is not None:  # a long rule may have left room for a short one
            stepwise.add_best(1, allowed=needed <= self.room - needed @ held)
        return displaced

    def _weakest_conditions(self, excluded: Sequence[Term]) -> Floats:
        """Return each condition's part of its term's gain, from the least up."""
        skipped = set(excluded)
        found = [
            (len(t), sum(gains.values())) for t, gains in self.rules.items() if t not in skipped
        ]
        found += [(len(t), gain) for slopes in self._slopes.values() for t, gain in slopes.items()]
        sizes, gains = np.array(found).reshape(-1, 2).T
        return np.sort(np.repeat(gains / sizes, sizes.astype(np.int64)))
