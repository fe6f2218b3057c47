"""Recognising numbers, such as -9 or 9999, that are codes and no measurements."""

import numpy as np

from sturdyrules.arrays import Floats

_NINES = [10**n - below for n in range(2, 10) for below in (1, 2, 3)]  # 99, 98, 97, 999, ...
_REPEATED = [digit * (10**n - 1) // 9 for n in range(2, 7) for digit in (7, 8)]  # 77, 88, 777, ...
_USUAL_CODES = {*range(-9, 0), *(sign * code for code in _NINES + _REPEATED for sign in (1, -1))}


def special_codes(values: Floats) -> list[float]:
    """Find the usual codes that stand apart from the rest of a column, in rising order."""
    if not len(values) or _USUAL_CODES.isdisjoint((np.fmin.reduce(values), np.fmax.reduce(values))):
        return []
    distinct = np.unique(values[~np.isnan(values)])
    suspect = np.isin(distinct, list(_USUAL_CODES))
    rest = distinct[~suspect]
    if len(rest) < 3 and np.diff(rest).tolist() != [1]:  # of so few values, only a flag will do
        return []
    low = distinct[suspect & (distinct < min(rest[0], 0))]
    high = distinct[suspect & (distinct > rest[-1])]
    spread, step = rest[-1] - rest[0], np.diff(rest).max()
    negative = rest[0] >= 0 and len(low) and (low[-1] < -1 or (len(low) == 1 and len(rest) > 5))
    below = negative or (len(low) and rest[0] - low[-1] > spread)
    above = len(high) and high[0] - rest[-1] > max(spread / 2, 3 * step)
    return [*(low.tolist() if below else ()), *(high.tolist() if above else ())]
