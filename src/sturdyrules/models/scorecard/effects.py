"""A column's effect: all of its steps, slopes, codes and blanks added up into a few lines."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from sturdyrules.models.conditions import Blank, Special, number
from sturdyrules.models.scorecard.adding import Adder
from sturdyrules.models.scorecard.terms import Rule, Slope, Term
from sturdyrules.models.scorecard.wording import category, thresholds
from sturdyrules.tables.table import Column, Schema, Table

ANY_OTHER, ANY_VALUE = "any other", "any value"
MAX_NAMED = 6  # categories that are named rather than called "any other"
SHORTEST_RUN = 3  # of equal steps, for them to be printed as a slope
WIDEST = 36  # characters in a line's values; a longer list of categories takes several lines


class Line(NamedTuple):
    values: str  # "below 120", "male", "blank"
    points: int
    slope: str = ""  # "+1 for each full 3 above 38"


@dataclass(frozen=True)
class Effect:
    """The points for each thing that a cell of one column can be."""

    column: Column
    cuts: list[float]  # where the points of a numeric column change
    points: list[int]  # for each range between the cuts, or for each category
    codes: dict[float, int]  # those that a term names, or that differ from other missing values
    blank: int | None  # None if no term names it
    absent: int  # also for an unseen category
    sloped: bool

    @property
    def extremes(self) -> tuple[int, int]:
        possible = [*self.points, *self.codes.values(), self.blank or 0, self.absent]
        return min(possible), max(possible)

    def lines(self, *, binary: bool, whole: bool, rare: Collection[str]) -> list[Line]:
        """The arguments say how the column reads, as `Wording` finds."""
        if not any(self.extremes):
            return []
        if self.column.categories is not None:
            lines = self._category_lines(self.column.categories, rare)
        elif binary and self.cuts:
            lines = [Line(f"= {value}", points) for value, points in enumerate(self.points)]
        else:
            lines = self._range_lines(whole)
        return lines + self.other_lines()

    def other_lines(self) -> list[Line]:
        """The lines for cells that hold no ordinary value."""
        lines = [Line(f"code {number(code)}", points) for code, points in self.codes.items()]
        if self.blank is not None:
            lines.append(Line("blank", self.blank))
        return [*lines, Line("missing", self.absent)] if self.absent else lines

    def _range_lines(self, whole: bool) -> list[Line]:
        edges: list[float | None] = [None, *self.cuts, None]
        lines, first = [], 0
        while first < len(self.points):
            length, slope = self._run_from(first, whole)
            values = _range(edges[first], edges[first + length], whole)
            lines.append(Line(values, self.points[first], slope))
            first += length
        return lines

    def _run_from(self, first: int, whole: bool) -> tuple[int, str]:
        """Count the ranges from this one on that rise evenly, and describe the slope, if any."""
        if not (self.sloped and 0 < first <= len(self.cuts) - SHORTEST_RUN):
            return 1, ""
        step, rise = self._width(first), self.points[first + 1] - self.points[first]
        last = first
        while (
            last + 1 < len(self.cuts)
            and self._width(last) == step >= self._width(last + 1)  # the last may be cut short
            and self.points[last + 1] - self.points[last] == rise
        ):
            last += 1
        if last - first + 1 < SHORTEST_RUN:
            return 1, ""
        each = "each 1" if whole and step == 1 else f"each full {number(float(step))}"
        return last - first + 1, f"{rise:+} for {each} above {number(self.cuts[first - 1])}"

    def _width(self, position: int) -> Decimal:
        return Decimal(str(self.cuts[position])) - Decimal(str(self.cuts[position - 1]))

    def _category_lines(self, categories: Sequence[str], rare: Collection[str]) -> list[Line]:
        pairs = list(zip(self.points, map(category, categories), strict=True))
        if not self.column.ordered:
            pairs.sort(key=lambda pair: -pair[0])
        groups = [(p, [name for _, name in run]) for p, run in groupby(pairs, lambda pair: pair[0])]
        if self.column.ordered:
            return [
                Line(f"{names[0]} to {names[-1]}" if len(names) > 2 else ", ".join(names), points)
                for points, names in groups
            ]
        lines = [Line(text, points) for points, names in groups for text in _wrapped(names)]
        rest, names = max(groups, key=lambda group: len(group[1]), default=(0, list[str]()))
        if rare:  # no term tells these apart, so they all have the same points
            rest = self.points[self.column.code_of[min(rare)]]
        elif len(names) <= MAX_NAMED:
            return lines
        named = [line for line in lines if line.points != rest]
        return [*named, Line(ANY_OTHER if named else ANY_VALUE, rest)]


def add_up(column: Column, terms: Sequence[Term], codes: Sequence[float]) -> Effect:
    """Find the effect of terms that test this column alone, by scoring one cell of each kind."""
    cuts = sorted({cut for term in terms for cut in thresholds(term, column.name)})
    values = sample_values(column, cuts, codes)
    schema, cells = Schema((column,)), np.array([[*values, *codes, np.nan, np.nan]], np.float64)
    absent = np.arange(cells.size).reshape(cells.shape) == cells.size - 1
    own = [replace(t.for_class(0, dict.fromkeys(t.spreads, 1)), if_missing=None) for t in terms]
    adder = Adder(schema, own, {column.name: codes})
    scored = adder.add(Table(schema, cells, not_blank=absent), np.zeros(1, np.int64))[0].tolist()
    points, others = scored[: len(values)], scored[len(values) :]
    if column.numeric:
        changes = [i for i in range(len(cuts)) if points[i] != points[i + 1]]
        cuts, points = [cuts[i] for i in changes], [points[0], *(points[i + 1] for i in changes)]
    sloped = any(isinstance(term, Slope) for term in terms)
    tests = {test for term in terms if isinstance(term, Rule) for test in term.conditions}
    *of_codes, of_blank, of_absent = others
    by_code = {
        code: n
        for code, n in zip(codes, of_codes, strict=True)
        if n != of_absent or Special(column.name, code) in tests
    }
    blank = of_blank if Blank(column.name) in tests else None
    return Effect(column, cuts, points, by_code, blank, of_absent, sloped)


def sample_values(column: Column, cuts: Sequence[float], codes: Sequence[float]) -> list[float]:
    """Return each category, or an ordinary number in each range between the sorted cuts."""
    if column.categories is not None:
        return list(range(len(column.categories)))
    lowest = float(np.finfo(np.float64).min)
    return [float(np.nextafter(x, np.inf)) if x in codes else x for x in (lowest, *cuts)]


def _wrapped(names: Sequence[str]) -> Iterator[str]:
    line = names[0]
    for name in names[1:]:
        if len(line) + len(name) + 2 > WIDEST:
            yield line
            line = name
        else:
            line += f", {name}"
    yield line


def _range(low: float | None, high: float | None, whole: bool) -> str:
    if low is None:
        return ANY_VALUE if high is None else f"below {number(high)}"
    if high is None:
        return f"{number(low)} or more"
    if not whole:
        return f"{number(low)} to below {number(high)}"
    return f"= {number(low)}" if high == low + 1 else f"{number(low)} to {number(high - 1)}"
