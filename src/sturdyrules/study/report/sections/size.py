"""Accuracy against the number of conditions that a person would have to read."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import Plot, Section
from sturdyrules.study.report.contest import Contest


def build(contest: Contest) -> Section | None:
    if not contest.readable:
        return None
    caption = "Accuracy, as in the leaderboards, against size. Up and to the left is better."
    if len(contest.readable) < len(contest.models):
        caption += " Baselines have no rules to count; the dashed line is the most accurate."
    plot = Plot("accuracy-by-size", _figure(contest), caption)
    return Section("size", "Accuracy against size", [_summary(contest), plot])


def _summary(contest: Contest) -> str:
    text = "A model's size is the number of conditions in all the rules that it can consult."
    board = contest.leaders(contest.overall(contest.mask)).dropna(subset="n_conditions")
    if len(board) < 2:
        return text
    # Going up in size, a model is worth its conditions only if it beats all the smaller ones.
    board = board.sort_values(["n_conditions", "accuracy"], ascending=[True, False])
    printed = board["accuracy"].round(3)
    front = board[printed > printed.cummax().shift(fill_value=-1)]
    names = [
        f"{model} ({wording.count(size, 'condition')}, {wording.percent(accuracy)})"
        for model, size, accuracy in front[["model", "n_conditions", "accuracy"]].to_numpy()
    ]
    overall = "Overall, the" if len(contest.results.datasets) > 1 else "The"
    if len(names) == 1:
        return f"{text} {overall} smallest readable model, {names[0]}, is as accurate as any."
    unmatched = wording.listing(names)
    return f"{text} {overall} readable models that beat every smaller one are {unmatched}."


def _figure(contest: Contest) -> Figure:
    datasets = contest.results.datasets
    figure, panels = drawing.panels(datasets, 2.6 if len(datasets) > 1 else 3.4)
    keys: dict[str, dict[str, Any]] = {
        model: drawing.dot(contest.looks[model])
        for model in contest.overall(contest.mask)["model"]
        if model in contest.readable
    }
    for axes, dataset in zip(panels, datasets, strict=True):
        board = contest.board(dataset).set_index("model")
        sizes = board["n_conditions"].dropna().clip(lower=1)
        for model in sizes.index[::-1]:  # the best is drawn last, on top
            axes.plot(sizes[model], board["accuracy"][model], **keys[model])
        if len(baselines := board["accuracy"].drop(sizes.index)):
            best = str(baselines.idxmax())
            keys[best] = {"color": contest.looks[best].colour, "ls": (0, (4, 2)), "lw": 1.1}
            axes.axhline(baselines.max(), zorder=1, **keys[best])
        ticks = _round_sizes(sizes)
        axes.set(xscale="log", xlim=(ticks[0] / 1.25, ticks[-1] * 1.25), ymargin=0.12)
        axes.set_xticks(ticks, map(wording.whole, ticks))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(True)
        drawing.scale(axes.yaxis, shares=True)
        axes.set_xlabel("Conditions")
    drawing.legend(figure, keys, keys)
    return figure


def _round_sizes(sizes: "pd.Series[float]") -> list[int]:
    """Choose a few ticks for a logarithmic axis, the outer two enclosing every size."""
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ladder = [step * 10**power for power in range(9) for step in steps]
        low = max(tick for tick in ladder if tick <= sizes.min())
        high = min(tick for tick in ladder if tick > sizes.max())
        if len(ticks := [tick for tick in ladder if low <= tick <= high]) <= 5:
            break
    return ticks
