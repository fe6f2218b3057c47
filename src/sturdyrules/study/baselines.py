"""The classifiers that ours are compared with: built-in baselines, and a researcher's own."""

import random
from collections.abc import Iterator, Mapping
from importlib import import_module
from inspect import signature
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.study.imputation import make_imputer
from sturdyrules.tables.binning import learn_binning
from sturdyrules.tables.frames import decode
from sturdyrules.tables.table import Examples, Table

Impute = bool | Literal["knn", "iterative"]


class Baseline(BaseEstimator):
    """A classifier of encoded tables. A subclass gives `learn` and `probabilities`."""

    def learn(self, examples: Examples) -> Self:
        raise NotImplementedError

    def probabilities(self, table: Table) -> Floats:
        raise NotImplementedError

    def answer(self, table: Table) -> tuple[Floats | None, Ints]:
        """Return the probabilities, of shape (n_rows, n_classes) if it has any, and the classes."""
        probabilities = self.probabilities(table)
        return probabilities, probabilities.argmax(axis=1)

    def size(self) -> dict[str, int]:
        """Return "n_conditions" and "n_rules", if the model has such things."""
        return {}


class Majority(Baseline):
    def learn(self, examples: Examples) -> Self:
        self.shares_ = examples.class_counts / len(examples)
        return self

    def probabilities(self, table: Table) -> Floats:
        return np.tile(self.shares_, (len(table), 1))


class NaiveBayes(Baseline):
    """Naive Bayes on MDL bins. It leaves a missing value out exactly, and so is hard to beat."""

    def learn(self, examples: Examples) -> Self:
        self.binning_ = learn_binning(examples, "mdl")
        self.prior_ = np.log(examples.class_counts + 1)
        self.log_likelihoods_ = []
        for size, codes in zip(self.binning_.sizes, self.binning_.codes(examples), strict=True):
            counts = np.ones((size + 1, examples.n_classes))  # Laplace; missing takes the last row
            np.add.at(counts, (codes, examples.labels), 1)
            counts[-1] = counts[:-1].sum(axis=0) if size else 1
            self.log_likelihoods_.append(np.log(counts / counts[-1]))
        return self

    def probabilities(self, table: Table) -> Floats:
        pairs = zip(self.log_likelihoods_, self.binning_.codes(table), strict=True)
        scores = self.prior_ + sum(by_bin[codes] for by_bin, codes in pairs)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class Boosting(Baseline):
    """Histogram gradient boosting, with its own handling of categories and missing values."""

    def __init__(self, max_iter: int = 100, random_state: int = 0) -> None:
        self.max_iter = max_iter
        self.random_state = random_state

    def learn(self, examples: Examples) -> Self:
        # scikit-learn cannot bin a column with no known value.
        self.columns_ = np.flatnonzero(~np.isnan(examples.values).all(axis=1))
        columns = [examples.schema.columns[position] for position in self.columns_]
        self.trees_ = HistGradientBoostingClassifier(
            max_iter=self.max_iter,
            l2_regularization=1,
            early_stopping=False,
            # Two categories need no subsets, and it takes at most 255; others go in as numbers.
            categorical_features=[2 < len(column.code_of) <= 255 for column in columns],
            random_state=self.random_state,
        ).fit(examples.values[self.columns_].T, examples.labels)
        return self

    def probabilities(self, table: Table) -> Floats:
        return self.trees_.predict_proba(table.values[self.columns_].T)


