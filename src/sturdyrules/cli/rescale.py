"""`sturdyrules rescale`: restate a saved scorecard's points on another scale."""

from argparse import Namespace

from sturdyrules.cli.console import check_output, output
from sturdyrules.errors import InputError
from sturdyrules.models.model_file import read_model, write_model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.models.scorecard.rescaling import rescale


def run(arguments: Namespace) -> None:
    check_output(arguments.output, arguments.model)
    choices = arguments.points_for, arguments.score, arguments.odds, arguments.points_to_double_odds
    if all(choice is None for choice in choices):
        raise InputError("give --points-for, --score with --odds, or --points-to-double-odds")
    saved = read_model(arguments.model)
    if not isinstance(saved.model, Scorecard):
        raise InputError(f"{arguments.model} is a {saved.learner} model, which has no points")
    model = rescale(saved.model, *choices)
    with output(arguments.output) as scratch:
        write_model(scratch, saved._replace(model=model))
    print(f"{model.describe()}\n\nSaved {arguments.output}")
