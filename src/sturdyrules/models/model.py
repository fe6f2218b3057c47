"""What every fitted model is and does. A model is plain data and needs no scikit-learn."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import field
from numpy.typing import NDArray

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.models.conditions import Body, quote
from sturdyrules.models.costs import REJECTED, Costs
from sturdyrules.models.matching import Matcher, blocks
from sturdyrules.models.training_summary import ColumnSummary
from sturdyrules.tables import frames
from sturdyrules.tables.table import Record, Schema, Table, Target
from sturdyrules.tables.tally import InputTally


class Prediction(NamedTuple):
    probabilities: Floats  # rows x classes
    matched: Flags  # False where no rule applied, so that the class shares had to decide
    choices: Ints  # positions in the target's classes, or REJECTED


class Model(Record, frozen=True, kw_only=True, dict=True):
    """A kind of model adds its fields, and fills in the first five members."""

    schema: Schema
    target: Target
    costs: Costs | None = None
    training_summary: dict[str, ColumnSummary] = field(default_factory=dict)  # of used columns

    @property
    def bodies(self) -> Sequence[Body]:
        """The conditions of each rule that prediction can consult."""
        raise NotImplementedError

    def predict_proba(self, table: Table) -> tuple[Floats, Flags]:
        """Return a block of rows' probabilities (rows x classes), and whether any rule applied."""
        return self.weigh(table)  # type: ignore[attr-defined]

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        """Return this kind's columns of `explain` for a block of rows; one is "rules"."""
        raise NotImplementedError

    def rules_frame(self) -> pd.DataFrame:
        """List the rules, one to a row; the text of each is under "conditions"."""
        raise NotImplementedError

    def rules_text(self) -> str:
        """Print the rules and how to apply them."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise ValueError unless the parts fit together. Loading calls this."""
        self.matcher  # noqa: B018 (building it checks every condition)
        if self.costs and len(self.costs.matrix) != len(self.target.classes):
            raise ValueError("the cost matrix does not fit the classes")

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.schema, self.bodies)

    @cached_property
    def columns_used(self) -> list[int]:
        names = {condition.column for body in self.bodies for condition in body}
        return sorted(self.schema.position_of[name] for name in names)

    @property
    def n_conditions(self) -> int:
        return sum(condition.size for body in self.bodies for condition in body)

    def encode(self, frame: pd.DataFrame) -> Table:
        return frames.encode(frame, self.schema)

    def input_warnings(self, tally: InputTally) -> list[str]:
        """Say what a user should know about rows that were given to predict."""
        return []

    def predict(self, table: Table) -> Prediction:
        parts = [self.predict_proba(table.take(rows)) for rows in blocks(len(table))]
        probabilities, matched = map(np.concatenate, zip(*parts, strict=True))
        choices = self.costs.decide(probabilities) if self.costs else probabilities.argmax(axis=1)
        return Prediction(probabilities, matched, choices)

    @cached_property
    def classes(self) -> NDArray[Any]:
        text = isinstance(self.target.classes[0], str)
        return np.array(self.target.classes, dtype=object if text else None)

    def labels(self, choices: Ints) -> NDArray[Any]:
        """Name the chosen classes. A rejected row gets None."""
        if self.costs and self.costs.reject is not None:
            return np.array([*self.target.classes, None], dtype=object)[choices]
        return self.classes[choices]

    def explain(self, table: Table) -> pd.DataFrame:
        """Give each row's class, the rules behind it, and the gaps that the rules ran into."""
        parts = [self._explain(table.take(rows)) for rows in blocks(len(table), 2048)]
        return pd.concat(parts, ignore_index=True)

    def _explain(self, table: Table) -> pd.DataFrame:
        probabilities, _, choices = self.predict(table)
        chosen = np.where(choices == REJECTED, np.nan, probabilities[range(len(table)), choices])
        names = [quote(self.schema.columns[position].name) for position in self.columns_used]
        unknown = join_flagged(names, np.isnan(table.values[self.columns_used]), ", ")
        columns = {"prediction": self.labels(choices), "probability": chosen}
        return pd.DataFrame({**columns, **self.reasons(table), "unknown": unknown})

    def describe(self) -> str:
        return self.rules_text() + (f"\n\n{self.costs.describe(self.target)}" if self.costs else "")


def join_flagged(texts: Sequence[str], flags: Flags, separator: str = "; ") -> list[str]:
    """For each row of a texts x rows array, join the texts that it flags."""
    rows, which = np.nonzero(flags.T)
    ends = np.searchsorted(rows, np.arange(flags.shape[1] + 1)).tolist()
    picked = np.array(texts, dtype=object)[which].tolist()
    return [separator.join(picked[ends[row] : ends[row + 1]]) for row in range(flags.shape[1])]
