"""The cluster profile. Some tests also run without Slurm, with each job submitted to a shell.

For Slurm itself: `pytest -m slurm --basetemp FOLDER`, with a folder that the compute nodes can see.
"""

import pytest
from projects import METRICS, jobs
from test_faults import add_method

SLURM = ["--workflow-profile", "slurm", "--slurm-init-seconds-before-status-checks", "2"]
SHELL = ["--workflow-profile", "slurm", "--executor", "cluster-sync"]
SHELL += ["--cluster-sync-submit-cmd", "bash", "--seconds-between-status-checks", "1"]
on_both = pytest.mark.parametrize(
    "cluster", [SHELL, pytest.param(SLURM, marks=pytest.mark.slurm)], ids=["shell", "slurm"]
)


@on_both
def test_a_cluster_gives_the_local_results_in_one_job_a_split(first_run, fresh, cluster):
    ran = jobs(fresh.run_command(*cluster))
    assert ran == {"download": 1, "run_slice": 1, "summarize": 1, "refit": 1, "report": 1}
    assert fresh.read() == first_run.read()
    assert jobs(fresh.run_command(*cluster)) == jobs(fresh.run()) == {}

    model = fresh.folder / "results/flowers/seed0/k3/model.json"
    trained = model.stat().st_mtime_ns
    fresh.configure(missing=[0, 1, 2])
    fresh.run_command(*cluster)
    assert set(fresh.metrics()["missing"]) == {0, 1, 2}
    assert model.stat().st_mtime_ns == trained


@on_both
def test_forced_rules_and_damaged_files_are_redone_inside_a_slice(fresh, cluster):
    fresh.configure(methods=["prism", "majority"])
    fresh.run_command(METRICS, *cluster)
    split = fresh.folder / "results/flowers/seed0"
    models = [split / "majority/baseline.pickle", split / "prism/model.json"]
    before = [model.stat().st_mtime_ns for model in models]
    fresh.run_command(METRICS, *cluster, "--forcerun", "fit_baseline")
    after = [model.stat().st_mtime_ns for model in models]
    assert after[0] > before[0] and after[1] == before[1]

    predictions = (file := split / "prism/predictions.parquet").read_bytes()
    file.write_bytes(b"")
    fresh.run_command(METRICS, *cluster)
    assert file.read_bytes() == predictions


@pytest.mark.slurm
def test_an_edit_while_jobs_are_queued_does_not_give_mixed_results(fresh):
    edit = 'sed -i "s/^- 2$/- 1/" config.yaml'  # a missing level
    fresh.replace("Snakefile", "study.start()", f"study.start()\n    shell('{edit}')")
    output = fresh.run_command(*SLURM, "--retries", "0", fails=True)
    assert "changed during the run" in output
    assert not (fresh.folder / "results/metrics.csv").exists()


@pytest.mark.slurm
@pytest.mark.parametrize(
    ("method", "cause"), [("Breaks", "the sensor is on fire"), ("Crashes", "its process crashed")]
)
def test_a_failing_cluster_job_is_reported(fresh, method, cause):
    add_method(fresh, method)
    output = fresh.run_command(*SLURM, "--retries", "0", "--keep-going", fails=True)
    assert 'failed for dataset "flowers"' in output
    assert cause in output
    assert cause.encode() in fresh.read("results/report.html")
