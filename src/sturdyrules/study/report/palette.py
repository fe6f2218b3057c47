"""One colour and one marker for each model, the same in every figure and table."""

from collections import Counter
from itertools import chain, cycle
from typing import NamedTuple

from sturdyrules.study.report.wording import BEST_K, STRICT

TEXT, MUTED, GRIDLINE, STRIPE = "#1c2128", "#59636e", "#e3e6ea", "#f6f7f8"


class Style(NamedTuple):
    colour: str
    marker: str


# Mostly from the schemes of Okabe and Ito and of Paul Tol, chosen so that every pair stays apart
# under each kind of colour blindness. Figures also name each model, or give it its own marker.
STYLES = {
    "sturdy": Style("#d55e00", "o"),
    "cra-auto": Style("#0072b2", "s"),
    BEST_K: Style("#88ccee", "D"),
    "prism": Style("#aa3377", "^"),
    STRICT: Style("#ddcc77", "v"),
    "cpar": Style("#009e73", "P"),
    "mcpar": Style("#666633", "X"),
    "prodtu": Style("#e69f00", "p"),
    "masked-boosting": Style("#000000", "*"),
    "boosting": Style("#222255", "h"),
    "logistic": Style("#7744ee", "8"),
    "naive-bayes": Style("#004488", "<"),
    "tree": Style("#663333", ">"),
    "majority": Style("#bbbbbb", "d"),
}
SPARE = [Style("#999933", "s"), Style("#cc79a7", "o"), Style("#6699cc", "^")]
MARKERS = [style.marker for style in STYLES.values()]


def assign_styles(series: dict[str, str | None]) -> dict[str, Style]:
    """Give each model a style, given the sweep that it is a point of, if any.

    A built-in method keeps its style, and others take what is left, except for sturdy's. The
    points of a sweep share a colour and differ in their markers.
    """
    owners = {model: sweep or model for model, sweep in series.items()}
    unused = [style for name, style in STYLES.items() if name not in (*owners.values(), "sturdy")]
    mixed = map(Style, cycle(style.colour for style in STYLES.values()), cycle(MARKERS[1:]))
    free = chain(unused, SPARE, mixed)
    first = {owner: STYLES.get(owner) or next(free) for owner in dict.fromkeys(owners.values())}
    styles, seen = {}, Counter[str]()
    for model, owner in owners.items():
        colour, marker = first[owner]
        styles[model] = Style(colour, MARKERS[(MARKERS.index(marker) + seen[owner]) % len(MARKERS)])
        seen[owner] += 1
    return styles
