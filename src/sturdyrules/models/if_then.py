"""The base of `RuleList` and `RuleVote`: if-then rules, each of which names one class."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from sturdyrules.models.conditions import Body, body_text, quote
from sturdyrules.models.model import Model
from sturdyrules.tables.table import Record

Count = Annotated[int, Meta(ge=0, lt=2**48)]
NO_MATCH = "no rule matches, so the class shares in training decide"


class IfThen(Record, frozen=True, gc=False):
    """A rule that matched `covered` training rows, of which `correct` had the class `label`."""

    conditions: Body
    label: Count
    correct: Count
    covered: Count


class IfThenModel(Model, frozen=True, kw_only=True):
    """Rules, and the training rows in each class, which decide when no rule matches."""

    rules: tuple[IfThen, ...]
    class_counts: tuple[Count, ...]

    def check(self) -> None:
        super().check()
        n_classes = len(self.target.classes)
        if len(self.class_counts) != n_classes or not any(self.class_counts):
            raise ValueError("the class counts do not fit the classes")
        if not all(r.label < n_classes and 0 < r.correct <= r.covered for r in self.rules):
            raise ValueError("a rule has an impossible class or count")

    @property
    def bodies(self) -> list[Body]:
        return [rule.conditions for rule in self.rules]

    def _if_then(self, rule: IfThen) -> str:
        return f"if {body_text(rule.conditions)} then {quote(self.target.classes[rule.label])}"

    def _otherwise(self) -> str:
        return f"otherwise {quote(self.target.classes[int(np.argmax(self.class_counts))])}"
