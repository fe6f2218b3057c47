from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sturdyrules import CRAClassifier, InputError, PrismClassifier
from sturdyrules.learners.prism import clustering
from sturdyrules.models.matching import unpack

DATA = Path(__file__).parents[2] / "data"


def distances(codes, metric, row):
    out = np.empty(codes.shape[1], np.float32)
    clustering.squared_distances(codes, *clustering.metric_terms(codes, metric), row, out)
    return np.sqrt(out)


def test_distribution_metric_gives_the_dissertations_example():
    b, w, a, h = 0, 10, 80, 95  # where each value's rows start
    codes = np.repeat(np.arange(4, dtype=np.int32), [10, 70, 15, 5])[None]
    from_h = distances(codes, "distribution", h)
    np.testing.assert_allclose(from_h[[b, w, a, h]], [1, 0.294, 0.941, 0], atol=5e-4)


def test_two_valued_attribute_differs_by_one():
    codes = np.array([[0, 0, 0, 1]], np.int32)
    assert distances(codes, "distribution", 0).tolist() == [0, 0, 0, 1]


def test_pair_metric_is_one_minus_the_share_of_row_pairs():
    codes = np.array([[0, 0, 0, 1, 1, 2]], np.int32)  # of 15 pairs, 6 are 0-1 and 3 are 0-2
    np.testing.assert_allclose(distances(codes, "pairs", 0)[[1, 3, 5]], [0, 0.6, 0.8], rtol=1e-6)


def naive_clusters(matrix, k):
    groups = [list(range(len(matrix)))]
    while len(groups) < k:
        ends = [
            max(
                sorted(combinations(g, 2), key=lambda p: p[::-1]),
                key=matrix.__getitem__,
                default=(0, 0),
            )
            for g in groups
        ]
        widest = max(range(len(groups)), key=lambda i: matrix[ends[i]])
        first, second = ends[widest]
        groups.append([row for row in groups[widest] if matrix[row, second] < matrix[row, first]])
        groups[widest] = [row for row in groups[widest] if row not in groups[-1]]
    return groups


@pytest.mark.parametrize("seed", range(5))
def test_hierarchy_agrees_with_a_full_distance_matrix(seed):
    codes = np.random.default_rng(seed).integers(-1, 3, (9, 60), np.int32)
    matrix = (codes[:, :, None] != codes[:, None, :]).sum(axis=0)
    hierarchy = clustering.divide(codes, 8, "overlap")
    for k in (1, 2, 5, 8):
        found = clustering.cut(*hierarchy, k)
        assert [np.flatnonzero(found == i).tolist() for i in range(k)] == naive_clusters(matrix, k)


def test_sweeps_separate_two_far_groups_of_many_rows():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, 3 * clustering.EXACT_ROWS)
    codes = (group ^ (rng.random((40, len(group))) < 0.03)).astype(np.int32)
    clusters, _ = clustering.divide(codes, 2, "overlap")
    assert len(set(zip(clusters, group, strict=True))) == 2


def test_one_cluster_is_prism(clinic):
    assert CRAClassifier(1).fit(*clinic).describe() == PrismClassifier().fit(*clinic).describe()


def test_more_clusters_than_different_rows_are_refused():
    with pytest.raises(InputError, match="only 3 rows differ"):
        CRAClassifier(5).fit([["a"], ["b"], ["c"]] * 4, [0, 1, 0] * 4)


@pytest.mark.parametrize("seed", [-1, 1.5, "one"])
def test_a_bad_seed_is_named(clinic, seed):
    with pytest.raises(InputError, match="random_state must be a whole number"):
        CRAClassifier(random_state=seed).fit(*clinic)


def test_auto_picks_several_clusters_where_they_help():
    X = pd.read_csv(DATA / "voting.csv")
    y = X.pop("class")
    model = CRAClassifier("auto").fit(X, y)
    assert model.n_clusters_ > 1
    assert model.describe() == CRAClassifier(model.n_clusters_).fit(X, y).describe()


@pytest.mark.parametrize("n_rows", [1, 64, 130])
def test_both_strategies_agree_with_matching_every_rule(clinic, n_rows):
    X, y = clinic
    rows = X[:n_rows].mask(np.random.default_rng(0).random((n_rows, X.shape[1])) < 0.4)
    ordered = CRAClassifier(n_clusters=3).fit(X, y).model_
    holds = unpack(ordered.matcher.match(ordered.encode(rows)).holds, n_rows)
    first = np.where(holds.any(axis=0), holds.argmax(axis=0), -1)
    found = ordered.predict_frame(rows)
    np.testing.assert_array_equal(found.probabilities, ordered.outcomes[first])

    accuracies = np.array([[r.accuracy * (r.label == k) for k in range(3)] for r in ordered.rules])
    sums = (holds.T @ accuracies)[first >= 0]
    found = ordered.with_strategy("unordered").predict_frame(rows)
    np.testing.assert_array_equal(found.matched, first >= 0)
    expected = sums / sums.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found.probabilities[first >= 0], expected, atol=1e-8)
