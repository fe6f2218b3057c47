"""On a cluster: do all the work on one split of one data set, inside one cluster job.

Most steps take milliseconds, far less than starting Python. So the job runs the same workflow
again, for its own files only, where steps share a process.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sturdyrules.errors import InputError
from sturdyrules.files import write_bytes
from sturdyrules.study.home import snakemake_command

INSIDE = "STURDYRULES_SLICE"  # set for the inner run, whose parent holds the lock


def run(scores: str, config: dict[str, Any], cores: int) -> None:
    target = Path(scores).with_name("all.jsonl")
    with TemporaryDirectory() as scratch:
        settings = f"{scratch}/config.json"
        Path(settings).write_text(json.dumps(config))
        command = [*snakemake_command(cores), "--replace-workflow-config", "--configfile", settings]
        done = subprocess.run(
            [*command, "--", str(target)],
            env=os.environ | {INSIDE: "1", "SNAKEMAKE_PROFILE": "none"},
            stderr=subprocess.PIPE,
            text=True,
        )
    sys.stderr.write(done.stderr)
    if done.returncode:
        causes = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
        raise InputError(causes[0][7:] if causes else f"exit code {done.returncode}")
    write_bytes(scores, target.read_bytes())
