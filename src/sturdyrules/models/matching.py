"""Finding the rows for which each rule is true, false or undecided, 64 rows at a time."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import count_bits, kernel
from sturdyrules.models.conditions import Body, Condition, Gap, Interval
from sturdyrules.tables.table import Column, Examples, Schema, Table

INSIDE, OUTSIDE, MISSING, PRESENT = range(4)


class Matches(NamedTuple):
    """Two rules x words bitsets. A rule in neither is undecided for that row."""

    holds: Bits  # every condition is true
    fails: Bits  # some condition is false


class Matcher:
    """Rule bodies as flat arrays. Each distinct condition is tested once, however many use it.

    Raises ValueError if a condition does not fit the schema.
    """

    def __init__(self, schema: Schema, bodies: Sequence[Body]) -> None:
        numbers: dict[Condition, int] = {}
        members = [numbers.setdefault(test, len(numbers)) for test in chain.from_iterable(bodies)]
        if strangers := {test.column for test in numbers} - schema.position_of.keys():
            raise ValueError(f'a rule tests "{min(strangers)}", which is not a column')
        columns = [schema.position_of[test.column] for test in numbers]
        ranges = [
            _ranges(test, schema.columns[j]) for test, j in zip(numbers, columns, strict=True)
        ]
        self.n_rules = len(bodies)
        self._conditions = (
            np.array(columns, np.int64),
            np.array([_sense(test) for test in numbers], np.int64),
            _starts(ranges),
            np.array(list(chain.from_iterable(ranges)), np.float64).reshape(-1, 2),
        )
        self._bodies = _starts(bodies), np.array(members, np.int64)

    def match(self, table: Table) -> Matches:
        true, false = _test_conditions(table.values, *self._conditions)
        return Matches(*_combine(true, false, *self._bodies, len(table)))

    def class_counts(self, examples: Examples) -> Ints:
        """Count, for each rule and class, the rows for which the rule holds."""
        counts = np.zeros((self.n_rules, examples.n_classes), np.int64)
        by_class = np.argsort(examples.labels.astype(np.int16), kind="stable")  # a radix sort
        for rows in blocks(len(examples)):
            block = examples.take(by_class[rows])
            ends = np.cumsum(block.class_counts)
            _count_runs(self.match(block).holds, ends, counts)
        return counts


def blocks(n_rows: int, size: int = 8192) -> Iterator[slice]:
    """Divide rows so that the work on one part stays in cache, and memory stays bounded."""
    return (slice(start, start + size) for start in range(0, max(n_rows, 1), size))


def unpack(bits: Bits, n_rows: int) -> Flags:
    """Spread a rules x words bitset into rules x rows flags."""
    return np.unpackbits(bits.view(np.uint8), axis=1, count=n_rows, bitorder="little").view(bool)


def _starts(groups: Sequence[Sequence[object]]) -> Ints:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)


def _sense(test: Condition) -> int:
    if isinstance(test, Gap):
        return MISSING if test.missing else PRESENT
    return INSIDE if isinstance(test, Interval) or not test.negated else OUTSIDE


def _ranges(test: Condition, column: Column) -> list[tuple[float, float]]:
    """Express a condition as ranges of encoded values: a category is the range around its code."""
    if isinstance(test, Gap):
        return []
    if isinstance(test, Interval):
        if column.numeric:
            low = -np.inf if test.low is None else test.low
            return [(low, np.inf if test.high is None else test.high)]
    elif test.values and all(value in column.code_of for value in test.values):
        return [(column.code_of[value], column.code_of[value] + 1) for value in test.values]
    raise ValueError(f"the condition {test} does not fit its column")


@kernel
def _mark_range(values: Floats, low: float, high: float, bits: Bits) -> None:
    whole = len(values) // 64
    for word in range(whole):  # a fixed length of 64 lets the compiler use vector instructions
        chunk = values[word * 64 : word * 64 + 64]
        found = np.uint64(0)
        for bit in range(64):
            found |= np.uint64((chunk[bit] >= low) & (chunk[bit] < high)) << np.uint64(bit)
        bits[word] |= found
    for row in range(whole * 64, len(values)):
        bits[whole] |= np.uint64(low <= values[row] < high) << np.uint64(row % 64)


@kernel
def _test_conditions(
    values: Floats, columns: Ints, senses: Ints, starts: Ints, ranges: Floats
) -> tuple[Bits, Bits]:
    n_words = (values.shape[1] + 63) // 64
    true = np.zeros((len(columns), n_words), np.uint64)
    false = np.zeros((len(columns), n_words), np.uint64)
    known = np.zeros((len(values), n_words), np.uint64)
    seen = np.zeros(len(values), np.bool_)
    for test, column in enumerate(columns):
        if not seen[column]:
            _mark_range(values[column], -np.inf, np.inf, known[column])
            seen[column] = True
        for i in range(starts[test], starts[test + 1]):
            _mark_range(values[column], ranges[i, 0], ranges[i, 1], true[test])
        for word in range(n_words):
            if senses[test] >= MISSING:
                yes, no = ~known[column, word], known[column, word]
            else:
                yes, no = true[test, word], known[column, word] & ~true[test, word]
            if senses[test] == OUTSIDE or senses[test] == PRESENT:
                yes, no = no, yes
            true[test, word], false[test, word] = yes, no
    return true, false


@kernel
def _combine(
    true: Bits, false: Bits, starts: Ints, members: Ints, n_rows: int
) -> tuple[Bits, Bits]:
    n_words = true.shape[1]
    holds = np.empty((len(starts) - 1, n_words), np.uint64)
    fails = np.zeros((len(starts) - 1, n_words), np.uint64)
    for rule in range(len(holds)):
        for word in range(n_words):
            holds[rule, word] = ~np.uint64(0)
        for test in members[starts[rule] : starts[rule + 1]]:
            for word in range(n_words):
                holds[rule, word] &= true[test, word]
                fails[rule, word] |= false[test, word]
        if n_rows % 64:
            real = (np.uint64(1) << np.uint64(n_rows % 64)) - np.uint64(1)
            holds[rule, -1] &= real
            fails[rule, -1] &= real
    return holds, fails


@kernel
def _count_runs(bits: Bits, ends: Ints, counts: Ints) -> None:
    """Add to `counts[rule, run]` the set bits in each run of rows, given where the runs end."""
    for rule in range(len(bits)):
        word = whole_words = before = 0
        for run, end in enumerate(ends):
            while word < end // 64:
                whole_words += count_bits(bits[rule, word])
                word += 1
            so_far = whole_words
            if end % 64:
                so_far += count_bits(bits[rule, word] << np.uint64(64 - end % 64))
            counts[rule, run] += so_far - before
            before = so_far
