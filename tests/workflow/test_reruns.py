"""Only what changed reruns, and nothing is left stale."""

import shutil
from collections import Counter

import pandas as pd
import pytest
from projects import SMALL, jobs

END = Counter(gather=1, summarize=1, refit=1, report=1)
SCORING = Counter(evaluate=10, lose_columns=3)
GRID = Counter(train=2, merge=2, evaluate=4)
SEED = Counter(split=1, discretize=1, cluster=1, train=2, merge=2, fit=2, fit_baseline=1, mask=2)
SEED += SCORING
METHOD = Counter(evaluate=2, lose_columns=1)
FLOWERS = SMALL["datasets"]["flowers"]


def setting(**changes):
    return lambda project: project.configure(**changes)


def edit(module):
    return lambda project: project.append(f"src/sturdyrules/{module}.py")


def edit_without_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")
    edit("study/stages/merge")(project)


def dry_run_and_think_again(project):
    project.configure(cra={"metric": "overlap"})
    assert "cluster" in jobs(project.run("--dry-run"))
    project.configure(cra={})


def touch_everything(project):
    for path in [project.folder / "flowers.csv", *project.folder.glob("src/**/*.py")]:
        path.touch()


CHANGES = {
    "nothing": (lambda _: None, {}),
    "times only": (touch_everything, {}),
    "dry run": (dry_run_and_think_again, {}),
    "add a seed": (setting(seeds=[0, 1]), SEED + END),
    "add a k": (setting(k=[1, 3, 5]), Counter(train=1, merge=1, evaluate=2) + END),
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
        Counter(evaluate=10) + END,
    ),
    "data content": (
        lambda project: project.append("flowers.csv", "5.0,3.1,1.4,0.2,Iris-setosa\n"),
        Counter(download=1) + SEED + END,
    ),
    "cpar code": (edit("learners/cpar"), Counter(fit=1) + METHOD + END),
    "imported code": (edit("learners/covering"), Counter(fit=1) + METHOD + GRID + END),
    "code, metadata deleted": (edit_without_metadata, Counter(merge=2, evaluate=4) + END),
    "figure code": (edit("study/report/drawing"), {"report": 1}),
    "export code": (edit("export/sql"), {}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_exactly_the_affected_jobs_rerun(finished, change):
    apply, expected = CHANGES[change]
    apply(finished)
    assert jobs(finished.run()) == dict(expected)


def test_a_cell_is_the_same_in_any_grid_and_removed_cells_are_gone(first_run, fresh):
    fresh.configure(k=[3, 17], missing=[1, 2], seeds=[4, 0], methods=["naive-bayes", "cra"])
    fresh.run("results/metrics.csv")
    fresh.configure(k=[3], missing=[2], seeds=[0])
    assert jobs(fresh.run("results/metrics.csv")) == {"gather": 1, "summarize": 1}
    expected = first_run.metrics().query("missing == 2 and (k == 3 or method == 'naive-bayes')")
    found = fresh.metrics().sort_values("method", kind="stable")
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected.reset_index(drop=True))


def test_a_cell_that_returns_to_the_grid_is_not_stale(finished):
    finished.configure(k=[1], cra={"metric": "overlap"})
    finished.run("results/metrics.csv")
    finished.configure(k=[1, 3])
    reran = jobs(finished.run("results/metrics.csv"))
    assert reran == {"train": 1, "merge": 1, "evaluate": 2, "gather": 1, "summarize": 1}
