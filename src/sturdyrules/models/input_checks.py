"""Comparing new rows with the training rows, to catch input that was read in another way."""

from collections.abc import Mapping

import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.models.training_summary import ColumnSummary
from sturdyrules.tables.schema import Schema
from sturdyrules.tables.spellings import DEFAULT_MISSING
from sturdyrules.tables.table import Table
from sturdyrules.tables.tally import InputTally

MAX_NAMED = 10
MANY_ROWS = 20  # enough that their median is no outlier
_OFTEN_MISSING = frozenset({"None", "null", *DEFAULT_MISSING})


def check_scales(table: Table, summaries: Mapping[str, ColumnSummary], tally: InputTally) -> None:
    """Refuse numbers whose size shows a lost percent sign, or thousands taken for a fraction."""
    spec = table.schema.read_spec
    trained, given = ({n for n in units if units[n] == "%"} for units in (spec.units, tally.units))
    other_mark = spec.decimal == "," != tally.decimal
    for name in summaries if other_mark else sorted((trained ^ given) & summaries.keys()):
        span, deciles = summaries[name].span, summaries[name].deciles
        thousands = other_mark and span and deciles[0] >= 100
        if not span or not (thousands or name in trained ^ given):
            continue
        values = table.values[table.schema.position_of[name]]
        if not len(sizes := np.abs(values[np.abs(values) > 0])):
            continue
        usual, large = float(np.median(sizes)), max(map(abs, deciles))
        if name in trained - given and usual > max(1, 1.5 * max(map(abs, span))):
            raise InputError(
                f'column "{name}" held percentages in training, but has numbers such as '
                f"{usual:g}. Write {usual:g}% or {usual / 100:g}."
            )
        if name in given - trained and large > 2 and usual < large / 20:
            raise InputError(
                f'column "{name}" has percentages, which are read as fractions, but in training '
                f"it held numbers such as {large:g}. Leave out the % signs."
            )
        unlike = usual < deciles[0] / 100 and (usual < span[0] or len(sizes) >= MANY_ROWS)
        if thousands and unlike and (sizes % 1).any():
            raise InputError(
                f'column "{name}" has numbers such as {usual:g}, but in training, such as '
                f'{deciles[4]:g}. The training file was read with decimal=",".'
            )


def input_warnings(
    schema: Schema, summaries: Mapping[str, ColumnSummary], tally: InputTally
) -> list[str]:
    """Name the cells that may have been read otherwise than the user meant."""
    found = []
    if absent := tally.absent:
        names = ", ".join(f'"{name}"' for name in absent[:MAX_NAMED])
        more = f" and {len(absent) - MAX_NAMED:,} more" * (len(absent) > MAX_NAMED)
        found.append(f"Columns that are absent count as missing: {names}{more}.")
    for name, n_cells in tally.unseen.items():
        found.append(
            f"{name}: categories not seen in training, such as {tally.examples[name][:60]!r}, "
            f"count as missing in {n_cells:,} of {tally.n_rows:,} rows."
        )
    for name, n_cells in tally.not_binary.items():
        if n_cells > tally.n_rows / 10:  # a few could be a count's rare values
            found.append(
                f"{name} held only 0 and 1 in training, but has other numbers in {n_cells:,} of "
                f"{tally.n_rows:,} rows. Check that it is coded in the same way."
            )
    for name in (name for name, n_blank in tally.blank.items() if n_blank and name in summaries):
        known = schema.columns[schema.position_of[name]].code_of
        if not summaries[name].missing and (words := _OFTEN_MISSING.intersection(known)):
            found.append(
                f'{name} has blanks, unlike in training. It has the category "{min(words)}", '
                "which some readers, such as pandas.read_csv, turn into a blank."
            )
    return found
