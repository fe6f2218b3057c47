"""Reading data files: `formats` splits a file into cells, and `columns` gives them types.

`training` reads a file for a learner, and `scoring` reads one under a model's schema.
"""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from sturdyrules.files import FilePath
from sturdyrules.io.cells import as_texts, is_text
from sturdyrules.io.columns import RawColumn, as_column, convert_all, read_spec
from sturdyrules.io.formats import open_source, read_rows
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
    with open_source(path, options, list(types or ())) as source:
        rows = read_rows(source)
    raw = [RawColumn(source, rows, at) for at in range(len(source.fields))]
    typed = convert_all(RawColumn.infer, raw)
    kept = {c.name: as_column(c.name, t) for c, t in typed.items() if t.kind != "ignore"}
    frame = pd.DataFrame(kept, copy=False)
    frame.attrs = read_spec(source, typed).as_attrs()
    if source.place == "line" and source.decimal == "." and not source.shown_decimal:
        numeric = (
            (c, t.values) for c, t in typed.items() if t.kind == "number" and is_text(c.cells)
        )
        found = (
            (c.name, thousands.find_ambiguous(as_texts(c.cells), values)) for c, values in numeric
        )
        frame.attrs |= thousands.as_attrs({name: column for name, column in found if column})
    return frame
