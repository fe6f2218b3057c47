"""The sturdy rules estimator."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from sturdyrules.arrays import Ints
from sturdyrules.errors import InputError
from sturdyrules.export.rules_table import RulesSource, read_rules
from sturdyrules.learners.base import make_rng
from sturdyrules.learners.scorecard_estimator import ScorecardEstimator, row_weights
from sturdyrules.learners.sturdy.assembly import assemble
from sturdyrules.learners.sturdy.binning import bin_table
from sturdyrules.learners.sturdy.given_rules import given_terms, special_value_terms
from sturdyrules.learners.sturdy.masking import MaskingAugmenter
from sturdyrules.learners.sturdy.rows import distinct_rows
from sturdyrules.learners.sturdy.search import Search
from sturdyrules.learners.sturdy.settings import check_settings, class_weights
from sturdyrules.models.costs import CostsByName
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.tables.table import Examples
from sturdyrules.threads import mapper

SHORT = 12  # conditions, too few to spend any on backing up the strongest column
THREADED_ROWS = 50_000  # with fewer, handing work to threads takes longer than doing it


class SturdyRulesClassifier(ScorecardEstimator):
    """A scorecard with whole points, trained for the case that any value may be missing.

    Parameters
    ----------
    max_conditions : the most conditions in all terms together. "auto" takes the shortest scorecard
        that is about as good as the best, with at most 70 conditions for each class.
    max_rule_length : the most conditions in one rule, from 1 to 4. With 1 there are no compound
        rules and no stand-ins.
    monotonic_cst : {column: 1 or -1}, or a list with an entry for each column. The probability of
        `classes_[1]` never falls (1), or never rises (-1), as that column rises. Two classes only.
    cuts : {column: thresholds}. Such a column gets no other thresholds, and no slope.
    special_values : {column: codes} that are no measurements. Each code gets its own line; with
        more than two classes, only where that helps. So do evident codes, such as -9 or 9999, in
        other columns that have no monotonic constraint.
    informative_gaps : the columns whose blank cells may get points. "auto" allows those in which
        the training rows show a blank to be telling, and [] allows none.
    missing_rates : how often columns will be missing in use, as {column: share}, with 0 for never;
        or one share for all. Other columns are prepared for anything up to about two thirds.
    class_weight : {class: weight}, or "balanced" to make all classes weigh the same.
    costs, reject_cost : see `RuleLearner`.
    random_state : seeds the masking of cells in training.
    n_jobs : threads for a large table, or -1 for one a core. The model does not depend on it.
    """

    def __init__(
        self,
        max_conditions: int | Literal["auto"] = "auto",
        *,
        max_rule_length: int = 4,
        monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None,
        cuts: Mapping[Any, Collection[float]] | None = None,
        special_values: Mapping[Any, Collection[float]] | None = None,
        informative_gaps: Collection[Any] | Literal["auto"] | None = "auto",
        missing_rates: Mapping[Any, float] | float | None = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        costs: CostsByName | None = None,
        reject_cost: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_conditions = max_conditions
        self.max_rule_length = max_rule_length
        self.monotonic_cst = monotonic_cst
        self.cuts = cuts
        self.special_values = special_values
        self.informative_gaps = informative_gaps
        self.missing_rates = missing_rates
        self.class_weight = class_weight
        self.costs = costs
        self.reject_cost = reject_cost
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        rules: RulesSource | None = None,
    ) -> Self:
        """Learn from a DataFrame or an array.

        Only the ratios of `sample_weight` matter; in a frequency table, they are taken as counts.
        Rows that share a value of `groups`, such as one patient's visits, count as less evidence
        than independent rows. With `rules`, a table such as `rules_`, the points are learned for
        exactly those rules, however many they are.
        """
        examples = self._examples(X, y)
        return self.fit_examples(examples, sample_weight=sample_weight, groups=groups, rules=rules)

    def _learn(
        self,
        examples: Examples,
        sample_weight: Any = None,
        groups: Any = None,
        rules: RulesSource | None = None,
    ) -> Scorecard:
        weights = row_weights(sample_weight, len(examples))
        weights = weights / (weights.max() or 1)
        by_class = class_weights(self.class_weight, examples, weights)
        numbers = _group_numbers(groups, len(examples))
        if not (counted := (weights > 0) & (by_class > 0)[examples.labels]).all():
            examples, weights = examples.take(np.flatnonzero(counted)), weights[counted]
            numbers = None if numbers is None else numbers[counted]
        given = None if rules is None else read_rules(rules, examples.schema, examples.target)
        settings = check_settings(self.get_params(), examples, given)
        rng = make_rng(self.random_state)

        rows = distinct_rows(examples, weights, by_class, numbers)
        examples = examples.take(rows.positions)
        with (
            _thread_pools().limit(limits=1, user_api="blas"),  # its matrices are too small to share
            mapper(self.n_jobs, worthwhile=len(weights) >= THREADED_ROWS) as threads,
        ):
            data = bin_table(examples, rows, settings, threads)
            if given is None:
                required = special_value_terms(data, examples.schema, settings)
            else:
                data, required = given_terms(given.terms, data, examples, settings)
            augmenter = MaskingAugmenter(
                data, settings.missing_rates, rng, settings.max_conditions > SHORT
            )
            scores = Search(augmenter, settings, required, threads).run(propose=given is None)
            points_for = next(iter(given.terms[0].spreads)) if given and given.terms else None
            return assemble(scores, required, data, examples, settings, points_for)


def _group_numbers(groups: Any, n_rows: int) -> Ints | None:
    """Number the groups from 0. A row with no group is one of its own."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise InputError(f"groups has shape {np.shape(groups)}, but there are {n_rows} rows")
    numbers = pd.factorize(pd.Series(groups))[0]
    return np.where(numbers < 0, numbers.max() + np.cumsum(numbers < 0), numbers)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
