"""Divide a table, class by class, into training and test rows."""

from dataclasses import replace

import numpy as np

from sturdyrules.arrays import Ints
from sturdyrules.errors import InputError
from sturdyrules.evaluation import splits
from sturdyrules.study.storage import read_examples, write_examples
from sturdyrules.tables.table import Column, Examples, Schema
from sturdyrules.tables.uncertain import UncertainExamples


def run(table: str, train: str, test: str, seed: str, **scheme: float) -> None:
    for path, rows in zip((train, test), split(read_examples(table), seed, **scheme), strict=True):
        write_examples(path, rows)


def split(
    examples: Examples, seed: str, test_share: float = 0, folds: float = 0
) -> tuple[Examples, Examples]:
    """Hold out a share of the rows, or the fold that a seed such as "3.1" names."""
    number, _, fold = seed.partition(".")
    rng = np.random.default_rng(int(number))
    if folds:
        held = splits.folds(examples.labels, int(folds), rng) == int(fold)
        held &= examples.class_counts[examples.labels] > 1  # training must meet every class
    else:
        held = splits.hold_out(examples.labels, test_share, rng)
    if not held.any():
        raise InputError(f"{len(examples)} rows are too few to leave any for testing")
    training = np.flatnonzero(~held)
    examples = _as_seen_in(examples, training)
    return examples.take(training), examples.take(np.flatnonzero(held))


def _as_seen_in(examples: Examples, rows: Ints) -> Examples:
    """Forget the categories that some rows lack, so that test rows teach not even their names."""
    columns, values = list(examples.schema.columns), examples.values.copy()
    for position, column in enumerate(columns):
        # A distribution over categories refers to them by position, so those must stay put.
        spread = isinstance(examples, UncertainExamples) and examples.spread_of[position].max() >= 0
        if column.categories is not None and not spread:
            codes = np.fmax(values[position], -1).astype(int)
            seen = np.setdiff1d(codes[rows], -1)
            columns[position] = Column(column.name, tuple(column.categories[c] for c in seen))
            recoded = np.full(len(column.categories) + 1, np.nan)
            recoded[seen] = range(len(seen))
            values[position] = recoded[codes]
    return replace(examples, schema=Schema(tuple(columns)), values=values)
