"""One line for each column, so that a misreading can be seen at a glance."""

from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from sturdyrules.io.columns import Typed
from sturdyrules.io.source import shown
from sturdyrules.tables.names import fold
from sturdyrules.tables.special_codes import special_codes


def describe_column(name: str, typed: Typed) -> str:
    missing = np.isnan(typed.values) if typed.kind == "number" else typed.values.codes < 0
    n_missing, hint = np.count_nonzero(missing), ""
    if typed.kind == "number":
        values = np.unique(typed.values[~missing])
        content = f"numbers from {values[0]:.7g} to {values[-1]:.7g}" if len(values) else "empty"
        if codes := [f"{code:.0f}" for code in special_codes(typed.values)]:
            hint = f"{', '.join(codes)} may be a special code. If it means missing, give "
            hint += " ".join(f'--unknown "{name}={code}"' for code in codes)
    elif typed.kind == "uncertain":
        content = "uncertain values"
    else:
        names = list(typed.values.categories)
        kind = "ordered " * typed.values.ordered + ("category" if len(names) == 1 else "categories")
        content = f"{len(names):,} {kind} ({_some(list(map(shown, names[:5])))}){_twins(names)}"
    parts = [content, f"{n_missing:,} missing" * bool(n_missing), typed.remark, hint]
    return f"{name}: {'; '.join(filter(None, parts))}"


def describe_classes(y: "pd.Series[Any]") -> str:
    counts = y.value_counts()
    listed = _some([f"{shown(str(label))} {n:,}" for label, n in counts.iloc[:5].items()])
    classes = f"{len(counts):,} class{'es' * (len(counts) != 1)}"
    return f"{classes} ({listed}){_twins(list(map(str, counts.index)))}"


def _some(items: list[str]) -> str:
    return ", ".join(items[:4] + ["..."] * (len(items) > 4))


def _twins(names: list[str]) -> str:
    """Point out two values that may be meant as one, such as Ill and ill."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(fold(normalize("NFKC", name)).rstrip("."), name)) != name:
            return f"; {shown(other)} and {shown(name)} are kept apart"
    return ""
