"""The terms of a scorecard: rules and slopes, each of which adds whole points to a class."""

import math
from decimal import Decimal
from typing import Annotated

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from sturdyrules.arrays import Floats
from sturdyrules.models.conditions import Body
from sturdyrules.tables.table import Record

MAX_POINTS = 10**6
MAX_STEPS = 1000
STEP_TOLERANCE = 1e-9  # in steps; without it 0.3 would fall short of three steps of 0.1

Points = Annotated[int, Meta(ge=-MAX_POINTS, le=MAX_POINTS)]


class ClassPoints(Record, frozen=True):
    """What a rule adds to one class. `label` is a position in the target's classes."""

    label: int
    if_true: Points
    if_false: Points


class Rule(Record, frozen=True):
    """Adds `if_true` when all conditions are true, `if_false` when any is false, and else 0.

    With `if_missing` it is a stand-in, which adds 0 unless that column is missing.
    """

    conditions: Body
    points: tuple[ClassPoints, ...]
    share: Annotated[float, Meta(ge=0, le=1)]  # how often it was true in training, when decided
    if_missing: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the conditions test, each once."""
        return tuple(dict.fromkeys(condition.column for condition in self.conditions))

    @property
    def size(self) -> int:
        return sum(condition.size for condition in self.conditions) + (self.if_missing is not None)

    @property
    def has_points(self) -> bool:
        return any(p.if_true or p.if_false for p in self.points)

    @property
    def spreads(self) -> dict[int, float]:
        """For each class, the standard deviation of the points, signed as `if_true - if_false`."""
        deviation = math.sqrt(self.share * (1 - self.share))
        return {p.label: (p.if_true - p.if_false) * deviation for p in self.points}

    def for_class(self, label: int, signs: dict[int, int]) -> "Rule":
        """Give one class the sum of the points of the classes in `signs`, each times its sign."""
        if_true = sum(signs.get(p.label, 0) * p.if_true for p in self.points)
        if_false = sum(signs.get(p.label, 0) * p.if_false for p in self.points)
        return replace(self, points=(ClassPoints(label, if_true, if_false),))


class Slope(Record, frozen=True):
    """Adds `start`, and `per_step` for each full `step` above `low`, up to `n_steps` of them.

    It adds 0 where the value is missing. `if_missing` makes it a stand-in, as for a Rule.
    """

    column: str
    low: float
    step: float
    n_steps: int
    label: int
    start: Points
    per_step: Points
    if_missing: str | None = None
    # The standard deviation of the number of steps in training.
    deviation: Annotated[float, Meta(ge=0, le=MAX_STEPS)] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def size(self) -> int:
        return 1 + (self.if_missing is not None)

    @property
    def has_points(self) -> bool:
        return bool(self.start or self.per_step)

    @property
    def spreads(self) -> dict[int, float]:
        """As for a Rule. Without a `deviation`, each number of steps is taken as equally common."""
        even = math.sqrt(self.n_steps * (self.n_steps + 2) / 12)
        return {self.label: self.per_step * (even if self.deviation is None else self.deviation)}

    def measured(self, values: Floats) -> "Slope":
        """Record the `deviation` of some training values, none of them missing."""
        above = np.clip(values, self.low, self.high) - self.low
        steps = np.floor(above / self.step + STEP_TOLERANCE)
        return replace(self, deviation=float(f"{steps.std():.3g}") if len(steps) else 0.0)

    def for_class(self, label: int, signs: dict[int, int]) -> "Slope":
        sign = signs.get(self.label, 0)
        return replace(self, label=label, start=sign * self.start, per_step=sign * self.per_step)

    @property
    def high(self) -> float:
        """The value from which the points stay the same."""
        return self.threshold(self.n_steps)

    def threshold(self, n_steps: int) -> float:
        """Return the value that is so many steps above `low`, in decimal arithmetic."""
        return float(Decimal(str(self.low)) + n_steps * Decimal(str(self.step)))


Term = Rule | Slope


def divide(points: int, n_parts: int) -> list[int]:
    """Divide points into whole parts as evenly as possible, the larger parts first."""
    each, left_over = divmod(abs(points), n_parts)
    sign = -1 if points < 0 else 1
    return [sign * (each + (part < left_over)) for part in range(n_parts)]
