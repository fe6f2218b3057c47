import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sturdyrules import InputError
from sturdyrules.tables.binning import Binning
from sturdyrules.tables.masses import bin_masses
from sturdyrules.tables.table import Column, Schema
from sturdyrules.tables.uncertain import (
    averaged,
    encode,
    has_uncertain_cells,
    is_uncertain,
    to_examples,
)


@pytest.mark.parametrize(
    "text",
    [
        "[1..2]",
        " [-1.5 .. -.5] ",
        "[1e3±2]",
        "[-3+-0.2]",
        "[3 +/- 1]",
        "[1 2]",
        "[a b=0.5 <0=.5]",
        "[a=1]",
    ],
)
def test_notation_is_recognised(text):
    assert is_uncertain(text)


@pytest.mark.parametrize(
    "text",
    [
        "10-14",
        "126/83",
        "<0",
        "12:30",
        "1..2",
        "[0, 10]",
        "[0,10]",
        "(1, 2]",
        "[10-14]",
        "[3]",
        "[]",
        "[n=30]",
        "[deleted]",
        "0<=X<200",
        "",
    ],
)
def test_ordinary_categories_are_not(text):
    assert not is_uncertain(text)


def test_columns_with_uncertain_cells_are_found():
    for dtype in (object, "str", "category"):
        assert has_uncertain_cells(pd.Series(["1", None, "[1..2]"], dtype=dtype))
        assert not has_uncertain_cells(pd.Series(["1", None, "[x]"], dtype=dtype))
    assert has_uncertain_cells(pd.Series(pd.interval_range(0, 3)))
    assert has_uncertain_cells(pd.Series([1.0, [1, 2]]))
    assert not has_uncertain_cells(pd.cut(pd.Series([1, 5, 9]), 2))
    assert not has_uncertain_cells(pd.Series([1.0, 2.0]))


def test_text_and_objects_give_the_same_averages():
    csv = "t,c,n\n[1..3],[red=0.3 sky blue=0.7],1\n[1. 2. 6.],red,2\n[4],?,3\n,[red=1],4\n"
    objects = {
        "t": [pd.Interval(1, 3), [1, 2, 6], 4, None],
        "c": [{"red": 0.3, "sky blue": 0.7}, ["red", "red", "tan"], None, "red"],
        "n": [1, 2, 3, 4],
    }
    expected = {"t": [2, 3, 4, np.nan], "c": ["sky blue", "red", None, "red"], "n": [1, 2, 3, 4]}
    for frame in (pd.read_csv(io.StringIO(csv)), pd.DataFrame(objects)):
        before = frame.copy()
        pd.testing.assert_frame_equal(averaged(frame), pd.DataFrame(expected))
        pd.testing.assert_frame_equal(frame, before)


def test_a_category_that_is_never_likeliest_is_still_known():
    frame = pd.DataFrame({"c": ["[1=0.9 2=0.1]", "many"]})
    assert to_examples(frame, pd.Series([0, 1])).schema.columns[0].categories == ("1", "2", "many")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[3..1]", "from low to high"),
        ("[3+--1]", "from low to high"),
        ("[1..1e999]", "finite"),
        ("[1,5..2,5]", "decimal point"),
        ("[0...5]", "decimal point"),
        ("[1..2", r"write \[1\.\.2\]"),
        ("[1=0.5 2=0.2]", "add up to 1"),
        ("[1=0.5 1=0.5]", "twice"),
        ({1: 1.5, 2: -0.5}, "zero or more"),
        ("warm", "should hold numbers"),
        ([1, np.inf], "should hold numbers"),
    ],
)
def test_bad_cell_is_named(cell, cause):
    with pytest.raises(InputError, match=f'column "t".*{cause}'):
        averaged(pd.DataFrame({"t": ["[1..2]", cell]}))


def test_an_interval_is_no_category():
    with pytest.raises(InputError, match='"c" should hold categories'):
        encode(pd.DataFrame({"c": ["[1..2]"]}), Schema((Column("c", ("1", "2")),)))


def test_masses_agree_with_scipy():
    schema, cuts = Schema((Column("x"),)), (0.0, 1.0, 2.5, 4.0)
    table = encode(pd.DataFrame({"x": ["[0.5..3]", "[2+-3]", "[1 1 9 -2]", "7", None]}), schema)
    numbers, (starts, bins, shares) = bin_masses(table, Binning(schema, (cuts,)))
    edges = [-np.inf, *cuts, np.inf]
    expected = [
        np.diff(stats.uniform(0.5, 2.5).cdf(edges)),
        np.diff(stats.truncnorm(-2, 2, loc=2, scale=1.5).cdf(edges)),
        [0.25, 0, 0.5, 0, 0.25],
    ]
    assert numbers[0, 3:].tolist() == [-1, -1]
    for number, masses in zip(numbers[0], expected, strict=False):
        entries = slice(starts[number], starts[number + 1])
        np.testing.assert_allclose(np.bincount(bins[entries], shares[entries], 5), masses)
