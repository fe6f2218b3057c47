"""What it takes to run thousands of short jobs quickly in one Snakemake process."""

import gc
import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from threading import Thread

from snakemake.scheduling.job_scheduler import JobScheduler

SPLITS_PER_WORKER = 4  # for fewer, starting a process takes longer than it saves


def prepare_process() -> None:
    # Jobs are the unit of parallel work; threads within them would only compete.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # The job graph is a million long-lived objects, which the collector would keep rescanning.
    gc.set_threshold(100_000, 10, 20)


def spare_scheduler() -> None:
    """Keep Snakemake from listing every remaining job each time that it starts one.

    That is quadratic, and only the ILP scheduler uses the list, to delete temporary files early.
    We have none. The list is still made once nothing is left to start.
    """
    every = JobScheduler.remaining_jobs.fget

    def remaining(scheduler: JobScheduler) -> list[object]:
        return list(scheduler.open_jobs) or every(scheduler)

    JobScheduler.remaining_jobs = property(remaining)


def start_workers(cores: int, n_splits: int) -> ProcessPoolExecutor | None:
    """Return processes for scikit-learn's jobs, which hold the GIL, if they would help."""
    count = min(cores, os.cpu_count() or 1, n_splits // SPLITS_PER_WORKER)
    if count < 2:
        return None
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Let running jobs finish on Ctrl-C, as Snakemake does, but do not outlive a killed run."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=wait, daemon=True).start()
