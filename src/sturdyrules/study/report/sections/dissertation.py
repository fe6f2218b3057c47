"""The dissertation's tables and figures, each with the published and the sounder one beside it."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from sturdyrules.evaluation.statistics import ALPHA
from sturdyrules.study.config import GRID
from sturdyrules.study.report import grid_figures, published, wording
from sturdyrules.study.report.blocks import (
    Block,
    Column,
    Fold,
    Heading,
    Plot,
    Section,
    Table,
    labels,
    numbers,
)
from sturdyrules.study.report.contest import Contest
from sturdyrules.study.report.grid import STRATEGIES, Grid
from sturdyrules.study.report.wording import decimal, hundredths, p_value, two_places


def build(contest: Contest) -> Section | None:
    if GRID not in contest.uses:
        return None
    grid = Grid(contest)
    blocks: list[Block] = [_introduction(grid)]
    if len(grid.ks) > 1:
        caption = (
            "Mean accuracy, and test rows that no rule matches, against the number of clusters."
        )
        if grid.published:
            caption += " Published lines are drawn for the lowest and highest level only."
        blocks.append(Plot("accuracy-by-k", grid_figures.accuracy_by_k(grid), caption))
        caption = "The number of rules, and their mean length, against the number of clusters."
        blocks.append(Plot("rules-by-k", grid_figures.rules_by_k(grid), caption))
    blocks += [_by_k(grid, dataset) for dataset in contest.results.datasets]
    blocks += [*_drops(grid), *_gains(grid)]
    data = {"cra-grid": grid.means, "cra-drops": grid.drops, "cra-gains": grid.gains}
    data = {name: frame.dropna(axis=1, how="all") for name, frame in data.items() if len(frame)}
    return Section("dissertation", "The dissertation's analyses", blocks, data)


def _introduction(grid: Grid) -> str:
    text = (
        "CRA splits the training rows into k clusters, learns PRISM rules in each, and pools them; "
        "k=1 is plain PRISM. An ordered model takes the first rule that matches, and an unordered "
        f"one lets them vote. "
        f"A row that no rule matches counts as wrong, as in {published.CREDIT}."
    )
    if grid.published:
        text += (
            f" Its figures for {wording.listing(grid.published)} are in brackets, where it has "
            "them. They come from other splits and another program, and will not match exactly."
        )
    return text


def _beside(
    title: str,
    frame: pd.DataFrame,
    key: str,
    show: Callable[[float], str],
    group: str = "",
) -> Column:
    """Make a column of our figures, each with the published one, which has whole percentages."""
    theirs = (lambda share: wording.whole(100 * share)) if show is hundredths else show
    figures = frame[f"{key}_published"].map(theirs, na_action="ignore")
    return numbers(title, frame[key], show, group=group, aside=figures)


def _by_k(grid: Grid, dataset: str) -> Fold:
    mask = grid.results.config["masks"][grid.results.first_mask(dataset)]
    means = grid.means[grid.means["dataset"] == dataset]
    by_level = {wording.amount(mask, m): means[means["missing"] == m] for m in grid.levels(dataset)}

    def across(key: str, show: Callable[[float], str], group: str) -> list[Column]:
        return [_beside(f"{m} hidden", rows, key, show, group) for m, rows in by_level.items()]

    k, first = numbers("k", grid.ks, wording.whole), next(iter(by_level.values()))
    accuracy = [column for s in STRATEGIES for column in across(s, hundredths, s.title())]
    rules = [
        _beside("Rules", first, "n_rules", decimal),
        _beside("Mean length", first, "mean_rule_length", two_places),
        *across("unclassified", decimal, "Unclassified test rows"),
    ]
    tables = [Table("Accuracy, %", [k, *accuracy]), Table("Rules and their reach", [k, *rules])]
    return Fold(
        dataset,
        f"with {grid.results.hidden(grid.results.first_mask(dataset), grid.levels(dataset))}",
        tables,
    )


def _levels(grid: Grid, frame: pd.DataFrame, key: str) -> str:
    """Say what is hidden at the level in a column, which may differ between data sets."""
    results, datasets = grid.results, dict[str, list[str]]()
    for dataset, level in dict(zip(frame["dataset"], frame[key], strict=True)).items():
        datasets.setdefault(results.hidden(results.first_mask(dataset), [level]), []).append(
            dataset
        )
    if len(datasets) == 1:
        return next(iter(datasets))
    return wording.listing(f"{text} ({wording.listing(on)})" for text, on in datasets.items())


def _on(rows: pd.DataFrame, chosen: Any) -> str:
    if len(rows) > 2 and chosen.all():
        return f"all {len(rows)} data sets"
    return wording.listing(rows.loc[chosen, "dataset"])


def _finds(rows: pd.DataFrame, clear: Any) -> str:
    if clear.any():
        return f"finds that significant on {_on(rows, clear)}"
    return "does not find that significant"


def _drops(grid: Grid) -> Iterator[Block]:
    if grid.drops.empty:
        return
    ordered = grid.drops[grid.drops["strategy"] == "ordered"]
    smaller = ordered["cra_drop"] < ordered["prism_drop"]
    text = (
        f"“Best” is accuracy with {_levels(grid, ordered, 'low')}, and “worst” with "
        f"{_levels(grid, ordered, 'high')}. "
    )
    if len(grid.ks) > 2:
        text += (
            "As in the dissertation, CRA takes at each level the k that did best on the test rows. "
        )
    if smaller.any():
        text += f"Ordered, CRA drops less than PRISM on {_on(ordered, smaller)}."
    else:
        text += "Ordered, CRA drops no less than PRISM."
    tested = grid.results.n_splits > 1
    if tested and smaller.any():
        welch, corrected = (smaller & (ordered[p] < ALPHA) for p in ("p", "corrected_p_holm"))
        second = "agrees" if corrected.equals(welch) else _finds(ordered, corrected)
        text += f" Welch's test, which treats the splits as independent, {_finds(ordered, welch)}."
        text += f" The corrected test {second}."
    yield from (Heading("The drop in accuracy"), text)
    for i, strategy in enumerate(STRATEGIES):
        rows = grid.drops[grid.drops["strategy"] == strategy]
        yield _drop_table(rows, f"{strategy} models (after Table {44 + i})")
    for i, strategy in enumerate(STRATEGIES if tested else ()):
        rows = grid.drops[grid.drops["strategy"] == strategy]
        yield _test_table(rows, f"{strategy} models (after Table {46 + i})")


def _drop_table(rows: pd.DataFrame, subject: str) -> Table:
    columns = [labels("Data set", rows["dataset"])]
    for who, group in (("prism", "PRISM (traditional)"), ("cra", "CRA (collective)")):
        columns += [
            _beside(what.title(), rows, f"{who}_{what}", hundredths, group)
            for what in ("best", "worst", "drop")
        ]
    for what in ("best", "worst"):
        columns.append(numbers(what.title(), rows[f"k_{what}"], wording.whole, group="k picked"))
    return Table(f"Accuracy and its drop, %, {subject}", columns)


def _test_table(rows: pd.DataFrame, subject: str) -> Table:
    welch, corrected = "Welch's t-test", "Corrected resampled t-test"
    holm = rows["corrected_p_holm"]
    columns = [
        labels("Data set", rows["dataset"]),
        _beside("t", rows, "t", two_places, welch),
        _beside("Degrees of freedom", rows, "df", decimal, welch),
        _beside("p", rows, "p", p_value, welch),
        numbers("t", rows["corrected_t"], two_places, group=corrected),
        numbers("p", rows["corrected_p"], p_value, group=corrected),
        numbers("p, Holm", holm, p_value, group=corrected, strong=holm < ALPHA),
    ]
    return Table(f"PRISM's drop against CRA's, {subject}", columns)


def _gains(grid: Grid) -> Iterator[Block]:
    if (rows := grid.gains).empty:
        return

    def change(gain: float) -> str:
        return f"{wording.points(gain)} {'behind' if gain < 0 else 'ahead of'} PRISM"

    text = (
        f"With {_levels(grid, rows, 'missing')}, {wording.where(list(rows['dataset']))}, the "
        f"dissertation's way of counting puts ordered CRA {change(rows['gain'].mean())}. "
    )
    theirs, fair = "As the dissertation counts", "With the majority class as a fallback"
    columns = [
        labels("Data set", rows["dataset"]),
        numbers("PRISM", rows["prism_strict"], hundredths, group=theirs),
        numbers("CRA", rows["cra_best_k"], hundredths, group=theirs),
        numbers("Best k†", rows["best_k"], wording.whole, group=theirs),
        numbers("Gain", rows["gain"], hundredths, group=theirs),
        numbers("PRISM", rows["prism_with_fallback"], hundredths, group=fair),
    ]
    if grid.validated:
        text += (
            "If an unmatched row gets the majority class instead, and k is chosen by validation "
            f"({grid.validated}), CRA is {change(rows['fair_gain'].mean())}."
        )
        ranges = [f"{a:g}\N{EN DASH}{b:g}" for a, b in rows[["k_min", "k_max"]].to_numpy()]
        columns += [
            numbers("CRA", rows["cra_validated"], hundredths, group=fair),
            numbers(
                "Validated k",
                rows["k_median"],
                "{:g}".format,
                group=fair,
                aside=ranges,
            ),
            numbers("Gain", rows["fair_gain"], hundredths, group=fair),
        ]
        if grid.results.n_splits > 1:
            clear = rows["p_holm"] < ALPHA
            gains = clear & (rows["t"] > 0)
            found = f"a gain on {_on(rows, gains)}" if gains.any() else "no clear gain"
            text += f" The corrected test finds {found}."
            columns.append(numbers("p, Holm", rows["p_holm"], p_value, group=fair, strong=clear))
    else:
        gain = (rows["cra_best_k"] - rows["prism_with_fallback"]).mean()
        text += (
            f"If PRISM may give an unmatched row the majority class, CRA is {change(gain)}. "
            "Add cra-auto to the methods to see k chosen by validation."
        )
    yield from (Heading("How much of the gain is left in a fair comparison?"), text)
    note = "† Picked on the test rows."
    note += (
        " A validated k is the median over the splits, with its range." if grid.validated else ""
    )
    yield Table("Accuracy, %", columns, note)
