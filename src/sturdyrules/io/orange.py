"""Orange's .tab files, whose three header rows give each column's name, type and role."""

import csv
import re
from typing import TextIO

from sturdyrules.io.source import Source

_ROLES = re.compile(r"(\s*\b(c|class|m|meta|i|ignore|w|weight|\w+=(\\ |\S)*)(?!\S))*\s*")


def is_orange(top: list[str]) -> bool:
    has_types = len(top) == 3 and {"c", "continuous", "d", "discrete"} & set(top[1].split())
    return bool(has_types and _ROLES.fullmatch(top[2]))


def read_orange(source: Source, text: TextIO) -> None:
    rows = csv.reader(text, delimiter="\t")
    names, kinds, roles = ([cell.strip() for cell in next(rows)] for _ in range(3))
    source.name(names)
    for position, kind in enumerate(kinds[: len(names)]):
        if kind in ("c", "continuous", "d", "discrete") or " " in kind:  # values may be listed
            source.declared[position] = "number" if kind in ("c", "continuous") else "category"
    for position, flags in enumerate(set(role.split()) for role in roles[: len(names)]):
        if flags & {"c", "class"}:
            source.target = position
        elif flags & {"w", "weight"}:
            source.weight = position
        elif flags & {"i", "ignore", "m", "meta"}:
            source.declared[position] = "ignore"
    source.batches = source.batched((rows.line_num, row) for row in rows if row)
