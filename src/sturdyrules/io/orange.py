"""Orange's .tab files, whose three header rows give each column's name, type and role."""

import csv
import re
from pathlib import Path
from typing import TextIO

from sturdyrules.io.source import Source

_ROLES = re.compile(r"((c|class|m|meta|i|ignore|w|weight|\S+=(\\ |\S)*)( +|$))*")


def open_orange(path: Path, text: TextIO) -> Source | None:
    """Return None if the file is plain tab-separated text."""
    rows = csv.reader(text, delimiter="\t")
    names, kinds, roles = ([cell.strip() for cell in next(rows, [])] for _ in range(3))
    if len(kinds) != len(names) or not any(kinds) or not all(map(_ROLES.fullmatch, roles)):
        return None
    if not any(roles) and not {"c", "continuous", "d", "discrete"} & set(kinds):
        return None
    source = Source(path, names, iter([]), decimal=".")
    for position, (kind, role) in enumerate(zip(kinds, roles + [""] * len(names), strict=False)):
        flags = {flag[0] for flag in role.split() if _ROLES.fullmatch(flag) and "=" not in flag}
        if "c" in flags:
            source.target = position
        if "w" in flags:
            source.weight = position
        if flags & {"i", "m"}:
            source.declared[position] = "ignore"
        elif kind in ("c", "continuous"):
            source.declared[position] = "number"
        elif kind in ("d", "discrete") or " " in kind:  # the values may be listed
            source.declared[position] = "category"
    source.batches = source.batched((rows.line_num, row) for row in rows if row)
    return source
