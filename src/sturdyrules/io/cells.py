"""A column as its distinct texts, so that each is cleaned and judged only once."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sturdyrules.arrays import Codes, Flags, Ints

BLANKS = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"


class Texts(NamedTuple):
    values: pa.Array  # distinct, trimmed, and in order of first appearance
    codes: Codes  # each row's place among them; -1 is unknown

    @classmethod
    def of(cls, cells: pa.ChunkedArray, markers: Collection[str]) -> Self:
        encoded = pc.dictionary_encode(as_texts(cells)).combine_chunks()
        cleaned = pc.utf8_trim(encoded.dictionary, BLANKS)
        if not pc.all(pc.string_is_ascii(cleaned), min_count=0).as_py():
            cleaned = pc.utf8_normalize(cleaned, "NFC")
        merged = without(cleaned, markers).dictionary_encode()
        return cls(merged.dictionary, merged.indices.take(encoded.indices).fill_null(-1).to_numpy())

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def matching(self, pattern: str) -> Flags:
        return flags(pc.match_substring_regex(self.values, pattern, ignore_case=True))

    def spread(self, per_value: Any, unknown: Any) -> Any:
        """Turn an array with an entry for each value into one with an entry for each row."""
        return np.append(per_value, unknown)[self.codes]

    def categorical(self, spellings: Sequence[str], order: Sequence[str] = ()) -> pd.Categorical:
        """Make the column, with each value respelled. Categories not in `order` come sorted."""
        present = set(spellings)
        categories = [name for name in order if name in present] + sorted(present - set(order))
        code_of = {name: code for code, name in enumerate(categories)}
        codes = self.spread(np.array([code_of[name] for name in spellings], np.int32), np.int32(-1))
        return pd.Categorical.from_codes(codes, pd.Index(categories, dtype="str"))


def is_text(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def is_number(cells: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def as_texts(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spell the cells of any type."""
    if is_text(cells):
        return cells
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    try:
        return cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and bytes
        spelled = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.chunked_array([spelled], pa.string())


def without(texts: Any, markers: Collection[str]) -> Any:
    """Make null the texts that mark an unknown."""
    marked = pc.is_in(texts, pa.array(list(markers), texts.type))
    return pc.if_else(marked, None, texts) if pc.any(marked).as_py() else texts


def flags(booleans: Any) -> Flags:
    return np.asarray(booleans.fill_null(False))
