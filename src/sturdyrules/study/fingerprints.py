"""Deciding which cached files are still valid, by fingerprint and not by modification time.

A job's fingerprint is a checksum of its rule's text, its stage's code, its params and the content
of its inputs. Its outputs are valid while that and their own checksums match its last run's record.
"""

import hashlib
import json
import os
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from glob import glob
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from snakemake.ioutils import flatten

from sturdyrules.files import file_checksum, write_text
from sturdyrules.study.home import HOME, PACKAGE

Wildcards = Any  # Snakemake's, or a dictionary of them
LIBRARIES = ("numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")  # every job uses them
NOT_FOLLOWED = {"", "__main__", "sklearn", *LIBRARIES, *sys.stdlib_module_names}
# Far quicker than parsing the source at every start; a test holds it to what the parser finds.
IMPORT = re.compile(r"(?:^|[:;])[ \t]*(?:from +([\w.]+) +)?import\b *(\([^)]*|[\w., ]*)", re.M)
RULE = re.compile(r"^(?:rule|checkpoint) (\w+):.*\n(?:[ #].*\n|\n)*", re.M)
RULE_FILES = [HOME / "Snakefile", *sorted(HOME.glob("workflow/rules/*.smk"))]
WORKFLOW = "\n".join(file.read_text(encoding="utf-8") for file in RULE_FILES)
RULES = RULE.findall(WORKFLOW)
scanned: dict[str, str | None] = {}  # each source file's checksum when it was scanned
_distributions, _version = cache(metadata.packages_distributions), cache(metadata.version)
_checksum = cache(lambda file, *_status: file_checksum(file))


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
        return fingerprint == self.fingerprint() and not changed(files)

    def last_run(self) -> tuple[str | None, dict[str, str | None]]:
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
            if file not in keep and checksum(file) == recorded and f"{self._results}.." not in file:
                Path(file).unlink(missing_ok=True)

    def _fill(self, declared: Iterable[Any]) -> list[str]:
        files = flatten([item(self.wildcards) if callable(item) else item for item in declared])
        return [file.format(**self.wildcards) for file in files]


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, default=repr).encode()).hexdigest()[:32]


def checksum(file: str) -> str | None:
    with suppress(OSError):
        status = os.stat(file)  # noqa: PTH116 (a Path costs more than the call itself)
        return _checksum(file, status.st_ino, status.st_size, status.st_mtime_ns)
    return None


def changed(checksums: dict[str, str | None]) -> list[str]:
    return [file for file, expected in [*checksums.items()] if checksum(file) != expected]


@cache
def rule_checksum(*names: str) -> str:
    """Cover the rules named, their stages, and the workflow's text outside all rules."""
    text = RULE.sub(lambda match: match[0] if match[1] in names else "", WORKFLOW)
    return digest([text, code_checksum(*(f"sturdyrules.study.stages.{name}" for name in names))])


@cache
def code_checksum(*modules: str) -> str:
    """Cover some modules and all that they import: ours one by one, other packages as wholes."""
    found, waiting = {}, list(modules)
    while waiting:
        module = waiting.pop()
        name = module if module.startswith("sturdyrules.") else module.partition(".")[0]
        if name not in found and name not in NOT_FOLLOWED:
            for root in () if "." in name or find_spec(name) else modules:
                with suppress(Exception, SystemExit):  # running it may add a folder to sys.path
                    import_module(root)
            found[name], imports = _scan_module(name) if "." in name else _scan_package(name)
            waiting += imports
    return digest([sorted(found.items()), sys.version_info[:2], *map(_version, LIBRARIES)])


@cache
def _scan_module(module: str) -> tuple[str, list[str]]:
    """Scan a module of ours, with the table of its name and the templates in its folder."""
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    file = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    assets = [stem.with_suffix(".toml"), *sorted(file.parent.glob("templates/*"))]
    content, imports = _scan([file, *assets])
    return content, [name for name in imports if name.startswith("sturdyrules.")]


@cache
def _scan_package(package: str) -> tuple[str, list[str]]:
    if not (spec := find_spec(package)):
        return "", []
    roots = [Path(root) for root in spec.submodule_search_locations or [str(spec.origin)]]
    is_library = package != "sturdyrules" and {"site-packages", "dist-packages"} & {*roots[0].parts}
    if is_library and package in _distributions():
        found = map(metadata.distribution, _distributions()[package])
        return digest([[each.version, each.read_text("RECORD")] for each in found]), []
    inner = [root / f for root in roots for f in glob("**/*.py", root_dir=root, recursive=True)]  # noqa: PTH207 (it follows links)
    return _scan(sorted(roots + inner))


def _scan(files: Iterable[Path]) -> tuple[str, list[str]]:
    """Return a checksum of some files, and the names of all that they may import."""
    scanned.update(found := {str(file): checksum(str(file)) for file in files if file.is_file()})
    texts = [Path(file).read_text("utf-8-sig", "replace") for file in found]
    return digest([*found.values()]), [
        f"{origin}.{name}".rstrip(".") if origin else name
        for origin, names in IMPORT.findall("\n".join(texts).replace("\\\n", " "))
        for name in ["", *re.findall(r"([\w.]+)(?: +as +\w+)?", names)]
    ]
