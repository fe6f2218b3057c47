"""Matching column names and categories that were typed a little differently."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from unicodedata import normalize

import numpy as np


def as_text(value: object) -> str:
    """Spell a category, so that 2 and the 2.0 it becomes beside a NaN are the same one."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def fold(text: str) -> str:
    return normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ").strip().casefold()


def match(given: Iterable[str], known: tuple[str, ...]) -> list[int]:
    """Find each given name among the known ones, or -1.

    An exact match comes first. Failing that, case and outer spaces are ignored, unless that
    would confuse two known names, such as the genotypes AA and Aa.
    """
    exact, loose = _lookups(known)
    return [exact[name] if name in exact else loose.get(fold(name), -1) for name in given]


@lru_cache(maxsize=2048)
def _lookups(known: tuple[str, ...]) -> tuple[dict[str, int], dict[str, int]]:
    folded = [fold(name) for name in known]
    uses = Counter(folded)
    exact = {name: position for position, name in enumerate(known)}
    return exact, {name: position for position, name in enumerate(folded) if uses[name] == 1}
