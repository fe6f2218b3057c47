"""Compute the dissertation's analyses of the grid over k, and fairer ones to go beside them."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sturdyrules.evaluation import statistics
from sturdyrules.study.config import GRID
from sturdyrules.study.report import published
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.results import SPLIT

STRATEGIES = ("ordered", "unordered")
MEASURES = [*STRATEGIES, "unclassified", "n_rules", "mean_rule_length"]
DROP = [f"{who}_{what}" for who in ("prism", "cra") for what in ("best", "worst", "drop")]


class Grid:
    """Each data set is taken under its first mask. A column NAME_published holds the
    dissertation's figure for NAME, or NaN where it has none."""

    def __init__(self, comparison: Comparison) -> None:
        self.results = results = comparison.results
        self.validated = comparison.validated_cra
        self.metrics = results.under_first_masks(results.metrics)
        self.cells = self.metrics[self.metrics["method"] == GRID]
        self.datasets = [d for d in results.datasets if d in set(self.cells["dataset"].unique())]
        self._cells_by_level = self.cells.groupby(["dataset", "strategy", "missing"])
        self.ks = sorted(results.config["k"])
        self.compares = self.ks[0] == 1 and len(self.ks) > 1
        found = {dataset: published.find(results, dataset) for dataset in self.datasets}
        self.published = {dataset: figures for dataset, figures in found.items() if figures}

    def levels(self, dataset: str) -> list[float]:
        return self.results.levels[self.results.first_mask(dataset)]

    @cached_property
    def means(self) -> pd.DataFrame:
        """One row for each data set, level and k."""
        parts = []
        for dataset, cells in self.cells.groupby("dataset", sort=False):
            keys = ["missing", "k"]
            ours = cells.pivot_table("accuracy", keys, "strategy")
            ours = ours.join(cells.groupby(keys)[MEASURES[2:]].mean()).reset_index()
            if figures := self.published.get(str(dataset)):
                theirs = published.grid(figures).astype({"missing": ours["missing"].dtype})
                ours = ours.merge(theirs, "left", keys, suffixes=("", "_published"))
            parts.append(ours.assign(dataset=dataset))
        columns = [name + suffix for name in MEASURES for suffix in ("", "_published")]
        return pd.concat(parts).reindex(columns=["dataset", "missing", "k", *columns])

    @cached_property
    def drops(self) -> pd.DataFrame:
        """Tables 44 to 47: what k=1 and the best other k lose from the lowest level to the
        highest. As in the dissertation, k is picked on the test rows, at each level anew."""
        datasets = [d for d in self.datasets if self.compares and len(self.levels(d)) > 1]
        drops = pd.DataFrame(self._drop(d, strategy) for strategy in STRATEGIES for d in datasets)
        if datasets:
            by_strategy = drops.groupby("strategy")["corrected_p"]
            drops["corrected_p_holm"] = by_strategy.transform(statistics.holm)
        return drops

    @cached_property
    def gains(self) -> pd.DataFrame:
        """CRA's gain over PRISM at the highest level, as the dissertation counts it and fairly."""
        gains = pd.DataFrame(map(self._gain, self.datasets if self.compares else []))
        return gains.assign(p_holm=statistics.holm(gains["p"])) if "p" in gains else gains

    def _by_k(self, dataset: str, strategy: str, level: float, score: str) -> pd.DataFrame:
        """Give scores as splits x k."""
        cells = self._cells_by_level.get_group((dataset, strategy, level))
        return cells.pivot(index=SPLIT, columns="k", values=score)

    def _drop(self, dataset: str, strategy: str) -> dict[str, Any]:
        low, *_, high = self.levels(dataset)
        best, worst = (self._by_k(dataset, strategy, level, "accuracy") for level in (low, high))
        k_best, k_worst = _best_k(best), _best_k(worst)
        prism, cra = best[1] - worst[1], best[k_best] - worst[k_worst]
        scores = [best[1], worst[1], prism, best[k_best], worst[k_worst], cra]
        corrected = statistics.corrected_t_test(prism - cra, self.results.test_to_train(dataset))
        row = {"dataset": dataset, "strategy": strategy, "low": low, "high": high}
        row |= {name: score.mean() for name, score in zip(DROP, scores, strict=True)}
        row |= {"k_best": k_best, "k_worst": k_worst}
        row |= statistics.welch_t_test(prism, cra)._asdict()
        theirs = [float("nan")] * (len(DROP) + 3)
        if (figures := self.published.get(dataset)) and (low, high) == (0, published.LEVELS[-1]):
            theirs = [p / 100 for p in figures["drop"][strategy]] + figures["welch"][strategy]
        names = [f"{name}_published" for name in (*DROP, "t", "df", "p")]
        row |= dict(zip(names, theirs, strict=True))
        return row | {"corrected_t": corrected.t, "corrected_p": corrected.p}

    def _gain(self, dataset: str) -> dict[str, Any]:
        level = self.levels(dataset)[-1]
        strict = self._by_k(dataset, "ordered", level, "accuracy")
        fallback = self._by_k(dataset, "ordered", level, "accuracy_with_fallback")[1]
        k = _best_k(strict)
        row = {"dataset": dataset, "missing": level, "prism_strict": strict[1].mean()}
        row |= {"cra_best_k": strict[k].mean(), "best_k": k, "gain": (strict[k] - strict[1]).mean()}
        row |= self._published_gain(dataset, level)
        row["prism_with_fallback"] = fallback.mean()
        if self.validated:
            cells = self.metrics.set_index(SPLIT)
            cells = cells[(cells["dataset"] == dataset) & (cells["method"] == self.validated)]
            cells = cells[cells["missing"] == level]
            gains = cells["accuracy"] - fallback  # all NaN if the method failed on this data set
            row |= {"cra_validated": cells["accuracy"].mean(), "fair_gain": gains.mean()}
            row |= {f"k_{name}": cells["chosen_k"].agg(name) for name in ("min", "median", "max")}
            row |= statistics.corrected_t_test(gains, self.results.test_to_train(dataset))._asdict()
        return row

    def _published_gain(self, dataset: str, level: float) -> dict[str, float]:
        prism = cra = float("nan")
        if dataset in self.published and level in published.LEVELS:
            prism, *clustered = np.divide(self.published[dataset]["ordered"][int(level)], 100)
            cra = max(clustered)
        figures = {"prism_strict": prism, "cra_best_k": cra, "gain": cra - prism}
        return {f"{name}_published": figure for name, figure in figures.items()}


def _best_k(scores: pd.DataFrame) -> int:
    means = scores.drop(columns=1).mean().round(statistics.DIGITS)
    return int(means.index[int(means.argmax())])
