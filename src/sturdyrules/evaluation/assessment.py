"""How good one model's predictions are: discrimination, calibration, thresholds and cost."""

from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import special

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.evaluation import metrics
from sturdyrules.evaluation.intervals import Design, Estimate
from sturdyrules.evaluation.predictions import Predicted, Predictions
from sturdyrules.models.costs import REJECTED, Costs
from sturdyrules.tables.names import as_text
from sturdyrules.tables.schema import Target

EVENTS_FOR_DECILES = 500  # with fewer, calibration is shown in five bins
LOGIT_LIMIT = 10  # a probability of 0 or 1 has no logit
ROC_POINTS = 200
DIGITS = 12  # so that a mean of halves is not above one half


class Bin(NamedTuple):
    """Rows of similar predicted probability."""

    predicted: float
    observed: Estimate
    n_rows: int


class Calibration(NamedTuple):
    """Of the positive class's probability; with more classes, of the likeliest class's."""

    overall: Bin
    slope: Estimate  # 1 is ideal; below 1, the probabilities are too extreme
    bins: list[Bin]


class Threshold(NamedTuple):
    """What follows from giving the positive class to each row above some probability."""

    probability: float
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate


@dataclass(frozen=True)
class Assessment:
    n_rows: int
    scores: dict[str, Estimate]  # by the names in metrics.METRICS
    base_rate: dict[str, float]  # the scores of always giving these rows' class shares
    rejected: float  # the share of rows given no class
    recall: dict[str, Estimate]  # by class, of those that occur
    calibration: Calibration
    positive: str | None  # of two classes
    thresholds: list[Threshold]
    roc: list[tuple[float, float]]  # (1 - specificity, sensitivity)
    n_columns: int
    masked: dict[int, dict[str, float]]  # scores by the number of values masked in each row
    rare: str | None  # the rarest class, if the classes are unbalanced
    masked_recall: dict[int, float]  # of that class, in the same way as `masked`


def assess(
    predictions: Predictions,
    target: Target,
    positive: int | None = None,
    costs: Costs | None = None,
    threshold: float | None = None,
) -> Assessment:
    """Measure predictions. `positive` is needed with two classes; `threshold` adds one to show."""
    labels, design = predictions.labels, predictions.design
    probabilities, choices = predictions.by_level[0][0]
    shares = np.bincount(labels, design.weights, len(target.classes)) / design.weights.sum()
    constant = np.broadcast_to(shares, probabilities.shape)
    guesses = costs.decide(constant) if costs else constant.argmax(axis=1)

    def mean_scores(draws: list[Predicted]) -> dict[str, float]:
        found = [_scores(predictions, *draw, costs) for draw in draws]
        return {name: fmean(scores[name].value for scores in found) for name in found[0]}

    names, rare = list(map(as_text, target.classes)), np.where(shares > 0, shares, np.inf).argmin()
    if positive is None:
        risks, events = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
        thresholds, roc = [], []
    else:
        risks, events = probabilities[:, positive], labels == positive
        cuts = _round_thresholds(shares[positive]) | ({threshold} if threshold else set())
        flagged = {cut: risks > cut for cut in sorted(cuts)}
        if threshold or not costs:  # whole points often land right on the model's own cut-off
            flagged[threshold or 0.5] = choices == positive
        thresholds = [_threshold(cut, rows, events, design) for cut, rows in flagged.items()]
        roc = _roc(risks, events, design.weights)
    return Assessment(
        n_rows=len(labels),
        scores=_scores(predictions, probabilities, choices, costs),
        base_rate=mean_scores([Predicted(constant, guesses)]),
        rejected=design.share(choices == REJECTED).value,
        recall={names[c]: design.share(choices == c, labels == c) for c in np.flatnonzero(shares)},
        calibration=_calibration(risks, events, design),
        positive=None if positive is None else names[positive],
        thresholds=thresholds,
        roc=roc,
        n_columns=predictions.n_columns,
        masked={count: mean_scores(draws) for count, draws in predictions.by_level.items()},
        rare=names[rare] if metrics.is_unbalanced(shares) else None,
        masked_recall={
            count: fmean(design.share(draw.choices == rare, labels == rare).value for draw in draws)
            for count, draws in predictions.by_level.items()
        },
    )


def _scores(
    predictions: Predictions, probabilities: Floats, choices: Ints, costs: Costs | None
) -> dict[str, Estimate]:
    labels, design = predictions.labels, predictions.design
    counts = np.bincount(labels)
    area, influence = _auc_by_fold(labels, probabilities, design.weights, predictions.folds)
    scores = {
        "auc": design.wilson(area, influence, n_at_most=len(labels) - counts.max()),
        "log_loss": design.mean(metrics.log_losses(labels, probabilities)),
        "brier": design.mean(metrics.squared_errors(labels, probabilities)),
        "accuracy": design.share(choices == labels),
    }
    return scores | ({"mean_cost": design.mean(costs.incurred(labels, choices))} if costs else {})


