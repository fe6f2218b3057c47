"""Model files: versioned JSON, checked when read. Reading one runs no code."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.files import FilePath, write_bytes
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard.migration import from_format_1
from sturdyrules.registry import LEARNERS, resolve
from sturdyrules.tables.names import as_text

VERSION = 2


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


def write_model(path: FilePath, saved: Saved) -> None:
    model = msgspec.Raw(msgspec.json.encode(saved.model))
    file = _File("sturdyrules", VERSION, saved.learner, _plain(saved.settings), model)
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
        fields = bytes(file.model)
        if version == 1 and file.learner == "sturdy":
            fields = msgspec.json.encode(from_format_1(msgspec.json.decode(fields)))
        model: Model = msgspec.json.decode(fields, type=resolve(LEARNERS[file.learner].model))
        model.check()
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a usable sturdyrules model: {error}") from None
    return Saved(file.learner, file.settings, model)


def _plain(setting: Any) -> Any:
    """Reduce a setting to what JSON holds. Anything else, such as a random generator, is null."""
    if isinstance(setting, np.generic | np.ndarray):
        setting = setting.tolist()
    if hasattr(setting, "items"):
        return {as_text(key): _plain(value) for key, value in setting.items()}
    if isinstance(setting, Collection) and not isinstance(setting, str):
        return [_plain(value) for value in setting]
    return setting if isinstance(setting, str | int | float) else None
