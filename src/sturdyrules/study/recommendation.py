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
    # The final model gives the commonest class to a row that no rule matches.
    scores = cells["accuracy_with_fallback" if metric == "accuracy" else metric]
    loss, base_loss = METRICS[metric].loss(scores), METRICS[metric].loss(cells["base_rate"])
    cells = cells.assign(score=scores, loss=loss, gain=base_loss - loss)
    near = NEAR if METRICS[metric].higher_is_better else NEAR_SHARE * base_loss.mean()

    models = [rows for _, rows in cells.groupby(["method", "k", "strategy"], dropna=False)]
    losses = np.array([rows["loss"].mean() for rows in models])
    sizes = np.array([rows["n_conditions"].mean() for rows in models])
    close = np.flatnonzero(losses <= losses.min() + near)
    best = models[min(close, key=lambda i: (sizes[i], losses[i]))]
    method, k, strategy = best[["method", "k", "strategy"]].iloc[0]
    gains = best.groupby(["seed", "fold"])["gain"].mean().dropna().to_numpy()
    has_rules = best["n_conditions"].any()
    return {
        "method": method,
        "settings": {"n_clusters": int(k), "strategy": strategy} if pd.notna(k) else {},
        "score": float(best["score"].mean()),
        "versus_base_rate": _verdict(gains, near, test_to_train) if has_rules else "no better",
    }


def _verdict(gains: Any, near: float, test_to_train: float) -> Verdict:
    """Judge a model by what it gains over the base rate on each split, by a one-sided test."""
    if round(gains.mean(), DIGITS) <= 0:
        return "no better"
    doubtful = corrected_t_test(gains, test_to_train).p / 2 > ALPHA  # False for a single split
    return "unclear" if doubtful or gains.mean() <= near else "better"
