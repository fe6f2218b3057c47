"""Model files: versioned JSON, checked when read. Reading one runs no code."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from sturdyrules.errors import InputError
from sturdyrules.files import FilePath, write_bytes
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard.migration import from_format_1
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.schema import ReadSpec

VERSION = 2
SETTINGS_WITH_VALUES = ("cuts", "special_values")  # each is {column: values of that column}


class Saved(NamedTuple):
    learner: str  # a name in the registry
    settings: dict[str, Any]  # the estimator's parameters; prediction does not use them
    model: Model


class _Header(msgspec.Struct):
    format: Literal["sturdyrules"]
    version: int


class _File(_Header, forbid_unknown_fields=True):
    learner: str
    settings: dict[str, Any]
    model: msgspec.Raw


class _Format1Reading(msgspec.Struct):
    unknown: tuple[str | int | float, ...] | None = None
    columns: tuple[str, ...] | None = None  # only if the training file had no header


def write_model(path: FilePath, saved: Saved) -> None:
    """Save a model, without any value of a column that it does not use."""
    model, settings = saved.model, _plain(saved.settings)
    schema, used = model.schema, model.columns_used
    for name in SETTINGS_WITH_VALUES:
        if isinstance(given := settings.get(name), dict):
            keys = [f"x{key}" if schema.by_position and key.isdigit() else key for key in given]
            found = zip(given, match(keys, tuple(schema.names)), strict=True)
            settings[name] = {key: given[key] for key, position in found if position in used}
    content = msgspec.json.encode(replace(model, schema=schema.redacted(used)))
    file = _File("sturdyrules", VERSION, saved.learner, settings, msgspec.Raw(content))
    write_bytes(path, msgspec.json.encode(file) + b"\n")


def read_model(path: FilePath) -> Saved:
    content = Path(path).read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Header).version
        if version > VERSION:
            raise InputError(f"{path} has format version {version}; upgrade sturdyrules to read it")
        file = msgspec.json.decode(content, type=_File)
        if version < 1 or file.learner not in LEARNERS:
            raise ValueError(f'no learner "{file.learner}" in format version {version}')
        kind: type[Model] = resolve(LEARNERS[file.learner].model)
        if version == 1:
            model = _from_format_1(file, kind)
        else:
            model = msgspec.json.decode(file.model, type=kind)
        model.check()
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a usable sturdyrules model: {error}") from None
    return Saved(file.learner, file.settings, model)


def _from_format_1(file: _File, kind: type[Model]) -> Model:
    """Read a format 1 model. The reading options move from its settings into its schema."""
    fields = msgspec.json.decode(file.model, type=dict[str, Any])
    model = msgspec.convert(from_format_1(fields) if file.learner == "sturdy" else fields, kind)
    reading = msgspec.convert(file.settings.pop("reading", {}), _Format1Reading)
    codes = None if reading.unknown is None else tuple(str(c).strip() for c in reading.unknown)
    spec = ReadSpec(missing_codes=codes, file_columns=reading.columns)
    return replace(model, schema=replace(model.schema, read_spec=spec))


def _plain(setting: Any) -> Any:
    """Reduce a setting to what JSON holds. Anything else, such as a random generator, is null."""
    if isinstance(setting, np.generic | np.ndarray):
        setting = setting.tolist()
    if hasattr(setting, "items"):
        return {as_text(key): _plain(value) for key, value in setting.items()}
    if isinstance(setting, Collection) and not isinstance(setting, str):
        return [_plain(value) for value in setting]
    return setting if isinstance(setting, str | int | float) else None
