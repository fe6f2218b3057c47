"""Finding the column that names each row's subject, in a table of repeated measures.

A column called "Chick" or "mom" has no telling name, and may even predict the class. What gives it
away is the other columns. Some never change within a subject, as sex does not, and one may never
repeat within a subject, as the number of the visit does not.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np
import pandas as pd

from sturdyrules.arrays import Floats, Ints
from sturdyrules.io.cells import Texts
from sturdyrules.io.columns import Typed, is_whole

Key = TypeVar("Key")  # whatever the caller knows a column by

MAX_ROWS = 20_000  # the first rows of a table show its structure as well as all do
MAX_CANDIDATES = 5
MIN_SUBJECTS = 15
MIN_PAIRS = 20  # of rows that chance would make alike, or unlike; fewer are no evidence
NEVER = 0.05  # of what chance would give, to allow for slips
YEARS = (1800, 2100)


def find_key(
    identifiers: Mapping[Key, Texts], columns: Mapping[Key, Typed], free: Collection[Key], y: Ints
) -> Key | None:
    """Return the column whose rows should stay together, if there is one.

    It is one of the known `identifiers` if any repeats, and otherwise one of the `columns` that
    are `free`. `y` holds class codes, of shape (n_rows,).
    """
    if keys := [at for at, texts in identifiers.items() if (texts.counts > 1).any()]:
        return keys[_choose_grouping([as_groups(identifiers[at])[0] for at in keys], y)]
    comparable = (at for at in columns if columns[at].kind in ("number", "category"))
    values, y = {at: columns[at].values[:MAX_ROWS] for at in comparable}, y[:MAX_ROWS]
    candidates = (at for at in values if at in free and _could_name_subjects(values[at], y))
    for at in islice(candidates, MAX_CANDIDATES):
        if _names_subjects(values[at], [values[other] for other in values if other != at], y):
            return at
    return None


def as_groups(texts: Texts) -> tuple[Ints, list[str]]:
    """Return each row's group, and the groups' labels. A row without a value is its own group."""
    missing = texts.codes < 0
    codes = np.where(missing, len(texts.values) + np.cumsum(missing) - 1, texts.codes)
    return codes, texts.values.to_pylist() + [""] * int(missing.sum())


def _choose_grouping(groupings: Sequence[Ints], y: Ints) -> int:
    """Return the position of the identifier whose rows should stay together.

    Identifiers may cross, as patients and doctors do. The one that would leak most is the one
    whose rows most often share a class. A coarser one that keeps its rows together serves for both.
    """
    shares = np.bincount(y) / len(y)

    def leak(groups: Ints) -> float:
        cells = pd.factorize(groups.astype(np.int64) * len(shares) + y)[0]
        others, alike = (np.bincount(codes)[codes] - 1 for codes in (groups, cells))
        return float(np.mean((alike - others * shares[y]) / np.maximum(others, 1)))

    worst = max(groupings, key=leak).astype(np.int64)
    n_groups = len(pd.unique(worst))
    covering = (
        i for i, g in enumerate(groupings) if len(pd.unique(worst * len(y) + g)) == n_groups
    )
    return min(covering, key=lambda i: len(pd.unique(groupings[i])))


def _could_name_subjects(values: Floats | pd.Categorical, y: Ints) -> bool:
    """Look for many values, each with a few rows that are adjacent or share their class."""
    if values.ordered if isinstance(values, pd.Categorical) else not _are_serial(values):
        return False
    codes = pd.factorize(values)[0]
    sizes = np.bincount(codes + 1)[1:]
    if codes.min() < 0 or len(sizes) < MIN_SUBJECTS or sizes.max() > len(codes) / 5:
        return False
    return bool(np.count_nonzero(np.diff(codes)) < len(sizes) or is_fixed(codes, y))


def _are_serial(values: Floats) -> bool:
    """Tell whether numbers could be serial numbers: they rise, or they fill their range."""
    low, high = values.min(), values.max()
    if not 0 <= low <= high - MIN_SUBJECTS + 1 or YEARS[0] <= low <= high <= YEARS[1]:
        return False
    if not is_whole(values):
        return False
    return bool((np.diff(values) >= 0).all() or len(pd.unique(values)) > 0.9 * (high - low))


def _names_subjects(
    values: Floats | pd.Categorical, others: list[Floats | pd.Categorical], y: Ints
) -> bool:
    subjects, is_text = pd.factorize(values)[0], isinstance(values, pd.Categorical)
    n_fixed, has_visits = int(is_fixed(subjects, y)), False
    for other in others:
        codes = pd.factorize(other, use_na_sentinel=False)[0]
        # A measurement that follows a number, as height follows age, tells nothing of subjects.
        steady = is_text and isinstance(other, np.ndarray) and _is_steady(subjects, other)
        n_fixed += steady or is_fixed(subjects, codes)
        has_visits |= _never_repeats(subjects, codes)
    if has_visits:  # numbers need more evidence: two columns of them may just span a grid
        return is_text or n_fixed > 0
    return n_fixed >= 3 and len(subjects) <= 20 * subjects.max()


def is_fixed(subjects: Ints, codes: Ints, slips: float = NEVER) -> bool:
    """Tell whether a subject's rows agree in a column in which other rows differ."""
    n_pairs, n_alike, by_chance = _count_pairs(subjects.astype(np.int64), codes)
    return n_pairs - by_chance >= MIN_PAIRS and n_pairs - n_alike < slips * (n_pairs - by_chance)


def _never_repeats(subjects: Ints, codes: Ints) -> bool:
    _, n_alike, by_chance = _count_pairs(subjects, codes)
    return by_chance >= MIN_PAIRS and n_alike < NEVER * by_chance


def _is_steady(subjects: Ints, values: Floats) -> bool:
    """Tell whether nearly all of a measurement's variance lies between subjects."""
    series = pd.Series(values)
    return bool(series.groupby(subjects).var().mean() < NEVER * series.var())


def _count_pairs(subjects: Ints, codes: Ints) -> tuple[float, float, float]:
    """Count the pairs of rows of one subject: all, those with equal codes, and those by chance."""

    def pairs(keys: Ints) -> float:
        counts = np.unique_counts(keys).counts
        return float(counts @ (counts - 1)) / 2

    n_pairs, chance = pairs(subjects), pairs(codes) / pairs(np.zeros_like(codes))
    return n_pairs, pairs(subjects * (codes.max() + 1) + codes), n_pairs * chance
