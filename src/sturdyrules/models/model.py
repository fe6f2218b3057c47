"""The base class of the fitted models. A model is plain data and needs no scikit-learn."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from msgspec import field
from msgspec.structs import replace
from numpy.typing import NDArray

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.models.conditions import Body, quote
from sturdyrules.models.costs import REJECTED, Costs
from sturdyrules.models.input_checks import Bounds, check_scales, input_warnings
from sturdyrules.models.matching import Matcher, blocks
from sturdyrules.models.training_summary import ColumnOutline, ColumnSummary
from sturdyrules.tables import encoding, uncertain
from sturdyrules.tables.alignment import align
from sturdyrules.tables.encoding import Sources
from sturdyrules.tables.table import Record, Schema, Table, Target
from sturdyrules.tables.tally import InputTally


class Prediction(NamedTuple):
    probabilities: Floats  # rows x classes
    matched: Flags  # False where no rule applied, so that the class shares had to decide
    choices: Ints  # positions in the target's classes, or REJECTED


class Model(Record, frozen=True, kw_only=True, dict=True):
    """Base of the models. A subclass adds its fields, and implements the first five members.

    It refers to columns by name, never by position, so that `compact` can drop the unused ones.
    """

    takes_distributions: ClassVar[bool] = False  # whether it can use uncertain cells as they are

    schema: Schema
    target: Target
    costs: Costs | None = None
    training_summary: dict[str, ColumnSummary] = field(default_factory=dict)  # of used columns
    training_outline: dict[str, ColumnOutline] = field(default_factory=dict)  # of the others

    @property
    def bodies(self) -> Sequence[Body]:
        """The conditions of each rule that prediction can consult."""
        raise NotImplementedError

    def predict_proba(self, table: Table) -> tuple[Floats, Flags]:
        """Return a block of rows' probabilities (rows x classes), and whether any rule applied."""
        raise NotImplementedError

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
        spec = self.schema.read_spec
        if spec != spec.only(self.schema.names) or spec.decimal not in (None, ".", ","):
            raise ValueError("the read spec does not fit the columns")
        if not self.training_outline.keys() <= self.schema.position_of.keys():
            raise ValueError("the training outline does not fit the columns")
        for name, summary in self.training_summary.items():
            n_deciles = 9 if summary.span else 0
            if name not in self.schema.position_of or len(summary.deciles) != n_deciles:
                raise ValueError(f'the training summary of "{name}" does not fit its column')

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

    @cached_property
    def compact(self) -> Self:
        """The same model with only the columns that it uses, for speed on wide tables."""
        return replace(self, schema=self.schema.select(self.columns_used))

    def encode(self, frame: pd.DataFrame, tally: InputTally | None = None) -> Table:
        """Encode rows for `predict`. The columns that the model does not use are left missing."""
        found = align(frame, self.schema, self.columns_used)
        place = dict(zip(self.columns_used, found, strict=True))
        return self._encode(frame, list(map(place.get, range(len(self.schema.columns)))), tally)

    def predict_frame(self, frame: pd.DataFrame, tally: InputTally | None = None) -> Prediction:
        """Encode and predict, in a time that does not depend on the unused columns."""
        sources = align(frame, self.schema, self.columns_used)
        return self.compact.predict(self.compact._encode(frame, sources, tally))

    def _encode(self, frame: pd.DataFrame, sources: Sources, tally: InputTally | None) -> Table:
        tally = InputTally() if tally is None else tally
        tally.absent = [
            self.schema.columns[j].name for j in self.columns_used if sources[j] is None
        ]
        encode = uncertain.encode if self.takes_distributions else encoding.encode
        table = encode(frame, self.schema, sources, tally)
        check_scales(table, self.training_summary, tally)
        self._bounds.check(table, tally)
        return table

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds(self.schema, self.training_summary)

    def input_warnings(self, tally: InputTally) -> list[str]:
        """Say what a user should know about the rows that were encoded. Subclasses add to it."""
        return input_warnings(self.schema, self.training_summary, tally)

    def predict(self, table: Table) -> Prediction:
        if len(table) == 1:
            probabilities, matched = self.predict_proba(table)
        else:
            parts = [self.predict_proba(table.take(rows)) for rows in blocks(len(table))]
            probabilities, matched = map(np.concatenate, zip(*parts, strict=True))
        return Prediction(probabilities, matched, self.decide(probabilities))

    def decide(self, probabilities: Floats) -> Ints:
        """Choose each row's class of least expected cost or, without costs, the likeliest."""
        return self.costs.decide(probabilities) if self.costs else probabilities.argmax(axis=1)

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
        """Give each row's class, the rules behind it, and which used columns are missing."""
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
