"""Finding the table on a page of cells: below any titles, with or without a header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from sturdyrules.errors import InputError
from sturdyrules.io.numbers import NO_NUMBER
from sturdyrules.io.source import Options, counted, unnamed
from sturdyrules.tables.names import fold

MAX_TITLES = 50
_FIGURE = re.compile(r"[-+\u2212(\[$€£¥ ]*[.,]?\d")  # how numbers, sums and most dates begin
_UNIT = re.compile(
    r"[(\[].*|.*[/%°µ$€£].*|[kmc]?[gml]|y(ears?|rs?)?|(day|hour|month)s?|mmhg|bpm", re.I
)

Row = Sequence[str]


class Layout(NamedTuple):
    names: list[str]  # a blank one has yet to be made up
    start: int  # the first row of data
    header: int | None  # the row that holds the names
    named: bool  # by a header, or by the user
    notes: list[str]


def find_layout(
    path: Path, rows: Sequence[Row], width: int, options: Options, expected: Collection[str]
) -> Layout:
    """Lay out the first rows of a file. A row with one of the `expected` names is its header."""
    page = [[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in rows]
    columns = _Columns(page, options.markers())
    wanted = {fold(name) for name in [*expected, *(options.columns or ())]}

    def filled(i: int) -> int:
        return sum(map(bool, page[i]))

    def hits(i: int) -> int:
        return sum(fold(cell) in wanted for cell in page[i])

    def fills_table(i: int) -> bool:
        if page[i][0].startswith("#") and len(rows[i]) != width:
            return False
        return 2 * (filled(i) + (not page[i][0] and filled(i) > 0)) > columns.used

    # The header is the fullest row above the first one that reads as data.
    top = range(min(len(page), MAX_TITLES))
    data = (i for i in top if fills_table(i) and columns.header_score(page[i]) < 0 and not hits(i))
    first_data = next(data, len(top))
    above = [i for i in top[:first_data] if fills_table(i) or hits(i) > 1]
    at = max(above, key=lambda i: (filled(i) + (not page[i][0]), hits(i), -i), default=None)
    if at is None:
        at = min(first_data, len(top) - 1)
        numbered = [str(j) for j in range(width)]  # how pandas heads columns without names
        header = width > 2 and page[at] in (numbered, ["", *numbered[:-1]])
    else:
        header = options.columns is None or hits(at) > 0 or columns.header_score(page[at]) > 0
    header = header if options.header is None else options.header
    while not header and at and len(rows[at - 1]) > 1 and columns.header_score(page[at - 1]) < 0:
        at -= 1  # a ragged first row, or one with many missing values, is no title

    notes = []
    if titles := sum(map(any, page[:at])):
        notes.append(f"Skipped {counted(titles, 'line')} above the table.")
    names, start = page[at] if header else unnamed(width), at + header
    if header and start < len(page) and columns.are_units(page[start]):
        notes.append("Skipped a row of units below the header.")
        start += 1
    if options.columns is not None:
        names = [str(name) for name in options.columns]
        if not columns.last_used <= len(names) <= width:
            problem = f"has {counted(columns.last_used, 'column')}, but {len(names)} were named"
            raise InputError(f"{path} {problem}")
        names += [""] * (width - len(names))
    elif not header:
        names[columns.last_used :] = [""] * (width - columns.last_used)
        notes.append(f"No header: the columns are {names[0]} to {names[columns.last_used - 1]}.")
    return Layout(names, start, at if header else None, header or bool(options.columns), notes)


class _Columns:
    """What each column of a page usually holds, by which a header can be told from data."""

    def __init__(self, page: Sequence[Row], markers: Collection[str]) -> None:
        self.markers = {*markers, "?"}
        self.counts: list[Counter[str]] = [
            Counter(cells) for cells in zip(*dict.fromkeys(map(tuple, page)), strict=True)
        ]
        self.numeric, self.closed = [], []
        full = [sum(map(bool, row)) for row in page]
        first = next(i for i, n in enumerate(full) if 2 * n > max(full))
        body = page[max(first + 1, min(len(page) // 2, MAX_TITLES)) :] or page
        for cells in zip(*body, strict=True):
            known = Counter(cell for cell in cells if not self._is_missing(cell))
            figures = sum(n for cell, n in known.items() if _FIGURE.match(cell))
            self.numeric.append(figures > 0.8 * known.total())
            # With no value seen just once, a new one would be a surprise.
            self.closed.append(known.total() >= 10 and min(known.values()) > 1)
        in_use = [position for position, seen in enumerate(self.counts, 1) if any(seen)]
        self.used, self.last_used = len(in_use), in_use[-1]

    def header_score(self, row: Row) -> float:
        """Score a row: above zero it looks like a header, and below zero like data."""
        score = 0.0
        for cell, seen, numeric, closed in zip(
            row, self.counts, self.numeric, self.closed, strict=True
        ):
            if cell and self._is_missing(cell):
                score -= 0.5 / len(row)
            elif cell and numeric:  # years and wavelengths are names too, so a number says little
                score += -0.5 / len(row) if _FIGURE.match(cell) else 1
            elif cell:
                score += -1 if seen[cell] > 1 else closed
        return score

    def are_units(self, row: Row) -> bool:
        cells = [(cell, numeric) for cell, numeric in zip(row, self.numeric, strict=True) if cell]
        return any(
            _UNIT.fullmatch(cell) and not self._is_missing(cell) for cell, _ in cells
        ) and all(cell == "-" or (numeric and not _FIGURE.match(cell)) for cell, numeric in cells)

    def _is_missing(self, cell: str) -> bool:
        return cell in self.markers or cell.lower() in NO_NUMBER
