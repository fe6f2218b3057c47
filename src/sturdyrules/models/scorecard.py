"""Rules that give whole points to classes: the model that SturdyRulesClassifier learns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import Body
from sturdyrules.models.matching import unpack
from sturdyrules.models.model import Model, join_flagged
from sturdyrules.models.printout import Points, Printout, ScoredRule, state
from sturdyrules.models.what_if import WhatIf
from sturdyrules.tables.table import Table


class Scorecard(Model, frozen=True, kw_only=True):
    """Points are added up by class. The highest total wins, and a tie goes to the first class.

    Each class starts at its `base`. A rule adds `if_true` when all of its conditions are true,
    `if_false` when any is false, and nothing otherwise: it is then undecided. This is SQL's AND.

    A class's probability is proportional to `2 ** (total / D)`, where
    `D = doubling + doubling_step * (the number of undecided rules)`. D is always positive, so it
    bears on the predicted class only when there are `costs`.
    """

    base: Points
    rules: tuple[ScoredRule, ...]
    doubling: float
    doubling_step: float

    def check(self) -> None:
        super().check()
        sides = [side for rule in self.rules for side in (rule.if_true, rule.if_false)]
        if any(len(points) != len(self.target.classes) for points in (self.base, *sides)):
            raise ValueError("the points do not fit the classes")
        if not all(self.bodies):
            raise ValueError("a rule has no conditions")
        ends = self.doubling, self.doubling + self.doubling_step * len(self.rules)
        if not all(1e-3 <= end <= 1e6 for end in ends):
            raise ValueError("the points that double the odds are out of range")

    @property
    def bodies(self) -> list[Body]:
        return [rule.conditions for rule in self.rules]

    @cached_property
    def points(self) -> Ints:
        """The rules' points as an array: rules x (true, false) x classes."""
        sides = [(rule.if_true, rule.if_false) for rule in self.rules]
        return np.array(sides, np.int64).reshape(-1, 2, len(self.base))

    @property
    def n_points(self) -> int:
        return int(np.count_nonzero(self.points) + np.count_nonzero(self.base))

    def tally(self, table: Table) -> tuple[Ints, Ints]:
        """Return the totals, as classes x rows, and each row's number of undecided rules."""
        base = np.array(self.base, np.int64)
        return _add_up(*self.matcher.match(table), self.points, base, len(table))

    def weigh(self, table: Table) -> tuple[Floats, Flags]:
        totals, undecided = self.tally(table)
        return self.probabilities(totals, undecided), undecided < len(self.rules)

    def probabilities(self, totals: Ints, undecided: Ints) -> Floats:
        doubling = self.doubling + self.doubling_step * undecided
        odds = np.exp2((totals - totals.max(axis=0)) / doubling)
        return (odds / odds.sum(axis=0)).T

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        holds, fails = (unpack(bits, len(table)) for bits in self.matcher.match(table))
        undecided = ~(holds | fails)
        scoring = np.stack([holds, fails], axis=1) & np.count_nonzero(self.points, 2)[
            ..., None
        ].astype(bool)
        always = np.ones((1, len(table)), bool)
        flags = np.vstack([always, scoring.reshape(2 * len(self.rules), len(table))])
        totals = self.tally(table)[0]
        first, second = np.argsort(-totals, axis=0, kind="stable")[:2]
        rows = np.arange(len(table))
        waiting = [f"rule {i}: {rule.text}" for i, rule in enumerate(self._printout.rules, 1)]
        return {
            "lead": (totals[first, rows] - totals[second, rows]).tolist(),
            "could_change": self._could_change(table).tolist(),
            "worth_getting": self._worth_getting(table, undecided, first, second),
            "rules": join_flagged(self._outcomes, flags),
            "undecided": join_flagged(waiting, undecided),
        }

    @cached_property
    def _outcomes(self) -> list[str]:
        """The start, then what each rule gives when true and when false."""
        texts = [f"start: {self._printout.award(self.base) or 0}"]
        for i, rule in enumerate(self._printout.rules, 1):
            true = f"rule {i} is true ({rule.text}): {self._printout.award(rule.if_true)}"
            false = f"rule {i} is false ({rule.text}): {self._printout.award(rule.if_false)}"
            texts += [false, true] if rule.turned else [true, false]
        return texts

    @cached_property
    def _what_if(self) -> WhatIf:
        return WhatIf(self.schema, self.bodies)

    def _could_change(self, table: Table) -> Flags:
        costs = np.array(self.costs.matrix) if self.costs else 1 - np.eye(len(self.base))
        if self.costs and self.costs.reject is not None:
            costs = np.column_stack([costs, np.full(len(costs), self.costs.reject)])
        choices = self.predict(table).choices % costs.shape[1]  # rejection is the last column
        base = np.array(self.base, np.int64)
        return self._what_if.could_change(table, choices, base, self.points, self.doubling, costs)

    def _worth_getting(
        self, table: Table, undecided: Flags, first: Ints, second: Ints
    ) -> list[str]:
        """Name the unknown column that should move the lead of one class over the next the most.

        An undecided rule's stake is the standard deviation of what it would add to that lead. It
        is divided among the unknown columns that the rule waits for.
        """
        names = [self.schema.columns[position].name for position in self.columns_used]
        tested = [{condition.column for condition in body} for body in self.bodies]
        tests = np.array([[name in own for name in names] for own in tested], float)
        tests = tests.reshape(len(self.rules), len(names))
        unknown = np.isnan(table.values[self.columns_used])
        shares = np.array([rule.share for rule in self.rules])[:, None]
        swings = self.points[:, 0] - self.points[:, 1]
        spreads = abs(swings[:, first] - swings[:, second]) * np.sqrt(shares * (1 - shares))
        stakes = undecided * (spreads + 1e-6) / np.maximum(tests @ unknown, 1)
        by_column = np.vstack([np.zeros(len(table)), tests.T @ stakes * unknown])
        return np.array(["", *names], dtype=object)[by_column.round(9).argmax(axis=0)].tolist()

    def rules_frame(self) -> pd.DataFrame:
        rows = [
            (i, r.text, self._printout.award(r.if_true), self._printout.award(r.if_false), r.share)
            for i, r in enumerate(self._printout.rules, 1)
        ]
        return pd.DataFrame(rows, columns=["rule", "conditions", "if_true", "if_false", "share"])

    def rules_text(self) -> str:
        return self._printout.text()

    @cached_property
    def _printout(self) -> Printout:
        columns = [self.schema.columns[position] for position in self.columns_used]
        rules = [state(rule, self.schema) for rule in self.rules]
        return Printout(self.target, columns, self.base, rules, self.doubling, self.doubling_step)


@kernel
def _add_up(holds: Bits, fails: Bits, points: Ints, base: Ints, n_rows: int) -> tuple[Ints, Ints]:
    totals = np.empty((len(base), n_rows), np.int64)
    undecided = np.full(n_rows, len(points), np.int64)
    for label in range(len(base)):
        totals[label] = base[label]
    for rule in range(len(points)):
        for side, bits in enumerate((holds[rule], fails[rule])):
            _add_where(bits, -1, undecided)
            for label in range(len(base)):
                if points[rule, side, label]:
                    _add_where(bits, points[rule, side, label], totals[label])
    return totals, undecided


@kernel
def _add_where(bits: Bits, amount: int, sums: Ints) -> None:
    for word in range(len(bits)):
        chunk, flags = sums[word * 64 : word * 64 + 64], bits[word]
        for bit in range(len(chunk)):
            chunk[bit] += amount if flags >> np.uint64(bit) & np.uint64(1) else 0
