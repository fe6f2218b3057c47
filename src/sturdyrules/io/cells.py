"""Fast passes over a column's cells: as bare numbers, or as distinct texts to judge once each."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Codes, Flags, Floats, Ints
from sturdyrules.io.source import CODED, Source
from sturdyrules.tables.numbers import OTHER_MARK, flags, parse_numbers
from sturdyrules.tables.schema import ReadSpec

EXACT = 2.0**53  # from here on, a float cannot tell whole numbers apart
BLANKS = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
_SPACE = "[\u00a0\u202f]"  # no-break spaces


class Texts(NamedTuple):
    values: pa.Array  # distinct, trimmed, and in order of first appearance
    codes: Codes  # each row's place among them; -1 is missing

    @staticmethod
    def of(cells: pa.ChunkedArray, markers: Collection[str]) -> "Texts":
        if cells.type == CODED:
            encoded = cells.chunk(0)
        else:
            encoded = pc.dictionary_encode(as_texts(cells), null_encoding="encode").combine_chunks()
        cleaned = pc.utf8_trim(encoded.dictionary, BLANKS)
        if not pc.all(pc.string_is_ascii(cleaned), min_count=0).as_py():
            cleaned = pc.replace_substring_regex(pc.utf8_normalize(cleaned, "NFC"), _SPACE, " ")
        marked = pc.is_in(cleaned, pa.array(list(markers), cleaned.type))
        typed = Texts(encoded.dictionary, encoded.indices.to_numpy().view(np.int32))
        return typed.respelled(pc.if_else(marked, None, cleaned))

    def respelled(self, values: pa.Array) -> "Texts":
        """Replace each value by another, or by null for missing, and merge those now equal."""
        if len((merged := values.dictionary_encode()).dictionary) == len(values):
            return Texts(values, self.codes)
        return Texts(merged.dictionary, self.spread(merged.indices.fill_null(-1), np.int32(-1)))

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def matching(self, pattern: str) -> Flags:
        return flags(pc.match_substring_regex(self.values, pattern, ignore_case=True))

    def spread(self, per_value: Any, missing: Any) -> Any:
        """Turn an array with an entry for each value into one with an entry for each row."""
        return np.append(per_value, missing).take(self.codes)

    def categorical(self, order: Sequence[str] = (), *, ordered: bool = False) -> pd.Categorical:
        """Make the column. Categories that are not in `order` come last, and sorted."""
        ranks = pc.index_in(self.values, pa.array(order, self.values.type)).fill_null(len(order))
        places = pc.sort_indices(self.values).to_numpy()
        places = places[np.argsort(ranks.take(places), kind="stable")]
        smallest = np.min_scalar_type(-len(places) - 1).type
        codes = self.spread(np.argsort(places).astype(smallest), smallest(-1))
        categories = pd.Index(self.values.take(places).to_pandas(), dtype="str")
        return pd.Categorical.from_codes(codes, categories, ordered, validate=False)


def is_text(cells: pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string(), CODED)


def as_texts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spell the cells of any type."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    try:
        return cells if cells.type == pa.large_string() else cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and bytes
        spelled = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.chunked_array([spelled], pa.string())


def plain_numbers(
    cells: pa.ChunkedArray, markers: Collection[str], decimal: str | None
) -> Floats | None:
    """Read a column that holds nothing but bare numbers and markers, fast; else return None."""
    try:
        if is_text(cells):
            _bare(cells[:100], markers, decimal)  # Arrow is slow to fail on many cells
            cells = _bare(cells, markers, decimal)
    except pa.ArrowInvalid:
        return None
    if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return None
    values = cells.cast(pa.float64(), safe=False).to_numpy().copy()  # else it is read-only
    return None if np.isinf(values).any() else values


def _bare(cells: pa.ChunkedArray, markers: Collection[str], decimal: str | None) -> pa.ChunkedArray:
    cells = as_texts(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(markers, cells.type)), None, cells)
    if decimal != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        raise pa.ArrowInvalid("a point may be for thousands")
    return (pc.replace_substring(cells, ",", ".") if decimal == "," else cells).cast(pa.float64())


def decimal_marks(cells: pa.Table, markers: Collection[str] = ()) -> set[str]:
    """Return the decimal marks that some number in a file's first rows can only be read with."""
    marks: set[str] = set()
    for column in map(as_texts, filter(is_text, cells[:1000].columns)):
        # Only a mark not yet seen can change the answer.
        if any(pc.any(pc.match_substring(column, m)).as_py() for m in OTHER_MARK.keys() - marks):
            if _has_plain_points(column, markers):
                marks.add(".")
                continue
            numbers = parse_numbers(Texts.of(column, markers).values, None)
            if len(numbers.values) and numbers.stray.mean() < 0.2:
                marks |= numbers.marks
    return marks


def _has_plain_points(cells: pa.ChunkedArray, markers: Collection[str]) -> bool:
    """Settle the usual case at a tenth of the cost of parsing in both ways."""
    sure = flags(pc.match_substring_regex(cells, r"\.(\d\d?|\d{4,})$")).any()
    return bool(sure) and plain_numbers(cells, ["", *markers], ".") is not None


def only(marks: Collection[str | None]) -> str | None:
    found = set(marks) - {None}
    return found.pop() if len(found) == 1 else None


def settle_decimal(source: Source, first: pa.Table, trained: ReadSpec | None = None) -> None:
    """Find the decimal mark. Where the signs disagree there is none, and 1.234 is refused."""
    marks, implied = decimal_marks(first, source.options.markers), source.implied_decimal
    source.shown_decimal = source.options.decimal or only(marks)
    if trained is None:
        source.decimal = source.options.decimal or only([*marks, implied])
    else:  # the mark that was forced on one text file is forced on the next
        forced = trained.decimal_forced and source.place == "line"
        source.decimal = source.shown_decimal or only(
            [trained.decimal, None if forced else implied]
        )
