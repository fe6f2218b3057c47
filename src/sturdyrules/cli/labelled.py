"""Reading a file of rows with known classes, for a saved model to be measured or adjusted on."""

from argparse import Namespace
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from sturdyrules.arrays import Floats
from sturdyrules.errors import InputError, did_you_mean, prefix_errors
from sturdyrules.evaluation.groups import repeated_rows
from sturdyrules.evaluation.samples import Sample, labelled_rows, with_labels
from sturdyrules.io.cells import Texts
from sturdyrules.io.columns import Typed
from sturdyrules.io.dates import are_dates
from sturdyrules.io.scoring import find_cells, read_labelled
from sturdyrules.io.screening import IDENTIFIER, why_useless
from sturdyrules.io.source import Options, counted
from sturdyrules.io.subjects import as_groups, find_key
from sturdyrules.models.model import Model
from sturdyrules.tables.names import match
from sturdyrules.tables.numbers import parse_numbers
from sturdyrules.tables.tally import InputTally

Unused = dict[str, "pd.Series[Any]"]  # the training columns that the model does not use


class NewRows(NamedTuple):
    sample: Sample  # with only the columns that the model uses
    given: pa.Table  # the same rows as they were typed, with every column
    tally: InputTally
    notes: list[str]


def read_sample(model: Model, arguments: Namespace) -> NewRows:
    """Read `arguments.data` as `predict` would, with --target and --weight.

    Rows without a class are dropped.
    """
    data, tally = arguments.data, InputTally()
    target = structs.replace(model.target, name=arguments.target or model.target.name)
    given, frame, labels, notes = read_labelled(
        data,
        model.schema,
        target,
        model.columns_used,
        model.takes_distributions,
        **arguments.reading,
    )
    with prefix_errors(data):
        kept = labelled_rows(labels, target)
        if dropped := len(labels) - len(kept):
            notes.append(f"Dropped {counted(dropped, 'row')} without a class.")
            given, frame = given.take(kept), frame.iloc[kept]
        examples = with_labels(model.encode(frame, tally), model.target, labels[kept])
    weights = None if arguments.weight is None else _weights(given, model, arguments)
    return NewRows(Sample(examples, np.arange(len(kept)), weights=weights), given, tally, notes)


def with_groups(
    sample: Sample, given: pa.Table, unused: Unused, model: Model, arguments: Namespace
) -> Sample:
    """Group the rows as `fit` does: by --group, an identifier that repeats, or their copies."""
    name = arguments.group or _repeated_identifier(sample, given, unused, model, arguments)
    if name is None:
        return replace(sample, groups=repeated_rows(sample.examples))
    groups, _ = as_groups(_texts(given, name, model, arguments))
    return replace(sample, groups=groups, group_name=name)


def unused_columns(given: pa.Table, model: Model, arguments: Namespace) -> Unused:
    """Read the training columns that the model does not use. No cell of these is refused."""
    columns = {}
    for name in model.training_outline:
        if find_cells(given, name) is not None:
            texts = _texts(given, name, model, arguments)
            numeric = model.schema.columns[model.schema.position_of[name]].numeric
            cells = _numbers(texts, model, arguments) if numeric else texts.categorical()
            columns[name] = pd.Series(cells)
    return columns


def _repeated_identifier(
    sample: Sample, given: pa.Table, unused: Unused, model: Model, arguments: Namespace
) -> str | None:
    """Look for one among the columns that were no attributes in training."""
    names, y = given.column_names, sample.examples.labels
    known = [*model.schema.names, arguments.target or model.target.name, arguments.weight or ""]
    extra = set(range(len(names))) - set(match(known, tuple(names)))
    texts = {at: Texts.of(given.column(at), Options().markers) for at in sorted(extra)}
    typed = {at: _typed(cells, model, arguments) for at, cells in texts.items()}
    reasons = {at: why_useless(names[at], typed[at], y, first=at == 0) for at in typed}
    identifiers = {at: texts[at] for at in texts if reasons[at] == IDENTIFIER}
    free = {at for at in texts if not reasons[at]}
    attributes = [*sample.examples.values[model.columns_used]]
    attributes += (cells.factorize()[0] for cells in unused.values())
    typed |= {len(names) + j: Typed("number", values) for j, values in enumerate(attributes)}
    key = find_key(identifiers, typed, free, y)
    return None if key is None else names[key]


def _typed(texts: Texts, model: Model, arguments: Namespace) -> Typed:
    if np.isfinite((numbers := _numbers(texts, model, arguments))[texts.codes >= 0]).all():
        return Typed("number", numbers)
    return Typed("date", texts) if are_dates(texts) else Typed("category", texts.categorical())


def _weights(given: pa.Table, model: Model, arguments: Namespace) -> Floats:
    name = arguments.weight
    weights = _numbers(_texts(given, name, model, arguments), model, arguments)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        problem = f'"{name}" is the weight, so it needs a number, 0 or more, in every row'
        raise InputError(f"{arguments.data}: {problem}")
    return weights


def _texts(given: pa.Table, name: str, model: Model, arguments: Namespace) -> Texts:
    if (cells := find_cells(given, name)) is None:
        hint = did_you_mean(name, given.column_names)
        raise InputError(f'{arguments.data}: there is no column "{name}". {hint}')
    trained = Options(unknown=model.schema.read_spec.missing_codes).markers
    options = Options(**arguments.reading)
    own = [code for column, code in options.column_codes if column == name]
    return Texts.of(cells, [*trained, *(options.missing_codes or ()), *own])


def _numbers(texts: Texts, model: Model, arguments: Namespace) -> Floats:
    decimal = arguments.reading.get("decimal") or model.schema.read_spec.decimal or "."
    return texts.spread(parse_numbers(texts.values, decimal).values, np.nan)
