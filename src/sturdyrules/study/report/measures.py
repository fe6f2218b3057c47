"""How each measure of a model is named, rounded and printed in the report."""

from dataclasses import dataclass
from typing import Any

from sturdyrules.evaluation.metrics import METRICS, Metric
from sturdyrules.study.report import wording


@dataclass(frozen=True)
class Measure:
    key: str  # its column in the results
    metric: Metric
    meaning: str
    places: int | None = 3  # decimals printed; None for three significant digits
    is_percent: bool = False
    largest: float = float("inf")

    @property
    def label(self) -> str:
        return self.metric.label

    @property
    def title(self) -> str:
        return wording.capitalized(self.label)

    @property
    def heading(self) -> str:
        """The title of a column of `cell`s."""
        return f"{self.title}, %" if self.is_percent else self.title

    @property
    def direction(self) -> str:
        return f"{'higher' if self.metric.higher_is_better else 'lower'} is better"

    def cell(self, value: float) -> str:
        """Print a value without its unit."""
        if self.places is None:
            return wording.significant(value)
        return wording.decimal(100 * value if self.is_percent else value, self.places)

    def show(self, value: float) -> str:
        return self.cell(value) + "%" * self.is_percent

    def phrase(self, value: float) -> str:
        if self.is_percent:
            return f"{self.show(value)} {self.label}"
        return f"{'an' if self.label[0] in 'AEIOU' else 'a'} {self.label} of {self.show(value)}"

    def rounded(self, value: float) -> float:
        """Round a value as it is printed. A difference that stands beside two printed values is
        taken between rounded ones, so that it agrees with the reader's own subtraction."""
        printed = float(self.cell(value).replace(",", "").replace("\N{MINUS SIGN}", "-"))
        return printed / 100 if self.is_percent else printed

    def amount(self, difference: float) -> str:
        """Put the size of a difference into words."""
        return self.cell(abs(difference)) + " points" * self.is_percent


def _metric(key: str, meaning: str, **printing: Any) -> Measure:
    return Measure(key, METRICS[key], meaning, **printing)


_PERCENT = {"places": 1, "is_percent": True, "largest": 1}
MEASURES = {
    measure.key: measure
    for measure in [
        _metric("log_loss", "grows when a model gives the true class a low probability"),
        _metric("brier", "is the mean squared error of a model's probabilities", largest=2),
        _metric(
            "auc",
            "is how well a model's probabilities tell the classes apart, from 0.5 by chance to 1",
            largest=1,
        ),
        _metric("accuracy", "is the share of test rows that get the right class", **_PERCENT),
        _metric("balanced_accuracy", "is the mean recall of the classes", **_PERCENT),
        _metric("mean_cost", "is the mean cost of a model's answer to a test row", places=None),
    ]
}
ACCURACY, COST = MEASURES["accuracy"], MEASURES["mean_cost"]
RANK = Measure(
    "rank", Metric("mean rank", False), "is a model's mean place among the others", places=1
)
