"""Settings given with Snakemake's `--config`, which reads every nested value as text."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml


def type_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Read the methods' settings as `config.yaml` would have them, so that "false" is false.

    The config's other keys have declared types, and are converted when they are checked.
    """
    methods = config.get("methods")
    if not isinstance(methods, list):
        return dict(config)
    return {**config, "methods": [_with_typed_settings(method) for method in methods]}


def _with_typed_settings(method: Any) -> Any:
    if not isinstance(method, Mapping):
        return method
    return {**method, **{key: _typed(method[key]) for key in method.keys() & {"settings", "sweep"}}}


def _typed(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_typed(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    with suppress(yaml.YAMLError):
        if isinstance(typed := yaml.safe_load(str(value)), int | float | None):
            return typed
    return value
