"""The compiled loops that grow a tree by C4.5's gain ratio, on rows with fractional weights.

A cell's code is its bin or category, MISSING, or UNCERTAIN - s for the distribution s of `Masses`.
A test on an uncertain number truncates its distribution. That takes no storage: all rows at a node
passed the same tests, so only the bins that those tests leave open count, in proportion.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Codes, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.tables.masses import Masses

MISSING, UNCERTAIN = -1, -2
EPSILON = 1e-9
FEW_CATEGORIES = 10
NEARLY_PURE = 0.1  # a node with less weight than this outside its main class is not split
NEGLIGIBLE = 1e-3  # a smaller part of a row is not carried into the search for further splits
WHOLE_X_LOG_X = np.array([0.0, *(x * math.log(x) for x in range(1, 4096))])

# The columns of the array of nodes. BELOW and ABOVE are the occupied bins on either side of a cut,
# and BRANCH is the code of the category that leads to the node.
COLUMN, BELOW, ABOVE, FIRST_CHILD, N_CHILDREN, BRANCH = range(6)


# Where each branch starts in the two arrays that follow: of rows, and of their weights there.
Division = tuple[Ints, Ints, Floats]


class Rows(NamedTuple):
    """The parts of rows that reach a node."""

    codes: Codes  # columns x rows
    labels: Ints
    weights: Floats
    open_bins: Ints  # for each column, the first bin left open and one past the last


@kernel
def grow(
    rows: Rows, class_counts: Floats, numeric: Flags, masses: Masses, min_leaf: float
) -> tuple[Ints, Floats]:
    """Split, depth first, until nothing is gained.

    Returns the nodes, of shape (n_nodes, 6), and their weights, of shape (n_nodes, n_classes).
    Parents come before their children, and siblings are adjacent.
    """
    n_bins, n_classes = rows.open_bins[:, 1], len(class_counts)
    histogram = np.zeros((n_bins.max() + 2, n_classes))
    nodes, counts = [np.zeros(6, np.int64)], [class_counts]
    # A waiting node holds its parent's rows and their division, so that rows with missing values
    # are copied into one branch at a time.
    waiting = [(0, 0, 0, 0.0, rows, (n_bins.copy(), n_bins.copy(), class_counts))]
    while waiting:
        node, column, cut, share, rows, division = waiting.pop()
        if node:
            rows = _rows_in_branch(rows, column, cut, nodes[node][BRANCH], share, division)
        column, below, above = _best_split(rows, numeric, masses, min_leaf, histogram)
        if column < 0:
            continue
        cut = (below + above + 1) // 2 if numeric[column] else 0
        n_branches = 2 if cut else n_bins[column]
        by_branch = np.zeros((n_branches + 1, n_classes))
        division = _divide(rows, column, cut, masses, by_branch)
        sizes = np.array([_pairwise_sum(by_branch[branch]) for branch in range(n_branches)])
        known_weight = _pairwise_sum(sizes)
        split = nodes[node]
        split[COLUMN], split[BELOW], split[ABOVE] = column, below, above
        split[FIRST_CHILD] = len(nodes)
        for branch in range(n_branches):
            if sizes[branch] <= EPSILON:
                continue
            # Rows whose value is missing go down every branch, in proportion to its size.
            share, weights, largest = sizes[branch] / known_weight, np.empty(n_classes), 0.0
            for label in range(n_classes):
                weights[label] = by_branch[branch, label] + share * by_branch[-1, label]
                largest = max(largest, weights[label])
            total = _pairwise_sum(weights)
            if total >= 2 * min_leaf and total - largest >= NEARLY_PURE:
                waiting.append((len(nodes), column, cut, share, rows, division))
            split[N_CHILDREN] += 1
            nodes.append(np.zeros(6, np.int64))
            nodes[-1][BRANCH] = branch
            counts.append(weights)
    return _stack(nodes), _stack(counts)


@kernel
def _rows_in_branch(
    rows: Rows, column: int, cut: int, branch: int, share: float, division: Division
) -> Rows:
    """Gather the rows that a division sends down one branch, and a share of the missing ones."""
    starts, members, weights = division
    missing = len(starts) - 3
    most = starts[branch + 1] - starts[branch] + starts[missing + 1] - starts[missing]
    taken, labels, parts = np.empty(most, np.uint32), np.empty(most, np.int64), np.empty(most)
    size = 0
    for source, factor in ((branch, 1.0), (missing, share)):
        for i in range(starts[source], starts[source + 1]):
            taken[size], labels[size] = members[i], rows.labels[members[i]]
            parts[size] = weights[i] * factor
            size += int(parts[size] >= NEGLIGIBLE)
    open_bins = rows.open_bins.copy()
    if cut:
        open_bins[column, 1 - branch] = cut
    else:
        open_bins[column, 0], open_bins[column, 1] = branch, branch + 1
    codes = np.empty((len(open_bins), size), np.int32)
    for j in range(len(codes)):
        if open_bins[j, 1] - open_bins[j, 0] > 1:  # the other columns are never read again
            for i in range(size):
                codes[j, i] = rows.codes[j, taken[i]]
    return Rows(codes, labels[:size], parts[:size], open_bins)


@kernel
def _best_split(
    rows: Rows, numeric: Flags, masses: Masses, min_leaf: float, histogram: Floats
) -> tuple[int, int, int]:
    """Return the column to split, or -1, and for a number the occupied bins beside the cut.

    Of the columns with at least average gain, the one of highest gain ratio is chosen.
    `histogram` is scratch, bins x classes; it is all zero before and after.
    """
    counts = np.zeros(histogram.shape[1])
    for row, label in enumerate(rows.labels):
        counts[label] += rows.weights[row]
    present, n_present, total = np.zeros(len(counts), np.int64), 0, 0.0
    for label in range(len(counts)):
        present[n_present] = label
        n_present += int(counts[label] > 0)
        total += counts[label]
    present = present[:n_present]
    occupied = np.zeros(len(histogram), np.bool_)
    bins, sums = np.zeros(len(histogram), np.int64), np.zeros((3, len(counts)))
    found = np.zeros((len(numeric), 4))

    sum_of_gains, n_useful = 0.0, 0
    for column in range(len(numeric)):
        low, high = rows.open_bins[column, 0], rows.open_bins[column, 1]
        if high - low < 2:
            continue
        _fill(rows.codes[column], rows.labels, rows.weights, masses, low, high, histogram, occupied)
        known, n_bins = sums[0], 0
        known[:] = 0
        for code in range(low, high):
            if occupied[code]:
                bins[n_bins], occupied[code] = code, False
                n_bins += 1
                for label in present:
                    known[label] += histogram[code, label]
        if numeric[column]:
            gain, split_info, at = _split_by_threshold(
                histogram, bins[:n_bins], present, sums, total, min_leaf
            )
            found[column, 2], found[column, 3] = bins[at], bins[at + 1]
        else:
            many = high - low > FEW_CATEGORIES
            gain, split_info = _split_by_category(
                histogram, bins[:n_bins], present, known, total, min_leaf, many
            )
        if gain > EPSILON * total:
            found[column, 0], found[column, 1] = gain, gain / split_info
            sum_of_gains, n_useful = sum_of_gains + gain, n_useful + 1
        for code in bins[:n_bins]:
            for label in present:
                histogram[code, label] = 0

    best, best_ratio = -1, 0.0
    for column in range(len(numeric)):
        above_average = found[column, 0] * n_useful >= sum_of_gains * (1 - EPSILON)
        if above_average and found[column, 1] > best_ratio + EPSILON:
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
    histogram: Floats,
    occupied: Flags,
) -> None:
    """Add up one column's weight by bin and class."""
    starts, bins, shares = masses
    for row in range(len(codes)):
        code, label = codes[row], np.uint32(labels[row])
        if code >= 0:
            histogram[np.uint32(code), label] += weights[row]
            occupied[np.uint32(code)] = True
        elif code != MISSING:
            entries, left = range(starts[UNCERTAIN - code], starts[UNCERTAIN - code + 1]), 0.0
            for i in entries:
                left += shares[np.uint64(i)] * (low <= bins[np.uint64(i)] < high)
            scale = weights[row] / left
            for i in entries:
                at, share = bins[np.uint64(i)], shares[np.uint64(i)]
                if low <= at < high and share > 0:
                    histogram[np.uint32(at), label] += share * scale
                    occupied[np.uint32(at)] = True


