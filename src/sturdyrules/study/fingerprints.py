"""Deciding which cached files are still valid, by fingerprint and not by modification time.

A job's fingerprint is a checksum of its rule's text, its stage's code, its params and the content
of its inputs. A finished job leaves a record of that and of its outputs' checksums. The outputs
are valid for as long as both still match.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from snakemake.io import ancient

from sturdyrules.files import file_checksum, write_text
from sturdyrules.study.home import HOME
from sturdyrules.study.imports import code_checksum, digest

Wildcards = Any  # Snakemake's, or a dictionary of them


class Fingerprints:
    """The records of one results folder.

    `rules` is the Snakefile's object of that name. `signal` is a scratch file that every job has
    as its first input, by which we tell Snakemake to run the job again.
    """

    def __init__(self, rules: Any, folder: str, signal: str, *, deciding: bool) -> None:
        self._rules, self._folder, self._signal = rules, folder, signal
        self._deciding = deciding  # False in a process that Snakemake started for one job
        self._checksums: dict[tuple[Any, ...], str] = {}
        self._renewed = not deciding and Path(signal).exists()
        self._jobs: list[tuple[str, Wildcards]] = []  # all that Snakemake has asked about
        if not Path(signal).exists():
            self.renew_signal()

    def rerun_if_changed(self, rule: str) -> Callable[[Wildcards], Any]:
        """Return an input function that makes a rule's job run unless its outputs are valid."""

        def signal(wildcards: Wildcards) -> Any:
            self._jobs.append((rule, wildcards))
            if not self._deciding or self.is_valid(rule, wildcards):
                return ancient(self._signal)
            outputs = [Path(name) for name in self._files(rule, "output", wildcards)]
            if times := [output.stat().st_mtime for output in outputs if output.exists()]:
                self.renew_signal()
                if min(times) > Path(self._signal).stat().st_mtime:
                    raise SystemExit(f"error: {outputs[0]} is dated in the future; delete it")
            return self._signal

        return signal

    def renew_signal(self) -> None:
        """Make the signal newer than every existing output, once in a run."""
        if not self._renewed:
            Path(self._signal).parent.mkdir(parents=True, exist_ok=True)
            write_text(self._signal, uuid4().hex)  # Snakemake ignores a new file with old content
            self._renewed = True

    def is_valid(self, rule: str, wildcards: Wildcards) -> bool:
        fingerprint, written = self._read(rule, wildcards)
        outputs = map(self._relative, self._files(rule, "output", wildcards))
        return (
            all(output in written for output in outputs)
            and fingerprint == self.fingerprint(rule, wildcards)
            and self._intact(written)
        )

    def fingerprint(self, rule: str, wildcards: Wildcards) -> str:
        params = getattr(self._rules, rule).params
        values = [value(wildcards) if callable(value) else value for value in params]
        inputs = [self.checksum(path) for path in self._files(rule, "input", wildcards)]
        code = code_checksum(f"sturdyrules.study.stages.{rule}")
        return digest([rule_checksum(rule), code, values, inputs])

    def record(self, rule: str, wildcards: Wildcards, fingerprint: str, more: list[str]) -> None:
        """Note a finished job, with any files that it wrote besides its rule's outputs."""
        files = [*self._files(rule, "output", wildcards), *more]
        written = {self._relative(file): self.checksum(file) for file in files}
        self.discard(rule, wildcards, keep=written)
        self.write(rule, wildcards, [fingerprint, written])

    def record_study(self, fingerprint: str) -> None:
        """Note a finished study as if it were one job, which wrote the files of all its jobs."""
        written = [self._read(*job)[1] for job in self._jobs]
        self.write("study", {}, [fingerprint, {k: v for each in written for k, v in each.items()}])

    def study_is_valid(self, fingerprint: str) -> bool:
        recorded, written = self._read("study", {})
        return recorded == fingerprint and self._intact(written)

    def write(self, rule: str, wildcards: Wildcards, content: Any, suffix: str = ".json") -> None:
        path = self.path(rule, wildcards, suffix)
        path.parent.mkdir(exist_ok=True)
        write_text(path, json.dumps(content))

    def discard(self, rule: str, wildcards: Wildcards, keep: Iterable[str] = ()) -> None:
        """Remove the files that a job last wrote, unless someone has changed them since."""
        _, written = self._read(rule, wildcards)
        for name in written.keys() - keep:
            path = Path(self._folder, name)
            if not name.startswith("..") and self.checksum(str(path)) == written[name]:
                path.unlink(missing_ok=True)

    def path(self, rule: str, wildcards: Wildcards, suffix: str = ".json") -> Path:
        job = digest(sorted(wildcards.items()))
        return Path(f"{self._folder}/.fingerprints/{rule}-{job}{suffix}")

    def _read(self, rule: str, wildcards: Wildcards) -> tuple[str | None, dict[str, str]]:
        try:
            fingerprint, written = json.loads(self.path(rule, wildcards).read_bytes())
        except (OSError, ValueError):
            return None, {}
        return fingerprint, written

    def _intact(self, written: dict[str, str]) -> bool:
        return all(self.checksum(f"{self._folder}/{name}") == written[name] for name in written)

    def _files(self, rule: str, directive: str, wildcards: Wildcards) -> list[str]:
        """Fill in the input or output files that a rule declares, leaving out the signal."""
        values: Mapping[str, str] = dict(wildcards.items())
        files: list[str] = []
        for item in list(getattr(getattr(self._rules, rule), directive))[directive == "input" :]:
            found = item(wildcards) if callable(item) else str.format(item, **values)
            files += found if isinstance(found, list) else [found]
        return files

    def _relative(self, file: str) -> str:
        return file.removeprefix(f"{self._folder}/")

    def checksum(self, path: str) -> str:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call itself)
            key = (path, status.st_ino, status.st_size, status.st_mtime_ns)
            if key not in self._checksums:
                self._checksums[key] = file_checksum(path)
        except OSError:
            return "absent"
        return self._checksums[key]


@cache
def rule_checksum(*names: str) -> str:
    """Return a checksum of the workflow's text, leaving out all rules but those named."""
    files = [HOME / "Snakefile", *sorted(HOME.glob("workflow/rules/*.smk"))]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    rule = re.compile(r"^(?:rule|checkpoint) (\w+):.*\n(?:[ #].*\n|\n)*", re.MULTILINE)
    return digest(rule.sub(lambda match: match[0] if match[1] in names else "", text))