def _auc_by_fold(
    labels: Ints, probabilities: Floats, weights: Floats, folds: Ints
) -> tuple[float, Floats]:
    """Average the folds' AUCs, and return each row's influence on that.

    A fold with more than its share of a class is predicted by a model that saw less of it, so an
    AUC over all folds together is too low. It serves only if no fold holds two classes.
    """
    influence, areas, sizes = np.zeros((3, len(labels)))  # a fold's size is shared among its rows
    for fold in np.unique(folds):
        rows = folds == fold
        counts = np.bincount(labels[rows], weights[rows])
        if np.count_nonzero(counts) > 1:
            size = counts.sum() - counts.max()
            areas[rows], effects = metrics.auc(labels[rows], probabilities[rows], weights[rows])
            influence[rows], sizes[rows] = size * effects, size * weights[rows] / counts.sum()
    if not sizes.any():
        return metrics.auc(labels, probabilities, weights)
    area = round(float(np.average(areas, weights=sizes)), DIGITS)
    # The second term lets the interval widen where the folds are hospitals that differ.
    return area, (influence + sizes * (areas - area)) / sizes.sum()


def _round_thresholds(prevalence: float) -> set[float]:
    """Choose one half, the prevalence, and a third of its odds and three times them."""
    cuts = special.expit(special.logit(prevalence) + np.log([1 / 3, 1, 3]))
    return {0.5} | {cut for cut in (float(f"{cut:.1g}") for cut in cuts) if 0 < cut < 1}


def _threshold(cut: float, flagged: Flags, events: Flags, design: Design) -> Threshold:
    return Threshold(
        cut,
        sensitivity=design.share(flagged, among=events),
        specificity=design.share(~flagged, among=~events),
        precision=design.share(events, among=flagged),
    )


def _roc(risks: Floats, events: Flags, weights: Floats) -> list[tuple[float, float]]:
    rank = np.unique(-risks, return_inverse=True)[1]
    counts = np.cumsum([np.bincount(rank, weights * side) for side in (~events, events)], axis=1)
    if not counts[:, -1].all():
        return []
    kept = np.unique(np.linspace(0, counts.shape[1] - 1, ROC_POINTS).round().astype(int))
    return [(0.0, 0.0), *map(tuple, (counts[:, kept] / counts[:, -1:]).T.tolist())]


def _calibration(risks: Floats, events: Flags, design: Design) -> Calibration:
    def summary(rows: Flags) -> Bin:
        predicted = np.average(risks[rows], weights=design.weights[rows])
        return Bin(float(predicted), design.share(events, among=rows), int(rows.sum()))

    n_bins = 10 if min(events.sum(), (~events).sum()) >= EVENTS_FOR_DECILES else 5
    # Bins of equal size would spend all but one on the near-certain rows of a rare outcome.
    doubt = np.sqrt(np.maximum(risks * (1 - risks), 1e-12))
    edges = np.quantile(risks, np.arange(1, n_bins) / n_bins, weights=doubt, method="inverted_cdf")
    place = np.searchsorted(edges, risks)
    bins = [summary(place == i) for i in np.flatnonzero(np.bincount(place, design.weights))]
    return Calibration(summary(np.ones(len(risks), bool)), _slope(risks, events, design), bins)


def _slope(risks: Floats, events: Flags, design: Design) -> Estimate:
    """Regress the outcome on the predicted log-odds, by Newton's method."""
    logits = np.clip(special.logit(np.clip(risks, 0, 1)), -LOGIT_LIMIT, LOGIT_LIMIT)
    counted = design.weights > 0
    sides = [logits[counted & side] for side in (events, ~events)]
    if not all(map(len, sides)) or max(map(np.min, sides)) >= min(map(np.max, sides)):
        return Estimate()  # the outcomes do not overlap, so no finite slope fits them
    X, coefficients = np.column_stack([np.ones(len(logits)), logits - logits.mean()]), np.zeros(2)
    for _ in range(50):
        fitted = special.expit(X @ coefficients)
        gradients = X * (design.weights * (events - fitted))[:, None]
        inverse = np.linalg.pinv((X.T * (design.weights * fitted * (1 - fitted))) @ X)
        coefficients += (step := inverse @ gradients.sum(axis=0))
        if np.abs(step).max() < 1e-8:
            return design.normal(float(coefficients[1]), gradients @ inverse[1])
    return Estimate()
