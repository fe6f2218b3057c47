"""What a config asks for: the files to make, and the recipe of each stage."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.registry import LEARNERS
from sturdyrules.study.config import BASELINES, GRID, Config, Method
from sturdyrules.study.home import PACKAGE, bundled_tables
from sturdyrules.study.recipes import Recipe, file_checksum


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.results = Path(config.results).expanduser().as_posix()
        self.grid = any(method.name == GRID for method in config.methods)
        others = [method for method in config.methods if method.name != GRID]
        self.learners = {method.name: method for method in others if method.learner}
        self.baselines = {method.name: method for method in others if not method.learner}
        self.recipes: dict[str, Recipe] = {}
        self._write_recipes()

    def recipe(self, name: str) -> str:
        """Give the path of a recipe, whose name may hold wildcards."""
        return self.recipes["summarize"].path.replace("summarize.json", f"{name}.json")

    @property
    def wildcards(self) -> dict[str, str]:
        """Give each wildcard's pattern."""
        return {
            "dataset": _any_of(self.config.datasets),
            "seed": r"\d+(?:\.\d+)?",
            "k": r"\d+",
            "learner": _any_of(self.learners),
            "baseline": _any_of(self.baselines),
            "model": r"k\d+|" + _any_of([*self.learners, *self.baselines]),
            "mask": _any_of(self.config.masks),
            "missing": r"[\d.e-]+",
        }

    def folder(self, dataset: str, seed: str) -> str:
        return f"{self.results}/{dataset}/seed{seed}"

    @property
    def refitted(self) -> list[str]:
        """List the data sets that get a final model: all, unless only baselines are run."""
        return list(self.config.datasets) if self.grid or self.learners else []

    def scores(self, by_slice: bool) -> list[str]:
        splits = product(self.config.datasets, self.config.splits)
        return [f"{self.folder(*split)}/{'slice' if by_slice else 'all'}.jsonl" for split in splits]

    def cells(self, dataset: str, seed: str) -> Iterator[str]:
        """List the files of scores that one split of one data set yields."""
        folder = self.folder(dataset, seed)
        views = [
            f"{name}_{level}"
            for name, mask in self.config.masks_for(dataset).items()
            for level in self.config.levels(mask)
        ]
        for method in self.config.methods:
            if method.name == GRID:
                yield from (f"{folder}/k{k}/{view}.jsonl" for k in self.config.k for view in views)
            else:
                yield from (f"{folder}/{method.name}/{view}.jsonl" for view in [*views, "columns"])

    def model(self, wildcards: Any) -> str:
        file = "baseline.pickle" if wildcards.model in self.baselines else "model.json"
        return f"{self.folder(wildcards.dataset, wildcards.seed)}/{wildcards.model}/{file}"

    def hierarchy(self, wildcards: Any) -> str:
        """Name the clustering that serves a k. Few depths exist, so that most k share one."""
        depth = max(16, 1 << (int(wildcards.k) - 1).bit_length())
        return f"{self.folder(wildcards.dataset, wildcards.seed)}/clusters{depth}.npz"

    def memory_mb(self, table_mb: float, attempt: int) -> int:
        """Ask a cluster for room: Python itself, and the masked copies that boosting makes."""
        return attempt * int(1500 + 50 * table_mb)

    def minutes(self, table_mb: float, attempt: int) -> int:
        n_models = len(self.learners) + len(self.baselines) + self.grid * len(self.config.k)
        return attempt * int(10 + table_mb * n_models / 4)

    def slice_recipes(self, dataset: str) -> list[str]:
        """List the recipes that the work on one split of a data set follows."""
        others = {f"evaluate/{name}" for name in self.config.datasets if name != dataset}
        outside = ("download", "summarize", "refit", "report", "papers")
        return [
            recipe.path
            for name, recipe in self.recipes.items()
            if recipe.stage not in outside and name not in others
        ]

    def _write_recipes(self) -> None:
        config, cra, add = self.config, self.config.cra, self._add
        for name, dataset in config.datasets.items():
            sources = [_locate(source, name) for source in dataset.source]
            add(f"download/{name}", dataset.loading, data=_checksums(sources))
            # Not in the recipe: a bundled table's path changes when the project is moved.
            self.recipes[f"download/{name}"].settings |= {"source": sources}
            add(f"evaluate/{name}", dataset.pricing)
        add("split", config.split.settings)
        add("discretize", cra.model_dump(exclude={"metric"}))
        add("cluster", {"metric": cra.metric})
        for stage in ("train", "merge", "lose_columns", "run_slice"):
            add(stage, {})
        assets = sorted((PACKAGE / "study" / "report").rglob("*.*"))
        assets = [path for path in assets if path.suffix in (".html", ".css", ".toml")]
        add("report", {}, data=[file_checksum(path) for path in assets])
        for name, mask in config.masks.items():
            add(f"mask/{name}", mask.model_dump(exclude={"shares", "datasets"}))
        methods = {m.name: self._learner(m) for m in config.methods if m.learner}
        for name in self.learners:
            add(f"fit/{name}", methods[name], _modules([methods[name]]))
        for name, method in self.baselines.items():
            path = BASELINES.get(method.use, method.use)
            settings = {"estimator": path, "settings": method.settings, "impute": method.impute}
            add(f"fit_baseline/{name}", settings, [path.rpartition(".")[0]])
        add("refit", {"methods": methods}, _modules(methods.values()))
        add("gather", {}, data=config.model_dump(include={"methods", "k", "missing", "masks"}))
        add("summarize", {"config": config.model_dump()})
        for paper in ("mcpar", "prodtu"):
            add(f"papers/{paper}", {}, [f"sturdyrules.study.papers.{paper}"])

    def _add(
        self, name: str, settings: dict[str, Any], modules: Iterable[str] = (), data: Any = None
    ) -> None:
        self.recipes[name] = Recipe(Path(self.results), name, settings, modules, data)

    def _learner(self, method: Method) -> dict[str, Any]:
        """Describe a learner. PRISM and CRA follow the grid's settings, to be comparable."""
        shared = {"prism": {"discretizer", "n_bins"}, "cra": {"discretizer", "n_bins", "metric"}}
        inherited = self.config.cra.model_dump(include=shared.get(str(method.learner), set()))
        return {"learner": method.learner, "settings": inherited | method.settings}


def _modules(methods: Iterable[dict[str, Any]]) -> list[str]:
    return [f"sturdyrules.{LEARNERS[m['learner']].estimator.rpartition('.')[0]}" for m in methods]


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


def _locate(source: str, dataset: str) -> str:
    """Turn a bundled name into its path, and make sure that a local file is there."""
    bundled = bundled_tables()
    if "://" in source:
        return source
    if (path := Path(source).expanduser()).is_file():
        return str(path)
    if source in bundled:
        return str(bundled[source])
    hint = "" if path.suffix else f", nor a bundled table. {did_you_mean(source, bundled)}"
    raise InputError(f'data set "{dataset}": there is no file "{source}"{hint}')


def _checksums(sources: list[str]) -> list[str]:
    files = [Path(source) for source in sources if "://" not in source]
    files += [path.with_suffix(".names") for path in files]
    return [file_checksum(path) for path in files if path.is_file()]
