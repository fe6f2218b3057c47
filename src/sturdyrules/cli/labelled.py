"""Reading a file of rows with known classes, for a saved model to be measured or adjusted on."""

from argparse import Namespace

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.evaluation.samples import Sample, labelled_rows, with_labels
from sturdyrules.io.scoring import read_labelled
from sturdyrules.io.source import counted
from sturdyrules.models.model import Model
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.numbers import parse_numbers
from sturdyrules.tables.tally import InputTally


def read_sample(model: Model, arguments: Namespace) -> tuple[Sample, InputTally, list[str]]:
    """Read `arguments.data` as `predict` would, with --target, --weight and any --group.

    Rows without a class are dropped. Also returns the counts of missing cells, and notes.
    """
    data, tally = arguments.data, InputTally()
    target = replace(model.target, name=arguments.target or model.target.name)
    given, frame, labels, notes = read_labelled(
        data,
        model.schema,
        target,
        model.columns_used,
        model.takes_distributions,
        **arguments.reading,
    )
    group, weight = getattr(arguments, "group", None), arguments.weight
    try:
        kept = labelled_rows(labels, target)
        if dropped := len(labels) - len(kept):
            notes.append(f"Dropped {counted(dropped, 'row')} without a class.")
            given, frame = given.take(kept), frame.iloc[kept]
        examples = with_labels(model.encode(frame, tally), model.target, labels[kept])
        groups = None if group is None else _groups(_column(given, group))
        decimal = arguments.reading.get("decimal") or model.schema.read_spec.decimal or "."
        weights = None if weight is None else _weights(_column(given, weight), weight, decimal)
    except InputError as error:
        raise InputError(f"{data}: {error}") from None
    return Sample(examples, np.arange(len(kept)), groups, weights, group_name=group), tally, notes


def _column(given: pa.Table, name: str) -> list[str]:
    (position,) = match([name], tuple(given.column_names))
    if position < 0:
        raise InputError(f'there is no column "{name}". {did_you_mean(name, given.column_names)}')
    cells = given.column(position).to_pylist()
    return ["" if cell is None else as_text(cell).strip() for cell in cells]


def _groups(cells: list[str]) -> Ints:
    """Number the groups. A row without a value is a group of its own."""
    return pd.factorize(pd.Series([cell or row for row, cell in enumerate(cells)]))[0]


def _weights(cells: list[str], name: str, decimal: str) -> Floats:
    weights = parse_numbers(pa.array(cells, pa.string()), decimal).values
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f'"{name}" is the weight, so it needs a number, 0 or more, in every row')
    return weights
