"""Writing batches of rows as one file. Text files are safe to open in a spreadsheet."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.errors import InputError
from sturdyrules.io.cells import as_texts
from sturdyrules.io.spreadsheet import inert
from sturdyrules.tables.numbers import flags

Writer = Callable[[Path, Iterator[pa.Table]], None]
SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".out": ",", ".tsv": "\t", ".tab": "\t"}
# Text that `inert` might change. Negative numbers are left out, since there can be millions.
_SUSPECT = r"^[=+@\t\r]|^-[\d.,]*[^\d.,]"


def table_writer(path: Path | None) -> Writer:
    """Choose the format by a file's name."""
    name = path.name.lower() if path else ""
    suffix = Path(name.removesuffix(".gz")).suffix
    if name.endswith(".parquet"):
        return _write_parquet
    if suffix not in SEPARATORS:
        raise InputError(
            f"{path}: predictions are written as .csv, .tsv, either with .gz, or .parquet"
        )
    return partial(_write_text, separator=SEPARATORS[suffix], compress=name.endswith(".gz"))


def _write_parquet(path: Path, tables: Iterator[pa.Table]) -> None:
    from pyarrow.parquet import ParquetWriter  # slow to import, and seldom needed

    first = next(tables)
    with ParquetWriter(path, first.schema) as file:
        for table in chain([first], tables):
            file.write_table(table)


def _write_text(path: Path, tables: Iterator[pa.Table], separator: str, compress: bool) -> None:
    # Arrow's own writer would put quotes around every cell.
    with gzip.open(path, "wb", compresslevel=3) if compress else path.open("wb") as file:
        for number, table in enumerate(tables):
            if number == 0:
                names = _fields(pa.chunked_array([table.column_names]), separator)
                file.write(f"{separator.join(names.to_pylist())}\n".encode())
            if len(table):
                fields = (_fields(cells, separator) for cells in table.columns)
                lines = pc.binary_join_element_wise(*fields, separator, null_handling="replace")
                text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
                file.writelines([text[0].as_buffer(), b"\n"])


def _fields(column: pa.ChunkedArray, separator: str) -> pa.Array:
    """Spell cells for a text file. Most columns have no byte that calls for a closer look."""
    cells = as_texts(column).cast(pa.string()).combine_chunks()
    content = b"" if (buffer := cells.buffers()[2]) is None else buffer.to_pybytes()
    if any(byte in content for byte in b"=+-@\t\r"):
        suspect = flags(pc.match_substring_regex(cells, _SUSPECT))
        if np.any(suspect):
            safe = pa.array(map(inert, cells.filter(suspect).to_pylist()), pa.string())
            cells = pc.replace_with_mask(cells, suspect, safe)
    # Semicolons and tabs are quoted too: a spreadsheet may split at them, and find a formula.
    if any(byte in content for byte in f'{separator};\t"\r\n'.encode()):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        cells = pc.if_else(pc.match_substring_regex(cells, f'[{separator};\t"\r\n]'), quoted, cells)
    return cells
