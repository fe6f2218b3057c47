"""Accuracy as more and more is hidden, under each mask."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import (
    Block,
    Fold,
    Heading,
    Plot,
    Section,
    Table,
    labels,
    numbers,
)
from sturdyrules.study.report.contest import Contest
from sturdyrules.study.report.palette import INK

SPAN = 0.66  # of a model's slot, the part that its levels spread over


def build(contest: Contest) -> Section:
    results, masks = contest.results, contest.results.config["masks"]
    blocks: list[Block] = []
    for i, mask in enumerate(masks):
        levels = results.levels(mask)
        caption = f"Accuracy with {results.hidden(mask, levels)}."
        if len(levels) > 1:
            caption += " Within each model's slot, more is hidden from left to right."
        if results.n_splits > 1:
            caption += " Bars are 95% intervals, corrected for the overlap of the splits."
        name = f"accuracy-by-level-{mask}" if i else "accuracy-by-level"
        blocks += [Heading(mask)] if len(masks) > 1 else []
        blocks += [_summary(contest, mask), Plot(name, _figure(contest, mask), caption)]
        blocks += [_table(contest, mask, dataset) for dataset in results.datasets_under(mask)]
    data = contest.by_level.drop(columns=["loss", "n_rules", "n_conditions"])
    data = data.dropna(axis=1, how="all")
    return Section("levels", "As more goes missing", blocks, {"accuracy-by-level": data})


def _summary(contest: Contest, mask: str) -> str:
    results = contest.results
    board = contest.leaders(contest.overall(mask)).set_index("model")
    worst, levels = board["accuracy_most_hidden"], results.levels(mask)
    setting = (
        f"With {results.hidden(mask, levels[-1:])}, {wording.where(results.datasets_under(mask))}"
    )
    if len(board) == 1:
        return f"{setting}, {worst.idxmax()} scores {wording.percent(worst.max())}."
    text = (
        f"{setting}, accuracy runs from {wording.percent(worst.max())} ({worst.idxmax()}) "
        f"down to {wording.percent(worst.min())} ({worst.idxmin()})."
    )
    drops = board["accuracy_none_hidden"] - worst
    if drops.max() > 0:
        text += (
            f" Against nothing hidden, {drops.idxmax()} loses most: {wording.points(drops.max())}."
        )
    return text


def _rows(contest: Contest, mask: str, dataset: str) -> pd.DataFrame:
    rows = contest.by_level
    return rows[(rows["mask"] == mask) & (rows["dataset"] == dataset)].sort_values("missing")


def _table(contest: Contest, mask: str, dataset: str) -> Fold:
    settings, models = contest.results.config["masks"][mask], contest.overall(mask)["model"]
    rows = _rows(contest, mask, dataset).set_index("model")
    measures = [("accuracy", "Accuracy, %", wording.hundredths)]
    if dataset in contest.priced:
        measures.append(("mean_cost", "Mean cost of a row", wording.cost))
    tables = []
    for key, caption, show in measures:
        columns = [labels("Model", models, "model")]
        for level in contest.results.levels(mask):
            at = rows[rows["missing"] == level].loc[models]
            title, group = wording.amount(settings, level), wording.unit(settings)
            columns.append(numbers(title, at[key], show, group=group, margin=at[f"{key}_margin"]))
        tables.append(Table(caption, columns))
    return Fold(dataset, "in numbers", tables)


def _figure(contest: Contest, mask: str) -> Figure:
    """Give each model a slot of its own, since a dozen lines with intervals would be a tangle."""
    results, settings = contest.results, contest.results.config["masks"][mask]
    models, datasets = list(contest.overall(mask)["model"]), results.datasets_under(mask)
    levels = np.array(results.levels(mask))
    offsets = (levels - (levels[0] + levels[-1]) / 2) / (np.ptp(levels) or 1) * SPAN
    width = float(np.clip(1.1 * len(models), 6.4, max(drawing.WIDTH, 0.7 * len(models))))
    letters = int(14.5 * (width - 0.6) / len(models))
    figure = drawing.canvas(width, 1 + max(1.7 * len(datasets), 2.4))
    panels = figure.subplots(len(datasets), squeeze=False)[:, 0]
    for axes, dataset in zip(panels, datasets, strict=True):
        rows = _rows(contest, mask, dataset)
        for slot, model in enumerate(models):
            mean, margin = rows.loc[
                rows["model"] == model, ["accuracy", "accuracy_margin"]
            ].T.values
            colour, x = contest.looks[model].colour, slot + offsets
            low, high = np.clip([mean - margin, mean + margin], 0, 1)
            axes.vlines(x, low, high, color=colour, lw=2.4, alpha=0.35)
            axes.plot(x, mean, "o-", color=colour, lw=1.3, ms=3.6, mew=0)
        axes.set(xlim=(-0.5, len(models) - 0.5), xticks=[])
        axes.set_title(dataset)
        drawing.scale(axes.yaxis, shares=True, ticks=5)
        for slot in range(0, len(models), 2):
            drawing.band(axes.axvspan, slot)
    names = [drawing.wrap(model, letters, lines=4) for model in models]
    for slot, name in enumerate(names):  # above the first panel's title
        place = {"xycoords": panels[0].get_xaxis_transform(), "textcoords": "offset points"}
        panels[0].annotate(
            name, (slot, 1), (0, 24), ha="center", va="bottom", size=9, color=INK, **place
        )
    ends = sorted({0, len(levels) - 1})
    ticks = {
        s + offsets[i]: f"{levels[i] * (1 if wording.is_counted(settings) else 100):g}"
        for s in range(len(models))
        for i in ends
    }
    panels[-1].set_xticks(list(ticks), list(ticks.values()), size=8)
    panels[-1].set_xlabel(wording.unit(settings) + ("" if wording.is_counted(settings) else ", %"))
    drawing.legend(figure, {}, models)
    return figure
