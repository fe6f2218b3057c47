"""Deciding what each column holds, and converting it."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags, Floats
from sturdyrules.io.cells import Texts, is_text
from sturdyrules.io.dates import are_dates
from sturdyrules.io.numbers import (
    Numbers,
    find_decimal,
    parse_numbers,
    plain_numbers,
    without_marked,
)
from sturdyrules.io.source import Options, Rows, Source, counted, shown
from sturdyrules.tables.uncertain import is_uncertain

EXACT = 2.0**53  # from here on, a float cannot tell whole numbers apart


class Typed(NamedTuple):
    kind: Literal["number", "category", "date", "uncertain", "ignore"]
    values: Any  # floats, a Categorical, or for dates, the Texts
    remark: str = ""  # what a reader would not assume


class Converter:
    """Converts the columns of one file, under the user's options and the file's decimal mark."""

    def __init__(self, source: Source, options: Options, first: Rows) -> None:
        self.source, self.options = source, options
        self.given = {source.find(name): kind for name, kind in (options.types or {}).items()}
        self.decimal = options.decimal or find_decimal(
            first.cells, options.markers(), source.decimal
        )

    def infer(self, rows: Rows, position: int, *, classes: bool = False) -> Typed:
        """Convert a column to the type that was given or declared, or else that it seems to be."""
        kind = self.given.get(position) or self.source.declared.get(position)
        declared = self.source.categories.get(position, [])
        cells, markers = rows.cells[position], self.options.markers(declared)
        if kind == "ignore":
            return Typed("ignore", None)
        plain = plain_numbers(cells, markers, self.decimal) if kind != "category" else None
        if plain is not None and (kind or not _are_long_codes(plain, cells)):
            return Typed("number", plain)
        texts = Texts.of(cells, markers)
        if holds_uncertain(texts):
            return Typed("uncertain", texts.categorical(texts.values.to_pylist()))
        if kind is None and (pa.types.is_temporal(cells.type) or are_dates(texts)):
            return Typed("date", texts)
        remark = ""
        if kind == "number" or (kind is None and plain is None and _has_figures(texts)):
            numbers = parse_numbers(texts, self.decimal)
            if classes:
                if not (numbers.stray.any() or numbers.absent.any() or numbers.unit):
                    return self._checked(rows, position, texts, numbers)
            elif kind == "number" or _are_measurements(texts, numbers):
                return self._checked(rows, position, texts, numbers)
            elif numbers.stray.any() and texts.counts[numbers.stray].sum() * 2 < texts.counts.sum():
                remark = f"numbers mixed with text such as {_first(texts, numbers.stray)}"
        return Typed("category", texts.categorical(_spellings(texts), declared), remark)

    def numbers(self, rows: Rows, position: int) -> Typed:
        """Convert a column that has to hold numbers."""
        cells, markers = rows.cells[position], self.options.markers()
        if (plain := plain_numbers(cells, markers, self.decimal)) is not None:
            return Typed("number", plain)
        texts = Texts.of(cells, markers)
        if holds_uncertain(texts):
            return Typed("uncertain", texts.categorical(texts.values.to_pylist()))
        return self._checked(rows, position, texts, parse_numbers(texts, self.decimal))

    def _checked(self, rows: Rows, position: int, texts: Texts, numbers: Numbers) -> Typed:
        """Accept a reading as numbers unless it would be a guess."""
        name = self.source.names[position]

        def refuse(values: Flags, problem: str) -> Exception:
            line = rows.lines[np.argmax(texts.spread(values, False))]
            return self.source.error(line, f'column "{name}" has {_first(texts, values)}{problem}')

        if numbers.unsure.any():
            raise refuse(
                numbers.unsure, ", a fraction or thousands. Say --decimal . or --decimal ,"
            )
        if numbers.stray.any() and self.given.get(position) != "number":
            raise refuse(
                numbers.stray,
                f' where a number belongs.\nCorrect it, or give --type "{name}=number" to read '
                "such cells as unknown.",
            )
        remarks = []
        if numbers.unit:
            remarks.append("45% is read as 0.45" if numbers.unit == "%" else f"in {numbers.unit}")
        if (words := numbers.absent | numbers.stray).any():
            n_cells = counted(int(texts.counts[words].sum()), "cell")
            remarks.append(f"{n_cells} such as {_first(texts, words)} read as unknown")
        values = without_marked(np.where(words, np.nan, numbers.values), self.options.markers())
        return Typed("number", texts.spread(values, np.nan), "; ".join(remarks))


def holds_uncertain(texts: Texts) -> bool:
    bracketed = texts.values.filter(pc.starts_with(texts.values, "["))
    return any(map(is_uncertain, bracketed.to_pylist()))


def narrowest(values: Floats) -> Any:
    """Return complete whole numbers as integers."""
    return values.astype(np.int64) if is_whole(values) else values


def is_whole(values: Floats) -> bool:
    return bool(((values == np.rint(values)) & (np.abs(values) < EXACT)).all())


def _are_long_codes(values: Floats, cells: pa.ChunkedArray) -> bool:
    """Tell whether these are strings of more digits than a number can keep."""
    if not is_text(cells) or not np.fmax.reduce(values, initial=0) >= EXACT:
        return False
    return bool(pc.all(pc.ascii_is_decimal(cells.filter(values >= EXACT))).as_py())


def _has_figures(texts: Texts) -> bool:
    """Rule out, cheaply, the columns that are plainly words."""
    return bool(texts.matching("^[^a-z]{0,4}[0-9\uff10-\uff19]").any())


def _are_measurements(texts: Texts, numbers: Numbers) -> bool:
    """Tell numbers with a few slips among them from codes such as 1, 2, 3+ and "more"."""
    counts, read = texts.counts, np.isfinite(numbers.values)
    n_numbers, n_words = int(read.sum()), int(numbers.stray.sum())
    if not n_words:
        if numbers.unit and numbers.unit.isalpha():
            return n_numbers > 2  # 2WD and 4WD are names
        return n_numbers > 0
    strays, figures = counts[numbers.stray].sum(), counts[read].sum()
    if strays <= max(1, 0.02 * figures):
        return bool(figures > 2)
    return bool(n_numbers > max(10, 4 * n_words))


def _spellings(texts: Texts) -> list[str]:
    """Spell true and false one way each. Elsewhere case may matter, as in AA and Aa."""
    values: list[str] = texts.values.to_pylist()
    if len(values) > 6 or not {value.lower() for value in values} <= {"true", "false"}:
        return values
    first = {value.lower(): value for value in reversed(values)}
    return [first[value.lower()] for value in values]


def _first(texts: Texts, flagged: Flags) -> str:
    return shown(texts.values[int(np.argmax(flagged))].as_py())


def as_column(typed: Typed) -> Any:
    """Return what goes into a DataFrame."""
    if typed.kind == "uncertain":
        return pd.array(typed.values, dtype="str")
    return narrowest(typed.values) if typed.kind == "number" else typed.values
