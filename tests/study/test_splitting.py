"""How the study divides a table, and keeps the parts in files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sturdyrules import InputError, ProDTUClassifier
from sturdyrules.evaluation.samples import Sample
from sturdyrules.study.stages.download import load
from sturdyrules.study.stages.split import names_by_group, split
from sturdyrules.study.storage import read_examples, read_sample, write_sample
from sturdyrules.tables import uncertain
from sturdyrules.tables.frames import decode, to_examples


def sample_of(examples):
    return Sample(examples, np.arange(len(examples)))


@pytest.fixture
def visits(tmp_path):
    """Write 60 patients' 240 visits at three sites over 80 days, and load them as told."""
    rng = np.random.default_rng(0)
    patient = np.arange(240) // 4
    frame = pd.DataFrame(
        {
            "patient_id": 100 + patient,
            "site": np.array(["north", "south", "west"])[patient % 3],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(240) // 3, "D"),
            "x": rng.normal(size=240).round(3),
            "z": rng.normal(size=240).round(3),
            "y": rng.choice(["no", "yes"], 60)[patient],
        }
    ).sample(frac=1, random_state=0, ignore_index=True)
    frame.to_csv(tmp_path / "visits.csv", index=False)
    return frame, lambda **keys: load([str(tmp_path / "visits.csv")], **keys)


def test_stored_tables_come_back_whole_and_open_in_pandas(clinic, tmp_path):
    X, y = clinic
    rows = to_examples(X.assign(blank=None), y)
    write_sample(tmp_path / "rows.arrow", sample_of(rows))
    back = read_examples(tmp_path / "rows.arrow")
    assert (back.schema, back.target) == (rows.schema, rows.target)
    np.testing.assert_array_equal(back.values, rows.values)
    assert pd.read_feather(tmp_path / "rows.arrow")["state"].tolist() == y.tolist()


def test_uncertain_cells_reach_prodtu_whole_unless_masked(tmp_path):
    X = pd.DataFrame({"t": ["1", "[1..4]", "[2+-1]", "4"] * 5, "c": ["[a=0.6 b=0.4]", "b"] * 10})
    y = pd.Series([0, 0, 1, 1] * 5)
    write_sample(tmp_path / "rows.arrow", sample_of(uncertain.to_examples(X, y)))
    rows = read_examples(tmp_path / "rows.arrow")
    model = ProDTUClassifier().fit_examples(rows)
    assert model.describe() == ProDTUClassifier().fit(X, y).describe()
    assert model.describe() != ProDTUClassifier().fit(uncertain.averaged(X), y).describe()
    test = split(sample_of(rows), "0", test_share=0.5)[1].examples
    assert (test.spread_of >= 0).any()
    assert np.ptp(model.model_.predict(test.hide(np.True_)).probabilities, axis=0).max() == 0


def test_folds_test_every_row_once_and_training_never_sees_test_categories():
    X = pd.DataFrame({"row": range(60), "name": [f"n{i}" for i in range(60)]})
    rows = to_examples(X, pd.Series([0, 1, 1] * 20))
    parts = [split(sample_of(rows), f"7.{fold}", "kfold", folds=4) for fold in range(4)]
    parts = [(train.examples, test.examples) for train, test in parts]
    assert sorted(np.concatenate([test.values[0] for _, test in parts])) == list(range(60))
    for train, test in parts:
        assert decode(train)["name"].tolist() == [f"n{i:.0f}" for i in train.values[0]]
        assert len(train.schema.columns[1].categories) == len(train) == 45
        assert np.isnan(test.values[1]).all() and test.not_blank[1].all()


@pytest.mark.parametrize("settings", [{"test_share": 0.2}, {"scheme": "kfold", "folds": 5}])
def test_a_repeated_identifier_keeps_its_rows_together_unasked(visits, settings):
    frame, loaded = visits
    sample, facts = loaded()
    assert '"patient_id" stay together (60 groups)' in facts["kept_together"]
    train, test = (frame["patient_id"][part.positions] for part in split(sample, "0.1", **settings))
    assert len(test) == 48 and not set(train) & set(test)
    assert loaded(group=False)[0].groups is None


