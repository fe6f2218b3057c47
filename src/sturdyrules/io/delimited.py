"""CSV, TSV and their kin.

Arrow splits each block of regular lines. A block with anything irregular in it goes to the csv
module, which is slower, but forgives more and knows which line it is on.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from sturdyrules.errors import InputError
from sturdyrules.io.layout import find_layout
from sturdyrules.io.source import Options, Rows, Source, counted, shown, unnamed

BLOCK = 1 << 22  # characters
SEPARATORS = "\t;|,"  # of two that fit equally well, the rarer in prose and numbers comes first
_REMARK = re.compile(r"#|```|\x1a")


class _Record(NamedTuple):
    line: int  # where it starts
    cells: list[str]


def open_delimited(path: Path, text: TextIO, options: Options, expected: Collection[str]) -> Source:
    block = _next_block(text)
    if not block.strip():
        raise InputError(f"{path} is empty")
    if "\0" in block[:4] or block[:4096].count("\0") > 512:
        raise InputError(f"{path} is not a table in text. If it is, give its --encoding")
    lines = _sample(block)
    separator = options.separator or _find_separator(path, lines)
    records = list(_split(lines, separator))
    if not any(cell.strip() for record in records for cell in record.cells):
        raise InputError(f"{path} is empty")
    width = _usual_width(record.cells for record in records)[0]
    layout = find_layout(path, [record.cells for record in records], width, options, expected)
    if layout.header is not None:
        _check_header(path, records[layout.header], width)
    skipped = records[layout.start].line - 1 if layout.start < len(records) else len(lines)
    block = block[sum(map(len, lines[:skipped])) :]
    batches = _Parser(path, text, separator, width, skipped + 1).batches(block)
    decimal = "." if separator in ", " else None
    named = layout.header is not None or options.columns is not None
    return Source(path, layout.names, batches, layout.notes, named, decimal)


def _check_header(path: Path, header: _Record, width: int) -> None:
    named = max((i for i, cell in enumerate(header.cells, 1) if cell.strip()), default=0)
    if named > width or len(header.cells) < width - 1:
        raise InputError(
            f"{path}, line {header.line}: the header has {counted(named, 'name')}, but most rows "
            f"have {counted(width, 'value')}. Quote values that hold the separator."
        )


def _next_block(text: TextIO) -> str:
    return text.read(BLOCK) + text.readline()


def _sample(block: str) -> list[str]:
    """Return enough lines to judge the layout by: fewer of them if they are long."""
    lines = block.split("\n", 500)[:500]
    keep = max(60, 100_000 * len(lines) // sum(map(len, lines), 1))
    return [line + "\n" for line in lines[:keep]]


def _find_separator(path: Path, lines: list[str]) -> str:
    if told := re.fullmatch(r'"?sep=(.)"?\n', lines[0]):  # Excel's convention
        return told[1]
    filled = sum(1 for line in lines if line.strip())
    fits = {
        separator: _usual_width(record.cells for record in _split(lines, separator))
        for separator in SEPARATORS
        if any(separator in line for line in lines)
    }
    splitting = {separator: n for separator, (width, n) in fits.items() if width > 1}
    if splitting:
        return max(splitting, key=splitting.__getitem__)
    width, n = _usual_width(record.cells for record in _split(lines, " "))
    fewest = 3 if ".csv" in path.name.lower() else 2  # else it is one column of phrases
    return " " if width >= fewest and n >= 0.9 * filled else ","


def _usual_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """Return the number of cells that most rows have, and how many rows have it."""
    widths = [len(row) for row in rows if any(map(str.strip, row))] or [1]
    counts = Counter(widths)
    if widths[-1] > 1 and widths[0] == 1 and counts[1] <= 3 * len(widths) // 4:
        del counts[1]  # a short table can have more titles than rows
    width = max(counts, key=lambda width: (counts[width], width))
    return width, counts[width]


def _split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[_Record]:
    if separator == " ":
        lines = (line.strip().expandtabs(1) + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    for cells in reader:
        yield _Record(line, cells)
        line = reader.line_num + 1


class _Parser:
    def __init__(self, path: Path, text: TextIO, separator: str, width: int, line: int) -> None:
        self.path, self.text, self.separator, self.width = path, text, separator, width
        self.line = line  # the next one to read

    def batches(self, block: str) -> Iterator[Rows]:
        while True:
            yield self._regular(block) or self._irregular(block)
            if not (block := _next_block(self.text)):
                return

    def _regular(self, block: str) -> Rows | None:
        """Split a block in which each line is one row, or return None."""
        if self.width == 1 or self.separator == " " or not self.separator.isascii():
            return None
        body = block.rstrip("\n")
        if '"' in body and (
            f'{self.separator} "' in body or body.rpartition("\n")[2].count('"') % 2
        ):
            return None
        names = unnamed(self.width)
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(body.encode()),
                arrow_csv.ReadOptions(column_names=names, block_size=BLOCK // 2),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return None
        if len(cells) != body.count("\n") + 1:
            return None
        lines = np.arange(self.line, self.line + len(cells))
        self.line += len(cells) - 1 + len(block) - len(body)
        return Rows(cells, lines)

    def _irregular(self, block: str) -> Rows:
        n_lines = block.count("\n") + (not block.endswith("\n"))
        taken: list[str] = []

        def lines() -> Iterator[str]:  # a quoted cell may run on past the block
            for line in chain(io.StringIO(block), iter(self.text.readline, "")):
                taken.append(line)
                yield line

        rows, starts, last = [], [], self.line + n_lines
        try:
            for _, cells in _split(lines(), self.separator):
                if len(taken) > 1 or (cells and "\n" in cells[-1]):
                    # An unclosed quote would swallow rows without a word.
                    next(_split(taken, self.separator, strict=True))
                if row := self._fit_width(cells, taken[0]):
                    rows.append(row)
                    starts.append(self.line)
                self.line += len(taken)
                taken.clear()
                if self.line >= last:
                    break
        except csv.Error:
            raise self._error("a quote opens here and does not close") from None
        return Rows.of(rows, starts, self.width)

    def _fit_width(self, cells: list[str], line: str) -> list[str] | None:
        """Return a row of the table's width, or None for a line that is not a row."""
        if len(cells) == self.width:
            return cells
        if self.width == 1 and not cells:
            return [""]
        if not any(map(str.strip, cells)) or _REMARK.match(line):
            return None
        if len(cells) > self.width and not any(map(str.strip, cells[self.width :])):
            return cells[: self.width]
        fix = "Quote values that hold the separator" if len(cells) > self.width else "Complete it"
        raise self._error(
            f"{counted(len(cells), 'value')} where {self.width} belong, in {shown(line.strip())}. "
            f"{fix}, or delete the line."
        )

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")
