"""Fit one of our learners."""

from typing import Any

from sturdyrules.files import write_text
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.study.storage import read_examples


def run(train: str, model: str, text: str, learner: str, settings: dict[str, Any]) -> None:
    fitted = resolve(LEARNERS[learner].estimator)(**settings).fit_examples(read_examples(train))
    fitted.save(model)
    write_text(text, fitted.describe() + "\n")
