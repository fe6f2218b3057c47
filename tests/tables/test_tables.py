from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sturdyrules import InputError
from sturdyrules.evaluation import splits
from sturdyrules.tables import binning, frames
from sturdyrules.tables.names import match
from sturdyrules.tables.table import Column, Schema, Table

DATA = Path(__file__).parents[2] / "data"


def test_every_kind_of_column_is_typed_and_survives_a_round_trip(clinic):
    X, _ = clinic
    schema = frames.infer_schema(X)
    assert [column.categories for column in schema.columns] == [
        *[None, None, ("blue", "green", "red")],
        *[("west", "east"), ("False", "True"), None],
    ]
    table = frames.encode(X, schema)
    np.testing.assert_array_equal(np.isnan(table.values.T), X.isna())
    np.testing.assert_array_equal(frames.encode(X.astype(object), schema).values, table.values)
    np.testing.assert_array_equal(frames.encode(frames.decode(table), schema).values, table.values)


def test_numeric_codes_match_their_categories_even_as_floats():
    schema = frames.infer_schema(pd.DataFrame({"grade": pd.Categorical([1, 2, 3])}))
    values = frames.encode(pd.DataFrame({"grade": [3.0, np.nan, 7.0]}), schema).values
    np.testing.assert_array_equal(values, [[2, np.nan, np.nan]])


def test_case_is_ignored_only_where_it_is_unambiguous():
    assert match(["Aa", "AA", "aa", " RED "], ("AA", "Aa", "red")) == [1, 0, -1, 2]


def test_a_word_among_numbers_is_named():
    schema = frames.infer_schema(pd.DataFrame({"dose": [1.5]}))
    with pytest.raises(InputError, match='"dose" should hold numbers, but has "high"'):
        frames.encode(pd.DataFrame({"dose": ["2", None, "high"]}), schema)


def test_dates_never_become_categories():
    with pytest.warns(UserWarning, match="left out"):
        schema = frames.infer_schema(pd.DataFrame({"day": pd.date_range("2020", periods=3)}))
    assert schema.columns[0].categories == ()


def test_stddev_bins_by_hand():
    assert binning.stddev_cuts(np.array([1.0, 3, 5])) == [3, 5]  # the deviation is 2
    assert binning.stddev_cuts(np.array([4.0, 4])) == []


def test_quantile_bins_keep_equal_values_together():
    assert binning.quantile_cuts(np.arange(100.0), 4) == [25, 50, 75]
    assert binning.quantile_cuts(np.array([0.0] * 90 + [1] * 5 + [2] * 5), 4) == [1, 2]


def test_mdl_bins_iris_as_weka_does():
    X = pd.read_csv(DATA / "iris.csv")
    rows = frames.to_examples(X, X.pop("class"))
    weka = [(5.55, 6.15), (2.95, 3.35), (2.45, 4.75), (0.8, 1.75)]
    expected = binning.Binning(rows.schema, tuple(weka)).codes(rows)
    np.testing.assert_array_equal(binning.learn_binning(rows, "mdl").codes(rows), expected)


def test_mdl_leaves_noise_uncut():
    rng = np.random.default_rng(0)
    assert binning.mdl_cuts(rng.random(500), rng.integers(0, 3, 500)) == []


def test_tidy_cut_is_short_and_always_separates():
    assert [binning.tidy_cut(*p) for p in [(1.9, 3.0), (0.123, 0.187), (-4.0, 9.0)]] == [2, 0.15, 0]
    rng = np.random.default_rng(0)
    for below in rng.normal(size=300) * 10.0 ** rng.integers(-300, 300, 300):
        for above in (np.nextafter(below, np.inf), below + abs(below) * rng.random()):
            assert below < binning.tidy_cut(float(below), float(above)) <= above


def test_hold_out_and_folds_keep_the_class_shares():
    labels = np.repeat([0, 1, 2], [70, 29, 1])
    rng = np.random.default_rng(0)
    assert np.bincount(labels[splits.hold_out(labels, 0.2, rng)]).tolist() == [14, 6]
    counts = pd.crosstab(labels, splits.folds(labels, 10, rng))
    assert ((counts.max(axis=1) - counts.min(axis=1)) <= 1).all()
    assert (counts.sum() == 10).all()


@pytest.mark.parametrize("n_cuts", [0, 1, 2, 7, 255])
def test_bins_are_those_of_searchsorted(n_cuts):
    values = np.random.default_rng(0).integers(-2, n_cuts + 2, 2500) / 1.0
    values[::7] = np.nan
    schema, cuts = Schema((Column("x"),)), tuple(map(float, range(n_cuts)))
    (codes,) = binning.Binning(schema, (cuts,)).codes(Table(schema, values[None]))
    expected = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
    np.testing.assert_array_equal(codes, expected)
