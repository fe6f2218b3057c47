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


class Split(NamedTuple):
    """A number's code is at most `codes[0]`, or a category's is among `codes`; or the opposite."""

    column: int
    negated: bool
    codes: tuple[int, ...]  # MAX_VALUES of them, filled up with UNKNOWN

    def opposite(self) -> "Split":
        return Split(self.column, not self.negated, self.codes)


class Residuals(NamedTuple):
    """A sample of the (copy, class) pairs whose probabilities are off, in class order."""

    copies: Ints
    labels: Ints
    pulls: Pulls


@kernel
def narrow(
    states: States, cells: Bytes, numeric: bool, negated: bool, codes: tuple[int, ...]
) -> States:
    """Return the states of a rule once a split is added to it."""
    narrowed = np.empty(len(cells), np.int8)
    a, b, c = np.uint8(codes[0]), np.uint8(codes[1]), np.uint8(codes[2])
    inside, outside = np.int8(-1 if negated else 1), np.int8(1 if negated else -1)
    for i in range(len(cells)):
        cell = cells[i]
        meets = cell <= a if numeric else (cell == a) | (cell == b) | (cell == c)
        state = np.int8(0) if cell == UNKNOWN else inside if meets else outside
        narrowed[i] = min(state, states[i])
    return narrowed


@kernel
def best_splits(
    states: States,
    codes: Bytes,
    numeric: Flags,
    n_marks: Ints,
    residuals: Residuals,
    shrinkage: float,
    point_price: float,
) -> tuple[Floats, Ints]:
    """For each column, find the split that makes the best new rule when added to `states`.

    Returns the estimated gains, and for each column whether to negate, then the codes.
    """
    starts = np.zeros(len(n_marks) + 1, np.uint32)
    for column in range(len(n_marks)):
        starts[column + 1] = starts[column] + n_marks[column] + 2
    true, alive, dead = _histograms(states, codes, starts, residuals)
    gains = np.zeros(len(n_marks))
    splits = np.zeros((len(n_marks), 1 + MAX_VALUES), np.int64)
    prices = np.float32(shrinkage), np.float32(point_price)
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
                        true, alive, dead, first, n, numeric[column], chosen, prices, sums, scores
                    )
                bar = best * 1.03 + point_price if size else 0.0  # a value must earn its place
                for code in range(1, n + 1):
                    if scores[negated, code] > bar and code != chosen[0] and code != chosen[1]:
                        bar, pick = scores[negated, code], code
                        best = -1.0
                if best >= 0:
                    break
                best, chosen[size] = bar, pick
            if best > gains[column]:
                gains[column], splits[column, 0] = best, negated
                for size in range(MAX_VALUES):
                    splits[column, 1 + size] = chosen[size]
    return gains, splits


@kernel
def _histograms(
    states: States, codes: Bytes, starts: NDArray[np.uint32], residuals: Residuals
) -> tuple[Pulls, Pulls, Pulls]:
    """Sum the pulls by class and code where the rule is true, and where it is undecided.

    Where it is false already, a further split changes nothing: those are summed by class alone.
    """
    copies, labels, pulls = residuals
    n_classes = labels[-1] + 1 if len(labels) else 0
    true = np.zeros((n_classes, starts[-1]), np.complex64)
    undecided = np.zeros((n_classes, starts[-1]), np.complex64)
    false = np.zeros(n_classes, np.complex64)
    for i in range(len(copies)):
        copy, pull = copies[i], pulls[i]
        if states[copy] < 0:
            false[labels[i]] += pull
            continue
        bins, cells = true[labels[i]] if states[copy] else undecided[labels[i]], codes[copy]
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
