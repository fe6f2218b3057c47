"""CSV files that are safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

from sturdyrules.files import FilePath, atomic

_FORMULA = re.compile(r"(?![+-]?[\d.,]*(?:[eE][+-]?\d+)?$)[=+\-@\t\r]")


def inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_csv(path: FilePath, frame: pd.DataFrame) -> None:
    frame = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else cells.map(inert))
    with atomic(path) as scratch:
        frame.rename(columns=inert).to_csv(scratch, index=False, lineterminator="\n")
