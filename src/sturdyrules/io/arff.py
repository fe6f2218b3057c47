"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from sturdyrules.errors import InputError
from sturdyrules.io.source import Rows, Source, counted, shown

CELLS_PER_BATCH = 500_000
_TOKEN = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|[{}]|%.*|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

_Lines = Iterator[tuple[int, list[str]]]


def open_arff(path: Path, text: TextIO) -> Source:
    source = Source(path, [], iter([]), decimal=".")
    lines = _tokenize(text)
    for line, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and source.names:
            source.batches = _batches(source, lines)
            return source
        if keyword.lower() == "@attribute" and len(rest) >= 2:
            _declare(source, line, *rest)
        elif keyword.lower() != "@relation":
            raise source.error(line, f"expected an @attribute and its type, not {shown(keyword)}")
    raise InputError(f"{path} has no @data section")


def _tokenize(text: TextIO) -> _Lines:
    for number, line in enumerate(text, 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _declare(source: Source, line: int, name: str, kind: str, *rest: str) -> None:
    position = len(source.names)
    source.names.append(_unquote(name))
    if kind == "{":
        source.declared[position] = "category"
        values = [_unquote(token).strip() for token in rest if token not in ("}", "?")]
        source.categories[position] = list(dict.fromkeys(values))
    elif kind.lower() in ("numeric", "real", "integer"):
        source.declared[position] = "number"
    elif kind.lower() == "date":
        source.declared[position] = "ignore"
    elif kind.lower() != "string":
        raise source.error(line, f"attributes of type {shown(kind)} cannot be read")


def _batches(source: Source, lines: _Lines) -> Iterator[Rows]:
    width = len(source.names)
    # What a sparse row leaves out is zero, or the first value declared.
    zeros = [(source.categories.get(position) or ["0"])[0] for position in range(width)]
    size = CELLS_PER_BATCH // width + 1
    while True:
        batch = list(islice(lines, size))
        rows = [_row(source, line, tokens, zeros) for line, tokens in batch]
        yield Rows.of(rows, [line for line, _ in batch], width)
        if len(batch) < size:
            return


def _row(source: Source, line: int, tokens: list[str], zeros: list[str]) -> list[str | None]:
    if len(tokens) > 3 and tokens[-3] == "{":
        raise source.error(line, "rows with weights cannot be read; remove the {weight}")
    if tokens[0] != "{":
        if len(tokens) != len(zeros):
            raise source.error(line, f"{counted(len(tokens), 'value')} where {len(zeros)} belong")
        return list(map(_value, tokens))
    row: list[str | None] = list(zeros)
    try:
        for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            row[range(len(row)).index(int(index))] = _value(token)
    except ValueError:
        raise source.error(line, "a sparse row is {position value, ...}, counting from 0") from None
    return row


def _value(token: str) -> str | None:
    return None if token == "?" else _unquote(token)


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
