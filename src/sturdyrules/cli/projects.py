"""`sturdyrules study` and `init`: run the workflow, or start a project, outside a checkout."""

from argparse import Namespace

from sturdyrules.errors import InputError
from sturdyrules.study.project import init_project, run_study


def study(arguments: Namespace) -> int:
    given = {name: getattr(arguments, name) for name in ("target", "group", "costs", "reject_cost")}
    dataset = {name: value for name, value in given.items() if value is not None}
    dataset |= arguments.reading
    if arguments.data is None and dataset:
        raise InputError(
            "--target, --group, --cost and the reading options need a data file to apply to; "
            "without one, put them in config.yaml"
        )
    if arguments.cores is not None and arguments.cores < 1:
        raise InputError("--cores must be 1 or more")
    return run_study(
        arguments.data, dataset, arguments.directory, arguments.cores, arguments.keep_going
    )


def init(arguments: Namespace) -> None:
    for path in init_project(arguments.directory):
        print(f"Wrote {path}")
    print(f"Edit config.yaml, then run: sturdyrules study --directory {arguments.directory}")
