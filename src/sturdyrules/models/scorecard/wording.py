"""The words for a scorecard's conditions: positive, and in the terms of their columns."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from sturdyrules.models.conditions import (
    Blank,
    Body,
    Condition,
    Interval,
    Missing,
    OneOf,
    Special,
    number,
    quote,
)
from sturdyrules.models.scorecard.terms import Rule, Slope, Term

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard

RARE = 0.05  # a category with a smaller share of the training rows is named only if a term does
_RESERVED = re.compile(r"^(blank|missing|any other|any value)$|(^|\s)to(\s|$)")


class Wording:
    def __init__(self, model: "Scorecard") -> None:
        self._model = model
        self._named = defaultdict[str, set[str]](set)
        for test in (test for body in model.bodies for test in body if isinstance(test, OneOf)):
            self._named[test.column].update(test.values)
        cuts = defaultdict[str, set[float]](set)
        for term in model.terms:
            for name in term.columns:
                cuts[name].update(thresholds(term, name))
        # The 0/1 columns that read as such, each with the one threshold that tells 0 from 1.
        self.binary = {
            name: min(found)
            for name, found in cuts.items()
            if model.column(name).binary and len(found) == 1 and 0 < min(found) <= 1
        }
        # The columns of whole numbers, whose ranges read as "40 to 49" and not "40 to below 50".
        self.whole = {
            name
            for name, summary in model.training_summary.items()
            if summary.span
            and all(x % 1 == 0 for x in (*summary.span, *summary.deciles, *cuts[name]))
            and max(map(abs, cuts[name]), default=0) < 1e15
        }

    def rare(self, name: str) -> set[str]:
        """Return the rare categories of a column that no term names."""
        summary = self._model.training_summary.get(name)
        categories = self._model.column(name).categories or ()
        if not summary or len(categories) <= 2:  # of two, to name one is to name the other
            return set()
        shares = zip(categories, summary.shares, strict=False)
        return {value for value, share in shares if share < RARE} - self._named[name]

    def term(self, term: Term) -> str:
        """Say what a term tests, apart from the column that it stands in for."""
        if isinstance(term, Rule):
            return " and ".join(map(self.condition, term.conditions))
        ends = f"from {number(term.low)} to {number(term.high)}"
        return f"{quote(term.column)} in steps of {number(term.step)} {ends}"

    def opposite(self, body: Body) -> str:
        """Say when a rule is false, as alternatives."""
        return " or ".join(text for test in body for text in self._opposites(test))

    def condition(self, test: Condition) -> str:
        name = quote(test.column)
        if isinstance(test, OneOf):
            return self._one_of(test)
        one_sided = isinstance(test, Interval) and (test.low is None) != (test.high is None)
        if isinstance(test, Interval) and one_sided and test.column in self.binary:
            return f"{name} = {int(test.high is None)}"
        return str(test)

    def _one_of(self, test: OneOf) -> str:
        column, named = self._model.column(test.column), set(test.values)
        categories = column.categories or ()
        true = tuple(value for value in categories if (value in named) != test.negated)
        if (test.ordered or column.ordered) and 1 < len(true) < len(categories):
            if true == categories[: len(true)]:
                return f"{quote(test.column)} <= {quote(true[-1])}"
            if true == categories[-len(true) :]:
                return f"{quote(test.column)} >= {quote(true[0])}"
        positive = OneOf(test.column, true)
        if test.negated and 0 < positive.size <= test.size and not self.rare(test.column):
            return str(positive)
        return str(test)

    def _opposites(self, test: Condition) -> list[str]:
        match test:
            case Interval(column, low, high):
                sides = Interval(column, high=low), Interval(column, low=high)
                return [self.condition(side) for side in sides if side != Interval(column)]
            case OneOf(column, values, negated, ordered):
                return [self._one_of(OneOf(column, values, not negated, ordered))]
            case Missing(column, missing):
                return [str(Missing(column, not missing))]
            case Blank(column):
                return [f"{quote(column)} is filled in"]
            case Special(column, value):
                return [f"{quote(column)} is not code {number(value)}"]


def thresholds(term: Term, column: str) -> list[float]:
    """List the values of one of its columns at which a term's points can change."""
    if isinstance(term, Slope):
        return [term.threshold(n_steps) for n_steps in range(1, term.n_steps + 1)]
    tests = (t for t in term.conditions if isinstance(t, Interval) and t.column == column)
    return [end for test in tests for end in (test.low, test.high) if end is not None]


def category(name: str) -> str:
    """Print a category, in quotes if it could be mistaken for the words beside it."""
    text = quote(name)
    return (
        '"' + text.replace("\\", "\\\\") + '"' if text == name and _RESERVED.search(name) else text
    )


def signed(points: int) -> str:
    return f"{points:+}" if points else "0"
