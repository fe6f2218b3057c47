"""The one reader for every kind of data file.

formats   a file becomes a Source of cells as typed (delimited, workbook, arff, c45, layout)
tidy      padding, totals and repeated headers go
columns   cells become numbers or categories (cells, numbers, dates)
useless   for training: identifiers, free text and constants are left out (summary)
scoring   for prediction: the model's schema decides, a batch at a time
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from sturdyrules.errors import InputError
from sturdyrules.files import FilePath
from sturdyrules.io import tidy
from sturdyrules.io.cells import Texts
from sturdyrules.io.columns import Converter, Typed, as_column, is_whole
from sturdyrules.io.dates import parse_dates
from sturdyrules.io.formats import open_source
from sturdyrules.io.source import Options, Rows, Source, counted, shown, unnamed
from sturdyrules.io.summary import describe_classes, describe_column
from sturdyrules.io.useless import why_constant, why_useless


class Training(NamedTuple):
    X: pd.DataFrame
    y: "pd.Series[Any]"
    notes: list[str]  # how each column was read, and what was left out or dropped


def read_table(
    path: FilePath,
    *,
    unknown: Collection[str] | None = None,
    types: Mapping[str, str] | None = None,
    encoding: str | None = None,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet, ARFF or C4.5 data as numbers, categories and dates.

    Parameters
    ----------
    unknown : the cells that mean unknown, in place of "?" and "NA". An empty cell always does.
    types : "number", "category" or "ignore", by column. An ignored column is not returned.
    columns : names for the columns of a file that has none.
    encoding, header, separator, decimal, sheet : found from the file, unless given.
    """
    options = Options(
        unknown=unknown,
        types=types,
        encoding=encoding,
        columns=columns,
        header=header,
        separator=separator,
        decimal=decimal,
        sheet=sheet,
    )
    source, rows = _read(path, options, list(types or ()))
    typed = _infer(Converter(source, options, rows), rows, range(len(source.names)))
    frame = {}
    for name, column in zip(source.names, typed, strict=True):
        if column.kind == "date":
            frame[name] = parse_dates(name, column.values)
        elif column.kind != "ignore":
            frame[name] = as_column(column)
    return pd.DataFrame(frame)


def read_training(
    path: FilePath, target: str | None = None, *, keep_constant: bool = False, **options: Any
) -> Training:
    """Read the columns worth learning from, and the classes: by default, the last column.

    The options are those of `read_table`. A column with a given type is always kept.
    If the file has no header, `X.attrs["columns"]` names all of its columns.
    """
    chosen = Options(**options)
    source, rows = _read(path, chosen, [] if target is None else [target])
    at = _last_named(source) if target is None else source.find(target)
    converter = Converter(source, chosen, rows)
    rows = _with_classes(converter, rows, at)
    y = _classes(converter, rows, at)
    others = [position for position in range(len(source.names)) if position != at]
    kept, lines = {}, []
    for position, column in zip(others, _infer(converter, rows, others), strict=True):
        name, reason = source.names[position], None
        if column.kind in ("ignore", "date"):
            reason = "it holds dates" if column.kind == "date" else "its type is ignore"
        elif position not in converter.given:
            if position not in source.categories and len(others) > 1:
                reason = why_useless(name, column, first=position == 0)
            reason = reason or (None if keep_constant else why_constant(column))
        lines.append(f"{name}: {f'left out, as {reason}' if reason else describe_column(column)}")
        if not reason:
            kept[name] = as_column(column)
    if not kept:
        why = f'{lines[0]}. Keep a column with --type "NAME=category".' if lines else ""
        why = why or "If it has more than one, give the --separator."
        raise InputError(f'{source.path} has no column to predict "{y.name}" from. {why}')
    X = pd.DataFrame(kept, copy=False)
    if chosen.columns or not source.named:
        X.attrs["columns"] = source.names
    return Training(X, y, [*source.notes, *lines, f"{y.name}: the target, {describe_classes(y)}"])


def _read(path: FilePath, options: Options, expected: Collection[str]) -> tuple[Source, Rows]:
    with open_source(path, options, expected) as source:
        rows = tidy.whole(source)
    if repeated := [name for name, uses in Counter(source.names).items() if uses > 1]:
        raise InputError(f"{source.path} has two columns named {shown(repeated[0])}; rename one")
    return source, rows


def _last_named(source: Source) -> int:
    """Pass over any scribbles to the right of the table."""
    pairs = enumerate(zip(source.names, unnamed(len(source.names)), strict=True))
    named = [j for j, (name, made_up) in pairs if name != made_up]
    return named[-1] if len(named) > 1 else len(source.names) - 1


def _infer(converter: Converter, rows: Rows, positions: Sequence[int]) -> list[Typed]:
    # Arrow releases the GIL, but threads pay only on long columns.
    with ThreadPoolExecutor(pa.cpu_count() if len(rows.lines) > 20_000 else 1) as pool:
        return list(pool.map(lambda position: converter.infer(rows, position), positions))


def _with_classes(converter: Converter, rows: Rows, at: int) -> Rows:
    source = converter.source
    if not len(rows.lines):
        raise InputError(f"{source.path} has no rows")
    markers = converter.options.markers(source.categories.get(at, ()))
    known = Texts.of(rows.cells[at], markers).codes >= 0
    if not known.any():
        raise InputError(f'{source.path} has no values in "{source.names[at]}", the target')
    if dropped := int(np.count_nonzero(~known)):
        source.notes.append(f"Dropped {counted(dropped, 'row')} without a class.")
    return rows.keep(known)


def _classes(converter: Converter, rows: Rows, at: int) -> "pd.Series[Any]":
    name, typed = converter.source.names[at], converter.infer(rows, at, classes=True)
    if typed.kind == "category":
        return pd.Series(typed.values, name=name).astype("str")
    if typed.kind == "number" and is_whole(typed.values):
        return pd.Series(typed.values.astype(np.int64), name=name)
    holds = {"number": "measurements", "date": "dates", "uncertain": "uncertain values"}
    raise InputError(
        f'{converter.source.path}: the target "{name}" holds {holds.get(typed.kind, "nothing")}, '
        f'not classes.\nChoose another --target, or give --type "{name}=category".'
    )
