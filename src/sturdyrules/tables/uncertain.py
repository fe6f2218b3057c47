"""Cells that hold a distribution: how they are written, averaged and encoded.

    [36.5..37.5]          pd.Interval(36.5, 37.5)     anywhere in the interval, evenly
    [37+-0.5] or [37±0.5]                             a Gaussian cut off at two sigma = 0.5
    [36.8 37.1 37.0]      [36.8, 37.1, 37.0]          repeated measurements
    [red=0.7 blue=0.3]    {"red": 0.7, "blue": 0.3}   probabilities by value

The brackets keep a spreadsheet from reading a cell as a date or a formula.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from sturdyrules.arrays import Codes, Flags, Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.tables import frames
from sturdyrules.tables.alignment import align
from sturdyrules.tables.encoding import Sources, only_row
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.table import Column, Examples, Schema, Table
from sturdyrules.tables.tally import InputTally

_NUMBER = r"[-+]?(?:\d++(?:\.(?!\.)\d*+)?|\.\d++)(?:[eE][-+]?\d++)?"
# Commas are let through here so that [1,5..2,5] is refused instead of becoming a category.
_RANGE = re.compile(rf"((?:-?\d++,)*{_NUMBER}) *(\.\.|±|\+/?-) *((?:-?\d++,)*{_NUMBER})")
_REPEATS = re.compile(rf"{_NUMBER}(?: +{_NUMBER})+")
_SHARE = re.compile(rf"= *({_NUMBER})(?: +|$)")
_OBJECTS = (pd.Interval, list, np.ndarray, Mapping)
ROUNDING = 0.02  # how far from 1 the probabilities in a cell may sum, as thirds typed .33 do


@dataclass(frozen=True)
class UncertainTable(Table):
    """`values` holds means and likeliest categories; some cells have a distribution as well.

    `spread_of[column, row]` is -1 for an exact cell. Otherwise, with that number as s, the cell
    is a mixture of `pieces[starts[s]:starts[s + 1]]`, each (low, high, share, is Gaussian).
    A measurement or a category's position has low = high; an unseen category has NaN.
    """

    spread_of: Codes
    starts: Ints
    pieces: Floats

    def take(self, rows: Ints | slice) -> Self:
        return replace(super().take(rows), spread_of=np.ascontiguousarray(self.spread_of[:, rows]))

    def hide(self, cells: Flags) -> Self:
        spread_of = np.ascontiguousarray(np.where(cells, -1, self.spread_of))
        return replace(super().hide(cells), spread_of=spread_of)


@dataclass(frozen=True)
class UncertainExamples(UncertainTable, Examples):
    pass


class _Range(NamedTuple):
    low: float
    high: float
    gaussian: bool


_Cell = _Range | dict[str, float]  # a dict gives each possible value, as text, its probability


class _Parsed(NamedTuple):
    """A column with uncertain cells, as its distinct cells and each row's place among them."""

    name: str
    cells: list[_Cell]
    codes: Ints  # -1 is missing
    numeric: bool


def is_uncertain(text: str) -> bool:
    """Tell whether a cell's text is in the notation above."""
    text = text.strip()
    if not (text.startswith("[") and text.endswith("]")):
        return False
    inner = text[1:-1].strip()
    if _RANGE.fullmatch(inner) or _REPEATS.fullmatch(inner):
        return True
    *pairs, rest = _SHARE.split(inner)
    return not rest and (len(pairs) > 2 or (len(pairs) == 2 and float(pairs[1]) == 1))


def has_uncertain_cells(series: "pd.Series[Any]") -> bool:
    """Tell whether any cell is uncertain. The bins that `pd.cut` makes are ordinary categories."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return any(isinstance(c, str) and is_uncertain(c) for c in dtype.categories.tolist())
    if dtype.kind not in "OU":
        return False
    if infer_dtype(series) == "string":
        return any(map(is_uncertain, series[series.str.contains("[", regex=False, na=False)]))
    return any(map(_is_uncertain_cell, series.tolist()))


def averaged(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace each uncertain cell by its mean, or by its likeliest category."""
    return _averaged(frame, _parse_columns(frame))


