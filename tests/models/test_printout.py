"""The printout is the whole model, and reads as a person would write it."""

import re
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from printout_reader import Printout
from random_scorecards import KINDS, SCHEMA, SCRIPT, estimator_of, random_rows, random_scorecard

from sturdyrules import SturdyRulesClassifier, read_table
from sturdyrules.models.conditions import Blank, Interval, OneOf, Special
from sturdyrules.models.costs import Costs
from sturdyrules.models.scorecard import ClassPoints, Rule, Scorecard, Slope
from sturdyrules.models.training_summary import ColumnSummary
from sturdyrules.tables.schema import Column, Schema, Target

DATA = Path(__file__).parents[2] / "data"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_printout_scores(estimator, rows):
    printout, classes = Printout(estimator.describe()), list(map(str, estimator.classes_))
    answers = zip(estimator.predict_proba(rows), estimator.predict(rows), strict=True)
    for row, (probabilities, label) in zip(rows.to_dict("records"), answers, strict=True):
        totals, chances = printout.score(row)
        assert chances == pytest.approx({k: probabilities[classes.index(k)] for k in chances})
        decision = printout.decide(totals)
        if decision is ...:
            assert "least expected cost" in printout.text
        else:
            assert decision == (None if label is None else str(label))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_reader_gets_every_class_and_risk_of_a_hand_built_scorecard(kind):
    estimator, rows = estimator_of(random_scorecard(**kind)), random_rows(kind["seed"], 40)
    assert_printout_scores(estimator, rows)
    rows.loc[::3, [SCRIPT, "job", "grade"]] = "never seen"
    assert_printout_scores(estimator, rows.drop(columns=["age", "months"]))


@pytest.mark.parametrize("name", ["thyroid", "voting", "anneal", "iris", "glass"])
def test_a_reader_gets_every_class_and_risk_of_a_fitted_scorecard(name):
    X = read_table(DATA / f"{name}.csv")
    y = X.pop("class").astype(str)
    rows = X.sample(60, random_state=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)
    assert_printout_scores(SturdyRulesClassifier().fit(X, y), rows)


def rule(*conditions, points, if_missing=None):
    return Rule(conditions, (ClassPoints(1, *points),), 0.5, if_missing)


HEART = Scorecard(
    schema=SCHEMA,
    target=Target("disease", ("no", "yes")),
    intercept=(0, -14),
    rules=(
        rule(Interval("age", low=75), points=(3, 0)),
        rule(Interval("male", low=1), points=(3, -2)),
        rule(Interval("months", high=12), points=(2, 0)),
        rule(Special("months", -7), points=(-1, 0)),
        rule(Blank("months"), points=(1, 0)),
        rule(OneOf("grade", ("bad", "worst"), ordered=True), points=(7, 0), if_missing="months"),
        rule(Interval("male", low=1), OneOf("job", ("a",), negated=True), points=(0, 4)),
    ),
    slopes=(Slope("age", 35, 3, 11, label=1, start=-6, per_step=1),),
    points_to_double_odds=4,
    special_values={"months": (-7,)},
)


def test_terms_on_one_column_are_merged():
    expected = """\
Scorecard for disease = yes. Start at -14 and add the points.

age     below 38        -6
        38 to below 68  -5, then +1 for each full 3 above 38
        68 to below 75  +5
        75 or more      +8
male    = 0             -2
        = 1             +3
months  below 12        +2
        12 or more       0
        code -7         -1
        blank           +1
  If months is missing:
    grade  none to "mild to bad"   0
           bad, worst             +7
"""
    assert HEART.describe().startswith(expected)