class MaskedBoosting(Boosting):
    """Boosting on 4 to 16 copies of the rows, with from none to 60% of their cells masked."""

    def learn(self, examples: Examples) -> Self:
        n_copies = int(np.clip(30_000 // len(examples), 4, 16))
        copies = examples.take(np.tile(np.arange(len(examples)), n_copies))
        shares = np.repeat(np.linspace(0, 0.6, n_copies), len(examples))
        draws = np.random.default_rng(self.random_state).random(copies.values.shape)
        return super().learn(copies.hide(draws < shares))


def logistic_regression(**settings: Any) -> Pipeline:
    """Logistic regression on standardized columns, with scikit-learn's L2 penalty."""
    return make_pipeline(StandardScaler(), LogisticRegression(**{"max_iter": 1000, **settings}))


class Wrapped(Baseline):
    """Any classifier with `fit` and `predict`. Its classes are numbered from 0.

    It is given imputed one-hot columns, or category codes with NaN, or a DataFrame.
    """

    def __init__(self, classifier: Any, impute: Impute, as_frame: bool = False) -> None:
        self.classifier = classifier
        self.impute = impute
        self.as_frame = as_frame

    @property
    def sees_missing_values(self) -> bool:
        return self.impute is False

    def learn(self, examples: Examples, groups: Ints | None = None) -> Self:
        self.n_classes_ = examples.n_classes
        self.imputer_ = None
        if self.impute is not False:
            self.imputer_ = make_imputer(examples.schema, self.impute).fit(examples.values.T)
        _seed_globally()
        takes_groups = groups is not None and "groups" in signature(self.classifier.fit).parameters
        options = {"groups": groups} if takes_groups else {}
        self.classifier.fit(self._features(examples), examples.labels, **options)
        return self

    def answer(self, table: Table) -> tuple[Floats | None, Ints]:
        features = self._features(table)
        _seed_globally()
        choices = np.ravel(self.classifier.predict(features))
        if len(choices) != len(table) or not np.isin(choices, range(self.n_classes_)).all():
            raise InputError("predict must give each row one of the classes that fit was given")
        probabilities = None
        if hasattr(self.classifier, "predict_proba"):
            probabilities = self._checked(self.classifier.predict_proba(features), len(table))
        return probabilities, choices.astype(np.int64)

    def size(self) -> dict[str, int]:
        last = self.classifier[-1] if isinstance(self.classifier, Pipeline) else self.classifier
        sizes = {name: getattr(last, f"{name}_", None) for name in ("n_conditions", "n_rules")}
        return {name: round(float(size)) for name, size in sizes.items() if isinstance(size, Real)}

    def _features(self, table: Table) -> Any:
        if self.imputer_ is not None:
            return self.imputer_.transform(table.values.T)
        return decode(table) if self.as_frame else table.values.T.copy()  # it may write to them

    def _checked(self, given: Any, n_rows: int) -> Floats:
        """Refuse what are not probabilities, and put the columns in the order of the classes."""
        probabilities = np.asarray(given, np.float64)
        if probabilities.shape != (shape := (n_rows, self.n_classes_)):
            raise InputError(f"predict_proba gave the shape {probabilities.shape}, not {shape}")
        if share := np.isnan(probabilities).any(axis=1).mean():
            raise InputError(f"predict_proba gave NaN, for {100 * share:.3g}% of the rows")
        totals = probabilities.sum(axis=1, keepdims=True)
        if probabilities.min() < 0 or not np.allclose(totals, 1, atol=1e-3):
            raise InputError(
                "predict_proba must give numbers, 0 or more, that sum to 1 in each row"
            )
        if not np.allclose(totals, 1, rtol=0, atol=1e-9):  # as when computed in single precision
            probabilities = probabilities / totals
        order = np.argsort(getattr(self.classifier, "classes_", range(self.n_classes_)))
        return probabilities[:, order]


def make_baseline(
    estimator: str, settings: dict[str, Any], impute: Impute, as_frame: bool = False
) -> Baseline:
    """Build a classifier from the import path of a class or function.

    Every `random_state` left at None, in it or in an estimator nested in it, becomes 0.
    """
    made = _build(estimator, settings)
    if isinstance(made, Baseline):
        return made
    if not (hasattr(made, "fit") and hasattr(made, "predict")):
        raise InputError(f"cannot use {estimator}: it needs the methods fit and predict")
    return Wrapped(made, impute, as_frame)


def _seed_globally() -> None:
    """Seed what no parameter reaches, such as a forest that a classifier builds inside `fit`."""
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (scikit-learn draws from it when random_state is None)


def _build(path: str, settings: Mapping[str, Any]) -> Any:
    module, _, name = path.rpartition(".")
    arguments = {key: _argument(value) for key, value in settings.items()}
    try:
        made = getattr(import_module(module), name)(**arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"cannot use {path}: {error}") from None
    for part in _estimators(made):
        if part.get_params(deep=False).get("random_state", 0) is None:
            part.set_params(random_state=0)
    return made


def _argument(value: Any) -> Any:
    """Build any estimator that a setting holds, written as {use: path, settings: {...}}."""
    if isinstance(value, Mapping) and "use" in value and value.keys() <= {"use", "settings"}:
        return _build(value["use"], value.get("settings") or {})
    return [_argument(item) for item in value] if isinstance(value, list) else value


def _estimators(value: Any) -> Iterator[Any]:
    """Yield an estimator and all that are nested in its parameters."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _estimators(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        yield from _estimators(list(value.get_params(deep=False).values()))
