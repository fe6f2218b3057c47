"""Model files of every format version open, and predict what they did when they were written."""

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
