"""Rescaling a scorecard's points, and recalibrating its probabilities."""

import numpy as np
import pytest
from random_scorecards import KINDS, estimator_of, random_rows, random_scorecard
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from sturdyrules import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TWO_CLASSES = [kind for kind in KINDS if kind["n_classes"] == 2]
ROWS = random_rows(0, 300)


@pytest.mark.parametrize("kind", TWO_CLASSES, ids=str)
def test_counting_for_the_other_class_changes_only_the_signs(kind):
    before = estimator_of(random_scorecard(**kind))
    other = before.classes_[1 - before.model_.points_for]
    after = estimator_of(before.model_).rescale(other)
    assert other in after.describe().splitlines()[0]
    np.testing.assert_array_equal(after.total_points(ROWS), -before.total_points(ROWS))
    np.testing.assert_allclose(after.predict_proba(ROWS), before.predict_proba(ROWS))
    assert after.predict(ROWS).tolist() == before.predict(ROWS).tolist()


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("seed", [0, 2, 4, 5, 6])
def test_on_a_credit_scale_600_is_50_to_1(seed, label):
    before = estimator_of(random_scorecard(seed))
    after = estimator_of(before.model_).rescale(
        before.classes_[label], score=600, odds=50, points_to_double_odds=20
    )
    after.model_.check()

    def score(estimator):
        return 600 + 20 * np.log2(np.exp(logit(estimator.predict_proba(ROWS)[:, label])) / 50)

    np.testing.assert_allclose(after.total_points(ROWS), score(after), atol=1e-3)
    # The start is rounded, and so is each term unless the points are multiplied by a whole number.
    n_rounded = 1 + len(before.model_.terms) * bool(20 % before.model_.points_to_double_odds)
    assert np.abs(score(after) - score(before)).max() <= n_rounded / 2


def test_a_slope_is_rescaled_to_within_half_a_point():
    model = random_scorecard(0, n_rules=0)
    before, after = estimator_of(model), estimator_of(model).rescale(points_to_double_odds=9.7)
    exact = before.contributions(ROWS) * 9.7 / model.points_to_double_odds
    assert np.abs(after.contributions(ROWS) - exact).max(axis=None) <= 0.5


@pytest.mark.parametrize(
    ("n_classes", "settings", "message"),
    [
        (2, {"points_for": "yes", "score": 600}, "both the score and the odds"),
        (2, {"score": 600, "odds": 50}, "which class"),
        (2, {"points_for": "yess"}, 'Did you mean "yes"'),
        (2, {"points_to_double_odds": float("nan")}, "from 1 to 1000"),
        (3, {"points_for": "yes"}, "more than two classes"),
    ],
)
def test_a_scale_that_makes_no_sense_is_refused(n_classes, settings, message):
    with pytest.raises(InputError, match=message):
        estimator_of(random_scorecard(0, n_classes)).rescale(**settings)


def site(estimator, n_rows, slope, shift):
    """Draw classes whose log odds are the model's times `slope`, the first's plus `shift`."""
    rows = random_rows(1, n_rows)
    truth = estimator.predict_proba(rows) ** slope
    model = estimator.model_  # in format 1, undecided rules weaken a shift as they do all points
    truth[:, 0] *= np.exp(
        shift * model.scale(0) / model.scale(model.n_undecided(model.encode(rows)))
    )
    truth /= truth.sum(axis=1, keepdims=True)
    drawn = np.random.default_rng(0).multinomial(1, truth).argmax(axis=1)
    return rows, estimator.classes_[drawn], truth


@pytest.mark.parametrize("kind", KINDS[:8], ids=str)
def test_recalibration_finds_the_sites_probabilities_and_keeps_the_points(kind):
    estimator = estimator_of(random_scorecard(**kind))
    rows, y, truth = site(estimator, 6000, slope=0.6, shift=1)
    totals, rules = estimator.total_points(rows), estimator.rules_
    assert np.abs(estimator.predict_proba(rows) - truth).mean() > 0.04
    estimator.recalibrate(rows, y)
    assert np.abs(estimator.predict_proba(rows) - truth).mean() < 0.015
    assert estimator.rules_.equals(rules)
    np.testing.assert_array_equal(estimator.total_points(rows), totals)


def test_with_many_rows_it_is_weighted_logistic_regression_on_the_total():
    estimator = estimator_of(random_scorecard(0))
    rows, y, _ = site(estimator, 20_000, slope=0.7, shift=-1)
    weights, totals = np.where(y == "yes", 300, 100), estimator.total_points(rows)[:, None]
    expected = LogisticRegression().fit(totals, y, weights).predict_proba(totals)
    np.testing.assert_allclose(
        estimator.recalibrate(rows, y, weights).predict_proba(rows), expected, atol=0.01
    )


def test_a_few_rows_of_one_class_move_the_probabilities_only_so_far():
    estimator = estimator_of(random_scorecard(0))
    before = logit(estimator.predict_proba(ROWS)[:, 1]).mean()
    after = logit(estimator.recalibrate(ROWS[:5], ["yes"] * 5).predict_proba(ROWS)[:, 1]).mean()
    assert 0 < after - before < 3


def test_many_rows_of_one_class_are_queried():
    with pytest.warns(UserWarning, match='All 300 rows are of the class "yes"'):
        estimator_of(random_scorecard(0)).recalibrate(ROWS, ["yes"] * 300)


@pytest.mark.parametrize(
    ("y", "message"),
    [(["yes", "yess"], 'no class "yess"'), (["yes", None], "missing values"), (["yes"], "2 rows")],
)
def test_classes_that_do_not_fit_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        estimator_of(random_scorecard(0)).recalibrate(ROWS[:2], y)
