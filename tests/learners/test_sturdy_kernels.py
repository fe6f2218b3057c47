"""The sturdy learner's kernels, each beside a naive twin."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import approx_fprime, nnls
from scipy.special import expit, log_expit, log_softmax

from sturdyrules.learners.sturdy.binning import MISSING, YES, Kind, digitize
from sturdyrules.learners.sturdy.loss import Residuals, SoftmaxLoss, differentiate, sample_copies
from sturdyrules.learners.sturdy.masking import Batch, jitter, mask
from sturdyrules.learners.sturdy.splitting import add_histogram, best_conditions, best_shapes
from sturdyrules.learners.sturdy.stepwise import Stepwise, fill_gains, sweep
from sturdyrules.learners.sturdy.terms import (
    AT_LEAST,
    BELOW,
    IF_MISSING,
    IN,
    NOT_IN,
    SLOPE,
    ClassScore,
    Split,
    decide,
    pack,
)
from sturdyrules.learners.sturdy.thresholds import SHARP_ROWS, SHARP_SHARE, find_sharp_changes

N_BINS = 7
TERMS = [
    (Split(0, AT_LEAST, 3),),
    (Split(1, SLOPE),),
    (Split(2, IN, 5, 2, 1),),
    (Split(0, AT_LEAST, 2), Split(0, BELOW, 6), Split(2, NOT_IN, 4)),
    (Split(1, BELOW, 4), Split(0, IF_MISSING)),
    (Split(0, SLOPE), Split(2, IF_MISSING)),
]
HEIGHTS = np.tile(np.float32(np.clip(np.arange(256) - 1, 0, 6) / 6) ** 2, (3, 1))


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def random_codes(rng, n=300):
    return rng.integers(N_BINS + 1, size=(3, n), dtype=np.uint8)


# Binning


def test_digitize(rng):
    values, thresholds = rng.normal(size=200).round(1), np.array([-1, 0, 0.3, 2])
    values[::9] = np.nan
    expected = np.where(np.isnan(values), MISSING, np.digitize(values, thresholds) + 1)
    np.testing.assert_array_equal(digitize(values, thresholds), expected)


def test_sharp_changes_are_the_best_splits_by_gini_impurity(rng):
    values = np.sort(rng.integers(150, size=400)).astype(float)
    labels = np.where(rng.random(400) < 0.03, 0, np.digitize(values, [23, 61, 97]))
    edges = np.searchsorted(values, np.arange(0, 151, 15))
    found = np.zeros(10, np.int64)
    find_sharp_changes(values, labels, edges, np.zeros((2, 4), np.int64), found)

    def purity(start, stop):
        return (np.bincount(labels[start:stop]) ** 2).sum() / (stop - start)

    bounds = [edges[0], *(edges[:-1] + edges[1:]) // 2, edges[-1]]
    for k, (start, stop) in enumerate(zip(bounds, bounds[2:], strict=False)):
        cuts = [i for i in range(start + 1, stop) if values[i] > values[i - 1]]
        best, whole = (
            max(cuts, key=lambda i: purity(start, i) + purity(i, stop)),
            purity(start, stop),
        )
        needed = max(SHARP_ROWS, SHARP_SHARE * min(whole, stop - start - whole))
        sharp = purity(start, best) + purity(best, stop) - whole > needed
        assert found[k] == (best if sharp and edges[k] < best < edges[k + 1] else 0)
    assert found.any()


# Masking


@pytest.mark.parametrize("looks_blank", [0, 64])
def test_mask(rng, looks_blank):
    source, parents = random_codes(rng)[0], rng.integers(300, size=1000)
    random_bytes, offsets = (rng.integers(256, size=n, dtype=np.uint8) for n in (300, 1000))
    limits, found = rng.integers(257, size=1000, dtype=np.int16), np.empty(1000, np.uint8)
    mask(source, parents, random_bytes, offsets, limits, looks_blank, found)
    rolls = (random_bytes[parents].astype(int) + offsets) % 256
    cases = [rolls < limits * (looks_blank / 256), rolls < limits]
    np.testing.assert_array_equal(
        found, np.select(cases, np.uint8([YES, MISSING]), source[parents])
    )


def test_jitter(rng):
    codes, random_bytes = random_codes(rng)[0], rng.integers(256, size=300, dtype=np.uint8)
    moved = np.round(codes + 4 * ((random_bytes + 0.5) / 256 - 0.5)).clip(1, N_BINS)
    expected = np.where(codes == MISSING, MISSING, moved)
    jitter(codes, random_bytes, 4.0, N_BINS)
    np.testing.assert_array_equal(codes, expected)


# Terms


def truth(term, cells):
    """Decide a term for one row, as a reader would: True, False, or None for undecided."""
    parts = []
    for feature, operator, *named in term:
        code = cells[feature]
        if operator == IF_MISSING:
            if code != MISSING:
                return None
            continue
        meets = {AT_LEAST: code >= named[0], BELOW: code < named[0], SLOPE: True}
        meets |= {IN: code in named, NOT_IN: code not in named}
        parts.append(None if code == MISSING else meets[operator])
    return False if False in parts else None if None in parts else True


def naive_design(codes):
    """Return each term's true side and negated false side, as (n_rows, 2 * n_terms)."""

    def sides(term, cells):
        if (state := truth(term, cells)) is None:
            return 0, 0
        feature, operator, *_ = term[0]
        height = HEIGHTS[feature, cells[feature]] if operator == SLOPE else float(state)
        return height, height - 1

    rows = [[sides(term, cells) for term in TERMS] for cells in codes.T.tolist()]
    return np.array(rows, float).reshape(codes.shape[1], -1)


