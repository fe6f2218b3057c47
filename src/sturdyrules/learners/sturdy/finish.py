"""From a fitted card to a Scorecard: whole points, and conditions in the data's own words."""

import math

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.learners.sturdy.card import Card, Splits
from sturdyrules.learners.sturdy.copies import MISSING, Copier
from sturdyrules.learners.sturdy.points import BASE
from sturdyrules.learners.sturdy.splits import Split
from sturdyrules.rules.conditions import Body, Condition, Gap, Interval, OneOf
from sturdyrules.rules.scorecard import Scorecard, ScoredRule
from sturdyrules.tables.table import Examples, Schema

LARGEST = 20


def finish(card: Card, examples: Examples) -> Scorecard:
    grain = max(float(np.abs(card.points[1:]).max()), 1.0) / LARGEST
    for _ in range(3):
        card.refit(grain=grain)
    card.clear(card.points == 0)
    points = np.rint(card.points / grain).astype(np.int64)
    doubling, step = _calibrate(card, math.log(2) / grain)
    if points.shape[2] == 2 and np.argmin(card.copier.pool.class_shares) == 0:
        points = -points[:, :, ::-1]  # the points go to the rarer class: the one looked for
    ranked = sorted(card.rules, key=lambda rule: -card.worth[rule[0]].sum())
    return Scorecard(
        schema=examples.schema,
        target=examples.target,
        base=tuple(points[BASE, 0].tolist()),
        rules=tuple(_rule(card, slot, points[slot], examples.schema) for slot, _ in ranked),
        doubling=doubling,
        doubling_step=step,
    )


def _calibrate(card: Card, doubling: float) -> tuple[float, float]:
    """Find how the worth of a point should change as more rules are undecided.

    Where columns stand in for one another, the rules that are left must count for more. The
    average worth stays as it is: refitting it to the training rows would undo the shrinkage.
    """
    some = slice(None, None, max(1, len(card.draw.labels) // 4000))
    undecided = (card.states[list(card.bodies), some] == 0).sum(axis=0)
    labels, weights = card.draw.labels[some], card.draw.weights[some]
    scores = np.log(card.fit.odds[:, some])
    scores -= scores.max(axis=0)
    n_rules, usual = max(len(card.rules), 1), np.average(undecided, weights=weights)

    def loss(tilt: float) -> float:
        scaled = scores / (1 + tilt * (undecided - usual) / n_rules).astype(np.float32)
        losses = np.log(np.exp(scaled).sum(axis=0)) - scaled[labels, np.arange(len(labels))]
        return float((losses * weights).sum())

    tilt = min([0, -0.15, 0.15, -0.3, 0.3, -0.45, -0.6, -0.75], key=loss)
    step = doubling * tilt / n_rules
    return float(f"{doubling - step * usual:.2g}"), float(f"{step:.1g}") + 0.0


def _rule(card: Card, slot: int, points: Ints, schema: Schema) -> ScoredRule:
    body, states = card.bodies[slot], card.states[slot]
    weights: Floats = card.draw.weights
    true, false = (weights * (states > 0)).sum(), (weights * (states < 0)).sum()
    share = float(true / max(true + false, 1e-12))
    if len(body) == 1 and share > 0.5:  # either side will do, so name the exception
        body, points, share = (body[0].opposite(),), points[::-1], 1 - share
    if_true, if_false = map(tuple, points.tolist())
    return ScoredRule(_wording(body, card.copier, schema), if_true, if_false, round(share, 3))


def _wording(body: Splits, copier: Copier, schema: Schema) -> Body:
    conditions: dict[int, Condition] = {}
    for split in body:
        condition, earlier = _condition(split, copier, schema), conditions.get(split.column)
        if isinstance(condition, Interval) and isinstance(earlier, Interval):
            condition = Interval(condition.column, condition.low, earlier.high)
        conditions[split.column] = condition
    return tuple(conditions.values())


def _condition(split: Split, copier: Copier, schema: Schema) -> Condition:
    position, negated, codes = split
    if position >= len(schema.columns):
        column = schema.columns[copier.informative[position - len(schema.columns)]]
        return Gap(column.name, missing=(MISSING in codes) != negated)
    column = schema.columns[position]
    marks = sorted(float(copier.pool.marks[position][code - 1]) for code in codes if code)
    if column.categories is None:
        return (
            Interval(column.name, low=marks[0]) if negated else Interval(column.name, high=marks[0])
        )
    values = tuple(column.categories[int(mark)] for mark in marks)
    if negated and len(column.categories) - len(values) <= max(len(values), 2):
        return OneOf(column.name, tuple(name for name in column.categories if name not in values))
    return OneOf(column.name, values, negated)
