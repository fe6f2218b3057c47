"""Finding the columns that a model should not learn from: identifiers, free text and constants.

The values decide: how often they repeat, whether they count the rows or have a fixed number of
digits, and whether they help to predict held-out rows. A name only lowers the evidence needed.
"""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sturdyrules.arrays import Floats, Ints
from sturdyrules.io.columns import RawColumn, Typed, is_whole
from sturdyrules.io.subjects import is_fixed

IDENTIFIER, DATES = "it is an identifier", "it holds dates"
SLIPS = 0.1  # a subject's rows may differ in class this often, relative to chance
_SERIAL = r"(id|no|nr|nbr|num|number|key|#)"
_PERSON = r"(patient|subject|participant|customer|client|user|account|member|person)"
_KEY = re.compile(
    r"^id |\b(id|uuid|guid|identifier|mrn|ssn)$|^(patient|subject|participant)$"
    rf"|^{_PERSON} ?({_SERIAL}|name)$|\b(first|last|full|sur) ?name$"
    r"|^(p|h|hh|pat|subj|study|case|record|row|sample|visit)id$"
)
_MAYBE_KEY = re.compile(rf"({_SERIAL}|phone|\brow|\bindex|serial|unnamed)$")
_ROW_NAMES = re.compile(r"(?i)unnamed: 0|index|row ?names?")
# E-mail addresses, and nine or more digits in groups, as in telephone and social security numbers.
_PERSONAL = re.compile(r"\S+@\S+\.\w+|(?=(\D*\d){9})\+?\(?\d+\)?([ -]\d+){2,}")
_DATE = re.compile(r"(?<!to )\b(date|datum|dob|timestamp|datetime)\b")
# Dates as a spreadsheet counts them, as YYYYMMDD, and as Unix seconds and milliseconds.
_DATE_RANGES = ((7_000, 55_000), (19_000_101, 21_001_231), (3e8, 4e9), (3e11, 4e12))


def screen(
    typed: Mapping[RawColumn, Typed], y: Ints, *, keep_constant: bool
) -> dict[RawColumn, str]:
    """Say why to leave out each column that is no attribute. `y` holds class codes."""
    reasons: dict[RawColumn, str | None] = {}
    for raw, column in typed.items():
        if column.kind in ("ignore", "date"):
            reasons[raw] = DATES if column.kind == "date" else "its type is ignore"
        elif not raw.field.given:
            first, reason = raw.field is raw.source.fields[0], None
            # R and pandas save row names in a first column without a name.
            row_names = first and (raw.field.blank or _ROW_NAMES.fullmatch(raw.name))
            if row_names and len(raw.texts.values) == len(y):
                reason = IDENTIFIER
            elif len(typed) > 1 and not raw.field.categories:
                reason = why_useless(raw.name, column, y, first=first)
            reasons[raw] = reason or (None if keep_constant else _why_constant(column))
    return {raw: reason for raw, reason in reasons.items() if reason}


def is_key(name: str) -> bool:
    return bool(_KEY.search(_words(name)))


def is_time(name: str) -> bool:
    """Ages and times count up and fill their range, as identifiers do."""
    return bool(re.search(r"\b(age|year|time|day|week|month)s?\b", _words(name)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def why_useless(name: str, typed: Typed, y: Ints, *, first: bool) -> str | None:
    words = _words(name)
    if typed.kind == "category" and not typed.values.ordered:
        return _useless_text(words, typed.values, y, first)
    if typed.kind != "number" or np.count_nonzero(known := ~np.isnan(typed.values)) < 3:
        return None
    values = typed.values[known]
    low, high = values.min(), values.max()
    if _DATE.search(words) and any(a <= low <= high <= b for a, b in _DATE_RANGES):
        return DATES
    return IDENTIFIER if is_whole(values) and _are_keys(words, values, y[known], first) else None


def _why_constant(typed: Typed) -> str | None:
    """One value beside missing ones is not constant: a tick box is often saved so."""
    if typed.kind == "number":
        empty, constant = np.isnan(typed.values).all(), typed.values.min() == typed.values.max()
    else:
        n_values = len(typed.values.categories)
        empty, constant = n_values == 0, n_values == 1 and typed.values.codes.min() == 0
    return "it is empty" if empty else "it is constant" if constant else None


def _are_keys(words: str, values: Floats, y: Ints, first: bool) -> bool:
    """Tell identifiers from whole measurements, which may all differ too."""
    distinct, first_rows, codes = np.unique(values, return_index=True, return_inverse=True)
    n_rows, n_values, hinted = len(values), len(distinct), bool(_MAYBE_KEY.search(words))
    if _KEY.search(words):
        return _are_many(n_values, n_rows)
    if n_values < 10 or distinct[0] < 0:
        return False
    lengths = np.bincount(np.log10(distinct + 0.5).astype(int) + 1) / n_values
    length = lengths.argmax() if np.mean(distinct % 10 == 0) < 0.5 else 0  # prices are rounded
    if lengths[length] == 1 and length >= (6 if hinted else 9):
        return True
    if n_values < 20 or (is_time(words) and not hinted):
        return False
    counts_up = n_values > n_rows / 4 and np.mean(np.diff(values) == 1) > 0.8
    if counts_up and (hinted or n_values >= 200 or (first and values[0] <= 1)):
        return True  # even if it helps, as row numbers do in a file sorted by class
    fills_range = n_values > 0.9 * (np.ptp(distinct) + 1)
    suspect = (
        (n_values == n_rows and (counts_up or hinted or (fills_range and n_rows >= 100)))
        or (n_values > n_rows / 10 and lengths[length] > 0.8 and length >= (5 if hinted else 7))
        or (fills_range and is_fixed(codes, y, SLIPS))
    )
    return bool(suspect) and not _helps(y[first_rows])


def _useless_text(words: str, values: pd.Categorical, y: Ints, first: bool) -> str | None:
    known, texts = values.codes >= 0, values.categories[:1000]
    n_rows, n_values = int(np.count_nonzero(known)), len(values.categories)
    if n_values < 3:
        return None
    n_words = np.mean([text.count(" ") + 1 for text in texts])
    if re.search(r"\b(comment|note|remark)s?$", words) and n_words >= 3:
        return "it is free text"
    unique = n_values == n_rows >= (10 if first else 20)
    if unique or (n_values >= max(20, 0.4 * n_rows) and max(map(len, texts)) > 3):  # V57 is a code
        return "it is free text" if n_words >= 4 else IDENTIFIER
    named = _KEY.search(words) and _are_many(n_values, n_rows)
    personal = all(map(_PERSONAL.fullmatch, texts[:20]))
    subjects = n_values > max(30, n_rows / 6) and is_fixed(values.codes[known], y[known], SLIPS)
    return IDENTIFIER if named or personal or subjects else None


def _are_many(n_values: int, n_rows: int) -> bool:
    """A patient's key has many values; a ward's has few, and is a fair attribute."""
    return n_values == n_rows or n_values > min(40, max(10, n_rows / 20))


def _helps(y: Ints) -> bool:
    """Tell whether a column's deciles lower the leave-one-out log loss. `y` is in its order."""
    bins = np.arange(len(y)) * 10 // len(y)
    cells, prior = bins * (y.max() + 1) + y, np.bincount(y)[y] / len(y)
    with_bin = (np.bincount(cells)[cells] - 1 + 10 * prior) / (np.bincount(bins)[bins] - 1 + 10)
    return bool(np.log(with_bin / prior).sum() > 2)
