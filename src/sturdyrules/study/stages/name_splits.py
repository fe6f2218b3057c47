"""List the splits of a table whose groups decide how many there are."""

from sturdyrules.study.stages.split import names_by_group
from sturdyrules.study.storage import read_sample, write_json


def run(table: str, names: str, seeds: list[int], scheme: str) -> None:
    write_json(names, names_by_group(read_sample(table), seeds, scheme))
