"""CRA (Williams 2010): cluster the rows, learn PRISM rules in each cluster, and merge them."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args

import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.evaluation.masks import mask_per_row
from sturdyrules.evaluation.splits import hold_out
from sturdyrules.learners.base import RuleLearner, check_choice, check_number, make_rng
from sturdyrules.learners.prism.clustering import Metric, cut, divide
from sturdyrules.learners.prism.covering import check_size, rules_by_cluster
from sturdyrules.models.costs import CostsByName
from sturdyrules.models.rule_list import RuleList, Strategy, merge
from sturdyrules.progress import steps
from sturdyrules.tables.binning import Discretizer, learn_binning
from sturdyrules.tables.table import Examples

CANDIDATES = range(1, 16, 2)
VALIDATION_ROWS = 2000  # masked copies are made until there are about this many


class CRAClassifier(RuleLearner):
    """PRISM rules from several clusters, whose overlap stands in when a value is missing.

    Parameters
    ----------
    n_clusters : k, or "auto" to choose among 1, 3, ..., 15 on a quarter of the training rows,
        held out and with 0 to 4 columns masked in each, always fewer than half.
        The k used is in `n_clusters_`.
    metric : "distribution" or "pairs", the two Nominal Population Metrics, or "overlap".
    strategy, discretizer, n_bins : see `PrismClassifier`.
    costs, reject_cost : see `RuleLearner`.
    random_state : seeds the choice of k; nothing else is random.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = "auto",
        *,
        metric: Metric = "distribution",
        strategy: Strategy = "ordered",
        discretizer: Discretizer = "stddev",
        n_bins: int = 5,
        costs: CostsByName | None = None,
        reject_cost: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.strategy = strategy
        self.discretizer = discretizer
        self.n_bins = n_bins
        self.costs = costs
        self.reject_cost = reject_cost
        self.random_state = random_state

    @property
    def n_clusters_(self) -> int:
        assert isinstance(self._model, RuleList)
        return self._model.n_clusters

    def _learn(self, examples: Examples) -> RuleList:
        check_choice("metric", self.metric, get_args(Metric))
        check_choice("strategy", self.strategy, get_args(Strategy))
        check_number("n_bins", self.n_bins, 2, whole=True)
        if self.n_clusters != "auto":
            check_number("n_clusters", self.n_clusters, 1, whole=True)
        check_size(examples)
        k = self._choose_k(examples) if self.n_clusters == "auto" else int(self.n_clusters)
        (model,) = self._models(examples, [k])
        if self.n_clusters not in ("auto", model.n_clusters):
            raise InputError(f"n_clusters={k}, but only {model.n_clusters} rows differ once binned")
        return model

    def _models(self, examples: Examples, ks: Sequence[int]) -> Iterator[RuleList]:
        """Yield a model for each k. One hierarchy of clusters serves them all."""
        binning = learn_binning(examples, self.discretizer, self.n_bins)
        codes = binning.codes(examples)
        hierarchy = divide(codes, max(ks), self.metric)
        for k in steps("model", ks):
            rules = rules_by_cluster(binning, codes, examples.labels, cut(*hierarchy, k))
            yield merge(rules, examples, self.strategy)

    def _choose_k(self, examples: Examples) -> int:
        """Take the k that gets most held-out rows right, over several levels of masking."""
        rng = make_rng(self.random_state)
        held = hold_out(examples.labels, 0.25, rng)
        if not held.any():
            return 1
        copies = -(-VALIDATION_ROWS // (5 * held.sum()))
        rows = examples.take(np.tile(np.flatnonzero(held), copies))
        shape = rows.values.shape
        levels = [missing for missing in range(5) if 2 * missing < shape[0]]
        masked = [rows.hide(mask_per_row(shape, missing, rng)) for missing in levels]
        right = [
            sum(np.count_nonzero(model.predict(copy).choices == copy.labels) for copy in masked)
            for model in self._models(examples.take(np.flatnonzero(~held)), CANDIDATES)
        ]
        return CANDIDATES[right.index(max(right))]
