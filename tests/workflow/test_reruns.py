"""Only what changed reruns, and nothing is left stale."""

import os
import shutil
import time
from collections import Counter

import pandas as pd
import pytest
from projects import METRICS, SMALL, add_sites, jobs

END = Counter(gather=1, summarize=1, refit=1, report=1)
SCORING = Counter(evaluate=5)
GRID = Counter(train=2, merge=2, evaluate=2)
SEED = Counter(split=1, discretize=1, cluster=1, train=2, merge=2, fit=2, fit_baseline=1, mask=2)
SEED += SCORING
METHOD = Counter(evaluate=1)
FLOWERS = SMALL["datasets"]["flowers"]
SCORES = "results/flowers/seed0/prism/scores.jsonl"


def setting(**changes):
    return lambda project: project.configure(**changes)


def edit(module):
    return lambda project: project.append(f"src/sturdyrules/{module}.py")


def edit_without_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")
    edit("study/stages/merge")(project)


def edit_the_rule_merge(project):
    call = 'run_stage("merge", wildcards, log, **input, **output, **params)'
    project.replace("workflow/rules/training.smk", call, f"{call}\n        print('merged')")


def delete_a_figure(project):
    min(project.folder.glob("results/figures/*")).unlink()


def dry_run_and_think_again(project):
    project.configure(cra={"metric": "overlap"})
    assert "cluster" in jobs(project.run("--dry-run"))
    project.configure(cra={})


def touch_everything(project):
    project.own_source()
    for path in [project.folder / "flowers.csv", *project.folder.glob("src/**/*.py")]:
        path.touch()


