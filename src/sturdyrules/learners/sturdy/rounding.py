"""From fitted coefficients to a scorecard's terms: whole points, in the data's own words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from sturdyrules.arrays import Floats
from sturdyrules.learners.sturdy.binning import MAX_SLOPE_VALUE, BinnedData, Feature, Kind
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
from sturdyrules.models.scorecard.terms import MAX_STEPS, STEP_TOLERANCE
from sturdyrules.tables.table import Column, Table

ROUND_STEPS = 1, 2, 5  # times a power of ten
OUTLIERS = 5
SAMPLE_SIZE = 500  # rows on which a slope's steps are chosen


@dataclass(frozen=True)
class Rounder:
    """`table` holds the rows of `data`, in their order."""

    data: BinnedData
    table: Table
    points_per_log_odds: float

    def state(self, term: Term) -> Rule | Slope:
        """Put a term of the search into the data's own words, as yet without points."""
        columns, features = self.table.schema.columns, self.data.features
        guard = columns[term[-1].feature].name if term[-1].operator == IF_MISSING else None
        splits = term if guard is None else term[:-1]
        if splits[0].operator == SLOPE:
            feature = features[splits[0].feature]
            low, high = feature.centres[[0, -1]].tolist()
            return Slope(columns[feature.column].name, low, high - low, 1, 0, 0, 0, guard)
        tests = [
            _condition(s, features[s.feature], columns[features[s.feature].column]) for s in splits
        ]
        return Rule(_join_intervals(tests), (), 0.0, guard)

    def award(
        self, stated: Rule | Slope, term: Term, label: int, sides: Floats, *, given: bool = False
    ) -> Rule | Slope:
        """Give a class whole points for a term, from its log odds when true and when false."""
        if_true, if_false = (sides * self.points_per_log_odds).tolist()
        if isinstance(stated, Rule):
            points = ClassPoints(label, round(if_true), round(if_false))
            return replace(stated, points=(points,), share=self._share(term))
        position = self.table.schema.position_of[stated.column]
        known = self.data.features[position].codes > 0
        values = self.table.values[position, known]
        # A slope levels off before the last few rows, which are too few to vouch for it.
        n_beyond = min(len(values) // 200, OUTLIERS)
        top = (
            float(np.partition(values, -n_beyond - 1)[-n_beyond - 1])
            if len(values)
            else stated.high
        )
        values = values[:: 1 + len(values) // SAMPLE_SIZE]
        values, rise = values.clip(-MAX_SLOPE_VALUE, MAX_SLOPE_VALUE), if_true - if_false
        values = values if len(values) else np.array([stated.low, stated.high])
        own = [Staircase(stated.low, stated.step, stated.n_steps, round(rise / stated.n_steps))]
        choices = own if given or abs(rise) < 0.5 else list(_staircases(stated, values, rise, top))
        slope = _closest(choices, stated, values, if_false, rise)
        return replace(slope, label=label).measured(values)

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


class Staircase(NamedTuple):
    low: float
    step: float
    n_steps: int
    per_step: int


def _staircases(line: Slope, values: Floats, rise: float, top: float) -> Iterator[Staircase]:
    """Yield the staircases of round numbers that rise about as a line does, up to `top`."""
    span = line.high - line.low
    for step in _round_steps(span / abs(rise), span, _resolution(values)):
        slope = rise * step / span
        lows = {n * to(line.low / step / n) for n in (1, 10) for to in (math.floor, math.ceil)}
        for low, per_step in product(lows, {math.floor(slope), math.ceil(slope)} - {0}):
            most = min(math.floor(top / step + STEP_TOLERANCE) - low, MAX_STEPS)
            n_steps = max(min(round(rise / per_step), most), 1)
            yield Staircase(float(f"{low * step:.15g}"), step, n_steps, per_step)


def _closest(
    choices: Sequence[Staircase], line: Slope, values: Floats, first: float, rise: float
) -> Slope:
    """Choose the staircase that is closest to a line on some values, and easy to count.

    The line runs from `first` points at its low end to `first + rise` at its high end.
    """
    lows, steps, n_steps, per_step = np.array(choices).T[:, :, None]
    wanted = first + rise * np.clip((values - line.low) / (line.high - line.low), 0, 1)
    errors = wanted - per_step * np.clip(
        np.floor((values - lows) / steps + STEP_TOLERANCE), 0, n_steps
    )
    # The ends stay on their own sides of zero, as the search's sign constraints left them.
    climbs = -per_step * n_steps
    starts = np.clip(
        errors.mean(axis=1, keepdims=True).round(), np.minimum(climbs, 0), np.maximum(climbs, 0)
    )
    awkward = np.array(list(map(_awkwardness, choices))) * max(1, (rise / 60) ** 2)
    best = int(np.argmin(((errors - starts) ** 2).mean(axis=1) + awkward))
    return replace(line, **choices[best]._asdict(), start=int(starts[best, 0]))


def _awkwardness(stairs: Staircase) -> float:
    """Return the squared error in points that it would be worth to make a slope easy to count."""
    low, step = (Decimal(str(x)).normalize().as_tuple().digits for x in (stairs.low, stairs.step))
    n_multiplications = (step != (1,)) + (abs(stairs.per_step) > 1)
    return 0.3 * (len(low) + n_multiplications) + 0.04 * max(stairs.n_steps - 20, 0)


def _resolution(values: Floats) -> float:
    """Return 1 for whole numbers, 0.1 for tenths and so on, or 0 for finer than thousandths."""
    return next((10.0**-d for d in range(4) if np.array_equal(values.round(d), values)), 0.0)


def _round_steps(ideal: float, span: float, resolution: float) -> list[float]:
    """List the round steps from a little under the `ideal`, which is worth one point, to a few."""
    smallest = max(0.6 * ideal, resolution)
    exponent = math.floor(math.log10(smallest))
    steps = [
        float(f"{digits}e{e}") for e in range(exponent, exponent + 3) for digits in ROUND_STEPS
    ]
    steps = [
        s for s in steps if s >= smallest and not (resolution and round(s / resolution, 6) % 1)
    ]
    return [step for step in steps if step <= min(25 * smallest, span)] or steps[:1]
