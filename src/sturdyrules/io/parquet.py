"""Parquet files."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa

from sturdyrules.errors import InputError
from sturdyrules.io.source import CELLS_PER_BATCH, Field, Rows, Source, decoded
from sturdyrules.io.unpack import check_unpacked


def read_parquet(source: Source, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetFile  # slow to import, and seldom needed

    table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    schema = table.schema_arrow
    # pandas stores its index after the columns. One with a name is data, but not the class.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    order = [j for j, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    order.sort(key=lambda j: schema.field(j).name not in index)
    if not order:
        raise InputError(f"{source.path} is empty")
    source.declare(Field(schema.field(j).name) for j in order)
    check_unpacked(source.path, table.metadata.num_rows * len(order), source.path.stat().st_size)
    for column, kind in zip(source.fields, (schema.field(j).type for j in order), strict=True):
        if pa.types.is_nested(kind) or "binary" in str(kind):
            column.kind = "ignore"
        elif pa.types.is_dictionary(kind):
            column.kind, column.ordered = "category", kind.ordered
            if kind.ordered and table.metadata.num_rows:
                first = next(table.iter_batches(1, columns=[column.name]))
                column.categories = list(map(str, first[0].dictionary.to_pylist()))

    def batches() -> Iterator[Rows]:
        done, parts = 0, table.iter_batches(CELLS_PER_BATCH // len(schema) + 1)
        for cells in map(pa.table, parts) if table.metadata.num_rows else [schema.empty_table()]:
            yield Rows(decoded(cells.select(order)), np.arange(len(cells)) + done + 1)
            done += len(cells)

    source.batches, source.place = batches(), "row"
