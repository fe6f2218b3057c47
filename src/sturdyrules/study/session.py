"""One run of the workflow: choosing its jobs, running their stages, and what comes around them."""

import json
import os
import pickle
import sys
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from snakemake.io import ancient
from snakemake.logging import logger

from sturdyrules.errors import InputError
from sturdyrules.files import SCRATCH_PREFIX, write_text
from sturdyrules.study.config import parse_config
from sturdyrules.study.fetch import local_sources
from sturdyrules.study.fingerprints import RULES, Job, Wildcards, changed, scanned
from sturdyrules.study.plan import SPLIT_RULES, Plan
from sturdyrules.study.stages.run_slice import NESTED, run_nested
from sturdyrules.study.workers import call_stage

# Every job's first input. Snakemake runs a job again if this folder is newer than its outputs,
# unless it is marked ancient, as it is for the jobs that are valid.
SIGNAL = Path(".snakemake/sturdyrules")
_renew_signal = partial(write_text, SIGNAL / "renewed", "")  # a new file dates the folder


class Study:
    def __init__(self, config: dict[str, Any], workflow: Any, rules: Any, checkpoints: Any):
        sys.path.append(str(Path.cwd()))  # where a user's own classifiers are
        self._workflow, self._rules, self._checkpoints = workflow, rules, checkpoints
        self._nested = NESTED in os.environ and pickle.load(sys.stdin.buffer)
        arguments = workflow.config_settings.config_args
        try:
            self.plan = self._nested or Plan(parse_config(config, arguments))
        except InputError as error:
            raise SystemExit(f"error: {error}") from None
        self._records = Path(self.plan.results, ".fingerprints")
        self._jobs: dict[str, Job] = {}  # by output: all that Snakemake has asked about
        self.findings: list[str] = []
        self._causes: set[str] = set()
        SIGNAL.mkdir(parents=True, exist_ok=True)

    def _job(self, rule: str, wildcards: Wildcards) -> Job:
        return Job(rule, getattr(self._rules, rule), wildcards, self._records)

    def rerun_if_changed(self, rule: str, wildcards: Wildcards) -> Any:
        """Return a job's first input, which makes it run unless its outputs are valid."""
        if not self._jobs and self._workflow.scheduling_settings and not self._workflow.dryrun:
            self._prepare()
        job = self._job(rule, wildcards)
        self._jobs |= dict.fromkeys(job.outputs, job)
        if job.is_valid():
            return ancient(SIGNAL)
        date = min(map(os.path.getmtime, filter(os.path.exists, job.outputs)), default=0)
        if date >= SIGNAL.stat().st_mtime:
            _renew_signal()
        if date >= SIGNAL.stat().st_mtime:
            raise SystemExit(f"error: results such as {job.outputs[0]} are dated in the future")
        return SIGNAL

    def _prepare(self) -> None:
        """Do what needs the run's settings, which Snakemake lacks while it parses the rules."""
        scheduling, asked = self._workflow.scheduling_settings, self._workflow.dag_settings
        if (limit := scheduling.max_jobs_per_timespan) and limit.max_jobs >= 100_000:
            scheduling.max_jobs_per_timespan = None  # under any limit, its timers soon fill a core
        if self._workflow.is_main_process and not self._nested:
            _renew_signal()  # before Snakemake reads its date, and while no job can be upset by it
        for rule in SPLIT_RULES if self._workflow.non_local_exec else ():
            if asked.forceall or getattr(self._rules, rule).rule.name in asked.forcerun:
                for record in chain(*map(self._records.glob, [f"{rule}-*", "run_slice-*"])):
                    record.unlink()  # the only way to force a slice, which is not given our options

    def unless_finished(self, _: Wildcards) -> Any:
        """Ask for the report, unless all is valid: a graph of thousands of jobs takes seconds."""
        workflow, asked = self._workflow, self._workflow.dag_settings
        finished = (
            workflow.execution_settings  # and not drawing the graph, say
            and not (asked.forceall or asked.forcerun or "--report-after-run" in sys.argv)
            and all(rule.name in RULES or rule.norun for rule in workflow.rules)
            and self._job("all", {}).is_valid()
        )
        return SIGNAL if finished else self._rules.report.output.page

    def sources_from_rules(self, wildcards: Wildcards) -> list[str]:
        files = local_sources(self.plan.config.datasets[wildcards["dataset"]])
        return [file for file in files if any(r.is_producer(file) for r in self._workflow.rules)]

    def gathered_scores(self, _: Wildcards) -> list[str]:
        """List the file of scores of each split. On a cluster, `run_slice` makes them."""
        name, files = "slice.jsonl" if self._workflow.non_local_exec else "all.jsonl", []
        for dataset in self.plan.config.datasets:
            if (splits := self.plan.config.splits_for(dataset)) is None:
                _renew_signal()  # in a dry run too: Snakemake reads its date before it gets here
                (listing,) = self._checkpoints.name_splits.get(dataset=dataset).output
                splits = json.loads(Path(listing).read_bytes())
            files += [f"{self.plan.results}/{dataset}/seed{split}/{name}" for split in splits]
        return files

    def run_stage(self, stage: str, wildcards: Wildcards, log: Any, /, **arguments: Any) -> None:
        """Call `run` in a module of `stages`. The argument `options` holds further ones.

        It may return text to show at the end, or a list of files written besides its outputs.
        """
        job = self._job(stage, wildcards)
        note = job.record.with_suffix(".failed")  # for `fail`, which may run on another machine
        try:
            note.unlink(missing_ok=True)
            self._run(job, arguments.pop("options", {}) | arguments, str(log))
        except (InputError, OSError) as error:
            which = ", ".join(f'{name} "{value}"' for name, value in wildcards.items())
            message = f"error: {stage} failed{which and ' for '}{which}: {error}\n  Log: {log}"
            who = {"dataset": wildcards.get("dataset"), "method": self.plan.method_of(wildcards)}
            with suppress(OSError):  # the disk may be full
                write_text(note, json.dumps([message, who | {"error": str(error)}]))
            self._show(message, str(error))
            raise InputError(f"see {log}") from None

    def _run(self, job: Job, arguments: dict[str, Any], log: str) -> None:
        fingerprint, result = job.fingerprint(), self._call(job.name, arguments, log)
        if job.name == "download":
            tables = {job.wildcards.dataset: job.outputs[0]}
            self._call("check", {"config": self.plan.config, "tables": tables}, log)
        taken = {*job.inputs()} & self._jobs.keys() if job.name in ("summarize", "report") else ()
        if stale := changed(scanned) or [f for f in taken if not self._jobs[f].is_valid()]:
            raise InputError(f"{stale[0]} changed during the run, or lacks a source; run it again")
        files = job.outputs + (result if isinstance(result, list) else [])
        job.discard(keep=files)
        job.record_run(fingerprint, files)
        self.findings += [result] if isinstance(result, str) else []

    def _call(self, stage: str, arguments: dict[str, Any], log: str = "") -> Any:
        cores, settings = self._workflow.resource_settings.cores, self._workflow.execution_settings
        return call_stage(stage, arguments, log, in_process=cores == 1 and not settings.keep_going)

    def _show(self, message: str, cause: str) -> None:
        logger.error(message, extra={"repeated": cause in self._causes})
        self._causes.add(cause)

    def discard_conclusions(self) -> None:
        """Remove the final models and the report of other scores. This run may not replace them."""
        models = [self._job("refit", {"dataset": name}) for name in self.plan.config.datasets]
        for job in [*models, self._job("report", {})]:
            if not job.is_valid():
                job.discard()

    def start(self) -> None:
        """Check the config against the methods and the tables at hand, and claim the results."""
        if self._nested:
            return
        tables = {}
        for name in self.plan.config.datasets:
            if not (job := self._job("download", {"dataset": name})).inputs():
                tables[name] = job.outputs[0] if job.is_valid() else None
        try:
            self._call("check", {"config": self.plan.config, "tables": tables})
            self._claim()
        except (InputError, OSError) as error:
            raise SystemExit(f"error: {error}") from None

    def _claim(self) -> None:
        results = [*self._rules.summarize.output, *self._rules.report.output]
        run = Path(self._rules.summarize.output.record)
        ours = self._records.exists() or (run.exists() and b'"sturdyrules"' in run.read_bytes())
        if not ours and (file := next(filter(os.path.exists, results), None)):
            raise InputError(f'{file} would be overwritten; move it, or set "results"')
        self._records.mkdir(parents=True, exist_ok=True)
        try:  # Unlike Snakemake's lock files, this one ends with the process, even after `kill -9`.
            self._lock = FileLock(run.with_name(".lock"), blocking=False).acquire()
        except Timeout:
            raise InputError(f"another run is writing to {self.plan.results}") from None
        except (NotImplementedError, OSError):
            pass  # some cluster file systems have no locks
        for file in [*run.parent.rglob(f"{SCRATCH_PREFIX}*"), *self._records.glob("*.failed")]:
            file.unlink()

    def finish(self) -> None:
        """Show what the run found. If the study is finished, record it as one job."""
        print("", *self.findings, "", sep="\n")
        jobs, asked = {*self._jobs.values()}, self._workflow.dag_settings
        in_part = asked.allowed_rules or asked.until or asked.omit_from or asked.batch
        if not in_part and "report" in {job.name for job in jobs} and all(map(Job.is_valid, jobs)):
            study = self._job("all", {})
            study.record_run(study.fingerprint(), [f for job in jobs for f in job.last_run()[1]])

    def fail(self) -> None:
        """Say why cluster jobs failed. With --keep-going, report on the methods that did not."""
        files = [] if self._nested else sorted(self._records.glob("*.failed"))
        notes = [json.loads(file.read_bytes()) for file in files]
        for message, failure in notes:
            if failure["error"] not in self._causes:
                self._show(message, failure["error"])
        left_out = {(f["dataset"], f["method"]): f for _, f in notes if f["method"]}
        if left_out and self._workflow.execution_settings.keep_going:
            plan = Plan(self.plan.config, [left_out[key] for key in sorted(left_out)])
            cores = self._workflow.resource_settings.cores or 2
            run_nested(plan, cores, ["name_splits", "summarize", "refit", "report", "all"], [])
