"""How many points each column contributes to a row's total, and how much each column matters.

A term on one column contributes to that column, even if it stands in for another. A compound
rule that is true divides its points among its columns. One that is false gives them to the column
of its first false condition, so that a missing value contributes only where its being missing is
what a rule tests.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from sturdyrules.arrays import Floats, Ints
from sturdyrules.models.conditions import Blank, Missing
from sturdyrules.models.matching import blocks
from sturdyrules.models.scorecard.adding import Adder
from sturdyrules.models.scorecard.terms import ClassPoints, Rule, Slope, Term, divide
from sturdyrules.tables.table import Table

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard


class Contributions:
    """Scores the terms as if each pair of a class and a column were a class of its own."""

    def __init__(self, model: "Scorecard") -> None:
        self.columns = [model.schema.names[position] for position in model.columns_used]
        place = {name: j for j, name in enumerate(self.columns)}
        # Classes x columns. Slot 0 stays empty, for the pairs that no term scores.
        self._slots = np.zeros((len(model.intercept), len(self.columns)), np.int64)
        self.pairs: list[tuple[int, str]] = []  # the class and column of slot 1, 2 and so on
        parts: list[Term] = []
        for label, (_, terms) in model.by_class.items():
            names = dict.fromkeys(name for term in terms for name in term.columns)
            slots = {name: slot for slot, name in enumerate(names, len(self.pairs) + 1)}
            self._slots[label, [place[name] for name in slots]] = list(slots.values())
            self.pairs += ((label, name) for name in names)
            parts += (part for term in terms for part in _by_column(term, slots))
        self._adder = Adder(model.schema, parts, model.special_values)

    def of(self, table: Table, labels: Ints | int) -> Ints:
        """Return `columns` x rows of points, for one class of `by_class` or one for each row."""
        parts = []
        for rows, points in self._by_slot(table):
            if isinstance(labels, int):
                parts.append(points[self._slots[labels]])
            else:
                parts.append(np.take_along_axis(points, self._slots[labels[rows]].T, axis=0))
        return np.hstack(parts)

    def of_pairs(self, table: Table) -> Ints:
        """Return `pairs` x rows of points."""
        return np.hstack([points[1:] for _, points in self._by_slot(table)])

    def _by_slot(self, table: Table) -> Iterator[tuple[slice, Ints]]:
        start = np.zeros(len(self.pairs) + 1, np.int64)
        for rows in blocks(len(table), 2048):
            yield rows, self._adder.add(table.take(rows), start)


def _by_column(term: Term, slots: dict[str, int]) -> Iterator[Term]:
    if isinstance(term, Slope):
        yield replace(term, label=slots[term.column])
        return
    (points,) = term.points
    shares = zip(term.columns, divide(points.if_true, len(term.columns)), strict=True)
    yield replace(term, points=tuple(ClassPoints(slots[name], n, 0) for name, n in shares))
    # Condition i is the first false one where the first i fail but the first i - 1 do not.
    for i, condition in enumerate(term.conditions if points.if_false else (), 1):
        given = [ClassPoints(slots[condition.column], 0, points.if_false)]
        if i < len(term.conditions):
            given.append(ClassPoints(slots[term.conditions[i].column], 0, -points.if_false))
        yield replace(term, conditions=term.conditions[:i], points=tuple(given))


def importances(model: "Scorecard") -> Floats:
    """Return each column's share of the terms' standard deviations, in the schema's order."""
    sums = np.zeros(len(model.schema.columns))
    for _, terms in model.by_class.values():
        for term in terms:
            spread = sum(map(abs, term.spreads.values())) * math.sqrt(_share_decided(model, term))
            for name in term.columns:
                sums[model.schema.position_of[name]] += spread / len(term.columns)
    return sums / (sums.sum() or 1)


def _share_decided(model: "Scorecard", term: Term) -> float:
    """Estimate how often a term was decided in training, if columns went missing independently."""

    def missing(name: str) -> float:
        return summary.missing if (summary := model.training_summary.get(name)) else 0

    tests = term.conditions if isinstance(term, Rule) else ()
    always = {test.column for test in tests if isinstance(test, Blank | Missing)}
    share = math.prod(1 - missing(name) for name in term.columns if name not in always)
    return share * (1 if term.if_missing is None else missing(term.if_missing))
