"""Recipes: small files that state everything a stage depends on besides its input files.

A recipe holds a stage's settings and a checksum of each module that it imports. It is an input
of the stage's rule, and looks newer than the outputs exactly when it differs from the recipe that
they were made with. So reruns need none of Snakemake's metadata, and survive its deletion.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sturdyrules.files import write_text
from sturdyrules.study.home import PACKAGE

LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn")
# Far quicker than parsing the package at every start; a test holds it to what the parser finds.
IMPORT = re.compile(r"^ *(?:from|import) (sturdyrules\.[\w.]+)(?: import (\([^)]*|.*))?", re.M)


class Recipe:
    def __init__(
        self, results: Path, name: str, settings: dict[str, Any], modules: Iterable[str], data: Any
    ) -> None:
        self.stage = name.partition("/")[0]
        self.settings = settings
        self.modules = [f"sturdyrules.study.stages.{self.stage}", *modules]
        code = source_checksums(self.modules)
        content = {"settings": settings, "data": data, "code": code, "libraries": _libraries()}
        self._text = json.dumps(content, indent=1, default=str) + "\n"
        self._record = results / "recipes" / f"{name}.json"
        # Rules see a copy, so that a dry run with other settings leaves the record alone.
        self.path = f".snakemake/recipes/{_digest(str(results).encode())}/{name}.json"

    @property
    def in_use(self) -> bool:
        return _read(self._record) == self._text

    def made(self, output: str) -> bool:
        """Tell whether a file exists and follows this recipe."""
        path = Path(output)
        return self.in_use and path.exists() and path.stat().st_mtime > self._record.stat().st_mtime

    def offer(self) -> None:
        """Put the copy in place: as old as the record if they agree, and new if they do not."""
        copy, in_use = Path(self.path), self.in_use
        if not in_use or _read(copy) != self._text:
            self._write(copy)
        if in_use and copy.stat().st_mtime_ns != (since := self._record.stat().st_mtime_ns):
            os.utime(copy, ns=(since, since))

    def adopt(self) -> None:
        """Record the recipe, before any job follows it. Older outputs are stale from now on."""
        if not self.in_use:
            self._write(self._record)

    def _write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, self._text)


def source_checksums(modules: Iterable[str]) -> dict[str, str]:
    """Checksum some modules, and every module of this package that they import in turn."""
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in found and (scanned := _scan(module)):
            found[module], imports = scanned
            waiting += imports
    return dict(sorted(found.items()))


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _scan(module: str) -> tuple[str, list[str]] | None:
    package, *inner = module.split(".")
    if package != "sturdyrules":
        return _foreign_checksum(package), []
    stem = PACKAGE.joinpath(*inner)
    for path in (stem / "__init__.py", stem.with_suffix(".py")):
        if path.is_file():
            source = path.read_bytes()
            return _digest(source), list(_imports(source.decode()))
    return None  # a name imported from a module, not a module


def _imports(source: str) -> Iterator[str]:
    for module, names in IMPORT.findall(source):
        yield from [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]


def _foreign_checksum(package: str) -> str:
    """Stand for someone else's classifier: all of its source, or for a library, its install."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return "not found"
    origin = Path(spec.origin)
    if "site-packages" in origin.parts:
        return f"installed at {origin.stat().st_mtime:.0f}"
    files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return _digest(b"".join(file.read_bytes() for file in files))


@cache
def _libraries() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _read(path: Path) -> str | None:
    return path.read_text(errors="replace") if path.exists() else None
