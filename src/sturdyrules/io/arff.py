"""Weka's ARFF, dense or sparse, and KEEL's variant of it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from sturdyrules.errors import InputError
from sturdyrules.io.source import Options, Source, check_width, shown

_TOKEN = re.compile(r"""'(?:\\.|[^\\'])*'|"(?:\\.|[^\\"])*"|[{}]|%.*|[^\s,{}%]+""")
_WEIGHTED = re.compile(r"(?!\s*[@%]).*[^\s{][\s,]+\{[\d.eE+ -]+\}\s*(%.*)?$")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

_Lines = Iterator[tuple[int, list[str]]]


def open_arff(path: Path, text: TextIO, options: Options) -> Source:
    source = Source(path, [], iter([]), decimal=".")
    weighted = any("{" in line and _WEIGHTED.match(line) for line in text)
    text.seek(0)
    lines = _tokenize(text)
    for line, (first, *rest) in lines:
        keyword = first.lower()
        if keyword == "@data" and source.names:
            if weighted:
                source.weight = len(source.names)
                _declare(source, line, "sample_weight", "numeric")
            source.batches = source.batched(_rows(source, lines, options))
            return source
        if keyword == "@attribute" and len(rest) >= 2:
            _declare(source, line, *rest)
        elif keyword in ("@output", "@outputs") and rest:
            source.target = source.find(_unquote(rest[0]))
        elif keyword not in ("@relation", "@input", "@inputs"):
            raise source.error(line, f"expected an @attribute and its type, not {shown(first)}")
    raise InputError(f"{path} has no @data section")


def _tokenize(text: TextIO) -> _Lines:
    for number, line in enumerate(text, 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _declare(source: Source, line: int, name: str, kind: str, *rest: str) -> None:
    position, kind = len(source.names), kind.lower().partition("[")[0]  # KEEL adds a range
    check_width(source.path, position + 1)
    source.names.append(_unquote(name))
    if kind == "{":
        source.declared[position] = "category"
        values = [_unquote(token) for token in rest if token not in ("}", "?")]
        source.categories[position] = list(dict.fromkeys(values))
    elif kind in ("numeric", "real", "integer", "date"):
        source.declared[position] = "ignore" if kind == "date" else "number"
    elif kind != "string":
        raise source.error(line, f"attributes of type {shown(kind)} cannot be read")


def _rows(
    source: Source, lines: _Lines, options: Options
) -> Iterator[tuple[int, list[str | None]]]:
    width = len(source.names) - (source.weight is not None)
    # What a sparse row leaves out is zero, or the first value declared.
    zeros = [(source.categories.get(position) or ["0"])[0] for position in range(width)]
    allowed = {
        j: {None, *values, *(options.unknown or ())} for j, values in source.categories.items()
    }
    for line, tokens in lines:
        weight = "1"
        if source.weight is not None and len(tokens) > 3 and tokens[-3] == "{":
            *tokens, _, weight, _ = tokens
        if tokens[0] == "{":
            row = _sparse_row(source, line, tokens, zeros)
        else:
            row = list(map(_value, tokens))
        for position, values in allowed.items():
            if len(row) == width and row[position] not in values:
                problem = (
                    f'{shown(str(row[position]))} is not declared for "{source.names[position]}"'
                )
                raise source.error(line, problem)
        yield line, row if source.weight is None else [*row, weight]


def _sparse_row(source: Source, line: int, tokens: list[str], zeros: list[str]) -> list[str | None]:
    if tokens[-1] != "}" or len(tokens) % 2:
        raise source.error(line, "this sparse row is cut short")
    row: list[str | None] = list(zeros)
    for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not index.isdecimal() or int(index) >= len(row):
            raise source.error(line, "a sparse row is {position value, ...}, counting from 0")
        row[int(index)] = _value(token)
    return row


def _value(token: str) -> str | None:
    return None if token in ("?", "<null>") else _unquote(token)


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1]).strip()
