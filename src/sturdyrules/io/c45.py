"""C4.5's and C5.0's pair of files: rows in NAME.data or NAME.test, described by NAME.names."""

import re
from pathlib import Path
from typing import TextIO

from sturdyrules.io.source import Field, Source
from sturdyrules.io.unpack import open_text

# A backslash takes away the meaning of the comma, colon, period or bar after it.
_ATTRIBUTE = re.compile(r"((?:\\.|[^:\\])+):\s*(\[ordered\])?((?:\\.|[^:\\])+)")
_KINDS = {"continuous": "number", "ignore": "ignore", "label": "ignore"}


def names_file(path: Path) -> Path | None:
    """Return the .names file that belongs to a data file, if there is one."""
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    if plain.suffix.lower() not in (".data", ".test", ".cases"):
        return None
    return next(filter(Path.is_file, map(plain.with_suffix, (".names", ".NAMES"))), None)


def read_c45(source: Source, text: TextIO) -> bool:
    """Return False, with the source untouched, unless a .names file describes these rows."""
    if source.options.columns or (described := names_file(source.path)) is None:
        return False
    with described.open("rb") as file:
        classes, fields = _parse_names(open_text(described, file, source.options.encoding))
    names = [column.name for column in fields]
    first = _items(next(filter(None, map(_content, text)), ""))
    if len(classes) > 1 and len(first) == len(names) + 1 > 1:  # last, though some put it first
        target = 0 if first[0] in classes and first[-1] not in classes else len(names)
        fields.insert(target, _field("target" if "class" in names else "class", classes))
    elif len(classes) == 1 and classes[0] in names:  # C5.0 names an attribute as the class
        target = names.index(classes[0])
    else:
        return False
    fields[target].role = "target"
    source.declare(fields)
    source.notes.append(f"Columns are as {described.name} describes them.")
    text.seek(0)
    lines = enumerate(map(_content, text), 1)
    source.batches = source.batched((number, _items(line)) for number, line in lines if line)
    return True


def _parse_names(text: TextIO) -> tuple[list[str], list[Field]]:
    """Return the classes, and the attributes. Prose gives none."""
    entries: list[str] = []
    for line in filter(None, map(_content, text)):
        if entries and entries[-1].endswith((",", ":")):
            entries[-1] += f" {line}"
        elif not line.startswith(";") and ":=" not in line:  # C5.0's formulas are not in the rows
            entries.append(line)
    fields: list[Field] = []
    while entries and (found := _ATTRIBUTE.fullmatch(entries[-1])):
        fields.insert(0, _field(_items(found[1])[0], _items(found[3]), ordered=bool(found[2])))
        entries.pop()
    return (_items(entries[-1]), fields) if entries else ([], [])


def _field(name: str, values: list[str], *, ordered: bool = False) -> Field:
    if len(values) == 1 and (values[0] in _KINDS or re.fullmatch("date|time(stamp)?", values[0])):
        return Field(name, _KINDS.get(values[0]))
    return Field(name, "category", [v for v in dict.fromkeys(values) if v != "?"], ordered)


def _content(line: str) -> str:
    return re.split(r"(?<!\\)\|", line, maxsplit=1)[0].strip()


def _items(line: str) -> list[str]:
    items = re.split(r"(?<!\\),", re.sub(r"(?<!\\)\.$", "", line))
    return [re.sub(r"\\(.)", r"\1", s.strip()) if "\\" in s else s.strip() for s in items]