def test_decide(rng):
    codes, states = random_codes(rng), np.empty(300, np.int8)
    for term, packed in zip(TERMS, pack(TERMS), strict=True):
        decide(packed, codes, states)
        expected = [{True: 1, None: 0, False: -1}[truth(term, cells)] for cells in codes.T.tolist()]
        assert states.tolist() == expected


def test_scores_are_the_design_times_the_coefficients(rng):
    codes, coefficients = random_codes(rng), rng.normal(size=(len(TERMS), 2))
    found = ClassScore(0.7, TERMS, coefficients).scores(codes, HEIGHTS)
    np.testing.assert_allclose(found, 0.7 + naive_design(codes) @ coefficients.ravel(), atol=1e-5)


# The loss


def test_normal_equations_are_those_of_weighted_least_squares(rng, monkeypatch):
    monkeypatch.setattr("sturdyrules.learners.sturdy.loss.BLOCK", 128)
    codes, (gradients, hessians) = random_codes(rng), rng.uniform(0.1, 1, (2, 300)).astype("f4")
    residuals = Residuals(np.arange(300), codes, gradients, hessians)
    design = np.column_stack([naive_design(codes), np.ones(300), -gradients / hessians])
    found = residuals.normal_equations(pack(TERMS), HEIGHTS, map)
    np.testing.assert_allclose(found, design.T * hessians @ design, atol=1e-3)


def test_derivatives_agree_with_finite_differences(rng):
    scores, weights, parents = rng.normal(size=30), rng.random(30), rng.integers(10, size=20)
    events = rng.random(30) < 0.5
    targets = np.append(events[:10], expit(scores[parents]))  # a masked copy follows its parent
    credits = np.repeat([1.5, 1], [10, 20])

    def loss(s):
        return -(credits * weights) @ (targets * log_expit(s) + (1 - targets) * log_expit(-s))

    odds, (gradients, hessians, sizes) = np.exp(scores), np.empty((3, 30), np.float32)
    differentiate(
        odds.astype("f4"), 1 + odds, events, weights, parents, 1.5, gradients, hessians, sizes
    )
    np.testing.assert_allclose(gradients, approx_fprime(scores, loss), atol=1e-5)
    curvature = (expit(scores + 1e-6) - expit(scores)) / 1e-6
    floor = abs(expit(scores) - targets) / 2
    np.testing.assert_allclose(hessians, weights * np.maximum(curvature, floor), atol=1e-5)


def test_a_change_of_one_class_changes_the_loss_as_a_full_softmax_does(rng):
    labels, weights = rng.integers(3, size=300), rng.random(300)
    scores = rng.normal(size=(3, 300)).astype("f4")
    loss = SoftmaxLoss(Batch(random_codes(rng), labels, weights, np.zeros(0, np.int64)), scores)

    def total():
        return -weights @ log_softmax(scores, axis=0)[labels, np.arange(300)]

    for label in 2, 0, 2:
        before, scores[label] = total(), rng.normal(size=300)
        assert loss.set_scores(label, scores[label]) == pytest.approx(total() - before, abs=1e-3)


