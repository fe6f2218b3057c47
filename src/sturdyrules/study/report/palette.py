"""One colour and one marker for each model, the same in every figure and table."""

from itertools import chain, cycle
from typing import NamedTuple

INK, MUTED, FAINT = "#1c2128", "#59636e", "#e3e6ea"


class Look(NamedTuple):
    colour: str
    marker: str


# From the colour-blind-safe schemes of Okabe and Ito and of Paul Tol. So many colours cannot all
# be far apart for every eye, so a figure also names each model or gives it a marker of its own.
LOOKS = {
    "sturdy": Look("#d55e00", "o"),
    "cra-auto": Look("#0072b2", "s"),
    "cra, best k†": Look("#88ccee", "D"),
    "prism": Look("#882255", "^"),
    "prism, strict": Look("#ee99aa", "v"),
    "cpar": Look("#117733", "P"),
    "mcpar": Look("#44aa99", "X"),
    "prodtu": Look("#e69f00", "p"),
    "masked-boosting": Look("#000000", "*"),
    "boosting": Look("#555555", "h"),
    "naive-bayes": Look("#332288", "<"),
    "tree": Look("#ddcc77", ">"),
    "majority": Look("#bbbbbb", "d"),
}
SPARE = [Look("#aa4499", "8"), Look("#999933", "H"), Look("#663333", "o"), Look("#6699cc", "^")]


def looks(models: list[str]) -> dict[str, Look]:
    """A built-in method always looks the same; others take the looks that are left."""
    unused = [look for name, look in LOOKS.items() if name not in models]
    colours, markers = zip(*LOOKS.values(), strict=True)
    mixed = map(Look, cycle(colours), cycle(markers[1:]))
    free = chain(unused, SPARE, mixed)
    return {model: LOOKS.get(model) or next(free) for model in models}
