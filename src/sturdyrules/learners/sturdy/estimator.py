"""The sturdy rules estimator."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import check_random_state

from sturdyrules.arrays import Floats
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.learners.base import check_number
from sturdyrules.learners.scorecard_estimator import ScorecardEstimator, row_weights
from sturdyrules.learners.sturdy.caution import BOLD
from sturdyrules.learners.sturdy.copies import Copier
from sturdyrules.learners.sturdy.finish import finish
from sturdyrules.learners.sturdy.pool import make_pool
from sturdyrules.learners.sturdy.trial import tried_search
from sturdyrules.models.costs import CostsByName, find_class
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.table import Examples, Schema
from sturdyrules.threads import mapper

MAX_CONDITIONS = 1000
THREADED_ROWS = 50_000  # with fewer, handing work to threads takes longer than doing it


class SturdyRulesClassifier(ScorecardEstimator):
    """A page of rules with whole points, trained for the case that any value may be missing.

    Parameters
    ----------
    max_conditions : the most conditions in all rules together. There are at most four non-zero
        points for each.
    missing_rates : how often columns will be missing in use, as {column: share}, with 0 for
        never; or one share for all. Columns not named are prepared for anything up to two thirds.
    informative_gaps : the columns in which a gap says something about the class, so that rules
        may test for it. In all others a gap is kept from carrying any signal.
    class_weight : {class: weight}, or "balanced" to make all classes weigh the same.
    costs, reject_cost : see `RuleLearner`.
    random_state : seeds the hiding of cells in training.
    n_jobs : threads for a large table, or -1 for one a core. The model does not depend on it.
    """

    def __init__(
        self,
        max_conditions: int = 100,
        *,
        missing_rates: Mapping[Any, float] | float | None = None,
        informative_gaps: Collection[Any] | None = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        costs: CostsByName | None = None,
        reject_cost: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_conditions = max_conditions
        self.missing_rates = missing_rates
        self.informative_gaps = informative_gaps
        self.class_weight = class_weight
        self.costs = costs
        self.reject_cost = reject_cost
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a DataFrame or an array. A row of weight 2 counts as that row twice."""
        return self.fit_examples(self._examples(X, y), sample_weight=sample_weight)

    def _learn(self, examples: Examples, sample_weight: Any = None) -> Scorecard:
        check_number("max_conditions", self.max_conditions, 1, MAX_CONDITIONS, whole=True)
        if self.n_jobs is not None:
            check_number("n_jobs", self.n_jobs, -1, whole=True)
        informative = self._informative(examples.schema)
        rates = self._rates(examples.schema, informative)
        weights = row_weights(sample_weight, len(examples))
        class_weights = self._class_weights(examples, weights)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        with mapper(self.n_jobs, worthwhile=len(examples) >= THREADED_ROWS) as map:
            pool = make_pool(examples, weights, class_weights, map)
            gaps = rates, np.array(informative, np.int64)
            copier = Copier(pool, BOLD, *gaps, rng, rng.spawn(len(rates)), map)
            return finish(tried_search(copier, int(self.max_conditions)).run(), examples)

    def _informative(self, schema: Schema) -> list[int]:
        names = () if self.informative_gaps is None else self.informative_gaps
        if isinstance(names, str) or not isinstance(names, Collection):
            raise InputError(f"informative_gaps must be a list of columns, not {names!r}")
        return sorted({_find_column(schema, name, "informative_gaps") for name in names})

    def _rates(self, schema: Schema, informative: list[int]) -> Floats:
        rates = np.full(len(schema.columns), np.nan)
        given = self.missing_rates
        if given is not None and not hasattr(given, "items"):
            check_number("missing_rates", given, 0, 1)
            rates[:] = given
        rates[informative] = 0  # made-up gaps would drown the real ones' signal
        if given is not None and hasattr(given, "items"):
            for name, rate in given.items():
                check_number(f'the missing rate of "{name}"', rate, 0, 1)
                rates[_find_column(schema, name, "missing_rates")] = rate
        return rates

    def _class_weights(self, examples: Examples, row_weights: Floats) -> Floats:
        totals = np.bincount(examples.labels, row_weights, examples.n_classes)
        weights = np.ones(examples.n_classes)
        if isinstance(self.class_weight, Mapping):
            for name, weight in self.class_weight.items():
                check_number(f'the weight of class "{name}"', weight, 0, 1e12)
                weights[find_class(examples.target, name)] = weight
        elif self.class_weight == "balanced":
            weights /= np.where(totals, totals, 1)
        elif self.class_weight is not None:
            raise InputError('class_weight must be "balanced" or look like {class: weight}')
        if np.count_nonzero(weights * totals) < 2:
            raise InputError("the weights are zero for all classes, or all but one class")
        return weights


def _find_column(schema: Schema, name: object, setting: str) -> int:
    """Find a column by name or, if the data had no names, by position."""
    text = as_text(name)
    (position,) = match(
        [f"x{text}" if schema.by_position and text.isdigit() else text], tuple(schema.names)
    )
    if position < 0:
        raise InputError(
            f'{setting}: there is no column "{name}". {did_you_mean(name, schema.names)}'
        )
    return position
