"""Opening a file with the reader for its format."""

import csv
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from zipfile import BadZipFile

import pyarrow as pa

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.files import FilePath
from sturdyrules.io import tidy
from sturdyrules.io.arff import read_arff
from sturdyrules.io.c45 import read_c45
from sturdyrules.io.delimited import read_delimited
from sturdyrules.io.orange import read_orange
from sturdyrules.io.parquet import read_parquet
from sturdyrules.io.source import Options, Rows, Source, shown
from sturdyrules.io.statistical import READERS, read_statistical
from sturdyrules.io.unpack import open_bytes, open_text
from sturdyrules.io.workbook import WORKBOOKS, read_workbook

NOT_READ = {
    "JSON, XML or HTML": ".json .jsonl .ndjson .xml .xrff .html .htm",
    "a document": ".pdf .doc .docx .rtf",
    "R data": ".rds .rda .rdata",
    "a Python pickle or NumPy array": ".pkl .pickle .joblib .npy .npz",
    "Feather, ORC, Avro, MATLAB or HDF5": ".feather .arrow .orc .avro .mat .h5 .hdf5",
    "a database": ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf",
    "a JMP, Minitab, Numbers or LIBSVM file": ".jmp .mtw .mpx .numbers .libsvm .svmlight",
    "an archive": ".tar .tgz .7z .rar .bz2 .xz .zst .zip .gz",
}
_DAMAGED = (BadZipFile, EOFError, OSError, csv.Error, pa.ArrowException, zlib.error)


def read_rows(source: Source) -> Rows:
    """Read a whole file into memory, without the padding and totals around its table."""
    if repeated := [name for name, uses in Counter(source.names).items() if uses > 1]:
        raise InputError(f"{source.path} has two columns named {shown(repeated[0])}; rename one")
    source.apply_options()
    return tidy.whole(source)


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
            _read(source := Source(path, options, expected), stack)
            yield source
    except UnicodeError:
        tried = options.encoding or "UTF-8, UTF-16 or Windows-1252"
        fix = "Save it as UTF-8, or give its --encoding, such as gbk, cp932 or cp1251."
        raise InputError(f"{path} is not {tried} text throughout. {fix}") from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory") from None
    except _DAMAGED as error:
        if getattr(error, "errno", None):  # the system's complaint, such as a full disk
            raise
        raise InputError(f"{path} is damaged, or not what its name says: {error}") from None


def _read(source: Source, stack: ExitStack) -> None:
    suffix, file = open_bytes(source.path, stack)
    for name, suffixes in NOT_READ.items():
        if suffix in suffixes.split():
            raise InputError(f"{source.path}: {suffix} is {name}, which is not read; save a CSV")
    if suffix in WORKBOOKS:
        return read_workbook(source, file, suffix)
    if suffix in (".parquet", ".pq"):
        return read_parquet(source, file)
    if suffix in READERS:
        return read_statistical(source, file, suffix)
    text = stack.enter_context(open_text(source.path, file, source.options.encoding))
    if "1252" in text.encoding and not source.options.encoding:
        source.notes.append("Read as Windows-1252. If letters look wrong, give the --encoding.")
    is_keel = text.read(1000).lstrip().lower().startswith("@relation")
    text.seek(0)
    if suffix == ".arff" or is_keel:
        return read_arff(source, text)
    if not (read_orange if suffix == ".tab" else read_c45)(source, text):
        text.seek(0)
        read_delimited(source, text, packed=not isinstance(file, BufferedReader))
