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
from sturdyrules.learners.sturdy.copies import Copies, Labels
from sturdyrules.learners.sturdy.splits import Prices, Pulls, States

Singles = NDArray[np.float32]
Moments = tuple[float, float]  # the loss's downward slope, and its curvature
WHOLE = 2**30  # the sum of the weights: sums of whole numbers can be vectorized
BASE = 0  # the slot of the rule that is always true


class Fit(NamedTuple):
    """How the current points fit the copies: a class's probability is `odds / total`."""

    odds: Singles  # classes x copies
    total: Singles
    labels: Labels
    weights: Singles
    starts: Ints  # bands x (classes + 1): where each class's copies begin in each band
    scales: Floats  # what a point counts for in each band
    unit: float  # real rows for each unit of weight
    first: int  # the first class to get points: of two classes, one is enough

    @classmethod
    def blank(cls, copies: Copies, scales: Floats, n_classes: int, evidence: float) -> "Fit":
        runs = copies.bands * np.int32(n_classes) + copies.labels
        firsts = np.arange(len(scales))[:, None] * n_classes + np.arange(n_classes + 1)
        return cls(
            np.ones((n_classes, len(copies.labels)), np.float32),
            np.full(len(copies.labels), n_classes, np.float32),
            copies.labels,
            (copies.weights * WHOLE).astype(np.float32),
            np.searchsorted(runs, firsts.astype(runs.dtype)),
            scales,
            evidence / WHOLE,
            int(n_classes == 2),
        )

    def loss(self) -> float:
        return -float((np.log(own_probability(self)) * self.weights).sum(dtype=float)) * self.unit


class Rules(NamedTuple):
    """Rules in numbered slots."""

    states: States  # slots x copies
    points: Floats  # slots x (true, false) x classes
    worth: Floats  # how much the loss would rise without each point
    leanings: Floats  # slots x classes: above zero if the class is commoner where the rule is true


class Offer(NamedTuple):
    """Rules that have slots and states, but no points yet."""

    slots: Ints
    rates: Floats  # an estimate of each one's gain for its ink
    inks: Floats
    sizes: Ints


@kernel
def own_probability(fit: Fit) -> Singles:
    """Return the probability that each copy's own class gets."""
    own = np.empty(len(fit.labels), np.float32)
    for i in range(len(own)):
        own[i] = max(fit.odds[fit.labels[i], i] / fit.total[i], np.float32(1e-25))
    return own


@kernel
def award(fit: Fit, states: States, points: Floats, band: int) -> None:
    """Add rules' points to one band of the copies."""
    for label in range(points.shape[2]):
        for slot in range(len(points)):
            if points[slot, 0, label] or points[slot, 1, label]:
                _shift(fit, states[slot], label, points[slot, :, label], band)


@kernel
def normalize(fit: Fit) -> None:
    """Make each total 1, which clears its rounding errors and keeps the odds in range."""
    total = fit.total
    total[:] = 0
    for label in range(len(fit.odds)):
        odds = fit.odds[label]
        for i in range(len(total)):
            total[i] += odds[i]
    for label in range(len(fit.odds)):
        odds = fit.odds[label]
        for i in range(len(total)):
            odds[i] = max(odds[i] / total[i], np.float32(1e-25))
    total[:] = 1


@kernel
def adopt(
    fit: Fit, rules: Rules, offer: Offer, room: int, most: int, prices: Prices, novelty: float
) -> int:
    """Give points to up to `most` of the offered rules, best first, and return to how many.

    An estimate is checked only once it is the highest. The rules that gain under half as much as
    the first are left for a turn in which they may have better rivals.
    """
    rates, added, bar = offer.rates, 0, prices.condition
    promise, labels = np.zeros(len(fit.odds)), np.empty(len(fit.odds), np.int64)
    while added < most and rates.max() > bar:
        best = rates.argmax()
        slot, rates[best] = offer.slots[best], 0
        if offer.sizes[best] > room:
            continue
        rate = _appraise(fit, rules, slot, prices, promise) / offer.inks[best]
        if rate <= max(bar, 0.9 * rates.max()):
            rates[best] = rate
        elif not _repeats(rules, slot, novelty):
            count = 0
            while promise.max() > 0:
                labels[count] = promise.argmax()
                promise[labels[count]], count = 0, count + 1
            slots = offer.slots[best : best + 1]
            for point_price in (prices.point, np.inf):
                descend(fit, rules, slots, labels[:count], prices.shrinkage, point_price, 0.0)
            added, room, bar = added + 1, room - offer.sizes[best], max(bar, rate / 2)
    return added


