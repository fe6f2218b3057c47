"""Reading data files: `formats` splits a file into cells, and `columns` gives them types.

`training` reads a file for a learner, and `scoring` reads one under a model's schema.
"""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from sturdyrules.files import FilePath
from sturdyrules.io.columns import Converter, as_column
from sturdyrules.io.dates import parse_dates
from sturdyrules.io.formats import read_rows
from sturdyrules.io.source import Options
from sturdyrules.io.training import Training, read_training
from sturdyrules.tables import thousands

__all__ = ["Training", "read_table", "read_training"]


def read_table(
    path: FilePath,
    *,
    unknown: Collection[object] | Mapping[str, object] | None = None,
    types: Mapping[str, str] | None = None,
    encoding: str | None = None,
    columns: Sequence[str] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a text, Excel, Parquet, Stata, SPSS, SAS, ARFF or C4.5 file as a typed DataFrame.

    The frame's `attrs` record how it was read, and a model fitted on it reads later rows that way.

    Parameters
    ----------
    unknown : missing-value codes. A list is for all columns, in place of the default ones such as
        "?" and "NA". {column: codes}, or "column=code" in the list, adds codes for one column.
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
    converter = Converter(source, options, rows)
    typed = converter.infer_all(rows, range(len(source.names)))
    columns_read = {
        name: parse_dates(name, column.values) if column.kind == "date" else as_column(column)
        for name, column in zip(source.names, typed, strict=True)
        if column.kind != "ignore"
    }
    frame = pd.DataFrame(columns_read)
    frame.attrs = converter.read_spec(dict(enumerate(typed))).as_attrs()
    frame.attrs |= thousands.as_attrs(converter.ambiguous(rows, typed))
    return frame
