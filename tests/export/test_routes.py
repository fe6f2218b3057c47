"""One model gives one answer by every route: the command line, Python, a saved copy and exports."""

import numpy as np
import pandas as pd
import pytest

from sturdyrules import load, read_table
from sturdyrules.cli.parser import main
from sturdyrules.registry import LEARNERS, resolve

EXPORTED = ("sturdy", "prism", "cra")
N_ROWS = 200
READING = {"unknown": ["-999", "none given", "visits=99"], "types": {"region": "category"}}
OPTIONS = [*(f"--unknown={code}" for code in READING["unknown"]), "--type=region=category"]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def generate(rng):
    """Return rows as plain values, of which a tenth are missing, and classes that need them all."""
    X = pd.DataFrame(
        {
            "level": rng.integers(1, 20, N_ROWS) / 10,
            "dose": rng.integers(1, 12, N_ROWS) / 10,
            "visits": rng.integers(0, 6, N_ROWS),
            "region": rng.choice([1, 4, 10], N_ROWS),
            "colour": rng.choice(["red", "green", "blue"], N_ROWS),
            "smoker": rng.random(N_ROWS) < 0.5,
        }
    )
    signs = [
        X.level >= 0.7,
        X.dose >= 0.7,
        X.visits > 2,
        X.region == 4,
        X.colour == "red",
        X.smoker,
    ]
    labels = np.array(["01", "02", "10"])[np.digitize(sum(signs), [3, 4][: rng.integers(1, 3)])]
    return X.astype(object).mask(rng.random(X.shape) < 0.1), labels


def as_typed(X, rng, decimal):
    """Spell rows as people do: with codes for missing values, padding, and a decimal mark."""
    width, truths = rng.integers(2, 4), [("False", "True"), ("no", "yes"), ("0", "1")]
    truth = truths[rng.integers(3)]
    spell = {
        "level": lambda value: str(value).replace(".", decimal),
        "dose": lambda value: str(value).replace(".", decimal),
        "visits": str,
        "region": lambda value: str(value).zfill(width),
        "colour": lambda value: " " * rng.integers(2) + value + " " * rng.integers(2),
        "smoker": lambda value: truth[value],
    }
    codes = {"level": "-999", "visits": "99", "colour": "none given", "region": "-999"}
    return pd.DataFrame(
        {
            name: [
                rng.choice(["", codes.get(name, "")]) if pd.isna(c) else spell[name](c)
                for c in X[name]
            ]
            for name in X
        }
    )


def as_stored(X):
    """Return rows as a database holds them: typed, and with the numeric codes still in place."""
    X = X.astype(dict.fromkeys(X.columns.drop("colour"), float)).astype({"dose": np.float32})
    return X.fillna({"level": -999, "visits": 99, "colour": "none given"}).astype({"colour": "str"})


def save(typed, stored, form, stem):
    if form == "parquet":
        typed.assign(dose=stored["dose"]).to_parquet(f"{stem}.parquet")
        return f"{stem}.parquet"
    typed.to_csv(f"{stem}.csv", index=False, sep=";" if form == "decimal comma" else ",")
    return f"{stem}.csv"


@pytest.mark.parametrize("form", ["csv", "decimal comma", "parquet"])
@pytest.mark.parametrize("method", LEARNERS)
def test_all_routes_agree(method, form, engines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(list(f"{method} {form}".encode()))
    X, labels = generate(rng)
    typed = as_typed(X, rng, "," if form == "decimal comma" else ".")
    stored = as_stored(X)
    train = save(typed.assign(y=labels), stored, form, "train")
    new = save(typed, stored, form, "new")

    assert main(["fit", train, "-o", "m.json", "--method", method, "--no-estimate", *OPTIONS]) == 0
    assert main(["predict", "m.json", new, "-o", "out.csv"]) == 0
    out = pd.read_csv("out.csv", dtype={"prediction": str})
    load("m.json").save("twice.json")
    load("twice.json").save("twice.json")
    refitted = resolve(LEARNERS[method].estimator)().fit(read_table(new, **READING), labels)
    assert (out["prediction"] == labels).mean() > 0.65

    for model in (load("m.json"), load("twice.json"), refitted):
        # The plain values are the truth: they have no codes, and no spellings to undo.
        for rows in (X, typed, stored, as_stored(X), read_table(new)):
            assert model.predict(rows).tolist() == out["prediction"].tolist()
            chances = model.predict_proba(rows)
            np.testing.assert_allclose(chances, out.filter(like="probability_"), atol=1e-6)
            if model is refitted:
                singly = np.vstack([model.predict_proba(rows[i : i + 1]) for i in range(5)])
                np.testing.assert_allclose(singly, chances[:5])

    if method in EXPORTED:
        for engine in ("sqlite", "python", "pypmml"):
            found = engines.run(engine, load("twice.json").model_, stored)
            assert found["prediction"].tolist() == out["prediction"].tolist()
            chances = found.filter(like="probability_").to_numpy(float)
            np.testing.assert_allclose(chances, out.filter(like="probability_"), atol=1e-6)
