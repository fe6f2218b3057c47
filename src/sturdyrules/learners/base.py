"""The scikit-learn face that every learner shares. A learner adds its settings and `_learn`."""

import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from sturdyrules.arrays import Floats
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.files import FilePath
from sturdyrules.models.costs import CostsByName, make_costs
from sturdyrules.models.model import Model
from sturdyrules.models.model_file import Saved, read_model, write_model
from sturdyrules.models.training_summary import summarize
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.tables import frames
from sturdyrules.tables.table import Examples, Table


class RuleLearner(ClassifierMixin, BaseEstimator):
    """Base of the estimators.

    Every learner takes `costs`, as {actual class: {predicted class: cost}} with other mistakes
    costing 1, and `reject_cost`. With either, `predict` gives the class of least expected cost,
    or None where that exceeds `reject_cost`.
    """

    costs: CostsByName | None
    reject_cost: float | None
    model_: Model

    def _learn(self, examples: Examples) -> Model:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a DataFrame or an array, in which NaN, None and pd.NA are unknown."""
        return self.fit_examples(self._examples(X, y))

    def fit_examples(self, examples: Examples, **options: Any) -> Self:
        """Learn from rows that are already encoded."""
        costs = make_costs(examples.target, self.costs, self.reject_cost)
        model = self._learn(examples, **options)
        summary = summarize(examples, model.columns_used)
        return self._adopt(replace(model, costs=costs, training_summary=summary))

    def predict(self, X: Any) -> NDArray[Any]:
        table = self._table(X)
        return self.model_.labels(self.model_.predict(table).choices)

    def predict_proba(self, X: Any) -> Floats:
        table = self._table(X)
        return self.model_.predict(table).probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. A rejected row counts as wrong."""
        return float(np.average(self.predict(X) == column_or_1d(y), weights=sample_weight))

    def explain(self, X: Any) -> pd.DataFrame:
        """Tell, for each row, which rules decided it and which of their columns were unknown."""
        table = self._table(X)
        explained = self.model_.explain(table)
        return explained.set_axis(X.index) if isinstance(X, pd.DataFrame) else explained

    def describe(self) -> str:
        """Print the whole model."""
        return self._model.describe()

    @property
    def rules_(self) -> pd.DataFrame:
        return self._model.rules_frame()

    @property
    def n_conditions_(self) -> int:
        return self._model.n_conditions

    def save(self, path: FilePath) -> None:
        """Write the model as JSON, for `load` and the command line."""
        names = {entry.estimator.rpartition(".")[2]: name for name, entry in LEARNERS.items()}
        learner = next(names[c.__name__] for c in type(self).__mro__ if c.__name__ in names)
        write_model(path, Saved(learner, self.get_params(), self._model))

    def to_sql(self, table: str) -> str:
        """Return a SELECT that adds a `prediction` column to a table in which NULL is unknown."""
        return resolve("export.sql.to_sql")(self._model, table)

    def to_pmml(self) -> str:
        """Return the model as a PMML document."""
        return resolve("export.pmml.to_pmml")(self._model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def _model(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        self.classes_ = model.classes
        self.n_features_in_ = len(model.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if not model.schema.by_position:
            self.feature_names_in_ = np.array(model.schema.names, dtype=object)
        return self

    def _examples(self, X: Any, y: Any) -> Examples:
        return frames.to_examples(as_frame(X), as_series(y))

    def _table(self, X: Any) -> Table:
        model, frame = self._model, as_frame(X)
        if frame is not X and frame.shape[1] != self.n_features_in_:
            # scikit-learn's own wording, which its checks and its users look for.
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        present = frames.align(frame, model.schema)
        if absent := [model.schema.columns[j].name for j in model.columns_used if j not in present]:
            warnings.warn(f"absent columns count as unknown: {', '.join(absent)}", stacklevel=3)
        return model.encode(frame)


def load(path: FilePath) -> RuleLearner:
    """Read a saved model back as a fitted estimator."""
    saved = read_model(path)
    estimator: RuleLearner = resolve(LEARNERS[saved.learner].estimator)()
    known = estimator.get_params().keys() & saved.settings.keys()
    return estimator.set_params(**{key: saved.settings[key] for key in known})._adopt(saved.model)


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):  # Polars and Arrow tables have names and types worth keeping
        return X.to_pandas()
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # else one string would turn every number into text
    return pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False), copy=False)


def as_series(y: Any) -> "pd.Series[Any]":
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    if isinstance(y, pd.Series):
        return y
    if isinstance(y, list | tuple):
        y = np.array(y, dtype=object)  # else NaN beside strings would become a class
    array = column_or_1d(y, warn=True)
    return pd.Series(array, dtype=object if array.dtype.kind in "OSU" else None, copy=False)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}. {did_you_mean(value, choices)}")


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, whole: bool = False
) -> None:
    fits = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (fits and low <= value <= high):
        bounds = f"{low} or more" if high == np.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be a {'whole ' * whole}number, {bounds}, not {value!r}")
