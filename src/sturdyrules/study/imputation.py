"""Turning a table into a complete numeric matrix, for classifiers that accept nothing else."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sturdyrules.arrays import Flags, Floats
from sturdyrules.tables.table import Schema

MAX_CATEGORIES = 64  # one-hot columns for each attribute
MAX_PREDICTORS = 20  # columns from which iterative imputation predicts each other one


def make_imputer(schema: Schema, kind: Literal[True, "knn", "iterative"]) -> Any:
    """Return a transformer of numbers and category codes, of shape (n_rows, n_columns)."""
    numeric = np.array([column.numeric for column in schema.columns])
    if isinstance(kind, str):
        return ModelImputer(kind, numeric)
    medians = SimpleImputer(strategy="median", keep_empty_features=True)
    one_hot = make_pipeline(
        SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        OneHotEncoder(handle_unknown="ignore", max_categories=MAX_CATEGORIES, sparse_output=False),
    )
    return make_column_transformer((medians, numeric), (one_hot, ~numeric))


class ModelImputer:
    """Fill each missing value from the row's other values, by kNN or by chained regressions.

    Categories are one-hot encoded first, so a missing one becomes a share of each. The imputer
    sees standardized columns, so that no unit outweighs the others.
    """

    def __init__(self, kind: Literal["knn", "iterative"], numeric: Flags) -> None:
        self.kind = kind
        self.numeric = numeric

    def fit(self, values: Floats) -> Self:
        self.numbers_ = np.flatnonzero(self.numeric & ~np.isnan(values).all(axis=0))
        self.commonest_ = {}
        for column in np.flatnonzero(~self.numeric):
            counts = np.bincount(values[~np.isnan(values[:, column]), column].astype(int))
            if len(counts):
                self.commonest_[column] = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
        self.scaler_ = StandardScaler()
        scaled = self.scaler_.fit_transform(self._one_hot(values))
        self.regressions_: list[tuple[Flags, Ridge]] = []
        if self.kind == "knn":
            self.imputer_ = KNNImputer().fit(scaled)
            return self

        self.imputer_ = IterativeImputer(n_nearest_features=MAX_PREDICTORS, random_state=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # ten rounds is the usual practice
            filled = self.imputer_.fit_transform(scaled)
        # The imputer predicts a one-hot column from its siblings, which are missing whenever it
        # is. So each attribute's columns are predicted once more, from the other attributes.
        widths = [len(codes) for codes in self.commonest_.values()]
        sources = np.append(self.numbers_, np.repeat(list(self.commonest_), widths))
        for column in self.commonest_:
            own, known = sources == column, filled[~np.isnan(values[:, column])]
            if not own.all():
                self.regressions_.append((own, Ridge().fit(known[:, ~own], known[:, own])))
        return self

    def transform(self, values: Floats) -> Floats:
        encoded = self._one_hot(values)
        filled = self.imputer_.transform(self.scaler_.transform(encoded))
        revised = filled.copy()
        for own, regression in self.regressions_:
            revised[:, own] = regression.predict(filled[:, ~own]).reshape(len(filled), -1)
        return np.where(np.isnan(encoded), self.scaler_.inverse_transform(revised), encoded)

    def _one_hot(self, values: Floats) -> Floats:
        parts = [values[:, self.numbers_]]
        for column, codes in self.commonest_.items():
            cells = values[:, [column]]
            parts.append(np.where(np.isnan(cells), np.nan, cells == codes))
        return np.hstack(parts)
