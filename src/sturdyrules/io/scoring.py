"""Reading a file for a model to predict: its schema decides the types, a batch at a time."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from sturdyrules.arrays import Ints
from sturdyrules.errors import InputError, prefix_errors
from sturdyrules.files import FilePath
from sturdyrules.io import tidy
from sturdyrules.io.cells import Texts, settle_decimal
from sturdyrules.io.columns import RawColumn, Typed, as_column, convert_all, holds_uncertain
from sturdyrules.io.formats import open_source
from sturdyrules.io.source import Options, Rows, Source, shown, unnamed
from sturdyrules.tables.alignment import locate_columns
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.schema import Column, ReadSpec, Schema, Target
from sturdyrules.tables.spellings import Spellings
from sturdyrules.tables.uncertain import averaged


class Batch(NamedTuple):
    given: pa.Table  # the rows as they were typed
    frame: pd.DataFrame  # ready for `Model.encode`


class Labelled(NamedTuple):
    given: pa.Table
    frame: pd.DataFrame
    labels: Ints  # positions in the target's classes; BLANK, or UNSEEN for a class that it lacks
    notes: list[str]


def find_cells(given: pa.Table, name: str) -> pa.ChunkedArray | None:
    """Return the cells of the column with a name, in any case or spacing, if there is one."""
    (position,) = match([name], tuple(given.column_names))
    return None if position < 0 else given.column(position)


class Scoring:
    """The rows of a file under a schema. Only the columns at the positions `used` are converted.

    Uncertain cells are averaged, unless the model takes `distributions`.
    """

    def __init__(
        self,
        source: Source,
        schema: Schema,
        target: str,
        used: Collection[int],
        distributions: bool = False,
    ) -> None:
        self.source, self.schema, self.distributions = source, schema, distributions
        if not source.named:
            self._name_by_position(target)
        for column, at in zip(source.fields, match(source.names, tuple(schema.names)), strict=True):
            if at >= 0:
                column.kind = "number" if schema.columns[at].numeric else "category"
        source.apply_options()
        batches = tidy.stream(source)
        first = next(batches)
        settle_decimal(source, first.cells, schema.read_spec)
        self._batches = chain([first], batches)
        with prefix_errors(source.path):
            located = locate_columns(source.names, schema)
        present = [j for j in used if j in located and source.fields[located[j]].kind != "ignore"]
        self._sources = {schema.columns[j]: located[j] for j in present}
        self._absent = [schema.columns[j].name for j in sorted({*used} - {*present})]
        # A frame needs some column of the schema, or without names all, even if no rule uses it.
        self._fillers = schema.names if schema.by_position else [schema.columns[min(located)].name]
        self._remarks: dict[str, str] = {}
        self._units: dict[str, str] = {}

    def batches(self, size: int) -> Iterator[Batch]:
        """Yield at least one batch, of at most `size` rows each."""
        for rows in self._batches:
            for start in range(0, max(len(rows.lines), 1), size):
                yield self._convert(rows.part(start, start + size))

    def notes(self) -> list[str]:
        """Say how the file was read, once the batches have been."""
        notes = [*self.source.notes, *(f"{name}: {text}." for name, text in self._remarks.items())]
        extra = [name for name in self.source.names if name not in self.schema.position_of]
        for name in self._absent[:10]:
            for close in get_close_matches(name, extra, n=1, cutoff=0.8):
                notes.append(f"If {shown(close)} is {shown(name)}, rename it.")
        return notes

    def _name_by_position(self, target: str) -> None:
        """Take a file without a header to be laid out as in training, with the target or not."""
        fields = [column for column in self.source.fields if not column.blank]
        names, width = self.schema.names, len(fields)
        trained = list(self.schema.read_spec.file_columns or ())
        if self.schema.by_position:
            trained = [*names, target]
        elif not trained and set(made_up := unnamed(len(names) + 1)) == {*names, target}:
            trained = made_up
        trained = [name for name in trained if name != target or len(trained) == width]
        if len(trained) != width:
            raise InputError(
                f"{self.source.path} has no header, and nothing tells which of the model's columns "
                f"its {width} are.\nAdd a header, or name them with --columns."
            )
        for column, name in zip(fields, trained, strict=True):
            column.name = name
        self.source.notes[-1] = "No header: the columns are taken to be in the order of training."

    def _convert(self, rows: Rows) -> Batch:
        wanted = {
            RawColumn(self.source, rows, at, [*self.schema.spellings(c.name).missing_texts]): c
            for c, at in self._sources.items()
        }
        typed = convert_all(lambda raw: self._typed(raw, wanted[raw]), list(wanted))
        named = {wanted[raw].name: column for raw, column in typed.items()}
        columns = dict.fromkeys(self._fillers, np.full(len(rows.lines), np.nan))
        frame = pd.DataFrame(columns | {n: as_column(n, c) for n, c in named.items()}, copy=False)
        self._remarks = {n: c.remark for n, c in named.items() if c.remark} | self._remarks
        if not self.distributions and (vague := [n for n in named if named[n].kind == "uncertain"]):
            frame = averaged(frame)
            self._remarks |= dict.fromkeys(vague, "uncertain cells were averaged")
        self._units |= {name: column.unit for name, column in named.items() if column.unit}
        frame.attrs = ReadSpec(units=self._units, decimal=self.source.decimal).as_attrs()
        return Batch(rows.cells.rename_columns(self.source.names), frame)

    def _typed(self, raw: RawColumn, column: Column) -> Typed:
        if column.numeric:
            spec = self.schema.read_spec
            coerce = column.name in spec.coerced or (raw.field.given and raw.field.kind == "number")
            return raw.numbers(coerce=coerce, unit=spec.units.get(column.name, ""))
        texts = Texts.of(raw.cells, raw.markers)
        return Typed("uncertain" if holds_uncertain(texts) else "category", texts.categorical())


def read_labelled(
    path: FilePath,
    schema: Schema,
    target: Target,
    used: Collection[int],
    distributions: bool = False,
    **reading: Any,
) -> Labelled:
    """Read a whole file as `predict` would, with its classes. `reading` is as for `read_table`."""
    options = Options(**reading)
    with open_source(path, options, [*schema.names, target.name]) as source:
        scoring = Scoring(source, schema, target.name, used, distributions)
        given, frames = zip(*scoring.batches(2**62), strict=True)
    frame: pd.DataFrame = pd.concat(frames, ignore_index=True)
    cells = pa.concat_tables(given)
    frame.attrs = frames[-1].attrs
    classes = Spellings(list(map(as_text, target.classes)), schema.read_spec.missing_codes)
    texts = Texts.of(cells[source.find(target.name)], options.missing_codes or ())
    labels = texts.spread(np.array([*map(classes.code, texts.values.to_pylist())], np.int64), -1)
    return Labelled(cells, frame, labels, scoring.notes())
