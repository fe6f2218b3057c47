"""Finding the file behind a data set's source: a bundled name, a path or a URL."""

import gzip
import re
from pathlib import Path
from urllib.parse import urlsplit
from zipfile import ZipFile, is_zipfile

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.study.config import Dataset
from sturdyrules.study.home import bundled_tables

RETRIES = 2


def locate(source: str) -> Path | None:
    """Return the local file that a source names, which may not exist yet, or None for a URL."""
    if "://" in source:
        return None
    path = Path(source).expanduser()
    return path if path.is_file() else bundled_tables().get(source, path)


def local_sources(dataset: Dataset) -> list[str]:
    return [path.as_posix() for path in map(locate, [*dataset.source, *dataset.test]) if path]


def local_files(dataset: Dataset) -> list[str]:
    """Name all that a reader may open: the tables, and C4.5's names or SAS's labels beside them."""
    files = []
    for path in map(Path, local_sources(dataset)):
        plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
        files += [path, path.with_suffix(".sas7bcat")]
        files += map(plain.with_suffix, (".names", ".NAMES"))
    return [file.as_posix() for file in files]


def fetch(where: str, folder: Path) -> Path:
    """Return a source's file. A URL is downloaded into `folder`."""
    if path := locate(where):
        if not path.is_file():
            hint = f", nor a bundled table. {did_you_mean(path, bundled_tables())}"
            raise InputError(f'there is no file "{path}"{"" if path.suffix else hint}')
        return path
    import pooch  # slow to import, and most studies download nothing

    fetcher = pooch.create(folder, "", registry={"part": None}, urls={"part": where})
    fetcher.retry_if_failed = RETRIES
    pooch.get_logger().setLevel("WARNING")
    try:
        file = Path(fetcher.fetch("part"))
        return file.rename(folder / _name(file, where))
    except (OSError, EOFError, ValueError) as error:
        query = urlsplit(where).query
        cause = str(error).replace(where, "it").replace(f"?{query}", "")
        raise InputError(f"could not download {without_secrets(where)}: {cause}") from None


def without_secrets(source: str) -> str:
    """Return a source as it may be shown: a URL loses its password, and its query of tokens."""
    if "://" not in source:
        return source
    url = urlsplit(source)
    return url._replace(netloc=url.netloc.rpartition("@")[2], query=url.query and "...").geturl()


def _name(file: Path, url: str) -> str:
    """Name a download by what it holds, since the readers go by the suffix.

    A URL may have no suffix, and a .gz served with `Content-Encoding: gzip` arrives unpacked.
    """
    with file.open("rb") as content:
        compressed = content.read(2) == b"\x1f\x8b"
    name = Path(urlsplit(url).path).name.removesuffix(".gz") or "download"
    with gzip.open(file) if compressed else file.open("rb") as content:
        start = content.read(1 << 16)
    if re.match(rb"\s*<(!doctype )?html", start, re.IGNORECASE):
        raise ValueError("it is a web page, not a table; look for a link to the raw file")
    if start.startswith(b"PAR1"):
        suffix = ".parquet"
    elif re.search(rb"^@relation\b", start, re.IGNORECASE | re.MULTILINE):
        suffix = ".arff"
    elif is_zipfile(file):
        with ZipFile(file) as archive:
            workbooks = {"xl/workbook.xml": ".xlsx", "xl/workbook.bin": ".xlsb"}
            workbooks["content.xml"] = ".ods"
            suffix = next((workbooks[n] for n in archive.namelist() if n in workbooks), ".zip")
    else:
        suffix = Path(name).suffix or ".csv"
    return name.removesuffix(suffix) + suffix + ".gz" * compressed
