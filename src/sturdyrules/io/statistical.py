"""Stata, SPSS and SAS files, with their value labels and missing codes."""

from typing import IO

import numpy as np
import pyarrow as pa

from sturdyrules.errors import InputError
from sturdyrules.io.source import Options, Rows, Source
from sturdyrules.tables.names import as_text

READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_statistical(source: Source, file: IO[bytes], suffix: str, options: Options) -> None:
    import pyreadstat  # slow to import, and seldom needed

    read = getattr(pyreadstat, f"read_{READERS[suffix]}")
    catalog = source.path.with_suffix(".sas7bcat")  # where SAS keeps value labels
    try:
        with_codes = {"user_missing": True} if READERS[suffix] == "sav" else {}
        meta = read(file, metadataonly=True, encoding=options.encoding, **with_codes)[1]
        source.name(meta.column_names)
        file.seek(0)
        frame = read(file, encoding=options.encoding)[0]
        formats = pyreadstat.read_sas7bcat(catalog)[1] if catalog.is_file() else meta
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{source.path} cannot be read as a {suffix} file: {error}") from None
    as_codes = {source.find(n) for n, kind in (options.types or {}).items() if kind == "number"}
    columns = []
    for position, (name, cells) in enumerate(frame.items()):
        if ranges := meta.missing_ranges.get(name):
            source.missing[position] = [as_text(r["lo"]) for r in ranges if r["lo"] == r["hi"]]
        labels = formats.value_labels.get(meta.variable_to_label.get(name), {})
        codes = sorted(cells.dropna().unique()) if len(labels) > 1 else []
        # A measurement may have a label or two, such as 0 for "never".
        if position not in as_codes and sum(code in labels for code in codes) > 0.7 * len(codes):
            spelling = {code: labels.get(code, "").strip() or as_text(code) for code in codes}
            cells = cells.map(spelling)
            source.declared[position] = "category"
            source.categories[position] = list(dict.fromkeys(spelling.values()))
            if meta.variable_measure.get(name) == "ordinal":
                source.ordered.add(position)
        elif meta.readstat_variable_types[name] == "float":
            cells = cells.astype(np.float32)  # as stored, so that 0.7 is not 0.699999988
        columns.append(pa.array(cells, from_pandas=True))
    source.batches = iter([Rows(pa.table(columns, source.names), np.arange(len(frame)) + 1)])
    source.place = "row"
