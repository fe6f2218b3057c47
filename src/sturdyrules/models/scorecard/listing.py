"""A scorecard's terms as a table, with a row for each term and class."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from sturdyrules.models.scorecard.terms import ClassPoints, Rule
from sturdyrules.models.scorecard.wording import Wording

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard

TYPES = {
    "rule": int,
    "conditions": object,
    "if_missing": object,
    "class": object,
    **dict.fromkeys(["if_true", "if_false", "share", "start", "per_step"], float),
}


def rules_frame(model: "Scorecard") -> pd.DataFrame:
    """List the points. A rule has `if_true` and `if_false`; a slope, `start` and `per_step`."""
    wording, classes = Wording(model), model.target.classes
    rows: list[dict[str, Any]] = []
    for number, term in enumerate(model.terms, 1):
        common = {"rule": number, "conditions": wording.term(term), "if_missing": term.if_missing}
        if isinstance(term, Rule):
            common["share"] = term.share
            rows += (
                {**common, "class": classes[p.label], "if_true": p.if_true, "if_false": p.if_false}
                for p in term.points or [ClassPoints(model.points_for, 0, 0)]
            )
        else:
            points = {"start": term.start, "per_step": term.per_step}
            rows.append({**common, "class": classes[term.label], **points})
    return pd.DataFrame(rows, columns=list(TYPES)).astype(TYPES)
