"""Deciding which cached files are still valid, by fingerprint and not by modification time.

A job's fingerprint is a checksum of its rule's text, its stage's code, its params and the content
of its inputs. A finished job leaves a record of that and of its outputs' checksums. The outputs
are valid for as long as both still match.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from snakemake.io import ancient

from sturdyrules.files import file_checksum, write_text
from sturdyrules.study.imports import code_checksum, digest, rule_checksum

Wildcards = Any  # Snakemake's, or a dictionary of them


class Fingerprints:
    """The records of one results folder.

    `rules` is the Snakefile's object of that name. Every job's first input is `signal`, a scratch
    file. Snakemake runs a job again if that is newer than its outputs, unless we call it ancient.
    """

    def __init__(self, rules: Any, folder: str) -> None:
        self._rules, self._folder = rules, folder
        self._checksums: dict[tuple[Any, ...], str] = {}
        self.records = Path(folder, ".fingerprints")
        self.jobs: list[tuple[str, Wildcards]] = []  # all that Snakemake has asked about
        self.signal = f".snakemake/sturdyrules/changed-{digest(folder)[:8]}"
        self.renewed = False
        if not Path(self.signal).exists():
            self.renew_signal()

    def signal_for(self, rule: str, wildcards: Wildcards) -> Any:
        """Return a job's first input: ancient if its outputs are valid, else newer than they."""
        self.jobs.append((rule, wildcards))
        if self.is_valid(rule, wildcards):
            return ancient(self.signal)
        outputs = [Path(name) for name in self._files(rule, "output", wildcards)]
        if times := [output.stat().st_mtime for output in outputs if output.exists()]:
            if not self.renewed or min(times) >= Path(self.signal).stat().st_mtime:
                self.renew_signal()
            if min(times) >= Path(self.signal).stat().st_mtime:
                raise SystemExit(f"error: {outputs[0]} is dated in the future; delete it")
        return self.signal

    def renew_signal(self) -> None:
        Path(self.signal).parent.mkdir(parents=True, exist_ok=True)
        write_text(self.signal, uuid4().hex)  # Snakemake ignores a new file with old content
        self.renewed = True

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
        written = [self._read(*job)[1] for job in self.jobs]
        self.write("study", {}, [fingerprint, {k: v for each in written for k, v in each.items()}])

    def study_is_valid(self, fingerprint: str) -> bool:
        recorded, written = self._read("study", {})
        return recorded == fingerprint and self._intact(written)

    def write(self, rule: str, wildcards: Wildcards, content: Any, suffix: str = ".json") -> None:
        self.records.mkdir(exist_ok=True)
        write_text(self.path(rule, wildcards, suffix), json.dumps(content))

    def discard(self, rule: str, wildcards: Wildcards, keep: Iterable[str] = ()) -> None:
        """Remove the files that a job last wrote, unless someone has changed them since."""
        _, written = self._read(rule, wildcards)
        for name in written.keys() - keep:
            path = Path(self._folder, name)
            if not name.startswith("..") and self.checksum(str(path)) == written[name]:
                path.unlink(missing_ok=True)

    def path(self, rule: str, wildcards: Wildcards, suffix: str = ".json") -> Path:
        return self.records / f"{rule}-{digest(sorted(wildcards.items()))}{suffix}"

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
