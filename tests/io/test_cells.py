"""What a column's cells are read as: numbers, categories, bands or missing values."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sturdyrules import InputError, read_table
from sturdyrules.io import read_training
from sturdyrules.io.cells import plain_numbers
from sturdyrules.io.spreadsheet import inert
from sturdyrules.tables.bands import band_order
from sturdyrules.tables.special_codes import special_codes

AGES = [str(age) for age in range(20, 60)]


@pytest.fixture
def saved(tmp_path):
    def save(**columns):
        frame = pd.DataFrame(columns)
        if "y" not in frame:
            frame["y"] = np.resize(["a", "b"], len(frame))
        frame.to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return save


def listed(cells):
    return [None if pd.isna(cell) else cell for cell in cells]


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        (["1.5", ".", ".a", ".Z", "n/a", "nan"], [1.5, None, None, None, None, None]),
        (["0.6", "<0.5", "1.9", "> 8", "4", "<=0.1"], [0.6, 0.49, 1.9, 8.1, 4, 0.1]),
        (["<1e-5", "<1.5E-5", "2e-5", ">1e6", "3", "4"], [9e-6, 1.49e-5, 2e-5, 1.1e6, 3, 4]),
        (["USD 6.05", "USD 15", "USD 1,443.43"], [6.05, 15, 1443.43]),
        (["56.7", "103.8 kg", "50 KG", "70 kg", "80"], [56.7, 103.8, 50, 70, 80]),
        (["1 year", "2 years", "5 years"], [1, 2, 5]),
        (["7.1%", "0", "-5%"], [0.071, 0, -0.05]),
        (["04", "10", "5"], [4, 10, 5]),
        (["05", "5", *AGES], [5, 5, *map(int, AGES)]),
    ],
)
def test_numbers(saved, typed, numbers):
    assert listed(read_table(saved(x=typed))["x"]) == numbers


@pytest.mark.parametrize(
    "typed",
    [
        [*AGES, "V57", "E888"],
        ["606xx", "750xx", "021xx"],
        ["008", "08", *AGES],
        ["04", "10", "4"],
        ["1:16", "1:32", "1:40"],
        ["4th", "5th", "6th"],
        ["1", "2", "3", "1a", "2a", "3a"],
        ["NA", "EU", "AS"],
        ["None", "mild", "-"],
    ],
    ids=lambda typed: typed[-1],
)
def test_codes_are_categories_as_typed(saved, typed):
    assert listed(read_table(saved(x=typed * 2))["x"]) == typed * 2


@pytest.mark.parametrize("other", ["6 months", "1.2k", "45%"])
def test_a_number_in_another_unit_is_not_taken_for_the_rest(saved, other):
    with pytest.raises(InputError, match=f'line 42: column "x" has "{other}"'):
        read_table(saved(x=[*AGES, other]))


def test_words_for_missing_are_no_category_and_no_class(saved):
    path = saved(x=["day", ".", "night", "n/a", "nan", "day"], y=["p", "q", "p", "q", "p", "."])
    training = read_training(path)
    X, y = training.X, training.y
    assert listed(X["x"]) == ["day", None, "night", None, None]
    assert y.tolist() == ["p", "q", "p", "q", "p"]
    assert listed(read_table(path, unknown=["nan"])["x"])[3:5] == ["n/a", None]


def test_values_that_may_be_meant_as_one_are_merged_or_pointed_out(saved):
    path = saved(x=["west side", "west\u00a0side", "east"] * 2, y=["ill", "ill.", "well"] * 2)
    training = read_training(path)
    assert training.X["x"].nunique() == 2
    assert '"ill" and "ill." are kept apart' in training.notes[-1]


@pytest.mark.parametrize("others", [["NY", "CA"], ["WW", "WM"], ["EU", "US"]])
def test_na_is_missing_beside_any_two_letter_codes_but_regions(saved, others):
    assert listed(read_table(saved(x=[*others, "NA"]))["x"]) == [*others, None]


@pytest.mark.parametrize("unknown", [["x=-9"], {"X": [-9]}, {"x": -9.0}])
def test_a_code_for_one_column_leaves_the_others_and_the_defaults(saved, unknown):
    table = read_table(saved(x=["-9.0", "?", "3"], z=[-9, 1, 2]), unknown=unknown)
    assert (listed(table["x"]), listed(table["z"])) == ([None, None, 3], [-9, 1, 2])


@pytest.mark.parametrize(
    ("typed", "labels"),
    [(["01", "02"], ["01", "02"]), (["+1", "-1"], ["+1", "-1"]), (["1", "-1"], [1, -1])],
)
def test_labels_keep_their_spelling(saved, typed, labels):
    assert read_training(saved(x=[1, 2, 3, 5], y=typed * 2)).y.tolist() == labels * 2


def test_all_bad_columns_are_named_at_once(saved):
    with pytest.raises(InputError, match=r'(?s)line 42: column "x" has "4O".*line 2: column "z"'):
        read_table(saved(x=[*AGES, "4O"], z=["ten", *AGES]))


@pytest.mark.parametrize(
    "bands",
    [
        ["[0-10)", "[20-30)", "[90-100)", "[100-110)"],
        ["<20", "20-29", "30 to 39", "100+"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["(-inf, -0.5]", "(-0.5, 2.0]", "(10.0, inf]"],
        ["Under $5,000", "$5,000-$19,999", "$20,000 or more"],
        ["<5k", "5-20k", "100k+"],
        ["<0", "0<=X<200", ">=200"],
        ["1", "2", "3+"],
    ],
    ids=lambda bands: bands[0],
)
def test_bands_are_ordered(saved, bands):
    cells = read_table(saved(x=bands[::-1] * 30))["x"]
    assert cells.cat.ordered
    assert cells.cat.categories.tolist() == bands


@pytest.mark.parametrize(
    "names",
    [["1-2", "1-3"], ["6 months", "1-2 years"], ["<30", ">30", "NO"], ["1", "2"], ["3-1", "5"]],
)
def test_what_has_no_sure_order_gets_none(names):
    assert band_order(names) is None


@pytest.mark.parametrize(
    ("others", "codes"),
    [
        (range(60), [-9, -8, -7]),
        (range(18, 90), [999]),
        (range(1, 6), [98, 99]),
        (range(-20, 120), []),
        (range(100), []),
        (range(98, 104), []),
        (range(-1, 3), []),
    ],
)
def test_special_codes_stand_apart(others, codes):
    assert special_codes(np.unique([*others, *codes]).astype(float)) == codes


def test_fit_names_a_special_code(saved):
    notes = read_training(saved(x=[*AGES, "-9", "-9"] * 2)).notes
    assert '-9 may be a special code. If it means missing, give --unknown "x=-9"' in notes[0]


def test_the_fast_reading_of_numbers_agrees_with_float():
    rng = np.random.default_rng(0)
    cells = rng.choice(["", "?", "NA", "1.", "-2e3", "0.1", "77"], 500).tolist()
    chunks = pa.chunked_array([pa.array(cells)[3:200], pa.array(cells)[200:]])
    expected = [np.nan if cell in ("", "?", "NA") else float(cell) for cell in cells[3:]]
    np.testing.assert_array_equal(plain_numbers(chunks, ["", "?", "NA"], "."), expected)


def test_signed_numbers_are_written_as_they_came_but_formulas_are_not():
    for number in ("-5%", "+5", "-$1,200.50", "-3 kg", "-1,5", "-1e-3", "-", "--"):
        assert inert(number) == number
    for formula in ("-5+A1", "-A1", "+cmd|x", "=1", "@x", "-2*3", "-1 SUM(A1)"):
        assert inert(formula) == f"'{formula}"
