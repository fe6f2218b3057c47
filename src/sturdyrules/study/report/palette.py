"""One colour and one marker for each model, the same in every figure and table."""

from itertools import chain, cycle
from typing import NamedTuple

from sturdyrules.study.report.wording import HINDSIGHT, STRICT

INK, MUTED, FAINT, WASH = "#1c2128", "#59636e", "#e3e6ea", "#f6f7f8"


class Look(NamedTuple):
    colour: str
    marker: str


# Chosen from the schemes of Okabe and Ito and of Paul Tol, so that every pair stays apart under
# each kind of colour blindness. Figures also name each model, or give it a marker of its own.
LOOKS = {
    "sturdy": Look("#d55e00", "o"),
    "cra-auto": Look("#0072b2", "s"),
    HINDSIGHT: Look("#88ccee", "D"),
    "prism": Look("#aa3377", "^"),
    STRICT: Look("#ddcc77", "v"),
    "cpar": Look("#009e73", "P"),
    "mcpar": Look("#666633", "X"),
    "prodtu": Look("#e69f00", "p"),
    "masked-boosting": Look("#000000", "*"),
    "boosting": Look("#222255", "h"),
    "naive-bayes": Look("#004488", "<"),
    "tree": Look("#663333", ">"),
    "majority": Look("#bbbbbb", "d"),
}
SPARE = [Look("#aa4499", "8"), Look("#999933", "H"), Look("#cc79a7", "o"), Look("#6699cc", "^")]


def looks(models: list[str]) -> dict[str, Look]:
    """A built-in method keeps its look; others take what is left, but for the flagship's."""
    unused = [look for name, look in LOOKS.items() if name not in (*models, "sturdy")]
    colours, markers = zip(*LOOKS.values(), strict=True)
    mixed = map(Look, cycle(colours), cycle(markers[1:]))
    free = chain(unused, SPARE, mixed)
    return {model: LOOKS.get(model) or next(free) for model in models}
