"""Divide a table into training and test rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from sturdyrules.arrays import Flags, Floats
from sturdyrules.errors import InputError
from sturdyrules.evaluation import splits
from sturdyrules.evaluation.masks import masked_cells
from sturdyrules.evaluation.samples import Sample
from sturdyrules.study.storage import read_sample, write_sample

MAX_LEFT_OUT = 200  # groups; each is a whole round of fits
FEW_GROUPS = 10


def run(table: str, train: str, test: str, seed: str, **settings: Any) -> None:
    for path, rows in zip((train, test), split(read_sample(table), seed, **settings), strict=True):
        write_sample(path, rows)


def names_by_group(sample: Sample, seeds: Sequence[int], scheme: str) -> list[str]:
    """Name the splits of a scheme that depends on the groups."""
    if _resolve(scheme, sample) == "holdout":
        return list(map(str, seeds))
    n_groups = len(sample.group_labels or ())
    if not 2 <= n_groups <= MAX_LEFT_OUT:
        raise InputError(
            f'leaving one group out takes 2 to {MAX_LEFT_OUT} groups, and "{sample.group_name}" '
            f"has {n_groups:,}. The schemes holdout and kfold also keep groups together"
        )
    if "" in (sample.group_labels or ()):
        raise InputError(f'to leave one group out, every row needs a "{sample.group_name}"')
    return [f"{seeds[0]}.{fold}" for fold in range(n_groups)]


def split(
    sample: Sample,
    seed: str,
    scheme: str = "holdout",
    test_share: float = 0,
    folds: int = 0,
    training_mask: dict[str, Any] | None = None,
) -> tuple[Sample, Sample]:
    """Return the training and test rows of the split with a name such as "3" or "3.1"."""
    number, fold = (int(part or 0) for part in seed.partition(".")[::2])
    labels, groups, rng = sample.examples.labels, sample.groups, np.random.default_rng(number)
    scheme = _resolve(scheme, sample)
    if sample.is_test is not None:
        train, test = ~sample.is_test, sample.is_test
    elif sample.times is not None:
        train, test = _by_time(sample.times, test_share, folds, fold)
        if groups is not None:
            test &= ~np.isin(groups, groups[train])
            if not test.any():
                raise InputError(
                    "no later row is of a new group. To test on later rows of the same groups, "
                    'give "group: false"'
                )
    else:
        if scheme == "leave_one_group_out" and groups is not None:
            test = groups == np.unique(groups)[fold]
        elif scheme == "kfold":
            test = splits.folds(labels, folds, rng, groups) == fold
            if groups is None:
                test &= sample.examples.class_counts[labels] > 1  # training must meet every class
        else:
            test = splits.hold_out(labels, test_share, rng, groups)
        train = ~test
    if not (test.any() and train.any()):
        count = f"{len(sample)} rows" if groups is None else f"{len(np.unique(groups))} groups"
        raise InputError(f"{count} are too few to leave some for testing in every split")

    training, testing = sample.divide(np.flatnonzero(train), np.flatnonzero(test))
    if training_mask:
        rows, rng = training.examples, np.random.default_rng([2, number, fold])
        cells = masked_cells(rows, rows, rng=rng, **training_mask)
        training = replace(training, examples=rows.hide(cells))
    # Only the left-out group's name is needed from here on, and there may be a million others.
    named = testing.group_labels if scheme == "leave_one_group_out" else None
    return replace(training, group_labels=None), replace(testing, group_labels=named)


def _resolve(scheme: str, sample: Sample) -> str:
    """Settle "auto". Hold-outs of a few groups would test some of them often, and others never."""
    if scheme != "auto":
        return scheme
    labels = sample.group_labels or []
    return "leave_one_group_out" if len(labels) <= FEW_GROUPS and "" not in labels else "holdout"


def _by_time(times: Floats, test_share: float, folds: int, fold: int) -> tuple[Flags, Flags]:
    """Flag earlier rows for training and later ones for testing. Equal times are never parted."""
    distinct = np.unique(times)
    if len(distinct) <= max(folds, 1):
        raise InputError(
            f"the split needs {max(folds, 1) + 1} different times, not {len(distinct)}"
        )
    if not folds:
        test = splits.latest(times, test_share)
        return ~test, test
    _, period = list(TimeSeriesSplit(folds).split(distinct))[fold]
    return times < distinct[period[0]], np.isin(times, distinct[period])
