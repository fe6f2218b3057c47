"""How well a learner does on rows that it has not seen, as given and with values hidden."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from sturdyrules.errors import InputError
from sturdyrules.evaluation.splits import folds, hide_per_row
from sturdyrules.learners.base import RuleLearner
from sturdyrules.models.costs import REJECTED
from sturdyrules.tables.frames import encode_target

N_FOLDS = 4
FEWEST_ROWS = 20
ENOUGH_ROWS = 200  # no more folds are tried once this many rows have been held out
MOST_ROWS = 20_000  # of those held out, no more are scored
HIDDEN = (0.25, 0.5)


def estimate(learner: RuleLearner, X: pd.DataFrame, y: "pd.Series[Any]") -> str:
    """Refit without a quarter of the rows and score those, on other quarters too if it is small."""
    if len(X) < FEWEST_ROWS:
        return f"No estimate of accuracy: that takes {FEWEST_ROWS} rows."
    rng, width = np.random.default_rng(0), X.shape[1]
    labels = encode_target(y)[1]
    fold_of = folds(labels, N_FOLDS, rng)
    levels = sorted({0, *(round(share * width) for share in HIDDEN)})
    right, rejected = np.zeros((2, len(levels)))
    n_held = guessed = 0
    for fold in range(N_FOLDS):
        train, held = fold_of != fold, rng.permutation(np.flatnonzero(fold_of == fold))[:MOST_ROWS]
        try:
            model = clone(learner).fit(X[train], y[train]).model_
        except InputError as error:
            return f"No estimate of accuracy: with rows held out, {error}"
        for level, count in enumerate(levels):
            rows = X.iloc[held].mask(hide_per_row((width, len(held)), count, rng).T)
            choices = model.predict(model.encode(rows)).choices
            right[level] += np.count_nonzero(model.labels(choices) == y.iloc[held].to_numpy())
            rejected[level] += np.count_nonzero(choices == REJECTED)
        guessed += int(np.count_nonzero(labels[held] == np.bincount(labels[train]).argmax()))
        if (n_held := n_held + len(held)) >= ENOUGH_ROWS:
            break

    lines = [f"Accuracy on {n_held:,} held-out rows, with its standard error:"]
    for count, accuracy, unanswered in zip(levels, right / n_held, rejected / n_held, strict=True):
        view = f"{count} of {width} values hidden" if count else "complete rows, as given"
        spread = 100 * np.sqrt(accuracy * (1 - accuracy) / n_held)
        lines.append(f"  {view:26} {accuracy:6.1%} +- {spread:.1f}")
        lines[-1] += f"  ({unanswered:.1%} rejected, counted as wrong)" if unanswered else ""
    return "\n".join([*lines, f"  {'always the commonest class':26} {guessed / n_held:6.1%}"])
