"""The parts that a section of the report is made of: paragraphs, tables, figures and so on.

Text is escaped when the page is rendered. Only `link` and `sentence` make text that holds HTML.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

# Widths in characters. A table of PAGE_WIDTH fits both a desktop window and a sheet of A4.
PAGE_WIDTH, CELL_PADDING, LONGEST_UNWRAPPED = 128, 3, 24


class Cell(NamedTuple):
    text: str
    aside: str = ""  # in smaller type: an interval, or a published figure
    strong: bool = False
    shade: float = 0  # from 0 to 1


class Column(NamedTuple):
    title: str
    cells: Sequence[Cell]
    group: str = ""  # a heading shared with its neighbours
    # One of number, text, prose and code; or model, whose cells link to the model-definition
    # column; or by-model, whose title does.
    kind: str = "number"

    @property
    def width(self) -> int:
        """Estimate how many characters wide the column is, once long text has been wrapped."""
        cells = (len(_visible(c.text)) + len(c.aside) for c in self.cells)
        longest = max([*cells, *map(len, self.title.replace("-", "- ").split())])
        return min(longest, LONGEST_UNWRAPPED) + CELL_PADDING


@dataclass(frozen=True)
class Table:
    """A table whose first column names the rows."""

    caption: str
    columns: Sequence[Column]
    note: str = ""
    anchor: str = ""

    @property
    def groups(self) -> list[tuple[str, int]]:
        """List any shared headings after the row names, with how many columns each spans."""
        runs = [(name, len(list(run))) for name, run in groupby(c.group for c in self.columns[1:])]
        return runs if any(name for name, _ in runs) else []

    def split(self) -> list["Table"]:
        """Split a table that is wider than the page into parts that each repeat the row names."""
        names, *others = self.columns
        room = PAGE_WIDTH - names.width
        parts = _fill(others, room)
        # Narrow the parts for as long as that needs no more of them, so that they come out even.
        while (
            parts[1:]
            and len(narrower := _fill(others, room := room - 4)) == len(parts)
            and room > 0
        ):
            parts = narrower
        return [Table(self.caption, [names, *part]) for part in parts]


@dataclass(frozen=True)
class Plot:
    name: str  # of its files, without the suffix
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Listing:
    """Text in a fixed-width font, line by line."""

    text: str


@dataclass(frozen=True)
class Embedded:
    """HTML from one of our exports, which has done its own escaping."""

    html: str


@dataclass(frozen=True)
class Gallery:
    """Small tables, side by side."""

    tables: Sequence[Table]


@dataclass(frozen=True)
class Details:
    """Blocks that the reader can open and close. They are always printed."""

    title: str
    summary: str
    blocks: Sequence["Block"]
    open: bool = False
    anchor: str = ""


Block = str | Heading | Table | Plot | Listing | Embedded | Gallery | Details


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]  # a string is a paragraph
    data: dict[str, pd.DataFrame] = field(default_factory=dict)  # saved as CSV, by name

    @property
    def plots(self) -> list[Plot]:
        return [block for block in self.blocks if isinstance(block, Plot)]


def anchor(kind: str, name: str) -> str:
    """Make the id of the place in the page that is about a model or a data set."""
    return f"{kind}-{quote(name, safe='')}"


def link(text: str, target: str) -> Markup:
    """Link to a place in the page."""
    return Markup('<a href="#{}">{}</a>').format(target, text)


def model_link(model: str) -> Markup:
    return link(model, anchor("model", model))


def file_link(path: str) -> Markup:
    """Link to a file, given its path from the folder that holds the page."""
    return Markup('<a href="{}"><code>{}</code></a>').format(quote(path), path)


def sentence(template: str, *parts: object) -> Markup:
    """Fill in the `{}` of a template, keeping links and escaping all other text."""
    return Markup.escape(template).format(*parts)


def paragraph(*sentences: str) -> Markup:
    return Markup(" ").join(filter(None, sentences))


def labels(title: str, texts: Any, kind: str = "text") -> Column:
    return Column(title, [Cell(t if isinstance(t, str) else str(t)) for t in texts], kind=kind)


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
    """Format a column of numbers, with a dash for NaN.

    `margin` (shown after ±), `aside` (shown in brackets), `strong` and `shade` each hold one item
    for each value.
    """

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
    if width := max(len(cell.aside) for cell in cells):
        cells = [cell._replace(aside=cell.aside.ljust(width, "\N{FIGURE SPACE}")) for cell in cells]
    return Column(title, cells, group)


def _fill(columns: Sequence[Column], room: int) -> list[list[Column]]:
    """Share columns out, in order, among parts of at most `room` characters."""
    parts: list[list[Column]] = [[]]
    for title, run in groupby(columns, lambda column: column.group):
        group = list(run)
        # Columns under one heading stay together, unless no part could hold them all.
        for unit in [group] if title and _width(group) <= room else [[column] for column in group]:
            if parts[-1] and _width(parts[-1] + unit) > room:
                parts.append([])
            parts[-1] += unit
    return parts


def _visible(text: str) -> str:
    return text.striptags() if isinstance(text, Markup) else text


def _width(columns: Sequence[Column]) -> int:
    return sum(column.width for column in columns)
