"""Gather every score into tidy tables, and pick the model to recommend for each data set."""

import platform
from importlib.metadata import version
from typing import Any

import pandas as pd

from sturdyrules.io.spreadsheet import write_csv
from sturdyrules.study.storage import read_json, read_lines, write_json
from sturdyrules.tables.names import as_text

CELL = ["dataset", "method", "k", "strategy", "mask", "missing", "seed", "fold"]
MEASURES = [
    *["accuracy", "balanced_accuracy", "unclassified", "n_test", "accuracy_with_fallback"],
    *["log_loss", "mean_cost", "mean_cost_of_likeliest", "rejected", "n_rules", "n_conditions"],
    *["n_distinct_conditions", "mean_rule_length", "chosen_k"],
]
WHOLE = ["k", "n_rules", "n_conditions", "n_distinct_conditions", "chosen_k"]
SOFTWARE = ["sturdyrules", "snakemake", "numpy", "pandas", "numba", "scikit-learn"]
NEAR = 0.005  # among models this close to the best, the smallest is recommended


def run(
    scores: list[str],
    about: list[str],
    metrics: str,
    confusion: str,
    column_loss: str,
    record: str,
    config: dict[str, Any],
) -> str:
    facts = dict(zip(config["datasets"], (read_json(path, dict) for path in about), strict=True))
    records = [line for path in scores for line in read_lines(path, dict)]
    cells = pd.DataFrame([line for line in records if "column" not in line])
    cells = cells.reindex(columns=[*CELL, *MEASURES, "confusion"])
    cells = cells.astype(dict.fromkeys(WHOLE, "Int64"))
    if (cells["missing"] % 1 == 0).all():
        cells = cells.astype({"missing": int})
    losses = [line for line in records if "column" in line]
    columns = ["dataset", "method", "seed", "fold", "column", "accuracy", "loss"]

    for name, group in cells.groupby("dataset"):
        facts[name]["recommended"] = recommend(group)
    write_csv(metrics, cells.drop(columns="confusion"))
    write_csv(confusion, _confusion(cells, facts))
    write_csv(column_loss, pd.DataFrame(losses, columns=columns))
    versions = {"python": platform.python_version()} | {name: version(name) for name in SOFTWARE}
    write_json(record, {"config": config, "versions": versions, "datasets": facts})
    return _overview(cells)


def recommend(cells: pd.DataFrame) -> dict[str, Any] | None:
    """Pick the readable model of least cost, or least error, over all that was hidden."""
    readable = cells[cells["n_rules"].notna()]
    if readable.empty:
        return None
    loss = readable["mean_cost"].fillna(1 - readable["accuracy_with_fallback"])
    models = readable.assign(loss=loss).groupby(["method", "k", "strategy"], dropna=False)
    means = models[["loss", "n_conditions"]].mean()
    method, k, strategy = means[means["loss"] <= means["loss"].min() + NEAR][
        "n_conditions"
    ].idxmin()
    settings = {"n_clusters": int(k), "strategy": strategy} if pd.notna(k) else {}
    return {"method": method, "settings": settings}


def _confusion(cells: pd.DataFrame, facts: dict[str, Any]) -> pd.DataFrame:
    """Add the counts up over the splits. No class was given where `predicted` is empty."""
    keys = CELL[:-2]
    long = cells[[*keys, "confusion"]].explode("confusion", ignore_index=True)
    long[["actual", "predicted", "rows"]] = long.pop("confusion").tolist()
    grouped = long.groupby([*keys, "actual", "predicted"], dropna=False, sort=False, as_index=False)
    table = grouped[["rows"]].sum()
    names = {dataset: [*map(as_text, about["classes"]), ""] for dataset, about in facts.items()}
    for side in ("actual", "predicted"):
        table[side] = [names[d][i] for d, i in zip(table["dataset"], table[side], strict=True)]
    return table


def _overview(cells: pd.DataFrame) -> str:
    """Tabulate accuracy at the lowest and highest level of the first mask, for the terminal."""
    mask = cells["mask"].iloc[0]
    cells = cells[(cells["mask"] == mask) & (cells["strategy"] != "unordered")]
    low, high = cells["missing"].min(), cells["missing"].max()
    means = cells.pivot_table("accuracy", ["dataset", "method", cells["k"].fillna(0)], "missing")
    table: dict[str, dict[str, str]] = {method: {} for method in cells["method"]}
    for (dataset, method), by_k in means.groupby(["dataset", "method"]):
        best = by_k.loc[by_k[high].idxmax()]
        table[str(method)][str(dataset)] = " / ".join(f"{best[m]:.3f}" for m in sorted({low, high}))
    frame = pd.DataFrame(table).T.reindex(columns=cells["dataset"].unique())
    if cells["k"].nunique() > 1:
        frame = frame.rename(index={"cra": f"cra, best k at {high:g}"})
    levels = " / ".join(f"{level:g}" for level in sorted({low, high}))
    return f"Accuracy with {levels} missing ({mask}):\n\n{frame.to_string()}\n"
