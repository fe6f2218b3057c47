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
    "pid": rng.permutation(N) + 7 * N * Y,
    "docket": [f"QK {n}" for n in rng.permutation(N) + 70_000],
}
REPEATED = {
    "patient_id": SUBJECT + 100,
    "who": SUBJECT + 100,
    "contact": [f"p{n}@example.com" for n in SUBJECT],
    "subject": [f"{n}{'a' * (n == 7)}" for n in SUBJECT.tolist()],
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
    "year": np.arange(N) + 1620,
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


@pytest.mark.parametrize("heading", ["", "Unnamed: 0", "index"])
def test_row_names_are_left_out_though_they_follow_the_classes(saved, heading):
    frame = pd.DataFrame({"x": np.linspace(0, 1, N), "y": np.sort(Y)}, index=np.arange(N) * 3 + 5)
    assert list(read_training(saved(frame.to_csv(index_label=heading))).X) == ["x"]


@pytest.mark.parametrize(
    ("name", "spelling"),
    [("contact", "555{}01234"), ("ref", "078-05-{}1"), ("patient name", "Ann Smith {}")],
)
def test_personal_details_of_a_few_people_are_left_out(saved, name, spelling):
    people = [spelling.format(100 + n // 4) for n in range(60)]
    frame = pd.DataFrame({"x": np.linspace(0, 1, 60), name: people, "y": Y[:60]})
    training = read_training(saved(frame.to_csv(index=False)))
    assert (list(training.X), training.group_name) == (["x"], name)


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


def panel(n_subjects=40, n_visits=10):
    subject, visit = np.divmod(np.arange(n_subjects * n_visits), n_visits)
    weight = rng.normal(50 + 5 * visit, 10).round(1)
    return pd.DataFrame({"weight": weight, "week": visit, "Chick": subject + 1, "y": subject // 10})


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f,
        lambda f: f.assign(Chick="c" + f["Chick"].astype(str)).sample(frac=1, random_state=0),
        lambda f: f.assign(sex=f["Chick"] % 2, y=np.resize(Y, len(f))),
        lambda f: f.drop(columns="week").assign(**{f"x{n}": f["Chick"] % n for n in (2, 3)}),
    ],
    ids=["numbered class by class", "shuffled", "class changes", "no visit column"],
)
def test_subjects_are_found_by_the_layout_of_the_table(saved, change):
    table = saved(change(panel()).to_csv(index=False))
    training = read_training(table, "y")
    assert training.group_name == "Chick" and "Chick" not in training.X
    assert "Chick" in read_training(table, "y", types={"Chick": "category"}).X


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.assign(y=f["Chick"] > 3 * f["week"]),
        lambda f: f.assign(Chick=f["Chick"] + 1970),
        lambda f: f.assign(week=rng.permutation(f["week"]), band=f["Chick"] // 5),
    ],
    ids=["grid", "years", "sorted by a measurement"],
)
def test_a_sorted_measurement_is_no_subject(saved, change):
    assert read_training(saved(change(panel()).to_csv(index=False)), "y").groups is None


def test_of_crossed_identifiers_the_one_that_would_leak_is_the_group(read):
    crossed = {"doctor_id": rng.integers(30, size=N), "patient_id": SUBJECT}
    assert read(crossed).group_name == "patient_id"
    assert read(crossed | {"household_id": SUBJECT // 2}).group_name == "household_id"
