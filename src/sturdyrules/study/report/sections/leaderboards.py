"""The models in order of their score, overall and on each data set."""

import pandas as pd

from sturdyrules.study.report import recall, wording
from sturdyrules.study.report.blocks import Block, Column, Details, Section, Table, labels, numbers
from sturdyrules.study.report.comparison import Comparison, ranked
from sturdyrules.study.report.measures import COST, MEASURES, RANK, Measure
from sturdyrules.study.report.wording import BEST_K, hundredths


def build(comparison: Comparison) -> Section:
    results, overall = comparison.results, comparison.overall[comparison.mask]
    is_single = len(results.datasets_under(comparison.mask)) == 1
    blocks: list[Block] = [_introduction(comparison)]
    if not is_single:
        blocks += [_overall(comparison), _side_by_side(comparison), *_rarest_recalls(comparison)]
    for dataset in results.datasets:
        tables = [_board(comparison, dataset), *_recall(comparison, dataset)]
        is_open = is_single or dataset in comparison.with_costs
        blocks.append(Details(dataset, _leader(comparison, dataset), tables, open=is_open))
    data = {
        "leaderboard": comparison.boards.sort_values(["dataset", "mask"], kind="stable"),
        "leaderboard-overall": overall.reset_index().rename(columns={"rank": "mean_rank"}),
    }
    data = {
        name: frame.filter(regex="^(?!loss|rank_)").dropna(axis=1, how="all")
        for name, frame in data.items()
    }
    return Section("leaderboards", "Leaderboards", blocks, data)


def _introduction(comparison: Comparison) -> str:
    results = comparison.results
    text = "All models are tested on the same rows, with the same values masked."
    if len(results.ranking_levels(comparison.mask)) > 1:
        text += " The score that ranks them is the mean over the levels that mask something."
    if with_costs := wording.listing(d for d in results.datasets if d in comparison.with_costs):
        text += (
            f" On {with_costs}, a model with probabilities gives the answer of least expected cost."
        )
    return text


def _note(comparison: Comparison, board: pd.DataFrame, measure: Measure) -> str:
    note = "; ".join(wording.footnotes(board.index))
    if BEST_K in board.index and comparison.validated_cra:
        note += ", from those above 1, and so not ranked"
    note += "." * bool(note)
    if pd.notna(base_rate := board["base_rate"].mean()):
        note += f" The base rate is {measure.phrase(base_rate)}."
    return note.strip()


def _overall(comparison: Comparison) -> Table:
    results, mask = comparison.results, comparison.mask
    board, measure = comparison.overall[mask], comparison.measure(mask)
    columns = [labels("Model", board.index, "model")]
    if measure != RANK:
        columns.append(numbers(RANK.title, board["rank"], RANK.cell))
    columns += _scores(comparison, board, mask, measure)
    columns += [*_other_measures(board, measure), *_size(board, "Median size")]
    note = _note(comparison, board, measure)
    if board["score"].drop(BEST_K, errors="ignore").isna().any():
        note += " A model that lacks a score on any data set has no average."
    where = wording.where(results.datasets_under(mask))
    return Table(f"Overall, with {results.masking(mask)}, {where}", columns, note.strip())


def _leader(comparison: Comparison, dataset: str) -> str:
    board = ranked(comparison.leaderboards[dataset])
    first = board[board["rank"] == board["rank"].min()]
    verb = "has" if len(board) == 1 else "leads, with" if len(first) == 1 else "tie, with"
    score = comparison.results.measures[dataset].phrase(first["score"].iloc[0])
    return f"{wording.listing(first.index)} {verb} {score}"


