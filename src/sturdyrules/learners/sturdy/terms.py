"""The terms of a scorecard, stated on binned features, and their values on a batch.

A term has a true side and a false side, each with its own coefficient. A row for which missing
values leave the term undecided is on neither side. On a slope, a row is partly on both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.binning import MISSING, Bytes

Floats32 = NDArray[np.float32]
States = NDArray[np.int8]  # 1 true, 0 undecided, -1 false, so that "and" is the minimum

AT_LEAST, BELOW, IN, NOT_IN, SLOPE, IF_MISSING = range(6)  # a negation differs in the last bit
UNUSED = -1
FEATURE, OPERATOR, A, B, C = range(5)  # the fields of a packed split


class Split(NamedTuple):
    """One condition: `code >= a`, `code in {a, b, c}`, a slope over all codes, and so on."""

    feature: int
    operator: int
    a: int = 0
    b: int = 0
    c: int = 0

    def negated(self) -> "Split":
        return Split(self.feature, self.operator ^ 1, self.a, self.b, self.c)


Term = tuple[Split, ...]  # all of these hold; a SLOPE comes first, and IF_MISSING last


def pack(terms: Sequence[Term]) -> Ints:
    """Return terms as an array of shape (n_terms, longest, 5), for the kernels."""
    longest, filler = max(map(len, terms), default=1), (Split(0, UNUSED),)
    splits = chain.from_iterable(term + filler * (longest - len(term)) for term in terms)
    return np.fromiter(chain.from_iterable(splits), np.int64).reshape(len(terms), longest, 5)


@dataclass(frozen=True)
class ClassScore:
    """One class's log odds: a term adds its first coefficient if true, less its second if false."""

    intercept: float
    terms: Sequence[Term] = ()
    coefficients: Floats = field(default_factory=lambda: np.empty((0, 2)))
    merits: Floats = field(default_factory=lambda: np.empty(0))  # each term's gain over its penalty

    @cached_property
    def packed(self) -> Ints:
        return pack(self.terms)

    @cached_property
    def sizes(self) -> Ints:
        return (self.packed[:, :, OPERATOR] != UNUSED).sum(axis=1)

    def scaled(self, factor: float) -> "ClassScore":
        sides = factor * self.coefficients
        return ClassScore(factor * self.intercept, self.terms, sides, self.merits)

    def scores(self, codes: Bytes, heights: Floats32) -> Floats32:
        """Return the log odds of each copy in `codes`, of shape (n_features, n_copies)."""
        scores = np.full(codes.shape[1], self.intercept, np.float32)
        add_scores(self.packed, self.coefficients, codes, heights, scores)
        return scores


@kernel
def decide(term: Ints, codes: Bytes, states: States) -> None:
    """Set each copy's state under one packed term. A slope is true wherever its value is known."""
    for i in range(len(states)):
        states[i] = 1
    for k in range(len(term)):
        cells, operator = codes[term[k, FEATURE]], term[k, OPERATOR]
        a, b, c = np.uint8(term[k, A]), np.uint8(term[k, B]), np.uint8(term[k, C])
        if operator == IF_MISSING:
            for i in range(len(states)):
                states[i] = states[i] if cells[i] == MISSING else np.int8(0)
        elif operator != UNUSED:
            inside = np.int8(1 - 2 * (operator & 1))
            outside, ordinal = np.int8(-inside), operator < IN or operator == SLOPE
            a = np.uint8(1) if operator == SLOPE else a
            for i in range(len(states)):
                cell = cells[i]
                meets = cell >= a if ordinal else (cell == a) | (cell == b) | (cell == c)
                state = np.int8(0) if cell == MISSING else inside if meets else outside
                states[i] = state if state < states[i] else states[i]


@kernel
def fill_design(
    terms: Ints, codes: Bytes, heights: Floats32, scale: Floats32, out: Floats32
) -> None:
    """Write each term's true side and negated false side, times `scale`, to two rows of `out`."""
    states = np.empty(len(scale), np.int8)
    zero = np.float32(0)
    for t in range(len(terms)):
        true, false = out[2 * t], out[2 * t + 1]
        decide(terms[t], codes, states)
        for i in range(len(scale)):
            value = scale[i]
            true[i] = value if states[i] > 0 else zero
            false[i] = -value if states[i] < 0 else zero
        if terms[t, 0, OPERATOR] == SLOPE:
            cells, own = codes[terms[t, 0, FEATURE]], heights[terms[t, 0, FEATURE]]
            for i in range(len(scale)):
                value = true[i]
                true[i] = value * own[cells[i]]
                false[i] = true[i] - value


@kernel
def add_scores(
    terms: Ints, coefficients: Floats, codes: Bytes, heights: Floats32, scores: Floats32
) -> None:
    """Add the terms' log odds to `scores`. `coefficients` has shape (n_terms, 2)."""
    states = np.empty(len(scores), np.int8)
    zero = np.float32(0)
    for t in range(len(terms)):
        true, false = np.float32(coefficients[t, 0]), np.float32(-coefficients[t, 1])
        decide(terms[t], codes, states)
        if terms[t, 0, OPERATOR] == SLOPE:
            cells, own = codes[terms[t, 0, FEATURE]], heights[terms[t, 0, FEATURE]]
            for i in range(len(scores)):
                scores[i] += states[i] * (false + (true - false) * own[cells[i]])
        else:
            for i in range(len(scores)):
                scores[i] += true if states[i] > 0 else false if states[i] < 0 else zero
