"""Which models SQL, PMML and plain Python can state exactly, and what those three exports share."""

import re
from collections.abc import Collection, Iterable
from unicodedata import normalize

from sturdyrules.errors import InputError
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList
from sturdyrules.models.scorecard import Scorecard

DecisionRanges = list[tuple[int | None, int]]  # as `Scorecard.decision_ranges` gives them


def exportable(model: Model, language: str) -> RuleList | Scorecard:
    """Return the model, or raise InputError if an export could not give the same answers."""
    if isinstance(model, Scorecard) and model.costs and len(model.intercept) > 2:
        raise InputError(
            f"costs over more than two classes cannot be stated exactly in {language}, where "
            "rounding would decide close cases. Fit without costs, or use the model file."
        )
    if isinstance(model, Scorecard):
        return model
    if isinstance(model, RuleList) and model.strategy == "ordered":
        return model
    raise InputError(
        f"only sturdy models, and prism or cra with the ordered strategy, export to {language}. "
        "Use the model file for this one."
    )


def list_choices(model: RuleList) -> list[int]:
    """Return the decision when each rule is the first match and, last, when none is."""
    return model.decide(model.outcomes).tolist()


def decision_table(model: Scorecard) -> list[tuple[int | None, DecisionRanges]]:
    """State a two-class scorecard's decisions in whole numbers, which no engine rounds.

    Returns (most undecided rules, ranges of the total); the first entry that fits applies. The
    last has no limit, and is the only one unless the model has both costs and an `undecided_step`.
    """
    table: list[tuple[int | None, DecisionRanges]] = []
    for n_undecided in range(len(model.rules) + 1 if model.undecided_step and model.costs else 1):
        ranges = model.decision_ranges(n_undecided)
        if table and table[-1][1] == ranges:
            table.pop()
        table.append((n_undecided, ranges))
    return [*table[:-1], (None, table[-1][1])]


def identifiers(names: Iterable[str], reserved: Collection[str] = ()) -> dict[str, str]:
    """Give each name a short, distinct variable name of lower-case letters, digits and "_"."""
    found, taken = {}, set(reserved)
    for name in names:
        plain = normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = "_".join(re.findall(r"[a-z0-9]+", plain))[:32] or "column"
        candidate = stem = f"column_{stem}" if stem[0].isdigit() else stem
        number = 1
        while candidate in taken:
            number += 1
            candidate = f"{stem}_{number}"
        taken.add(candidate)
        found[name] = candidate
    return found
