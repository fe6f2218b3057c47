"""Writing files so that a crash or a full disk never leaves half of one, and checksums."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

FilePath = str | os.PathLike[str]
SCRATCH_PREFIX = ".sturdyrules-part-"


@contextmanager
def atomic(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` once it is whole."""
    path = Path(path)
    scratch = path.with_name(f"{SCRATCH_PREFIX}{uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: FilePath, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: FilePath, text: str) -> None:
    write_bytes(path, text.encode())


def file_checksum(path: FilePath) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
