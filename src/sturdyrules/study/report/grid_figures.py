"""Figures of the grid over k, with a column of panels for each data set."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sturdyrules.study.report import drawing
from sturdyrules.study.report.grid import STRATEGIES, Grid
from sturdyrules.study.report.palette import MUTED, TEXT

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
        "this study": OURS | {"color": TEXT},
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
    """Name each data set's levels, and colour the names: the more is masked, the darker."""
    results = grid.results
    names = {
        (dataset, level): f"{results.amount(results.first_mask(dataset), level)} masked"
        for dataset in grid.datasets
        for level in grid.levels(dataset)
    }
    rising = dict.fromkeys(names[key] for key in sorted(names, key=lambda key: key[1]))
    shades = colormaps["YlGnBu"](np.linspace(1, 0.36, len(rising))[::-1])
    return dict(zip(rising, shades, strict=True)), names


def _panels(
    grid: Grid, rows: dict[str, str]
) -> tuple[Figure, list[tuple[Axes, str, str, pd.DataFrame]]]:
    """Make a panel for each data set and measure. A lone data set has its measures side by side."""
    datasets = grid.datasets
    bands = -(-len(datasets) // ACROSS)
    across, deep = (-(-len(datasets) // bands), len(rows)) if datasets[1:] else (len(rows), 1)
    height = bands * (0.6 + max(1.5 * deep, 2.2))
    figure = drawing.canvas(min(drawing.WIDTH, 3.2 * across), height)
    places = figure.add_gridspec(bands * deep, across)
    ticks = grid.ks[:: -(-len(grid.ks) // (4 if across > 3 else 8))]
    ticks = ticks if len(set(np.diff(ticks))) == 1 else [grid.ks[0], grid.ks[-1]]
    panels: list[tuple[Axes, str, str, pd.DataFrame]] = []
    for i, (dataset, measure) in enumerate(product(datasets, rows)):
        (band, x), y = divmod(i // deep, across), i % deep
        ordered = panels[-1][0] if measure == "unordered" else None
        axes = figure.add_subplot(places[band * deep + y, x], sharey=ordered)
        if i % len(rows) == 0:
            axes.set_title(drawing.wrap(dataset, 16))
        if x == 0 or deep == 1:
            axes.set_ylabel(rows[measure])
        axes.set(xticks=ticks if y == deep - 1 else [], xlabel="k" if y == deep - 1 else "")
        drawing.scale(axes.yaxis, shares=measure in STRATEGIES)
        panels.append((axes, dataset, measure, grid.means[grid.means["dataset"] == dataset]))
    return figure, panels
