"""The flagship's kernels beside naive twins."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from sturdyrules.learners.sturdy.caution import BOLD
from sturdyrules.learners.sturdy.copies import Copier
from sturdyrules.learners.sturdy.pool import make_pool, spread
from sturdyrules.learners.sturdy.search import Search
from sturdyrules.learners.sturdy.splits import COLUMN, UNUSED, Prices, blank_bodies, extend
from sturdyrules.tables.frames import to_examples


def copier_of(X, y, caution=BOLD):
    examples, rng = to_examples(X, pd.Series(y)), np.random.default_rng(0)
    pool = make_pool(examples, np.ones(len(X)), np.ones(examples.n_classes), map)
    rates, informative = np.full(X.shape[1], np.nan), np.zeros(0, np.int64)
    return Copier(pool, caution, rates, informative, rng, rng.spawn(X.shape[1]), map)


@pytest.fixture
def card(clinic):
    search = Search(copier_of(*clinic), 12)
    search.grow(12, 12)
    return search.card


def naive_states(body, codes, numeric):
    states = np.ones(codes.shape[1], int)
    for column, negated, *values in body[body[:, COLUMN] != UNUSED]:
        meets = codes[column] <= values[0] if numeric[column] else np.isin(codes[column], values)
        state = np.where(codes[column] == 0, 0, np.where(meets != negated, 1, -1))
        states = np.minimum(states, state)
    return states


def naive_scores(card, points):
    scores = np.tile(points[0, 0], (len(card.copies.labels), 1))
    for slot in card.slots:
        states = naive_states(card.bodies[slot], card.codes, card.copier.numeric)
        scores += np.outer(states > 0, points[slot, 0]) + np.outer(states < 0, points[slot, 1])
    return scores * card.copier.band_scales[card.copies.bands, None]


def test_running_odds_equal_the_softmax_of_the_points(card):
    expected = softmax(naive_scores(card, card.points), axis=1)
    np.testing.assert_allclose((card.fit.odds / card.fit.total).T, expected, atol=1e-4)


def test_descent_reaches_the_optimum_that_scipy_finds(card):
    for _ in range(300):
        card.refit()
    free = card.points != 0

    def objective(values):
        points = np.zeros_like(card.points)
        points[free] = values
        own = log_softmax(naive_scores(card, points), axis=1)
        own = own[np.arange(len(own)), card.copies.labels]
        penalty = (points[0] ** 2).sum() / 20 + (points[1:] ** 2).sum()
        return -card.evidence * own @ card.copies.weights + card.shrinkage * penalty / 2

    ours = card.points[free]
    assert objective(ours) == pytest.approx(minimize(objective, ours * 0.9).fun, abs=0.01)


def test_sampled_residuals_sum_to_the_gradient(card):
    card.remove(card.slots[:2])
    chances = softmax(naive_scores(card, card.points), axis=1)
    slopes = (np.eye(3)[card.copies.labels] - chances) * card.evidence
    slopes *= (card.copies.weights * card.copier.band_scales[card.copies.bands])[:, None]
    sample = card.residuals(3000)
    found = np.bincount(sample.labels, sample.pulls.real, 3)
    np.testing.assert_allclose(found, slopes.sum(axis=0), atol=0.01 * np.abs(slopes).sum())


def test_the_best_split_of_each_column_is_found(card):
    card.remove(card.slots[1:])
    copier, sample, prices = card.copier, card.residuals(2000), Prices(1.0, 0.0, 0.0)
    stem = blank_bodies(1)[0]
    stem[0] = 4, 0, 1, 0, 0  # not a smoker

    def gain(body):
        states = naive_states(body, sample.cells.T, copier.numeric)
        sides = [(states == side) & (sample.labels == k) for side in (1, -1) for k in range(3)]
        pulls = [sample.pulls[side].sum() for side in sides]
        return sum(p.real**2 / 2 / (p.imag + 1 + abs(p.real) / 2) for p in pulls)

    found, gains = np.empty((2, 5, *stem.shape), np.int64), np.zeros((2, 5))
    extend(stem, found, gains, sample, copier.numeric, copier.n_marks, prices)
    assert sorted(found[1, :, 1, COLUMN]) == [0, 1, 2, 3, 5]
    for body, claimed in zip(found[1], gains[1], strict=True):
        column, rivals = body[1, COLUMN], []
        for negated, code in np.ndindex(2, copier.n_marks[column]):
            stem[1] = column, negated, code + 1, 0, 0
            rivals.append(gain(stem))
        assert claimed == pytest.approx(gain(body), rel=1e-3)
        assert claimed == pytest.approx(max(rivals), rel=1e-3)


def test_copies_keep_the_class_shares_and_even_out_the_gaps():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.2
    X = pd.DataFrame({"a": np.where(rng.random(2000) < np.where(y, 0.8, 0.1), np.nan, y + 0.0)})
    copies, codes = copier_of(X.assign(b=rng.random(2000)), y).draw(40_000)
    assert copies.weights @ copies.labels == pytest.approx(y.mean(), abs=0.002)
    whole = copies.bands == 0
    assert whole.mean() == pytest.approx(BOLD.whole_share, abs=0.001)
    assert codes[1, whole].all()
    assert (codes[1] == 0).mean() == pytest.approx(copies.hidden.mean() / 256, abs=0.01)
    for label in (0, 1):
        gaps = codes[0, whole & (copies.labels == label)] == 0
        assert gaps.mean() == pytest.approx(X["a"].isna().mean(), abs=0.03)


def test_pool_merges_equal_rows_and_codes_by_its_cuts():
    values = np.array([3.0, 1.0, np.nan, 1.0, 7.5, np.nan, 3.0])
    pool = copier_of(pd.DataFrame({"a": values}), [0, 0, 0, 0, 1, 0, 1]).pool
    assert pool.marks[0].tolist() == [2, 5]
    rows = sorted(zip(pool.labels, pool.codes[0], pool.counts, strict=True))
    assert rows == [(0, 0, 2), (0, 1, 2), (0, 2, 1), (1, 2, 1), (1, 3, 1)]
    np.testing.assert_allclose(sum(pool.folds(3)), 1)


def test_spread_picks_each_in_proportion():
    chances = np.random.default_rng(0).random(50)
    picked = np.bincount(spread(chances, 1000, 0.3), minlength=50)
    assert np.abs(picked - chances / chances.sum() * 1000).max() < 1