@kernel
def _appraise(fit: Fit, rules: Rules, slot: int, prices: Prices, promise: Floats) -> float:
    """Note a new rule's leanings, and return its gain. `promise` gets that class by class."""
    states, leanings = rules.states[slot], rules.leanings[slot]
    true, false = np.zeros(len(leanings)), np.zeros(len(leanings))
    for band, label in np.ndindex(len(fit.starts), len(leanings)):
        run = slice(fit.starts[band, label], fit.starts[band, label + 1])
        own, weights = states[run], fit.weights[run]
        a = b = np.int32(0)
        for i in range(len(own)):
            a = np.int32(a + (np.int32(weights[i]) & np.int32(-(own[i] > 0))))
            b = np.int32(b + (np.int32(weights[i]) & np.int32(-(own[i] < 0))))
        true[label], false[label] = true[label] + a, false[label] + b
    all_true, all_false = true.sum(), false.sum()
    for label in range(fit.first, len(leanings)):
        leanings[label] = true[label] * all_false - false[label] * all_true
        promise[label] = 0
        for side, moments in enumerate(_moments(fit, states, label)):
            value, gain = _step(moments, 0.0, prices.shrinkage)
            if value * leanings[label] * (1 - 2 * side) > 0:
                promise[label] += max(gain - prices.point, 0)
    return promise.sum()


@kernel
def _repeats(rules: Rules, slot: int, novelty: float) -> bool:
    """Tell whether a rule says nearly the same as one that has points, or nearly the opposite."""
    true = false = 0
    for state in rules.states[slot]:
        true, false = true + (state > 0), false + (state < 0)
    allowed = novelty * min(true, false)
    for other in range(BASE + 1, len(rules.points)):
        if not rules.points[other].any():
            continue
        from_it = from_opposite = 0
        for start in range(0, rules.states.shape[1], 1024):  # most differ enough in the first part
            ours = rules.states[slot, start : start + 1024]
            theirs = rules.states[other, start : start + 1024]
            unequal = unopposed = np.int16(0)
            for i in range(len(ours)):
                unequal = np.int16(unequal + np.int16(ours[i] != theirs[i]))
                unopposed = np.int16(unopposed + np.int16(ours[i] != np.int8(-theirs[i])))
            from_it, from_opposite = from_it + int(unequal), from_opposite + int(unopposed)
            if min(from_it, from_opposite) > allowed:
                break
        else:
            return True
    return False


@kernel
def descend(
    fit: Fit,
    rules: Rules,
    slots: Ints,
    labels: Ints,
    shrinkage: float,
    point_price: float,
    grain: float,
) -> None:
    """Take a step on each point of the rules in `slots`, and note what the point is worth.

    A point that is zero stays so unless it is worth its price, and none goes against its rule's
    leaning. With a `grain`, each point becomes a multiple of it.
    """
    change = np.empty(2)
    for slot in slots:
        pull_to_zero = shrinkage / 20 if slot == BASE else shrinkage
        for label in labels:
            own = rules.points[slot, :, label]
            if point_price == np.inf and own[0] == 0 and own[1] == 0:
                continue
            for side, moments in enumerate(_moments(fit, rules.states[slot], label)):
                value, gain = _step(moments, own[side], pull_to_zero)
                against = value * rules.leanings[slot, label] * (1 - 2 * side) < 0
                if against or not (own[side] or gain > point_price):
                    value = gain = 0.0
                if grain:
                    value = np.rint(value / grain) * grain
                change[side], own[side] = value - own[side], value
                rules.worth[slot, side, label] = gain
            if change[0] or change[1]:
                for band in range(len(fit.scales)):
                    _shift(fit, rules.states[slot], label, change, band)


