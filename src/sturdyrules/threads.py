"""Spreading work over threads. Kernels and NumPy release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # as the built-in map


@contextmanager
def mapper(n_jobs: int | None, *, worthwhile: bool) -> Iterator[Mapper]:
    """Yield a `map` that runs on so many threads; with -1, on one for each core."""
    if not (worthwhile and n_jobs) or n_jobs == 1:
        yield map
    else:
        with ThreadPoolExecutor(n_jobs if n_jobs > 0 else os.cpu_count()) as pool:
            yield pool.map
