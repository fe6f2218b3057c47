"""Checksums of the code that a job runs: its rule, and the modules found by following imports."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sturdyrules.files import file_checksum
from sturdyrules.registry import LEARNERS
from sturdyrules.study.home import HOME, PACKAGE

# Libraries that every job depends on: the name to import, and the name to install.
LIBRARIES = {name: name for name in ("numba", "numpy", "pandas", "pyarrow", "scipy")}
LIBRARIES["sklearn"] = "scikit-learn"
ASSETS = (".css", ".html", ".js", ".toml")
# Far quicker than parsing this package at every start; a test holds it to what the parser finds.
IMPORT = re.compile(r"^ *(?:from|import) (sturdyrules\.[\w.]+)(?: import (\([^)]*|.*))?", re.M)
RULE = re.compile(r"^(?:rule|checkpoint) (\w+):.*\n(?:[ #].*\n|\n)*", re.M)
RULE_FILES = [HOME / "Snakefile", *sorted(HOME.glob("workflow/rules/*.smk"))]
WORKFLOW = "\n".join(file.read_text(encoding="utf-8") for file in RULE_FILES)


def digest(content: Any) -> str:
    """Return a checksum of anything that can be written as JSON."""
    return hashlib.sha256(json.dumps(content, default=repr).encode()).hexdigest()[:32]


@cache
def rule_checksum(*names: str) -> str:
    """Return a checksum of the workflow's text, leaving out all rules but those named."""
    return digest(RULE.sub(lambda match: match[0] if match[1] in names else "", WORKFLOW))


@cache
def code_checksum(*modules: str) -> str:
    """Return one checksum of some modules, all that they import, and the main libraries."""
    return digest([sorted(module_checksums(*modules).items()), _versions()])


def module_checksums(*modules: str) -> dict[str, str]:
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        package = module.partition(".")[0]
        name, scan = (module, _scan_ours) if package == "sturdyrules" else (package, _scan_other)
        if name not in found and (scanned := scan(name)):
            found[name], imports = scanned
            waiting += imports
    return found


@cache
def _scan_ours(module: str) -> tuple[str, list[str]] | None:
    """Return a module's checksum and imports. A package's covers its templates and tables."""
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    for path in (stem / "__init__.py", stem.with_suffix(".py")):
        if path.is_file():
            source = path.read_text(encoding="utf-8")
            imports = [
                f"{origin}.{name}".rstrip(".")
                for origin, names in IMPORT.findall(source)
                for name in ["", *re.findall(r"\w+", names)]
            ]
            if stem == PACKAGE:  # it imports its public names on first use
                learners = (each.estimator.rpartition(".")[0] for each in LEARNERS.values())
                imports += [f"sturdyrules.{name}" for name in ("io", *learners)]
            return digest([source, _assets(path.parent)]), imports
    return None  # a name imported from a module, not a module


@cache
def _assets(folder: Path) -> list[str]:
    files = sorted([*folder.iterdir(), *folder.glob("templates/**/*")])
    return [file_checksum(file) for file in files if file.suffix in ASSETS]


@cache
def _scan_other(package: str) -> tuple[str, list[str]] | None:
    """Do the same for someone else's module or whole package, or for a library as installed."""
    if package in LIBRARIES or package in sys.stdlib_module_names or package.startswith("__"):
        return None
    if not (spec := find_spec(package)):
        return None
    roots = [Path(root) for root in spec.submodule_search_locations or [str(spec.origin)]]
    installed = {"site-packages", "dist-packages"}.intersection(roots[0].parts)
    if installed and (names := _distributions().get(package)):
        found = map(metadata.distribution, names)
        return digest([[each.version, each.read_text("RECORD")] for each in found]), []
    files = [file for root in roots for file in [root, *sorted(root.rglob("*.py"))]]
    files = [file for file in files if file.is_file()]
    imports = [name for file in files if file.suffix == ".py" for name in _imports(file)]
    checksum = digest([file_checksum(file) for file in files])
    if not all(find_spec(name.partition(".")[0]) for name in imports if not name.startswith("__")):
        with suppress(Exception, SystemExit):  # running it may add their folder to sys.path
            import_module(package)
    return checksum, imports


def _imports(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # the job that imports it will say so
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]


@cache
def _versions() -> list[Any]:
    return [sys.version_info[:2], *map(metadata.version, LIBRARIES.values())]


_distributions = cache(metadata.packages_distributions)
