"""Fit one of our learners."""

from typing import Any

from sturdyrules.export.habits import Habits, remember
from sturdyrules.files import write_text
from sturdyrules.models.model_file import Saved, write_model
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.study.storage import read_examples


def run(
    train: str,
    model: str,
    text: str,
    learner: str,
    settings: dict[str, Any],
    habits: Habits | None = None,
) -> None:
    fitted = resolve(LEARNERS[learner].estimator)(**settings).fit_examples(read_examples(train))
    saved = Saved(learner, fitted.get_params(), fitted.model_)
    write_model(model, remember(saved, habits) if habits else saved)
    write_text(text, fitted.describe() + "\n")
