"""Encoding a DataFrame's cells under a schema. Every route to a prediction passes through here."""

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from sturdyrules.arrays import Floats
from sturdyrules.errors import InputError
from sturdyrules.tables.alignment import align
from sturdyrules.tables.float32 import is_float32, rounded_float32, shortest_decimals
from sturdyrules.tables.names import as_text
from sturdyrules.tables.numbers import parse_numbers, unit_key
from sturdyrules.tables.schema import Column, ReadSpec, Schema
from sturdyrules.tables.spellings import BLANK, MISSING_WORDS, UNSEEN, Spellings, value_of
from sturdyrules.tables.table import Table
from sturdyrules.tables.tally import InputTally
from sturdyrules.tables.thousands import with_decimal_comma

Sources = Sequence[int | None]  # for each column of a schema, its place in a frame
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}  # as `infer_dtype` names them
_REALS = (float, int, np.integer)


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
    if schema.read_spec.decimal_forced and schema.read_spec.decimal == ",":
        frame = with_decimal_comma(frame)
    given = ReadSpec.of(frame.attrs)
    tally.units, tally.decimal = tally.units | given.units, given.decimal
    table = _encode_row(frame, schema, sources, tally) if len(frame) == 1 else None
    if table is None:
        table = _encode_columns(frame, schema, sources, tally)
    _check_units(schema, sources, tally)
    return table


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
    if distinct.dtype.kind == "f":
        distinct = shortest_decimals(distinct.to_numpy(np.float64), is_float32(distinct.dtype))
    return codes, list(map(as_text, distinct.tolist()))


def only_row(frame: pd.DataFrame, sources: Sources) -> Any:
    """Return a single row's cells by position, or None. A Series for each would cost far more."""
    if len(frame) != 1:
        return None
    if frame.shape[1] > 8 * len(sources):
        return {source: frame.iat[0, source] for source in sources if source is not None}
    return frame.to_numpy(dtype=object)[0].tolist()


def _encode_row(
    frame: pd.DataFrame, schema: Schema, sources: Sources, tally: InputTally
) -> Table | None:
    """Encode a single row by look-ups, or return None if some cell needs more."""
    row, encoded = only_row(frame, sources), []
    for column, source in zip(schema.columns, sources, strict=True):
        cell = math.nan if source is None else row[source]
        if cell is None or cell is pd.NA:
            cell = math.nan
        elif column.categories is None:
            if not isinstance(cell, _REALS) or abs(float(cell)) > 1e38:
                return None
        elif isinstance(cell, str | int) and column.name not in tally.units:
            spellings = schema.spellings(column.name)
            if (code := spellings.code(str(cell))) == UNSEEN or spellings.shared:
                return None
            cell = math.nan if code == BLANK else code
        elif not (isinstance(cell, float) and math.isnan(cell)):
            return None
        encoded.append(cell)
    values = np.array(encoded, np.float64)
    if len(rounded_float32(values)):
        dtypes = frame.dtypes.to_numpy()[[source or 0 for source in sources]]
        narrow = [c.float32 or is_float32(d) for c, d in zip(schema.columns, dtypes, strict=True)]
        values = shortest_decimals(values, np.array(narrow))
    for position, codes in schema.numeric_codes:
        if values[position] in codes:
            values[position] = np.nan
    blank = [j for j in np.flatnonzero(np.isnan(values)).tolist() if sources[j] is not None]
    tally.blank.update(schema.columns[j].name for j in blank)
    absent = np.array([[source is None] for source in sources]) if None in sources else None
    return Table(schema, values[:, None], not_blank=absent)


