"""Weighted covering (Yin and Han 2003), of which FOIL, PRM and CPAR are three settings.

An "item" is one bin or category of one column, numbered in column order. A "literal" is a run of
one column's items, packed as `first << 32 | one past the last`. A tally holds the weight of the
rows that have each item, and is kept up by subtracting rows that leave a rule or lose weight.
"""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from sturdyrules.arrays import Codes, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import Condition, Interval, OneOf
from sturdyrules.models.rule_vote import Voter
from sturdyrules.tables.binning import Binning

GRAIN = 2.0**-24  # weights are multiples of this, so that sums are exact and tallies never drift
MAX_LENGTH = 32  # literals in a rule
MAX_WAITING = 16  # branches that are set aside while a rule is finished
MEMO_COPIES = 2  # the memo may take this many times the memory of the rows


class Search(NamedTuple):
    min_gain: float
    min_gain_per_row: float  # the rows are the class's or the rest, whichever are fewer
    decay: float  # what a covered row's weight is multiplied by; 0 gives FOIL
    stop_weight: float  # a class is done when this part of its weight is left
    similarity: float  # a literal within this part of the best gain starts a branch; inf for none


class Items:
    """Binned rows, ready for any number of searches."""

    def __init__(self, binning: Binning, codes: Codes, *, thresholds: bool) -> None:
        self.offsets = np.cumsum([0, *binning.sizes], dtype=np.int64)
        self.column_of = np.repeat(np.arange(len(codes)), binning.sizes)
        self.ordered = np.array([thresholds and c.numeric for c in binning.schema.columns])
        # Each column's unknown cells go to a spare item of its own, which no literal includes.
        spare = self.offsets[-1] + np.arange(len(codes))
        self.by_column = codes + self.offsets[:-1, None].astype(np.int32)
        np.copyto(self.by_column, spare[:, None], where=codes < 0)
        self.by_row = self.by_column.T.copy()
        self._condition = cache(partial(_condition, binning, self.offsets))

    def rules(self, labels: Ints, copies: Ints, search: Search, bag: int = 0) -> list[Voter]:
        """Learn each class against the rest, from rows that count `copies` times each."""
        rules = []
        drawn = np.flatnonzero(copies).astype(np.int32)
        weights = copies.astype(np.float64)
        everything = np.zeros(self.offsets[-1] + len(self.ordered))
        _tally(self.by_row, drawn, weights, 1.0, everything)
        for label in np.unique(labels[drawn]).tolist():
            ours = labels[drawn] == label
            size = weights[drawn[ours]].sum()
            least = max(search.min_gain, search.min_gain_per_row * min(size, weights.sum() - size))
            found = _cover(
                self.by_row, self.by_column, self.offsets, self.column_of, self.ordered,
                drawn[ours], drawn[~ours], weights, everything,
                search._replace(min_gain=float(least)),
            )  # fmt: skip
            # Weights fall slowly, so the same rule is often found again, perhaps in another order.
            literals = np.sort(found[:, 3 : 3 + found[:, 0].max(initial=0)], axis=1)
            firsts = {key.tobytes(): i for i, key in reversed(list(enumerate(literals)))}
            for rule in found[sorted(firsts.values()), : 3 + literals.shape[1]].tolist():
                body = tuple(map(self._condition, rule[3 : 3 + rule[0]]))
                rules.append(Voter(body, label, rule[1], rule[2], bag))
        return rules


def _condition(binning: Binning, offsets: Ints, literal: int) -> Condition:
    position = int(offsets.searchsorted(literal >> 32, side="right")) - 1
    low, high = (item - offsets[position] for item in divmod(literal, 1 << 32))
    column = binning.schema.columns[position]
    if column.categories is not None:
        return OneOf(column.name, (column.categories[low],))
    edges = (None, *binning.cuts[position], None)
    return Interval(column.name, edges[low], edges[high])


@kernel
def gain(p: float, n: float, p_kept: float, n_kept: float) -> float:
    """FOIL's gain of a literal that keeps part of a rule's positive and negative weight."""
    return p_kept * math.log(p_kept * (p + n) / ((p_kept + n_kept) * p))


