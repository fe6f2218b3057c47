"""The model that CPAR and M-CPAR learn: rules of which each class's best few matches vote."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from msgspec import Meta

from sturdyrules.arrays import Bits, Flags, Floats, Ints
from sturdyrules.kernels import kernel, lowest_bit
from sturdyrules.models.conditions import body_text, quote
from sturdyrules.models.if_then import NO_MATCH, Count, IfThen, IfThenModel
from sturdyrules.models.matching import unpack
from sturdyrules.models.model import join_flagged
from sturdyrules.tables.table import Table

Vote = Literal["accuracy", "count"]
LEAD = 1e-9  # the winner's margin over the next class, enough to survive rounding


class Voter(IfThen, frozen=True):
    """A rule of a `RuleVote`."""

    bag: Count = 0  # the bootstrap sample that it was learned from

    def accuracy(self, n_classes: int) -> float:
        """Return Laplace's estimate, which does not trust a rule that covers few rows."""
        return (self.correct + 1) / (self.covered + n_classes)


def in_rank_order(rules: Sequence[Voter], n_classes: int) -> tuple[Voter, ...]:
    """Sort rules by bag, class and falling accuracy. Ties keep their order."""
    bags, labels, correct, covered = (
        np.fromiter(map(attrgetter(name), rules), np.int64, len(rules))
        for name in ("bag", "label", "correct", "covered")
    )
    order = np.lexsort((-(correct + 1) / (covered + n_classes), bags * n_classes + labels))
    return tuple(map(rules.__getitem__, order.tolist()))


class RuleVote(IfThenModel, frozen=True, kw_only=True):
    """Rules by bag, class and falling accuracy. In each bag, a class's first k matches vote.

    Under the vote "accuracy", the class whose voting rules have the highest mean accuracy wins.
    Under "count", the class with most votes wins, and that mean settles a tie.
    With no match, the training shares decide.
    """

    rules: tuple[Voter, ...]
    vote: Vote
    k: Annotated[int, Meta(ge=1, lt=2**48)]

    def check(self) -> None:
        super().check()
        if self.rules != in_rank_order(self.rules, len(self.class_counts)):
            raise ValueError("the rules are not in order of bag, class and falling accuracy")

    @cached_property
    def accuracies(self) -> Floats:
        return np.array([rule.accuracy(len(self.class_counts)) for rule in self.rules], np.float64)

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        """The bag and the class of each rule."""
        pairs = np.array([(rule.bag, rule.label) for rule in self.rules], np.int64)
        bags, labels = pairs.reshape(-1, 2).T.copy()
        return bags, labels

    def _count_votes(self, table: Table) -> tuple[Bits, Floats, Floats]:
        """Return a bitset of the rules that vote on each row, their number and their mean accuracy.

        The last two have the shape (n_rows, n_classes).
        """
        voting = self.matcher.match(table).holds
        votes, sums = np.zeros((2, len(self.class_counts), len(table)))
        _keep_best(voting, *self._groups, self.accuracies, self.k, votes, sums)
        return voting, votes.T, (sums / np.maximum(votes, 1)).T

    def predict_proba(self, table: Table) -> tuple[Floats, Flags]:
        """Average the voting rules' probabilities, and make sure that the vote's winner leads.

        A rule gives its own class its accuracy. The other classes divide the rest in proportion to
        their counts in training.
        """
        _, votes, means = self._count_votes(table)
        counts = np.array(self.class_counts, np.float64)
        error_rates = votes * (1 - means) / np.maximum(counts.sum() - counts, 1)
        weights = votes * means + (error_rates.sum(axis=1, keepdims=True) - error_rates) * counts
        winners = (means + votes if self.vote == "count" else means).argmax(axis=1)
        weights[np.arange(len(table)), winners] = weights.max(axis=1) * (1 + LEAD)
        matched = np.asarray(votes.any(axis=1))
        weights[~matched] = counts
        return weights / weights.sum(axis=1, keepdims=True), matched

    def reasons(self, table: Table) -> dict[str, Sequence[Any]]:
        voting, votes, means = self._count_votes(table)
        used = np.flatnonzero(voting.any(axis=1))
        texts = [f"rule {i + 1}: {self._if_then(self.rules[i])}" for i in used.tolist()]
        found = join_flagged(texts, unpack(voting[used], len(table)))
        names = [quote(label) for label in self.target.classes]
        summaries = [
            ", ".join(
                f"{names[label]}: {row[label]:.0f} at {mean[label]:.3f}"
                for label in np.flatnonzero(row)
            )
            for row, mean in zip(votes, means, strict=True)
        ]
        return {"votes": summaries, "rules": [text or NO_MATCH for text in found]}

    def rules_frame(self) -> pd.DataFrame:
        rows = [
            (
                i + 1,
                body_text(r.conditions),
                self.classes[r.label],
                self.accuracies[i],
                r.covered,
                r.bag,
            )
            for i, r in enumerate(self.rules)
        ]
        return pd.DataFrame(
            rows, columns=["rule", "conditions", "class", "accuracy", "coverage", "bag"]
        )

    def rules_text(self) -> str:
        how = {
            "accuracy": "The class whose rules have the highest mean accuracy wins.",
            "count": "Each casts one vote, and a tie goes to the highest mean accuracy.",
        }
        scored = zip(self.rules, self.accuracies, strict=True)
        where = " in each bag" if any(rule.bag for rule in self.rules) else ""
        return "\n".join(
            [
                f"{len(self.rules)} rules for {quote(self.target.name)}. "
                f"Take each class's first {self.k} matching rules{where}.",
                how[self.vote],
                "A missing value meets no condition.",
                "",
                "rule  bag  accuracy  coverage",
                *(
                    f"{i:4}  {r.bag:3}  {accuracy:8.5f}  {r.covered:8}  {self._if_then(r)}"
                    for i, (r, accuracy) in enumerate(scored, 1)
                ),
                " " * 31 + self._otherwise(),
            ]
        )


@kernel
def _keep_best(
    holds: Bits, bags: Ints, labels: Ints, accuracies: Floats, k: int, votes: Floats, sums: Floats
) -> None:
    """Clear all but a row's first k matches in each bag and class, and add up those that stay."""
    taken = np.zeros(votes.shape[1], np.int64)
    full = np.zeros(holds.shape[1], np.uint64)
    for rule, label in enumerate(labels):
        if rule and (bags[rule] != bags[rule - 1] or label != labels[rule - 1]):
            taken[:] = 0
            full[:] = 0
        for word in range(len(full)):
            rows = holds[rule, word] & ~full[word]
            holds[rule, word] = rows
            while rows:
                bit = lowest_bit(rows)
                row = word * 64 + bit
                votes[label, row] += 1
                sums[label, row] += accuracies[rule]
                taken[row] += 1
                full[word] |= np.uint64(taken[row] == k) << np.uint64(bit)
                rows &= rows - np.uint64(1)
