"""Time every learner, peer and interface, one thread each."""

import argparse
import os
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.speed.subjects import SUBJECTS
from benchmarks.speed.tables import SHAPES
from benchmarks.speed.timing import run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--subjects", nargs="+", default=SUBJECTS, choices=SUBJECTS)
    parser.add_argument("--tables", nargs="+", default=["mushroom", "vehicle", *SHAPES])
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 100_000, 1_000_000])
    parser.add_argument("--patience", type=float, default=120, help="seconds allowed for a step")
    parser.add_argument("--out", type=Path, default=Path("results/benchmark.csv"))
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    options.out.parent.mkdir(parents=True, exist_ok=True)

    records = []
    for table, subject in product(options.tables, options.subjects):
        for n_rows in options.rows if table in SHAPES else [0]:
            found = list(run(subject, table, n_rows, options.patience))
            records += [{"table": table, "subject": subject, **figures} for figures in found]
            pd.DataFrame(records).to_csv(options.out, index=False)
            steps = (f["step"] + (f" {f['seconds']:.3g} s" if f["seconds"] else "") for f in found)
            peak = max(figures.get("peak_mb", 0) for figures in found)
            rows = found[0]["rows"]
            print(f"{table:19}{rows:>10,}  {subject:13}{peak:6} MB  {'; '.join(steps)}", flush=True)
            if found[-1]["seconds"] is None:
                break  # more rows would not go better


if __name__ == "__main__":
    main()
