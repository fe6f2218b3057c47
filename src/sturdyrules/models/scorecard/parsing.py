"""Reading a term back from the words in which it is listed."""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.models.conditions import (
    Blank,
    Condition,
    Interval,
    Missing,
    OneOf,
    Special,
    number,
    quote,
)
from sturdyrules.models.scorecard.terms import MAX_STEPS, Rule, Slope, Term
from sturdyrules.tables.names import match
from sturdyrules.tables.schema import Column, Schema

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_WORDS = rf'({_QUOTED}|[^"<>=!{{}}]+?)'  # a name, a category or a number
_FORMS = {
    "slope": "{0} in steps of {0} from {0} to {0}",
    "codes": r"{0} is one of the codes \{{(.*)\}}",
    "between": "{0} ?<= ?{0} ?< ?{0}",
    "range": "{0} ?<=? ?{0} ?<=? ?{0}",
    "comparison": "{0} ?(<=|>=|!=|==?|<|>) ?{0}",
    "set": r"{0} (not )?in ?\{{(.*)\}}",
    "code": "{0} is code {0}",
    "state": "{0} is (blank|missing|present|known)",
}
_EXAMPLES = (
    '"age >= 50", "40 <= age < 60", "sex = male", "job in {cook, nurse}", "income is blank", '
    '"age in steps of 5 from 40 to 70"'
)
_EDGES = (
    "A threshold belongs with the values above it, so for whole numbers write "
    '"x > 65" as "x >= 66", and "x <= 65" as "x < 66"'
)


class Parser:
    """Raises InputError for words that state no term. Collects the `special_values` named."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._names = schema, tuple(schema.names)
        self.special_values: dict[str, tuple[float, ...]] = {}

    def term(self, text: str) -> Term | None:
        """Return a term without points, or None if the text only names a column's codes."""
        text = text.strip()
        if slope := _form("slope", text):
            return self._slope(*slope)
        if codes := _form("codes", text):
            for code in _split(codes[1], ","):
                self._special(codes[0], code)
            return None
        if len(_split(text, r"\sor\s")) > 1:
            raise InputError(
                'conditions are joined by "and" alone. State the opposite, since a rule also has '
                "points for being false, or put a name that holds the word in double quotes"
            )
        parts = _split(text, r"\sand\s")
        return Rule(tuple(dict.fromkeys(map(self._condition, parts))), (), share=0.5)

    def column(self, name: str) -> Column:
        (position,) = match([name], self._names)
        if position < 0:
            raise InputError(f'there is no column "{name}". {did_you_mean(name, self._names)}')
        return self._schema.columns[position]

    def _condition(self, text: str) -> Condition:
        text = re.sub(rf"({_QUOTED})|\s+", lambda found: found[1] or " ", text)
        if found := _form("between", text):
            low, high = _number(found[0]), _number(found[2])
            if low >= high:
                raise InputError(f"no number meets {text}")
            return Interval(self._numeric(found[1]).name, low, high)
        if found := _form("range", text):
            raise InputError(
                f'a range is written "{found[0]} <= {found[1]} < {found[2]}". {_EDGES}'
            )
        if found := _form("comparison", text):
            column, sign = self.column(_unquote(found[0])), found[1].replace("==", "=")
            compare = _compare_number if column.numeric else self._compare_category
            return compare(column, sign, found[2])
        if found := _form("set", text):
            column = self.column(_unquote(found[0]))
            values = (self._category(column, value) for value in _split(found[2], ","))
            return OneOf(column.name, tuple(dict.fromkeys(values)), negated=bool(found[1]))
        if found := _form("code", text):
            return self._special(*found)
        if found := _form("state", text):
            name = self.column(_unquote(found[0])).name
            if found[1] == "known":
                return Interval(self._numeric(found[0]).name)
            return Blank(name) if found[1] == "blank" else Missing(name, found[1] == "missing")
        raise InputError(f'"{text}" is not a condition. Some examples: {_EXAMPLES}')

    def _compare_category(self, column: Column, sign: str, text: str) -> OneOf:
        value, categories = self._category(column, text), column.categories or ()
        if sign in ("=", "!="):
            return OneOf(column.name, (value,), negated=sign == "!=")
        if not column.ordered:
            raise InputError(
                f'the categories of "{column.name}" have no order; use = or in {{...}}'
            )
        cut = column.code_of[value] + (sign in ("<=", ">"))
        values = categories[:cut] if "<" in sign else categories[cut:]
        if not values:
            raise InputError(f'no category of "{column.name}" is {sign} {text}')
        return OneOf(column.name, values, ordered=True)

    def _category(self, column: Column, text: str) -> str:
        if column.categories is None:
            raise InputError(f'"{column.name}" holds numbers; compare it with >= or <')
        value = _unquote(text)
        if (code := self._schema.spellings(column.name).code(value)) < 0:
            hint = did_you_mean(value, column.categories)
            raise InputError(f'"{column.name}" has no category "{value}". {hint}')
        return column.categories[code]

    def _special(self, name: str, code: str) -> Special:
        special = Special(self._numeric(name).name, _number(code))
        known = self.special_values.get(special.column, ())
        self.special_values[special.column] = tuple(dict.fromkeys([*known, special.value]))
        return special

    def _slope(self, name: str, *texts: str) -> Slope:
        column = self._numeric(name)
        step, low, high = (Decimal(str(_number(text))) for text in texts)
        if step <= 0 or low >= high:
            raise InputError(
                "a slope needs a step above 0, and runs from a lower to a higher value"
            )
        n_steps = round((high - low) / step)
        if n_steps > MAX_STEPS:
            raise InputError(f"a slope has at most {MAX_STEPS:,} steps")
        slope = Slope(column.name, float(low), float(step), n_steps, label=0, start=0, per_step=0)
        if slope.high != float(high):
            raise InputError(
                f"from {texts[1]} to {texts[2]} is no whole number of steps of {texts[0]}"
            )
        return slope

    def _numeric(self, name: str) -> Column:
        column = self.column(_unquote(name))
        if not column.numeric:
            raise InputError(f'"{column.name}" holds categories; use = or in {{...}}')
        return column


def _compare_number(column: Column, sign: str, text: str) -> Interval:
    value, name = _number(text), quote(column.name)
    if column.binary and sign == "=" and value in (0, 1):
        return Interval(column.name, low=1.0) if value else Interval(column.name, high=1.0)
    if sign in (">=", "<"):
        return (
            Interval(column.name, low=value) if sign == ">=" else Interval(column.name, high=value)
        )
    if sign == "=":
        one = f"{text} <= {name} < {number(value + 1)}"
        raise InputError(f'write one whole number as "{one}", or a code as "{name} is code {text}"')
    raise InputError(f"a number is compared with >= or <. {_EDGES}")


def _form(kind: str, text: str) -> tuple[str, ...] | None:
    found = re.fullmatch(_FORMS[kind].format(_WORDS), text)
    return found.groups() if found else None


def _split(text: str, separator: str) -> list[str]:
    """Split a text at each separator that is outside double quotes."""

    def parts() -> Iterator[str]:
        start = 0
        for found in re.finditer(rf"{_QUOTED}|({separator})", text):
            if found[1]:
                yield text[start : found.start()]
                start = found.end()
        yield text[start:]

    return [part.strip() for part in parts()]


def _unquote(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text.strip()
    except ValueError:
        raise InputError(f"{text} has a stray quote or backslash") from None


def _number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f'"{text}" is not a number such as 12.5')
    return value
