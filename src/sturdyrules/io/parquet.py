"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from sturdyrules.io.source import CELLS_PER_BATCH, Rows, Source
from sturdyrules.io.unpack import check_unpacked


def open_parquet(path: Path, file: IO[bytes]) -> Source:
    from pyarrow.parquet import ParquetFile  # slow to import, and seldom needed

    table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    schema = table.schema_arrow
    # pandas stores its index after the columns. One with a name is data, but not the class.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    order = [j for j, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    order.sort(key=lambda j: schema.field(j).name not in index)
    fields = [schema.field(j) for j in order]
    source = Source(path, [field.name for field in fields], iter([]), decimal=".", place="row")
    check_unpacked(path, table.metadata.num_rows * len(fields), path.stat().st_size)
    for position, kind in enumerate(field.type for field in fields):
        if pa.types.is_nested(kind) or "binary" in str(kind):
            source.declared[position] = "ignore"
        elif pa.types.is_dictionary(kind):
            source.declared[position] = "category"
            if kind.ordered and table.metadata.num_rows:
                first = next(table.iter_batches(1, columns=[source.names[position]]))
                source.categories[position] = list(map(str, first[0].dictionary.to_pylist()))
                source.ordered.add(position)

    def batches() -> Iterator[Rows]:
        done = 0
        for batch in table.iter_batches(2 * CELLS_PER_BATCH // len(schema) + 1):
            yield Rows(pa.table(batch).select(order), np.arange(len(batch)) + done + 1)
            done += len(batch)
        if not done:
            yield Rows(pa.schema(fields).empty_table(), np.arange(0))

    source.batches = batches()
    return source
