"""What the page's calculator is given: its fields, and the model as data for calculator.js."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, NamedTuple

import msgspec

from sturdyrules.models.conditions import number, quote
from sturdyrules.models.scorecard import Rule, Scorecard, Term
from sturdyrules.models.scorecard.explaining import LEAST_STAKE
from sturdyrules.models.scorecard.layout import Layout
from sturdyrules.models.scorecard.terms import STEP_TOLERANCE


class Field(NamedTuple):
    position: int  # among the columns that the model uses
    name: str
    options: Sequence[str]  # none for a number; the value of each is its position
    hint: str
    blank_scores: bool
    shown: bool  # false if it can give no points


def calculator_fields(model: Scorecard, layout: Layout) -> list[Field]:
    """List the columns that the model uses, in the order in which the scorecard shows them."""
    shown = (entry for section in layout.sections for entry in section.block.entries)
    place = {name: i for i, name in enumerate(dict.fromkeys(e.effect.column.name for e in shown))}
    fields, scoring = [], set(model.scoring_columns)
    for position, j in enumerate(model.columns_used):
        column = model.schema.columns[j]
        options = list(map(quote, column.categories or ("0", "1") * column.binary))
        unit = model.schema.read_spec.units.get(column.name, "")
        hints = ["0.45 for 45%" if unit == "%" else unit]
        if codes := model.special_values.get(column.name):
            hints.append(f"codes {', '.join(map(number, codes))}")
        hint, blank_scores = "; ".join(filter(None, hints)), column.name in model.scored_blanks
        field = Field(
            position, quote(column.name), options, hint, blank_scores, column.name in scoring
        )
        fields.append((place.get(column.name, len(place)), field))
    return [field for _, field in sorted(fields)]


def calculator_data(model: Scorecard) -> str:
    """Return the model as JSON, in which columns and categories are known by their positions."""
    names = [model.schema.names[j] for j in model.columns_used]
    positions = {name: position for position, name in enumerate(names)}
    two_classes = len(model.intercept) == 2
    columns = [
        {
            "name": quote(name),
            "specialValues": model.special_values.get(name, ()),
            "missingCodes": model.schema.spellings(name).missing_numbers
            if model.column(name).numeric
            else (),
            "range": _training_range(model, name),
        }
        for name in names
    ]
    data = {
        "classes": list(map(quote, model.target.classes)),
        "pointsFor": model.points_for if two_classes else None,
        "columns": columns,
        "intercept": model.intercept,
        "offsets": model.class_offsets.tolist(),
        "terms": [_term(model, term, positions) for term in model.terms],
        "pointsToDoubleOdds": model.points_to_double_odds,
        "undecidedStep": model.undecided_step,
        "costs": model.costs,
        # Whole-number ranges leave no close case to the browser's rounding.
        "ranges": model.decision_ranges() if two_classes and not model.undecided_step else None,
        "stepTolerance": STEP_TOLERANCE,
        "leastStake": LEAST_STAKE,
    }
    return msgspec.json.encode(data).decode()


def _training_range(model: Scorecard, name: str) -> list[float] | None:
    """Round the ends outwards to two digits, so that the page gives away no one's own value."""
    if not (summary := model.training_summary.get(name)) or not summary.span:
        return None
    ends = zip(summary.span, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    return [float(Context(2, way).create_decimal(repr(end))) for end, way in ends]


def _term(model: Scorecard, term: Term, positions: dict[str, int]) -> dict[str, Any]:
    data = msgspec.to_builtins(term)
    data["columns"] = [positions[name] for name in term.columns]
    data["if_missing"] = None if term.if_missing is None else positions[term.if_missing]
    data["spreads"], data["has_points"] = term.spreads, term.has_points
    if isinstance(term, Rule):
        for condition in data["conditions"]:
            codes = model.column(condition["column"]).code_of
            condition["values"] = [codes[value] for value in condition.get("values", ())]
            condition["column"] = positions[condition["column"]]
    return data
