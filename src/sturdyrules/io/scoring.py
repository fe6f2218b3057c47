"""Reading rows for a model to predict: its schema decides the types, a batch at a time."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from sturdyrules.errors import InputError
from sturdyrules.io import tidy
from sturdyrules.io.cells import Texts
from sturdyrules.io.columns import Converter, as_column, holds_uncertain
from sturdyrules.io.numbers import parse_numbers
from sturdyrules.io.source import Options, Rows, Source, counted, shown
from sturdyrules.tables.frames import locate_columns
from sturdyrules.tables.names import match
from sturdyrules.tables.table import Column, Schema


class Batch(NamedTuple):
    given: pa.Table  # the rows as they were typed
    frame: pd.DataFrame  # the schema's columns, ready to encode
    uncertain: bool  # some cell holds a distribution


class Scoring:
    """The rows of a file under a schema. Only the columns in `used` are converted.

    `layouts` are the lists of names that a file without a header may be taken to have.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        schema: Schema,
        used: Collection[int],
        layouts: Sequence[list[str]],
    ) -> None:
        self.source, self.schema = source, schema
        batches = tidy.stream(source)
        first = next(batches)
        self._batches = chain([first], batches)
        if not source.named:
            self._name_by_position(layouts)
        try:
            located = locate_columns(source.names, schema)
        except InputError as error:
            raise InputError(f"{source.path}: {error}") from None
        self._converter = Converter(source, options, first)
        ignored = {j for j, kind in self._converter.given.items() if kind == "ignore"}
        self._sources = {j: at for j, at in located.items() if j in used and at not in ignored}
        self._absent = [schema.names[j] for j in used if j not in self._sources]
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._remarks: dict[str, str] = {}

    def batches(self, size: int) -> Iterator[Batch]:
        """Yield at least one batch, of at most `size` rows each."""
        for rows in self._batches:
            for start in range(0, max(len(rows.lines), 1), size):
                yield self._convert(rows.part(start, start + size))

    def notes(self) -> list[str]:
        """Say what was taken as unknown, once the batches have been read."""
        notes = list(self.source.notes)
        if self._absent:
            names = ", ".join(map(shown, self._absent[:10])) + ", ..." * (len(self._absent) > 10)
            notes.append(f"{counted(len(self._absent), 'column')} absent, so unknown: {names}.")
        extra = [name for name in self.source.names if name not in self.schema.position_of]
        for name in self._absent[:10]:
            for close in get_close_matches(name, extra, n=1, cutoff=0.8):
                notes.append(f"If {shown(close)} is {shown(name)}, rename it.")
        for name, n in self._unseen.items():
            cells = f"{counted(n, 'cell')} such as {shown(self._examples[name])}"
            notes.append(f"{name}: {cells} not seen in training, so unknown.")
        return notes + [f"{name}: {remark}." for name, remark in self._remarks.items()]

    def _name_by_position(self, layouts: Sequence[list[str]]) -> None:
        width = len(self.source.names)
        names = next((names for names in layouts if len(names) == width), None)
        if names is None:
            raise InputError(
                f"{self.source.path} has no header, and nothing tells which of the model's columns "
                f"its {width} are.\nAdd a header, or name them with --columns."
            )
        self.source.names = names
        self.source.notes[-1] = "No header: the columns are taken to be in the order of training."

    def _convert(self, rows: Rows) -> Batch:
        nothing = np.full(len(rows.lines), np.nan)
        columns: dict[str, Any] = dict.fromkeys(self.schema.names, nothing)
        uncertain = False
        for position, at in self._sources.items():
            column = self.schema.columns[position]
            if column.numeric:
                typed = self._converter.numbers(rows, at)
                columns[column.name] = as_column(typed)
                uncertain |= typed.kind == "uncertain"
                if typed.remark:
                    self._remarks.setdefault(column.name, typed.remark)
            else:
                texts = Texts.of(rows.cells[at], self._converter.options.markers(column.code_of))
                if holds_uncertain(texts):
                    columns[column.name] = texts.categorical(texts.values.to_pylist())
                    uncertain = True
                else:
                    columns[column.name] = self._categories(texts, column)
        given = rows.cells.rename_columns(self.source.names)
        return Batch(given, pd.DataFrame(columns, copy=False), uncertain)

    def _categories(self, texts: Texts, column: Column) -> pd.Categorical:
        known, values = column.categories or (), texts.values.to_pylist()
        codes = np.array(match(values, known), np.int64)
        if (codes < 0).any():
            codes = np.where(codes < 0, self._match_as_numbers(texts, known), codes)
        if (unseen := codes < 0).any():
            self._unseen[column.name] += int(texts.counts[unseen].sum())
            self._examples.setdefault(column.name, values[int(unseen.argmax())])
        pairs = zip(values, codes.tolist(), strict=True)
        return texts.categorical([known[code] if code >= 0 else value for value, code in pairs])

    def _match_as_numbers(self, texts: Texts, known: tuple[str, ...]) -> list[int]:
        """Find the code 01 or 2 again after a spreadsheet has made it 1 or 2.0."""
        codes: dict[float, int] = {}
        for code, name in enumerate(known):
            if name.removeprefix("-").replace(".", "", 1).isdecimal() and len(name) < 16:
                codes[float(name)] = -1 if float(name) in codes else code
        numbers = parse_numbers(texts, self._converter.decimal)
        return [-1 if numbers.unit else codes.get(value, -1) for value in numbers.values.tolist()]
