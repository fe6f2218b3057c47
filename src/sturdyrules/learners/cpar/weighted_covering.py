"""The compiled rule search behind FOIL, PRM and CPAR: weighted covering (Yin and Han 2003).

A rule grows one literal at a time, by FOIL's gain. The rows of the class (positives) that it covers
then lose weight, and the next rule is grown, until little weight is left.

An *item* is one bin or category of one column, numbered in column order. A *literal* is a run of
one column's items, packed as `first << 32 | one past the last`. A *histogram* holds, for each item,
the weight of the rows that have it.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Codes, Flags, Floats, Ints, Items
from sturdyrules.kernels import kernel

ONE_ROW = 2**24  # weights are integers in this scale, so sums are exact in any order
MAX_LENGTH = 32  # literals in a rule
MAX_WAITING = 16  # branches that are set aside while a rule is finished
CACHED_WEIGHTS = 2**20  # the prefix cache holds about this many histogram entries
CACHED_ROWS = 2**22  # and this many row numbers, or twice as many as the table has cells

POSITIVE, NEGATIVE = 0, 1
LITERAL, FIRST_CHILD, NEXT_SIBLING, DECAYS_SEEN = range(4)  # the columns of `PrefixCache.nodes`


class Search(NamedTuple):
    """The settings that make the search FOIL, PRM or CPAR."""

    min_gain: float
    min_gain_per_row: float  # the rows are the class's or the rest, whichever are fewer
    decay: float  # what a covered row's weight is multiplied by; 0 gives FOIL
    stop_weight: float  # a class is done when this part of its weight is left
    similarity: float  # a literal within this part of the best gain starts a branch; inf for none


class ItemTable(NamedTuple):
    """The item in each cell of a table."""

    by_row: Items  # (n_rows, n_columns)
    by_column: Items  # the same, transposed
    offsets: Ints  # each column's first item; one more entry ends the last column
    column_of: Ints  # (n_items,)
    ordered: Flags  # for each column, whether its literals are thresholds rather than single items
    candidates: Ints  # every literal; see `list_literals`


class PrefixCache(NamedTuple):
    """A trie of the beginnings of recent rules, with the rows that each covers. Node 0 is empty.

    Rules often begin alike, so most histograms are found here and not counted again.
    """

    nodes: Ints  # (n_nodes, 4)
    spans: Ints  # (n_nodes, 2, 2): where its positive and its negative rows start and stop
    totals: Ints  # (n_nodes, 2): their weight
    histograms: Ints  # (n_nodes, 2, n_items)
    rows: Codes

    @classmethod
    def allocate(cls, items: ItemTable) -> Self:
        """Reserve memory for the cache, and beyond that for one rule of the greatest length."""
        n_rows, n_columns = items.by_row.shape
        n_items = len(items.column_of) + n_columns  # each column has one more, for missing values
        n_nodes = max(CACHED_WEIGHTS // (2 * n_items), 64) + MAX_LENGTH
        cached_rows = max(CACHED_ROWS, 2 * n_rows * n_columns)
        return cls(
            np.empty((n_nodes, 4), np.int64),
            np.empty((n_nodes, 2, 2), np.int64),
            np.empty((n_nodes, 2), np.int64),
            np.empty((n_nodes, 2, n_items), np.int64),
            np.empty(cached_rows + MAX_LENGTH * n_rows, np.int32),
        )


def list_literals(offsets: Ints, ordered: Flags) -> Ints:
    """List each column's literals: its items, or if it is ordered its heads and then its tails."""
    literals = []
    for start, stop, runs in zip(offsets[:-1], offsets[1:], ordered, strict=True):
        items = np.arange(start, stop)
        if runs:
            literals += [start << 32 | items + 1, items[::-1] << 32 | stop]
        else:
            literals.append(items << 32 | items + 1)
    return np.concatenate(literals)


@kernel
def gain(p: float, n: float, p_kept: float, n_kept: float) -> float:
    """Return FOIL's gain of a literal that keeps part of a rule's positive and negative weight."""
    return p_kept * math.log(p_kept * (p + n) / ((p_kept + n_kept) * p))