@kernel
def _step(moments: Moments, value: float, shrinkage: float) -> tuple[float, float]:
    """Return a point's next value, and how much lower the loss is with it than with zero."""
    slope = moments[0] - shrinkage * value
    curvature = moments[1] + shrinkage + abs(slope) / 2  # plain Newton overshoots for a rare class
    value += slope / curvature
    return value, curvature * value * value / 2


@kernel
def _moments(fit: Fit, all_states: States, label: int) -> tuple[Moments, Moments]:
    """Sum the moments of a class's points where a rule is true, and where it is false."""
    true_slope = true_curvature = false_slope = false_curvature = 0.0
    for band, scale in enumerate(fit.scales):
        part = slice(fit.starts[band, 0], fit.starts[band, -1])
        states, odds, total = all_states[part], fit.odds[label, part], fit.total[part]
        labels, weights = fit.labels[part], fit.weights[part]
        a = b = c = d = np.int32(0)
        for i in range(len(states)):
            probability = odds[i] / total[i]
            expected = weights[i] * probability
            slope = np.int32(weights[i] * np.float32(labels[i] == np.int32(label)) - expected)
            curvature = np.int32(expected - expected * probability)
            true, false = np.int32(-(states[i] > 0)), np.int32(-(states[i] < 0))
            a, b = np.int32(a + (slope & true)), np.int32(b + (curvature & true))
            c, d = np.int32(c + (slope & false)), np.int32(d + (curvature & false))
        true_slope += a * fit.unit * scale
        true_curvature += b * fit.unit * scale * scale
        false_slope += c * fit.unit * scale
        false_curvature += d * fit.unit * scale * scale
    return (true_slope, true_curvature), (false_slope, false_curvature)


@kernel
def _shift(fit: Fit, all_states: States, label: int, points: Floats, band: int) -> None:
    part, scale = slice(fit.starts[band, 0], fit.starts[band, -1]), fit.scales[band]
    states, odds, total = all_states[part], fit.odds[label, part], fit.total[part]
    up, down = np.float32(np.exp(points[0] * scale)), np.float32(np.exp(points[1] * scale))
    for i in range(len(states)):
        new = odds[i] * (up if states[i] > 0 else down if states[i] < 0 else np.float32(1))
        new = min(max(new, np.float32(1e-30)), np.float32(1e30))
        total[i] = max(total[i] + (new - odds[i]), new)
        odds[i] = new


@kernel
def sample_residuals(fit: Fit, count: int, offset: float) -> tuple[Ints, Ints, Pulls]:
    """Pick up to `count` (copy, class) pairs by how far off they are, and weight them to match."""
    total, labels, weights = fit.total, fit.labels, fit.weights
    slopes = np.empty((len(fit.odds) - fit.first, len(total)), np.float32)
    mass = np.int64(1)
    for place in range(len(slopes)):
        label, odds, row = np.int32(place + fit.first), fit.odds[place + fit.first], slopes[place]
        for i in range(len(total)):
            row[i] = weights[i] * (np.float32(labels[i] == label) - odds[i] / total[i])
            mass += np.int32(abs(row[i])) + 1
    copies, classes = np.empty(count + 2, np.int64), np.empty(count + 2, np.int64)
    pulls = np.empty(count + 2, np.complex64)
    chances = np.empty(len(total), np.int32)  # out of 2 ** 16
    rate, running, n = np.float32(count / mass * 2**16), int(offset * 2**16), 0
    for place in range(len(slopes)):
        row, band = slopes[place], 0
        for i in range(len(total)):
            chances[i] = np.int32(min(abs(row[i]) * rate, np.float32(2**16)))
        for i in range(len(total)):  # the copy that takes the sum past a whole number stays
            copies[np.uint64(running >> 16)] = i
            running += chances[i]
        for pick in range(n, running >> 16):
            i = copies[pick]
            while i >= fit.starts[band, -1]:
                band += 1
            probability, scale = fit.odds[place + fit.first, i] / total[i], fit.scales[band]
            curvature = weights[i] * probability * (1 - probability)
            classes[pick] = place
            pulls[pick] = complex(row[i], curvature * scale) * (
                scale * fit.unit * 2**16 / chances[i]
            )
        n = running >> 16
    return copies[:n], classes[:n], pulls[:n]
