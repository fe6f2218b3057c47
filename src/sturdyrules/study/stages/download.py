"""Fetch a data set, read it, and keep it as a typed table."""

import gzip
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit
from zipfile import BadZipFile, ZipFile

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.io import read_training
from sturdyrules.study.recipes import file_checksum
from sturdyrules.study.storage import write_examples, write_json
from sturdyrules.tables.table import Examples
from sturdyrules.tables.uncertain import to_examples

RETRIES = 2


def run(table: str, about: str, check: Callable[[Examples], None], **dataset: Any) -> None:
    examples, facts = load(**dataset)
    check(examples)
    write_examples(table, examples)
    write_json(about, facts)


def load(
    source: Sequence[str],
    target: str | None = None,
    members: Sequence[str] = (),
    sha256: Sequence[str] = (),
    **reading: Any,
) -> tuple[Examples, dict[str, Any]]:
    """Return a data set's rows, and the facts about it that the report quotes."""
    with TemporaryDirectory() as name:
        scratch = Path(name)
        files = [_fetch(where, scratch / str(i)) for i, where in enumerate(source)]
        checksums = [file_checksum(file) for file in files]
        for where, found, expected in zip(source, checksums, sha256, strict=False):
            if found != expected.lower():
                raise InputError(f"{where} is cut or altered: its sha256 is {found}")
        parts = [part for file in files for part in _unzip(file, members, scratch)]
        has_header = reading.get("header", "columns" not in reading)
        whole = parts[0] if len(parts) == 1 else _join(parts, scratch, has_header)
        # The dissertation counts constant columns among those that can go missing.
        X, y, notes = read_training(whole, target, keep_constant=True, **reading)
    examples = to_examples(X, y)
    return examples, {
        "rows": len(examples),
        "attributes": len(examples.values),
        "target": examples.target.name,
        "classes": examples.target.classes,
        "sha256": checksums,
        "notes": notes,
    }


def _fetch(where: str, folder: Path) -> Path:
    if "://" not in where:
        return Path(where)
    import pooch  # slow to import, and most studies download nothing

    name = Path(urlsplit(where).path).name or "download"
    fetcher = pooch.create(folder, "", registry={name: None}, urls={name: where})
    fetcher.retry_if_failed = RETRIES
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(fetcher.fetch(name))
    except (OSError, ValueError) as error:
        raise InputError(f"could not download {where}: {error}") from None


def _unzip(file: Path, members: Sequence[str], scratch: Path) -> list[Path]:
    if not members and file.suffix.lower() != ".zip":
        return [file]
    try:
        with ZipFile(file) as archive:
            names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
            if not members and len(names) != 1:
                raise InputError(f'{file.name} needs "members". {did_you_mean("", names)}')
            for absent in set(members) - set(names):
                raise InputError(f'{file.name} has no "{absent}". {did_you_mean(absent, names)}')
            folder = scratch / f"unzipped-{len(list(scratch.iterdir()))}"
            return [Path(archive.extract(member, folder)) for member in members or names]
    except BadZipFile as error:
        raise InputError(f"{file.name} is cut, or is no zip archive: {error}") from None


def _join(parts: list[Path], scratch: Path, has_header: bool) -> Path:
    """Put parts of a text table end to end, keeping a header that they share only once."""
    whole = scratch / parts[0].name.removesuffix(".gz")
    if whole.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".arff"):
        raise InputError(f"only plain text tables can come in parts, not {parts[0].name}")
    texts = [
        gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in parts
    ]
    first, *others = (text.splitlines() for text in texts)
    for part, lines in zip(parts[1:], others, strict=True):
        if has_header and lines[:1] != first[:1]:
            raise InputError(f'{part.name} has another header; if none has one, give "columns"')
        first += lines[1:] if has_header else lines
    whole.write_bytes(b"\n".join(first) + b"\n")
    return whole
