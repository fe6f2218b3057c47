"""PRISM (Cendrowska 1987) as a scikit-learn classifier."""

from typing import get_args

from sturdyrules.learners.base import RuleLearner, check_choice, check_number
from sturdyrules.learners.prism.covering import check_size, prism_rules
from sturdyrules.models.costs import CostsByName
from sturdyrules.models.rule_list import RuleList, Strategy, merge
from sturdyrules.tables.binning import Discretizer, learn_binning
from sturdyrules.tables.table import Examples


class PrismClassifier(RuleLearner):
    """Rules that fit the training rows exactly. A row that none matches gets the majority class.

    Parameters
    ----------
    strategy : "ordered" takes the most accurate matching rule; "unordered" sums accuracies.
    discretizer : how numbers are binned: "stddev", "quantile" or "mdl".
    n_bins : the number of quantile bins.
    costs, reject_cost : see `RuleLearner`.
    """

    def __init__(
        self,
        *,
        strategy: Strategy = "ordered",
        discretizer: Discretizer = "stddev",
        n_bins: int = 5,
        costs: CostsByName | None = None,
        reject_cost: float | None = None,
    ) -> None:
        self.strategy = strategy
        self.discretizer = discretizer
        self.n_bins = n_bins
        self.costs = costs
        self.reject_cost = reject_cost

    def _learn(self, examples: Examples) -> RuleList:
        check_choice("strategy", self.strategy, get_args(Strategy))
        check_number("n_bins", self.n_bins, 2, whole=True)
        check_size(examples)
        binning = learn_binning(examples, self.discretizer, self.n_bins)
        rules = prism_rules(binning, binning.codes(examples), examples.labels)
        return merge([rules], examples, self.strategy)
