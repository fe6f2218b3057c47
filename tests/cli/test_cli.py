"""From a file to predictions, through the command line."""

import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sturdyrules import load
from sturdyrules.cli import predict
from sturdyrules.cli.parser import main
from sturdyrules.registry import LEARNERS


@pytest.fixture
def run(clinic, tmp_path, monkeypatch, capsys):
    """Run a command in a folder with clinic.csv, and return all that it printed."""
    monkeypatch.chdir(tmp_path)
    pd.concat(clinic, axis=1).to_csv("clinic.csv", index=False)

    def run(*arguments, code=0):
        found = main([part for argument in arguments for part in argument.split(" ")])
        printed = "".join(capsys.readouterr())
        assert found == code, printed
        return printed

    return run


@pytest.fixture
def model(run):
    run("fit clinic.csv --target state -o model.json --no-estimate")
    return load("model.json")


@pytest.mark.parametrize("method", LEARNERS)
def test_fit_show_and_predict(run, clinic, method):
    printed = run(f"fit clinic.csv --target state -o model.json --method {method}")
    assert 'colour: 3 categories ("blue", "green", "red")' in printed
    assert "3 of 6 values masked" in printed
    assert run("show model.json") in printed
    run("predict model.json clinic.csv -o out.csv --explain")
    out, model = pd.read_csv("out.csv"), load("model.json")
    assert out["prediction"].tolist() == model.predict(clinic[0]).tolist()
    chances = out.filter(like="probability_")
    np.testing.assert_allclose(chances, model.predict_proba(clinic[0]), atol=1e-6)
    assert out["rules"].notna().all()
    pd.testing.assert_frame_equal(out.iloc[:, :7], pd.read_csv("clinic.csv"))


def test_size_limit_and_costs(run):
    run("fit clinic.csv -o model.json --max-conditions 5 --cost high well 9 --reject-cost 0.2")
    assert load("model.json").n_conditions_ <= 5
    assert "Predicting well for a true high costs 9" in run("show model.json")
    run("predict model.json clinic.csv -o out.csv")
    assert 0 < pd.read_csv("out.csv")["prediction"].isna().mean() < 1


def test_the_models_schema_governs(run, model, clinic, monkeypatch):
    monkeypatch.setattr(predict, "BATCH_CELLS", 500)
    X = clinic[0].drop(columns="echo")
    typed = X.iloc[:, ::-1].assign(colour=" " + X["colour"].str.upper(), extra="007")
    typed.rename(columns=str.title).to_csv("new.csv", index=False, sep=";", decimal=",")
    assert 'absent count as missing: "echo"' in run("predict model.json new.csv -o out.parquet")
    out = pd.read_parquet("out.parquet")
    assert out["prediction"].tolist() == model.predict(X.assign(echo=np.nan)).tolist()
    assert set(out["Extra"]) == {"007"}


def test_categories_that_look_like_gaps_or_twins_stay_apart(run):
    votes = pd.DataFrame({"gene": ["AA", "Aa", "?"] * 20, "kind": ["p", "q", "r"] * 20})
    votes.to_csv("genes.csv", index=False)
    run("fit genes.csv -o model.json --unknown none")
    run("predict model.json genes.csv -o out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == votes["kind"].tolist()


def test_a_declared_gap_marker_is_remembered(run, clinic):
    X, y = clinic
    X.fillna({"level": -999}).assign(state=y).to_csv("marked.csv", index=False)
    run("fit marked.csv -o model.json --unknown=-999")
    run("predict model.json marked.csv -o out.csv")
    chances = pd.read_csv("out.csv").filter(like="probability_")
    np.testing.assert_allclose(chances, load("model.json").predict_proba(X), atol=1e-6)


def test_no_cell_becomes_a_formula(run):
    rows = pd.DataFrame({"=x": [-1.5, 2] * 15, "note": "@SUM(A1)", "y": ["=1+1", "-a"] * 15})
    rows.to_csv("risky.csv", index=False)
    run("fit risky.csv -o model.json")
    run("predict model.json risky.csv -o out.csv --explain")
    out = pd.read_csv("out.csv", header=None, dtype=str).fillna("")
    signed = [cell for cell in out.to_numpy().flat if cell[:1] in set("=+-@")]
    assert -1.5 in pd.to_numeric(signed)
    assert out.iloc[1, 3] == "'=1+1"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit clinic.csv --target stat", 'has no column "stat". Did you mean "state"?'),
        ("fit clinik.csv", 'Did you mean "clinic.csv"?'),
        ("fit clinic.csv -o clinic.csv", "would be overwritten"),
        ("fit clinic.csv -o absent/model.json", "cannot be written"),
        ("fit clinic.csv --method cpar --max-conditions 5", 'no setting "max_conditions"'),
        ("predict model.json clinic.csv -o model.json", "would be overwritten"),
        ("predict clinic.csv model.json", "not a usable sturdyrules model"),
        ("predict model.json other.csv -o out.csv", "none of the model's columns"),
        ("predict model.json late.csv -o out.csv", 'line 402: column "level" has "high"'),
        ("show absent.json", "absent.json: No such file"),
    ],
)
def test_errors_are_short_and_change_nothing(run, model, tmp_path, monkeypatch, command, message):
    monkeypatch.setattr(predict, "BATCH_CELLS", 500)
    (tmp_path / "other.csv").write_text("a,b\n1,2\n3,4\n")
    (tmp_path / "late.csv").write_text((tmp_path / "clinic.csv").read_text() + "high,,,,,,\n")
    (tmp_path / "out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    printed = run(command, code=1)
    assert message in printed
    assert printed.startswith("error: ") and printed.count("\n") <= 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [("--help", "numpy"), ("predict model.json clinic.csv -o out.csv", "sklearn")],
)
def test_a_command_imports_only_what_it_needs(model, command, unwanted):
    python = [sys.executable, "-X", "importtime", "-m", "sturdyrules"]
    done = subprocess.run([*python, *command.split()], capture_output=True, text=True, check=True)
    assert "sturdyrules.cli.parser" in done.stderr
    assert unwanted not in done.stderr


def test_version_is_the_projects(capsys):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"sturdyrules {project['version']}\n")
