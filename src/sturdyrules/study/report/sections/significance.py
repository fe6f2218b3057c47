"""Whether the differences between the models are more than chance."""

from collections.abc import Iterator

import pandas as pd

from sturdyrules.evaluation import statistics
from sturdyrules.evaluation.statistics import ALPHA
from sturdyrules.study.report import wording
from sturdyrules.study.report.blocks import Block, Fold, Heading, Section, Table, labels, numbers
from sturdyrules.study.report.contest import Contest


def build(contest: Contest) -> Section | None:
    if len(contest.ranked) < 2:
        return None
    results, data = contest.results, {}
    blocks: list[Block] = ["One split allows no interval and no test. Add seeds to get them."]
    if results.n_splits > 1:
        pairs = len(contest.tests) // len(results.datasets)
        text = (
            f"The {results.n_splits} splits share rows, so an ordinary t-test would find "
            "differences that are not there. These tests are Nadeau and Bengio's corrected "
            "resampled t-test, on the score that ranks the models."
        )
        if pairs > 1:
            text += f" Holm's adjustment covers all {pairs} pairs of models on a data set."
        blocks = [text, *(_against_leader(contest, dataset) for dataset in results.datasets)]
        data["tests"] = contest.tests
    if len(datasets := results.datasets_under(contest.mask)) > 1:
        ranks = pd.DataFrame({d: contest.board(d).set_index("model")["rank"] for d in datasets})
        ranks = ranks.loc[ranks.dropna().mean(axis=1).sort_values(kind="stable").index]
        blocks += _mean_ranks(ranks)
        data["ranks"] = contest.leaders(
            contest.boards[contest.boards["mask"] == contest.mask]
        ).sort_values("dataset", kind="stable")[["dataset", "model", "rank"]]
    return Section("tests", "Could it be chance?", blocks, data)


def _against_leader(contest: Contest, dataset: str) -> Fold:
    tests = contest.tests[contest.tests["dataset"] == dataset]
    leader = tests["better"].iloc[0]
    tests = tests[tests["better"] == leader]
    clear = tests["p_holm"] < ALPHA
    untested = bool(tests["p"].isna().any())
    gist = f"{leader} is clearly ahead of every other model{' that can be tested' * untested}"
    if unclear := wording.listing(tests.loc[tests["p_holm"] >= ALPHA, "worse"], "or"):
        gist = f"{leader} is not clearly ahead of {unclear}"
    elif not clear.any():
        gist = "no test is possible"
    behind = numbers("Points behind", tests["lead"], wording.hundredths)
    if dataset in contest.priced:
        behind = numbers("Extra cost", tests["lead"], wording.cost)
    columns = [
        labels("Model", tests["worse"], "model"),
        behind,
        numbers("t", tests["t"], wording.two_places),
        numbers("p", tests["p"], wording.p_value),
        numbers("p, Holm", tests["p_holm"], wording.p_value, strong=clear),
    ]
    note = f"Bold is below {ALPHA}."
    if untested:
        note += " A difference that is the same on every split has no spread, and cannot be tested."
    table = Table(f"Each model against {leader}", columns, note)
    return Fold(dataset, gist, [table], open=len(contest.results.datasets) == 1)


def _mean_ranks(ranks: pd.DataFrame) -> Iterator[Block]:
    """Take models x data sets, the best mean rank first."""
    means, (n_models, n_datasets) = ranks.mean(axis=1), ranks.shape
    p, gap = statistics.friedman_p(ranks.T), statistics.critical_difference(*ranks.shape)
    shown = f"p {wording.p_value(p).replace('<', '< ')}" if p < 0.001 else f"p = {p:.3f}"
    text = f"Friedman's test does not show that the {n_models} models rank differently ({shown})."
    if p < ALPHA:
        behind = means.index[means - means.iloc[0] > gap]
        text = (
            f"Friedman's test shows that the {n_models} models do not all rank alike ({shown}). "
            f"On {n_datasets} data sets, Nemenyi's test needs mean ranks {wording.decimal(gap)} "
            f"apart, which separates {means.index[0]} from {wording.listing(behind) or 'no other'}."
        )
    columns = [
        labels("Model", ranks.index, "model"),
        numbers("Mean rank", means, wording.decimal, strong=means == means.min()),
        *(numbers(str(name), ranks[name], "{:g}".format, group="Rank") for name in ranks),
    ]
    yield from (Heading("Across data sets"), text)
    yield Table("Ranks; 1 is best, and ties share their places", columns)
