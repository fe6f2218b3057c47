"""Putting the classes' fitted scores together as a Scorecard, calibrated on the rows as given."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from sturdyrules.evaluation.positive import default_positive
from sturdyrules.learners.sturdy.binning import BinnedData
from sturdyrules.learners.sturdy.given_rules import Required
from sturdyrules.learners.sturdy.rounding import POINTS_PER_LOG_ODDS, POINTS_TO_DOUBLE_ODDS, Rounder
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.terms import ClassScore
from sturdyrules.models.scorecard import Rule, Scorecard, Slope
from sturdyrules.tables.table import Examples

SHIFT_PRECISION = 2.0  # of a prior on the calibration, for classes so far apart that rows fix none


def assemble(
    scores: Sequence[ClassScore],
    required: Required,
    data: BinnedData,
    examples: Examples,
    settings: Settings,
) -> Scorecard:
    """`examples` holds the rows of `data`, in their order."""
    # Of two classes, the points count for the one that is looked for.
    totals = np.bincount(data.rows.labels, data.rows.weights, data.n_classes)
    flipped = data.n_classes == 2 and default_positive(examples.target, totals) == 0
    sign = -1 if flipped else 1
    rounder, terms, intercept = Rounder(data, examples), [], [0] * data.n_classes
    for fitted_label, score in enumerate(scores):
        label = 1 - fitted_label if flipped else fitted_label
        intercept[label] = round(sign * score.intercept * POINTS_PER_LOG_ODDS)
        sides = dict(zip(score.terms, score.coefficients * [sign, -sign], strict=True))
        own = required.get(fitted_label, {})
        for term, stated in own.items():
            terms.append(
                rounder.award(stated, term, label, sides.get(term, np.zeros(2)), given=True)
            )
        for term in (score.terms[i] for i in np.argsort(-score.merits, kind="stable")):
            if term not in own:
                awarded = rounder.award(rounder.state(term), term, label, sides[term])
                terms += [awarded] * _has_points(awarded)

    model = Scorecard(
        schema=examples.schema,
        target=examples.target,
        intercept=tuple(intercept),
        rules=tuple(term for term in terms if isinstance(term, Rule)),
        slopes=tuple(term for term in terms if isinstance(term, Slope)),
        points_to_double_odds=POINTS_TO_DOUBLE_ODDS,
        special_values=settings.special_values_by_name(examples.schema),
    )
    return _calibrate(model, data, examples, 0 if flipped else 1) if data.n_classes == 2 else model


def _has_points(term: Rule | Slope) -> bool:
    if isinstance(term, Slope):
        return term.per_step != 0
    return term.points[0].if_true != term.points[0].if_false


def _calibrate(model: Scorecard, data: BinnedData, examples: Examples, label: int) -> Scorecard:
    """Shift a class's points so that it is expected as often as it occurs in the rows as given.

    Rounding and masking both move the mean a little. The fraction of a point becomes an offset.
    """
    log_odds = model.totals(examples)[label] / POINTS_PER_LOG_ODDS
    weights, events, shift = data.rows.weights, examples.labels == label, 0.0
    for _ in range(3):  # Newton's method
        risks = expit(log_odds + shift)
        gradient = weights @ (risks - events) + SHIFT_PRECISION * shift
        shift -= gradient / (weights @ (risks * (1 - risks)) + SHIFT_PRECISION)
    points = float(shift * POINTS_PER_LOG_ODDS)
    intercept, offsets = list(model.intercept), [0.0, 0.0]
    intercept[label] += round(points)
    offsets[label] = round(points - round(points), 1) + 0.0
    return replace(
        model, intercept=tuple(intercept), offsets=tuple(offsets) if any(offsets) else ()
    )
