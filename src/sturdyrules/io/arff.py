"""Weka's ARFF, dense or sparse, and KEEL's variant of it."""

import re
from collections.abc import Iterator
from typing import TextIO

from sturdyrules.errors import InputError
from sturdyrules.io.source import Field, Record, Source, shown

_TOKEN = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|[{}]|%.*|[^\s,{}%]+""")
_WEIGHTED = re.compile(r"(?!\s*[@%]).*[^\s{][\s,]+\{[\d.eE+ -]+\}\s*(%.*)?$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = dict.fromkeys(["numeric", "real", "integer"], "number") | {
    "date": "ignore",
    "string": None,
}


def read_arff(source: Source, text: TextIO) -> None:
    weighted = any("{" in line and _WEIGHTED.match(line) for line in text)
    text.seek(0)
    tokenized = ([t for t in _TOKEN.findall(line) if t[0] != "%"] for line in text)
    lines = ((number, tokens) for number, tokens in enumerate(tokenized, 1) if tokens)
    for line, (first, *rest) in lines:
        keyword = first.lower()
        if keyword == "@data" and source.fields:
            source.batches = source.batched(_rows(source, source.fields[:], lines, weighted))
            return source.declare([Field("sample_weight", "number", role="weight")] * weighted)
        if keyword == "@attribute" and len(rest) >= 2:
            source.declare([_attribute(source, line, *rest)])
        elif keyword in ("@output", "@outputs") and rest:
            source.fields[source.find(_unquote(rest[0]))].role = "target"
        elif keyword not in ("@relation", "@input", "@inputs"):
            raise source.error(line, f"expected an @attribute and its type, not {shown(first)}")
    raise InputError(f"{source.path} has no @data section")


def _attribute(source: Source, line: int, name: str, kind: str, *rest: str) -> Field:
    if kind == "{":
        values = [_unquote(token) for token in rest if token not in ("}", "?")]
        return Field(_unquote(name), "category", list(dict.fromkeys(values)))
    if (kind := kind.lower().partition("[")[0]) not in _KINDS:  # KEEL adds a range
        raise source.error(line, f"attributes of type {shown(kind)} cannot be read")
    return Field(_unquote(name), _KINDS[kind])


def _rows(
    source: Source, fields: list[Field], lines: Iterator[tuple[int, list[str]]], weighted: bool
) -> Iterator[Record]:
    # What a sparse row leaves out is zero, or the first value declared.
    zeros = [(column.categories or ["0"])[0] for column in fields]
    allowed = {j: {None, *c.categories} for j, c in enumerate(fields) if c.categories}
    for line, tokens in lines:
        weight = "1"
        if weighted and len(tokens) > 3 and tokens[-3] == "{":
            *tokens, _, weight, _ = tokens
        cells = _dense(source, line, tokens, zeros) if tokens[0] == "{" else tokens
        row = [None if cell in ("?", "<null>") else _unquote(cell) for cell in cells]
        for j, values in allowed.items():
            if len(row) == len(fields) and row[j] not in values:
                raise source.error(line, f'"{fields[j].name}" does not declare {shown(cells[j])}')
        yield line, [*row, weight] if weighted else row


def _dense(source: Source, line: int, tokens: list[str], zeros: list[str]) -> list[str]:
    row, positions = list(zeros), tokens[1:-1:2]
    if tokens[-1] != "}" or len(tokens) % 2:
        raise source.error(line, "this sparse row is cut short")
    for position, token in zip(positions, tokens[2:-1:2], strict=True):
        if not position.isdecimal() or int(position) >= len(row):
            raise source.error(line, "a sparse row is {position value, ...}, counting from 0")
        row[int(position)] = token
    return row


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1]).strip()
