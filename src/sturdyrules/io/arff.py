"""Weka's ARFF, dense or sparse, and KEEL's variant of it."""

import re
from collections.abc import Iterator
from typing import TextIO

from sturdyrules.errors import InputError
from sturdyrules.io.source import Record, Source, shown

_TOKEN = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|[{}]|%.*|[^\s,{}%]+""")
_WEIGHTED = re.compile(r"(?!\s*[@%]).*[^\s{][\s,]+\{[\d.eE+ -]+\}\s*(%.*)?$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(source: Source, text: TextIO) -> None:
    weighted = any("{" in line and _WEIGHTED.match(line) for line in text)
    text.seek(0)
    tokenized = ([t for t in _TOKEN.findall(line) if t[0] != "%"] for line in text)
    lines = ((number, tokens) for number, tokens in enumerate(tokenized, 1) if tokens)
    for line, (first, *rest) in lines:
        keyword = first.lower()
        if keyword == "@data" and source.names:
            if weighted:
                source.weight = len(source.names)
                _declare(source, line, "sample_weight", "numeric")
            source.batches = source.batched(_rows(source, lines))
            return
        if keyword == "@attribute" and len(rest) >= 2:
            _declare(source, line, *rest)
        elif keyword in ("@output", "@outputs") and rest:
            source.target = source.find(_unquote(rest[0]))
        elif keyword not in ("@relation", "@input", "@inputs"):
            raise source.error(line, f"expected an @attribute and its type, not {shown(first)}")
    raise InputError(f"{source.path} has no @data section")


def _declare(source: Source, line: int, name: str, kind: str, *rest: str) -> None:
    position, kind = len(source.names), kind.lower().partition("[")[0]  # KEEL adds a range
    source.name([_unquote(name)])
    if kind == "{":
        source.declared[position] = "category"
        values = [_unquote(token) for token in rest if token not in ("}", "?")]
        source.categories[position] = list(dict.fromkeys(values))
    elif kind in ("numeric", "real", "integer", "date"):
        source.declared[position] = "ignore" if kind == "date" else "number"
    elif kind != "string":
        raise source.error(line, f"attributes of type {shown(kind)} cannot be read")


def _rows(source: Source, lines: Iterator[tuple[int, list[str]]]) -> Iterator[Record]:
    width = len(source.names) - (source.weight is not None)
    # What a sparse row leaves out is zero, or the first value declared.
    zeros = [(source.categories.get(position) or ["0"])[0] for position in range(width)]
    allowed = {j: {None, *values} for j, values in source.categories.items()}
    for line, tokens in lines:
        weight = "1"
        if source.weight is not None and len(tokens) > 3 and tokens[-3] == "{":
            *tokens, _, weight, _ = tokens
        cells = _dense(source, line, tokens, zeros) if tokens[0] == "{" else tokens
        row = [None if cell in ("?", "<null>") else _unquote(cell) for cell in cells]
        for j, values in allowed.items():
            if len(row) == width and row[j] not in values:
                raise source.error(line, f'"{source.names[j]}" does not declare {shown(cells[j])}')
        yield line, row if source.weight is None else [*row, weight]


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
