"""What is timed: each subject prepares, untimed, and returns its steps in order."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import pandas as pd

from benchmarks.speed import peers
from sturdyrules import load, read_table
from sturdyrules.registry import LEARNERS, resolve

EXPLAINED_ROWS = 10_000


def learner(name: str, X: pd.DataFrame, y: Any, folder: Path) -> peers.Steps:
    model = resolve(LEARNERS[name].estimator)(**({"n_clusters": 7} if name == "cra" else {}))
    row, some, path = X[:1], X[:EXPLAINED_ROWS], folder / "model.json"
    steps: peers.Steps = {
        "fit": lambda: model.fit(X, y),
        "predict": lambda: model.predict(X),
        "predict one": lambda: model.predict(row),
        "explain": lambda: model.explain(some),
        "save, load": lambda: (model.save(path), load(path)),
    }
    if name in ("sturdy", "prism", "cra"):
        steps["sql, pmml"] = lambda: (model.to_sql("rows"), model.to_pmml())
    return steps


def reader(read: Any, X: pd.DataFrame, y: Any, folder: Path) -> peers.Steps:
    return {"read": partial(read, _write(X, y, folder))}


def command_line(X: pd.DataFrame, y: Any, folder: Path) -> peers.Steps:
    data, model, out = _write(X, y, folder), folder / "model.json", folder / "out.csv"
    return {
        "fit": lambda: _run("fit", data, "--target", "class", "-o", model),
        "predict": lambda: _run("predict", model, data, "-o", out),
    }


def workflow(X: pd.DataFrame, y: Any, folder: Path) -> peers.Steps:
    data, runs = _write(X, y, folder), []

    def first() -> None:
        runs.append(Path(mkdtemp(dir=folder)))
        (runs[-1] / "config.yaml").write_text("{methods: [sturdy, cra], k: [7], seeds: [0]}")
        again()

    def again() -> None:
        _run("study", data, "--target", "class", "--directory", runs[-1])

    return {"study": first, "study again": again}


def _write(X: pd.DataFrame, y: Any, folder: Path) -> Path:
    X.assign(**{"class": y}).to_csv(path := folder / "table.csv", index=False)
    return path


def _run(*arguments: Any) -> None:
    subprocess.run(
        [sys.executable, "-m", "sturdyrules", *arguments], check=True, capture_output=True
    )


SUBJECTS: dict[str, Any] = {
    **{name: partial(learner, name) for name in LEARNERS},
    **peers.installed(),
    "read_table": partial(reader, read_table),
    "pandas": partial(reader, pd.read_csv),
    "cli": command_line,
    "workflow": workflow,
}
