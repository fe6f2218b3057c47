"""SQL, PMML and plain Python, run by real engines, give the model's class and probabilities."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from awkward_cells import (
    AWKWARD,
    KINDS,
    SAMPLES,
    SCORECARDS,
    one_rule,
    random_rows,
    random_scorecard,
)
from engines import DATABASES, ENGINES, assert_agrees
from msgspec.structs import replace

from sturdyrules import (
    CPARClassifier,
    CRAClassifier,
    InputError,
    PrismClassifier,
    SturdyRulesClassifier,
    load,
    read_table,
)
from sturdyrules.export.pmml import to_pmml
from sturdyrules.export.python import to_python
from sturdyrules.export.sql import to_sql
from sturdyrules.models.conditions import Interval
from sturdyrules.models.costs import Costs
from sturdyrules.models.training_summary import ColumnSummary
from sturdyrules.tables.schema import ReadSpec

ROOT = Path(__file__).parents[2]
REASONS = [f"reason_{rank}{suffix}" for rank in (1, 2, 3) for suffix in ("", "_points")]


# The columns that an engine cannot read, as the manual says: a boolean where a number belongs, and
# AA beside Aa under a collation that ignores letter case.
BEYOND = {"postgres, no dialect": "smoker", "pypmml": "smoker", "duckdb, no dialect": "gene"}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", SCORECARDS)
def test_random_scorecards_on_every_column_type(engines, engine, kind):
    seed = [*SCORECARDS].index(kind) * len(ENGINES) + ENGINES.index(engine)
    samples = [sample for sample in SAMPLES if sample.column.name != BEYOND.get(engine)]
    model, rows = SCORECARDS[kind](seed, samples=samples), random_rows(seed)
    result = engines.run(engine, model, rows, KINDS)
    assert_agrees(result, model, rows)
    if engine in DATABASES:
        expected = model.explain(model.encode(rows))[REASONS]
        assert result[REASONS].fillna("").to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.fixture(scope="module")
def fitted():
    """Fit on bundled tables, with quotes, accents and SQL's words in each name and value."""

    def disguise(texts):
        return {text: f"{AWKWARD[i % len(AWKWARD)]} {text}" for i, text in enumerate(texts)}

    cases = []
    for table, learner in [
        ("thyroid", SturdyRulesClassifier()),
        ("anneal", PrismClassifier()),
        ("glass", CRAClassifier(n_clusters=2)),
        ("voting", PrismClassifier(costs={"democrat": {"republican": 9}})),
    ]:
        X = read_table(ROOT / "data" / f"{table}.csv")
        y = X.pop("class").astype(str)
        for name in X.select_dtypes("category"):
            X[name] = X[name].cat.rename_categories(disguise(X[name].cat.categories))
        X = X.rename(columns=disguise(X.columns))
        rows = X.sample(100, random_state=0, ignore_index=True)
        rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)
        cases.append((learner.fit(X, y).model_, rows))
    return cases


@pytest.mark.parametrize("engine", ENGINES)
def test_fitted_models_with_missing_values(engines, engine, fitted):
    for model, rows in fitted:
        assert_agrees(engines.run(engine, model, rows), model, rows)


@pytest.mark.parametrize("engine", ["sqlite, no dialect", "python", "jpmml"])
@pytest.mark.parametrize("learner", ["sturdy", "prism"])
def test_format_1_files(engines, engine, learner):
    folder = ROOT / "tests" / "models" / "v1"
    model, rows = load(folder / f"{learner}.json").model_, pd.read_csv(folder / "rows.csv")
    model = replace(model, costs=None)  # they are over three classes
    assert_agrees(engines.run(engine, model, rows), model, rows)


@pytest.mark.parametrize("engine", ENGINES)
def test_by_hand_with_decimal_commas_and_a_tie(engines, engine):
    rows = pd.DataFrame({"x": ["1,5", "1,49", "1.234,5", "1.49", "2", "?", "", "-9,0", None]})
    result = engines.run(engine, one_rule(ReadSpec(("-9", "?"), decimal=",")), rows)
    expected = [2 / 3, 1 / 3, 2 / 3, 1 / 3, 2 / 3, 0.5, 0.5, 0.5, 0.5]
    assert result["probability_yes"].tolist() == pytest.approx(expected)
    assert result["prediction"].tolist() == ["yes", "no", "yes", "no", "yes", *["no"] * 4]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_point_is_for_thousands_in_text_but_not_in_a_double(engines, engine):
    summary = {"x": ColumnSummary(missing=0.0, deciles=(900.0,) * 9)}
    model = one_rule(ReadSpec(decimal=","), training_summary=summary)
    rule = replace(model.rules[0], conditions=(Interval("x", 1200),))
    model = replace(model, rules=(rule,))
    texts = pd.DataFrame({"x": ["1.234", "1.100", "1.234.567", "0.999", "1.5", "1200", "?"]})
    expected = ["yes", "no", "yes", "no", "no", "yes", "no"]
    assert engines.run(engine, model, texts)["prediction"].tolist() == expected
    doubles = pd.DataFrame({"x": [901.234, 1234.567, 1.5]})
    assert engines.run(engine, model, doubles)["prediction"].tolist() == ["no", "yes", "no"]


