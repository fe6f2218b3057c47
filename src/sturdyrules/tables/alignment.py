"""Finding a schema's columns among those of new rows."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import cast

import pandas as pd

from sturdyrules.errors import InputError
from sturdyrules.tables.names import match
from sturdyrules.tables.schema import Schema

WIDE = 64  # columns, beyond which listing all their names costs more than predicting a row


def align(frame: pd.DataFrame, schema: Schema, used: Collection[int]) -> list[int | None]:
    """Return where the frame has each used column: by name if both have names, else by position."""
    labels = frame.columns
    if schema.by_position or not has_names(frame):
        if len(labels) != len(schema.columns):
            raise InputError(
                f"the data has {len(labels)} columns; the model, {len(schema.columns)}"
            )
        return list(used)
    if len(labels) > WIDE > 4 * len(used) > 0:
        names = [schema.columns[position].name for position in used]
        if all(j < len(labels) and labels[j] == name for j, name in zip(used, names, strict=True)):
            return list(used)
        if all(name in labels for name in names) and labels.is_unique:
            return [cast(int, labels.get_loc(name)) for name in names]
    located = locate_columns(labels.tolist(), schema)
    return list(map(located.get, used))


def has_names(frame: pd.DataFrame) -> bool:
    labels = frame.columns
    return isinstance(labels.dtype, pd.StringDtype) or any(isinstance(n, str) for n in labels)


def locate_columns(labels: Sequence[object], schema: Schema) -> dict[int, int]:
    """Map each schema column that is among `labels` to its position there."""
    return _locate(tuple(labels), tuple(schema.position_of))


@lru_cache(maxsize=32)
def _locate(labels: tuple[object, ...], wanted: tuple[str, ...]) -> dict[int, int]:
    names = list(map(str, labels))
    claims: dict[int, list[int]] = {}
    for source, column in enumerate(match(names, wanted)):
        claims.setdefault(column, []).append(source)
    claims.pop(-1, None)
    if not claims:
        shown = ", ".join(wanted[:5]) + (", ..." if len(wanted) > 5 else "")
        raise InputError(f"the data has none of the model's columns ({shown})")
    located = {}
    for column, sources in claims.items():
        sources = [source for source in sources if names[source] == wanted[column]] or sources
        if len(sources) > 1:
            raise InputError(f'more than one column could be "{wanted[column]}"; keep one')
        located[column] = sources[0]
    return located
