"""The model that PRISM and CRA learn: a list of if-then rules, each of which names a class."""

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
    cluster: Count = 0  # the one that it was learned in

    @property
    def accuracy(self) -> float:
        return self.correct / self.covered


class RuleList(IfThenModel, frozen=True, kw_only=True):
    """Rules in order of falling accuracy, then coverage.

    Under the "ordered" strategy the first matching rule decides. Under "unordered", the matching
    rules' accuracies are summed by class. If none matches, the class shares in training decide.
    """

    rules: tuple[Rule, ...]
    strategy: Strategy
    n_clusters: Count

    def with_strategy(self, strategy: Strategy) -> Self:
        other = replace(self, strategy=strategy)
        cached = self.__dict__.keys() & {"matcher", "outcomes", "_columns"}  # slow to make again
        other.__dict__.update({name: self.__dict__[name] for name in cached})
        return other

    @cached_property
    def outcomes(self) -> Floats:
        """The probabilities when each rule is the first match and, last, when none matches.

        The shape is (n_rules + 1, n_classes). A rule's class gets its Laplace accuracy, and the
        other classes share the rest. A rule from a small cluster can be mostly wrong on the whole
        training set; its class is then given just over an even share, so that it still wins.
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
        # There may be 100,000 rules, so they are matched one at a time and no match is stored.
        true, bodies = self.matcher.test_conditions(table)[0], self.matcher.bodies
        if self.strategy == "ordered":
            first = _first_match(true, *bodies, len(table))
            return self.outcomes[first], first >= 0
        probabilities = np.tile(self.outcomes[-1], (len(table), 1))
        labels, correct, covered = self._columns
        return probabilities, _vote(true, *bodies, labels, correct, covered, probabilities)

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        if self.strategy == "ordered":
            true = self.matcher.test_conditions(table)[0]
            first = _first_match(true, *self.matcher.bodies, len(table)).tolist()
            found = [self._texts[rule] if rule >= 0 else "" for rule in first]
        else:
            found = join_flagged(self._texts, unpack(self.matcher.match(table).holds, len(table)))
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
                "A missing value meets no condition.",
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
def _all_rows(n_rows: int) -> Bits:
    rows = np.full((n_rows + 63) // 64, ~np.uint64(0))
    if n_rows % 64:
        rows[-1] >>= np.uint64(64 - n_rows % 64)
    return rows


@kernel
def _match(true: Bits, members: Ints, start: int, stop: int, among: Bits, matched: Bits) -> bool:
    """Write which rows of `among` meet the conditions `members[start:stop]`. Tell if any does."""
    for word in range(len(among)):
        matched[word] = among[word]
    for i in range(start, stop):
        condition, left = np.uint64(members[i]), np.uint64(0)
        for word in range(len(among)):
            matched[word] &= true[condition, word]
            left |= matched[word]
        if not left:
            return False
    return True


@kernel
def _first_match(true: Bits, starts: Ints, members: Ints, n_rows: int) -> Ints:
    """Return the first rule that holds for each row, or -1. The arrays are those of a Matcher."""
    first, n_waiting = np.full(n_rows, -1, np.int64), n_rows
    waiting, matched = _all_rows(n_rows), _all_rows(n_rows)
    for rule in range(len(starts) - 1):
        if not n_waiting:
            break
        if not _match(true, members, starts[rule], starts[rule + 1], waiting, matched):
            continue
        for word, rows in enumerate(matched):
            waiting[word] ^= rows
            while rows:
                first[word * 64 + lowest_bit(rows)] = rule
                n_waiting -= 1
                rows &= rows - np.uint64(1)
    return first


@kernel
def _vote(
    true: Bits,
    starts: Ints,
    members: Ints,
    labels: Ints,
    correct: Ints,
    covered: Ints,
    shares: Floats,
) -> Flags:
    """Sum the matching rules' accuracies by class, and return which rows any rule matched.

    For those rows, `shares` (n_rows, n_classes) is overwritten with each class's part of the sum.
    """
    sums: Floats = np.zeros(shares.shape)
    widest = np.zeros(shares.shape, np.int64)
    every_row, matched = _all_rows(len(shares)), _all_rows(len(shares))
    for rule, label in enumerate(labels):
        if not _match(true, members, starts[rule], starts[rule + 1], every_row, matched):
            continue
        for word, rows in enumerate(matched):
            while rows:
                row = word * 64 + lowest_bit(rows)
                sums[row, label] += correct[rule] / covered[rule]
                widest[row, label] = max(widest[row, label], covered[rule])
                rows &= rows - np.uint64(1)
    any_matched = np.zeros(len(shares), np.bool_)
    for row in range(len(sums)):
        best, total = 0, sums[row, 0]
        for label in range(1, sums.shape[1]):
            total += sums[row, label]
            lead = sums[row, label] - sums[row, best]
            if lead > TIE or (lead >= -TIE and widest[row, label] > widest[row, best]):
                best = label
        if total > 0:
            any_matched[row] = True
            sums[row, best] += 2 * TIE
            for label in range(sums.shape[1]):
                shares[row, label] = sums[row, label] / (total + 2 * TIE)
    return any_matched
