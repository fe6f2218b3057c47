"""The models in order, overall and on each data set."""

import pandas as pd

from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import Block, Column, Fold, Section, Table, labels, numbers
from sturdyrules.study.report.contest import Contest
from sturdyrules.study.report.wording import HINDSIGHT, hundredths


def build(contest: Contest) -> Section:
    results = contest.results
    datasets, overall = results.datasets_under(contest.mask), contest.overall(contest.mask)
    blocks: list[Block] = [_introduction(contest)]
    if len(datasets) > 1:
        caption = f"Overall, with {results.hidden(contest.mask)}, {wording.where(datasets)}"
        rank = numbers("Mean rank", overall["rank"], wording.decimal)
        columns = [labels("Model", overall["model"], "model"), rank]
        columns += [*_accuracy(contest, overall, contest.mask), *_size(overall, "Median size")]
        blocks += [Table(caption, columns, _note(contest)), _side_by_side(contest, overall)]
    for dataset in results.datasets:
        table = _board(contest, dataset)
        gist = _gist(contest, dataset)
        blocks.append(
            Fold(dataset, gist, [table], open=dataset in contest.priced or not datasets[1:])
        )
    data = {
        "leaderboard": contest.boards.sort_values(["dataset", "mask"], kind="stable"),
        "leaderboard-overall": overall.rename(columns={"rank": "mean_rank"}),
    }
    data = {
        name: frame.drop(columns="loss").dropna(axis=1, how="all") for name, frame in data.items()
    }
    return Section("leaderboards", "Leaderboards", blocks, data)


def _introduction(contest: Contest) -> str:
    text = "Models meet the same test rows with the same values hidden."
    if len(contest.results.judged_levels(contest.mask)) > 1:
        text += " The score that ranks them is the mean over the levels that hide something."
    if contest.priced:
        priced = wording.listing(d for d in contest.results.datasets if d in contest.priced)
        text += (
            f" Costs apply on {priced}: there each model gives the answer of least expected cost,"
            " and is ranked by what its answers cost."
        )
    return text


def _note(contest: Contest) -> str:
    notes = "; ".join(wording.footnotes(contest.models))
    if HINDSIGHT in set(contest.models) - set(contest.ranked):
        notes += ", from those above 1, and so not ranked"
    return notes and notes + "."


def _gist(contest: Contest, dataset: str) -> str:
    board = contest.leaders(contest.board(dataset))
    first = board[board["rank"] == board["rank"].min()]
    score = wording.percent(first["accuracy"].iloc[0])
    if dataset in contest.priced:
        score = f"a mean cost of {wording.cost(first['mean_cost'].iloc[0])}"
    verb = "scores" if len(board) == 1 else "leads, at" if len(first) == 1 else "tie, at"
    return f"{wording.listing(first['model'])} {verb} {score}"


def _board(contest: Contest, dataset: str) -> Table:
    board, mask = contest.board(dataset), contest.results.first_mask(dataset)
    columns = [
        labels("Model", board["model"], "model"),
        numbers("Rank", board["rank"], "{:g}".format),
    ]
    note = _note(contest)
    if dataset in contest.priced:
        group, margin = "Mean cost of a row", board["mean_cost_margin"]
        columns += [
            numbers(
                "Least-cost answer", board["mean_cost"], wording.cost, group=group, margin=margin
            ),
            numbers("Likeliest class", board["mean_cost_of_likeliest"], wording.cost, group=group),
            numbers("Rejected, %", board["rejected"], hundredths),
        ]
        note += (
            " “Likeliest class” is what ignoring the costs would cost. A rejected row is not right."
        )
    if contest.results.n_splits > 1:
        note += " ± gives a 95% interval, corrected for the overlap of the splits."
    columns += [*_accuracy(contest, board, mask), *_size(board, "Size")]
    return Table(f"{dataset}, with {contest.results.hidden(mask)}", columns, note.strip())


def _accuracy(contest: Contest, board: pd.DataFrame, mask: str) -> list[Column]:
    levels, group = contest.results.levels(mask), "Accuracy, %"
    title = "Values hidden" if any(levels) else "Nothing hidden"
    margin, bold = board["accuracy_margin"], [not contest.priced] * len(board)
    columns = [
        numbers(title, board["accuracy"], hundredths, group=group, margin=margin, strong=bold)
    ]
    if levels[0] == 0 and len(levels) > 1:
        columns.append(
            numbers("Nothing hidden", board["accuracy_none_hidden"], hundredths, group=group)
        )
    if len(contest.results.judged_levels(mask)) > 1:
        title = f"{wording.amount(contest.results.config['masks'][mask], levels[-1])} hidden"
        columns.append(numbers(title, board["accuracy_most_hidden"], hundredths, group=group))
    return [*columns, numbers("Balanced", board["balanced_accuracy"], hundredths, group=group)]


def _size(board: pd.DataFrame, group: str) -> list[Column]:
    return [
        numbers(title, board[key], wording.whole, group=group)
        for title, key in (("Rules", "n_rules"), ("Conditions", "n_conditions"))
        if board[key].notna().any()
    ]


def _side_by_side(contest: Contest, overall: pd.DataFrame) -> Table:
    columns = [labels("Model", overall["model"], "model")]
    for dataset in contest.results.datasets_under(contest.mask):
        board = contest.board(dataset).set_index("model").loc[overall["model"]]
        key, show, group = ("accuracy", hundredths, "Accuracy, %")
        if dataset in contest.priced:
            key, show, group = ("mean_cost", wording.cost, "Mean cost")
        first = board["rank"] == board["rank"].min()
        columns.append(numbers(dataset, board[key], show, group=group, strong=first))
    return Table("Data set by data set; the best is in bold", columns)
