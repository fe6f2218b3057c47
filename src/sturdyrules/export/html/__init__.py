"""A model as one self-contained HTML page: for a scorecard, its points and a calculator."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from sturdyrules.export.html.calculator import calculator_data, calculator_fields
from sturdyrules.export.html.pictures import picture
from sturdyrules.models.conditions import quote
from sturdyrules.models.model import Model
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.models.scorecard.layout import Block, Layout
from sturdyrules.models.scorecard.wording import signed

__all__ = ["Section", "to_html", "to_html_fragment"]

LINES_ON_A_SHEET = 76  # in two columns; past this, the page prints in smaller type and three
LINE_LENGTH = 30  # characters, roughly


class Section(NamedTuple):
    """A further part of the page. `html` goes in as it is, so its author must escape it."""

    title: str
    html: str


def to_html(model: Model, sections: Sequence[Section] = ()) -> str:
    """Return a whole page, which asks for nothing from the network."""
    context = _context(model, calculator=True)
    return _templates().get_template("page.html").render(context, sections=sections, level=1)


def to_html_fragment(model: Model, calculator: bool = True) -> str:
    """Return one element, with its own style and script, for a notebook or another page."""
    return _templates().get_template("model.html").render(_context(model, calculator), level=3)


def _context(model: Model, calculator: bool) -> dict[str, Any]:
    if not isinstance(model, Scorecard):
        title = f"Model for {quote(model.target.name)}"
        return {"title": title, "layout": None, "printout": model.describe()}
    layout = Layout(model)
    blocks = [block for section in layout.sections for block in section.block.walk()]
    entries = [entry for block in blocks for entry in block.entries]
    return {
        "title": layout.title,
        "layout": layout,
        "dense": _printed_lines(layout, blocks) > LINES_ON_A_SHEET,
        "reach": max((abs(end) for entry in entries for end in entry.effect.extremes), default=0),
        "costs": model.costs.describe(model.target).splitlines() if model.costs else [],
        "fields": calculator_fields(model, layout) if calculator else None,
        "data": calculator_data(model) if calculator else None,
    }


def _printed_lines(layout: Layout, blocks: Sequence[Block]) -> int:
    """Estimate the lines that the scorecard takes, counting those across the sheet twice."""
    texts = [text for block in blocks for rule in block.rules for text in (rule.text, "", "")]
    for entry in (entry for block in blocks for entry in block.entries):
        texts += [entry.name] * (2 if entry.stand_ins else 1)
        texts += (text for line in entry.lines for text in (line.values, line.slope) if text)
    across = len(layout.notes) + 2 * len(layout.sections)
    return sum(1 + len(text) // LINE_LENGTH for text in texts) + 2 * across


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("sturdyrules.export.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(signed=signed, picture=picture)
    return templates
