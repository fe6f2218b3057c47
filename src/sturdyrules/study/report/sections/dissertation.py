"""The dissertation's tables and figures, redone by this study beside the published ones."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from sturdyrules.evaluation.metrics import is_unbalanced
from sturdyrules.evaluation.statistics import ALPHA
from sturdyrules.study.config import GRID
from sturdyrules.study.report import grid_figures, published, recall, wording
from sturdyrules.study.report.blocks import (
    Block,
    Column,
    Details,
    Heading,
    Plot,
    Section,
    Table,
    labels,
    numbers,
)
from sturdyrules.study.report.comparison import Comparison, Selector
from sturdyrules.study.report.grid import STRATEGIES, Grid
from sturdyrules.study.report.measures import ACCURACY
from sturdyrules.study.report.wording import decimal, hundredths, p_value, two_places

BRACKETS = "The figures are this study's. Those in brackets are the dissertation's."
NOTABLE = 0.03  # a difference in accuracy from the published figure that is pointed out


def build(comparison: Comparison) -> Section | None:
    grid = Grid(comparison)
    if not grid.datasets:
        return None
    blocks: list[Block] = [_introduction(grid), *_disagreements(grid)]
    if len(grid.ks) > 1:
        caption = (
            "Mean accuracy, and test rows that no rule matches, against the number of clusters."
        )
        if grid.published:
            caption += " Published lines are drawn for the lowest and highest level only."
        blocks.append(Plot("accuracy-by-k", grid_figures.accuracy_by_k(grid), caption))
        caption = "The number of rules, and their mean length, against the number of clusters."
        blocks.append(Plot("rules-by-k", grid_figures.rules_by_k(grid), caption))
    blocks += [_by_k(grid, dataset) for dataset in grid.datasets]
    blocks += [*_drops(grid), *_gains(grid)]
    data = {"cra-grid": grid.means, "cra-drops": grid.drops, "cra-gains": grid.gains}
    data = {name: frame.dropna(axis=1, how="all") for name, frame in data.items() if len(frame)}
    return Section("dissertation", "The dissertation's analyses", blocks, data)


def _introduction(grid: Grid) -> str:
    text = (
        "CRA splits the training rows into k clusters, learns PRISM rules in each, and pools them; "
        "k=1 is plain PRISM. An ordered model takes the first rule that matches, and an unordered "
        "one lets them vote. This section measures accuracy, whatever ranks the models above. "
        f"A row that no rule matches counts as wrong, as in {published.CREDIT}."
    )
    if grid.published:
        text += (
            f" The dissertation's own figures, for {wording.listing(grid.published)}, are in "
            "brackets or marked “published”. All other figures are this study's."
        )
    results = grid.results
    if guesses := [
        f"{ACCURACY.show(max(counts) / sum(counts))} on {dataset}"
        for dataset in grid.datasets
        if is_unbalanced(counts := results.facts[dataset]["class_counts"])
    ]:
        text += (
            f" Always giving the commonest class would score {wording.listing(guesses)}, so "
            "read the accuracy there with the recall by class in the data set's own tables."
        )
    return text


def _disagreements(grid: Grid) -> list[str]:
    """Say where our ordered models' accuracy at the highest level is far from the published."""
    if grid.gains.empty or (rows := grid.gains.dropna(subset="gain_published")).empty:
        return []
    findings = []
    for name, key in (("PRISM", "prism_strict"), ("CRA at its best k", "cra_best_k")):
        figures = rows[["dataset", key, f"{key}_published"]].itertuples(index=False)
        if far := [
            f"{dataset} ({ACCURACY.show(ours)} here, {theirs:.0%} published)"
            for dataset, ours, theirs in figures
            if abs(ours - theirs) > NOTABLE
        ]:
            findings.append(f"for {name} on {wording.listing(far)}")
    start = f"With {_levels(grid, rows, 'missing')}, this study's ordered models"
    points = f"{100 * NOTABLE:g} points"
    if not findings:
        return [f"{start} are all within {points} of the published accuracy."]
    return [
        f"{start} disagree with the published accuracy by more than {points} "
        f"{'; and '.join(findings)}. The dissertation used other splits and another program."
    ]


def _note(grid: Grid, datasets: Any) -> str:
    return BRACKETS if any(dataset in grid.published for dataset in datasets) else ""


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


