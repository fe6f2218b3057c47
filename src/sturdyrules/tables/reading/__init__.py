"""The one reader for every kind of data file."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.files import FilePath


class Training(NamedTuple):
    X: pd.DataFrame
    y: "pd.Series[Any]"
    notes: list[str]


def read_table(
    path: FilePath,
    *,
    unknown: Collection[str] | None = None,
    types: Mapping[str, str] | None = None,
    encoding: str | None = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read a file as a DataFrame of numbers and categories."""
    return pd.read_csv(
        path,
        sep=r"\s+" if Path(path).suffix == ".dat" else ",",
        names=columns and list(columns),
        encoding=encoding,
        keep_default_na=False,
        na_values=["", *(["?", "NA"] if unknown is None else unknown)],
        dtype={name: str for name, kind in (types or {}).items() if kind == "category"},
    )


def read_training(
    path: FilePath, target: str | None = None, *, keep_constant: bool = False, **options: Any
) -> Training:
    """Read the usable columns and the classes, with notes on what was done."""
    frame = read_table(path, **options)
    target = frame.columns[-1] if target is None else target
    if target not in frame:
        raise InputError(f'{path} has no column "{target}". {did_you_mean(target, frame)}')
    frame = frame.dropna(subset=target).reset_index(drop=True)
    y = frame.pop(target)
    types = options.get("types") or {}
    useless = [
        name
        for name in frame
        if types.get(name) == "ignore" or (frame[name].nunique() < 2 and not keep_constant)
    ]
    return Training(frame.drop(columns=useless), y, [f"left out: {name}" for name in useless])
