"""Reading back what the study measured."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sturdyrules.io.spreadsheet import inert
from sturdyrules.study.report import wording
from sturdyrules.study.storage import read_json
from sturdyrules.tables.names import as_text

TEXT = ["dataset", "method", "strategy", "mask", "column", "actual", "predicted"]
SPLIT = ["seed", "fold"]


@dataclass(frozen=True)
class Results:
    """Outside the grid, `k` is 0 and `strategy` is empty."""

    metrics: pd.DataFrame
    confusion: pd.DataFrame  # classes are positions in `classes`; -1 is no class
    column_loss: pd.DataFrame
    config: dict[str, Any]
    versions: dict[str, str]
    facts: dict[str, dict[str, Any]]  # by data set
    rules: dict[str, str]  # the recommended model as printed, by data set

    @property
    def datasets(self) -> list[str]:
        return list(self.config["datasets"])

    @property
    def n_splits(self) -> int:
        return len(self.metrics[SPLIT].drop_duplicates())

    def classes(self, dataset: str) -> list[str]:
        return [as_text(label) for label in self.facts[dataset]["classes"]]

    def datasets_under(self, mask: str) -> list[str]:
        only = self.config["masks"][mask]["datasets"]
        return [dataset for dataset in self.datasets if not only or dataset in only]

    def first_mask(self, dataset: str) -> str:
        """Name the mask by which a data set's own tables judge the models."""
        return next(mask for mask in self.config["masks"] if dataset in self.datasets_under(mask))

    def under_first_masks(self, frame: pd.DataFrame) -> pd.DataFrame:
        first = {dataset: self.first_mask(dataset) for dataset in self.datasets}
        return frame[frame["mask"] == frame["dataset"].map(first)]

    def levels(self, mask: str) -> list[float]:
        return sorted(self.metrics.loc[self.metrics["mask"] == mask, "missing"].unique())

    def judged_levels(self, mask: str) -> list[float]:
        """List the levels that a score is averaged over: those that hide something, if any do."""
        return [level for level in self.levels(mask) if level] or [0]

    def hidden(self, mask: str, levels: list[float] | None = None) -> str:
        """Say what a mask hides, by default at the levels that are judged."""
        return wording.hidden(self.config["masks"][mask], levels or self.judged_levels(mask))

    def test_to_train(self, dataset: str) -> float:
        n_test = self.metrics.loc[self.metrics["dataset"] == dataset, "n_test"].mean()
        return n_test / (self.facts[dataset]["rows"] - n_test)


def read_results(
    metrics: str, confusion: str, column_loss: str, record: str, models: list[str]
) -> Results:
    study = read_json(record, dict)
    texts = [Path(path).read_text(encoding="utf-8") for path in models]
    scores, counts, losses = map(_read_csv, (metrics, confusion, column_loss))
    scores["loss"] = scores["mean_cost"].fillna(1 - scores["accuracy"])
    losses["column"] = losses["column"].map(_as_typed)
    position = {
        (dataset, inert(as_text(label))): i
        for dataset, facts in study["datasets"].items()
        for i, label in enumerate(facts["classes"])
    }
    for side in ("actual", "predicted"):
        pairs = zip(counts["dataset"], counts[side], strict=True)
        counts[side] = [position.get(pair, -1) for pair in pairs]
    rules = dict(zip(study["config"]["datasets"], texts, strict=False))
    return Results(
        scores, counts, losses, study["config"], study["versions"], study["datasets"], rules
    )


def _read_csv(path: str) -> pd.DataFrame:
    """Read a table in which names such as NA and 007 are names."""
    frame = pd.read_csv(path, dtype=dict.fromkeys(TEXT, str), na_filter=False)
    numbers = frame.columns.difference(TEXT)
    frame[numbers] = frame[numbers].apply(pd.to_numeric)
    return frame.assign(k=frame["k"].fillna(0).astype(int)) if "k" in frame else frame


def _as_typed(cell: str) -> str:
    """Take off the apostrophe that kept a name from running as a formula."""
    return cell[1:] if inert(cell[1:]) == cell else cell
