"""From a fitted card to a Scorecard: whole points, and conditions in the data's own words."""

import math

import numpy as np

from sturdyrules.arrays import Ints
from sturdyrules.learners.sturdy.card import Card
from sturdyrules.learners.sturdy.copies import MISSING, Copier
from sturdyrules.learners.sturdy.points import BASE
from sturdyrules.learners.sturdy.splits import COLUMN, UNUSED
from sturdyrules.models.conditions import Body, Condition, Interval, Missing, OneOf, none_of
from sturdyrules.models.scorecard import ClassPoints, Rule, Scorecard
from sturdyrules.tables.table import Examples, Schema

LARGEST = 20  # about the most points that a rule gives
TILTS = (0, -0.15, 0.15, -0.3, 0.3, -0.45, 0.45, -0.6, 0.6, -0.75, 0.75)


def finish(card: Card, examples: Examples) -> Scorecard:
    grain = max(float(np.abs(card.points[BASE + 1 :]).max()), 1.0) / LARGEST
    for _ in range(3):
        card.refit(grain=grain)
    card.tidy()
    points = np.rint(card.points / grain).astype(np.int64)
    doubling, step = _calibrate(card, math.log(2) / grain)
    if points.shape[2] == 2 and np.argmin(card.copier.pool.class_shares) == 0:
        points = -points[:, :, ::-1]  # the points go to the rarer class: the one looked for
    ranked = sorted(card.slots, key=lambda slot: -card.worth[slot].sum())
    return Scorecard(
        schema=examples.schema,
        target=examples.target,
        intercept=tuple(points[BASE, 0].tolist()),
        rules=tuple(_rule(card, slot, points[slot], examples.schema) for slot in ranked),
        points_to_double_odds=doubling,
        undecided_step=step,
    )


def _calibrate(card: Card, doubling: float) -> tuple[float, float]:
    """Find how the worth of a point should change as more rules are undecided.

    The average worth stays as it is: refitting it to the training rows would undo the shrinkage.
    """
    some = slice(None, None, max(1, len(card.fit.labels) // 3000))
    undecided = (card.rules.states[card.slots, some] == 0).sum(axis=0)
    labels, weights = card.copies.labels[some], card.copies.weights[some]
    scores = np.log(card.fit.odds[:, some]) / card.fit.scales[card.copies.bands[some]]
    scores = (scores - scores.max(axis=0)).astype(np.float32)
    n_rules, usual = max(len(card.slots), 1), np.average(undecided, weights=weights)

    def loss(tilt: float) -> float:
        scaled = scores / (1 + tilt * (undecided - usual) / n_rules).astype(np.float32)
        losses = np.log(np.exp(scaled).sum(axis=0)) - scaled[labels, np.arange(len(labels))]
        return float((losses * weights).sum())

    step = doubling * min(TILTS, key=loss) / n_rules
    return float(f"{doubling - step * usual:.3g}"), float(f"{step:.2g}") + 0.0


def _rule(card: Card, slot: int, points: Ints, schema: Schema) -> Rule:
    splits = [split for split in sorted(card.bodies[slot].tolist()) if split[COLUMN] != UNUSED]
    true, false = ((card.fit.weights * (card.rules.states[slot] == side)).sum() for side in (1, -1))
    share = float(true / max(true + false, 1e-12))
    given = tuple(ClassPoints(k, *sides) for k, sides in enumerate(points.T.tolist()) if any(sides))
    return Rule(_wording(splits, card.copier, schema), given, round(share, 3))


def _wording(splits: list[list[int]], copier: Copier, schema: Schema) -> Body:
    conditions: dict[int, Condition] = {}
    for split in splits:
        condition, earlier = _condition(split, copier, schema), conditions.get(split[COLUMN])
        if isinstance(condition, Interval) and isinstance(earlier, Interval):
            condition = Interval(condition.column, condition.low, earlier.high)
        conditions[split[COLUMN]] = condition
    return tuple(conditions.values())


def _condition(split: list[int], copier: Copier, schema: Schema) -> Condition:
    position, negated, *codes = split
    if position >= len(schema.columns):
        column = schema.columns[copier.informative[position - len(schema.columns)]]
        return Missing(column.name, missing=(MISSING in codes) != negated)
    column = schema.columns[position]
    marks = sorted(float(copier.pool.marks[position][code - 1]) for code in codes if code)
    if column.categories is None:
        return Interval(column.name, *((marks[0], None) if negated else (None, marks[0])))
    values = tuple(column.categories[int(mark)] for mark in marks)
    return none_of(column, values) if negated else OneOf(column.name, values)
