"""Whether any values in place of a row's missing ones could change a scorecard's decision.

The terms cut each column into a few ranges that they cannot tell apart. A depth-first search
tries these column by column, and leaves a branch once even the best case falls short. That is
hard in general, so after MAX_TRIALS it gives up and answers yes: a no is always certain.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import Interval, OneOf
from sturdyrules.models.matching import Matcher, NoValue, Test, unpack
from sturdyrules.models.scorecard.adding import Adder
from sturdyrules.models.scorecard.effects import sample_values
from sturdyrules.models.scorecard.terms import ClassPoints, Rule, Term
from sturdyrules.models.scorecard.wording import thresholds
from sturdyrules.tables.table import Column, Schema, Table

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard

MAX_TRIALS = 2000
TIE = 1e-12  # a smaller difference in expected cost is rounding error
# The states of a part. OFF is that of a stand-in's switch when its column has a value.
TRUE, FALSE, UNDECIDED, OFF, WAITING = range(5)


class Parts(NamedTuple):
    """A part is what one rule asks of one column. They are in column order."""

    starts: Ints  # each column's first part
    rules: Ints
    states: Ints  # parts x options


class Options(NamedTuple):
    """A column's options are its ranges and its special values.

    The terms that test one column alone are summed into points for each option, counted from those
    of the column's first option.
    """

    starts: Ints  # each column's first option
    points: Ints  # classes x all columns' options
    least: Ints  # columns x classes
    most: Ints


class Points(NamedTuple):
    """The points of the rules that involve several columns."""

    sides: Ints  # classes x rules x (true, false)
    given: Ints  # the pairs of a class and a rule that have points in `sides`
    may_lapse: Flags  # for each rule: even with no cell missing, it may add nothing
    to_double_odds: float


class WhatIf:
    def __init__(self, model: "Scorecard") -> None:
        self._model, codes = model, model.special_values
        columns = [model.schema.columns[position] for position in model.columns_used]
        # With every cell filled in, only a special value can call on a stand-in.
        terms = [t for t in model.terms if t.if_missing is None or codes.get(t.if_missing)]
        alone, rules = [], list[Rule]()
        for term in terms:
            if term.if_missing is None and len(term.columns) == 1:
                alone.append(term)
            else:
                rules += _as_rules(term)
        self._alone = Adder(model.schema, alone, codes)
        values = [
            _option_values(column, own, codes.get(column.name, ()))
            for column, own in zip(columns, _by_column(columns, terms), strict=True)
        ]
        self._first_values = np.array([own[0] for own in values]).reshape(-1, 1)
        self._options = _options(model, columns, _by_column(columns, alone), values)

        asked = {column.name: dict[tuple[int, bool], list[Test]]() for column in columns}
        sides = np.zeros((len(model.intercept), len(rules), 2), np.int64)
        for i, rule in enumerate(rules):
            for condition in rule.conditions:
                asked[condition.column].setdefault((i, False), []).append(condition)
            if rule.if_missing is not None:
                asked[rule.if_missing][i, True] = [NoValue(rule.if_missing)]
            for points in rule.points:
                sides[points.label, i] = points.if_true, points.if_false
        keys = np.array([key for parts in asked.values() for key in parts], np.int64).reshape(-1, 2)
        bodies = [body for parts in asked.values() for body in parts.values()]
        self._matcher = Matcher(model.schema, bodies, codes)
        self._if_failed = np.where(keys[:, 1:], OFF, FALSE)
        probes = np.zeros((len(model.schema.columns), max(map(len, values), default=0)))
        for position, own in zip(model.columns_used, values, strict=True):
            probes[position, : len(own)] = own
        self._parts = Parts(
            np.cumsum([0, *map(len, asked.values())], dtype=np.int64),
            keys[:, 0].copy(),
            self._states(Table(model.schema, probes)),
        )
        may_lapse = [r.if_missing is not None or any(map(codes.get, r.columns)) for r in rules]
        self._points = Points(
            sides,
            np.argwhere(sides.any(axis=2)).copy(),
            np.array(may_lapse, bool),
            float(model.points_to_double_odds),
        )
        costs = np.array(model.costs.matrix, float) if model.costs else 1 - np.eye(len(sides))
        if model.costs and model.costs.reject is not None:
            costs = np.column_stack([costs, np.full(len(costs), model.costs.reject)])
        self._costs = np.ascontiguousarray(costs.T)  # decisions x classes; rejection is the last

    def could_change(self, table: Table, choices: Ints) -> Flags:
        """`choices` are the decisions as they stand."""
        model, filled = self._model, table.values.copy()
        missing = np.isnan(cells := filled[model.columns_used])
        filled[model.columns_used] = np.where(missing, self._first_values, cells)
        totals = self._alone.add(Table(model.schema, filled), np.array(model.intercept, np.int64))
        return _could_change(
            self._parts,
            self._options,
            self._points,
            self._costs,
            np.ascontiguousarray(totals.T + model.class_offsets),
            missing.T.copy(),
            self._states(table).T.copy(),
            choices % len(self._costs),
        )

    def _states(self, table: Table) -> Ints:
        holds, fails = (unpack(bits, len(table)) for bits in self._matcher.match(table))
        return np.where(holds, TRUE, np.where(fails, self._if_failed, UNDECIDED))


def _as_rules(term: Term) -> Iterator[Rule]:
    """State a slope as one rule for each step."""
    if isinstance(term, Rule):
        yield term
        return
    for n_steps in range(1, term.n_steps + 1):
        below = term.start if n_steps == 1 else 0
        points = ClassPoints(term.label, below + term.per_step, below)
        yield Rule((Interval(term.column, term.threshold(n_steps)),), (points,), 0, term.if_missing)


def _by_column(columns: Sequence[Column], terms: Sequence[Term]) -> list[list[Term]]:
    found = {column.name: list[Term]() for column in columns}
    for term in terms:
        for name in term.columns:
            found[name].append(term)
    return list(found.values())


def _option_values(column: Column, terms: Sequence[Term], codes: Sequence[float]) -> list[float]:
    """Return one value of each kind that the terms can tell apart."""
    if column.categories is None:
        cuts = sorted({cut for term in terms for cut in thresholds(term, column.name)})
        return [*sample_values(column, cuts, codes), *codes]
    tests = (test for term in terms if isinstance(term, Rule) for test in term.conditions)
    sets = (t.values for t in tests if isinstance(t, OneOf) and t.column == column.name)
    named = {column.code_of[value] for values in sets for value in values}
    other = next(code for code in range(len(named) + 1) if code not in named)
    return [*sorted(named), *[other] * (other < len(column.categories))] or [np.nan]


def _options(
    model: "Scorecard", columns: list[Column], terms: list[list[Term]], values: list[list[float]]
) -> Options:
    """Score each column's `values` by its `terms`."""
    zeros, points = np.zeros(len(model.intercept), np.int64), []
    for column, own_terms, own_values in zip(columns, terms, values, strict=True):
        schema, codes = Schema((column,)), {column.name: model.special_values.get(column.name, ())}
        table = Table(schema, np.array([own_values], np.float64))
        totals = Adder(schema, own_terms, codes).add(table, zeros)
        points.append(totals - totals[:, :1])
    return Options(
        np.cumsum([0, *map(len, values)], dtype=np.int64),
        np.hstack([np.empty((len(zeros), 0), np.int64), *points]),
        np.array([own.min(axis=1) for own in points], np.int64).reshape(-1, len(zeros)),
        np.array([own.max(axis=1) for own in points], np.int64).reshape(-1, len(zeros)),
    )


