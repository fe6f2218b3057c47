"""Score one model on the masked copies of a split's test rows, and keep its predictions."""

import re
from collections.abc import Sequence
from time import perf_counter
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sturdyrules.arrays import Ints
from sturdyrules.evaluation.metrics import measure
from sturdyrules.evaluation.samples import Sample
from sturdyrules.files import atomic
from sturdyrules.models.costs import REJECTED, Costs, CostsByName, make_costs
from sturdyrules.models.rule_list import RuleList, Strategy
from sturdyrules.study.baselines import Majority
from sturdyrules.study.column_loss import column_losses
from sturdyrules.study.fitted import Answers, Fitted, identify, read_fitted
from sturdyrules.study.storage import read_examples, read_json, read_sample, write_lines
from sturdyrules.tables.names import as_text
from sturdyrules.tables.table import Examples


def run(
    model: str,
    train: str,
    test: str,
    masked: Sequence[str],
    scores: str,
    predictions: str,
    views: Sequence[tuple[str, float]],
    cell: dict[str, str],
    metric: str,
    costs: CostsByName | None,
    reject_cost: float | None,
    timing: str | None = None,
) -> None:
    """`views` gives the mask and level of each file in `masked`."""
    fitted, training = read_fitted(model), read_examples(train)
    samples = [read_sample(path) for path in masked]
    tables = [sample.examples for sample in samples]
    cost_matrix = make_costs(tables[0].target, costs, reject_cost)

    in_grid = re.fullmatch(r"k\d+", cell["model"]) is not None
    who = identify(cell["dataset"], cell["seed"], "cra" if in_grid else cell["model"])
    variants: dict[str | None, Fitted] = {None: fitted}
    if isinstance(rules := fitted.model, RuleList):
        who["k" if in_grid else "chosen_k"] = rules.n_clusters
        if in_grid:
            variants = {
                s: fitted._replace(model=rules.with_strategy(s)) for s in get_args(Strategy)
            }
    start = perf_counter()
    answers = {
        strategy: variant.answer(tables, cost_matrix) for strategy, variant in variants.items()
    }
    times = {"predict_seconds": (perf_counter() - start) / (len(tables) * len(variants))}

    shared = who | fitted.size() | _about_split(training, samples[0], cost_matrix)
    records, parts = [], []
    for i, (mask, level) in enumerate(views):
        for strategy in variants:
            view = {"mask": mask, "missing": float(level), "strategy": strategy}
            answer = answers[strategy][i]
            records.append(
                shared | view | score(answer, tables[i], cost_matrix, fall_back=not in_grid)
            )
            parts.append(_predictions(view, samples[i], answer, fall_back=not in_grid))
    if not in_grid:
        losses = column_losses(fitted, read_examples(test), metric, cost_matrix)
        records += [who | loss for loss in losses]
    write_lines(scores, [*records, who | times | (read_json(timing, dict) if timing else {})])
    with atomic(predictions) as scratch:
        pq.write_table(pa.concat_tables(parts), scratch, compression="zstd")


def score(
    answers: Answers, rows: Examples, costs: Costs | None, *, fall_back: bool
) -> dict[str, Any]:
    """Measure a prediction. Without `fall_back`, a row that no rule matches counts as wrong."""
    probabilities, matched, choices = answers
    labels, given = rows.labels, _given(answers, fall_back)
    measures = measure(labels, probabilities, given)
    if costs:
        measures["mean_cost"] = costs.incurred(labels, choices).mean()
        if probabilities is not None:
            likeliest = probabilities.argmax(axis=1)
            measures["mean_cost_of_likeliest"] = costs.incurred(labels, likeliest).mean()
    measures["accuracy_with_fallback"] = np.mean(choices == labels)
    measures["rejected"] = np.mean(choices == REJECTED)
    pairs, counts = np.unique_counts(labels * (rows.n_classes + 1) + given + 1)
    actual, predicted = np.divmod(pairs, rows.n_classes + 1)
    return {name: float(value) for name, value in measures.items()} | {
        "unclassified": int(np.count_nonzero(~matched)),
        "n_test": len(rows),
        "confusion": np.column_stack([actual, predicted - 1, counts]).tolist(),
    }


def _given(answers: Answers, fall_back: bool) -> Ints:
    return answers.choices if fall_back else np.where(answers.matched, answers.choices, REJECTED)


def _about_split(training: Examples, test: Sample, costs: Costs | None) -> dict[str, Any]:
    """Describe the split, with the scores of always giving the training rows' class shares."""
    constant = Fitted(Majority().learn(training), training.target)
    ((probabilities, _, choices),) = constant.answer([test.examples], costs)
    about = {
        "n_train": len(training),
        "base_rate": measure(test.examples.labels, probabilities, choices, costs),
    }
    if test.group_labels and test.groups is not None:
        about["held_out"] = test.group_labels[test.groups[0]]
    return about


def _predictions(view: dict[str, Any], test: Sample, answers: Answers, fall_back: bool) -> pa.Table:
    names = [as_text(label) for label in test.examples.target.classes]
    classes, given = pa.array(names), _given(answers, fall_back)
    columns = {
        "mask": pa.repeat(view["mask"], len(test)),
        "missing": pa.repeat(view["missing"], len(test)),
        "strategy": pa.repeat(pa.scalar(view["strategy"], pa.string()), len(test)),
        "row": test.positions,
        "actual": classes.take(test.examples.labels),
        "predicted": classes.take(pa.array(given, mask=given == REJECTED)),
    }
    if answers.probabilities is not None:
        by_class = zip(names, answers.probabilities.T, strict=True)
        columns |= {f"probability_{name}": values for name, values in by_class}
    return pa.table(columns)
