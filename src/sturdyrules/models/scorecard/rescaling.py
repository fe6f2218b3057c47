"""Restating a scorecard's points: for the other class, or on a credit scale."""

import math
from collections.abc import Iterator
from numbers import Real

from msgspec.structs import replace

from sturdyrules.errors import InputError
from sturdyrules.models.conditions import Interval
from sturdyrules.models.costs import find_class
from sturdyrules.models.scorecard.model import Scorecard
from sturdyrules.models.scorecard.terms import MAX_POINTS, ClassPoints, Rule, Slope, Term


def rescale(
    model: Scorecard,
    points_for: object = None,
    score: float | None = None,
    odds: float | None = None,
    points_to_double_odds: float | None = None,
) -> Scorecard:
    """Return the model with its points counting for a class, or multiplied and shifted.

    A total of `score` then stands for `odds` to 1 in favour of the class `points_for`. Points stay
    whole, so each term moves by up to half a point unless the factor is a whole number.
    """
    if (score is None) != (odds is None):
        raise InputError("give both the score and the odds that it stands for, such as 600 and 50")
    if score is not None and points_for is None:
        raise InputError("say which class the points count for; on a credit scale, the good one")
    _check("the score", score, -100_000, 100_000)
    _check("the odds", odds, 1e-9, 1e9)
    _check("the points to double the odds", points_to_double_odds, 1, 1000)
    if points_for is not None:
        if len(model.intercept) > 2:
            raise InputError("with more than two classes, each class has points of its own")
        model = _counting_for(model, find_class(model.target, points_for))
    scale = float(points_to_double_odds or model.points_to_double_odds)
    factor = scale / model.points_to_double_odds
    starts, offsets = [factor * start for start in model.intercept], factor * model.class_offsets
    if score is not None and odds is not None:
        own, even_total = find_class(model.target, points_for), score - scale * math.log2(odds)
        starts[own] += even_total + offsets[own] - offsets[1 - own]
        offsets[own], offsets[1 - own] = -even_total, 0
    terms = [scaled for term in model.terms for scaled in _multiplied(term, factor)]
    model = replace(
        _with_terms(model, terms),
        intercept=tuple(map(round, starts)),
        offsets=tuple((offsets.round(4) + 0.0).tolist()) if offsets.any() else (),
        points_to_double_odds=scale,
        undecided_step=round(model.undecided_step * factor, 10),
    )
    if max(abs(points) for _, points in model.all_points) > MAX_POINTS:
        raise InputError(f"on that scale a term would have more than {MAX_POINTS:,} points")
    return model


def _counting_for(model: Scorecard, label: int) -> Scorecard:
    terms = [term.for_class(label, {label: 1, 1 - label: -1}) for term in model.terms]
    start = model.intercept[label] - model.intercept[1 - label]
    return replace(_with_terms(model, terms), intercept=(0, start) if label else (start, 0))


def _multiplied(term: Term, factor: float) -> Iterator[Term]:
    if isinstance(term, Rule):
        points = (
            ClassPoints(p.label, round(factor * p.if_true), round(factor * p.if_false))
            for p in term.points
        )
        yield replace(term, points=tuple(points))
        return
    # Rounding `per_step` alone would add up to a large error, so rules correct it along the way.
    exact = [round(factor * (term.start + i * term.per_step)) for i in range(term.n_steps + 1)]
    per_step = round(factor * term.per_step)
    yield replace(term, start=exact[0], per_step=per_step)
    for i in range(1, term.n_steps + 1):
        if correction := exact[i] - exact[i - 1] - per_step:
            above, share = Interval(term.column, term.threshold(i)), 1 - i / (term.n_steps + 1)
            given = ClassPoints(term.label, correction, 0)
            yield Rule((above,), (given,), round(share, 3), term.if_missing)


def _with_terms(model: Scorecard, terms: list[Term]) -> Scorecard:
    rules = tuple(term for term in terms if isinstance(term, Rule))
    return replace(model, rules=rules, slopes=tuple(t for t in terms if isinstance(t, Slope)))


def _check(name: str, value: object, low: float, high: float) -> None:
    if value is not None and not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
