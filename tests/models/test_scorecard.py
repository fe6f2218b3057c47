"""A scorecard's arithmetic and explanations, against plain Python that takes one row at a time."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from random_scorecards import (
    KINDS,
    NUMBERS,
    SCHEMA,
    estimator_of,
    random_rows,
    random_scorecard,
)

from sturdyrules import load
from sturdyrules.models.conditions import Blank, Interval, Missing, OneOf, Special
from sturdyrules.models.scorecard import ClassPoints, Rule, Scorecard, Slope
from sturdyrules.models.scorecard.terms import divide
from sturdyrules.models.training_summary import ColumnSummary
from sturdyrules.tables.schema import Target

every_kind = pytest.mark.parametrize("kind", KINDS, ids=str)
quietly = pytest.mark.filterwarnings("ignore::UserWarning")


def measured(model, row, column):
    value = row.get(column)
    return None if pd.isna(value) or value in model.special_values.get(column, ()) else value


def truth(model, row, test):
    missing, value = bool(pd.isna(row.get(test.column))), measured(model, row, test.column)
    match test:
        case Missing():
            return missing == test.missing
        case Blank():
            return missing if test.column in row else None
        case Special():
            return None if missing else row[test.column] == test.value
        case OneOf() if value is not None:
            return (value in test.values) != test.negated
        case Interval(low=low, high=high) if value is not None:
            return (low is None or value >= low) and (high is None or value < high)


def naive_points(model, row):
    """Return classes x columns of points, for a model that is not netted between two classes."""
    points = pd.DataFrame(0, range(len(model.intercept)), SCHEMA.names)
    for term in model.terms:
        if term.if_missing and measured(model, row, term.if_missing) is not None:
            continue
        if isinstance(term, Slope):
            if (value := measured(model, row, term.column)) is not None:
                steps = min(max(math.floor((value - term.low) / term.step + 1e-9), 0), term.n_steps)
                points.loc[term.label, term.column] += term.start + term.per_step * steps
            continue
        truths = [truth(model, row, test) for test in term.conditions]
        for p in term.points:
            if False in truths:
                points.loc[p.label, term.conditions[truths.index(False)].column] += p.if_false
            elif all(truths):
                for name, part in zip(term.columns, divide(p.if_true, len(truths)), strict=True):
                    points.loc[p.label, name] += part
    return points


@quietly
@pytest.mark.parametrize("seed", range(4))
def test_totals_and_contributions_agree_with_a_naive_sum(seed):
    model, rows = random_scorecard(seed, 3), random_rows(seed, 70)
    rows = rows.drop(columns=["months", "job"]) if seed % 2 else rows
    estimator = estimator_of(model)
    expected = np.array([naive_points(model, row) for row in rows.to_dict("records")])
    np.testing.assert_array_equal(estimator.total_points(rows), expected.sum(2) + model.intercept)
    together = estimator.contributions(rows)
    for k, label in enumerate(estimator.classes_):
        np.testing.assert_array_equal(estimator.contributions(rows, label), expected[:, k])
        np.testing.assert_array_equal(together[label].sum(axis=1), expected[:, k].sum(axis=1))


@every_kind
def test_contributions_and_the_intercept_add_up_to_the_decision_function(kind):
    estimator, rows = estimator_of(random_scorecard(**kind)), random_rows(0)
    decision, likeliest = estimator.decision_function(rows), estimator.predict_proba(rows).argmax(1)
    if kind["n_classes"] == 2:
        sums = estimator.contributions(rows).sum(axis=1)
        np.testing.assert_array_equal(decision > 0, likeliest)
    else:
        sums = estimator.contributions(rows).T.groupby("class").sum().T[estimator.classes_]
        np.testing.assert_array_equal(decision.argmax(axis=1), likeliest)
    np.testing.assert_allclose(sums + estimator.intercept_, decision, atol=1e-12)
    assert estimator.feature_importances_.sum() == pytest.approx(1)
    assert estimator.feature_importances_[SCHEMA.position_of["unused"]] == 0


@quietly
def test_a_rows_answer_does_not_depend_on_its_batch():
    estimator, rows = estimator_of(random_scorecard(1, 3, costs=True)), random_rows(1, 9000)
    together = estimator.explain(rows)
    for row in 0, 63, 64, 2048, 8999:
        alone = estimator.explain(rows.iloc[[row]])
        assert alone.astype(str).fillna("").equals(together.iloc[[row]].astype(str).fillna(""))


@every_kind
def test_explain_ranks_the_columns_and_adds_up(kind):
    model, rows = random_scorecard(**kind), random_rows(2, 30)
    estimator = estimator_of(model)
    likeliest = estimator.classes_[estimator.predict_proba(rows).argmax(axis=1)]
    by_class = {label: estimator.contributions(rows, label) for label in estimator.classes_}
    for i, row in estimator.explain(rows).iterrows():
        label = likeliest[i] if pd.isna(row["prediction"]) else row["prediction"]
        label = estimator.classes_[model.points_for] if kind["n_classes"] == 2 else label
        points = by_class[label].loc[i]
        ranked = sorted(points[points != 0].index, key=lambda name: -abs(points[name]))
        assert [row[f"reason_{rank}"] for rank in (1, 2, 3)] == [*ranked, "", "", ""][:3]
        signed = [row[f"reason_{rank}_points"] for rank in (1, 2, 3)]
        assert signed == [*points[ranked], 0, 0, 0][:3]
        assert sum(int(part.split()[-1]) for part in row["rules"].split("; ")) == row["total"]
        assert row["rules"].count("; ") <= 6


@quietly
@every_kind
def test_could_change_agrees_with_trying_every_value(kind):
    estimator, rows = estimator_of(random_scorecard(**kind)), random_rows(3, 30, missing=0.15)
    rows = rows[rows.isna().sum(axis=1) <= 3].assign(unused=0)
    options = {c.name: c.categories or NUMBERS.get(c.name) for c in SCHEMA.columns}
    # Every step of the slopes, and a number just above each code.
    options["age"] = [0, 55, *options["age"]]
    options["months"] = [-9, -7.5, -6, 18, *options["months"]]
    options["=dose, in $ and µg"] = [-1, 0.4, 0.5, *options["=dose, in $ and µg"]]
    filled = [
        (i, *cells)
        for i, row in rows.iterrows()
        for cells in product(*(options[name] if pd.isna(x) else [x] for name, x in row.items()))
    ]
    filled = pd.DataFrame(filled, columns=["row", *rows]).set_index("row")
    now = pd.Series(estimator.predict(rows).astype(str), rows.index)
    changed = now.reindex(filled.index) != estimator.predict(filled).astype(str)
    assert (
        estimator.explain(rows)["could_change"].tolist() == changed.groupby(level=0).any().tolist()
    )


def simple(*terms, **fields):
    return Scorecard(
        schema=SCHEMA,
        target=Target("y", ("no", "yes")),
        intercept=(0, 0),
        rules=tuple(term for term in terms if isinstance(term, Rule)),
        slopes=tuple(term for term in terms if isinstance(term, Slope)),
        points_to_double_odds=5,
        **fields,
    )


def step(condition, points, if_missing=None):
    return Rule((condition,), (ClassPoints(1, points, -points),), 0.5, if_missing)


def test_worth_getting_weighs_slopes_and_only_the_stand_ins_that_are_called_on():
    male = step(Interval("male", 1), 2)
    model = simple(male, step(OneOf("job", ("a",)), 9, "male"), Slope("age", 30, 2, 20, 1, -10, 1))
    rows = random_rows(0, 4, missing=0)
    rows.loc[1, ["male", "age"]] = rows.loc[2, ["job", "age"]] = np.nan
    rows.loc[3, ["job", "male", "age"]] = np.nan
    assert estimator_of(model).explain(rows)["worth_getting"].tolist() == ["", "age", "age", "job"]


def test_a_column_that_can_give_no_points_is_not_worth_getting():
    rows = random_rows(0, 1, missing=1)
    explained = estimator_of(simple(step(Interval("male", 1), 0))).explain(rows)
    assert explained["worth_getting"].tolist() == [""]


def test_a_slope_matters_by_how_far_the_training_values_spread():
    ages = np.array([20.0] * 99 + [90.0])  # 0 steps or, once, all 20
    slope = Slope("age", 30, 2, 20, 1, -10, 1).measured(ages)
    estimator = estimator_of(simple(step(Interval("male", 1), 3), slope))
    importances = dict(zip(SCHEMA.names, estimator.feature_importances_, strict=True))
    assert importances["age"] / importances["male"] == pytest.approx(1.99 / 3)
    assert estimator.explain(random_rows(0, 1, missing=1))["worth_getting"][0] == "male"


def test_a_scoring_blank_that_has_become_common_is_warned_of(recwarn):
    summary = {"job": ColumnSummary(0.1, shares=(1 / 12,) * 12)}
    estimator = estimator_of(simple(step(Blank("job"), 5), training_summary=summary))
    rows = random_rows(0, 400, missing=0.12)
    estimator.predict(rows)
    estimator.predict(rows[:1].assign(job=None))
    assert not [w for w in recwarn if "adds points" in str(w.message)]
    with pytest.warns(UserWarning, match='"job" is blank in 100% .* against 10% in training'):
        assert set(estimator.total_points(rows.assign(job=None))) == {5}
    with pytest.warns(UserWarning, match="job"):
        assert set(estimator.total_points(rows.drop(columns="job"))) == {0}


def test_importances_count_a_term_for_the_rows_that_it_decided():
    terms = step(Interval("male", 1), 2), step(OneOf("job", ("a",)), 2, "male")
    model = simple(*terms, training_summary={"male": ColumnSummary(0.36)})
    importances = dict(zip(SCHEMA.names, estimator_of(model).feature_importances_, strict=True))
    assert importances["male"] / importances["job"] == pytest.approx(0.8 / 0.6)


@quietly
@pytest.mark.parametrize("model", [simple(), random_scorecard(0, 3)], ids=["no terms", "terms"])
@pytest.mark.parametrize("n_rows", [0, 3])
def test_nothing_is_too_little(model, n_rows):
    estimator, rows = estimator_of(model), random_rows(0, 3)[:n_rows]
    for method in "predict", "explain", "contributions", "decision_function":
        assert len(getattr(estimator, method)(rows)) == n_rows
    assert "Start at" in estimator.to_html()
    assert estimator.to_rules_table().count("\n") >= 1 + len(model.terms)


def test_sizes():
    rules = step(Interval("age", 30, 40), 1), step(Blank("job"), 0, "male")
    model = simple(*rules, Slope("months", 0, 6, 4, 1, 0, 2, "age"))
    assert (model.n_conditions, model.n_points) == (2 + 2 + 2, 2 + 0 + 1)


@every_kind
def test_a_saved_scorecard_is_the_same(kind, tmp_path):
    estimator, rows = estimator_of(random_scorecard(**kind)), random_rows(0)
    estimator.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert again.describe() == estimator.describe()
    np.testing.assert_array_equal(again.predict_proba(rows), estimator.predict_proba(rows))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"slopes": (Slope("age", 0, 0, 5, 1, 0, 1),)}, "impossible steps"),
        ({"slopes": (Slope("age", 0, 1, 10**9, 1, 0, 1),)}, "impossible steps"),
        ({"slopes": (Slope("job", 0, 1, 5, 1, 0, 1),)}, "does not fit its column"),
        ({"slopes": (Slope("height", 0, 1, 5, 1, 0, 1),)}, "not a column"),
        ({"slopes": (Slope("age", 0, 1, 5, 2, 0, 1),)}, "do not fit the classes"),
        ({"rules": (step(Blank("age"), 1, "height"),)}, "not a column"),
        ({"rules": (step(Special("age", -1), 1),)}, "no special value"),
        ({"rules": (step(OneOf("grade", ("mild",), ordered=True), 1),)}, "not a threshold"),
        ({"offsets": (1.0,)}, "offsets"),
        ({"points_to_double_odds": 0}, "out of range"),
    ],
)
def test_parts_that_do_not_fit_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        replace(simple(), **changes).check()
