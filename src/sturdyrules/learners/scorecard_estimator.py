"""What a scikit-learn user can do with a fitted scorecard, however it was learned."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.export.html import to_html, to_html_fragment
from sturdyrules.export.rules_table import to_rules_table
from sturdyrules.learners.base import RuleLearner, as_series
from sturdyrules.models.costs import class_spellings, find_class
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.models.scorecard.contributions import importances
from sturdyrules.models.scorecard.recalibration import label_warnings, recalibrate
from sturdyrules.models.scorecard.rescaling import rescale
from sturdyrules.tables.encoding import factorize
from sturdyrules.tables.names import as_text
from sturdyrules.tables.spellings import BLANK, UNSEEN


class ScorecardEstimator(RuleLearner):
    """Base of an estimator whose `_learn` returns a Scorecard."""

    def decision_function(self, X: Any) -> Floats:
        """Return the total points, with any calibration offset, as (n_rows, n_classes).

        For two classes the shape is (n_rows,). As in scikit-learn, the points then count for
        `classes_[1]` and the odds are even at 0; `total_points` gives the printed total.
        """
        totals = self._scorecard.totals(self._table(X)).T + self._scorecard.class_offsets
        return totals[:, 1] - totals[:, 0] if totals.shape[1] == 2 else totals

    def total_points(self, X: Any) -> Ints:
        """Return the printout's totals: (n_rows,) for two classes, else (n_rows, n_classes)."""
        totals, own = self._scorecard.totals(self._table(X)), self._scorecard.points_for
        return totals[own] - totals[1 - own] if len(totals) == 2 else totals.T

    def contributions(self, X: Any, points_for: Any = None) -> pd.DataFrame:
        """Return each row's points by column. With `intercept_` they add up to `decision_function`.

        `points_for` names the class that the points count for. Without it, that is `classes_[1]`
        of two classes; of more, the columns are pairs of a class and a column that scores for it.
        """
        model, table = self._scorecard, self._table(X)
        index = X.index if isinstance(X, pd.DataFrame) else None
        if points_for is None and len(self.classes_) > 2:
            pairs = [(model.target.classes[k], name) for k, name in model.contributions.pairs]
            columns = pd.MultiIndex.from_tuples(pairs, names=["class", "column"])
            return pd.DataFrame(model.contributions.of_pairs(table).T, index, columns)
        label = 1 if points_for is None else find_class(model.target, points_for)
        points = np.zeros((self.n_features_in_, len(table)), np.int64)
        if label in model.by_class:
            points[model.columns_used] = model.contributions.of(table, label)
        else:
            points[model.columns_used] = -model.contributions.of(table, 1 - label)
        return pd.DataFrame(points.T, index, model.schema.names, copy=False)

    @property
    def intercept_(self) -> Floats:
        """Where `decision_function` starts: shape (1,) for two classes, else (n_classes,)."""
        starts = self._scorecard.intercept + self._scorecard.class_offsets
        return np.diff(starts) if len(starts) == 2 else starts

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the spread of the points in training, of shape (n_features,)."""
        return importances(self._scorecard)

    @property
    def n_points_(self) -> int:
        return self._scorecard.n_points

    def recalibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the probabilities to these rows, in place. The rules and points stay as they are."""
        model, table = self._scorecard, self._table(X)
        places, texts = factorize(as_series(y))
        if len(places) != len(table):
            raise InputError(f"X has {len(table)} rows, but y has {len(places)}")
        codes = list(map(class_spellings(model.target).code, texts))
        if UNSEEN in codes:
            name, classes = texts[codes.index(UNSEEN)], map(as_text, model.target.classes)
            raise InputError(f'the model has no class "{name}". {did_you_mean(name, classes)}')
        labels = np.array([*codes, BLANK])[places]
        if BLANK in labels:
            raise InputError("y has missing values; leave those rows out")
        for message in label_warnings(model, labels):
            warnings.warn(message, stacklevel=2)
        return self._adopt(
            recalibrate(model, table, labels, row_weights(sample_weight, len(table)))
        )

    def rescale(
        self,
        points_for: Any = None,
        *,
        score: float | None = None,
        odds: float | None = None,
        points_to_double_odds: float | None = None,
    ) -> Self:
        """Restate the points, in place: for the class `points_for`, and on another scale.

        `rescale("good", score=600, odds=50, points_to_double_odds=20)` makes a total of 600 mean
        odds of 50 to 1 on "good". Points stay whole, which can move probabilities a little.
        """
        return self._adopt(rescale(self._scorecard, points_for, score, odds, points_to_double_odds))

    def to_html(self) -> str:
        """Return a self-contained page with the scorecard and a calculator."""
        return to_html(self._scorecard)

    def to_rules_table(self) -> str:
        """Return the rules as CSV, to edit and then give to `fit` as `rules`."""
        return to_rules_table(self._scorecard)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Show a notebook the scorecard once it is fitted, and until then the settings."""
        html = getattr(self, "_repr_html_", None)
        return {"text/plain": repr(self)} | ({"text/html": html()} if html else {})

    @property
    def _repr_html_(self) -> Any:
        fitted = "model_" in vars(self)
        settings = super()._repr_html_  # raises AttributeError if scikit-learn is set to show text
        return (lambda: to_html_fragment(self.model_)) if fitted else settings

    @property
    def _scorecard(self) -> Scorecard:
        model = self._model
        assert isinstance(model, Scorecard)
        return model


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Check `sample_weight`, and return it with shape (n_rows,)."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers") from None
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows")
    if not (np.isfinite(weights.sum()) and (weights >= 0).all()):
        raise InputError("sample_weight must hold finite numbers, zero or more")
    return weights
