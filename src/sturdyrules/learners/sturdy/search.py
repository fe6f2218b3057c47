"""Choosing each class's terms and fitting their coefficients.

In a round, each class in turn gets some candidate terms and one Newton step, during which terms
are added and removed stepwise. Of two classes, only the second has terms.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.learners.sturdy.budget import Budget
from sturdyrules.learners.sturdy.candidates import Histograms, Proposer
from sturdyrules.learners.sturdy.loss import Residuals, SoftmaxLoss
from sturdyrules.learners.sturdy.masking import MaskingAugmenter
from sturdyrules.learners.sturdy.penalties import NEARLY_EXACT, Penalties
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.stepwise import Stepwise
from sturdyrules.learners.sturdy.terms import ClassScore, Term, pack
from sturdyrules.progress import steps
from sturdyrules.threads import Mapper

COPIES_PER_ROW, FEWEST_COPIES, MOST_COPIES = 3.0, 12_000, 25_000  # in a batch
FIRST_BATCH = 0.75  # as a multiple of that; the batches grow to their full size in six rounds
FINAL_BATCH, MOST_FINAL_COPIES = 3.0, 45_000  # larger, since it settles the points
MULTICLASS_BATCH = 0.7  # of those limits, since each class makes its own pass over a batch
SAMPLED_BELOW = 0.15, 0.5  # see `residuals`; the second is for where most copies are settled

FEWEST_ROUNDS, MOST_ROUNDS, FINAL_ROUNDS = 11, 30, 2
TOLERANCE = 0.0015  # after the fewest, rounds go on while they take this share off the loss
# With "auto", a large table gets fewer rounds: ROUND_WORK / sqrt(rows * scores), in this range.
ROUND_WORK, AUTO_ROUNDS = 1000.0, (8, 18)
SOLVED_ROUNDS = 7  # see `_is_solved`

# The unexplained share is taken to be at most FIRST_GUESS, and that limit rises to 1 over the first
# rounds. Under the penalties for pure noise, a tiny table or one of many classes could never start.
FIRST_GUESS, WARM_ROUNDS = 0.4, 3
# One Newton step understates the gain of an exact rule, so early rounds lower its penalty.
DISCOUNT, DISCOUNT_ROUNDS = 0.25, 10
# Against overfitting. Both are multiplied by the number of conditions over the number of rows.
OPTIMISM = 0.2, 3.6  # added to the unexplained share: a constant, and a multiple of that share
SHRINKAGE = 1.6  # of the final log odds, whose slope on new rows would otherwise be below 1
SIMPLE = 7  # with fewer conditions there is little to overfit, so numbers are not jittered

N_ADDED, GROWTH = 10, 0.3  # the most terms that a step adds, and more for each that is there
N_BORROWED = 16  # other classes' rules that are offered to a class when the budget is spent
DAMPINGS = 0.0, 0.5, 8.0  # tried in turn, for as long as a step raises the loss ...
SETBACK = 0.1  # ... by more than this share
FREE = 1e-9  # the penalty of a required term


class Search:
    """`required` lists, by class, terms that stay whatever they gain."""

    def __init__(
        self,
        augmenter: MaskingAugmenter,
        settings: Settings,
        required: Mapping[int, Collection[Term]],
        threads: Mapper,
    ) -> None:
        data = augmenter.data
        self.augmenter, self.data, self.settings = augmenter, data, settings
        self.required, self.threads = required, threads

        totals = np.bincount(data.rows.labels, data.rows.weights, data.n_classes) + 1e-9
        self.labels = [1] if data.n_classes == 2 else list(range(data.n_classes))
        self.n_effective = float(totals.sum())
        self.base_loss = -float(totals @ np.log(totals / totals.sum()))
        intercepts = np.log(totals / (totals[0] if data.n_classes == 2 else totals.max()))
        self.scores = [ClassScore(intercept) for intercept in intercepts.tolist()]
        reserved = sum(len(term) for term in set[Term]().union(*required.values()))
        self.budget = Budget(settings, reserved)

        monotonic = np.array([settings.monotonic[f.column] * f.direction for f in data.features])
        loss_to_explain = self.base_loss / len(self.labels) if settings.auto_size else 0.0
        self.penalties = Penalties(data, monotonic, loss_to_explain, FIRST_GUESS, FIRST_GUESS)

    def run(self, *, propose: bool = True) -> list[ClassScore]:
        """Return each class's score. Without `propose`, only the required terms are fitted."""
        n_rows, settings = len(self.data.rows.labels), self.settings
        scale = 1 if len(self.labels) == 1 else MULTICLASS_BATCH
        n_copies = np.clip(COPIES_PER_ROW * n_rows, FEWEST_COPIES, MOST_COPIES * scale)
        planned = np.clip(ROUND_WORK / (n_rows * len(self.labels)) ** 0.5, *AUTO_ROUNDS)
        n_rounds = int(planned) if settings.auto_size else MOST_ROUNDS
        longest = min(settings.max_rule_length, self.budget.limit)
        proposers = {k: Proposer(self.data, longest) for k in self.labels if propose}

        gains = list[float]()
        for done in steps("round", range(n_rounds)):
            loss = self._draw(n_copies * np.interp(done, [0, 6], [FIRST_BATCH, 1]))
            discount = DISCOUNT if done < DISCOUNT_ROUNDS else 1
            labels = steps("class", self.labels)
            gains.append(sum(self._step(loss, k, proposers.get(k), discount) for k in labels))
            self._estimate_noise(loss, np.interp(done + 1, [0, WARM_ROUNDS], [FIRST_GUESS, 1]))
            if len(gains) >= FEWEST_ROUNDS and np.mean(gains[-2:]) < TOLERANCE * self._loss:
                break
            if self._is_solved and len(gains) >= SOLVED_ROUNDS:
                break

        if not self._is_solved:
            n_copies = min(n_copies * FINAL_BATCH, MOST_FINAL_COPIES * scale)
        # Terms that only suited the masks of the last batch lose their merit on a fresh one.
        loss, done = self._draw(n_copies), 0
        while done < FINAL_ROUNDS or self.budget.room < 0:
            for label in steps("final points, class", self.labels):
                self._step(loss, label)
            done += 1
        shrinkage = 1 + SHRINKAGE * min(self.budget.size / self.n_effective, 0.35)
        return [score.scaled(1 / shrinkage) for score in self.scores]

    @property
    def _loss(self) -> float:
        return self.base_loss * self.penalties.unexplained_masked

    @property
    def _is_solved(self) -> bool:
        """Tell whether a large table's whole rows are all but certain, leaving little to find."""
        is_large = self.settings.auto_size and self.n_effective > 5000
        return is_large and self.penalties.unexplained < 0.01

    def _draw(self, n_copies: float) -> SoftmaxLoss:
        batch = self.augmenter.draw(int(n_copies), jittered=self.budget.size >= SIMPLE)
        return SoftmaxLoss(batch, (s.scores(batch.codes, self.data.heights) for s in self.scores))

    def _estimate_noise(self, loss: SoftmaxLoss, most: float) -> None:
        whole, masked = loss.unexplained()
        whole += (OPTIMISM[0] + OPTIMISM[1] * whole) * self.budget.size / self.n_effective
        self.penalties = replace(
            self.penalties, unexplained=float(min(whole, most)), unexplained_masked=masked
        )

    def _step(
        self, loss: SoftmaxLoss, label: int, proposer: Proposer | None = None, discount: float = 1
    ) -> float:
        """Update one class's terms and coefficients, and return the net gain from new terms."""
        old, required = self.scores[label], self.required.get(label, ())
        budget, rng = self.budget, self.augmenter.rng
        spent = budget.room < self.settings.max_rule_length
        budget.withdraw(label, [term for term in old.terms if term not in required])
        mostly_settled = len(self.labels) > 1 or self.penalties.unexplained < NEARLY_EXACT
        residuals = loss.residuals(label, rng.random(), SAMPLED_BELOW[mostly_settled])
        candidates: list[Term] = []
        if proposer:
            histograms = Histograms(self.data, loss.codes_by_copy, residuals, self.penalties.l2)
            candidates = proposer.propose(histograms, old)
        if spent and (others := list(budget.rules)):
            candidates += [others[i] for i in rng.permutation(len(others))[:N_BORROWED]]
        terms = list(dict.fromkeys([*old.terms, *required, *candidates]))
        optional = np.array([term not in required for term in terms], bool)

        packed = pack(terms)
        tableau = self._approximate(residuals, old, packed)
        l0 = self.penalties.l0(packed, old, residuals.sampling_noise, discount)
        l0[~optional[:, None] & np.isfinite(l0)] = FREE
        rise = 0.0
        for damping in DAMPINGS:
            stepwise = Stepwise(tableau, old.coefficients, l0, damping)
            stepwise.add_best(len(required) + int(N_ADDED + GROWTH * len(old.terms)))
            displaced = budget.prune(stepwise, terms, optional, self.penalties.long_model)
            gains, new = stepwise.net_gains(), _class_score(stepwise, terms, optional)
            rise += loss.set_scores(label, new.scores(loss.batch.codes, self.data.heights))
            if rise < 1 + SETBACK * self._loss / len(self.labels):
                break

        self.scores[label] = new
        kept = np.flatnonzero((stepwise.signs != 0) & optional)
        budget.add(label, [terms[i] for i in kept], gains[kept])
        # With the budget spent, a new term gains only what it has over the ones that it displaced.
        added = kept[kept >= len(old.terms)]
        return sum(max(gains[i] - displaced * len(terms[i]), 0) for i in added)

    def _approximate(self, residuals: Residuals, old: ClassScore, terms: Ints) -> Floats:
        """Expand the penalized loss about the old coefficients, whose terms come first."""
        start = np.zeros(2 * len(terms) + 1)
        start[: old.coefficients.size], start[-1] = old.coefficients.ravel(), old.intercept
        tableau = residuals.normal_equations(terms, self.data.heights, self.threads)
        hessian = tableau[:-1, :-1]
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + 1e-5) + 1e-9)  # beyond float32's error
        tableau[-1, :-1] += hessian @ start  # `Stepwise` reads only the lower triangle
        hessian[:-1, :-1] += self.penalties.ridge(terms, start[:-1], hessian[:-1, :-1])
        return tableau


def _class_score(stepwise: Stepwise, terms: list[Term], optional: Flags) -> ClassScore:
    kept, coefficients = np.flatnonzero(stepwise.signs), stepwise.coefficients
    merits = np.where(optional, 1 + stepwise.net_gains().clip(0) / stepwise.penalties, 1)
    sides = coefficients[:-1].reshape(-1, 2)
    return ClassScore(float(coefficients[-1]), [terms[i] for i in kept], sides[kept], merits[kept])
