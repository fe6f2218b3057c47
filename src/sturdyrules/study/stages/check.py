"""Refuse a config that its methods or tables cannot satisfy. This stage has no rule of its own."""

from sturdyrules.errors import prefix_errors
from sturdyrules.study.checks import check_methods, check_table
from sturdyrules.study.config import Config
from sturdyrules.study.fetch import locate
from sturdyrules.study.stages.download import load
from sturdyrules.study.storage import read_sample


def run(config: Config, tables: dict[str, str | None]) -> None:
    """`tables` maps data sets to their typed tables, or to None if the source must be read."""
    check_methods(config)
    for name, table in tables.items():
        dataset = config.datasets[name]
        if not (table or all(map(locate, [*dataset.source, *dataset.test]))):
            continue  # it is checked once it has been downloaded
        with prefix_errors(f'data set "{name}"'):
            sample = read_sample(table) if table else load(**dataset.loading)[0]
            check_table(config, name, sample)
