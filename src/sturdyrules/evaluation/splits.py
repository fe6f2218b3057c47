"""Dividing rows for training and testing: class by class, group by group, or by time."""

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints


def hold_out(
    labels: Ints, share: float, rng: np.random.Generator, groups: Ints | None = None
) -> Flags:
    """Flag about `share` of each class for testing. Every class keeps a row for training.

    With `groups`, whole groups are held out: at least one, if there are two.
    """
    if groups is not None:
        strata, group_of_row = _stratify(labels, groups)
        held = hold_out(strata, share, rng)
        if len(held) > 1 and not held.any():
            held[rng.integers(len(held))] = True
        return held[group_of_row]
    counts = np.bincount(labels)
    # Rounding the running total keeps many small classes from all rounding the same way.
    quotas = np.diff(np.round(np.cumsum(counts) * share), prepend=0)
    order = _shuffled_by_class(labels, rng)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    return rank < np.minimum(quotas, counts - 1)[labels]


def folds(labels: Ints, n_folds: int, rng: np.random.Generator, groups: Ints | None = None) -> Ints:
    """Deal the rows of each class, or whole groups, into folds, and return each row's fold.

    With fewer groups than folds, the last folds are empty.
    """
    if groups is not None:
        strata, group_of_row = _stratify(labels, groups)
        return folds(strata, n_folds, rng)[group_of_row]
    fold = np.empty(len(labels), np.int64)
    fold[_shuffled_by_class(labels, rng)] = np.arange(len(labels)) % n_folds
    return fold


def latest(times: Floats, share: float) -> Flags:
    """Flag about `share` of the rows, the latest. Rows with one time stay on one side."""
    distinct, counts = np.unique_counts(times)
    if len(distinct) < 2:
        return np.zeros(len(times), bool)
    shares_after = 1 - np.cumsum(counts[:-1]) / len(times)
    return times > distinct[np.abs(shares_after - share).argmin()]


def _stratify(labels: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """Return a stratum for each group, and each row's group, counting from 0.

    A group's stratum is the rarest class in it, so rare classes are spread evenly. scikit-learn's
    StratifiedGroupKFold has the same aim, but loops in Python over every group and fold.
    """
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    commonness = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    strata = np.full(len(distinct), commonness.max())
    np.minimum.at(strata, group_of_row, commonness[labels])
    return strata, group_of_row


def _shuffled_by_class(labels: Ints, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(labels))
    return shuffled[np.argsort(labels[shuffled], kind="stable")]