CHANGES = {
    "nothing": (lambda _: None, {}),
    "times only": (touch_everything, {}),
    "dry run": (dry_run_and_think_again, {}),
    "add a seed": (setting(seeds=[0, 1]), SEED + END),
    "add a k": (setting(k=[1, 3, 5]), Counter(train=1, merge=1, evaluate=1) + END),
    "add a level": (setting(missing=[0, 1, 2]), Counter(mask=1, evaluate=5) + END),
    "add a method": (
        setting(methods=[*SMALL["methods"], "majority"]),
        Counter(fit_baseline=1) + METHOD + END,
    ),
    "add a data set": (
        setting(datasets={"flowers": FLOWERS, "glass": None}),
        Counter(download=1, refit=1) + SEED + END,
    ),
    "remove a k": (setting(k=[3]), END),
    "cluster setting": (setting(cra={"metric": "overlap"}), Counter(cluster=1) + GRID + END),
    "method setting": (
        setting(
            methods=["cra", "cpar", {"name": "prism", "settings": {"n_bins": 3}}, "naive-bayes"]
        ),
        Counter(fit=1) + METHOD + END,
    ),
    "costs": (
        setting(datasets={"flowers": FLOWERS | {"reject_cost": 0.3}}),
        SCORING + END,
    ),
    "data content": (
        lambda project: project.append("flowers.csv", "5.0,3.1,1.4,0.2,Iris-setosa\n"),
        Counter(download=1) + SEED + END,
    ),
    "cpar code": (edit("learners/cpar/weighted_covering"), Counter(fit=1) + METHOD + END),
    "imported code": (edit("learners/prism/covering"), Counter(fit=1) + METHOD + GRID + END),
    "code, metadata deleted": (edit_without_metadata, Counter(merge=2, evaluate=2) + END),
    "a rule's body": (edit_the_rule_merge, Counter(merge=2, evaluate=2) + END),
    "an emptied file": (lambda project: project.write(SCORES, ""), Counter(evaluate=1) + END),
    "a deleted figure": (delete_a_figure, {"report": 1}),
    "figure code": (edit("study/report/drawing"), {"report": 1}),
    "unused code": (edit("cli/parser"), {}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_exactly_the_affected_jobs_rerun(finished, change):
    apply, expected = CHANGES[change]
    apply(finished)
    assert jobs(finished.run("--dry-run")) == dict(expected)


def test_a_cell_is_the_same_in_any_grid_and_removed_cells_are_gone(first_run, fresh):
    fresh.configure(k=[3, 17], missing=[1, 2], seeds=[4, 0], methods=["naive-bayes", "cra"])
    fresh.run(METRICS)
    fresh.configure(k=[3], missing=[2], seeds=[0])
    assert jobs(fresh.run(METRICS)) == {"evaluate": 2, "gather": 1, "summarize": 1}
    expected = first_run.metrics().query("missing == 2 and (k == 3 or method == 'naive-bayes')")
    found = fresh.metrics().sort_values("method", kind="stable")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected.reset_index(drop=True))


def test_a_cell_that_returns_to_the_grid_is_not_stale(finished):
    finished.configure(k=[1], cra={"metric": "overlap"})
    finished.run(METRICS)
    finished.configure(k=[1, 3])
    reran = jobs(finished.run(METRICS))
    assert reran == {"train": 1, "merge": 1, "evaluate": 1, "gather": 1, "summarize": 1}


def test_adding_a_level_trains_nothing(finished):
    models = list(finished.folder.glob("results/flowers/seed0/*/model.json"))
    dates = [model.stat().st_mtime_ns for model in models]
    finished.configure(missing=[0, 1, 2])
    finished.run(METRICS)
    assert set(finished.metrics()["missing"]) == {0, 1, 2}
    assert len(models) == 4
    assert [model.stat().st_mtime_ns for model in models] == dates


def test_a_name_that_passes_to_another_method_and_back(fresh):
    scores = []
    for method in ("cpar", "majority", "cpar"):
        fresh.configure(methods=[{"name": "m", "use": method}, "prism"])
        fresh.run(METRICS)
        scores.append(fresh.read())
    assert scores[0] == scores[2] != scores[1]


def test_with_only_baselines_the_old_final_model_goes_but_not_the_users_files(finished):
    own = ["figures/mine.svg", "tables/mine.csv", "logs/mine.log", "flowers/rules.txt"]
    for name in own:
        finished.write(f"results/{name}", "mine")
    finished.configure(methods=["majority", "naive-bayes"])
    assert "final model" not in finished.run()
    assert not (finished.folder / "results/flowers/model.json").exists()
    assert {finished.read(f"results/{name}") for name in own} == {b"mine"}


def test_splits_that_the_groups_decide_are_never_left_stale(fresh):
    def held_out(scheme, **changes):
        sites = {"source": "sites.csv", "target": "class", "group": "site", "split": scheme}
        fresh.configure(datasets={"sites": sites}, methods=["majority"], **changes)
        fresh.run(METRICS)
        return set(fresh.metrics()["held_out"].dropna())

    add_sites(fresh)
    held_out({"scheme": "holdout"})
    by_group = {"scheme": "leave_one_group_out"}
    assert held_out(by_group) == {"a", "b"}
    for level, lost in [(1, "sites/splits.json"), (3, "sites")]:
        (fresh.folder / "results" / lost).rename(fresh.folder / f"lost{level}")
        held_out(by_group, missing=[level])
        assert set(fresh.metrics()["missing"]) == {level}

    fresh.append("sites.csv", "5.0,3.1,1.4,0.2,Iris-setosa,a\n")
    assert jobs(fresh.run("--until", "download")) == {"download": 1}


def test_a_run_of_one_batch_does_not_count_as_the_whole_study(fresh):
    datasets = {"iris": None, "later": FLOWERS}
    fresh.configure(datasets=datasets, methods=["majority", "tree"], seeds=[0, 1])
    fresh.run()
    fresh.append("flowers.csv", "5.0,3.1,1.4,0.2,Iris-setosa\n")
    (fresh.folder / "results/iris/seed0/all.jsonl").unlink()
    fresh.run("--batch", "summarize=1/3")
    assert "summarize" in jobs(fresh.run("--dry-run"))


def test_a_stale_file_from_the_future_is_refused(finished):
    finished.write(SCORES, "")
    for file in finished.folder.glob("results/flowers/seed0/prism/*"):
        os.utime(file, (time.time() + 3600,) * 2)
    assert "are dated in the future" in finished.run(fails=True)
