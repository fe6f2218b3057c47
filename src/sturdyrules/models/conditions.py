"""Tests on one column. Each is true, false or, when the value is missing, undecided."""

import json
import math
import re
from collections.abc import Sequence

import numpy as np

from sturdyrules.tables.binning import Binning
from sturdyrules.tables.table import Column, Record


class Interval(Record, frozen=True, tag="interval"):
    """`low <= x < high`; None leaves that end open."""

    column: str
    low: float | None = None
    high: float | None = None

    @property
    def size(self) -> int:
        return max(1, (self.low is not None) + (self.high is not None))

    def __str__(self) -> str:
        name = quote(self.column)
        if self.high is None:
            return f"{name} is known" if self.low is None else f"{name} >= {number(self.low)}"
        if self.low is None:
            return f"{name} < {number(self.high)}"
        return f"{number(self.low)} <= {name} < {number(self.high)}"


class OneOf(Record, frozen=True, tag="one_of"):
    """The category is among `values` or, when negated, is another one seen in training.

    If `ordered`, the values are the first few or the last few of an ordered column: a threshold.
    """

    column: str
    values: tuple[str, ...]
    negated: bool = False
    ordered: bool = False

    @property
    def size(self) -> int:
        if self.ordered:
            return 1
        return math.ceil(len(self.values) / 3)  # a reader takes in about three values at once

    def __str__(self) -> str:
        name, values = quote(self.column), ", ".join(map(quote, self.values))
        if len(self.values) == 1:
            return f"{name} {'!=' if self.negated else '='} {values}"
        return f"{name} {'not in' if self.negated else 'in'} {{{values}}}"


class Blank(Record, frozen=True, tag="blank"):
    """The cell is in the input, and empty. Undecided for an absent column or an unseen category."""

    column: str

    @property
    def size(self) -> int:
        return 1

    def __str__(self) -> str:
        return f"{quote(self.column)} is blank"


class Special(Record, frozen=True, tag="special"):
    """The cell holds a code that is no measurement, such as -7 for "never"."""

    column: str
    value: float

    @property
    def size(self) -> int:
        return 1

    def __str__(self) -> str:
        return f"{quote(self.column)} is code {number(self.value)}"


class Missing(Record, frozen=True, tag="missing"):
    """Whether the value is missing, for whatever reason. It is never undecided."""

    column: str
    missing: bool = True

    @property
    def size(self) -> int:
        return 1

    def __str__(self) -> str:
        return f"{quote(self.column)} is {'missing' if self.missing else 'present'}"


Condition = Interval | OneOf | Blank | Special | Missing
Body = tuple[Condition, ...]  # the "if" part of a rule: all of these hold


def bin_condition(binning: Binning, position: int, code: int) -> Condition:
    """State "this column has this code" in the data's own terms."""
    column = binning.schema.columns[position]
    if column.categories is not None:
        return OneOf(column.name, (column.categories[code],))
    edges = (None, *binning.cuts[position], None)
    return Interval(column.name, edges[code], edges[code + 1])


def none_of(column: Column, values: tuple[str, ...]) -> OneOf:
    """Rule some categories out, by naming the others if they are no more."""
    if 0 < len(column.code_of) - len(values) <= len(values):
        return OneOf(column.name, tuple(name for name in column.code_of if name not in values))
    return OneOf(column.name, values, negated=True)


def body_text(body: Sequence[Condition]) -> str:
    return " and ".join(map(str, body)) or "always"


def number(value: float) -> str:
    """Print a threshold exactly, so that the printed rule is the rule."""
    if 1e-9 <= abs(value) < 1e-4:  # which Python would print as 2e-05
        return np.format_float_positional(float(value))
    return repr(float(value)).removesuffix(".0")


_SYNTAX = re.compile(r'^$|^\s|\s$|\s\s|[<>=!{},;|"]|(^|\s)(and|or|if|then|is|in|not)(\s|$)')


def quote(name: object) -> str:
    """Print a name as it is, or in JSON quotes if it could be mistaken for a rule's own words."""
    text = str(name)
    if not text.isprintable():
        return json.dumps(text)
    return json.dumps(text, ensure_ascii=False) if _SYNTAX.search(text) else text