def test_sample_copies_is_systematic_sampling(rng):
    chances, gradients, hessians = rng.uniform(0.01, 1.5, (3, 200)).astype("f4")
    capped, offset = np.minimum(chances, 1).astype(float), rng.random()
    kept = np.flatnonzero(np.diff(np.floor(offset + capped.cumsum()), prepend=0))
    expected, copies = np.array([gradients, hessians])[:, kept] / capped[kept], np.empty(200, int)
    n = sample_copies(chances, offset, gradients, hessians, copies)
    np.testing.assert_array_equal(copies[:n], kept)
    np.testing.assert_allclose([gradients[:n], hessians[:n]], expected, rtol=1e-6)


# Splits

STARTS = np.arange(4) * (N_BINS + 1)


def random_histogram(rng):
    """Return the sums for three features, and their gradients and hessians for known codes."""
    gradients, hessians = rng.normal(size=(3, N_BINS + 1)), rng.uniform(0.5, 3, (3, N_BINS + 1))
    histogram = (gradients + 1j * hessians).astype(np.complex64).ravel()
    return histogram, gradients[:, 1:], hessians[:, 1:]


def test_add_histogram(rng):
    codes, copies = random_codes(rng), rng.permutation(300)[:200]
    states = rng.integers(-1, 2, 200, dtype=np.int8)
    pairs = (rng.normal(size=200) + 1j * rng.random(200)).astype(np.complex64)
    found, expected = np.zeros((2, STARTS[-1]), np.complex64)
    add_histogram(codes.T.copy(), copies, states, pairs, STARTS, np.empty(200, np.int64), found)
    for copy, pair in zip(copies[states > 0], pairs[states > 0], strict=True):
        expected[STARTS[:3] + codes[:, copy]] += pair
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_best_conditions_agree_with_trying_every_one(rng):
    histogram, gradients, hessians = random_histogram(rng)
    gains, splits = np.zeros(3), np.zeros((3, 5), np.int64)
    kinds = np.array([Kind.NUMBER, Kind.ORDINAL, Kind.CATEGORY], np.int64)
    best_conditions(histogram, STARTS, kinds, 0.5, gains, splits)

    def gain(split):
        meets = [truth((split,), [code] * 3) for code in range(1, N_BINS + 1)]
        return (gradients[split.feature] @ meets) ** 2 / (hessians[split.feature] @ meets + 0.5)

    found = [Split(*split) for split in splits.tolist()]
    np.testing.assert_allclose(gains, list(map(gain, found)), rtol=1e-4)
    for j in 0, 1:
        cuts = (Split(j, sign, a) for sign in (AT_LEAST, BELOW) for a in range(2, N_BINS + 1))
        assert found[j] == max(cuts, key=gain)
    # A set grows greedily, so it need not be the best. The last code stands for rare categories.
    sets = [codes for size in (1, 2, 3) for codes in combinations(range(1, N_BINS), size)]
    every = [Split(2, sign, *codes[::-1]) for sign in (IN, NOT_IN) for codes in sets]
    assert found[2] in every
    assert gain(found[2]) >= 0.9 * max(map(gain, every))


def test_best_shapes_agree_with_least_squares(rng):
    histogram, gradients, hessians = random_histogram(rng)
    known = [Split(1, AT_LEAST, 4), Split(2, SLOPE), Split(2, AT_LEAST, 6)]
    gains, thresholds, l2 = np.zeros((3, 2)), np.zeros(3, np.int64), 1e-5
    kinds, codes = np.full(3, Kind.NUMBER, np.int64), np.arange(1, N_BINS + 1)

    def shape(split):
        return HEIGHTS[split.feature, codes] if split.operator == SLOPE else codes >= split.a

    def residuals(j, *added):
        """Fit a Newton step on a constant, a feature's known terms and some more."""
        shapes = [codes > 0, *(shape(s) for s in [*known, *added] if s.feature == j)]
        roots = np.sqrt(hessians[j])
        design, target = np.array(shapes, float).T * roots[:, None], gradients[j] / roots
        return target - design @ np.linalg.lstsq(design, target)[0]

    def gain(split):
        return (residuals(split.feature) ** 2 - residuals(split.feature, split) ** 2).sum()

    for j in range(3):  # the search has already fitted the known terms, though maybe not a constant
        settled = residuals(j) * np.sqrt(hessians[j]) + 0.3 * hessians[j]
        histogram.real[STARTS[j] + codes] = settled
    basis = np.empty((5, 256))
    best_shapes(histogram, STARTS, kinds, HEIGHTS, np.array(known), l2, basis, gains, thresholds)
    for j in range(3):
        steps = [gain(Split(j, AT_LEAST, a)) for a in range(2, N_BINS + 1)]
        assert thresholds[j] == 2 + np.argmax(steps)
        np.testing.assert_allclose(gains[j], [max(steps), gain(Split(j, SLOPE))], atol=1e-3)


