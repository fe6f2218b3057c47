"""From fitted coefficients to a scorecard's terms: whole points, in the data's own words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from sturdyrules.arrays import Floats
from sturdyrules.learners.sturdy.binning import BinnedData, Feature, Kind
from sturdyrules.learners.sturdy.terms import (
    AT_LEAST,
    IF_MISSING,
    IN,
    SLOPE,
    Split,
    Term,
    decide,
    pack,
)
from sturdyrules.models.conditions import Blank, Body, Condition, Interval, OneOf, Special, none_of
from sturdyrules.models.scorecard import ClassPoints, Rule, Slope
from sturdyrules.tables.table import Column, Table

POINTS_TO_DOUBLE_ODDS = 10
POINTS_PER_LOG_ODDS = POINTS_TO_DOUBLE_ODDS / math.log(2)
ROUND_STEPS = 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8  # times a power of ten
SAMPLE_SIZE = 2000  # rows on which a rule's share is counted, and a slope's steps are chosen


@dataclass(frozen=True)
class Rounder:
    """`table` holds the rows of `data`, in their order."""

    data: BinnedData
    table: Table

    def state(self, term: Term) -> Rule | Slope:
        """Put a term of the search into the data's own words, as yet without points."""
        columns, features = self.table.schema.columns, self.data.features
        guard = columns[term[-1].feature].name if term[-1].operator == IF_MISSING else None
        splits = term if guard is None else term[:-1]
        if splits[0].operator == SLOPE:
            feature = features[splits[0].feature]
            low, high = (float(feature.centres[code - 1]) for code in (splits[0].a, splits[0].b))
            return Slope(columns[feature.column].name, low, high - low, 1, 0, 0, 0, guard)
        tests = [
            _condition(s, features[s.feature], columns[features[s.feature].column]) for s in splits
        ]
        return Rule(_join_intervals(tests), (), 0.0, guard)

    def award(
        self, stated: Rule | Slope, term: Term, label: int, sides: Floats, *, given: bool = False
    ) -> Rule | Slope:
        """Give a class whole points for a term, from its log odds when true and when false."""
        if_true, if_false = (sides * POINTS_PER_LOG_ODDS).tolist()
        if isinstance(stated, Rule):
            points = ClassPoints(label, round(if_true), round(if_false))
            return replace(stated, points=(points,), share=self._share(term))
        position = self.table.schema.position_of[stated.column]
        known = self.data.features[position].codes > 0
        values = self.table.values[position, known][:: 1 + int(known.sum()) // SAMPLE_SIZE]
        rise = if_true - if_false
        per_step = round(rise / stated.n_steps)
        if given and (
            not len(values) or abs(per_step * stated.n_steps - rise) <= max(abs(rise) / 4, 1)
        ):
            start = round(if_false + (rise - per_step * stated.n_steps) / 2)
            return replace(stated, label=label, start=start, per_step=per_step)
        return replace(_fit_steps(stated, values, if_false, rise), label=label)

    def _share(self, term: Term) -> float:
        """Return how often a rule is true, among the training rows that decide it."""
        body = [split for split in term if split.operator != IF_MISSING]
        codes = np.array([self.data.features[split.feature].codes for split in body])
        states = np.empty(codes.shape[1], np.int8)
        decide(pack([tuple(s._replace(feature=i) for i, s in enumerate(body))])[0], codes, states)
        weights = self.data.rows.weights
        return float(f"{weights @ (states > 0) / max(weights @ (states != 0), 1e-12):.3g}")


def _condition(split: Split, feature: Feature, column: Column) -> Condition:
    name, above = column.name, split.operator == AT_LEAST
    if feature.kind == Kind.BLANK:
        return Blank(name)
    if feature.kind == Kind.INDICATOR:
        return Special(name, float(feature.values[0]))
    if column.categories is None:
        threshold = float(feature.values[split.a - 2])
        return Interval(name, low=threshold) if above else Interval(name, high=threshold)
    if feature.kind == Kind.ORDINAL:
        first = int(feature.values[split.a - 2])
        values = column.categories[first:] if above else column.categories[:first]
        return OneOf(name, values, ordered=len(column.categories) > 2)
    codes = sorted(code for code in (split.a, split.b, split.c) if code)
    values = tuple(column.categories[int(feature.values[code - 1])] for code in codes)
    if split.operator == IN:
        return OneOf(name, values)
    all_common = len(feature.values) == len(column.categories)  # else the rare would be named
    return none_of(column, values) if all_common else OneOf(name, values, negated=True)


def _join_intervals(conditions: list[Condition]) -> Body:
    """Join a lower and an upper bound on one column, which the search lists in that order."""
    body = conditions[:1]
    for test in conditions[1:]:
        last = body[-1]
        if isinstance(last, Interval) and isinstance(test, Interval) and last.column == test.column:
            body[-1] = Interval(test.column, last.low, test.high)
        else:
            body.append(test)
    return tuple(body)


def _fit_steps(slope: Slope, values: Floats, first: float, rise: float) -> Slope:
    """Choose the staircase of round numbers that is closest, on some values, to a straight line.

    The line runs from `first` points at the slope's low end to `first + rise` at its high end.
    """
    if abs(rise) < 0.5:
        return replace(slope, start=round(first + rise / 2), per_step=0)
    span = slope.high - slope.low
    wanted = first + rise * np.clip((values - slope.low) / span, 0, 1)
    resolution = _resolution(values)

    def staircases() -> Iterator[tuple[float, Slope]]:
        for step in _round_steps(span / abs(rise), span, resolution):
            grid = 10.0 ** math.floor(math.log10(step))
            low = float(f"{round(slope.low / grid) * grid:.15g}")
            n_steps = min(max(round((slope.high - low) / step), 1), 1000)
            per_step = round(rise * step / span) or int(math.copysign(1, rise))
            climbed = per_step * np.clip(np.floor((values - low) / step + 1e-9), 0, n_steps)
            # The ends stay on their own sides of zero, as the search's sign constraints left them.
            start = sorted([0, round(float(np.mean(wanted - climbed))), -per_step * n_steps])[1]
            error = float(np.mean((start + climbed - wanted) ** 2)) + 0.1 * (abs(per_step) > 1)
            yield (
                error,
                replace(slope, low=low, step=step, n_steps=n_steps, start=start, per_step=per_step),
            )

    return min(staircases(), key=lambda pair: pair[0])[1]


def _resolution(values: Floats) -> float:
    """Return 1 for whole numbers, 0.1 for tenths and so on, or 0 for finer than thousandths."""
    return next((10.0**-d for d in range(4) if np.array_equal(values.round(d), values)), 0.0)


def _round_steps(ideal: float, span: float, resolution: float) -> list[float]:
    """List the round steps from a little under the `ideal`, which is worth one point, to a few."""
    smallest = max(0.7 * ideal, resolution)
    exponent = math.floor(math.log10(smallest))
    steps = [float(f"{digits}e{e}") for e in (exponent, exponent + 1) for digits in ROUND_STEPS]
    steps = [
        s for s in steps if s >= smallest and not (resolution and round(s / resolution, 6) % 1)
    ]
    return [step for step in steps if step <= min(5 * smallest, span)] or steps[:1]
