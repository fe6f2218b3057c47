"""How the probability of each uncertain cell falls into bins."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sturdyrules.arrays import Codes, Floats, Ints
from sturdyrules.kernels import kernel
from sturdyrules.tables.binning import Binning
from sturdyrules.tables.table import Table
from sturdyrules.tables.uncertain import UncertainTable

ROOT_2 = math.sqrt(2)


class Masses(NamedTuple):
    """Distribution s has the probabilities `shares[starts[s]:starts[s + 1]]` in those `bins`.

    They add up to less than 1 where a cell names a category that the schema lacks.
    """

    starts: Ints
    bins: Codes
    shares: Floats


def with_margins(table: Table, margins: Mapping[str, float]) -> UncertainTable:
    """Turn the exact numbers x of the named columns into Gaussians over x ± the margin."""
    if isinstance(table, UncertainTable):
        spread_of, starts, pieces = table.spread_of.copy(), [table.starts], [table.pieces]
    else:
        spread_of = np.full(table.values.shape, -1, np.int32)
        starts, pieces = [np.zeros(1, np.int64)], [np.empty((0, 4))]
    n_spreads, n_pieces = len(starts[0]) - 1, len(pieces[0])
    for name, margin in margins.items():
        position = table.schema.position_of[name]
        exact = (spread_of[position] < 0) & ~np.isnan(table.values[position])
        centres, which = np.unique(table.values[position, exact], return_inverse=True)
        spread_of[position, exact] = n_spreads + which
        ones = np.ones(len(centres))
        centres = centres.clip(-1e308, 1e308)  # so that both ends are finite
        pieces.append(np.column_stack([centres - margin, centres + margin, ones, ones]))
        starts.append(n_pieces + np.arange(1, len(centres) + 1))
        n_spreads, n_pieces = n_spreads + len(centres), n_pieces + len(centres)
    return UncertainTable(
        table.schema, table.values, spread_of, np.concatenate(starts), np.concatenate(pieces)
    )


def bin_masses(table: UncertainTable, binning: Binning) -> tuple[Codes, Masses]:
    """Spread the distributions in use over their columns' bins.

    Also returns the number of each cell's distribution, or -1 if it is exact or missing.
    """
    numbers = np.full(table.values.shape, -1, np.int32)
    sizes, bins, shares = [np.zeros(1, np.int64)], [np.empty(0, np.int32)], [np.empty(0)]
    n_spreads = 0
    for position in np.flatnonzero(table.spread_of.max(axis=1, initial=-1) >= 0):
        uncertain = (table.spread_of[position] >= 0) & ~np.isnan(table.values[position])
        spreads, which = np.unique(table.spread_of[position, uncertain], return_inverse=True)
        numbers[position, uncertain] = n_spreads + which
        n_spreads += len(spreads)

        first, counts = table.starts[spreads], table.starts[spreads + 1] - table.starts[spreads]
        ends = np.cumsum(counts)
        pieces = table.pieces[np.repeat(first + counts - ends, counts) + np.arange(counts.sum())]
        column = table.schema.columns[position]
        cuts = binning.cuts[position] if column.numeric else range(1, len(column.code_of))
        edges = np.array([-np.inf, *cuts, np.inf])
        lowest, highest = np.searchsorted(edges[1:-1], pieces[:, :2].T, side="right")
        spans = np.where(np.isnan(pieces[:, 0]), 0, highest - lowest + 1)
        sizes.append(np.diff(np.cumsum(spans)[ends - 1], prepend=0))
        bins.append(np.empty(spans.sum(), np.int32))
        shares.append(np.empty(spans.sum()))
        _integrate(pieces, edges, lowest.copy(), spans, bins[-1], shares[-1])
    starts = np.cumsum(np.concatenate(sizes))
    return numbers, Masses(starts, np.concatenate(bins), np.concatenate(shares))


@kernel
def _integrate(
    pieces: Floats, edges: Floats, lowest: Ints, spans: Ints, bins: Codes, shares: Floats
) -> None:
    """Write, piece after piece, each bin that it spans and its probability there."""
    at = 0
    for piece in range(len(pieces)):
        low, high, below = pieces[piece, 0], pieces[piece, 1], 0.0
        for code in range(lowest[piece], lowest[piece] + spans[piece]):
            so_far = 1.0
            if edges[code + 1] < high:
                so_far = (edges[code + 1] - low) / (high - low)
                if pieces[piece, 3]:  # the interval is four sigmas wide
                    so_far = 0.5 + math.erf((2 * so_far - 1) * ROOT_2) / (2 * math.erf(ROOT_2))
            bins[at], shares[at] = code, (so_far - below) * pieces[piece, 2]
            at, below = at + 1, so_far
