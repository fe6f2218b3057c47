"""A copy of the repository to run real Snakemake in, and to edit."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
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


class Project:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def create(cls, folder):
        # copytree keeps times, and with them numba's compiled kernels.
        for name in ("src", "workflow", "profiles", "scripts", "data"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "Snakefile", folder)
        shutil.copy(ROOT / "data/iris.csv", folder / "flowers.csv")
        (folder / "config.yaml").write_text(yaml.safe_dump(SMALL, sort_keys=False))
        return cls(folder)

    def copy(self, folder):
        return Project(shutil.copytree(self.folder, folder))

    def clear(self):
        shutil.rmtree(self.folder / "results")
        shutil.rmtree(self.folder / ".snakemake")

    def configure(self, **changes):
        config = yaml.safe_load((self.folder / "config.yaml").read_text()) | changes
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def append(self, name, text="# edited\n"):
        path = self.folder / name
        path.write_text(path.read_text() + text)

    def start(self, *arguments, cores=2, **options):
        environment = {
            "PYTHONPATH": os.pathsep.join([str(self.folder / "src"), str(self.folder)]),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        }
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", "--cores", str(cores), *arguments],
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *arguments, fails=False, **options):
        process = self.start(*arguments, **options)
        output, _ = process.communicate()
        assert (process.returncode != 0) == fails, output
        return output

    def metrics(self):
        return pd.read_csv(self.folder / METRICS)

    def read(self, name=METRICS):
        return (self.folder / name).read_bytes()


def jobs(output):
    """Read the count of jobs by rule from what Snakemake printed."""
    counts = dict(re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE))
    return {rule: int(count) for rule, count in counts.items() if rule not in ("total", "all")}
