"""Stata, SPSS and SAS files, with their value labels and missing codes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from sturdyrules.errors import InputError
from sturdyrules.io.source import Field, Rows, Source
from sturdyrules.tables.names import as_text

READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_statistical(source: Source, file: IO[bytes], suffix: str) -> None:
    import pyreadstat  # slow to import, and seldom needed

    read, encoding = getattr(pyreadstat, f"read_{READERS[suffix]}"), source.options.encoding
    beside = (source.path.with_name(f"{stem}.sas7bcat") for stem in (source.path.stem, "formats"))
    catalog = next(filter(Path.is_file, beside), None) if suffix == ".sas7bdat" else None
    # pyreadstat would take a minute to list 100,000 columns, which Stata allows.
    if stata_width := re.search(rb"(?s)LSF</byteorder><K>(.{2,4})</K>", file.read(100)):
        source.check_width(int.from_bytes(stata_width[1], "little"))
    file.seek(0)
    try:
        with_codes = {"user_missing": True} if READERS[suffix] == "sav" else {}
        meta = read(file, metadataonly=True, encoding=encoding, **with_codes)[1]
        source.declare(map(Field, meta.column_names))
        file.seek(0)
        frame = read(file, encoding=encoding)[0]
        formats = pyreadstat.read_sas7bcat(catalog)[1] if catalog else meta
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{source.path} cannot be read as a {suffix} file: {error}") from None

    def convert(column: Field, cells: Any) -> pa.Array:
        name = cells.name
        ranges = meta.missing_ranges.get(name, [])
        column.codes += tuple(as_text(r["lo"]) for r in ranges if r["lo"] == r["hi"])
        labels = formats.value_labels.get(meta.variable_to_label.get(name), {})
        codes = sorted(cells.dropna().unique()) if len(labels) > 1 else []
        # A measurement may have a label or two, such as 0 for "never".
        if not column.kind and sum(code in labels for code in codes) > 0.7 * len(codes):
            column.kind = "category"
        if codes and column.kind == "category":
            spelling = {code: labels.get(code, "").strip() or as_text(code) for code in codes}
            column.categories = list(dict.fromkeys(spelling.values()))
            column.ordered = meta.variable_measure.get(name) == "ordinal"
            cells = cells.map(spelling)
        elif meta.readstat_variable_types[name] == "float":
            cells = cells.astype(np.float32)  # as stored, so that 0.7 is not 0.699999988
        return pa.array(cells, from_pandas=True)

    def batches() -> Iterator[Rows]:
        """Wait until the user or a model has said which columns are numbers."""
        columns = list(map(convert, source.fields, (cells for _, cells in frame.items())))
        yield Rows(pa.table(columns, source.names), np.arange(len(frame)) + 1)

    source.batches, source.place = batches(), "row"
