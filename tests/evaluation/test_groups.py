"""Copied rows are found, natural repeats are not, and splits keep groups whole."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sturdyrules.evaluation import splits
from sturdyrules.evaluation.groups import repeated_rows
from sturdyrules.tables.frames import to_examples

DATA = Path(__file__).parents[2] / "data"


def examples_of(values, labels):
    return to_examples(pd.DataFrame(values), pd.Series(labels))


@pytest.mark.parametrize("how", ["stacked", "bootstrap", "oversampled"])
def test_copies_share_a_number_and_no_other_rows_do(how):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=(500, 2)).round(3), rng.integers(0, 2, (500, 3))])
    values[::7, 0] = np.nan
    labels = np.arange(500) < 15
    rows = {
        "stacked": np.tile(np.arange(500), 3),
        "bootstrap": rng.integers(0, 500, 500),
        "oversampled": np.append(np.arange(500), rng.integers(0, 15, 40)),
    }[how]
    naive = pd.factorize(pd.Series([row.tobytes() for row in values[rows]]))[0]
    assert repeated_rows(examples_of(values[rows], labels[rows])).tolist() == naive.tolist()


@pytest.mark.parametrize("kind", ["few values", "one-hot", "pixels", "one common row"])
def test_rows_that_repeat_by_chance_are_left_alone(kind):
    rng = np.random.default_rng(0)
    codes = pd.DataFrame(rng.integers(0, 3, (3000, 7)))
    values = {
        "few values": codes.to_numpy(),
        "one-hot": pd.get_dummies(codes.astype(str)).to_numpy(float),
        "pixels": rng.integers(0, 100, (3000, 1)) + rng.integers(0, 2, (3000, 1)) * [0, 20, 50],
        "one common row": rng.normal(size=(3000, 4)) * (rng.random((3000, 1)) < 0.7),
    }[kind]
    assert pd.DataFrame(values).duplicated().mean() > 0.2
    assert repeated_rows(examples_of(values, values[:, 0] > values[:, 0].mean())) is None


@pytest.mark.parametrize("path", sorted(DATA.glob("*.csv")), ids=lambda path: path.stem)
def test_no_bundled_table_repeats_enough_to_be_grouped(path):
    frame = pd.read_csv(path)
    assert repeated_rows(to_examples(frame.iloc[:, :-1], frame.iloc[:, -1])) is None


def test_grouped_splits_part_no_group_and_spread_a_rare_class():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(100) * 7, 4))
    labels = ((groups < 70) & (np.arange(400) % 5 > 0)).astype(int)
    fold, held = splits.folds(labels, 5, rng, groups), splits.hold_out(labels, 0.2, rng, groups)
    assert (pd.DataFrame({"fold": fold, "held": held}).groupby(groups).nunique() == 1).all(
        axis=None
    )
    assert np.bincount(fold).tolist() == [80] * 5 and held.sum() == 80
    assert [len(set(groups[(fold == i) & (labels == 1)])) for i in range(5)] == [2] * 5
    assert len(set(groups[held & (labels == 1)])) == 2


def test_the_latest_rows_never_share_a_time_with_the_rest():
    times = np.array([5, 1, 1, 2, 3, 3, 4, 4, 4, 1.0])
    assert times[splits.latest(times, 0.3)].tolist() == [5, 4, 4, 4]
