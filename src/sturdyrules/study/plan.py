"""What a config asks for: the methods to run on each data set, their code and their resources."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sturdyrules.registry import LEARNERS
from sturdyrules.study.config import BASELINES, GRID, Config, Method
from sturdyrules.study.fetch import local_files
from sturdyrules.study.fingerprints import Wildcards, checksum, code_checksum

SPLIT_RULES = "split discretize mask cluster train merge fit fit_baseline evaluate gather".split()  # noqa: SIM905


class Plan:
    def __init__(self, config: Config, failures: Sequence[dict[str, str]] = ()) -> None:
        self.config, self.failures = config, failures  # methods to leave out, each on one data set
        self.results = Path(config.results).expanduser().as_posix()
        self.methods = {method.name: method for method in config.methods}
        self.learners = {m.name: _learner(m, config) for m in config.methods if m.learner}
        self.baselines = {m.name: m.baseline for m in config.methods if not m.learner}
        self.all_code = self.code(*self.methods)  # now, before any worker has imported it
        self.refitted = [d for d in config.datasets if {*self.models(d)} - {*self.baselines}]

    def models(self, dataset: str) -> list[str]:
        """Name a split's models: one for each method that has not failed, or each k of the grid."""
        failed = {each["method"] for each in self.failures if each["dataset"] == dataset}
        methods = [name for name in self.methods if name not in failed]
        grid = [f"k{k}" for k in self.config.k]
        return [model for name in methods for model in (grid if name == GRID else [name])]

    def method_of(self, wildcards: Wildcards) -> str | None:
        """Name the method that a job works on, if it works on only one."""
        name = wildcards.get("learner") or wildcards.get("baseline") or wildcards.get("model")
        in_grid = name or wildcards.get("k") or wildcards.get("depth")
        return name if name in self.methods else GRID if in_grid else None

    def views(self, dataset: str) -> list[tuple[str, float]]:
        """List the masks and levels under which a data set's test rows are scored."""
        masks = self.config.masks_for(dataset).items()
        return [(name, level) for name, mask in masks for level in self.config.levels(mask)]

    def code(self, *methods: str) -> str:
        """Return a checksum of some methods' code, which the stages import by name."""
        chosen = [method for method in self.config.methods if method.name in methods]
        return code_checksum(*(module for method in chosen for module in _modules(method)))

    def data(self, dataset: str) -> list[str | None]:
        return [checksum(file) for file in local_files(self.config.datasets[dataset])]

    def memory_mb(self, _: Wildcards, input: Any, attempt: int) -> int:
        """Ask for room for Python itself, and for the masked copies that boosting makes."""
        return attempt * int(1500 + 50 * input.size_mb)

    def minutes(self, wildcards: Wildcards, input: Any, attempt: int) -> int:
        wanted = 10 + input.size_mb * len(self.models(wildcards.dataset)) / 4
        return attempt * min(int(wanted), 4 * 60)  # a job that asks for more may never be started


def any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


def _learner(method: Method, config: Config) -> dict[str, Any]:
    """Describe a learner. PRISM and CRA follow the grid's settings, to be comparable."""
    shared = {"prism": {"discretizer", "n_bins"}, "cra": {"discretizer", "n_bins", "metric"}}
    inherited = config.cra.model_dump(include=shared.get(str(method.learner), set()))
    return {"learner": method.learner, "settings": inherited | method.settings}


def _modules(method: Method) -> list[str]:
    """Name a method's module, and those of the estimators nested in its settings."""
    ours = method.learner and f"sturdyrules.{LEARNERS[method.learner].estimator}"
    text = json.dumps(method.settings, default=str, ensure_ascii=False)
    paths = [ours or BASELINES.get(method.use, method.use), *re.findall(r'"use": "(.*?)"', text)]
    return [path.rpartition(".")[0] for path in paths]
