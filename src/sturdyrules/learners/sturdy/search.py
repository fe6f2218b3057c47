"""Choosing each class's terms and fitting their coefficients.

In a round, each class in turn gets some candidate terms and one Newton step, during which terms
are added and removed stepwise. Of two classes, only the second has terms.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.learners.sturdy.budget import Budget
from sturdyrules.learners.sturdy.candidates import Histograms, Proposer
from sturdyrules.learners.sturdy.loss import Residuals, SoftmaxLoss
from sturdyrules.learners.sturdy.masking import MaskingAugmenter
from sturdyrules.learners.sturdy.penalties import SMALLEST_GAIN, Penalties
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.stepwise import Stepwise
from sturdyrules.learners.sturdy.terms import ClassScore, Term, pack
from sturdyrules.threads import Mapper

COPIES_PER_ROW, FEWEST_COPIES, MOST_COPIES = 3.0, 10_000, 25_000  # in a batch
FINAL_BATCH = 2.5  # times as large, since it settles the points
FEWEST_ROUNDS, MOST_ROUNDS, FINAL_ROUNDS = 8, 30, 2
FIRST_GUESS, WARM_ROUNDS = 0.5, 2.5
ROUND_WORK = 180_000.0
FIRST_BATCH = 0.5
TOLERANCE = 0.003  # rounds go on while they take this share off the loss
N_ADDED, GROWTH = 12, 0.3  # the most terms that a step adds, and more for each that is there
PAGE = 25  # conditions; "auto" goes further only for large gains
OPTIMISM = 2.0  # how much the training error understates the true one, for each condition a row
N_BORROWED = 16  # other classes' rules that are offered to a class when the budget is spent
OVERSHOOT = 1.0
DAMPINGS = 0.0, 0.5, 8.0
SETBACK = 0.1
FREE = 1e-9  # the price of a required term


class Search:
    """`required` lists, by class, terms that stay whatever they gain."""

    def __init__(
        self,
        augmenter: MaskingAugmenter,
        settings: Settings,
        required: Mapping[int, Collection[Term]],
        map: Mapper,
    ) -> None:
        data = augmenter.data
        self.augmenter, self.data, self.settings = augmenter, data, settings
        self.required, self.map = required, map

        totals = np.bincount(data.rows.labels, data.rows.weights, data.n_classes) + FREE
        self.labels = [1] if data.n_classes == 2 else list(range(data.n_classes))
        self.n_effective = float(totals.sum())
        self.base_loss = -float(totals @ np.log(totals / totals.sum()))
        intercepts = np.log(totals / (totals[0] if data.n_classes == 2 else totals.max()))
        self.scores = [ClassScore(intercept) for intercept in intercepts.tolist()]
        reserved = sum(map(len, {term for terms in required.values() for term in terms}))
        self.budget = Budget(max(settings.max_conditions - reserved, 0))
        self.page = PAGE - reserved if settings.auto_size else np.inf

        monotonic = np.zeros(len(data.features), np.int64)
        for j, feature in enumerate(data.features):
            monotonic[j] = settings.monotonic[feature.column] * (feature.direction)
        self.penalties = Penalties(data, monotonic, FIRST_GUESS, FIRST_GUESS)

    def run(self, *, propose: bool = True) -> list[ClassScore]:
        """Return each class's score. Without `propose`, only the required terms are fitted."""
        n_copies = int(
            np.clip(COPIES_PER_ROW * len(self.data.rows.labels), FEWEST_COPIES, MOST_COPIES)
        )
        proposers = {k: Proposer(self.data, self.settings.max_rule_length) for k in self.labels}
        most_rounds = ROUND_WORK / n_copies if self.settings.auto_size else MOST_ROUNDS

        gains = list[float]()
        while len(gains) < FEWEST_ROUNDS or (len(gains) < most_rounds and self._improving(gains)):
            loss = self._draw(
                int(n_copies * min(FIRST_BATCH + (1 - FIRST_BATCH) * len(gains) / 6, 1))
            )
            gains.append(
                sum(self._step(loss, k, proposers[k] if propose else None) for k in self.labels)
            )
            self._estimate_noise(
                loss, min(FIRST_GUESS + (1 - FIRST_GUESS) * len(gains) / WARM_ROUNDS, 1)
            )

        # Terms that only suited the masks of the last batch lose their merit on a fresh one.
        loss, n_rounds = self._draw(int(n_copies * FINAL_BATCH)), 0
        while n_rounds < FINAL_ROUNDS or self.budget.size > self.budget.limit:
            for label in self.labels:
                self._step(loss, label, None)
            n_rounds += 1
        return self.scores

    def _draw(self, n_copies: int) -> SoftmaxLoss:
        batch = self.augmenter.draw(n_copies)
        return SoftmaxLoss(batch, (s.scores(batch.codes, self.data.heights) for s in self.scores))

    def _improving(self, gains: Sequence[float]) -> bool:
        return (gains[-1] + gains[-2]) / 2 > TOLERANCE * self._current_loss

    @property
    def _current_loss(self) -> float:
        return self.base_loss * self.penalties.unexplained_masked

    def _estimate_noise(self, loss: SoftmaxLoss, most: float) -> None:
        whole, masked = loss.unexplained()
        whole *= 1 + OPTIMISM * self.budget.size / len(self.labels) / self.n_effective
        self.penalties = replace(
            self.penalties, unexplained=min(whole, most), unexplained_masked=masked
        )

    def _step(self, loss: SoftmaxLoss, label: int, proposer: Proposer | None) -> float:
        """Update one class's terms and coefficients, and return the net gain from new terms."""
        old, required = self.scores[label], self.required.get(label, ())
        budget, rng = self.budget, self.augmenter.rng
        spent = budget.size + self.settings.max_rule_length > budget.limit
        budget.withdraw(label, [term for term in old.terms if term not in required])
        residuals = loss.residuals(label, rng.random())
        candidates: list[Term] = []
        if proposer:
            histograms = Histograms(self.data, loss.codes_by_copy, residuals, self.penalties)
            candidates = proposer.propose(histograms, old)
        if spent and (others := list(budget.rules)):
            candidates += [others[i] for i in rng.permutation(len(others))[:N_BORROWED]]
        terms = list(dict.fromkeys([*old.terms, *required, *candidates]))
        optional = np.array([term not in required for term in terms], bool)

        tableau, prices = self._approximate(residuals, old, pack(terms), optional)
        rise = 0.0
        for damping in DAMPINGS:
            stepwise = Stepwise(tableau, old.coefficients, prices, damping)
            for _ in range(len(required) + int(N_ADDED + GROWTH * len(old.terms))):
                if not stepwise.add_best(OVERSHOOT):
                    break
            gains, bar = self._prune(stepwise, terms, optional)
            kept, coefficients = np.flatnonzero(stepwise.signs), stepwise.coefficients
            new = self.scores[label] = ClassScore(
                float(coefficients[-1]),
                [terms[i] for i in kept],
                coefficients[:-1].reshape(-1, 2)[kept],
                np.where(optional, 1 + gains / stepwise.prices, 1)[kept],
            )
            rise += loss.set_scores(label, new.scores(loss.batch.codes, self.data.heights))
            if rise < 1 + SETBACK * self._current_loss / len(self.labels):
                break

        kept = kept[optional[kept]]
        budget.add(label, [terms[i] for i in kept], gains[kept])
        # With the budget spent, a new term gains only what it has over the ones that it displaced.
        return sum(max(gains[i] - bar * len(terms[i]), 0) for i in kept[kept >= len(old.terms)])

    def _approximate(
        self, residuals: Residuals, old: ClassScore, terms: Ints, optional: Flags
    ) -> tuple[Floats, Floats]:
        """Expand the penalized loss about the old coefficients, whose terms come first."""
        start = np.zeros(2 * len(terms) + 1)
        start[: old.coefficients.size], start[-1] = old.coefficients.ravel(), old.intercept

        tableau = residuals.normal_equations(terms, self.data.heights, self.map)
        hessian = tableau[:-1, :-1]
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-5) + 1e-9)  # beyond float32's error
        tableau[:-1, -1] = tableau[-1, :-1] = tableau[-1, :-1] + hessian @ start
        hessian[:-1, :-1] += self.penalties.ridge(terms, start[:-1], hessian[:-1, :-1])

        least = SMALLEST_GAIN * self.base_loss / len(self.labels) * self.settings.auto_size
        gradients, hessians = residuals.gradients, residuals.hessians
        sampling_noise = float(gradients @ gradients) / (float(hessians.sum()) + 1e-12)
        asked = self.penalties.prices(terms, old, least, sampling_noise)
        asked[~optional[:, None] & np.isfinite(asked)] = FREE
        return tableau, asked

    def _prune(
        self, stepwise: Stepwise, terms: Sequence[Term], optional: Flags
    ) -> tuple[Floats, float]:
        """Remove the terms that do not earn their price or their place.

        Returns each term's net gain, and the most for a condition that was lost for want of room.
        """
        budget, displaced = self.budget, 0.0
        sizes = np.array([len(term) for term in terms], np.int64)
        unshared = optional & np.array([term not in budget.rules for term in terms], bool)
        elsewhere, rivals = budget.gains(terms), None
        while True:
            held = stepwise.signs != 0
            gains = np.where(
                held, stepwise.loss_increases() - np.where(held, stepwise.prices, 0), 0
            )
            if (gains < 0).any():
                stepwise.remove(int(np.argmin(gains / stepwise.prices)))
                continue
            if not (held := held & optional).any():
                return gains, displaced
            worths = np.where(held, (gains + elsewhere) / sizes, np.inf)
            weakest, bar = int(worths.argmin()), 0.0
            if sizes @ held > self.page:
                bar = self.penalties.beyond_page
            if (excess := budget.size + sizes @ (held & unshared) - budget.limit) > 0:
                # The term stays only if enough of the other classes' conditions are weaker still.
                if rivals is None:
                    rivals = budget.weakest_conditions(list(compress(terms, held)))
                bar = max(bar, rivals[excess - 1] if excess <= len(rivals) else np.inf)
            if worths[weakest] >= bar:
                return gains, max(displaced, bar)
            displaced = max(displaced, float(worths[weakest]))
            stepwise.remove(weakest)
