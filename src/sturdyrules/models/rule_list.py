"""If-then rules that each name one class: the model that PRISM and CRA learn."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import kernel, lowest_bit
from sturdyrules.models.conditions import body_text, quote
from sturdyrules.models.if_then import NO_MATCH, Count, IfThen, IfThenModel
from sturdyrules.models.matching import Matcher, unpack
from sturdyrules.models.model import join_flagged
from sturdyrules.tables.table import Examples, Table

Strategy = Literal["ordered", "unordered"]
TIE = 1e-9  # sums this close are equal, and a lead this small settles it


class Rule(IfThen, frozen=True):
    cluster: Count = 0

    @property
    def accuracy(self) -> float:
        return self.correct / self.covered


class RuleList(IfThenModel, frozen=True, kw_only=True):
    """Rules by falling accuracy, then coverage. With no match, the training shares decide."""

    rules: tuple[Rule, ...]
    strategy: Strategy
    n_clusters: Count

    def with_strategy(self, strategy: Strategy) -> Self:
        other = replace(self, strategy=strategy)
        other.__dict__.update(self.__dict__)  # nothing that is cached depends on the strategy
        return other

    @cached_property
    def outcomes(self) -> Floats:
        """Class probabilities when each rule is the first match; last, when none is.

        A rule's class gets its Laplace accuracy, and the other classes share the rest. A rule
        merged from a small cluster can be mostly wrong; its class still leads, barely.
        """
        labels, correct, covered = self._columns
        n_classes = len(self.class_counts)
        own = np.maximum((correct + 1) / (covered + n_classes), 1 / n_classes + TIE)[:, None]
        rows = np.where(labels[:, None] == np.arange(n_classes), own, (1 - own) / (n_classes - 1))
        return np.vstack([rows, np.array(self.class_counts) / sum(self.class_counts)])

    @cached_property
    def _columns(self) -> Ints:
        numbers = [(rule.label, rule.correct, rule.covered) for rule in self.rules]
        return np.array(numbers, np.int64).reshape(-1, 3).T.copy()

    def predict_proba(self, table: Table) -> tuple[Floats, Flags]:
        holds = self.matcher.match(table).holds
        first = first_match(holds, len(table))
        probabilities = self.outcomes[first]
        if self.strategy == "unordered":
            labels, correct, covered = self._columns
            _vote(holds, labels, correct / covered, covered, probabilities)
        return probabilities, first >= 0

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        holds = self.matcher.match(table).holds
        if self.strategy == "ordered":
            texts = np.array([*self._texts, ""], dtype=object)
            found = texts[first_match(holds, len(table))].tolist()
        else:
            found = join_flagged(self._texts, unpack(holds, len(table)))
        return {"rules": [text or NO_MATCH for text in found]}

    @cached_property
    def _texts(self) -> list[str]:
        return [f"rule {i}: {self._if_then(rule)}" for i, rule in enumerate(self.rules, 1)]

    def rules_frame(self) -> pd.DataFrame:
        rows = [
            (i, body_text(r.conditions), self.classes[r.label], r.accuracy, r.covered, r.cluster)
            for i, r in enumerate(self.rules, 1)
        ]
        columns = ["rule", "conditions", "class", "accuracy", "coverage", "cluster"]
        return pd.DataFrame(rows, columns=columns)

    def rules_text(self) -> str:
        how = {
            "ordered": "The first rule that matches decides.",
            "unordered": "Add up the matching rules' accuracies by class; the highest sum wins,\n"
            "and a tie goes to the rule of highest coverage.",
        }
        return "\n".join(
            [
                f"{len(self.rules)} rules for {quote(self.target.name)}. {how[self.strategy]}",
                "An unknown value meets no condition.",
                "",
                "rule  cluster  accuracy  coverage",
                *(
                    f"{i:4}  {r.cluster:7}  {r.accuracy:8.5f}  {r.covered:8}  {self._if_then(r)}"
                    for i, r in enumerate(self.rules, 1)
                ),
                " " * 35 + self._otherwise(),
            ]
        )


def merge(rule_sets: Sequence[Sequence[Rule]], examples: Examples, strategy: Strategy) -> RuleList:
    """Pool the clusters' rules and score each on all of the examples.

    Of rules with the same conditions, the one that is right most often is kept.
    """
    alike: dict[frozenset[object], list[Rule]] = {}
    for rule in chain.from_iterable(rule_sets):
        alike.setdefault(frozenset(rule.conditions), []).append(rule)
    matcher = Matcher(examples.schema, [group[0].conditions for group in alike.values()])
    kept = []
    for group, counts in zip(alike.values(), matcher.class_counts(examples).tolist(), strict=True):
        best = max(group, key=lambda rule: counts[rule.label])
        kept.append(
            Rule(best.conditions, best.label, counts[best.label], sum(counts), best.cluster)
        )
    return RuleList(
        schema=examples.schema,
        target=examples.target,
        rules=tuple(sorted(kept, key=lambda rule: (-rule.accuracy, -rule.covered))),
        strategy=strategy,
        class_counts=tuple(examples.class_counts.tolist()),
        n_clusters=len(rule_sets),
    )


@kernel
def first_match(holds: Bits, n_rows: int) -> Ints:
    """Return the first rule that holds for each row, or -1."""
    first = np.full(n_rows, -1, np.int64)
    settled = np.zeros(holds.shape[1], np.uint64)
    for rule in range(len(holds)):
        for word in range(len(settled)):
            fresh = holds[rule, word] & ~settled[word]
            settled[word] |= fresh
            while fresh:
                first[word * 64 + lowest_bit(fresh)] = rule
                fresh &= fresh - np.uint64(1)
    return first


@kernel
def _vote(holds: Bits, labels: Ints, accuracies: Floats, covered: Ints, shares: Floats) -> None:
    """Overwrite the shares of each matched row with its classes' parts of the summed accuracy."""
    sums: Floats = np.zeros(shares.shape)
    widest = np.zeros(shares.shape, np.int64)
    for rule, label in enumerate(labels):
        for word in range(holds.shape[1]):
            rows = holds[rule, word]
            while rows:
                row = word * 64 + lowest_bit(rows)
                sums[row, label] += accuracies[rule]
                widest[row, label] = max(widest[row, label], covered[rule])
                rows &= rows - np.uint64(1)
    for row in range(len(sums)):
        best, total = 0, sums[row, 0]
        for label in range(1, sums.shape[1]):
            total += sums[row, label]
            lead = sums[row, label] - sums[row, best]
            if lead > TIE or (lead >= -TIE and widest[row, label] > widest[row, best]):
                best = label
        if total > 0:
            sums[row, best] += 2 * TIE
            for label in range(sums.shape[1]):
                shares[row, label] = sums[row, label] / (total + 2 * TIE)
