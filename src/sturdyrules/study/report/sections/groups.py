"""The models compared group by group, where each group was left out of training in turn."""

import pandas as pd

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import (
    Block,
    Heading,
    Plot,
    Section,
    Table,
    labels,
    model_link,
    numbers,
    paragraph,
    sentence,
)
from sturdyrules.study.report.comparison import Comparison, ranked
from sturdyrules.study.report.measures import ACCURACY, MEASURES, Measure

MAX_TABULATED, MAX_DRAWN = 24, 12  # the largest groups; the CSV has all


def build(comparison: Comparison) -> Section | None:
    results = comparison.results
    datasets = [dataset for dataset in results.datasets if results.leaves_groups_out(dataset)]
    if not datasets:
        return None
    splits = results.under_first_masks(comparison.splits)
    splits = splits[splits["dataset"].isin(datasets)]
    blocks: list[Block] = []
    for i, dataset in enumerate(datasets):
        blocks += [Heading(dataset)] if len(results.datasets) > 1 else []
        figure = f"score-by-group-{i + 1}" if i else "score-by-group"
        blocks += _blocks(comparison, dataset, splits[splits["dataset"] == dataset], figure)
    data = splits[["dataset", "model", "held_out", "n_test", *MEASURES]].dropna(axis=1, how="all")
    columns = dict.fromkeys(results.facts[dataset]["split"]["group"] for dataset in datasets)
    return Section("groups", f"By {wording.listing(columns)}", blocks, {"by-group": data})


def _blocks(comparison: Comparison, dataset: str, splits: pd.DataFrame, name: str) -> list[Block]:
    results, board = comparison.results, comparison.leaderboards[dataset]
    group, measure = results.facts[dataset]["split"]["group"], results.measures[dataset]
    masking = results.masking(results.first_mask(dataset))
    sizes = splits.groupby("held_out")["n_test"].max().sort_values(ascending=False, kind="stable")

    def by_group(key: str) -> pd.DataFrame:
        """Give a measure as models x groups, the largest group first."""
        scores = splits.pivot(index="model", columns="held_out", values=key)
        return scores.loc[board.index, sizes.index]

    scores, base_rates = by_group(measure.key), by_group("base_rate").mean()
    drawn = scores.iloc[:, :MAX_DRAWN].dropna(how="all").T
    figure = drawing.dot_rows(drawn, comparison.styles, measure, base_rates.max(), measure.title)
    caption = f"{measure.title} on each {group}, with {masking}; {measure.direction}."
    if len(sizes) > MAX_DRAWN:
        caption += f" These are the {MAX_DRAWN} largest of {len(sizes):,}."
    # Calibration often fails at a new site while ranking holds, or the reverse: show both.
    others = [MEASURES["log_loss" if measure.key == "auc" else "auc"]]
    others += [MEASURES["balanced_accuracy"]] * (measure == ACCURACY)
    about = f"by {group}, with {masking}"
    return [
        paragraph(
            f"Each {group} was left out in turn: the models were trained on the others and tested "
            f"on it. This shows how they would do at a {group} that they have not seen.",
            _summary(comparison, dataset, scores, base_rates),
        ),
        _table(pd.concat([scores, base_rates.to_frame("(base rate)").T]), sizes, measure, about),
        *(
            _table(by_group(each.key), sizes, each, about)
            for each in others
            if splits[each.key].notna().any()
        ),
        Plot(name, figure, caption),
    ]


def _summary(
    comparison: Comparison, dataset: str, scores: pd.DataFrame, base_rates: "pd.Series[float]"
) -> str:
    measure = comparison.results.measures[dataset]
    losses = measure.metric.loss(scores.loc[ranked(comparison.leaderboards[dataset]).index])
    losses = losses.dropna(axis=1)
    model = comparison.choices[dataset].model
    model = model if model in losses.index else losses.index[0]
    own = losses.loc[model]
    best, worst = own.idxmin(), own.idxmax()
    text = sentence(
        "For {}, {} runs from {} on {} to {} on {}. It is the best model on {} of the {}.",
        model_link(model),
        measure.label,
        measure.show(scores[best][model]),
        best,
        measure.show(scores[worst][model]),
        worst,
        sum(own <= losses.min()) or "none",
        len(own),
    )
    if weak := wording.listing(own.index[own >= measure.metric.loss(base_rates[own.index])]):
        text += f" On {weak} it is no better than the base rate."
    return text


def _table(scores: pd.DataFrame, sizes: "pd.Series[float]", measure: Measure, about: str) -> Table:
    losses = measure.metric.loss(scores)
    columns = [labels("Model", scores.index, "model")]
    for name in scores.columns[:MAX_TABULATED]:
        is_best = losses[name] == losses[name].min()
        rows = wording.count(sizes[name], "row")
        columns.append(numbers(f"{name} ({rows})", scores[name], measure.cell, strong=is_best))
    worst = scores.min(axis=1) if measure.metric.higher_is_better else scores.max(axis=1)
    columns += [
        numbers("Mean", scores.mean(axis=1), measure.cell, group="Over all"),
        numbers("Worst", worst, measure.cell, group="Over all"),
    ]
    note = "The best in each column is in bold."
    if len(sizes) > MAX_TABULATED:
        note += f" These are the {MAX_TABULATED} largest of {len(sizes):,}."
    if measure.key == "auc" and scores.isna().all().any():
        note += " There is no AUC where all test rows have one class."
    return Table(f"{measure.heading} {about}", columns, note)
