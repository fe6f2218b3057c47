"""Reading a large, regular CSV file in one compiled pass, which keeps no text for plain numbers.

A file with anything else in it, such as a ragged row or a cell of several lines, is left to
`delimited`, which gives the same table more slowly.
"""

from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags, Floats
from sturdyrules.io.cells import EXACT, plain_numbers, settle_decimal
from sturdyrules.io.source import Rows, Source
from sturdyrules.kernels import kernel

NEWLINE, RETURN, SPACE, QUOTE, MINUS, ZERO = b'\n\r "-0'
MAX_DIGITS = 15  # so that the digits and the power of ten are exact, and only the division rounds
POWERS = 10.0 ** np.arange(MAX_DIGITS + 1)
CACHE_BITS = 12
# Unsigned, so that numba neither checks for a negative index nor turns a sum into a float.
ONE, TO_SLOT, GOLDEN = np.array([1, 64 - CACHE_BITS, 0x9E3779B97F4A7C15], np.uint64)


def read_compiled(source: Source, separator: str, line: int) -> Rows | None:
    """Read the rows from a line on, and settle the decimal mark. None means they are irregular."""
    with source.path.open("rb") as file:
        above = b"".join(islice(file, line - 1))
        if len(above.splitlines()) != line - 1 or not file.read(1):  # bare carriage returns
            return None
    data = np.asarray(np.memmap(source.path, np.uint8, "r", len(above)))
    if data[-1] != NEWLINE:  # each of the kernel's loops stops at one
        (data := np.append(data, np.uint8(NEWLINE))).setflags(write=False)
    n_rows = _count_lines(data) - bytes(data[-3:]).endswith((b"\n\n", b"\n\r\n"))
    numeric = np.zeros(len(source.fields), bool)
    if not (first := _read(source, data, separator, min(n_rows, 1000), numeric)):
        return None
    settle_decimal(source, first)
    for j, column in enumerate(source.fields):
        if column.kind != "category" and not column.verbatim:
            values = _as_numbers(source, j, texts := first[j].chunk(0).dictionary)
            numeric[j] = values is not None and not np.isnan(values).all()
            if numeric[j] and np.median(pc.binary_length(texts)) > MAX_DIGITS + 1:
                return None  # Arrow is faster at floats with all their digits
    cells = _read(source, data, separator, n_rows, numeric)
    return Rows(cells, np.arange(line, line + n_rows)) if cells else None


def _read(source: Source, data: Any, separator: str, n_rows: int, numeric: Flags) -> Any:
    """Return a table, with floats for the `numeric` columns that do hold only numbers, or None."""
    numbers = np.empty((len(numeric), n_rows))
    codes, spans = np.zeros(numbers.shape, np.uint32), np.empty((*numbers.shape, 2), np.int32)
    mark = ord(_decimal(source) or "0")  # a digit is never taken for the mark
    if not len(n_texts := _scan(data, ord(separator), mark, numeric, numbers, codes, spans)):
        return None
    columns, worded = [], np.zeros_like(numeric)
    for j, name in enumerate(source.names):
        if (texts := _texts(data, spans[j, : n_texts[j]])) is None:
            return None
        if j == 0 and pc.any(pc.is_in(pc.ascii_trim_whitespace(texts), pa.array([name]))).as_py():
            return None  # a copy of the header
        if numeric[j] and len(texts):
            if (others := _as_numbers(source, j, texts)) is not None:
                np.copyto(numbers[j], others.take(codes[j]), where=np.isinf(numbers[j]))
            worded[j] = others is None
        coded = pa.DictionaryArray.from_arrays(codes[j], texts, safe=False)
        columns.append(numbers[j] if numeric[j] else coded)
    if worded.any():
        return _read(source, data, separator, n_rows, numeric & ~worded)
    return pa.table(columns, source.names)


def _texts(data: Any, spans: Any) -> pa.Array | None:
    """Cut texts out of the file, unless they are not UTF-8. The gaps are items too, at first."""
    buffers = [None, pa.py_buffer(np.append(np.int32(0), spans)), pa.py_buffer(data)]
    items = pa.Array.from_buffers(pa.binary(), spans.size, buffers)
    try:
        texts = items.take(np.arange(1, spans.size, 2)).cast(pa.string())
    except pa.ArrowInvalid:
        return None
    return pc.replace_substring(texts, '""', '"')


