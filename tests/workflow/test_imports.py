"""The checksums of code see all that a job runs."""

import ast
import os
import subprocess
import sys
from unittest import mock

import pytest
from projects import ROOT

from sturdyrules.study import fingerprints
from sturdyrules.study.home import PACKAGE

LAYERS = ["tables", "io", "models", "export", "evaluation", "learners", "study", "cli"]


def modules_and_their_imports():
    files = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    files = {module.removesuffix(".__init__"): path for module, path in files.items()}
    del files["sturdyrules"]
    for module, path in files.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                named |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        yield module, named & files.keys()


def test_the_quick_scan_finds_every_import_that_the_parser_does():
    for module, imported in modules_and_their_imports():
        assert imported <= set(fingerprints._scan_module(module)[1]), module


def test_imports_point_one_way():
    for module, imported in modules_and_their_imports():
        if (layer := module.split(".")[1]) in LAYERS:
            above = LAYERS[LAYERS.index(layer) + 1 :]
            assert not [name for name in imported if name.split(".")[1] in above], module


@pytest.mark.parametrize(
    "edited", ["own/__init__.py", "own/deep/far.py", "helper.py", "last.py", "unused.py"]
)
def test_a_users_code_is_followed_through_packages_and_modules(tmp_path, monkeypatch, edited):
    files = {
        "own/__init__.py": "from .deep import far",
        "own/deep/far.py": "def fit():\n    import os, helper",
        "helper.py": "try: from last import x\nexcept ImportError: import absent",
        "last.py": "import yaml",
        "unused.py": "import helper",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "own/deep").rename(tmp_path / "linked")
    (tmp_path / "own/deep").symlink_to(tmp_path / "linked")
    monkeypatch.syspath_prepend(tmp_path)

    def checksum():
        fingerprints._scan_package.cache_clear()
        fingerprints.code_checksum.cache_clear()
        with mock.patch.dict(sys.modules):
            return fingerprints.code_checksum("own.model")

    with mock.patch.object(fingerprints, "_scan_package", wraps=fingerprints._scan_package) as scan:
        before = checksum()
    names = [call.args[0] for call in scan.call_args_list]
    found = {name for name in names if fingerprints._scan_package(name)[0]}
    assert found == {"own", "helper", "last", "yaml"}
    (tmp_path / edited).write_text(files[edited] + "\nx = 1")
    assert (checksum() != before) == (edited != "unused.py")


@pytest.mark.parametrize(
    "source",
    [
        "import os, far as near",
        "import os as far_away, far.inner",
        "import os; import far",
        "import os, \\\n    far",
        "from far \\\n    import x",
        "from far import *",
        "from far import(x)",
        "from far.inner import (\n    x,  # (a comment)\n    y,\n)",
        "if True:\r\n\timport far\r\n",
        "\ufeffimport far",
    ],
)
def test_an_import_is_found_however_it_is_written(tmp_path, source):
    (file := tmp_path / "near.py").write_bytes(source.encode())
    assert "far" in {name.partition(".")[0] for name in fingerprints._scan([file])[1]}


def test_a_run_with_nothing_to_do_loads_no_heavy_library():
    code = "import sys, sturdyrules.study.session; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "sklearn", "scipy", "matplotlib"} & set(loaded)


def test_each_type_of_processor_has_its_own_folder_of_kernels(tmp_path):
    (tmp_path / "one.py").write_text(
        "from sturdyrules.kernels import kernel\n@kernel\ndef one():\n    return 1\none()"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src"), "NUMBA_CACHE_DIR": ""}
    for processor in ({}, {"NUMBA_CPU_NAME": "generic"}):
        subprocess.run(
            [sys.executable, tmp_path / "one.py"], env=environment | processor, check=True
        )
    assert len({index.parent for index in tmp_path.glob("__pycache__/*/*.nbi")}) == 2
