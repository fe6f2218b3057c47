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
from sturdyrules.models.matching import Matcher, every_row, unpack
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
        if self.strategy == "ordered":
            first = self._first_match(table)
            return self.outcomes[first], first >= 0
        probabilities = np.tile(self.outcomes[-1], (len(table), 1))
        true, rows = self.matcher.test_conditions(table)[0], every_row(len(table))
        return probabilities, _vote(true, *self.matcher.bodies, rows, self._columns, probabilities)

    def _first_match(self, table: Table) -> Ints:
        """Return the first rule that holds for each row, or -1."""
        true, first = self.matcher.test_conditions(table)[0], np.full(len(table), -1)
        _find_first(true, *self.matcher.bodies, every_row(len(table)), first)
        return first

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        if self.strategy == "ordered":
            first = self._first_match(table).tolist()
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
        best = group[0] if len(group) == 1 else max(group, key=lambda rule: counts[rule.label])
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
def _find_first(true: Bits, starts: Ints, members: Ints, waiting: Bits, first: Ints) -> None:
    """Write each row's first matching rule, and take it out of `waiting`. See `Matcher.bodies`."""
    matched, n_waiting = np.empty_like(waiting), len(first)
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


@kernel
def _vote(
    true: Bits, starts: Ints, members: Ints, among: Bits, rules: Ints, shares: Floats
) -> Flags:
    """Sum the matching rules' accuracies by class, and return which rows any rule matched.

    `rules` has the shape (3, n_rules): their classes, their correct rows and their covered rows.
    For matched rows, `shares` (n_rows, n_classes) is overwritten with each class's part of it.
    """
    sums: Floats = np.zeros(shares.shape)
    widest = np.zeros(shares.shape, np.int64)
    labels, correct, covered, matched = rules[0], rules[1], rules[2], np.empty_like(among)
    for rule, label in enumerate(labels):
        if not _match(true, members, starts[rule], starts[rule + 1], among, matched):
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
