"""What every file format is turned into: its columns, and batches of cells as they were typed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sturdyrules.arrays import Flags, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.spellings import DEFAULT_MISSING

KINDS = ("number", "category", "ignore")
MAX_COLUMNS = 25_000
CELLS_PER_BATCH = 1_000_000
# How `compiled` gives text: one chunk, whose dictionary is all in use and in order of appearance.
CODED = pa.dictionary(pa.uint32(), pa.string())

Record = tuple[int, Sequence[str | None]]  # a row's line, and its cells


@dataclass
class Options:
    """What a user can say about a file. `read_table` describes each."""

    unknown: Collection[object] | Mapping[str, object] | None = None
    types: Mapping[str, str] | None = None
    encoding: str | None = None
    columns: Sequence[str] | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.unknown, str) or isinstance(self.columns, str):
            raise InputError("unknown and columns each take a list of strings, not one string")
        if self.decimal not in (None, ".", ","):
            raise InputError(f'the decimal mark must be "." or ",", not "{self.decimal}"')
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f'the separator must be one character, not "{self.separator}"')
        for kind in (self.types or {}).values():
            if kind not in KINDS:
                raise InputError(f'there is no type "{kind}". {did_you_mean(kind, KINDS)}')
        if isinstance(self.unknown, Mapping):
            listed = ((name, np.array(codes, object).flat) for name, codes in self.unknown.items())
            pairs = [(name, as_text(code)) for name, codes in listed for code in codes]
        else:
            split = (as_text(code).rpartition("=") for code in self.unknown or ())
            pairs = [(name, c) if name and c else ("", name + sign + c) for name, sign, c in split]
        self.column_codes = [(name, code.strip()) for name, code in pairs if name]
        common = tuple(code.strip() for name, code in pairs if not name)
        by_default = self.unknown is None or (bool(pairs) and not common)
        self.missing_codes = None if by_default else common
        self.markers = ["", *(DEFAULT_MISSING if by_default else common)]  # missing in any column


@dataclass
class Field:
    """What the file, a model or the user says of one column."""

    name: str
    kind: str | None = None  # one of KINDS, or None to infer it
    categories: Sequence[str] = ()  # as declared, in order
    ordered: bool = False
    role: str | None = None  # "target" or "weight"
    codes: tuple[str, ...] = ()  # missing-value codes of its own
    given: bool = False  # the user gave the kind
    verbatim: bool = False  # its numbers are labels, whose spelling must be kept
    blank: bool = False  # its place in the header is empty, so the name is made up


class Rows(NamedTuple):
    cells: pa.Table  # text, unless the format has types of its own
    lines: Ints  # where each row stands in the file

    def keep(self, rows: Flags) -> "Rows":
        return self if rows.all() else Rows(decoded(self.cells).filter(rows), self.lines[rows])

    def part(self, start: int, stop: int | None = None) -> "Rows":
        return Rows(self.cells[start:stop], self.lines[start:stop])


@dataclass
class Source:
    """An open file. The reader for its format gives it fields and batches."""

    path: Path
    options: Options
    expected: Collection[str]  # names that help to find the sheet and the header
    fields: list[Field] = field(default_factory=list)
    batches: Iterator[Rows] = field(init=False)  # at least one, though it may be empty
    read_at_once: Callable[[], Rows | None] = lambda: None  # a faster way, which may decline
    notes: list[str] = field(default_factory=list)
    is_page: bool = False  # laid out by hand, so there may be padding around the table
    named: bool = True  # False when nothing gave the columns names
    implied_decimal: str | None = "."  # the decimal mark that goes with the format
    shown_decimal: str | None = None  # the one that the user gave, or that the cells show
    decimal: str | None = None  # the one that settles 1.234, if any does
    place: str = "line"  # what `Rows.lines` counts

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.fields]

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS:
            raise InputError(f"{self.path} has more than {MAX_COLUMNS:,} columns, the limit")

    def declare(self, fields: Iterable[Field]) -> None:
        self.fields += islice(fields, MAX_COLUMNS + 1)
        self.check_width(len(self.fields))

    def apply_options(self) -> None:
        """Give the fields the user's types and codes. This comes before any batch is read."""
        for name, kind in (self.options.types or {}).items():
            column = self.fields[self.find(name)]
            column.kind, column.given = kind, True
        for name, code in self.options.column_codes:
            self.fields[self.find(name)].codes += (code,)

    def batched(self, records: Iterator[Record]) -> Iterator[Rows]:
        """Gather rows into batches, and refuse a ragged one."""
        width, size = len(self.fields), CELLS_PER_BATCH // len(self.fields) + 1
        while True:
            batch = list(islice(records, size))
            for line, row in batch:
                if len(row) != width:
                    problem = f"{counted(len(row), 'value')} where {width} belong"
                    raise self.error(line, f"{problem}. Is one lacking, or a separator unquoted?")
            flat = pa.array([cell for _, row in batch for cell in row], pa.string())
            columns = [flat.take(np.arange(j, len(flat), width)) for j in range(width)]
            yield Rows(pa.table(columns, unnamed(width)), np.array([n for n, _ in batch], np.int64))
            if len(batch) < size:
                return

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.place} {line}: {problem}")

    def find(self, name: str) -> int:
        """Return the position of a column that the user named."""
        names = tuple(self.names)
        if (position := match([str(name)], names)[0]) >= 0:
            return position
        hint = f"It seems to have no header, so its columns are {names[0]} to {names[-1]}"
        hint = did_you_mean(name, names) if self.named else f"{hint}; see --columns and --header."
        raise InputError(f'{self.path} has no column "{name}". {hint}')


def decoded(cells: pa.Table) -> pa.Table:
    columns = [c.cast(pa.string()) if c.type == CODED else c for c in cells.itercolumns()]
    return pa.table(columns, cells.column_names)


def unnamed(width: int) -> list[str]:
    return [f"column{position}" for position in range(1, width + 1)]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def shown(text: str) -> str:
    """Quote a cell for a message of one line."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:60])
    return f'"{text}"' if len(text) < 60 else f'"{text[:57]}..."'
