"""Which of two classes is the one that is looked for."""

from sturdyrules.arrays import Floats, Ints
from sturdyrules.models.costs import Costs
from sturdyrules.tables.names import as_text
from sturdyrules.tables.schema import Target

POSITIVE_NAMES = {"1", "true", "t", "yes", "y", "positive", "pos", "present"}


def default_positive(target: Target, counts: Ints | Floats, costs: Costs | None = None) -> int:
    """Return the class with a name such as "yes", else the costlier to miss, else the rarer."""
    named = [as_text(label).casefold() in POSITIVE_NAMES for label in target.classes]
    missed = (costs.matrix[0][1], costs.matrix[1][0]) if costs else (1, 1)
    return max(range(2), key=lambda c: (named[c], missed[c], -counts[c], c))
