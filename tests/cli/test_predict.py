"""`predict` reads new rows as the training file was read, without being told again."""

import numpy as np
import pandas as pd
import pytest

from sturdyrules import load, read_table
from sturdyrules.cli.parser import main

WEIGHTS = np.arange(40, 100).repeat(2)
STATES = np.where(WEIGHTS < 70, "light", "heavy")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(cells, *options, labels=STATES, **saving):
    pd.DataFrame({"x": cells, "y": labels}).to_csv("train.csv", index=False, **saving)
    command = ["fit", "train.csv", "-o", "model.json", "--method", "prodtu", "--no-estimate"]
    assert main([*command, *options]) == 0


def predict(cells, *options, code=0, **saving):
    pd.DataFrame({"x": cells, "z": 1}).to_csv("new.csv", index=False, **saving)
    assert main(["predict", "model.json", "new.csv", "-o", "out.csv", *options]) == code
    return None if code else pd.read_csv("out.csv", dtype=str, keep_default_na=False)


def test_a_forced_decimal_mark_holds_until_a_file_shows_another():
    fit([f"{weight}.000" for weight in WEIGHTS], "--decimal", ",")
    assert predict(["41.000", "98.000"])["prediction"].tolist() == ["light", "heavy"]
    assert predict(["41000.5", "98000.25"])["prediction"].tolist() == ["light", "heavy"]
    pd.DataFrame({"x": [98.125, "n/a", 98000]}).to_excel("new.xlsx", index=False)
    assert main(["predict", "model.json", "new.xlsx", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv")["prediction"].tolist()[::2] == ["light", "heavy"]


def test_a_detected_decimal_mark_settles_only_what_a_file_leaves_open():
    fit(WEIGHTS + 0.5, sep=";", decimal=",")
    assert predict(["41,125", "98,125"], sep=";")["prediction"].tolist() == ["light", "heavy"]
    assert predict(["41.125", "98.25"])["prediction"].tolist() == ["light", "heavy"]
    for cells in (["41.125", "98.125"], ["41,125", "98,125"]):  # the format implies the other mark
        predict(cells, code=1)
        assert predict(cells, "--decimal", cells[0][2])["prediction"].tolist() == ["light", "heavy"]


def test_types_and_codes_are_remembered_and_can_be_added_to():
    fit(["typo", "-9", *WEIGHTS[2:]], "--type", "x=number", "--unknown", "x=-9")
    chances = predict(["", "slip", "-9.0", "999", "98"], "--unknown=999")["probability_heavy"]
    assert chances.tolist()[:4] == [chances[0]] * 4
    assert chances[4] != chances[0]


def test_another_unit_is_refused(capsys):
    fit([f"{weight} kg" for weight in WEIGHTS])
    predict(["90 lb", "200 lb"], code=1)
    assert 'column "x" is in lb, but the model was trained on kg' in capsys.readouterr().err


def test_signed_percentages_come_back_as_they_went_in():
    fit([f"{weight}%" for weight in WEIGHTS])
    assert predict(["-5%", "+98%"])["x"].tolist() == ["-5%", "+98%"]
    assert read_table("out.csv")["x"].tolist() == [-0.05, 0.98]


@pytest.mark.parametrize("pair", [("008", "08"), ("1.0", "2.0"), ("-1", "+1"), ("FALSE", "TRUE")])
def test_labels_keep_their_spelling(pair):
    fit(WEIGHTS, labels=np.where(WEIGHTS < 70, *pair))
    assert tuple(predict([41, 98])["prediction"]) == pair


def test_unseen_categories_are_counted_over_all_batches(capsys, monkeypatch):
    monkeypatch.setattr("sturdyrules.cli.predict.BATCH_CELLS", 10)
    fit(np.where(WEIGHTS < 70, "red", "blue"))
    predict(["red", "teal"] * 10)
    assert "such as 'teal', count as missing in 10 of 20 rows" in capsys.readouterr().err


def test_a_file_without_a_header_is_laid_out_as_in_training():
    pd.DataFrame({"y": STATES, "x": WEIGHTS, "z": 1}).to_csv("train.csv", index=False, header=False)
    main(["fit", "train.csv", "-o", "model.json", "--columns", "y,x,z", "--target", "y"])
    load("model.json").save("model.json")
    assert predict([41, 98], header=False)["prediction"].tolist() == ["light", "heavy"]
