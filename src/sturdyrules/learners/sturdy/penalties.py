"""What a term must gain to be kept, and how far its points are shrunk.

Gains and prices are in nats of log likelihood over the effective sample. Most penalties grow with
the noise in the labels, which is judged by how much the current model leaves unexplained: a table
that follows exact rules needs almost none.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sturdyrules.arrays import Flags, Floats, Ints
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

NOISE_POWER = 2.8  # the noise is the unexplained share of the error, to this power

# Each pair is a penalty for noiseless labels, and what pure noise adds to it.
L2 = 0.65, 15.0
CONDITION_PRICE = 0.04, 0.25
FURTHER_PRICE = 0.2, 5.0  # of each further condition of a rule
BEYOND_PAGE_PRICE = 0.08, 2.5  # of a condition that no longer fits the first page
CLASS_POWER, MANY_CLASSES = 2, 16
L2_POWER = 1.3

REPEAT_PRICE, NEARLY_EXACT = 0.4, 0.1  # of a column's second term, with so little unexplained
COARSE = 4
STAND_IN_PRICE = 0.13
CHOICE_PRICE = 0.35  # for each nat of freedom in choosing a threshold or a set, under pure noise
REVERSAL_PRICE = 9.0  # for going against a column's direction, likewise
SAMPLING_PRICE = 0.1  # against the noise of using a sample of a large table
SMALLEST_GAIN = 7.5e-05  # as a share of the base rate's loss, for a condition to be worth reading

# A column's evidence is minus the log of its p-value on its own.
FEE = 0.65  # for each nat by which that falls short of the best of chance ...
MARGIN = 2.5  # ... and so many more
DOUBT_PRICE, DOUBT = 3.5, 15.0  # against fitting what masking hides; it fades with more evidence

SLOPE_L2, STAND_IN_L2 = 0.07, 1.7  # as shares of the usual
HEAVY_TAIL = 0.7
SHARED_L2 = 0.9


@dataclass(frozen=True)
class Penalties:
    data: BinnedData
    monotonic: Ints  # (n_features,)
    base_loss: float  # for each class; 0 where the user sets the size, so that small gains count
    unexplained: float  # on whole rows
    unexplained_masked: float  # on whole and masked ones

    @property
    def noise(self) -> float:
        return self.unexplained**NOISE_POWER

    @property
    def l2(self) -> float:
        return (L2[0] + L2[1] * self.noise) * (2 / self.data.n_classes) ** L2_POWER

    @property
    def beyond_page(self) -> float:
        return self._price(BEYOND_PAGE_PRICE)

    def prices(
        self, terms: Ints, score: ClassScore, sampling_noise: float, discount: float
    ) -> Floats:
        """Price packed terms for each sign of their points, as shape (n_terms, 2): + and -.

        The terms of `score` come first, and other compound rules get the `discount`. A
        term that would break a monotonic constraint has an infinite price.
        """
        features, operators = terms[:, :, FEATURE], terms[:, :, OPERATOR]
        used, stand_in = operators != UNUSED, (operators == IF_MISSING).any(axis=1)
        n_further = (used.sum(axis=1) - 1) * ~stand_in

        least = SMALLEST_GAIN * self.base_loss
        first = self._price(CONDITION_PRICE) + SAMPLING_PRICE * sampling_noise
        prices = n_further * (self._price(FURTHER_PRICE) + least)
        prices += max(first, least) + STAND_IN_PRICE * stand_in
        choices = self.data.freedom[features] * (used & (operators < SLOPE))
        prices += CHOICE_PRICE * self.noise * choices.sum(axis=1)

        # Rules on several columns share their fees, since an interaction may need several rules.
        held = np.arange(len(terms)) < len(score.terms)
        several = (used & (features != features[:, :1])).any(axis=1)
        shared = used & (several & ~stand_in)[:, None]
        n_uses = np.bincount(features[shared & held[:, None]], minlength=len(self.monotonic))
        sharers = np.where(shared, np.maximum(n_uses, 1)[features], 1)
        prices += (self._fees[features] * used / sharers).sum(axis=1)

        if self.unexplained < NEARLY_EXACT:  # a second term then mostly serves to evade the ridge
            prices += REPEAT_PRICE * self._per_class * _repeats(features[:, 0], ~several, score)
        coarse = (~used | (self.data.n_bins[features] <= COARSE)).all(axis=1)
        prices[(n_further > 0) & coarse & ~held] *= discount

        by_sign = np.column_stack([prices, prices])
        if self.data.n_classes == 2:  # one of many classes may well lie in the middle of a range
            given = np.where(self.monotonic, self.monotonic, self.data.trends)
            usual, rising = np.where(given, given, self._directions_in(score)), _directions(terms)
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

    def _price(self, pair: tuple[float, float]) -> float:
        return pair[0] * self._per_class + pair[1] * self.noise

    @property
    def _per_class(self) -> float:
        """Each of many classes has few rows to gain from, so it pays less of a fixed price."""
        return (2 / min(self.data.n_classes, MANY_CLASSES)) ** CLASS_POWER

    @cached_property
    def _fees(self) -> Floats:
        """The price of using each feature, for the chance that it says nothing at all."""
        evidence, masked = self.data.evidence, self.unexplained_masked
        shortfall = np.maximum(np.log(self.data.n_columns) + MARGIN - evidence, 0)
        hidden = max(masked**NOISE_POWER - self.noise, 0)  # noise that is left by masking
        doubt = hidden * np.exp(-evidence / DOUBT) * self.data.freedom
        return FEE * masked**0.5 * shortfall + DOUBT_PRICE * doubt


def _directions(terms: Ints) -> Ints:
    """Return, for each packed split, 1 if it holds for higher values, -1 for lower, and else 0."""
    operators = terms[:, :, OPERATOR]
    return ((operators == AT_LEAST) | (operators == SLOPE)) * 1 - (operators == BELOW)


def _repeats(features: Ints, single: Flags, score: ClassScore) -> Flags:
    """Mark the one-column terms whose feature has a better one in `score`, whose terms are first."""
    held = np.flatnonzero(single[: len(score.terms)])
    held = held[np.argsort(-score.merits[held])]
    repeats = single & np.isin(features, features[held])
    repeats[held[np.unique(features[held], return_index=True)[1]]] = False
    return repeats
