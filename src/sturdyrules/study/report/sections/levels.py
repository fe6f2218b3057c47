"""How each model's score falls as more values are masked, under each mask."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sturdyrules.study.report import drawing, recall, wording
from sturdyrules.study.report.blocks import (
    Block,
    Details,
    Heading,
    Plot,
    Section,
    Table,
    labels,
    model_link,
    numbers,
    sentence,
)
from sturdyrules.study.report.comparison import SIZES, Comparison, ranked
from sturdyrules.study.report.measures import ACCURACY, RANK
from sturdyrules.study.report.palette import TEXT

SPAN = 0.66  # of a model's slot in the figure, the part that its levels spread over


def build(comparison: Comparison) -> Section:
    results = comparison.results
    blocks: list[Block] = []
    for i, mask in enumerate(results.masks):
        levels, datasets = results.levels[mask], results.datasets_under(mask)
        caption = f"Scores with {results.masking(mask, levels)}."
        if len(levels) > 1:
            caption += " Within each model's slot, more is masked from left to right."
        if any(results.n_splits(dataset) > 1 for dataset in datasets):
            caption += " Bars are 95% intervals, corrected for the overlap of the splits."
        name = f"score-by-level-{mask}" if i else "score-by-level"
        grids = {dataset: _grid(comparison, mask, dataset) for dataset in datasets}
        blocks += [Heading(mask)] if len(results.masks) > 1 else []
        blocks += _summary(comparison, mask)
        blocks.append(Plot(name, _figure(comparison, mask, grids), caption))
        blocks += [_tables(comparison, mask, dataset, grid) for dataset, grid in grids.items()]
    data = comparison.by_level.drop(columns=["loss", *SIZES]).dropna(axis=1, how="all")
    return Section("levels", "As more goes missing", blocks, {"score-by-level": data})


def _summary(comparison: Comparison, mask: str) -> list[str]:
    results, measure = comparison.results, comparison.measure(mask)
    board = ranked(comparison.overall[mask])
    if board.empty:
        return []
    scores, losses = board["score_most_masked"], board["loss_most_masked"]
    best, worst = str(losses.idxmin()), str(losses.idxmax())
    where = wording.where(results.datasets_under(mask))
    text = sentence(
        "With {}, {}, {} has {}",
        results.masking(mask, results.levels[mask][-1:]),
        where,
        model_link(best),
        measure.phrase(scores[best]),
    )
    if best == worst:
        return [text + "."]
    text += sentence(
        ", the best, and {} has {}, the worst.", model_link(worst), measure.show(scores[worst])
    )
    falls = losses - board["loss_unmasked"]
    if measure != RANK and falls.max() > 0:
        model = str(falls.idxmax())
        start, end = map(measure.show, (board["score_unmasked"][model], scores[model]))
        text += sentence(
            " {} changes most: from {} with nothing masked to {}.", model_link(model), start, end
        )
    return [text]


def _grid(comparison: Comparison, mask: str, dataset: str) -> pd.DataFrame:
    """Lay scores out with a row for each model, best first, and (measure, level) as columns."""
    rows = comparison.by_level
    rows = rows[(rows["mask"] == mask) & (rows["dataset"] == dataset)]
    keys = ["score", "score_margin", "accuracy", "accuracy_margin"]
    grid = rows.pivot(index="model", columns="missing", values=keys)
    return grid.loc[[model for model in comparison.overall[mask].index if model in grid.index]]


def _tables(comparison: Comparison, mask: str, dataset: str, grid: pd.DataFrame) -> Details:
    results, names = comparison.results, labels("Model", grid.index, "model")
    levels, unit = results.levels[mask], wording.unit(results.config["masks"][mask])
    tables: list[Table] = []
    for measure, key in ({ACCURACY: "accuracy"} | {results.measures[dataset]: "score"}).items():
        columns = [
            numbers(
                results.amount(mask, level),
                grid[key, level],
                measure.cell,
                group=unit,
                margin=grid[f"{key}_margin", level],
            )
            for level in levels
        ]
        tables.insert(0, Table(measure.heading, [names, *columns]))
    if recall.is_needed(results, dataset):
        selectors, columns = comparison.selectors_of(dataset, grid.index), []
        for level in sorted({levels[0], levels[-1]}):
            recalls = recall.by_class(results, selectors, mask, [level])
            columns += recall.columns(recalls, f"{results.amount(mask, level)} masked")
        tables.append(Table("Recall by class, %", [names, *columns], recall.note(results, dataset)))
    return Details(dataset, "in numbers", tables)


def _figure(comparison: Comparison, mask: str, grids: dict[str, pd.DataFrame]) -> Figure:
    """Give each model a slot of its own, since a dozen lines with intervals would be a tangle."""
    results, settings = comparison.results, comparison.results.config["masks"][mask]
    scored = {model for grid in grids.values() for model in grid["score"].dropna(how="all").index}
    models = [model for model in comparison.overall[mask].index if model in scored]
    levels = np.array(results.levels[mask])
    offsets = (levels - (levels[0] + levels[-1]) / 2) / (np.ptp(levels) or 1) * SPAN
    width = float(np.clip(1.1 * len(models), 6.4, max(drawing.WIDTH, 0.68 * len(models))))
    letters = int(14.5 * (width - 0.6) / len(models))
    figure = drawing.canvas(width, 1 + max(1.7 * len(grids), 2.4))
    panels = figure.subplots(len(grids), squeeze=False)[:, 0]
    colours = [comparison.styles[model].colour for model in models]
    x = np.arange(len(models))[:, None] + offsets
    for axes, (dataset, grid) in zip(panels, grids.items(), strict=True):
        measure = results.measures[dataset]
        means, margins = (grid[key].reindex(models).to_numpy() for key in ("score", "score_margin"))
        low = (means - margins).clip(min=0)
        shown = np.hstack([means, low])
        _, limit = drawing.score_scale(axes.yaxis, measure, shown, results.base_rate(dataset))
        low, high = np.clip([low, means + margins], 0, min(limit, measure.largest))
        for slot, colour in enumerate(colours):
            points = means[slot].clip(max=limit)
            axes.plot(x[slot], points, "o-", color=colour, lw=1.3, ms=3.6, mew=0)
        bars = np.repeat(colours, len(levels)).tolist()
        axes.vlines(x.ravel(), low.ravel(), high.ravel(), colors=bars, lw=2.4, alpha=0.35)
        axes.set(xlim=(-0.5, len(models) - 0.5), xticks=[])
        axes.set_title(f"{drawing.wrap(dataset, 40, lines=1)}: {measure.label}")
        for slot in range(0, len(models), 2):
            drawing.band(axes.axvspan, slot)
    names = [drawing.wrap(model, letters, lines=4) for model in models]
    for slot, name in enumerate(names):  # above the first panel's title
        place = {"xycoords": panels[0].get_xaxis_transform(), "textcoords": "offset points"}
        panels[0].annotate(
            name, (slot, 1), (0, 24), ha="center", va="bottom", size=9, color=TEXT, **place
        )
    ends = sorted({0, len(levels) - 1})
    ticks = [f"{level * (1 if wording.is_counted(settings) else 100):g}" for level in levels[ends]]
    panels[-1].set_xticks(x[:, ends].ravel(), ticks * len(models))
    panels[-1].set_xlabel(wording.unit(settings) + ("" if wording.is_counted(settings) else ", %"))
    drawing.legend(figure, {}, models)
    return figure
