"""The answer at the top of the page: a sentence and a figure."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from sturdyrules.evaluation.statistics import ALPHA, DIGITS
from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.blocks import Block, Plot, Section
from sturdyrules.study.report.contest import Contest
from sturdyrules.study.report.palette import MUTED
from sturdyrules.study.report.wording import HINDSIGHT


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
        details[:0] = _evidence(contest, best["model"], rivals[0]["model"])
    caption = "The models, best first; further right is better."
    if len(contest.results.datasets_under(contest.mask)) > 1 and contest.readable:
        caption += " A model's conditions are the median over the data sets."
    blocks: list[Block] = [
        verdict,
        Plot("headline", _figure(contest, board, key), caption),
        " ".join(details),
    ]
    title = "Which model should I trust when values go missing?"
    return Section("answer", title, [block for block in blocks if block])


def _score(key: str, row: dict[Any, Any]) -> str:
    return MEASURES[key].phrase.format(MEASURES[key].show(row[key]))


def _verdict(contest: Contest, key: str, best: dict[Any, Any], others: list[Any]) -> str:
    tied = [row["model"] for row in (best, *others) if not round(row[key] - best[key], DIGITS)]
    who = f"{wording.listing(tied)} {'tie for first' if tied[1:] else 'does best'}:"
    if not others:
        who = f"{best['model']}, the only method run, has"
    where = wording.where(contest.results.datasets_under(contest.mask))
    return f"With {contest.results.hidden(contest.mask)}, {who} {_score(key, best)} {where}."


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
        return f"You can read {best['model']}: it has {size}. The {role}, {name}, {standing}."
    if name in contest.readable:
        return (
            f"But {best['model']} is a baseline, with no rules to read. The best readable model, "
            f"{name}, {standing}, with {_size(contest, rival)}."
        )
    return f"The runner-up, {name}, {standing}. No model with rules to read was run."


def _size(contest: Contest, row: dict[Any, Any]) -> str:
    several = len(contest.results.datasets_under(contest.mask)) > 1
    return f"{'a median of ' if several else ''}{wording.count(row['n_conditions'], 'condition')}"


def _evidence(contest: Contest, best: str, rival: str) -> Iterator[str]:
    tests = contest.tests
    pair = tests[
        tests["dataset"].isin(contest.results.datasets_under(contest.mask))
        & tests[["better", "worse"]].isin([best, rival]).all(axis=1)
    ]
    if len(pair) > 1:
        wins = sum((pair["better"] == best) & (pair["lead"].round(DIGITS) > 0))
        yield f"{best} scores better than {rival} on {wins} of the {len(pair)} data sets."
    if contest.results.n_splits == 1:
        yield "This rests on one split of the rows, which cannot tell a real lead from chance."
        return
    clear = pair[pair["p_holm"] < ALPHA].groupby(["better", "worse"], sort=False)["dataset"]
    findings = [f"puts {a} ahead of {b} on {wording.listing(on)}" for (a, b), on in clear]
    if unclear := wording.listing(pair.loc[pair["p_holm"] >= ALPHA, "dataset"], "or"):
        who = "them apart" if findings or len(pair) > 1 else f"{best} from {rival}"
        findings.append(f"cannot tell {who} on {unclear}")
    if findings:
        n_splits = contest.results.n_splits
        yield f"Over {n_splits} splits, the corrected t-test {'; it '.join(findings)}."
    if untested := wording.listing(pair.loc[pair["p_holm"].isna(), "dataset"]):
        yield f"On {untested} the gap is the same on every split, which leaves nothing to test."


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
        scores = contest.leaders(contest.overall(mask)).set_index("model")[contest.measure(mask)]
        if round(scores.iloc[0] - scores[best["model"]], DIGITS):
            yield f"With {results.hidden(mask)}, {scores.index[0]} does best."
    if HINDSIGHT in contest.ranked:
        yield f"The k of {HINDSIGHT} was picked on the test rows, which flatters it."


def _figure(contest: Contest, board: pd.DataFrame, key: str) -> Figure:
    results, measure = contest.results, MEASURES[key]
    names = [drawing.wrap(model, 22) for model in board["model"]]
    pitch = 0.12 + 0.16 * max(name.count("\n") + 1 for name in names)
    title = drawing.wrap(f"{measure.title} with {results.hidden(contest.mask)}", 68)
    figure = drawing.canvas(7.4, 1.15 + 0.2 * title.count("\n") + pitch * len(board))
    figure.suptitle(title, x=0.011, ha="left", size=12.5, weight="bold")
    axes = figure.add_subplot(ylim=(len(board) - 0.5, -0.5), yticks=[])

    def write(side: int, offset: float, y: float, text: str, **style: Any) -> None:
        """Write in a column that ends some points from the plot's left (0) or right (1) side."""
        style = {"size": 10.5, "ha": "right", "va": "center_baseline", **style}
        place = offset_copy(axes.get_yaxis_transform(), figure, offset, units="points")
        axes.text(side, y, text, transform=place, **style)

    with_start = len(results.levels(contest.mask)) > len(results.judged_levels(contest.mask))
    leader, quiet = contest.leaders(board)["model"].iloc[0], {"color": MUTED, "size": 9.5}
    for y, (name, row) in enumerate(zip(names, board.to_dict("records"), strict=True)):
        model, colour = row["model"], contest.looks[row["model"]].colour
        if with_start:
            start = row[f"{key}_none_hidden"]
            axes.plot([start, row[key]], [y, y], color=colour, lw=2, alpha=0.45)
            axes.plot(start, y, "o", color=colour, mfc="white", ms=6, mew=1.2)
        axes.plot(row[key], y, "o", color=colour, ms=8.5, mew=0)
        type_ = {"weight": "bold"} if model == leader else {}
        type_ |= {} if model in contest.ranked else {"color": MUTED}
        write(0, -6, y, name, **type_)
        write(1, 52, y, "" if pd.isna(row[key]) else measure.show(row[key]), **type_)
        if model in contest.readable:
            write(1, 114, y, wording.whole(row["n_conditions"]), **type_)
        else:
            write(1, 114, y, "no rules", **quiet)
    where = wording.where(results.datasets_under(contest.mask))
    heading = quiet | {"va": "bottom"}
    write(0, 0, -0.6, drawing.wrap(where, 40, lines=1), ha="left", **heading)
    write(1, 52, -0.6, measure.title, **heading)
    write(1, 114, -0.6, "Conditions", **heading)
    drawing.scale(axes.xaxis, shares=key == "accuracy", ticks=7)
    axes.xaxis.set_inverted(key != "accuracy")  # better is always to the right

    keys: dict[str, dict[str, Any]] = {}
    if with_start:
        marker = {"color": MUTED, "marker": "o", "ls": ""}
        keys = {"values hidden": marker | {"ms": 7}, "nothing hidden": marker | {"mfc": "white"}}
    drawing.legend(figure, keys, contest.models)
    return figure
