"""Measuring processor time and memory, and writing the figures."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any

Call = Callable[[], object]
PATIENCE = 0.5  # a call is repeated until it has taken this many seconds in all,
MAX_REPEATS = 200  # or has run this often
N_TURNS = 5


def processor_time() -> float:
    """Count this process and its finished children. Unlike the clock, this ignores other work."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def once(call: Call, clock: Callable[[], float] = processor_time) -> float:
    start = clock()
    call()
    return clock() - start


def best(call: Call, clock: Callable[[], float] = processor_time) -> float:
    """Return the least time that a call takes."""
    times = [once(call, clock)]
    while sum(times) < PATIENCE and len(times) < MAX_REPEATS:
        times.append(once(call, clock))
    return min(times)


def best_in_turns(calls: Mapping[str, Call], repeats: int = 1) -> dict[str, float]:
    """Return each call's mean time in its best turn. A slow spell thus falls on them all."""

    def turn(call: Call) -> float:
        return once(lambda: [call() for _ in range(repeats)]) / repeats

    turns = [{name: turn(call) for name, call in calls.items()} for _ in range(N_TURNS)]
    return {name: min(times[name] for times in turns) for name in calls}


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function in a process whose peak memory owes nothing to this one's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def peak_memory(who: int = resource.RUSAGE_SELF) -> str:
    unit = 1 if sys.platform == "darwin" else 1024
    return f"{resource.getrusage(who).ru_maxrss * unit / 1e6:,.0f} MB"


def two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.2g}")  # first, so that 0.999 is not 1,000 ms
    if seconds < 1e-3:
        return f"{two_digits(seconds * 1e6)} µs"
    return f"{two_digits(seconds * 1e3)} ms" if seconds < 1 else f"{two_digits(seconds)} s"
