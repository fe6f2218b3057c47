"""A run that is cut short resumes with the same command, and gives the same results."""

import resource
import signal
import time

import pytest
from projects import METRICS

# A classifier that can be made to wait, so that a signal surely arrives in mid-run.
SLOW = """
import pathlib, time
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
"""


def add_method(project, name):
    (project.folder / "theirs.py").write_text(SLOW)
    methods = ["cra", "cpar", "prism", "naive-bayes", {"name": "x", "use": f"theirs.{name}"}]
    project.configure(methods=methods)


def start_and_hold(project):
    add_method(project, "Waits")
    (project.folder / "hold").touch()
    process = project.start(
        METRICS, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while not (project.folder / "reached").exists():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_resumes_after_a_signal(first_run, fresh, stop):
    process = start_and_hold(fresh)
    process.send_signal(stop)
    (fresh.folder / "hold").unlink()
    process.communicate()
    assert not (fresh.folder / METRICS).exists()
    fresh.run(METRICS)
    assert fresh.read().startswith(first_run.read())
    assert len(fresh.metrics()) == len(first_run.metrics()) + 2


def test_a_second_run_in_the_same_folder_is_refused(fresh):
    process = start_and_hold(fresh)
    try:
        assert "another run is writing to results" in fresh.run(METRICS, fails=True)
    finally:
        (fresh.folder / "hold").unlink()
        output, _ = process.communicate()
    assert process.returncode == 0, output


def test_resumes_after_writes_fail(first_run, fresh):
    def limit_file_size():  # as on a full disk, a write stops part of the way
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    fresh.run("results/flowers/table.arrow")
    output = fresh.run(METRICS, fails=True, preexec_fn=limit_file_size)
    assert "File too large" in output
    fresh.run(METRICS)
    assert fresh.read() == first_run.read()
    assert not list(fresh.folder.glob("results/**/*.part*"))


def test_a_failing_job_names_the_data_set_and_the_cause_and_has_a_log(finished):
    add_method(finished, "Breaks")
    output = finished.run(fails=True)
    assert 'failed for dataset "flowers"' in output
    assert "RuntimeError: the sensor is on fire" in output
    assert "Traceback" not in output
    assert b"Traceback" in finished.read("results/logs/fit_baseline-flowers-0-x.log")
