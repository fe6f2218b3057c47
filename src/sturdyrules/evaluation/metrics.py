"""The measures of a classifier, defined as in scikit-learn.

They skip scikit-learn's checks of its input, which take longer than the sums do: a study
computes tens of thousands. Throughout, `labels` and `choices` have shape (n_rows,) and hold
positions of classes, and `probabilities` has shape (n_rows, n_classes).
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.models.costs import Costs

LEAST_PROBABILITY = 1e-15  # so that one confident mistake does not make the log loss infinite
UNBALANCED = 3  # times as many rows in the commonest class as in the rarest


class Metric(NamedTuple):
    label: str
    higher_is_better: bool

    def loss(self, scores: Any) -> Any:
        """Turn scores into numbers of which the lower is better."""
        return 1 - scores if self.higher_is_better else scores


METRICS = {
    "log_loss": Metric("log loss", False),
    "brier": Metric("Brier score", False),
    "auc": Metric("AUC", True),
    "accuracy": Metric("accuracy", True),
    "balanced_accuracy": Metric("balanced accuracy", True),
    "mean_cost": Metric("cost", False),
}


def measure(
    labels: Ints,
    probabilities: Floats | None,
    choices: Ints,
    costs: Costs | None = None,
    names: Iterable[str] = METRICS,
) -> dict[str, float]:
    """Compute the metrics named, leaving out those that need absent probabilities or costs."""
    formulas: dict[str, Callable[[], Any]] = {
        "accuracy": lambda: np.mean(choices == labels),
        "balanced_accuracy": lambda: np.nanmean(recalls(labels, choices)),
    }
    if probabilities is not None:
        formulas["log_loss"] = lambda: log_losses(labels, probabilities).mean()
        formulas["brier"] = lambda: squared_errors(labels, probabilities).mean()
        formulas["auc"] = lambda: auc(labels, probabilities)[0]
    if costs is not None:
        formulas["mean_cost"] = lambda: costs.incurred(labels, choices).mean()
    return {name: float(formulas[name]()) for name in names if name in formulas}


def recalls(labels: Ints, choices: Ints) -> Floats:
    """Return the share of each class's rows that were given that class; NaN if it has none."""
    counts = np.bincount(labels)
    return np.bincount(labels, choices == labels) / np.where(counts > 0, counts, np.nan)


def log_losses(labels: Ints, probabilities: Floats) -> Floats:
    """Return each row's log loss."""
    return -np.log(np.maximum(probabilities[np.arange(len(labels)), labels], LEAST_PROBABILITY))


def squared_errors(labels: Ints, probabilities: Floats) -> Floats:
    """Return each row's Brier score: from 0 to 1 with two classes, and from 0 to 2 with more."""
    errors = probabilities.copy()
    errors[np.arange(len(labels)), labels] -= 1
    return np.square(errors).sum(axis=1) / (2 if probabilities.shape[1] == 2 else 1)


def auc(labels: Ints, probabilities: Floats, weights: Floats | None = None) -> tuple[float, Floats]:
    """Return the area under the ROC curve, and each row's influence on it, of shape (n_rows,).

    With more than two classes it is the mean of each class against the rest, over the classes that
    occur. With only one it is NaN. The influences give its standard error (DeLong et al. 1988).
    """
    weights = np.ones(len(labels)) if weights is None else weights
    present = np.flatnonzero(np.bincount(labels, weights))
    area, influence = 0.0, np.zeros(len(labels))
    if len(present) < 2:
        return math.nan, influence
    scored = [1] if probabilities.shape[1] == 2 else present.tolist()
    for label in scored:
        part, effects = _binary_auc(labels == label, probabilities[:, label], weights)
        area += part
        influence += effects
    return area / len(scored), influence / len(scored)


def is_unbalanced(class_counts: Iterable[float]) -> bool:
    """Tell whether a class is rare enough for accuracy to hide how it fares."""
    counts = [count for count in class_counts if count]
    return max(counts) >= UNBALANCED * min(counts)


def _binary_auc(positive: Flags, scores: Floats, weights: Floats) -> tuple[float, Floats]:
    rank = np.unique(scores, return_inverse=True)[1]
    positives = np.bincount(rank, weights * positive)
    negatives = np.bincount(rank, weights * ~positive)
    n_positive, n_negative = positives.sum(), negatives.sum()
    negatives_below = (np.cumsum(negatives) - negatives / 2) / n_negative  # a tie counts half
    positives_above = 1 - (np.cumsum(positives) - positives / 2) / n_positive
    area = float((positives * negatives_below).sum() / n_positive)
    as_positive = (negatives_below - area) / n_positive
    as_negative = (positives_above - area) / n_negative
    return area, weights * np.where(positive, as_positive[rank], as_negative[rank])
