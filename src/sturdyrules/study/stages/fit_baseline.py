"""Fit a classifier that ours are compared with."""

import pickle
from typing import Any

from sturdyrules.files import write_bytes
from sturdyrules.study.baselines import make_baseline
from sturdyrules.study.storage import read_examples


def run(train: str, model: str, **method: Any) -> None:
    write_bytes(model, pickle.dumps(make_baseline(**method).learn(read_examples(train))))
