"""SQL and PMML, run by real engines, agree with `predict`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from sturdyrules import (
    CPARClassifier,
    CRAClassifier,
    InputError,
    PrismClassifier,
    SturdyRulesClassifier,
    read_table,
)

DATA = Path(__file__).parents[2] / "data"
TABLE = 'my "table"; drop'
AWKWARD = ["x < y & z", "o'clock", 'a "b"', "naïve É", "select", "--", "%s ?", "a\\b"]


def awkward(X, y):
    """Put quotes, spaces, accents and SQL words in every name, category and class."""

    def disguise(texts):
        return {text: f"{AWKWARD[i % len(AWKWARD)]} {text}" for i, text in enumerate(texts)}

    for name in X.select_dtypes("category"):
        X[name] = X[name].cat.rename_categories(disguise(X[name].cat.categories))
    return X.rename(columns=disguise(X.columns) | {X.columns[0]: "order"}), y.map(
        disguise(y.unique())
    )


def in_sqlite(model, rows):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.set_axis(range(rows.shape[1]), axis=1).to_sql("plain", database, index=False)
        quoted = ['"' + name.replace('"', '""') + '"' for name in [TABLE, *rows]]
        database.execute(
            f"CREATE VIEW {quoted[0]} ({', '.join(quoted[1:])}) AS SELECT * FROM plain"
        )
        return pd.read_sql(model.to_sql(TABLE), database)["prediction"]


def in_duckdb(model, rows):
    with duckdb.connect() as database:
        database.register(TABLE, rows)
        return database.sql(model.to_sql(TABLE)).df()["prediction"]


def in_pypmml(model, rows):
    if not shutil.which("java"):
        pytest.skip("pypmml needs Java")
    from pypmml import Model

    return Model.fromString(model.to_pmml()).predict(rows)["prediction"]


ENGINES = [in_sqlite, in_duckdb, in_pypmml]


@pytest.fixture(scope="module", params=["thyroid", "voting", "anneal", "glass", "tictactoe"])
def fitted(request):
    X = read_table(DATA / f"{request.param}.csv")
    X, y = awkward(X, X.pop("class").astype(str))
    learners = SturdyRulesClassifier(), PrismClassifier(), CRAClassifier(n_clusters=3)
    rows = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)
    return [learner.fit(X, y) for learner in learners], rows


@pytest.mark.parametrize("engine", ENGINES)
def test_agrees_on_every_row_with_gaps(fitted, engine):
    models, rows = fitted
    for model in models:
        assert engine(model, rows).tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("engine", ENGINES)
def test_agrees_on_unseen_and_retyped_categories_and_telling_gaps(clinic, engine):
    X, y = clinic
    X = X.assign(level=X["level"].mask(y == "flushed"), ward=X["ward"].mask(y == "high"))
    model = SturdyRulesClassifier(informative_gaps=["level", "ward"]).fit(X, y)
    assert "is missing" in model.describe() or "is present" in model.describe()
    rows = X.assign(colour=X["colour"].replace({"red": " RED", "blue": "teal"}))
    assert engine(model, rows).tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("learner", [SturdyRulesClassifier, PrismClassifier])
def test_agrees_under_costs(clinic, learner, engine):
    X, y = clinic[0], clinic[1].replace({"flushed": "high"})
    rows = X.mask(np.random.default_rng(0).random(X.shape) < 0.5)
    reject_cost = None if engine is in_pypmml else 0.3
    model = learner(costs={"well": {"high": 4}}, reject_cost=reject_cost).fit(X, y)
    expected = pd.Series(model.predict(rows)).fillna("none")
    assert engine(model, rows).fillna("none").tolist() == expected.tolist()
    assert expected.tolist() != learner().fit(X, y).predict(rows).tolist()


def test_what_cannot_be_stated_exactly_is_refused(clinic):
    for model in CPARClassifier(), CRAClassifier(n_clusters=2, strategy="unordered"):
        with pytest.raises(InputError, match="only sturdy models"):
            model.fit(*clinic).to_sql("rows")
    with pytest.raises(InputError, match="more than two classes"):
        SturdyRulesClassifier(reject_cost=0.2).fit(*clinic).to_pmml()
