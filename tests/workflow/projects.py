"""A copy of the repository to run real Snakemake in, and to edit."""

import multiprocessing
import multiprocessing.forkserver
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest import mock
from uuid import uuid4

import pandas as pd
import warm
import yaml

ROOT = Path(__file__).parents[2]
SMALL = {
    "datasets": {"flowers": {"source": "flowers.csv"}},
    "methods": ["cra", "cpar", "prism", "naive-bayes"],
    "k": [1, 3],
    "missing": [0, 2],
    "seeds": [0],
}
METRICS = "results/metrics.csv"


@cache
def fork_server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm"])
    path = os.pathsep.join([str(Path(__file__).parent), str(ROOT / "src")])
    with mock.patch.dict(os.environ, PYTHONPATH=path, OMP_NUM_THREADS="1"):
        multiprocessing.forkserver.ensure_running()
    return context


class Run:
    """Snakemake, under way in a process of its own."""

    def __init__(self, project, arguments, prepare):
        self._output = project.folder.parent / f"{uuid4().hex}.out"
        self._output.touch()
        where = (project.folder, project.environment, self._output)
        self.process = fork_server().Process(
            target=warm.snakemake, args=(arguments, *where, prepare)
        )
        self.process.start()

    def wait(self):
        self.process.join()
        return self._output.read_text()


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            "PYTHONPATH": os.pathsep.join([str(folder / "src"), str(folder)]),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        }

    @classmethod
    def create(cls, folder):
        for name in ("workflow", "profiles"):
            shutil.copytree(ROOT / name, folder / name)
        for name in ("src", "data"):
            (folder / name).symlink_to(ROOT / name)
        shutil.copy(ROOT / "Snakefile", folder)
        shutil.copy(ROOT / "data/iris.csv", folder / "flowers.csv")
        (folder / "config.yaml").write_text(yaml.safe_dump(SMALL, sort_keys=False))
        return cls(folder)

    def copy(self, folder):
        """Copy the project. The source and its compiled kernels are shared until it is edited."""
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder)

    def own_source(self):
        if (source := self.folder / "src").is_symlink():
            shared = source.resolve()
            source.unlink()
            shutil.copytree(shared, source)

    def clear(self):
        for name in ("results", ".snakemake"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def configure(self, **changes):
        config = yaml.safe_load((self.folder / "config.yaml").read_text()) | changes
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def write(self, name, text):
        if name.startswith("src/"):
            self.own_source()
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def append(self, name, text="# edited\n"):
        self.write(name, (self.folder / name).read_text() + text)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert text.count(old) == 1
        self.write(name, text.replace(old, new))

    def start(self, *arguments, cores=1, prepare=None):
        return Run(self, ["--cores", str(cores), *arguments], prepare)

    def run(self, *arguments, fails=False, **options):
        run = self.start(*arguments, **options)
        output = run.wait()
        assert (run.process.exitcode != 0) == fails, output
        return output

    def run_command(self, *arguments, fails=False):
        """Run the real `snakemake` command, with all of its start-up."""
        done = subprocess.run(
            [sys.executable, "-m", "snakemake", *arguments],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    def metrics(self):
        return pd.read_csv(self.folder / METRICS)

    def read(self, name=METRICS):
        return (self.folder / name).read_bytes()


def add_sites(project):
    """Write sites.csv, a copy of the flowers with a column of two groups."""
    flowers = pd.read_csv(project.folder / "flowers.csv")
    project.write("sites.csv", flowers.assign(site=["a", "b"] * 75).to_csv(index=False))


def jobs(output):
    """Read the count of jobs by rule from what Snakemake printed."""
    counts = dict(re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE))
    return {rule: int(count) for rule, count in counts.items() if rule not in ("total", "all")}
