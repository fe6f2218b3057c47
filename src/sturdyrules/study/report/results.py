"""Read the result files of a study back into data frames."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from sturdyrules.arrays import Floats
from sturdyrules.io.spreadsheet import inert
from sturdyrules.models.model import Model
from sturdyrules.models.model_file import read_model
from sturdyrules.study.report import wording
from sturdyrules.study.report.measures import ACCURACY, MEASURES, Measure
from sturdyrules.study.storage import read_json
from sturdyrules.tables.names import as_text

TEXT = ["dataset", "method", "strategy", "mask", "held_out", "column", "actual", "predicted"]
SPLIT = ["seed", "fold"]


@dataclass(frozen=True)
class Results:
    """What a study measured. Outside the grid over k, `k` is 0 and `strategy` is empty."""

    metrics: pd.DataFrame
    confusion: pd.DataFrame  # classes are positions in `classes`; -1 is no class
    column_loss: pd.DataFrame
    config: dict[str, Any]  # with every key, even those that a config file could not hold together
    config_file: dict[str, Any]
    versions: dict[str, str]
    facts: dict[str, dict[str, Any]]  # by data set
    failures: list[dict[str, str]]  # dataset, method and error
    refitted: dict[str, Model]  # the recommended model, by data set

    @cached_property
    def datasets(self) -> list[str]:
        """The data sets on which any method has results."""
        scored = set(self.metrics["dataset"].unique())
        return [dataset for dataset in self.config["datasets"] if dataset in scored]

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """What ranks the models on each data set: its metric, or accuracy if no model has that."""
        counts = self.metrics.groupby("dataset")[list(MEASURES)].count()
        chosen = {dataset: self.facts[dataset]["metric"] for dataset in self.datasets}
        return {d: MEASURES[key] if counts[key][d] else ACCURACY for d, key in chosen.items()}

    @cached_property
    def confusion_of(self) -> dict[Any, Floats]:
        """Rows of (level, actual, predicted, count), by (dataset, method, k, strategy, mask)."""
        counts = self.confusion[["missing", "actual", "predicted", "rows"]].to_numpy(float)
        groups = self.confusion.groupby(["dataset", "method", "k", "strategy", "mask"])
        return {key: counts[rows] for key, rows in groups.indices.items()}

    def base_rate(self, dataset: str) -> float:
        """Give the score of always predicting the classes' shares of the training rows."""
        return self.facts[dataset]["base_rate"][self.measures[dataset].key]

    def n_splits(self, dataset: str) -> int:
        return self.facts[dataset]["split"]["n_splits"]

    def leaves_groups_out(self, dataset: str) -> bool:
        return self.facts[dataset]["split"]["scheme"] == "leave_one_group_out"

    def test_to_train(self, dataset: str) -> float:
        return self.facts[dataset]["split"]["test_to_train"]

    def classes(self, dataset: str) -> list[str]:
        return [as_text(label) for label in self.facts[dataset]["classes"]]

    def datasets_under(self, mask: str) -> list[str]:
        only = self.config["masks"][mask]["datasets"]
        return [dataset for dataset in self.datasets if not only or dataset in only]

    @property
    def masks(self) -> list[str]:
        return [mask for mask in self.config["masks"] if self.datasets_under(mask)]

    def first_mask(self, dataset: str) -> str:
        """Name the mask under which the models are ranked on a data set."""
        return next(mask for mask in self.masks if dataset in self.datasets_under(mask))

    def under_first_masks(self, frame: pd.DataFrame) -> pd.DataFrame:
        first = {dataset: self.first_mask(dataset) for dataset in self.datasets}
        return frame[frame["mask"] == frame["dataset"].map(first)]

    @cached_property
    def levels(self) -> dict[str, list[float]]:
        """The levels of each mask, in rising order."""
        by_mask = self.metrics.groupby("mask")["missing"]
        return {str(mask): sorted(levels.unique()) for mask, levels in by_mask}

    def ranking_levels(self, mask: str) -> list[float]:
        """List the levels that a score is averaged over: those above 0, if there are any."""
        return [level for level in self.levels[mask] if level] or [0]

    def has_unmasked_too(self, mask: str) -> bool:
        """Say whether level 0 was run beside higher ones."""
        return len(self.levels[mask]) > len(self.ranking_levels(mask))

    def masking(self, mask: str, levels: list[float] | None = None) -> str:
        """Say what is masked at some levels, by default those that rank the models."""
        return wording.masking(self.config["masks"][mask], levels or self.ranking_levels(mask))

    def amount(self, mask: str, level: float) -> str:
        return wording.amount(self.config["masks"][mask], level)


def read_results(
    metrics: str, confusion: str, column_loss: str, record: str, models: list[str]
) -> Results:
    """Read a study's files. Each of `models` is a model file in its data set's folder."""
    study = read_json(record, dict)
    scores, counts, losses = map(_read_csv, (metrics, confusion, column_loss))
    for frame, column in ((losses, "column"), (scores, "held_out")):
        frame[column] = frame[column].map({c: _as_typed(c) for c in frame[column].unique()})
    position = {
        (dataset, inert(as_text(label))): i
        for dataset, facts in study["datasets"].items()
        for i, label in enumerate(facts["classes"])
    }
    for side in ("actual", "predicted"):
        pairs = zip(counts["dataset"].tolist(), counts[side].tolist(), strict=True)
        counts[side] = [position.get(pair, -1) for pair in pairs]
    return Results(
        metrics=scores,
        confusion=counts,
        column_loss=losses,
        config=study["config"],
        config_file=study["config_file"],
        versions=study["versions"],
        facts=study["datasets"],
        failures=study["failures"],
        refitted={Path(path).parent.name: read_model(path).model for path in models},
    )


def _read_csv(path: str) -> pd.DataFrame:
    """Read a table in which names such as NA and 007 stay text."""
    numbers = pd.read_csv(path, nrows=0).columns.difference(TEXT)
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys(TEXT, str),
        keep_default_na=False,
        na_values={column: [""] for column in numbers},
    )
    return frame.assign(k=frame["k"].fillna(0).astype(int)) if "k" in frame else frame


def _as_typed(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return cell[1:] if inert(cell[1:]) == cell else cell
