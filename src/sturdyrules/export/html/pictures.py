"""The geometry of the small picture of a column's effect: bars above and below a zero line."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sturdyrules.models.scorecard.layout import Entry

WIDTH, HALF_HEIGHT = 96, 18
SLOT = 16  # the most width for a category, a code or a blank
GAP = 3


class Bar(NamedTuple):
    x: float
    y: float  # from the zero line, downwards
    width: float
    height: float
    positive: bool


def picture(entry: Entry, reach: int) -> list[Bar]:
    """Draw numbers to scale, and a bar for each other line. `reach` points fill half the height."""
    effect = entry.effect
    continuous = effect.column.numeric and not effect.column.binary
    lines = effect.other_lines() if continuous else entry.lines
    slot = min(SLOT, (WIDTH / 2 if continuous else WIDTH) / max(len(lines), 1))
    left = WIDTH - slot * len(lines)
    if not continuous:
        left /= 2
    gap = min(GAP, slot / 3)
    spans = [(left + i * slot + gap, slot - gap, line.points) for i, line in enumerate(lines)]
    if continuous:
        cuts = np.array(effect.cuts) / 2  # halved, so that their range cannot overflow
        inner = (cuts - cuts[0]) / np.ptp(cuts) if len(cuts) > 1 else np.full(len(cuts), 0.5)
        edges = (np.array([0, *(0.18 + 0.64 * inner), 1]) * left).tolist()
        spans += ((a, b - a, n) for (a, b), n in zip(pairwise(edges), effect.points, strict=True))
    bars = []
    for x, width, points in spans:
        if points:
            height = round(max(abs(points) / reach * HALF_HEIGHT, 1), 1)
            y = -height if points > 0 else 0
            bars.append(Bar(round(x, 1), y, round(width, 1), height, points > 0))
    return bars
