"""CSV, TSV and their kin.

Arrow splits each block of regular lines. A block with anything irregular in it goes to the csv
module, which is slower, but forgives more and knows which line it is on.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from sturdyrules.errors import InputError
from sturdyrules.io.layout import find_layout
from sturdyrules.io.source import Options, Rows, Source, check_width, counted, shown, unnamed
from sturdyrules.io.unpack import MAX_LINE

BLOCK = 1 << 22  # characters
SEPARATORS = "\t;|,"  # of two that fit equally well, the rarer in prose and numbers comes first
_COMMENT = re.compile(r"#(?!\d)|```|\x1a")
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def open_delimited(path: Path, text: TextIO, options: Options, expected: Collection[str]) -> Source:
    block = text.read(BLOCK) + text.readline()
    lines = [line + "\n" for line in block.split("\n", 500)[:500]]
    lines = lines[: max(20, 100_000 * len(lines) // sum(map(len, lines)))]  # fewer if they are long
    quote = _find_quote("".join(lines))
    separator = options.separator or _find_separator(path, lines, quote)
    starts, rows = zip(*_split(lines, separator, quote), strict=True)
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{path} is empty")
    width = _usual_width(rows)[0]
    check_width(path, width)
    layout = find_layout(path, rows, width, options, expected)
    skipped = starts[layout.start] if layout.start < len(rows) else len(lines)
    block, names = block[sum(map(len, lines[:skipped])) :], layout.names
    if layout.header is not None and options.columns is None:
        header = [name.strip() for name in rows[layout.header]]
        if len(header) == width - 1 and block.startswith('"1"'):
            names = ["", *header]  # R numbers its rows, and gives that column no name
        elif any(header[width:]) or any(any(row[len(header) :]) for row in rows[layout.start :]):
            names = header  # so that the rows which disagree with it are refused
    batches = _Parser(path, text, separator, quote, len(names), skipped + 1).batches(block)
    decimal = "." if separator in ", " else None
    return Source(path, names, batches, layout.notes, layout.named, decimal)


def _find_quote(sample: str) -> str:
    """Choose the apostrophe only if it closes the cells that it opens."""
    opened = re.findall(r"""(?m)(?:^|[,;|\t]) *(?:('[^\n]*?' *(?=$|[,;|\t]))|['"])""", sample)
    return "'" if opened and all(opened) else '"'


def _find_separator(path: Path, lines: list[str], quote: str) -> str:
    if told := re.fullmatch(r'"?sep=(.)"?\n', lines[0]):  # Excel's convention
        return told[1]
    present = [mark for mark in SEPARATORS + " " if any(mark in line for line in lines)]
    fits = {mark: _usual_width(row for _, row in _split(lines, mark, quote)) for mark in present}
    if splitting := {mark: n for mark, (width, n) in fits.items() if width > 1 and mark != " "}:
        return max(splitting, key=splitting.__getitem__)
    width, n = fits.get(" ", (1, 0))
    fewest = 3 if ".csv" in path.name.lower() else 2  # else it is one column of phrases
    return " " if width >= fewest and n >= 0.9 * sum(map(bool, map(str.strip, lines))) else ","


def _usual_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """Return the number of cells that most rows have, and how many rows have it."""
    widths = [len(row) for row in rows if any(map(str.strip, row))] or [1]
    counts = Counter(widths)
    if widths[-1] > 1 and widths[0] == 1 and counts[1] <= 3 * len(widths) // 4:
        del counts[1]  # a short table can have more titles than rows
    width = max(counts, key=lambda width: (counts[width], width))
    return width, counts[width]


def _split(
    lines: Iterable[str], separator: str, quote: str, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's cells, after the number of lines above it."""
    if separator == " ":
        lines = (line.strip().expandtabs(1) + "\n" for line in lines)
    rows = csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=strict
    )
    above = 0
    for cells in rows:
        yield above, cells
        above = rows.line_num


@dataclass
class _Parser:
    path: Path
    text: TextIO
    separator: str
    quote: str
    width: int
    line: int  # the next one to read

    def batches(self, block: str) -> Iterator[Rows]:
        while True:
            yield self._regular(block) or self._irregular(block)
            if not (block := self.text.read(BLOCK) + self.text.readline()):
                return

    def _regular(self, block: str) -> Rows | None:
        """Split a block in which each line is one row, or return None."""
        if self.width == 1 or self.separator == " " or not self.separator.isascii():
            return None
        body, quote, names = block.rstrip("\n"), self.quote, unnamed(self.width)
        if quote in body and (
            f"{self.separator} {quote}" in body or body.rpartition("\n")[2].count(quote) % 2
        ):
            return None
        with suppress(pa.ArrowInvalid):
            cells = arrow_csv.read_csv(
                pa.py_buffer(body.encode()),
                arrow_csv.ReadOptions(column_names=names, block_size=BLOCK // 2),
                arrow_csv.ParseOptions(delimiter=self.separator, quote_char=quote),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            if len(cells) == body.count("\n") + 1:
                lines = np.arange(self.line, self.line + len(cells))
                self.line += len(cells) - 1 + len(block) - len(body)
                return Rows(cells, lines)
        return None

    def _irregular(self, block: str) -> Rows:
        n_lines = block.count("\n") + (not block.endswith("\n"))
        taken: list[str] = []

        def lines() -> Iterator[str]:  # a quoted cell may run on past the block
            for line in chain(io.StringIO(block), iter(self.text.readline, "")):
                taken.append(line)
                yield line

        rows, starts, last = [], [], self.line + n_lines
        try:
            for _, cells in _split(lines(), self.separator, self.quote):
                if len(taken) > 1 or (cells and "\n" in cells[-1]):
                    # An unclosed quote would swallow rows without a word.
                    next(_split(taken, self.separator, self.quote, strict=True))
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
        if not any(map(str.strip, cells)) or (len(cells) == 1 and _COMMENT.match(line)):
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
