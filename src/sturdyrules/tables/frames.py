"""Training DataFrames to tables: inferring the schema and the classes."""

import warnings
from collections import Counter
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from pandas.api.types import infer_dtype

from sturdyrules.arrays import Ints
from sturdyrules.errors import InputError
from sturdyrules.tables.alignment import has_names
from sturdyrules.tables.bands import band_order
from sturdyrules.tables.encoding import NUMBERS, encode, factorize
from sturdyrules.tables.float32 import is_float32
from sturdyrules.tables.names import fold
from sturdyrules.tables.schema import UNNAMED_TARGET, Column, ReadSpec, Schema, Target
from sturdyrules.tables.table import Examples, Table

__all__ = ["decode", "encode", "encode_target", "infer_schema", "to_examples"]

MAX_CLASSES = 1000
TIMES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}


def to_examples(frame: pd.DataFrame, y: "pd.Series[Any]") -> Examples:
    """Encode training rows and their classes, under the schema that the rows imply."""
    if len(frame) != len(y):
        raise InputError(f"there are {len(frame)} rows but {len(y)} classes for them")
    table = encode(frame, infer_schema(frame))
    columns = tuple(
        replace(column, binary=True) if column.numeric and _is_binary(values) else column
        for column, values in zip(table.schema.columns, table.values, strict=True)
    )
    return Examples(replace(table.schema, columns=columns), table.values, *encode_target(y))


def infer_schema(frame: pd.DataFrame) -> Schema:
    """Numbers stay numbers; all else is a category, and only those that occur count."""
    if 0 in frame.shape:
        raise InputError(f"the table has {len(frame)} rows and {frame.shape[1]} columns")
    by_position = not has_names(frame)
    names = [f"x{i}" if by_position else str(name) for i, name in enumerate(frame.columns)]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f'two columns are named "{repeated[0]}"; rename one')
    cells = (series for _, series in frame.items())
    spec = ReadSpec.of(frame.attrs).only(names)
    return Schema(tuple(map(_infer_column, names, cells)), by_position, spec)


def _infer_column(name: str, cells: "pd.Series[Any]") -> Column:
    kind = infer_dtype(cells)
    if kind in NUMBERS:
        return Column(name, float32=is_float32(cells.dtype))
    if kind == "complex":
        raise InputError(f'column "{name}" holds complex numbers')
    if kind in TIMES:
        warnings.warn(f'column "{name}" holds dates or times and is left out', stacklevel=2)
        return Column(name, categories=())
    codes, texts = factorize(cells)
    occurs = np.bincount(codes + 1, minlength=len(texts) + 1)[1:] > 0
    seen = _trimmed(list(compress(texts, occurs)))
    if getattr(cells.dtype, "ordered", False):
        return Column(name, tuple(seen), ordered=True)
    if bands := band_order(seen):
        return Column(name, tuple(bands), ordered=True)
    # A categorical dtype's own order is kept: PRISM breaks ties by it.
    return Column(name, tuple(seen if kind == "categorical" else sorted(seen)))


def _trimmed(texts: list[str]) -> list[str]:
    """List the distinct categories without outer spaces, as a file's would be.

    Those that differ only in case, as AA and Aa do, are matched exactly, so they stay as they are.
    """
    uses = Counter(map(fold, {text.strip() for text in texts}))
    kept = (text.strip() if uses[fold(text)] == 1 else text for text in texts)
    return list(dict.fromkeys(filter(None, kept)))


def _is_binary(values: Any) -> bool:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return bool(low == 0 and high == 1 and not ((values > 0) & (values < 1)).any())


def encode_target(y: "pd.Series[Any]") -> tuple[Target, Ints]:
    name = y.name if isinstance(y.name, str) else UNNAMED_TARGET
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
