"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Codes = NDArray[np.int32]  # a category or bin number for each cell; -1 is missing
Flags = NDArray[np.bool_]
Bits = NDArray[np.uint64]  # 64 rows to a word, the first row in the lowest bit
Items = NDArray[np.unsignedinteger[Any]]  # numbers for all columns' bins; 16 bits if they fit
