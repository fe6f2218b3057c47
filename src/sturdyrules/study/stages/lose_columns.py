"""Measure what a model loses when each single column is wholly absent."""

import numpy as np

from sturdyrules.study.fitted import identify, read_fitted
from sturdyrules.study.storage import read_examples, write_lines

MAX_ROWS = 2000  # test rows used, so that the work does not grow as rows x columns x columns
BATCH_CELLS = 4_000_000


def run(model: str, test: str, scores: str, cell: dict[str, str]) -> None:
    fitted, rows = read_fitted(model), read_examples(test)
    if len(rows) > MAX_ROWS:
        rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:MAX_ROWS])
    positions = np.arange(len(rows.values))
    cases = np.append(-1, positions)  # first, nothing is lost
    accuracies: list[float] = []
    for lost in np.array_split(
        cases, min(len(cases), 1 + len(cases) * rows.values.size // BATCH_CELLS)
    ):
        copies = rows.take(np.tile(np.arange(len(rows)), len(lost)))
        copies = copies.hide(positions[:, None] == np.repeat(lost, len(rows)))
        right = fitted.predict(copies).choices == copies.labels
        accuracies += right.reshape(len(lost), -1).mean(axis=1).tolist()
    whole, *without = accuracies
    who = identify(cell["dataset"], cell["seed"], cell["model"])
    records = [
        who | {"column": name, "accuracy": accuracy, "loss": whole - accuracy}
        for name, accuracy in zip(rows.schema.names, without, strict=True)
    ]
    write_lines(scores, records)