@kernel
def _x_log_x(x: float) -> float:
    if 0 <= x < len(WHOLE_X_LOG_X) and x == int(x):  # as most weights are
        return WHOLE_X_LOG_X[np.uint64(x)]
    return x * math.log(x) if x > EPSILON else 0.0


@kernel
def _split_by_threshold(
    histogram: Floats, bins: Ints, present: Ints, sums: Floats, total: float, min_leaf: float
) -> tuple[float, float, int]:
    """Return the best cut's gain and split information, times `total`, and the bin below it."""
    known, below, terms = sums[0], sums[1], sums[2]
    n_known = mixed = 0.0
    for label in present:
        below[label], terms[label] = 0, _x_log_x(known[label])
        n_known += known[label]
        mixed += terms[label]
    before = _x_log_x(n_known) - mixed
    least = max(min_leaf, min(25.0, 0.1 * n_known / histogram.shape[1])) - EPSILON

    best, best_at, best_size, n_cuts, size = 0.0, 0, 0.0, 0, 0.0
    for at in range(len(bins) - 1):
        for label in present:
            amount = histogram[bins[at], label]
            if amount > 0:  # the other classes' terms stay as they are
                below[label] += amount
                size += amount
                term = _x_log_x(below[label]) + _x_log_x(known[label] - below[label])
                mixed += term - terms[label]
                terms[label] = term
        if size >= least and n_known - size >= least:
            n_cuts += 1
            gain = before - (_x_log_x(size) + _x_log_x(n_known - size) - mixed)
            if gain > best + EPSILON * total:
                best, best_at, best_size = gain, at, size
    parts = _x_log_x(best_size) + _x_log_x(n_known - best_size) + _x_log_x(total - n_known)
    # The cut pays for having been picked from many (Quinlan 1996).
    return best - math.log(max(n_cuts, 1)), _x_log_x(total) - parts, best_at