@kernel
def _cover(
    by_row: Codes,
    by_column: Codes,
    offsets: Ints,
    column_of: Ints,
    ordered: Flags,
    positives: Codes,
    negatives: Codes,
    copies: Floats,
    everything: Floats,
    search: Search,
) -> Ints:
    """Return one class's rules, each as its length, two counts and literals."""
    weights, loss = copies.copy(), copies.copy()
    all_p, all_n = np.zeros(len(everything)), everything.copy()
    left = _tally(by_row, positives, copies, 1.0, all_p)
    against = copies.sum() + _tally(by_row, positives, copies, -1.0, all_n)
    enough = left * search.stop_weight

    # Negative rows keep their weight and rules often begin alike, so what a beginning leaves of
    # them is remembered: (the entry that it extends, by which literal, rows, tally, weight).
    memo = [(-1, 0, negatives, all_n, against)]
    budget = MEMO_COPIES * by_row.size

    tally_p, tally_n = all_p.copy(), all_n.copy()
    room_p, room_n = positives.copy(), negatives.copy()
    dropped = np.zeros(len(by_row), np.int32)
    gains, choices = np.zeros(len(ordered)), np.zeros(len(ordered), np.int64)
    body = np.zeros(MAX_LENGTH + 1, np.int64)  # last, how many of its literals are given
    waiting, n_waiting = np.zeros((MAX_WAITING, len(body)), np.int64), 0
    rules, n_rules = np.zeros((64, MAX_LENGTH + 3), np.int64), 0

    while left > enough:
        body[-1] = 0
        if n_waiting:
            n_waiting -= 1
            _copy(waiting[n_waiting], body)
        rows_p, rows_n, p, n = positives, negatives, left, against
        _copy(all_p, tally_p)
        _copy(all_n, tally_n)
        length = entry = 0
        while p > 0 and n > 0 and length < MAX_LENGTH:
            if length >= body[-1]:
                best = _rate(tally_p, tally_n, p, n, offsets, ordered, search, gains, choices)
                if best < 0:
                    break
                bar = gains[best] * search.similarity
                for other in range(len(gains)):
                    if other != best and gains[other] >= bar and n_waiting < MAX_WAITING:
                        _copy(body, waiting[n_waiting])
                        waiting[n_waiting, length] = choices[other]
                        waiting[n_waiting, -1] = length + 1
                        n_waiting += 1
                body[length] = choices[best]
            literal = body[length]
            column = by_column[column_of[literal >> 32]]
            length += 1

            parent, entry = entry, -1
            for i in range(parent + 1, len(memo) if parent >= 0 else 0):
                if memo[i][0] == parent and memo[i][1] == literal:
                    entry = i
            if entry >= 0:
                _, _, rows_n, remembered, n = memo[entry]
                _copy(remembered, tally_n)
            else:
                costly = len(rows_n) > len(memo) + len(tally_n)
                rows_n, n = _narrow(
                    by_row, column, literal, weights, rows_n, n, tally_n, room_n, dropped
                )
                if parent >= 0 and costly and budget > 0:
                    entry = len(memo)
                    memo.append((parent, literal, rows_n.copy(), tally_n.copy(), n))
                    budget -= len(rows_n) + 2 * len(tally_n)
            if n == 0 and length > body[-1]:  # finished: no tally is needed
                rows_p = room_p[: _sift(column, literal, rows_p, room_p, dropped)]
            else:
                rows_p, p = _narrow(
                    by_row, column, literal, weights, rows_p, p, tally_p, room_p, dropped
                )
        if length == 0:
            break
        if p == 0:  # a branch whose rows lost all their weight while it waited
            continue

        correct = 0.0
        for row in rows_p:
            correct += copies[row]
            loss[row] = weights[row] - np.floor(weights[row] * search.decay / GRAIN) * GRAIN
            weights[row] -= loss[row]
        left += _tally(by_row, rows_p, loss, -1.0, all_p)
        if n_rules == len(rules):
            full, rules = rules, np.zeros((2 * n_rules, MAX_LENGTH + 3), np.int64)
            for rule in range(n_rules):
                _copy(full[rule], rules[rule])
        rules[n_rules, 0] = _merge(body, length, column_of, rules[n_rules, 3:])
        rules[n_rules, 1], rules[n_rules, 2] = correct, correct + n
        n_rules += 1
    return rules[:n_rules]


