"""What a run yields, and what it refuses."""

import pandas as pd
import pytest
from projects import METRICS, SMALL, jobs

from sturdyrules import CRAClassifier, load
from sturdyrules.cli.parser import main
from sturdyrules.study.storage import read_examples


def test_the_run_leaves_metrics_a_report_and_a_final_model(first_run):
    metrics = first_run.metrics()
    assert metrics["method"].value_counts().to_dict() == {
        "cra": 8,
        "cpar": 2,
        "prism": 2,
        "naive-bayes": 2,
    }
    assert metrics.query("missing == 0")["accuracy"].min() > 0.7
    assert b"flowers" in first_run.read("results/report.html")
    flowers = pd.read_csv(first_run.folder / "flowers.csv")
    assert (
        load(first_run.folder / "results/flowers/model.json").score(flowers, flowers["class"]) > 0.8
    )
    assert "results/report.html" in first_run.output
    assert len(first_run.output.splitlines()) < 60


def test_the_stages_give_the_estimators_rules(first_run):
    split = first_run.folder / "results/flowers/seed0"
    model = CRAClassifier(3).fit_examples(read_examples(split / "train.arrow"))
    assert (split / "k3/rules.txt").read_text() == model.describe() + "\n"
    assert len((split / "k3/clusters.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize("cores", [1, 8])
def test_results_do_not_depend_on_the_cores(first_run, fresh, cores):
    fresh.run(METRICS, cores=cores)
    assert fresh.read() == first_run.read()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": [1]}, 'no key "seed". Did you mean "seeds"?'),
        ({"missing": [5]}, 'data set "flowers": "missing" goes up to 5, but the table has 4'),
        ({"k": [99]}, '"k" goes up to 99, but only'),
        ({"datasets": {"x": {"source": "gone.csv"}}}, 'there is no file "gone.csv"'),
        ({"datasets": {"iris": {"target": "klass"}}}, 'Did you mean "class"?'),
        ({"datasets": {"iris": {"costs": {"rose": {"x": 2}}}}}, 'no class "rose"'),
        ({"methods": [{"name": "prism", "settings": {"bins": 3}}]}, 'Did you mean "n_bins"?'),
        ({"methods": [{"name": "x", "use": "sklearn.tree.Oak"}]}, "cannot use sklearn.tree.Oak"),
    ],
)
def test_an_impossible_config_stops_before_any_job(fresh, change, message):
    fresh.configure(**change)
    output = fresh.run(fails=True)
    assert message in output
    assert "Traceback" not in output
    assert not (fresh.folder / "results").exists()


def test_folds_masks_costs_foreign_classifiers_and_awkward_names(fresh):
    (fresh.folder / "flowers.csv").rename(fresh.folder / "mes données v1.2.csv")
    name, forest = "données v1.2", "sklearn.ensemble.RandomForestClassifier"
    costs = {"Iris-virginica": {"Iris-versicolor": 20}}
    fresh.configure(
        datasets={name: {"source": "mes données v1.2.csv", "costs": costs, "reject_cost": 0.4}},
        methods=["mcpar", {"name": "a forest", "use": forest, "settings": {"n_estimators": 5}}],
        split={"scheme": "kfold", "folds": 3},
        masks={
            "share": {"kind": "cells", "shares": [0.25]},
            "no petals": {"kind": "named", "columns": ["petal length", "petal width"]},
        },
    )
    fresh.run()
    metrics = fresh.metrics()
    assert set(metrics["dataset"]) == {name}
    assert metrics.groupby(["method", "mask"])["n_test"].sum().tolist() == [150] * 4
    assert metrics["rejected"].max() > 0
    assert metrics["mean_cost"].mean() < metrics["mean_cost_of_likeliest"].mean()
    assert load(fresh.folder / "results" / name / "model.json").reject_cost == 0.4


def test_the_command_line_replaces_keys_rather_than_merging_them(finished):
    finished.run(METRICS, "--config", "datasets={iris: {}}", "seeds=[3]", "methods=[cra]")
    assert finished.metrics()[["dataset", "seed"]].drop_duplicates().values.tolist() == [
        ["iris", 3]
    ]


def test_another_workflow_can_use_ours_as_a_module(first_run, fresh):
    (fresh.folder / "config.yaml").write_text("theirs: 1")
    (fresh.folder / "Theirs").write_text(f"""
from sturdyrules.study.home import SNAKEFILE
configfile: "config.yaml"
module study:
    snakefile: SNAKEFILE
    config: {SMALL | {"results": "inner"}}
use rule * from study as study_*
rule count:
    input: "inner/metrics.csv"
    output: "count.txt"
    shell: "wc -l < {{input}} > {{output}}"
""")
    command = [
        "count",
        "--snakefile",
        "Theirs",
        "--workflow-profile",
        "none",
        "--force-use-threads",
    ]
    fresh.run(*command)
    assert fresh.read("inner/metrics.csv") == first_run.read()
    assert int(fresh.read("count.txt")) == 15
    assert jobs(fresh.run(*command)) == {}


def test_the_final_model_reads_gaps_as_the_study_did(fresh, capsys):
    fresh.configure(datasets={"flowers": {"source": "flowers.csv", "unknown": ["99"]}})
    fresh.run(model := "results/flowers/model.json")
    names = fresh.read("flowers.csv").decode().splitlines()[0]
    (rows := fresh.folder / "new.csv").write_text(f"{names}\n5,3,99,99,a\n5,3,,,a\n5,3,98,98,a\n")
    assert main(["predict", str(fresh.folder / model), str(rows)]) == 0
    marked, empty, large = (
        line.split(",")[5:] for line in capsys.readouterr().out.splitlines()[1:]
    )
    assert marked == empty != large


def test_worker_processes_change_no_result(fresh):
    fresh.configure(methods=["tree", "prism"], seeds=list(range(8)))
    fresh.run(METRICS, cores=1)
    alone = fresh.read()
    fresh.clear()
    fresh.run(METRICS, cores=8)
    assert fresh.read() == alone
