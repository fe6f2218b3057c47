"""The distinct training rows, weighted by how much independent evidence they hold."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.evaluation.groups import Hashes, hash_rows, repeated_rows
from sturdyrules.tables.table import Examples

MAX_ROWS = 200_000  # of more distinct rows, a sample is used
LABEL_BITS = 10
LEAST_WEIGHT = 1e-15  # as a share of the greatest, so that none vanishes in single precision
MAX_UNITS = 1_000_000  # in the smallest cell of a frequency table


class WeightedRows(NamedTuple):
    """Arrays of shape (n_rows,), in class order and then in an order set by the rows' contents."""

    positions: Ints  # in the training table
    labels: Ints
    weights: Floats  # they sum to the effective sample size
    counts: Floats  # how many independent observations each row stands for


def distinct_rows(
    examples: Examples, sample_weights: Floats, class_weights: Floats, groups: Ints | None
) -> WeightedRows:
    """Merge equal rows, and scale the weights, all positive, to Kish's effective sample size.

    So neither the order of the rows nor the scale of the weights matters. Rows that repeat beyond
    chance count as one observation of a greater weight.
    """
    weights = sample_weights * class_weights[examples.labels]
    weights = np.maximum(weights / weights.max(), LEAST_WEIGHT)
    hashes = hash_rows(examples.values) >> np.uint64(LABEL_BITS)
    keys = examples.labels.astype(np.uint64) << (64 - LABEL_BITS) | hashes
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.append(True, np.diff(keys[order]) != 0))
    positions, merged = order[firsts], np.add.reduceat(weights[order], firsts)

    if len(positions) == len(order):
        counts = frequencies(hashes[order], sample_weights[order])
        squares, observations = merged @ (merged / counts), order
    elif repeated_rows(examples) is not None:
        counts, squares, observations = np.ones(len(positions)), merged @ merged, positions
    else:
        counts = np.diff(firsts, append=len(order)).astype(np.float64)
        squares, observations = weights @ weights, order
    n_effective = merged.sum() ** 2 / squares
    if groups is not None:
        inflation = design_effect(examples.take(observations), groups[observations])
        n_effective, counts = n_effective / inflation, counts / inflation

    if len(positions) > MAX_ROWS:
        kept, merged = subsample(examples.labels[positions], merged, MAX_ROWS, offset=0.5)
        positions, counts = positions[kept], counts[kept]
    # Rounding drops the last bits, which alone depend on the scale of the weights.
    scaled = (merged * (n_effective / merged.sum())).astype(np.float32).astype(np.float64)
    return WeightedRows(positions, examples.labels[positions], scaled, counts)


def frequencies(hashes: Hashes, weights: Floats) -> Floats:
    """Return how many observations each row stands for, in a table that repeats no row.

    That is one, unless it is a frequency table, with a row for each class of a combination of
    values: a sample whose values so often recurred with another class would repeat whole rows too.
    The counts are then the smallest whole numbers in the ratios of the weights.
    """
    ones = np.ones(len(weights))
    if not np.ptp(weights):
        return ones
    _, places, n_classes = np.unique(hashes, return_inverse=True, return_counts=True)
    if np.average(n_classes[places] > 1, weights=weights) < 0.5:
        return ones
    ratios = weights / max(weights.min(), LEAST_WEIGHT * weights.max())
    fractions = (Fraction(ratio).limit_denominator(MAX_UNITS) for ratio in np.unique(ratios)[:20])
    counts = ratios * min(math.lcm(*(f.denominator for f in fractions)), MAX_UNITS)
    return counts.round() if np.allclose(counts, counts.round(), rtol=1e-14, atol=0) else ones


def design_effect(examples: Examples, groups: Ints) -> float:
    """Estimate how many grouped rows are worth one independent row, by Moulton's factor.

    Rows add less evidence the more that both their classes and their values agree within groups.
    """
    sizes = np.bincount(groups)
    n_pairs = float(sizes @ (sizes - 1))

    def mean_correlation(variables: Floats) -> float:
        correlations = []
        for values in variables:
            known = ~np.isnan(values)
            if n_pairs and known.any() and np.ptp(values[known]):
                scaled = np.where(known, values, 0) / np.abs(values[known]).max()
                centred = (scaled - scaled[known].mean()) * known
                sums, squares = np.bincount(groups, centred), centred @ centred
                correlations.append((sums @ sums - squares) / n_pairs / (squares / len(values)))
        return float(np.clip(correlations or [0], 0, 1).mean())

    commonest = np.argsort(-examples.class_counts)[:10]
    of_classes = mean_correlation((examples.labels == commonest[:, None]).astype(np.float64))
    return 1 + n_pairs / len(groups) * of_classes * mean_correlation(examples.values)


def subsample(labels: Ints, weights: Floats, size: int, offset: float) -> tuple[Ints, Floats]:
    """Choose at most about `size` rows, and weight them up by how unlikely each was."""
    if len(labels) <= size:
        return np.arange(len(labels)), weights
    chances = np.minimum(allocate(labels, weights, size), 1)
    kept = np.flatnonzero(systematic_sample(chances, offset))
    return kept, weights[kept] / chances[kept]


def allocate(labels: Ints, weights: Floats, total: float) -> Floats:
    """Share out `total` draws among the rows, favouring the rows of rare classes."""
    shares = weights / np.sqrt(np.bincount(labels, weights)[labels])
    return shares * (total / shares.sum())


def systematic_sample(expected: Floats, offset: float) -> Ints:
    """Round expected counts to whole ones, so that every run of rows gets its due within one."""
    return np.diff(np.floor(np.cumsum(expected) + offset), prepend=0).astype(np.int64)
