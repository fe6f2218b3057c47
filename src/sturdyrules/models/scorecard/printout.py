"""A scorecard as plain text, from which a person can work out any row's class and probability."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sturdyrules.models.scorecard.layout import Block, Layout, RuleLine
from sturdyrules.models.scorecard.wording import signed

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard

WIDEST = 36  # a longer name or list of values does not widen the other lines


def printout(model: "Scorecard") -> str:
    layout = Layout(model)
    parts = [] if layout.two_classes else [[f"{layout.title}. Add up the points of each class."]]
    for heading, _, block in layout.sections:
        if layout.two_classes:
            parts += [[f"{layout.title}. {heading}"], _columns(block)]
        else:
            parts.append([heading, *_columns(block)])
        parts.append(_rules(block))
    parts += [_risk_table(layout), [layout.decision, layout.odds], layout.notes]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in parts if lines)


def _columns(block: Block) -> list[str]:
    rows = list(_rows(block))
    cells = [row for row in rows if isinstance(row, tuple)]
    name_width, values_width, points_width = (
        min(max((len(row[i]) for row in cells), default=0), WIDEST) for i in range(3)
    )
    return [
        row
        if isinstance(row, str)
        else f"{row[0]:{name_width}}  {row[1]:{values_width}}  {row[2]:>{points_width}}{row[3]}"
        for row in rows
    ]


def _rows(block: Block, indent: str = "") -> Iterator[tuple[str, str, str, str] | str]:
    """Yield (column, values, points, slope) for the lines of a table, and other lines as text."""
    for entry in block.entries:
        for i, (values, points, slope) in enumerate(entry.lines):
            name = "" if i else indent + entry.name
            yield name, values, signed(points), slope and f", then {slope}"
        if entry.stand_ins:
            yield f"  If {entry.name} is missing:"
            yield from _rows(entry.stand_ins, "    ")
            yield from (f"    {rule.text}  {_sides(rule)}" for rule in entry.stand_ins.rules)


def _rules(block: Block) -> list[str]:
    width = min(max((len(rule.text) for rule in block.rules), default=0), 2 * WIDEST)
    return [f"{rule.text:{width}}  {_sides(rule)}" for rule in block.rules]


def _sides(rule: RuleLine) -> str:
    if_false = f", {signed(rule.if_false):>3} if false" if rule.if_false else ""
    return f"{signed(rule.if_true):>3} if true{if_false}"


def _risk_table(layout: Layout) -> list[str]:
    if not (table := layout.risk_table):
        return []
    widths = [max(len(str(total)), len(chance), 3) + 2 for total, chance in table]
    rows = {"Total": [str(total) for total, _ in table], "Probability": [chance for _, chance in table]}
    return [f"{name:11}" + "".join(map(str.rjust, cells, widths)) for name, cells in rows.items()]