@kernel
def _could_change(
    parts: Parts,
    options: Options,
    points: Points,
    costs: Floats,
    starts: Floats,
    missing: Flags,
    states: Ints,
    choices: Ints,
) -> Flags:
    """`starts` holds the scores from one-column terms, with first options in missing cells."""
    changes = np.zeros(len(choices), np.bool_)
    counts = np.empty((len(points.may_lapse), WAITING + 1), np.int64)  # of each rule's parts
    for row, choice in enumerate(choices):
        columns = np.flatnonzero(missing[row])
        if not len(columns):
            continue
        counts[:] = 0
        for column, is_missing in enumerate(missing[row]):
            for part in range(parts.starts[column], parts.starts[column + 1]):
                counts[parts.rules[part], WAITING if is_missing else states[row, part]] += 1
        hopes = _best_cases(options, points, costs, starts[row], columns, counts, choice)
        for rival in np.argsort(-hopes):
            if hopes[rival] < -TIE or changes[row]:
                break
            changes[row] = _could_win(
                parts, options, points, costs, starts[row], columns, counts, choice, rival
            )
    return changes


@kernel
def _best_cases(
    options: Options,
    points: Points,
    costs: Floats,
    start: Floats,
    columns: Ints,
    counts: Ints,
    choice: int,
) -> Floats:
    """Bound each decision's saving over `choice`, from the least and most that classes can get.

    This takes one pass over the points, and spares most classes a search of their own.
    """
    least, most = start.copy(), start.copy()
    for column in columns:
        for label in range(len(start)):
            least[label] += options.least[column, label]
            most[label] += options.most[column, label]
    for label, rule in points.given:
        outcome = _outcome(counts, points.may_lapse, rule)
        true, false = points.sides[label, rule, 0], points.sides[label, rule, 1]
        if outcome == WAITING:
            lapsed = 0 if points.may_lapse[rule] else true
            least[label] += min(true, false, lapsed)
            most[label] += max(true, false, lapsed)
        elif outcome in (TRUE, FALSE):
            least[label] += true if outcome == TRUE else false
            most[label] += true if outcome == TRUE else false
    top = least.max()
    low = np.exp2((least - top) / points.to_double_odds)
    high = np.exp2(np.minimum((most - top) / points.to_double_odds, 900))  # stays finite
    hopes = np.zeros(len(costs))
    for rival in range(len(costs)):
        for label in range(len(low)):
            saving = costs[choice, label] - costs[rival, label]
            hopes[rival] += saving * (high[label] if saving > 0 else low[label])
    hopes[choice] = -np.inf
    return hopes