def to_examples(frame: pd.DataFrame, y: "pd.Series[Any]") -> Examples:
    """Encode training rows, keeping the distributions of any uncertain cells."""
    parsed = _parse_columns(frame)
    means = _averaged(frame, parsed)
    examples = frames.to_examples(means, y)
    if not parsed:
        return examples
    columns = list(examples.schema.columns)
    for position, column in parsed.items():
        if not column.numeric:  # a category that is never the likeliest still counts
            names = {name for cell in column.cells if isinstance(cell, dict) for name in cell}
            columns[position] = Column(columns[position].name, tuple(sorted(names)))
        else:
            columns[position] = Column(columns[position].name)
    schema = Schema(tuple(columns), examples.schema.by_position, examples.schema.read_spec)
    table = _with_spreads(frames.encode(means, schema), parsed)
    return UncertainExamples(**vars(table), target=examples.target, labels=examples.labels)


def encode(
    frame: pd.DataFrame,
    schema: Schema,
    sources: Sources | None = None,
    tally: InputTally | None = None,
) -> Table:
    """Encode rows as `encoding.encode` does, keeping the distributions of any uncertain cells."""
    sources = align(frame, schema, range(len(schema.columns))) if sources is None else sources
    places = {position: source for position, source in enumerate(sources) if source is not None}
    if row := only_row(frame, sources):
        places = {j: source for j, source in places.items() if _is_uncertain_cell(row[source])}
    parsed = {
        position: _parse_column(cells, schema.columns[position].numeric)
        for position, source in places.items()
        if has_uncertain_cells(cells := frame.iloc[:, source])
    }
    means = _averaged(frame, {places[position]: column for position, column in parsed.items()})
    table = frames.encode(means, schema, sources, tally)
    return _with_spreads(table, parsed) if parsed else table


def _is_uncertain_cell(cell: object) -> bool:
    return is_uncertain(cell) if isinstance(cell, str) else isinstance(cell, _OBJECTS)


def _averaged(frame: pd.DataFrame, parsed: dict[int, _Parsed]) -> pd.DataFrame:
    frame = frame.copy(deep=False) if parsed else frame
    for position, column in parsed.items():
        if column.numeric:
            spreads = (_pieces(cell, Column(column.name)) for cell in column.cells)
            means = [sum((a / 2 + b / 2) * share for a, b, share, _ in s) for s in spreads]
            frame.isetitem(position, np.array([*means, np.nan])[column.codes])
        else:
            likeliest = [max(c, key=c.__getitem__) for c in column.cells if isinstance(c, dict)]
            frame.isetitem(position, np.array([*likeliest, None], dtype=object)[column.codes])
    return frame


def _with_spreads(table: Table, parsed: dict[int, _Parsed]) -> UncertainTable:
    spread_of = np.full(table.values.shape, -1, np.int32)
    starts = [0]
    pieces: list[tuple[float, float, float, bool]] = []
    for position, column in parsed.items():
        numbers = np.full(len(column.cells) + 1, -1)
        for code, cell in enumerate(column.cells):
            if isinstance(cell, _Range) or len(cell) > 1:
                numbers[code] = len(starts) - 1
                pieces += _pieces(cell, table.schema.columns[position])
                starts.append(len(pieces))
        spread_of[position] = numbers[column.codes]
        # Where only the likeliest category is unseen, the cell still tells something.
        for row in np.flatnonzero(np.isnan(table.values[position]) & (spread_of[position] >= 0)):
            spread = spread_of[position, row]
            seen = [p for p in pieces[starts[spread] : starts[spread + 1]] if not math.isnan(p[0])]
            table.values[position, row] = max(seen, key=lambda p: p[2])[0] if seen else np.nan
    flat = np.array(pieces, np.float64).reshape(-1, 4)
    return UncertainTable(**vars(table), spread_of=spread_of, starts=np.array(starts), pieces=flat)


def _pieces(cell: _Cell, column: Column) -> list[tuple[float, float, float, bool]]:
    if isinstance(cell, _Range):
        return [(cell.low, cell.high, 1.0, cell.gaussian)]
    if column.categories is None:
        points = list(map(float, cell))
    else:
        points = [np.nan if code < 0 else code for code in match(cell, column.categories)]
    return [(at, at, share, False) for at, share in zip(points, cell.values(), strict=True)]


