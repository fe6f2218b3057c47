"""The style that all figures share, parts that several use, and saving them."""

import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
import PIL.Image
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from sturdyrules.arrays import Floats
from sturdyrules.files import atomic, write_bytes
from sturdyrules.study.report import wording
from sturdyrules.study.report.measures import Measure
from sturdyrules.study.report.palette import GRIDLINE, MUTED, STRIPE, TEXT, Style

WIDTH = 9.6  # inches; the page shows 100 pixels to the inch
DPI = 200
FAR_ABOVE_BASE_RATE = 1.5  # times its log loss; see score_scale
# Each letter comes from the first of these that is installed and has it.
FONTS = [
    *["Arial", "Liberation Sans", "DejaVu Sans"],
    *["Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei"],
]
SETTINGS = {
    "text.parse_math": False,  # a class may be called $x$
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "font.size": 9.5,
    "text.color": TEXT,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # automatic placing would lay each panel out once more
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#9aa3ad",
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    "xtick.bottom": False,  # marks of no length would still be drawn
    "ytick.left": False,
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
    "figure.labelsize": 9.5,
    "grid.color": GRIDLINE,
    "grid.linewidth": 0.7,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.4,
}


class Image(NamedTuple):
    png: bytes
    width: int  # on the page, in pixels
    height: int
    files: Sequence[Path] = ()


@contextmanager
def style() -> Iterator[None]:
    installed = fontManager.get_font_names()
    settings = {**SETTINGS, "font.family": [font for font in FONTS if font in installed]}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # A letter that no font has is drawn as a box, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def canvas(width: float, height: float) -> Figure:
    figure = Figure((width, height), DPI)
    FigureCanvasAgg(figure)  # one renderer, whose measurements of text are kept
    return figure


def panels(
    titles: list[str], height: float, across: int = 3, spare: float = 3.2
) -> tuple[Figure, list[Axes]]:
    """Make a titled panel for each name, in even rows, with `spare` inches of extra width."""
    down = -(-len(titles) // across)
    across = -(-len(titles) // down)
    figure = canvas(min(WIDTH, spare + 3.2 * across), height * down)
    grid = figure.add_gridspec(down, across)
    axes = [figure.add_subplot(grid[i]) for i in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(wrap(title, 28))
    return figure, axes


def scale(axis: Any, *, shares: bool, ticks: int = 4) -> None:
    """Give an axis a few round ticks and their grid lines."""
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], min_n_ticks=3))
    axis.set_major_formatter((lambda x, _: f"{round(100 * x, 6):zg}%") if shares else "{x:zg}")
    axis.grid(True)


def score_scale(
    axis: Any, measure: Measure, scores: Floats, base_rate: float, ticks: int = 4
) -> tuple[float, float]:
    """Scale an axis for scores of shape (n_models, n_points), and return the range to clip them to.

    Log loss has no upper bound, and one overconfident model can have fifty times that of the
    rest, which would heap them all together. The axis therefore covers only the models that stay
    near or below the base rate. It ends in a tick such as "≥0.8", for the points beyond it.
    """
    scale(axis, shares=measure.is_percent, ticks=ticks)
    is_far = (np.abs(scores) > FAR_ABOVE_BASE_RATE * base_rate).any(axis=1)
    near = scores[~is_far][np.isfinite(scores[~is_far])]
    if measure.key != "log_loss" or not is_far.any() or not near.size:
        return -np.inf, np.inf
    # A change in log loss can also be far below 0; a log loss that is low is never cut off.
    least = np.nanmin(scores.clip(min=min(near.min(), 0)))
    values = axis.get_major_locator().tick_values(least, 1.02 * near.max()).round(9)
    labels = {value: f"{value:zg}" for value in values}
    low, high = values[0], values[-1]
    labels[low] = "≤" * bool((scores < low).any()) + labels[low]
    labels[high] = "≥" * bool((scores > high).any()) + labels[high]
    axis.set_major_locator(FixedLocator(values))
    axis.set_major_formatter(lambda value, _: labels[value])
    return low, high


