"""Each model's score against its size: the number of conditions that a person must read."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import Plot, Section, model_link, paragraph, sentence
from sturdyrules.study.report.comparison import Comparison, ranked


def build(comparison: Comparison) -> Section | None:
    boards = {d: board.dropna(subset="score") for d, board in comparison.leaderboards.items()}
    boards = {d: board for d, board in boards.items() if board["n_conditions"].notna().any()}
    if not boards:
        return None
    caption = "Scores, as in the leaderboards, against size. Up and to the left is better."
    if any(comparison.series[model] for model in comparison.sized):
        caption += " A solid line joins the points of a sweep, in the config's order."
    if unsized := [model for model in comparison.models if model not in comparison.sized]:
        caption += f" There is no size for {wording.listing(unsized, 'or', limit=8)}"
        caption += f"; the dashed line is {'the best of these' if unsized[1:] else 'its score'}."
    introduction = (
        "A model's size is the number of conditions in all the rules that it can consult."
    )
    plot = Plot("score-by-size", _figure(comparison, boards), caption)
    return Section(
        "size", "Score against size", [paragraph(introduction, _front(comparison)), plot]
    )


def _front(comparison: Comparison) -> str:
    """Name the models that score better than every smaller one."""
    measure = comparison.measure(comparison.mask)
    board = ranked(comparison.overall[comparison.mask]).dropna(subset="n_conditions")
    if len(board) < 2:
        return ""
    board = board.sort_values(["n_conditions", "loss"])
    printed = measure.metric.loss(board["score"].map(measure.rounded))
    front = board[printed < printed.cummin().shift(fill_value=float("inf"))]
    names = [
        sentence(
            "{} ({}, {})", model_link(model), wording.count(size, "condition"), measure.show(score)
        )
        for model, size, score in front[["n_conditions", "score"]].itertuples()
    ]
    start = (
        f"By {measure.label} {wording.where(comparison.results.datasets_under(comparison.mask))}"
    )
    if len(names) == 1:
        return sentence("{}, the smallest of them, {}, scores as well as any.", start, names[0])
    return sentence(
        "{}, the models that beat every smaller one are {}.", start, wording.listing(names)
    )


def _figure(comparison: Comparison, boards: dict[str, pd.DataFrame]) -> Figure:
    figure, panels = drawing.panels(list(boards), 2.6 if len(boards) > 1 else 3.4)
    sized = {model for board in boards.values() for model in board.index} & comparison.sized
    keys: dict[str, dict[str, Any]] = {
        model: drawing.dot(comparison.styles[model])
        for model in comparison.models
        if model in sized
    }
    for axes, (dataset, board) in zip(panels, boards.items(), strict=True):
        measure, scores = comparison.results.measures[dataset], board["score"]
        sizes = board["n_conditions"].dropna().clip(lower=1)
        column, base_rate = scores.to_numpy()[:, None], comparison.results.base_rate(dataset)
        drawn = scores.index.isin([*sizes.index, *scores.index.drop(sizes.index)[:1]])
        scores = scores.clip(*drawing.score_scale(axes.yaxis, measure, column[drawn], base_rate))
        _join_sweeps(comparison, axes, sizes, scores)
        for model in sizes.index[::-1]:  # the best is drawn last, on top
            axes.plot(sizes[model], scores[model], **keys[model])
        ticks = _round_sizes(sizes)
        limits = (ticks[0] / 1.25, ticks[-1] * 1.25)
        if len(unsized := scores.drop(sizes.index)):
            best = unsized.index[0]
            keys[best] = {"color": comparison.styles[best].colour, "ls": (0, (4, 2)), "lw": 1.1}
            axes.plot(limits, [unsized[best]] * 2, zorder=1, **keys[best])
        axes.set(xscale="log", xlim=limits, ymargin=0.12, xlabel="Conditions", ylabel=measure.title)
        axes.set_xticks(ticks, map(wording.whole, ticks))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(True)
        axes.yaxis.set_inverted(not measure.metric.higher_is_better)
    drawing.legend(figure, keys, keys)
    return figure


def _join_sweeps(
    comparison: Comparison, axes: Axes, sizes: "pd.Series[float]", scores: "pd.Series[float]"
) -> None:
    for sweep in dict.fromkeys(filter(None, comparison.series.values())):
        points = [m for m in comparison.models if comparison.series[m] == sweep and m in sizes]
        if points:
            colour = comparison.styles[points[0]].colour
            axes.plot(sizes[points], scores[points], color=colour, lw=1.2, label=sweep)


def _round_sizes(sizes: "pd.Series[float]") -> list[int]:
    """Choose a few ticks for a logarithmic axis, the outer two enclosing every size."""
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ladder = [step * 10**power for power in range(12) for step in steps]
        low = max(tick for tick in ladder if tick <= sizes.min())
        high = min(tick for tick in ladder if tick > sizes.max())
        if len(ticks := [tick for tick in ladder if low <= tick <= high]) <= 5:
            break
    return ticks
