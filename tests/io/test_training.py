"""Identifiers are left out and give the groups; real attributes stay."""

import numpy as np
import pandas as pd
import pytest

from sturdyrules import InputError
from sturdyrules.io import read_training

N = 400
rng = np.random.default_rng(0)
SUBJECT = rng.permutation(np.arange(N) // 4)
Y = rng.integers(2, size=N // 4)[SUBJECT]  # a subject has one class in all four of its rows

UNIQUE = {
    "CLIENTNUM": rng.integers(7 * 10**8, 8 * 10**8, N),
    "contact": rng.integers(2 * 10**9, 10**10, N),
    "encounter_nbr": rng.integers(10**6, 10**8, N),
    "a counter": np.arange(N) + 1001,
    "a shuffled counter": rng.permutation(N) + 1,
    "docket": [f"QK {n}" for n in rng.permutation(N) + 70_000],
}
REPEATED = {
    "patient_id": SUBJECT + 100,
    "who": SUBJECT + 100,
    "contact": [f"p{n}@example.com" for n in SUBJECT],
    "case": [f"C-{n}" for n in SUBJECT],
}
ATTRIBUTES = {
    "age": rng.integers(20, 90, N),
    "income": np.rint(rng.lognormal(11, 1, N)),
    "price": rng.integers(1000, 9000, N) * 1000,
    "revenue": rng.integers(10**6, 7 * 10**6, N) + Y * 2 * 10**6,
    "Reynolds number": rng.permutation(N) * 7 + Y * 3000,
    "sales_to_date": rng.integers(10_000, 50_000, N),
    "uric acid": rng.integers(150, 500, N),
    "hour": np.arange(N) % 24,
    "ward_id": rng.integers(8, size=N),
    "state": [f"state {n}" for n in rng.integers(50, size=N)],
    "diagnosis": [f"V{n}" for n in rng.integers(99, size=N)],
}


@pytest.fixture
def read(saved):
    def read(columns, **options):
        frame = pd.DataFrame({"x": np.linspace(0, 1, N), **columns, "y": Y})
        return read_training(saved(frame.to_csv(index=False)), **options)

    return read


@pytest.mark.parametrize("name", UNIQUE)
def test_an_identifier_is_left_out_and_named(read, name):
    training = read({name: UNIQUE[name]})
    assert f"{name}: left out, as it is an identifier" in training.notes
    assert (list(training.X), training.groups) == (["x"], None)


@pytest.mark.parametrize("name", REPEATED)
def test_an_identifier_that_repeats_is_the_group(read, name):
    training = read({name: REPEATED[name]})
    assert (list(training.X), training.group_name) == (["x"], name)
    np.testing.assert_array_equal(training.groups, pd.factorize(SUBJECT)[0])


def test_attributes_are_kept(read):
    training = read(ATTRIBUTES)
    assert (list(training.X), training.groups) == (["x", *ATTRIBUTES], None)


def test_named_columns_are_set_aside(read):
    columns = {
        "site": ["north", "south", None, None] * (N // 4),
        "w": np.arange(N) / 2,
        "seen": pd.date_range("2020-01-01", periods=N)[::-1],
    }
    training = read(columns, group="site", weight="w", time="seen")
    assert list(training.X) == ["x"]
    assert list(training.groups[:8]) == [0, 1, 2, 3, 0, 1, 4, 5]
    assert training.group_labels[:3] == ["north", "south", ""]
    np.testing.assert_array_equal(training.weights, columns["w"])
    assert (np.diff(training.times) < 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "w"}, 'line 2: "w" is the weight'),
        ({"time": "site"}, '"site" is the time'),
        ({"target": "y", "group": "y"}, "both the target and the group"),
        ({"group": "sight"}, 'no column "sight"'),
    ],
)
def test_unfit_columns_are_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read({"w": np.arange(N) - 1.5, "site": "north"}, **options)
