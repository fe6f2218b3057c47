"""The study's parts, called directly. Tests that start Snakemake are in workflow/."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.naive_bayes import CategoricalNB

from sturdyrules import InputError, ProDTUClassifier
from sturdyrules.evaluation.masks import hidden_cells
from sturdyrules.models.costs import make_costs
from sturdyrules.models.model import Prediction
from sturdyrules.study.baselines import NaiveBayes, make_baseline
from sturdyrules.study.config import BASELINES, Config, parse_config
from sturdyrules.study.recipes import source_checksums
from sturdyrules.study.stages.evaluate import score
from sturdyrules.study.stages.split import split
from sturdyrules.study.storage import read_examples, write_examples
from sturdyrules.tables import uncertain
from sturdyrules.tables.frames import decode, to_examples

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sedes": [1]}, 'no key "sedes". Did you mean "seeds"?'),
        ({"datasets": {"a": {"traget": "x"}}}, 'at datasets.a: there is no key "traget"'),
        ({"methods": ["strudy"]}, 'Did you mean "sturdy"?'),
        ({"methods": ["cra", "cra"]}, '"cra" is listed twice'),
        ({"k": [0]}, "at k.0: Input should be greater than or equal to 1, not 0"),
        ({"missing": []}, "at missing"),
        ({"datasets": {"../up": {}}}, '"../up" cannot name a folder'),
        ({"datasets": {"figures": {}}}, '"figures" is taken'),
        ({"datasets": {"a": {}, "A": {}}}, '"A" is listed twice'),
        ({"masks": {"m": {"kind": "per_row", "shares": [0.1]}}}, 'takes no "shares"'),
        ({"split": {"folds": 5}}, '"holdout" takes no "folds"'),
        ({"cra": {"bins_from": "all", "discretizer": "mdl"}}, "test rows"),
    ],
)
def test_a_bad_config_is_named(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_config({"datasets": {"iris": None}} | change)


def test_shipped_configs_and_schema_follow_the_model():
    default = parse_config(yaml.safe_load((ROOT / "config.yaml").read_text()))
    uci = parse_config(yaml.safe_load((ROOT / "examples/uci.yaml").read_text()))
    assert list(uci.datasets) == list(default.datasets)
    assert {method.name for method in uci.methods} == {method.name for method in default.methods}
    assert (uci.k, uci.missing, uci.seeds) == (default.k, default.missing, default.seeds)
    schema = json.loads((ROOT / "workflow/schemas/config.json").read_text())
    assert schema == Config.model_json_schema(), "run `make schema`"


def test_stored_tables_come_back_whole_and_open_in_pandas(clinic, tmp_path):
    X, y = clinic
    rows = to_examples(X.assign(blank=None), y)
    write_examples(tmp_path / "rows.arrow", rows)
    back = read_examples(tmp_path / "rows.arrow")
    assert (back.schema, back.target) == (rows.schema, rows.target)
    np.testing.assert_array_equal(back.values, rows.values)
    assert pd.read_feather(tmp_path / "rows.arrow")["state"].tolist() == y.tolist()


def test_uncertain_cells_reach_prodtu_whole_unless_hidden(tmp_path):
    X = pd.DataFrame({"t": ["1", "[1..4]", "[2+-1]", "4"] * 5, "c": ["[a=0.6 b=0.4]", "b"] * 10})
    y = pd.Series([0, 0, 1, 1] * 5)
    write_examples(tmp_path / "rows.arrow", uncertain.to_examples(X, y))
    rows = read_examples(tmp_path / "rows.arrow")
    model = ProDTUClassifier().fit_examples(rows)
    assert model.describe() == ProDTUClassifier().fit(X, y).describe()
    assert model.describe() != ProDTUClassifier().fit(uncertain.averaged(X), y).describe()
    _, test = split(rows, "0", 0.5)
    assert (test.spread_of >= 0).any()
    assert np.ptp(model.model_.predict(test.hide(np.True_)).probabilities, axis=0).max() == 0


def test_folds_test_every_row_once_and_training_never_sees_test_categories():
    X = pd.DataFrame({"row": range(60), "name": [f"n{i}" for i in range(60)]})
    rows = to_examples(X, pd.Series([0, 1, 1] * 20))
    parts = [split(rows, f"7.{fold}", folds=4) for fold in range(4)]
    assert sorted(np.concatenate([test.values[0] for _, test in parts])) == list(range(60))
    for train, test in parts:
        assert decode(train)["name"].tolist() == [f"n{i:.0f}" for i in train.values[0]]
        assert len(train.schema.columns[1].categories) == len(train) == 45
        assert np.isnan(test.values[1]).all()


@pytest.fixture
def hide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 5)), columns=list("abcde"))
    X["e"] = rng.choice(["common", "rare"], 4000, p=[0.9, 0.1])
    rows = to_examples(X, X["c"] > 0)

    def hide(kind, level, **options):
        cells = hidden_cells(rows, rows, kind, level, np.random.default_rng(1), **options)
        return X, pd.DataFrame(np.isnan(rows.hide(cells).values.T), columns=X.columns)

    return hide


def test_counted_masks_hide_exactly_so_many(hide):
    two, three = hide("per_row", 2)[1], hide("per_row", 3)[1]
    assert (two.sum(axis=1) == 2).all()
    assert two.mean().between(0.37, 0.43).all()
    assert (three >= two).all(axis=None)
    assert sorted(hide("columns", 2)[1].mean()) == [0, 0, 0, 1, 1]
    assert hide("informative", 1)[1].mean().tolist() == [0, 0, 1, 0, 0]
    assert hide("named", 2, columns=["a", "e"])[1].mean().tolist() == [1, 0, 0, 0, 1]


def test_dependent_masks_follow_their_cause_and_keep_the_share(hide):
    assert hide("cells", 0.25)[1].mean().between(0.22, 0.28).all()
    X, gaps = hide("by_value", 0.25)
    assert gaps.mean().between(0.22, 0.28).all()
    assert gaps["a"][X["a"] > 0].mean() > 2 * gaps["a"][X["a"] < 0].mean()
    assert gaps["e"][X["e"] == "rare"].mean() > 1.5 * gaps["e"][X["e"] == "common"].mean()
    X, gaps = hide("by_other", 0.25, depends_on="b")
    assert not gaps["b"].any()
    assert gaps["a"][X["b"] > 0].mean() > 2 * gaps["a"][X["b"] < 0].mean()


def test_scores_by_hand():
    rows = to_examples(pd.DataFrame({"x": range(5)}), pd.Series(["ill", "ill", "ok", "ok", "ok"]))
    ill = np.array([0.9, 0.2, 0.01, 0.4, 0.02])
    chances = np.column_stack([ill, 1 - ill])
    prediction = Prediction(chances, np.array([1, 1, 1, 1, 0], bool), chances.argmax(axis=1))

    strict = score(prediction, rows, None, fall_back=False)
    assert (strict["accuracy"], strict["accuracy_with_fallback"], strict["unclassified"]) == (
        0.6,
        0.8,
        1,
    )
    assert strict["confusion"] == [[0, 0, 1], [0, 1, 1], [1, -1, 1], [1, 1, 2]]
    lenient = score(prediction, rows, None, fall_back=True)
    assert lenient["balanced_accuracy"] == balanced_accuracy_score(rows.labels, prediction.choices)
    assert lenient["log_loss"] == pytest.approx(log_loss(rows.labels, chances))

    # Saying "ill" costs 0.1, 0.8, 0.99, 0.6, 0.98 and "ok" 9, 2, 0.1, 4, 0.2: row 2 is rejected.
    costs = make_costs(rows.target, {"ill": {"ok": 10}}, 0.7)
    priced = score(prediction, rows, costs, fall_back=True)
    assert priced["rejected"] == 0.2
    assert priced["mean_cost"] == pytest.approx((0.7 + 1) / 5)
    assert priced["mean_cost_of_likeliest"] == 10 / 5


def test_naive_bayes_agrees_with_scikit_learn():
    X = pd.read_csv(ROOT / "data/tictactoe.csv")
    rows = to_examples(X, X.pop("class"))
    prior = (rows.class_counts + 1) / (len(rows) + 2)
    theirs = CategoricalNB(class_prior=prior).fit(rows.values[1:].T, rows.labels)
    ours = NaiveBayes().learn(rows).probabilities(rows.hide(np.arange(9)[:, None] == 0))
    np.testing.assert_allclose(ours, theirs.predict_proba(rows.values[1:].T))


@pytest.mark.parametrize("path", [*list(BASELINES.values())[1:], "sklearn.svm.LinearSVC"])
def test_baselines_cope_with_gaps_and_empty_columns(clinic, path):
    X, y = clinic
    train, test = split(to_examples(X.assign(empty=np.nan, blank=None), y), "0", 0.25)
    settings = {"max_iter": 20} if "Boosting" in path else {}
    chances = make_baseline(path, settings, impute=True).learn(train).probabilities(test)
    assert np.mean(chances.argmax(axis=1) == test.labels) > 0.8


def test_recipes_see_every_import_and_imports_point_one_way():
    layers = ["tables", "io", "models", "export", "evaluation", "learners", "study"]
    for path in (ROOT / "src").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
        module = module.removesuffix(".__init__")
        nodes = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)]
        imported = {node.module for node in nodes if node.module.startswith("sturdyrules.")}
        reached = source_checksums([module])
        assert imported <= reached.keys()
        if module.count(".") and (layer := module.split(".")[1]) in layers:
            above = {*layers[layers.index(layer) + 1 :], "cli"}
            assert not above & {name.split(".")[1] for name in reached}, module