@kernel
def _split_by_category(
    histogram: Floats,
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
            size += histogram[code, label]
            gain += _x_log_x(histogram[code, label])
        parts += _x_log_x(size)
        n_known += size
        n_large += int(size >= min_leaf - EPSILON)
    before = _x_log_x(n_known)
    for label in present:
        before -= _x_log_x(known[label])
    gain += before - parts
    if many:  # each extra branch pays for naming its class, or a column of names would always win
        gain -= max(len(bins) - 2, 0) * before / max(n_known, 1.0)
    return gain if n_large > 1 else 0.0, _x_log_x(total) - parts - _x_log_x(total - n_known)


@kernel
def _divide(rows: Rows, column: int, cut: int, masses: Masses, counts: Floats) -> Division:
    """Send each row down its branches: below the bin `cut` or not, or by category if that is 0.

    Adds to `counts`, of shape (n_branches + 1, n_classes), whose last row takes the missing cells.
    """
    codes, low, high = rows.codes[column], rows.open_bins[column, 0], rows.open_bins[column, 1]
    starts, parts = np.zeros(len(counts) + 2, np.int64), np.zeros(len(counts))
    members, weights = np.zeros(0, np.int64), np.zeros(0)
    reached = np.zeros(len(counts), np.int64)
    for filling in range(2):  # the first pass only measures the branches
        for row, code in enumerate(codes):
            n_reached, left = 0, 0.0
            if code > UNCERTAIN:
                branch = len(counts) - 1 if code == MISSING else int(code >= cut) if cut else code
                reached[0], parts[branch], n_reached, left = branch, 1.0, 1, 1.0
            else:
                for i in range(
                    masses.starts[UNCERTAIN - code], masses.starts[UNCERTAIN - code + 1]
                ):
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


@kernel
def _pairwise_sum(values: Floats) -> float:
    """Add up in the order that `numpy.sum` does, which gives the same result to the last bit."""
    if len(values) <= 128:
        return _block_sum(values)
    spans, finished = [(0, len(values), 0)], [(-1, 0.0)]
    while spans:
        start, stop, depth = spans.pop()
        if stop - start > 128:
            middle = start + (stop - start) // 16 * 8
            spans.append((middle, stop, depth + 1))
            spans.append((start, middle, depth + 1))
            continue
        total = _block_sum(values[start:stop])
        while finished[-1][0] == depth:
            total, depth = finished.pop()[1] + total, depth - 1
        finished.append((depth, total))
    return finished[-1][1]


@kernel
def _block_sum(values: Floats) -> float:
    whole, total = len(values) // 8 * 8, 0.0
    if whole:
        lanes = np.zeros(8)
        for i in range(whole):
            lanes[i % 8] += values[i]
        total = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
        total += (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
    for i in range(whole, len(values)):
        total += values[i]
    return total


@kernel
def _stack(rows: list[NDArray[Any]]) -> NDArray[Any]:
    stacked = np.empty((len(rows), len(rows[0])), rows[0].dtype)
    for i, row in enumerate(rows):
        for j in range(len(row)):
            stacked[i, j] = row[j]
    return stacked
