"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.io.cells import decimal_marks, only
from sturdyrules.io.layout import find_table
from sturdyrules.io.source import Rows, Source, counted
from sturdyrules.io.unpack import check_unpacked
from sturdyrules.tables.names import as_text, match

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
MAX_CELLS = 30_000_000
_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')  # which may be only formatted
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^/>]*><[fiv]')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(source: Source, file: IO[bytes], suffix: str) -> None:
    if is_zipfile(file):
        _check_archive(source, ZipFile(file))
    file.seek(0)
    try:
        sheet = _choose_sheet(source, calamine.CalamineWorkbook.from_filelike(file), suffix)
    except calamine.CalamineError as error:
        raise InputError(f"{source.path} cannot be read as a workbook: {error}") from None
    _check_area(source, sheet.height, sheet.width)
    if not sheet.height:
        raise InputError(f'{source.path}: sheet "{sheet.name}" is empty')
    page, origin = np.array(sheet.to_python(), object), np.array(sheet.start)
    corners = (
        _ods_merged(ZipFile(file), sheet.name) if suffix == ".ods" else sheet.merged_cell_ranges
    )
    merged = [(*(first - origin), *(last - origin + 1)) for first, last in corners]
    merged = [box for box in merged if 0 <= box[0] < sheet.height and 0 <= box[1] < sheet.width]
    for top, left, bottom, _ in merged:  # only downwards for now, or a title would fill its row
        page[top:bottom, left] = page[top, left]
    _, start = find_table(source, [list(map(as_text, row)) for row in page[:200]], sheet.width)
    for top, left, bottom, right in merged:
        if top >= start and np.count_nonzero(page[top] != "") > 1:  # else it is a caption
            page[top:bottom, left:right] = page[top, left]
    kept = start + np.flatnonzero((page[start:] != "").any(axis=1) | (sheet.width == 1))
    if n_empty := len(page) - start - len(kept):
        source.notes.insert(0, f"Skipped {counted(n_empty, 'empty row')}.")
    words = [[cell if type(cell) is str else "" for cell in cells] for cells in page[start:1000].T]
    mark = source.options.decimal or only(decimal_marks(pa.table(words, source.names)))
    columns = [_column(cells.tolist(), mark or ".") for cells in page[kept].T]
    source.batches = iter([Rows(pa.table(columns, source.names), kept + origin[0] + 1)])
    source.place, source.implied_decimal = "row", mark


def _check_archive(source: Source, archive: ZipFile) -> None:
    """Refuse a stray far cell now: calamine would set aside memory for all the cells up to it."""

    def extent(cells: list[tuple[bytes, bytes]]) -> tuple[int, int]:
        last = max({letters for letters, _ in cells} | {b""}, key=lambda name: (len(name), name))
        width = reduce(lambda n, letter: 26 * n + letter - ord("A") + 1, last, 0)
        return int(cells[-1][1]) if cells else 0, width

    unpacked = sum(member.file_size for member in archive.filelist)
    check_unpacked(source.path, unpacked, source.path.stat().st_size)
    for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
        if np.prod(extent(_LAST_CELL.findall(archive.open(name).read(5000)))) > MAX_CELLS:
            _check_area(source, *extent(_FILLED_CELL.findall(archive.read(name))))


def _check_area(source: Source, height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise InputError(
            f"{source.path} has a sheet of {height:,} rows by {width:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Is there a stray cell far from the table?"
        )


def _choose_sheet(source: Source, book: Any, suffix: str) -> Any:
    """Take the largest visible sheet, preferring those that have an expected column."""

    def merit(sheet: Any) -> tuple[bool, int]:
        top = [as_text(cell) for row in sheet.to_python(nrows=20) for cell in row]
        return max(match(top, tuple(source.expected)), default=-1) >= 0, sheet.height * sheet.width

    names, visible = book.sheet_names, calamine.SheetVisibleEnum.Visible
    if (wanted := source.options.sheet) is None:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible] or names
    elif (position := match([wanted], tuple(names))[0]) >= 0:
        names = [names[position]]
    else:
        raise InputError(f'{source.path} has no sheet "{wanted}". {did_you_mean(wanted, names)}')
    sheets = (book.get_sheet_by_name(name, load_merged_cells=suffix != ".ods") for name in names)
    sheet = max(sheets, key=merit)
    if len(names) > 1:
        source.notes.append(f'Read sheet "{sheet.name}" of {len(names)}; --sheet chooses another.')
    return sheet


def _ods_merged(archive: ZipFile, sheet: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Yield the first and last cell of each merged range. calamine does so only for Excel."""

    def number(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    if b"-spanned" not in (content := archive.read("content.xml")):
        return
    top, tables = 0, ElementTree.fromstring(content).iter(f"{_ODS}table")
    for row in next(t for t in tables if t.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            height, width = number(cell, "rows-spanned"), number(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += number(cell, "columns-repeated")
        top += number(row, "rows-repeated")


def _column(cells: list[Any], decimal: str) -> pa.Array:
    """Keep numbers as numbers. Beside text, spell 1.234 as 1.2340, which has only one reading."""
    if all(cell == "" or type(cell) in (int, float) for cell in cells):
        return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
    texts = list(map(as_text, cells))
    for i in (i for i, cell in enumerate(cells) if type(cell) is float):
        texts[i] = texts[i].replace(".", decimal) + "0" * bool(_LIKE_THOUSANDS.fullmatch(texts[i]))
    return pa.array(texts, pa.string())
