"""Rules' points fitted to a draw of copies, by coordinate descent on the log loss.

Points are log-odds here, and losses are summed over the real rows that the copies stand for.
Each copy's odds are kept up to date by multiplication, so that a step needs no exponentials and
runs on vector instructions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.copies import Draw
from sturdyrules.learners.sturdy.splits import Pulls, Residuals, States

Singles = NDArray[np.float32]
# Weights sum to this. Sums of whole numbers can be vectorized, and come out the same on any CPU.
WHOLE = 2**30
BASE = 0  # the slot of the rule that is always true


class Fit(NamedTuple):
    """How the current points fit the copies: a class's probability is `odds / total`."""

    odds: Singles  # classes x copies
    total: Singles
    labels: NDArray[np.int32]
    weights: Singles
    unit: float  # real rows for each unit of weight
    first: int  # the first class to get points: of two classes, one is enough

    @classmethod
    def blank(cls, draw: Draw, n_classes: int, evidence: float) -> "Fit":
        odds = np.ones((n_classes, len(draw.labels)), np.float32)
        labels, weights = draw.labels.astype(np.int32), (draw.weights * WHOLE).astype(np.float32)
        return cls(odds, odds.sum(axis=0), labels, weights, evidence / WHOLE, int(n_classes == 2))

    def loss(self) -> float:
        return -float((np.log(own_probability(self)) * self.weights).sum(dtype=float)) * self.unit

    def residuals(self, count: int, offset: float) -> Residuals:
        return Residuals(*_sample(self, count, offset))


@kernel
def own_probability(fit: Fit) -> Singles:
    """Return the probability that each copy's own class gets."""
    own = np.empty(len(fit.labels), np.float32)
    for i in range(len(own)):
        own[i] = max(fit.odds[fit.labels[i], i] / fit.total[i], np.float32(1e-25))
    return own


@kernel
def award(fit: Fit, states: States, points: Floats) -> None:
    """Add a rule's points, (true, false) x classes, to the copies."""
    for label in range(points.shape[1]):
        if points[0, label] or points[1, label]:
            _shift(fit, states, label, points[0, label], points[1, label])


@kernel
def normalize(fit: Fit) -> None:
    """Make each total 1, which clears its rounding errors and keeps the odds in range."""
    total = fit.total
    total[:] = 0
    for odds in fit.odds:
        for i in range(len(total)):
            total[i] += odds[i]
    for odds in fit.odds:
        for i in range(len(total)):
            odds[i] = max(odds[i] / total[i], np.float32(1e-25))
    total[:] = 1


@kernel
def appraise(fit: Fit, states: States, shrinkage: float) -> Floats:
    """Estimate what each point of a new rule would be worth, as (true, false) x classes."""
    worth = np.zeros((2, len(fit.odds)))
    for label in range(fit.first, len(fit.odds)):
        for side, (slope, curvature) in enumerate(_moments(fit, states, label)):
            worth[side, label] = _step(slope, curvature, 0.0, shrinkage)[1]
    return worth


@kernel
def descend(
    fit: Fit,
    states: States,
    points: Floats,
    worth: Floats,
    slots: Ints,
    labels: Ints,
    shrinkage: float,
    point_price: float,
    grain: float,
) -> None:
    """Take a step on each point of the rules in `slots`, and note what the point is worth.

    A point that is zero stays so unless it is worth its price. With a `grain`, each point
    becomes a multiple of it.
    """
    for slot in slots:
        pull_to_zero = shrinkage / 20 if slot == BASE else shrinkage
        for label in labels:
            own = points[slot, :, label]
            was_true, was_false = own
            if point_price == np.inf and was_true == 0 and was_false == 0:
                continue
            for side, (slope, curvature) in enumerate(_moments(fit, states[slot], label)):
                value, gain = _step(slope, curvature, own[side], pull_to_zero)
                if own[side] or gain > point_price:
                    own[side] = np.rint(value / grain) * grain if grain else value
                    worth[slot, side, label] = gain
            if own[0] != was_true or own[1] != was_false:
                _shift(fit, states[slot], label, own[0] - was_true, own[1] - was_false)


