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
        return _add(
            table.values, *matches, start, self._rule_points, self._slope_points, self._grids
        )


@kernel
def _add(
    values: Floats,
    holds: Bits,
    fails: Bits,
    start: Ints,
    rule_points: Ints,
    slope_points: Ints,
    grids: Floats,
) -> Ints:
    totals = np.empty((len(start), values.shape[1]), np.int64)
    for label in range(len(start)):
        totals[label] = start[label]
    for term, label, if_true, if_false in rule_points:
        if if_true:
            _add_where(holds[term], if_true, totals[label])
        if if_false:
            _add_where(fails[term], if_false, totals[label])
    for slope, (term, label, column, first, per_step) in enumerate(slope_points):
        low, step, n_steps = grids[slope]
        for word in range(holds.shape[1]):
            rows = slice(word * 64, word * 64 + 64)
            cells, sums, flags = values[column][rows], totals[label][rows], holds[term, word]
            for bit in range(len(cells)):
                steps = (cells[bit] - low) / step + STEP_TOLERANCE
                steps = min(steps, n_steps) if steps > 0 else 0.0
                points = first + per_step * np.int32(steps)
                sums[bit] += points if flags >> np.uint64(bit) & np.uint64(1) else 0
    return totals


@kernel
def _add_where(bits: Bits, amount: int, sums: Ints) -> None:
    for word in range(len(bits)):
        chunk, flags = sums[word * 64 : word * 64 + 64], bits[word]
        for bit in range(len(chunk)):
            chunk[bit] += amount if flags >> np.uint64(bit) & np.uint64(1) else 0
