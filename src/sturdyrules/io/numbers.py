"""Numbers as people write them: 1,234.5 and 1.234,5, (7) and 7-, $12 and 12 kg."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags, Floats
from sturdyrules.io.cells import Texts, flags, is_number, is_text, without

# Among numbers these can only mean that there is none. Among categories they are categories.
NO_NUMBER = {
    *("na", "n/a", "n.a.", "nan", "null", "none", "missing", "?", "-", "--", ".", "\\n", "<na>"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "\u2013", "\u2014"),
}
OTHER_MARK = {".": ",", ",": "."}
_SIGNS = {"[\u2212\u2013]": "-", r"^\((.+)\)$": r"-\1", r"^(.*\d)-$": r"-\1"}
_UNIT = (
    r"^(?P<sign>-?)(?P<before>\p{Sc}?) ?(?P<number>[-+]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)"
    r" ?(?P<after>(?:[\pL\p{Sc}%°][\pL/°]{0,7}[23]?)?)$"
)


class Numbers(NamedTuple):
    """The reading of some distinct texts."""

    values: Floats  # NaN where there is no number
    absent: Flags  # words such as n/a
    unsure: Flags  # 1.234 or 1,234, where nothing tells which the decimal mark is
    marks: set[str]  # the decimal marks that some text can only be read with
    unit: str

    @property
    def stray(self) -> Flags:
        return ~np.isfinite(self.values) & ~self.absent


def plain_numbers(
    cells: pa.ChunkedArray, markers: Collection[str], decimal: str | None
) -> Floats | None:
    """Read a column that holds nothing but bare numbers and markers, fast; else return None."""
    if is_text(cells):
        try:
            _cast(cells[:100], markers, decimal)  # Arrow is slow to fail on a long column
            cells = _cast(cells, markers, decimal)
        except pa.ArrowInvalid:
            return None
    elif not is_number(cells):
        return None
    values = cells.cast(pa.float64(), safe=False).to_numpy()
    return None if np.isinf(values).any() else without_marked(values, markers)


def _cast(cells: pa.ChunkedArray, markers: Collection[str], decimal: str | None) -> pa.ChunkedArray:
    cells = without(cells, markers)
    if decimal != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        raise pa.ArrowInvalid("a point may be for thousands")
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    return cells.cast(pa.float64())


def without_marked(values: Floats, markers: Collection[str]) -> Floats:
    """Let a marker such as -999 stand for -999.0 too."""
    for marker in markers:
        with suppress(ValueError):
            values = np.where(values == float(marker), np.nan, values)
    return values


def parse_numbers(texts: Texts, decimal: str | None) -> Numbers:
    """Read texts with the decimal mark that suits more of them; in a tie, with the one given."""
    absent = flags(pc.is_in(pc.utf8_lower(texts.values), pa.array(NO_NUMBER)))
    cleaned = texts.values
    if not pc.all(pc.string_is_ascii(cleaned), min_count=0).as_py():
        cleaned = pc.utf8_normalize(cleaned, "NFKC")  # full-width digits, and no-break spaces
    for pattern, replacement in _SIGNS.items():
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    cleaned, unit = _without_unit(cleaned, absent)
    readings = {mark: _read(cleaned, mark, unit) for mark in OTHER_MARK}
    read = {mark: np.count_nonzero(~np.isnan(values)) for mark, values in readings.items()}
    marks = {mark for mark in read if read[mark] > read[OTHER_MARK[mark]]}
    values = readings[min(marks, default=decimal or ".")]
    differ = np.abs(readings["."] - readings[","]) > 0
    return Numbers(values, absent, differ & (not marks and decimal is None), marks, unit)


def _without_unit(texts: pa.Array, absent: Flags) -> tuple[pa.Array, str]:
    """Take off a unit or a currency that every number has."""
    parts = pc.extract_regex(texts, _UNIT)
    if (flags(parts.is_null()) & ~absent).any() or parts.null_count == len(parts):
        return texts, ""
    sign, before, number, after = parts.flatten()
    units = pc.binary_join_element_wise(before, after, pa.scalar("", before.type))
    unit, *others = units.drop_null().unique().to_pylist()
    if others or not unit:
        return texts, ""
    return pc.binary_join_element_wise(sign, number, pa.scalar("", sign.type)), unit


def _read(texts: pa.Array, decimal: str, unit: str) -> Floats:
    mark, group = f"[{decimal}]", f"[{OTHER_MARK[decimal]} '\u2019]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    exponent = "" if unit == "%" else r"([eE][-+]?\d+)?"
    pattern = rf"^[-+]?({whole}({mark}\d*)?|{mark}\d+){exponent}$"
    texts = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    texts = pc.replace_substring(pc.replace_substring_regex(texts, group, ""), decimal, ".")
    if unit == "%":  # as a spreadsheet stores it
        texts = pc.replace_substring_regex(texts, "$", "e-2", max_replacements=1)
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def find_decimal(cells: pa.Table, markers: Collection[str], implied: str | None) -> str | None:
    """Return the decimal mark that a file's first rows use, or None if they leave it open."""
    marks = {implied} - {None}
    for column in filter(is_text, cells[:1000].columns):
        # Only a mark not yet seen can change the answer.
        if any(pc.any(pc.match_substring(column, m)).as_py() for m in OTHER_MARK.keys() - marks):
            numbers = parse_numbers(Texts.of(column, markers), None)
            if len(numbers.values) and numbers.stray.mean() < 0.2:
                marks |= numbers.marks
    return marks.pop() if len(marks) == 1 else None
