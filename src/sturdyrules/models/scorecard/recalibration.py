"""Fitting a scorecard's probabilities to new rows, with its points left as they are.

This is logistic recalibration: a shift for each class, and one slope on the log odds. Both have
normal priors centred on no change, so that a few dozen rows cannot do much harm.
"""

import math

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import log_softmax

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.models.scorecard.model import Scorecard
from sturdyrules.tables.table import Table

# Standard deviations of the priors. Sites often differ severalfold in how common a class is, but
# seldom by more than half in how much a point is worth.
SHIFT_PRIOR = 1.0  # of each class's log odds
LOG_SLOPE_PRIOR = 0.3
FEWEST_TO_QUERY = 10  # rows; fewer are often of one class by chance


def label_warnings(model: Scorecard, labels: Ints) -> list[str]:
    """Query rows that are all of one class, as those picked by their outcome would be."""
    if len(labels) < FEWEST_TO_QUERY or np.ptp(labels):
        return []
    return [
        f'All {len(labels):,} rows are of the class "{model.target.classes[labels[0]]}". Unless '
        "that is so of nearly all rows at this site, the new probabilities are wrong."
    ]


def recalibrate(
    model: Scorecard, table: Table, labels: Ints, weights: Floats | None = None
) -> Scorecard:
    """Return the model with new offsets and points to double the odds.

    `labels` are positions in the model's classes. Only the ratios of the weights matter.
    """
    weights = np.ones(len(table)) if weights is None else weights
    if not weights.any():
        raise InputError("there are no rows to recalibrate on")
    weights = weights / weights.max()
    weights *= weights.sum() / (weights @ weights)  # so that they add up to the effective rows
    totals = model.totals(table) + model.class_offsets[:, None]
    centre = np.average(totals, axis=1, weights=weights)  # the slope turns about the mean row
    per_point = math.log(2) / model.scale(model.n_undecided(table))
    deviations, rows = (totals - centre[:, None]) * per_point, np.arange(len(table))
    usual = float(np.mean(per_point))
    relative = per_point / usual  # 1, unless undecided rules change what a point is worth

    def loss(parameters: Floats) -> tuple[float, Floats]:
        shifts, slope = parameters[:-1], math.exp(parameters[-1])
        scores = slope * deviations + (centre * usual + shifts)[:, None] * relative
        logs = log_softmax(scores, axis=0)
        residuals = np.exp(logs) * weights
        residuals[labels, rows] -= weights
        gradient = [*(residuals * relative).sum(axis=1), slope * (residuals * deviations).sum()]
        prior = parameters * precisions
        return prior @ parameters / 2 - weights @ logs[labels, rows], gradient + prior

    precisions = np.array([SHIFT_PRIOR] * len(totals) + [LOG_SLOPE_PRIOR]) ** -2.0
    bounds = [(None, None)] * len(totals) + [(-5, 5)]
    best = minimize(loss, np.zeros(len(precisions)), jac=True, method="L-BFGS-B", bounds=bounds).x
    scale = float(f"{model.points_to_double_odds / math.exp(best[-1]):.3g}")
    factor = scale / model.points_to_double_odds
    offsets = model.class_offsets - centre + (centre + best[:-1] / usual) * factor
    offsets -= offsets[1 - model.points_for] if len(offsets) == 2 else np.median(offsets)
    return replace(
        model,
        offsets=tuple((offsets.round(1 if scale >= 3 else 2) + 0.0).tolist()),
        points_to_double_odds=scale,
        undecided_step=float(f"{model.undecided_step * factor:.6g}"),
    )
