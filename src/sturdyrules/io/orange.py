"""Orange's .tab files, whose three header rows give each column's name, type and role."""

import csv
import re
from typing import TextIO

from sturdyrules.io.source import Field, Source

_FLAGS = re.compile(r"(\s*\b(c|class|m|meta|i|ignore|w|weight|\w+=(\\ |\S)*)(?!\S))*\s*")
_KINDS = {"c": "number", "continuous": "number", "d": "category", "discrete": "category"}
_ROLES = {"c": "target", "class": "target", "w": "weight", "weight": "weight"}


def read_orange(source: Source, text: TextIO) -> bool:
    """Return False, with the source untouched, unless the file has Orange's header."""
    rows = csv.reader(text, delimiter="\t")
    names, kinds, flags = ([cell.strip() for cell in next(rows, [])] for _ in range(3))
    if _KINDS.keys().isdisjoint(kinds) or not _FLAGS.fullmatch(" ".join(flags)):
        return False
    source.declare(map(Field, names))
    flagged = map(str.split, flags + [""] * len(names))
    for column, kind, words in zip(source.fields, kinds, flagged, strict=False):
        column.kind = "category" if " " in kind else _KINDS.get(kind)  # values may be listed
        column.kind = "ignore" if {"i", "ignore", "m", "meta"} & set(words) else column.kind
        column.role = next((_ROLES[word] for word in words if word in _ROLES), None)
    source.batches = source.batched((rows.line_num, row) for row in rows if row)
    return True
