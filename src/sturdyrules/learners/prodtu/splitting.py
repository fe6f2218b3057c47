"""Choosing and making one split of fractional rows, by C4.5's gain ratio.

A cell's code is its bin or category, UNKNOWN, or SPREAD - s for the distribution s of `Masses`.
Truncating a distribution takes no storage: all rows at a node passed the same tests, so only the
bins that those tests leave open count, in proportion.
"""

import math
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Codes, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.tables.masses import Masses

UNKNOWN, SPREAD = -1, -2
NOISE = 1e-9
FEW_CATEGORIES = 10


class Rows(NamedTuple):
    """The parts of rows that reach a node."""

    codes: Codes  # columns x rows
    labels: Ints
    weights: Floats
    open_bins: Ints  # for each column, the first bin left open and one past the last


@kernel
def best_split(
    rows: Rows, numeric: Flags, masses: Masses, min_leaf: float, tally: Floats
) -> tuple[int, int, int]:
    """Return the column to split, or -1, and for a number the occupied bins beside the cut.

    Of the columns with at least average gain, the one of highest gain ratio is chosen.
    `tally` is scratch, bins x classes; it is all zero before and after.
    """
    counts = np.zeros(tally.shape[1])
    for row, label in enumerate(rows.labels):
        counts[label] += rows.weights[row]
    present, n_present, total = np.zeros(len(counts), np.int64), 0, 0.0
    for label in range(len(counts)):
        present[n_present] = label
        n_present += int(counts[label] > 0)
        total += counts[label]
    present = present[:n_present]
    occupied = np.zeros(len(tally), np.bool_)
    bins, sums = np.zeros(len(tally), np.int64), np.zeros((3, len(counts)))
    found = np.zeros((len(numeric), 4))

    sum_of_gains, n_useful = 0.0, 0
    for column in range(len(numeric)):
        low, high = rows.open_bins[column, 0], rows.open_bins[column, 1]
        if high - low < 2:
            continue
        _fill(rows.codes[column], rows.labels, rows.weights, masses, low, high, tally, occupied)
        known, n_bins = sums[0], 0
        known[:] = 0
        for code in range(low, high):
            if occupied[code]:
                bins[n_bins], occupied[code] = code, False
                n_bins += 1
                for label in present:
                    known[label] += tally[code, label]
        if numeric[column]:
            gain, spent, at = _cut(tally, bins[:n_bins], present, sums, total, min_leaf)
            found[column, 2], found[column, 3] = bins[at], bins[at + 1]
        else:
            many = high - low > FEW_CATEGORIES
            gain, spent = _fan(tally, bins[:n_bins], present, known, total, min_leaf, many)
        if gain > NOISE * total:
            found[column, 0], found[column, 1] = gain, gain / spent
            sum_of_gains, n_useful = sum_of_gains + gain, n_useful + 1
        for code in bins[:n_bins]:
            for label in present:
                tally[code, label] = 0

    best, best_ratio = -1, 0.0
    for column in range(len(numeric)):
        above_average = found[column, 0] * n_useful >= sum_of_gains * (1 - NOISE)
        if above_average and found[column, 1] > best_ratio + NOISE:
            best, best_ratio = column, found[column, 1]
    return best, int(found[best, 2]), int(found[best, 3])


@kernel
def _fill(
    codes: Codes,
    labels: Ints,
    weights: Floats,
    masses: Masses,
    low: int,
    high: int,
    tally: Floats,
    occupied: Flags,
) -> None:
    """Add up one column's weight by bin and class."""
    starts, bins, shares = masses
    for row in range(len(codes)):
        code, label = codes[row], np.uint32(labels[row])
        if code >= 0:
            tally[np.uint32(code), label] += weights[row]
            occupied[np.uint32(code)] = True
        elif code != UNKNOWN:
            entries, left = range(starts[SPREAD - code], starts[SPREAD - code + 1]), 0.0
            for i in entries:
                left += shares[np.uint64(i)] * (low <= bins[np.uint64(i)] < high)
            scale = weights[row] / left
            for i in entries:
                at, share = bins[np.uint64(i)], shares[np.uint64(i)]
                if low <= at < high and share > 0:
                    tally[np.uint32(at), label] += share * scale
                    occupied[np.uint32(at)] = True


@kernel
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > NOISE else 0.0


