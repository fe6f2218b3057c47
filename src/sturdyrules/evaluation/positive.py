"""Which of two classes is the one that is looked for."""

import re

from sturdyrules.arrays import Floats, Ints
from sturdyrules.models.costs import Costs
from sturdyrules.tables.names import as_text
from sturdyrules.tables.schema import Target

POSITIVE_NAMES = {"true", "t", "yes", "y", "positive", "pos", "present"}
NEGATIVE_NAMES = {"0", "-1", "false", "negative", "neg", "absent", "normal", "healthy", "benign"}
NEGATION = re.compile(r"(no|not|non|none)($|[\W_])")


def default_positive(target: Target, counts: Ints | Floats, costs: Costs | None = None) -> int:
    """Return the class that the names point to, else the costlier to miss, else the rarer.

    The name 1 tells nothing by itself: beside 2, it often means no.
    """
    named = [
        (name in POSITIVE_NAMES) - (name in NEGATIVE_NAMES or bool(NEGATION.match(name)))
        for name in (as_text(label).casefold() for label in target.classes)
    ]
    missed = (costs.matrix[0][1], costs.matrix[1][0]) if costs else (1, 1)
    return max(range(2), key=lambda c: (named[c], missed[c], -counts[c], c))
