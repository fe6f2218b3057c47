"""Opening a file with the reader for its format."""

import csv
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.files import FilePath
from sturdyrules.io import tidy
from sturdyrules.io.arff import open_arff
from sturdyrules.io.c45 import open_c45
from sturdyrules.io.delimited import open_delimited
from sturdyrules.io.orange import open_orange
from sturdyrules.io.parquet import open_parquet
from sturdyrules.io.source import Options, Rows, Source, shown
from sturdyrules.io.statistical import READERS, open_statistical
from sturdyrules.io.unpack import open_bytes, open_text
from sturdyrules.io.workbook import WORKBOOKS, open_workbook

NOT_READ = {
    "JSON": ".json .jsonl .ndjson",
    "XML or HTML": ".xml .html .htm .xrff",
    "a document (PDF or Word)": ".pdf .doc .docx .rtf",
    "R data": ".rds .rda .rdata",
    "a Python pickle or NumPy array": ".pkl .pickle .joblib .npy .npz",
    "Arrow (Feather), ORC or Avro": ".feather .arrow .orc .avro",
    "MATLAB, HDF5 or NetCDF": ".mat .h5 .hdf5 .nc",
    "a database (SQLite, DuckDB, Access or dBase)": ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf",
    "Numbers, JMP or Minitab": ".numbers .jmp .mtw .mpx",
    "an archive": ".tar .tgz .7z .rar .zst .zip .gz",
}
_DAMAGED = (BadZipFile, EOFError, LZMAError, OSError, csv.Error, pa.ArrowException, zlib.error)


def read_rows(path: FilePath, options: Options, expected: Collection[str]) -> tuple[Source, Rows]:
    """Read a whole file into memory, without the padding and totals around its table."""
    with open_source(path, options, expected) as source:
        rows = tidy.whole(source)
    if repeated := [name for name, uses in Counter(source.names).items() if uses > 1]:
        raise InputError(f"{source.path} has two columns named {shown(repeated[0])}; rename one")
    return source, rows


@contextmanager
def open_source(path: FilePath, options: Options, expected: Collection[str]) -> Iterator[Source]:
    """Open a file, and word whatever goes wrong in reading it. `expected` helps find the header."""
    path = Path(path).expanduser()
    if not path.exists():
        hint = did_you_mean(path, path.parent.glob("*"))
        raise InputError(f"there is no file {path}" + (f". {hint}" if hint.endswith("?") else ""))
    if not path.is_file():
        raise InputError(f"{path} is a folder or a pipe; give a file")
    try:
        with ExitStack() as stack:
            yield _open(path, options, expected, stack)
    except UnicodeError as error:
        encoding = getattr(error, "encoding", options.encoding)
        raise InputError(f"{path} is not {encoding} text throughout; give its --encoding") from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory") from None
    except _DAMAGED as error:
        if getattr(error, "errno", None):  # the system's complaint, such as a full disk
            raise
        raise InputError(f"{path} is damaged, or not what its name says: {error}") from None


def _open(path: Path, options: Options, expected: Collection[str], stack: ExitStack) -> Source:
    suffix, file = open_bytes(path, stack)
    for name, suffixes in NOT_READ.items():
        if suffix in suffixes.split():
            raise InputError(f"{path}: {suffix} is {name}, which is not read; save a CSV file")
    if suffix in WORKBOOKS:
        return open_workbook(path, file, options, expected)
    if suffix in (".parquet", ".pq"):
        return open_parquet(path, file)
    if suffix in READERS:
        return open_statistical(path, file, suffix, options)
    text = stack.enter_context(open_text(path, file, options.encoding))
    is_arff = suffix == ".arff" or text.readline().lower().startswith("@relation")
    text.seek(0)
    if is_arff:
        return open_arff(path, text, options)
    described = open_orange(path, text) if suffix == ".tab" else open_c45(path, text, options)
    if described is None:
        text.seek(0)
    return described or open_delimited(path, text, options, expected)
