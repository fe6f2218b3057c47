"""Measure what a model loses when each single column is wholly absent."""

import math
from typing import Any

import numpy as np

from sturdyrules.evaluation.metrics import METRICS, measure
from sturdyrules.models.costs import Costs
from sturdyrules.study.fitted import Fitted
from sturdyrules.tables.table import Examples

MAX_ROWS = 2000  # test rows used, so that the work does not grow as rows x columns x columns


def column_losses(
    fitted: Fitted, rows: Examples, metric: str, costs: Costs | None
) -> list[dict[str, Any]]:
    if len(rows) > MAX_ROWS:
        rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:MAX_ROWS])
    positions = np.arange(len(rows.values))
    cases = np.append(-1, positions)  # first, nothing is lost
    n_batches = math.ceil(len(cases) / fitted.copies_per_call(rows))
    results = []
    for lost in np.array_split(cases, n_batches):
        copies = rows.take(np.tile(np.arange(len(rows)), len(lost)))
        copies = copies.hide(positions[:, None] == np.repeat(lost, len(rows)))
        ((probabilities, _, choices),) = fitted.answer([copies], costs)
        for copy in np.arange(len(copies)).reshape(len(lost), -1):
            part = None if probabilities is None else probabilities[copy]
            found = measure(rows.labels, part, choices[copy], costs, ["accuracy", metric])
            results.append((found["accuracy"], METRICS[metric].loss(found.get(metric, math.nan))))
    (whole_accuracy, whole_loss), *without = results
    return [
        {"column": name, "accuracy": accuracy, "loss": whole_accuracy - accuracy}
        | {"metric_loss": loss - whole_loss}
        for name, (accuracy, loss) in zip(rows.schema.names, without, strict=True)
    ]
