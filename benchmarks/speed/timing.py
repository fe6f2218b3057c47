"""Timing one subject on one table, in a process of its own so that its memory is its own."""

import multiprocessing
import os
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.speed.subjects import SUBJECTS
from benchmarks.speed.tables import make_table


def best_time(step: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(subject: str, table: str, n_rows: int, folder: Path, pipe: Any) -> None:
    os.setsid()  # so that stopping it stops the commands that it runs
    X, y = make_table(table, n_rows)
    few = X.sample(min(len(X), 300), random_state=0)
    for step in SUBJECTS[subject](few, y[few.index], folder).values():
        step()  # compile kernels, and warm the JVM
    for name, step in SUBJECTS[subject](X, y, folder).items():
        seconds = best_time(step)
        who = resource.RUSAGE_CHILDREN if subject in ("cli", "workflow") else resource.RUSAGE_SELF
        peak = resource.getrusage(who).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        pipe.send({"rows": len(X), "step": name, "seconds": seconds, "peak_mb": round(peak)})


def run(subject: str, table: str, n_rows: int, patience: float) -> Iterator[dict[str, Any]]:
    """Yield each step's figures. A step that fails, or outlasts our patience, ends the subject."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    with TemporaryDirectory() as folder:
        child = context.Process(target=measure, args=(subject, table, n_rows, Path(folder), theirs))
        child.start()
        theirs.close()
        try:
            while ours.poll(patience):
                yield ours.recv()
        except EOFError:
            child.join()
        finally:
            if late := child.is_alive():
                os.killpg(int(child.pid or 0), signal.SIGKILL)
        if late or child.exitcode:
            yield {"rows": n_rows, "step": "gave up" if late else "failed", "seconds": None}
