"""Spotting the columns that a model should not learn from."""

import re

import numpy as np
import pandas as pd

from sturdyrules.arrays import Floats
from sturdyrules.io.columns import Typed, is_whole

IDENTIFIER = "it is an identifier"
KEYS = {"id", "uuid", "guid", "identifier", "rowid", "mrn"}
COUNTERS = {"no", "nr", "num", "number", "row", "index", "serial", "key", "#", "unnamed"}
PROSE = {"comment", "comments", "note", "notes", "remark", "remarks"}
DATES = {"date", "datum", "dob", "timestamp", "datetime"}
# Dates as a spreadsheet counts them, as YYYYMMDD, and as Unix seconds and milliseconds.
DATE_RANGES = ((10_000, 80_000), (19_000_101, 21_001_231), (3e8, 4e9), (3e11, 4e12))


def why_useless(name: str, typed: Typed, *, first: bool) -> str | None:
    """Say why a column of numbers or categories is no attribute, or return None."""
    words = re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    if typed.kind == "number":
        return _useless_numbers(words, typed.values[~np.isnan(typed.values)], first)
    return _useless_text(words, typed.values) if typed.kind == "category" else None


def why_constant(typed: Typed) -> str | None:
    """One value beside gaps is not constant: a tick box is often saved so."""
    if typed.kind == "number":
        empty, constant = np.isnan(typed.values).all(), typed.values.min() == typed.values.max()
    else:
        n_values = len(typed.values.categories)
        empty, constant = n_values == 0, n_values == 1 and typed.values.codes.min() == 0
    return "it is empty" if empty else "it is constant" if constant else None


def _useless_numbers(words: list[str], known: Floats, first: bool) -> str | None:
    """Numbers that all differ are usually measurements, so it takes a name or a count as well."""
    if len(known) < 3:
        return None
    if DATES & set(words) and any(a <= known.min() <= known.max() <= b for a, b in DATE_RANGES):
        return "it holds dates"
    keyed, counted = bool(KEYS & {words[0], words[-1]}), bool(COUNTERS & {words[0], words[-1]})
    if not (keyed or counted or first) or not is_whole(known):
        return None
    steps, distinct = np.diff(known) == 1, len(pd.unique(known))
    if first and len(known) >= 20 and known[0] in (0, 1) and steps.all():
        return "it numbers the rows"
    if keyed and _names_rows(distinct, len(known)):
        return IDENTIFIER
    if counted and words[1:2] != ["of"] and _names_rows(distinct, len(known)):
        # "Sample number" is one; "Reynolds number" and "num_visits" are not.
        dense = distinct == len(known) >= 20 and np.ptp(known) < 1.1 * distinct
        if steps.mean() > 0.8 or dense:
            return "it numbers the rows"
    return None


def _useless_text(words: list[str], values: pd.Categorical) -> str | None:
    distinct, known = len(values.categories), int(np.count_nonzero(values.codes >= 0))
    if distinct < 3:
        return None
    n_words = np.mean([text.count(" ") + 1 for text in values.categories[:1000]])
    if words[-1] in PROSE and n_words >= 3:
        return "it is free text"
    if known >= 20 and distinct > (0.5 if n_words >= 5 else 0.9) * known:
        return "it is free text" if n_words >= 4 else IDENTIFIER
    if KEYS & {words[0], words[-1]} and _names_rows(distinct, known):
        return IDENTIFIER
    return None


def _names_rows(distinct: int, n_rows: int) -> bool:
    """A patient's key recurs a few times; a ward's recurs often, and is a fair attribute."""
    return distinct == n_rows or distinct > max(10, n_rows / 5)
