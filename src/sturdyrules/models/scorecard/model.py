"""The scorecard's fields, and how they give totals, probabilities and decisions."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.models.conditions import Blank, Body, OneOf, Special
from sturdyrules.models.matching import blocks, unpack
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard.adding import Adder
from sturdyrules.models.scorecard.contributions import Contributions
from sturdyrules.models.scorecard.explaining import Explainer
from sturdyrules.models.scorecard.layout import percent
from sturdyrules.models.scorecard.listing import rules_frame
from sturdyrules.models.scorecard.printout import printout
from sturdyrules.models.scorecard.terms import MAX_POINTS, MAX_STEPS, Points, Rule, Slope, Term
from sturdyrules.tables.schema import Column
from sturdyrules.tables.table import Table
from sturdyrules.tables.tally import InputTally

FEWEST_BLANKS = 10  # to warn of: one row at a time says nothing about an outage


class Scorecard(Model, frozen=True, kw_only=True):
    """Each class starts at its `intercept`, and the rules and slopes add whole points to it.

    A class's probability is proportional to `2 ** ((total + offset) / points_to_double_odds)`.
    Without `costs` the most probable class is predicted, and a tie goes to the first.

    A cell that holds one of its column's `special_values` is missing to intervals, slopes and
    stand-ins. In models from format 1 files, each undecided rule adds `undecided_step` to the
    points that double the odds.
    """

    intercept: tuple[Points, ...]
    rules: tuple[Rule, ...]
    slopes: tuple[Slope, ...] = ()
    points_to_double_odds: float
    offsets: tuple[float, ...] = ()  # in points, for each class; () is all zeros
    special_values: dict[str, tuple[float, ...]] = {}  # noqa: RUF012 (msgspec copies it)
    undecided_step: float = 0

    def check(self) -> None:
        super().check()
        self.adder  # noqa: B018 (building it checks the columns of slopes and stand-ins)
        n_classes = len(self.target.classes)
        labels = {points.label for rule in self.rules for points in rule.points}
        labels |= {slope.label for slope in self.slopes}
        if len(self.intercept) != n_classes or not labels <= set(range(n_classes)):
            raise ValueError("the points do not fit the classes")
        if len(self.class_offsets) != n_classes or not all(abs(self.class_offsets) <= MAX_POINTS):
            raise ValueError("the offsets do not fit the classes")
        scales = self.scale(0), self.scale(len(self.rules))
        if not all(1e-3 <= scale <= MAX_POINTS for scale in scales):
            raise ValueError("the points that double the odds are out of range")
        if self.undecided_step and (self.slopes or any(r.if_missing for r in self.rules)):
            raise ValueError("undecided_step cannot be used with slopes or stand-ins")
        for name in self.special_values:
            if name not in self.schema.position_of or not self.column(name).numeric:
                raise ValueError(f'"{name}" has special values, but is not a numeric column')
        for rule in self.rules:
            self._check_rule(rule)
        for slope in self.slopes:
            if not (
                slope.step > 0 and 0 < slope.n_steps <= MAX_STEPS and math.isfinite(slope.high)
            ):
                raise ValueError(f'the slope of "{slope.column}" has impossible steps')

    def _check_rule(self, rule: Rule) -> None:
        if not rule.conditions:
            raise ValueError("a rule has no conditions")
        if len({points.label for points in rule.points}) < len(rule.points):
            raise ValueError("a rule gives points to one class twice")
        for test in rule.conditions:
            codes = self.special_values.get(test.column, ())
            if isinstance(test, Special) and test.value not in codes:
                raise ValueError(f"the condition {test} names no special value")
            if isinstance(test, OneOf) and test.ordered:
                categories, n = self.column(test.column).categories or (), len(test.values)
                if set(test.values) not in (set(categories[:n]), set(categories[-n:])):
                    raise ValueError(f"the condition {test} is not a threshold")

    def column(self, name: str) -> Column:
        return self.schema.columns[self.schema.position_of[name]]

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.rules, *self.slopes)

    @property
    def bodies(self) -> list[Body]:
        return [rule.conditions for rule in self.rules]

    @cached_property
    def columns_used(self) -> list[int]:
        names = {name for term in self.terms for name in (*term.columns, term.if_missing)}
        return sorted(self.schema.position_of[name] for name in names if name is not None)

    @cached_property
    def scoring_columns(self) -> list[str]:
        """The used columns, less those that only terms without points test."""
        scoring = (term for term in self.terms if term.has_points)
        names = {name for term in scoring for name in (*term.columns, term.if_missing)}
        return [name for name in self.schema.names if name in names]

    @cached_property
    def scored_blanks(self) -> list[str]:
        """The columns in which a blank cell can add points."""
        tests = (test for body in self.bodies for test in body)
        return list(dict.fromkeys(test.column for test in tests if isinstance(test, Blank)))

    def input_warnings(self, tally: InputTally) -> list[str]:
        """Add a warning for each scoring blank that is far commoner than it was in training."""
        warnings = super().input_warnings(tally)
        for name in self.scored_blanks:
            summary, n_blank = self.training_summary.get(name), tally.blank[name]
            if summary and far_commoner(n_blank, tally.n_rows, summary.missing):
                warnings.append(
                    f'"{name}" is blank in {n_blank / tally.n_rows:.0%} of these rows, against '
                    f"{percent(summary.missing)} in training, and a blank there adds points. If "
                    "the values were lost for another reason, leave the column out: it then adds 0."
                )
        return warnings

    @property
    def n_conditions(self) -> int:
        return sum(term.size for term in self.terms)

    @property
    def n_points(self) -> int:
        """How many numbers of points are not zero."""
        return sum(points != 0 for _, points in self.all_points)

    @cached_property
    def points_for(self) -> int:
        """Of two classes, the one that the printed points count for."""
        return 0 if {label for label, points in self.all_points if points} == {0} else 1

    @property
    def all_points(self) -> list[tuple[int, int]]:
        """Every number of points, each after its class."""
        return [
            *enumerate(self.intercept),
            *((p.label, n) for r in self.rules for p in r.points for n in (p.if_true, p.if_false)),
            *((s.label, n) for s in self.slopes for n in (s.start, s.per_step)),
        ]

    @cached_property
    def by_class(self) -> dict[int, tuple[int, list[Term]]]:
        """For each class its intercept, and its terms with only that class's points.

        Of two classes only `points_for` is listed, with the other's points subtracted.
        """
        if len(self.intercept) == 2:
            own, other = self.points_for, 1 - self.points_for
            terms = [term.for_class(own, {own: 1, other: -1}) for term in self.terms]
            return {own: (self.intercept[own] - self.intercept[other], terms)}
        classes = {label: (start, list[Term]()) for label, start in enumerate(self.intercept)}
        for term in self.terms:
            for label in term.spreads:
                classes[label][1].append(term.for_class(label, {label: 1}))
        return classes

    @property
    def even_total(self) -> float:
        """Of two classes, the total at which the odds are even."""
        offsets = self.class_offsets
        return round(float(offsets[1 - self.points_for] - offsets[self.points_for]), 10) + 0.0

    @cached_property
    def class_offsets(self) -> Floats:
        return np.array(self.offsets or [0] * len(self.intercept), np.float64)

    @cached_property
    def adder(self) -> Adder:
        return Adder(self.schema, self.terms, self.special_values)

    def totals(self, table: Table) -> Ints:
        """Return each class's total, without its offset, as classes x rows."""
        start = np.array(self.intercept, np.int64)
        return np.hstack([self.adder.add(table.take(rows), start) for rows in blocks(len(table))])

    def predict_proba(self, table: Table) -> tuple[Floats, Flags]:
        matches = self.adder.match(table)
        totals = self.adder.add(table, np.array(self.intercept, np.int64), matches)
        decided = matches.holds | matches.fails
        any_decided = unpack(np.bitwise_or.reduce(decided, keepdims=True), len(table))[0]
        return self.probabilities(totals, self.n_undecided(table)), any_decided

    def probabilities(self, totals: Ints, n_undecided: Ints | int = 0) -> Floats:
        """Turn totals of shape (classes, rows) into probabilities of shape (rows, classes)."""
        odds = totals + self.class_offsets[:, None]
        odds -= odds.max(axis=0)
        odds /= self.scale(n_undecided)
        np.exp2(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds.T

    def n_undecided(self, table: Table) -> Ints | int:
        """Count each row's undecided rules, if they bear on the probabilities."""
        if not self.undecided_step:
            return 0
        holds, fails = self.adder.match(table)
        return unpack(~(holds | fails), len(table)).sum(axis=0)

    def scale(self, n_undecided: Any) -> Any:
        """Return the points that double the odds."""
        return self.points_to_double_odds + self.undecided_step * n_undecided

    def decision_ranges(self, n_undecided: int = 0) -> list[tuple[int | None, int]]:
        """State the decisions between two classes as (highest total, choice), by rising total.

        The total is that of `points_for` less the other class's. The last range has no end.
        """

        def choice(total: int) -> int:
            totals = np.zeros((2, 1), np.int64)
            totals[self.points_for] = total
            return int(self.decide(self.probabilities(totals, n_undecided))[0])

        def end_of(totals: range) -> int:
            first = choice(totals[0])
            return bisect_left(totals, True, key=lambda total: choice(total) != first)

        # Beyond odds of 2 ** 50 to 1 a probability no longer changes.
        reach = math.ceil(50 * self.scale(n_undecided) + np.ptp(self.class_offsets))
        totals, ranges = range(-reach, reach + 1), list[tuple[int | None, int]]()
        while (end := end_of(totals)) < len(totals):
            ranges.append((totals[end - 1], choice(totals[0])))
            totals = totals[end:]
        return [*ranges, (None, choice(totals[0]))]

    @cached_property
    def contributions(self) -> Contributions:
        return Contributions(self)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self)

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        return self._explainer.explain(table)

    def rules_frame(self) -> pd.DataFrame:
        return rules_frame(self)

    def rules_text(self) -> str:
        return printout(self)


def far_commoner(n_seen: int, n_rows: int, expected: float) -> bool:
    """Tell whether a share has at least three times the expected odds, and not by chance."""
    if n_seen < FEWEST_BLANKS or not 0 <= expected < 1:
        return False
    share, error = n_seen / n_rows, math.sqrt(expected * (1 - expected) / n_rows)
    tripled = share * (1 - expected) >= 3 * expected * (1 - share)
    return tripled and share - expected > max(4 * error, 0.02)
