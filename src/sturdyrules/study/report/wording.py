"""Put numbers, lists and masks into words."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup

from sturdyrules.study.config import COUNTED

# Names for parts of the grid over k. A method's name cannot hold * or †, so none can clash.
STRICT, BEST_K = "strict prism*", "best-k cra*†"
FOOTNOTES = {"*": "an unmatched row counts as wrong in accuracy", "†": "k picked on the test rows"}
VERSUS_BASE_RATE = {
    "better": "better than",
    "unclear": "not clearly better than",
    "no better": "no better than",
}


def footnotes(models: Iterable[str]) -> list[str]:
    marks = "".join(models)
    return [f"{mark} {text}" for mark, text in FOOTNOTES.items() if mark in marks]


def hundredths(value: float) -> str:
    """Write a share, or a difference of shares, in percentage points without the sign %."""
    return decimal(100 * value)


def decimal(value: float, places: int = 1) -> str:
    return f"{value:z,.{places}f}".replace("-", "\N{MINUS SIGN}")


def whole(value: float) -> str:
    return decimal(value, 0)


def two_places(value: float) -> str:
    return decimal(value, 2)


def significant(value: float) -> str:
    """Write three significant digits, or a whole number from 100 up."""
    value = round(value, 9)  # a difference of equal costs is 0, not 1e-17
    magnitude = math.floor(math.log10(abs(value))) if value else 0
    return decimal(value, max(2 - magnitude, 0))


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def count(n: float, noun: str, plural: str = "") -> str:
    return f"{whole(n)} {noun if round(n) == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], last: str = "and", limit: int = 6) -> str:
    """Join names as in "a, b and c". If any is a link, the result is HTML too."""
    names = list(items)
    text = Markup if any(isinstance(name, Markup) for name in names) else str
    if len(names) > limit:
        names[limit - 1 :] = [f"{len(names) - limit + 1} others"]
    return text(f" {last} ").join(filter(None, [text(", ").join(names[:-1]), *names[-1:]]))


def capitalized(text: str) -> str:
    """Start text with a capital. Unlike `str.capitalize`, leave the other letters as they are."""
    return text[0].upper() + text[1:]


def where(datasets: Sequence[str]) -> str:
    return f"on {datasets[0]}" if len(datasets) == 1 else f"averaged over {len(datasets)} data sets"


def is_counted(mask: dict[str, Any]) -> bool:
    return mask["kind"] in (*COUNTED, "named")


def amount(mask: dict[str, Any], level: float) -> str:
    return f"{level:g}" if is_counted(mask) else f"{100 * level:g}%"


def unit(mask: dict[str, Any]) -> str:
    """Name what a mask's levels measure."""
    if mask["kind"] == "per_row":
        return "Values masked in each row"
    return "Columns masked" if is_counted(mask) else "Share of cells masked"


def masking(mask: dict[str, Any], levels: Sequence[float]) -> str:
    """Say what a mask does at some levels, in words that can follow "with"."""
    if not any(levels):
        return "nothing masked"
    amounts = [amount(mask, level) for level in levels]
    is_run = len(levels) > 2 and levels[-1] - levels[0] == len(levels) - 1
    n = f"{amounts[0]} to {amounts[-1]}" if is_run else listing(amounts, "or", len(amounts))
    s = "" if n == "1" else "s"
    driver = mask["depends_on"] or "the most informative column"
    return {
        "per_row": f"{n} value{s} masked in each test row",
        "columns": f"{n} random column{s} masked",
        "informative": f"the {n + ' ' if s else ''}most informative column{s} masked",
        "named": f"the column{s} {listing(mask['columns'])} masked",
        "cells": f"{n} of cells masked at random",
        "by_other": f"{n} of cells masked, the chance depending on {driver}",
        "by_value": f"{n} of cells masked, high and rare values most often",
    }[mask["kind"]]
