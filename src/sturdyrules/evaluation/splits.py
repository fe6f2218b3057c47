"""Dividing rows for training and testing, class by class."""

import numpy as np

from sturdyrules.arrays import Flags, Ints


def hold_out(labels: Ints, share: float, rng: np.random.Generator) -> Flags:
    """Flag about `share` of each class for testing. Every class keeps a row for training."""
    counts = np.bincount(labels)
    # Rounding the running total keeps many small classes from all rounding the same way.
    quotas = np.diff(np.round(np.cumsum(counts) * share), prepend=0)
    order = _shuffled_by_class(labels, rng)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return rank < np.minimum(quotas, counts - 1)[labels]


def folds(labels: Ints, n_folds: int, rng: np.random.Generator) -> Ints:
    """Deal the rows of each class into folds, and return each row's fold."""
    fold = np.empty(len(labels), np.int64)
    fold[_shuffled_by_class(labels, rng)] = np.arange(len(labels)) % n_folds
    return fold


def hide_per_row(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> Flags:
    """Flag exactly `count` cells of each row, in a columns x rows array."""
    return rng.permuted(np.broadcast_to(np.arange(shape[0])[:, None], shape), axis=0) < count


def _shuffled_by_class(labels: Ints, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(labels))
    return shuffled[np.argsort(labels[shuffled], kind="stable")]
