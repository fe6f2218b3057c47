"""The workflow outside the checkout. `pytest -m install` does it with real installs."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import yaml
from manual import samples
from packaging.requirements import Requirement
from packaging.version import Version
from projects import ROOT

TINY = {
    "datasets": {"iris": None, "made": {"source": "made.csv"}},
    "methods": ["sturdy", "cra"],
    "k": [3],
    "seeds": [0],
}
OWN_RULE = f"""
rule make_table:
    output: "made.csv"
    shell: "cp '{ROOT}/data/iris.csv' {{output}}"
"""


def run(*command, cwd=None, programs=None):
    path = os.pathsep.join([str(programs or Path(command[0]).parent), os.environ["PATH"]])
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def try_init_and_study(programs, folder):
    run(programs / "sturdyrules", "init", folder)
    (folder / "config.yaml").write_text(yaml.safe_dump(TINY))
    with (folder / "Snakefile").open("a") as snakefile:
        snakefile.write(OWN_RULE)
    study = [programs / "sturdyrules", "study", "--cores", "1", "--directory", folder]
    run(*study)
    assert set(pd.read_csv(folder / "results/metrics.csv")["dataset"]) == {"iris", "made"}
    assert (folder / "results/report.html").exists()
    assert "Nothing to be done" in run(programs / "snakemake", "--dry-run", cwd=folder)

    shutil.copy(ROOT / "data/glass.csv", table := folder.parent / "my glass.csv")
    run(*study, table, "--target", "class")
    assert set(pd.read_csv(folder / "results/metrics.csv")["dataset"]) == {"my glass"}
    run(programs / "sturdyrules", "predict", "results/my glass/model.json", table, cwd=folder)


def try_the_walkthrough(programs, folder):
    folder.mkdir()
    for language, code in samples(ROOT / "docs/walkthrough.md"):
        interpreter = {"python": [programs / "python", "-c"], "sh": ["bash", "-ec"]}[language]
        run(*interpreter, code, cwd=folder, programs=programs)


def test_init_and_study(tmp_path):
    try_init_and_study(Path(sys.executable).parent, tmp_path / "project")


@pytest.mark.install
@pytest.mark.parametrize("python", ["python3.11", "python3.13"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_carries_the_workflow_and_the_data(tmp_path, monkeypatch, python, source):
    monkeypatch.delenv("PYTHONPATH", raising=False)  # or the checkout could stand in for it
    if not shutil.which(python):
        pytest.skip(f"needs {python}")
    run(shutil.which(python), "-m", "venv", tmp_path / "env")
    programs = tmp_path / "env/bin"
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    run(programs / "pip", "install", package)
    try_init_and_study(programs, tmp_path / "project")
    try_the_walkthrough(programs, tmp_path / "walkthrough")


@pytest.mark.install
@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_the_lowest_declared_versions_install_together_and_pass_the_tests(tmp_path):
    run(ROOT / "scripts/install_lowest.sh", tmp_path / "env")
    listing = run(shutil.which("uv"), "pip", "list", "--format=json", "--python", tmp_path / "env")
    installed = {each["name"].lower(): Version(each["version"]) for each in json.loads(listing)}
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for needed in map(Requirement, declared):
        (floor,) = (Version(each.version) for each in needed.specifier if each.operator == ">=")
        assert installed[needed.name] == floor, needed
    run(tmp_path / "env/bin/pytest", cwd=ROOT)
