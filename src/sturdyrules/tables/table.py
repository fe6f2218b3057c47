"""A typed table as one block of numbers: what every learner and model works on."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.tables.schema import Column, Label, Record, Schema, Target

__all__ = ["Column", "Examples", "Label", "Record", "Schema", "Table", "Target"]


@dataclass(frozen=True)
class Table:
    """`values[column, row]` is a number, or the position of a category; NaN is missing.

    A missing cell is *blank* if the input has it, empty or as a missing-value code. `not_blank`,
    of the same shape, flags the other missing cells: absent columns and unseen categories.
    """

    schema: Schema
    values: Floats
    not_blank: Flags | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return self.values.shape[1]

    def take(self, rows: Ints | slice) -> Self:
        taken = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        flags = None if self.not_blank is None else np.ascontiguousarray(self.not_blank[:, rows])
        return replace(self, values=np.ascontiguousarray(taken), not_blank=flags)

    def hide(self, cells: Flags) -> Self:
        """Make blank the cells flagged in a columns x rows array, or one that broadcasts."""
        values = np.ascontiguousarray(np.where(cells, np.nan, self.values))
        flags = None if self.not_blank is None else self.not_blank & ~cells
        return replace(self, values=values, not_blank=flags)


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
