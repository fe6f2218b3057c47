"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.io.layout import find_layout
from sturdyrules.io.source import Options, Rows, Source, unnamed
from sturdyrules.tables.names import as_text, match


def open_workbook(path: Path, options: Options, expected: Collection[str]) -> Source:
    try:
        with CalamineWorkbook.from_path(path) as book:
            name, notes = _choose_sheet(path, book, options.sheet, expected)
            page = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    lines = [line for line, row in enumerate(page, 1) if any(as_text(c).strip() for c in row)]
    if not lines:
        raise InputError(f'{path} has nothing on sheet "{name}"')
    rows, width = [page[line - 1] for line in lines], len(page[0])
    texts = [list(map(as_text, row)) for row in rows[:200]]
    layout = find_layout(path, texts, width, options, expected)
    columns = [_column([row[j] for row in rows[layout.start :]]) for j in range(width)]
    batch = Rows(pa.table(columns, names=unnamed(width)), np.array(lines[layout.start :], np.int64))
    named = layout.header is not None or options.columns is not None
    return Source(path, layout.names, iter([batch]), notes + layout.notes, named, place="row")


def _choose_sheet(
    path: Path, book: CalamineWorkbook, wanted: str | None, expected: Collection[str]
) -> tuple[str, list[str]]:
    """Take the largest sheet, preferring those that have an expected column."""
    names = book.sheet_names
    if wanted is not None:
        (position,) = match([wanted], tuple(names))
        if position < 0:
            raise InputError(f'{path} has no sheet "{wanted}". {did_you_mean(wanted, names)}')
        return names[position], []
    if len(names) == 1:
        return names[0], []

    def merit(name: str) -> tuple[bool, int]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top = [as_text(cell) for row in sheet.to_python(nrows=20) for cell in row]
        return max(match(top, tuple(expected)), default=-1) >= 0, sheet.height * sheet.width

    best = max(names, key=merit)
    return best, [f'Read sheet "{best}", one of {len(names)}; --sheet chooses another.']


def _column(cells: list[Any]) -> pa.Array:
    """Keep a column of true numbers as numbers, so that no decimal mark need be guessed."""
    if all(cell == "" or type(cell) in (int, float) for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array(list(map(as_text, cells)), pa.string())
