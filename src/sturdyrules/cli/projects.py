"""`sturdyrules study` and `sturdyrules init`."""

from argparse import Namespace

from sturdyrules.errors import InputError
from sturdyrules.study.project import init_project, run_study


def study(arguments: Namespace) -> int:
    if arguments.data is None and (arguments.target or arguments.reading):
        raise InputError("--target and the reading options need a data file to apply to")
    if arguments.cores is not None and arguments.cores < 1:
        raise InputError("--cores must be 1 or more")
    return run_study(
        arguments.data, arguments.target, arguments.directory, arguments.cores, arguments.reading
    )


def init(arguments: Namespace) -> None:
    for path in init_project(arguments.directory):
        print(f"Wrote {path}")
    print(f"Edit config.yaml, then run: sturdyrules study --directory {arguments.directory}")
