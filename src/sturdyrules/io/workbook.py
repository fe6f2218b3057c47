"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.io.layout import find_layout
from sturdyrules.io.numbers import find_decimal
from sturdyrules.io.source import Options, Rows, Source, unnamed
from sturdyrules.io.unpack import check_unpacked
from sturdyrules.tables.names import as_text, match

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_CELLS = 30_000_000


def open_workbook(
    path: Path, file: IO[bytes], options: Options, expected: Collection[str]
) -> Source:
    if is_zipfile(file):
        check_unpacked(path, sum(m.file_size for m in ZipFile(file).filelist), path.stat().st_size)
    file.seek(0)
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        name, notes = _choose_sheet(path, book, options.sheet, expected)
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    except calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    if sheet.height * sheet.width > MAX_CELLS:
        raise InputError(f'{path}: sheet "{name}" spans over {MAX_CELLS:,} cells, the limit')
    page = np.array(sheet.to_python(), object)
    if not any(as_text(cell).strip() for cell in page.flat):
        raise InputError(f'{path} has nothing on sheet "{name}"')
    origin = sheet.start or (0, 0)
    boxes = [
        (*np.subtract(first, origin), *np.subtract(last, origin) + 1) for first, last in merged
    ]
    boxes = [box for box in boxes if 0 <= box[0] < len(page) and 0 <= box[1] < sheet.width]
    for top, left, bottom, _ in boxes:
        page[top:bottom, left] = page[top, left]
    texts = [list(map(as_text, row)) for row in page[:200]]
    layout = find_layout(path, texts, sheet.width, options, expected)
    for top, left, bottom, right in boxes:
        if top >= layout.start and np.count_nonzero(page[top] != "") > 1:  # else it is a caption
            page[top:bottom, left:right] = page[top, left]
    body, names = page[layout.start :].T, unnamed(sheet.width)
    words = [[cell if type(cell) is str else "" for cell in cells[:1000]] for cells in body]
    decimal = (
        options.decimal or find_decimal(pa.table(words, names), options.markers(), None) or "."
    )
    cells = pa.table([_column(cells.tolist(), decimal) for cells in body], names)
    batches = iter([Rows(cells, np.arange(layout.start, len(page)) + origin[0] + 1)])
    return Source(path, layout.names, batches, notes + layout.notes, layout.named, decimal, "row")


def _choose_sheet(
    path: Path, book: calamine.CalamineWorkbook, wanted: str | None, expected: Collection[str]
) -> tuple[str, list[str]]:
    """Take the largest visible sheet, preferring those that have an expected column."""
    names = book.sheet_names
    if wanted is not None:
        (position,) = match([wanted], tuple(names))
        if position < 0:
            raise InputError(f'{path} has no sheet "{wanted}". {did_you_mean(wanted, names)}')
        return names[position], []
    names = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]

    def merit(name: str) -> tuple[bool, int]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top = [as_text(cell) for row in sheet.to_python(nrows=20) for cell in row]
        return max(match(top, tuple(expected)), default=-1) >= 0, sheet.height * sheet.width

    if len(names) < 2:
        return (names or book.sheet_names)[0], []
    best = max(names, key=merit)
    return best, [f'Read sheet "{best}", one of {len(names)}; --sheet chooses another.']


def _column(cells: list[Any], decimal: str) -> pa.Array:
    """Keep numbers as numbers. Beside text, spell them so that they can be read only one way."""
    if all(cell == "" or type(cell) in (int, float) for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    return pa.array(
        [as_text(c).replace(".", decimal) if type(c) is float else as_text(c) for c in cells],
        pa.string(),
    )
