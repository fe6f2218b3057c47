"""Who is compared, and how each did. Every ranking in the report comes from here."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import pandas as pd

from sturdyrules.evaluation import statistics
from sturdyrules.study.config import GRID
from sturdyrules.study.report.palette import looks
from sturdyrules.study.report.results import SPLIT, Results
from sturdyrules.study.report.wording import HINDSIGHT, STRICT

VIEW = ["dataset", "mask", "model"]
AVERAGED = [
    *["accuracy", "balanced_accuracy", "loss", "mean_cost", "mean_cost_of_likeliest", "rejected"],
    *["n_rules", "n_conditions"],
]


class Pick(NamedTuple):
    """The rows of the results that one model stands for on one data set."""

    model: str
    dataset: str
    method: str
    k: int = 0
    strategy: str = ""


class Contest:
    """A model is a method of the config, or a part of the grid over k under a name of its own."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.picks = list(self._picks())
        self.cells = select(results.metrics, self.picks)
        self.models = list(dict.fromkeys(pick.model for pick in self.picks))
        self.readable = set(self.cells.loc[self.cells["n_conditions"].notna(), "model"])
        self.priced = set(self.cells.loc[self.cells["mean_cost"].notna(), "dataset"])
        self.mask: str = next(iter(results.config["masks"]))
        self.uses = {method["name"]: method["use"] for method in results.config["methods"]}
        self.looks = looks(self.models)

    @cached_property
    def validated(self) -> str | None:
        """The method, if any, that is CRA choosing its own k."""
        for method in self.results.config["methods"]:
            chooses = method["settings"].get("n_clusters", "auto") == "auto"
            if method["name"] != GRID and method["use"] in (GRID, "cra-auto") and chooses:
                return method["name"]
        return None

    @cached_property
    def ranked(self) -> list[str]:
        """A k picked on the test rows takes a place only if no fairer CRA can stand for it."""
        return [model for model in self.models if model != HINDSIGHT or not self.validated]

    @cached_property
    def splits(self) -> pd.DataFrame:
        """Each split's scores, averaged over the levels that hide something."""
        judged = self._judged(self.cells)
        return judged.groupby([*VIEW, *SPLIT], sort=False)[AVERAGED].mean().reset_index()

    @cached_property
    def by_level(self) -> pd.DataFrame:
        return self._summarize(self.cells, [*VIEW, "missing"])

    @cached_property
    def boards(self) -> pd.DataFrame:
        """One row for each data set, mask and model, the best model of each board first."""
        board = self._summarize(self.splits, VIEW)
        board["rank"] = self._ranks(board)
        complete = self.by_level[self.by_level["missing"] == 0]
        complete = complete.assign(rank=self._ranks(complete))
        worst = self.by_level.sort_values("missing").groupby(VIEW).tail(1)
        for suffix, other, columns in [
            ("_none_hidden", complete, ["accuracy", "mean_cost", "rank"]),
            ("_most_hidden", worst, ["accuracy"]),
        ]:
            board = board.merge(other[[*VIEW, *columns]], "left", VIEW, suffixes=("", suffix))
        return _best_first(board, board["loss"])

    def board(self, dataset: str) -> pd.DataFrame:
        own = self.results.under_first_masks(self.boards)
        return own[own["dataset"] == dataset].reset_index(drop=True)

    def measure(self, mask: str) -> str:
        """Name the column that orders the overall board. Costs have no common unit across data
        sets, so among several they can only be ranked."""
        datasets = self.results.datasets_under(mask)
        if self.priced.isdisjoint(datasets):
            return "accuracy"
        return "mean_cost" if len(datasets) == 1 else "rank"

    def overall(self, mask: str) -> pd.DataFrame:
        """Average a mask's boards over its data sets. Sizes vary too widely, and take medians."""
        groups = self.boards[self.boards["mask"] == mask].groupby("model")
        board = groups.mean(numeric_only=True).reindex(self.models)
        board[["n_rules", "n_conditions"]] = groups[["n_rules", "n_conditions"]].median()
        if len(self.results.datasets_under(mask)) > 1:
            board[["accuracy_margin", "mean_cost_margin"]] = float("nan")
        board = board.reset_index()
        return _best_first(board, board["rank" if self.measure(mask) == "rank" else "loss"])

    def recommended(self, dataset: str) -> Pick:
        """Give the model that the study refitted, or the leader if only baselines ran."""
        choice = self.results.facts[dataset]["recommended"]
        method = choice["method"] if choice else self.board(dataset)["model"].iloc[0]
        if method != GRID:
            return Pick(method, dataset, method)
        k, strategy = choice["settings"]["n_clusters"], choice["settings"]["strategy"]
        return Pick(f"{strategy} cra at k={k}", dataset, GRID, k, strategy)

    def leaders(self, board: pd.DataFrame) -> pd.DataFrame:
        return board[board["model"].isin(self.ranked)]

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Test every pair of ranked models. A data set's pairs are one family for Holm, since
        which of them holds the leader is not known beforehand."""
        rows: list[dict[str, Any]] = []
        own = self.results.under_first_masks(self.splits)
        for dataset in self.results.datasets:
            losses = own[own["dataset"] == dataset].pivot(index=SPLIT, columns="model")["loss"]
            ratio = self.results.test_to_train(dataset)
            for better, worse in combinations(self.leaders(self.board(dataset))["model"], 2):
                leads = losses[worse].to_numpy() - losses[better].to_numpy()
                test = statistics.corrected_t_test(leads, ratio)._asdict()
                pair = {"dataset": dataset, "better": better, "worse": worse}
                rows.append(pair | {"lead": leads.mean()} | test)
        tests = pd.DataFrame(rows, columns=["dataset", "better", "worse", "lead", "t", "df", "p"])
        return tests.assign(p_holm=tests.groupby("dataset")["p"].transform(statistics.holm))

    def _picks(self) -> Iterator[Pick]:
        results = self.results
        clustered = [k for k in results.config["k"] if k > 1]
        judged = self._judged(results.under_first_masks(results.metrics))
        grid = judged[(judged["k"] > 1) & (judged["strategy"] == "ordered")]
        losses = grid.groupby(["dataset", "k"])["loss"].mean()
        for method in (method["name"] for method in results.config["methods"]):
            for dataset in results.datasets:
                if method != GRID:
                    yield Pick(method, dataset, method)
                    continue
                if clustered:
                    k = int(losses[dataset].idxmin())
                    name = HINDSIGHT if len(clustered) > 1 else f"cra at k={k}*"
                    yield Pick(name, dataset, GRID, k, "ordered")
                if 1 in results.config["k"]:
                    yield Pick(STRICT, dataset, GRID, 1, "ordered")

    def _judged(self, cells: pd.DataFrame) -> pd.DataFrame:
        highest = cells.groupby("mask")["missing"].transform("max")
        return cells[(cells["missing"] > 0) | (highest == 0)]

    def _summarize(self, splits: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """Average over the splits, and add the intervals' half-widths."""
        groups = splits.groupby(keys, sort=False)
        means = groups[AVERAGED].mean()
        ratio = {dataset: self.results.test_to_train(dataset) for dataset in self.results.datasets}
        for column in ("accuracy", "mean_cost"):
            means[f"{column}_margin"] = [
                statistics.corrected_margin(scores, ratio[str(dataset)])
                for (dataset, *_), scores in groups[column]
            ]
        return means.reset_index()

    def _ranks(self, board: pd.DataFrame) -> "pd.Series[float]":
        groups = self.leaders(board).groupby(["dataset", "mask"])
        return groups["loss"].transform(statistics.ranks)


def select(frame: pd.DataFrame, picks: list[Pick]) -> pd.DataFrame:
    """Keep the rows that some picks stand for, and name their model."""
    return pd.DataFrame(picks).merge(frame, on=["dataset", "method", "k", "strategy"])


def _best_first(board: pd.DataFrame, loss: "pd.Series[float]") -> pd.DataFrame:
    """Sort by loss; of equals, the smallest readable model comes first."""
    keys = pd.DataFrame({"loss": loss.round(statistics.DIGITS), "size": board["n_conditions"]})
    return board.loc[keys.sort_values(["loss", "size"]).index].reset_index(drop=True)
