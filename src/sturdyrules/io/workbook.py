"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Collection
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.io.cells import find_decimal
from sturdyrules.io.layout import find_table
from sturdyrules.io.source import Options, Rows, Source, counted, unnamed
from sturdyrules.io.unpack import check_unpacked
from sturdyrules.tables.names import as_text, match

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_CELLS = 30_000_000
_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")


def read_workbook(
    source: Source, file: IO[bytes], suffix: str, options: Options, expected: Collection[str]
) -> None:
    path, loads_merged = source.path, suffix != ".ods"
    if is_zipfile(file):
        check_unpacked(path, sum(m.file_size for m in ZipFile(file).filelist), path.stat().st_size)
    file.seek(0)
    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        name = _choose_sheet(source, book, options.sheet, expected)
        sheet = book.get_sheet_by_name(name, load_merged_cells=loads_merged)
    except calamine.CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from None
    if not 0 < sheet.height * sheet.width <= MAX_CELLS:
        raise InputError(f'{path}: sheet "{name}" is empty, or spans over {MAX_CELLS:,} cells')
    page, origin = np.array(sheet.to_python(), object), np.array(sheet.start)
    corners = sheet.merged_cell_ranges if loads_merged else []
    merged = [(*(first - origin), *(last - origin + 1)) for first, last in corners]
    merged = [box for box in merged if 0 <= box[0] < sheet.height and 0 <= box[1] < sheet.width]
    for top, left, bottom, _ in merged:  # only downwards for now, or a title would fill its row
        page[top:bottom, left] = page[top, left]
    source.name(names := unnamed(sheet.width))
    _, start = find_table(source, [list(map(as_text, r)) for r in page[:200]], options, expected)
    for top, left, bottom, right in merged:
        if top >= start and np.count_nonzero(page[top] != "") > 1:  # else it is a caption
            page[top:bottom, left:right] = page[top, left]
    kept = start + np.flatnonzero((page[start:] != "").any(axis=1) | (sheet.width == 1))
    if n_empty := len(page) - start - len(kept):
        source.notes.insert(0, f"Skipped {counted(n_empty, 'empty row')}.")
    words = [[cell if type(cell) is str else "" for cell in cells] for cells in page[start:1000].T]
    mark = options.decimal or find_decimal(pa.table(words, names), options.markers(), None)
    cells = pa.table([_column(column.tolist(), mark or ".") for column in page[kept].T], names)
    source.batches = iter([Rows(cells, kept + origin[0] + 1)])
    source.place, source.decimal = "row", mark


def _choose_sheet(source: Source, book: Any, wanted: str | None, expected: Collection[str]) -> str:
    """Take the largest visible sheet, preferring those that have an expected column."""
    names: list[str] = book.sheet_names
    if wanted is not None and (position := match([wanted], tuple(names))[0]) >= 0:
        return names[position]
    if wanted is not None:
        raise InputError(f'{source.path} has no sheet "{wanted}". {did_you_mean(wanted, names)}')

    def merit(name: str) -> tuple[bool, int]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top = [as_text(cell) for row in sheet.to_python(nrows=20) for cell in row]
        return max(match(top, tuple(expected)), default=-1) >= 0, sheet.height * sheet.width

    visible = calamine.SheetVisibleEnum.Visible
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible] or names
    if len(names) > 1:
        names.sort(key=merit, reverse=True)
        source.notes.append(f'Read sheet "{names[0]}" of {len(names)}; --sheet chooses another.')
    return names[0]


def _column(cells: list[Any], decimal: str) -> pa.Array:
    """Keep numbers as numbers. Beside text, spell 1.234 as 1.2340, which has only one reading."""
    if all(cell == "" or type(cell) in (int, float) for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    texts = list(map(as_text, cells))
    for i in (i for i, cell in enumerate(cells) if type(cell) is float):
        texts[i] = texts[i].replace(".", decimal) + "0" * bool(_LIKE_THOUSANDS.fullmatch(texts[i]))
    return pa.array(texts, pa.string())
