"""What a section is made of. Blocks hold plain text; only the template knows HTML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure


class Cell(NamedTuple):
    text: str
    aside: str = ""  # in smaller type: an interval, or a published figure
    strong: bool = False
    shade: float = 0  # from 0 to 1


class Column(NamedTuple):
    title: str
    cells: Sequence[Cell]
    group: str = ""  # a heading shared with its neighbours
    kind: str = "number"  # or text, prose, code, model (beside its colour), by-model (in the title)


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[Column]
    note: str = ""

    @property
    def groups(self) -> list[tuple[str, int]]:
        """List the shared headings and their widths, if there are any."""
        runs = [(name, len(list(run))) for name, run in groupby(c.group for c in self.columns)]
        return runs if any(name for name, _ in runs) else []


@dataclass(frozen=True)
class Plot:
    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Listing:
    text: str


@dataclass(frozen=True)
class Gallery:
    """Small tables, side by side."""

    tables: Sequence[Table]


@dataclass(frozen=True)
class Fold:
    """Detail that the reader can open."""

    title: str
    gist: str
    blocks: Sequence["Block"]
    open: bool = False


Block = str | Heading | Table | Plot | Listing | Gallery | Fold


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]  # a string is a paragraph
    data: dict[str, pd.DataFrame] = field(default_factory=dict)  # saved as CSV, by name

    @property
    def plots(self) -> list[Plot]:
        return [block for block in self.blocks if isinstance(block, Plot)]


def labels(title: str, texts: Any, kind: str = "text") -> Column:
    return Column(title, [Cell(str(text)) for text in texts], kind=kind)


def numbers(
    title: str,
    values: Any,
    show: Callable[[float], str],
    *,
    group: str = "",
    margin: Any = None,
    aside: Any = None,
    strong: Any = None,
    shade: Any = None,
) -> Column:
    """Format a column. `margin` to `shade` hold an item for each value; an aside is bracketed."""

    def each(items: Any) -> list[Any]:
        return [None] * len(values) if items is None else [None if pd.isna(i) else i for i in items]

    cells = [
        Cell(
            "\N{EN DASH}" if value is None else show(value),
            f"±{show(half)}" if half is not None else "" if extra is None else f"({extra})",
            bool(bold),
            tint or 0,
        )
        for value, half, extra, bold, tint in zip(
            *map(each, (values, margin, aside, strong, shade)), strict=True
        )
    ]
    # Asides of one width keep the figures before them in line.
    width = max(len(cell.aside) for cell in cells)
    padded = [cell._replace(aside=cell.aside.ljust(width, "\N{FIGURE SPACE}")) for cell in cells]
    return Column(title, padded, group)
