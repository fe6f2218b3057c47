"""A file's content, out of any zip or gzip around it, as bytes or as text."""

import codecs
import gzip
import io
import re
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import IO, TextIO, cast
from zipfile import ZipFile

import chardet

from sturdyrules.errors import InputError

MAX_LINE = 16_000_000  # bytes
MAX_UNPACKED = 500_000_000  # bytes; more only from a file of at least 1% of its unpacked size
_CLUTTER = re.compile(r"(?i)/$|(^|/)(\.[^/]|readme|licen[cs]e|thumbs.db)")
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def open_bytes(path: Path, stack: ExitStack) -> tuple[str, IO[bytes]]:
    """Return the suffix of the table in a file, and its bytes. `stack` closes them."""
    name = PurePath(path.name.lower())
    if name.suffix == ".gz":
        return PurePath(name.stem).suffix, cast(IO[bytes], stack.enter_context(gzip.open(path)))
    if name.suffix != ".zip":
        return name.suffix, stack.enter_context(path.open("rb"))
    archive = stack.enter_context(ZipFile(path))
    members = [member for member in archive.infolist() if not _CLUTTER.search(member.filename)]
    if len(members) != 1 or members[0].flag_bits & 1:
        holds = "is encrypted" if len(members) == 1 else f"holds {len(members)} files"
        raise InputError(f"{path} {holds}; unpack it, and give the file that has the table")
    check_unpacked(path, members[0].file_size, members[0].compress_size)
    name = PurePath(members[0].filename.lower())
    return name.suffix, stack.enter_context(archive.open(members[0]))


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
    found = chardet.detect(sample, include_encodings=ENCODINGS, no_match_encoding=None)
    name = encoding or found["encoding"]
    if not name:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text; give its --encoding")
    try:
        return io.TextIOWrapper(file, "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name)
    except LookupError:
        raise InputError(f'there is no encoding "{encoding}"') from None
