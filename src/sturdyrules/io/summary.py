"""One line for each column, so that a misreading can be seen at a glance."""

from typing import Any

import numpy as np
import pandas as pd

from sturdyrules.io.columns import Typed
from sturdyrules.io.source import shown
from sturdyrules.tables.names import fold


def describe_column(typed: Typed) -> str:
    if typed.kind == "number":
        n_unknown = np.count_nonzero(np.isnan(typed.values))
        low, high = np.fmin.reduce(typed.values), np.fmax.reduce(typed.values)
        parts = ["empty" if np.isnan(low) else f"numbers from {low:.7g} to {high:.7g}"]
    elif typed.kind == "uncertain":
        n_unknown, parts = np.count_nonzero(typed.values.codes < 0), ["uncertain values"]
    else:
        n_unknown, names = np.count_nonzero(typed.values.codes < 0), list(typed.values.categories)
        parts = [f"{len(names):,} {'category' if len(names) == 1 else 'categories'}"]
        parts[0] += f" ({_some([shown(name) for name in names[:5]])})" + _twins(names)
    parts += [f"{n_unknown:,} unknown"] * bool(n_unknown) + [typed.remark] * bool(typed.remark)
    return "; ".join(parts)


def describe_classes(y: "pd.Series[Any]") -> str:
    counts = y.value_counts()
    listed = _some([f"{shown(str(label))} {n:,}" for label, n in counts.iloc[:5].items()])
    classes = f"{len(counts):,} class{'es' * (len(counts) != 1)}"
    return f"{classes} ({listed}){_twins(list(map(str, counts.index)))}"


def _some(items: list[str]) -> str:
    return ", ".join(items[:4] + ["..."] * (len(items) > 4))


def _twins(names: list[str]) -> str:
    """Point out two values that differ only in case, since they may be meant as one."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(fold(name), name)) != name:
            return f"; {shown(other)} and {shown(name)} are kept apart"
    return ""
