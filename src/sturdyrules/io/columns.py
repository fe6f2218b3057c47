"""Type inference: deciding what each column of a file holds, and converting it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags, Floats
from sturdyrules.errors import InputError
from sturdyrules.io.cells import Texts, find_decimal, is_text, plain_numbers
from sturdyrules.io.dates import are_dates
from sturdyrules.io.source import Options, Rows, Source, counted, shown
from sturdyrules.tables.bands import MAX_BANDS, band_order
from sturdyrules.tables.float32 import shortest_decimals
from sturdyrules.tables.numbers import Numbers, parse_numbers
from sturdyrules.tables.schema import ReadSpec
from sturdyrules.tables.spellings import code_numbers
from sturdyrules.tables.thousands import Ambiguous, find_ambiguous
from sturdyrules.tables.uncertain import is_uncertain

EXACT = 2.0**53  # from here on, a float cannot tell whole numbers apart
MAX_PROBLEMS, MAX_CODES = 20, 32
_CODE = r"(?-i)^[A-HJ-NP-Z][A-Z]?\d+(\.\d+)?$"  # V57 or E888; an I or an O may be a mistyped digit


class Typed(NamedTuple):
    kind: Literal["number", "category", "date", "uncertain", "ignore"]
    values: Any  # floats, a Categorical, or for dates, the Texts
    remark: str = ""  # what a reader would not assume
    unit: str = ""


class Converter:
    """Converts the columns of one file, under the user's options and the file's decimal mark."""

    def __init__(
        self, source: Source, options: Options, first: Rows, trained: ReadSpec | None = None
    ) -> None:
        self.source, self.options = source, options
        self.given = {source.find(name): kind for name, kind in (options.types or {}).items()}
        self.codes = {position: list(codes) for position, codes in source.missing.items()}
        for name, code in options.codes():
            if name is not None:
                self.codes.setdefault(source.find(name), []).append(code)
        # The mark that was forced on one text file is forced on the next, unless it shows another.
        forced = trained and trained.decimal_forced and source.place == "line"
        implied = None if forced else source.decimal
        found = options.decimal or find_decimal(first.cells, options.markers(), implied)
        self.decimal = found or (trained.decimal if trained else None)
        self._first = first.cells

    def markers(self, position: int) -> list[str]:
        """Return the cells that mean a missing value in a column."""
        declared = self.source.categories.get(position, ())
        return [*self.options.markers(declared), *self.codes.get(position, ())]

    def infer_all(self, rows: Rows, positions: Sequence[int]) -> list[Typed]:
        return convert_all(lambda position: self.infer(rows, position), positions, len(rows.lines))

    def read_spec(self, columns: Mapping[int, Typed]) -> ReadSpec:
        """Record how some columns were read, for a model to keep."""
        names, headerless = self.source.names, self.options.columns or not self.source.named
        decimal = self.decimal or self.shown_decimal()
        return ReadSpec(
            missing_codes=self.options.missing_codes(),
            column_codes={names[j]: tuple(self.codes[j]) for j in columns if j in self.codes},
            units={names[j]: column.unit for j, column in columns.items() if column.unit},
            coerced=tuple(names[j] for j in columns if self.given.get(j) == "number"),
            decimal=decimal,
            decimal_forced={self.source.decimal, decimal} == {".", ","},
            file_columns=tuple(names) if headerless else None,
        )

    def shown_decimal(self) -> str | None:
        """Return the mark that was given or that the cells show, whatever the format implies."""
        return self.options.decimal or find_decimal(self._first, self.options.markers(), None)

    def ambiguous(self, rows: Rows, columns: Sequence[Typed]) -> dict[str, Ambiguous]:
        """Describe the numbers of a text file that only its format's decimal mark decided."""
        if self.source.place != "line" or self.decimal != "." or self.shown_decimal():
            return {}
        found = {
            self.source.names[j]: find_ambiguous(rows.cells[j], column.values)
            for j, column in enumerate(columns)
            if column.kind == "number"
        }
        return {name: column for name, column in found.items() if column}

    def infer(self, rows: Rows, position: int) -> Typed:
        """Convert a column to the type that was given or declared, or else that it seems to be."""
        kind = self.given.get(position) or self.source.declared.get(position)
        cells, markers = rows.cells[position], self.markers(position)
        if kind == "ignore":
            return Typed("ignore", None)
        if kind == "number":
            return self.numbers(rows, position, markers, coerce=position in self.given)
        plain = None if kind else self._plain(cells, markers)
        if plain is not None and not _are_codes(plain, cells):
            return Typed("number", plain)
        texts = self.texts(rows, position)
        if holds_uncertain(texts):
            return Typed("uncertain", texts.categorical())
        if kind is None and (pa.types.is_temporal(cells.type) or are_dates(texts)):
            return Typed("date", texts)
        remark = ""
        if (
            kind is None
            and plain is None
            and texts.matching("^([^a-z]{0,5}|[a-z]{3} ?)[0-9\uff10-\uff19]").any()
        ):
            numbers = parse_numbers(texts.values, self.decimal)
            if _are_measurements(texts, numbers):
                return self._checked(rows, position, texts, numbers, markers, coerce=False)
            if numbers.stray.any() and texts.counts[numbers.stray].sum() * 2 < texts.counts.sum():
                remark = f"numbers mixed with text such as {_first(texts, numbers.stray)}"
        spellings, ordered = _spellings(texts), position in self.source.ordered
        if not ordered and (bands := band_order(set(spellings))):
            return Typed("category", texts.categorical(spellings, bands, ordered=True))
        order = self.source.categories.get(position, ())
        return Typed("category", texts.categorical(spellings, order, ordered=ordered), remark)

    def classes(self, rows: Rows, position: int) -> Typed:
        """Convert the target. Labels become numbers only where that keeps their spelling."""
        texts = self.texts(rows, position)
        numbers = parse_numbers(texts.values, self.decimal)
        worded = numbers.unit or numbers.beyond.any() or not np.isfinite(numbers.values).all()
        respelled = texts.matching(r"^(\+|0\d)|^\d{16}").any()
        named = (worded or respelled) and self.given.get(position) in (None, "category")
        if named and not are_dates(texts) and not holds_uncertain(texts):
            return Typed("category", texts.categorical(_spellings(texts)))
        typed = self.infer(rows, position)
        if typed.kind == "number" and not texts.matching(r"\.0$").all():
            return typed._replace(values=as_column(typed))
        return typed

    def texts(self, rows: Rows, position: int) -> Texts:
        cells, markers = rows.cells[position], self.markers(position)
        texts = Texts.of(cells, [*markers, *(f"{code:.1f}" for code in code_numbers(markers))])
        by_default = self.options.missing_codes() is None and position not in self.codes
        if by_default and len(texts.values) > 1 and texts.codes.min() < 0:
            # Beside EU and AS, and with no other sign of a missing value, NA is North America.
            two_letters = texts.matching("(?-i)^[A-Z]{2}$").all()
            if two_letters and (kept := Texts.of(cells, set(markers) - {"NA"})).codes.min() >= 0:
                return kept
        return texts

    def numbers(
        self, rows: Rows, position: int, markers: list[str], *, coerce: bool, unit: str = ""
    ) -> Typed:
        """Convert a column that has to hold numbers. With `coerce`, any word in it is missing."""
        if (plain := self._plain(rows.cells[position], markers)) is not None:
            return Typed("number", plain)
        texts = Texts.of(rows.cells[position], markers)
        if holds_uncertain(texts):
            return Typed("uncertain", texts.categorical())
        digits = pc.replace_substring_regex(texts.values, "(?i)^true$", "1")
        digits = pc.replace_substring_regex(digits, "(?i)^false$", "0")
        numbers = parse_numbers(digits, self.decimal, unit)
        return self._checked(rows, position, texts, numbers, markers, coerce=coerce)

    def _plain(self, cells: pa.ChunkedArray, markers: list[str]) -> Any:
        values = plain_numbers(cells, markers, self.decimal)
        if values is not None and cells.type == pa.float32():
            return _without_codes(shortest_decimals(values), markers).astype(np.float32)
        return None if values is None else _without_codes(values, markers)

    def _checked(
        self, rows: Rows, at: int, texts: Texts, numbers: Numbers, markers: list[str], coerce: bool
    ) -> Typed:
        """Accept a reading as numbers unless it would be a guess."""
        name, unit = self.source.names[at], numbers.unit

        def refuse(values: Flags, problem: str) -> Exception:
            line = rows.lines[np.argmax(texts.spread(values, False))]
            return self.source.error(line, f'column "{name}" has {_first(texts, values)}{problem}')

        def cells(values: Flags) -> str:
            n_cells = int(texts.counts[values].sum())
            return f"{counted(n_cells, 'cell')} such as {_first(texts, values)}"

        if numbers.unsure.any():
            raise refuse(
                numbers.unsure, ", a fraction or thousands. Say --decimal . or --decimal ,"
            )
        if numbers.stray.any() and not coerce:
            fix = f'Correct it, or give --type "{name}=number" to read such cells as missing.'
            raise refuse(
                numbers.stray, f" where a number{f' in {unit}' * bool(unit)} belongs.\n{fix}"
            )
        remarks = ["45% is read as 0.45" if unit == "%" else f"in {unit}"] if unit else []
        if (words := numbers.absent | numbers.stray).any():
            remarks.append(f"{cells(words)} read as missing")
        if numbers.beyond.any():
            remarks.append(f"{cells(numbers.beyond)} read as just beyond the limit")
        values = _without_codes(np.where(words, np.nan, numbers.values), markers)
        return Typed("number", texts.spread(values, np.nan), "; ".join(remarks), unit)


