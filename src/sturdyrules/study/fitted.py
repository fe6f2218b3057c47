"""What a training job leaves, one of our models or a baseline, and predicting with it."""

import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.evaluation.metrics import LEAST_PROBABILITY
from sturdyrules.evaluation.samples import align_classes
from sturdyrules.files import atomic
from sturdyrules.models.costs import Costs
from sturdyrules.models.model import Model
from sturdyrules.models.model_file import read_model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.study.baselines import Baseline, Wrapped
from sturdyrules.tables.table import Examples, Table, Target

BATCH_CELLS = 4_000_000


class Answers(NamedTuple):
    """What a model says of some test rows. Classes are positions in the test rows' target."""

    probabilities: Floats | None  # shape (n_rows, n_classes), none below LEAST_PROBABILITY
    matched: Flags  # False where no rule applied
    choices: Ints  # the model's own; or, with costs, those of least expected cost


class Fitted(NamedTuple):
    model: Model | Baseline
    target: Target  # the classes of its training rows

    def copies_per_call(self, table: Table) -> int:
        """Say how many masked copies of a table to predict at once.

        A call to scikit-learn costs more than a few hundred rows do. But a researcher's classifier
        may fill a row's gaps from the other rows of the call, and must not find the row among them.
        """
        if isinstance(self.model, Wrapped) and self.model.sees_missing_values:
            return 1
        return max(1, BATCH_CELLS // table.values.size)

    def answer(self, tables: Sequence[Examples], costs: Costs | None = None) -> list[Answers]:
        """Predict several copies of the test rows."""
        answers = []
        for probabilities, matched, choices in self._predict(tables):
            whole = tables[0].target
            probabilities, choices = align_classes(probabilities, choices, self.target, whole)
            if probabilities is not None:
                if np.isnan(probabilities).any():
                    raise InputError("the model gave NaN as a probability")
                choices = costs.decide(probabilities) if costs else choices
                probabilities = np.clip(probabilities, LEAST_PROBABILITY, 1)
            answers.append(Answers(probabilities, matched, choices))
        return answers

    def size(self) -> dict[str, Any]:
        """Give the columns of metrics.csv that say how large the model is."""
        if isinstance(self.model, Baseline):
            return self.model.size()
        lengths = [len(body) for body in self.model.bodies]
        n_slopes = len(self.model.slopes) if isinstance(self.model, Scorecard) else 0
        lengths += [1] * n_slopes
        return {
            "n_rules": len(lengths),
            "n_conditions": self.model.n_conditions,
            "n_distinct_conditions": len(set().union(*self.model.bodies)) + n_slopes,
            "mean_rule_length": sum(lengths) / max(len(lengths), 1),
        }

    def _predict(self, tables: Sequence[Examples]) -> list[tuple[Floats | None, Flags, Ints]]:
        if isinstance(self.model, Model):
            return [self.model.predict(table) for table in tables]
        n_rows, step = len(tables[0]), self.copies_per_call(tables[0])
        answers = []
        for start in range(0, len(tables), step):
            values = np.hstack([table.values for table in tables[start : start + step]])
            probabilities, choices = self.model.answer(Table(tables[0].schema, values))
            for first in range(0, len(choices), n_rows):
                rows = slice(first, first + n_rows)
                part = None if probabilities is None else probabilities[rows]
                answers.append((part, np.ones(n_rows, bool), choices[rows]))
        return answers


class _SteadyPickler(pickle.Pickler):
    """Give the same bytes whatever the process has done before.

    Pickle writes a string once for each copy in memory, and after an estimator has been unpickled,
    the attribute names of later ones are copies.
    """

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, BaseEstimator):
            return NotImplemented
        parts = list(obj.__reduce_ex__(pickle.DEFAULT_PROTOCOL))
        if len(parts) > 2 and isinstance(parts[2], dict):
            parts[2] = {sys.intern(name): value for name, value in parts[2].items()}
        return tuple(parts)


def write_baseline(path: str, baseline: Baseline, target: Target) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        _SteadyPickler(file).dump((baseline, target))


def read_fitted(path: str) -> Fitted:
    """Open a model file, or a baseline's pickle.

    A scikit-learn object has no safe file form. The pickles are the workflow's own cache: only a
    rule's input is ever opened this way, and `load` and the command line refuse them.
    """
    if path.endswith(".pickle"):
        return Fitted(*pickle.loads(Path(path).read_bytes()))
    model = read_model(path).model
    return Fitted(model, model.target)


def identify(dataset: str, seed: str, method: str) -> dict[str, Any]:
    """Give the fields that say whose score a record is."""
    number, _, fold = seed.partition(".")
    return {"dataset": dataset, "method": method, "seed": int(number), "fold": int(fold or 0)}
