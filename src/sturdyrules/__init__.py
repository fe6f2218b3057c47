"""Readable classifiers that keep working when values are missing."""

from typing import Any

from sturdyrules.registry import LEARNERS, resolve

# Imported on first use: scikit-learn and numba take a second that `--help` should not wait for.
_PUBLIC = {
    path.rpartition(".")[2]: path
    for path in [
        *(learner.estimator for learner in LEARNERS.values()),
        "errors.InputError",
        "learners.base.load",
        "io.read_table",
    ]
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'sturdyrules' has no attribute {name!r}")
    return resolve(_PUBLIC[name])


def __dir__() -> list[str]:
    return __all__
