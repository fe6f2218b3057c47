"""Score, rank and test the models of a study. Every ranking in the report comes from here."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sturdyrules.evaluation import statistics
from sturdyrules.study.config import GRID
from sturdyrules.study.recommendation import versus_base_rate
from sturdyrules.study.report.measures import COST, MEASURES, RANK, Measure
from sturdyrules.study.report.palette import assign_styles
from sturdyrules.study.report.results import SPLIT, Results
from sturdyrules.study.report.wording import BEST_K, STRICT

VIEW = ["dataset", "mask", "model"]
SIZES = ["n_rules", "n_conditions"]
# `score` is the measure that ranks a row's data set, and `loss` is the same with lower better.
AVERAGED = ["score", "loss", "base_rate", *MEASURES, "mean_cost_of_likeliest", "rejected", *SIZES]


class Selector(NamedTuple):
    """The rows of the result files that belong to one model on one data set."""

    model: str
    dataset: str
    method: str
    k: int = 0
    strategy: str = ""


class Comparison:
    """The models of a study: each is a method of the config, or a named part of the grid over k.

    A model has no score on a data set where it failed, or where the metric needs probabilities
    and it gives none. It then gets no rank and no test there.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.mask = results.masks[0]
        self.methods = {method["name"]: method for method in results.config["methods"]}
        self.metrics = _with_scores(results.metrics, results)
        self.selectors = list(self._selectors())
        self.cells = select(self.metrics, self.selectors)
        self.models = list(dict.fromkeys(selector.model for selector in self.selectors))
        self.sized = set(self.cells.loc[self.cells["n_conditions"].notna(), "model"])
        self.with_costs = set(self.cells.loc[self.cells["mean_cost"].notna(), "dataset"])
        self.series = {m: self.methods.get(m, {}).get("series") for m in self.models}
        self.styles = assign_styles(self.series)

    @cached_property
    def validated_cra(self) -> str | None:
        """The method, if any, in which CRA chooses its own k."""
        for name, method in self.methods.items():
            chooses = method["settings"].get("n_clusters", "auto") == "auto"
            if name in self.models and method["use"] in (GRID, "cra-auto") and chooses:
                return name
        return None

    def selectors_of(self, dataset: str, models: Iterable[str]) -> list[Selector]:
        own = {s.model: s for s in self.selectors if s.dataset == dataset}
        return [own[model] for model in models]

    @cached_property
    def splits(self) -> pd.DataFrame:
        """Each split's scores, averaged over the ranking levels."""
        groups = _at_ranking_levels(self.cells).groupby([*VIEW, *SPLIT, "held_out"], sort=False)
        return groups[[*AVERAGED, "n_test"]].mean().reset_index()

    @cached_property
    def by_level(self) -> pd.DataFrame:
        """One row for each data set, mask, model and level."""
        return self._mean_of_splits(self.cells, [*VIEW, "missing"])

    @cached_property
    def boards(self) -> pd.DataFrame:
        """One row for each data set, mask and model, in order of loss."""
        board = self._mean_of_splits(self.splits, VIEW)
        unmasked = self.by_level[self.by_level["missing"] == 0]
        most_masked = self.by_level.sort_values("missing").groupby(VIEW).tail(1)
        board["rank"] = self._ranks(board)
        for suffix, other in (("_unmasked", unmasked), ("_most_masked", most_masked)):
            other = other[[*VIEW, "score", "loss", "accuracy"]]
            board = board.merge(other, "left", VIEW, suffixes=("", suffix))
        return _best_first(board)

    @cached_property
    def leaderboards(self) -> dict[str, pd.DataFrame]:
        """Each data set's board under its first mask, indexed by model."""
        own = self.results.under_first_masks(self.boards).set_index("model")
        return {dataset: own[own["dataset"] == dataset] for dataset in self.results.datasets}

    def measure(self, mask: str) -> Measure:
        return self.measure_across(self.results.datasets_under(mask))

    def measure_across(self, datasets: Sequence[str]) -> Measure:
        """Give what orders the models across some data sets. Different metrics, and the costs
        of different data sets, share no unit, so their ranks are averaged instead."""
        first, *others = (self.results.measures[dataset] for dataset in datasets)
        return RANK if others and (first == COST or set(others) != {first}) else first

    @cached_property
    def overall(self) -> dict[str, pd.DataFrame]:
        """Each mask's board across its data sets, indexed by model; `score` is in `measure`."""
        return {mask: self._overall(mask) for mask in self.results.masks}

    @cached_property
    def choices(self) -> dict[str, Selector]:
        """Each data set's recommended model, or its leader if none of our learners ran."""
        return {dataset: self._choice(dataset) for dataset in self.results.datasets}

    @cached_property
    def scores_of_choices(self) -> pd.DataFrame:
        return self.scores_in_use(list(self.choices.values())).loc[self.results.datasets]

    def versus_base_rate(self, dataset: str) -> str:
        """Tell whether a data set's choice is "better", "no better" or "unclear"."""
        if recommended := self.results.facts[dataset]["recommended"]:
            return recommended["versus_base_rate"]
        rows = select(self.metrics, [self.choices[dataset]])
        metric = self.results.measures[dataset].key
        return versus_base_rate(rows, metric, self.results.test_to_train(dataset))

    def scores_in_use(self, selectors: Sequence[Selector]) -> pd.DataFrame:
        """Score one model for each data set, as `predict` would use it: a row that no rule
        matches gets the majority class. Scores at level 0 have the suffix `_unmasked`."""
        cells = self.results.under_first_masks(select(self.results.metrics, selectors))
        cells = cells.assign(accuracy=cells["accuracy_with_fallback"])
        cells = _with_scores(cells, self.results)
        masked, unmasked = (
            rows.groupby("dataset", sort=False)[AVERAGED].mean()
            for rows in (_at_ranking_levels(cells), cells[cells["missing"] == 0])
        )
        return masked.join(unmasked.add_suffix("_unmasked"))

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Test every pair of ranked models. A data set's pairs are one family for Holm's
        adjustment, since the leader is not known beforehand."""
        rows: list[dict[str, Any]] = []
        own = self.results.under_first_masks(self.splits)
        for dataset, board in self.leaderboards.items():
            table = own[own["dataset"] == dataset].pivot(
                index=SPLIT, columns="model", values="loss"
            )
            losses = {model: table[model].to_numpy() for model in ranked(board).index}
            for better, worse in combinations(losses, 2):
                leads = _finite(losses[worse] - losses[better])
                test = statistics.corrected_t_test(leads, self.results.test_to_train(dataset))
                pair = {"dataset": dataset, "better": better, "worse": worse}
                rows.append(pair | {"lead": leads.mean()} | test._asdict())
        tests = pd.DataFrame(rows, columns=["dataset", "better", "worse", "lead", "t", "df", "p"])
        return tests.assign(p_holm=tests.groupby("dataset")["p"].transform(statistics.holm))

    def _selectors(self) -> Iterator[Selector]:
        results = self.results
        ran = set(self.metrics[["method", "dataset"]].drop_duplicates().itertuples(index=False))
        clustered = [k for k in results.config["k"] if k > 1]
        grid = _at_ranking_levels(results.under_first_masks(self.metrics))
        grid = grid[(grid["k"] > 1) & (grid["strategy"] == "ordered")]
        losses = grid.groupby(["dataset", "k"])["loss"].mean()
        for method in self.methods:
            for dataset in (d for d in results.datasets if (method, d) in ran):
                if method != GRID:
                    yield Selector(method, dataset, method)
                    continue
                if clustered:
                    k = int(losses[dataset].idxmin())
                    name = BEST_K if len(clustered) > 1 else f"cra at k={k}*"
                    yield Selector(name, dataset, GRID, k, "ordered")
                if 1 in results.config["k"]:
                    yield Selector(STRICT, dataset, GRID, 1, "ordered")

    def _choice(self, dataset: str) -> Selector:
        choice = self.results.facts[dataset]["recommended"]
        if choice and choice["method"] == GRID:
            k, strategy = choice["settings"]["n_clusters"], choice["settings"]["strategy"]
            return Selector(f"{strategy} cra at k={k}", dataset, GRID, k, strategy)
        model = choice["method"] if choice else self.leaderboards[dataset].index[0]
        return self.selectors_of(dataset, [model])[0]

    def _overall(self, mask: str) -> pd.DataFrame:
        """Average over the data sets. A model that lacks a score on one of them gets no average,
        since the others' would cover different data. Sizes vary widely, so they take medians."""
        n_datasets = len(self.results.datasets_under(mask))
        boards = self.boards[self.boards["mask"] == mask].copy()
        everywhere = boards[boards.groupby("model")["loss"].transform("count") == n_datasets]
        boards["rank"] = self._ranks(everywhere)
        boards["rank_unmasked"] = self._ranks(everywhere, "loss_unmasked")
        boards["rank_most_masked"] = self._ranks(everywhere, "loss_most_masked")
        groups = boards.drop(columns=["dataset", "mask"]).groupby("model")
        board = groups.mean().where(groups.count() == n_datasets)
        board[SIZES] = groups[SIZES].median()
        if n_datasets > 1:
            board[["score_margin", "accuracy_margin"]] = np.nan
        if self.measure(mask) == RANK:
            for suffix in ("", "_unmasked", "_most_masked"):
                board[f"score{suffix}"] = board[f"loss{suffix}"] = board[f"rank{suffix}"]
            board["base_rate"] = np.nan
        return _best_first(board.loc[[m for m in self.models if m in board.index]])

    def _mean_of_splits(self, splits: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """Average over the splits, and add the half-widths of 95% intervals."""
        groups = splits.groupby(keys, sort=False)
        means, positions = groups[AVERAGED].mean(), groups.indices
        for column in ("score", "accuracy"):
            values = splits[column].to_numpy()
            means[f"{column}_margin"] = [
                statistics.corrected_margin(
                    _finite(values[positions[key]]), self.results.test_to_train(key[0])
                )
                for key in means.index
            ]
        return means.reset_index()

    def _ranks(self, boards: pd.DataFrame, loss: str = "loss") -> "pd.Series[float]":
        """Rank within each board. A k that was picked on the test rows has an unfair advantage,
        and is ranked only if there is no validated CRA to stand for the method."""
        if self.validated_cra:
            boards = boards[boards["model"] != BEST_K]
        rounded = boards[loss].round(statistics.DIGITS)
        return rounded.groupby([boards["dataset"], boards["mask"]]).rank()


def ranked(board: pd.DataFrame) -> pd.DataFrame:
    return board[board["rank"].notna()]


def select(frame: pd.DataFrame, selectors: Sequence[Selector]) -> pd.DataFrame:
    """Keep the rows that belong to some models, and add a column with the model's name."""
    return pd.DataFrame(selectors).merge(frame, on=["dataset", "method", "k", "strategy"])


def _with_scores(metrics: pd.DataFrame, results: Results) -> pd.DataFrame:
    score, loss = np.full((2, len(metrics)), np.nan)
    base_rate = metrics["base_rate"].to_numpy(copy=True)
    for dataset, rows in metrics.groupby("dataset").indices.items():
        name = str(dataset)
        measure = results.measures[name]
        score[rows] = metrics[measure.key].to_numpy()[rows]
        loss[rows] = measure.metric.loss(score[rows])
        if measure.key != results.facts[name]["metric"]:  # no model has it, so accuracy stands in
            base_rate[rows] = results.base_rate(name)
    return metrics.assign(score=score, loss=loss, base_rate=base_rate)


def _at_ranking_levels(cells: pd.DataFrame) -> pd.DataFrame:
    highest = cells.groupby("mask")["missing"].transform("max")
    return cells[(cells["missing"] > 0) | (highest == 0)]


def _finite(values: Any) -> Any:
    """Leave out splits with no score, as AUC has none where the test rows hold one class."""
    return values[~np.isnan(values)]


def _best_first(board: pd.DataFrame) -> pd.DataFrame:
    """Sort by loss, then by size, then by accuracy. Models with no score come last."""
    keys = [-board["accuracy"], board["n_conditions"], board["loss"].round(statistics.DIGITS)]
    return board.iloc[np.lexsort(keys)]
