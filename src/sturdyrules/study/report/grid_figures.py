"""Figures of the grid over k, with a column of panels for each data set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.grid import STRATEGIES, Grid
from sturdyrules.study.report.palette import INK, MUTED

ACROSS = 5
OURS: dict[str, Any] = {"lw": 1.5, "marker": "o", "ms": 3, "mew": 0}
THEIRS: dict[str, Any] = {
    "lw": 1,
    "ls": (0, (3, 2)),
    "marker": "o",
    "ms": 3,
    "mfc": "white",
    "mew": 0.7,
}


def accuracy_by_k(grid: Grid) -> Figure:
    rows = {"ordered": "Accuracy, ordered", "unordered": "Accuracy, unordered"}
    figure, panels = _panels(grid, rows | {"unclassified": "Unclassified rows"})
    colours, names = _level_keys(grid)
    keys: dict[str, dict[str, Any]] = {}
    for axes, dataset, measure, means in panels:
        levels = grid.levels(dataset)
        for level, line in means.groupby("missing"):
            name = names[dataset, level]
            keys[name] = OURS | {"color": colours[name]}
            axes.plot(line["k"], line[measure], **keys[name])
            if level in (levels[0], levels[-1]):  # more would be a tangle; the tables have all
                axes.plot(line["k"], line[f"{measure}_published"], color=colours[name], **THEIRS)
    if grid.means["ordered_published"].notna().any():
        keys["published"] = THEIRS | {"color": MUTED}
    drawing.legend(figure, keys)
    return figure


def rules_by_k(grid: Grid) -> Figure:
    figure, panels = _panels(grid, {"n_rules": "Rules", "mean_rule_length": "Mean rule length"})
    keys: dict[str, dict[str, Any]] = {
        "this study": OURS | {"color": INK},
        "published": THEIRS | {"color": MUTED},
    }
    for axes, _, measure, means in panels:
        line = means.groupby("k").first()
        axes.plot(line[measure], **keys["this study"])
        axes.plot(line[f"{measure}_published"], **keys["published"])
        axes.set_ylim(0, 1.1 * axes.dataLim.ymax or 1)
    drawing.legend(figure, keys if grid.means["n_rules_published"].notna().any() else {})
    return figure


def _level_keys(grid: Grid) -> tuple[dict[str, Any], dict[tuple[str, Any], str]]:
    """Name each data set's levels, and colour the names: the more is hidden, the darker."""
    results = grid.results
    names = {
        (
            dataset,
            level,
        ): f"{wording.amount(results.config['masks'][results.first_mask(dataset)], level)} hidden"
        for dataset in results.datasets
        for level in grid.levels(dataset)
    }
    rising = dict.fromkeys(names[key] for key in sorted(names, key=lambda key: key[1]))
    shades = colormaps["YlGnBu"](np.linspace(1, 0.36, len(rising))[::-1])
    return dict(zip(rising, shades, strict=True)), names


def _panels(
    grid: Grid, rows: dict[str, str]
) -> tuple[Figure, list[tuple[Axes, str, str, pd.DataFrame]]]:
    datasets = grid.results.datasets
    bands = -(-len(datasets) // ACROSS)
    across = -(-len(datasets) // bands)
    figure = drawing.canvas(min(drawing.WIDTH, 3.6 + 1.8 * across), bands * (0.6 + 1.5 * len(rows)))
    places = figure.add_gridspec(bands * len(rows), across)
    ticks = grid.ks[:: -(-len(grid.ks) // 4)]
    ticks = ticks if len(set(np.diff(ticks))) == 1 else [grid.ks[0], grid.ks[-1]]

    def column(band: int, x: int, dataset: str) -> Iterator[tuple[Axes, str, str, pd.DataFrame]]:
        above = None
        for y, (measure, title) in enumerate(rows.items()):
            shared = above if measure in STRATEGIES else None
            above = axes = figure.add_subplot(places[band * len(rows) + y, x], sharey=shared)
            axes.set_title("" if y else drawing.wrap(dataset, 16))
            axes.set_ylabel("" if x else title)
            axes.set(xticks=ticks if y == len(rows) - 1 else [], xlabel="k" * (y == len(rows) - 1))
            drawing.scale(axes.yaxis, shares=measure in STRATEGIES, ticks=4)
            yield axes, dataset, measure, grid.means[grid.means["dataset"] == dataset]

    return figure, [p for i, name in enumerate(datasets) for p in column(*divmod(i, across), name)]
