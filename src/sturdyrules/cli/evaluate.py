"""`sturdyrules evaluate`: measure a saved model on new rows, and name the columns that shifted."""

import sys
from argparse import Namespace
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from sturdyrules.cli.assessment_page import assessment_page
from sturdyrules.cli.assessment_tables import assessment_text
from sturdyrules.cli.console import check_output, output, progress
from sturdyrules.cli.decisions import (
    implied_threshold,
    own_positive,
    positive_class,
    threshold_costs,
    with_given_costs,
)
from sturdyrules.cli.labelled import read_sample, unused_columns, with_groups
from sturdyrules.evaluation.assessment import Assessment, assess
from sturdyrules.evaluation.predictions import predict_sample
from sturdyrules.evaluation.samples import Sample
from sturdyrules.evaluation.shift import Shift, are_training_rows, find_shifts
from sturdyrules.io.c45 import names_file
from sturdyrules.io.source import counted
from sturdyrules.models.costs import make_costs
from sturdyrules.models.model_file import read_model

UNUSED = " (the model does not use it)"


def run(arguments: Namespace) -> None:
    data = arguments.data
    check_output(arguments.output, arguments.model, data, names_file(data))
    model = read_model(arguments.model).model
    with progress(f"Evaluating on {data}"):
        sample, given, tally, notes = read_sample(model, arguments)
        unused = unused_columns(given, model, arguments)
        sample = with_groups(sample, given, unused, model, arguments)
        target = model.target
        given_costs = make_costs(target, arguments.costs, arguments.reject_cost)
        costs = with_given_costs(model.costs, given_costs, arguments)
        positive = positive_class(arguments, target, partial(own_positive, model))
        model = replace(model, costs=costs)
        if arguments.threshold is not None and positive is not None:
            by_threshold = threshold_costs(arguments.threshold, target, positive, given_costs)
            model = replace(model, costs=make_costs(target, by_threshold, None))
        threshold = implied_threshold(model.costs, positive)
        found = assess(predict_sample(model, sample), target, positive, costs, threshold)
        shifts = find_shifts(model, sample.examples, tally, unused)

    for note in [*notes, *model.input_warnings(tally)]:
        print(f"note: {note}", file=sys.stderr)
    heading = f"Measured on {counted(len(sample), 'row')} of {data.name}.{_describe_groups(sample)}"
    if are_training_rows(model, sample.examples):
        heading += " These seem to be its training rows, on which a model looks better than it is."
    changes = _describe_shifts(
        shifts, comparable=bool(model.training_summary or not model.columns_used)
    )
    if arguments.output:
        with output(arguments.output) as scratch:
            scratch.write_bytes(assessment_page(model, found, heading, changes).encode())
        print(f"Wrote {arguments.output}", file=sys.stderr)
    if arguments.json:
        with output(None) as scratch:  # as UTF-8, whatever the terminal's encoding
            encoded = msgspec.json.encode(_as_json(found, shifts))
            scratch.write_bytes(msgspec.json.format(encoded) + b"\n")
    else:
        print(heading, "\n  ".join(changes), assessment_text(found), sep="\n\n")


def _describe_groups(sample: Sample) -> str:
    if sample.groups is None:
        return ""
    alike = f'with the same "{sample.group_name}"' if sample.group_name else "that are copies"
    if not sample.groups.any():
        return f" They are all rows {alike}, and one group gives no intervals."
    return f" The intervals allow for rows {alike}."


def _describe_shifts(shifts: list[Shift], comparable: bool) -> list[str]:
    """Return a sentence, and then a line for each shift."""
    if not comparable:
        return ["This model file has no summary of its training rows; fit again to compare them."]
    if not shifts:
        return ["No column has shifted from training."]
    lines = (f"{s.column}: {s.description}{'' if s.used else UNUSED}" for s in shifts)
    return ["Shifted from training:", *lines]


def _as_json(found: Assessment, shifts: list[Shift]) -> dict[str, Any]:
    """Lay the figures out with each score at the top level. NaN is written as null."""
    return {
        "rows": found.n_rows,
        **{name: score.value for name, score in found.scores.items()},
        "intervals": {name: [score.low, score.high] for name, score in found.scores.items()},
        "base_rate": found.base_rate,
        "rejected": found.rejected,
        "positive": found.positive,
        "recall": _named(found.recall),
        "thresholds": _named(found.thresholds),
        "calibration": _named(found.calibration),
        "masked": [{"missing": count, **scores} for count, scores in found.masked.items()],
        "shifted": _named(shifts),
    }


def _named(value: Any) -> Any:
    """Turn named tuples into dictionaries, at any depth."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: _named(item) for key, item in value.items()}
    return list(map(_named, value)) if isinstance(value, list) else value
