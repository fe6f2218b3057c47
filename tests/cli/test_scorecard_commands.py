"""The commands that adjust a saved scorecard."""

from pathlib import Path

import numpy as np
import pytest

from sturdyrules import PrismClassifier, SturdyRulesClassifier, load, read_table
from sturdyrules.cli.parser import main

DATA = Path(__file__).parents[2] / "data" / "wdbc.csv"
X = read_table(DATA)
y = X.pop("class").astype(str)
GOOD = y.mode()[0]


@pytest.fixture(autouse=True)
def saved_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SturdyRulesClassifier(6).fit(X, y).save("model.json")


def test_recalibrate_is_as_in_python(capsys):
    site = (y == GOOD) | (np.arange(len(y)) % 5 == 0)
    weights = 1 + np.arange(site.sum()) % 3
    X[site].assign(outcome=y, w=weights).to_csv("site.csv", index=False)
    options = ["--target", "outcome", "--weight", "w", "-o", "local.json"]
    assert not main(["recalibrate", "model.json", "site.csv", *options])
    expected = load("model.json").recalibrate(X[site], y[site], weights)
    assert load("local.json").describe() == expected.describe() != load("model.json").describe()
    assert "Expected before" in capsys.readouterr().out


def test_rescale_is_as_in_python():
    scale = ["--score", "600", "--odds", "50", "--points-to-double-odds", "20"]
    assert not main(["rescale", "model.json", "--points-for", GOOD, *scale, "-o", "credit.json"])
    expected = load("model.json").rescale(GOOD, score=600, odds=50, points_to_double_odds=20)
    assert load("credit.json").describe() == expected.describe()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rescale model.json -o out.json", "give --points-for"),
        ("rescale prism.json --points-to-double-odds 20 -o out.json", "has no points"),
        ("recalibrate prism.json site.csv -o out.json", "not a scorecard"),
        ("recalibrate model.json site.csv -o model.json", "would be overwritten"),
    ],
)
def test_what_cannot_be_done_is_refused(command, message, capsys):
    PrismClassifier().fit(X[::20], y[::20]).save("prism.json")
    assert main(command.split())
    assert message in capsys.readouterr().err
    assert not Path("out.json").exists()
