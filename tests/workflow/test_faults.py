"""A run that is cut short resumes with the same command, and gives the same results."""

import json
import os
import resource
import signal
import time
from functools import partial

import pytest
from projects import METRICS

from sturdyrules.files import SCRATCH_PREFIX

# A classifier that can be made to wait, so that a signal surely arrives in mid-run.
SLOW = """
import os, pathlib, time
from sklearn.dummy import DummyClassifier

class Waits(DummyClassifier):
    def fit(self, X, y):
        pathlib.Path("reached").touch()
        while pathlib.Path("hold").exists():
            time.sleep(0.02)
        return super().fit(X, y)

class Breaks(DummyClassifier):
    def fit(self, X, y):
        raise RuntimeError("the sensor is on fire")

class Crashes(DummyClassifier):
    def fit(self, X, y):
        os._exit(9)
"""


def add_method(project, name):
    (project.folder / "theirs.py").write_text(SLOW)
    methods = ["cra", "cpar", "prism", "naive-bayes", {"name": "x", "use": f"theirs.{name}"}]
    project.configure(methods=methods)


def start_and_hold(project, cores=1):
    add_method(project, "Waits")
    (project.folder / "hold").touch()
    run = project.start(METRICS, cores=cores)
    while not (project.folder / "reached").exists():
        assert run.process.is_alive(), run.wait()
        time.sleep(0.02)
    return run


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_resumes_after_a_signal(first_run, fresh, stop):
    run = start_and_hold(fresh, cores=2)
    os.kill(run.process.pid, stop)
    (fresh.folder / "hold").unlink()
    run.wait()
    assert not (fresh.folder / METRICS).exists()
    fresh.run(METRICS)
    assert fresh.read().startswith(first_run.read())
    assert len(fresh.metrics()) == len(first_run.metrics()) + 2


def test_a_second_run_in_the_same_folder_is_refused(fresh):
    run = start_and_hold(fresh)
    try:
        assert "another run is writing to results" in fresh.run(METRICS, fails=True)
    finally:
        (fresh.folder / "hold").unlink()
        output = run.wait()
    assert run.process.exitcode == 0, output


@pytest.mark.parametrize("edited", ["theirs.py", "src/sturdyrules/study/stages/summarize.py"])
def test_an_edit_of_the_code_stops_a_run(fresh, edited):
    fresh.own_source()
    run = start_and_hold(fresh)
    fresh.append(edited)
    (fresh.folder / "hold").unlink()
    assert f"{edited} changed during the run" in run.wait()
    assert not (fresh.folder / "results/flowers/seed0/x/baseline.pickle").exists()


def test_resumes_after_writes_fail(first_run, fresh):
    # As on a full disk, a write stops part of the way.
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (6000, 6000))
    fresh.run("results/flowers/table.arrow")
    output = fresh.run(METRICS, fails=True, prepare=limit_file_size)
    assert "File too large" in output
    fresh.run(METRICS)
    assert fresh.read() == first_run.read()
    assert not list(fresh.folder.glob(f"results/**/{SCRATCH_PREFIX}*"))


def test_a_failing_job_names_the_data_set_and_the_cause_and_has_a_log(finished):
    add_method(finished, "Breaks")
    output = finished.run(fails=True)
    assert 'failed for dataset "flowers"' in output
    assert output.count("RuntimeError: the sensor is on fire") == 1
    assert "Traceback" not in output
    assert 'File "' not in output
    assert b"Traceback" in finished.read("results/logs/fit_baseline-flowers-0-x.log")


def test_keep_going_leaves_a_report_that_names_a_method_that_crashed(first_run, finished):
    add_method(finished, "Crashes")
    assert "its process crashed" in finished.run("--keep-going", fails=True)
    assert finished.read() == first_run.read()
    (failure,) = json.loads(finished.read("results/run.json"))["failures"]
    assert (failure["dataset"], failure["method"]) == ("flowers", "x")
    assert b"its process crashed" in finished.read("results/report.html")

    add_method(finished, "Waits")
    finished.run(METRICS)
    assert "x" in set(finished.metrics()["method"])
    assert not json.loads(finished.read("results/run.json"))["failures"]
