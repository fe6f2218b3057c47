"""The L0 penalty that a term must gain more than, and the L2 penalty that shrinks its points.

Gains and penalties are in nats of log likelihood over the effective sample. Most penalties grow
with the noise in the labels, which is judged by how much the current model leaves unexplained. A
table that follows exact rules needs almost none.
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

NOISE_POWER = 2.8  # the noise, from 0 to 1, is the unexplained share of the error to this power
NEARLY_EXACT = 0.1  # an unexplained share below which the labels follow exact rules

# Each pair is the penalty for noiseless labels, and what pure noise adds to it.
L2 = 0.65, 25
FIRST_CONDITION = 0.04, 0.3
FURTHER_CONDITION = 0.2, 8  # each other condition of a compound rule
LONG_MODEL = 0.08, 2.5  # each condition of a model that is past its soft limit
GIVEN_SIZE = 0.6  # the share of that which is left when the user sets the size

# Further parts of the L0 penalty.
STAND_IN = 0.13
BEST_OF_CUTS = 0.35  # times the noise and the log of the number of cuts that were tried
REVERSAL = 11  # times the unexplained share, for going against a column's direction
SAME_COLUMN = 0.8  # for a column's second term in a nearly exact model, where it only evades the L2
SAMPLING = 0.1  # times the noise from using a sample of the copies
SMALLEST_GAIN = 7.5e-5  # as a share of the base rate's loss, for a condition to be worth reading
FEW_BINS = 4  # a rule on features with no more has little freedom to overfit ...
FEW_BINS_SHARE = 0.3  # ... so its further conditions get this share of the penalty ...
LOW_NOISE = 0.25  # ... until less than this is unexplained. From then on, ...
LOW_NOISE_CONDITION = 0.25  # ... a two-class model pays this for each condition on such a feature

# A feature's significance is minus the log of its p-value, when it is tested on its own.
INSIGNIFICANT, MARGIN = 0.65, 2.5  # for each nat short of Bonferroni's level, plus this margin
WEAK, WEAK_SCALE = 3.5, 15.0  # against fitting what masking hides; it decays with significance

SLOPE_L2, STAND_IN_L2 = 0.04, 1.2  # as multiples of the usual
HEAVY_TAIL = 1.2  # the L2 penalty on a coefficient w is divided by 1 + HEAVY_TAIL * |w|
SHARED_L2 = 0.9  # how much of it two identical sides share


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
        return (L2[0] + L2[1] * self.noise) * (2 / self.data.n_classes) ** 1.5

    @property
    def long_model(self) -> float:
        return self._at_noise(*LONG_MODEL) * (1 if self.base_loss else GIVEN_SIZE)

    def l0(self, terms: Ints, score: ClassScore, sampling_noise: float, discount: float) -> Floats:
        """Return the packed terms' penalties, as shape (n_terms, 2): for + and for - points.

        The terms of `score` come first. Other compound rules get the `discount`, if their features
        have few bins. A term that would break a monotonic constraint has an infinite penalty.
        """
        features, operators = terms[:, :, FEATURE], terms[:, :, OPERATOR]
        used, stand_in = operators != UNUSED, (operators == IF_MISSING).any(axis=1)
        held = np.arange(len(terms)) < len(score.terms)
        n_further = (used.sum(axis=1) - 1) * ~stand_in
        coarse = used & (self.data.n_bins[features] <= FEW_BINS)
        few_bins = (coarse == used).all(axis=1) & (self.unexplained > LOW_NOISE)

        least = SMALLEST_GAIN * self.base_loss
        first = self._at_noise(*FIRST_CONDITION) + SAMPLING * sampling_noise
        penalties = n_further * (self._at_noise(*FURTHER_CONDITION) + least)
        penalties[few_bins] *= FEW_BINS_SHARE
        penalties += max(first, least) + STAND_IN * stand_in
        log_cuts = self.data.log_cuts[features] * (used & (operators < SLOPE))
        penalties += BEST_OF_CUTS * self.noise * log_cuts.sum(axis=1)

        # An interaction may need several rules, so those share the penalties of their features.
        several = (used & (features != features[:, :1])).any(axis=1)
        shared = used & (several & ~stand_in)[:, None]
        n_uses = np.bincount(features[shared & held[:, None]], minlength=len(self.monotonic))
        n_sharing = np.where(shared, np.maximum(n_uses, 1)[features], 1)
        penalties += (self._by_feature[features] * used / n_sharing).sum(axis=1)

        if self.unexplained <= LOW_NOISE and self.data.n_classes == 2:
            penalties += LOW_NOISE_CONDITION * coarse.sum(axis=1)
        if self.unexplained < NEARLY_EXACT:
            penalties += SAME_COLUMN * self._per_class * _repeats(features[:, 0], ~several, score)
        penalties[(n_further > 0) & few_bins & ~held] *= discount
        return penalties[:, None] + self._for_direction(terms, score)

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

    def _for_direction(self, terms: Ints, score: ClassScore) -> Floats:
        """Penalize each sign that goes against the user, a feature's trend, or the model so far."""
        by_sign = np.zeros((len(terms), 2))
        if self.data.n_classes > 2:  # one of many classes may well lie in the middle of a range
            return by_sign
        effects = _directions(score.packed) * score.coefficients.sum(axis=1)[:, None]
        in_model = score.packed[:, :, FEATURE].ravel()
        usual = np.sign(np.bincount(in_model, effects.ravel(), len(self.monotonic)))
        for overriding in self.data.trends, self.monotonic:
            usual = np.where(overriding, overriding, usual)
        features, rising = terms[:, :, FEATURE], _directions(terms)
        for k, sign in enumerate((1, -1)):
            n_reversals = (sign * rising * usual[features] < 0).sum(axis=1)
            by_sign[:, k] = REVERSAL * self.unexplained * n_reversals
            by_sign[(sign * rising * self.monotonic[features] < 0).any(axis=1), k] = np.inf
        return by_sign

    def _at_noise(self, fixed: float, per_noise: float) -> float:
        return fixed * self._per_class + per_noise * self.noise

    @property
    def _per_class(self) -> float:
        """Each of many classes has few rows to gain from, so its fixed penalties are lower."""
        return (2 / min(self.data.n_classes, 16)) ** 2

    @cached_property
    def _by_feature(self) -> Floats:
        """The penalty for using each feature, against the chance that it says nothing at all."""
        significance, masked = self.data.significance, self.unexplained_masked
        shortfall = np.maximum(np.log(self.data.n_columns) + MARGIN - significance, 0)
        from_masking = max(masked**NOISE_POWER - self.noise, 0)
        weakness = from_masking * np.exp(-significance / WEAK_SCALE) * self.data.log_cuts
        return INSIGNIFICANT * masked**0.5 * shortfall + WEAK * weakness


def _directions(terms: Ints) -> Ints:
    """Return, for each packed split, 1 if it holds for higher values, -1 for lower, and else 0."""
    operators = terms[:, :, OPERATOR]
    return ((operators == AT_LEAST) | (operators == SLOPE)) * 1 - (operators == BELOW)


def _repeats(features: Ints, single: Flags, score: ClassScore) -> Flags:
    """Mark each one-column term whose feature has a better one. The terms of `score` are first."""
    held = np.flatnonzero(single[: len(score.terms)])
    held = held[np.argsort(-score.merits[held])]
    repeats = single & np.isin(features, features[held])
    repeats[held[np.unique(features[held], return_index=True)[1]]] = False
    return repeats
