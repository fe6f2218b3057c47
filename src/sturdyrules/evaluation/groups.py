"""Finding rows that are copies of one another, and so must stay on one side of a split.

Equal rows are not always copies: a table with few columns or few values repeats rows by chance.
But where chance repeats a row, it also produces rows that are one small step away from it. A
repeated row with no such neighbour was copied, as by a bootstrap, oversampling or a bad join.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.tables.table import Examples

Hashes = NDArray[np.uint64]

# Fewer copies than these shares of the distinct rows cannot move an estimate much.
MIN_SHARE = 0.05
MIN_SHARE_OF_CLASS = 0.2  # oversampling copies only the rare class
MIN_REPEATED = 5  # distinct rows
MIN_EVENLY_REPEATED = 30
MAX_EXAMINED = 500  # repeated rows whose neighbours are looked for
SAMPLE_CELLS = 500_000  # cells from which the columns' values are listed
FEW_VALUES = 8  # in a column with no more, every other value is one step away
BLOCK = 16_384  # rows hashed at a time, to stay in the processor's cache


def repeated_rows(examples: Examples) -> Ints | None:
    """Number the rows so that equal rows share a number, if rows repeat beyond chance.

    Returns shape (n_rows,), counting from 0, or None if chance explains what repeats there are.
    """
    hashes = hash_rows(examples.values)
    groups, distinct = pd.factorize(hashes)
    if len(examples) - len(distinct) < MIN_REPEATED:
        return None
    sizes = np.bincount(groups)
    member = np.empty(len(distinct), np.int64)  # one row of each group
    member[groups] = np.arange(len(groups))
    labels = examples.labels[member]
    one_class = np.bincount(groups, labels[groups] != examples.labels) == 0

    # Chance does not make every count a multiple of one number; stacking a table does.
    if len(sizes) >= MIN_EVENLY_REPEATED and np.gcd.reduce(sizes) > 1 and one_class.all():
        return groups

    shares = np.bincount(labels, sizes > 1) / np.maximum(np.bincount(labels), 1)
    matters = (np.mean(sizes > 1) >= MIN_SHARE) | (shares[labels] >= MIN_SHARE_OF_CLASS)
    repeated = np.flatnonzero((sizes > 1) & matters)
    if len(repeated) < MIN_REPEATED:
        return None
    repeated = repeated[:: -(-len(repeated) // MAX_EXAMINED)]
    alone = ~_has_neighbour(examples.values, member[repeated], hashes, np.sort(distinct))
    return groups if np.mean(alone & one_class[repeated]) > 0.5 else None


def _has_neighbour(values: Floats, rows: Ints, hashes: Hashes, distinct: Hashes) -> Flags:
    """Tell, for some rows, whether the table holds a row one step away. `distinct` is sorted."""
    sample = values[:, :: 1 + values.size // SAMPLE_CELLS]
    found = np.zeros(len(rows), bool)
    for changes in _steps(values[:, rows], sample):
        wanted = hashes[rows] + changes
        present = distinct[np.searchsorted(distinct, wanted) % len(distinct)] == wanted
        found |= (present & (changes != 0)).any(axis=0)
    return found


def _steps(rows: Floats, sample: Floats) -> Iterator[Hashes]:
    """Yield what each small step adds to the rows' hashes, as arrays of shape (n_steps, n_rows).

    A step moves one column to its next value, or all measurements at once (they may be closely
    correlated, like a pixel's colours), or moves the 1 among one-hot columns.
    """
    together = np.zeros((2, rows.shape[1]), np.uint64)
    for column, cells in enumerate(rows):
        grid = np.unique(sample[column])
        if len(grid) <= FEW_VALUES:
            yield _hash_cells(grid[:, None], column) - _hash_cells(cells, column)
        else:
            below, above = np.searchsorted(grid, cells) - 1, np.searchsorted(grid, cells, "right")
            others = grid.take([below, above], mode="clip")
            changes = _hash_cells(others, column) - _hash_cells(cells, column)
            together += changes
            yield changes
    yield together

    binary = np.flatnonzero(((sample == 0) | (sample == 1)).all(axis=1)).tolist()
    ones = sample[binary].astype(np.float32)
    switch_on = np.array([_hash_cells(np.ones(1), j) - _hash_cells(np.zeros(1), j) for j in binary])
    for position, column in enumerate(binary):
        if (is_on := rows[column] == 1).any():
            exclusive = ones @ ones[position] == 0
            yield (switch_on[exclusive] - switch_on[position]) * is_on


def hash_rows(values: Floats) -> Hashes:
    """Hash each row as the sum of its cells' hashes, so that a neighbour's hash is easily found."""
    hashes = np.zeros(values.shape[1], np.uint64)
    for start in range(0, len(hashes), BLOCK):
        block = slice(start, start + BLOCK)
        for column, cells in enumerate(values[:, block]):
            hashes[block] += _hash_cells(cells, column)
    return hashes


def _hash_cells(cells: Floats, column: int) -> Hashes:
    """Mix each cell's bits with its column's number, by the finalizer of SplitMix64."""
    bits = (np.fmax(cells, -np.inf) + 0.0).view(np.uint64)  # one pattern for NaN, and one for zero
    bits += np.uint64((column + 1) * 0x9E3779B97F4A7C15 % 2**64)
    bits ^= bits >> 30
    bits *= 0xBF58476D1CE4E5B9
    bits ^= bits >> 27
    bits *= 0x94D049BB133111EB
    bits ^= bits >> 31
    return bits
