"""Fit a classifier that ours are compared with."""

import pickle
from time import perf_counter
from typing import Any

from sturdyrules.files import write_bytes
from sturdyrules.study.baselines import make_baseline
from sturdyrules.study.storage import read_examples, write_json


def run(train: str, model: str, timing: str | None = None, **method: Any) -> None:
    baseline, examples = make_baseline(**method), read_examples(train)
    start = perf_counter()
    baseline.learn(examples)
    if timing:
        write_json(timing, {"fit_seconds": perf_counter() - start})
    write_bytes(model, pickle.dumps((baseline, examples.target)))
