"""The command line. Only the chosen command is imported, so that --help answers at once."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from sturdyrules.errors import InputError
from sturdyrules.registry import LEARNERS, resolve

READING = ("unknown", "types", "encoding", "columns", "header", "separator", "decimal", "sheet")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    arguments = _parser().parse_args(argv)
    arguments.reading = _reading(arguments)
    for stream in (sys.stdout, sys.stderr):  # a console may lack the data's alphabet
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        code = resolve(f"cli.{arguments.run}")(arguments) or 0
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # as when piped to `head`; Python would complain again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        problem = "out of memory; try fewer rows or columns"
    print(f"error: {problem}", file=sys.stderr)
    return 1


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee `{self.prog} --help`.\n")


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="sturdyrules",
        description="Readable classifiers that keep working when values are missing.",
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def command(name: str, run: str, summary: str) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        added.set_defaults(run=run)
        return added

    fit = command("fit", "fit.run", "learn rules from a table, and estimate their accuracy")
    fit.add_argument("data", type=Path, help="CSV, TSV, Excel, Parquet, ARFF or C4.5")
    fit.add_argument("--target", metavar="COLUMN", help="the class (default: the last column)")
    fit.add_argument("-o", "--output", type=Path, metavar="MODEL", help="save the model here")
    fit.add_argument("--method", choices=LEARNERS, default="sturdy", help="default: sturdy")
    fit.add_argument("--max-conditions", type=int, metavar="N", help="the size limit of sturdy")
    fit.add_argument(
        "--cost",
        nargs=3,
        action="append",
        default=[],
        metavar=("ACTUAL", "PREDICTED", "COST"),
        help="the price of one kind of mistake; others cost 1 (repeatable)",
    )
    fit.add_argument("--reject-cost", type=float, metavar="COST", help="the price of no answer")
    fit.add_argument(
        "--set",
        type=_pair,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any setting of the estimator, such as n_clusters=7 (repeatable)",
    )
    fit.add_argument("--no-estimate", action="store_true", help="skip the held-out estimate")

    predict = command("predict", "predict.run", "add a class and probabilities to each row")
    predict.add_argument("model", type=Path)
    predict.add_argument("data", type=Path, help="rows with any of the model's columns")
    predict.add_argument(
        "-o",
        "--output",
        type=Path,
        help=".csv, .tsv, either with .gz, or .parquet (default: print)",
    )
    predict.add_argument("--explain", action="store_true", help="add the reasons for each row")

    command("show", "models.show", "print a model's rules").add_argument("model", type=Path)

    export = command("export", "models.export", "write a model for a database or a scoring engine")
    export.add_argument("model", type=Path)
    export.add_argument("--format", choices=["sql", "pmml"], required=True)
    export.add_argument("--table", default="data", help="what the SQL selects from (default: data)")
    export.add_argument("-o", "--output", type=Path, help="default: print")

    study = command("study", "projects.study", "compare the methods as values go missing")
    study.add_argument("data", type=Path, nargs="?", help="default: as config.yaml says")
    study.add_argument("--target", metavar="COLUMN", help="the class (default: the last column)")
    study.add_argument("--directory", type=Path, default=Path(), help="where results/ goes")
    study.add_argument("--cores", type=int, metavar="N", help="default: all")

    init = command("init", "projects.init", "start a study folder with a config to edit")
    init.add_argument("directory", type=Path)

    for reader in (fit, predict, study):
        _add_reading(reader)
    return parser


def _add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the data", "Seldom needed.").add_argument
    add(
        "--unknown",
        action="append",
        metavar="TEXT",
        help="a cell that means unknown, in place of ? and NA; empty always does (repeatable)",
    )
    add(
        "--type",
        dest="types",
        type=lambda text: _pair(text, last=True),
        action="append",
        metavar="COLUMN=TYPE",
        help="number, category or ignore (repeatable)",
    )
    add("--columns", type=_names, metavar="A,B,...", help="names for a file without a header")
    add("--header", action=BooleanOptionalAction, help="whether the first row holds names")
    add("--separator", type=_separator, metavar="CHAR", help="one character, or tab")
    add("--decimal", metavar="MARK", help='"." or ","')
    add("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add("--sheet", metavar="NAME", help="of a workbook")


def _reading(arguments: Namespace) -> dict[str, Any]:
    """Collect the reader's options that the user gave."""
    given = {name: getattr(arguments, name, None) for name in READING}
    given["types"] = given["types"] and dict(given["types"])
    return {name: value for name, value in given.items() if value is not None}


def _pair(text: str, *, last: bool = False) -> tuple[str, str]:
    name, equals, value = text.rpartition("=") if last else text.partition("=")
    if not equals:
        raise ArgumentTypeError(f'expected NAME=VALUE, not "{text}"')
    return name, value


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text
