"""What a term must gain to be kept, and how far its points are shrunk.

Gains and prices are in nats of log likelihood over the effective sample. Most penalties grow with
the noise in the labels, which is judged by how much the current model leaves unexplained: a table
that follows exact rules needs almost none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.learners.sturdy.binning import BinnedData
from sturdyrules.learners.sturdy.terms import (
    AT_LEAST,
    BELOW,
    FEATURE,
    IF_MISSING,
    OPERATOR,
    SLOPE,
    UNUSED,
    ClassScore,
)

# Each pair is a penalty for noiseless labels, and what pure noise adds to it.
L2 = 0.3, 22.0
CONDITION_PRICE = 0.15, 0.5
CLASS_POWER = 1.0
FEE = 1.0
DOUBT = 20.0
CHOICE_MASKED = 4.0
FEE_POWER = 0.5
L2_POWER = 0.5
LENGTH_FACTOR = 1.3, 6.0  # a rule's further conditions each cost so many times the first
REVERSAL_PRICE = 12.0  # for going against a column's direction
CHOICE_PRICE = 0.5  # for each nat of freedom in choosing a threshold, a set or a slope's end
SAMPLING_PRICE = 0.1  # against the noise of using a sample of a large table
BEYOND_PAGE_PRICE = 0.3, 6.0  # of a condition that no longer fits the first page
SMALLEST_GAIN = 1e-4  # as a share of the base rate's log loss, for a condition to be worth reading
IRRELEVANCE_PRICE = 2.0  # with the log of the number of columns; marginal evidence pays it off

STAND_IN_PRICE = 0.3
SLOPE_L2, STAND_IN_L2 = 0.25, 0.5  # as shares of the usual
HEAVY_TAIL = 1.5
SHARED_L2 = 0.9


@dataclass(frozen=True)
class Penalties:
    data: BinnedData
    monotonic: Ints  # (n_features,)
    unexplained: float = 1.0  # on whole rows
    unexplained_masked: float = 1.0  # on whole and masked ones

    @property
    def noise(self) -> float:
        return self.unexplained**2

    @property
    def l2(self) -> float:
        return (L2[0] + L2[1] * self.noise) * (2 / self.data.n_classes) ** L2_POWER

    @property
    def beyond_page(self) -> float:
        return BEYOND_PAGE_PRICE[0] * self._per_class + BEYOND_PAGE_PRICE[1] * self.noise

    @property
    def _lost_to_masking(self) -> float:
        return max(self.unexplained_masked**2 - self.noise, 0)

    @property
    def _per_class(self) -> float:
        return (2 / self.data.n_classes) ** CLASS_POWER

    def prices(self, terms: Ints, score: ClassScore, least: float, sampling_noise: float) -> Floats:
        """Price packed terms for each sign of their points, as shape (n_terms, 2): + and -.

        A term that would break a monotonic constraint has an infinite price.
        """
        features, operators = terms[:, :, FEATURE], terms[:, :, OPERATOR]
        used, noise = operators != UNUSED, self.noise
        first = CONDITION_PRICE[0] * self._per_class + CONDITION_PRICE[1] * noise
        first += SAMPLING_PRICE * sampling_noise
        stand_in = (operators == IF_MISSING).any(axis=1)
        factor = np.where(stand_in, 0, LENGTH_FACTOR[0] + LENGTH_FACTOR[1] * noise)
        prices = max(first, least) * (1 + factor * (used.sum(axis=1) - 1))
        prices += STAND_IN_PRICE * stand_in

        choices = np.log(np.maximum(self.data.n_bins - 1, 1))[features] * (
            used & (operators < SLOPE)
        )
        doubt = noise + CHOICE_MASKED * self._lost_to_masking * np.exp(
            -self._evidence[features] / DOUBT
        )
        prices += CHOICE_PRICE * (doubt * choices).sum(axis=1)
        # Compound rules share a column's fee, since an interaction may need several of them.
        in_model = score.packed[:, :, FEATURE][score.packed[:, :, OPERATOR] != UNUSED]
        n_uses = np.maximum(np.bincount(in_model, minlength=len(self.monotonic)), 1)
        compound = (used.sum(axis=1) > 1) & ~stand_in
        fees = self._irrelevance[features] / np.where(compound[:, None], n_uses[features], 1)
        prices += FEE * self.unexplained_masked**FEE_POWER * (fees * used).sum(axis=1)

        by_sign = np.column_stack([prices, prices])
        if self.data.n_classes == 2:  # one of many classes may well lie in the middle of a range
            usual = np.where(self._trends, self._trends, self._directions_in(score))
            rising = _directions(terms)
            for k, sign in enumerate((1, -1)):
                reversals = (sign * rising * usual[features] < 0).sum(axis=1)
                by_sign[:, k] += REVERSAL_PRICE * self.unexplained * reversals
                by_sign[(sign * rising * self.monotonic[features] < 0).any(axis=1), k] = np.inf
        return by_sign

    def ridge(self, terms: Ints, coefficients: Floats, hessian: Floats) -> Floats:
        """Return the matrix of the L2 penalty on the terms' sides, shaped like `hessian`.

        A large coefficient is shrunk less, as under a prior with heavy tails. Sides that are nearly
        the same share one penalty, or else two copies of a term would be cheaper than one.
        """
        operators = terms[:, :, OPERATOR]
        weights = self.l2 * np.where(operators[:, 0] == SLOPE, SLOPE_L2, 1.0)
        weights[(operators == IF_MISSING).any(axis=1)] *= STAND_IN_L2
        roots = np.sqrt(np.repeat(weights, 2) / (1 + HEAVY_TAIL * np.abs(coefficients)))
        norms = np.sqrt(hessian.diagonal())
        cosines = hessian / norms / norms[:, None]
        similarity = SHARED_L2 * cosines * cosines * cosines
        np.fill_diagonal(similarity, 1)
        return similarity * roots * roots[:, None]

    def _directions_in(self, score: ClassScore) -> Floats:
        """Return the sign of each feature's effect in the model so far."""
        effects = _directions(score.packed) * score.coefficients.sum(axis=1)[:, None]
        features = score.packed[:, :, FEATURE].ravel()
        return np.sign(np.bincount(features, effects.ravel(), len(self.monotonic)))

    @cached_property
    def _trends(self) -> Ints:
        """The direction of each feature, as the user gave it or as it shows on its own."""
        trends = [association.trend for association in self.data.associations]
        return np.where(self.monotonic, self.monotonic, trends)

    @cached_property
    def _evidence(self) -> Floats:
        """How strongly each feature, on its own, is associated with the class, in nats."""
        return -np.log([max(a.p_value, 1e-300) for a in self.data.associations])

    @cached_property
    def _irrelevance(self) -> Floats:
        """The extra price of a feature that, on its own, shows no more than the best of chance."""
        return np.maximum(IRRELEVANCE_PRICE + np.log(self.data.n_columns) - self._evidence, 0)


def _directions(terms: Ints) -> Ints:
    """Return, for each packed split, 1 if it holds for higher values, -1 for lower, and else 0."""
    operators = terms[:, :, OPERATOR]
    return ((operators == AT_LEAST) | (operators == SLOPE)) * 1 - (operators == BELOW)
