"""Putting bands such as <20, 20-29, [30-40) and 10+ years in order."""

import re
from collections.abc import Collection
from itertools import pairwise
from math import inf

from sturdyrules.tables.numbers import unit_key

MAX_BANDS = 200
_END = r"[$€£]?(-?inf|-?\d{1,3}(?:,\d{3})+|-?\d{1,15}(?:\.\d+)?)(k\b)? ?%?"
_BELOW = r"<=?|≤|under|below|less than|up to|or less|or under|and under|or younger"
_ABOVE = r">=?|≥|\+|over|above|more than|plus|or more|or over|and over|and above|or older"
_BAND = re.compile(
    rf"[\[(]?(?:({_BELOW})|({_ABOVE}))? ?{_END}(?: ?(?:[-\u2013;,]|to|<=? ?x ?<=?) ?{_END})?[\])]?"
    rf" ?(\+)? ?([a-z]+)?? ?(?:({_BELOW})|({_ABOVE}))?"
)


def band_order(categories: Collection[str]) -> list[str] | None:
    """Return the categories in rising order, if they are bands in one unit that do not overlap."""
    if not 2 <= len(categories) <= MAX_BANDS:
        return None
    bands, units = [], set()
    for category in categories:
        if not (found := _BAND.fullmatch(category.strip().lower())):
            return None
        below, above, first, first_k, last, last_k, plus, unit, or_less, or_more = found.groups()
        low = _number(first, first_k or (last_k if len(first) < 4 else None))
        high = _number(last, last_k) if last else low
        low, high = -inf if below or or_less else low, inf if above or plus or or_more else high
        bands.append((low, high, category))
        units.add(unit_key(unit or ""))
    bands.sort()
    in_line = all(low <= high for low, high, _ in bands) and len(units - {""}) <= 1
    apart = all(a[1] <= b[0] and a[:2] != b[:2] for a, b in pairwise(bands))
    wide = any(low < high for low, high, _ in bands)  # else they are codes, such as 1, 2 and 3
    return [category for _, _, category in bands] if in_line and apart and wide else None


def _number(digits: str, thousands: str | None) -> float:
    return float(digits.replace(",", "")) * (1000 if thousands else 1)
