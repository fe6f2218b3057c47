"""One dial for everything that guards against fitting chance."""

from typing import NamedTuple


class Caution(NamedTuple):
    shrinkage: float  # the L2 penalty on points, as log-odds
    condition_price: float  # the least that a condition must take off the summed log loss
    length_price: float  # what a rule's further conditions each cost, if its first costs 1
    whole_share: float  # of the copies, those that lose no cells
    least_hidden: float  # each other copy loses a share of its cells from here ...
    most_hidden: float  # ... to here
    blur: float  # how far numbers are moved, in a table of 200 rows


BOLD = Caution(0.45, 0.035, 1.2, 0.21, 0.19, 0.7, 0.1)  # for classes that follow clean rules
WARY = Caution(5.0, 0.18, 2.2, 0.03, 0.3, 0.72, 0.24)  # for classes that are largely chance


def caution_at(level: float) -> Caution:
    """Go from BOLD at 0 to WARY at 1, and beyond, by equal ratios."""
    return Caution(*(bold * (wary / bold) ** level for bold, wary in zip(BOLD, WARY, strict=True)))
