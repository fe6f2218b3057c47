"""Numbers, lists and masks, put into words."""

from collections.abc import Iterable, Sequence
from typing import Any

from sturdyrules.study.config import COUNTED

# Names for parts of the grid over k. No method's name can hold these marks, so none can clash.
STRICT, HINDSIGHT = "strict prism*", "best-k cra*†"
FOOTNOTES = {"*": "an unmatched row counts as wrong", "†": "k picked on the test rows"}


def footnotes(models: Iterable[str]) -> list[str]:
    marks = "".join(models)
    return [f"{mark} {text}" for mark, text in FOOTNOTES.items() if mark in marks]


def percent(share: float) -> str:
    return f"{share:.1%}"


def hundredths(value: float) -> str:
    """Write a share, or a difference of shares, in percentage points without the sign %."""
    return decimal(100 * value)


def decimal(value: float, places: int = 1) -> str:
    return f"{value:z,.{places}f}".replace("-", "\N{MINUS SIGN}")


def whole(value: float) -> str:
    return decimal(value, 0)


def two_places(value: float) -> str:
    return decimal(value, 2)


def cost(value: float) -> str:
    return whole(value) if value >= 100 else f"{value:#.3g}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def points(difference: float) -> str:
    size = abs(difference)
    return "less than 0.1 points" if size < 0.0005 else f"{hundredths(size)} points"


def count(n: float, noun: str, plural: str = "") -> str:
    return f"{whole(n)} {noun if round(n) == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], last: str = "and", limit: int = 6) -> str:
    names = [str(item) for item in items]
    if len(names) > limit:
        names[limit - 1 :] = [f"{len(names) - limit + 1} others"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def where(datasets: Sequence[str]) -> str:
    return f"on {datasets[0]}" if len(datasets) == 1 else f"averaged over {len(datasets)} data sets"


def is_counted(mask: dict[str, Any]) -> bool:
    return mask["kind"] in (*COUNTED, "named")


def amount(mask: dict[str, Any], level: float) -> str:
    return f"{level:g}" if is_counted(mask) else f"{100 * level:g}%"


def unit(mask: dict[str, Any]) -> str:
    """Name what a mask's levels measure."""
    if mask["kind"] == "per_row":
        return "Attributes hidden in each row"
    return "Columns hidden" if is_counted(mask) else "Share of cells hidden"


def hidden(mask: dict[str, Any], levels: Sequence[float]) -> str:
    """Say what a mask does at some levels, in words that can follow "with"."""
    if not any(levels):
        return "nothing hidden"
    amounts = [amount(mask, level) for level in levels]
    is_run = len(levels) > 2 and levels[-1] - levels[0] == len(levels) - 1
    n = f"{amounts[0]} to {amounts[-1]}" if is_run else listing(amounts, "or", len(amounts))
    s = "" if n == "1" else "s"
    driver = mask["depends_on"] or "the most informative column"
    return {
        "per_row": f"{n} attribute{s} hidden in each test row",
        "columns": f"{n} random column{s} hidden",
        "informative": f"the {n + ' ' if s else ''}most informative column{s} hidden",
        "named": f"the column{s} {listing(mask['columns'])} hidden",
        "cells": f"{n} of cells hidden at random",
        "by_other": f"{n} of cells hidden, the chance depending on {driver}",
        "by_value": f"{n} of cells hidden, high and rare values most often",
    }[mask["kind"]]