def _encode_columns(
    frame: pd.DataFrame, schema: Schema, sources: Sources, tally: InputTally
) -> Table:
    values = np.empty((len(schema.columns), len(frame)))
    not_blank = np.zeros(values.shape, bool)
    # Going through all the columns costs a third as much, for each, as picking one out.
    series = [cells for _, cells in frame.items()] if frame.shape[1] < 2 * len(sources) else None
    for position, (column, source) in enumerate(zip(schema.columns, sources, strict=True)):
        if source is None:
            values[position], not_blank[position] = np.nan, True
            continue
        cells = series[source] if series else frame.iloc[:, source]
        if column.numeric:
            values[position] = _numbers(cells, column, schema, tally)
            blank = np.isnan(values[position])
        else:
            codes = _categories(cells, column, schema, tally)
            values[position] = np.where(codes < 0, np.nan, codes)
            blank, not_blank[position] = codes == BLANK, codes == UNSEEN
        tally.blank[column.name] += int(np.count_nonzero(blank))
    return Table(schema, values, not_blank=not_blank if not_blank.any() else None)


def _categories(cells: "pd.Series[Any]", column: Column, schema: Schema, tally: InputTally) -> Any:
    """Return each row's category code, BLANK or UNSEEN."""
    places, texts = factorize(cells)
    known = np.array([*map(schema.spellings(column.name).code, texts), BLANK], np.int32)
    if cells.dtype.kind in "fi" and (unit := tally.units.get(column.name)):
        # Without "10+ years" beside them, the categories "1 year" and "2 years" read as numbers.
        named = parse_numbers(pa.array(column.categories, pa.string()), tally.decimal or ".", unit)
        if unit_key(named.unit) == unit_key(unit):
            numbers = Spellings([as_text(number) for number in named.values.tolist()])
            known[:-1] = [numbers.code(text) for text in texts]
    if cells.dtype.kind in "fi":
        _note_shared(texts, column.name, schema, tally)
    if not MISSING_WORDS.isdisjoint(texts):
        tally.with_words.add(column.name)
    codes = known[places]
    if (known == UNSEEN).any() and (unseen := codes == UNSEEN).any():
        tally.unseen[column.name] += int(np.count_nonzero(unseen))
        tally.examples.setdefault(column.name, texts[places[unseen.argmax()]])
    return codes


def _note_shared(texts: list[str], name: str, schema: Schema, tally: InputTally) -> None:
    """Note a number that two categories share, as 250.1 and 250.10 do: its spelling is lost."""
    if shared := schema.spellings(name).shared:
        for value in filter(shared.__contains__, map(value_of, texts)):
            tally.shared.setdefault(name, shared[value])


def _numbers(cells: "pd.Series[Any]", column: Column, schema: Schema, tally: InputTally) -> Floats:
    if cells.dtype.kind in "mMc" and cells.notna().any():
        raise InputError(f'column "{column.name}" should hold numbers, but holds {cells.dtype}')
    if cells.dtype.kind in "fiub":
        numbers = np.asarray(cells.array, dtype=np.float64)
    elif cells.dtype == object and infer_dtype(cells) in NUMBERS:
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
    else:
        numbers = _parse(cells, column.name, schema, tally)
    if cells.dtype.kind not in "iub":
        numbers = shortest_decimals(numbers, column.float32 or is_float32(cells.dtype))
    if np.isinf(numbers).any():
        raise InputError(f'column "{column.name}" holds infinity; use a number, or NaN for missing')
    codes = schema.spellings(column.name).missing_numbers
    return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers


def _parse(cells: "pd.Series[Any]", name: str, schema: Schema, tally: InputTally) -> Floats:
    """Read a column of objects. Its texts are read as those of the training file were."""
    spec, missing = schema.read_spec, schema.spellings(name).missing_texts
    try:
        places, distinct = cells.factorize()
    except TypeError:  # lists do not hash; as text, they are refused below
        places, distinct = cells.map(str, na_action="ignore").factorize()
    numbers, texts = np.full(len(distinct) + 1, np.nan), {}
    for at, cell in enumerate(distinct):
        if isinstance(cell, Real | Decimal | np.bool_):
            numbers[at] = float(str(cell) if isinstance(cell, np.float32) else cell)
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
                f'column "{name}" is in {found}, but the model was trained on {unit}. Convert it '
                "in the file; or in a DataFrame, and then clear the frame's attrs."
            )