def _by_k(grid: Grid, dataset: str) -> Details:
    results, levels = grid.results, grid.levels(dataset)
    mask = results.first_mask(dataset)
    means = grid.means[grid.means["dataset"] == dataset]
    by_level = {results.amount(mask, m): means[means["missing"] == m] for m in levels}

    def across(key: str, show: Callable[[float], str], group: str) -> list[Column]:
        return [_beside(f"{m} masked", rows, key, show, group) for m, rows in by_level.items()]

    k, first = numbers("k", grid.ks, wording.whole), next(iter(by_level.values()))
    accuracy = [column for s in STRATEGIES for column in across(s, hundredths, s.title())]
    rules = [
        _beside("Rules", first, "n_rules", decimal),
        _beside("Mean length", first, "mean_rule_length", two_places),
        *across("unclassified", decimal, "Unclassified test rows"),
    ]
    note = _note(grid, [dataset])
    tables = [Table("Accuracy, %", [k, *accuracy], note)]
    if recall.is_needed(results, dataset):
        selectors = [Selector(str(n), dataset, GRID, n, "ordered") for n in grid.ks]
        columns = [k]
        for level in sorted({levels[0], levels[-1]}):
            recalls = recall.by_class(results, selectors, mask, [level])
            columns += recall.columns(recalls, f"{results.amount(mask, level)} masked")
        caption = "Recall by class of this study's ordered models, %"
        tables.append(Table(caption, columns, recall.note(results, dataset)))
    tables.append(Table("Rules, and the test rows that none matches", [k, *rules], note))
    return Details(dataset, f"with {results.masking(mask, levels)}", tables)


