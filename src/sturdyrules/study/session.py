"""One run of the workflow: the object that the Snakemake rules talk to."""

import fcntl
import os
import shutil
import threading
import traceback
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from sturdyrules.errors import InputError
from sturdyrules.registry import resolve
from sturdyrules.study import speed
from sturdyrules.study.config import parse_config
from sturdyrules.study.console import Console, JobFailed
from sturdyrules.study.plan import Plan
from sturdyrules.study.recipes import Recipe
from sturdyrules.study.stages.run_slice import INSIDE


class Study(Plan):
    def __init__(self, given: Mapping[str, Any]) -> None:
        speed.prepare_process()
        self._console = Console()
        self.given = dict(given)
        try:
            super().__init__(parse_config(given))
            if not all(recipe.in_use for recipe in self.recipes.values()):
                resolve("study.checks.check_plan")(self)  # a slow import, and so only when needed
            for recipe in self.recipes.values():
                recipe.offer()
        except (InputError, OSError) as error:
            raise SystemExit(f"error: {error}") from None
        self._by_path = {recipe.path: recipe for recipe in self.recipes.values()}
        self._lock = threading.Lock()
        self._adopted = self._imported = False
        self._failures: set[str] = set()
        self._findings: list[str] = []
        self._workers: Executor | None = None

    def start(self, cores: int) -> None:
        """Claim the results folder and take over the terminal."""
        self._console.in_charge = True
        speed.spare_scheduler()
        n_splits = len(self.config.datasets) * len(self.config.splits)
        self._workers = speed.start_workers(cores, n_splits)
        try:
            Path(self.results).mkdir(parents=True, exist_ok=True)
            if INSIDE not in os.environ:
                self._claim()
                shutil.rmtree(Path(self.results, "logs"), ignore_errors=True)  # the last run's
            self._adopt()
        except OSError as error:
            raise SystemExit(f"error: cannot write to {self.results}: {error}") from None

    def run(self, wildcards: Any, recipe: str, **arguments: Any) -> None:
        """Run the stage that a recipe is for, on the files and values given."""
        chosen = self._by_path[recipe]
        try:
            self._adopt()  # under another workflow, nobody has called `start`
            work = partial(self._import(chosen).run, **arguments, **chosen.settings)
            if (
                self._workers
                and wildcards.get("baseline", wildcards.get("model")) in self.baselines
            ):
                self._workers.submit(work).result()
            elif finding := work():
                self._findings.append(finding)
        except Exception as error:
            self._report(chosen.stage, dict(wildcards), error)
            raise JobFailed(str(error)) from None

    def check_table(self, dataset: str) -> Any:
        return lambda examples: resolve("study.checks.check_table")(self, dataset, examples)

    def finish(self) -> None:
        """Show what the run found, and where to look."""
        places = {
            "report.html": "the report",
            "metrics.csv": "every score",
            f"{next(iter(self.config.datasets))}/rules.txt": "a final model; each data set has one",
        }
        paths = {Path(self.results, name): what for name, what in places.items()}
        lines = [f"{path!s:32} {what}" for path, what in paths.items() if path.exists()]
        print("", *self._findings, *lines, "", sep="\n")

    def explain_failures(self) -> None:
        """Show why cluster jobs failed: they could only write it to their logs."""
        for log in sorted(Path(self.results).glob("logs/run_slice-*.log")):
            self._show_once(log.read_text().partition("\n")[0], log)

    def _claim(self) -> None:
        # Unlike Snakemake's lock files, this one ends with the process, even after `kill -9`.
        self._claimed = os.open(Path(self.results, ".lock"), os.O_CREAT | os.O_RDWR, 0o666)
        try:
            fcntl.flock(self._claimed, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit(f"error: another run is writing to {self.results}") from None
        except OSError:
            pass  # some cluster file systems have no locks

    def _adopt(self) -> None:
        with self._lock:
            if not self._adopted:
                for recipe in self.recipes.values():
                    recipe.adopt()
                self._adopted = True

    def _import(self, recipe: Recipe) -> ModuleType:
        """Import a stage. The first job imports for all that may run beside it, because threads
        that import parts of one library at once can see it half made."""
        with self._lock:
            needed = [recipe]
            if recipe.stage != "run_slice" and not self._imported:
                needed += [r for r in self.recipes.values() if r.stage not in ("report", "papers")]
                self._imported = True
            modules = [import_module(module) for each in needed for module in each.modules]
        return modules[0]

    def _report(self, stage: str, wildcards: dict[str, str], error: Exception) -> None:
        expected = isinstance(error, InputError | OSError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        job = ", ".join(f'{name} "{value}"' for name, value in wildcards.items())
        log = Path(self.results, "logs", "-".join([stage, *wildcards.values()]) + ".log")
        message = f"{stage} failed{' for ' + job if job else ''}: {cause}"
        with suppress(OSError):  # the disk may be full
            log.parent.mkdir(exist_ok=True)
            log.write_text(f"{message}\n\n{traceback.format_exc()}")
        self._show_once(message, log)

    def _show_once(self, message: str, log: Path) -> None:
        cause = message.rpartition('": ')[2]
        if cause not in self._failures:  # jobs running side by side tend to fail alike
            self._failures.add(cause)
            self._console.error(message + (f"\n  Log: {log}" if log.exists() else ""))
