"""ProDTU (Andhariya et al.), a tree for uncertain values, as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.evaluation.splits import folds
from sturdyrules.learners.base import RuleLearner, as_frame, as_series, check_number, make_rng
from sturdyrules.learners.prodtu.builder import build_tree
from sturdyrules.models.costs import CostsByName
from sturdyrules.models.tree import Tree
from sturdyrules.progress import steps
from sturdyrules.tables import uncertain
from sturdyrules.tables.names import match
from sturdyrules.tables.table import Examples, Schema

WIDTHS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3)  # what w="auto" tries
N_FOLDS = 5
VALIDATION_ROWS = 2000  # no more folds are tried once this many rows have been held out
WIDEST = 1e300  # a wider margin could overflow


class ProDTUClassifier(RuleLearner):
    """A gain-ratio tree in which an uncertain value goes down each branch by its probability.

    Cells may be intervals, repeated measurements or probabilities by value, in training and in
    prediction; `sturdyrules.tables.uncertain` shows how to write them.

    Parameters
    ----------
    errors : {column: margin}. An exact x in that column is read as the cell [x+-margin].
    w : gives each other column of numbers a margin of w / 2 times its range in training, which
        is the paper's GEN step.
        "auto" chooses by cross-validation on the training rows. The w used is in `w_`.
    confidence : C4.5's pruning setting; lower prunes more, and None not at all.
    min_leaf : the weight that at least two branches of a split must get.
    smoothing : how many rows' worth of its parent's class shares a node adds to its own.
    costs, reject_cost : see `RuleLearner`.
    random_state : seeds the choice of w; nothing else is random.
    """

    def __init__(
        self,
        *,
        errors: Mapping[str, float] | None = None,
        w: float | Literal["auto"] = 0.0,
        confidence: float | None = 0.25,
        min_leaf: float = 1,
        smoothing: float = 1,
        costs: CostsByName | None = None,
        reject_cost: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.errors = errors
        self.w = w
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.smoothing = smoothing
        self.costs = costs
        self.reject_cost = reject_cost
        self.random_state = random_state

    @property
    def w_(self) -> float:
        assert isinstance(self._model, Tree)
        return self._model.w

    def _examples(self, X: Any, y: Any) -> Examples:
        return uncertain.to_examples(as_frame(X), as_series(y))

    def _learn(self, examples: Examples) -> Tree:
        check_number("min_leaf", self.min_leaf, 0.01)
        check_number("smoothing", self.smoothing, 0, 10**6)
        if self.confidence is not None:
            check_number("confidence", self.confidence, 0.001, 0.5)
        if self.w != "auto":
            check_number("w", self.w, 0, 10)
        return self._tree(examples, self._choose_w(examples) if self.w == "auto" else float(self.w))

    def _tree(self, examples: Examples, w: float) -> Tree:
        margins = gen_margins(examples, w) | self._stated_margins(examples.schema)
        margins = {name: margin for name, margin in margins.items() if margin > 0}
        nodes = build_tree(
            examples,
            margins,
            min_leaf=float(self.min_leaf),
            confidence=self.confidence,
            smoothing=self.smoothing,
        )
        tested = {node.column for node in nodes}
        return Tree(
            schema=examples.schema,
            target=examples.target,
            nodes=nodes,
            margins={name: margin for name, margin in margins.items() if name in tested},
            w=w,
        )

    def _stated_margins(self, schema: Schema) -> dict[str, float]:
        errors = {} if self.errors is None else self.errors
        if not isinstance(errors, Mapping):
            raise InputError("errors must look like {column: margin}")
        numbers = tuple(column.name for column in schema.columns if column.numeric)
        margins = {}
        for (name, margin), found in zip(
            errors.items(), match(map(str, errors), numbers), strict=True
        ):
            if found < 0:
                hint = did_you_mean(name, numbers) if numbers else ""
                raise InputError(f'errors names "{name}", which is not a column of numbers. {hint}')
            check_number(f'the error of "{name}"', margin, 0, WIDEST)
            margins[numbers[found]] = float(margin)
        return margins

    def _choose_w(self, examples: Examples) -> float:
        """Take the width whose held-out probabilities have the least squared error."""
        if len(examples) < N_FOLDS or not gen_margins(examples, 1):
            return 0.0
        rng = make_rng(self.random_state)
        fold_of = folds(examples.labels, N_FOLDS, rng)
        losses = np.zeros(len(WIDTHS))
        n_folds = min(N_FOLDS, -(-VALIDATION_ROWS * N_FOLDS // len(examples)))
        for fold in steps("fold", range(n_folds)):
            train, held = (
                examples.take(np.flatnonzero(f)) for f in (fold_of != fold, fold_of == fold)
            )
            for i, w in enumerate(steps("width", WIDTHS)):
                errors = self._tree(train, w).predict(held).probabilities
                errors[range(len(held)), held.labels] -= 1
                losses[i] += np.square(errors).sum()
        return WIDTHS[losses.argmin()]


def gen_margins(examples: Examples, w: float) -> dict[str, float]:
    """Return w / 2 times the range of each column of numbers, to three digits (the GEN step)."""
    margins = {}
    for column, values in zip(examples.schema.columns, examples.values, strict=True):
        if w and column.numeric:
            half_range = float(np.fmax.reduce(values) / 2 - np.fmin.reduce(values) / 2)
            if half_range > 0:
                margins[column.name] = min(float(f"{w * half_range:.3g}"), WIDEST)
    return margins