@kernel
def cover(
    items: ItemTable,
    positives: Codes,
    negatives: Codes,
    counts: Ints,
    whole_histogram: Ints,
    search: Search,
    cache: PrefixCache,
) -> Ints:
    """Learn one class's rules, from rows that start with the weights `counts`.

    Returns an array with a row for each rule: its length, the count of positive rows that it
    covers, the count of all rows that it covers, and its literals.
    """
    by_row, by_column, offsets, column_of, ordered, candidates = items
    candidate_columns, thresholds = column_of[candidates >> 32], ordered.any()
    nodes, spans, totals, histograms, rows = cache
    weights, losses = counts.copy(), np.empty_like(counts)
    lost_histogram = np.empty_like(whole_histogram)
    _start(cache, by_row, positives, negatives, counts, whole_histogram)
    n_nodes, enough = 1, totals[0, POSITIVE] * search.stop_weight

    # A log of the latest losses of weight, from which a cached histogram is brought up to date.
    # Entry 0 is loss number `n_forgotten`.
    log_rows = np.empty(8 * len(positives), np.int32)
    log_losses = np.empty(len(log_rows), np.int64)
    n_logged = n_forgotten = 0
    scratch = np.empty(max(len(by_row), len(log_rows)), np.int32)

    gains, choices = np.zeros(len(ordered)), np.zeros(len(ordered), np.int64)
    literals = np.zeros(MAX_LENGTH + 1, np.int64)  # the last entry: how many are already chosen
    path = np.zeros(MAX_LENGTH + 1, np.int64)  # the node of each prefix of the rule
    bounds = np.empty(2 * len(column_of), np.float32)
    cumulative = np.empty((2, 2 * len(column_of)), np.int64)
    waiting, n_waiting = np.zeros((MAX_WAITING, len(literals)), np.int64), 0
    rules, n_rules = np.zeros((64, MAX_LENGTH + 3), np.int64), 0

    while totals[0, POSITIVE] > enough:
        room = len(rows) - spans[n_nodes - 1, NEGATIVE, 1]
        if n_nodes + MAX_LENGTH > len(nodes) or room <= MAX_LENGTH * len(by_row):
            n_nodes, nodes[0, FIRST_CHILD] = 1, 0
        literals[-1] = 0
        if n_waiting:
            n_waiting -= 1
            _copy(waiting[n_waiting], literals)

        node = length = 0
        while totals[node, POSITIVE] > 0 and totals[node, NEGATIVE] > 0 and length < MAX_LENGTH:
            if length >= literals[-1]:
                p, n = totals[node, POSITIVE] / ONE_ROW, totals[node, NEGATIVE] / ONE_ROW
                kept = histograms[node]
                if thresholds:
                    kept = cumulative
                    _accumulate(histograms[node], offsets, ordered, cumulative)
                best = _best_literals(
                    p, n, kept, candidates, candidate_columns, search, bounds, gains, choices
                )
                if best < 0:
                    break
                near_best = gains[best] * search.similarity
                for other in range(len(gains)):
                    if other != best and gains[other] >= near_best and n_waiting < MAX_WAITING:
                        _copy(literals, waiting[n_waiting])
                        waiting[n_waiting, length] = choices[other]
                        waiting[n_waiting, -1] = length + 1
                        n_waiting += 1
                literals[length] = choices[best]
            literal = literals[length]
            length += 1

            parent, node = node, nodes[node, FIRST_CHILD]
            while node and nodes[node, LITERAL] != literal:
                node = nodes[node, NEXT_SIBLING]
            if not node:
                node, n_nodes = n_nodes, n_nodes + 1
                column = by_column[column_of[literal >> 32]]
                _add_node(cache, parent, node, literal, column, by_row, weights, scratch)
            else:
                seen = nodes[node, DECAYS_SEEN] - n_forgotten
                start, stop = spans[node, POSITIVE, 0], spans[node, POSITIVE, 1]
                histogram = histograms[node, POSITIVE]
                if totals[node, NEGATIVE] == 0:  # the rule is finished, and needs no histogram
                    totals[node, POSITIVE] = _weight(rows[start:stop], weights)
                elif seen >= 0 and n_logged - seen < 4 * (stop - start):
                    totals[node, POSITIVE] -= _replay(
                        by_row, by_column, column_of, literals[:length],
                        log_rows[seen:n_logged], log_losses[seen:n_logged], scratch, histogram,
                    )  # fmt: skip
                else:
                    histogram[:] = 0
                    totals[node, POSITIVE] = add_rows(by_row, rows[start:stop], weights, histogram)
            nodes[node, DECAYS_SEEN], path[length] = n_forgotten + n_logged, node
        if length == 0:
            break
        if totals[node, POSITIVE] == 0:  # a branch whose rows lost all their weight while it waited
            continue

        covered = rows[spans[node, POSITIVE, 0] : spans[node, POSITIVE, 1]]
        if n_logged + len(covered) > len(log_rows):
            n_forgotten, n_logged = n_forgotten + n_logged, 0
        correct = 0
        for row in covered.view(np.uint32):
            correct += counts[row]
            loss = weights[row] - int(weights[row] * search.decay)
            weights[row] -= loss
            log_rows[n_logged], log_losses[n_logged], losses[row] = row, loss, loss
            n_logged += 1
        # Every prefix of the rule has all of the covered rows, so each loses the same.
        lost_histogram[:] = 0
        lost = add_rows(by_row, covered, losses, lost_histogram)
        for prefix in path[: length + 1]:
            nodes[prefix, DECAYS_SEEN] = n_forgotten + n_logged
            totals[prefix, POSITIVE] -= lost
            for item in range(len(lost_histogram)):
                histograms[prefix, POSITIVE, item] -= lost_histogram[item]

        if n_rules == len(rules):
            full, rules = rules, np.zeros((2 * n_rules, MAX_LENGTH + 3), np.int64)
            for rule in range(n_rules):
                _copy(full[rule], rules[rule])
        rules[n_rules, 0] = _merge(literals, length, column_of, rules[n_rules, 3:])
        rules[n_rules, 1] = correct // ONE_ROW
        rules[n_rules, 2] = (correct + totals[node, NEGATIVE]) // ONE_ROW
        n_rules += 1
    return rules[:n_rules]


