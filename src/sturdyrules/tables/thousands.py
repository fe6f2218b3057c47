"""Numbers such as 1.234 and 1,234, in a file that does not show its decimal mark.

`read_table` has to take the point for the decimal mark there, and notes where it did so. A model
that was trained with decimal commas then reads those numbers as the command line would.
"""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import json

from sturdyrules.arrays import Floats
from sturdyrules.tables.numbers import flags
from sturdyrules.tables.schema import Record

ATTRS_KEY = "sturdyrules.ambiguous"


class Ambiguous(Record, frozen=True):
    """A column in which each number has either no mark, or one before its last three digits."""

    mark: Literal[".", ","]
    unmarked: tuple[float, ...]  # the numbers without it, which read the same either way

    def with_decimal_comma(self, values: Floats) -> Floats:
        """Read the values in the other way. Any that a user has converted since are left alone."""
        marked = ~np.isin(values, self.unmarked) & ((np.abs(values) < 1000) == (self.mark == "."))
        other = np.rint(values * 1000) if self.mark == "." else values / 1000
        return np.where(marked, other, values)


def find_ambiguous(cells: pa.ChunkedArray, values: Floats) -> Ambiguous | None:
    """Describe a column of text that was read as `values`, if its values tell the other reading."""
    mark: Literal[".", ","]
    for mark in (".", ","):
        pattern = rf"^\D*[1-9]\d{{0,2}}[{mark}]\d{{3}}[^\d%]*$"
        if not flags(pc.match_substring_regex(cells[:1000], pattern)).any():
            continue
        marked = flags(pc.match_substring_regex(cells, pattern))
        others = ~marked & ~np.isnan(values)
        unmarked = np.unique(values[others])
        shows_mark = flags(pc.match_substring_regex(cells.filter(others), "[.,]")).any()
        if not shows_mark and not np.isin(values[marked], unmarked).any():  # as 8 beside 8.000
            return Ambiguous(mark, tuple(unmarked.tolist()))
    return None


def as_attrs(columns: dict[str, Ambiguous]) -> dict[Hashable, Any]:
    return {ATTRS_KEY: json.encode(columns).decode()} if columns else {}


def with_decimal_comma(frame: pd.DataFrame) -> pd.DataFrame:
    """Read the columns that the frame's `attrs` call ambiguous as if with a decimal comma."""
    if ATTRS_KEY not in frame.attrs:
        return frame
    frame = frame.copy(deep=False)
    for name, column in json.decode(frame.attrs[ATTRS_KEY], type=dict[str, Ambiguous]).items():
        if name in frame and frame[name].dtype.kind in "fi":
            frame[name] = column.with_decimal_comma(frame[name].to_numpy(float, na_value=np.nan))
    return frame
