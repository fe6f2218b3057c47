"""Writing files so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

FilePath = str | os.PathLike[str]


@contextmanager
def atomic(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that replaces `path` once it is whole."""
    path = Path(path)
    scratch = path.with_name(f".{uuid4().hex[:12]}.part{path.suffix}")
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