@kernel
def _accumulate(histograms: Ints, offsets: Ints, ordered: Flags, kept: Ints) -> None:
    """Turn the weights of items into those of literals, in the order of `list_literals`."""
    at = np.uint64(0)
    for column in range(len(ordered)):
        start, stop = offsets[column], offsets[column + 1]
        for downward in range(2 if ordered[column] else 1):
            p = n = 0
            for step in range(stop - start):
                item = np.uint64(stop - 1 - step if downward else start + step)
                if not ordered[column]:
                    p = n = 0
                p, n = p + histograms[POSITIVE, item], n + histograms[NEGATIVE, item]
                # A threshold that adds no positive weight is no better than the one before it.
                kept[POSITIVE, at], kept[NEGATIVE, at] = p * (histograms[POSITIVE, item] > 0), n
                at += np.uint64(1)


@kernel
def _best_literals(
    p: float,
    n: float,
    kept: Ints,
    candidates: Ints,
    columns: Ints,
    search: Search,
    bounds: NDArray[np.float32],
    gains: Floats,
    choices: Ints,
) -> int:
    """Write each column's best literal and its gain, or 0 if that is far behind the best column's.

    Of the rule's positive and negative weight p and n, in rows, candidate i keeps
    `kept[:, i] / ONE_ROW`. Returns the best column, or -1 if no literal gains enough.
    """
    # Logarithms are slow, so first bound every gain from above, in a loop that compiles to vector
    # instructions: ln x <= 2 (r - 1/r), where r is the fourth root of x >= 1.
    one, slack, scale = np.float32(1), np.float32(1e-5), np.float32((p + n) / p)
    for i in range(len(candidates)):
        p_kept, all_kept = (
            np.float32(kept[POSITIVE, i]),
            np.float32(kept[POSITIVE, i] + kept[NEGATIVE, i]),
        )
        root = np.sqrt(np.sqrt(scale * p_kept / all_kept))
        bound = p_kept * np.float32(2 / ONE_ROW) * (root - one / root + slack)
        bounds[i] = bound if bound > 0 else np.float32(0)
    as_integers = bounds.view(np.int32)  # these are in the same order, and quicker to compare
    highest = np.int64(0)
    for i in range(len(candidates)):
        highest = max(highest, np.int64(as_integers[i]) << 32 | i)
    top = highest & 0xFFFFFFFF
    if highest >> 32 == 0:
        return -1

    best, margin = -1, min(search.similarity, 1.0)
    found = gain(p, n, kept[POSITIVE, top] / ONE_ROW, kept[NEGATIVE, top] / ONE_ROW)
    least = max(search.min_gain, margin * found)
    gains[:] = 0
    for i in range(len(candidates)):
        if bounds[i] >= least:
            found = gain(p, n, kept[POSITIVE, i] / ONE_ROW, kept[NEGATIVE, i] / ONE_ROW)
            column = columns[i]
            if found >= least and found > gains[column]:
                if best < 0 or found > gains[best]:
                    best, least = column, max(least, margin * found)
                gains[column], choices[column] = found, candidates[i]
    return best


@kernel
def _start(
    cache: PrefixCache,
    by_row: Items,
    positives: Codes,
    negatives: Codes,
    weights: Ints,
    whole_histogram: Ints,
) -> None:
    """Make node 0, the rule that covers every row."""
    nodes, spans, totals, histograms, rows = cache
    nodes[0, FIRST_CHILD] = end = 0
    for side, members in enumerate((positives, negatives)):
        spans[0, side, 0], totals[0, side] = end, 0
        for row in members:
            rows[end] = row
            totals[0, side] += weights[row]
            end += 1
        spans[0, side, 1] = end
    histograms[0, POSITIVE, :] = 0
    add_rows(by_row, positives, weights, histograms[0, POSITIVE])
    for item in range(len(whole_histogram)):
        histograms[0, NEGATIVE, item] = whole_histogram[item] - histograms[0, POSITIVE, item]


