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
        if absent := {test.column for test in numbers} - schema.position_of.keys():
            raise ValueError(f'a rule tests "{min(absent)}", which is not a column')
        names = list(dict.fromkeys(test.column for test in numbers))
        slots = {name: slot for slot, name in enumerate(names)}
        self.n_rules = len(bodies)
        self._tests_blanks = any(isinstance(test, Blank) for test in numbers)
        self._positions = np.array([schema.position_of[name] for name in names], np.int64)
        self._slots = np.array([slots[test.column] for test in numbers], np.int64)
        self._senses = np.array([_sense(test) for test in numbers], np.int64)
        # Sets of values: one for each condition, then each column's values and its special ones.
        sets = [_ranges(test, schema.columns[schema.position_of[test.column]]) for test in numbers]
        for name in names:
            sets += [[(-np.inf, np.inf)], list(map(_only, (special_values or {}).get(name, ())))]
        self._sets = (
            np.append(self._positions[self._slots], self._positions.repeat(2)),
            _starts(sets),
            np.array(list(chain.from_iterable(sets)), np.float64).reshape(-1, 2),
        )
        # Where each rule starts in a list of conditions, and that list.
        self.bodies = _starts(bodies), np.array(members, np.int64)

    def match(self, table: Table) -> Matches:
        true, false = self.test_conditions(table)
        shape = self.n_rules, true.shape[1]
        holds, fails = np.empty(shape, np.uint64), np.empty(shape, np.uint64)
        _combine(true, false, *self.bodies, every_row(len(table)), holds, fails)
        return Matches(holds, fails)

    def test_conditions(self, table: Table) -> tuple[Bits, Bits]:
        """Return where each distinct condition is true, and where false, as conditions x words."""
        not_blank = _ALL_BLANK
        if self._tests_blanks and table.not_blank is not None:
            not_blank = _pack(table.not_blank[self._positions])
        marks = np.zeros((len(self._sets[0]), (len(table) + 63) // 64), np.uint64)
        _mark_sets(table.values, *self._sets, marks)
        true, by_column = marks[: len(self._slots)], marks[len(self._slots) :]
        false = np.empty_like(true)
        _apply_senses(self._senses, self._slots, by_column, not_blank, true, false)
        return true, false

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


def every_row(n_rows: int) -> Bits:
    """Return the bitset of all rows, in which the bits beyond the last row are clear."""
    whole, rest = divmod(n_rows, 64)
    return np.array([2**64 - 1] * whole + [2**rest - 1] * (rest > 0), np.uint64)


def unpack(bits: Bits, n_rows: int) -> Flags:
    """Spread a rules x words bitset into rules x rows flags."""
    return np.unpackbits(bits.view(np.uint8), axis=1, count=n_rows, bitorder="little").view(bool)


def _starts(groups: Sequence[Sequence[object]]) -> Ints:
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)


def _pack(flags: Flags) -> Bits:
    padded = np.zeros((len(flags), (flags.shape[1] + 63) // 64 * 64), bool)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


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


# Every model needs the next three kernels, so a first run waits for them. They allocate nothing
# and take no slices, which halves the time that they take to compile.


@kernel
def _mark_sets(values: Floats, columns: Ints, starts: Ints, ranges: Floats, marks: Bits) -> None:
    """Mark in `marks[k]` the rows whose value in `columns[k]` is in one of the k-th ranges."""
    whole = values.shape[1] // 64
    for k in range(len(columns)):
        column = columns[k]
        for i in range(starts[k], starts[k + 1]):
            low, high = ranges[i, 0], ranges[i, 1]
            for word in range(whole):  # a fixed length lets the compiler use vector instructions
                found = np.uint64(0)
                for bit in range(64):
                    value = values[column, np.uint64(word * 64 + bit)]
                    found |= np.uint64((value >= low) & (value < high)) << np.uint64(bit)
                marks[k, word] |= found
            for row in range(whole * 64, values.shape[1]):
                value = values[column, row]
                marks[k, whole] |= np.uint64((value >= low) & (value < high)) << np.uint64(row & 63)


@kernel
def _apply_senses(
    senses: Ints, slots: Ints, by_column: Bits, not_blank: Bits, true: Bits, false: Bits
) -> None:
    """Turn `true`, which marks the rows in each condition's set, into its true and false rows.

    `slots` gives each condition's place among the tested columns. For each of those, `by_column`
    marks the rows with a value, and then the rows with a special one.
    """
    for test in range(len(senses)):
        sense, slot = senses[test], slots[test]
        for word in range(true.shape[1]):
            inside, filled = true[test, word], by_column[2 * slot, word]
            measured = filled & ~by_column[2 * slot + 1, word]
            if sense == INSIDE:
                yes, no = measured & inside, measured & ~inside
            elif sense == OUTSIDE:
                yes, no = measured & ~inside, measured & inside
            elif sense == SPECIAL:
                yes, no = inside, filled & ~inside
            elif sense == NO_VALUE:
                yes, no = ~measured, measured
            elif sense == PRESENT:
                yes, no = filled, ~filled
            elif sense == BLANK and len(not_blank):
                yes, no = ~filled & ~not_blank[slot, word], filled
            else:
                yes, no = ~filled, filled
            true[test, word], false[test, word] = yes, no


@kernel
def _combine(
    true: Bits, false: Bits, starts: Ints, members: Ints, rows: Bits, holds: Bits, fails: Bits
) -> None:
    """Write for which of the `rows` all of a rule's conditions are true, and some one is false."""
    for rule in range(len(holds)):
        for word in range(len(rows)):
            holds[rule, word], fails[rule, word] = rows[word], 0
        for i in range(starts[rule], starts[rule + 1]):
            test = members[i]
            for word in range(len(rows)):
                holds[rule, word] &= true[test, word]
                fails[rule, word] |= false[test, word] & rows[word]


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
