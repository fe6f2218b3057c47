"""Finding the columns in which new rows differ from those that a model was trained on."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from sturdyrules.arrays import Floats
from sturdyrules.models.conditions import number
from sturdyrules.models.model import Model
from sturdyrules.models.training_summary import ColumnOutline, ColumnSummary, summarize
from sturdyrules.tables.schema import Column
from sturdyrules.tables.table import Table
from sturdyrules.tables.tally import InputTally

# A change is reported if it is both large and too large for chance.
LARGE_SHARE = 0.1  # of rows: newly missing, unseen, or outside the training range
LARGE_PSI = 0.25  # the population stability index; this is its customary limit
CHANCE = 0.001
LEAST_SHARE = 0.005  # stands for a share of 0, which has no logarithm


class Shift(NamedTuple):
    column: str
    kind: str  # "absent", "missing", "unseen" or "values"
    description: str
    used: bool = True  # by the model


def are_training_rows(model: Model, table: Table) -> bool:
    """Tell whether some rows have just the summary of the model's training rows."""
    summary = summarize(table, model.columns_used)
    return bool(summary) and summary == model.training_summary


def find_shifts(
    model: Model, table: Table, tally: InputTally, unused: Mapping[str, "pd.Series[Any]"]
) -> list[Shift]:
    """Compare each column with what the model kept of it from training.

    `table` holds the columns that the model uses, and `unused` those others that the file has.
    """
    shifts = []
    for name, summary in model.training_summary.items():
        position = table.schema.position_of[name]
        found = _compare(table.schema.columns[position], table.values[position], summary, tally)
        shifts += [Shift(name, kind, description) for kind, description in found]
    for name, cells in unused.items():
        found = _compare_outline(cells, model.training_outline[name])
        shifts += [Shift(name, kind, description, used=False) for kind, description in found]
    return shifts


def _compare_outline(cells: "pd.Series[Any]", training: ColumnOutline) -> Iterator[tuple[str, str]]:
    """Look for more or fewer gaps, and for one value that has spread, as a code for gaps does."""
    yield from _compare_missing(float(cells.isna().mean()), training.missing, len(cells))
    if not (n_known := cells.count()):
        return
    counts = cells.value_counts()
    value, share = counts.index[0], counts.iloc[0] / n_known
    if share >= min(2 * training.commonest, 1) and _share_differs(
        share, training.commonest, n_known
    ):
        now = _predominant(f'"{value}"' if isinstance(value, str) else number(value), share)
        yield (
            "values",
            f"{now}; in training, no value was in over {max(training.commonest, 0.01):.0%}",
        )


def _compare_missing(share: float, before: float, n_rows: int) -> Iterator[tuple[str, str]]:
    if _share_differs(share, before, n_rows):
        yield "missing", f"missing in {share:.0%} of rows; in training, {before:.0%}"


def _predominant(value: str, share: float) -> str:
    return f"{value} in {'every row that has a value' if share == 1 else f'{share:.0%} of rows'}"


def _compare(
    column: Column, values: Floats, training: ColumnSummary, tally: InputTally
) -> Iterator[tuple[str, str]]:
    if column.name in tally.absent:
        yield "absent", "not in this file"
        return
    known, n_rows = values[~np.isnan(values)], len(values)
    unseen = tally.unseen[column.name] / n_rows
    yield from _compare_missing(max(1 - len(known) / n_rows - unseen, 0), training.missing, n_rows)
    if _share_differs(unseen, 0, n_rows):
        example = tally.examples[column.name]
        yield (
            "unseen",
            f'{unseen:.0%} of rows have a category not seen in training, such as "{example}"',
        )
    elif len(known) and training.shares:
        if column.categories is None:
            change = _numbers_change(known, training)
        else:
            change = _categories_change(known, column.categories, training)
        if change:
            yield "values", change


def _numbers_change(known: Floats, training: ColumnSummary) -> str | None:
    assert training.span is not None
    low, high = training.span
    outside = float(np.mean((known < low) | (known > high)))
    # Quintiles, since another habit of rounding is enough to empty a decile.
    bins = np.searchsorted(training.deciles[1::2], known, "right")
    shares = np.bincount(bins, minlength=5) / len(known)
    moved = _instability(shares, np.reshape(training.shares, (5, 2)).sum(axis=1), len(known))
    if moved is None and not _share_differs(outside, 0, len(known)):
        return None
    before = f"median {number(training.deciles[4])}, from {number(low)} to {number(high)}"
    distinct, counts = np.unique_counts(known)
    commonest, share = distinct[counts.argmax()], counts.max() / len(known)
    if share == 1 or (share >= LARGE_SHARE and not low <= commonest <= high):
        now = _predominant(number(commonest), share)
    else:
        median = np.quantile(known, 0.5, method="higher")
        now = f"median {number(median)}, from {number(distinct[0])} to {number(distinct[-1])}"
    return f"{now}; in training, {before}"


def _categories_change(
    known: Floats, categories: tuple[str, ...], training: ColumnSummary
) -> str | None:
    shares = np.bincount(known.astype(int), minlength=len(categories)) / len(known)
    if (moved := _instability(shares, np.array(training.shares), len(known))) is None:
        return None
    most = int(np.argmax(moved))
    before = training.shares[most]
    return f'"{categories[most]}" in {shares[most]:.0%} of rows; in training, {before:.0%}'


def _share_differs(share: float, before: float, n_rows: int) -> bool:
    expected = np.clip(before, 2 * LEAST_SHARE, 1 - 2 * LEAST_SHARE)
    count = round(share * n_rows)
    tail = (
        special.bdtrc(count - 1, n_rows, expected)
        if share > before
        else special.bdtr(count, n_rows, expected)
    )
    return bool(abs(share - before) >= LARGE_SHARE and tail < CHANCE)


def _instability(now: Floats, before: Floats, n_rows: int) -> Floats | None:
    """Return each bin's part of the population stability index, if the shares have moved."""
    now, before = np.maximum(now, LEAST_SHARE), np.maximum(before, LEAST_SHARE)
    parts = (now - before) * np.log(now / before)
    df = max(int(np.count_nonzero(np.maximum(now, before) > LEAST_SHARE)) - 1, 1)
    p = special.chdtrc(df, n_rows * np.sum((now - before) ** 2 / before))
    return parts if parts.sum() >= LARGE_PSI and p < CHANCE else None
