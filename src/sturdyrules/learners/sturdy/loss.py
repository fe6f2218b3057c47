"""The multinomial log loss on a batch, and its quadratic approximation for one class.

A whole copy is scored against its label. A masked copy is scored against the probabilities of the
whole copy that it was made from, as in distillation. Only the whole copies then see the labels, so
their gradients are scaled up to make up for the rest. On average this is close to scoring every
copy against its label, but the labels' noise no longer depends on which cells were masked.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from sturdyrules.arrays import Flags, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.learners.sturdy.binning import Bytes
from sturdyrules.learners.sturdy.masking import Batch
from sturdyrules.learners.sturdy.terms import Floats32, fill_design
from sturdyrules.threads import Mapper

LABEL_WEIGHT = 1.75  # the factor on a whole copy's gradient
MAX_SCORE = 25.0  # keeps a sum of odds accurate when one of them is taken out
BLOCK = 2048  # copies whose design matrix stays in cache


class Residuals(NamedTuple):
    """The loss's weighted derivatives by one class's score, on a sample of a batch's copies."""

    copies: Ints
    codes: Bytes  # (n_features, n_sampled)
    gradients: Floats32
    hessians: Floats32

    @property
    def sampling_noise(self) -> float:
        """About twice what a useless term gains by chance, from using a sample of the copies."""
        return float(self.gradients @ self.gradients) / (float(self.hessians.sum()) + 1e-12)

    def normal_equations(self, terms: Ints, heights: Floats32, threads: Mapper) -> Floats:
        """Return the Hessian of the terms' sides and the intercept, bordered by minus the gradient.

        `terms` are packed. The shape is (2 * n_terms + 2, 2 * n_terms + 2).
        """
        roots = np.sqrt(self.hessians)

        def gram(start: int) -> Floats32:
            part = slice(start, start + BLOCK)
            scale, codes = roots[part], np.ascontiguousarray(self.codes[:, part])
            design = np.empty((2 * len(terms) + 2, len(scale)), np.float32)
            fill_design(terms, codes, heights, scale, design)
            design[-2], design[-1] = scale, -self.gradients[part] / scale
            return design @ design.T

        total = np.zeros((2 * len(terms) + 2,) * 2)
        for block in threads(gram, range(0, len(roots), BLOCK)):
            total += block
        return total


class SoftmaxLoss:
    """Holds each class's odds on a batch, so that one class can be updated at a time."""

    def __init__(self, batch: Batch, scores: Iterable[Floats32]) -> None:
        self.batch = batch
        self._odds = [_odds(own) for own in scores]
        self._sums = np.zeros(len(batch.labels))
        for odds in self._odds:
            self._sums += odds

    @cached_property
    def codes_by_copy(self) -> Bytes:
        """The batch's codes, of shape (n_copies, n_features)."""
        return np.ascontiguousarray(self.batch.codes.T)

    def set_scores(self, label: int, scores: Floats32) -> float:
        """Replace one class's scores, and return the rise in the log loss against the labels."""
        old, new, old_sums = self._odds[label], _odds(scores), self._sums
        self._odds[label], self._sums = new, np.maximum(old_sums - old, 0) + new
        ratios = (self._sums / old_sums).astype(np.float32)
        np.multiply(ratios, old / new, out=ratios, where=self.batch.labels == label)
        return float(self.batch.weights @ np.log(ratios))

    def residuals(self, label: int, offset: float, sampled_below: float) -> Residuals:
        """Subsample the copies of less than some share of the usual curvature, and weight up."""
        batch = self.batch
        gradients, hessians, chances = np.empty((3, len(batch.labels)), np.float32)
        given = self._odds[label], self._sums, batch.labels == label, batch.weights, batch.parents
        differentiate(*given, LABEL_WEIGHT, gradients, hessians, chances)
        chances *= chances.sum() / (sampled_below * (chances @ chances) + 1e-30)
        copies = np.empty(len(chances), np.int64)
        n = sample_copies(chances, offset, gradients, hessians, copies)
        codes = batch.codes.take(copies[:n], axis=1, mode="clip")
        return Residuals(copies[:n], codes, gradients[:n], hessians[:n])

    def unexplained(self) -> tuple[float, float]:
        """Return the error as a share of the base rate's: on the whole copies, and on all.

        Of the Brier score and the log loss, the lower share counts. The first is not swayed by a
        few confident mistakes, and the second shows progress sooner among many classes.
        """
        labels, weights = self.batch.labels, self.batch.weights
        inverses = (1 / self._sums).astype(np.float32)
        squares, own = np.zeros((2, len(labels)), np.float32)
        for label, odds in enumerate(self._odds):
            probabilities = odds * inverses
            squares += probabilities * probabilities
            np.copyto(own, probabilities, where=labels == label)
        shares = np.bincount(labels, weights) / weights.sum()
        brier = (squares - 2 * own + 1) / max(1 - shares @ shares, 1e-12)
        log_loss = -np.log(own) / max(entr(shares).sum(), 1e-12)

        def least(n: int | None) -> float:
            means = (weights[:n] @ errors[:n] / weights[:n].sum() for errors in (brier, log_loss))
            return float(np.clip(min(means), 0, 1))

        return 0.0 if self._separated() else least(self.batch.n_whole), least(None)

    def _separated(self) -> bool:
        """Tell whether two classes are ranked apart, so that only shrinkage leaves any error."""
        odds, labels = self._odds[-1][: self.batch.n_whole], self.batch.labels[: self.batch.n_whole]
        lowest = odds[labels == 1].min(initial=np.inf)
        return len(self._odds) == 2 and bool(odds[labels == 0].max(initial=0) < lowest)


def _odds(scores: Floats32) -> Floats32:
    return np.exp(np.clip(scores, -MAX_SCORE, MAX_SCORE))


@kernel
def differentiate(
    odds: Floats32,
    sums: Floats,
    targets: Flags,
    weights: Floats,
    parents: Ints,
    label_weight: float,
    gradients: Floats32,
    hessians: Floats32,
    chances: Floats32,
) -> None:
    """Write each copy's weighted gradient and hessian, and how much it matters to a step."""
    n_whole = len(odds) - len(parents)
    for i in range(len(odds)):
        probability = odds[i] / sums[i]
        parent = i if i < n_whole else parents[i - n_whole]
        error = probability - (targets[i] if i < n_whole else odds[parent] / sums[parent])
        factor = label_weight if i < n_whole else 1.0
        # The floor bounds a Newton step where a confident prediction is wrong, as in LogitBoost.
        curvature = max(probability * (1 - probability), abs(error) / 2 + 1e-12)
        gradients[i], hessians[i] = weights[i] * error * factor, weights[i] * curvature
        chances[i] = hessians[i] * factor


@kernel
def sample_copies(
    chances: Floats32, offset: float, gradients: Floats32, hessians: Floats32, copies: Ints
) -> int:
    """Sample systematically. Move the kept copies, weighted up, to the front, and count them."""
    kept = 0
    for i in range(len(chances)):
        chance = min(chances[i], 1.0)
        offset += chance
        copies[kept] = i
        gradients[kept], hessians[kept] = gradients[i] / chance, hessians[i] / chance
        taken = offset >= 1
        offset -= taken
        kept += taken
    return kept
