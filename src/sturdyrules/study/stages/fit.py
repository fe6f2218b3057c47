"""Fit one of our learners."""

from time import perf_counter
from typing import Any

from sturdyrules.evaluation.samples import fit_sample
from sturdyrules.files import write_text
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.study.storage import read_sample, write_json


def run(
    train: str,
    model: str,
    text: str,
    learner: str,
    settings: dict[str, Any],
    timing: str | None = None,
) -> None:
    estimator, sample = resolve(LEARNERS[learner].estimator)(**settings), read_sample(train)
    start = perf_counter()
    fit_sample(estimator, sample)
    if timing:
        write_json(timing, {"fit_seconds": perf_counter() - start})
    estimator.save(model)
    write_text(text, estimator.describe() + "\n")