def _levels(grid: Grid, frame: pd.DataFrame, key: str) -> str:
    """Say what is masked at the level in a column, which may differ between data sets."""
    results, datasets = grid.results, dict[str, list[str]]()
    for dataset, level in dict(zip(frame["dataset"], frame[key], strict=True)).items():
        datasets.setdefault(results.masking(results.first_mask(dataset), [level]), []).append(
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
        text += f"In this study, ordered CRA drops less than PRISM on {_on(ordered, smaller)}."
    else:
        text += "In this study, ordered CRA drops no less than PRISM."
    tested = any(grid.results.n_splits(dataset) > 1 for dataset in grid.datasets)
    if tested and smaller.any():
        welch, corrected = (smaller & (ordered[p] < ALPHA) for p in ("p", "corrected_p_holm"))
        second = "agrees" if corrected.equals(welch) else _finds(ordered, corrected)
        text += f" Welch's test, which treats the splits as independent, {_finds(ordered, welch)}."
        text += f" The corrected test {second}."
    if (theirs := ordered["p_published"] < ALPHA).any():
        text += (
            f" The dissertation's Welch test finds CRA's drop smaller on {_on(ordered, theirs)}."
        )
    yield from (Heading("The drop in accuracy"), text)
    for i, strategy in enumerate(STRATEGIES):
        rows = grid.drops[grid.drops["strategy"] == strategy]
        yield _drop_table(grid, rows, f"{strategy} models (after Table {44 + i})")
    for i, strategy in enumerate(STRATEGIES if tested else ()):
        rows = grid.drops[grid.drops["strategy"] == strategy]
        yield _test_table(grid, rows, f"{strategy} models (after Table {46 + i})")


def _drop_table(grid: Grid, rows: pd.DataFrame, subject: str) -> Table:
    columns = [labels("Data set", rows["dataset"])]
    for who, group in (("prism", "PRISM (traditional)"), ("cra", "CRA (collective)")):
        best, worst = (rows[f"{who}_{what}"].map(ACCURACY.rounded) for what in ("best", "worst"))
        rows = rows.assign(**{f"{who}_drop": best - worst})
        columns += [
            _beside(what.title(), rows, f"{who}_{what}", hundredths, group)
            for what in ("best", "worst", "drop")
        ]
    for what in ("best", "worst"):
        columns.append(numbers(what.title(), rows[f"k_{what}"], wording.whole, group="k picked"))
    return Table(f"Accuracy and its drop, %, {subject}", columns, _note(grid, rows["dataset"]))


def _test_table(grid: Grid, rows: pd.DataFrame, subject: str) -> Table:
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
    return Table(f"PRISM's drop against CRA's, {subject}", columns, _note(grid, rows["dataset"]))


def _gains(grid: Grid) -> Iterator[Block]:
    if grid.gains.empty:
        return
    rows = _with_mean(grid.gains)
    overall, datasets = rows.iloc[-1], list(grid.gains["dataset"])
    text = (
        f"With {_levels(grid, grid.gains, 'missing')}, {wording.where(datasets)}, this study "
        f"puts ordered CRA {_lead(overall['gain'])} when it counts as the dissertation does."
    )
    if pd.notna(overall["gain_published"]):
        text += f" The published figures put it {_lead(overall['gain_published'])}."
    if "fair_gain" not in rows or pd.isna(overall["fair_gain"]):
        gain = overall["cra_best_k"] - overall["prism_with_fallback"]
        text += f" If PRISM may give an unmatched row the majority class, CRA is {_lead(gain)}."
        text += " Add cra-auto to the methods to see k chosen by validation." * (not grid.validated)
    else:
        text += (
            " If an unmatched row gets the majority class instead, and k is chosen by validation "
            f"({grid.validated}), this study puts CRA {_lead(overall['fair_gain'])}."
        )
        if grid.gains["p_holm"].notna().any():
            clear = (grid.gains["p_holm"] < ALPHA) & (grid.gains["t"] > 0)
            found = f"a gain on {_on(grid.gains, clear)}" if clear.any() else "no clear gain"
            text += f" The corrected test finds {found}."
    yield from (Heading("How much of the gain is left in a fair comparison?"), text)
    yield from (_strict_gain_table(rows), _fair_gain_table(rows))


def _lead(gain: float) -> str:
    return f"{ACCURACY.amount(gain)} {'behind' if gain < 0 else 'ahead of'} PRISM"


def _with_mean(gains: pd.DataFrame) -> pd.DataFrame:
    """Add a row of means to several data sets' gains, and round accuracies as they are printed."""
    rows = gains.copy()
    accuracies = list(rows.filter(regex="^(prism|cra)_").columns)
    if len(rows) > 1:
        means = rows[accuracies].mean(skipna=False).to_dict() | {"dataset": "Mean"}
        rows = pd.concat([rows, pd.DataFrame([means])], ignore_index=True)
    rows[accuracies] = rows[accuracies].map(ACCURACY.rounded, na_action="ignore")
    for gain, cra, prism in [
        ("gain", "cra_best_k", "prism_strict"),
        ("gain_published", "cra_best_k_published", "prism_strict_published"),
        ("fair_gain", "cra_validated", "prism_with_fallback"),
    ]:
        if cra in rows:
            rows[gain] = rows[cra] - rows[prism]
    return rows


def _strict_gain_table(rows: pd.DataFrame) -> Table:
    columns = [labels("Data set", rows["dataset"])]
    for suffix, group in (("_published", "Published in the dissertation"), ("", "This study")):
        if rows[f"gain{suffix}"].notna().any():
            columns += [
                numbers(title, rows[key + suffix], hundredths, group=group)
                for title, key in (
                    ("PRISM", "prism_strict"),
                    ("CRA", "cra_best_k"),
                    ("Gain", "gain"),
                )
            ]
    columns.append(numbers("Best k", rows["best_k"], wording.whole, group="This study"))
    caption = "Accuracy, %, with an unmatched row counted as wrong and k picked on the test rows"
    return Table(caption, columns)


def _fair_gain_table(rows: pd.DataFrame) -> Table:
    group, note = "This study", ""
    columns = [
        labels("Data set", rows["dataset"]),
        numbers("PRISM", rows["prism_with_fallback"], hundredths, group=group),
    ]
    if "fair_gain" in rows:
        ranges = [
            None if pd.isna(low) else f"{low:g}\N{EN DASH}{high:g}"
            for low, high in rows[["k_min", "k_max"]].to_numpy()
        ]
        columns += [
            numbers("CRA", rows["cra_validated"], hundredths, group=group),
            numbers("Gain", rows["fair_gain"], hundredths, group=group),
            numbers("Validated k", rows["k_median"], "{:g}".format, group=group, aside=ranges),
        ]
        if (holm := rows["p_holm"]).notna().any():
            columns.append(numbers("p, Holm", holm, p_value, group=group, strong=holm < ALPHA))
        note = "A validated k is the median over the splits, with its range in brackets."
    return Table("Accuracy, %, with an unmatched row given the majority class", columns, note)