@kernel
def _step(slope: float, curvature: float, value: float, shrinkage: float) -> tuple[float, float]:
    """Return a point's next value, and how much lower the loss is with it than with zero."""
    slope -= shrinkage * value
    curvature += shrinkage + abs(slope) / 2  # a plain Newton step overshoots for a rare class
    value += slope / curvature
    return value, curvature * value * value / 2


@kernel
def _moments(
    fit: Fit, states: States, label: int
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Sum the loss's downward slope and its curvature where a rule is true, and where false."""
    odds, total, labels, weights, unit = (
        fit.odds[label],
        fit.total,
        fit.labels,
        fit.weights,
        fit.unit,
    )
    slope_true = curve_true = slope_false = curve_false = np.int32(0)
    for i in range(len(states)):
        probability = odds[i] / total[i]
        expected = weights[i] * probability
        slope = np.int32(weights[i] * np.float32(labels[i] == np.int32(label)) - expected)
        curve = np.int32(expected - expected * probability)
        true, false = np.int32(-(states[i] > 0)), np.int32(-(states[i] < 0))
        slope_true = np.int32(slope_true + (slope & true))
        curve_true = np.int32(curve_true + (curve & true))
        slope_false = np.int32(slope_false + (slope & false))
        curve_false = np.int32(curve_false + (curve & false))
    return (slope_true * unit, curve_true * unit), (slope_false * unit, curve_false * unit)


@kernel
def _shift(fit: Fit, states: States, label: int, if_true: float, if_false: float) -> None:
    odds, total = fit.odds[label], fit.total
    up, down, same = np.float32(np.exp(if_true)), np.float32(np.exp(if_false)), np.float32(1)
    for i in range(len(states)):
        new = odds[i] * (up if states[i] > 0 else down if states[i] < 0 else same)
        new = min(max(new, np.float32(1e-30)), np.float32(1e30))
        total[i] = max(total[i] + (new - odds[i]), new)
        odds[i] = new


@kernel
def _sample(fit: Fit, count: int, offset: float) -> tuple[Ints, Ints, Pulls]:
    """Pick up to `count` (copy, class) pairs by how far off they are, and weight them to match."""
    total, labels, weights = fit.total, fit.labels, fit.weights
    slopes = np.empty((len(fit.odds) - fit.first, len(total)), np.float32)
    mass = np.int64(1)
    for place, row in enumerate(slopes):
        label, odds = np.int32(place + fit.first), fit.odds[place + fit.first]
        for i in range(len(total)):
            row[i] = weights[i] * (np.float32(labels[i] == label) - odds[i] / total[i])
            mass += np.int32(abs(row[i])) + 1
    copies, classes = np.empty(count + 2, np.int64), np.empty(count + 2, np.int64)
    pulls = np.empty(count + 2, np.complex64)
    chances = np.empty(len(total), np.int32)  # out of 2 ** 16
    scale, running, n = np.float32(count / mass * 2**16), int(offset * 2**16), 0
    for place, row in enumerate(slopes):
        for i in range(len(total)):
            chances[i] = np.int32(min(abs(row[i]) * scale, np.float32(2**16)))
        for i in range(len(total)):  # the copy that takes the sum past a whole number stays
            copies[np.uint64(running >> 16)] = i
            running += chances[i]
        for pick in range(n, running >> 16):
            i = copies[pick]
            probability = fit.odds[place + fit.first, i] / total[i]
            curvature = weights[i] * probability * (1 - probability)
            classes[pick] = place
            pulls[pick] = complex(row[i], curvature) * (fit.unit * 2**16 / chances[i])
        n = running >> 16
    return copies[:n], classes[:n], pulls[:n]
