"""Running stages in long-lived worker processes, so that a job pays for no imports."""

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from importlib import import_module
from io import StringIO
from pathlib import Path
from queue import LifoQueue
from typing import Any

from threadpoolctl import threadpool_limits

from sturdyrules.errors import InputError


class StageError(Exception):
    """A stage failed. The message is the cause, and the traceback is in the job's log."""


class Workers:
    """A process for each core, started when first needed. With one core, stages run in ours.

    `cores` is a function, because Snakemake knows their number only once it has jobs to run.
    """

    def __init__(self, cores: Callable[[], int]) -> None:
        self._cores = cores
        # An executor for each process, so that a crash fails only the job that caused it. The
        # one used last is taken first, so no more are started than there are jobs at once.
        self._idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(os.cpu_count() or 1):
            self._idle.put(None)

    def run(self, stage: str, arguments: dict[str, Any], log: str | None = None) -> Any:
        if self._cores() == 1:
            _use_one_thread()
            return _run_stage(stage, arguments, log)
        worker = self._idle.get()
        try:
            worker = worker or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
            return worker.submit(_run_stage, stage, arguments, log).result()
        except BrokenExecutor:
            worker = None
            raise StageError("its process crashed, or was killed for lack of memory") from None
        finally:
            self._idle.put(worker)


def _run_stage(stage: str, arguments: dict[str, Any], log: str | None) -> Any:
    """Call a stage's `run`. What it prints, if anything, goes to the log."""
    printed = StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            return import_module(f"sturdyrules.study.stages.{stage}").run(**arguments)
    except (Exception, SystemExit) as error:
        traceback.print_exc(file=printed)
        expected = isinstance(error, InputError | OSError)
        raise StageError(str(error) if expected else f"{type(error).__name__}: {error}") from None
    finally:
        if log and printed.tell():
            with suppress(OSError):  # the disk may be full
                Path(log).write_text(printed.getvalue(), encoding="utf-8")


def _start() -> None:
    """Let a running job finish on Ctrl-C, as Snakemake does, but do not outlive a killed run."""

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    collect_garbage_seldom()
    _use_one_thread()


@cache
def _use_one_thread() -> None:
    """Jobs are the unit of parallel work; threads within them would only compete."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)  # for the libraries that are loaded already


def collect_garbage_seldom() -> None:
    """Spare the collector from rescanning long-lived objects: the job graph, and libraries."""
    gc.set_threshold(100_000, 10, 20)
