"""`sturdyrules recalibrate`: fit a saved scorecard's probabilities to new rows."""

from argparse import Namespace

import numpy as np

from sturdyrules.cli.console import check_output, output, progress
from sturdyrules.cli.labelled import read_sample
from sturdyrules.errors import InputError
from sturdyrules.evaluation.metrics import log_losses
from sturdyrules.evaluation.samples import Sample
from sturdyrules.io.c45 import names_file
from sturdyrules.io.source import counted
from sturdyrules.models.conditions import quote
from sturdyrules.models.model_file import read_model, write_model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.models.scorecard.layout import percent
from sturdyrules.models.scorecard.recalibration import label_warnings, recalibrate


def run(arguments: Namespace) -> None:
    data = arguments.data
    check_output(arguments.output, arguments.model, data, names_file(data))
    saved = read_model(arguments.model)
    if not isinstance(before := saved.model, Scorecard):
        raise InputError(f"{arguments.model} is a {saved.learner} model, not a scorecard")
    with progress(f"Reading {data}"):
        sample, _, tally, notes = read_sample(before, arguments)
    rows = sample.examples
    notes += before.input_warnings(tally) + label_warnings(before, rows.labels)
    print(f"Read {counted(len(rows), 'row')} from {data}.", *notes, sep="\n  ")
    after = recalibrate(before, rows, rows.labels, sample.weights)
    with output(arguments.output) as scratch:
        write_model(scratch, saved._replace(model=after))
    print(f"\n{after.describe()}\n\n{_comparison(before, after, sample)}\n")
    print(f"Saved {arguments.output}")


def _comparison(before: Scorecard, after: Scorecard, sample: Sample) -> str:
    """Set what the two models expect of these rows beside what happened."""
    rows, weights = sample.examples, sample.weights
    old, new = (model.predict(rows).probabilities for model in (before, after))
    counts = np.bincount(rows.labels, weights, rows.n_classes)
    lines = []
    for label in before.by_class:
        expected = (percent(np.average(p[:, label], weights=weights)) for p in (old, new))
        share = percent(counts[label] / counts.sum()) if counts[label] else "none"
        lines.append(
            f"{quote(rows.target.classes[label])}: {share} of these rows. "
            f"Expected before, {next(expected)}; now, {next(expected)}."
        )
    losses = (np.average(log_losses(rows.labels, p), weights=weights) for p in (old, new))
    lines.append(
        f"Log loss on these rows: before, {next(losses):.3f}; now, {next(losses):.3f}. "
        "For a fair figure, run evaluate on other rows."
    )
    return "\n".join(lines)
