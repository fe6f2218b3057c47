"""What a config asks for: the files that rules take, their params, and their resources."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from sturdyrules.registry import LEARNERS
from sturdyrules.study.config import BASELINES, GRID, Config, Method
from sturdyrules.study.fingerprints import Wildcards
from sturdyrules.study.imports import code_checksum, rule_checksum

# The rules that work on one split. On a cluster, `run_slice` runs them all inside one job.
SPLIT_RULES = (
    *("split", "discretize", "mask", "cluster", "train", "merge", "fit", "fit_baseline"),
    *("evaluate", "lose_columns", "gather"),
)
MAX_MINUTES = 4 * 60  # for a first attempt; a job that asks for more may never be started


class Plan:
    def __init__(self, config: Config, failures: Iterable[dict[str, str]] = ()) -> None:
        self.config = config
        self.failures = list(failures)  # the methods to leave out, each on one data set
        self.results = Path(config.results).expanduser().as_posix()
        self.methods = {method.name: method for method in config.methods}
        self._modules = {m.name: _modules(m) for m in [Method(name=GRID), *config.methods]}
        others = [method for method in config.methods if method.name != GRID]
        self.learners = [method.name for method in others if method.learner]
        self.baselines = [method.name for method in others if not method.learner]

    @property
    def wildcard_patterns(self) -> dict[str, str]:
        return {
            "dataset": _any_of(self.config.datasets),
            "seed": r"\d+(?:\.\d+)?",
            "k": r"\d+",
            "depth": r"\d+",
            "learner": _any_of(self.learners),
            "baseline": _any_of(self.baselines),
            "model": r"k\d+|" + _any_of([*self.learners, *self.baselines]),
            "mask": _any_of(self.config.masks),
            "missing": r"[\d.e-]+",
        }

    def methods_for(self, dataset: str) -> list[Method]:
        failed = {each["method"] for each in self.failures if each["dataset"] == dataset}
        return [method for method in self.config.methods if method.name not in failed]

    def method_of(self, wildcards: Wildcards) -> str | None:
        """Name the method that a job works on, if it works on only one."""
        name = wildcards.get("learner") or wildcards.get("baseline") or wildcards.get("model")
        if name in self.methods:
            return name
        return GRID if name or wildcards.get("k") or wildcards.get("depth") else None

    @property
    def refitted(self) -> list[str]:
        """List the data sets that get a final model: those with any learner of ours."""
        datasets = self.config.datasets
        return [name for name in datasets if any(m.learner for m in self.methods_for(name))]

    # Files

    def folder(self, wildcards: Wildcards) -> str:
        return f"{self.results}/{wildcards.dataset}/seed{wildcards.seed}"

    def hierarchy(self, wildcards: Wildcards) -> str:
        """Name the clustering that serves a k. Few depths exist, so that most k share one."""
        depth = max(16, 1 << (int(wildcards.k) - 1).bit_length())
        return f"{self.folder(wildcards)}/clusters{depth}.npz"

    def model(self, wildcards: Wildcards) -> str:
        file = "baseline.pickle" if wildcards.model in self.baselines else "model.json"
        return f"{self.folder(wildcards)}/{wildcards.model}/{file}"

    def timing(self, wildcards: Wildcards) -> str | list[str]:
        """Name the file of a model's fit time. The grid, which is fitted in stages, has none."""
        in_grid = wildcards.model not in self.methods
        return [] if in_grid else f"{self.folder(wildcards)}/{wildcards.model}/timing.json"

    def masked(self, wildcards: Wildcards) -> list[str]:
        folder, views = self.folder(wildcards), self.views(wildcards)
        return [f"{folder}/masked/{mask}_{level}.arrow" for mask, level in views]

    def scores(self, wildcards: Wildcards) -> list[str]:
        """List the files of scores that one split yields."""
        names = []
        for method in self.methods_for(wildcards.dataset):
            if method.name == GRID:
                names += [f"k{k}/scores" for k in self.config.k]
            else:
                names += [f"{method.name}/scores", f"{method.name}/columns"]
        return [f"{self.folder(wildcards)}/{name}.jsonl" for name in names]

    # Params

    def views(self, wildcards: Wildcards) -> list[tuple[str, float]]:
        """List the masks and levels under which a data set's test rows are scored."""
        masks = self.config.masks_for(wildcards.dataset).items()
        return [(name, level) for name, mask in masks for level in self.config.levels(mask)]

    def mask(self, wildcards: Wildcards) -> dict[str, Any]:
        return self.config.masks[wildcards.mask].model_dump(exclude={"shares", "datasets"})

    def pricing(self, wildcards: Wildcards) -> dict[str, Any]:
        return self.config.datasets[wildcards.dataset].pricing

    def learner(self, name: str) -> dict[str, Any]:
        """Describe a learner. PRISM and CRA follow the grid's settings, to be comparable."""
        method = self.methods[name]
        shared = {"prism": {"discretizer", "n_bins"}, "cra": {"discretizer", "n_bins", "metric"}}
        inherited = self.config.cra.model_dump(include=shared.get(str(method.learner), set()))
        return {"learner": method.learner, "settings": inherited | method.settings}

    def final_methods(self, _: Wildcards) -> dict[str, Any]:
        return {name: self.learner(name) for name, m in self.methods.items() if m.learner}

    def method_code(self, wildcards: Wildcards) -> str:
        """Return a checksum of the code of a job's method, which its stage imports by name."""
        name = str(self.method_of(wildcards))
        return code_checksum(*self._modules.get(name, ()))

    def learners_code(self, _: Wildcards) -> str:
        return code_checksum(*(self._modules[m.name][0] for m in self.config.methods if m.learner))

    def slice_settings(self, wildcards: Wildcards) -> list[Any]:
        """Describe all that the work on one split depends on, besides its table."""
        return [
            self.config.model_dump(exclude={"datasets", "seeds", "results"}),
            self.config.datasets[wildcards.dataset].model_dump(),
            self._code_of(SPLIT_RULES),
        ]

    def study_settings(self) -> list[Any]:
        """Describe all that the whole study depends on, besides its data."""
        rules = ("download", "name_splits", *SPLIT_RULES, "summarize", "refit", "report")
        return [self.config.model_dump(), self.failures, self._code_of(rules)]

    def _code_of(self, rules: Sequence[str]) -> list[str]:
        stages = [f"sturdyrules.study.stages.{rule}" for rule in rules]
        methods = [module for modules in self._modules.values() for module in modules]
        return [
            code_checksum(*stages, *methods, "sturdyrules.study.session"),
            rule_checksum(*rules),
        ]

    # Resources on a cluster. A second attempt asks for twice as much.

    def memory_mb(self, table_mb: float, attempt: int) -> int:
        """Ask for room for Python itself, and for the masked copies that boosting makes."""
        return attempt * int(1500 + 50 * table_mb)

    def minutes(self, table_mb: float, attempt: int) -> int:
        n_models = sum(len(self.config.k) if name == GRID else 1 for name in self.methods)
        return attempt * min(int(10 + table_mb * n_models / 4), MAX_MINUTES)


def _modules(method: Method) -> list[str]:
    """Name a method's module, and those of the estimators nested in its settings."""
    ours = method.learner and f"sturdyrules.{LEARNERS[method.learner].estimator}"
    paths = [ours or BASELINES.get(method.use, method.use), *_nested_paths(method.settings)]
    return [path.rpartition(".")[0] for path in paths]


def _nested_paths(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from [str(value["use"])] if "." in str(value.get("use")) else []
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _nested_paths(item)


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"
