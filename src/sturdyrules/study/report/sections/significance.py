"""Whether the differences between the models are more than chance."""

from collections.abc import Iterator

import pandas as pd

from sturdyrules.evaluation import statistics
from sturdyrules.evaluation.statistics import ALPHA
from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import Block, Details, Heading, Section, Table, labels, numbers
from sturdyrules.study.report.comparison import Comparison, ranked


def build(comparison: Comparison) -> Section | None:
    if comparison.tests.empty:
        return None
    results, data = comparison.results, {}
    blocks: list[Block] = []
    compared = comparison.tests["dataset"].unique()
    if tested := [dataset for dataset in compared if results.n_splits(dataset) > 1]:
        blocks.append(
            "The splits share rows, so an ordinary t-test would find differences that are not "
            "there. These tests are Nadeau and Bengio's corrected resampled t-test, on the score "
            "that ranks the models. Holm's adjustment covers all pairs of models on a data set."
        )
        blocks += [_against_leader(comparison, dataset) for dataset in tested]
        data["tests"] = comparison.tests
    if single := wording.listing(dataset for dataset in compared if dataset not in tested):
        blocks.append(f"There is only one split of {single}, which allows no interval and no test.")
    datasets = results.datasets_under(comparison.mask)
    models = ranked(comparison.overall[comparison.mask]).sort_values("rank", kind="stable").index
    if len(datasets) > 1 and len(models) > 1:
        # Only the models that have a score everywhere take part, so they are ranked anew.
        ranks = pd.DataFrame(
            {d: comparison.leaderboards[d]["rank"][models] for d in datasets}
        ).rank()
        blocks += _mean_ranks(ranks)
        long = ranks.rename_axis(columns="dataset").unstack()
        data["ranks"] = pd.DataFrame({"rank": long}).reset_index()
    return Section("tests", "Could it be chance?", blocks, data)


def _against_leader(comparison: Comparison, dataset: str) -> Details:
    tests = comparison.tests[comparison.tests["dataset"] == dataset]
    leader, measure = tests["better"].iloc[0], comparison.results.measures[dataset]
    tests = tests[tests["better"] == leader]
    clear = tests["p_holm"] < ALPHA
    untested = bool(tests["p"].isna().any())
    summary = f"{leader} is clearly ahead of every other model{' that can be tested' * untested}"
    if unclear := wording.listing(tests.loc[tests["p_holm"] >= ALPHA, "worse"], "or"):
        summary = f"{leader} is not clearly ahead of {unclear}"
    elif not clear.any():
        summary = "no test is possible"
    scores = ranked(comparison.leaderboards[dataset])["score"].map(measure.rounded)
    others = scores[tests["worse"]]
    columns = [
        labels("Model", tests["worse"], "model"),
        numbers(measure.heading, others, measure.cell),
        numbers("Worse by", (others - scores[leader]).abs(), measure.cell),
        numbers("t", tests["t"], wording.two_places),
        numbers("p", tests["p"], wording.p_value),
        numbers("p, Holm", tests["p_holm"], wording.p_value, strong=clear),
    ]
    note = f"Bold is below {ALPHA}."
    if untested:
        note += " A difference that is the same on every split has no spread, and cannot be tested."
    caption = f"Each model against {leader}, which has {measure.phrase(scores[leader])}"
    is_single = len(comparison.results.datasets) == 1
    return Details(dataset, summary, [Table(caption, columns, note)], open=is_single)


def _mean_ranks(ranks: pd.DataFrame) -> Iterator[Block]:
    """Test ranks of shape (n_models, n_datasets), given with the best mean rank first."""
    means, (n_models, n_datasets) = ranks.mean(axis=1), ranks.shape
    p = statistics.friedman_p(ranks.T)
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    text = f"Friedman's test does not show that the {n_models} models rank differently ({shown})."
    if p < ALPHA:
        needed = statistics.critical_difference(n_models, n_datasets)
        behind = means.index[means - means.iloc[0] > needed]
        text = (
            f"Friedman's test shows that the {n_models} models do not all rank alike ({shown}). "
            f"On {n_datasets} data sets, Nemenyi's test needs mean ranks {wording.decimal(needed)} "
            f"apart, which separates {means.index[0]} from {wording.listing(behind) or 'no other'}."
        )
    columns = [
        labels("Model", ranks.index, "model"),
        numbers("Mean rank", means, wording.decimal, strong=means == means.min()),
        *(numbers(str(name), ranks[name], "{:g}".format, group="Rank") for name in ranks),
    ]
    yield from (Heading("Across data sets"), text)
    yield Table("Ranks; 1 is best, and ties share their places", columns)