@kernel
def _add_node(
    cache: PrefixCache,
    parent: int,
    node: int,
    literal: int,
    column: Items,
    by_row: Items,
    weights: Ints,
    dropped: Codes,
) -> None:
    """Make the next node of the cache, with those of its parent's rows that meet a literal."""
    nodes, spans, totals, histograms, rows = cache
    nodes[node, LITERAL], nodes[node, FIRST_CHILD] = literal, 0
    nodes[node, NEXT_SIBLING], nodes[parent, FIRST_CHILD] = nodes[parent, FIRST_CHILD], node
    end = spans[node - 1, NEGATIVE, 1]
    for side in range(2):
        before = rows[spans[parent, side, 0] : spans[parent, side, 1]]
        n_kept = _partition(column, literal, before, rows[end:], dropped)
        spans[node, side, 0], spans[node, side, 1] = end, end + n_kept
        histogram = histograms[node, side]
        histogram[:] = 0
        if 2 * n_kept <= len(before):
            totals[node, side] = add_rows(by_row, rows[end : end + n_kept], weights, histogram)
        else:  # it is quicker to count the rows that were dropped, and subtract
            lost = add_rows(by_row, dropped[: len(before) - n_kept], weights, histogram)
            totals[node, side] = totals[parent, side] - lost
            for item in range(len(histogram)):
                histogram[item] = histograms[parent, side, item] - histogram[item]
        end += n_kept


@kernel
def _replay(
    by_row: Items,
    by_column: Items,
    column_of: Ints,
    literals: Ints,
    rows: Codes,
    losses: Ints,
    entries: Codes,
    histogram: Ints,
) -> int:
    """Subtract from a histogram the losses of the rows that meet the literals. Return their sum."""
    size = len(rows)
    for entry in range(size):
        entries[entry] = entry
    for step in range(len(literals)):
        literal = literals[len(literals) - 1 - step]
        first, column = literal >> 32, np.uint64(column_of[literal >> 32])
        width, n_kept = np.uint32((literal & 0xFFFFFFFF) - first), 0
        for i in range(size):
            entry = entries[np.uint64(n_kept)] = entries[i]
            item = by_column[column, np.uint32(rows[np.uint32(entry)])]
            n_kept += int(np.uint32(item - first) < width)
        size = n_kept
    total = 0
    for i in range(size):
        row, loss = np.uint32(rows[np.uint32(entries[i])]), losses[np.uint32(entries[i])]
        total += loss
        for j in range(by_row.shape[1]):
            histogram[by_row[row, j]] -= loss
    return total


@kernel
def _partition(column: Items, literal: int, rows: Codes, kept: Codes, dropped: Codes) -> int:
    """Divide rows by whether they meet a literal, and count those that do."""
    first = literal >> 32
    width = np.uint32((literal & 0xFFFFFFFF) - first)
    n_kept = 0
    for i in range(len(rows)):  # written to both lists, so there is no branch to mispredict
        row = kept[np.uint64(n_kept)] = dropped[np.uint64(i - n_kept)] = rows[i]
        n_kept += int(np.uint32(column[np.uint32(row)] - first) < width)
    return n_kept


@kernel
def add_rows(by_row: Items, rows: Codes, weights: Ints, histogram: Ints) -> int:
    """Add the weights of some rows to a histogram, and return their sum."""
    total = 0
    for i in range(len(rows)):
        row = np.uint32(rows[i])  # unsigned indices spare the test for negative ones
        weight = weights[row]
        total += weight
        for column in range(by_row.shape[1]):
            histogram[by_row[row, column]] += weight
    return total


@kernel
def _weight(rows: Codes, weights: Ints) -> int:
    total = 0
    for i in range(len(rows)):
        total += weights[np.uint32(rows[i])]
    return total


@kernel
def _merge(literals: Ints, length: int, column_of: Ints, merged: Ints) -> int:
    """Write the first literals with those on one column made into one. Return how many remain."""
    size = 0
    for literal in literals[:length]:
        at = 0
        while at < size and column_of[merged[at] >> 32] != column_of[literal >> 32]:
            at += 1
        other = merged[at] if at < size else literal
        first = max(literal >> 32, other >> 32)
        merged[at] = first << 32 | min(literal & 0xFFFFFFFF, other & 0xFFFFFFFF)
        size = max(size, at + 1)
    return size


@kernel
def _copy(source: Ints, target: Ints) -> None:
    for i in range(len(source)):  # compiles and runs several times faster than a slice assignment
        target[i] = source[i]
