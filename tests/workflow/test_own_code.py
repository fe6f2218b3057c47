"""A user's own rules, code and files count as much as ours."""

import gzip
import json
import shutil

import pytest
from projects import METRICS, jobs

from sturdyrules.files import file_checksum

CLASSIFIER = """
import sys
sys.path.insert(0, "lib")
from sklearn.dummy import DummyClassifier
import elsewhere

class Constant(DummyClassifier):
    def fit(self, X, y):
        self.strategy, self.constant = "constant", elsewhere.CLASS
        return super().fit(X, y)
"""
POPS = """
from sklearn.tree import DecisionTreeClassifier

def make(options):
    return DecisionTreeClassifier(max_depth=options.pop("max_depth", 1))
"""
CHECKPOINT = """
checkpoint inspect:
    input: "results/flowers/about.json"
    output: touch("inspected")

rule final:
    input: lambda _: checkpoints.inspect.get() and "results/metrics.csv"
    output: "final.csv"
    shell: "cp {input} {output}"
"""
CLEAN = """
rule clean:
    input: "raw/{file}"
    output: "clean/{file}"
    shell: "head -n 151 {input} > {output}"
"""


def test_an_estimator_in_the_settings_and_a_module_on_a_path_that_it_adds(fresh):
    fresh.write("own/__init__.py", "")
    fresh.write("own/inner.py", CLASSIFIER)
    fresh.write("lib/elsewhere.py", "CLASS = 0")
    steps = [["only", {"use": "own.inner.Constant"}]]
    method = {"name": "m", "use": "sklearn.pipeline.Pipeline", "settings": {"steps": steps}}
    fresh.configure(methods=[method])
    fresh.run(METRICS)
    before = fresh.read("results/confusion.csv")
    fresh.write("lib/elsewhere.py", "CLASS = 1 + 1")
    fresh.run(METRICS)
    assert fresh.read("results/confusion.csv") != before


def test_a_classifier_built_on_our_public_names_follows_our_code(fresh):
    fresh.write("wrapper.py", "from sturdyrules import PrismClassifier as Wrapped")
    fresh.configure(methods=[{"name": "m", "use": "wrapper.Wrapped"}])
    fresh.run(model := "results/flowers/seed0/m/baseline.pickle")
    fresh.append("src/sturdyrules/learners/prism/covering.py")
    assert jobs(fresh.run(model, "--dry-run")) == {"fit_baseline": 1}


def test_a_classifier_that_changes_its_settings_affects_no_other_job(fresh):
    fresh.write("greedy.py", POPS)
    method = {"name": "m", "use": "greedy.make", "settings": {"options": {"max_depth": 4}}}
    fresh.configure(methods=[method], seeds=[0, 1], missing=[0])
    fresh.run(METRICS)
    assert fresh.metrics()["accuracy"].min() > 0.8  # a stump tells only two of three classes


def test_jobs_behind_a_users_checkpoint_follow_their_fingerprints(first_run, fresh):
    (fresh.folder / "Snakefile").rename(fresh.folder / "Ours")
    fresh.write("Snakefile", 'include: "Ours"\n' + CHECKPOINT)
    fresh.run("final.csv")
    fresh.write("results/flowers/seed0/prism/scores.jsonl", "")
    fresh.run("final.csv")
    assert fresh.read("final.csv") == first_run.read()


def add_the_rule_clean(project):
    (project.folder / "Snakefile").rename(project.folder / "Ours")
    project.write("Snakefile", 'include: "Ours"\n' + CLEAN)
    project.write("raw/flowers.csv", project.read("flowers.csv").decode())
    project.configure(datasets={"flowers": {"source": "clean/flowers.csv"}}, methods=["majority"])


def test_a_table_that_can_no_longer_be_made_gives_no_scores_under_new_settings(fresh):
    add_the_rule_clean(fresh)
    fresh.run(METRICS)
    for folder in ("raw", "clean"):
        shutil.rmtree(fresh.folder / folder)
    changed = {"source": "clean/flowers.csv", "types": {"petal width": "ignore"}}
    fresh.configure(datasets={"flowers": changed})
    assert "about.json changed during the run, or lacks a source" in fresh.run(METRICS, fails=True)
    assert not (fresh.folder / METRICS).exists()


def test_a_rule_added_to_a_project_reruns_when_edited(fresh):
    add_the_rule_clean(fresh)
    fresh.run("results/flowers/about.json")
    fresh.replace("Snakefile", "151", "121")
    fresh.run("results/flowers/about.json")
    assert json.loads(fresh.read("results/flowers/about.json"))["rows"] == 120


def test_the_names_file_of_a_packed_table_is_part_of_the_data(fresh):
    rows = fresh.read("flowers.csv").partition(b"\n")[2]
    (fresh.folder / "f.data.gz").write_bytes(gzip.compress(rows))
    names = "Iris-setosa, Iris-versicolor, Iris-virginica.\n"
    fresh.write("f.names", names + "".join(f"{name}: continuous.\n" for name in "abcd"))
    fresh.configure(datasets={"f": {"source": "f.data.gz"}})
    fresh.run(about := "results/f/about.json")
    fresh.replace("f.names", "d: continuous", "d: ignore")
    fresh.run(about)
    assert json.loads(fresh.read(about))["attributes"] == 3


def test_an_edit_of_how_the_study_chooses_its_jobs_is_noticed(finished):
    finished.replace("src/sturdyrules/study/session.py", "in splits]", "in [*splits, 1]]")
    assert jobs(finished.run("--dry-run")).get("split") == 1


def test_no_record_can_have_a_file_outside_the_results_removed(finished):
    (record,) = finished.folder.glob("results/.fingerprints/report-*")
    fingerprint, files = json.loads(record.read_bytes())
    files["../flowers.csv"] = file_checksum(finished.folder / "flowers.csv")
    record.write_text(json.dumps([fingerprint, files]))
    finished.configure(methods=["prism"])
    finished.run(METRICS)
    assert (finished.folder / "flowers.csv").exists()


def test_new_scores_leave_no_old_report_or_final_model(finished):
    finished.configure(methods=["prism"])
    output = finished.run(METRICS)
    assert METRICS in output
    for name in ("report.html", "flowers/model.json", "flowers/rules.txt"):
        assert not (finished.folder / "results" / name).exists()
        assert name not in output
    assert not list(finished.folder.glob("results/figures/*"))


@pytest.mark.parametrize("name", ["metrics.csv", "report.html"])
def test_someone_elses_results_are_not_overwritten(fresh, name):
    fresh.write(f"results/{name}", "mine")
    assert f"results/{name} would be overwritten" in fresh.run(fails=True)
    assert fresh.read(f"results/{name}") == b"mine"


def test_settings_on_the_command_line_have_their_types(finished):
    method = "{name: t, use: tree, settings: {max_depth: 1, max_features: null, criterion: gini}}"
    finished.run(METRICS, "--config", f"methods=[{method}]")
    (given,) = json.loads(finished.read("results/run.json"))["config"]["methods"]
    assert given["settings"] == {"max_depth": 1, "max_features": None, "criterion": "gini"}
    assert "train" not in jobs(finished.run("--dry-run"))
