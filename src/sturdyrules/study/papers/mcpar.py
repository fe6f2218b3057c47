"""The M-CPAR paper's table: accuracy on 30 to 150 rows of iris.

The paper does not say which rows it scored, so both the training rows and held-out rows are.
"""

import numpy as np
import pandas as pd

from sturdyrules.evaluation.splits import folds, hold_out
from sturdyrules.files import FilePath, write_text
from sturdyrules.learners.base import RuleLearner
from sturdyrules.learners.cpar.estimator import CPARClassifier, MCPARClassifier
from sturdyrules.tables.frames import to_examples
from sturdyrules.tables.table import Examples

SIZES = (30, 60, 90, 120, 150)
PUBLISHED = {"CPAR": (94.7,) * 5, "M-CPAR": (93.3, 95.0, 97.8, 95.8, 97.3)}
N_FOLDS = N_REPEATS = 10


def run(iris_csv: FilePath, out_csv: FilePath) -> str:
    """Write one row for each method and size, in percent, and return the table as text."""
    frame = pd.read_csv(iris_csv)
    iris = to_examples(frame.drop(columns="class"), frame["class"])
    learners = {
        "CPAR": CPARClassifier(),
        "M-CPAR": MCPARClassifier(n_bags=1),
        "M-CPAR, 10 bags": MCPARClassifier(),
    }
    rows = []
    for method, learner in learners.items():
        for size, published in zip(SIZES, PUBLISHED[method.partition(",")[0]], strict=True):
            scores = [_scores(learner, iris, size, seed) for seed in range(N_REPEATS)]
            rows.append((method, size, published, *100 * np.mean(scores, axis=0)))
    table = pd.DataFrame(rows, columns=["method", "rows", "published", "training", "held_out"])
    write_text(out_csv, table.round(2).to_csv(index=False))
    figures = table.melt(["method", "rows"], var_name="figure")
    shown = figures.pivot_table("value", ["method", "figure"], "rows", sort=False)
    shown = shown.loc[list(learners)].assign(mean=lambda sizes: sizes.mean(axis=1))
    text = shown.rename_axis([None, None]).to_string(float_format="%.1f")
    return f"Accuracy on iris, in percent\n{text}"


def _scores(learner: RuleLearner, iris: Examples, size: int, seed: int) -> tuple[float, float]:
    """Draw `size` rows by class. Return the accuracy on them, and under cross-validation."""
    rng = np.random.default_rng(seed)
    drawn = iris.take(np.flatnonzero(~hold_out(iris.labels, 1 - size / len(iris), rng)))
    fold_of = folds(drawn.labels, N_FOLDS, rng)

    def right(train: Examples, test: Examples) -> int:
        choices = learner.fit_examples(train).model_.predict(test).choices
        return int(np.count_nonzero(choices == test.labels))

    held_out = sum(
        right(*(drawn.take(np.flatnonzero(part)) for part in (fold_of != fold, fold_of == fold)))
        for fold in range(N_FOLDS)
    )
    return right(drawn, drawn) / len(drawn), held_out / len(drawn)
