"""Conditions on coded columns, and finding the one that best narrows a rule."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.pool import UNKNOWN, Bytes

States = NDArray[np.int8]  # 1 true, 0 undecided, -1 false, so that "and" is the minimum
Pulls = NDArray[np.complex64]  # the loss's slope and curvature as one number, to add in one go
MAX_VALUES = 3  # more would count as another condition, and might as well be another rule

# A rule's body is LONGEST splits, of which those in use come first. A split is a column, whether
# it is negated, and MAX_VALUES codes: a number's code is at most the first, or a category's is
# among them.
LONGEST = 4
COLUMN, NEGATED, CODES = range(3)
UNUSED = -1  # in place of a column


class Residuals(NamedTuple):
    """A sample of the (copy, class) pairs whose probabilities are off, in class order."""

    cells: Bytes  # the sample x columns
    labels: Ints
    pulls: Pulls


class Prices(NamedTuple):
    shrinkage: float
    condition: float
    point: float


def sizes(bodies: Ints) -> Ints:
    return (bodies[:, :, COLUMN] != UNUSED).sum(axis=1)


def blank_bodies(count: int) -> Ints:
    return np.full((count, LONGEST, CODES + MAX_VALUES), UNUSED, np.int64)


@kernel
def decide(bodies: Ints, slots: Ints, codes: Bytes, numeric: Flags, states: States) -> None:
    """Work out the states of the rules in `slots`, for a columns x copies array of codes."""
    for slot in slots:
        own = states[slot]
        own[:] = 1
        for split in bodies[slot]:
            if split[COLUMN] != UNUSED:
                _narrow(own, codes[split[COLUMN]], numeric[split[COLUMN]], split)


@kernel
def _narrow(states: States, cells: Bytes, numeric: bool, split: Ints) -> None:
    a, b, c = np.uint8(split[CODES]), np.uint8(split[CODES + 1]), np.uint8(split[CODES + 2])
    inside = np.int8(-1 if split[NEGATED] else 1)
    outside = np.int8(-inside)
    for i in range(len(cells)):
        cell = cells[i]
        meets = cell <= a if numeric else (cell == a) | (cell == b) | (cell == c)
        state = np.int8(0) if cell == UNKNOWN else inside if meets else outside
        states[i] = min(state, states[i])


@kernel
def extend(
    body: Ints,
    found: Ints,
    gains: Floats,
    residuals: Residuals,
    numeric: Flags,
    n_marks: Ints,
    prices: Prices,
) -> None:
    """Grow a rule by its best split, again and again, for as long as that pays.

    `found[n]` and `gains[n]` get the best few rules of n + 1 splits, each ending on another column.
    """
    states = np.ones(len(residuals.labels), np.int8)
    cells, bar = np.empty(len(states), np.uint8), 0.0
    for size in range(len(found)):
        if body[size, COLUMN] == UNUSED:
            by_column, splits = _best_splits(states, numeric, n_marks, residuals, prices)
            for split in body[:size]:  # a column comes twice only as the two ends of an interval
                if not numeric[split[COLUMN]] or splits[split[COLUMN], NEGATED] == split[NEGATED]:
                    by_column[split[COLUMN]] = 0
            for rank in range(found.shape[1]):
                column = by_column.argmax()
                if by_column[column] > bar:
                    gains[size, rank], by_column[column] = by_column[column], 0
                    for place, part in np.ndindex(body.shape):
                        source = splits[column] if place == size else body[place]
                        found[size, rank, place, part] = source[part]
            if not gains[size, 0]:
                return
            body, bar = found[size, 0], gains[size, 0] + prices.condition
        for i in range(len(cells)):
            cells[i] = residuals.cells[i, body[size, COLUMN]]
        _narrow(states, cells, numeric[body[size, COLUMN]], body[size])


@kernel
def _best_splits(
    states: States, numeric: Flags, n_marks: Ints, residuals: Residuals, prices: Prices
) -> tuple[Floats, Ints]:
    """For each column, find the split that makes the best new rule when added to `states`."""
    starts = np.zeros(len(n_marks) + 1, np.uint32)
    for column in range(len(n_marks)):
        starts[column + 1] = starts[column] + n_marks[column] + 2
    true, alive, dead = _histograms(states, starts, residuals)
    gains = np.zeros(len(n_marks))
    splits = np.zeros((len(n_marks), CODES + MAX_VALUES), np.int64)
    singles = np.float32(prices.shrinkage), np.float32(prices.point)
    scores = np.empty((2, 256), np.float32)
    sums = np.empty((2, 256), np.complex64)
    chosen = np.empty(MAX_VALUES, np.int64)
    for column in range(len(n_marks)):
        first, n = int(starts[column]), n_marks[column]
        for negated in range(2):
            chosen[:] = UNKNOWN
            best = 0.0
            for size in range(1 if numeric[column] else min(MAX_VALUES, n // 2)):
                if not negated or not numeric[column]:  # one scan serves both senses of a cut
                    _scan(
                        true, alive, dead, first, n, numeric[column], chosen, singles, sums, scores
                    )
                bar = best * 1.03 + prices.point if size else 0.0  # a value must earn its place
                for code in range(1, n + 1):
                    if scores[negated, code] > bar and code != chosen[0] and code != chosen[1]:
                        bar, pick = scores[negated, code], code
                        best = -1.0
                if best >= 0:
                    break
                best, chosen[size] = bar, pick
            if best > gains[column]:
                gains[column], splits[column, COLUMN], splits[column, NEGATED] = (
                    best,
                    column,
                    negated,
                )
                for size in range(MAX_VALUES):
                    splits[column, CODES + size] = chosen[size]
    return gains, splits


@kernel
def _histograms(
    states: States, starts: NDArray[np.uint32], residuals: Residuals
) -> tuple[Pulls, Pulls, Pulls]:
    """Sum the pulls by class and code where the rule is true, and where it is undecided.

    Where it is false already, a further split changes nothing: those are summed by class alone.
    """
    codes, labels, pulls = residuals
    n_classes = labels[-1] + 1 if len(labels) else 0
    true = np.zeros((n_classes, starts[-1]), np.complex64)
    undecided = np.zeros((n_classes, starts[-1]), np.complex64)
    false = np.zeros(n_classes, np.complex64)
    for i, pull in enumerate(pulls):
        if states[i] < 0:
            false[labels[i]] += pull
            continue
        bins, cells = true[labels[i]] if states[i] else undecided[labels[i]], codes[i]
        for column in range(len(cells)):
            bins[starts[column] + cells[column]] += pull
    return true, undecided, false


@kernel
def _scan(
    true: Pulls,
    undecided: Pulls,
    false: Pulls,
    first: int,
    n_marks: int,
    numeric: bool,
    chosen: Ints,
    prices: tuple[np.float32, np.float32],
    sums: Pulls,
    scores: NDArray[np.float32],
) -> None:
    """Score each cut of a column, or each category as one more beside those chosen, both ways."""
    plain, negated, true_in, open_in = scores[0], scores[1], sums[0], sums[1]
    plain[: n_marks + 1] = negated[: n_marks + 1] = 0
    for label in range(len(false)):
        true_in[0] = open_in[0] = 0
        for code in chosen:
            if code != UNKNOWN:
                true_in[0] += true[label, first + code]
                open_in[0] += true[label, first + code] + undecided[label, first + code]
        all_true = all_open = np.complex64(0)
        for code in range(1, n_marks + 2):
            here = true[label, first + code]
            either = here + undecided[label, first + code]
            all_true += here
            all_open += either
            true_in[code] = all_true if numeric else true_in[0] + here
            open_in[code] = all_open if numeric else open_in[0] + either
        out = false[label]
        for code in range(n_marks + 1):
            inside, unsure = true_in[code], open_in[code]
            plain[code] += _gain(inside, prices) + _gain(out + all_open - unsure, prices)
            negated[code] += _gain(all_true - inside, prices) + _gain(out + unsure, prices)


@kernel
def _gain(pull: np.complex64, prices: tuple[np.float32, np.float32]) -> np.float32:
    """The fall in loss from giving these copies points, less the price of one more number."""
    shrinkage, point_price = prices
    half, slope = np.float32(0.5), pull.real
    gain = half * slope * slope / (pull.imag + shrinkage + half * abs(slope))
    return max(gain - point_price, np.float32(0))