@kernel
def _could_win(
    parts: Parts,
    options: Options,
    points: Points,
    costs: Floats,
    start: Floats,
    columns: Ints,
    counts: Ints,
    choice: int,
    rival: int,
) -> bool:
    """Search for values under which `rival` costs less than `choice`. If none, restore `counts`."""
    # Only the classes for which the two differ in cost matter, each by its lead over one class.
    anchor = min(choice, len(start) - 1)
    labels = np.flatnonzero(costs[choice] != costs[rival])
    savings = costs[choice][labels] - costs[rival][labels]
    starts, leads = start[labels] - start[anchor], np.zeros(len(labels), np.int64)
    # What each rule adds to each lead, by its outcome; and each option, less its column's best.
    effects = np.zeros((len(counts), WAITING + 1, len(labels)), np.int64)
    losses = np.empty((options.points.shape[1], len(labels)), np.int64)
    sides, may_lapse, matters = points.sides, points.may_lapse, np.zeros(len(counts), np.bool_)
    for k, label in enumerate(labels):
        for rule in range(len(counts)):
            true = sides[label, rule, 0] - sides[anchor, rule, 0]
            false = sides[label, rule, 1] - sides[anchor, rule, 1]
            if not (true or false):
                continue
            matters[rule], lapsed = True, 0 if may_lapse[rule] else true
            best = max(true, false, lapsed) if savings[k] > 0 else min(true, false, lapsed)
            effects[rule, TRUE, k], effects[rule, FALSE, k] = true, false
            effects[rule, WAITING, k] = best
            leads[k] += effects[rule, _outcome(counts, may_lapse, rule), k]
        for column in columns:
            own, best = range(options.starts[column], options.starts[column + 1]), 0
            for option in own:
                gain = options.points[label, option] - options.points[anchor, option]
                losses[option, k] = gain
                best = max(best, gain) if savings[k] > 0 else min(best, gain)
            for option in own:
                losses[option, k] -= best
            leads[k] += best
    enough = -TIE if rival < choice else TIE  # the earlier of two equals is chosen
    if _saving(savings, starts, leads, points.to_double_odds) < enough:
        return False

    # With one lead to raise, a column that no rule asks about has been given its best option.
    parts = _of_rules(parts, matters)
    if (labels != anchor).sum() == 1:
        columns = columns[parts.starts[columns] < parts.starts[columns + 1]]
    if not len(columns):
        return True
    hopes = np.empty((len(columns), parts.states.shape[1]))  # of the options not yet tried
    tried = np.empty(len(columns), np.int64)
    depth, arrived = 0, True
    for _ in range(MAX_TRIALS):
        column, best = columns[depth], 0
        own_losses = losses[options.starts[column] : options.starts[column + 1]]
        if not arrived:
            _suppose(parts, points, column, tried[depth], -1, counts, effects, own_losses, leads)
        for option in range(len(own_losses)):
            if arrived:
                _suppose(parts, points, column, option, 1, counts, effects, own_losses, leads)
                hopes[depth, option] = _saving(savings, starts, leads, points.to_double_odds)
                _suppose(parts, points, column, option, -1, counts, effects, own_losses, leads)
            if hopes[depth, option] > hopes[depth, best]:
                best = option
        arrived = hopes[depth, best] >= enough
        if arrived:
            _suppose(parts, points, column, best, 1, counts, effects, own_losses, leads)
            tried[depth] = best
            for option in range(len(own_losses)):
                if _no_better(parts, column, option, best, own_losses, savings):
                    hopes[depth, option] = -np.inf
        depth += 1 if arrived else -1
        if depth < 0 or depth == len(columns):
            return arrived
    return True


