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


def test_results_do_not_depend_on_the_cores_or_on_worker_processes(first_run, fresh):
    fresh.run_command(METRICS, "--cores", "2")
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


def test_another_workflow_can_use_ours_as_a_module_on_a_table_that_it_makes(first_run, fresh):
    fresh.write("config.yaml", "theirs: 1")
    (fresh.folder / "flowers.csv").rename(fresh.folder / "raw.csv")
    fresh.write(
        "Theirs",
        f"""
from sturdyrules.study.home import SNAKEFILE
configfile: "config.yaml"
module study:
    snakefile: SNAKEFILE
    config: {SMALL | {"results": "inner"}}
use rule * from study as study_*
rule clean:
    input: "raw.csv"
    output: "flowers.csv"
    shell: "cp {{input}} {{output}}"
rule count:
    input: "inner/metrics.csv"
    output: "count.txt"
    shell: "wc -l < {{input}} > {{output}}"
""",
    )
    command = ["count", "-s", "Theirs", "--workflow-profile", "none", "--force-use-threads"]
    fresh.run(*command)
    assert fresh.read("inner/metrics.csv") == first_run.read()
    assert int(fresh.read("count.txt")) == 15
    assert jobs(fresh.run(*command)) == {}

    fresh.write("inner/flowers/seed0/prism/scores.jsonl", "")
    assert jobs(fresh.run(*command))["study_evaluate"] == 1
    assert fresh.read("inner/metrics.csv") == first_run.read()
    fresh.append("raw.csv", "5.0,3.1,1.4,0.2,Iris-setosa\n" * 9)
    fresh.run(*command)
    scores = pd.read_csv(fresh.folder / "inner/metrics.csv")
    assert scores["n_test"].min() > first_run.metrics()["n_test"].max()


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


def test_groups_left_out_in_turn_times_fixed_tests_training_masks_and_sweeps(fresh):
    flowers = pd.read_csv(fresh.folder / "flowers.csv")
    sites = flowers.assign(site=[f"site {i % 3}" for i in range(150)])
    fresh.write("sites.csv", sites.to_csv(index=False))
    fresh.write("days.csv", flowers.assign(day=flowers.index % 50).to_csv(index=False))
    fresh.write("later.csv", flowers[::15].to_csv(index=False))
    by_site = {"group": "site", "split": {"scheme": "leave_one_group_out"}}
    fresh.configure(
        datasets={
            "sites": {"source": "sites.csv", "target": "class", **by_site},
            "days": {"source": "days.csv", "target": "class", "time": "day"},
            "fixed": {"source": "flowers.csv", "test": "later.csv"},
        },
        methods=[{"name": "prism", "sweep": {"n_bins": [2, 3]}}],
        training_mask={"kind": "cells", "level": 0.2},
        missing=[0],
        seeds=[0, 1],
    )

    def test_rows():
        fresh.run(METRICS)
        assert set(fresh.metrics()["method"]) == {"prism-2", "prism-3"}
        scores = fresh.metrics().query("method == 'prism-2'")
        return scores.groupby("dataset")["n_test"].agg(list).to_dict()

    assert test_rows() == {"sites": [50, 50, 50], "days": [30], "fixed": [10]}
    assert pd.read_feather(fresh.folder / "results/fixed/seed0/train.arrow").isna().any(axis=None)
    assert jobs(fresh.run(METRICS)) == {}

    before = fresh.read()
    fresh.write("results/sites/seed0.1/prism-2/scores.jsonl", "")
    assert jobs(fresh.run(METRICS))["evaluate"] == 1
    assert fresh.read() == before

    fresh.write("sites.csv", sites.replace("site 2", "site 1").to_csv(index=False))
    fresh.write("later.csv", flowers[::10].to_csv(index=False))
    assert test_rows() == {"sites": [50, 100], "days": [30], "fixed": [15]}


def test_snakemakes_lint_finds_nothing(finished):
    assert "Congratulations" in finished.run("--lint")


def test_snakemakes_own_report_can_be_made(finished):
    assert "Missing metadata" not in finished.run("--report", "provenance.html")
    finished.run("--report", "after.html", "--report-after-run")
    for page in ("provenance.html", "after.html"):
        assert b'"merge": {"input"' in finished.read(page)
