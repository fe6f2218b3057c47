"""Score one model on one masked copy of the test rows."""

import re
from typing import Any, get_args

import numpy as np

from sturdyrules.models.costs import REJECTED, Costs, CostsByName, make_costs
from sturdyrules.models.model import Model, Prediction
from sturdyrules.models.rule_list import RuleList, Strategy
from sturdyrules.study.fitted import identify, read_fitted
from sturdyrules.study.storage import read_examples, write_lines
from sturdyrules.tables.table import Examples


def run(
    model: str,
    masked: str,
    scores: str,
    cell: dict[str, str],
    costs: CostsByName | None,
    reject_cost: float | None,
) -> None:
    fitted, rows = read_fitted(model), read_examples(masked)
    prices = make_costs(rows.target, costs, reject_cost)
    in_grid = re.fullmatch(r"k\d+", cell["model"]) is not None
    record = identify(cell["dataset"], cell["seed"], "cra" if in_grid else cell["model"])
    record |= {"mask": cell["mask"], "missing": float(cell["missing"])}
    if isinstance(fitted, Model):
        record |= size(fitted)
    if isinstance(fitted, RuleList):
        record["k" if in_grid else "chosen_k"] = fitted.n_clusters
    if isinstance(fitted, RuleList) and in_grid:
        records = [
            record
            | {"strategy": strategy}
            | score(fitted.with_strategy(strategy).predict(rows), rows, prices, fall_back=False)
            for strategy in get_args(Strategy)
        ]
    else:
        records = [record | score(fitted.predict(rows), rows, prices, fall_back=True)]
    write_lines(scores, records)


def size(model: Model) -> dict[str, Any]:
    lengths = [len(body) for body in model.bodies]
    return {
        "n_rules": len(lengths),
        "n_conditions": model.n_conditions,
        "n_distinct_conditions": len(set().union(*model.bodies)),
        "mean_rule_length": sum(lengths) / max(len(lengths), 1),
    }


def score(
    prediction: Prediction, rows: Examples, costs: Costs | None, *, fall_back: bool
) -> dict[str, Any]:
    """Measure a prediction. Without `fall_back`, a row that no rule matches counts as wrong."""
    probabilities, matched, choices = prediction
    labels, measures = rows.labels, {}
    if costs:
        choices = costs.decide(probabilities)
        measures["mean_cost"] = costs.incurred(labels, choices).mean()
        measures["mean_cost_of_likeliest"] = costs.incurred(labels, probabilities.argmax(1)).mean()
    answers = choices if fall_back else np.where(matched, choices, REJECTED)
    right, counts = answers == labels, rows.class_counts
    recalls = np.bincount(labels, right, rows.n_classes)[counts > 0] / counts[counts > 0]
    measures |= {
        "accuracy": right.mean(),
        "balanced_accuracy": recalls.mean(),
        "accuracy_with_fallback": np.mean(choices == labels),
        "log_loss": -np.log(np.maximum(probabilities[np.arange(len(rows)), labels], 1e-15)).mean(),
        "rejected": np.mean(choices == REJECTED),
    }
    pairs, times = np.unique(labels * (rows.n_classes + 1) + answers + 1, return_counts=True)
    actual, predicted = np.divmod(pairs, rows.n_classes + 1)
    return {name: float(value) for name, value in measures.items()} | {
        "unclassified": int(np.count_nonzero(~matched)),
        "n_test": len(rows),
        "confusion": np.column_stack([actual, predicted - 1, times]).tolist(),
    }
