"""Checksums of the code that a job runs: its rule, and the modules found by following imports."""

import hashlib
import json
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sturdyrules.study.home import HOME, PACKAGE

LIBRARIES = ("numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")  # every job uses them
VERSIONS = [sys.version_info[:2], *map(metadata.version, LIBRARIES)]
NOT_FOLLOWED = {"", "__main__", "sklearn", *LIBRARIES, *sys.stdlib_module_names}
# Far quicker than parsing the source at every start; a test holds it to what the parser finds.
IMPORT = re.compile(r"(?:^|[:;])[ \t]*(?:from +([\w.]+) +)?import\b *(\([^)]*|[\w., ]*)", re.M)
RULE = re.compile(r"^(?:rule|checkpoint) (\w+):.*\n(?:[ #].*\n|\n)*", re.M)
RULE_FILES = [HOME / "Snakefile", *sorted(HOME.glob("workflow/rules/*.smk"))]
WORKFLOW = "\n".join(file.read_text(encoding="utf-8") for file in RULE_FILES)
RULES = RULE.findall(WORKFLOW)
_distributions = cache(metadata.packages_distributions)


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, default=repr).encode()).hexdigest()[:32]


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
            found[name], imports = _scan_module(name) if "." in name else _scan_package(name)
            waiting += imports
    return digest([sorted(found.items()), VERSIONS])


def _scan(files: Iterable[Path]) -> tuple[str, list[str]]:
    """Return a checksum of some files, and the names of all that they may import."""
    texts = [file.read_text("utf-8-sig", "backslashreplace") for file in files if file.is_file()]
    return digest(texts), [
        f"{origin}.{name}".rstrip(".") if origin else name
        for origin, names in IMPORT.findall("\n".join(texts).replace("\\\n", " "))
        for name in ["", *re.findall(r"([\w.]+)(?: +as +\w+)?", names)]
    ]


@cache
def _scan_module(module: str) -> tuple[str, list[str]]:
    """Scan a module of ours, with the table of its name and the templates in its folder."""
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    file = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    templates = sorted(file.parent.glob("templates/*"))
    checksum, imports = _scan([file, stem.with_suffix(".toml"), *templates])
    return checksum, [name for name in imports if name.startswith("sturdyrules.")]


@cache
def _scan_package(package: str) -> tuple[str, list[str]]:
    if not (spec := find_spec(package)):
        return "", []
    roots = [Path(root) for root in spec.submodule_search_locations or [str(spec.origin)]]
    is_library = package != "sturdyrules" and {"site-packages", "dist-packages"} & {*roots[0].parts}
    if is_library and package in _distributions():
        found = map(metadata.distribution, _distributions()[package])
        return digest([[each.version, each.read_text("RECORD")] for each in found]), []
    checksum, imports = _scan(f for root in roots for f in [root, *sorted(root.rglob("*.py"))])
    if not all(find_spec(n) for n in {name.partition(".")[0] for name in imports} - NOT_FOLLOWED):
        with suppress(Exception, SystemExit):  # running it may add their folder to sys.path
            import_module(package)
    return checksum, imports
