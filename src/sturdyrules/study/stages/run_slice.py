"""On a cluster: do all the work on one split of one data set, inside one cluster job.

Most steps take milliseconds, far less than starting Python. So the job runs the same workflow
again, for its own files only, where steps share a process.
"""

from pathlib import Path
from typing import Any

from sturdyrules.errors import InputError
from sturdyrules.files import write_bytes
from sturdyrules.study.nested import run_nested
from sturdyrules.study.plan import SPLIT_RULES


def run(scores: str, config: dict[str, Any], cores: int, keep_going: bool) -> list[Path]:
    gathered = Path(scores).with_name("all.jsonl")
    arguments = ["--keep-going"] * keep_going + ["--", str(gathered)]
    done = run_nested(config, cores, SPLIT_RULES, arguments)
    print(done.stderr)
    if done.returncode:
        raise InputError("one of its steps failed")
    write_bytes(scores, gathered.read_bytes())
    return [gathered]
