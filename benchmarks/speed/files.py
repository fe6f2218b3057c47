"""Reading files, and whole commands."""

import os
import resource
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.speed.tables import generate, mixed
from benchmarks.speed.timing import (
    best_in_turns,
    duration,
    in_new_process,
    once,
    peak_memory,
    two_digits,
)
from sturdyrules import read_table
from sturdyrules.study.home import HOME, bundled_tables


def reading(n_rows: int = 300_000) -> pd.DataFrame:
    """Read CSV files, beside pandas."""
    tables = {"Numbers and words": mixed(n_rows), "Numbers alone": generate(n_rows, 15)[0]}
    rows = {}
    with TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(path := Path(folder, "table.csv"), index=False)
            calls = {"ours": partial(read_table, path), "theirs": partial(pd.read_csv, path)}
            ours, theirs = best_in_turns(calls).values()
            rows[name] = duration(ours), duration(theirs), two_digits(theirs / ours)
    columns = ["`read_table`", "`pandas.read_csv`", "Times as fast"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns)


def commands(n_rows: int = 1_000_000) -> pd.DataFrame:
    """Run commands on the thyroid table, starting with no compiled kernels."""
    thyroid = bundled_tables()["thyroid"]
    header, *lines = thyroid.read_text().splitlines(keepends=True)
    with TemporaryDirectory() as folder:
        with Path(folder, "many.csv").open("w") as many:
            many.write(header)
            many.writelines(lines[row % len(lines)] for row in range(n_rows))
        fit = ["fit", thyroid, "--target", "class", "-o", "model.json"]
        predict = ["predict", "model.json", "-o", "predictions.csv"]
        runs = {
            "The first `fit` after installing": fit,
            "A later `fit`": fit,
            "`predict`": [*predict, thyroid],
            f"`predict` on {n_rows:,} rows": [*predict, "many.csv"],
        }
        return pd.DataFrame([in_new_process(_measure, folder, run) for run in runs.values()], runs)


def study() -> pd.DataFrame:
    """Run the default study on all cores, and then again with nothing to do."""
    with TemporaryDirectory() as folder:
        shutil.copy(HOME / "config.yaml", folder)
        run = partial(_run, folder, ["study"])
        times = [duration(once(run, time.perf_counter)) for _ in range(2)]
    return pd.DataFrame({"Time": times}, ["The default study", "Again, with nothing to do"])


def _measure(folder: str, arguments: list[object]) -> dict[str, str]:
    os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "kernels"))
    seconds = once(partial(_run, folder, arguments))
    return {"Time": duration(seconds), "Peak memory": peak_memory(resource.RUSAGE_CHILDREN)}


def _run(folder: str, arguments: list[object]) -> None:
    command = [sys.executable, "-m", "sturdyrules", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
