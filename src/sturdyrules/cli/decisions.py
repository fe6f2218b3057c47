"""The options that say how a class is chosen: --cost, --reject-cost, --threshold and --positive."""

from argparse import Namespace
from typing import Any

import numpy as np

from sturdyrules.arrays import Ints
from sturdyrules.errors import InputError
from sturdyrules.evaluation.positive import default_positive
from sturdyrules.models.costs import Costs, find_class
from sturdyrules.tables.names import as_text
from sturdyrules.tables.schema import Target


def positive_class(
    arguments: Namespace, target: Target, counts: Ints, costs: Costs | None = None
) -> int | None:
    """Return the position of the positive class, if there are two classes."""
    if len(target.classes) > 2:
        if arguments.threshold is not None or arguments.positive is not None:
            raise InputError(
                f'--threshold and --positive need two classes, and "{target.name}" has '
                f"{len(target.classes)}; use --cost"
            )
        return None
    if arguments.positive is not None:
        return find_class(target, arguments.positive)
    return default_positive(target, counts, costs)


def threshold_costs(arguments: Namespace, target: Target, positive: int) -> dict[str, Any]:
    """Express --threshold as the `costs` that make the same decisions, by every route."""
    if arguments.costs or arguments.reject_cost is not None:
        raise InputError("--threshold and costs both say how a class is chosen; give only one")
    names = list(map(as_text, target.classes))
    odds_against = (1 - arguments.threshold) / arguments.threshold
    return {names[positive]: {names[1 - positive]: float(f"{odds_against:.12g}")}}


def implied_threshold(costs: Costs | None, positive: int | None) -> float | None:
    """Return the probability above which some costs give the positive class, if there is one."""
    if costs is None or positive is None or costs.reject is not None:
        return None
    matrix = np.array(costs.matrix)
    missed, false_alarm = (matrix[c, 1 - c] - matrix[c, c] for c in (positive, 1 - positive))
    return (
        float(f"{false_alarm / (false_alarm + missed):.10g}")
        if min(missed, false_alarm) > 0
        else None
    )
