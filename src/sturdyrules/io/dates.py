"""Telling dates and times from categories."""

import warnings
from typing import Any

import pandas as pd

from sturdyrules.io.cells import Texts

_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY, _YEAR = r"([0-2]?\d|3[01])", r"(1[6-9]|2[01])\d\d"
_TIME = r"([01]?\d|2[0-3]):[0-5]\d(:[0-6]\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d:?(\d\d)?)?"
_DATES = (
    rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}",
    rf"{_DAY}[-/.] ?{_DAY}[-/.] ?{_YEAR}",
    rf"{_DAY}/{_DAY}/\d\d|[0-3]\d[-.][0-3]\d[-.]\d\d",
    rf"{_YEAR}[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])/{_YEAR}",
    rf"(\pL+,? )?{_DAY}(st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*(\d\d)?\d\d",
    rf"(\pL+,? )?{_MONTH}[- /]({_DAY}(st|nd|rd|th)?[- /,]+(\d\d)?\d\d|{_YEAR})",
    rf"{_DAY}\.? (de )?\pL{{3,10}}\.? (de )?{_YEAR}",  # a month in another language
)
_DATE = rf"^({'|'.join(_DATES)})([ t,]+{_TIME})?$"
_CLOCK = rf"^{_TIME}$"


def are_dates(texts: Texts) -> bool:
    """Tell whether most cells are dates or times of day. A few may say "pending"."""
    some = Texts(texts.values[:100], texts.codes)
    if not some.matching(r"\d.*\d.*\d").any() or some.matching(r"^1:\d+$").all():  # titres
        return False
    counts = texts.counts
    return bool(counts[texts.matching(f"{_DATE}|{_CLOCK}")].sum() > 0.8 * counts.sum())


def parse_dates(name: str, texts: Texts) -> Any:
    """Give dates a type that no learner takes for categories. A time zone becomes UTC."""
    values = pd.Index(texts.values.to_pylist())

    def parse(**how: Any) -> pd.DatetimeIndex:
        return pd.to_datetime(values, errors="coerce", utc=True, **how).tz_localize(None)

    dates = parse(format="ISO8601")
    if dates.hasnans:
        short = values.str.extract(r"^(\d\d?)([-/.]) ?(\d\d?)[-/.]")
        first, second = (pd.to_numeric(short[part]).max() for part in (0, 2))
        if first <= 12 and second <= 12 and "." not in set(short[1]):
            warnings.warn(f'column "{name}": the month was taken to come first', stacklevel=4)
        day_first = first > 12 or (second <= 12 and "." in set(short[1]))
        dates = parse(format="mixed", dayfirst=bool(day_first))
    if lost := texts.counts[dates.isna()].sum():
        warnings.warn(f'column "{name}": {lost} cells could not be read as dates', stacklevel=4)
    if texts.matching(_CLOCK).all():
        return (dates - dates.normalize()).array.take(texts.codes, allow_fill=True)
    return dates.array.take(texts.codes, allow_fill=True)
