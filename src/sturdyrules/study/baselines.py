"""The usual alternatives to our learners, behind the same `predict(table)`."""

from importlib import import_module
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sturdyrules.arrays import Floats
from sturdyrules.errors import InputError
from sturdyrules.tables.binning import learn_binning
from sturdyrules.tables.table import Examples, Table


class Baseline(BaseEstimator):
    def learn(self, examples: Examples) -> Self:
        raise NotImplementedError

    def probabilities(self, table: Table) -> Floats:
        raise NotImplementedError


class Majority(Baseline):
    def learn(self, examples: Examples) -> Self:
        self.shares_ = examples.class_counts / len(examples)
        return self

    def probabilities(self, table: Table) -> Floats:
        return np.tile(self.shares_, (len(table), 1))


class NaiveBayes(Baseline):
    """Naive Bayes on MDL bins. It leaves an unknown value out exactly, and so is hard to beat."""

    def learn(self, examples: Examples) -> Self:
        self.binning_ = learn_binning(examples, "mdl")
        self.prior_ = np.log(examples.class_counts + 1)
        self.evidence_ = []
        for size, codes in zip(self.binning_.sizes, self.binning_.codes(examples), strict=True):
            counts = np.ones((size + 1, examples.n_classes))  # Laplace; unknown takes the last row
            np.add.at(counts, (codes, examples.labels), 1)
            counts[-1] = counts[:-1].sum(axis=0) if size else 1
            self.evidence_.append(np.log(counts / counts[-1]))
        return self

    def probabilities(self, table: Table) -> Floats:
        pairs = zip(self.evidence_, self.binning_.codes(table), strict=True)
        scores = self.prior_ + sum(evidence[codes] for evidence, codes in pairs)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class Wrapped(Baseline):
    """Any scikit-learn classifier, given imputed one-hot columns, or raw codes with NaN."""

    def __init__(self, classifier: Any, impute: bool) -> None:
        self.classifier = classifier
        self.impute = impute

    def learn(self, examples: Examples) -> Self:
        self.n_classes_ = examples.n_classes
        steps = [self.classifier]
        if self.impute:
            numeric = np.array([column.numeric for column in examples.schema.columns])
            one_hot = make_pipeline(
                SimpleImputer(strategy="most_frequent", keep_empty_features=True),
                OneHotEncoder(handle_unknown="ignore", max_categories=64, sparse_output=False),
            )
            medians = SimpleImputer(strategy="median", keep_empty_features=True)
            steps.insert(0, make_column_transformer((medians, numeric), (one_hot, ~numeric)))
        self.pipeline_ = make_pipeline(*steps).fit(examples.values.T, examples.labels)
        return self

    def probabilities(self, table: Table) -> Floats:
        if hasattr(self.pipeline_, "predict_proba"):
            return self.pipeline_.predict_proba(table.values.T)
        return np.eye(self.n_classes_)[self.pipeline_.predict(table.values.T)]


class Boosting(Baseline):
    """Histogram gradient boosting, with its own handling of categories and gaps."""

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
    """Boosting on 4 to 16 copies of the rows, with from none to 60% of their cells hidden."""

    def learn(self, examples: Examples) -> Self:
        n_copies = int(np.clip(30_000 // len(examples), 4, 16))
        copies = examples.take(np.tile(np.arange(len(examples)), n_copies))
        shares = np.repeat(np.linspace(0, 0.6, n_copies), len(examples))
        draws = np.random.default_rng(self.random_state).random(copies.values.shape)
        return super().learn(copies.hide(draws < shares))


def make_baseline(estimator: str, settings: dict[str, Any], impute: bool) -> Baseline:
    """Build a classifier from its import path. It is seeded, unless the settings say how."""
    module, _, name = estimator.rpartition(".")
    try:
        made = getattr(import_module(module), name)(**settings)
        if "random_state" in made.get_params().keys() - settings.keys():
            made.set_params(random_state=0)
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(f"cannot use {estimator}: {error}") from None
    return made if isinstance(made, Baseline) else Wrapped(made, impute)
