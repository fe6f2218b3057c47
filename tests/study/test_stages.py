"""The layers of the package, as the study's fingerprints see them."""

import ast
from pathlib import Path

from sturdyrules.study.recipes import source_checksums

ROOT = Path(__file__).parents[2]


def test_recipes_see_every_import_and_imports_point_one_way():
    layers = ["tables", "io", "models", "export", "evaluation", "learners", "study"]
    for path in (ROOT / "src").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
        module = module.removesuffix(".__init__")
        nodes = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)]
        imported = {node.module for node in nodes if node.module.startswith("sturdyrules.")}
        reached = source_checksums([module])
        assert imported <= reached.keys()
        if module.count(".") and (layer := module.split(".")[1]) in layers:
            above = {*layers[layers.index(layer) + 1 :], "cli"}
            assert not above & {name.split(".")[1] for name in reached}, module
