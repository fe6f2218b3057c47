"""A typed table as one block of numbers: what every learner and model works on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct

from sturdyrules.arrays import Flags, Floats, Ints

Label = str | bool | int | float


class Record(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Immutable data that is saved as JSON and checked against its annotations when loaded."""


class Column(Record, frozen=True, dict=True):
    name: str
    categories: tuple[str, ...] | None = None  # None for numbers

    def __post_init__(self) -> None:
        if self.categories and len(self.code_of) < len(self.categories):
            raise ValueError(f'column "{self.name}" lists a category twice')

    @property
    def numeric(self) -> bool:
        return self.categories is None

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories or ())}


class Schema(Record, frozen=True, dict=True):
    columns: tuple[Column, ...]
    by_position: bool = False  # the training data had no column names

    def __post_init__(self) -> None:
        if len(self.position_of) < len(self.columns):
            raise ValueError("two columns have the same name")

    @cached_property
    def position_of(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    @property
    def names(self) -> list[str]:
        return list(self.position_of)


class Target(Record, frozen=True):
    name: str
    classes: tuple[Label, ...]

    def __post_init__(self) -> None:
        if len(set(self.classes)) < max(2, len(self.classes)):
            raise ValueError("a target needs two or more classes, all different")


@dataclass(frozen=True)
class Table:
    """`values[column, row]` is a number, or the position of a category; NaN is unknown."""

    schema: Schema
    values: Floats

    def __len__(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Ints | slice) -> Self:
        taken = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return replace(self, values=np.ascontiguousarray(taken))

    def hide(self, cells: Flags) -> Self:
        """Make unknown the cells flagged in a columns x rows array, or one that broadcasts."""
        return replace(self, values=np.ascontiguousarray(np.where(cells, np.nan, self.values)))


@dataclass(frozen=True)
class Examples(Table):
    """Rows whose class is known. `labels` holds positions in `target.classes`."""

    target: Target
    labels: Ints

    @property
    def n_classes(self) -> int:
        return len(self.target.classes)

    @property
    def class_counts(self) -> Ints:
        return np.bincount(self.labels, minlength=self.n_classes)

    def take(self, rows: Ints | slice) -> Self:
        return replace(super().take(rows), labels=np.ascontiguousarray(self.labels[rows]))
