"""A file's content, out of any zip or gzip around it, as bytes or as text."""

import codecs
import gzip
import io
import re
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import IO, TextIO, cast
from zipfile import ZipFile, ZipInfo

import chardet

from sturdyrules.errors import InputError

MAX_LINE = 16_000_000  # bytes
MAX_UNPACKED = 500_000_000  # bytes; more only from a file of at least 1% of its unpacked size
_CLUTTER = re.compile(r"(?i)/$|(^|/)(\.[^/]|readme|licen[cs]e|thumbs.db)")
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x1f]")  # a stray one makes chardet call text binary
# Nearly any bytes decode as Windows-1252. These are signs that they were not written in it.
_NOT_WESTERN = re.compile(
    rb"(?<!\w)([\x80-\xff])(?!\1)[\x80-\xff]+(?!\w)"  # a word with no plain letter, as in Russian
    rb"|(?<!\w)([\xa1-\xbf][@-~][\x81-\xff][@-\xff])+"  # Big5, whose second bytes may be plain
    rb"|\xc3[\x80-\xbf]"  # an accented letter in UTF-8
)


def open_bytes(path: Path, stack: ExitStack) -> tuple[str, IO[bytes]]:
    """Return the suffix of the table in a file, and its bytes. `stack` closes them."""
    name = PurePath(path.name.lower())
    if name.suffix == ".gz":
        return PurePath(name.stem).suffix, cast(IO[bytes], stack.enter_context(gzip.open(path)))
    if name.suffix != ".zip":
        return name.suffix, stack.enter_context(path.open("rb"))
    archive = stack.enter_context(ZipFile(path))
    members = data_members(archive)
    if len(members) != 1 or members[0].flag_bits & 1:
        holds = "is encrypted" if len(members) == 1 else f"holds {len(members)} files"
        raise InputError(f"{path} {holds}; unpack it, and give the file that has the table")
    check_unpacked(path, members[0].file_size, members[0].compress_size)
    name = PurePath(members[0].filename.lower())
    return name.suffix, stack.enter_context(archive.open(members[0]))


def data_members(archive: ZipFile) -> list[ZipInfo]:
    """List an archive's files, leaving out a README, a licence and what an archiver adds."""
    return [member for member in archive.infolist() if not _CLUTTER.search(member.filename)]


def check_unpacked(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > max(MAX_UNPACKED, 100 * packed):
        limit = f"{MAX_UNPACKED // 10**6} MB and 100 times its size"
        raise InputError(f"{path} unpacks to over {limit}, the limit; give it as plain text")


def open_text(path: Path, file: IO[bytes], encoding: str | None) -> TextIO:
    """Check a file against the limits, and return its text, with plain newlines."""
    sample, size, unbroken, packed = b"", 0, 0, path.stat().st_size
    while block := file.read(100_000):
        size += len(block)
        check_unpacked(path, size, packed)
        unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
        if unbroken > MAX_LINE:
            raise InputError(f"{path} has a line of over {MAX_LINE // 10**6} MB, the limit")
        if len(sample) < 200_000 and not (sample and block.isascii() and sample.isascii()):
            sample = block if sample.isascii() else sample + block  # from the first that tells
    file.seek(0)
    found = chardet.detect(_CONTROLS.sub(b" ", sample), include_encodings=ENCODINGS)
    name = encoding or found["encoding"]
    if not name or (not encoding and "1252" in name and not _is_western(sample)):
        raise UnicodeError
    try:
        name = codecs.lookup(name).name
        return io.TextIOWrapper(file, "utf-8-sig" if name == "utf-8" else name)
    except LookupError:
        raise InputError(f'there is no encoding "{encoding}"') from None


def _is_western(sample: bytes) -> bool:
    n_odd = len(sample) - len(_NOT_WESTERN.sub(b"", sample))
    return 2 * n_odd <= len(sample) - len(sample.decode("ascii", "ignore"))
