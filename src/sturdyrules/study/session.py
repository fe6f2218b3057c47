"""One run of the workflow: running each job's stage, and what happens before and after them."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from snakemake.io import ancient
from snakemake.logging import logger

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.files import SCRATCH_PREFIX
from sturdyrules.study import nested
from sturdyrules.study.config import parse_config
from sturdyrules.study.fetch import companions, locate
from sturdyrules.study.fingerprints import Fingerprints, Wildcards
from sturdyrules.study.home import bundled_tables
from sturdyrules.study.imports import digest
from sturdyrules.study.overrides import type_settings
from sturdyrules.study.plan import SPLIT_RULES, Plan
from sturdyrules.study.workers import StageError, Workers, collect_garbage_seldom

SUBMIT_HOST_CORES = 2
NO_RATE_LIMIT = 100_000  # jobs a second, as the default profile has it


class Study:
    """`workflow`, `rules` and `checkpoints` are the Snakefile's objects of those names."""

    def __init__(self, config: Mapping[str, Any], workflow: Any, rules: Any, checkpoints: Any):
        collect_garbage_seldom()
        sys.path.append(str(Path.cwd()))  # where a user's own classifiers are
        self._workflow, self._rules, self._checkpoints = workflow, rules, checkpoints
        self._nested = nested.instructions()
        config = type_settings(config) if "methods" in workflow.config_settings.config else config
        self.given, failures = self._nested or (dict(config), ())
        try:
            self.plan = Plan(parse_config(self.given), failures)
            self.fingerprints = Fingerprints(rules, self.plan.results)
        except (InputError, OSError) as error:
            raise SystemExit(f"error: {error}") from None
        self._results = Path(self.plan.results)
        self._workers = Workers(self._cores)
        self._our_rules: set[str] = set()
        self._findings: list[str] = []

    def _cores(self) -> int:
        if not self._workflow.is_main_process:
            return 1
        return SUBMIT_HOST_CORES if self._workflow.non_local_exec else self._workflow.cores

    # Inputs and params that depend on more than the config

    def rerun_if_changed(self, rule: str) -> Callable[[Wildcards], Any]:
        """Return an input function that makes a rule's job run unless its outputs are valid."""
        self._our_rules.add(rule)

        def signal(wildcards: Wildcards) -> Any:
            if not self._workflow.is_main_process or (self._nested and rule == "download"):
                return ancient(self.fingerprints.signal)  # the main run has decided already
            if not self.fingerprints.jobs:
                self._prepare()
            return self.fingerprints.signal_for(rule, wildcards)

        return signal

    def _prepare(self) -> None:
        """Do what needs the run's settings, which Snakemake lacks while it parses the rules."""
        self._started_with = self._fingerprint()  # now, so that an edit during the run is noticed
        if not (scheduling := self._workflow.scheduling_settings):
            return
        # Under any rate limit, each finished job starts a chain of timers in the scheduler, and
        # these soon fill a core. The settings take None, but the command line cannot say it.
        limit = scheduling.max_jobs_per_timespan
        if limit and limit.max_jobs / limit.timespan >= NO_RATE_LIMIT:
            scheduling.max_jobs_per_timespan = None
        if self._nested:
            self.fingerprints.renewed = True  # by the outer run, for all that it starts
        elif not self._workflow.dryrun:
            self.fingerprints.renew_signal()

    def sources_from_rules(self, wildcards: Wildcards) -> list[str]:
        """List the files of a data set that another rule makes. All others must exist."""
        files = self._local_files(dataset := wildcards["dataset"])
        for path in files:
            if not (path.is_file() or self._is_made(path)):
                hint = f", nor a bundled table. {did_you_mean(path, bundled_tables())}"
                problem = f'there is no file "{path}"{"" if path.suffix else hint}'
                raise SystemExit(f'error: data set "{dataset}": {problem}')
        return [str(path) for path in files if self._is_made(path)]

    def source_checksums(self, wildcards: Wildcards) -> list[str]:
        """Stand for its other files by their content. As inputs, their dates would count too."""
        sources = self._local_files(wildcards["dataset"])
        files = [path for path in sources if not self._is_made(path)]
        files += [companion for path in sources for companion in companions(path)]
        return [self.fingerprints.checksum(str(path)) for path in files]

    def gathered_scores(self, _: Wildcards) -> list[str]:
        """List the file of scores of each split. On a cluster, `run_slice` makes them."""
        name = "slice.jsonl" if self._workflow.non_local_exec else "all.jsonl"
        files = []
        for dataset in self.plan.config.datasets:
            splits = self.plan.config.splits_for(dataset)
            if splits is None:
                # Snakemake reads the signal's date before it meets the jobs after a checkpoint.
                if self._workflow.is_main_process and not self.fingerprints.renewed:
                    self.fingerprints.renew_signal()
                (listing,) = self._checkpoints.name_splits.get(dataset=dataset).output
                splits = json.loads(Path(listing).read_bytes())
            files += [f"{self.plan.results}/{dataset}/seed{split}/{name}" for split in splits]
        return files

    def unless_finished(self, target: str) -> Callable[[Wildcards], str]:
        """Return an input function that asks for `target`, unless the whole study is valid.

        Snakemake takes seconds to build the graph of thousands of jobs. That is spared when it
        could only find that there is nothing to do, which we cannot tell for a user's own rules.
        """

        def needed(_: Wildcards) -> str:
            workflow, asked = self._workflow, self._workflow.dag_settings
            finished = (
                workflow.execution_settings  # and not drawing the graph, say
                and not (asked.forceall or asked.forcerun or "--report-after-run" in sys.argv)
                and all(rule.name in self._our_rules or rule.norun for rule in workflow.rules)
                and self.fingerprints.study_is_valid(self._fingerprint())
            )
            return self.fingerprints.signal if finished else target

        return needed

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

    def _is_made(self, path: Path) -> bool:
        return any(rule.is_producer(str(path)) for rule in self._workflow.rules)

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
            if stage in ("summarize", "report"):
                self._check_cluster_jobs("run_slice" if stage == "summarize" else "refit")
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

    def _check_cluster_jobs(self, rule: str) -> None:
        """Refuse mixed results: a cluster job reads the config and the code when it starts."""
        jobs = [job for job in self.fingerprints.jobs if job[0] == rule]
        if self._workflow.non_local_exec and not all(self.fingerprints.is_valid(*j) for j in jobs):
            raise StageError("the config or the code changed during the run; run it again")

    def after_summary(self, metrics: str) -> None:
        """Remove the final models and the report of other scores. This run may not replace them."""
        final = [("refit", {"dataset": name}) for name in self.plan.config.datasets]
        for rule, wildcards in [*final, ("report", {})]:
            if not self.fingerprints.is_valid(rule, wildcards):
                self.fingerprints.discard(rule, wildcards)
        self._findings.append(f"{metrics:32} every score")

    def after_report(self, page: str) -> None:
        """Say where to look, and note that the whole study is finished."""
        for name in self.plan.refitted[:1]:
            self._findings.append(f"{f'{self.plan.results}/{name}/rules.txt':32} a final model")
        self._findings.append(f"{page:32} the report")
        if self._workflow.is_main_process and not self._workflow.dag_settings.allowed_rules:
            self.fingerprints.record_study(self._started_with)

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
            self._claim()
            for pattern in (f"**/{SCRATCH_PREFIX}*", ".fingerprints/*.failed"):
                for leftover in self._results.glob(pattern):
                    leftover.unlink()
        except StageError as error:
            raise SystemExit(f"error: {error}") from None
        except OSError as error:
            raise SystemExit(f"error: cannot write to {self._results}: {error}") from None

    def finish(self) -> None:
        """Show what the run found, and where to look."""
        print("", *self._findings, "", sep="\n")

    def fail(self) -> None:
        """Say why jobs failed. With --keep-going, report on the methods that did not."""
        files = [] if self._nested else sorted(self.fingerprints.records.glob("*.failed"))
        failures = [json.loads(file.read_bytes()) for file in files]
        if self._workflow.non_local_exec:
            for failure in {failure["error"]: failure for failure in failures}.values():
                _show(failure)
        absent = {(f["dataset"], f["method"]): f["error"] for f in failures if f["method"]}
        if absent and self._workflow.execution_settings.keep_going:
            left_out = [
                {"dataset": d, "method": m, "error": absent[d, m]} for d, m in sorted(absent)
            ]
            rules = ["name_splits", *SPLIT_RULES, "summarize", "refit", "report", "all"]
            done = nested.run_nested(self.given, self._cores(), rules, [], left_out)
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

    def _claim(self) -> None:
        """Lock the results folder, unless it holds someone else's files under our names."""
        record = Path(self._rules.summarize.output.record)
        ours = record.is_file() and b'"sturdyrules"' in record.read_bytes()
        if not (ours or self.fingerprints.records.exists()):
            for file in map(Path, [*self._rules.summarize.output, *self._rules.report.output]):
                if file.exists():
                    raise StageError(f'{file} would be overwritten; move it, or set "results"')
        self.fingerprints.records.mkdir(parents=True, exist_ok=True)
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
