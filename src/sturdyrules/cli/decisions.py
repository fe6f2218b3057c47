"""The options that say how a class is chosen: --cost, --reject-cost, --threshold and --positive."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.evaluation.positive import default_positive
from sturdyrules.models.costs import Costs, find_class
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.tables.names import as_text
from sturdyrules.tables.schema import Target
from sturdyrules.tables.table import Table


def positive_class(arguments: Namespace, target: Target, default: Callable[[], int]) -> int | None:
    """Return the position of the positive class, if there are two classes."""
    if len(target.classes) > 2:
        if arguments.threshold is not None or arguments.positive is not None:
            raise InputError(
                f'--threshold and --positive need two classes, and "{target.name}" has '
                f"{len(target.classes)}; use --cost"
            )
        return None
    return default() if arguments.positive is None else find_class(target, arguments.positive)


def own_positive(model: Model) -> int:
    """Return a model's positive class. The rows that it is measured on must not change it."""
    if isinstance(model, Scorecard) and model.terms:
        return model.points_for
    nothing_known = Table(model.schema, np.full((len(model.schema.columns), 1), np.nan))
    (shares,) = model.predict(nothing_known).probabilities
    return default_positive(model.target, shares, model.costs)


def with_given_costs(own: Costs | None, given: Costs | None, arguments: Namespace) -> Costs | None:
    """Return a model's costs, with --cost and --reject-cost each replacing only its own part."""
    if given is None or own is None:
        return given or own
    matrix = given.matrix if arguments.costs else own.matrix
    return Costs(matrix, own.reject if given.reject is None else given.reject)


def threshold_costs(
    threshold: float, target: Target, positive: int, given: Costs | None
) -> dict[str, Any]:
    """Express --threshold as the `costs` that make the same decisions, by every route.

    `given` holds any costs from the same command line, which would contradict it.
    """
    if given is not None:
        raise InputError("--threshold and costs both say how a class is chosen; give only one")
    names = list(map(as_text, target.classes))
    odds_against = (1 - threshold) / threshold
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
