"""The figure at the top of the report: every model's score, with and without masking."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.palette import MUTED

WIDTH = 4.8  # inches: narrow enough that a phone can show it whole and legibly
FONT_SIZE = 11


def draw(comparison: Comparison, highlighted: str) -> Figure:
    results, mask = comparison.results, comparison.mask
    board, measure = comparison.overall[mask], comparison.measure(mask)
    board = board[board["score"].notna()]
    names = [drawing.wrap(model, 16, lines=4) for model in board.index]
    pitch = 0.1 + 0.17 * max(name.count("\n") + 1 for name in names)
    where = wording.where(results.datasets_under(mask))
    title = drawing.wrap(f"{measure.title} with {results.masking(mask)}, {where}", 44, lines=5)
    figure = drawing.canvas(WIDTH, 1 + 0.2 * title.count("\n") + pitch * len(board))
    figure.suptitle(title, x=0.017, ha="left", size=FONT_SIZE + 1, weight="bold")
    axes = figure.add_subplot(ylim=(len(board) - 0.5, -0.5), yticks=[])

    def write(side: int, offset: float, y: float, text: str, **style: Any) -> None:
        """Write text that ends `offset` points from the plot's left (0) or right (1) side."""
        style = {"size": FONT_SIZE, "ha": "right", "va": "center_baseline", **style}
        place = offset_copy(axes.get_yaxis_transform(), figure, offset, units="points")
        axes.text(side, y, text, transform=place, **style)

    with_unmasked, base_rate = results.has_unmasked_too(mask), board["base_rate"].mean()
    ends = np.vstack([board[["score_unmasked", "score"]], [base_rate, base_rate]])
    ends = ends.clip(*drawing.score_scale(axes.xaxis, measure, ends, base_rate, ticks=4))
    for y, (name, (model, row)) in enumerate(zip(names, board.iterrows(), strict=True)):
        colour = comparison.styles[str(model)].colour
        if with_unmasked:
            axes.plot(ends[y], [y, y], color=colour, lw=2, alpha=0.45)
            axes.plot(ends[y, 0], y, "o", color=colour, mfc="white", ms=6, mew=1.2)
        axes.plot(ends[y, 1], y, "o", color=colour, ms=8, mew=0)
        font = {"weight": "bold"} if model == highlighted else {}
        font |= {"color": MUTED} if pd.isna(row["rank"]) else {}
        size = row["n_conditions"]
        write(0, -6, y, name, **font)
        write(1, 46, y, measure.show(row["score"]), **font)
        write(1, 92, y, "\N{EN DASH}" if pd.isna(size) else wording.whole(size), **font)
    write(1, 46, -0.6, "Score", color=MUTED, va="bottom")
    write(1, 92, -0.6, "Size", color=MUTED, va="bottom")

    keys: dict[str, dict[str, Any]] = {}
    if with_unmasked:
        marker = {"color": MUTED, "marker": "o", "ls": ""}
        keys = {"masked": marker | {"ms": 7}, "not masked": marker | {"mfc": "white"}}
    if pd.notna(base_rate):
        keys["base rate"] = {"color": MUTED, "ls": (0, (3, 2)), "lw": 1}
        axes.plot([base_rate] * 2, axes.get_ylim(), zorder=1, **keys["base rate"])
    axes.tick_params(labelsize=FONT_SIZE - 1)
    axes.xaxis.set_inverted(not measure.metric.higher_is_better)  # better is always to the right
    drawing.legend(figure, keys, board.index, size=FONT_SIZE - 1)
    return figure
