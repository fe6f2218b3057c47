"""Putting the classes' fitted scores together as a Scorecard, calibrated on the rows as given."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from sturdyrules.evaluation.positive import default_positive
from sturdyrules.learners.sturdy.binning import BinnedData
from sturdyrules.learners.sturdy.given_rules import Required
from sturdyrules.learners.sturdy.rounding import Rounder
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.terms import ClassScore
from sturdyrules.models.scorecard import Rule, Scorecard, Slope
from sturdyrules.tables.table import Examples

SCALES = 20, 50, 100, 200, 500, 1000  # points that double the odds; finer only for a user's slope
SHIFT_PRECISION = 2.0  # of a prior on the calibration, for classes so far apart that rows fix none


def assemble(
    scores: Sequence[ClassScore],
    required: Required,
    data: BinnedData,
    examples: Examples,
    settings: Settings,
    points_for: int | None = None,
) -> Scorecard:
    """`examples` holds the rows of `data`, in their order.

    Of two classes, the points count for `points_for`, or else for the one that is looked for.
    """
    if data.n_classes == 2 and points_for is None:
        totals = np.bincount(data.rows.labels, data.rows.counts, 2)
        points_for = default_positive(examples.target, totals)
    sign = -1 if data.n_classes == 2 and points_for == 0 else 1
    scale = next((s for s in SCALES if _slopes_fit(scores, required, s)), SCALES[-1])
    rounder = Rounder(data, examples, scale / math.log(2))

    terms, intercept = list[Rule | Slope](), [0] * data.n_classes
    for fitted_label, score in enumerate(scores):
        label = fitted_label if sign > 0 else 1 - fitted_label
        intercept[label] = round(sign * score.intercept * rounder.points_per_log_odds)
        sides = dict(zip(score.terms, score.coefficients * [sign, -sign], strict=True))
        own = required.get(fitted_label, {})
        for term, stated in own.items():
            unused = np.zeros(2)
            terms.append(rounder.award(stated, term, label, sides.get(term, unused), given=True))
        for term in (score.terms[i] for i in np.argsort(-score.merits, kind="stable")):
            if term not in own:
                awarded = rounder.award(rounder.state(term), term, label, sides[term])
                terms += [awarded] * _has_points(awarded)

    model = Scorecard(
        schema=examples.schema,
        target=examples.target,
        intercept=tuple(intercept),
        rules=_merge(term for term in terms if isinstance(term, Rule)),
        slopes=tuple(term for term in terms if isinstance(term, Slope)),
        points_to_double_odds=scale,
    )
    used = {examples.schema.names[position] for position in model.columns_used}
    codes = settings.special_values_by_name(examples.schema)
    model = replace(model, special_values={name: codes[name] for name in codes if name in used})
    return _calibrate(model, data, examples, int(sign > 0)) if data.n_classes == 2 else model


def _slopes_fit(scores: Sequence[ClassScore], required: Required, scale: int) -> bool:
    """Tell whether whole points for each step come close to the fit of every given slope."""
    unit = math.log(2) / scale
    for label, score in enumerate(scores):
        for term, rise in zip(score.terms, score.coefficients.sum(axis=1), strict=True):
            if isinstance(slope := required.get(label, {}).get(term), Slope):
                error = math.remainder(rise, unit * slope.n_steps)
                if abs(error) > max(abs(rise) / 4, 0.35):
                    return False
    return True


def _has_points(term: Rule | Slope) -> bool:
    if isinstance(term, Slope):
        return term.per_step != 0
    return term.points[0].if_true != term.points[0].if_false


def _merge(rules: Iterable[Rule]) -> tuple[Rule, ...]:
    """Make one rule of those that give different classes points for the same conditions."""
    merged: dict[object, Rule] = {}
    for rule in rules:
        first = merged.setdefault(key := (rule.conditions, rule.if_missing), rule)
        if first is not rule:
            points = {p.label: p for p in first.points}
            (new,) = rule.points
            old = points.get(new.label, replace(new, if_true=0, if_false=0))
            points[new.label] = replace(
                new, if_true=old.if_true + new.if_true, if_false=old.if_false + new.if_false
            )
            merged[key] = replace(first, points=tuple(points.values()))
    return tuple(merged.values())


def _calibrate(model: Scorecard, data: BinnedData, examples: Examples, label: int) -> Scorecard:
    """Shift a class's start so that it is expected as often as it occurs in the rows as given.

    Rounding and masking both move the mean a little.
    """
    unit = math.log(2) / model.points_to_double_odds
    log_odds = model.totals(examples)[label] * unit
    weights, events, shift = data.rows.weights, examples.labels == label, 0.0
    for _ in range(3):  # Newton's method
        risks = expit(log_odds + shift)
        gradient = weights @ (risks - events) + SHIFT_PRECISION * shift
        shift -= gradient / (weights @ (risks * (1 - risks)) + SHIFT_PRECISION)
    intercept = list(model.intercept)
    intercept[label] += round(float(shift / unit))
    return replace(model, intercept=tuple(intercept))
