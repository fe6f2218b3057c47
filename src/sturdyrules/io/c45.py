"""C4.5's and C5.0's pair of files: rows in NAME.data or NAME.test, described by NAME.names."""

import re
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from sturdyrules.io.source import Options, Source
from sturdyrules.io.unpack import COMPRESSED, open_text

# A backslash takes away the meaning of the comma, colon, period or bar after it.
_ATTRIBUTE = re.compile(r"((?:\\.|[^:\\])+):\s*(\[ordered\])?((?:\\.|[^:\\])+)")


def names_file(path: Path) -> Path | None:
    """Return the .names file that belongs to a data file, if there is one."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    if plain.suffix.lower() not in (".data", ".test", ".cases"):
        return None
    return next(filter(Path.is_file, map(plain.with_suffix, (".names", ".NAMES"))), None)


def open_c45(path: Path, text: TextIO, options: Options) -> Source | None:
    """Return None unless a .names file describes these rows."""
    if options.columns or (described := names_file(path)) is None:
        return None
    with described.open("rb") as file:
        source = _parse_names(path, open_text(described, file, options.encoding))
    rows = ((number, _items(line)) for number, line in enumerate(map(_content, text), 1) if line)
    sample = list(islice(rows, 100))
    if source is None or not sample or len(sample[0][1]) != len(source.names):
        return None
    lines = chain(sample, rows)
    classes = source.categories.get(len(source.names) - 1, []) if source.target is None else []
    if all(row[0] in classes for _, row in sample) and sample[0][1][-1] not in classes:
        lines = chain((number, [*row[1:], row[0]]) for number, row in lines)  # the class is first
    source.notes.append(f"Columns are as {described.name} describes them.")
    source.batches = source.batched(lines)
    return source


def _parse_names(path: Path, text: TextIO) -> Source | None:
    """Declare the columns. Return None for prose, which most .names files are."""
    entries: list[str] = []
    for line in filter(None, map(_content, text)):
        if entries and entries[-1].endswith((",", ":")):
            entries[-1] += f" {line}"
        elif not line.startswith(";") and ":=" not in line:  # C5.0's formulas are not in the rows
            entries.append(line)
    attributes: list[tuple[str, bool, list[str]]] = []
    while entries and (found := _ATTRIBUTE.fullmatch(entries[-1])):
        attributes.insert(0, (_items(found[1])[0], bool(found[2]), _items(found[3])))
        entries.pop()
    if not attributes or not entries:
        return None
    classes, names = _items(entries[-1]), [name for name, _, _ in attributes]
    if len(classes) > 1:
        attributes.append(("target" if "class" in names else "class", False, classes))
    elif classes[0] not in names:
        return None
    source = Source(path, [name for name, _, _ in attributes], iter([]), decimal=".")
    source.target = names.index(classes[0]) if len(classes) == 1 else None
    source.weight = names.index("case weight") if "case weight" in names else None
    for position, (_, ordered, values) in enumerate(attributes):
        if values in (["continuous"], ["ignore"], ["label"]):
            source.declared[position] = "number" if values == ["continuous"] else "ignore"
        elif values not in (["date"], ["time"], ["timestamp"]):
            source.declared[position] = "category"
            source.categories[position] = [value for value in dict.fromkeys(values) if value != "?"]
            if ordered:
                source.ordered.add(position)
    return source


def _content(line: str) -> str:
    return re.split(r"(?<!\\)\|", line, maxsplit=1)[0].strip()


def _items(line: str) -> list[str]:
    items = re.split(r"(?<!\\),", re.sub(r"(?<!\\)\.$", "", line))
    return [
        re.sub(r"\\(.)", r"\1", item).strip() if "\\" in item else item.strip() for item in items
    ]