@kernel
def _cut(
    tally: Floats, bins: Ints, present: Ints, sums: Floats, total: float, min_leaf: float
) -> tuple[float, float, int]:
    """Return the best cut's gain and split information, times `total`, and the bin below it."""
    known, below, terms = sums[0], sums[1], sums[2]
    n_known = mixed = 0.0
    for label in present:
        below[label], terms[label] = 0, _x_log_x(known[label])
        n_known += known[label]
        mixed += terms[label]
    before = _x_log_x(n_known) - mixed
    least = max(min_leaf, min(25.0, 0.1 * n_known / tally.shape[1])) - NOISE

    best, best_at, best_size, n_cuts, size = 0.0, 0, 0.0, 0, 0.0
    for at in range(len(bins) - 1):
        for label in present:
            amount = tally[bins[at], label]
            if amount > 0:  # the other classes' terms stay as they are
                below[label] += amount
                size += amount
                term = _x_log_x(below[label]) + _x_log_x(known[label] - below[label])
                mixed += term - terms[label]
                terms[label] = term
        if size >= least and n_known - size >= least:
            n_cuts += 1
            gain = before - (_x_log_x(size) + _x_log_x(n_known - size) - mixed)
            if gain > best + NOISE * total:
                best, best_at, best_size = gain, at, size
    parts = _x_log_x(best_size) + _x_log_x(n_known - best_size) + _x_log_x(total - n_known)
    # The cut pays for having been picked from many (Quinlan 1996).
    return best - math.log(max(n_cuts, 1)), _x_log_x(total) - parts, best_at


@kernel
def _fan(
    tally: Floats,
    bins: Ints,
    present: Ints,
    known: Floats,
    total: float,
    min_leaf: float,
    many: bool,
) -> tuple[float, float]:
    """Return the gain and split information, times `total`, of one branch for each category."""
    gain = parts = n_known = 0.0
    n_large = 0
    for code in bins:
        size = 0.0
        for label in present:
            size += tally[code, label]
            gain += _x_log_x(tally[code, label])
        parts += _x_log_x(size)
        n_known += size
        n_large += int(size >= min_leaf - NOISE)
    before = _x_log_x(n_known)
    for label in present:
        before -= _x_log_x(known[label])
    gain += before - parts
    if many:  # each extra branch pays for naming its class, or a column of names would always win
        gain -= max(len(bins) - 2, 0) * before / max(n_known, 1.0)
    return gain if n_large > 1 else 0.0, _x_log_x(total) - parts - _x_log_x(total - n_known)


@kernel
def divide(
    rows: Rows, column: int, cut: int, masses: Masses, counts: Floats
) -> tuple[Ints, Ints, Floats]:
    """Send each row down its branches: below the bin `cut` or not, or by category if that is 0.

    Adds to `counts`, branches x classes, whose last branch takes the unknown cells. Returns where
    each branch starts in the two lists that follow: of rows, and of their weights in that branch.
    """
    codes, low, high = rows.codes[column], rows.open_bins[column, 0], rows.open_bins[column, 1]
    starts, parts = np.zeros(len(counts) + 2, np.int64), np.zeros(len(counts))
    members, weights = np.zeros(0, np.int64), np.zeros(0)
    reached = np.zeros(len(counts), np.int64)
    for filling in range(2):  # the first pass only measures the branches
        for row, code in enumerate(codes):
            n_reached, left = 0, 0.0
            if code > SPREAD:
                branch = len(counts) - 1 if code == UNKNOWN else int(code >= cut) if cut else code
                reached[0], parts[branch], n_reached, left = branch, 1.0, 1, 1.0
            else:
                for i in range(masses.starts[SPREAD - code], masses.starts[SPREAD - code + 1]):
                    if low <= masses.bins[i] < high and masses.shares[i] > 0:
                        branch = int(masses.bins[i] >= cut) if cut else masses.bins[i]
                        reached[n_reached] = branch
                        n_reached += int(parts[branch] == 0)
                        parts[branch] += masses.shares[i]
                        left += masses.shares[i]
            for i in range(n_reached):
                branch = reached[i]
                if filling:
                    at = starts[branch + 1]
                    members[at], weights[at] = row, rows.weights[row] * (parts[branch] / left)
                    counts[branch, rows.labels[row]] += weights[at]
                starts[branch + 2 - filling] += 1
                parts[branch] = 0
        if not filling:
            for branch in range(len(counts)):
                starts[branch + 2] += starts[branch + 1]
            members, weights = np.zeros(starts[-1], np.int64), np.zeros(starts[-1])
    return starts, members, weights
