"""What is particular to the plain Python module, and the command that writes every export."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from awkward_cells import CLASSES, one_rule, random_rows, random_scorecard
from engines import module_of

from sturdyrules import SturdyRulesClassifier
from sturdyrules.cli.parser import main
from sturdyrules.export.python import to_python


def test_runs_with_the_standard_library_alone(tmp_path):
    model = random_scorecard(0)
    (tmp_path / "model.py").write_text(to_python(model), encoding="utf-8")
    code = "import model; print(list(model.predict_proba({'smoker': 1}).values()))"
    done = subprocess.run(
        [sys.executable, "-E", "-S", "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    expected = model.predict(model.encode(pd.DataFrame({"smoker": [1]}))).probabilities[0]
    assert [float(p) for p in done.stdout.strip("[]\n").split(",")] == pytest.approx(expected)


def test_a_column_left_out_is_missing_but_not_blank():
    model, rows = random_scorecard(1, 3), random_rows(1, 30).iloc[:, ::2]
    predict_proba = module_of(model)["predict_proba"]
    found = [predict_proba(row) for row in rows.to_dict("records")]
    expected = model.predict(model.encode(rows)).probabilities
    np.testing.assert_allclose(pd.DataFrame(found)[list(CLASSES)], expected)


def test_a_misspelled_column_is_warned_of(recwarn):
    predict_proba = module_of(one_rule())["predict_proba"]
    assert predict_proba({})["yes"] == 0.5
    assert not recwarn
    with pytest.warns(UserWarning, match=r"absent count as missing: \['x'\]"):
        assert predict_proba({"xx": 2})["yes"] == 0.5


@pytest.mark.parametrize(
    "cell, probability",
    [
        *((cell, 2 / 3) for cell in (2, " 1.5", np.int8(2), np.float32(1.5), Decimal("1.50"))),
        *((cell, 1 / 3) for cell in (True, np.True_, "false", np.float64(1.49))),
        *((cell, 1 / 2) for cell in (None, np.nan, np.float32("nan"), pd.NA, "", "N/A")),
    ],
)
def test_a_value_in_any_form(cell, probability):
    predict_proba = module_of(one_rule())["predict_proba"]
    assert predict_proba({"x": cell})["yes"] == pytest.approx(probability)
    assert predict_proba({" X": cell, "other": 0})["yes"] == pytest.approx(probability)


@pytest.mark.parametrize("cell", ["high", "1_000", "3 lb", float("inf"), "1e999"])
def test_what_is_no_number_is_refused(cell):
    with pytest.raises(ValueError, match='column "x"'):
        module_of(one_rule())["predict"]({"x": cell})


def test_the_command_writes_what_the_methods_return(clinic, tmp_path, capsys):
    model, path = SturdyRulesClassifier(max_conditions=4).fit(*clinic), tmp_path / "model.json"
    model.save(path)
    for options, expected in [
        (["sql", "--table", "a.b", "--dialect", "mysql"], model.to_sql("a.b", "mysql") + "\n"),
        (["pmml"], model.to_pmml()),
        (["python"], model.to_python()),
    ]:
        main(["export", str(path), "--format", *options])
        assert capsys.readouterr().out == expected
    for name, part in ("html", "<html"), ("rules", "level"):
        main(["export", str(path), "--format", name])
        assert part in capsys.readouterr().out
