"""Choosing each class's terms and fitting their coefficients.

In a round, each class in turn gets some candidate terms and one Newton step, during which terms
are added and removed stepwise. Of two classes, only the second has terms.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.learners.sturdy import penalties as prices
from sturdyrules.learners.sturdy.candidates import Histograms, Proposer
from sturdyrules.learners.sturdy.loss import Residuals, SoftmaxLoss
from sturdyrules.learners.sturdy.masking import MaskingAugmenter
from sturdyrules.learners.sturdy.penalties import Penalties
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.stepwise import Stepwise
from sturdyrules.learners.sturdy.terms import ClassScore, Term, pack
from sturdyrules.threads import Mapper

COPIES_PER_ROW, FEWEST_COPIES, MOST_COPIES = 3.0, 10_000, 60_000  # in a batch
FINAL_BATCH = 2.5  # times as large, since it settles the points
FEWEST_ROUNDS, MOST_ROUNDS, FINAL_ROUNDS = 8, 20, 3
REDRAW_FROM = 99
TOLERANCE = 0.003  # rounds go on while they take this share off the loss
N_ADDED, GROWTH = 12, 0.3  # the most terms that a step adds, and more for each that is there
PAGE = 25  # conditions; "auto" goes further only for large gains
OPTIMISM = 2.0  # how much the training error understates the true one, for each condition a row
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
        self.sizes = np.zeros(data.n_classes, np.int64)  # in conditions

        monotonic = np.zeros(len(data.features), np.int64)
        for j, feature in enumerate(data.features):
            monotonic[j] = settings.monotonic[feature.column] * (feature.direction)
        self.penalties = Penalties(data, monotonic)

    def run(self, *, propose: bool = True) -> list[ClassScore]:
        """Return each class's score. Without `propose`, only the required terms are fitted."""
        n_rows, n_columns = len(self.data.rows.labels), self.data.n_columns
        n_copies = int(np.clip(COPIES_PER_ROW * n_rows, FEWEST_COPIES, MOST_COPIES))
        proposers = {k: Proposer(n_columns, self.settings.max_rule_length) for k in self.labels}

        loss, gains = self._draw(n_copies), list[float]()
        while len(gains) < FEWEST_ROUNDS or (len(gains) < MOST_ROUNDS and self._improving(gains)):
            if len(gains) >= REDRAW_FROM:
                loss = self._draw(n_copies)
            gains.append(
                sum(self._step(loss, k, proposers[k] if propose else None) for k in self.labels)
            )
            self._estimate_noise(loss)

        # Terms that only suited the masks of the last batch lose their merit on a fresh one.
        loss, n_rounds = self._draw(int(n_copies * FINAL_BATCH)), 0
        while n_rounds < FINAL_ROUNDS or (
            propose and self.sizes.sum() > self.settings.max_conditions
        ):
            for label in self.labels:
                self._step(loss, label, None)
            n_rounds += 1
        return self.scores

    def _draw(self, n_copies: int) -> SoftmaxLoss:
        batch = self.augmenter.draw(n_copies)
        return SoftmaxLoss(batch, (s.scores(batch.codes, self.data.centres) for s in self.scores))

    def _improving(self, gains: Sequence[float]) -> bool:
        loss = self.base_loss * self.penalties.unexplained_masked
        return (gains[-1] + gains[-2]) / 2 > TOLERANCE * loss

    def _estimate_noise(self, loss: SoftmaxLoss) -> None:
        whole, masked = loss.unexplained()
        whole *= 1 + OPTIMISM * self.sizes.sum() / len(self.labels) / self.n_effective
        self.penalties = replace(
            self.penalties, unexplained=min(whole, 1), unexplained_masked=masked
        )

    def _step(self, loss: SoftmaxLoss, label: int, proposer: Proposer | None) -> float:
        """Update one class's terms and coefficients, and return the net gain from new terms."""
        old, required = self.scores[label], self.required.get(label, ())
        residuals = loss.residuals(label, self.augmenter.rng.random())
        candidates: list[Term] = []
        if proposer:
            histograms = Histograms(self.data, loss.codes_by_copy, residuals, self.penalties)
            candidates = proposer.propose(histograms, old)
        terms = list(dict.fromkeys([*old.terms, *required, *candidates]))
        is_required = np.array([term in required for term in terms], bool)
        sizes = np.array([len(term) for term in terms], np.int64)

        stepwise = self._approximate(residuals, old, pack(terms), is_required)
        for _ in range(len(required) + (int(N_ADDED + GROWTH * len(old.terms)) if proposer else 0)):
            if not stepwise.add_best():
                break
        merits = self._prune(stepwise, label, sizes * ~is_required, sizes[is_required].sum())

        kept, coefficients = np.flatnonzero(stepwise.signs), stepwise.coefficients
        new = self.scores[label] = ClassScore(
            float(coefficients[-1]),
            [terms[i] for i in kept],
            coefficients[:-1].reshape(-1, 2)[kept],
            np.where(is_required, 1, merits)[kept],
        )
        self.sizes[label] = sizes[is_required | (stepwise.signs != 0)].sum()
        loss.set_scores(label, new.scores(loss.batch.codes, self.data.centres))

        # With the budget spent, a new term gains only what it has over the one that it displaced.
        full = self.sizes.sum() + self.settings.max_rule_length > self.settings.max_conditions
        added = kept[(kept >= len(old.terms)) & ~is_required[kept]]
        bar = merits.min(initial=np.inf) if full else 1
        return float((merits[added] - bar) @ stepwise.prices[added])

    def _approximate(
        self, residuals: Residuals, old: ClassScore, terms: Ints, is_required: np.ndarray
    ) -> Stepwise:
        """Expand the penalized loss about the old coefficients, whose terms come first."""
        start, signs = np.zeros(2 * len(terms) + 1), np.zeros(len(terms), np.int64)
        start[: old.coefficients.size], start[-1] = old.coefficients.ravel(), old.intercept
        signs[: len(old.terms)] = np.sign(old.coefficients.sum(axis=1))

        tableau = residuals.normal_equations(terms, self.data.centres, self.map)
        hessian = tableau[:-1, :-1]
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-5) + 1e-9)  # beyond float32's error
        tableau[:-1, -1] = tableau[-1, :-1] = tableau[-1, :-1] + hessian @ start
        hessian[:-1, :-1] += self.penalties.ridge(terms, start[:-1], hessian[:-1, :-1])

        least = prices.SMALLEST_GAIN * self.base_loss / len(self.labels) * self.settings.auto_size
        gradients, hessians = residuals.gradients, residuals.hessians
        sampling_noise = float(gradients @ gradients) / (float(hessians.sum()) + 1e-12)
        asked = self.penalties.prices(terms, old, least, sampling_noise)
        asked[is_required[:, None] & np.isfinite(asked)] = FREE
        return Stepwise(tableau, signs, asked)

    def _prune(self, stepwise: Stepwise, label: int, sizes: Ints, reserved: int) -> Floats:
        """Remove the terms that do not earn their price or their place, and return the merits."""
        room = self.settings.max_conditions - (self.sizes.sum() - self.sizes[label]) - reserved
        page = PAGE - reserved if self.settings.auto_size else np.inf
        beyond_page = prices.BEYOND_PAGE_PRICE * self.penalties.noise
        rivals = self._rival_merits(label) if sizes.sum() > room else np.empty(0)
        while True:
            increases = stepwise.loss_increases()
            merits = np.divide(
                increases, stepwise.prices, out=increases.copy(), where=stepwise.signs != 0
            )
            if not stepwise.signs.any():
                return merits
            weakest, size = int(merits.argmin()), sizes @ (stepwise.signs != 0)
            # Over the budget, a term stays only if enough of the other classes' are weaker still.
            excess = size - room
            bar = 1 if excess <= 0 else rivals[excess - 1] if excess <= len(rivals) else np.inf
            too_long = size > page and increases[weakest] < beyond_page * sizes[weakest]
            if merits[weakest] >= 1 and not (
                sizes[weakest] and (merits[weakest] < bar or too_long)
            ):
                return merits
            stepwise.remove(weakest)

    def _rival_merits(self, label: int) -> Floats:
        """Return the merit of each condition that the other classes hold, from the least up."""
        others = (score for k, score in enumerate(self.scores) if k != label)
        return np.sort(np.concatenate([np.repeat(s.merits, s.sizes) for s in others]))
