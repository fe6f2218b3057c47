"""What the training rows looked like, kept in the model so that new rows can be compared."""

from collections.abc import Collection, Iterable

import numpy as np

from sturdyrules.tables.schema import Record
from sturdyrules.tables.table import Table

DIGITS = 6
MAX_OUTLINED = 200  # columns, so that a small model of a very wide table stays small


class ColumnSummary(Record, frozen=True):
    """One column in training. Shares and deciles are of the cells that hold a value."""

    missing: float  # the share of all rows
    deciles: tuple[float, ...] = ()  # of numbers: nine values that occur, from 10% to 90%
    shares: tuple[float, ...] = ()  # of each category; or of ten bins, `low <= x < high`
    span: tuple[float, float] | None = None  # the least and the greatest number


class ColumnOutline(Record, frozen=True):
    """What is kept of a column that the model does not use. It gives none of the values away."""

    missing: float  # the share of all rows
    commonest: float  # the commonest value's share of the cells that hold a value


def outline(table: Table, used: Collection[int]) -> dict[str, ColumnOutline]:
    outlines = {}
    for position, column in enumerate(table.schema.columns[:MAX_OUTLINED]):
        if position not in used:
            values = table.values[position]
            counts = np.unique_counts(values[~np.isnan(values)]).counts
            shares = 1 - counts.sum() / len(values), counts.max(initial=0) / max(counts.sum(), 1)
            outlines[column.name] = ColumnOutline(*(round(float(s), 3) for s in shares))
    return outlines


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
