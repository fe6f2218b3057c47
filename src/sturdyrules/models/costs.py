"""The least-cost decision, shared by every model."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.models.conditions import number, quote
from sturdyrules.tables.names import as_text
from sturdyrules.tables.spellings import Spellings
from sturdyrules.tables.table import Record, Target

REJECTED = -1
CostsByName = Mapping[Any, Mapping[Any, float]]  # actual class -> predicted class -> cost


class Costs(Record, frozen=True):
    matrix: tuple[tuple[float, ...], ...]  # [actual][predicted]
    reject: float | None = None  # the cost of leaving a row unclassified

    def __post_init__(self) -> None:
        if any(len(row) != len(self.matrix) for row in self.matrix):
            raise ValueError("the cost matrix is not square")

    def decide(self, probabilities: Floats) -> Ints:
        """Choose the class of least expected cost, or REJECTED where that costs less still."""
        expected = probabilities @ np.array(self.matrix)
        choice = expected.argmin(axis=1)
        if self.reject is not None:
            choice[expected.min(axis=1) > self.reject] = REJECTED
        return choice

    def incurred(self, labels: Ints, choices: Ints) -> Floats:
        """Return what each decision cost."""
        paid = np.array(self.matrix)[labels, choices]
        return np.where(choices == REJECTED, self.reject or 0.0, paid)

    def select(self, classes: Sequence[int]) -> "Costs":
        """Keep the costs among only the classes at these positions."""
        matrix = tuple(tuple(self.matrix[i][j] for j in classes) for i in classes)
        return Costs(matrix, self.reject)

    def describe(self, target: Target) -> str:
        lines = ["Costs apply: choose the class of least expected cost under the probabilities."]
        names = [quote(label) for label in target.classes]
        for actual, row in zip(names, self.matrix, strict=True):
            lines += [
                f"  Predicting {predicted} for a true {actual} costs {number(cost)}."
                for predicted, cost in zip(names, row, strict=True)
                if cost != (predicted != actual)
            ]
        lines.append("  Any other mistake costs 1.")
        if self.reject is not None:
            lines.append(f"  Where the least exceeds {number(self.reject)}, give no class.")
        return "\n".join(lines)


def make_costs(target: Target, costs: CostsByName | None, reject: float | None) -> Costs | None:
    """Build a full matrix from the entries given. Other mistakes cost 1; being right is free."""
    if costs is None and reject is None:
        return None
    costs = {} if costs is None else costs
    if not isinstance(costs, Mapping) or not all(isinstance(r, Mapping) for r in costs.values()):
        raise InputError("costs must look like {actual class: {predicted class: cost}}")
    matrix = 1 - np.eye(len(target.classes))
    for actual, row in costs.items():
        for predicted, cost in row.items():
            matrix[find_class(target, actual), find_class(target, predicted)] = _checked(cost)
    return Costs(tuple(map(tuple, matrix.tolist())), None if reject is None else _checked(reject))


def find_class(target: Target, name: object) -> int:
    """Return the position of a class that the user named, perhaps as text."""
    position = class_spellings(target).code(as_text(name))
    if position < 0:
        hint = did_you_mean(name, map(as_text, target.classes))
        raise InputError(f'"{target.name}" has no class "{name}". {hint}')
    return position


def class_spellings(target: Target) -> Spellings:
    """Return the look-up of classes by text, in which the class "01" is also the number 1."""
    return Spellings(tuple(map(as_text, target.classes)), missing_codes=())


def _checked(cost: object) -> float:
    if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
        raise InputError(f"a cost must be a number, zero or more, not {cost!r}")
    return float(cost)
