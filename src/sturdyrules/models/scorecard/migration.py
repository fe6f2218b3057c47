"""Reading the scorecards of format 1 model files."""

from typing import Any

import msgspec


class _Rule(msgspec.Struct, forbid_unknown_fields=True):
    conditions: list[dict[str, Any]]
    if_true: list[int]  # one number for each class
    if_false: list[int]
    share: float


class _Scorecard(msgspec.Struct):
    base: list[int]
    rules: list[_Rule]
    doubling: float
    doubling_step: float


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Turn the JSON of a format 1 scorecard into that of a Scorecard that predicts the same.

    Raises ValueError if the fields are not those of format 1.
    """
    old = msgspec.convert(fields, _Scorecard)
    return {
        **{key: value for key, value in fields.items() if key not in old.__struct_fields__},
        "intercept": old.base,
        "rules": [_rule(rule, len(old.base)) for rule in old.rules],
        "points_to_double_odds": old.doubling,
        "undecided_step": old.doubling_step,
    }


def _rule(rule: _Rule, n_classes: int) -> dict[str, Any]:
    if not len(rule.if_true) == len(rule.if_false) == n_classes:
        raise ValueError("the points do not fit the classes")
    return {
        "conditions": [
            {**condition, "type": "missing"} if condition.get("type") == "gap" else condition
            for condition in rule.conditions
        ],
        "points": [
            {"label": label, "if_true": if_true, "if_false": if_false}
            for label, (if_true, if_false) in enumerate(
                zip(rule.if_true, rule.if_false, strict=True)
            )
            if if_true or if_false
        ],
        "share": rule.share,
    }
