"""The stages from a file to the result tables, called directly. Snakemake runs in workflow/."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from sturdyrules.models.costs import make_costs
from sturdyrules.study import checks
from sturdyrules.study.config import parse_config
from sturdyrules.study.fitted import Answers
from sturdyrules.study.recommendation import recommend
from sturdyrules.study.stages import (
    download,
    evaluate,
    fit,
    fit_baseline,
    mask,
    split,
    summarize,
)
from sturdyrules.study.storage import read_sample
from sturdyrules.tables.frames import to_examples

TABLES = ["metrics", "confusion", "column_loss", "recall", "times"]


def run_study(folder, frame, dataset=None, failures=(), **keys):
    """Run the stages on one table as the workflow does, and return run.json and the tables."""
    frame.to_csv(folder / "data.csv", index=False)
    dataset = {"source": str(folder / "data.csv"), **(dataset or {})}
    given = {"datasets": {"d": dataset}, "seeds": [0, 1, 2], "missing": [0, 1], **keys}
    config, scores = parse_config(given), []
    table, about, pricing = f"{folder}/table", f"{folder}/about", config.datasets["d"].pricing
    download.run(table, about, **config.datasets["d"].loading)
    checks.check_methods(config)
    checks.check_table(config, "d", read_sample(table))
    for seed in checks.split_names(config, "d", read_sample(table)):
        train, test, timing = f"{folder}/train", f"{folder}/test", f"{folder}/timing"
        split.run(table, train, test, seed, **config.split_settings("d"))
        masked = [f"{folder}/masked{level}" for level in config.missing]
        views = [("per-row", level) for level in config.missing]
        for path, level in zip(masked, config.missing, strict=True):
            mask.run(train, test, path, seed, level, kind="per_row")
        for method in config.methods:
            stem = f"{folder}/{seed}-{method.name}"
            model = f"{stem}.json" if method.learner else f"{stem}.pickle"
            if method.learner:
                fit.run(train, model, f"{stem}.txt", method.learner, method.settings, timing)
            else:
                fit_baseline.run(train, model, timing, **method.baseline)
            cell = {"dataset": "d", "seed": seed, "model": method.name}
            scores.append(f"{stem}.jsonl")
            files = (model, train, test, masked, scores[-1], f"{stem}.parquet")
            evaluate.run(*files, views, cell, config.metric_for("d"), **pricing, timing=timing)
    paths = {name: f"{folder}/{name}.csv" for name in TABLES}
    record = folder / "run.json"
    text = summarize.run(scores, [about], **paths, record=record, config=given, failures=failures)
    tables = {name: pd.read_csv(path) for name, path in paths.items()}
    return json.loads(record.read_text()), tables, text


def risks(n_rows=1500, signal=1.0):
    """A rare outcome that is never the likelier, so that no model beats "no" on accuracy."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (n_rows, 3)), columns=list("abc"))
    ill = rng.random(n_rows) < 0.1 + signal * 0.18 * (frame["a"] - 0.5)
    return frame.assign(y=np.where(ill, "yes", "no"))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_measure_equals_scikit_learns_on_the_saved_predictions(clinic, tmp_path, n_classes):
    X, y = clinic
    y = y if n_classes == 3 else y.where(y == "well", "ill")
    svm = {"name": "svm", "use": "sklearn.svm.LinearSVC"}
    methods = ["cpar", "prism", "tree", "naive-bayes", "logistic", svm]
    _, tables, _ = run_study(tmp_path, X.assign(y=y), methods=methods, seeds=[0])
    assert len(tables["metrics"]) == 12
    for cell in tables["metrics"].itertuples():
        saved = pd.read_parquet(tmp_path / f"0-{cell.method}.parquet")
        saved = saved[saved["missing"] == cell.missing]
        actual, predicted = saved["actual"], saved["predicted"]
        assert actual.tolist() == y[saved["row"]].tolist()
        assert cell.accuracy == pytest.approx(metrics.accuracy_score(actual, predicted))
        balanced = metrics.balanced_accuracy_score(actual, predicted)
        assert cell.balanced_accuracy == pytest.approx(balanced)
        recall = tables["recall"].query("method == @cell.method and missing == @cell.missing")
        theirs = metrics.recall_score(actual, predicted, labels=recall["class"], average=None)
        np.testing.assert_allclose(recall["recall"], theirs)
        chances = saved.filter(like="probability_").to_numpy()
        if cell.method == "svm":
            assert np.isnan([cell.log_loss, cell.auc, cell.brier]).all() and not chances.size
            continue
        assert cell.log_loss == pytest.approx(metrics.log_loss(actual, chances))
        chances = chances[:, 1] if n_classes == 2 else chances
        assert cell.auc == pytest.approx(metrics.roc_auc_score(actual, chances, multi_class="ovr"))
        positive = "well" if n_classes == 2 else None
        brier = metrics.brier_score_loss(actual, chances, pos_label=positive)
        assert cell.brier == pytest.approx(brier)
    assert (tables["times"][["fit_seconds", "predict_seconds"]] > 0).all(axis=None)
    assert not any("seconds" in column for column in tables["metrics"])