@kernel
def _rate(
    tally_p: Floats,
    tally_n: Floats,
    p: float,
    n: float,
    offsets: Ints,
    ordered: Flags,
    search: Search,
    gains: Floats,
    choices: Ints,
) -> int:
    """Find each column's best literal, unless far behind. Return the best column, or -1."""
    best, floor = -1, search.min_gain
    ceiling = math.log((p + n) / p)  # the most that a unit of positive weight can gain
    for column in range(len(ordered)):
        start, stop = offsets[column], offsets[column + 1]
        gains[column], bar = 0, floor
        for side in range(2 if ordered[column] else 1):
            p_kept = n_kept = 0.0
            for step in range(stop - start):
                item = stop - 1 - step if side else start + step
                if ordered[column]:
                    p_kept, n_kept = p_kept + tally_p[item], n_kept + tally_n[item]
                else:
                    p_kept, n_kept = tally_p[item], tally_n[item]
                # Two bounds spare nearly every logarithm; the second is ln x <= x - 1.
                if tally_p[item] == 0 or p_kept * ceiling < bar * (1 - 1e-9):
                    continue
                if p_kept * (p_kept * n - n_kept * p) < bar * (p_kept + n_kept) * p:
                    continue
                found = gain(p, n, p_kept, n_kept)
                if found >= bar and found > gains[column]:
                    gains[column] = bar = found
                    first, last = item, item
                    if ordered[column]:
                        first, last = (item, stop - 1) if side else (start, item)
                    choices[column] = first << 32 | last + 1
        if gains[column] > (gains[best] if best >= 0 else 0):
            best, floor = column, max(floor, gains[column] * min(search.similarity, 1.0))
    return best


@kernel
def _narrow(
    by_row: Codes,
    column: Codes,
    literal: int,
    weights: Floats,
    rows: Codes,
    total: float,
    tally: Floats,
    kept: Codes,
    dropped: Codes,
) -> tuple[Codes, float]:
    """Leave in a tally only the rows that meet a literal. Return them, and their weight."""
    n_kept = _sift(column, literal, rows, kept, dropped)
    kept, dropped = kept[:n_kept], dropped[: len(rows) - n_kept]
    if len(dropped) < len(kept):
        return kept, total + _tally(by_row, dropped, weights, -1.0, tally)
    tally[:] = 0
    return kept, _tally(by_row, kept, weights, 1.0, tally)


@kernel
def _sift(column: Codes, literal: int, rows: Codes, kept: Codes, dropped: Codes) -> int:
    """Divide rows by whether they meet a literal, and count those that do."""
    first = literal >> 32
    width = np.uint32((literal & 0xFFFFFFFF) - first)
    n_kept = 0
    for i in range(len(rows)):  # written to both lists, so there is no branch to mispredict
        row = kept[np.uint64(n_kept)] = dropped[np.uint64(i - n_kept)] = rows[i]
        n_kept += int(np.uint32(column[np.uint32(row)] - first) < width)
    return n_kept


@kernel
def _tally(by_row: Codes, rows: Codes, weights: Floats, sign: float, tally: Floats) -> float:
    total = 0.0
    for row in rows:
        amount = sign * weights[np.uint32(row)]
        total += amount
        for column in range(by_row.shape[1]):
            tally[np.uint32(by_row[np.uint32(row), column])] += amount
    return total


@kernel
def _merge(body: Ints, length: int, column_of: Ints, merged: Ints) -> int:
    """Write a body with one literal for each column, and return its length."""
    size = 0
    for literal in body[:length]:
        at = 0
        while at < size and column_of[merged[at] >> 32] != column_of[literal >> 32]:
            at += 1
        other = merged[at] if at < size else literal
        first = max(literal >> 32, other >> 32)
        merged[at] = first << 32 | min(literal & 0xFFFFFFFF, other & 0xFFFFFFFF)
        size = max(size, at + 1)
    return size


@kernel
def _copy(source: Any, target: Any) -> None:
    for i in range(len(source)):  # compiles and runs several times faster than a slice assignment
        target[i] = source[i]
