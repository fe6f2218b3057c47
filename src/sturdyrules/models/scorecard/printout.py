"""A scorecard as plain text, from which a person can work out any row's class and probability."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sturdyrules.models.scorecard.effects import WIDEST
from sturdyrules.models.scorecard.layout import Block, Layout, RuleLine
from sturdyrules.models.scorecard.wording import signed

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard

INDENT = "    "
TOTALS_IN_A_ROW = 13


def printout(model: "Scorecard") -> str:
    layout = Layout(model)
    parts = [] if layout.two_classes else [[f"{layout.title}. Add up the points of each class."]]
    for heading, _, block in layout.sections:
        if layout.two_classes:
            parts += [[f"{layout.title}. {heading}"], _columns(block)]
        else:
            parts.append([heading, *_columns(block)])
        parts.append(_rules(block))
    parts += [*_risk_table(layout.risk_table), [layout.decision, layout.odds], layout.notes]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in parts if lines)


def _columns(block: Block) -> list[str]:
    lines = [line for entry in block.entries for line in entry.lines]
    # At least as wide as the indent, so that a column's further lines cannot pass for a stand-in.
    name_width = _width([INDENT, *(entry.name for entry in block.entries if entry.lines)])
    values_width = _width(line.values for line in lines)
    points_width = _width(signed(line.points) for line in lines)
    texts = []
    for entry in block.entries:
        for i, (values, points, slope) in enumerate(entry.lines):
            name, then = "" if i else entry.name, slope and f", then {slope}"
            number = signed(points).rjust(points_width)
            texts.append(f"{name:{name_width}}  {values:{values_width}}  {number}{then}")
        if entry.stand_ins:
            texts.append(f"{'  ' * bool(entry.lines)}If {entry.name} is missing:")
            texts += (INDENT + text for text in _columns(entry.stand_ins) + _rules(entry.stand_ins))
    return texts


def _width(texts: Iterable[str], widest: int = WIDEST) -> int:
    """Return the width of a column, which the odd very long text overflows."""
    return max((len(text) for text in texts if len(text) <= widest), default=0)


def _rules(block: Block) -> list[str]:
    width = _width((rule.text for rule in block.rules), 2 * WIDEST)
    return [f"{rule.text:{width}}  {_sides(rule)}" for rule in block.rules]


def _sides(rule: RuleLine) -> str:
    if_false = f", {signed(rule.if_false):>3} if false" if rule.if_false else ""
    return f"{signed(rule.if_true):>3} if true{if_false}"


def _risk_table(table: list[tuple[int, str]]) -> list[list[str]]:
    """Break the table into pieces of about equal length, each of which fits a terminal."""
    n_pieces = math.ceil(len(table) / TOTALS_IN_A_ROW)
    length = math.ceil(len(table) / max(n_pieces, 1))
    return [_risk_rows(table[i * length : (i + 1) * length]) for i in range(n_pieces)]


def _risk_rows(table: list[tuple[int, str]]) -> list[str]:
    widths = [max(len(str(total)), len(chance), 3) + 2 for total, chance in table]
    rows = {
        "Total": [str(total) for total, _ in table],
        "Probability": [chance for _, chance in table],
    }
    return [f"{name:11}" + "".join(map(str.rjust, cells, widths)) for name, cells in rows.items()]
