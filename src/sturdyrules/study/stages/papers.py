"""Run one step of reproducing a paper's table."""

from importlib import import_module
from typing import Any


def run(step: str, arguments: list[Any]) -> str | None:
    module, _, function = step.partition(".")
    return getattr(import_module(f"sturdyrules.study.papers.{module}"), function)(*arguments)
