"""Comparing new rows with the training rows, to catch input that was read in another way."""

from collections.abc import Mapping

import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.models.training_summary import ColumnSummary
from sturdyrules.tables.schema import Schema
from sturdyrules.tables.spellings import MISSING_WORDS
from sturdyrules.tables.table import Table
from sturdyrules.tables.tally import InputTally

MAX_NAMED = 10
MANY_ROWS = 20  # enough that their median is no outlier
SAMPLED_ROWS = 500
_OFTEN_MISSING = MISSING_WORDS | {"None", "null"}


class Bounds:
    """The limits beyond which a number is far from all that its column held in training.

    They lie three times the training range outside it, or for a column of 0 and 1, at those.
    """

    def __init__(self, schema: Schema, summaries: Mapping[str, ColumnSummary]) -> None:
        spans = {name: s.span for name, s in summaries.items() if s.span and s.span[0] < s.span[1]}
        self.spans = list(spans.items())
        self.positions = np.array([schema.position_of[name] for name in spans], np.intp)
        binary = np.array([schema.columns[j].binary for j in self.positions], bool)
        low, high = np.reshape(list(spans.values()), (-1, 2)).T
        with np.errstate(over="ignore"):
            margin = np.where(binary, 0, 3 * (high - low))
            self.low, self.high = (low - margin)[:, None], (high + margin)[:, None]

    def check(self, table: Table, tally: InputTally) -> None:
        """Note the columns in which over a tenth of the rows are far. A few could be outliers."""
        values = table.values[self.positions, :: len(table) // SAMPLED_ROWS + 1]
        far = (values < self.low) | (values > self.high)
        if far.any():
            for j in np.flatnonzero(far.mean(axis=1) > 0.1):
                name, span = self.spans[j]
                tally.far.setdefault(name, (float(values[j, far[j].argmax()]), *span))


def largest_fraction(span: tuple[float, float]) -> float:
    """Return the size above which a bare number among percentages must have lost its % sign."""
    return max(1.0, 1.5 * max(map(abs, span)))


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
        if name in trained - given and usual > largest_fraction(span):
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
    for name, (first, second, *_) in tally.shared.items():
        found.append(
            f'{name} holds numbers, which cannot tell its categories "{first}" and "{second}" '
            f'apart. Read it as text, as with types={{"{name}": "category"}} in read_table.'
        )
    for name, (value, low, high) in tally.far.items():
        found.append(
            f"{name} has numbers such as {value:g}, but in training it ran from {low:g} to "
            f"{high:g}. Check its unit, its coding and its missing-value codes."
        )
    for name in (name for name, n_blank in tally.blank.items() if n_blank and name in summaries):
        known = schema.columns[schema.position_of[name]].code_of
        suspects = MISSING_WORDS if summaries[name].missing else _OFTEN_MISSING
        if name not in tally.with_words and (words := suspects.intersection(known)):
            found.append(
                f'{name} has blanks. In training it had the category "{min(words)}", which some '
                "readers, such as pandas.read_csv, turn into a blank."
            )
    return found
