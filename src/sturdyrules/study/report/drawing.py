"""The figures' common style, and saving them. Layout is worked out once, for both formats."""

import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from sturdyrules.files import atomic, write_bytes
from sturdyrules.study.report.palette import FAINT, INK, MUTED, Look

WIDTH = 9.6  # inches; the page shows 100 pixels to the inch
DPI = 200
# Each letter comes from the first of these that is installed and has it.
FONTS = [
    *["Arial", "Liberation Sans", "DejaVu Sans"],
    *["Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei"],
]
SETTINGS = {
    "text.parse_math": False,  # a class may be called $x$
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "font.size": 9.5,
    "text.color": INK,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # placing a title by itself costs a layout of its own
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
    "figure.labelsize": 9.5,
    "grid.color": FAINT,
    "grid.linewidth": 0.7,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.4,
}


class Image(NamedTuple):
    png: bytes
    width: int  # on the page, in pixels
    height: int


def style() -> AbstractContextManager[None]:
    installed = fontManager.get_font_names()
    fonts = [font for font in FONTS if font in installed]
    return matplotlib.style.context(["default", {**SETTINGS, "font.family": fonts}])


def canvas(width: float, height: float) -> Figure:
    figure = Figure((width, height), DPI)
    FigureCanvasAgg(figure)  # one renderer, whose measurements of text are kept
    return figure


def panels(titles: list[str], height: float, extra: float = 0) -> tuple[Figure, list[Axes]]:
    """Make a titled panel for each name, up to three abreast, with `extra` inches for a legend."""
    across = 2 if len(titles) == 4 else min(len(titles), 3)
    down = -(-len(titles) // across)
    figure = canvas(min(WIDTH, 3.2 + 3.2 * across), height * down + extra)
    grid = figure.add_gridspec(down, across)
    axes = [figure.add_subplot(grid[i]) for i in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(wrap(title, 28))
    return figure, axes


def scale(axis: Any, *, shares: bool, ticks: int = 4) -> None:
    """Give an axis a few round ticks and their grid lines."""
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter((lambda x, _: f"{round(100 * x, 6):zg}%") if shares else "{x:zg}")
    axis.grid(True)


def dot(look: Look, size: float = 7) -> dict[str, Any]:
    """Give the arguments of `plot` that mark a model."""
    size *= {"*": 1.5, "s": 0.9, "D": 0.85}.get(look.marker, 1.05)  # so that all look as large
    return {"color": look.colour, "marker": look.marker, "ms": size, "mew": 0, "ls": ""}


def legend(figure: Figure, entries: Iterable[tuple[str, dict[str, Any]]]) -> None:
    """Put a key under the panels, and make the figure taller by its height."""
    names, styles = zip(*((wrap(name, 44), line) for name, line in entries), strict=True)
    longest = max(len(line) for name in names for line in name.splitlines())
    fitting = max(1, int(figure.get_figwidth() / (0.6 + 0.075 * longest)))
    rows = -(-len(names) // fitting)
    handles = [Line2D([], [], **line) for line in styles]
    figure.legend(handles, names, loc="outside lower center", ncols=-(-len(names) // rows))
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.22 * rows)


def wrap(name: str, width: int, lines: int = 3) -> str:
    """Break a long name over a few lines, and cut what is left."""
    parts = textwrap.wrap(name, width)
    return "\n".join(parts[:lines]) + ("…" if len(parts) > lines else "")


def save(figure: Figure, folder: Path, name: str) -> Image:
    ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.07).execute(figure)
    png = BytesIO()
    figure.savefig(png, format="png")
    write_bytes(folder / f"{name}.png", png.getvalue())
    with atomic(folder / f"{name}.pdf") as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
    width, height = (round(100 * inches) for inches in figure.get_size_inches())
    return Image(png.getvalue(), width, height)
