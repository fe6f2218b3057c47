"""Whether any values in place of a row's unknown ones could change a scorecard's decision.

The rules cut each column into a few ranges that they cannot tell apart. A depth-first search
tries these column by column, and leaves a branch once even the best case falls short. That is
hard in general, so after MAX_STEPS it gives up and answers yes: a no is always certain.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import Body, Condition, Interval, OneOf
from sturdyrules.models.matching import Matcher, unpack
from sturdyrules.tables.table import Column, Schema, Table

MAX_STEPS = 2000


class Terms(NamedTuple):
    """A term is what one rule asks of one column. They are in column order."""

    starts: Ints  # each column's first term
    rules: Ints
    n_ranges: Ints  # of each column
    passes: Flags  # terms x ranges


class WhatIf:
    def __init__(self, schema: Schema, bodies: Sequence[Body]) -> None:
        asked: list[dict[int, Body]] = [{} for _ in schema.columns]
        for rule, body in enumerate(bodies):
            for condition in body:
                terms = asked[schema.position_of[condition.column]]
                terms[rule] = (*terms.get(rule, ()), condition)
        samples = [
            _one_of_each_range(column, [test for term in terms.values() for test in term])
            for column, terms in zip(schema.columns, asked, strict=True)
        ]
        probes = Table(schema, np.zeros((len(samples), max(map(len, samples), default=0))))
        for row, values in zip(probes.values, samples, strict=True):
            row[: len(values)] = values
        self._matcher = Matcher(schema, [term for terms in asked for term in terms.values()])
        self._terms = Terms(
            np.cumsum([0, *map(len, asked)], dtype=np.int64),
            np.array([rule for terms in asked for rule in terms], np.int64),
            np.array([len(values) for values in samples], np.int64),
            unpack(self._matcher.match(probes).holds, len(probes)),
        )

    def could_change(
        self, table: Table, choices: Ints, base: Ints, points: Ints, doubling: float, costs: Floats
    ) -> Flags:
        """`costs` is [actual class][decision], and `choices` are the decisions as they stand."""
        broken = unpack(self._matcher.match(table).fails, len(table)).T.copy()
        unknown = np.isnan(table.values).T.copy()
        return _could_change(self._terms, unknown, broken, choices, base, points, doubling, costs)


def _one_of_each_range(column: Column, tests: Sequence[Condition]) -> list[float]:
    if column.categories is None:
        ends = {
            end for test in tests if isinstance(test, Interval) for end in (test.low, test.high)
        }
        return [-np.inf, *sorted(end for end in ends if end is not None)]
    named = {column.code_of[v] for test in tests if isinstance(test, OneOf) for v in test.values}
    other = next(code for code in range(len(named) + 1) if code not in named)
    return [*sorted(named), other] if other < len(column.categories) else [*sorted(named)]


@kernel
def _could_change(
    terms: Terms,
    unknown: Flags,
    broken: Flags,
    choices: Ints,
    base: Ints,
    points: Ints,
    doubling: float,
    costs: Floats,
) -> Flags:
    changes = np.zeros(len(choices), np.bool_)
    # For each rule: its terms that are false, and those that wait for a value.
    counts = np.empty((len(points), 2), np.int64)
    columns = np.empty(len(terms.n_ranges), np.int64)
    for row, choice in enumerate(choices):
        counts[:] = 0
        depth = 0
        for column in range(len(columns)):
            for term in range(terms.starts[column], terms.starts[column + 1]):
                counts[terms.rules[term], 0] += broken[row, term] and not unknown[row, column]
                counts[terms.rules[term], 1] += unknown[row, column]
            if unknown[row, column] and terms.starts[column] < terms.starts[column + 1]:
                columns[depth] = column
                depth += 1
        for rival in range(costs.shape[1] if depth else 0):
            if rival != choice and _could_win(
                terms, columns[:depth], counts, base, points, doubling, costs, choice, rival
            ):
                changes[row] = True
                break
    return changes


@kernel
def _could_win(
    terms: Terms,
    columns: Ints,
    counts: Ints,
    base: Ints,
    points: Ints,
    doubling: float,
    costs: Floats,
    choice: int,
    rival: int,
) -> bool:
    """Search for values under which `rival` costs less than `choice`. If none, restore `counts`."""
    # Only the classes for which the two differ in cost matter, each by its lead over one class.
    anchor = min(choice, len(base) - 1)
    labels, savings, n = np.empty(len(base), np.int64), np.empty(len(base)), 0
    for label in range(len(base)):
        labels[n], savings[n] = label, costs[label, choice] - costs[label, rival]
        n += savings[n] != 0
    # What each rule adds to each lead: when true, when false, and at best.
    effects, leads = np.empty((len(points), 3, n), np.int64), np.empty(n, np.int64)
    for k in range(n):
        leads[k] = base[labels[k]] - base[anchor]
        for rule in range(len(points)):
            true = points[rule, 0, labels[k]] - points[rule, 0, anchor]
            false = points[rule, 1, labels[k]] - points[rule, 1, anchor]
            effects[rule, 0, k], effects[rule, 1, k] = true, false
            effects[rule, 2, k] = max(true, false) if savings[k] > 0 else min(true, false)
            leads[k] += effects[rule, _state(counts, rule), k]
    enough = -1e-12 if rival < choice else 1e-12  # the earlier of two equals is chosen
    if _saving(savings, leads, doubling) < enough:
        return False

    hopes = np.empty((len(columns), terms.passes.shape[1]))  # of the ranges not yet tried
    tried = np.empty(len(columns), np.int64)
    depth, arrived = 0, True
    for _ in range(MAX_STEPS):
        column, best = columns[depth], 0
        if not arrived:
            _suppose(terms, column, tried[depth], -1, counts, effects, leads)
        for option in range(terms.n_ranges[column]):
            if arrived:
                _suppose(terms, column, option, 1, counts, effects, leads)
                hopes[depth, option] = _saving(savings, leads, doubling)
                _suppose(terms, column, option, -1, counts, effects, leads)
            if hopes[depth, option] > hopes[depth, best]:
                best = option
        arrived = terms.n_ranges[column] > 0 and hopes[depth, best] >= enough
        if arrived:
            _suppose(terms, column, best, 1, counts, effects, leads)
            tried[depth], hopes[depth, best] = best, -np.inf
        depth += 1 if arrived else -1
        if depth < 0 or depth == len(columns):
            return arrived
    return True


@kernel
def _suppose(
    terms: Terms, column: int, option: int, sign: int, counts: Ints, effects: Ints, leads: Ints
) -> None:
    """Put a column's value in one of its ranges or, with a sign of -1, take that back."""
    for term in range(terms.starts[column], terms.starts[column + 1]):
        rule = terms.rules[term]
        before = _state(counts, rule)
        counts[rule, 0] += 0 if terms.passes[term, option] else sign
        counts[rule, 1] -= sign
        after = _state(counts, rule)
        for k in range(len(leads)):
            leads[k] += effects[rule, after, k] - effects[rule, before, k]


@kernel
def _state(counts: Ints, rule: int) -> int:
    return 1 if counts[rule, 0] else 2 if counts[rule, 1] else 0


@kernel
def _saving(savings: Floats, leads: Ints, doubling: float) -> float:
    """Return a number with the sign of the expected saving from choosing the rival."""
    top, total = -(2**62), 0.0
    for lead in leads:
        top = max(top, lead)
    for k in range(len(leads)):
        total += savings[k] * np.exp2((leads[k] - top) / doubling)
    return total
