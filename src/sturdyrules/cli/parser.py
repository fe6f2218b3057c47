"""The command line. Only the chosen command is imported, so that --help answers at once."""

import os
import sys
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from contextlib import suppress
from io import TextIOWrapper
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
        if isinstance(stream, TextIOWrapper):  # a notebook's is not
            stream.reconfigure(errors="backslashreplace")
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


class _AddCost(Action):
    """Collect each --cost into {actual class: {predicted class: cost}}."""

    def __call__(
        self, parser: ArgumentParser, found: Namespace, values: Any, _: Any = None
    ) -> None:
        actual, predicted, cost = values
        found.costs = found.costs or {}
        try:
            found.costs.setdefault(actual, {})[predicted] = float(cost)
        except ValueError:
            parser.error(f'--cost takes two classes and then a number, not "{cost}"')


class _ShowVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version  # too slow for every command to load

        print(parser.prog, version("sturdyrules"))
        parser.exit()


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="sturdyrules",
        description="Readable classifiers that keep working when values are missing.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    def command(name: str, run: str, summary: str) -> ArgumentParser:
        added = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        added.set_defaults(run=run)
        return added

    _fit(command("fit", "fit.run", "learn rules from a table, and estimate how well they do"))
    _predict(command("predict", "predict.run", "add a class and probabilities to each row"))
    _evaluate(command("evaluate", "evaluate.run", "measure a saved model on new labelled rows"))
    command("show", "models.show", "print a model's rules").add_argument("model", type=Path)
    _export(command("export", "models.export", "write a model as SQL, PMML, Python, HTML or CSV"))
    _recalibrate(
        command("recalibrate", "recalibrate.run", "fit a scorecard's risks to another site's rows")
    )
    _rescale(command("rescale", "rescale.run", "choose a scorecard's scale of points"))
    _study(command("study", "projects.study", "compare the methods as values go missing"))
    init = command("init", "projects.init", "start a study folder with a config to edit")
    init.add_argument("directory", type=Path)
    return parser


def _fit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, help="CSV, TSV, Excel, Parquet, ARFF, Stata and others")
    add("--target", metavar="COLUMN", help="the class (default: the last column)")
    add("-o", "--output", type=Path, metavar="MODEL", help="save the model here")
    _add_group(parser)
    _add_weight(parser)
    add("--no-estimate", action="store_true", help="skip the held-out estimate")

    add = parser.add_argument_group("the model").add_argument
    add("--method", choices=LEARNERS, default="sturdy", help="default: sturdy")
    add("--max-conditions", type=int, metavar="N", help="the size limit of sturdy")
    add(
        "--monotone",
        type=_direction,
        action="append",
        default=[],
        metavar="COLUMN=up|down",
        help="the positive class's risk may only rise, or fall, with it (repeatable)",
    )
    add(
        "--rules",
        type=Path,
        metavar="TABLE",
        help="learn the points for exactly these rules, from `export --format rules`",
    )
    add(
        "--set",
        type=_pair,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any setting of the estimator, such as n_clusters=7 (repeatable)",
    )
    _add_decisions(parser, threshold=True)
    _add_reading(parser)


def _predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("data", type=Path, help="rows with any of the model's columns")
    add(
        "-o",
        "--output",
        type=Path,
        help=".csv, .tsv, either with .gz, or .parquet (default: print)",
    )
    add("--explain", action="store_true", help="add the reasons for each row")
    _add_reading(parser)


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_labelled(parser)
    add("--json", action="store_true", help="print the figures as JSON")
    add("-o", "--output", type=Path, metavar="PAGE", help="also write them as an HTML page")
    _add_group(parser)
    _add_weight(parser)
    _add_decisions(parser, threshold=True)
    _add_reading(parser)


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("--format", choices=["sql", "pmml", "python", "html", "rules"], required=True)
    add("--table", default="data", help="what the SQL selects from (default: data)")
    add("--dialect", metavar="NAME", help="of the SQL, such as postgres or mysql")
    add("-o", "--output", type=Path, help="default: print")


def _recalibrate(parser: ArgumentParser) -> None:
    _add_labelled(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the new model file")
    _add_weight(parser)
    _add_reading(parser)


def _rescale(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    add("-o", "--output", type=Path, required=True, help="the new model file")
    add("--points-for", metavar="CLASS", help="the class that points count for")
    add("--score", type=float, metavar="POINTS", help="the total that stands for --odds")
    add("--odds", type=float, metavar="ODDS", help="such as 50, for odds of 50 to 1")
    add("--points-to-double-odds", type=float, metavar="POINTS", help="such as 20")


def _study(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, nargs="?", help="default: as config.yaml says")
    add("--target", metavar="COLUMN", help="the class (default: the last column)")
    _add_group(parser)
    add("--directory", type=Path, default=Path(), help="where results/ goes")
    add("--cores", type=int, metavar="N", help="default: all")
    add("--keep-going", action="store_true", help="if a method fails, report on the others")
    _add_decisions(parser, threshold=False)
    _add_reading(parser)


def _add_labelled(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, help="rows with the model's columns and their classes")
    parser.add_argument("--target", metavar="COLUMN", help="the class (default: as in training)")


def _add_group(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--group", metavar="COLUMN", help="rows with one value here are of one patient or site"
    )


def _add_weight(parser: ArgumentParser) -> None:
    parser.add_argument("--weight", metavar="COLUMN", help="how much each row counts")


def _add_decisions(parser: ArgumentParser, *, threshold: bool) -> None:
    add = parser.add_argument_group("choosing a class", "By default, the likeliest.").add_argument
    add(
        "--cost",
        dest="costs",
        nargs=3,
        action=_AddCost,
        metavar=("ACTUAL", "PREDICTED", "COST"),
        help="the price of one kind of mistake; others cost 1 (repeatable)",
    )
    add("--reject-cost", type=float, metavar="COST", help="the price of no answer")
    if threshold:
        add(
            "--threshold",
            type=_probability,
            metavar="P",
            help="of two classes, give the positive one above this probability",
        )
        add(
            "--positive",
            metavar="CLASS",
            help="default: the one named yes, true, 1 or the like, else the rarer",
        )


def _add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the data", "Seldom needed.").add_argument
    add(
        "--unknown",
        action="append",
        metavar="[COLUMN=]TEXT",
        help="a cell that means missing, in place of ? and NA; empty always does (repeatable)",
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


def _direction(text: str) -> tuple[str, int]:
    name, _, direction = text.rpartition("=")
    if not name or direction not in ("up", "down"):
        raise ArgumentTypeError(f'expected COLUMN=up or COLUMN=down, not "{text}"')
    return name, 1 if direction == "up" else -1


def _probability(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f'expected a number between 0 and 1, such as 0.1, not "{text}"')


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text
