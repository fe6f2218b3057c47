"""Reading a table for training: the attributes, the classes, and any groups, weights and times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.files import FilePath
from sturdyrules.io.columns import (
    RawColumn,
    Typed,
    as_column,
    as_texts_or_missing,
    convert_all,
    is_whole,
    read_spec,
)
from sturdyrules.io.dates import are_dates
from sturdyrules.io.formats import open_source, read_rows
from sturdyrules.io.screening import IDENTIFIER, is_key, is_time, screen
from sturdyrules.io.source import Options, Rows, Source, counted
from sturdyrules.io.subjects import as_groups, find_key
from sturdyrules.io.summary import describe_classes, describe_column
from sturdyrules.tables.numbers import parse_numbers


@dataclass(frozen=True)
class Training:
    """What a file holds for a learner. Each array has shape (n_rows,)."""

    X: pd.DataFrame
    y: "pd.Series[Any]"
    notes: list[str]  # how each column was read, and what was left out or dropped
    groups: Ints | None = None  # rows with the same code are about the same subject
    group_name: str | None = None
    group_labels: list[str] | None = None  # the text of each code; "" for rows without one
    weights: Floats | None = None
    times: Floats | None = None  # a later row has a greater value


def read_training(
    path: FilePath,
    target: str | None = None,
    *,
    group: str | None = None,
    weight: str | None = None,
    time: str | None = None,
    keep_constant: bool = False,
    **options: Any,
) -> Training:
    """Read the columns worth learning from, and the classes.

    The target is by default the one that the file declares, or else its last column. The columns
    named by `group`, `weight` and `time` are not attributes. Without `group`, an identifier that
    repeats gives the groups. The options are those of `read_table`, and a column with a given type
    is always kept. `X.attrs` records how the cells were read, as for `read_table`.
    """
    named = {"target": target, "group": group, "weight": weight, "time": time}
    given = {role: name for role, name in named.items() if name is not None}
    with open_source(path, Options(**options), list(given.values())) as source:
        for at in _find_roles(source, given).values():
            source.fields[at].verbatim = True
        rows = read_rows(source)
    places = _find_roles(source, given)  # again, since empty columns have gone
    rows = _with_classes(RawColumn(source, rows, places["target"]), rows)
    columns = [RawColumn(source, rows, at) for at in range(len(source.fields))]
    roles = {role: columns[at] for role, at in places.items()}
    y = _classes(roles["target"])
    typed = convert_all(_infer, [column for column in columns if column not in roles.values()])
    codes = pd.factorize(y)[0]
    left_out = screen(typed, codes, keep_constant=keep_constant)
    identifiers = {c: c.texts for c, reason in left_out.items() if reason == IDENTIFIER}
    free = {c for c in typed if not (c in left_out or c.field.given or c.field.categories)}
    free = {column for column in free if not is_time(column.name)}
    if key := roles.get("group") or find_key(identifiers, typed, free, codes):
        left_out[key] = IDENTIFIER
    lines = [
        f"{c.name}: left out, as {left_out[c]}" if c in left_out else describe_column(c.name, t)
        for c, t in typed.items()
    ]
    if not (kept := {c.name: as_column(c.name, t) for c, t in typed.items() if c not in left_out}):
        why = f'{lines[0]}. Keep a column with --type "NAME=category".' if lines else ""
        why = why or "If it has more than one, give the --separator."
        raise InputError(f'{source.path} has no column to predict "{y.name}" from. {why}')
    X = pd.DataFrame(kept, copy=False)
    X.attrs = read_spec(source, typed).as_attrs()
    groups, labels = as_groups(key.texts) if key else (None, None)
    if key and labels:
        lines.append(f"{key.name}: the group, {counted(len(labels), 'value')}")
    weights, times = (_measure(roles[r], r) if r in roles else None for r in ("weight", "time"))
    lines += [f"{roles[role].name}: the {role}" for role in ("weight", "time") if role in roles]
    notes = [*source.notes, *lines, f"{y.name}: the target, {describe_classes(y)}"]
    return Training(X, y, notes, groups, key.name if key else None, labels, weights, times)


def _find_roles(source: Source, given: dict[str, str]) -> dict[str, int]:
    """Return the positions of the target, and of any group, weight and time."""
    roles = {column.role: at for at, column in enumerate(source.fields) if column.role}
    roles |= {role: source.find(name) for role, name in given.items()}
    free = [at for at in range(len(source.fields)) if at not in roles.values()] or [0]
    with_names = [at for at in free if not source.fields[at].blank]  # not scribbles to the right
    target = roles.setdefault("target", (with_names if len(with_names) > 1 else free)[-1])
    for role, at in roles.items():
        if role != "target" and at == target:
            raise InputError(f'"{source.names[at]}" cannot be both the target and the {role}')
    return roles


def _with_classes(target: RawColumn, rows: Rows) -> Rows:
    source, known = target.source, target.texts.codes >= 0
    if not known.any():
        lacks = f'values in "{target.name}", the target' if len(known) else "rows"
        raise InputError(f"{source.path} has no {lacks}")
    if dropped := int(np.count_nonzero(~known)):
        source.notes.append(f"Dropped {counted(dropped, 'row')} without a class.")
    return rows.keep(known)


def _infer(column: RawColumn) -> Typed:
    if column.field.kind is None and is_key(column.name) and column.texts.matching("[a-z]").any():
        column.field.kind = "category"  # subject 207a is no mistyped number
    return column.infer()


def _classes(target: RawColumn) -> "pd.Series[Any]":
    """Convert the target. Labels become numbers only where that keeps their spelling."""
    name, texts = target.name, target.texts
    numbers = parse_numbers(texts.values, target.source.decimal)
    worded = numbers.unit or numbers.beyond.any() or not np.isfinite(numbers.values).all()
    respelled = texts.matching(r"^(\+|0\d)|^\d{16}").any()
    if (worded or respelled) and not target.field.given and not are_dates(texts):
        target.field.kind = "category"
    if (typed := target.infer()).kind == "category":
        return as_texts_or_missing(pd.Series(typed.values, name=name))
    if typed.kind == "number" and is_whole(typed.values):
        as_floats = texts.matching(r"\.0$").all()
        return pd.Series(typed.values if as_floats else as_column(name, typed), name=name)
    holds = {"number": "measurements", "date": "dates", "uncertain": "uncertain values"}
    raise InputError(
        f'{target.source.path}: the target "{name}" holds {holds.get(typed.kind, "nothing")}, '
        f'not classes.\nChoose another --target, or give --type "{name}=category".'
    )


def _measure(column: RawColumn, role: str) -> Floats:
    """Read the weights or the times, which every row must have."""
    typed = column.infer()
    values = typed.values if typed.kind == "number" else np.full(len(column.lines), np.nan)
    if role == "time" and typed.kind == "date":
        dates = pd.Series(as_column(column.name, typed))
        values = (dates - dates.min()).dt.total_seconds().to_numpy()
    if (bad := np.isnan(values) | ((values < 0) & (role == "weight"))).any():
        needed = "a number, 0 or more," if role == "weight" else "a date or a number"
        problem = f'"{column.name}" is the {role}, so it needs {needed} in every row'
        raise column.source.error(column.lines[bad.argmax()], problem)
    return np.asarray(values, np.float64)
