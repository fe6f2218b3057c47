"""Refuse a config that its methods or tables cannot satisfy. This stage has no rule of its own."""

from typing import Any

from sturdyrules.errors import prefix_errors
from sturdyrules.study.checks import check_methods, check_table
from sturdyrules.study.config import parse_config
from sturdyrules.study.stages.download import load
from sturdyrules.study.storage import read_sample


def run(config: dict[str, Any], tables: dict[str, str | None]) -> None:
    """`tables` maps data sets to their typed tables, or to None if the source must be read."""
    settings = parse_config(config)
    check_methods(settings)
    for name, table in tables.items():
        with prefix_errors(f'data set "{name}"'):
            sample = read_sample(table) if table else load(**settings.datasets[name].loading)[0]
            check_table(settings, name, sample)
