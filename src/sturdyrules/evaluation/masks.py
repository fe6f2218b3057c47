"""The ways of masking values, as if they had gone missing. They learn from training rows only."""

from collections.abc import Sequence

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.tables.binning import learn_binning
from sturdyrules.tables.table import Examples, Schema


def masked_cells(
    train: Examples,
    test: Examples,
    kind: str,
    level: float,
    rng: np.random.Generator,
    columns: Sequence[str] = (),
    depends_on: str | None = None,
) -> Flags:
    """Flag the cells of `test` to mask, in an array that broadcasts to (n_columns, n_rows).

    Under one seed, a higher level masks more of the same cells.
    """
    shape = test.values.shape
    positions = np.arange(shape[0])
    if kind == "per_row":
        return mask_per_row(shape, int(level), rng)
    if kind == "columns":
        return mask_per_row((shape[0], 1), int(level), rng)
    if kind == "informative":
        return np.isin(positions, by_information(train)[: int(level)])[:, None]
    if kind == "named":
        return np.isin(positions, [find_column(test.schema, name) for name in columns])[:, None]

    # Ranks average one half, so tilting the chance by rank keeps the share masked at `level`.
    tilt = 2 * min(level, 1 - level)
    chance: Floats = np.full(shape, level)
    if kind == "by_value":
        chance += tilt * (
            np.array([_ranks(train, test, column) for column in range(shape[0])]) - 0.5
        )
    elif kind == "by_other":
        driver = find_column(test.schema, depends_on) if depends_on else by_information(train)[0]
        chance += tilt * (_ranks(train, test, driver) - 0.5)
        chance[driver] = 0
    return rng.random(shape) < chance


def mask_per_row(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> Flags:
    """Flag exactly `count` cells of each row, in a columns x rows array."""
    return rng.permuted(np.broadcast_to(np.arange(shape[0])[:, None], shape), axis=0) < count


def find_column(schema: Schema, name: str) -> int:
    if name not in schema.position_of:
        raise InputError(f'a mask names no column: "{name}". {did_you_mean(name, schema.names)}')
    return schema.position_of[name]


def by_information(train: Examples) -> Ints:
    """Order the columns by their mutual information with the class, the highest first."""

    def entropy(codes: Ints) -> float:
        shares = np.unique_counts(codes).counts / len(codes)
        return -float(shares @ np.log(shares))

    binned = learn_binning(train, "quantile", 8).codes(train).astype(np.int64)
    left = [entropy(codes * train.n_classes + train.labels) - entropy(codes) for codes in binned]
    return np.argsort(np.round(left, 12), kind="stable")


def _ranks(train: Examples, test: Examples, column: int) -> Floats:
    """Place each test value among the training values, from 0 to 1: high numbers and rare
    categories rank high, and a missing value in the middle."""
    seen, values = train.values[column], test.values[column]
    seen, missing = seen[~np.isnan(seen)], np.isnan(values)
    if not len(seen):
        return np.full(len(values), 0.5)
    if categories := train.schema.columns[column].categories:
        rarity = -np.bincount(seen.astype(int), minlength=len(categories)).astype(float)
        seen, values = rarity[seen.astype(int)], rarity[np.fmax(values, 0).astype(int)]
    seen = np.sort(seen)
    twice = np.searchsorted(seen, values, "left") + np.searchsorted(seen, values, "right")
    return np.where(missing, 0.5, twice / (2 * len(seen)))
