"""C4.5's pair of files: rows in NAME.data or NAME.test, described by NAME.names."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from sturdyrules.io.source import Rows, Source, counted
from sturdyrules.io.text import open_text

CELLS_PER_BATCH = 500_000
_ATTRIBUTE = re.compile(r"([^:]+):\s*([^:]+)")

_Lines = Iterator[tuple[int, list[str]]]


class _Attribute(NamedTuple):
    name: str
    values: list[str]  # the categories, or one word such as "continuous"


def names_file(path: Path) -> Path | None:
    """Return the .names file that belongs to a data file, if there is one."""
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if plain.suffix.lower() not in (".data", ".test"):
        return None
    return next(filter(Path.is_file, map(plain.with_suffix, (".names", ".NAMES"))), None)


def open_c45(path: Path, text: TextIO, encoding: str | None) -> Source | None:
    """Return None, with the text rewound, unless a .names file describes these rows."""
    if (described := names_file(path)) is None:
        return None
    with open_text(described, encoding) as names:
        attributes = _parse_names(names)
    lines: _Lines = (
        (number, _items(line)) for number, line in enumerate(text, 1) if _content(line)
    )
    sample = list(islice(lines, 100))
    if not sample or len(sample[0][1]) != len(attributes):
        text.seek(0)
        return None
    lines = chain(sample, lines)
    classes = set(attributes[-1].values)
    if all(row[0] in classes for _, row in sample) and sample[0][1][-1] not in classes:
        lines = ((number, [*row[1:], row[0]]) for number, row in lines)  # some put the class first

    source = Source(path, [name for name, _ in attributes], iter([]), decimal=".")
    source.notes.append(f"Columns are as {described.name} describes them.")
    for position, (_, values) in enumerate(attributes):
        if values == ["continuous"]:
            source.declared[position] = "number"
        elif values in (["ignore"], ["label"]):
            source.declared[position] = "ignore"
        elif values[0] not in ("date", "time", "timestamp") or len(values) > 1:
            source.declared[position] = "category"
            source.categories[position] = list(dict.fromkeys(values))
    source.batches = _batches(source, lines)
    return source


def _parse_names(text: TextIO) -> list[_Attribute]:
    """Return the attributes, and last the class. Prose, as most .names files are, gives none."""
    entries: list[str] = []
    for line in filter(None, map(_content, text)):
        if entries and entries[-1].endswith((",", ":")):
            entries[-1] += f" {line}"
        elif not line.startswith(";"):
            entries.append(line)
    attributes: list[_Attribute] = []
    while entries and (found := _ATTRIBUTE.fullmatch(entries[-1])):
        values = [value for value in _items(found[2]) if value != "?"] or ["?"]
        attributes.insert(0, _Attribute(found[1].strip(), values))
        entries.pop()
    if not attributes or not entries:
        return []
    classes, names = _items(entries[-1]), [name for name, _ in attributes]
    if len(classes) == 1:  # C5.0 may name one of the attributes as the class
        return attributes if classes[0] in names else []
    return [*attributes, _Attribute("target" if "class" in names else "class", classes)]


def _batches(source: Source, lines: _Lines) -> Iterator[Rows]:
    width = len(source.names)
    size = CELLS_PER_BATCH // width + 1
    while True:
        batch = list(islice(lines, size))
        for line, row in batch:
            if len(row) != width:
                raise source.error(line, f"{counted(len(row), 'value')} where {width} belong")
        yield Rows.of([row for _, row in batch], [line for line, _ in batch], width)
        if len(batch) < size:
            return


def _content(line: str) -> str:
    return line.partition("|")[0].strip()


def _items(line: str) -> list[str]:
    return [item.strip() for item in _content(line).removesuffix(".").split(",")]
