"""Encoding a DataFrame's cells under a schema. Every route to a prediction passes through here."""

import math
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from sturdyrules.arrays import Floats
from sturdyrules.errors import InputError
from sturdyrules.tables.alignment import align
from sturdyrules.tables.names import as_text
from sturdyrules.tables.numbers import parse_numbers, shortest_decimals, unit_key
from sturdyrules.tables.schema import Column, ReadSpec, Schema
from sturdyrules.tables.spellings import BLANK, UNSEEN, value_of
from sturdyrules.tables.table import Table
from sturdyrules.tables.tally import InputTally

Sources = Sequence[int | None]  # for each column of a schema, its place in a frame


def encode(
    frame: pd.DataFrame,
    schema: Schema,
    sources: Sources | None = None,
    tally: InputTally | None = None,
) -> Table:
    """Encode rows. A column without a source is missing throughout, as is an unseen category."""
    sources = align(frame, schema, range(len(schema.columns))) if sources is None else sources
    tally = InputTally() if tally is None else tally
    tally.n_rows += len(frame)
    tally.units |= ReadSpec.of(frame.attrs).units
    values = np.empty((len(schema.columns), len(frame)))
    not_blank = np.zeros(values.shape, bool)
    row = only_row(frame, sources)
    for position, (column, source) in enumerate(zip(schema.columns, sources, strict=True)):
        if source is None:
            values[position], not_blank[position] = np.nan, True
        elif row and (value := _plain_cell(row[source], column, schema)) is not None:
            values[position] = value
            if math.isnan(value):
                tally.blank[column.name] += 1
        else:
            cells = frame.iloc[:, source]
            if column.numeric:
                values[position] = _numbers(cells, column, schema, tally)
            else:
                codes = _categories(cells, column, schema, tally)
                values[position], not_blank[position] = codes, codes == UNSEEN
                values[position, codes < 0] = np.nan
            tally.blank[column.name] += int(
                np.count_nonzero(np.isnan(values[position])) - np.count_nonzero(not_blank[position])
            )
    _check_units(schema, sources, tally)
    return Table(schema, values, not_blank=not_blank if not_blank.any() else None)


def factorize(cells: "pd.Series[Any]") -> tuple[Any, list[str]]:
    """Return a code for each cell, -1 where it is empty, and the text of each code."""
    distinct: Any
    if isinstance(array := cells.array, pd.Categorical):
        codes, distinct = array.codes.astype(np.intp), array.categories
        if len(distinct) > len(codes) + 200:  # spelling them all would cost more than factorizing
            return factorize(cells.cat.remove_unused_categories())
    elif cells.dtype == object and infer_dtype(cells).startswith("mixed"):
        codes, distinct = cells.map(as_text, na_action="ignore").factorize()  # True hashes as 1
    else:
        codes, distinct = cells.factorize()
    if is_float32(distinct.dtype):
        return codes, list(map(as_text, shortest_decimals(distinct.to_numpy(np.float64)).tolist()))
    return codes, list(map(as_text, distinct.tolist()))


def is_float32(dtype: Any) -> bool:
    return bool(dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4)


def only_row(frame: pd.DataFrame, sources: Sources) -> Any:
    """Return a single row's cells by position, or None. A Series for each would cost far more."""
    if len(frame) != 1:
        return None
    if frame.shape[1] > 8 * len(sources):
        return {source: frame.iat[0, source] for source in sources if source is not None}
    return frame.to_numpy(dtype=object)[0].tolist()


def _plain_cell(cell: Any, column: Column, schema: Schema) -> float | None:
    """Encode one cell, or return None if it needs more than a look-up."""
    spellings = schema.spellings(column.name)
    if cell is None or cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)):
        return math.nan
    if not column.numeric:
        code = spellings.code(str(cell)) if isinstance(cell, str | int) else UNSEEN
        return None if code == UNSEEN else math.nan if code == BLANK else code
    if not isinstance(cell, float | int | np.integer) or not abs(cell := float(cell)) < 1e38:
        return None
    if cell % 1 and float(np.float32(cell)) == cell and cell * 8 % 1:  # perhaps from a float32
        return None
    return math.nan if cell in spellings.missing_numbers else cell


def _categories(cells: "pd.Series[Any]", column: Column, schema: Schema, tally: InputTally) -> Any:
    """Return each row's category code, BLANK or UNSEEN."""
    places, texts = factorize(cells)
    known = np.array([*map(schema.spellings(column.name).code, texts), BLANK], np.int32)
    codes = known[places]
    if (known == UNSEEN).any() and (unseen := codes == UNSEEN).any():
        tally.unseen[column.name] += int(np.count_nonzero(unseen))
        tally.examples.setdefault(column.name, texts[places[unseen.argmax()]])
    return codes


def _numbers(cells: "pd.Series[Any]", column: Column, schema: Schema, tally: InputTally) -> Floats:
    if cells.dtype.kind in "mMc" and cells.notna().any():
        raise InputError(f'column "{column.name}" should hold numbers, but holds {cells.dtype}')
    if cells.dtype.kind in "fiub":
        numbers = np.asarray(cells.array, dtype=np.float64)
    else:
        numbers = _parse(cells, column.name, schema, tally)
    if column.float32 or is_float32(cells.dtype):
        numbers = shortest_decimals(numbers)
    if np.isinf(numbers).any():
        raise InputError(f'column "{column.name}" holds infinity; use a number, or NaN for missing')
    codes = schema.spellings(column.name).missing_numbers
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


def _parse(cells: "pd.Series[Any]", name: str, schema: Schema, tally: InputTally) -> Floats:
    """Read a column of objects. Its texts are read as those of the training file were."""
    spec, missing = schema.read_spec, schema.spellings(name).missing_texts
    try:
        places, distinct = cells.factorize()
    except TypeError as error:
        raise TypeError(f'column "{name}": an argument must be a string or a number') from error
    numbers, texts = np.full(len(distinct) + 1, np.nan), {}
    for at, cell in enumerate(distinct):
        if isinstance(cell, Number | np.bool_):
            numbers[at] = float(str(cell) if isinstance(cell, np.float32) else cell)  # type: ignore[arg-type]
        elif (text := str(cell).strip()).lower() in ("true", "false"):
            numbers[at] = value_of(text.lower())
        elif text not in missing:
            texts[at] = text
    if texts:
        given = pa.array(texts.values(), pa.string())
        parsed = parse_numbers(given, spec.decimal or ".", spec.units.get(name, ""))
        if parsed.stray.any() and name not in spec.coerced:
            stray, unit = given[parsed.stray.argmax()], spec.units.get(name)
            kind = f"numbers in {unit}" if unit else "numbers"
            raise InputError(f'column "{name}" should hold {kind}, but has "{stray}"')
        numbers[list(texts)] = parsed.values
        tally.units |= {name: parsed.unit} if parsed.unit else {}
    return numbers[places]


def _check_units(schema: Schema, sources: Sources, tally: InputTally) -> None:
    for name, unit in schema.read_spec.units.items():
        found = tally.units.get(name, unit)
        if unit_key(found) != unit_key(unit) and sources[schema.position_of[name]] is not None:
            raise InputError(
                f'column "{name}" is in {found}, but the model was trained on {unit}. Convert it, '
                "and if it is in a DataFrame from read_table, then clear the frame's attrs."
            )
