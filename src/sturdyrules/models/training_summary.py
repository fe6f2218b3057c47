"""What the training rows looked like, kept in the model so that new rows can be compared."""

from collections.abc import Iterable

import numpy as np

from sturdyrules.tables.schema import Record
from sturdyrules.tables.table import Table

DIGITS = 6


class ColumnSummary(Record, frozen=True):
    """One column in training. Shares and deciles are of the cells that hold a value."""

    missing: float  # the share of all rows
    deciles: tuple[float, ...] = ()  # of numbers: nine values that occur, from 10% to 90%
    shares: tuple[float, ...] = ()  # of each category; or of ten bins, `low <= x < high`
    span: tuple[float, float] | None = None  # the least and the greatest number


def summarize(table: Table, positions: Iterable[int]) -> dict[str, ColumnSummary]:
    summaries = {}
    for position in positions:
        column, values = table.schema.columns[position], table.values[position]
        known = np.sort(values[~np.isnan(values)])
        missing = round(1 - len(known) / len(values), DIGITS)
        if not len(known):
            summaries[column.name] = ColumnSummary(missing)
            continue
        if column.categories is None:
            edges = known[np.arange(1, 10) * len(known) // 10]
            deciles, span = tuple(edges.tolist()), (float(known[0]), float(known[-1]))
        else:
            edges, deciles, span = np.arange(1.0, len(column.categories)), (), None
        counts = np.diff(np.searchsorted(known, edges), prepend=0, append=len(known))
        shares = tuple((counts / len(known)).round(DIGITS).tolist())
        summaries[column.name] = ColumnSummary(missing, deciles, shares, span)
    return summaries
