"""Choosing the model to recommend for a data set, and checking it against the base rate."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from sturdyrules.evaluation.metrics import METRICS
from sturdyrules.evaluation.statistics import ALPHA, DIGITS, corrected_t_test

Verdict = Literal["better", "unclear", "no better"]

# Among the models this near the best, the smallest is recommended.
NEAR = 0.005  # of accuracy or AUC
NEAR_SHARE = 0.01  # of the base rate's log loss, Brier score or cost, which have no fixed scale


def judged(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows of one data set's metrics.csv that rank its methods.

    They are those of its first mask, at the levels that mask something, if any do.
    """
    cells = cells[cells["mask"] == cells["mask"].iloc[0]]
    return cells[(cells["missing"] > 0) | (cells["missing"].max() == 0)]


def recommend(cells: pd.DataFrame, metric: str, test_to_train: float) -> dict[str, Any] | None:
    """Pick a model, given our learners' rows of one data set's metrics.csv."""
    if cells.empty:
        return None
    cells = judged(cells)
    models = [rows for _, rows in cells.groupby(["method", "k", "strategy"], dropna=False)]
    scores = np.array([_scores(rows, metric).mean() for rows in models])
    sizes = np.array([rows["n_conditions"].mean() for rows in models])
    losses = METRICS[metric].loss(scores)
    close = np.flatnonzero(losses <= losses.min() + _near(cells, metric))
    in_grid = [rows["k"].notna().any() for rows in models]  # at k=1 it ties with plain PRISM
    best = min(close, key=lambda i: (sizes[i], round(losses[i], DIGITS), in_grid[i]))
    method, k, strategy = models[best][["method", "k", "strategy"]].iloc[0]
    return {
        "method": method,
        "settings": {"n_clusters": int(k), "strategy": strategy} if pd.notna(k) else {},
        "score": float(scores[best]),
        "versus_base_rate": versus_base_rate(models[best], metric, test_to_train),
    }


def versus_base_rate(cells: pd.DataFrame, metric: str, test_to_train: float) -> Verdict:
    """Judge one model by a one-sided test, given its rows of one data set's metrics.csv."""
    cells, loss = judged(cells), METRICS[metric].loss
    gains = loss(cells["base_rate"]) - loss(_scores(cells, metric))
    by_split = gains.groupby([cells["seed"], cells["fold"]]).mean().dropna()
    if not round(by_split.mean(), DIGITS) > 0 or (cells["n_conditions"].astype(float) == 0).all():
        return "no better"
    doubtful = corrected_t_test(by_split, test_to_train).p / 2 > ALPHA  # False for a single split
    return "unclear" if doubtful or by_split.mean() <= _near(cells, metric) else "better"


def _scores(cells: pd.DataFrame, metric: str) -> "pd.Series[float]":
    # The final model gives the commonest class to a row that no rule matches.
    return cells["accuracy_with_fallback" if metric == "accuracy" else metric]


def _near(cells: pd.DataFrame, metric: str) -> float:
    return NEAR if METRICS[metric].higher_is_better else NEAR_SHARE * cells["base_rate"].mean()
