"""CSV, TSV and their kin.

Arrow splits each block of regular lines. A block with anything irregular in it goes to the csv
module, which is slower, but forgives more and knows which line it is on.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from sturdyrules.io.layout import as_fields, find_table
from sturdyrules.io.source import Record, Rows, Source, unnamed
from sturdyrules.io.unpack import MAX_LINE

BLOCK = 1 << 22  # characters
COMPILED_SIZES = range(10**7, 2**31 - 1)  # bytes; a smaller file would not repay loading numba
COMPILED_WIDTH = 500
SEPARATORS = "\t;|, "  # of two that fit equally well, the rarer in prose and numbers comes first
_QUOTED = re.compile(r"""(?m)(?:^|[,;|\t]) *(?:('[^'\n]*(?:''[^'\n]*)*' *(?=$|[,;|\t]))|['"])""")
_COMMENT = re.compile(r"#(?!\d)|```|\x1a")
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


def read_delimited(source: Source, text: TextIO, *, packed: bool) -> None:
    lines = [line.removesuffix("\n") + "\n" for line in islice(text, 20)] or ["\n"]
    lines += islice(text, min(180, 100_000 * len(lines) // sum(map(len, lines))))  # fewer if long
    quoted = _QUOTED.findall("".join(lines))
    quote = "'" if quoted and all(quoted) else '"'  # an apostrophe must close each cell it opens
    separator = source.options.separator or _find_separator(source, lines, quote)
    ends, rows = zip(*_split(lines, separator, quote), strict=True)
    at, start = find_table(source, rows, _usual_width(rows)[0])
    line = (0, *ends)[start] + 1
    block = "".join(lines[line - 1 :])
    if at is not None and source.options.columns is None:
        header, width = [name.strip() for name in rows[at]], len(source.fields)
        # R's write.table gives its row names no place in the header.
        if len(header) == width - 1 and block.startswith('"' if separator in " \t" else '"1"'):
            source.fields = as_fields(["", *header])
        elif any(header[width:]) or any(any(row[len(header) :]) for row in rows[start:]):
            source.fields = as_fields(header)  # so that the rows which disagree with it are refused
    source.implied_decimal = "." if separator in ", " else None
    source.batches = _batches(source, block, text, separator, quote, line)
    is_usual = separator in "\t;|," and quote == '"' and text.encoding in ("ascii", "utf-8-sig")
    is_large = not packed and source.path.stat().st_size in COMPILED_SIZES
    if is_usual and is_large and line > 1 and 1 < len(source.fields) <= COMPILED_WIDTH:
        source.read_at_once = lambda: _read_compiled(source, separator, line)


def _read_compiled(source: Source, separator: str, line: int) -> Rows | None:
    from sturdyrules.io.compiled import read_compiled  # numba is slow to import

    return read_compiled(source, separator, line)


def _find_separator(source: Source, lines: list[str], quote: str) -> str:
    if told := re.fullmatch(r'"?sep=(.)"?\n', lines[0]):  # Excel's convention
        return told[1]
    present = [mark for mark in SEPARATORS if any(mark in line for line in lines)]
    fits = {s: _usual_width(row for _, row in _split(lines, s, quote)) for s in present}
    width, n_rows = fits.pop(" ", (1, 0))
    if splitting := {mark: n for mark, (width, n) in fits.items() if width > 1}:
        return max(splitting, key=splitting.__getitem__)
    fewest = 3 if ".csv" in source.path.name.lower() else 2  # else it is one column of phrases
    n_lines = len(lines) - lines.count("\n") - 1  # R's header is one cell short
    return " " if width >= fewest and n_rows >= 0.9 * n_lines else ","


def _usual_width(rows: Iterable[list[str]]) -> tuple[int, int]:
    """Return the number of cells that most rows have, and how many rows have it."""
    widths = [len(row) for row in rows if any(map(str.strip, row))] or [1]
    counts = Counter(widths)
    if widths[-1] > 1 and widths[0] == 1 and counts[1] <= 3 * len(widths) // 4:
        del counts[1]  # a short table can have more titles than rows
    return max(counts.items(), key=lambda item: (item[1], item[0]))


def _split(
    lines: Iterable[str], separator: str, quote: str, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's cells, with the number of its last line."""
    if separator == " ":
        lines = (line.strip().expandtabs(1) + "\n" for line in lines)
    rows = csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=strict
    )
    return ((rows.line_num, cells) for cells in rows)


def _batches(
    source: Source, block: str, text: TextIO, separator: str, quote: str, line: int
) -> Iterator[Rows]:
    width = len(source.fields)

    def irregular(stop: int) -> Iterator[Record]:
        """Read rows up to a line. A quoted cell may run on past the block."""
        nonlocal line
        lines, again = tee(chain(io.StringIO(block), text))
        above = line - 1
        for last, cells in _split(lines, separator, quote):
            typed = list(islice(again, above + last - line + 1))
            try:
                if len(typed) > 1 or "\n" in "".join(cells[-1:]):
                    next(_split(typed, separator, quote, strict=True))
            except csv.Error:
                raise source.error(line, "a quote opens here and does not close") from None
            if len(cells) > width and not any(map(str.strip, cells[width:])):
                cells = cells[:width]
            is_comment = len(cells) == 1 and _COMMENT.match(cells[0])
            if width in (1, len(cells)) or (any(map(str.strip, cells)) and not is_comment):
                yield line, cells or [""]
            if (line := above + last + 1) >= stop:
                return

    block += text.read(BLOCK) + text.readline()
    while True:
        data = np.frombuffer(block.encode(), np.uint8)
        stop = line + int(np.count_nonzero(data[:-1] == ord("\n"))) + 1
        cells = _regular(block, data, width, separator, quote)
        if cells and len(cells) == stop - line - block.endswith("\n\n"):
            yield Rows(cells, np.arange(len(cells)) + line)
            line = stop
        else:
            yield from source.batched(irregular(stop))
        if not (block := text.read(BLOCK) + text.readline()):
            return


def _regular(block: str, data: Any, width: int, separator: str, quote: str) -> pa.Table | None:
    """Split a block with Arrow, or return None where the csv module might split it otherwise."""
    if width == 1 or separator == " " or not separator.isascii():
        return None
    last_line = block[block.rfind("\n", 0, -1) + 1 :]
    if quote in block and (f"{separator} {quote}" in block or last_line.count(quote) % 2):
        return None
    types = dict.fromkeys(unnamed(width), pa.string())
    try:
        return arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=list(types), block_size=BLOCK // 2),
            arrow_csv.ParseOptions(delimiter=separator, quote_char=quote),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=types),
        )
    except pa.ArrowInvalid:
        return None
