"""Recall by class, shown beside accuracy where the classes are unbalanced.

Accuracy on such a table is high for a model that never finds the rare class.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sturdyrules.evaluation.metrics import is_unbalanced
from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import Column, numbers
from sturdyrules.study.report.comparison import Selector
from sturdyrules.study.report.results import Results

MAX_CLASSES = 10
NOTE = "A class's recall is the share of its test rows that got it."


def is_needed(results: Results, dataset: str) -> bool:
    """Costs call for it too, since they can make a model give one class to nearly every row."""
    has_costs = bool(results.config["datasets"][dataset]["costs"])
    return has_costs or is_unbalanced(results.facts[dataset]["class_counts"])


def by_class(
    results: Results, selectors: Sequence[Selector], mask: str, levels: Sequence[float]
) -> pd.DataFrame:
    """Give recall on one data set, pooled over splits and some levels, as models x classes.

    The rarest class comes first, and only the `MAX_CLASSES` rarest are kept.
    """
    dataset = selectors[0].dataset
    sizes, names = results.facts[dataset]["class_counts"], results.classes(dataset)
    found, tested = np.zeros((2, len(selectors), len(names)))
    for i, selector in enumerate(selectors):
        level, actual, predicted, rows = results.confusion_of[(*selector[1:], mask)].T
        rows = rows * np.isin(level, levels)
        tested[i] = np.bincount(actual.astype(int), rows, len(names))
        found[i] = np.bincount(actual.astype(int), rows * (actual == predicted), len(names))
    rarest = [c for c in np.argsort(sizes, kind="stable") if tested[:, c].all()][:MAX_CLASSES]
    return pd.DataFrame(
        found[:, rarest] / tested[:, rarest],
        index=[selector.model for selector in selectors],
        columns=[names[c] for c in rarest],
    )


def columns(recalls: pd.DataFrame, group: str = "Recall by class, %") -> list[Column]:
    return [
        numbers(name, recalls[name], wording.hundredths, group=group) for name in recalls.columns
    ]


def note(results: Results, dataset: str) -> str:
    n_classes = len(results.classes(dataset))
    if n_classes > MAX_CLASSES:
        return f"{NOTE} These are the {MAX_CLASSES} rarest of {n_classes:,} classes."
    return f"{NOTE} The rarest class comes first."
