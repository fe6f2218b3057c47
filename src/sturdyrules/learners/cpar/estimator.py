"""CPAR (Yin and Han 2003) and M-CPAR (Gambhir and Gondaliya) as scikit-learn classifiers."""

import math
from typing import Any, Literal, get_args

import numpy as np
from msgspec.structs import replace

from sturdyrules.arrays import Ints
from sturdyrules.learners.base import RuleLearner, check_choice, check_number, make_rng
from sturdyrules.learners.cpar.rule_finder import RuleFinder
from sturdyrules.learners.cpar.weighted_covering import Search
from sturdyrules.models.costs import CostsByName
from sturdyrules.models.matching import Matcher
from sturdyrules.models.rule_vote import RuleVote, Vote, Voter, in_rank_order
from sturdyrules.progress import steps
from sturdyrules.tables.binning import Discretizer, learn_binning
from sturdyrules.tables.table import Examples

Algorithm = Literal["cpar", "prm", "foil"]
SIMILARITY = 0.99  # a literal with this part of the best gain starts a branch
THRESHOLD_BINS = 64  # with no discretizer, the edges of this many quantiles are the thresholds


class _WeightedCovering(RuleLearner):
    """The fitting that CPAR and M-CPAR share. They differ in their bags, vote and defaults."""

    algorithm: Algorithm
    k: int
    min_gain: float
    min_gain_per_row: float
    decay: float
    stop_weight: float
    discretizer: Discretizer | None
    n_bins: int
    max_rows: int | None
    random_state: Any

    def _rule_vote(self, examples: Examples, n_bags: int, vote: Vote) -> RuleVote:
        search = self._search()
        check_number("k", self.k, 1, 10**6, whole=True)
        check_number("n_bins", self.n_bins, 2, whole=True)
        if self.max_rows is not None:
            check_number("max_rows", self.max_rows, 100, whole=True)
        rng = make_rng(self.random_state)

        n_bins = self.n_bins if self.discretizer else THRESHOLD_BINS
        binning = learn_binning(examples, self.discretizer or "quantile", n_bins)
        sample, counts = _subsample(examples, self.max_rows, rng)
        finder = RuleFinder(binning, binning.codes(sample), thresholds=self.discretizer is None)
        rules, n = [], len(sample)
        for bag in steps("bag", range(n_bags)):
            draws = np.bincount(rng.integers(n, size=n), minlength=n) if n_bags > 1 else 1
            rules += finder.rules(sample.labels, counts * draws, search, bag)
        if len(sample) < len(examples):
            rules = _rescored(rules, examples)
        return RuleVote(
            schema=examples.schema,
            target=examples.target,
            rules=in_rank_order(rules, examples.n_classes),
            vote=vote,
            k=int(self.k),
            class_counts=tuple(examples.class_counts.tolist()),
        )

    def _search(self) -> Search:
        check_choice("algorithm", self.algorithm, get_args(Algorithm))
        check_number("min_gain", self.min_gain, 0.001)
        check_number("min_gain_per_row", self.min_gain_per_row, 0)
        check_number("decay", self.decay, 0, 0.99)
        check_number("stop_weight", self.stop_weight, 0, 0.99)
        return Search(
            min_gain=float(self.min_gain),
            min_gain_per_row=float(self.min_gain_per_row),
            decay=0.0 if self.algorithm == "foil" else float(self.decay),
            stop_weight=0.0 if self.algorithm == "foil" else float(self.stop_weight),
            similarity=SIMILARITY if self.algorithm == "cpar" else math.inf,
        )


