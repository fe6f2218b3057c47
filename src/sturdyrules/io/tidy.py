"""Clearing away what a spreadsheet leaves around a table: padding, totals and repeated headers."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags
from sturdyrules.io.cells import is_text
from sturdyrules.io.source import Rows, Source, counted, unnamed

_TOTAL = re.compile(r"(grand )?(total[es]?|totaal|sum|summe|gesamt):?", re.IGNORECASE)


def whole(source: Source) -> Rows:
    """Read all rows but the empty ones."""
    rows = Rows.joined(list(_without_headers(source)))
    rows = _without_total(source, rows.keep(~_blank_rows(rows)))
    return _without_padding(source, rows)


def stream(source: Source) -> Iterator[Rows]:
    """Read a batch at a time. A row with every cell empty is kept, unless it pads the end.

    `source.names` is final once the first batch is out.
    """
    batches = _without_headers(source)
    held, *rest = islice(batches, 2)
    for rows in chain(rest, batches):
        yield _with_names(source, held)
        held = rows
    filled = np.flatnonzero(~_blank_rows(held))
    if len(filled) and (padding := len(held.lines) - 1 - int(filled[-1])) > 1:
        source.notes.append(f"Skipped {counted(padding, 'empty row')} below the table.")
        held = held.part(0, -padding)
    held = _without_total(source, held)
    yield held if rest else _without_padding(source, held)


def _blank_rows(rows: Rows) -> Flags:
    return _rows_equal(rows, [""] * rows.cells.num_columns)


def _rows_equal(rows: Rows, texts: Sequence[str]) -> Flags:
    """Flag the rows that are these texts. One column rules most out, so this is quick."""
    equal = np.ones(len(rows.lines), bool)
    for cells, text in zip(rows.cells.columns, texts, strict=True):
        if not equal.any():
            break
        equal[equal] = _cells_equal(cells if equal.all() else cells.filter(equal), text)
    return equal


def _cells_equal(cells: pa.ChunkedArray, text: str) -> Flags:
    if is_text(cells):
        return pc.equal(pc.ascii_trim_whitespace(cells), text).fill_null(False).to_numpy()
    return cells.is_null().to_numpy() & (not text)


def _without_headers(source: Source) -> Iterator[Rows]:
    """Drop the copies of the header that joining files leaves behind."""
    header = list(source.names)
    for rows in source.batches:
        yield rows.keep(~_rows_equal(rows, header)) if len(header) > 1 else rows


def _without_total(source: Source, rows: Rows) -> Rows:
    """Drop a last row that has the word Total, and otherwise only numbers."""
    if len(rows.lines) < 3:
        return rows
    last = [str(cells[-1]).strip() if cells[-1].is_valid else "" for cells in rows.cells.columns]
    words = [j for j, cell in enumerate(last) if re.search(r"[^\W\deE]", cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(last[words[0]]) or any(last[: words[0]]):
        return rows
    if np.count_nonzero(_cells_equal(rows.cells[words[0]], last[words[0]])) != 1:
        return rows  # it is a category like any other
    source.notes.append(f"Skipped the totals in {source.place} {rows.lines[-1]}.")
    return rows.part(0, -1)


def _without_padding(source: Source, rows: Rows) -> Rows:
    """Drop the columns that have neither a name nor a value."""
    columns = enumerate(zip(source.names, rows.cells.columns, strict=True))
    kept = [j for j, (name, cells) in columns if name or not _cells_equal(cells, "").all()]
    source.names = [source.names[j] for j in kept]
    return _with_names(source, Rows(rows.cells.select(kept), rows.lines))


def _with_names(source: Source, rows: Rows) -> Rows:
    made_up = unnamed(len(source.names))
    source.names = [name or other for name, other in zip(source.names, made_up, strict=True)]
    return rows
