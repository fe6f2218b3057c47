"""Adding up the points of a scorecard's terms for many rows at once."""

from collections.abc import Mapping, Sequence

import numpy as np

from sturdyrules.arrays import Bits, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.models.conditions import Interval
from sturdyrules.models.matching import Matcher, Matches, NoValue, Test
from sturdyrules.models.scorecard.terms import STEP_TOLERANCE, Rule, Slope, Term
from sturdyrules.tables.table import Schema, Table


class Adder:
    """Rules and slopes as flat arrays. Raises ValueError if one does not fit the schema."""

    def __init__(
        self, schema: Schema, terms: Sequence[Term], special_values: Mapping[str, Sequence[float]]
    ) -> None:
        rules = {i: term for i, term in enumerate(terms) if isinstance(term, Rule)}
        slopes = {i: term for i, term in enumerate(terms) if isinstance(term, Slope)}
        bodies: list[Sequence[Test]] = [
            term.conditions if isinstance(term, Rule) else (Interval(term.column),)
            for term in terms
        ]
        switches = {
            i: NoValue(t.if_missing) for i, t in enumerate(terms) if t.if_missing is not None
        }
        bodies += [(switch,) for switch in switches.values()]
        self._n_terms = len(terms)
        self._stand_ins = np.array(list(switches), np.int64)
        self._matcher = Matcher(schema, bodies, special_values)
        self._rule_points = np.array(
            [(i, p.label, p.if_true, p.if_false) for i, r in rules.items() for p in r.points],
            np.int64,
        ).reshape(-1, 4)
        self._slope_points = np.array(
            [
                (i, s.label, schema.position_of[s.column], s.start, s.per_step)
                for i, s in slopes.items()
            ],
            np.int64,
        ).reshape(-1, 5)
        self._grids = np.array(
            [(s.low, s.step, s.n_steps) for s in slopes.values()], float
        ).reshape(-1, 3)

    def match(self, table: Table) -> Matches:
        """Find where each term is true and where false.

        A slope is true wherever it applies. A stand-in that is not called on is neither.
        """
        holds, fails = self._matcher.match(table)
        if len(self._stand_ins):
            called_on = holds[self._n_terms :]
            holds[self._stand_ins] &= called_on
            fails[self._stand_ins] &= called_on
        return Matches(holds[: self._n_terms], fails[: self._n_terms])

    def add(self, table: Table, start: Ints, matches: Matches | None = None) -> Ints:
        """Return the totals as classes x rows, given the points that each class starts with."""
        matches = matches or self.match(table)
        totals = start[:, None].repeat(len(table), axis=1)
        _add_rules(*matches, self._rule_points, totals)
        _add_slopes(table.values, matches.holds, self._slope_points, self._grids, totals)
        return totals


# These kernels allocate nothing and take no slices, which makes them quick to compile.


@kernel
def _add_rules(holds: Bits, fails: Bits, points: Ints, totals: Ints) -> None:
    for i in range(len(points)):
        term, label, if_true, if_false = points[i, 0], points[i, 1], points[i, 2], points[i, 3]
        for word in range(holds.shape[1]):
            true, false = holds[term, word], fails[term, word]
            for bit in range(min(64, totals.shape[1] - word * 64)):
                flag = np.uint64(1) << np.uint64(bit)
                amount = (if_true if true & flag else 0) + (if_false if false & flag else 0)
                totals[label, np.uint64(word * 64 + bit)] += amount


@kernel
def _add_slopes(values: Floats, holds: Bits, points: Ints, grids: Floats, totals: Ints) -> None:
    for i in range(len(points)):
        term, label, column = points[i, 0], points[i, 1], points[i, 2]
        first, per_step = points[i, 3], points[i, 4]
        low, step, n_steps = grids[i, 0], grids[i, 1], grids[i, 2]
        for word in range(holds.shape[1]):
            applies = holds[term, word]
            for bit in range(min(64, totals.shape[1] - word * 64)):
                row = np.uint64(word * 64 + bit)
                steps = (values[column, row] - low) / step + STEP_TOLERANCE
                steps = n_steps if steps > n_steps else steps if steps > 0 else 0.0
                amount = first + per_step * np.int32(steps)
                totals[label, row] += amount if applies >> np.uint64(bit) & np.uint64(1) else 0
