"""Model files of every format version open, and predict what they did when they were written."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sturdyrules import InputError, load
from sturdyrules.models.model_file import VERSION
from sturdyrules.registry import LEARNERS

MODELS = Path(__file__).parent


def test_the_current_version_has_a_file_for_each_learner():
    assert {path.stem for path in MODELS.glob(f"v{VERSION}/*.json")} == set(LEARNERS)


@pytest.mark.filterwarnings("ignore:.*not seen in training")
@pytest.mark.parametrize(
    "path", sorted(MODELS.glob("v*/*.json")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_an_old_file_is_the_same_model(path):
    rows, model = pd.read_csv(path.with_name("rows.csv")), load(path)
    expected = pd.read_csv(path.with_suffix(".csv"))
    np.testing.assert_allclose(model.predict_proba(rows), expected[model.classes_], atol=1e-9)
    assert model.explain(rows)["prediction"].fillna("").equals(expected["prediction"].fillna(""))
    assert len(model.rules_) > 0


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "new.json").write_text(f'{{"format": "sturdyrules", "version": {VERSION + 1}}}')
    with pytest.raises(InputError, match="upgrade sturdyrules"):
        load(tmp_path / "new.json")


@pytest.mark.parametrize("learner", LEARNERS)
def test_format_1_keeps_its_remembered_codes_when_saved_again(learner, tmp_path):
    old = json.loads((MODELS / f"v1/{learner}.json").read_text())
    rows = pd.read_csv(MODELS / "v1/rows.csv")
    old["settings"]["reading"] = {"unknown": ["-999"], "columns": [*rows, "state"]}
    (tmp_path / "old.json").write_text(json.dumps(old))
    load(tmp_path / "old.json").save(tmp_path / "new.json")
    coded = rows.fillna(dict.fromkeys(rows.select_dtypes("number"), -999))
    assert (coded == -999).any(axis=None)
    expected = pd.read_csv(MODELS / f"v1/{learner}.csv")
    for model in (load(tmp_path / "old.json"), load(tmp_path / "new.json")):
        np.testing.assert_allclose(model.predict_proba(coded), expected[model.classes_], atol=1e-9)
        assert model.model_.schema.read_spec.file_columns == (*rows, "state")