@kernel
def _no_better(
    parts: Parts, column: int, option: int, other: int, losses: Ints, savings: Floats
) -> bool:
    """Tell whether an option is the same as another to every rule, and helps the rival no more."""
    no_better = True
    for part in range(parts.starts[column], parts.starts[column + 1]):
        no_better &= parts.states[part, option] == parts.states[part, other]
    for k in range(len(savings)):
        no_better &= savings[k] * (losses[option, k] - losses[other, k]) <= 0
    return no_better


@kernel
def _of_rules(parts: Parts, wanted: Flags) -> Parts:
    kept = np.flatnonzero(wanted[parts.rules])
    return Parts(np.searchsorted(kept, parts.starts), parts.rules[kept], parts.states[kept])


@kernel
def _suppose(
    parts: Parts,
    points: Points,
    column: int,
    option: int,
    sign: int,
    counts: Ints,
    effects: Ints,
    losses: Ints,
    leads: Ints,
) -> None:
    """Give a column one of its options or, with a sign of -1, take that back."""
    for k in range(len(leads)):
        leads[k] += sign * losses[option, k]
    for part in range(parts.starts[column], parts.starts[column + 1]):
        rule = parts.rules[part]
        before = _outcome(counts, points.may_lapse, rule)
        counts[rule, parts.states[part, option]] += sign
        counts[rule, WAITING] -= sign
        after = _outcome(counts, points.may_lapse, rule)
        for k in range(len(leads)):
            leads[k] += effects[rule, after, k] - effects[rule, before, k]


@kernel
def _outcome(counts: Ints, may_lapse: Flags, rule: int) -> int:
    """Return the state of a rule, from how many of its parts are in each state."""
    if counts[rule, OFF]:
        return OFF
    if counts[rule, WAITING] and (may_lapse[rule] or not counts[rule, FALSE]):
        return WAITING
    return FALSE if counts[rule, FALSE] else UNDECIDED if counts[rule, UNDECIDED] else TRUE


@kernel
def _saving(savings: Floats, starts: Floats, leads: Ints, to_double_odds: float) -> float:
    """Return a number with the sign of the expected saving from choosing the rival."""
    top, total = -np.inf, 0.0
    for k in range(len(leads)):
        top = max(top, starts[k] + leads[k])
    for k in range(len(leads)):
        total += savings[k] * np.exp2((starts[k] + leads[k] - top) / to_double_odds)
    return total
