"""The reasons for a scorecard's predictions: the columns of `explain`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sturdyrules.arrays import Flags, Ints
from sturdyrules.models.conditions import quote
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.matching import Matcher, NoValue, unpack
from sturdyrules.models.model import join_flagged
from sturdyrules.models.scorecard.what_if import WhatIf
from sturdyrules.tables.table import Table

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard

N_REASONS = 3
N_LISTED = 5  # columns in "rules", before the rest are summed
LEAST_STAKE = 1e-6  # so that a term that was never true in training still names its column


class Explainer:
    def __init__(self, model: "Scorecard") -> None:
        self._model, self._what_if = model, WhatIf(model)
        self._names = model.contributions.columns
        place = {name: j for j, name in enumerate(self._names)}
        self._tests = np.zeros((len(model.terms), len(place)))  # terms x columns
        self._spreads = np.zeros((len(model.intercept), len(model.terms)))
        for i, term in enumerate(model.terms):
            self._tests[i, [place[name] for name in term.columns]] = 1
            self._spreads[list(term.spreads), i] = list(term.spreads.values())
        self._has_points = np.array([term.has_points for term in model.terms], bool)
        switches = [[] if t.if_missing is None else [NoValue(t.if_missing)] for t in model.terms]
        self._called_on = Matcher(model.schema, switches, model.special_values)
        self._starts = np.zeros(len(model.intercept), np.int64)
        for label, (start, _) in model.by_class.items():
            self._starts[label] = start

    def explain(self, table: Table) -> dict[str, Sequence[Any]]:
        model, rows = self._model, np.arange(len(table))
        choices = model.predict(table).choices
        totals = model.totals(table) + model.class_offsets[:, None]
        first = totals.argmax(axis=0)
        highest = totals[first, rows]
        totals[first, rows] = -np.inf
        second = totals.argmax(axis=0)
        lead = highest - totals[second, rows]
        labels = np.where(choices == REJECTED, first, choices)  # whose points are given
        if len(totals) == 2:
            labels[:] = model.points_for
        points = model.contributions.of(table, labels)
        order = np.argsort(-np.abs(points), axis=0, kind="stable")
        ranked = np.take_along_axis(points, order, axis=0)
        missing = np.isnan(table.values[model.columns_used])
        waiting = self._waiting(table, missing)
        return {
            **self._top_reasons(order, ranked),
            "total": (self._starts[labels] + points.sum(axis=0)).tolist(),
            "lead": (lead.round(10) if any(model.offsets) else lead.astype(np.int64)).tolist(),
            "could_change": self._what_if.could_change(table, choices).tolist(),
            "worth_getting": self._worth_getting(waiting, missing, first, second),
            "rules": self._points_text(table, self._starts[labels], order, ranked),
            "undecided": self._undecided(table, waiting),
        }

    def _top_reasons(self, order: Ints, ranked: Ints) -> dict[str, list[Any]]:
        names = np.array([*self._names, ""], dtype=object)
        top, points = np.zeros((2, N_REASONS, order.shape[1]), np.int64)
        top[: len(order)], points[: len(order)] = order[:N_REASONS], ranked[:N_REASONS]
        reasons = {}
        for rank, (columns, own) in enumerate(zip(top, points, strict=True), 1):
            reasons[f"reason_{rank}"] = names[np.where(own, columns, -1)].tolist()
            reasons[f"reason_{rank}_points"] = own.tolist()
        return reasons

    def _points_text(self, table: Table, starts: Ints, order: Ints, ranked: Ints) -> list[str]:
        """Write out each row's sum, as in "glucose = 130: +9; 2 other columns: -1; start: -14"."""
        columns = [self._model.column(name) for name in self._names]
        names, blanks = [quote(name) for name in self._names], self._model.scored_blanks
        cells = np.take_along_axis(table.values[self._model.columns_used], order[:N_LISTED], axis=0)

        def cell_text(j: int, cell: float) -> str:
            if cell != cell:
                return f"{names[j]} is {'blank' if self._names[j] in blanks else 'missing'}"
            categories = columns[j].categories
            return f"{names[j]} = {quote(categories[int(cell)]) if categories else f'{cell:.10g}'}"

        listed = (array[:N_LISTED].T.tolist() for array in (order, cells, ranked))
        rest = np.count_nonzero(ranked[N_LISTED:], axis=0), ranked[N_LISTED:].sum(axis=0), starts
        texts = []
        for *top, n_others, others, start in zip(*listed, *(a.tolist() for a in rest), strict=True):
            parts = [f"{cell_text(j, cell)}: {n:+}" for j, cell, n in zip(*top, strict=True) if n]
            if n_others:
                parts.append(f"{n_others} other column{'s' * (n_others > 1)}: {others:+}")
            texts.append("; ".join([*parts, f"start: {start:+}"]))
        return texts

    def _waiting(self, table: Table, missing: Flags) -> Flags:
        """Flag, as terms x rows, the terms whose points a missing value could change."""
        open_ = self._called_on.match(table).holds & ~self._model.adder.match(table).fails
        return unpack(open_, len(table)) & (self._tests @ missing > 0) & self._has_points[:, None]

    def _worth_getting(
        self, waiting: Flags, missing: Flags, first: Ints, second: Ints
    ) -> list[str]:
        """Name the missing column that should move the lead of one class over the next the most.

        A waiting term's stake is the standard deviation of what it would add to that lead. It is
        divided among the missing columns that the term waits for.
        """
        stakes = abs(self._spreads[first] - self._spreads[second]).T + LEAST_STAKE
        stakes *= waiting / np.maximum(self._tests @ missing, 1)
        by_column = np.vstack([np.zeros(len(first)), self._tests.T @ stakes * missing])
        names = np.array(["", *self._names], dtype=object)
        return list(names[by_column.round(9).argmax(axis=0)])

    def _undecided(self, table: Table, waiting: Flags) -> list[str]:
        """List the undecided rules by their numbers in `rules_`."""
        undecided = waiting & ~unpack(self._model.adder.match(table).holds, len(table))
        numbers = join_flagged([str(i) for i in range(1, len(waiting) + 1)], undecided, ", ")
        return [text and f"rule{'s' * (',' in text)} {text}" for text in numbers]
