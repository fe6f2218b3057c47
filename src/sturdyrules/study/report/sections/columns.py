"""How much worse each model gets when one whole column is missing."""

import pandas as pd

from sturdyrules.evaluation.statistics import DIGITS
from sturdyrules.study.report import drawing, recall
from sturdyrules.study.report.blocks import Block, Details, Plot, Section, Table, labels, numbers
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.measures import ACCURACY, RANK, Measure

MAX_ROWS = 40  # of a table on the page; the CSV has every column
MAX_DRAWN = 9  # columns in the figure, shared among the data sets


def build(comparison: Comparison) -> Section | None:
    results = comparison.results
    if results.column_loss.empty:  # only the grid over k ran
        return None
    groups = results.column_loss.groupby(["dataset", "column", "method"], sort=False)
    means = groups[["accuracy", "loss", "metric_loss"]].mean()
    datasets = [d for d in results.datasets if d in means.index.unique("dataset")]

    def losses(dataset: str, measure: Measure) -> pd.DataFrame:
        """Give the worsening of a measure as columns x models, the costliest column first."""
        table = means["loss" if measure == ACCURACY else "metric_loss"][dataset].unstack()
        models = [model for model in comparison.leaderboards[dataset].index if model in table]
        table = table[models].dropna(axis=1, how="all").round(DIGITS)
        return table.loc[table.median(axis=1).sort_values(ascending=False, kind="stable").index]

    tables = {dataset: losses(dataset, results.measures[dataset]) for dataset in datasets}
    tables = {dataset: table for dataset, table in tables.items() if not table.empty}
    if not tables:  # no model has the metric
        return None
    # One axis needs one unit, and every data set has accuracy.
    shared = comparison.measure_across(list(tables))
    shared = ACCURACY if shared == RANK else shared
    drawn = tables if shared != ACCURACY else {d: losses(d, ACCURACY) for d in tables}
    blocks: list[Block] = [
        "Suppose that a sensor fails, or a question is dropped from a form. Each model is tested "
        "with one whole column missing and nothing else masked, and is not trained again. Columns "
        "are in order of what they cost the median model.",
        _plot(comparison, drawn, shared),
        *(_details(comparison, d, table, not i) for i, (d, table) in enumerate(tables.items())),
    ]
    return Section("columns", "Losing a whole column", blocks, {"column-loss": means.reset_index()})


def _change(measure: Measure) -> str:
    return f"{'fall' if measure.metric.higher_is_better else 'rise'} in {measure.label}"


def _plot(comparison: Comparison, losses: dict[str, pd.DataFrame], measure: Measure) -> Plot:
    each = max(MAX_DRAWN // len(losses), 1)
    rows = pd.concat({dataset: table.head(each) for dataset, table in losses.items()})
    rows.index = pd.Index(
        [f"{d}: {column}" if len(losses) > 1 else column for d, column in rows.index]
    )
    base_rate = max(map(comparison.results.base_rate, losses))
    figure = drawing.dot_rows(
        rows, comparison.styles, measure, base_rate, f"The {_change(measure)}"
    )
    caption = f"The {_change(measure)} when one column is missing from every test row."
    return Plot("column-loss", figure, f"{caption} Only the costliest columns are drawn.")


def _details(comparison: Comparison, dataset: str, losses: pd.DataFrame, is_first: bool) -> Details:
    measure, shown = comparison.results.measures[dataset], losses.head(MAX_ROWS)
    model = comparison.choices[dataset].model
    own = losses[model if model in losses else losses.columns[0]]
    summary = f"no single column costs {own.name} anything"
    if measure.rounded(own.max()) > 0:
        change = _change(measure)
        summary = f"{own.name} needs {own.idxmax()} most: a {change} of {measure.amount(own.max())}"
    darkest = max(float(losses.iloc[0].quantile(0.75)), 0.05)
    columns = [labels("Column lost", shown.index)]
    for name in losses.columns:
        shade = (shown[name] / darkest).clip(0, 1)
        columns.append(
            numbers(name, shown[name], measure.cell, shade=shade)._replace(kind="by-model")
        )
    note = f"These are the costliest {MAX_ROWS} of {len(losses):,}." * (len(losses) > MAX_ROWS)
    if measure == ACCURACY and recall.is_needed(comparison.results, dataset):
        note += " A column can matter to a rare class and still show little here."
    caption = (
        f"The {_change(measure)}{', in points' * measure.is_percent}; below 0, the model improves"
    )
    return Details(dataset, summary, [Table(caption, columns, note.strip())], open=is_first)