def _decimal(source: Source) -> str | None:
    return source.decimal if source.shown_decimal else None


def _as_numbers(source: Source, position: int, texts: pa.Array) -> Floats | None:
    """Read texts as numbers, unless their spelling may matter, as that of 007 does."""
    markers = [*source.options.markers, *source.fields[position].codes]
    values = plain_numbers(pa.chunked_array([texts]), markers, _decimal(source))
    if values is None or (values >= EXACT).any():
        return None
    return None if pc.any(pc.match_substring_regex(texts, r"^0\d+$")).as_py() else values


@kernel
def _count_lines(data: Any) -> int:
    count = 0
    for at in range(len(data)):
        count += data[at] == NEWLINE
    return count


@kernel
def _scan(
    data: Any, separator: int, mark: int, numeric: Flags, numbers: Floats, codes: Any, spans: Any
) -> Any:
    """Split lines into cells. Return each column's number of texts, or nothing if irregular.

    A plain number or an empty cell in a numeric column goes to `numbers`, shape (n_columns,
    n_rows). Any other cell leaves infinity there, and in `codes` its place among the column's
    texts, whose starts and ends are in `spans`. A text that was seen lately is known by its 64-bit
    hash, and is not listed again.
    """

    def number(start: Any) -> tuple[float, Any]:
        negative = data[start] == MINUS
        at = first = start + np.uint64(negative)
        digits, n_decimals = 0, 0
        while np.uint64(data[at] - ZERO) < 10:
            digits, at = 10 * digits + data[at] - ZERO, at + ONE
        n_whole = np.int64(at - first)
        if data[at] == mark:
            at += ONE
            while np.uint64(data[at] - ZERO) < 10:
                digits, at, n_decimals = 10 * digits + data[at] - ZERO, at + ONE, n_decimals + 1
        is_padded = (n_whole > 1) & (data[first] == ZERO)
        if n_whole == 0 or n_whole + n_decimals > MAX_DIGITS or is_padded:
            return np.nan if at == start else np.inf, at
        return digits / POWERS[np.uint64(n_decimals)] * (1 - 2 * negative), at

    def text(at: Any, closer: int) -> tuple[Any, Any]:
        key = GOLDEN
        while True:
            while data[at] != closer and data[at] != QUOTE and data[at] > RETURN:
                key, at = (key ^ data[at]) * GOLDEN, at + ONE
            if closer != QUOTE or data[at] != QUOTE or data[at + ONE] != QUOTE:
                return key, at
            key, at = (key ^ data[at]) * GOLDEN, at + ONE + ONE

    width, n_rows = codes.shape
    hashes = np.zeros((width, (1 << CACHE_BITS) + 1), np.uint64)
    places = np.zeros(hashes.shape, np.uint32)
    n_texts, at = np.zeros(width, np.int64), np.uint64(0)
    for row in range(n_rows):
        is_blank = True
        for j in range(width):
            follows = separator if j < width - 1 else NEWLINE
            if numeric[j]:
                value, end = number(at)
                is_empty = end == at
                if follows == NEWLINE and data[end] == RETURN:
                    end += ONE
                if data[end] == follows and value != np.inf:
                    numbers[j, row], is_blank, at = value, is_blank & is_empty, end + ONE
                    continue
                numbers[j, row] = np.inf
            if data[at] == QUOTE:
                start = at + ONE
                key, end = text(start, QUOTE)
                if data[end] != QUOTE:
                    return n_texts[:0]
                at = end + ONE
            else:
                start = at
                key, end = text(start, separator)
                at = end
            if follows == NEWLINE and data[at] == RETURN:
                at += ONE
            if data[at] != follows:
                return n_texts[:0]
            slot = key >> TO_SLOT
            slot += np.uint64((hashes[j, slot] != key) & (hashes[j, slot] != 0))
            if hashes[j, slot] != key:
                hashes[j, slot], places[j, slot] = key, n_texts[j]
                spans[j, n_texts[j], 0], spans[j, n_texts[j], 1] = start, end
                n_texts[j] += 1
            codes[j, row], at = places[j, slot], at + ONE
            is_blank &= (end == start) | (data[start] <= SPACE)
        if is_blank:
            return n_texts[:0]
    return n_texts
