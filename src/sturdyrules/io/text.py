"""Opening a file as text."""

import codecs
import gzip
import io
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from sturdyrules.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def open_text(path: Path, encoding: str | None) -> TextIO:
    """Return the decoded text, in which every line ends in a plain newline."""
    try:
        name = codecs.lookup(encoding or _encoding(path)).name
        return io.TextIOWrapper(_open_bytes(path), "utf-8-sig" if name == "utf-8" else name)
    except LookupError:
        raise InputError(f'there is no encoding "{encoding}"') from None


def _open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding(path: Path) -> str:
    with _open_bytes(path) as file:
        blocks = iter(lambda: file.read(1 << 16) + file.readline(), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    sample += b"\n" * (len(sample) % 2)  # a UTF-16 line end is two bytes
    found = from_bytes(sample, cp_isolation=ENCODINGS, threshold=1e9, enable_fallback=False).best()
    if found is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text; give its --encoding")
    return found.encoding
