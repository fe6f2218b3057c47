"""How a model reads its input cells, restated as look-ups that SQL, PMML and plain Python can do.

Everything here is derived from the model's schema, so an export reads a cell as `predict` does.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from sturdyrules.models.conditions import Interval, OneOf
from sturdyrules.models.input_checks import largest_fraction
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.tables.float32 import shortest_decimals
from sturdyrules.tables.names import fold
from sturdyrules.tables.numbers import NO_NUMBER
from sturdyrules.tables.schema import Column
from sturdyrules.tables.spellings import BLANK, UNSEEN, Spellings


@dataclass(frozen=True)
class NumberInput:
    """A column of numbers, whose cells may also arrive as text or as booleans."""

    name: str
    missing_words: list[str]  # trimmed, in lower case
    given_codes: tuple[str, ...]  # the user's missing-value codes, as they were spelled
    missing_numbers: tuple[float, ...]
    any_word_is_missing: bool  # otherwise a word that is not listed is an error
    replacements: list[tuple[str, str]]  # these make "1.234,5 kg" a plain number
    # With a decimal comma the text 1.234 is 1234, but a double may print the same. Where an engine
    # cannot tell them apart, it is text if it is below this, and so far below the training values.
    thousands_below: float | None
    from_float32: dict[float, float]  # as 0.699999988079071 to 0.7, where that changes a result
    special_values: tuple[float, ...]
    largest_fraction: float | None  # of percentages: a larger number has lost its % sign


@dataclass(frozen=True)
class CategoryInput:
    """A column of categories. A cell is looked up in the fields in their order here.

    The result is a *key*: one of the texts that `keys` lists for a category.
    """

    name: str
    exact: list[str]  # categories, such as AA and Aa, that only their own spelling may match
    shadowed: list[str]  # missing-value codes, trimmed, which the next steps would take as values
    folded: list[str]  # compared with the cell, trimmed and in lower case
    by_number: dict[float, str]  # compared with the cell's value; true is 1 and false is 0
    keys: dict[str, list[str]]
    spellings: Spellings  # for the missing-value codes, which tell a blank from an unseen category
    decimal_comma: bool

    def listed(self, condition: OneOf) -> list[str]:
        """Return the keys of the categories that a condition names."""
        return [key for name in condition.values for key in self.keys[name]]


Input = NumberInput | CategoryInput


def inputs_of(model: Model) -> dict[str, Input]:
    """Describe each column that the model uses, in the schema's order."""
    thresholds = _thresholds(model)
    columns = (model.schema.columns[position] for position in model.columns_used)
    return {
        column.name: _number_input(model, column, thresholds[column.name])
        if column.numeric
        else _category_input(model, column)
        for column in columns
    }


def _thresholds(model: Model) -> dict[str, set[float]]:
    found = defaultdict[str, set[float]](set)
    for test in {test for body in model.bodies for test in body}:
        if isinstance(test, Interval):
            found[test.column] |= {end for end in (test.low, test.high) if end is not None}
    for slope in model.slopes if isinstance(model, Scorecard) else ():
        found[slope.column].update(map(slope.threshold, range(1, slope.n_steps + 1)))
    return found


def _number_input(model: Model, column: Column, thresholds: Iterable[float]) -> NumberInput:
    spec, spellings = model.schema.read_spec, model.schema.spellings(column.name)
    special = model.special_values.get(column.name, ()) if isinstance(model, Scorecard) else ()
    replacements = [(".", ""), (",", ".")] if spec.decimal == "," else []
    if unit := spec.units.get(column.name):
        replacements += [(" ", ""), (unit.lower(), "e-2" if unit == "%" else "")]
    summary = model.training_summary.get(column.name)
    span, deciles = (summary.span, summary.deciles) if summary else (None, ())
    return NumberInput(
        name=column.name,
        missing_words=sorted(NO_NUMBER | {text.lower() for text in spellings.given_codes}),
        given_codes=spellings.given_codes,
        missing_numbers=spellings.missing_numbers,
        any_word_is_missing=column.name in spec.coerced,
        replacements=replacements,
        thousands_below=max(0, min(deciles, default=0)) / 100 if spec.decimal == "," else None,
        from_float32=_from_float32(column, thresholds, [*spellings.missing_numbers, *special]),
        special_values=special,
        largest_fraction=largest_fraction(span) if unit == "%" and span else None,
    )


def _from_float32(
    column: Column, thresholds: Iterable[float], codes: list[float]
) -> dict[float, float]:
    """Map each float32 that falls on the wrong side of a threshold to the decimal that it means.

    By the time that an export sees a float32 it is often a double, and only its digits betray it.
    """
    marks = np.array(sorted({*thresholds, *codes}))
    with np.errstate(over="ignore"):
        widened = marks.astype(np.float32).astype(np.float64)
    meant = shortest_decimals(widened, column.float32)
    matters = ((widened >= marks) != (meant >= marks)) | (
        np.isin(meant, codes) & (meant != widened)
    )
    return dict(zip(widened[matters].tolist(), meant[matters].tolist(), strict=True))


def _category_input(model: Model, column: Column) -> CategoryInput:
    spellings = model.schema.spellings(column.name)
    names, loose = column.categories or (), set(spellings.folded.values())
    exact, folded, keys = [], [], {}
    for code, name in enumerate(names):
        keys[name] = _lower_case_forms(name) if code in loose else []
        keys[name] = [key for key in keys[name] if spellings.folded.get(fold(key)) == code]
        folded += keys[name]
        if not keys[name] or name.strip() != name or name in spellings.missing_texts:
            exact.append(name)
            keys[name] = list(dict.fromkeys([name, *keys[name]]))
    by_number = {value: keys[names[code]][0] for value, code in spellings.by_number.items()}
    for value in spellings.missing_numbers:
        by_number.pop(value, None)
    without_codes = Spellings(names, missing_codes=())
    shadowed = [
        text
        for text in spellings.missing_texts
        if fold(text) in spellings.folded or without_codes.code(text) not in (BLANK, UNSEEN)
    ]
    comma = model.schema.read_spec.decimal == ","
    return CategoryInput(column.name, exact, shadowed, folded, by_number, keys, spellings, comma)


def _lower_case_forms(name: str) -> list[str]:
    """List what engines make of a name's usual spellings. Some lower only the letters A to Z."""
    bare = name.strip()
    spelled = bare, bare.upper(), bare.title(), bare.capitalize(), normalize("NFD", bare)
    return list(dict.fromkeys([bare.lower(), *(s.encode().lower().decode() for s in spelled)]))
