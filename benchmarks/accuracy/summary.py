"""Turning the study's result files into the Markdown tables of the manual."""

import json
from pathlib import Path

import pandas as pd

from benchmarks.page import markdown
from sturdyrules.study.home import bundled_tables

VIEWS = {
    ("cells", 0): "Whole",
    ("cells", 0.25): "25% masked",
    ("cells", 0.5): "50% masked",
    ("best-column", 1): "Best column lost",
}


def summarize(results: Path) -> dict[str, str]:
    """Return the page's tables by name. A table with no data set in it is left out."""
    scores = read_scores(results)
    facts = json.loads((results / "run.json").read_text())["datasets"]
    several = scores["dataset"].map(lambda name: len(facts[name]["classes"]) > 2)
    bundled = scores["dataset"].isin(bundled_tables())
    untuned = scores[~bundled]
    layout = {
        "skill": (means, untuned, "skill"),
        "AUC, two classes": (means, scores[~bundled & ~several], "auc"),
        "accuracy, several classes": (means, scores[~bundled & several], "accuracy"),
        "wins": (wins, untuned, "skill"),
        "size and time": (size_and_time, untuned),
        "skill, bundled": (means, scores[bundled], "skill"),
        "accuracy, bundled": (means, scores[bundled], "accuracy"),
    }
    return {
        name: markdown(tabulate(rows, *measure))
        for name, (tabulate, rows, *measure) in layout.items()
        if len(rows)
    }


def read_scores(results: Path) -> pd.DataFrame:
    """Average over the folds, to one row for each data set, method and view. Scores are in %."""
    folds = pd.read_csv(results / "metrics.csv").merge(
        pd.read_csv(results / "times.csv"), on=["dataset", "method", "seed", "fold"]
    )
    folds["view"] = [VIEWS[view] for view in zip(folds["mask"], folds["missing"], strict=True)]
    groups = folds.groupby(["dataset", "method", "view"], sort=False)
    mean = groups[["auc", "accuracy", "log_loss", "base_rate", "n_conditions"]].mean()
    return pd.DataFrame(
        {
            "auc": 100 * mean["auc"],
            "accuracy": 100 * mean["accuracy"],
            "skill": 100 * (1 - mean["log_loss"] / mean["base_rate"]),
            "size": mean["n_conditions"],
            "seconds": groups["fit_seconds"].median(),  # a first fit also loads compiled code
        }
    ).reset_index()


def means(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Give each mean over the data sets, and the furthest that it is behind the best on any one."""
    best = scores.groupby(["dataset", "view"])[measure].transform("max")
    scores = scores.assign(behind=best - scores[measure])
    groups = scores.groupby(["method", "view"], sort=False)
    cells = groups[measure].mean().combine(groups["behind"].max(), "{:.1f} ({:.1f})".format)
    worst = scores.loc[scores.groupby("method")["behind"].idxmax()].set_index("method")
    return cells.unstack(sort=False).assign(**{"Worst table": worst["dataset"]})


def wins(scores: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Count the data sets on which each other method beats the first."""
    by_method = scores.set_index(["method", "view", "dataset"])[measure]
    first, *others = scores["method"].unique()
    counts = {
        other: (by_method[other] > by_method[first]).groupby("view", sort=False).sum()
        for other in others
    }
    return pd.DataFrame(counts).T.astype(str) + f" of {scores['dataset'].nunique()}"


def size_and_time(scores: pd.DataFrame) -> pd.DataFrame:
    """Give sizes, and fit times as multiples of the first method's on the same data set."""
    relative = scores["seconds"] / scores.groupby("dataset")["seconds"].transform("first")
    methods = scores.assign(time=relative).groupby("method", sort=False)
    return pd.DataFrame(
        {
            "Median size": methods["size"].median().map("{:,.0f}".format),
            "Largest": methods["size"].max().map("{:,.0f}".format),
            "Median fit time": methods["time"].median().map("{:.1f}x".format),
            "Longest": methods["time"].max().map("{:.1f}x".format),
        }
    )


def dissertation(results: Path) -> pd.DataFrame:
    """Give the table of docs/cra.md, from the default study."""
    scores = pd.read_csv(results / "metrics.csv").query("strategy == 'ordered'")
    groups = scores.groupby(["missing", "k", "dataset"])
    accuracy = groups["accuracy"].mean()
    columns = {
        "k=1, complete": accuracy[0, 1],
        "k=1, 4 missing": accuracy[4, 1],
        "Best k, 4 missing": accuracy[4].groupby("dataset").max(),
        "k=1 with fallback, 4 missing": groups["accuracy_with_fallback"].mean()[4, 1],
    }
    return pd.DataFrame(columns).map("{:.3f}".format)


def penalties(results: Path) -> pd.DataFrame:
    """Give the table of docs/cpar.md, from the study in penalties.yaml. Counts are for one run."""
    config = json.loads((results / "run.json").read_text())["config"]
    miss_cost = config["datasets"]["penalized"]["costs"]["hypothyroid"]["negative"]
    keys = ["method", "dataset"]
    counts = pd.read_csv(results / "confusion.csv").pivot_table(
        "rows", keys, ["actual", "predicted"], "sum", fill_value=0, sort=False
    ) / len(config["seeds"])
    missed, false_alarms = counts["hypothyroid", "negative"], counts["negative", "hypothyroid"]
    cost = (miss_cost * missed + false_alarms) / counts.sum(axis=1)
    sizes = pd.read_csv(results / "metrics.csv").groupby(keys)["n_conditions"].mean()
    table = pd.DataFrame(
        {
            "Missed cases": missed.map("{:.1f}".format),
            "False alarms": false_alarms.map("{:.1f}".format),
            "Cost per row": cost.map("{:.3f}".format),
            "Conditions in the model": sizes.map("{:,.0f}".format),
        }
    )
    names = {"cpar": "CPAR", "mcpar": "M-CPAR", "thyroid": "", "penalized": ", with penalties"}
    return table.set_axis(
        [names[method] + names[data] for method, data in table.index]
    ).sort_index()
