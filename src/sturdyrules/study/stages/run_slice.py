"""On a cluster, do all the work on one split inside one job, by running the workflow again."""

import os
import pickle
import subprocess
from pathlib import Path

from sturdyrules.errors import InputError
from sturdyrules.files import write_bytes
from sturdyrules.study.home import HOME, snakemake_command
from sturdyrules.study.plan import SPLIT_RULES, Plan

NESTED = "STURDYRULES_NESTED"  # set for the inner run, which reads the outer one's plan from stdin


def run(scores: str, plan: Plan, cores: int) -> list[str]:
    gathered = Path(scores).with_name("all.jsonl").as_posix()
    if not run_nested(plan, cores, "--keep-going", "--", gathered):
        raise InputError("one of its steps failed")
    write_bytes(scores, Path(gathered).read_bytes())
    return [gathered]


def run_nested(plan: Plan, cores: int, *arguments: str) -> bool:
    """Run the rules of a split on this machine, and any others that `arguments` begins with."""
    command = [*snakemake_command(cores), "--configfile", str(HOME / "config.yaml")]  # any will do
    command += ["--allowed-rules", *SPLIT_RULES, *arguments]
    env = os.environ | {NESTED: "1", "SNAKEMAKE_PROFILE": "none"}
    done = subprocess.run(command, input=pickle.dumps(plan), env=env, stderr=subprocess.PIPE)
    if done.returncode:
        print(done.stderr.decode(errors="replace"))
    return done.returncode == 0
