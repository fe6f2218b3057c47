"""Stata, SPSS and SAS files, with their value labels and missing codes."""

from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sturdyrules.errors import InputError
from sturdyrules.io.source import Options, Rows, Source
from sturdyrules.tables.names import as_text

READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def open_statistical(path: Path, file: IO[bytes], suffix: str, options: Options) -> Source:
    import pyreadstat  # slow to import, and seldom needed

    read, catalog = getattr(pyreadstat, f"read_{READERS[suffix]}"), path.with_suffix(".sas7bcat")
    try:
        with_codes = {"user_missing": True} if READERS[suffix] == "sav" else {}
        meta = read(file, metadataonly=True, encoding=options.encoding, **with_codes)[1]
        source = Source(path, meta.column_names, iter([]), decimal=".", place="row")
        file.seek(0)
        frame = read(file, encoding=options.encoding)[0]
        formats = pyreadstat.read_sas7bcat(catalog)[1] if catalog.is_file() else meta
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{path} cannot be read as a {suffix} file: {error}") from None
    numbers = {
        source.find(name) for name, kind in (options.types or {}).items() if kind == "number"
    }
    columns = []
    for position, (name, cells) in enumerate(frame.items()):
        if ranges := meta.missing_ranges.get(name):
            source.missing[position] = [as_text(r["lo"]) for r in ranges if r["lo"] == r["hi"]]
        labels = formats.value_labels.get(meta.variable_to_label.get(name), {})
        if position not in numbers and _are_labelled(cells, labels):
            spelling = {
                code: str(labels.get(code, "")).strip() or as_text(code)
                for code in sorted(cells.dropna().unique())
            }
            cells = cells.map(spelling)
            source.declared[position] = "category"
            source.categories[position] = list(dict.fromkeys(spelling.values()))
            if meta.variable_measure.get(name) == "ordinal":
                source.ordered.add(position)
        elif meta.readstat_variable_types[name] == "float":
            cells = cells.astype(np.float32)  # as stored, so that 0.7 is not 0.699999988
        columns.append(pa.array(cells, from_pandas=True))
    source.batches = iter([Rows(pa.table(columns, source.names), np.arange(len(frame)) + 1)])
    return source


def _are_labelled(cells: "pd.Series[Any]", labels: dict[Any, str]) -> bool:
    """Tell categories from a measurement with a label or two, such as 0 for "never"."""
    codes = cells.dropna().unique()
    return len(labels) > 1 and sum(code in labels for code in codes) > 0.7 * len(codes)
