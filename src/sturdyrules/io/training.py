"""Reading a table for training: the attributes, the classes, and any groups, weights and times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError
from sturdyrules.files import FilePath
from sturdyrules.io.columns import Converter, Typed, as_column, is_whole
from sturdyrules.io.dates import parse_dates
from sturdyrules.io.formats import read_rows
from sturdyrules.io.screening import IDENTIFIER, why_constant, why_useless
from sturdyrules.io.source import Options, Rows, Source, counted, unnamed
from sturdyrules.io.subjects import as_groups, find_key
from sturdyrules.io.summary import describe_classes, describe_column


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
    chosen = Options(**options)
    named = {"target": target, "group": group, "weight": weight, "time": time}
    source, rows = read_rows(path, chosen, [name for name in named.values() if name is not None])
    roles = _find_roles(source, named)
    converter = Converter(source, chosen, rows)
    rows = _with_classes(converter, rows, roles["target"])
    y = _classes(converter, rows, roles["target"])
    others = [position for position in range(len(source.names)) if position not in roles.values()]
    typed = dict(zip(others, converter.infer_all(rows, others), strict=True))
    codes = pd.factorize(y)[0]
    left_out = _screen(converter, typed, codes, keep_constant)
    key = roles["group"] if "group" in roles else _find_key(converter, rows, typed, left_out, codes)
    kept, lines = {}, []
    for position, column in typed.items():
        name = source.names[position]
        if reason := IDENTIFIER if position == key else left_out[position]:
            lines.append(f"{name}: left out, as {reason}")
        else:
            lines.append(f"{name}: {describe_column(name, column)}")
            kept[name] = as_column(column)
    if not kept:
        why = f'{lines[0]}. Keep a column with --type "NAME=category".' if lines else ""
        why = why or "If it has more than one, give the --separator."
        raise InputError(f'{source.path} has no column to predict "{y.name}" from. {why}')
    X = pd.DataFrame(kept, copy=False)
    X.attrs = converter.read_spec(typed).as_attrs()

    group_name = groups = labels = None
    if key is not None:
        group_name, (groups, labels) = source.names[key], as_groups(converter.texts(rows, key))
        lines.append(f"{group_name}: the group, {counted(len(labels), 'value')}")
    weights, times = (
        _measure(converter, rows, roles[role], role) if role in roles else None
        for role in ("weight", "time")
    )
    lines += [f"{source.names[roles[r]]}: the {r}" for r in ("weight", "time") if r in roles]
    notes = [*source.notes, *lines, f"{y.name}: the target, {describe_classes(y)}"]
    return Training(X, y, notes, groups, group_name, labels, weights, times)


def _find_roles(source: Source, named: dict[str, str | None]) -> dict[str, int]:
    """Return the positions of the target, and of any group, weight and time."""
    roles = {role: source.find(name) for role, name in named.items() if name is not None}
    if source.weight is not None:
        roles.setdefault("weight", source.weight)
    if source.target is not None:
        roles.setdefault("target", source.target)
    if "target" not in roles:
        # Scribbles to the right of a table have no name, so the last named column is preferred.
        made_up = unnamed(len(source.names))
        free = [j for j in range(len(made_up)) if j not in roles.values()] or [0]
        with_names = [j for j in free if source.names[j] != made_up[j]]
        roles["target"] = (with_names if len(with_names) > 1 else free)[-1]
    for role, position in roles.items():
        if role != "target" and position == roles["target"]:
            raise InputError(f'"{source.names[position]}" cannot be both the target and the {role}')
    return roles


def _screen(
    converter: Converter, typed: dict[int, Typed], y: Ints, keep_constant: bool
) -> dict[int, str | None]:
    """Give the reason to leave out each column, or None."""
    source, reasons = converter.source, dict.fromkeys(typed)
    for at, column in typed.items():
        if column.kind in ("ignore", "date"):
            reasons[at] = "it holds dates" if column.kind == "date" else "its type is ignore"
        elif at not in converter.given:
            if at not in source.categories and len(typed) > 1:
                reasons[at] = why_useless(source.names[at], column, y, first=at == 0)
            reasons[at] = reasons[at] or (None if keep_constant else why_constant(column))
    return reasons


def _with_classes(converter: Converter, rows: Rows, at: int) -> Rows:
    source = converter.source
    if not len(rows.lines):
        raise InputError(f"{source.path} has no rows")
    known = converter.texts(rows, at).codes >= 0
    if not known.any():
        raise InputError(f'{source.path} has no values in "{source.names[at]}", the target')
    if dropped := int(np.count_nonzero(~known)):
        source.notes.append(f"Dropped {counted(dropped, 'row')} without a class.")
    return rows.keep(known)


def _classes(converter: Converter, rows: Rows, at: int) -> "pd.Series[Any]":
    name, typed = converter.source.names[at], converter.classes(rows, at)
    if typed.kind == "category":
        return pd.Series(typed.values, name=name).astype("str")
    if typed.kind == "number" and is_whole(typed.values):
        return pd.Series(typed.values, name=name)
    holds = {"number": "measurements", "date": "dates", "uncertain": "uncertain values"}
    raise InputError(
        f'{converter.source.path}: the target "{name}" holds {holds.get(typed.kind, "nothing")}, '
        f'not classes.\nChoose another --target, or give --type "{name}=category".'
    )


def _find_key(
    converter: Converter,
    rows: Rows,
    typed: dict[int, Typed],
    left_out: dict[int, str | None],
    y: Ints,
) -> int | None:
    """Return the position of an identifier that repeats, if there is one."""
    keys = {at: converter.texts(rows, at) for at in typed if left_out[at] == IDENTIFIER}
    declared = converter.given.keys() | converter.source.categories.keys()
    return find_key(keys, typed, {at for at in typed if not left_out[at]} - declared, y)


def _measure(converter: Converter, rows: Rows, at: int, role: str) -> Floats:
    """Read the weights or the times, which every row must have."""
    name = converter.source.names[at]
    column: Typed = converter.infer(rows, at)
    values = column.values if column.kind == "number" else np.full(len(rows.lines), np.nan)
    if role == "time" and column.kind == "date":
        dates = pd.Series(parse_dates(name, column.values))
        values = (dates - dates.min()).dt.total_seconds().to_numpy()
    if (bad := np.isnan(values) | ((values < 0) & (role == "weight"))).any():
        needed = "a number, 0 or more," if role == "weight" else "a date or a number"
        problem = f'"{name}" is the {role}, so it needs {needed} in every row'
        raise converter.source.error(rows.lines[bad.argmax()], problem)
    return np.asarray(values, np.float64)
