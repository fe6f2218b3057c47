"""Running the workflow from inside one of its own runs, which keeps the lock on the results."""

import os
import pickle
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sturdyrules.study.home import HOME, snakemake_command

VARIABLE = "STURDYRULES_NESTED"  # names the file that holds the inner run's instructions


class Instructions(NamedTuple):
    config: dict[str, Any]
    failures: Sequence[dict[str, str]]  # the methods to leave out, each on one data set


def run_nested(
    config: dict[str, Any],
    cores: int,
    rules: Sequence[str],
    arguments: list[str],
    failures: Sequence[dict[str, str]] = (),
) -> subprocess.CompletedProcess[str]:
    """Run only the rules named, on this machine. The outer run has read the tables already."""
    # The Snakefile needs some config file to exist, but then takes the config from us.
    command = [*snakemake_command(cores), "--configfile", str(HOME / "config.yaml")]
    command += ["--allowed-rules", *rules, *arguments]
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "instructions")
        file.write_bytes(pickle.dumps(Instructions(config, failures)))
        environment = os.environ | {VARIABLE: str(file), "SNAKEMAKE_PROFILE": "none"}
        return subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True)


def instructions() -> Instructions | None:
    """Return what the outer run asks for, or None if this run is not nested."""
    file = os.environ.get(VARIABLE)
    return pickle.loads(Path(file).read_bytes()) if file else None