@pytest.mark.parametrize("engine", ENGINES)
def test_odds_too_long_for_a_double_and_a_model_without_rules(engines, engine):
    rows = pd.DataFrame({"x": [1.0, 2.0, np.nan]})
    for model in one_rule(points=10**6), replace(one_rule(), rules=(), intercept=(0, 3)):
        assert_agrees(engines.run(engine, model, rows), model, rows)


@pytest.mark.parametrize("engine", [*DATABASES, "python"])
def test_rejected_rows_get_no_class(engines, engine, clinic):
    X, y = clinic[0][["level", "colour"]], clinic[1]
    for model, rows, kinds in [
        (random_scorecard(0, costs=Costs(((0, 1), (1, 0)), 0.3)), random_rows(0, 40), KINDS),
        (PrismClassifier(reject_cost=0.2).fit(X, y).model_, X[:40], {}),
    ]:
        result = engines.run(engine, model, rows, kinds)
        assert_agrees(result, model, rows)
        assert 0 < result["prediction"].isna().sum() < len(rows)


@pytest.mark.parametrize("engine", [*DATABASES, "python"])
@pytest.mark.parametrize("classes", [(3, 7), (False, True), (1.0, 2.0)])
def test_classes_that_are_not_text(engines, engine, classes):
    model, rows = one_rule(classes=classes), pd.DataFrame({"x": [1.0, 2.0]})
    assert_agrees(engines.run(engine, model, rows), model, rows)


@pytest.mark.parametrize("engine", [name for name in ENGINES if "py" not in name])
def test_a_word_among_numbers_gives_no_answer(engines, engine):
    rows = pd.DataFrame({"x": ["2", "high", "1-2", "1.2.3", "3 lb", "<2", "2020-01-01", "e"]})
    result = engines.run(engine, one_rule(), rows)
    assert result["prediction_error"].isna().tolist() == [True] + [False] * 7
    assert result["prediction"].notna().tolist() == [True] + [False] * 7
    assert result["probability_yes"].notna().tolist() == [True] + [False] * 7


@pytest.mark.parametrize("engine", [name for name in ENGINES if name != "pypmml"])
def test_a_percentage_without_its_sign_gives_no_answer(engines, engine):
    summary = {"x": ColumnSummary(missing=0.0, span=(0.0, 2.0))}
    model = one_rule(ReadSpec(("-999",), units={"x": "%"}), training_summary=summary)
    rows = pd.DataFrame({"x": ["400%", "1.6", "61 %", "-999", None]})
    assert engines.run(engine, model, rows)["prediction"].tolist() == ["yes"] * 2 + ["no"] * 3
    if engine == "python":
        with pytest.raises(ValueError, match=r"write 61\.0% or a fraction"):
            engines.run(engine, model, pd.DataFrame({"x": [61.0]}))
    else:
        result = engines.run(engine, model, pd.DataFrame({"x": [0.61, 61.0]}))
        assert result["prediction"].isna().tolist() == [False, True]


@pytest.mark.parametrize("export", [lambda model: to_sql(model, "rows"), to_pmml, to_python])
def test_what_cannot_be_stated_exactly_is_refused(export, clinic):
    for learner in CPARClassifier(), CRAClassifier(n_clusters=2, strategy="unordered"):
        with pytest.raises(InputError, match="only sturdy models"):
            export(learner.fit(*clinic).model_)
    with pytest.raises(InputError, match="more than two classes"):
        export(random_scorecard(0, 3, costs=Costs(((0, 1, 1), (1, 0, 1), (2, 1, 0)))))


def test_what_pmml_cannot_hold_is_refused():
    with pytest.raises(InputError, match="reject cost"):
        to_pmml(one_rule(costs=Costs(((0, 1), (1, 0)), 0.3)))
    with pytest.raises(InputError, match="control character"):
        to_pmml(one_rule(classes=("a", "b\x01")))
