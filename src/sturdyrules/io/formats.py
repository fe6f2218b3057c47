"""Opening a file by its format."""

import csv
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from gzip import BadGzipFile
from pathlib import Path

import numpy as np
import pyarrow as pa

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.files import FilePath
from sturdyrules.io import tidy
from sturdyrules.io.arff import open_arff
from sturdyrules.io.c45 import open_c45
from sturdyrules.io.delimited import open_delimited
from sturdyrules.io.source import Options, Rows, Source, shown
from sturdyrules.io.text import open_text
from sturdyrules.io.workbook import open_workbook

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
FOREIGN = {".json", ".jsonl", ".xml", ".html", ".pdf", ".zip", ".bz2", ".xz", ".zst", ".pkl"}


@contextmanager
def open_source(path: FilePath, options: Options, expected: Collection[str]) -> Iterator[Source]:
    """Open a file, and word whatever goes wrong in reading it. `expected` helps find the header."""
    path = Path(path).expanduser()
    _check_file(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in FOREIGN:
        raise InputError(f"{path}: {suffix} is not read; use CSV, Excel, Parquet, ARFF or C4.5")
    try:
        with ExitStack() as stack:
            if suffix in WORKBOOKS:
                source = open_workbook(path, options, expected)
            elif suffix in PARQUET:
                source = _open_parquet(path, stack)
            else:
                text = stack.enter_context(open_text(path, options.encoding))
                if suffix == ".arff":
                    source = open_arff(path, text)
                else:
                    c45 = open_c45(path, text, options.encoding) if not options.columns else None
                    source = c45 or open_delimited(path, text, options, expected)
            yield source
    except UnicodeError as error:
        encoding = getattr(error, "encoding", options.encoding)
        raise InputError(f"{path} is not {encoding} text throughout; give its --encoding") from None
    except (BadGzipFile, EOFError, zlib.error, csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{path} is damaged, or not what its name says: {error}") from None


def read_rows(path: FilePath, options: Options, expected: Collection[str]) -> tuple[Source, Rows]:
    """Read a whole file into memory, without the padding and totals around its table."""
    with open_source(path, options, expected) as source:
        rows = tidy.whole(source)
    if repeated := [name for name, uses in Counter(source.names).items() if uses > 1]:
        raise InputError(f"{source.path} has two columns named {shown(repeated[0])}; rename one")
    return source, rows


def _check_file(path: Path) -> None:
    if path.is_file():
        return
    if path.exists():
        raise InputError(f"{path} is a folder or a pipe; give a file")
    beside = [str(file) for file in path.parent.glob("*")]
    hint = did_you_mean(path, beside)
    raise InputError(f"there is no file {path}" + (f". {hint}" if hint.endswith("?") else ""))


def _open_parquet(path: Path, stack: ExitStack) -> Source:
    from pyarrow.parquet import ParquetFile  # slow to import, and seldom needed

    file = stack.enter_context(ParquetFile(path, buffer_size=1 << 20, pre_buffer=False))
    schema = file.schema_arrow

    def batches() -> Iterator[Rows]:
        done = 0
        for batch in file.iter_batches(1_000_000 // max(len(schema), 1) + 1):
            yield Rows(pa.Table.from_batches([batch]), np.arange(len(batch)) + done + 1)
            done += len(batch)
        if not done:
            yield Rows(schema.empty_table(), np.arange(0))

    source = Source(path, schema.names, batches(), decimal=".", place="row")
    for position, kind in enumerate(schema.types):
        if pa.types.is_dictionary(kind):
            source.declared[position] = "category"
        elif pa.types.is_nested(kind) or "binary" in str(kind):
            source.declared[position] = "ignore"
    return source
