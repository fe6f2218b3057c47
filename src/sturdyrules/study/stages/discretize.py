"""Choose the bins of the numeric columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from sturdyrules.study.storage import read_examples, write_json
from sturdyrules.tables.binning import Binning, Discretizer, learn_binning
from sturdyrules.tables.table import Examples


def run(train: str, test: str, bins: str, **settings: Any) -> None:
    write_json(bins, discretize(read_examples(train), read_examples(test), **settings))


def discretize(
    train: Examples, test: Examples, discretizer: Discretizer, n_bins: int, bins_from: str
) -> Binning:
    if bins_from == "all":  # the dissertation's order: bin the whole file, then split it
        values = np.hstack([train.values, test.values])
        train = replace(train, values=values, labels=np.append(train.labels, test.labels))
    return learn_binning(train, discretizer, n_bins)
