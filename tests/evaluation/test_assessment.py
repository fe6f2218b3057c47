"""One model's measures against scikit-learn and scipy, and its intervals against simulation."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from sturdyrules.evaluation.assessment import assess
from sturdyrules.evaluation.intervals import Design
from sturdyrules.evaluation.predictions import Predicted, Predictions
from sturdyrules.tables.schema import Target

TARGET = Target("y", ("no", "yes"))


def assessed(labels, risks, weights=None, groups=None, folds=0):
    weights = np.ones(len(labels)) if weights is None else weights
    design = Design(weights, np.arange(len(labels)) if groups is None else groups)
    by_level = {0: [Predicted(np.column_stack([1 - risks, risks]), (risks > 0.5).astype(int))]}
    return assess(
        Predictions(labels, design, 1, by_level, np.resize(folds, len(labels))), TARGET, positive=1
    )


def draw(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(-1, 1.5, n_rows).round(1)
    return (rng.random(n_rows) < special.expit(logits)).astype(int), special.expit(logits)


def test_weighted_measures_equal_scikit_learns():
    labels, risks = draw(500)
    weights = np.random.default_rng(1).integers(0, 5, 500).astype(float)
    found, given = assessed(labels, risks, weights), {"sample_weight": weights}
    assert {name: score.value for name, score in found.scores.items()} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(labels, risks, **given),
            "log_loss": metrics.log_loss(labels, risks, **given),
            "brier": metrics.brier_score_loss(labels, risks, **given),
            "accuracy": metrics.accuracy_score(labels, risks > 0.5, **given),
        }
    )
    assert len(found.thresholds) == 4
    for cut, sensitivity, specificity, precision in found.thresholds:
        recalls = metrics.recall_score(labels, risks > cut, average=None, **given)
        assert [specificity.value, sensitivity.value] == pytest.approx(recalls)
        assert precision.value == pytest.approx(
            metrics.precision_score(labels, risks > cut, **given)
        )
    assert metrics.auc(*zip(*found.roc, strict=True)) == pytest.approx(found.scores["auc"].value)
    line = LogisticRegression(C=np.inf, tol=1e-8).fit(
        special.logit(risks)[:, None], labels, **given
    )
    assert found.calibration.slope.value == pytest.approx(line.coef_.item(), rel=1e-3)


@pytest.mark.parametrize("n_flagged", [0, 3, 100, 200])
def test_a_share_of_independent_rows_gets_wilsons_interval(n_flagged):
    ours = Design(np.ones(200), np.arange(200)).share(np.arange(200) < n_flagged)
    theirs = stats.binomtest(n_flagged, 200).proportion_ci(method="wilson")
    assert ours[1:] == pytest.approx(tuple(theirs), abs=1e-3)


def test_intervals_cover_the_truth_even_when_each_patient_comes_five_times():
    def figures(found):
        return [*found.scores.values(), found.calibration.slope, found.recall["yes"]]

    truth = np.array(figures(assessed(*draw(200_000))))[:, 0]
    groups, covered = np.repeat(np.arange(200), 5), []
    for seed in range(1, 201):
        labels, risks = draw(200, seed)
        _, low, high = np.transpose(figures(assessed(labels[groups], risks[groups], groups=groups)))
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.045)


def test_calibration_of_a_rare_outcome_tells_its_higher_risks_apart():
    risks = np.concatenate([np.full(3000, 1e-4), np.linspace(0.05, 0.95, 150)])
    bins = assessed(
        (np.random.default_rng(0).random(3150) < risks).astype(int), risks
    ).calibration.bins
    assert sum(b.n_rows for b in bins) == 3150
    assert sum(b.predicted > 0.1 for b in bins) >= 3


def test_a_model_that_ignores_the_row_has_no_auc_below_chance_when_folds_differ():
    labels, folds = np.array([1, 1, 1, 0, 1, 0, 0, 0] * 10), np.array([0] * 4 + [1] * 4)
    other_folds_share = np.resize(np.where(folds, 0.75, 0.25), 80)
    assert metrics.roc_auc_score(labels, other_folds_share) == 0.25
    assert assessed(labels, other_folds_share, folds=folds).scores["auc"].value == 0.5


def test_groups_that_happen_to_agree_do_not_narrow_an_interval():
    losses = np.tile([0.1, 0.9], 60)
    by_row, by_site = (Design(np.ones(120), np.arange(120) // n).mean(losses) for n in (1, 30))
    assert by_site.low < by_row.low < 0.5 < by_row.high < by_site.high


def test_what_the_rows_cannot_tell_is_nan():
    risks = np.linspace(0.1, 0.9, 20)
    one_class = assessed(np.zeros(20, int), risks)
    assert np.isnan([*one_class.scores["auc"], one_class.calibration.slope.value]).all()
    perfect = assessed((risks > 0.5).astype(int), risks)
    assert perfect.scores["auc"].value == 1 > 0.9 > perfect.scores["auc"].low
    assert np.isnan(perfect.calibration.slope.value)


def test_at_the_models_own_threshold_a_tie_counts_as_the_model_decided():
    labels, risks = np.array([0, 0, 1, 1] * 5), np.array([0.1, 0.2, 0.5, 0.9] * 5)
    predicted = Predicted(np.column_stack([1 - risks, risks]), (risks >= 0.5).astype(int))
    design, folds = Design(np.ones(20), np.arange(20)), np.zeros(20, int)
    found = assess(Predictions(labels, design, 1, {0: [predicted]}, folds), TARGET, positive=1)
    (own,) = (row for row in found.thresholds if row.probability == 0.5)
    assert own.sensitivity.value == found.recall["yes"].value == 1
