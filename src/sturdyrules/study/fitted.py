"""Reading back what a training job left: one of our models, or a baseline."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from sturdyrules.models.model import Model, Prediction
from sturdyrules.models.model_file import read_model
from sturdyrules.tables.table import Table


class FittedBaseline:
    """A scikit-learn object has no safe file form. These pickles are the workflow's own cache:
    only a rule's input is ever opened this way, and `load` and the command line refuse them."""

    def __init__(self, path: str) -> None:
        self._baseline: Any = pickle.loads(Path(path).read_bytes())

    def predict(self, table: Table) -> Prediction:
        probabilities = self._baseline.probabilities(table)
        return Prediction(probabilities, np.ones(len(table), bool), probabilities.argmax(axis=1))


def read_fitted(path: str) -> Model | FittedBaseline:
    return FittedBaseline(path) if path.endswith(".pickle") else read_model(path).model


def identify(dataset: str, seed: str, method: str) -> dict[str, Any]:
    """Give the fields that say whose score a record is."""
    number, _, fold = seed.partition(".")
    return {"dataset": dataset, "method": method, "seed": int(number), "fold": int(fold or 0)}
