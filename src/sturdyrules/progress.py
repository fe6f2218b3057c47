"""How far a fit has come. Learners name their steps here, and the command line shows them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Step = TypeVar("Step")
_positions: ContextVar[list[str]] = ContextVar("positions")


@contextmanager
def watch_steps() -> Iterator[list[str]]:
    """Yield a list that always holds the position of each loop under way, the outermost first."""
    token = _positions.set([])
    try:
        yield _positions.get()
    finally:
        _positions.reset(token)


def steps(name: str, items: Collection[Step]) -> Iterator[Step]:
    """Go through the items, and let any watcher see a position such as "bag 3 of 10"."""
    positions = _positions.get([])
    depth = len(positions)
    try:
        for number, item in enumerate(items, 1):
            positions[depth:] = [f"{name} {number} of {len(items)}"] if len(items) > 1 else []
            yield item
    finally:
        del positions[depth:]
