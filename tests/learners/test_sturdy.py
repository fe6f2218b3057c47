"""The sturdy rules learner, as its users see it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from sturdyrules import InputError, SturdyRulesClassifier, read_table
from sturdyrules.learners.sturdy import estimator
from sturdyrules.models.conditions import Interval, OneOf, Special
from sturdyrules.study.home import bundled_tables


def fit(X, y, sample_weight=None, groups=None, rules=None, **settings):
    return SturdyRulesClassifier(**settings).fit(X, y, sample_weight, groups, rules)


def risk(model, X):
    return model.predict_proba(X)[:, 1]


def table(name):
    X = read_table(bundled_tables()[name])
    return X, X.pop("class").astype(str)


def with_gaps(X, share):
    return X.mask(np.random.default_rng(1).random(X.shape) < share)


def noisy_views(n, width=3, seed=0):
    """Each column is the class plus noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return pd.DataFrame(y[:, None] + rng.normal(size=(n, width))).add_prefix("v"), y


def draw(rng, log_odds):
    return rng.random(len(log_odds)) < expit(np.asarray(log_odds, float))


def conditions(model, column):
    return [test for body in model.model_.bodies for test in body if test.column == column]


def rules(*texts):
    return pd.DataFrame({"conditions": texts})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


# Finding what is there, and nothing else


def test_a_flag_that_marks_a_rare_class_is_found(rng):
    fraud = np.arange(50_000) % 1000 == 0
    X = pd.DataFrame({"flag": np.where(fraud, "yes", "no"), "k": rng.integers(50, size=len(fraud))})
    assert (fit(X, fraud).predict(X) == fraud).all()


def test_a_rare_class_in_a_columns_tail_is_found(rng):
    X, new = rng.random((2, 5000, 3))
    assert fit(X, X[:, 0] > 0.99).predict(new[new[:, 0] > 0.99]).mean() >= 0.9


def test_a_rare_class_is_ranked_as_well_as_by_logistic_regression(rng):
    X, new = rng.normal(size=(2, 20_000, 5))
    y, actual = np.arange(len(X)) < 25, np.arange(len(X)) < 2000
    X[y, :2] += 1.5
    new[actual, :2] += 1.5
    own, rival = (
        roc_auc_score(actual, risk(m, new)) for m in (fit(X, y), LogisticRegression().fit(X, y))
    )
    assert own > rival - 0.05


