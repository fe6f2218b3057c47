"""Clearing away what a spreadsheet leaves around a table: padding, totals and repeated headers."""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags
from sturdyrules.io.cells import Texts, as_texts, is_text, settle_decimal
from sturdyrules.io.source import Rows, Source, counted
from sturdyrules.tables.numbers import parse_numbers

_TOTAL = re.compile(r"(grand )?(total(s|e|es)?|totaal|sum|summe|gesamt):?", re.IGNORECASE)


def whole(source: Source) -> Rows:
    """Read all rows into memory but the empty ones, and settle the decimal mark."""
    if rows := source.read_at_once():
        return _trimmed(source, rows)
    cells, lines = zip(*_without_headers(source), strict=True)
    rows = Rows(pa.concat_tables(cells), np.concatenate(lines))
    rows = _trimmed(source, rows.keep(~_rows_equal(rows))) if source.is_page else rows
    settle_decimal(source, rows.cells)
    return rows


def stream(source: Source) -> Iterator[Rows]:
    """Read a batch at a time. A row with every cell empty is kept, unless several pad the end."""
    batches = _without_headers(source)
    held, is_only = next(batches), True
    for rows in batches:
        yield held
        held, is_only = rows, False
    filled = np.flatnonzero(~_rows_equal(held))
    padding = len(held.lines) - 1 - int(filled[-1]) if len(filled) else 0
    if source.is_page and padding > 1:
        source.notes.insert(0, f"Skipped {counted(padding, 'empty row')} below the table.")
        held = held.part(0, -padding)
    yield _trimmed(source, held) if source.is_page and is_only else held


def _rows_equal(rows: Rows, texts: Sequence[str] = ()) -> Flags:
    """Flag the rows that are these texts, or else empty. The first column rules most out."""
    equal = np.ones(len(rows.lines), bool)
    for cells, text in zip(rows.cells.itercolumns(), texts or repeat(""), strict=False):
        if not equal.any():
            break
        equal[equal] = _equal(cells if equal.all() else cells.filter(equal), text)
    return equal


def _equal(cells: pa.ChunkedArray, text: str) -> Flags:
    if is_text(cells):
        return (
            pc.equal(pc.ascii_trim_whitespace(as_texts(cells)), text).fill_null(not text).to_numpy()
        )
    return cells.is_null().to_numpy() & (not text)


def _without_headers(source: Source) -> Iterator[Rows]:
    """Drop the copies of the header that joining files leaves behind."""
    header = ["" if column.blank else column.name for column in source.fields]
    for rows in source.batches:
        yield rows.keep(~_rows_equal(rows, header)) if len(header) > 1 else rows


def _without_totals(source: Source, rows: Rows) -> Rows:
    """Drop a last row that starts with the word Total, if it does add up a column."""
    last = (as_texts(cells[-1:])[0].as_py() for cells in rows.cells.itercolumns())
    if len(rows.lines) <= 2 or not _TOTAL.fullmatch(str(next(filter(None, last), "")).strip()):
        return rows
    for texts in (Texts.of(cells, [""]) for cells in rows.cells.itercolumns()):
        values = texts.spread(parse_numbers(texts.values, source.implied_decimal).values, np.nan)
        if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3):
            source.notes.insert(0, f"Skipped the totals in {source.place} {rows.lines[-1]}.")
            return rows.keep(rows.lines < rows.lines[-1])
    return rows


def _trimmed(source: Source, rows: Rows) -> Rows:
    """Drop the totals, and the columns that have neither a name nor a value."""
    rows = _without_totals(source, rows)
    kept = [
        j for j, c in enumerate(source.fields) if not (c.blank and _equal(rows.cells[j], "").all())
    ]
    source.fields = [source.fields[j] for j in kept]
    return Rows(rows.cells.select(kept), rows.lines)
