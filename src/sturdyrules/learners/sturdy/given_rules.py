"""The terms that the user requires, in the search's form: given rules, and special values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sturdyrules.errors import InputError
from sturdyrules.learners.sturdy.binning import YES, BinnedData, Feature, Kind, indicator
from sturdyrules.learners.sturdy.settings import Settings
from sturdyrules.learners.sturdy.terms import AT_LEAST, IF_MISSING, SLOPE, Split, Term
from sturdyrules.models.conditions import Blank, Condition, Interval, OneOf, Special
from sturdyrules.models.matching import Matcher, unpack
from sturdyrules.models.scorecard import Rule, Slope
from sturdyrules.tables.table import Column, Schema, Table

SLOPE_LEVELS = 200

Required = dict[int, dict[Term, Rule | Slope]]  # by class: each term, and how it is to be stated


def special_value_terms(data: BinnedData, schema: Schema, settings: Settings) -> Required:
    """Require a line for each special value that the user gave, and that occurs.

    With more than two classes, those compete like other terms.
    """
    lines: dict[Term, Rule | Slope] = {}
    for j, feature in enumerate(data.features):
        declared = feature.kind == Kind.INDICATOR and feature.column in settings.declared_special
        if declared and data.n_classes == 2 and YES in feature.codes:
            condition = Special(schema.columns[feature.column].name, float(feature.values[0]))
            lines[(Split(j, AT_LEAST, YES),)] = Rule((condition,), (), 0.0)
    if len(lines) > settings.max_conditions:
        raise InputError(
            f"max_conditions must allow a line for each of {len(lines)} special values"
        )
    return {1: lines}


def given_terms(
    given: Sequence[Rule | Slope], data: BinnedData, table: Table, settings: Settings
) -> tuple[BinnedData, Required]:
    """Add a feature for each condition and slope, and require a term for each of the `given`.

    `table` holds the rows of `data`, in their order.
    """
    schema, features = table.schema, list(data.features)
    special_values = settings.special_values_by_name(schema)
    splits: dict[Condition, Split] = {}

    def condition_split(condition: Condition) -> Split:
        if condition not in splits:
            position = schema.position_of[condition.column]
            matches = Matcher(schema, [(condition,)], special_values).match(table)
            holds, fails = (unpack(bits, len(table))[0] for bits in matches)
            kind = Kind.BLANK if isinstance(condition, Blank) else Kind.INDICATOR
            direction = _direction(condition, schema.columns[position])
            if settings.monotonic[position] and not direction and _compares(condition):
                raise InputError(
                    f'rules: {condition} is no single threshold, so "{condition.column}" could not '
                    "be monotonic; write a rule for each threshold"
                )
            splits[condition] = Split(len(features), AT_LEAST, YES)
            codes = indicator(holds, ~(holds | fails))
            features.append(Feature(position, kind, codes, direction=direction))
        return splits[condition]

    def slope_split(slope: Slope) -> Split:
        position = schema.position_of[slope.column]
        values, n = table.values[position], min(slope.n_steps, SLOPE_LEVELS)
        heights = np.floor(
            np.clip((values - slope.low) / (slope.high - slope.low), 0, 1) * n + 1e-9
        )
        known = ~np.isnan(values) & ~np.isin(values, special_values.get(slope.column, ()))
        codes = np.where(known, heights + 1, 0).astype(np.uint8)
        levels = np.arange(n + 1, dtype=np.float64)
        features.append(Feature(position, Kind.NUMBER, codes, levels[1:], levels))
        return Split(len(features) - 1, SLOPE)

    required: Required = {}
    for rule in given:
        body = (
            [slope_split(rule)]
            if isinstance(rule, Slope)
            else map(condition_split, rule.conditions)
        )
        guard = (
            []
            if rule.if_missing is None
            else [Split(schema.position_of[rule.if_missing], IF_MISSING)]
        )
        term = (*body, *guard)
        for label in [1] if data.n_classes == 2 else rule.spreads:
            required.setdefault(label, {})[term] = rule
    scored = {feature.column for feature in features if feature.kind == Kind.BLANK}
    ignored = {j: blank for j, blank in data.ignored_blanks.items() if j not in scored}
    return replace(data, features=features, ignored_blanks=ignored), required


def _compares(condition: Condition) -> bool:
    """Tell whether a condition depends on what a value is, and not only on whether it is there."""
    return isinstance(condition, Interval | OneOf) and condition != Interval(condition.column)


def _direction(condition: Condition, column: Column) -> int:
    """Return 1 if a condition holds for the higher values, -1 for the lower, and else 0."""
    if isinstance(condition, Interval):
        return (condition.high is None) - (condition.low is None)
    if isinstance(condition, OneOf) and (column.ordered or len(column.code_of) == 2):
        holds = [(name in condition.values) != condition.negated for name in column.code_of]
        return (holds == sorted(holds)) - (holds == sorted(holds, reverse=True))
    return 0