def test_scores_by_hand():
    rows = to_examples(pd.DataFrame({"x": range(5)}), pd.Series(["ill", "ill", "ok", "ok", "ok"]))
    ill = np.array([0.9, 0.2, 0.01, 0.4, 0.02])
    chances = np.column_stack([ill, 1 - ill])
    answers = Answers(chances, np.array([1, 1, 1, 1, 0], bool), chances.argmax(axis=1))

    strict = evaluate.score(answers, rows, None, fall_back=False)
    assert (strict["accuracy"], strict["accuracy_with_fallback"]) == (0.6, 0.8)
    assert strict["unclassified"] == 1
    assert strict["confusion"] == [[0, 0, 1], [0, 1, 1], [1, -1, 1], [1, 1, 2]]

    # Saying "ill" costs 0.1, 0.8, 0.99, 0.6, 0.98 and "ok" 9, 2, 0.1, 4, 0.2: row 2 is rejected.
    costs = make_costs(rows.target, {"ill": {"ok": 10}}, 0.7)
    answers = answers._replace(choices=costs.decide(chances))
    priced = evaluate.score(answers, rows, costs, fall_back=True)
    assert priced["rejected"] == 0.2
    assert priced["mean_cost"] == pytest.approx((0.7 + 1) / 5)
    assert priced["mean_cost_of_likeliest"] == 10 / 5


def test_a_rare_outcome_is_judged_by_its_probabilities(tmp_path):
    record, tables, _ = run_study(tmp_path, risks(), methods=["sturdy", "majority"])
    facts = record["datasets"]["d"]
    assert (facts["metric"], facts["recommended"]["versus_base_rate"]) == ("log_loss", "better")
    majority = tables["metrics"].query("method == 'majority'")
    np.testing.assert_allclose(majority["log_loss"], majority["base_rate"])
    lost = tables["column_loss"].query("method == 'sturdy'").groupby("column")["metric_loss"]
    assert lost.mean().idxmax() == "a"


@pytest.mark.parametrize(("signal", "metric"), [(1, "accuracy"), (0, "log_loss")])
def test_a_model_no_better_than_the_base_rate_is_called_so(tmp_path, signal, metric):
    record, _, text = run_study(tmp_path, risks(signal=signal), methods=["sturdy"], metric=metric)
    assert record["datasets"]["d"]["recommended"]["versus_base_rate"] == "no better"
    assert "no better than always giving the base rate" in text
    assert 'its answers find 0.0% of the class "yes"' in text


def test_prism_is_recommended_by_its_own_name_and_not_as_a_grid_of_one_cluster():
    scores = {"mask": "m", "missing": 0, "seed": 0, "fold": 0, "log_loss": 0.2, "base_rate": 0.7}
    names = {"method": ["cra", "prism"], "k": [1, None], "strategy": ["ordered", None]}
    cells = pd.DataFrame(names | scores | {"n_conditions": 9})
    assert recommend(cells, "log_loss", 0.25)["method"] == "prism"


def test_copied_rows_with_random_labels_score_no_better_than_chance(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4)).round(2), columns=list("abcd"))
    frame = frame.assign(y=rng.choice(["p", "q"], 200)).sample(1000, replace=True, random_state=0)
    _, tables, text = run_study(tmp_path, frame, methods=["tree"], missing=[0])
    assert tables["metrics"]["accuracy"].mean() < 0.62
    assert "copies of a row stay together" in text
    _, tables, _ = run_study(tmp_path, frame, {"group": False}, methods=["tree"], missing=[0])
    assert tables["metrics"]["accuracy"].mean() > 0.9


class Borrower:
    """Predicts its second column, which it fills in from any row with the same first column."""

    def fit(self, X, y, groups):
        assert len(np.unique(groups)) == len(X) // 2

    def predict(self, X):
        X = pd.DataFrame(X)
        return X[1].fillna(X.groupby(0)[1].transform("max")).fillna(0).to_numpy(int)


def test_an_own_classifier_gets_the_groups_and_never_sees_what_was_masked(tmp_path):
    y = np.arange(400) % 2
    frame = pd.DataFrame({"key": np.arange(400) + 0.5, "x": y, "ward": np.arange(400) // 2, "y": y})
    method = {"name": "own", "use": f"{__name__}.Borrower", "impute": False}
    _, tables, _ = run_study(tmp_path, frame, {"group": "ward"}, methods=[method])
    accuracy = tables["metrics"].groupby("missing")["accuracy"].mean()
    assert accuracy.tolist() == [1, pytest.approx(0.75, abs=0.1)]
    assert (tables["column_loss"].query("column == 'x'")["accuracy"] == 0.5).all()


def test_sites_are_named_and_a_failed_method_is_absent(clinic, tmp_path):
    X, y = clinic
    frame = X.assign(
        site=np.where(y == "high", "city", np.resize(["east", "west", "city"], len(y)))
    )
    failures = [{"dataset": "d", "method": "cpar", "error": "it broke"}]
    record, tables, _ = run_study(
        tmp_path,
        frame.assign(y=y),
        {"group": "site"},
        failures,
        methods=["cpar", "prism", "logistic"],
    )
    assert record["failures"] == failures
    assert record["datasets"]["d"]["split"]["scheme"] == "leave_one_group_out", "for a few groups"
    assert record["datasets"]["d"]["recommended"]["method"] == "prism"
    assert all("cpar" not in set(table["method"]) for table in tables.values())
    sizes = tables["metrics"].groupby("held_out")["n_test"].first()
    assert sizes.to_dict() == frame["site"].value_counts().to_dict()
    # Only the city has this class, so no model that leaves the city out can find it.
    assert (tables["recall"].query("`class` == 'high'")["recall"] == 0).all()
