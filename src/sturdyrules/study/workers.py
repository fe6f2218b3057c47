"""Running stages in long-lived worker processes, so that a job pays for no imports."""

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from copy import deepcopy
from functools import cache
from importlib import import_module
from io import StringIO
from pathlib import Path
from queue import LifoQueue
from typing import Any

from threadpoolctl import threadpool_limits

from sturdyrules.errors import InputError

gc.set_threshold(100_000, 10, 20)  # or it keeps rescanning Snakemake's jobs, and the libraries
# An executor for each process, so that a crash fails only the job that caused it. The one used
# last is taken first, so no more are started than there are jobs at once.
_idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
for _ in range(os.cpu_count() or 1):
    _idle.put(None)


def call_stage(stage: str, arguments: dict[str, Any], log: str, in_process: bool) -> Any:
    arguments = {name: [*a] if isinstance(a, list) else a for name, a in arguments.items()}
    if in_process:
        return _run(stage, deepcopy(arguments), log)  # a classifier may change its settings
    worker = _idle.get()
    try:
        worker = worker or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)
        return worker.submit(_run, stage, arguments, log).result()
    except BrokenExecutor:
        worker = None
        raise InputError("its process crashed, or was killed for lack of memory") from None
    finally:
        _idle.put(worker)


def _run(stage: str, arguments: dict[str, Any], log: str) -> Any:
    """Call a stage's `run`. What it prints, and the traceback if it fails, go to the log."""
    _use_one_thread()
    with redirect_stdout(printed := StringIO()), redirect_stderr(printed):
        try:
            return import_module(f"sturdyrules.study.stages.{stage}").run(**arguments)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            kind = "" if isinstance(error, InputError | OSError) else f"{type(error).__name__}: "
            raise InputError(f"{kind}{error}") from None
        finally:
            if log and printed.tell():
                with suppress(OSError):  # the disk may be full
                    Path(log).write_text(printed.getvalue(), encoding="utf-8")


def _start() -> None:
    """Let a running job finish on Ctrl-C, as Snakemake does, but do not outlive a killed run."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent: Any = multiprocessing.parent_process()
    threading.Thread(target=lambda: (parent.join(), os._exit(1)), daemon=True).start()


@cache
def _use_one_thread() -> None:
    """Jobs are the unit of parallel work; threads within them would only compete."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)  # for the libraries that are loaded already