def dot_rows(
    rows: pd.DataFrame, styles: dict[str, Style], measure: Measure, base_rate: float, label: str
) -> Figure:
    """Draw a table of named rows x models, with a marker for each model along each row."""
    names = [wrap(name, 32, lines=2) for name in rows.index]
    figure = canvas(7.6, 0.7 + max(0.42, 0.055 * rows.shape[1]) * len(rows))
    axes = figure.add_subplot(ylim=(len(rows) - 0.5, -0.5), xlabel=label)
    scores = rows.to_numpy().T
    scores = scores.clip(*score_scale(axes.xaxis, measure, scores, base_rate, ticks=6))
    keys = {model: dot(styles[model], 6.5) for model in rows.columns}
    for i, key in enumerate(keys.values()):
        nudge = 0.8 * ((i + 0.5) / len(keys) - 0.5)  # so that equal values do not hide each other
        axes.plot(scores[i], np.arange(len(rows)) + nudge, **key)
    for y in range(0, len(rows), 2):
        band(axes.axhspan, y)
    axes.set_yticks(range(len(rows)), names, color=TEXT)
    legend(figure, keys, keys)
    return figure


def band(span: Callable[..., Any], position: int) -> None:
    """Shade one slot of an axis, given `axhspan` or `axvspan`."""
    span(position - 0.5, position + 0.5, color=STRIPE, lw=0, zorder=0)


def dot(style: Style, size: float = 7) -> dict[str, Any]:
    """Give the arguments of `plot` that mark a model."""
    size *= {"*": 1.5, "s": 0.9, "D": 0.85}.get(style.marker, 1.05)  # so that all look as large
    return {"color": style.colour, "marker": style.marker, "ms": size, "mew": 0, "ls": ""}


def legend(
    figure: Figure,
    entries: dict[str, dict[str, Any]],
    models: Iterable[str] = (),
    size: float = 9.5,
) -> None:
    """Put a key under the panels, and make the figure taller by its height. The models' footnotes
    go with it, to keep the figure honest when it is taken out of the page."""
    names = [wrap(name, 64, lines=1) for name in entries]
    notes = ("\n" if figure.get_figwidth() < 6 else "     ").join(wording.footnotes(models))
    widths = sorted((0.6 + 0.07 * len(name) for name in names), reverse=True)  # inches, roughly
    fitting = max(1, sum(total < figure.get_figwidth() for total in accumulate(widths)))
    rows = -(-len(names) // fitting)
    if names or notes:
        handles = [Line2D([], [], **line) for line in entries.values()]
        columns = -(-len(names) // max(rows, 1)) or 1
        key = figure.legend(
            handles, names, loc="outside lower center", ncols=columns, title=notes, fontsize=size
        )
        key.get_title().set(color=MUTED, size=size)
        figure.set_figheight(
            figure.get_figheight() + 0.15 + 0.22 * (rows + len(notes.splitlines()))
        )


def wrap(name: str, width: int, lines: int = 3) -> str:
    """Break a long name over a few lines. If it must be cut, keep its end, where names differ."""
    parts = textwrap.wrap(name, width)
    if len(parts) > lines:
        parts[lines - 1 :] = [f"{parts[lines - 1][: width // 2]}…{name[1 - width // 2 :]}"]
    return "\n".join(parts)


def lay_out(figure: Figure) -> None:
    """Place the panels. A figure that kept the engine would run it again for each format."""
    ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.09).execute(figure)


def save(figure: Figure, folder: Path, name: str) -> Image:
    """Write a figure as PDF and PNG, and return the picture that the page embeds."""
    pdf, png = folder / f"{name}.pdf", folder / f"{name}.png"
    lay_out(figure)
    with atomic(pdf) as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    picture = PIL.Image.frombytes("RGBA", size, pixels).convert("RGB")
    encoded = BytesIO()
    picture.save(encoded, "png", dpi=(DPI, DPI), compress_level=3)
    write_bytes(png, encoded.getvalue())
    width, height = (round(100 * inches) for inches in figure.get_size_inches())
    return Image(encoded.getvalue(), width, height, [pdf, png])
