"""What a modeller would use instead. The workflow gives each a DataFrame with its gaps.

The three additive models let a missing value add the average of what its column adds. Left to
itself, each would read a gap as a "no" or as a rare group of its own, and lose far more.
"""

from typing import Self

import lightgbm
import numpy as np
import pandas as pd
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


class Rival(BaseEstimator):
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)


class Logistic(Rival):
    """Logistic regression on clipped, scaled numbers, with a cross-validated L2 penalty."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        numbers = X.select_dtypes("number")
        self.low_, self.high_ = numbers.quantile(0.005), numbers.quantile(0.995)
        clipped = numbers.clip(self.low_, self.high_, axis=1)
        self.mean_, self.scale_ = clipped.mean(), clipped.std().replace(0, 1)
        regression = GridSearchCV(
            LogisticRegression(max_iter=1000),
            {"C": [0.01, 0.1, 1, 10, 100]},
            scoring="neg_log_loss",
            cv=FOLDS,
        )
        self.model_ = make_pipeline(SimpleImputer(), regression).fit(self._features(X), y)
        self.n_conditions_ = regression.best_estimator_.coef_.size
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self._features(X))

    def _features(self, X: pd.DataFrame) -> np.ndarray:
        clipped = X.select_dtypes("number").clip(self.low_, self.high_, axis=1)
        return np.hstack([(clipped - self.mean_) / self.scale_, *_one_hot(X)])


class EBM(Rival):
    """An explainable boosting machine. Its default of 14 bags would take seven times as long."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        # Its terms are centred, and a gap scores 0 if training had none. So training gets none.
        usual = X.mode().iloc[0].to_dict() | X.select_dtypes("number").median().to_dict()
        self.model_ = ExplainableBoostingClassifier(outer_bags=2, n_jobs=1, random_state=0)
        self.model_.fit(X.fillna(usual), y)
        self.n_conditions_ = sum(np.count_nonzero(scores) for scores in self.model_.term_scores_)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(X)


class FasterRisk(Rival):
    """A score of ten yes-or-no questions, or one such score for each of several classes."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        deciles = X.select_dtypes("number").quantile(np.arange(1, 10) / 10, interpolation="lower")
        self.cuts_ = {name: cuts.unique() for name, cuts in deciles.items()}
        self.imputer_ = SimpleImputer()
        answers = self.imputer_.fit_transform(self._answers(X))
        distinct = np.unique(answers, axis=1, return_index=True)[1]
        self.questions_ = np.intersect1d(distinct, np.flatnonzero(np.ptp(answers, axis=0)))
        classes = np.unique(y)
        self.scores_ = [
            self._search(answers[:, self.questions_], y == label)
            for label in (classes if len(classes) > 2 else [1])
        ]
        self.n_conditions_ = sum(np.count_nonzero(score.coefficients) for score in self.scores_)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        answers = self.imputer_.transform(self._answers(X))[:, self.questions_]
        risks = np.column_stack([score.predict_prob(answers) for score in self.scores_])
        if len(self.scores_) == 1:
            return np.hstack([1 - risks, risks])
        return risks / risks.sum(axis=1, keepdims=True)

    def _answers(self, X: pd.DataFrame) -> np.ndarray:
        below = [_unless_missing(X[[c]].to_numpy() <= cuts, X[c]) for c, cuts in self.cuts_.items()]
        return np.hstack([*below, *_one_hot(X)])

    @staticmethod
    def _search(answers: np.ndarray, positive: np.ndarray) -> RiskScoreClassifier:
        narrow = {"parent_size": 3, "child_size": 5, "select_top_m": 5, "maxAttempts": 10}
        search = RiskScoreOptimizer(answers, np.where(positive, 1.0, -1.0), k=10, **narrow)
        search.optimize()
        return RiskScoreClassifier(*search.get_models(0))


class MaskedBoosting(Rival):
    """The mean of three LightGBM models, trained on masked copies of the rows and stopped early."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        rng = np.random.default_rng(0)
        shares = np.linspace(0, 0.6, np.clip(30_000 // len(X), 4, 16))

        def copies(rows: np.ndarray) -> lightgbm.Dataset:
            part = _numbered(X.iloc[rows])
            masked = pd.concat(part.mask(rng.random(part.shape) < share) for share in shares)
            return lightgbm.Dataset(masked, np.tile(y[rows], len(shares)))

        n_classes = len(np.unique(y))
        settings = {
            "objective": "multiclass" if n_classes > 2 else "binary",
            "num_class": n_classes if n_classes > 2 else 1,
            "learning_rate": 0.1,
            "num_leaves": 12,
            "feature_fraction": 0.5,
            "max_bin": 63,
            # Copies of a row are not new evidence, so whatever counts rows grows with them.
            "min_data_in_leaf": 10 * len(shares),
            "lambda_l2": 3 * len(shares),
            "cat_smooth": 20 * len(shares),
            "num_threads": 1,
            "verbose": -1,
        }
        self.boosters_ = [
            lightgbm.train(
                settings | {"seed": seed},
                copies(training),
                num_boost_round=500,
                valid_sets=[copies(validation)],
                callbacks=[lightgbm.early_stopping(20, verbose=False, min_delta=1e-4)],
            )
            for seed, (training, validation) in zip(range(3), FOLDS.split(X, y), strict=False)
        ]
        self.n_conditions_ = sum(booster.feature_importance().sum() for booster in self.boosters_)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        mean = np.mean([booster.predict(_numbered(X)) for booster in self.boosters_], axis=0)
        return mean if mean.ndim == 2 else np.column_stack([1 - mean, mean])


def _one_hot(X: pd.DataFrame) -> list[np.ndarray]:
    categories = X.select_dtypes("category")
    return [_unless_missing(pd.get_dummies(X[name]).to_numpy(), X[name]) for name in categories]


def _unless_missing(answers: np.ndarray, column: pd.Series) -> np.ndarray:
    return np.where(column.isna().to_numpy()[:, None], np.nan, answers)


def _numbered(X: pd.DataFrame) -> pd.DataFrame:
    """LightGBM refuses some characters in a column's name."""
    return X.set_axis(range(X.shape[1]), axis=1)
