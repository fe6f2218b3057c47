"""Type inference: deciding what each column of a file holds, and converting it."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags, Floats
from sturdyrules.errors import InputError
from sturdyrules.io.cells import EXACT, Texts, as_texts, is_text, plain_numbers
from sturdyrules.io.dates import are_dates, parse_dates
from sturdyrules.io.source import Rows, Source, counted, shown
from sturdyrules.tables.bands import MAX_BANDS, band_order
from sturdyrules.tables.float32 import shortest_decimals
from sturdyrules.tables.numbers import Numbers, flags, parse_numbers
from sturdyrules.tables.schema import ReadSpec
from sturdyrules.tables.spellings import code_numbers
from sturdyrules.tables.uncertain import is_uncertain
from sturdyrules.threads import mapper

MAX_PROBLEMS, MAX_CODES = 20, 32
_HAS_FIGURE = "^([^a-z]{0,5}|[a-z]{3} ?)[0-9\uff10-\uff19]"
_CODE = r"(?-i)^[A-HJ-NP-Z][A-Z]?\d+(\.\d+)?$"  # V57 or E888; an I or an O may be a mistyped digit
_REGIONS = {"AF", "AN", "AS", "EU", "OC", "SA", "APAC", "EMEA", "LATAM"}  # NA is one of them


class Typed(NamedTuple):
    kind: Literal["number", "category", "date", "uncertain", "ignore"]
    values: Any  # floats, a Categorical or durations; for dates, the Texts
    remark: str = ""  # what a reader would not assume
    unit: str = ""


class RawColumn:
    """The cells of one column, and the ways to convert them. `markers` mean a missing value."""

    def __init__(self, source: Source, rows: Rows, at: int, markers: Sequence[str] = ()) -> None:
        self.source, self.field, self.name = source, source.fields[at], source.fields[at].name
        self.cells, self.lines = rows.cells[at], rows.lines
        # A category that the file declares is not missing, unless the user says so.
        by_default = [m for m in source.options.markers if m not in self.field.categories]
        given = [*(source.options.missing_codes or ()), *self.field.codes]
        self.markers = ["", *(markers or by_default), *given]
        self.missing_numbers = code_numbers([*markers, *given])

    @cached_property
    def texts(self) -> Texts:
        markers = [*self.markers, *(f"{code:.1f}" for code in self.missing_numbers)]
        texts = Texts.of(self.cells, markers)
        values = texts.values.to_pylist() if len(texts.values) <= 6 else []
        if len(values) > 1 and set(values) <= _REGIONS and self.source.options.unknown is None:
            return Texts.of(self.cells, set(markers) - {"NA"})
        if values and {value.lower() for value in values} <= {"true", "false"}:
            first = {value.lower(): value for value in reversed(values)}  # elsewhere, case matters
            return texts.respelled(pa.array([first[value.lower()] for value in values]))
        return texts

    def infer(self) -> Typed:
        """Convert to the type that was given or declared, or else that the cells seem to be."""
        kind, remark = self.field.kind, ""
        if kind == "ignore":
            return Typed("ignore", None)
        if kind == "number":
            return self.numbers(coerce=self.field.given)
        plain = None if kind else self._plain()
        if plain is not None and not _are_codes(plain, self.cells):
            return Typed("number", plain)
        if kind is None and pa.types.is_duration(self.cells.type):
            return Typed("date", self.cells.to_pandas().array)
        if holds_uncertain(texts := self.texts):
            return Typed("uncertain", texts.categorical())
        if kind is None and (pa.types.is_temporal(self.cells.type) or are_dates(texts)):
            return Typed("date", texts)
        if kind is None and plain is None and texts.matching(_HAS_FIGURE).any():
            numbers = parse_numbers(texts.values, self.source.decimal)
            if _are_measurements(texts, numbers):
                return self._checked(numbers, coerce=False)
            if 0 < texts.counts[numbers.stray].sum() < texts.counts.sum() / 2:
                remark = f"numbers mixed with text such as {self._first(numbers.stray)}"
        if not self.field.ordered and (bands := _bands(texts)):
            return Typed("category", texts.categorical(bands, ordered=True))
        values = texts.categorical(self.field.categories, ordered=self.field.ordered)
        return Typed("category", values, remark)

    def numbers(self, *, coerce: bool, unit: str = "") -> Typed:
        """Convert a column that has to hold numbers. With `coerce`, any word in it is missing."""
        if (plain := self._plain()) is not None:
            return Typed("number", plain)
        if holds_uncertain(self.texts):
            return Typed("uncertain", self.texts.categorical())
        digits = pc.replace_substring_regex(self.texts.values, "(?i)^true$", "1")
        digits = pc.replace_substring_regex(digits, "(?i)^false$", "0")
        return self._checked(parse_numbers(digits, self.source.decimal, unit), coerce=coerce)

    def _plain(self) -> Any:
        values = plain_numbers(self.cells, self.markers, self.source.decimal)
        if values is not None and self.cells.type == pa.float32():
            return self._without_codes(shortest_decimals(values)).astype(np.float32)
        return None if values is None else self._without_codes(values)

    def _without_codes(self, values: Floats) -> Floats:
        codes = self.missing_numbers
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def _checked(self, numbers: Numbers, *, coerce: bool) -> Typed:
        """Accept a reading as numbers unless it would be a guess."""
        unit, words = numbers.unit, numbers.absent | numbers.stray
        if numbers.unsure.any():
            fix = "Say --decimal . or --decimal ,"
            raise self._error(numbers.unsure, f", a fraction or thousands. {fix}")
        if numbers.stray.any() and not coerce:
            wanted = f"a number in {unit}" if unit else "a number"
            fix = f'Correct it, or give --type "{self.name}=number" to read such cells as missing'
            fix += f', or --type "{self.name}=category".'
            raise self._error(numbers.stray, f" where {wanted} belongs.\n{fix}")
        remarks = ["45% is read as 0.45" if unit == "%" else f"in {unit}"] if unit else []
        for flagged, reading in ((words, "missing"), (numbers.beyond, "just beyond the limit")):
            if flagged.any():
                cells = counted(int(self.texts.counts[flagged].sum()), "cell")
                remarks.append(f"{cells} such as {self._first(flagged)} read as {reading}")
        values = self._without_codes(np.where(words, np.nan, numbers.values))
        return Typed("number", self.texts.spread(values, np.nan), "; ".join(remarks), unit)

    def _first(self, flagged: Flags) -> str:
        return shown(self.texts.values[int(np.argmax(flagged))].as_py())

    def _error(self, flagged: Flags, problem: str) -> InputError:
        line = self.lines[np.argmax(self.texts.spread(flagged, False))]
        return self.source.error(line, f'column "{self.name}" has {self._first(flagged)}{problem}')


def read_spec(source: Source, typed: Mapping[RawColumn, Typed]) -> ReadSpec:
    """Record how some columns were read, for a model to keep."""
    decimal = source.decimal or source.shown_decimal
    return ReadSpec(
        missing_codes=source.options.missing_codes,
        column_codes={c.name: c.field.codes for c in typed if c.field.codes},
        units={c.name: column.unit for c, column in typed.items() if column.unit},
        coerced=tuple(c.name for c in typed if c.field.given and c.field.kind == "number"),
        decimal=decimal,
        decimal_forced={source.implied_decimal, decimal} == {".", ","},
        file_columns=tuple(source.names) if source.options.columns or not source.named else None,
    )


def convert_all(
    convert: Callable[[RawColumn], Typed], columns: Sequence[RawColumn]
) -> dict[RawColumn, Typed]:
    """Convert some columns. If any are refused, one error names them all."""

    def attempt(column: RawColumn) -> Typed | str:
        try:
            return convert(column)
        except InputError as error:
            return str(error)

    with mapper(pa.cpu_count(), worthwhile=any(len(c.lines) > 20_000 for c in columns)) as each:
        results = list(each(attempt, columns))
    if problems := [result for result in results if isinstance(result, str)]:
        more = [f"... and {len(problems) - MAX_PROBLEMS:,} more."] * (len(problems) > MAX_PROBLEMS)
        raise InputError("\n".join(problems[:MAX_PROBLEMS] + more))
    return {c: typed for c, typed in zip(columns, results, strict=True) if isinstance(typed, Typed)}


def as_texts_or_missing(cells: pd.Series) -> pd.Series:
    """Convert to text. Before pandas 3, `astype` alone would write a missing cell as "nan"."""
    return cells.astype("str").where(cells.notna())


def as_column(name: str, typed: Typed) -> Any:
    """Return what goes into a DataFrame. Complete whole numbers become integers."""
    if isinstance(typed.values, Texts):
        return parse_dates(name, typed.values)
    if typed.kind == "uncertain":
        return as_texts_or_missing(pd.Series(typed.values)).array
    whole = typed.kind == "number" and is_whole(typed.values[:100]) and is_whole(typed.values)
    return typed.values.astype(np.int64) if whole else typed.values


def holds_uncertain(texts: Texts) -> bool:
    bracketed = texts.values.filter(pc.starts_with(texts.values, "["))
    return any(map(is_uncertain, bracketed.to_pylist()))


def is_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all() and np.abs(values).max(initial=0) < EXACT)


def _bands(texts: Texts) -> list[str] | None:
    return band_order(texts.values.to_pylist()) if len(texts.values) <= MAX_BANDS else None


def _are_codes(values: Floats, cells: pa.ChunkedArray) -> bool:
    """Tell whether numbers would merge these digits: they are too many, or differ as 08 and 8."""
    if np.fmax.reduce(values, initial=0) >= EXACT and not pa.types.is_floating(cells.type):
        return bool(pc.all(pc.ascii_is_decimal(as_texts(cells).filter(values >= EXACT))).as_py())
    if (
        not is_text(cells)
        or not flags(pc.match_substring_regex(as_texts(cells[:1000]), r"^0\d+$")).any()
    ):
        return False
    texts = [text for text in as_texts(cells).unique().drop_null().to_pylist() if text.isdecimal()]
    # Among many values, 05 beside 5 is more likely a measurement typed in two ways.
    texts = texts if len(texts) <= MAX_CODES else [text for text in texts if text[0] == "0" != text]
    return len(texts) > len(set(map(int, texts)))


def _are_measurements(texts: Texts, numbers: Numbers) -> bool:
    """Tell numbers with a few slips among them from codes such as 1, 2, 3+ and "more"."""
    counts, read = texts.counts, np.isfinite(numbers.values) & ~numbers.beyond
    n_numbers, n_words = int(read.sum()), int(numbers.stray.sum())
    if re.fullmatch("x+|st|nd|rd|th", numbers.unit.lower()):  # 606xx and 4th are names
        return False
    if not n_words:  # 2WD and 4WD are names; <5 and >5 are bands
        return n_numbers > (2 if numbers.unit.isalpha() or numbers.beyond.any() else 0)
    if texts.matching(_CODE)[numbers.stray].all() or (n_numbers <= 20 and _bands(texts)):
        return False
    strays, figures = counts[numbers.stray].sum(), counts[read].sum()
    return bool(
        figures > 2 if strays <= max(1, 0.02 * figures) else n_numbers > max(10, 4 * n_words)
    )
