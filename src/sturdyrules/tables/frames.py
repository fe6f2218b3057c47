"""DataFrames to tables: finding a schema in training, and holding later rows to it."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.table import Column, Examples, Schema, Table, Target

MAX_CLASSES = 1000
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}


def to_examples(frame: pd.DataFrame, y: "pd.Series[Any]") -> Examples:
    """Encode training rows and their classes, under the schema that the rows imply."""
    if len(frame) != len(y):
        raise InputError(f"there are {len(frame)} rows but {len(y)} classes for them")
    table = encode(frame, infer_schema(frame))
    return Examples(table.schema, table.values, *encode_target(y))


def infer_schema(frame: pd.DataFrame) -> Schema:
    """Numbers stay numbers; all else is a category, and only those that occur count."""
    if 0 in frame.shape:
        raise InputError(f"the table has {len(frame)} rows and {frame.shape[1]} columns")
    by_position = not any(isinstance(name, str) for name in frame.columns)
    names = [f"x{i}" if by_position else str(name) for i, name in enumerate(frame.columns)]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f'two columns are named "{repeated[0]}"; rename one')
    cells = (series for _, series in frame.items())
    return Schema(tuple(map(_infer_column, names, cells)), by_position)


def _infer_column(name: str, cells: "pd.Series[Any]") -> Column:
    kind = infer_dtype(cells)
    if kind in NUMBERS:
        return Column(name)
    if kind == "complex":
        raise InputError(f'column "{name}" holds complex numbers')
    if kind in TIMES:
        warnings.warn(f'column "{name}" holds dates or times and is left out', stacklevel=2)
        return Column(name, categories=())
    codes, texts = _factorize(cells)
    occurs = np.bincount(codes + 1, minlength=len(texts) + 1)[1:] > 0
    seen = dict.fromkeys(text for text, used in zip(texts, occurs, strict=True) if used)
    # A categorical dtype's own order is kept: PRISM breaks ties by it.
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return Column(name, tuple(seen), ordered=bool(cells.dtype.ordered))
    return Column(name, tuple(sorted(seen)))


def encode_target(y: "pd.Series[Any]") -> tuple[Target, Ints]:
    name = y.name if isinstance(y.name, str) else "class"
    codes, found = pd.factorize(y)
    if unlabelled := np.count_nonzero(codes < 0):
        raise InputError(f'{unlabelled} rows have no value for "{name}" (NaN); drop them')
    classes = [value.item() if isinstance(value, np.generic) else value for value in found]
    if any(isinstance(value, float) and not value.is_integer() for value in classes):
        raise InputError(f'Unknown label type: "{name}" is continuous, and classes are needed')
    if len(classes) < 2:
        raise InputError(f'"{name}" has only one class; at least two are needed')
    if len(classes) > MAX_CLASSES:
        raise InputError(f'"{name}" has {len(classes):,} classes; the limit is {MAX_CLASSES:,}')
    if not all(isinstance(value, int | float) for value in classes):
        if len({type(value) for value in classes}) > 1:
            raise InputError(f'Unknown label type: "{name}" mixes text with other values')
        classes = [str(value) for value in classes]
    order = sorted(range(len(classes)), key=classes.__getitem__)
    return Target(name, tuple(classes[i] for i in order)), np.argsort(order)[codes]


def locate_columns(names: list[str], schema: Schema) -> dict[int, int]:
    """Map each schema column that is among `names` to its position there."""
    wanted = tuple(schema.position_of)
    claims: dict[int, list[int]] = {}
    for source, column in enumerate(match(names, wanted)):
        claims.setdefault(column, []).append(source)
    claims.pop(-1, None)
    if not claims:
        shown = ", ".join(wanted[:5]) + (", ..." if len(wanted) > 5 else "")
        raise InputError(f"the data has none of the model's columns ({shown})")
    located = {}
    for column, sources in claims.items():
        sources = [source for source in sources if names[source] == wanted[column]] or sources
        if len(sources) > 1:
            raise InputError(f'more than one column could be "{wanted[column]}"; keep one')
        located[column] = sources[0]
    return located


def encode(frame: pd.DataFrame, schema: Schema) -> Table:
    """Encode rows under a schema. An absent column or an unseen category is unknown."""
    cells = [series for _, series in frame.items()]
    values = np.empty((len(schema.columns), len(frame)))
    sources = align(frame, schema)
    not_blank = np.zeros(values.shape, bool)
    for position, column in enumerate(schema.columns):
        if position not in sources:
            values[position], not_blank[position] = np.nan, True
        elif column.categories is None:
            values[position] = _numbers(cells[sources[position]], column.name)
        else:
            codes, texts = _factorize(cells[sources[position]])
            known = [np.nan if code < 0 else code for code in match(texts, column.categories)]
            np.take([*known, np.nan], codes, out=values[position], mode="wrap")
            not_blank[position] = np.isnan(values[position]) & (codes >= 0)
    return Table(schema, values, not_blank=not_blank if not_blank.any() else None)


def align(frame: pd.DataFrame, schema: Schema) -> dict[int, int]:
    """Map schema columns to the frame's: by name when both have names, else by position."""
    names = frame.columns.tolist()
    if not schema.by_position and any(isinstance(name, str) for name in names):
        return locate_columns([str(name) for name in names], schema)
    if len(names) != len(schema.columns):
        raise InputError(f"the data has {len(names)} columns; the model, {len(schema.columns)}")
    return {position: position for position in range(len(names))}


def decode(table: Table) -> pd.DataFrame:
    """Turn a table back into float and categorical columns."""
    columns: dict[str, Any] = {}
    for column, values in zip(table.schema.columns, table.values, strict=True):
        if column.categories is None:
            columns[column.name] = values
        else:
            codes = np.nan_to_num(values, nan=-1).astype(np.int64)
            columns[column.name] = pd.Categorical.from_codes(codes, pd.Index(column.categories))
    return pd.DataFrame(columns)


def _numbers(cells: "pd.Series[Any]", name: str) -> Floats:
    if cells.dtype.kind in "mMc" and cells.notna().any():
        raise InputError(f'column "{name}" should hold numbers, but holds {cells.dtype}')
    if cells.dtype.kind not in "fiub":
        parsed = pd.to_numeric(cells.astype(object), errors="coerce")
        if len(stray := cells[parsed.isna().to_numpy() & cells.notna().to_numpy()]):
            raise InputError(f'column "{name}" should hold numbers, but has "{stray.iloc[0]}"')
        cells = parsed
    numbers = np.asarray(cells.array, dtype=np.float64)
    if np.isinf(numbers).any():
        raise InputError(f'column "{name}" holds infinity; use a number, or NaN for unknown')
    return numbers


def _factorize(cells: "pd.Series[Any]") -> tuple[Any, list[str]]:
    """Return a code for each cell, -1 where it is empty, and the text of each code."""
    if isinstance(array := cells.array, pd.Categorical):
        codes, found = array.codes.astype(np.intp), array.categories
        if len(found) <= len(codes) + 200:  # else spelling them all costs more than factorizing
            return codes, [as_text(value) for value in found.tolist()]
    if cells.dtype == object and infer_dtype(cells).startswith("mixed"):
        array = cells.map(as_text, na_action="ignore").array  # True and 1 would hash alike
    codes, distinct = array.factorize()
    return codes, [as_text(value) for value in distinct.tolist()]
