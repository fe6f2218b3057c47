"""How the estimators read their input: the same value in any form, and warnings where in doubt."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

from sturdyrules import (
    CPARClassifier,
    InputError,
    ProDTUClassifier,
    SturdyRulesClassifier,
    load,
    read_table,
)
from sturdyrules.cli.parser import main
from sturdyrules.tables import frames
from sturdyrules.tables.spellings import BLANK, UNSEEN, Spellings

pytestmark = pytest.mark.filterwarnings("error")
WEIGHTS = np.arange(40, 100)


@pytest.fixture
def read(tmp_path):
    def read(cells, **options):
        pd.DataFrame({"x": cells, "other": 1}).to_csv(tmp_path / "table.csv", index=False)
        return read_table(tmp_path / "table.csv", **options)

    return read


def fit(X):
    """A model that tells the first half of the rows from the second."""
    return ProDTUClassifier().fit(X, np.arange(len(X)) >= len(X) / 2)


def predicted(model, cells):
    """Predict a column, whole and a row at a time."""
    X = cells if isinstance(cells, pd.DataFrame) else pd.DataFrame({"x": cells})
    whole = model.predict(X).tolist()
    assert [model.predict(X[i : i + 1])[0] for i in range(len(X))] == whole
    return whole


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["04", "10"], [4, 10]),
        (["04", "10"], [4.0, 10.0]),
        (["4", "10"], [" 04", "10.0"]),
        (["04", "4"], ["04", 4]),
        (["a", "a ", " b", "b"], [" a", "b "]),
        ([False, True], [0, 1]),
        ([False, True], ["FALSE", "1.0"]),
        ([0, 1], [False, True]),
        ([0, 1], ["false", "True"]),
        (["no", "yes"], [False, True]),
        (["0.7", "0.9"], np.float32([0.7, 0.9])),
    ],
    ids=str,
)
def test_the_same_value_in_another_form(trained, given):
    model = fit(pd.DataFrame({"x": np.repeat(trained, 20)}))
    assert predicted(model, given) == [False, True]


def test_a_spelling_that_could_be_two_categories_is_neither():
    spellings = Spellings(["04", "4", "AA", "Aa", "NA"])
    assert [*map(spellings.code, ["4", "4.0", "aa", "NA", "?"])] == [1, UNSEEN, UNSEEN, 4, BLANK]


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float[pyarrow]"])
def test_a_float32_is_the_number_that_it_prints_as(dtype):
    X = pd.DataFrame({"x": pd.array([0.7, 1e-5, 123456.7, None], dtype)})
    expected = [[0.7, 1e-5, 123456.7, np.nan]]
    wide, narrow = (frames.infer_schema(X.astype(kind)) for kind in (float, dtype))
    for given, schema in product([X, X.astype(float), X.astype(object)], [wide, narrow]):
        np.testing.assert_array_equal(frames.encode(given, schema).values, expected)
        assert frames.encode(given[:1], schema).values[0, 0] == 0.7


def test_a_double_that_people_could_type_is_kept_though_a_float32_equals_it():
    X = pd.DataFrame({"x": [70000.125, 0.69999999, 2.0**24]})
    schema = frames.infer_schema(X)
    assert frames.encode(X, schema).values.tolist() == [X["x"].tolist()]
    assert frames.encode(X[:1], schema).values[0, 0] == 70000.125


def test_codes_types_and_the_decimal_mark_apply_to_any_frame(read):
    typed = [f"{weight}.000" for weight in WEIGHTS]
    model = fit(read(typed, unknown=["-999"], decimal=",", types={"x": "number"}))
    assert predicted(model, ["41.000", "98.000", 98000, "41000,5"]) == [False, True, True, False]
    blank = model.predict_proba(pd.DataFrame({"x": [np.nan]}))
    for cell in (-999, -999.0, "-999", "a word", ""):
        np.testing.assert_array_equal(model.predict_proba(pd.DataFrame({"x": [cell]})), blank)
    for X in (pd.DataFrame({"x": [41.5, 98.25]}), read(["41.500", "98.250"], decimal=".")):
        with pytest.raises(InputError, match='decimal=","'):
            model.predict(X)


def test_read_table_need_not_be_told_the_decimal_comma_again(read):
    model = fit(read([f"{weight}.000" for weight in WEIGHTS], decimal=","))
    new = read(["41.500", "98.000", "99", "98000", "", "-98.250"])
    encoded = model.model_.encode(new).values[0]
    np.testing.assert_array_equal(encoded, [41500, 98000, 99, 98000, np.nan, -98250])
    assert predicted(model, new[:4]) == [False, True, False, True]
    converted = new[:2].assign(x=new["x"] * 1000)
    assert model.model_.encode(converted).values[0].tolist() == [41500, 98000]
    assert predicted(fit(read(WEIGHTS)), new[:2]) == [False, True]


def test_decimal_commas_that_the_training_file_showed_settle_a_later_file(read, tmp_path):
    model = fit(read([f"{weight},5" for weight in WEIGHTS]))
    assert predicted(model, ["41,125"]) == [False]
    assert predicted(model, read(["41,125", "98,125"])) == [False, True]
    model.save(saved := tmp_path / "model.json")
    out = tmp_path / "out.csv"
    assert main(["predict", str(saved), str(tmp_path / "table.csv"), "-o", str(out)]) == 0
    assert pd.read_csv(out)["prediction"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("trained", "usual", "far"),
    [(np.repeat([0, 1], 20), [0, 1], [1, 2, 1]), (WEIGHTS, [0, 200], [41_000, 50])],
    ids=["coded as 1 and 2", "in grams"],
)
def test_numbers_far_from_those_in_training_are_pointed_out(trained, usual, far):
    model = fit(pd.DataFrame({"x": trained}))
    assert predicted(model, usual) == [False, True]
    model.predict(pd.DataFrame({"x": usual * 10 + far}))  # an outlier draws no warning
    for cells in (far, [max(far)]):
        with pytest.warns(UserWarning, match=f"x has numbers such as {max(far)}, but in training"):
            model.predict(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize("codes", [["04", "4"], ["250.10", "250.1"]])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_categories_that_a_reader_merged_into_one_number_are_pointed_out(read, codes, n_rows):
    model, cells = fit(pd.DataFrame({"x": np.repeat(codes, 20)})), codes[:1] * n_rows
    with pytest.warns(UserWarning, match="cannot tell its categories"):
        model.predict(read(cells))
    assert not any(predicted(model, read(cells, types={"x": "category"})))


def test_a_category_that_a_reader_took_for_a_blank_is_pointed_out(read):
    cells = np.repeat(["yes", "", "?", "?"], 10)
    model = fit(read(cells, unknown=[]))
    model.predict(read(cells, unknown=[]))
    with pytest.warns(UserWarning, match=r'category "\?"'):
        model.predict(read(cells))


def test_the_masked_cells_of_an_array_are_missing():
    model = ProDTUClassifier().fit(WEIGHTS[:, None], WEIGHTS >= 70)
    masked = np.ma.array([[41], [98]], mask=[[True], [False]])
    np.testing.assert_array_equal(
        model.predict_proba(masked), model.predict_proba([[np.nan], [98]])
    )


def test_another_unit_is_refused(read):
    model = fit(read([f"{weight} kg" for weight in WEIGHTS]))
    assert predicted(model, ["41 KG", "98", 98]) == [False, True, True]
    pounds = ["90 lb", "100 lb", "200 lb"]
    for X in (read(pounds), pd.DataFrame({"x": pounds}), pd.DataFrame({"x": ["50 kg", *pounds]})):
        with pytest.raises(InputError, match=r'"x".*(lb.*kg|kg.*lb)'):
            model.predict(X)


def test_categories_are_found_when_a_new_file_reads_as_numbers(read):
    model = fit(read(np.repeat(["1 year", "2 years", "3 years", "10+ years"], 10)))
    new = read(["1 year", "3 years", "2 years"])
    assert new["x"].tolist() == [1, 3, 2]
    assert predicted(model, new) == [False, True, False]


def test_percentages_are_not_mixed_with_bare_numbers(read):
    percentages = [f"{weight}%" for weight in WEIGHTS]
    model = fit(read(percentages))
    assert predicted(model, ["41%", 0.98]) == [False, True]
    with pytest.raises(InputError, match='"x" held percentages'):
        model.predict(read([41, 98]))
    assert predicted(fit(read(WEIGHTS / 100)), read(["41%", "98%"])) == [False, True]
    with pytest.raises(InputError, match='"x" has percentages'):
        fit(read(WEIGHTS)).predict(read(percentages))


def test_a_frame_from_read_table_can_be_saved_and_still_carries_its_codes(read, tmp_path):
    read(WEIGHTS, unknown={"x": [-9]}).to_parquet(tmp_path / "table.parquet")
    model = fit(pd.read_parquet(tmp_path / "table.parquet")[["x"]])
    assert model.model_.schema.read_spec.column_codes == {"x": ("-9",)}


def test_only_blanks_are_blank():
    schema = frames.infer_schema(pd.DataFrame({"x": ["a", "b"], "z": [1, 2]}))
    table = frames.encode(pd.DataFrame({"x": ["a", "new", None, "n/a"]}), schema)
    assert table.not_blank.tolist() == [[False, True, False, False], [True] * 4]
    assert table.take(np.array([1])).not_blank.all()
    assert not table.hide(np.ones((1, 1), bool)).not_blank.any()


def test_ordered_categoricals_and_bands_are_ordered():
    grades = pd.Categorical(["high", "low"], ["low", "unused", "high"], ordered=True)
    X = pd.DataFrame({"grade": grades, "age": ["100+", "20-99"], "ward": ["b", "a"]})
    assert [(c.categories, c.ordered) for c in frames.infer_schema(X).columns] == [
        (("low", "high"), True),
        (("20-99", "100+"), True),
        (("a", "b"), False),
    ]


def test_warnings(clinic):
    X, y = clinic
    model = CPARClassifier().fit(X, y)
    with pytest.warns(UserWarning, match="colour: .* 'teal', count as missing in 400 of 400") as w:
        model.predict(X.assign(colour="teal"))
    assert w[0].filename == __file__
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        model.predict(X.to_numpy())
    with pytest.warns(UserWarning, match="X has feature names"):
        CPARClassifier().fit(X.to_numpy(), y).predict(X)
    with pytest.warns(UserWarning, match='category "NA"'):
        fit(pd.DataFrame({"x": ["NA"] * 9 + ["EU"] * 9})).predict(pd.DataFrame({"x": [None]}))


def test_a_wide_frame_in_any_order():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 200))).add_prefix("c")
    model = fit(X.assign(c7=WEIGHTS))
    rows = X[:2].assign(c7=[41, 98])
    for form in (rows, rows.iloc[:, ::-1], rows.rename(columns=str.upper), rows.assign(c0="word")):
        assert predicted(model, form) == [False, True]


def test_the_training_summary_by_hand():
    X = pd.DataFrame({"x": [*range(20), *[np.nan] * 5]})
    summary = CPARClassifier().fit(X, X["x"] > 9).model_.training_summary["x"]
    assert (summary.missing, summary.span) == (0.2, (0, 19))
    assert (summary.deciles, summary.shares) == (tuple(range(2, 20, 2)), (0.1,) * 10)


def test_a_model_file_holds_no_value_of_an_unused_column(tmp_path):
    X = pd.DataFrame({"x": WEIGHTS, "name": "Secret", "pay": 31337})
    X.to_csv(tmp_path / "table.csv", index=False)
    X = read_table(tmp_path / "table.csv", unknown={"pay": [31338]})
    model = SturdyRulesClassifier(cuts={"x": [70], "pay": [31339]})
    model.fit(X, WEIGHTS >= 70).save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert "Secret" not in text and "3133" not in text
    assert json.loads(text)["version"] == 2
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(X), WEIGHTS >= 70)


def test_score_matches_labels_by_value():
    X = pd.DataFrame({"x": WEIGHTS})
    model = CPARClassifier().fit(X, np.where(WEIGHTS < 70, "01", "02"))
    assert model.score(X, np.where(WEIGHTS < 70, 1, 2)) == 1
    assert model.score(X, ["02"] * 30 + ["other"] * 30) == 0
