"""Reading a float32 as the decimal that it prints as, so that its 0.7 is not below 0.7.

NumPy, databases and file writers often widen a float32 to a double: 0.7 becomes 0.699999988079071.
Such a value is recognised by its digits, which gives one answer whatever the dtype.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from sturdyrules.arrays import Flags, Floats

MAX_TYPED_DIGITS = 9  # a double this short, such as 70000.125, is meant as it stands


def shortest_decimals(values: Floats, were_float32: bool | Flags = True) -> Floats:
    """Replace each value that is exactly a float32 by the decimal that it prints as.

    Where `were_float32` is false, only values with more digits than people type are replaced.
    """
    found = rounded_float32(values)
    if not len(found):
        return values
    sizes = np.abs(values[found])
    digits = sizes * 10.0 ** (MAX_TYPED_DIGITS - 1 - np.floor(np.log10(sizes)))
    found = found[np.broadcast_to(were_float32, values.shape)[found] | (digits != np.rint(digits))]
    printed = pa.array(values[found].astype(np.float32)).cast(pa.string())
    values = values.copy()
    values[found] = printed.cast(pa.float64()).to_numpy()
    return values


def rounded_float32(values: Floats) -> Any:
    """Find the values that are exactly a float32, but for whole numbers, halves and quarters."""
    with np.errstate(over="ignore"):
        quarters = values * 4
        return np.flatnonzero(
            (values.astype(np.float32) == values) & (quarters != np.rint(quarters))
        )


def is_float32(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4)
