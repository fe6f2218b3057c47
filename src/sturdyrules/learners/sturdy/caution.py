"""One dial for everything that guards against fitting chance."""

from typing import NamedTuple

import numpy as np


class Caution(NamedTuple):
    shrinkage: float  # the L2 penalty on points, as log-odds
    condition_price: float  # the least that a condition must take off the summed log loss
    length_price: float  # what a rule's further conditions each cost, if its first costs 1
    whole_share: float  # of the copies, those that lose no cells
    least_hidden: float  # each other copy loses a share of its cells from here ...
    most_hidden: float  # ... to here
    blur: float  # how far numbers are moved, in a table of 200 rows


# By the share of their gain in training that later rules keep on unseen rows.
WARY = Caution(8.0, 0.2, 2.2, 0.02, 0.38, 0.68, 0.28)  # the classes are largely chance
USUAL = Caution(0.4, 0.03, 1.1, 0.04, 0.36, 0.64, 0.08)
BOLD = Caution(0.25, 0.03, 1.1, 0.2, 0.22, 0.64, 0.08)  # they follow exact rules
KEPT = -1.0, 0.35, 0.8


def caution_for(share_kept: float) -> Caution:
    """Go between the three settings by equal ratios."""
    settings = np.log([WARY, USUAL, BOLD]).T
    return Caution(*(float(np.exp(np.interp(share_kept, KEPT, values))) for values in settings))
