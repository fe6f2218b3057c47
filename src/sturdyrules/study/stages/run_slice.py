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
    if not run_nested(plan, cores, [], ["--keep-going", "--", gathered]):
        raise InputError("one of its steps failed")
    write_bytes(scores, Path(gathered).read_bytes())
    return [file.as_posix() for file in Path(scores).parent.rglob("*.*") if file.is_file()]


def run_nested(plan: Plan, cores: int, rules: list[str], arguments: list[str]) -> bool:
    """Run the rules of a split on this machine, and the other rules named."""
    command = [*snakemake_command(cores), "--configfile", str(HOME / "config.yaml")]  # any will do
    command += ["--allowed-rules", *SPLIT_RULES, *rules, *arguments]
    env = os.environ | {NESTED: "1", "SNAKEMAKE_PROFILE": "none"}
    done = subprocess.run(command, input=pickle.dumps(plan), env=env, stderr=subprocess.PIPE)
    if done.returncode:
        print(done.stderr.decode(errors="replace"))
    return done.returncode == 0
