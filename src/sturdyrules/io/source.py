"""What every file format is turned into: column names, and batches of cells as they were typed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa

from sturdyrules.arrays import Flags, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.spellings import DEFAULT_MISSING

Kind = Literal["number", "category", "ignore"]
MAX_COLUMNS = 25_000
CELLS_PER_BATCH = 1_000_000

Record = tuple[int, Sequence[str | None]]  # a row's line, and its cells


@dataclass(frozen=True, kw_only=True)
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
            if kind not in get_args(Kind):
                raise InputError(f'there is no type "{kind}". {did_you_mean(kind, get_args(Kind))}')

    def markers(self, categories: Collection[str] = ()) -> list[str]:
        """Return the cells that are missing in any column. A known category is by default not."""
        defaults = (code for code in DEFAULT_MISSING if code not in categories)
        return ["", *(defaults if (codes := self.missing_codes()) is None else codes)]

    def missing_codes(self) -> tuple[str, ...] | None:
        """Return the codes for all columns, or None if the default ones are to apply."""
        codes = tuple(code for column, code in self.codes() if column is None)
        return None if self.unknown is None or (self.codes() and not codes) else codes

    def codes(self) -> list[tuple[str | None, str]]:
        """Return each missing-value code with its column, or with None if it is for all."""
        if isinstance(self.unknown, Mapping):
            pairs = ((name, np.ravel(np.array(c, object))) for name, c in self.unknown.items())
            return [(name, as_text(code).strip()) for name, codes in pairs for code in codes]
        split = (as_text(code).rpartition("=") for code in self.unknown or ())
        return [(n, c.strip()) if n and c else (None, (n + e + c).strip()) for n, e, c in split]


class Rows(NamedTuple):
    cells: pa.Table  # text, unless the format has types of its own
    lines: Ints  # where each row stands in the file

    def keep(self, rows: Flags) -> "Rows":
        return self if rows.all() else Rows(self.cells.filter(rows), self.lines[rows])

    def part(self, start: int, stop: int | None = None) -> "Rows":
        return Rows(self.cells[start:stop], self.lines[start:stop])


@dataclass
class Source:
    """An open file. Columns are known by position, since names may be blank or repeated."""

    path: Path
    names: list[str] = field(default_factory=list)
    batches: Iterator[Rows] = field(init=False)  # at least one, though it may be empty
    notes: list[str] = field(default_factory=list)
    is_page: bool = False  # laid out by hand, so there may be padding around the table
    named: bool = True  # False when nothing gave the columns names
    decimal: str | None = "."  # the decimal mark that the format implies
    place: str = "line"  # what `Rows.lines` counts
    declared: dict[int, Kind] = field(default_factory=dict)
    categories: dict[int, list[str]] = field(default_factory=dict)  # as declared, in order
    ordered: set[int] = field(default_factory=set)  # the declared categories rise in that order
    missing: dict[int, list[str]] = field(default_factory=dict)  # declared codes, already null
    target: int | None = None  # the column that the file declares to be the class
    weight: int | None = None  # the column that the file declares to hold row weights

    def name(self, names: Sequence[str]) -> None:
        """Add columns."""
        self.names += names
        if len(self.names) > MAX_COLUMNS:
            raise InputError(f"{self.path} has more than {MAX_COLUMNS:,} columns, the limit")

    def batched(self, records: Iterator[Record]) -> Iterator[Rows]:
        """Gather rows into batches, and refuse a ragged one."""
        width, size = len(self.names), CELLS_PER_BATCH // len(self.names) + 1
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
        (position,) = match([str(name)], tuple(self.names))
        if position < 0:
            hint = did_you_mean(name, self.names)
            if not self.named:
                hint = f"It seems to have no header, so its columns are {self.names[0]} to "
                hint += f"{self.names[-1]}; see --columns and --header."
            raise InputError(f'{self.path} has no column "{name}". {hint}')
        return position


def unnamed(width: int) -> list[str]:
    return [f"column{position}" for position in range(1, width + 1)]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def shown(text: str) -> str:
    """Quote a cell for a message of one line."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:60])
    return f'"{text}"' if len(text) < 60 else f'"{text[:57]}..."'
