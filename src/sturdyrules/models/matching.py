"""Finding the rows for which each rule is true, false or undecided, 64 rows at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import count_bits, kernel
from sturdyrules.models.conditions import Blank, Condition, Interval, Missing, OneOf, Special
from sturdyrules.tables.table import Column, Examples, Record, Schema, Table

INSIDE, OUTSIDE, MISSING, PRESENT, BLANK, SPECIAL, NO_VALUE = range(7)
_ALL_BLANK = np.zeros((0, 0), np.uint64)


class NoValue(Record, frozen=True):
    """The test that switches a stand-in on: the cell is missing, or holds a special value."""

    column: str


Test = Condition | NoValue


class Matches(NamedTuple):
    """Two rules x words bitsets. A rule in neither is undecided for that row."""

    holds: Bits  # every condition is true
    fails: Bits  # some condition is false


class Matcher:
    """Rule bodies as flat arrays. Each distinct condition is tested once, however many use it.

    An interval is undecided for a cell that holds one of its column's `special_values`.
    Raises ValueError if a condition does not fit the schema.
    """

    def __init__(
        self,
        schema: Schema,
        bodies: Sequence[Sequence[Test]],
        special_values: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        numbers: dict[Test, int] = {}
        members = [numbers.setdefault(test, len(numbers)) for test in chain.from_iterable(bodies)]
        if strangers := {test.column for test in numbers} - schema.position_of.keys():
            raise ValueError(f'a rule tests "{min(strangers)}", which is not a column')
        names = list(dict.fromkeys(test.column for test in numbers))
        slots = {name: slot for slot, name in enumerate(names)}
        ranges = [_ranges(t, schema.columns[schema.position_of[t.column]]) for t in numbers]
        codes = [list(map(_only, (special_values or {}).get(name, ()))) for name in names]
        self.n_rules = len(bodies)
        self._tests_blanks = any(isinstance(test, Blank) for test in numbers)
        self._positions = np.array([schema.position_of[name] for name in names], np.int64)
        self._special_values = _flatten(codes)
        self._conditions = (
            np.array([slots[test.column] for test in numbers], np.int64),
            np.array([_sense(test) for test in numbers], np.int64),
            *_flatten(ranges),
        )
        # Where each rule starts in a list of conditions, and that list.
        self.bodies = _starts(bodies), np.array(members, np.int64)

    def match(self, table: Table) -> Matches:
        true, false = self.test_conditions(table)
        return Matches(*_combine(true, false, *self.bodies, len(table)))

    def test_conditions(self, table: Table) -> tuple[Bits, Bits]:
        """Return where each distinct condition is true, and where false, as conditions x words."""
        not_blank = _ALL_BLANK
        if self._tests_blanks and table.not_blank is not None:
            not_blank = _pack(table.not_blank[self._positions])
        special_starts, special_ranges = self._special_values
        return _test_conditions(
            table.values,
            not_blank,
            self._positions,
            special_starts,
            special_ranges,
            *self._conditions,
        )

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


def _pack(flags: Flags) -> Bits:
    padded = np.zeros((len(flags), (flags.shape[1] + 63) // 64 * 64), bool)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


def _flatten(ranges: Sequence[Sequence[tuple[float, float]]]) -> tuple[Ints, Floats]:
    return _starts(ranges), np.array(list(chain.from_iterable(ranges)), np.float64).reshape(-1, 2)


def _sense(test: Test) -> int:
    match test:
        case Interval():
            return INSIDE
        case OneOf():
            return OUTSIDE if test.negated else INSIDE
        case Missing():
            return MISSING if test.missing else PRESENT
        case Blank():
            return BLANK
        case Special():
            return SPECIAL
        case NoValue():
            return NO_VALUE


def _ranges(test: Test, column: Column) -> list[tuple[float, float]]:
    """Express a condition as ranges of encoded values: a category is the range around its code."""
    match test:
        case Missing() | Blank() | NoValue():
            return []
        case Special() if column.numeric:
            return [_only(test.value)]
        case Interval(low=low, high=high) if column.numeric:
            return [(-np.inf if low is None else low, np.inf if high is None else high)]
        case OneOf(values=values) if values and all(value in column.code_of for value in values):
            return [(column.code_of[value], column.code_of[value] + 1) for value in values]
    raise ValueError(f"the condition {test} does not fit its column")


def _only(value: float) -> tuple[float, float]:
    """Return the half-open range that holds one number alone."""
    return value, math.nextafter(value, math.inf)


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
    values: Floats,
    not_blank: Bits,
    positions: Ints,
    special_starts: Ints,
    special_ranges: Floats,
    slots: Ints,
    senses: Ints,
    starts: Ints,
    ranges: Floats,
) -> tuple[Bits, Bits]:
    """Return where each condition is true and where false, as conditions x words.

    `positions` are the columns that are tested, and `slots` gives each condition's place in them.
    """
    n_words = (values.shape[1] + 63) // 64
    present = np.zeros((len(positions), n_words), np.uint64)
    special = np.zeros((len(positions), n_words), np.uint64)
    for slot, column in enumerate(positions):
        _mark_range(values[column], -np.inf, np.inf, present[slot])
        for i in range(special_starts[slot], special_starts[slot + 1]):
            _mark_range(values[column], special_ranges[i, 0], special_ranges[i, 1], special[slot])
    true = np.zeros((len(slots), n_words), np.uint64)
    false = np.zeros((len(slots), n_words), np.uint64)
    for test, slot in enumerate(slots):
        sense = senses[test]
        for i in range(starts[test], starts[test + 1]):
            _mark_range(values[positions[slot]], ranges[i, 0], ranges[i, 1], true[test])
        for word in range(n_words):
            inside, filled = true[test, word], present[slot, word]
            measured = filled & ~special[slot, word]
            if sense in (INSIDE, OUTSIDE):
                yes, no = measured & inside, measured & ~inside
            elif sense == SPECIAL:
                yes, no = inside, filled & ~inside
            elif sense == NO_VALUE:
                yes, no = ~measured, measured
            elif sense == BLANK and len(not_blank):
                yes, no = ~filled & ~not_blank[slot, word], filled
            else:
                yes, no = ~filled, filled
            if sense in (OUTSIDE, PRESENT):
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
