"""Rules that give whole points to classes: the model that SturdyRulesClassifier learns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from msgspec import Meta

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.rules.conditions import Body, body_text, number, quote
from sturdyrules.rules.matching import unpack
from sturdyrules.rules.model import Model, join_flagged
from sturdyrules.tables.table import Record, Table

Points = tuple[Annotated[int, Meta(ge=-(10**6), le=10**6)], ...]  # one number for each class


class ScoredRule(Record, frozen=True):
    conditions: Body
    if_true: Points
    if_false: Points
    share: Annotated[float, Meta(ge=0, le=1)]  # how often it was true in training, when decided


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
        doubling = self.doubling + self.doubling_step * undecided
        odds = np.exp2((totals - totals.max(axis=0)) / doubling)
        return (odds / odds.sum(axis=0)).T, undecided < len(self.rules)

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        holds, fails = (unpack(bits, len(table)) for bits in self.matcher.match(table))
        texts = [body_text(body) for body in self.bodies]
        return {
            "rules": [text or "no rule is true" for text in join_flagged(texts, holds)],
            "undecided": join_flagged(texts, ~(holds | fails)),
        }

    def rules_frame(self) -> pd.DataFrame:
        rows = [
            (i, body_text(r.conditions), self._award(r.if_true), self._award(r.if_false), r.share)
            for i, r in enumerate(self.rules, 1)
        ]
        return pd.DataFrame(rows, columns=["rule", "conditions", "if_true", "if_false", "share"])

    def rules_text(self) -> str:
        start = f"Start: {self._award(self.base)}. Doubling: {number(self.doubling)}"
        return f"{start}\n{self.rules_frame().to_string(index=False)}"

    def _award(self, points: Points) -> str:
        pairs = zip(self.target.classes, points, strict=True)
        return ", ".join(f"{quote(label)} {value:+}" for label, value in pairs if value)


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
