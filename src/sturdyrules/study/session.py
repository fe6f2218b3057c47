"""One run of the workflow: running each job's stage, and what happens before and after them."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from snakemake.logging import logger
from snakemake.settings.enums import RerunTrigger

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.files import SCRATCH_PREFIX
from sturdyrules.study import nested
from sturdyrules.study.config import parse_config
from sturdyrules.study.fetch import locate
from sturdyrules.study.fingerprints import Fingerprints, Wildcards
from sturdyrules.study.home import bundled_tables
from sturdyrules.study.imports import digest
from sturdyrules.study.plan import Plan
from sturdyrules.study.workers import StageError, Workers, collect_garbage_seldom

SUBMIT_HOST_CORES = 2


class Study:
    """`workflow`, `rules` and `checkpoints` are the Snakefile's objects of those names."""

    def __init__(self, config: Mapping[str, Any], workflow: Any, rules: Any, checkpoints: Any):
        collect_garbage_seldom()
        sys.path.append(str(Path.cwd()))  # where a user's own classifiers are
        self._workflow, self._checkpoints = workflow, checkpoints
        self._nested = nested.instructions()
        self.given, failures, name = self._nested or (dict(config), (), "")
        signal = f".snakemake/sturdyrules/changed{'-' + digest(name) if name else ''}"
        try:
            self.plan = Plan(parse_config(self.given), failures)
            self.fingerprints = Fingerprints(
                rules, self.plan.results, signal, deciding=workflow.is_main_process
            )
        except (InputError, OSError) as error:
            raise SystemExit(f"error: {error}") from None
        self._results = Path(self.plan.results)
        self._workers = Workers(self._cores)
        self._findings: list[str] = []

    def _cores(self) -> int:
        if not self._workflow.is_main_process:
            return 1
        return SUBMIT_HOST_CORES if self._workflow.non_local_exec else self._workflow.cores

    # Inputs and params that depend on more than the config

    def sources_from_rules(self, wildcards: Wildcards) -> list[str]:
        """List the files of a data set that another rule makes."""
        files = map(str, self._local_files(wildcards["dataset"]))
        return [f for f in files if any(rule.is_producer(f) for rule in self._workflow.rules)]

    def source_checksums(self, wildcards: Wildcards) -> list[str]:
        """Stand for its other files by their content. As inputs, their dates would count too."""
        dataset, made = wildcards["dataset"], self.sources_from_rules(wildcards)
        files = [path for path in self._local_files(dataset) if str(path) not in made]
        for path in files:
            if not path.is_file():
                hint = f", nor a bundled table. {did_you_mean(path, bundled_tables())}"
                problem = f'there is no file "{path}"{"" if path.suffix else hint}'
                raise SystemExit(f'error: data set "{dataset}": {problem}')
        files += [path.with_suffix(".names") for path in files]
        return [self.fingerprints.checksum(str(path)) for path in files]

    def gathered_scores(self, _: Wildcards) -> list[str]:
        """List the file of scores of each split. On a cluster, `run_slice` makes them."""
        name = "slice.jsonl" if self._workflow.non_local_exec else "all.jsonl"
        files = []
        for dataset in self.plan.config.datasets:
            splits = self.plan.config.splits_for(dataset)
            if splits is None:
                # Snakemake reads the signal's date before it meets the jobs after a checkpoint.
                self.fingerprints.renew_signal()
                (listing,) = self._checkpoints.name_splits.get(dataset=dataset).output
                splits = json.loads(Path(listing).read_bytes())
            files += [f"{self.plan.results}/{dataset}/seed{split}/{name}" for split in splits]
        return files

    def unless_finished(self, signal: Any, files: list[str]) -> Callable[[Wildcards], list[str]]:
        """Return an input function that adds `files` to `signal`, unless the whole study is valid.

        Snakemake takes seconds to build the graph of thousands of jobs. That is spared when it
        could only find that there is nothing to do.
        """
        return lambda wildcards: [signal(wildcards), *([] if self._is_finished else files)]

    @cached_property
    def _is_finished(self) -> bool:
        asked = self._workflow.dag_settings
        return bool(
            self._workflow.is_main_process
            and self.fingerprints.study_is_valid(self._fingerprint)
            and self._workflow.execution_settings  # and not drawing the graph, say
            and RerunTrigger.INPUT not in asked.rerun_triggers  # which would see the inputs go
            and not (asked.forceall or asked.forcetargets or asked.forcerun)
            and not any(self.sources_from_rules({"dataset": d}) for d in self.plan.config.datasets)
        )

    @cached_property
    def _fingerprint(self) -> str:
        data = [self.source_checksums({"dataset": name}) for name in self.plan.config.datasets]
        return digest([self.plan.study_settings(), data])

    def inner_run(self, cores: int) -> dict[str, Any]:
        """Say how `run_slice` is to run the workflow again."""
        keep_going = self._workflow.execution_settings.keep_going
        return {"config": self.given, "cores": cores, "keep_going": keep_going}

    def _local_files(self, dataset: str) -> list[Path]:
        given = self.plan.config.datasets[dataset]
        return [path for source in [*given.source, *given.test] if (path := locate(source))]

    # Jobs

    def run_stage(
        self,
        stage: str,
        wildcards: Any,
        input: Any,
        output: Any,
        params: Any,
        log: Any,
        **more: Any,
    ) -> None:
        """Call `run` in a module of `stages`, with a job's named inputs, outputs and params.

        The param `options` is a dictionary of further arguments. Those in `more` are outside the
        fingerprint, so they must not change the result. A stage may return text to show at the
        end of the run, or a list of the files that it wrote besides its outputs.
        """
        files = [*input.items(), *output.items()]
        arguments: dict[str, Any] = {name: _plain(paths) for name, paths in files}
        arguments |= params.items()
        arguments |= arguments.pop("options", {}) | more
        with self._explaining(stage, wildcards, log):
            fingerprint = self.fingerprints.fingerprint(stage, wildcards)
            result = self._workers.run(stage, arguments, str(log))
            written = [Path(file).as_posix() for file in result] if isinstance(result, list) else []
            self.fingerprints.record(stage, wildcards, fingerprint, written)
        if isinstance(result, str):
            self._findings.append(result)

    def check_table(self, wildcards: Wildcards, table: str, log: Any) -> None:
        """Check the config against a table that has just arrived."""
        with self._explaining("download", wildcards, log):
            tables = {wildcards.dataset: str(table)}
            self._workers.run("check", {"config": self.given, "tables": tables}, str(log))

    def record_finished(self) -> None:
        whole = self._workflow.is_main_process and not self._workflow.dag_settings.allowed_rules
        if whole and not self._is_finished:
            self.fingerprints.record_study(self._fingerprint)

    def discard_final_models(self) -> None:
        """Remove the final models that this run will not replace."""
        for dataset in self.plan.config.datasets.keys() - self.plan.refitted:
            self.fingerprints.discard("refit", {"dataset": dataset})

    @contextmanager
    def _explaining(self, stage: str, wildcards: Wildcards, log: Any) -> Iterator[None]:
        """Show why a job fails, and keep that for `fail`, which may run on another machine."""
        try:
            self.fingerprints.path(stage, wildcards, ".failed").unlink(missing_ok=True)
            yield
        except (StageError, OSError) as error:
            job = ", ".join(f'{name} "{value}"' for name, value in wildcards.items())
            failure = {
                "dataset": wildcards.get("dataset"),
                "method": self.plan.method_of(wildcards),
                "error": str(error),
                "message": f"{stage} failed{' for ' if job else ''}{job}: {error}\n  Log: {log}",
            }
            with suppress(OSError):  # the disk may be full
                self.fingerprints.write(stage, wildcards, failure, ".failed")
            _show(failure)
            raise StageError(f"see {log}") from None

    # Before and after the jobs. Snakemake calls none of these in a module.

    def start(self) -> None:
        """Check the config against the methods and the tables at hand, and claim the results."""
        if self._nested:
            return
        try:
            self._workers.run("check", {"config": self.given, "tables": self._tables_at_hand()})
            self._results.mkdir(parents=True, exist_ok=True)
            self._lock()
            for pattern in (f"**/{SCRATCH_PREFIX}*", ".fingerprints/*.failed"):
                for leftover in self._results.glob(pattern):
                    leftover.unlink()
        except StageError as error:
            raise SystemExit(f"error: {error}") from None
        except OSError as error:
            raise SystemExit(f"error: cannot write to {self._results}: {error}") from None

    def finish(self) -> None:
        """Show what the run found, and where to look."""
        places = {"report.html": "the report", "metrics.csv": "every score"}
        places |= {f"{name}/rules.txt": "a final model" for name in self.plan.refitted[:1]}
        paths = {self._results / name: what for name, what in places.items()}
        lines = [f"{path!s:32} {what}" for path, what in paths.items() if path.exists()]
        print("", *self._findings, *lines, "", sep="\n")

    def fail(self) -> None:
        """Say why jobs failed. With --keep-going, report on the methods that did not."""
        files = [] if self._nested else sorted(self._results.glob(".fingerprints/*.failed"))
        failures = [json.loads(file.read_bytes()) for file in files]
        if self._workflow.non_local_exec:
            for failure in {failure["error"]: failure for failure in failures}.values():
                _show(failure)
        absent = {(f["dataset"], f["method"]): f["error"] for f in failures if f["method"]}
        if absent and self._workflow.execution_settings.keep_going:
            left_out = [
                {"dataset": d, "method": m, "error": absent[d, m]} for d, m in sorted(absent)
            ]
            done = nested.run_nested(self.given, self._cores(), [], left_out)
            if done.returncode:
                logger.error(f"The report on the other methods failed too:\n{done.stderr}")

    def _tables_at_hand(self) -> dict[str, str | None]:
        """Map each data set that can be checked now to its cached table, or to None to read it."""
        tables: dict[str, str | None] = {}
        for name, given in self.plan.config.datasets.items():
            if self.sources_from_rules({"dataset": name}):
                continue
            if self.fingerprints.is_valid("download", {"dataset": name}):
                tables[name] = f"{self.plan.results}/{name}/table.arrow"
            elif all(map(locate, [*given.source, *given.test])):
                tables[name] = None
        return tables

    def _lock(self) -> None:
        # Unlike Snakemake's lock files, this one ends with the process, even after `kill -9`.
        self._held = FileLock(self._results / ".lock", blocking=False)
        try:
            self._held.acquire()
        except Timeout:
            raise SystemExit(f"error: another run is writing to {self._results}") from None
        except (NotImplementedError, OSError):
            pass  # some cluster file systems have no locks


def _plain(files: Any) -> str | list[str]:
    return [str(file) for file in files] if isinstance(files, list) else str(files)


def _show(failure: dict[str, Any]) -> None:
    logger.error(f"error: {failure['message']}", extra={"cause": failure["error"]})
