"""Finding the columns in which new rows differ from those that a model was trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from sturdyrules.arrays import Floats
from sturdyrules.models.conditions import number
from sturdyrules.models.model import Model
from sturdyrules.models.training_summary import ColumnSummary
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


def find_shifts(model: Model, table: Table, tally: InputTally) -> list[Shift]:
    """Compare each column that the model uses with its summary from training."""
    shifts = []
    for name, summary in model.training_summary.items():
        position = table.schema.position_of[name]
        found = _compare(table.schema.columns[position], table.values[position], summary, tally)
        shifts += [Shift(name, kind, description) for kind, description in found]
    return shifts


def _compare(
    column: Column, values: Floats, training: ColumnSummary, tally: InputTally
) -> Iterator[tuple[str, str]]:
    if column.name in tally.absent:
        yield "absent", "not in this file"
        return
    known, n_rows = values[~np.isnan(values)], len(values)
    unseen = tally.unseen[column.name] / n_rows
    missing = 1 - len(known) / n_rows - unseen
    if _share_differs(missing, training.missing, n_rows):
        yield "missing", f"missing in {missing:.0%} of rows; in training, {training.missing:.0%}"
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
    if share == 1:
        now = f"{number(commonest)} in every row that has a value"
    elif share >= LARGE_SHARE and not low <= commonest <= high:
        now = f"{number(commonest)} in {share:.0%} of rows"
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
