"""`sturdyrules show` and `sturdyrules export`."""

from argparse import Namespace

from sturdyrules.cli.console import check_output, output
from sturdyrules.errors import InputError
from sturdyrules.export.pmml import to_pmml
from sturdyrules.export.sql import to_sql
from sturdyrules.models.model_file import read_model


def show(arguments: Namespace) -> None:
    print(read_model(arguments.model).model.describe())


def export(arguments: Namespace) -> None:
    check_output(arguments.output, arguments.model)
    model = read_model(arguments.model).model
    try:
        text = (
            to_sql(model, arguments.table) + "\n" if arguments.format == "sql" else to_pmml(model)
        )
    except InputError as error:
        raise InputError(f"{arguments.model}: {error}") from None
    with output(arguments.output) as scratch:
        scratch.write_bytes(text.encode())
