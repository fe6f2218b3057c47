"""Numbers as people write them: 1,234.5 and 1.234,5, (7) and 7-, $12 and 12 kg, <0.5."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Flags, Floats
from sturdyrules.tables.spellings import DEFAULT_MISSING

# Among numbers these mean that there is none, whatever missing-value codes are given.
NO_NUMBER = {
    *(text.lower() for text in DEFAULT_MISSING),
    *("", "n.a.", "none", "missing", "-", "--", "\u2013", "\u2014"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
OTHER_MARK = {".": ",", ",": "."}
_SIGNS = {"[\u2212\u2013]": "-", r"^\((.+)\)$": r"-\1", r"^(.*\d)-$": r"-\1"}
_CURRENCY = r"\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR"
_PARTS = (
    rf"^(?P<limit>[<>]=?|[≤≥]|) ?(?P<sign>-?)(?P<before>{_CURRENCY}|) ?"
    r"(?P<number>[-+]?[\d.,' \x{2019}]*\d\.?(?:[eE][-+]?\d+)?)"
    r" ?(?P<after>(?:[\pL\p{Sc}%°][\pL/°]{0,7}[23]?)?)$"
)


class Numbers(NamedTuple):
    """The reading of some distinct texts. Each array has an entry for each text."""

    values: Floats  # NaN where there is no number
    absent: Flags  # words such as n/a
    unsure: Flags  # 1.234 or 1,234, where nothing tells which the decimal mark is
    beyond: Flags  # <0.5 or >100
    marks: set[str]  # the decimal marks that some text can only be read with
    unit: str

    @property
    def stray(self) -> Flags:
        return ~np.isfinite(self.values) & ~self.absent


def parse_numbers(texts: pa.Array, decimal: str | None, unit: str = "") -> Numbers:
    """Read trimmed texts with the decimal mark that suits more of them, or in a tie, `decimal`.

    The unit is `unit` if some text has it, or else the commonest. A text with another is stray.
    """
    absent = flags(pc.is_in(pc.utf8_lower(texts), pa.array(NO_NUMBER)))
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")  # full-width digits, and no-break spaces
    for pattern, replacement in _SIGNS.items():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    limit, sign, before, digits, after = pc.extract_regex(texts.cast(pa.string()), _PARTS).flatten()
    digits = pc.binary_join_element_wise(sign, digits, "")
    readings = {mark: _read(digits, mark) for mark in OTHER_MARK}
    read = {mark: np.count_nonzero(~np.isnan(values)) for mark, values in readings.items()}
    marks = {mark for mark in read if read[mark] > read[OTHER_MARK[mark]]}
    mark = min(marks, default=decimal or ".")
    unit, usable = _unit(pc.binary_join_element_wise(before, after, ""), readings[mark], unit)
    values = np.where(usable, readings[mark], np.nan)
    side = flags(pc.equal(limit, ">")).astype(int) - flags(pc.equal(limit, "<"))
    for at in np.flatnonzero(side * np.isfinite(values)):  # one digit further: <0.5 is 0.49
        mantissa, _, exponent = digits[at].as_py().lower().partition("e")
        places = len(mantissa.partition(mark)[2]) + 1 - int(exponent or 0)
        values[at] = round(float(values[at] + side[at] * float(f"1e{-places}")), places)
    if unit == "%":  # as a spreadsheet stores it; dividing by 100 would round twice
        values = np.array([float(f"{value:.15g}") for value in (values / 100).tolist()])
    unsure = (np.abs(readings["."] - readings[","]) > 0) & (not marks and decimal is None)
    return Numbers(values, absent, unsure & usable, (side != 0) & usable, marks, unit)


def unit_key(unit: str) -> str:
    """Spell a unit so that KG is kg, and lbs is lb."""
    return unit.lower().removesuffix("s") if len(unit) > 2 else unit.lower()


def flags(booleans: Any) -> Flags:
    """Convert Arrow's booleans, of which a null is false."""
    return np.asarray(booleans.fill_null(False))


def _unit(units: pa.Array, values: Floats, expected: str) -> tuple[str, Flags]:
    """Return a column's unit, and flag the texts that are in it."""
    found = units.fill_null("").dictionary_encode()
    names, codes = found.dictionary.to_pylist(), found.indices.to_numpy()
    keys = np.array([unit_key(name) for name in names], str)
    bare = (keys == "")[codes] & ~np.isnan(values)
    real = keys != ""
    if not real.any():
        return "", bare
    known = keys == unit_key(expected)
    best = np.lexsort([np.bincount(codes), known, real])[-1]
    with_unit = (keys == keys[best])[codes] & ~np.isnan(values)
    if names[best] == "%" and (with_unit.sum() >= bare.sum() or known[best]):
        return "%", with_unit | (bare & (values == 0))  # a bare 1 could be 1% or 100%
    if known[best] or not bare.any():
        return names[best], with_unit | bare
    # "56.7" beside "103.8 kg" is in kg too, but "34" beside "6 months" or "3a" is not.
    if with_unit.sum() > 2 and (len(names[best]) > 1 or not names[best].isalnum()):
        low, middle, high = np.quantile(values[with_unit], [0, 0.5, 1])
        bare_low, bare_middle, bare_high = np.quantile(values[bare], [0.05, 0.5, 0.95])
        if low <= bare_middle <= high and bare_low <= middle <= bare_high and names[best] != "%":
            return names[best], with_unit | bare
    return "", bare


def _read(texts: pa.Array, decimal: str) -> Floats:
    mark, group = f"[{decimal}]", f"[{OTHER_MARK[decimal]} '\u2019]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    pattern = rf"^[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$"
    texts = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    texts = pc.replace_substring(pc.replace_substring_regex(texts, group, ""), decimal, ".")
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
