"""Fitting and predicting from Python."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd

import sturdyrules
from benchmarks.speed import weka
from benchmarks.speed.tables import complete_categories, generate, labelled
from benchmarks.speed.timing import (
    best,
    best_in_turns,
    duration,
    in_new_process,
    peak_memory,
    two_digits,
)


def lightgbm() -> Any:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=100, n_jobs=1, verbose=-1)


LEARNERS = {
    "Sturdy rules": sturdyrules.SturdyRulesClassifier,
    "PRISM": sturdyrules.PrismClassifier,
    "CRA, k=7": partial(sturdyrules.CRAClassifier, n_clusters=7),
    "CPAR": sturdyrules.CPARClassifier,
    "M-CPAR": sturdyrules.MCPARClassifier,
    "ProDTU": sturdyrules.ProDTUClassifier,
    "LightGBM": lightgbm,
}
FAMILIES = {  # Weka's learners, of which the fastest counts, and ours of the same kind
    ("Prism",): ["PRISM", "CRA, k=7"],
    ("JRip", "PART"): ["Sturdy rules", "CPAR", "M-CPAR"],
    ("J48",): ["ProDTU"],
}
MOST_ROWS_FOR_PRISM = 100_000  # a million would take minutes


def fit(names: Sequence[str]) -> pd.DataFrame:
    """Fit each learner on each table, beside Weka's learners of the same kind."""
    tables = {Path(name).name: labelled(name) for name in names}
    rows = {"Rows": [f"{len(X):,}" for X, _ in tables.values()] + [""]}
    for peers, learners in FAMILIES.items():
        prepare = complete_categories if "Prism" in peers else pd.DataFrame
        inputs = [(prepare(X), y) for X, y in tables.values()]
        theirs = []
        if weka.JAR.exists():
            theirs = [min(weka.fit_time(peer, X, y) for peer in peers) for X, y in inputs]
            rows[f"**Weka's {' or '.join(peers)}**"] = [*map(duration, theirs), ""]
        for name in learners:
            ours = [best(partial(_warmed_up(name, X, y).fit, X, y)) for X, y in inputs]
            ratio = two_digits(geometric_mean(np.divide(theirs, ours))) if theirs else ""
            rows[name] = [*map(duration, ours), ratio]
    return pd.DataFrame.from_dict(rows, "index", columns=[*tables, "Times as fast as Weka"])


def large(n_rows: int) -> pd.DataFrame:
    """Fit on a large table, and predict as many other rows."""
    names = [name for name in LEARNERS if name != "PRISM" or n_rows <= MOST_ROWS_FOR_PRISM]
    return pd.DataFrame([in_new_process(_large, name, n_rows) for name in names], names)


def _large(name: str, n_rows: int) -> dict[str, str]:
    X, y = generate(2 * n_rows, 10)
    model = _warmed_up(name, X, y)
    return {
        "Fit": duration(best(lambda: model.fit(X[:n_rows], y[:n_rows]))),
        "Predict": duration(best(lambda: model.predict(X[n_rows:]))),
        "Peak memory": peak_memory(),
    }


def one_row() -> pd.DataFrame:
    """Predict a single row of the thyroid table."""
    X, y = labelled("thyroid")
    models = {name: make().fit(X, y) for name, make in LEARNERS.items()}
    calls = {name: partial(model.predict, X[:1]) for name, model in models.items()}
    module: dict[str, Any] = {}
    exec(models["Sturdy rules"].to_python(), module)
    calls["Sturdy rules, exported as Python"] = partial(module["predict"], X.iloc[0].to_dict())
    seconds = pd.Series(best_in_turns(calls, 100))
    ratios = (seconds["LightGBM"] / seconds).map(two_digits)
    return pd.DataFrame({"Time": seconds.map(duration), "Times as fast as LightGBM": ratios})


def wide_row() -> pd.DataFrame:
    """Predict a single row with a model that uses two of its columns. The others are constant."""
    X, y = generate(500, 4)
    calls = {}
    for width in (20, 2000):
        wide = X[["x2", "x3"]].join(pd.DataFrame(np.zeros((len(X), width - 2))).add_prefix("pad"))
        model = sturdyrules.SturdyRulesClassifier().fit(wide, y)
        assert len(model.model_.columns_used) == 2
        calls[f"{width:,} columns"] = partial(model.predict, wide[:1])
    times = best_in_turns(calls, 100)
    return pd.Series(times, name="Time").map(duration).to_frame()


def _warmed_up(name: str, X: pd.DataFrame, y: pd.Series) -> Any:
    """Make a learner whose kernels are compiled and loaded."""
    some = np.random.default_rng(0).permutation(len(X))[:1000]
    model = LEARNERS[name]().fit(X.iloc[some], y.iloc[some])
    model.predict(X.iloc[some])
    return model