# Stepwise selection


class Regression:
    """Least squares on five terms of two correlated sides each, and an intercept."""

    def __init__(self, rng):
        self.sides = rng.normal(size=(60, 10)) + rng.normal(size=(60, 1))
        self.target = self.sides @ rng.normal(size=10) + rng.normal(3, size=60)
        columns = np.column_stack([self.sides, np.ones(60), self.target])
        self.tableau = columns.T @ columns

    def fit(self, signs):
        """Return the sides' coefficients and the loss, by non-negative least squares."""
        signs, centred = np.repeat(signs, 2), self.sides - self.sides.mean(axis=0)
        sizes, norm = nnls(centred * signs, self.target - self.target.mean())
        return sizes * signs, norm**2 / 2

    def loss(self, used):
        design = np.column_stack([self.sides[:, used], np.ones(60)])
        return np.linalg.lstsq(design, self.target)[1][0] / 2

    def stepwise(self, signs, penalties=1e-6):
        return Stepwise(self.tableau, np.outer(signs, [1.0, 1.0]), np.ones((5, 2)) * penalties)


def test_sweeping_inverts_and_can_be_undone(rng):
    tableau = Regression(rng).tableau
    found, swept = tableau.copy(), np.zeros(12, bool)
    for k in rng.permutation(11):
        sweep(found, swept, k)
    np.testing.assert_allclose(np.tril(found[:-1, :-1]), -np.tril(np.linalg.inv(tableau[:-1, :-1])))
    for k in rng.permutation(11):
        sweep(found, swept, k)
    np.testing.assert_allclose(np.tril(found), np.tril(tableau))
    assert not swept.any()


def test_stepwise_fits_as_non_negative_least_squares_does(rng):
    problem, signs = Regression(rng), rng.choice([-1, 1], 5)
    stepwise = problem.stepwise(signs)
    for term in rng.permutation(5):
        expected = problem.fit(signs)[0]
        intercept = (problem.target - problem.sides @ expected).mean()
        np.testing.assert_allclose(stepwise.coefficients, [*expected, intercept], atol=1e-8)
        stepwise.remove(term)
        signs[term] = 0


def test_net_gains_are_the_rise_in_loss_from_a_refit_less_the_penalty(rng):
    problem = Regression(rng)
    stepwise = problem.stepwise([*rng.choice([-1, 1], 4), 0], penalties=2)
    used = stepwise.coefficients[:-1] != 0
    rises = [problem.loss(used & (np.arange(10) // 2 != t)) - problem.loss(used) for t in range(4)]
    np.testing.assert_allclose(stepwise.net_gains(), [*np.subtract(rises, 2), 0], atol=1e-8)


def test_gains_are_the_fall_in_loss_and_the_best_allowed_term_is_added(rng):
    problem, gains = Regression(rng), np.zeros((5, 2))
    alone = np.eye(5, dtype=int)
    expected = problem.loss([]) - [[problem.fit(sign * t)[1] for sign in (1, -1)] for t in alone]
    tableau = problem.tableau.copy()
    sweep(tableau, np.zeros(11, bool), 10)
    fill_gains(tableau, np.zeros(5, np.int64), gains)
    np.testing.assert_allclose(gains, expected, atol=1e-8)

    penalties = np.where(expected == expected.max(), np.inf, rng.uniform(1e-3, 1e-2, (5, 2)))
    stepwise = problem.stepwise([], penalties)
    stepwise.add_best(1)
    term, negative = divmod((expected / penalties).argmax(), 2)
    np.testing.assert_array_equal(stepwise.signs, alone[term] * (-1 if negative else 1))
