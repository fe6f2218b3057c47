"""Gather every score into tidy tables, and pick the model to recommend for each data set."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from sturdyrules.errors import InputError
from sturdyrules.evaluation.metrics import METRICS
from sturdyrules.io.spreadsheet import write_csv
from sturdyrules.study.config import Config, parse_config
from sturdyrules.study.fetch import without_secrets
from sturdyrules.study.overview import overview
from sturdyrules.study.recommendation import recommend
from sturdyrules.study.storage import read_json, read_lines, write_json
from sturdyrules.tables.names import as_text

VIEW = ["dataset", "method", "k", "strategy", "mask", "missing"]
MEASURES = [
    *["accuracy", "balanced_accuracy", "unclassified", "n_test", "accuracy_with_fallback"],
    *["log_loss", "mean_cost", "mean_cost_of_likeliest", "rejected", "n_rules", "n_conditions"],
    *["n_distinct_conditions", "mean_rule_length", "chosen_k", "auc", "brier", "base_rate"],
    *["n_train", "held_out"],
]
WHOLE = ["k", "n_rules", "n_conditions", "n_distinct_conditions", "chosen_k"]
COLUMN_LOSS = ["dataset", "method", "seed", "fold", "column", "accuracy", "loss", "metric_loss"]
TIMES = ["dataset", "method", "k", "seed", "fold", "fit_seconds", "predict_seconds"]
SOFTWARE = ["sturdyrules", "snakemake", "numpy", "pandas", "numba", "scikit-learn"]


def run(
    scores: list[str],
    about: list[str],
    metrics: str,
    confusion: str,
    column_loss: str,
    recall: str,
    times: str,
    record: str,
    config: dict[str, Any],
    failures: Sequence[dict[str, str]] = (),
) -> str:
    """Write the result files, and return a summary for the terminal.

    A method in `failures` is left out of that data set on every split, so that all means are over
    the same splits.
    """
    study = parse_config(config)
    facts = dict(zip(study.datasets, (read_json(path, dict) for path in about), strict=True))
    failed = {(failure["dataset"], failure["method"]) for failure in failures}
    records = [line for path in scores for line in read_lines(path, dict)]
    records = [line for line in records if (line["dataset"], line["method"]) not in failed]

    def table(mark: str, columns: list[str]) -> pd.DataFrame:
        frame = pd.DataFrame([line for line in records if mark in line], columns=columns)
        return frame.astype({name: "Int64" for name in WHOLE if name in columns})

    cells = table("mask", [*VIEW, "seed", "fold", *MEASURES, "confusion"])
    cells = cells.astype(dict.fromkeys(METRICS, float))
    if (cells["missing"] % 1 == 0).all():
        cells = cells.astype({"missing": int})
    base_rates = pd.DataFrame(cells["base_rate"].tolist(), dtype=float)
    cells["base_rate"] = float("nan")
    for name in study.datasets:
        own = cells["dataset"] == name
        if not own.any():
            raise InputError(f'every method failed on data set "{name}"')
        cells.loc[own, "base_rate"] = base_rates.loc[own, study.metric_for(name)]
        facts[name] |= _conclusions(study, name, facts[name], cells[own])
        facts[name]["base_rate"] = base_rates[own].mean().dropna().to_dict()

    counts = _confusion(cells, facts)
    write_csv(metrics, cells.drop(columns="confusion"))
    write_csv(confusion, counts)
    write_csv(recall, recalls := _recall(counts))
    write_csv(column_loss, table("column", COLUMN_LOSS))
    write_csv(times, table("predict_seconds", TIMES).round(6))
    versions = {"python": platform.python_version()} | {name: version(name) for name in SOFTWARE}
    shown = _shareable(study)
    write_json(
        record,
        {
            "config": shown.model_dump(),
            "config_file": shown.as_file(),
            "versions": versions,
            "datasets": facts,
            "failures": failures,
        },
    )
    return f"{overview(cells, recalls, facts, failed)}\n{metrics!s:32} every score"


def _shareable(study: Config) -> Config:
    """Copy the config as the report may show it."""
    shown = study.model_copy(deep=True)
    for dataset in shown.datasets.values():
        for sources in (dataset.source, dataset.test):
            sources[:] = map(without_secrets, sources)
    return shown


def _conclusions(
    study: Config, name: str, facts: dict[str, Any], cells: pd.DataFrame
) -> dict[str, Any]:
    metric, dataset = study.metric_for(name), study.datasets[name]
    if metric == "auc" and cells["auc"].isna().all():
        raise InputError(f'data set "{name}" has no AUC to rank by; choose another "metric"')
    splits = cells.drop_duplicates(["seed", "fold"])
    ratio = float(splits["n_test"].mean() / splits["n_train"].mean())
    scheme = study.scheme_for(name)
    if scheme == "auto":
        scheme = "holdout" if splits["held_out"].isna().all() else "leave_one_group_out"
    ours = cells["method"].isin([method.name for method in study.methods if method.learner])
    return {
        "metric": metric,
        "split": {
            "scheme": "time" if dataset.time else scheme,
            "n_splits": len(splits),
            "test_to_train": ratio,
            "group": facts.get("group"),
            "description": _describe_split(study, name, scheme, facts, len(splits)),
        },
        "recommended": recommend(cells[ours], metric, ratio),
    }


def _describe_split(
    study: Config, name: str, scheme: str, facts: dict[str, Any], n_splits: int
) -> str:
    settings, time = study.split_settings(name), study.datasets[name].time
    share, folds = settings.get("test_share", 0), settings.get("folds")
    together = facts.get("kept_together", "")
    repeats = f", {len(study.seeds)} times" if len(study.seeds) > 1 else ""
    if scheme == "test":
        how = "The test rows are a fixed table."
    elif scheme == "leave_one_group_out":
        how = f'Each of the {n_splits} values of "{facts["group"]}" is left out in turn.'
        together = ""
    elif time:
        tested = f"Each of {folds} periods" if folds else f"The latest {share:.0%} of the rows"
        how = f'{tested}, by "{time}", is tested after training on the rows before it.'
        together = together and f"{together} Later rows of a group seen in training are not tested."
    elif folds:
        how = f"The rows are cross-validated in {folds} folds{repeats}."
    else:
        units = "groups, at least one," if together else "rows"
        how = f"A random {share:.0%} of the {units} is held out for testing{repeats}."
    masked = ""
    if mask := settings.get("training_mask"):
        extent = ", ".join(mask["columns"]) or f"level {mask['level']:g}"
        masked = f"The training rows are masked too ({mask['kind']}: {extent})."
    return " ".join(filter(None, [how, together, masked]))


def _confusion(cells: pd.DataFrame, facts: dict[str, Any]) -> pd.DataFrame:
    """Add the counts up over the splits. No class was given where `predicted` is empty."""
    long = cells[[*VIEW, "confusion"]].explode("confusion", ignore_index=True)
    long[["actual", "predicted", "rows"]] = long.pop("confusion").tolist()
    grouped = long.groupby([*VIEW, "actual", "predicted"], dropna=False, sort=False, as_index=False)
    table = grouped[["rows"]].sum()
    names = {dataset: [*map(as_text, about["classes"]), ""] for dataset, about in facts.items()}
    for side in ("actual", "predicted"):
        table[side] = [names[d][i] for d, i in zip(table["dataset"], table[side], strict=True)]
    return table


def _recall(counts: pd.DataFrame) -> pd.DataFrame:
    counts = counts.assign(recall=counts["rows"] * (counts["actual"] == counts["predicted"]))
    grouped = counts.groupby([*VIEW, "actual"], dropna=False, sort=False, as_index=False)
    table = grouped[["recall", "rows"]].sum().rename(columns={"actual": "class"})
    return table.assign(recall=table["recall"] / table["rows"])
