"""Fit a classifier that ours are compared with."""

from time import perf_counter
from typing import Any

from sturdyrules.study.baselines import Wrapped, make_baseline
from sturdyrules.study.fitted import write_baseline
from sturdyrules.study.storage import read_sample, write_json


def run(train: str, model: str, timing: str | None = None, **method: Any) -> None:
    baseline, sample = make_baseline(**method), read_sample(train)
    start = perf_counter()
    if isinstance(baseline, Wrapped):
        baseline.learn(sample.examples, sample.groups)
    else:
        baseline.learn(sample.examples)
    if timing:
        write_json(timing, {"fit_seconds": perf_counter() - start})
    write_baseline(model, baseline, sample.examples.target)
