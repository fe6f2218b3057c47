"""What a study prints when it ends: a table of scores, and which model to use."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from sturdyrules.evaluation.metrics import METRICS, is_unbalanced
from sturdyrules.study.recommendation import judged

VERDICTS = {
    "better": "",
    "unclear": " It is not clearly better than always giving the base rate.",
    "no better": " It is no better than always giving the base rate.",
}


def overview(
    scores: pd.DataFrame, recalls: pd.DataFrame, facts: dict[str, Any], failed: set[tuple[str, str]]
) -> str:
    """`scores` and `recalls` are metrics.csv and recall.csv, and `facts` is by data set."""
    columns, advice = {}, []
    for name, about in facts.items():
        headings, column = _column(scores[scores["dataset"] == name], about)
        columns[name, *headings] = column
        advice += [
            f"{name}: {line}" for line in _advice(recalls[recalls["dataset"] == name], about)
        ]
    advice += [f"{name}: {method} failed, and is left out." for name, method in sorted(failed)]
    return "\n".join([pd.DataFrame(columns).fillna("").to_string(), "", *advice, ""])


def _column(scores: pd.DataFrame, about: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
    """Give headings, and each method's score at the lowest and highest level of the first mask."""
    metric = about["metric"]
    own = scores[(scores["mask"] == scores["mask"].iloc[0]) & (scores["strategy"] != "unordered")]
    levels = sorted({own["missing"].min(), own["missing"].max()})
    keys = ["method", own["k"].fillna(0), "missing"]
    means = own.groupby(keys, sort=False)[metric].mean().unstack(sort=False)[levels]
    column = {}
    for method, by_k in means.groupby("method", sort=False):
        best = by_k.iloc[METRICS[metric].loss(by_k[levels[-1]]).to_numpy().argmin()]
        label = f"{method}, best k" if len(by_k) > 1 else str(method)
        column[label] = " / ".join("-" if pd.isna(x) else f"{x:.3f}" for x in best)
    column["(base rate)"] = f"{about['base_rate'][metric]:.3f}"
    masked = " / ".join(f"{level:g}" for level in levels)
    return [METRICS[metric].label, f"{masked} missing"], column


def _advice(recalls: pd.DataFrame, about: dict[str, Any]) -> Iterator[str]:
    if best := about["recommended"]:
        metric, verdict = about["metric"], VERDICTS[best["versus_base_rate"]]
        settings = "".join(f", {key}={value}" for key, value in best["settings"].items())
        yield f"the best readable model is {best['method']}{settings}.{verdict}"
        label, found = _least_recall(recalls, best)
        if is_unbalanced(about["class_counts"]) and (metric == "accuracy" or found < 0.5):
            could_help = found < 0.5 and metric != "mean_cost"
            remedy = " To find more, use its probabilities or give costs." * could_help
            yield f'its answers find {found:.1%} of the class "{label}".{remedy}'
    if about.get("kept_together") or about["split"]["scheme"] not in ("holdout", "kfold"):
        yield about["split"]["description"]


def _least_recall(recalls: pd.DataFrame, best: dict[str, Any]) -> tuple[str, float]:
    """Name the class that the recommended model serves worst, which its accuracy may hide."""
    own = judged(recalls[recalls["method"] == best["method"]])
    if grid := best["settings"]:
        own = own[(own["k"] == grid["n_clusters"]) & (own["strategy"] == grid["strategy"])]
    by_class = own.groupby("class")["recall"].mean()
    return str(by_class.idxmin()), by_class.min()
