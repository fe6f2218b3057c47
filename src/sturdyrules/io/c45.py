"""C4.5's and C5.0's pair of files: rows in NAME.data or NAME.test, described by NAME.names."""

import re
from pathlib import Path
from typing import TextIO

from sturdyrules.io.source import Options, Source
from sturdyrules.io.unpack import open_text

# A backslash takes away the meaning of the comma, colon, period or bar after it.
_ATTRIBUTE = re.compile(r"((?:\\.|[^:\\])+):\s*(\[ordered\])?((?:\\.|[^:\\])+)")


def names_file(path: Path) -> Path | None:
    """Return the .names file that belongs to a data file, if there is one."""
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if plain.suffix.lower() not in (".data", ".test", ".cases"):
        return None
    return next(filter(Path.is_file, map(plain.with_suffix, (".names", ".NAMES"))), None)


def read_c45(source: Source, text: TextIO, options: Options) -> bool:
    """Return False, with the source untouched, unless a .names file describes these rows."""
    if (described := names_file(source.path)) is None:
        return False
    with described.open("rb") as file:
        classes, attributes = _parse_names(open_text(described, file, options.encoding))
    names = [name for name, _, _ in attributes]
    first = _items(next(filter(None, map(_content, text)), ""))
    if len(classes) > 1 and len(first) == len(names) + 1 > 1:  # last, though some put it first
        source.target = 0 if first[0] in classes and first[-1] not in classes else len(names)
        attributes.insert(
            source.target, ("target" if "class" in names else "class", False, classes)
        )
    elif len(classes) == 1 and classes[0] in names:  # C5.0 names an attribute as the class
        source.target = names.index(classes[0])
    else:
        return False
    for position, (name, ordered, values) in enumerate(attributes):
        source.name([name])
        if values in (["continuous"], ["ignore"], ["label"]):
            source.declared[position] = "number" if values == ["continuous"] else "ignore"
        elif values not in (["date"], ["time"], ["timestamp"]):
            source.declared[position] = "category"
            source.categories[position] = [value for value in dict.fromkeys(values) if value != "?"]
            source.ordered |= {position} if ordered else set()
    source.notes.append(f"Columns are as {described.name} describes them.")
    text.seek(0)
    lines = enumerate(map(_content, text), 1)
    source.batches = source.batched((number, _items(line)) for number, line in lines if line)
    return True


def _parse_names(text: TextIO) -> tuple[list[str], list[tuple[str, bool, list[str]]]]:
    """Return the classes, and each attribute's name, order and values. Prose gives none."""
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
    return (_items(entries[-1]), attributes) if entries else ([], [])


def _content(line: str) -> str:
    return re.split(r"(?<!\\)\|", line, maxsplit=1)[0].strip()


def _items(line: str) -> list[str]:
    items = re.split(r"(?<!\\),", re.sub(r"(?<!\\)\.$", "", line))
    return [re.sub(r"\\(.)", r"\1", s.strip()) if "\\" in s else s.strip() for s in items]