def convert_all(convert: Callable[[int], Typed], keys: Collection[int], n_rows: int) -> list[Typed]:
    """Convert some columns. If any are refused, one error names them all."""
    problems: dict[int, str] = {}

    def attempt(key: int) -> Typed:
        try:
            return convert(key)
        except InputError as error:
            problems[key] = str(error)
            return Typed("ignore", None)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow releases the GIL
        columns = list((pool.map if n_rows > 20_000 else map)(attempt, keys))
    if listed := [problems[key] for key in sorted(problems)]:
        more = [f"... and {len(listed) - MAX_PROBLEMS:,} more."] * (len(listed) > MAX_PROBLEMS)
        raise InputError("\n".join(listed[:MAX_PROBLEMS] + more))
    return columns


def as_column(typed: Typed) -> Any:
    """Return what goes into a DataFrame. Complete whole numbers become integers."""
    if typed.kind == "uncertain":
        return pd.array(typed.values, dtype="str")
    whole = typed.kind == "number" and is_whole(typed.values[:100]) and is_whole(typed.values)
    return typed.values.astype(np.int64) if whole else typed.values


def holds_uncertain(texts: Texts) -> bool:
    bracketed = texts.values.filter(pc.starts_with(texts.values, "["))
    return any(map(is_uncertain, bracketed.to_pylist()))


def is_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all() and np.abs(values).max(initial=0) < EXACT)


def _without_codes(values: Floats, markers: Collection[str]) -> Floats:
    codes = code_numbers(markers)
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _are_codes(values: Floats, cells: pa.ChunkedArray) -> bool:
    """Tell whether numbers would merge these digits: they are too many, or differ as 08 and 8."""
    if not is_text(cells):
        return False
    if np.fmax.reduce(values, initial=0) >= EXACT:
        return bool(pc.all(pc.ascii_is_decimal(cells.filter(values >= EXACT))).as_py())
    if not pc.any(pc.match_substring_regex(cells[:1000], r"^0\d+$")).as_py():
        return False
    texts = [text for text in cells.unique().drop_null().to_pylist() if text.isdecimal()]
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
    if texts.matching(_CODE)[numbers.stray].all():
        return False
    if len(counts) <= MAX_BANDS and n_numbers <= 20 and band_order(texts.values.to_pylist()):
        return False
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
