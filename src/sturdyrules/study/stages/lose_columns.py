"""Measure what a model loses when each single column is wholly absent."""

import math

import numpy as np

from sturdyrules.evaluation.metrics import METRICS, measure
from sturdyrules.models.costs import CostsByName, make_costs
from sturdyrules.study.fitted import identify, read_fitted
from sturdyrules.study.storage import read_examples, write_lines

MAX_ROWS = 2000  # test rows used, so that the work does not grow as rows x columns x columns


def run(
    model: str,
    test: str,
    scores: str,
    cell: dict[str, str],
    metric: str = "log_loss",
    costs: CostsByName | None = None,
    reject_cost: float | None = None,
) -> None:
    fitted, rows = read_fitted(model), read_examples(test)
    cost_matrix = make_costs(rows.target, costs, reject_cost)
    if len(rows) > MAX_ROWS:
        rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:MAX_ROWS])
    positions = np.arange(len(rows.values))
    cases = np.append(-1, positions)  # first, nothing is lost
    n_batches = math.ceil(len(cases) / fitted.copies_per_call(rows))
    results = []
    for lost in np.array_split(cases, n_batches):
        copies = rows.take(np.tile(np.arange(len(rows)), len(lost)))
        copies = copies.hide(positions[:, None] == np.repeat(lost, len(rows)))
        ((probabilities, _, choices),) = fitted.answer([copies], cost_matrix)
        for copy in np.arange(len(copies)).reshape(len(lost), -1):
            part = None if probabilities is None else probabilities[copy]
            found = measure(rows.labels, part, choices[copy], cost_matrix, ["accuracy", metric])
            results.append((found["accuracy"], METRICS[metric].loss(found.get(metric, math.nan))))
    (whole_accuracy, whole_loss), *without = results
    who = identify(cell["dataset"], cell["seed"], cell["model"])
    records = [
        who
        | {"column": name, "accuracy": accuracy, "loss": whole_accuracy - accuracy}
        | {"metric_loss": loss - whole_loss}
        for name, (accuracy, loss) in zip(rows.schema.names, without, strict=True)
    ]
    write_lines(scores, records)