def test_many_separable_classes_are_separated(rng):
    y = np.arange(400) % 40
    X, new = np.column_stack([y // 8, y % 8]) + rng.normal(scale=0.05, size=(2, len(y), 2))
    assert fit(X, y).score(new, y) >= 0.9


@pytest.mark.parametrize("shape", [(100, 300), (10_000, 10)])
def test_random_labels_give_a_nearly_empty_card(rng, shape):
    assert fit(rng.normal(size=shape), rng.integers(2, size=shape[0])).n_conditions_ <= 3


@pytest.mark.parametrize("n", [200, 5000])
@pytest.mark.parametrize("flipped", [0, 0.1])
def test_one_threshold_takes_at_most_three_conditions(rng, n, flipped):
    X, new = rng.uniform(0, 100, (2, n, 5)).round(1)
    model = fit(X, (X[:, 2] >= 37) ^ (rng.random(n) < flipped))
    assert model.n_conditions_ <= 3
    assert model.score(new, new[:, 2] >= 37) > 0.96


@pytest.mark.parametrize("cut", range(40, 44))
def test_a_threshold_is_exact_where_rows_repeat_by_chance(rng, cut):
    X = rng.integers(100, size=(2000, 1))
    assert fit(X, X[:, 0] >= cut).score(X, X[:, 0] >= cut) == 1


def test_a_smooth_effect_is_a_slope_in_one_direction(rng):
    X = pd.DataFrame({"age": rng.integers(20, 80, 2000), "other": rng.normal(size=2000)})
    model = fit(X, draw(rng, (X["age"] - 50) / 12))
    ages = pd.DataFrame({"age": np.arange(25, 76), "other": 0.0})
    assert "age" in [slope.column for slope in model.model_.slopes]
    assert (np.diff(risk(model, ages)) >= 0).all()
    np.testing.assert_allclose(risk(model, ages), expit((ages["age"] - 50) / 12), atol=0.08)


def test_a_clear_change_of_direction_is_followed(rng):
    X = rng.uniform(-3, 3, (3000, 1))
    low, middle, high = risk(fit(X, draw(rng, X[:, 0] ** 2 - 3)), [[-2.7], [0], [2.7]])
    assert min(low, high) > 0.8
    assert middle < 0.15


def test_finds_the_telling_categories_among_thousands(rng):
    common = rng.random(20_000) < 0.4
    codes = np.where(common, rng.integers(4000, 4010, 20_000), rng.integers(0, 4000, 20_000))
    X, y = pd.DataFrame({"code": codes.astype(str)}), np.isin(codes, [4001, 4004, 4007, 4008])
    assert fit(X, y).score(X, y) == 1


def test_no_rule_names_a_category_of_a_handful_of_rows(rng):
    X = pd.DataFrame({"town": rng.choice(list("abcd"), 600)})
    X.loc[:39, "town"] = [f"hamlet {i // 4}" for i in range(40)]
    y = (X["town"] == "a") | X["town"].isin(["hamlet 0", "hamlet 1", "hamlet 2"])
    named = {value for test in conditions(fit(X, y), "town") for value in test.values}
    assert named
    assert named <= set("abcd")


@pytest.mark.parametrize("n_bands", [7, 510])
def test_ordered_categories_are_cut_at_thresholds(rng, n_bands):
    codes, names = rng.integers(n_bands, size=20_000), [f"b{-i}" for i in range(n_bands)]
    X = pd.DataFrame({"band": pd.Categorical.from_codes(codes, names, ordered=True)})
    model = fit(X, draw(rng, np.where(codes >= 0.7 * n_bands, 3, -3)))
    assert all(isinstance(test, OneOf) and test.ordered for test in conditions(model, "band"))
    assert model.score(X, codes >= 0.7 * n_bands) > 0.99


# Probabilities, and missing values


@pytest.fixture(scope="module")
def six_views():
    return fit(*noisy_views(4000, width=6))


@pytest.mark.parametrize("share", [0, 0.3, 0.6])
def test_probabilities_stay_calibrated(six_views, share):
    X, y = noisy_views(20_000, width=6, seed=1)
    chance = risk(six_views, with_gaps(X, share))
    errors = pd.Series(chance - y).groupby(chance.round(1)).sum().abs().sum()
    assert errors / len(y) < 0.03


@pytest.mark.parametrize("budget", [2, "auto"])
def test_as_many_events_are_expected_as_occur(rng, budget):
    X = pd.DataFrame(rng.normal(size=(4000, 4)))
    y = draw(rng, X.sum(axis=1) - 4)
    X = with_gaps(X, 0.1)
    assert risk(fit(X, y, max_conditions=budget), X).sum() == pytest.approx(y.sum(), rel=0.025)


def test_training_for_gaps_pays_when_there_are_gaps():
    X, y = table("wdbc")
    test = np.arange(len(X)) % 3 == 0
    rows = with_gaps(X[test], 0.7)
    sturdy, plain = (fit(X[~test], y[~test], missing_rates=rate) for rate in (None, 0))
    assert sturdy.score(rows, y[test]) > 0.85
    assert log_loss(y[test], risk(sturdy, rows)) < log_loss(y[test], risk(plain, rows))


def test_another_column_stands_in_for_a_missing_one(rng):
    X = pd.DataFrame({"best": rng.normal(size=3000)})
    X["echo"], y = X["best"] + rng.normal(scale=0.4, size=3000), X["best"] > 0
    model = fit(X, y)
    assert "best" in [term.if_missing for term in model.model_.terms]
    assert model.score(X, y) > 0.99
    assert log_loss(y, risk(model, X.assign(best=np.nan))) < 0.33  # 0.27 is the least possible


def test_a_tick_box_decides_the_class(rng):
    y = rng.random(400) < 0.3
    X = pd.DataFrame({"smoker": np.where(y, "x", None), "k": rng.integers(30, size=400)})
    assert fit(X, y).score(X, y) == 1


@pytest.fixture(scope="module")
def ordered_test():
    """A test whose result says nothing, but which is mostly ordered for the ill."""
    X, y = noisy_views(3000)
    luck = np.random.default_rng(2).random(len(y))
    return X.assign(test=np.where(luck < np.where(y, 0.9, 0.1), np.arange(len(y)) % 2, np.nan)), y


@pytest.mark.filterwarnings("ignore:.*is blank in")
@pytest.mark.parametrize(
    ("gaps", "telling"), [("auto", True), (["test"], True), (["v0"], False), ([], False)]
)
def test_a_blank_scores_only_where_it_may(ordered_test, gaps, telling):
    X, y = ordered_test
    model = fit(X, y, informative_gaps=gaps)
    shift = (risk(model, X.assign(test=0.0)) - risk(model, X.assign(test=np.nan))).mean()
    assert shift > 0.4 if telling else abs(shift) < 0.05


def test_a_blank_is_not_an_absent_column_and_an_outage_is_reported(ordered_test):
    X, y = ordered_test
    model = fit(X, y, max_rule_length=1)
    with pytest.warns(UserWarning, match='"test" is blank in 100%'):
        blank = model.contributions(X.assign(test=np.nan))["test"]
    with pytest.warns(UserWarning, match="test"):
        absent = model.contributions(X.drop(columns="test"))["test"]
    assert (blank < 0).all()
    assert (absent == 0).all()
    assert (model.contributions(X)["test"][X["test"].isna()] == blank[0]).all()


def test_blanks_at_random_get_no_line():
    X, y = noisy_views(3000)
    assert not fit(with_gaps(X, 0.3), y).model_.scored_blanks


def test_a_column_that_one_class_lacks_is_still_used_when_blanks_may_not_be(rng):
    y = np.repeat([0, 1, 2], [300, 300, 30])
    X = pd.DataFrame({"level": np.where(y == 2, np.nan, y + rng.normal(scale=0.1, size=len(y)))})
    model = fit(X, y, informative_gaps=[])
    assert model.score(X[y < 2], y[y < 2]) > 0.98
    assert model.predict_proba(X[y == 2])[:, 2].max() < 0.15


def test_missing_rates_steer_the_choice_of_columns():
    X, y = noisy_views(2000)
    X["best"] = y + np.random.default_rng(3).normal(scale=0.2, size=len(y))
    never, mostly, always = (
        fit(X, y, max_conditions=3, missing_rates={"best": rate}) for rate in (0, 0.9, 1)
    )
    assert never.score(X, y) > 0.98
    assert "best" not in always.model_.scoring_columns
    without = X.assign(best=np.nan)
    assert log_loss(y, risk(mostly, without)) < log_loss(y, risk(never, without)) - 0.02


# Size


@pytest.mark.parametrize("name", ["vehicle", "wdbc"])
@pytest.mark.parametrize("budget", [1, 2, 7, 30])
def test_the_budget_is_kept_and_used(name, budget):
    assert 0.7 * budget <= fit(*table(name), max_conditions=budget).n_conditions_ <= budget


def test_a_larger_budget_is_used_and_a_needless_one_costs_little(rng):
    X, new = rng.normal(size=(2, 4000, 30))
    y, actual = (draw(rng, 0.5 * rows.sum(axis=1)) for rows in (X, new))
    models = [fit(X, y, max_conditions=budget) for budget in (10, 30, 1000)]
    short, enough, ample = (log_loss(actual, risk(model, new)) for model in models)
    assert models[2].n_conditions_ >= 30
    assert enough < short - 0.1
    assert ample < enough + 0.02  # the truth has just 30 terms


@pytest.mark.parametrize("length", [1, 2, 3])
def test_rules_are_as_long_as_they_need_and_may_be(rng, length):
    X = rng.random((3000, 4))
    model = fit(X, (X[:, :3] > 0.3).all(axis=1) | (X[:, 3] > 0.9), max_rule_length=length)
    assert max(term.size for term in model.model_.terms) == length


# Monotonic constraints, cuts and special values

GRIDS = {
    "dose": [-1e9, *np.arange(-4, 4, 0.1), 1e9],
    "visits": list(range(12)),
    "stage": ["one", "two", "three", "four"],
    "smoker": ["no", "yes"],
}


def unruly(rng, n=1500):
    """Effects that turn, interact and can be stood in for, with a code and with telling blanks."""
    dose, visits, stage, smoker = rng.normal(size=n), *rng.integers([[10], [4], [2]], size=(3, n))
    a, b, c, d = rng.choice([-2, 2], 4)
    y = draw(rng, a * np.sin(2 * dose) + b * (visits % 6 > 2) + c * (stage % 2) * (dose > 0))
    y ^= (smoker == (d > 0)) & (visits > 6)
    X = pd.DataFrame(
        {
            "dose": np.where(rng.random(n) < 0.1 * y, np.nan, dose.round(2)),
            "visits": np.where(rng.random(n) < 0.1, -9, visits),
            "stage": pd.Categorical.from_codes(stage, GRIDS["stage"], ordered=True),
            "smoker": pd.Categorical(
                np.take(GRIDS["smoker"], smoker), rng.permutation(["no", "yes"])
            ),
            "echo": dose + rng.normal(scale=0.3, size=n),
        }
    )
    return X, y


def changes(model, X, column):
    """Return the rise in each of some rows' log odds, with any gaps, at each step up a column."""
    rows, grid = with_gaps(X[:80], 0.35), GRIDS[column]
    swept = rows.loc[rows.index.repeat(len(grid))].assign(**{column: grid * len(rows)})
    with warnings.catch_warnings(action="ignore"):  # of so many blanks
        return np.diff(model.decision_function(swept).reshape(len(rows), -1))


@pytest.mark.parametrize("seed", range(6))
def test_monotonic_constraints_hold_for_every_row(seed):
    rng = np.random.default_rng(seed)
    X, y = unruly(rng)
    y = np.where(y, "ill", "well") if seed % 2 else y  # the points count for either class
    directions = dict(zip(GRIDS, rng.choice([-1, 1], len(GRIDS)), strict=True))
    settings = {"special_values": {"visits": [-9]}, "max_conditions": 40}
    free, bound = fit(X, y, **settings), fit(X, y, monotonic_cst=directions, **settings)
    assert any((changes(free, X, name) * way < 0).any() for name, way in directions.items())
    assert all((changes(bound, X, name) * way >= 0).all() for name, way in directions.items())
    assert any(changes(bound, X, name).any() for name in directions)


@pytest.mark.parametrize("way", [1, -1])
def test_monotonic_constraints_hold_for_given_rules(rng, way):
    X, y = unruly(rng)
    given = rules(
        *(f"dose {sign} {cut}" for sign, cut in [("<", -1.5), (">=", -0.5), ("<", 1), (">=", 1.6)]),
        "dose >= 0 and stage in {one, two}",
        "dose < 0 and smoker = yes",
        "stage != four",
        "stage >= two",
        "smoker = no",
    )
    names = ["dose", "stage", "smoker"]
    model = fit(X, y, rules=given, monotonic_cst=dict.fromkeys(names, way))
    assert all((changes(model, X, name) * way >= 0).all() for name in names)
    assert changes(model, X, "dose").any()


@pytest.mark.parametrize("rule", ["0 <= dose < 1", "stage = two", "stage in {one, three}"])
def test_a_given_rule_that_cannot_be_monotonic_is_refused(rng, rule):
    with pytest.raises(InputError, match="no single threshold"):
        fit(*unruly(rng), rules=rules(rule), monotonic_cst={"dose": 1, "stage": 1})


def test_cuts_are_the_only_thresholds(rng):
    X = pd.DataFrame({"dose": rng.normal(size=3000), "age": rng.normal(size=3000)})
    model = fit(X, draw(rng, 1.5 * X["dose"] + X["age"]), cuts={"dose": [-1, 0, 1.5]})
    tests = [test for test in conditions(model, "dose") if isinstance(test, Interval)]
    assert {end for test in tests for end in (test.low, test.high)} - {None} == {-1, 0, 1.5}
    assert {slope.column for slope in model.model_.slopes} == {"age"}


def coded(rng, code, n=2000):
    """The risk rises with `load`, but is high where that holds the code."""
    load = np.where(rng.random(n) < 0.15, code, rng.integers(0, 60, n))
    return pd.DataFrame({"load": load}), draw(rng, np.where(load == code, 1.5, load / 10 - 3))


@pytest.mark.parametrize(("code", "declared"), [(-9, False), (9999, False), (7, True)])
def test_a_code_gets_a_line_of_its_own(rng, code, declared):
    model = fit(*coded(rng, code), special_values={"load": [code]} if declared else None)
    assert Special("load", code) in conditions(model, "load")
    chances = risk(model, pd.DataFrame({"load": [code, 6, 55]}))
    np.testing.assert_allclose(chances, expit([1.5, -2.4, 2.5]), atol=0.08)


@pytest.mark.parametrize(
    "values", [[*range(-1, 7)] * 60, [*range(40)] * 10 + [77], [*range(100)] * 5]
)
def test_a_measurement_is_not_taken_for_a_code(values):
    values = np.array(values)
    model = fit(pd.DataFrame({"v": values}), values > np.median(values))
    assert model.model_.scoring_columns == ["v"]
    assert not model.model_.special_values


def test_a_code_among_flags_is_set_apart(rng):
    X = pd.DataFrame({"flag": rng.choice([-9, 0, 1], 600)})
    assert fit(X, X["flag"] == 1).model_.special_values == {"flag": (-9,)}


def test_a_monotonic_column_has_only_the_codes_that_are_declared(rng):
    with pytest.warns(UserWarning, match='"load" is constrained .* -9'):
        model = fit(*coded(rng, -9), monotonic_cst={"load": 1})
    assert (np.diff(risk(model, pd.DataFrame({"load": range(-10, 60)}))) >= 0).all()


@pytest.mark.parametrize("how", [{"cuts": {"load": [0, 30]}}, {"rules": rules("load < 0")}])
def test_a_threshold_that_the_user_puts_below_the_measurements_catches_the_code(rng, how):
    model = fit(*coded(rng, -9), **how)
    assert not model.model_.special_values
    assert risk(model, pd.DataFrame({"load": [-9]})) == pytest.approx(expit(1.5), abs=0.08)


# Weights, repeats and order


@pytest.mark.parametrize("scale", [2, 1234.5, 1e-300, 1e300])
def test_scaling_the_weights_changes_nothing(clinic, rng, scale):
    weights = rng.lognormal(size=len(clinic[1]))
    scaled, plain = (fit(*clinic, w, class_weight="balanced") for w in (weights * scale, weights))
    assert scaled.describe() == plain.describe()


def test_equal_weights_are_no_weights(clinic):
    assert fit(*clinic, np.full(len(clinic[1]), 2.0)).describe() == fit(*clinic).describe()


def test_a_row_of_no_weight_has_no_say(rng):
    X, y = noisy_views(900)
    X.loc[600:, "v0"], y[600:] = -999, 1
    assert fit(X, y, X.index < 600).describe() == fit(X[:600], y[:600]).describe()


def test_weights_move_the_risks_by_their_ratio():
    X, y = noisy_views(2000)
    plain, by_class, by_row = fit(X, y), fit(X, y, class_weight={1: 4}), fit(X, y, 1 + 3 * y)
    assert by_row.describe() == by_class.describe()
    shift = by_class.decision_function(X) - plain.decision_function(X)
    assert shift.mean() / plain.model_.points_to_double_odds == pytest.approx(2, abs=0.4)


def test_balanced_classes_are_expected_equally_often(rng):
    X = rng.normal(size=(3000, 2))
    y = draw(rng, X[:, 0] - 3)
    model = fit(X, np.where(y, "a", "b"), class_weight="balanced")
    assert risk(model, X[y]).mean() + risk(model, X[~y]).mean() == pytest.approx(1, abs=0.03)
    assert "class = a" in model.describe()  # the points still count for the rare class


@pytest.mark.parametrize("scale", [1, 1 / 7000])
def test_a_frequency_table_is_learned_like_the_rows_that_it_counts(rng, scale):
    X = pd.DataFrame(rng.choice(list("ab"), (1500, 3)), columns=list("uvw"))
    y = draw(rng, 2.0 * (X["u"] == "a") - (X["v"] == "a"))
    cells = X.assign(y=y).value_counts().reset_index()
    model = fit(cells[list("uvw")], cells["y"], cells["count"] * scale)
    assert model.model_.scoring_columns == ["u", "v"]
    np.testing.assert_allclose(risk(model, X), risk(fit(X, y), X), atol=0.02)


def test_large_whole_weights_are_not_taken_for_counts(rng):
    X, y = rng.normal(size=(200, 5)), rng.integers(2, size=200)
    assert fit(X, y, rng.integers(1, 5000, 200)).n_conditions_ <= 3


@pytest.mark.parametrize("least", [1e-60, 1e-300])
def test_weights_of_any_range_give_probabilities(rng, least):
    X, y = noisy_views(300)
    for weights in np.where(y, least, 1), least ** rng.random(len(y)):
        assert np.isfinite(risk(fit(X, y, weights), X)).all()


def test_copies_of_rows_are_no_more_evidence():
    X, y = noisy_views(150, width=8)
    assert fit(pd.concat([X] * 5), np.tile(y, 5)).describe() == fit(X, y).describe()


def test_the_rows_of_a_group_are_little_more_evidence(rng):
    patients = np.repeat(np.arange(60), 15)
    X = rng.normal(size=(60, 8))[patients] + rng.normal(scale=0.05, size=(len(patients), 8))
    y = rng.integers(2, size=60)[patients]
    assert fit(X, y).n_conditions_ > 10
    assert fit(X, y, groups=patients).n_conditions_ <= 3
    assert fit(X, X[:, 0] > 0, groups=patients).score(X, X[:, 0] > 0) > 0.95


def test_the_order_of_the_rows_changes_nothing(clinic, rng):
    (X, y), order = clinic, rng.permutation(len(clinic[1]))
    assert fit(X.iloc[order], y.iloc[order]).describe() == fit(X, y).describe()


def test_threads_give_the_same_model(clinic, monkeypatch):
    monkeypatch.setattr(estimator, "THREADED_ROWS", 0)
    assert fit(*clinic, n_jobs=2).model_ == fit(*clinic).model_


def test_a_sample_of_a_large_table_keeps_its_base_rate(rng, monkeypatch):
    monkeypatch.setattr("sturdyrules.learners.sturdy.rows.MAX_ROWS", 2000)
    X = rng.normal(size=(30_000, 2))
    y = draw(rng, X[:, 0] - 5)
    assert risk(fit(X, y), X).sum() == pytest.approx(y.sum(), rel=0.1)


# Odd tables, and bad settings


@pytest.mark.parametrize(
    ("scale", "offset"), [(1.7e308, 0), (1e-300, 0), (1e-318, 0), (1e4, 1.7e18), (1e-3, 1e9)]
)
def test_numbers_of_any_size_are_learned_from(rng, scale, offset):
    level = rng.uniform(-1, 1, 1000)
    X, y = pd.DataFrame({"v": offset + scale * level}), draw(rng, 4 * level)
    assert log_loss(y, risk(fit(X, y), X)) < log_loss(y, expit(4 * level)) + 0.03


def test_one_huge_value_does_not_spoil_a_slope(rng):
    X = rng.normal(size=(400, 1))
    y, X[0] = draw(rng, 2 * X[:, 0]), 1e308
    low, high = risk(fit(X, y), [[-1.0], [1.0]])
    assert low < 0.25 < 0.75 < high


@pytest.mark.parametrize("cells", [[0.0, 1.0], [1.0, 1.0], ["a", "b"], [np.nan, 1.0]])
def test_two_rows_give_no_certainty(cells):
    X = pd.DataFrame({"v": cells})
    np.testing.assert_allclose(risk(fit(X, [0, 1]), X), 0.5, atol=0.3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_conditions": 0}, "max_conditions must be a whole number"),
        ({"max_conditions": "Auto"}, "max_conditions must be a whole number"),
        ({"max_rule_length": 5}, "max_rule_length must be a whole number"),
        ({"missing_rates": {"levle": 0.1}}, 'Did you mean "level"'),
        ({"missing_rates": {"level": 2}}, "from 0 to 1"),
        ({"informative_gaps": "level"}, "a list of columns"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"class_weight": np.ones(3)}, "class_weight must be"),
        ({"class_weight": {"high": 0, "well": 0}}, "all but one class"),
        ({"monotonic_cst": {"level": 1}}, "needs two classes"),
        ({"monotonic_cst": {"level": 2}}, "needs 1, -1 or 0"),
        ({"monotonic_cst": {"colour": 1}}, "have no order"),
        ({"monotonic_cst": [1]}, "1 entries for 6 columns"),
        ({"cuts": {"colour": [1]}}, "holds categories"),
        ({"cuts": {"level": [np.nan]}}, "must be a number"),
        ({"special_values": [-9]}, "must look like"),
        ({"sample_weight": np.ones(3)}, "there are 400 rows"),
        ({"sample_weight": -np.ones(400)}, "zero or more"),
        ({"sample_weight": np.zeros(400)}, "zero for all classes"),
        ({"groups": [1, 2]}, "there are 400 rows"),
    ],
)
def test_bad_settings_are_named(clinic, settings, message):
    with pytest.raises(InputError, match=message):
        fit(*clinic, **settings)
