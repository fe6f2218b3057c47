"""The one reader for every kind of data file.

formats   a file becomes a Source of cells as typed (delimited, workbook, arff, c45, layout)
tidy      padding, totals and repeated headers go
columns   cells become numbers or categories (cells, numbers, dates)
useless   for training: identifiers, free text and constants are left out (summary)
scoring   for prediction: the model's schema decides, a batch at a time
"""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pyarrow as pa

from sturdyrules.files import FilePath
from sturdyrules.io.columns import Converter, Typed, as_column
from sturdyrules.io.dates import parse_dates
from sturdyrules.io.formats import read_rows
from sturdyrules.io.source import Options, Rows
from sturdyrules.io.training import Training, read_training

__all__ = ["Training", "read_table", "read_training"]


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
    source, rows = read_rows(path, options, list(types or ()))
    typed = _infer(Converter(source, options, rows), rows, range(len(source.names)))
    frame = {}
    for name, column in zip(source.names, typed, strict=True):
        if column.kind == "date":
            frame[name] = parse_dates(name, column.values)
        elif column.kind != "ignore":
            frame[name] = as_column(column)
    return pd.DataFrame(frame)


def _infer(converter: Converter, rows: Rows, positions: Sequence[int]) -> list[Typed]:
    # Arrow releases the GIL, but threads pay only on long columns.
    with ThreadPoolExecutor(pa.cpu_count() if len(rows.lines) > 20_000 else 1) as pool:
        return list(pool.map(lambda position: converter.infer(rows, position), positions))