def test_whole_numbers_have_ranges_that_include_both_ends():
    summary = ColumnSummary(0, deciles=(40.0,) * 9, span=(20.0, 90.0))
    model = replace(HEART, training_summary={"age": summary})
    model = replace(model, rules=(*model.rules, rule(Interval("age", low=76), points=(1, 0))))
    assert re.search(r"38 to 67 .*\n +68 to 74 .*\n += 75 .*\n +76 or more", model.describe())
    rows = random_rows(0, 6).assign(age=[37.9, 67.5, 68, 74.9, 75.5, 76])
    assert_printout_scores(estimator_of(model), rows)
    halves = replace(model, rules=(*model.rules, rule(Interval("age", 30.5), points=(1, 0))))
    assert "38 to below 68" in halves.describe()


def test_a_blank_that_is_scored_by_the_other_cells_has_its_line():
    model = replace(HEART, rules=(rule(Blank("age"), points=(0, -7)),), slopes=())
    assert "age   any value  -7\n      blank       0\n" in model.describe()


def test_a_rule_without_points_is_named_and_has_no_lines():
    idle = rule(Interval("age", low=50), points=(0, 0)), rule(Special("months", -7), points=(0, 0))
    stand_in = rule(Interval("male", low=1), points=(2, 0), if_missing="age")
    text = replace(HEART, rules=(*idle, stand_in), slopes=()).describe()
    assert "points.\n\nIf age is missing:\n    male  = 0" in text
    assert text.endswith("Rules that earned no points: age >= 50.")
    assert "months" not in text


def test_a_rare_category_is_named_only_if_a_rule_names_it():
    others = OneOf(SCRIPT, ("blank", "a, b"), negated=True)
    rules = rule(others, points=(2, -1)), rule(others, Interval("age", 50), points=(3, -1))
    model = replace(HEART, rules=rules, slopes=())
    assert "__proto__" in model.rules_frame()["conditions"][0]
    summary = ColumnSummary(0, shares=(0.5, 0.3, 0.199, 0.001))
    model = replace(model, training_summary={SCRIPT: summary})
    points, notes = model.describe().split("Total")
    assert re.search(r"any other +\+2", points)
    assert "__proto__" not in points + model.rules_frame().to_csv()
    assert "__proto__" in notes
    assert_printout_scores(estimator_of(model), random_rows(0, 20))


def test_the_rarer_of_two_categories_is_named():
    model = replace(
        HEART,
        schema=Schema((Column("treated", ("f", "t")), Column("age"))),
        rules=(rule(OneOf("treated", ("f",)), Interval("age", 50), points=(0, 4)),),
        special_values={},
        training_summary={"treated": ColumnSummary(0, shares=(0.99, 0.01))},
    )
    assert "treated = t or age < 50" in model.describe()


def test_a_rule_is_stated_by_the_side_that_scores():
    assert "\nmale = 0 or job = a   +4 if true\n" in HEART.describe()


@pytest.mark.parametrize(
    ("changes", "cut_off"),
    [
        ({}, "yes at a total of 1 or more; no at 0 or less"),
        ({"offsets": (0, 2.5)}, "yes at a total of -2 or more; no at -3 or less"),
        # Odds of 1 to 9 are 4 * log2(9) = 12.7 points below even.
        ({"costs": Costs(((0, 1), (9, 0)))}, "yes at a total of -12 or more; no at -13 or less"),
        (
            {"costs": Costs(((0, 1), (1, 0)), 0.1)},
            "yes at a total of 13 or more; no class from -12 to 12; no at -13 or less",
        ),
    ],
)
def test_the_cut_off_is_the_true_one(changes, cut_off):
    assert f"Predict {cut_off}." in replace(HEART, **changes).describe()


def test_the_risk_table_follows_the_offset():
    text = replace(HEART, offsets=(0, 6)).describe()
    totals, risks = (re.findall(f"^{row} (.*)", text, re.M) for row in ("Total", "Probability"))
    table = dict(zip(" ".join(totals).split(), " ".join(risks).split(), strict=True))
    assert (table["-10"], table["10"]) == ("33%", "94%")  # odds of 1 to 2, and of 16 to 1


def test_a_scorecard_without_terms_prints():
    text = replace(HEART, rules=(), slopes=()).describe()
    assert "Start at -14" in text
    assert "Predict yes at a total of 1 or more" in text
