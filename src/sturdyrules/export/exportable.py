"""What SQL and PMML can state exactly, and how a category may be spelled in their input."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.models.conditions import OneOf
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.tables.names import fold
from sturdyrules.tables.table import Column, Schema

MOST_POINTS = 200_000
_TRUTHS = {"true": "1", "false": "0"}  # a database may store a boolean as a number


def exportable(model: Model, language: str) -> RuleList | Scorecard:
    if isinstance(model, Scorecard) and model.costs and len(model.base) > 2:
        raise InputError(
            f"costs over more than two classes cannot be stated exactly in {language}, where "
            "rounding would decide close cases. Fit without costs, or use the model file."
        )
    if isinstance(model, Scorecard):
        return model
    if isinstance(model, RuleList) and model.strategy == "ordered":
        return model
    raise InputError(
        f"only sturdy models, and prism or cra with the ordered strategy, export to {language}. "
        "Use the model file for this one."
    )


def list_choices(model: RuleList) -> list[int]:
    """Return the decision when each rule is the first match and, last, when none is."""
    return (
        model.costs.decide(model.outcomes) if model.costs else model.outcomes.argmax(1)
    ).tolist()


def lead_ranges(model: Scorecard) -> Iterator[tuple[int, int, int]]:
    """State the decisions of a two-class scorecard with costs in whole numbers.

    Yields (undecided rules, limit, decision). The first to match applies: that many rules are
    undecided, and the second class leads the first by at most the limit.
    """
    assert model.costs
    most = int(np.abs(model.points).max(axis=1).sum() + np.abs(model.base).sum())
    if most > MOST_POINTS:
        raise InputError(f"a scorecard with costs is exported only up to {MOST_POINTS:,} points")
    leads = np.arange(-most, most + 1)
    totals = np.array([np.zeros_like(leads), leads])
    for undecided in range(len(model.rules) + 1):
        choices = model.costs.decide(model.probabilities(totals, np.array(undecided)))
        for last in [*np.flatnonzero(np.diff(choices)), -1]:
            yield undecided, int(leads[last]), int(choices[last])


class Spellings:
    """The texts that count as each category of a column.

    Unless that would confuse two categories, as AA and Aa, the column is `loose`: its cells are
    to be trimmed and put in lower case before they are compared.
    """

    def __init__(self, column: Column) -> None:
        names = column.categories or ()
        folded = set(map(fold, names))
        self.loose = len(folded) == len(names)
        self._texts = {}
        for name in names:
            texts = [name]
            if self.loose:  # SQLite lowers only A to Z
                bare = name.strip(" ")
                texts = [bare.lower(), *(t.encode().lower().decode() for t in (bare, bare.upper()))]
            if (number := _TRUTHS.get(fold(name), name)).removeprefix("-").isdecimal():
                texts += [text for text in (number, f"{number}.0") if text not in folded]
            self._texts[name] = list(dict.fromkeys(texts))

    def meeting(self, condition: OneOf, truth: bool) -> list[str]:
        """List the texts that make a condition true, or those that make it false."""
        if truth != condition.negated:
            return [text for name in condition.values for text in self._texts[name]]
        named = set(condition.values)
        return [text for name, texts in self._texts.items() if name not in named for text in texts]

    def known(self) -> list[str]:
        return [text for texts in self._texts.values() for text in texts]


def spellings_of(schema: Schema) -> Callable[[str], Spellings]:
    return cache(lambda name: Spellings(schema.columns[schema.position_of[name]]))
