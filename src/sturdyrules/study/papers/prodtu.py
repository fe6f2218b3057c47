"""The ProDTU paper's table: averaging against ProDTU on five data sets, and a sweep over w."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from sturdyrules.evaluation.splits import folds
from sturdyrules.files import FilePath, write_text
from sturdyrules.learners.prodtu.estimator import WIDTHS, ProDTUClassifier
from sturdyrules.tables.frames import to_examples

PUBLISHED = {  # averaging, ProDTU
    "glass": (66.49, 68.20),
    "ionosphere": (88.69, 92.60),
    "iris": (94.73, 96.00),
    "wdbc": (93.52, 95.61),
    "vehicle": (71.03, 73.99),
}
N_FOLDS, N_REPEATS = 10, 3


def run(table_csv: FilePath, name: str, out_csv: FilePath) -> None:
    """Cross-validate one data set at each fixed w, and with w chosen inside the training rows."""
    frame = pd.read_csv(table_csv)
    examples = to_examples(frame.drop(columns="class"), frame["class"])
    learners = [ProDTUClassifier(w="auto"), *(ProDTUClassifier(w=w) for w in WIDTHS)]
    rows = []
    for seed in range(N_REPEATS):
        fold_of = folds(examples.labels, N_FOLDS, np.random.default_rng(seed))
        for fold in range(N_FOLDS):
            train = examples.take(np.flatnonzero(fold_of != fold))
            test = examples.take(np.flatnonzero(fold_of == fold))
            for learner in learners:
                choices = learner.fit_examples(train).model_.predict(test).choices
                accuracy = 100 * np.mean(choices == test.labels)
                rows.append((name, seed, fold, learner.w == "auto", learner.w_, accuracy))
    scores = pd.DataFrame(rows, columns=["dataset", "seed", "fold", "chosen", "w", "accuracy"])
    write_text(out_csv, scores.to_csv(index=False))


def collect(csvs: Iterable[FilePath], out_table_csv: FilePath, out_sweep_csv: FilePath) -> str:
    """Write the paper's table and the sweep, in percent, and return both as text."""
    scores = pd.concat(map(pd.read_csv, csvs))
    chosen = scores[scores["chosen"]].groupby("dataset", sort=False)
    sweep = scores[~scores["chosen"]].pivot_table("accuracy", "dataset", "w", sort=False)
    published = pd.DataFrame(PUBLISHED, index=["averaging", "prodtu"]).T.reindex(sweep.index)
    table = pd.DataFrame(
        {
            "published_averaging": published["averaging"],
            "published_prodtu": published["prodtu"],
            "averaging": sweep[0.0],
            "prodtu": chosen["accuracy"].mean(),
            "median_w": chosen["w"].median(),
        }
    )
    table.loc["mean"], sweep.loc["mean"] = table.drop(columns="median_w").mean(), sweep.mean()
    write_text(out_table_csv, table.round(2).to_csv())
    write_text(out_sweep_csv, sweep.round(2).to_csv())
    return "\n".join(
        [
            "Accuracy in percent, with w chosen inside the training folds",
            table.rename_axis(None).to_string(float_format="%.2f", na_rep=""),
            "\nAt each fixed w",
            sweep.rename_axis(None).to_string(float_format="%.2f"),
        ]
    )