def _parse_columns(frame: pd.DataFrame) -> dict[int, _Parsed]:
    columns = enumerate(series for _, series in frame.items())
    return {j: _parse_column(series) for j, series in columns if has_uncertain_cells(series)}


def _parse_column(series: "pd.Series[Any]", numeric: bool | None = None) -> _Parsed:
    """Read a column as numbers or as categories; if not told which, as its uncertain cells say."""
    if series.dtype == object or isinstance(series.dtype, pd.ArrowDtype):  # lists do not hash
        codes, distinct = np.where(series.isna(), -1, np.arange(len(series))), series.tolist()
    else:
        codes, found = series.factorize()
        distinct = found.tolist()
    cells: list[_Cell] = []
    kept, sources = np.full(len(distinct) + 1, -1), []
    for code in np.unique(codes[codes >= 0]).tolist():
        try:
            cell = _parse(distinct[code])
        except (ValueError, TypeError) as error:
            raise InputError(f'column "{series.name}" has "{distinct[code]}": {error}') from None
        if cell:
            kept[code] = len(cells)
            cells.append(cell)
            sources.append(distinct[code])
    numbers = [isinstance(cell, _Range) or all(map(_is_number, cell)) for cell in cells]
    if numeric is None:
        numeric = all(numbers) or any(
            number and (isinstance(cell, _Range) or len(cell) > 1) and not _by_value(source)
            for number, cell, source in zip(numbers, cells, sources, strict=True)
        )
    for number, cell, source in zip(numbers, cells, sources, strict=True):
        if not number if numeric else isinstance(cell, _Range):
            kind = "numbers" if numeric else "categories"
            raise InputError(f'column "{series.name}" should hold {kind}, but has "{source}"')
    return _Parsed(str(series.name), cells, kept[codes], numeric)


def _parse(cell: Any) -> _Cell:
    """Read one cell, exact or not. A missing one has no possible values."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        inner = cell.strip()[1:].removesuffix("]").strip()
        if is_uncertain(cell):
            return _parse_text(inner)
        if not _is_number(inner):  # among repeated measurements, some rows have only one
            raise ValueError("write [1..2], [1.5+-0.5], [1 2 2] or [red=0.7 blue=0.3]")
        cell = inner
    if isinstance(cell, pd.Interval):
        return _range(float(cell.left), float(cell.right), gaussian=False)
    if isinstance(cell, Mapping):
        return _shares([(as_text(value), float(share)) for value, share in cell.items()])
    observed = cell if isinstance(cell, list | np.ndarray) else [cell]
    texts = [as_text(value) for value in observed if not pd.isna(value)]
    texts = [text for text in texts if text.strip() not in ("", "?")]
    return {text: uses / len(texts) for text, uses in Counter(texts).items()}


def _parse_text(inner: str) -> _Cell:
    if found := _RANGE.fullmatch(inner):
        if "," in inner or "..." in inner:  # [0...5] could end at 5 or at .5
            raise ValueError("write numbers with a decimal point and no commas, as in [0.5..2]")
        first, second = float(found[1]), float(found[3])
        if found[2] == "..":
            return _range(first, second, gaussian=False)
        return _range(first - second, first + second, gaussian=True)
    if _REPEATS.fullmatch(inner):
        return _parse(inner.split())
    parts = _SHARE.split(inner)
    pairs = zip(parts[::2], parts[1::2], strict=False)
    return _shares([(name.strip(), float(share)) for name, share in pairs])


def _range(low: float, high: float, *, gaussian: bool) -> _Cell:
    if not 0 <= high - low < math.inf:
        raise ValueError("an interval must be finite and run from low to high")
    return _Range(low, high, gaussian) if low < high else {repr(low): 1.0}


def _shares(pairs: list[tuple[str, float]]) -> dict[str, float]:
    total = sum(share for _, share in pairs)
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a value is listed twice")
    if any(share < 0 for _, share in pairs) or not abs(total - 1) <= ROUNDING:
        raise ValueError("probabilities must be zero or more, and add up to 1")
    return {value: share / total for value, share in pairs if share}


def _by_value(cell: object) -> bool:
    return isinstance(cell, Mapping) or (isinstance(cell, str) and "=" in cell)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(_NUMBER, text.strip())) and math.isfinite(float(text))