def test_each_group_is_left_out_once(visits, tmp_path):
    frame, loaded = visits
    write_sample(tmp_path / "table.arrow", loaded(group="site")[0])
    sample, left_out = read_sample(tmp_path / "table.arrow"), []
    for name in names_by_group(sample, [3, 4], "auto"):
        train, test = split(sample, name, "auto")
        (site,) = set(frame["site"][test.positions])
        assert site == test.group_labels[test.groups[0]]
        assert site not in set(frame["site"][train.positions])
        left_out.append(site)
    assert sorted(left_out) == ["north", "south", "west"]
    assert "site" not in sample.examples.schema.names
    assert names_by_group(loaded(group="patient_id")[0], [3, 4], "auto") == ["3", "4"]


@pytest.mark.parametrize(
    ("columns", "first", "said"),
    [
        (["patient_id", "x", "y"], 150, ""),
        (["patient_id", "x", "y"], 145, 'Of its 60 rows, 20 share their "patient_id" with'),
        (["x", "z", "y"], 145, "Of its 60 rows, 20 are copies of a training row"),
    ],
)
def test_a_fixed_test_table_that_overlaps_training_is_called_so(
    visits, tmp_path, columns, first, said
):
    frame, train, test = visits[0], tmp_path / "train.csv", tmp_path / "test.csv"
    frame.query("patient_id < 150").to_csv(train, columns=columns, index=False)
    frame.query(f"patient_id >= {first}").to_csv(test, columns=columns, index=False)
    described = load([str(train)], test=[str(test)])[1]["kept_together"]
    assert described.startswith(said) and bool(described) == bool(said)


@pytest.mark.parametrize("settings", [{"test_share": 0.2}, {"scheme": "kfold", "folds": 3}])
def test_training_rows_are_earlier_and_of_other_patients(visits, settings):
    frame, loaded = visits
    train, test = (frame.loc[p.positions] for p in split(loaded(time="day")[0], "0.2", **settings))
    assert train["day"].max() < test["day"].min()
    assert not set(train["patient_id"]) & set(test["patient_id"])
    assert 44 <= len(test) <= 60
    with pytest.raises(InputError, match="no later row is of a new group"):
        split(loaded(time="day", group="site")[0], "0.2", **settings)


def test_a_training_mask_leaves_the_split_and_the_test_rows_alone(visits):
    sample = visits[1]()[0]
    _, whole = split(sample, "0", test_share=0.2)
    train, test = split(sample, "0", test_share=0.2, training_mask={"kind": "per_row", "level": 1})
    assert (np.isnan(train.examples.values).sum(axis=0) == 1).all()
    np.testing.assert_array_equal(test.examples.values, whole.examples.values)


def test_a_class_that_only_test_rows_have_is_not_learned():
    rows = to_examples(pd.DataFrame({"x": range(9)}), pd.Series(list("bcbcbcabc")))
    train, test = split(replace(sample_of(rows), times=np.arange(9.0)), "0", test_share=0.33)
    assert train.examples.target.classes == ("b", "c")
    assert train.examples.labels.tolist() == [0, 1] * 3
    assert test.examples.target.classes == ("a", "b", "c")


@pytest.mark.parametrize("first", ["2", "[1..3]"])
def test_a_fixed_test_table_is_read_as_the_training_table_was(tmp_path, first):
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    train.write_text(f"x,kind,z,y\n{first},red,1,a\n" + "5,blue,2,b\n-9,red,1,a\n" * 3)
    test.write_text("y,kind,x\nb,Blue,-9\n,red,1\na,green,[6..8]\n")
    sample, facts = load([str(train)], test=[str(test)], unknown=["-9"])
    training, testing = (part.examples for part in split(sample, "0", "test"))
    assert len(training) == 7 and testing.labels.tolist() == [1, 0]
    np.testing.assert_array_equal(testing.values, [[np.nan, 7], [0, np.nan], [np.nan, np.nan]])
    assert testing.pieces[testing.starts[testing.spread_of[0, 1]]][:2].tolist() == [6, 8]
    assert "Test table: Dropped 1 row without a class." in facts["notes"]
