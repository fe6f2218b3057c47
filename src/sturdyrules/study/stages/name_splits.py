"""List the splits of a table from which one group at a time is left out."""

from sturdyrules.study.stages import split
from sturdyrules.study.storage import write_json


def run(table: str, names: str, seeds: list[int]) -> None:
    write_json(names, split.names(table, seeds))
