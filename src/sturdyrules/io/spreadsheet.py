"""CSV files that are safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

from sturdyrules.files import FilePath, atomic

# A signed number, with any currency or unit, can call nothing and has to be read back as it is.
_NUMBER = r"[+-]{1,2}[$€£¥]? ?[\d.,' ]*([eE][+-]?\d+)?((?<=[\d ])([%$€£¥]|[a-zA-Zµ°/]{1,8}[23]?))?"
_FORMULA = re.compile(rf"(?!{_NUMBER}\Z)[=+\-@\t\r]")


def inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: FilePath, frame: pd.DataFrame) -> None:
    frame = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(inert))
    with atomic(path) as scratch:
        frame.rename(columns=inert).to_csv(scratch, index=False, lineterminator="\n")