class CPARClassifier(_WeightedCovering):
    """Many overlapping rules. The class whose best matching rules are most accurate wins.

    Parameters
    ----------
    algorithm : "foil" removes the rows that a rule covers; "prm" lowers their weight instead;
        "cpar" also follows every literal that is nearly as good as the best.
    k : how many matching rules of each class may vote.
    min_gain : a rule stops growing when no literal gains this much.
    min_gain_per_row : raises `min_gain` to this much for each row in the class (or outside it, if
        those are fewer), so that a large table does not give ever more rules. 0 is as published.
    decay : what the weight of a covered row is multiplied by.
    stop_weight : a class is done when this part of its weight is left.
    discretizer : None tests numbers against thresholds. With "stddev", "quantile" or "mdl",
        a condition names one bin.
    n_bins : the number of quantile bins.
    max_rows : in a larger table, rules are sought in a sample of up to about this size, which
        keeps small classes whole, and are then scored on all rows. None searches every row.
    costs, reject_cost : see `RuleLearner`.
    random_state : seeds that sample; nothing else is random.
    """

    def __init__(
        self,
        *,
        algorithm: Algorithm = "cpar",
        k: int = 5,
        min_gain: float = 0.7,
        min_gain_per_row: float = 0.0005,
        decay: float = 2 / 3,
        stop_weight: float = 0.05,
        discretizer: Discretizer | None = None,
        n_bins: int = 5,
        max_rows: int | None = 100_000,
        costs: CostsByName | None = None,
        reject_cost: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.algorithm = algorithm
        self.k = k
        self.min_gain = min_gain
        self.min_gain_per_row = min_gain_per_row
        self.decay = decay
        self.stop_weight = stop_weight
        self.discretizer = discretizer
        self.n_bins = n_bins
        self.max_rows = max_rows
        self.costs = costs
        self.reject_cost = reject_cost
        self.random_state = random_state

    def _learn(self, examples: Examples) -> RuleVote:
        return self._rule_vote(examples, 1, "accuracy")


class MCPARClassifier(_WeightedCovering):
    """PRM rules from bootstrap samples. Each class's best matching rules cast one vote each.

    Parameters
    ----------
    n_bags : the number of bootstrap samples; 1 learns once, from the rows as they are.
    algorithm, k, min_gain, min_gain_per_row, decay, stop_weight, discretizer, n_bins, max_rows :
        see `CPARClassifier`.
    costs, reject_cost : the misclassification penalties; see `RuleLearner`.
    random_state : seeds the samples.
    """

    def __init__(
        self,
        *,
        n_bags: int = 10,
        algorithm: Algorithm = "prm",
        k: int = 5,
        min_gain: float = 0.07,
        min_gain_per_row: float = 0.0005,
        decay: float = 2 / 3,
        stop_weight: float = 0.05,
        discretizer: Discretizer | None = "stddev",
        n_bins: int = 5,
        max_rows: int | None = 100_000,
        costs: CostsByName | None = None,
        reject_cost: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_bags = n_bags
        self.algorithm = algorithm
        self.k = k
        self.min_gain = min_gain
        self.min_gain_per_row = min_gain_per_row
        self.decay = decay
        self.stop_weight = stop_weight
        self.discretizer = discretizer
        self.n_bins = n_bins
        self.max_rows = max_rows
        self.costs = costs
        self.reject_cost = reject_cost
        self.random_state = random_state

    def _learn(self, examples: Examples) -> RuleVote:
        check_number("n_bags", self.n_bags, 1, whole=True)
        return self._rule_vote(examples, int(self.n_bags), "count")


def _subsample(
    examples: Examples, max_rows: int | None, rng: np.random.Generator
) -> tuple[Examples, Ints]:
    """Keep about one row in m of each large class. Return the rows kept, and the m of each."""
    if max_rows is None or len(examples) <= max_rows:
        return examples, np.ones(len(examples), np.int64)
    quota = max(1, max_rows // examples.n_classes)
    counts = -(-examples.class_counts // quota)[examples.labels]
    kept = np.flatnonzero(rng.random(len(examples)) * counts < 1)
    return examples.take(kept), counts[kept]


def _rescored(rules: list[Voter], examples: Examples) -> list[Voter]:
    """Count each rule's rows again, on all of the examples."""
    counts = Matcher(examples.schema, [rule.conditions for rule in rules]).class_counts(examples)
    return [
        replace(rule, correct=found[rule.label], covered=sum(found))
        for rule, found in zip(rules, counts.tolist(), strict=True)
    ]
