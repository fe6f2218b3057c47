"""The scikit-learn estimator that all learners derive from. Each adds its settings and `_learn`."""

import dataclasses
import warnings
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.validation import check_is_fitted

from sturdyrules.arrays import Floats
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.export.pmml import to_pmml
from sturdyrules.export.python import to_python
from sturdyrules.export.sql import to_sql
from sturdyrules.files import FilePath
from sturdyrules.learners import class_names
from sturdyrules.models.costs import CostsByName, class_spellings, make_costs
from sturdyrules.models.model import Model, Prediction
from sturdyrules.models.model_file import Saved, read_model, write_model
from sturdyrules.models.training_summary import outline, summarize
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.tables import frames
from sturdyrules.tables.alignment import has_names
from sturdyrules.tables.encoding import factorize
from sturdyrules.tables.spellings import BLANK
from sturdyrules.tables.table import Examples, Table
from sturdyrules.tables.tally import InputTally


class RuleLearner(ClassifierMixin, BaseEstimator):
    """Base of the estimators.

    Every learner takes `costs`, as {actual class: {predicted class: cost}} with other mistakes
    costing 1, and `reject_cost`. With either, `predict` gives the class of least expected cost,
    or None where that exceeds `reject_cost`.
    """

    costs: CostsByName | None
    reject_cost: float | None
    model_: Model
    _is_clone = False  # meta-estimators fit clones, so only a clone can get numbered classes
    _costs_unmatched = False  # the classes were numbered, and `costs` names too few of them

    def _learn(self, examples: Examples) -> Model:
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from a DataFrame or an array, in which NaN, None and pd.NA are missing."""
        return self.fit_examples(self._examples(X, y))

    def fit_examples(self, examples: Examples, **options: Any) -> Self:
        """Learn from rows that are already encoded."""
        self._costs_unmatched = False
        names = class_names.named_classes(self.costs, getattr(self, "class_weight", None))
        if self._is_clone and class_names.looks_numbered(examples.target, names):
            model = self._learn_numbered(examples, names, options)
        else:
            costs = make_costs(examples.target, self.costs, self.reject_cost)
            model = replace(self._learn(examples, **options), costs=costs)
        model = replace(
            model,
            training_summary=summarize(examples, model.columns_used),
            training_outline=outline(examples, model.columns_used),
        )
        return self._adopt(model)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's class, or None where `reject_cost` rejects it."""
        if self._costs_unmatched:
            raise InputError(class_names.NAME_EVERY_CLASS)
        choices = self._predict(X).choices
        return self.model_.labels(choices)

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities of shape (n_rows, n_classes), in the order of `classes_`."""
        return self._predict(X).probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. A rejected row counts as wrong."""
        predicted, actual = self.predict(X), as_series(y)
        check_consistent_length(predicted, actual)
        places, texts = factorize(actual)
        codes = np.array([*map(class_spellings(self.model_.target).code, texts), BLANK])[places]
        right = (codes >= 0) & (predicted == self.classes_[np.maximum(codes, 0)])
        return float(np.average(right, weights=sample_weight))

    def explain(self, X: Any) -> pd.DataFrame:
        """Tell, for each row, which rules decided it and which of their columns were missing."""
        table = self._table(X)
        explained = self.model_.explain(table)
        return explained.set_axis(X.index) if isinstance(X, pd.DataFrame) else explained

    def describe(self) -> str:
        """Return the whole model as text."""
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

    def to_sql(self, table: str, dialect: str | None = None) -> str:
        """Return a query that adds the class and the probabilities to the rows of a table."""
        return to_sql(self._model, table, dialect)

    def to_python(self) -> str:
        """Return the source of a module that predicts from a dict, and has no dependencies."""
        return to_python(self._model)

    def to_pmml(self) -> str:
        """Return the model as a PMML document."""
        return to_pmml(self._model)

    def __sklearn_clone__(self) -> Self:
        clone: Self = super().__sklearn_clone__()
        clone._is_clone = True
        return clone

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def _model(self) -> Model:
        if "model_" not in self.__dict__:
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

    def _learn_numbered(self, examples: Examples, names: set[Any], options: Any) -> Model:
        """Learn under the names that the settings use, from classes that have become numbers."""
        target = examples.target
        named = class_names.sorted_names(target, names)
        if named is None and isinstance(getattr(self, "class_weight", None), Mapping):
            raise InputError(class_names.NAME_EVERY_CLASS)
        warnings.warn(class_names.assumption(named, bool(self.costs)), stacklevel=4)
        if named is None:  # probabilities need no costs, so only `predict` has to fail
            self._costs_unmatched = True
            return self._learn(examples, **options)
        costs = make_costs(named, self.costs, self.reject_cost)
        numbers = list(map(int, target.classes))
        present = replace(named, classes=tuple(named.classes[number] for number in numbers))
        model = self._learn(dataclasses.replace(examples, target=present), **options)
        return replace(model, target=target, costs=costs and costs.select(numbers))

    def _predict(self, X: Any) -> Prediction:
        tally = InputTally()
        prediction = self._model.predict_frame(self._frame(X), tally)
        self._warn(tally)
        return prediction

    def _table(self, X: Any) -> Table:
        tally = InputTally()
        table = self._model.encode(self._frame(X), tally)
        self._warn(tally)
        return table

    def _warn(self, tally: InputTally) -> None:
        for message in self.model_.input_warnings(tally):
            warnings.warn(message, stacklevel=4)

    def _frame(self, X: Any) -> pd.DataFrame:
        """Check the input's columns. The messages are scikit-learn's, which users filter by."""
        frame, name = as_frame(X), type(self).__name__
        named, trained_named = has_names(frame), not self.model_.schema.by_position
        if frame is not X and not named and frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {name} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if named != trained_named:
            has, was = ("has", "without") if named else ("does not have valid", "with")
            message = f"X {has} feature names, but {name} was fitted {was} feature names"
            warnings.warn(f"{message}; the columns are matched by position", stacklevel=4)
        return frame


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
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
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


def make_rng(random_state: Any) -> np.random.Generator:
    """Return a generator seeded by a `random_state` of any kind that scikit-learn takes."""
    if not isinstance(random_state, np.random.RandomState | None):
        check_number("random_state", random_state, 0, 2**32 - 1, whole=True)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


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
