"""Deciding which cached files are still valid, by fingerprint and not by modification time.

A job's fingerprint is a checksum of its rule's text, its stage's code, its params and the content
of its inputs. Its outputs are valid while that and their own checksums match its last run's record.
"""

import json
import os
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.ioutils import flatten

from sturdyrules.files import file_checksum, write_text
from sturdyrules.study.imports import digest, rule_checksum

Wildcards = Any  # Snakemake's, or a dictionary of them


class Job:
    """One of Snakemake's rules with its wildcards filled in. `records` is in the results folder."""

    def __init__(self, name: str, rule: Any, wildcards: Wildcards, records: Path) -> None:
        self.name, self.rule, self.wildcards = name, rule, wildcards
        self.record = records / f"{name}-{digest(sorted(wildcards.items()))}.json"
        self.outputs, self._results = self._fill(rule.output), f"{records.parent.as_posix()}/"

    def inputs(self) -> list[str]:
        return self._fill(list(self.rule.input)[1:])  # the first only tells Snakemake to rerun

    def fingerprint(self) -> str:
        params = [p(self.wildcards) if callable(p) else p for p in self.rule.params]
        return digest([rule_checksum(self.name), params, [*map(checksum, self.inputs())]])

    def is_valid(self) -> bool:
        fingerprint, files = self.last_run()
        return fingerprint == self.fingerprint() and all(checksum(f) == files[f] for f in files)

    def last_run(self) -> tuple[str | None, dict[str, str]]:
        try:
            fingerprint, files = json.loads(self.record.read_bytes())
        except (OSError, ValueError):
            return None, {}
        return fingerprint, {self._results + name: files[name] for name in files}

    def record_run(self, fingerprint: str, files: Iterable[str]) -> None:
        checksums = {file.removeprefix(self._results): checksum(file) for file in files}
        self.record.parent.mkdir(exist_ok=True)
        write_text(self.record, json.dumps([fingerprint, checksums]))

    def discard(self, keep: Collection[str] = ()) -> None:
        """Remove the files that the last run wrote, unless someone has changed them since."""
        for file, recorded in self.last_run()[1].items():
            if file not in keep and checksum(file) == recorded:
                Path(file).unlink(missing_ok=True)

    def _fill(self, declared: Iterable[Any]) -> list[str]:
        files = flatten([item(self.wildcards) if callable(item) else item for item in declared])
        return [file.format(**self.wildcards) for file in files]


def checksum(file: str) -> str | None:
    try:
        status = os.stat(file)  # noqa: PTH116 (a Path costs more than the call itself)
        return _checksum(file, status.st_ino, status.st_size, status.st_mtime_ns)
    except OSError:
        return None


_checksum = cache(lambda file, *_version: file_checksum(file))