def _board(comparison: Comparison, dataset: str) -> Table:
    results, board = comparison.results, comparison.leaderboards[dataset]
    mask, measure = results.first_mask(dataset), results.measures[dataset]
    columns = [
        labels("Model", board.index, "model"),
        numbers("Rank", board["rank"], "{:g}".format),
        *_scores(comparison, board, mask, measure),
    ]
    note = _note(comparison, board, measure)
    if dataset in comparison.with_costs:
        if measure != COST:
            columns.append(numbers(COST.title, board[COST.key], COST.cell))
        columns += [
            numbers("Cost of the likeliest class", board["mean_cost_of_likeliest"], COST.cell),
            numbers("Rejected, %", board["rejected"], hundredths),
        ]
        note += " The likeliest class is the answer that ignores the costs."
        note += " A rejected row does not count as right."
    if results.n_splits(dataset) > 1:
        note += " ± gives a 95% interval, corrected for the overlap of the splits."
    columns += [*_other_measures(board, measure), *_size(board, "Size")]
    return Table(f"{dataset}, with {results.masking(mask)}", columns, note.strip())


def _scores(
    comparison: Comparison, board: pd.DataFrame, mask: str, measure: Measure
) -> list[Column]:
    """Give the score that ranks the models, and the same at the lowest and highest level."""
    results, group = comparison.results, measure.heading
    levels = results.levels[mask]
    title = "Masked" if any(levels) else "Nothing masked"
    margin, bold = board["score_margin"], [True] * len(board)
    columns = [
        numbers(title, board["score"], measure.cell, group=group, margin=margin, strong=bold)
    ]
    if results.has_unmasked_too(mask):
        columns.append(
            numbers("Nothing masked", board["score_unmasked"], measure.cell, group=group)
        )
    if len(results.ranking_levels(mask)) > 1:
        title = f"{results.amount(mask, levels[-1])} masked"
        columns.append(numbers(title, board["score_most_masked"], measure.cell, group=group))
    return columns


def _other_measures(board: pd.DataFrame, shown: Measure) -> list[Column]:
    return [
        numbers(measure.heading, board[measure.key], measure.cell, group="Other measures")
        for measure in MEASURES.values()
        if measure not in (shown, COST) and board[measure.key].notna().any()
    ]


def _size(board: pd.DataFrame, group: str) -> list[Column]:
    return [
        numbers(title, board[key], wording.whole, group=group)
        for title, key in (("Rules", "n_rules"), ("Conditions", "n_conditions"))
        if board[key].notna().any()
    ]


def _side_by_side(comparison: Comparison) -> Table:
    results, models = comparison.results, comparison.overall[comparison.mask].index
    columns = [labels("Model", models, "model")]
    for dataset in results.datasets_under(comparison.mask):
        board, measure = comparison.leaderboards[dataset].reindex(models), results.measures[dataset]
        first = board["rank"] == board["rank"].min()
        columns.append(
            numbers(dataset, board["score"], measure.cell, group=measure.heading, strong=first)
        )
    return Table("Data set by data set; the best is in bold", columns)


def _recalls(comparison: Comparison, dataset: str) -> pd.DataFrame:
    results, mask = comparison.results, comparison.results.first_mask(dataset)
    selectors = comparison.selectors_of(dataset, comparison.leaderboards[dataset].index)
    return recall.by_class(results, selectors, mask, results.ranking_levels(mask))


def _recall(comparison: Comparison, dataset: str) -> list[Table]:
    if not recall.is_needed(comparison.results, dataset):
        return []
    recalls = _recalls(comparison, dataset)
    columns = [labels("Model", recalls.index, "model"), *recall.columns(recalls)]
    caption = f"On {dataset}, accuracy can hide how one class fares"
    return [Table(caption, columns, recall.note(comparison.results, dataset))]


def _rarest_recalls(comparison: Comparison) -> list[Table]:
    results, models = comparison.results, comparison.overall[comparison.mask].index
    columns = [labels("Model", models, "model")]
    for dataset in results.datasets_under(comparison.mask):
        if recall.is_needed(results, dataset):
            rarest = _recalls(comparison, dataset).iloc[:, 0].reindex(models)
            columns.append(numbers(f"{dataset}: {rarest.name}", rarest, hundredths))
    caption = "Recall of the rarest class, %, where accuracy can hide it"
    return [Table(caption, columns, recall.NOTE)] if columns[1:] else []
