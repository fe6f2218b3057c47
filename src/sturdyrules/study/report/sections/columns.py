"""What losing each single column costs each model."""

import pandas as pd
from matplotlib.figure import Figure

from sturdyrules.evaluation.statistics import DIGITS
from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import Block, Fold, Plot, Section, Table, labels, numbers
from sturdyrules.study.report.contest import Contest
from sturdyrules.study.report.palette import INK

MAX_ROWS = 40  # of a table on the page; the CSV has every column
DRAWN = 9  # columns in the figure, shared among the data sets


def build(contest: Contest) -> Section | None:
    results = contest.results
    if results.column_loss.empty:  # only the grid ran
        return None
    keys = ["dataset", "column", "method"]
    means = results.column_loss.groupby(keys, sort=False)[["accuracy", "loss"]].mean()
    measured = set(results.column_loss["method"])
    models = [model for model in contest.overall(contest.mask)["model"] if model in measured]
    losses = {}
    for dataset in results.datasets:
        table = means["loss"][dataset].unstack()[models].round(DIGITS)
        losses[dataset] = table.loc[
            table.max(axis=1).sort_values(ascending=False, kind="stable").index
        ]
    caption = (
        "Accuracy lost when one column is absent from every test row, for the costliest columns."
    )
    blocks: list[Block] = [
        "Suppose that a sensor fails, or a question is dropped from a form. Each model is tested "
        "with one whole column unknown and nothing else hidden, and is not retrained.",
        Plot("column-loss", _figure(contest, losses, models), caption),
        *(_fold(dataset, table, not i) for i, (dataset, table) in enumerate(losses.items())),
    ]
    return Section("columns", "Losing a whole column", blocks, {"column-loss": means.reset_index()})


def _fold(dataset: str, losses: pd.DataFrame, is_first: bool) -> Fold:
    shown, worst = losses.head(MAX_ROWS), losses.iloc[0]
    gist = "no single column costs any model anything"
    if worst.max() > 0:
        gist = f"losing {worst.name} costs {worst.idxmax()} {wording.points(worst.max())}"
    columns = [labels("Column lost", shown.index)]
    for model in losses:
        shade = shown[model].clip(lower=0) / max(worst.max(), 0.05)
        column = numbers(str(model), shown[model], wording.hundredths, shade=shade)
        columns.append(column._replace(kind="by-model"))
    note = (
        f"These are the costliest {MAX_ROWS} of {len(losses):,}." if len(losses) > MAX_ROWS else ""
    )
    table = Table("Accuracy lost, in points; a negative loss is a gain", columns, note)
    return Fold(dataset, gist, [table], open=is_first)


def _figure(contest: Contest, losses: dict[str, pd.DataFrame], models: list[str]) -> Figure:
    each = max(DRAWN // len(losses), 1)
    rows = pd.concat({dataset: table.head(each) for dataset, table in losses.items()})
    names = [
        drawing.wrap(f"{dataset}: {column}" if len(losses) > 1 else column, 44, lines=2)
        for dataset, column in rows.index
    ]
    figure = drawing.canvas(drawing.WIDTH, 0.7 + max(0.42, 0.07 * len(models)) * len(rows))
    axes = figure.add_subplot(ylim=(len(rows) - 0.5, -0.5))
    keys = {model: drawing.dot(contest.looks[model], 6.5) for model in models}
    for i, model in enumerate(models):
        nudge = 0.8 * ((i + 0.5) / len(models) - 0.5)  # so that equal losses do not hide each other
        axes.plot(100 * rows[model], [y + nudge for y in range(len(rows))], **keys[model])
    for y in range(0, len(rows), 2):
        drawing.band(axes.axhspan, y)
    axes.set_yticks(range(len(rows)), names, color=INK)
    axes.set_xlabel("Accuracy lost, in points")
    drawing.scale(axes.xaxis, shares=False, ticks=8)
    drawing.legend(figure, keys)
    return figure
