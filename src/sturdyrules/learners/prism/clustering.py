"""CRA's divisive clustering of binned rows, under the Nominal Population Metric."""

import heapq
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sturdyrules.arrays import Codes, Ints
from sturdyrules.kernels import kernel

Metric = Literal["distribution", "pairs", "overlap"]
Singles = NDArray[np.float32]

EXACT_ROWS = 1024  # above this, comparing every pair gives way to farthest-point sweeps
SWEEPS = 8


def divide(codes: Codes, n_clusters: int, metric: Metric) -> tuple[Ints, Ints]:
    """Split the widest cluster at its two most different rows, again and again.

    `codes` has the shape (n_columns, n_rows). Returns each row's cluster, and each cluster's
    parent, from which `cut` gives the clustering for any smaller k. There are fewer than
    `n_clusters` if the rows in every cluster are all alike.
    """
    shares, weights = metric_terms(codes, metric)
    clusters = np.zeros(codes.shape[1], np.int64)
    parents = [0]
    widest: list[tuple[float, int, Ints]] = []

    def consider(cluster: int) -> None:
        rows = np.flatnonzero(clusters == cluster)
        diameter, leaves = _bisect(codes.take(rows, axis=1), shares.take(rows, axis=1), weights)
        if diameter > 0:
            heapq.heappush(widest, (-diameter, cluster, rows[leaves]))

    unmeasured = [0]
    while len(parents) < n_clusters:
        for cluster in unmeasured:
            consider(cluster)
        if not widest:
            break
        _, parent, leaving = heapq.heappop(widest)
        clusters[leaving] = len(parents)
        unmeasured = [parent, len(parents)]
        parents.append(parent)
    return clusters, np.array(parents)


def cut(clusters: Ints, parents: Ints, k: int) -> Ints:
    """Return each row's cluster as it was when there were only k clusters."""
    ancestors = np.arange(len(parents))
    for cluster in range(k, len(parents)):
        ancestors[cluster] = ancestors[parents[cluster]]
    return ancestors[clusters]


def metric_terms(codes: Codes, metric: Metric) -> tuple[Singles, Singles]:
    """Return the share of rows that have each cell's value, and three weights for each column.

    Under every metric, two different values with shares p and q differ by a - b(p + q) - cpq.
    So no table of value pairs is needed, however many categories there are. A missing cell
    counts as one more value.
    """
    n_rows = codes.shape[1]
    shares = np.empty(codes.shape, np.float32)
    weights = np.zeros((len(codes), 3), np.float32)
    for column, values in enumerate(codes + 1):
        share = np.bincount(values) / n_rows
        shares[column] = share.astype(np.float32).take(values)
        rarest = np.sort(share[share > 0])
        if metric == "pairs":  # one minus the part of all row pairs that show these two values
            weights[column] = 1, 0, 2 * n_rows / max(n_rows - 1, 1)
        elif metric == "distribution" and len(rarest) > 2:  # the rarest two differ by 1
            scale = 1 / (1 - rarest[0] - rarest[1])
            weights[column] = scale, scale, 0
        else:
            weights[column] = 1, 0, 0
    return shares, weights


@kernel
def squared_distances(
    codes: Codes, shares: Singles, weights: Singles, row: int, out: Singles
) -> None:
    """Fill `out` with the squared distances from one row to the first `len(out)` rows."""
    out[:] = 0
    for column in range(len(codes)):
        code, share = codes[column, row], shares[column, row]
        base = weights[column, 0] - weights[column, 1] * share
        slope = weights[column, 1] + weights[column, 2] * share
        other_codes, other_shares = codes[column], shares[column]
        for other in range(len(out)):
            difference = base - slope * other_shares[other]
            out[other] += difference * difference * np.float32(other_codes[other] != code)


@kernel
def _farthest(distances: Singles) -> int:
    """Return the position of the first greatest distance."""
    # Floats that are not negative sort as their bits do, and integers' maximum is vectorized.
    bits, greatest = distances.view(np.int32), np.int32(0)
    for row in range(len(bits)):
        greatest = max(greatest, bits[row])
    row = 0
    while bits[row] != greatest:
        row += 1
    return row


@kernel
def _bisect(codes: Codes, shares: Singles, weights: Singles) -> tuple[float, NDArray[np.bool_]]:
    """Return the squared diameter, and which rows are nearer to its second end than its first."""
    n_rows = codes.shape[1]
    distances = np.empty(n_rows, np.float32)
    diameter, first, second = 0.0, 0, 0
    if n_rows <= EXACT_ROWS:
        for row in range(1, n_rows):
            squared_distances(codes, shares, weights, row, distances[:row])
            other = _farthest(distances[:row])
            if distances[other] > diameter:
                diameter, first, second = distances[other], other, row
    else:
        # Sweeps soon meet at the same few rows, so each row's farthest one is remembered.
        farthest, lengths = np.full(n_rows, -1), np.empty(n_rows, np.float32)
        for sweep in range(SWEEPS):
            row, reach = sweep * n_rows // SWEEPS, 0.0
            while True:  # hop to the farthest row for as long as the hops get longer
                if farthest[row] < 0:
                    squared_distances(codes, shares, weights, row, distances)
                    farthest[row] = _farthest(distances)
                    lengths[row] = distances[farthest[row]]
                other, length = farthest[row], lengths[row]
                if length <= reach:
                    break
                if length > diameter:
                    diameter, first, second = length, min(row, other), max(row, other)
                row, reach = other, length
    to_second = np.empty(n_rows, np.float32)
    squared_distances(codes, shares, weights, first, distances)
    squared_distances(codes, shares, weights, second, to_second)
    return diameter, to_second < distances
