"""Finding the table on a page of cells: below any titles, with or without a header."""

import re
from collections import Counter
from collections.abc import Sequence

from sturdyrules.errors import InputError
from sturdyrules.io.source import Field, Source, counted, unnamed
from sturdyrules.tables.names import fold
from sturdyrules.tables.numbers import NO_NUMBER

MAX_TITLES = 50
_FIGURE = re.compile(r"[-+\u2212(\[<>$€£¥ ]*[.,]?\d")  # how numbers, sums and most dates begin
_UNIT = re.compile(r"(?i)[(\[].*|.*[/%°µ$€£].*|[kmc]?[gml]|y(ea)?rs?|(day|hour|unit)s?|mmhg|bpm")


def find_table(source: Source, rows: Sequence[list[str]], width: int) -> tuple[int | None, int]:
    """Name the source's columns from its first rows. Return the header's row and the data's."""
    source.check_width(width)
    source.is_page, options = True, source.options
    page = [[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in rows]
    if not (used := [j for j, cells in enumerate(zip(*page, strict=True), 1) if any(cells)]):
        raise InputError(f"{source.path} is empty")
    wanted = {fold(name) for name in [*source.expected, *(options.columns or ())]}
    hits = [sum(fold(cell) in wanted for cell in row) for row in page[:MAX_TITLES]]
    filled = [sum(map(bool, row[1:])) + any(row) for row in page]  # row labels may have no name
    top = [i for i, n in enumerate(hits) if n > 1 or 2 * filled[i] > len(used)] or [0]
    top = [i for i in top if len(rows[i]) == width or not page[i][0].startswith("#")] or top
    scores, numeric = _header_scores(page, top[0], {*options.markers, *NO_NUMBER})

    # The header is the fullest row above the first one that reads as data.
    data = next((i for i in top if scores[i] < 0 and not hits[i]), MAX_TITLES)
    at = max((i for i in top if i < data), key=lambda i: (filled[i], hits[i]), default=data)
    counting = [str(j) for j in range(width)]  # how pandas heads columns without names
    header = at < data and (options.columns is None or hits[at] > 0 or scores[at] > 0)
    header = header or (width > 2 and page[at] in (counting, ["", *counting[:-1]]))
    header = header if options.header is None else options.header
    while not header and at and len(rows[at - 1]) > 1 and scores[at - 1] < 0:
        at -= 1  # a ragged first row, or one with many missing values, is no title

    if titles := sum(map(any, page[:at])):
        source.notes.append(f"Skipped {counted(titles, 'line')} above the table.")
    start = at + header
    if header and start < len(page) and _are_units(page[start], numeric):
        source.notes.append("Skipped a row of units below the header.")
        start += 1
    names = list(map(str, options.columns or (page[at] if header else unnamed(used[-1]))))
    if not used[-1] <= len(names) <= width:
        raise InputError(f"{source.path} has {used[-1]} columns, but {len(names)} were named")
    source.fields = as_fields(names + [""] * (width - len(names)))
    source.named = header or bool(options.columns)
    if not source.named:
        source.notes.append(f"No header: the columns are {names[0]} to {names[-1]}.")
    return at if header else None, start


def as_fields(header: list[str]) -> list[Field]:
    pairs = zip(header, unnamed(len(header)), strict=True)
    return [Field(name or made_up, blank=not name) for name, made_up in pairs]


def _header_scores(
    page: list[list[str]], first: int, missing: set[str]
) -> tuple[list[float], list[bool]]:
    """Score the top rows, above zero as headers and below as data, and flag the numeric columns."""
    scores, numeric = [0.0] * min(len(page), MAX_TITLES), []
    middle = min(sum(map(any, page)) // 2, MAX_TITLES)
    body = list(filter(any, page[max(first + 1, middle) :])) or page
    distinct_rows = dict.fromkeys(map(tuple, page))  # a repeated header is still no data
    for j in range(len(page[0])):
        seen = Counter(row[j] for row in distinct_rows)
        known = Counter(row[j] for row in body if missing.isdisjoint([row[j], row[j].lower()]))
        numeric.append(sum(n for c, n in known.items() if _FIGURE.match(c)) > 0.8 * known.total())
        closed = known.total() >= 10 and min(known.values()) > 1  # a new value would be a surprise
        for i, cell in enumerate(row[j] for row in page[:MAX_TITLES]):
            if cell and (cell.lower() in missing or (numeric[j] and _FIGURE.match(cell))):
                scores[i] -= 0.5 / len(page[0])  # years are names too, so a number says little
            elif cell:
                scores[i] += numeric[j] or (-1 if seen[cell] > 1 else closed)
    return scores, numeric


def _are_units(row: list[str], numeric: list[bool]) -> bool:
    words = {j: cell for j, cell in enumerate(row) if cell and cell.lower() not in NO_NUMBER}
    in_place = all(numeric[j] and not _FIGURE.match(cell) for j, cell in words.items())
    return in_place and any(map(_UNIT.fullmatch, words.values()))
