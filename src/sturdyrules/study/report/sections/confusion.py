"""Confusion matrices: which classes are taken for which, at the highest level of masking."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from sturdyrules.arrays import Floats
from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import (
    Block,
    Details,
    Gallery,
    Plot,
    Section,
    Table,
    labels,
    numbers,
)
from sturdyrules.study.report.comparison import Comparison, Selector, select
from sturdyrules.study.report.palette import STRIPE, TEXT
from sturdyrules.study.report.results import Results

MAX_CLASSES = 10  # beyond this the rarest are pooled; the CSV keeps them apart
NO_CLASS = "(no class)"
SHADES = LinearSegmentedColormap.from_list("shades", [STRIPE, "#86a9c6"])


def build(comparison: Comparison) -> Section:
    results = comparison.results
    counts = results.under_first_masks(results.confusion)
    counts = counts[counts["missing"] == counts.groupby("dataset")["missing"].transform("max")]
    chosen = {selector: _matrix(results, selector) for selector in comparison.choices.values()}
    caption = (
        "The model chosen for each data set. A cell is the percentage of the rows of one class "
        "that got one answer, so the diagonal is each class's recall."
    )
    if any(NO_CLASS in matrix for matrix in chosen.values()):
        caption += " A row gets no class if it is rejected, or if no rule of the grid matches it."
    blocks: list[Block] = [
        "Where the mistakes fall when the most is masked. Test rows are added up over the splits, "
        "so one row may count several times.",
        Plot("confusion", _figure(chosen), caption),
    ]
    counts = select(counts, comparison.selectors)
    for dataset in results.datasets:
        mask = results.first_mask(dataset)
        selectors = comparison.selectors_of(dataset, comparison.leaderboards[dataset].index)
        tables = [_table(selector.model, _matrix(results, selector)) for selector in selectors]
        summary = f"every model's counts, with {results.masking(mask, results.levels[mask][-1:])}"
        blocks.append(Details(dataset, summary, [Gallery(tables)]))
    names = {dataset: [*results.classes(dataset), ""] for dataset in results.datasets}
    for side in ("actual", "predicted"):
        counts[side] = [names[d][i] for d, i in zip(counts["dataset"], counts[side], strict=True)]
    data = counts[["dataset", "model", "mask", "missing", "actual", "predicted", "rows"]]
    return Section("confusion", "Confusion matrices", blocks, {"confusion": data})


def _matrix(results: Results, selector: Selector) -> pd.DataFrame:
    """Count actual x predicted. Rows that got no class have a last column, if there are any."""
    mask, classes = results.first_mask(selector.dataset), results.classes(selector.dataset)
    counts = results.confusion_of[(*selector[1:], mask)]
    actual, predicted, rows = counts[counts[:, 0] == results.levels[mask][-1], 1:].astype(int).T
    place, names = np.arange(len(classes)), classes
    if len(classes) > MAX_CLASSES:
        sizes = np.bincount(actual, rows, len(classes))
        kept = np.sort(np.argsort(-sizes, kind="stable")[: MAX_CLASSES - 1])
        place = np.full(len(classes), len(kept))
        place[kept] = range(len(kept))
        names = [*(classes[i] for i in kept), f"({len(classes) - len(kept)} others)"]
    matrix = np.zeros((len(names), len(names) + 1), int)
    np.add.at(matrix, (place[actual], np.append(place, -1)[predicted]), rows)
    frame = pd.DataFrame(matrix, names, [*names, NO_CLASS])
    return frame if matrix[:, -1].any() else frame.iloc[:, :-1]


def _shares(matrix: pd.DataFrame) -> Floats:
    counts = matrix.to_numpy()
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _table(model: str, matrix: pd.DataFrame) -> Table:
    columns = [
        numbers(name, counts, wording.whole, group="Predicted", shade=shares)
        for name, counts, shares in zip(
            matrix.columns, matrix.to_numpy().T, _shares(matrix).T, strict=True
        )
    ]
    return Table(model, [labels("Actual", matrix.index), *columns])


def _figure(matrices: dict[Selector, pd.DataFrame]) -> Figure:
    most = max(len(matrix) for matrix in matrices.values())
    longest = max(len(name) for matrix in matrices.values() for name in matrix.index)
    roomy = most > 6 or longest > 14
    titles = [selector.dataset for selector in matrices]
    height = 1.5 + 0.24 * max(most, 3) + roomy * 0.06 * min(longest, 30)
    figure, panels = drawing.panels(titles, height, 2 if roomy else 3, spare=3.2 if roomy else 0.4)
    for axes, (selector, matrix) in zip(panels, matrices.items(), strict=True):
        shares = _shares(matrix)
        axes.pcolormesh(shares, cmap=SHADES, vmin=0, vmax=1, edgecolor="white", lw=1.5)
        for y, x in np.argwhere(shares):
            text = wording.whole(100 * shares[y, x])
            text = {"0": "<1", "100": "100" if shares[y, x] == 1 else ">99"}.get(text, text)
            axes.text(x + 0.5, y + 0.5, text, ha="center", va="center_baseline", in_layout=False)
        names = [drawing.wrap(name, 30, lines=1) for name in matrix.columns]
        crowded = len(names) * max(map(len, names)) > 30
        tilt: dict[str, Any] = (
            {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        )
        axes.set_xticks(np.arange(len(names)) + 0.5, names, color=TEXT, **tilt)
        axes.set_yticks(np.arange(len(matrix)) + 0.5, names[: len(matrix)], color=TEXT)
        axes.set(xlabel=drawing.wrap(f"Predicted by {selector.model}", 34), ylabel="Actual")
        axes.invert_yaxis()
    return figure
