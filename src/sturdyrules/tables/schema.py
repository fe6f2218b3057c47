"""What a model knows of its input: the columns, their categories, and how cells are read."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, Self

from msgspec import Struct, json
from msgspec.structs import replace

from sturdyrules.tables.spellings import Spellings

Label = str | bool | int | float
ATTRS_KEY = "sturdyrules"
UNNAMED_TARGET = "class"


class Record(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Immutable data that is saved as JSON and checked against its annotations when loaded."""


class ReadSpec(Record, frozen=True):
    """How the training file's cells were read, so that later rows are read the same way."""

    missing_codes: tuple[str, ...] | None = None  # for all columns; None means the default ones
    column_codes: dict[str, tuple[str, ...]] = {}  # further missing-value codes, by column
    units: dict[str, str] = {}  # by column, such as "kg"; with "%", 45% was read as 0.45
    coerced: tuple[str, ...] = ()  # columns given the type "number": any word in them is missing
    decimal: str | None = None
    decimal_forced: bool = False  # the mark is not the one that the file's format implies
    file_columns: tuple[str, ...] | None = None  # of a file without a header, with the target

    @staticmethod
    def of(attrs: Mapping[Hashable, Any]) -> "ReadSpec":
        """Return the spec that `read_table` left in a DataFrame's `attrs`, or else the default."""
        return _decode_spec(attrs.get(ATTRS_KEY, "{}"))

    def as_attrs(self) -> dict[Hashable, Any]:
        # As one string, which pandas copies for free in each operation and can save in Parquet.
        return {ATTRS_KEY: json.encode(self).decode()}

    def only(self, names: Iterable[str]) -> Self:
        """Drop what is said of any other columns."""
        kept = set(names)
        return replace(
            self,
            column_codes={name: codes for name, codes in self.column_codes.items() if name in kept},
            units={name: unit for name, unit in self.units.items() if name in kept},
            coerced=tuple(name for name in self.coerced if name in kept),
        )


@lru_cache(maxsize=32)
def _decode_spec(text: str) -> ReadSpec:
    return json.decode(text, type=ReadSpec)


class Column(Record, frozen=True, dict=True):
    name: str
    categories: tuple[str, ...] | None = None  # None for numbers
    ordered: bool = False  # the categories are in rising order
    binary: bool = False  # of numbers, which in training were only 0 and 1
    float32: bool = False  # the training values were, so new ones are taken to be as well

    def __post_init__(self) -> None:
        if self.categories and len(self.code_of) < len(self.categories):
            raise ValueError(f'column "{self.name}" lists a category twice')

    @property
    def numeric(self) -> bool:
        return self.categories is None

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories or ())}


class Schema(Record, frozen=True, dict=True):
    columns: tuple[Column, ...]
    by_position: bool = False  # the training data had no column names
    read_spec: ReadSpec = ReadSpec()

    def __post_init__(self) -> None:
        if len(self.position_of) < len(self.columns):
            raise ValueError("two columns have the same name")

    @cached_property
    def position_of(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    @property
    def names(self) -> list[str]:
        return list(self.position_of)

    def select(self, positions: Iterable[int]) -> "Schema":
        """Return the schema of only some columns."""
        columns = tuple(self.columns[position] for position in positions)
        return Schema(columns, self.by_position, self.read_spec.only(c.name for c in columns))

    def redacted(self, used: Iterable[int]) -> "Schema":
        """Keep only the name and the type of each other column: its values may be confidential."""
        kept = self.select(used)
        columns = tuple(
            column
            if column.name in kept.position_of
            else Column(column.name, None if column.numeric else ())
            for column in self.columns
        )
        return Schema(columns, self.by_position, kept.read_spec)

    def spellings(self, name: str) -> Spellings:
        """Return what each cell of a column means: which category, or that it is missing."""
        if name not in self._spellings:
            spec, column = self.read_spec, self.columns[self.position_of[name]]
            self._spellings[name] = Spellings(
                column.categories or (), spec.missing_codes, spec.column_codes.get(name, ())
            )
        return self._spellings[name]

    @cached_property
    def numeric_codes(self) -> list[tuple[int, tuple[float, ...]]]:
        """The position and the missing-value codes of each column of numbers that has any."""
        numeric = ((j, column.name) for j, column in enumerate(self.columns) if column.numeric)
        return [
            (j, codes) for j, name in numeric if (codes := self.spellings(name).missing_numbers)
        ]

    @cached_property
    def _spellings(self) -> dict[str, Spellings]:
        return {}


class Target(Record, frozen=True):
    name: str
    classes: tuple[Label, ...]

    def __post_init__(self) -> None:
        if len(set(self.classes)) < max(2, len(self.classes)):
            raise ValueError("a target needs two or more classes, all different")
