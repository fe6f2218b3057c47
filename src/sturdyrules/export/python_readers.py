"""The cell readers that `to_python` copies into each module that it writes.

They must stand alone, so they import nothing from this package. All below the imports is copied.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from math import inf, isnan, nan
from typing import Any
from unicodedata import normalize
from warnings import warn


class _Number:
    """Reads a cell as a float, which is NaN if it is missing. No comparison with NaN is true."""

    def __init__(
        self,
        name: str,
        missing_words: Collection[str] | None,  # None: any word
        changes: Mapping[float, float] | None = None,  # missing-value codes, and float32 values
        replacements: Sequence[tuple[str, str]] = (),  # these take out a unit or a decimal comma
        largest_fraction: float = inf,  # of percentages: a larger number has lost its % sign
        special_values: Collection[float] = (),
    ) -> None:
        self.name, self.missing_words = name, missing_words
        self.changes, self.replacements = changes or {}, replacements
        self.limit, self.special_values = largest_fraction, special_values

    def read(self, cell: Any) -> float:
        value = cell
        if type(cell) is not float:
            if cell is None:
                return nan
            value = float(cell) if type(cell) is int else self._parse(cell)
        if self.changes:
            value = self.changes.get(value, value)
        if abs(value) >= self.limit:
            self._check_size(cell, value)
        return value

    def _check_size(self, cell: object, value: float) -> None:
        if abs(value) == inf:
            raise ValueError(f'column "{self.name}" holds infinity')
        if abs(value) > self.limit and "%" not in str(cell) and value not in self.special_values:
            raise ValueError(f'column "{self.name}" holds percentages: write {cell}% or a fraction')

    def _parse(self, cell: object) -> float:
        text = digits = str(cell).strip().lower()
        if text in ("true", "false"):
            return float(text == "true")
        decimal_point = re.fullmatch(r"[-+]?(\d+\.(?!\d{3}$)|0\.)\d+(e[-+]?\d+)?", text)
        if isinstance(cell, str) and not decimal_point:
            for old, new in self.replacements:
                digits = digits.replace(old, new)
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", digits):
            return float(digits)
        if self.missing_words is None or text in self.missing_words:
            return nan
        raise ValueError(f'column "{self.name}" should hold numbers, but has "{text}"')


class _Category:
    """Reads a cell as a category, or as None if it is blank or was not seen in training."""

    def __init__(
        self,
        categories: Sequence[str],
        missing_texts: Collection[str],
        missing_numbers: Collection[float] = (),
        by_number: Mapping[float, str] | None = None,
    ) -> None:
        self.exact, self.by_number = set(categories), by_number or {}
        self.missing_texts, self.missing_numbers = missing_texts, missing_numbers
        self.folded: dict[str, Any] = {}
        for name in categories:  # letter case is ignored, unless it tells two categories apart
            self.folded[_fold(name)] = None if _fold(name) in self.folded else name

    def read(self, cell: Any) -> Any:
        if cell in self.exact:
            return cell
        if cell is None or (type(cell) is float and isnan(cell)):
            return None
        return self._look_up(cell)[0]

    def is_blank(self, cell: Any) -> Any:
        """Return True or False, or None for a category that was not seen in training."""
        category, blank = self._look_up(cell)
        return False if category is not None else blank or None

    def _look_up(self, cell: Any) -> tuple[Any, bool]:
        text = str(cell)
        if not isinstance(cell, str):
            if text in ("None", "nan", "NaN", "<NA>", "NaT"):
                return None, True
            text = text.removesuffix(".0")
        if text in self.exact:
            return text, False
        if text.strip() in self.missing_texts:
            return None, True
        text = _fold(text)
        if self.folded.get(text) is not None:
            return self.folded[text], False
        text = {"false": "0", "true": "1"}.get(text, text)
        if not re.fullmatch(r"[-+]?(?=.{1,16}$)(\d{1,15}(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)", text):
            return None, False
        value = float(text.replace(",", "."))
        return self.by_number.get(value), value in self.missing_numbers


def _fold(text: str) -> str:
    return normalize("NFC", text).strip().casefold()


def _respelled(row: Mapping[Any, Any], names: Collection[str]) -> Mapping[Any, Any]:
    """Find columns that the row spells in another letter case, or with spaces around them."""
    others = {_fold(str(key)): row[key] for key in row if key not in names}
    if not others:
        return row
    row = {**{name: others[_fold(name)] for name in names if _fold(name) in others}, **row}
    absent = sorted(name for name in names if name not in row)
    if absent and others.keys() - set(map(_fold, names)):  # one of those may be misspelled
        warn(f"Columns that are absent count as missing: {absent}", stacklevel=4)
    return row
