"""An assessment as sections of a model's HTML page, with its curves drawn as inline SVG."""

import math
import re
from collections.abc import Sequence
from html import escape

from sturdyrules.cli.assessment_tables import TextTable, assessment_tables
from sturdyrules.evaluation.assessment import Assessment
from sturdyrules.export.html import Section, to_html
from sturdyrules.models.model import Model

Points = Sequence[tuple[float, float]]

SIDE, LEFT, TOP = 220, 55, 12  # the square that is plotted in, in pixels
COLOUR = "#2166ac"


def assessment_page(model: Model, found: Assessment, heading: str, changes: list[str]) -> str:
    """`changes` holds a sentence, and then a line for each shifted column."""
    tables = {name: _table(table) for name, table in assessment_tables(found).items()}
    listed = "".join(f"<li>{escape(line)}</li>" for line in changes[1:])
    about = f"<p>{escape(heading)} {escape(changes[0])}</p>" + (listed and f"<ul>{listed}</ul>")
    discrimination = [tables["scores"], tables["recall"], _roc(found), tables.get("thresholds", "")]
    sections = [
        Section("The new rows", about),
        Section("Discrimination", "".join(discrimination)),
        Section("Calibration", _calibration(found) + tables["calibration"]),
    ]
    if "masked" in tables:
        sections.append(Section("As values go missing", _masked(found) + tables["masked"]))
    return to_html(model, sections)


def _table(table: TextTable) -> str:
    headings, *rows = (list(map(_cell, row)) for row in table.rows)
    head = "".join(f'<th scope="col">{cell}</th>' for cell in headings)
    body = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for name, *cells in rows
    )
    remarks = f"<p>{escape(' '.join(table.remarks))}</p>" if table.remarks else ""
    title = f"<h3>{escape(table.title)}</h3>"
    return f"{title}<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{remarks}"


def _cell(text: str) -> str:
    """Escape a cell. On a narrow screen an interval may go under its value, but is not broken."""
    return re.sub(r"(?<=\d) to (?=\d)", "&nbsp;to&nbsp;", escape(text))


def _roc(found: Assessment) -> str:
    if not found.roc:
        return ""
    marks = _line([(0, 0), (1, 1)], guide=True) + _line(found.roc)
    caption = f'The ROC curve for "{found.positive}". The dashed line is chance.'
    return _figure(marks, ("1 - specificity", 1), ("sensitivity", 1), caption)


def _calibration(found: Assessment) -> str:
    bins = found.calibration.bins
    highest = max(value for b in bins for value in (b.predicted, *b.observed) if value >= 0)
    top = next((limit for limit in (0.002, 0.01, 0.04, 0.1, 0.2, 0.4, 0.6) if highest <= limit), 1)
    marks = _line([(0, 0), (1, 1)], guide=True)
    for predicted, (observed, low, high), _ in bins:
        marks += _dot(predicted / top, observed / top)
        if not math.isnan(low):
            marks += _line([(predicted / top, low / top), (predicted / top, high / top)])
    caption = "Rows in bins of predicted probability, with 95% intervals. The dashed line is ideal."
    return _figure(marks, ("predicted", top), ("observed", top), caption)


def _masked(found: Assessment) -> str:
    metric, label = ("accuracy",) * 2 if math.isnan(found.scores["auc"].value) else ("auc", "AUC")
    points = [(count / found.n_columns, scores[metric]) for count, scores in found.masked.items()]
    base = found.base_rate[metric]
    marks = _line([(0, base), (1, base)], guide=True) + _line(points)
    marks += "".join(_dot(*point) for point in points)
    caption = f"The {label} as values are masked. The dashed line is the base rate's."
    return _figure(marks, ("share of values masked", 1), (label, 1), caption)


def _figure(marks: str, x: tuple[str, float], y: tuple[str, float], caption: str) -> str:
    """Frame some marks. Each axis has a title, and runs from 0 to the number given."""
    bottom = TOP + SIDE
    ticks = "".join(
        f'<text x="{_x(part)}" y="{bottom + 17}" text-anchor="middle">{part * x[1]:g}</text>'
        f'<text x="{LEFT - 5}" y="{_y(part) + 4}" text-anchor="end">{part * y[1]:g}</text>'
        for part in (0, 0.5, 1)
    )
    width, height = LEFT + SIDE + 20, bottom + 42
    return (
        f'<figure><svg viewBox="0 0 {width} {height}" width="{width}" height="{height}" role="img" '
        f'aria-label="{escape(caption)}" font-size="13" fill="currentColor">'
        f'<rect x="{LEFT}" y="{TOP}" width="{SIDE}" height="{SIDE}" fill="none" stroke="#888"/>'
        f'{marks}{ticks}<text x="{_x(0.5)}" y="{bottom + 36}" text-anchor="middle">{x[0]}</text>'
        f'<text transform="translate(12 {_y(0.5)}) rotate(-90)" text-anchor="middle">{y[0]}</text>'
        f"</svg><figcaption>{escape(caption)}</figcaption></figure>"
    )


def _line(points: Points, *, guide: bool = False) -> str:
    style = 'stroke="#888" stroke-dasharray="4"' if guide else f'stroke="{COLOUR}" stroke-width="2"'
    path = " ".join(f"{_x(x)},{_y(y)}" for x, y in points)
    return f'<polyline points="{path}" fill="none" {style}/>'


def _dot(x: float, y: float) -> str:
    return f'<circle cx="{_x(x)}" cy="{_y(y)}" r="3.5" fill="{COLOUR}"/>'


def _x(part: float) -> float:
    return round(LEFT + SIDE * part, 1)


def _y(part: float) -> float:
    return round(TOP + SIDE * (1 - part), 1)
