"""The answer at the top of the page: a sentence and a figure."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import Block, Plot, Section
from sturdyrules.study.report.contest import HINDSIGHT, HINDSIGHT_NOTE, Contest
from sturdyrules.study.report.palette import INK, MUTED
from sturdyrules.study.statistics import ALPHA, DIGITS


class Measure(NamedTuple):
    title: str
    show: Callable[[float], str]
    phrase: str


MEASURES = {
    "accuracy": Measure("Accuracy", wording.percent, "{} accuracy"),
    "mean_cost": Measure("Mean cost", wording.cost, "a mean cost of {} a row"),
    "rank": Measure("Mean rank", wording.decimal, "a mean rank of {}"),
}


def build(contest: Contest) -> Section:
    board, key = contest.overall(contest.mask), contest.measure(contest.mask)
    best, *others = contest.leaders(board).to_dict("records")
    # The rival is the best of the other camp, readable or not; failing that, the runner-up.
    camp = best["model"] in contest.readable
    rivals = [row for row in others if (row["model"] in contest.readable) != camp] or others
    verdict = _verdict(contest, key, best, others)
    details = list(_cautions(contest, best))
    if rivals:
        verdict += " " + _rival(contest, key, best, rivals[0])
        details.insert(0, _evidence(contest, best["model"], rivals[0]["model"]))
    caption = f"{MEASURES[key].title} of each model {_setting(contest)}."
    if len(contest.results.datasets_under(contest.mask)) > 1 and contest.readable:
        caption += " A model's conditions are the median over the data sets."
    blocks: list[Block] = [
        verdict,
        Plot("headline", _figure(contest, board, key), caption),
        " ".join(details),
    ]
    title = "Which model should I trust when values go missing?"
    return Section("answer", title, [block for block in blocks if block])


def _setting(contest: Contest) -> str:
    datasets = contest.results.datasets_under(contest.mask)
    return f"with {contest.results.hidden(contest.mask)}, {wording.where(datasets)}"


def _score(key: str, row: dict[Any, Any]) -> str:
    return MEASURES[key].phrase.format(MEASURES[key].show(row[key]))


def _verdict(contest: Contest, key: str, best: dict[Any, Any], others: list[Any]) -> str:
    score = f"{_score(key, best)} {_setting(contest)}"
    if not others:
        return f"Only {best['model']} was run: it has {score}."
    tied = [row["model"] for row in (best, *others) if not round(row[key] - best[key], DIGITS)]
    return f"{wording.listing(tied)} {'tie for first' if tied[1:] else 'does best'}: {score}."


def _rival(contest: Contest, key: str, best: dict[Any, Any], rival: dict[Any, Any]) -> str:
    lead, name = best[key] - rival[key], rival["model"]
    if not round(lead, DIGITS):
        standing = "is level"
    elif key == "accuracy":
        standing = f"is {wording.points(lead)} behind"
    else:
        standing = f"has {_score(key, rival)}"
    if best["model"] in contest.readable:
        role = "runner-up" if name in contest.readable else "best baseline"
        size = _size(contest, best)
        return f"You can read {best['model']}, in {size}; the {role}, {name}, {standing}."
    if name in contest.readable:
        return (
            f"It gives you no rules to read. The best model that does, {name}, {standing}, "
            f"with {_size(contest, rival)}."
        )
    return f"The runner-up, {name}, {standing}. No model with rules to read was run."


def _size(contest: Contest, row: dict[Any, Any]) -> str:
    several = len(contest.results.datasets_under(contest.mask)) > 1
    return f"{'typically ' if several else ''}{wording.count(row['n_conditions'], 'condition')}"


def _evidence(contest: Contest, best: str, rival: str) -> str:
    if contest.results.n_splits == 1:
        return "This rests on one split of the rows, which cannot tell a real lead from chance."
    datasets = contest.results.datasets_under(contest.mask)
    tests = contest.tests[contest.tests["dataset"].isin(datasets)]
    pair = tests[tests["better"].isin([best, rival]) & tests["worse"].isin([best, rival])]
    clear = pair[pair["p_holm"] < ALPHA]
    opening = f"Over {contest.results.n_splits} splits, the corrected t-test"
    if clear.empty:
        anywhere = " on any one data set" if len(datasets) > 1 else ""
        return f"{opening} cannot tell {best} from {rival}{anywhere}."
    findings = [
        f"{winner} ahead of {loser} on {wording.listing(rows['dataset'])}"
        for (winner, loser), rows in clear.groupby(["better", "worse"], sort=False)
    ]
    unclear = [dataset for dataset in datasets if dataset not in set(clear["dataset"])]
    rest = f"; it cannot tell them apart on {wording.listing(unclear, 'or')}" if unclear else ""
    return f"{opening} puts {', and '.join(findings)}{rest}."


def _cautions(contest: Contest, best: dict[Any, Any]) -> Iterator[str]:
    """Say whatever would make the verdict mislead."""
    results = contest.results
    datasets = results.datasets_under(contest.mask)
    if not any(results.levels(contest.mask)):
        yield "As nothing was hidden, these figures say nothing about missing values."
    if contest.uses.get(best["model"]) == "majority" and len(contest.ranked) > 1:
        yield f"{best['model']} never looks at a row, so no model here has shown any skill."
    if contest.measure(contest.mask) == "rank":
        priced = wording.listing(name for name in datasets if name in contest.priced)
        yield f"Models are ranked by cost on {priced}; costs cannot be averaged over data sets."
    if left_out := [name for name in results.datasets if name not in datasets]:
        yield f"This mask, {contest.mask}, does not apply to {wording.listing(left_out, 'or')}."
    for mask in results.config["masks"]:
        board, key = (
            contest.leaders(contest.overall(mask)).set_index("model"),
            contest.measure(mask),
        )
        if round(board[key].iloc[0] - board[key][best["model"]], DIGITS):
            yield f"With {results.hidden(mask)}, {board.index[0]} does best."
    if HINDSIGHT in contest.ranked:
        yield f"{HINDSIGHT_NOTE} Add cra-auto to the methods for a fair figure."


def _figure(contest: Contest, board: pd.DataFrame, key: str) -> Figure:
    measure, levels = MEASURES[key], contest.results.levels(contest.mask)
    names = [drawing.wrap(model, 22) for model in board["model"]]
    pitch = 0.12 + 0.16 * max(name.count("\n") + 1 for name in names)
    figure = drawing.canvas(7.6, 1.25 + pitch * (len(board) + 1))
    axes = figure.add_subplot()
    title = drawing.wrap(f"{measure.title} {_setting(contest)}", 80)
    figure.suptitle(title, x=0.01, ha="left", size=11, weight="bold")

    def write(x: float, y: float, text: str, **style: Any) -> None:
        axes.text(x, y, text, transform=axes.get_yaxis_transform(), va="center", **style)

    with_start = levels[0] == 0 and len(levels) > 1
    for y, (name, row) in enumerate(zip(names, board.to_dict("records"), strict=True)):
        colour, readable = contest.looks[row["model"]].colour, row["model"] in contest.readable
        if with_start:
            start = row[f"{key}_none_hidden"]
            axes.plot([start, row[key]], [y, y], color=colour, lw=2, alpha=0.45)
            axes.plot(start, y, "o", color=colour, mfc="white", ms=6, mew=1.2)
        axes.plot(row[key], y, "o", color=colour, ms=8.5, mew=0)
        text = {
            "ha": "right",
            "size": 10.5,
            "color": INK if row["model"] in contest.ranked else MUTED,
        }
        weight = "bold" if row["model"] == contest.leaders(board)["model"].iloc[0] else "normal"
        write(-0.02, y, name, weight=weight, **text)
        write(1.15, y, "" if pd.isna(row[key]) else measure.show(row[key]), weight=weight, **text)
        size = wording.whole(row["n_conditions"]) if readable else "no rules"
        write(1.34, y, size, **text | ({} if readable else {"color": MUTED, "size": 9.5}))
    write(1.15, -1, measure.title, ha="right", color=MUTED)
    write(1.34, -1, "Conditions", ha="right", color=MUTED)
    axes.set(ylim=(len(board) - 0.4, -0.6), yticks=[])
    drawing.scale(axes.xaxis, shares=key == "accuracy", ticks=6)
    if key != "accuracy":
        axes.invert_xaxis()  # better is always to the right
    keys: list[tuple[str, dict[str, Any]]] = []
    if with_start:
        marker = {"color": MUTED, "marker": "o", "ls": ""}
        keys += [("values hidden", marker | {"ms": 7}), ("nothing hidden", marker | {"mfc": "w"})]
    if HINDSIGHT in contest.models:
        keys.append(("† k picked on the test rows", {"ls": ""}))
    if keys:
        drawing.legend(figure, keys)
    return figure
