"""Opt-in: `pytest -m slurm --basetemp FOLDER`, with a folder that the compute nodes can see."""

import pytest
from projects import jobs
from test_faults import add_method

pytestmark = pytest.mark.slurm
SLURM = ["--workflow-profile", "slurm", "--slurm-init-seconds-before-status-checks", "2"]


def test_slurm_gives_the_local_results_in_one_job_a_split(first_run, fresh):
    ran = jobs(fresh.run_command(*SLURM))
    assert ran == {"download": 1, "run_slice": 1, "summarize": 1, "refit": 1, "report": 1}
    assert fresh.read() == first_run.read()
    assert jobs(fresh.run_command(*SLURM)) == jobs(fresh.run()) == {}

    model = fresh.folder / "results/flowers/seed0/k3/model.json"
    trained = model.stat().st_mtime_ns
    fresh.configure(missing=[0, 1, 2])
    fresh.run_command(*SLURM)
    assert set(fresh.metrics()["missing"]) == {0, 1, 2}
    assert model.stat().st_mtime_ns == trained


def test_an_edit_while_jobs_are_queued_does_not_give_mixed_results(fresh):
    edit = 'sed -i "s/^- 2$/- 1/" config.yaml'  # a missing level
    fresh.replace("Snakefile", "study.start()", f"study.start()\n    shell('{edit}')")
    output = fresh.run_command(*SLURM, "--retries", "0", fails=True)
    assert "changed during the run" in output
    assert not (fresh.folder / "results/metrics.csv").exists()


def test_a_failing_cluster_job_is_reported(fresh):
    add_method(fresh, "Breaks")
    output = fresh.run_command(*SLURM, "--retries", "0", "--keep-going", fails=True)
    assert 'failed for dataset "flowers"' in output
    assert "the sensor is on fire" in output
    assert b"the sensor is on fire" in fresh.read("results/report.html")
