"""Predicting rows that a model was not fitted on, as they are and with values masked."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.evaluation.intervals import Design
from sturdyrules.evaluation.masks import mask_per_row
from sturdyrules.evaluation.samples import Sample, align_classes
from sturdyrules.evaluation.splits import folds
from sturdyrules.models.costs import Costs
from sturdyrules.models.model import Model
from sturdyrules.tables.table import Examples

MASKED_SHARES = (0.25, 0.5)
MASKED_ROWS = 5000
MAX_DRAWS = 20
N_FOLDS = 4
MIN_ROWS = 20
ENOUGH_ROWS = 200  # held out and not of the commonest class; no more folds are fitted after that


class Predicted(NamedTuple):
    probabilities: Floats  # shape (n_rows, n_classes)
    choices: Ints  # shape (n_rows,)


class Predictions(NamedTuple):
    labels: Ints  # shape (n_rows,)
    design: Design
    n_columns: int
    by_level: dict[int, list[Predicted]]  # by values masked in each row; one for each draw
    folds: Ints  # shape (n_rows,); rows with one number were predicted by one model


def predict_sample(model: Model, sample: Sample) -> Predictions:
    """Predict some rows with one model."""
    rng = np.random.default_rng(0)
    return _pool([(sample, _predict_masked(model, sample, model.costs, _n_draws(sample), rng))])


def cross_validate(
    fit: Callable[[Sample], Model],
    sample: Sample,
    costs: Costs | None = None,
    advance: Callable[[], Any] = lambda: None,
) -> Predictions:
    """Refit without a quarter of the rows and predict those, then other quarters if they were few.

    `costs` are applied here, since a fold's training rows may lack a class that they name.
    `advance` is called after each fit.
    """
    if len(sample) < MIN_ROWS:
        raise InputError(f"that takes {MIN_ROWS} rows")
    if sample.groups is not None and np.ptp(sample.groups) == 0:
        raise InputError("all rows are of one group")
    rng, labels = np.random.default_rng(0), sample.examples.labels
    fold_of = folds(labels, N_FOLDS, rng, sample.groups)
    uncommon = labels != sample.examples.class_counts.argmax()
    # Many rows of a few hospitals tell little about another one, so groups are counted.
    units = np.arange(len(sample)) if sample.groups is None else sample.groups
    parts = []
    for fold in np.unique(fold_of):
        train, test = sample.divide(
            np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        )
        parts.append((test, _predict_masked(fit(train), test, costs, _n_draws(sample), rng)))
        advance()
        if len(np.unique(units[uncommon & (fold_of <= fold)])) >= ENOUGH_ROWS:
            break
    return _pool(parts)


def _predict_masked(
    model: Model, sample: Sample, costs: Costs | None, n_draws: int, rng: np.random.Generator
) -> dict[int, list[Predicted]]:
    def predict(table: Examples) -> Predicted:
        probabilities, _, choices = model.predict(table)
        aligned, choices = align_classes(probabilities, choices, model.target, table.target)
        assert aligned is not None
        return Predicted(aligned, costs.decide(aligned) if costs else choices)

    rows = sample.examples
    found = {0: [predict(rows)]}
    for count in sorted({round(share * len(rows.values)) for share in MASKED_SHARES} - {0}):
        masks = (mask_per_row(rows.values.shape, count, rng) for _ in range(n_draws))
        found[count] = [predict(rows.hide(mask)) for mask in masks]
    return found


def _n_draws(sample: Sample) -> int:
    """Mask a small table several times, or the luck of one mask would outweigh what it takes."""
    return int(np.clip(MASKED_ROWS // len(sample), 1, MAX_DRAWS))


def _pool(parts: list[tuple[Sample, dict[int, list[Predicted]]]]) -> Predictions:
    samples, levels = zip(*parts, strict=True)
    labels = np.concatenate([sample.examples.labels for sample in samples])
    weights = np.concatenate([s.arrays.get("weights", np.ones(len(s))) for s in samples])
    groups = np.concatenate([s.arrays.get("groups", s.positions) for s in samples])
    if not weights.any():
        raise InputError("every row to be scored has the weight 0")
    by_level = {
        count: [_joined(draw) for draw in zip(*(part[count] for part in levels), strict=True)]
        for count in levels[0]
    }
    n_columns = len(samples[0].examples.values)
    fold_of = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    return Predictions(labels, Design(weights, groups), n_columns, by_level, fold_of)


def _joined(parts: Sequence[Predicted]) -> Predicted:
    probabilities, choices = zip(*parts, strict=True)
    return Predicted(np.concatenate(probabilities), np.concatenate(choices))
