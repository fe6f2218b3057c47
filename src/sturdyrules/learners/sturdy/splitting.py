"""Finding each feature's best split, from histograms of the loss's gradients and hessians.

A histogram holds the codes of all features end to end. Its entries are complex: the real part is
a sum of gradients and the imaginary part of hessians, so that one instruction adds to both.
"""

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.binning import Bytes, Kind
from sturdyrules.learners.sturdy.terms import (
    AT_LEAST,
    FEATURE,
    IN,
    OPERATOR,
    SLOPE,
    A,
    B,
    C,
    Floats32,
    States,
)

Sums = NDArray[np.complex64]

NUMBER, CATEGORY = int(Kind.NUMBER), int(Kind.CATEGORY)
SET_SIZE = 3  # a larger set of categories would count as two conditions


@kernel
def add_histogram(
    codes_by_copy: Bytes,
    copies: Ints,
    states: States,
    pairs: Sums,
    starts: Ints,
    chosen: Ints,
    histogram: Sums,
) -> None:
    """Add up the `pairs` of the copies whose state is true. `chosen` is space for their list."""
    n = 0
    for i in range(len(copies)):
        chosen[n] = i
        n += states[i] > 0
    for k in range(n):
        cells, pair = codes_by_copy[copies[chosen[k]]], pairs[chosen[k]]
        for j in range(len(cells)):
            histogram[np.uint64(starts[j] + cells[j])] += pair


@kernel
def best_conditions(
    histogram: Sums, starts: Ints, kinds: Ints, l2: float, gains: Floats, splits: Ints
) -> None:
    """Find each feature's best threshold or set, by the gain from points for the rows that meet it.

    Writes `gains`, of shape (n_features,), and `splits`, of shape (n_features, 5).
    """
    for j in range(len(kinds)):
        first, n, category = starts[j], starts[j + 1] - starts[j] - 1, kinds[j] == CATEGORY
        known = 0j
        for code in range(1, n + 1):
            known += histogram[first + code]
        for negated in range(2):
            a = b = c = 0
            best, chosen = 0.0, 0j
            for _ in range(min(SET_SIZE, n // 2) if category else 1):  # a set grows greedily
                pick, inside = 0, 0j
                # No rule can name the last code of a category, or cut below a number's first.
                for code in range(n - category, 1 - category, -1):
                    inside = (chosen if category else inside) + histogram[first + code]
                    meeting = known - inside if negated else inside
                    gain = meeting.real * meeting.real / (meeting.imag + l2)
                    divides = 1e-9 < inside.imag < known.imag * (1 - 1e-6)
                    if gain > best and divides and code != a and code != b:
                        best, pick = gain, code
                if not pick:
                    break
                chosen += histogram[first + pick]
                a, b, c = pick, a, b
            if best > gains[j]:
                gains[j], high, low = best, max(a, max(b, c)), min(a, min(b, c))
                splits[j, FEATURE] = j
                splits[j, OPERATOR] = (IN if category else AT_LEAST) + negated
                splits[j, A], splits[j, B], splits[j, C] = high, a + b + c - high - low, low


@kernel
def best_shapes(
    histogram: Sums,
    starts: Ints,
    kinds: Ints,
    heights: Floats32,
    known: Ints,
    l2: float,
    basis: Floats,
    gains: Floats,
    thresholds: Ints,
) -> None:
    """Find each ordered feature's best step, and what that and a slope would gain.

    A gain is what the term can add to the `known` ones on the same feature, which are packed splits
    of shape (n_known, 5). Writes `gains`, of shape (n_features, 2), and the steps' `thresholds`.
    `basis` is space to work in, of shape (n_known + 2, 256).
    """
    for j in range(len(kinds)):
        if kinds[j] == CATEGORY:
            continue
        n, sums = starts[j + 1] - starts[j] - 1, histogram[starts[j] :]
        total = 0j
        for code in range(1, n + 1):
            total += sums[code]
        mean = total.real / (total.imag + 1e-12)

        # Gram-Schmidt, weighted by the hessians, on a constant, the known terms and the slope.
        m = 0
        for t in range(-1, len(known) + 1):
            if 0 <= t < len(known) and known[t, FEATURE] != j:
                continue
            is_slope = t == len(known) or (t >= 0 and known[t, OPERATOR] == SLOPE)
            first = known[t, A] if 0 <= t < len(known) else 0
            for code in range(1, n + 1):
                basis[m, code] = heights[j, code] if is_slope else 1.0 * (code >= first)
            for k in range(m + 1):
                product = gradient = 0.0
                for code in range(1, n + 1):
                    product += sums[code].imag * basis[m, code] * basis[k, code]
                    gradient += sums[code].real * basis[m, code]
                for code in range(1, n + 1):
                    if k < m:
                        basis[m, code] -= product * basis[k, code]
                    else:
                        basis[m, code] /= np.sqrt(product + 1e-9)
            if t < len(known):
                m += 1
            elif kinds[j] == NUMBER and n > 2:
                gains[j, 1] = gradient * gradient / (product + l2 / 5)

        # Code 0 of each basis vector holds its product with the step that is being tried.
        above = 0j
        for k in range(m):
            basis[k, 0] = 0.0
        for code in range(n, 1, -1):
            above += sums[code]
            variance, gradient = above.imag, above.real - above.imag * mean
            for k in range(m):
                basis[k, 0] += sums[code].imag * basis[k, code]
                variance -= basis[k, 0] * basis[k, 0]
            gain = gradient * gradient / ((variance if variance > 0 else 0.0) + l2 / 2)
            if gain > gains[j, 0] and 1e-9 < above.imag < total.imag * (1 - 1e-6):
                gains[j, 0], thresholds[j] = gain, code
