"""A scorecard's rules, and the page on which a person can add them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from sturdyrules.arrays import Ints
from sturdyrules.models.conditions import Body, body_text, number, opposites, quote
from sturdyrules.tables.table import Column, Record, Schema, Target

Points = tuple[Annotated[int, Meta(ge=-(10**6), le=10**6)], ...]  # one number for each class
GRID_WIDTH = 32  # characters for one side's points; past that, each point names its class
MAX_LISTED = 50  # categories of one column in the printout


class ScoredRule(Record, frozen=True):
    conditions: Body
    if_true: Points
    if_false: Points
    share: Annotated[float, Meta(ge=0, le=1)]  # how often it was true in training, when decided


class Stated(NamedTuple):
    """A rule as it is shown, which may be turned: "not a or not b", with its sides swapped."""

    text: str
    if_true: Points
    if_false: Points
    share: float
    turned: bool


def state(rule: ScoredRule, schema: Schema) -> Stated:
    """A rule reads best if it names the side that gets points or, of two, the exception."""
    columns = (schema.columns[schema.position_of[test.column]] for test in rule.conditions)
    ways_out = list(map(opposites, rule.conditions, columns))
    if any(rule.if_false) and (rule.share > 0.5 or not any(rule.if_true)) and all(ways_out):
        text = " or ".join(str(way) for ways in ways_out for way in ways)
        return Stated(text, rule.if_false, rule.if_true, round(1 - rule.share, 3), turned=True)
    return Stated(body_text(rule.conditions), rule.if_true, rule.if_false, rule.share, turned=False)


@dataclass(frozen=True)
class Printout:
    target: Target
    columns: Sequence[Column]  # those that the rules test
    base: Points
    rules: Sequence[Stated]
    doubling: float
    doubling_step: float

    def text(self) -> str:
        parts = self._heading(), self._grid() or self._list(), self._footnotes()
        return "\n\n".join("\n".join(lines) for lines in parts)

    @cached_property
    def _names(self) -> list[str]:
        return [quote(label) for label in self.target.classes]

    @cached_property
    def _scored(self) -> Ints:
        """The classes that get any points."""
        sides = (side for rule in self.rules for side in (rule.if_true, rule.if_false))
        return np.flatnonzero(np.any([self.base, *sides], axis=0))

    def award(self, points: Points) -> str:
        given = sorted((-value, label) for label, value in enumerate(points) if value)
        return ", ".join(f"{-value:+} for {self._names[label]}" for value, label in given)

    def _heading(self) -> list[str]:
        names = self._names
        if len(names) == 2 and len(self._scored) == 1:
            own, other = names[self._scored[0]], names[1 - self._scored[0]]
            verdict = f"Above 0, predict {own}; below 0, {other}; at 0, {names[0]}."
        else:
            verdict = f"The highest total wins; in a tie, the first of: {', '.join(names)}."
        return [
            f"Scorecard for {quote(self.target.name)}. Add up the points.",
            verdict,
            "A rule gives no points while unknown values leave it undecided.",
            'One condition that fails decides an "and" rule; one that holds, an "or" rule.',
        ]

    def _grid(self) -> list[str]:
        """Set the points in a column for each class, if that fits beside the rules."""
        names = [self._names[label] for label in self._scored]
        if len(names) == 1:
            names = [f"{'':8}"]  # the heading has named the class
        widths = [max(len(name), 3) for name in names]
        side = sum(widths) + len(widths) - 1
        if not 0 < side <= GRID_WIDTH:
            return []

        def cells(texts: Sequence[str]) -> str:
            return " ".join(map(str.rjust, texts, widths)).rjust(8)

        def numbers(points: Points) -> str:
            return cells([f"{points[label]:+}" if points[label] else "." for label in self._scored])

        def line(mark: object, true: str, false: str, text: str) -> str:
            return f"{mark:>5}  {true:>{side}} | {false:>{side}} | {text}".rstrip()

        return [
            line("", " if true", "if false", ""),
            *([line("", cells(names), cells(names), "")] if len(names) > 1 else []),
            line("start", numbers(self.base), cells([]), "always"),
            *(
                line(i, numbers(r.if_true), numbers(r.if_false), r.text)
                for i, r in enumerate(self.rules, 1)
            ),
        ]

    def _list(self) -> list[str]:
        lines = [f"start  {self.award(self.base) or 0}"]
        for i, rule in enumerate(self.rules, 1):
            lines.append(f"{i:5}  {rule.text}")
            for side, points in ("true", rule.if_true), ("false", rule.if_false):
                if any(points):
                    lines.append(f"{'':9}if {side}: {self.award(points)}")
        return lines

    def _footnotes(self) -> list[str]:
        doubling = f"{number(self.doubling)}"
        if self.doubling_step:
            sign = "+" if self.doubling_step > 0 else "-"
            doubling = f"({doubling} {sign} {number(abs(self.doubling_step))} x undecided rules)"
        lines = [f"Each {doubling} points of lead double the odds of one class against another."]
        alike: dict[tuple[str, ...], list[str]] = {}
        for column in self.columns:
            if column.categories:
                alike.setdefault(column.categories, []).append(quote(column.name))
        if alike:
            lines.append("A category that was not seen in training counts as unknown. Seen were:")
        for categories, names in alike.items():
            many = f"{len(categories):,} categories, listed in the model file"
            seen = many if len(categories) > MAX_LISTED else ", ".join(map(quote, categories))
            lines.append(f"  {{{seen}}} in {', '.join(names)}")
        return lines
