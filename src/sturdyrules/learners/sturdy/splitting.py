"""Finding each feature's best split, from histograms of the loss's gradients and hessians.

A histogram holds the codes of all features end to end. Its entries are complex: the real part is
a sum of gradients and the imaginary part of hessians, so that one instruction adds to both.
"""

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.binning import MAX_CODE, Bytes, Kind
from sturdyrules.learners.sturdy.terms import (
    AT_LEAST,
    FEATURE,
    IN,
    OPERATOR,
    SLOPE,
    A,
    B,
    C,
    States,
)

Sums = NDArray[np.complex64]

NUMBER, CATEGORY = int(Kind.NUMBER), int(Kind.CATEGORY)
SET_SIZE = 3  # a larger set of categories would count as two conditions
N_KNOTS = 12  # about how many codes are tried for each end of a slope
NARROWEST_SLOPE = 5  # one in so many bins; a steeper change reads better as a step


@kernel
def add_histogram(
    codes_by_copy: Bytes, copies: Ints, states: States, pairs: Sums, starts: Ints, histogram: Sums
) -> None:
    """Add up the `pairs` of the copies whose state is true."""
    chosen, n = np.empty(len(copies) + 1, np.int64), 0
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
    centres: Floats,
    known: Ints,
    l2: float,
    knot_price: float,
    gains: Floats,
    splits: Ints,
) -> None:
    """Find each ordered feature's best step and best slope.

    A gain is what the term can add to the `known` ones on the same feature, which are packed splits
    of shape (n_known, 5). Writes `gains`, of shape (n_features, 2), and the packed `splits`.
    """
    # Rows of values by code: the gradients, the hessians, and the hessians times an orthonormal
    # basis of the known terms. Their sums from each code upward give any ramp's inner products.
    basis = np.empty((len(known) + 1, MAX_CODE + 1))
    tails = np.empty((len(known) + 3, MAX_CODE + 1, 3))
    for j in range(len(kinds)):
        if kinds[j] == CATEGORY:
            continue
        n, x, sums = starts[j + 1] - starts[j] - 1, centres[j], histogram[starts[j] :]
        m = _orthonormalize(sums, n, x, known, j, basis)
        mean = 0.0
        for code in range(1, n + 1):
            mean += sums[code].real * basis[0, code] * basis[0, code]
        for k in range(m + 2):
            s0 = s1 = s2 = 0.0
            for code in range(n, 0, -1):
                g, h = sums[code].real, sums[code].imag
                u = g - h * mean if k == 0 else h if k == 1 else h * basis[k - 2, code]
                s0, s1, s2 = s0 + u, s1 + u * x[code], s2 + u * x[code] * x[code]
                tails[k, code, 0], tails[k, code, 1], tails[k, code, 2] = s0, s1, s2

        for b in range(2, n + 1):
            variance = tails[1, b, 0]
            for k in range(2, m + 2):
                variance -= tails[k, b, 0] * tails[k, b, 0]
            gain = tails[0, b, 0] * tails[0, b, 0] / (max(variance, 0.0) + l2 / 2)
            if gain > gains[j, 0] and 1e-9 < tails[1, b, 0] < tails[1, 1, 0] * (1 - 1e-6):
                gains[j, 0], splits[j, 0, FEATURE] = gain, j
                splits[j, 0, OPERATOR], splits[j, 0, A] = AT_LEAST, b

        stride, narrowest = max(n // N_KNOTS, 1), max(n // NARROWEST_SLOPE, 2)
        for a in range(1, n - 1 if kinds[j] == NUMBER else 0, stride):
            for b in range(n, a + narrowest - 1, -stride):
                low, width = x[a], x[b] - x[a]
                s0, s1 = tails[1, a, 0] - tails[1, b, 0], tails[1, a, 1] - tails[1, b, 1]
                squares = tails[1, a, 2] - tails[1, b, 2] - 2 * low * s1 + low * low * s0
                gradient, variance = 0.0, squares / (width * width) + tails[1, b, 0]
                for k in range(m + 2):
                    s0, s1 = tails[k, a, 0] - tails[k, b, 0], tails[k, a, 1] - tails[k, b, 1]
                    product = (s1 - low * s0) / width + tails[k, b, 0]
                    gradient = product if k == 0 else gradient
                    variance -= product * product if k > 1 else 0.0
                gain = gradient * gradient / (max(variance, 0.0) + l2 / 5)
                gain -= knot_price * ((a > 1) + (b < n))
                if gain > gains[j, 1] and width > 1e-9:
                    gains[j, 1], splits[j, 1, FEATURE], splits[j, 1, OPERATOR] = gain, j, SLOPE
                    splits[j, 1, A], splits[j, 1, B] = a, b


@kernel
def _orthonormalize(sums: Sums, n: int, x: Floats, known: Ints, feature: int, basis: Floats) -> int:
    """Apply Gram-Schmidt, weighted by the hessians, to a constant and a feature's known terms."""
    m = 0
    for t in range(-1, len(known)):
        if t >= 0 and known[t, FEATURE] != feature:
            continue
        for code in range(1, n + 1):
            if t < 0:
                basis[m, code] = 1.0
            elif known[t, OPERATOR] == SLOPE:
                low, high = x[known[t, A]], x[known[t, B]]
                basis[m, code] = min(max((x[code] - low) / (high - low), 0.0), 1.0)
            else:
                basis[m, code] = code >= known[t, A]
        for k in range(m + 1):
            product = 0.0
            for code in range(1, n + 1):
                product += sums[code].imag * basis[m, code] * basis[k, code]
            for code in range(1, n + 1):
                if k < m:
                    basis[m, code] -= product * basis[k, code]
                else:
                    basis[m, code] /= np.sqrt(product + 1e-9)
        m += 1
    return m
