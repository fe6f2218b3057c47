"""`sturdyrules show` and `sturdyrules export`: a saved model, printed or in another format."""

from argparse import Namespace
from collections.abc import Callable

from sturdyrules.cli.console import check_output, output
from sturdyrules.errors import InputError, prefix_errors
from sturdyrules.export.html import to_html
from sturdyrules.export.pmml import to_pmml
from sturdyrules.export.python import to_python
from sturdyrules.export.rules_table import to_rules_table
from sturdyrules.export.sql import to_sql
from sturdyrules.models.model import Model
from sturdyrules.models.model_file import read_model


def show(arguments: Namespace) -> None:
    print(read_model(arguments.model).model.describe())


def export(arguments: Namespace) -> None:
    if arguments.dialect is not None and arguments.format != "sql":
        raise InputError("--dialect goes with --format sql")
    check_output(arguments.output, arguments.model)
    writers: dict[str, Callable[[Model], str]] = {
        "sql": lambda model: to_sql(model, arguments.table, arguments.dialect) + "\n",
        "pmml": to_pmml,
        "python": to_python,
        "html": to_html,
        "rules": to_rules_table,
    }
    model = read_model(arguments.model).model
    with prefix_errors(arguments.model):
        text = writers[arguments.format](model)
    with output(arguments.output) as scratch:
        scratch.write_bytes(text.encode())
