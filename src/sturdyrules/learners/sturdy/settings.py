"""The estimator's parameters, checked against a table and stated by column position."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sturdyrules.arrays import Floats, Ints
from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.export.rules_table import GivenRules
from sturdyrules.learners.base import check_number
from sturdyrules.learners.sturdy.thresholds import MAX_THRESHOLDS
from sturdyrules.models.conditions import Interval, number
from sturdyrules.models.costs import find_class
from sturdyrules.models.scorecard import Rule
from sturdyrules.tables.names import as_text, match
from sturdyrules.tables.special_codes import special_codes
from sturdyrules.tables.table import Examples, Schema

MAX_CONDITIONS = 20_000
MAX_RULE_LENGTH = 4
CONDITIONS_PER_CLASS = 70  # the cap of "auto"
FEWEST_CODED = 3  # rows with a code; a lone 77 is as likely to be the largest measurement


@dataclass(frozen=True)
class Settings:
    max_conditions: int
    auto_size: bool
    max_rule_length: int
    monotonic: Ints  # (n_columns,): 1, -1 or 0, for the second class
    cuts: dict[int, Floats]
    special_values: dict[int, tuple[float, ...]]  # the user's, and those that are plain to see
    declared_special: set[int]  # the columns for which the user gave them
    informative: set[int] | None  # None for the columns in which blanks prove telling
    missing_rates: Floats  # (n_columns,); NaN where none is given

    def special_values_by_name(self, schema: Schema) -> dict[str, tuple[float, ...]]:
        return {schema.columns[j].name: codes for j, codes in self.special_values.items()}


def check_settings(
    parameters: Mapping[str, Any], examples: Examples, given: GivenRules | None = None
) -> Settings:
    """Raise InputError for a parameter that is malformed, or that the table cannot satisfy."""
    schema, size = examples.schema, parameters["max_conditions"]
    if auto := isinstance(size, str) and size == "auto":
        size = min(CONDITIONS_PER_CLASS * examples.n_classes, MAX_CONDITIONS)
    check_number("max_conditions", size, 1, MAX_CONDITIONS, whole=True)
    check_number("max_rule_length", parameters["max_rule_length"], 1, MAX_RULE_LENGTH, whole=True)
    if parameters["n_jobs"] is not None:
        check_number("n_jobs", parameters["n_jobs"], -1, whole=True)
    cuts = _numbers_by_column("cuts", parameters["cuts"], schema)
    specials = _numbers_by_column("special_values", parameters["special_values"], schema)
    monotonic = _monotonic(parameters["monotonic_cst"], examples)

    named = {schema.position_of[n]: c for n, c in given.special_values.items()} if given else {}
    codes = {j: set(named.get(j, ())) for j, column in enumerate(schema.columns) if column.numeric}
    for j, own in codes.items():
        if j in specials:
            own.update(specials[j].tolist())
        elif evident := _evident_codes(examples.values[j]):
            name, thresholds = schema.columns[j].name, [*cuts.get(j, ())]
            if monotonic[j]:  # which is promised for every value that the user has not excepted
                _warn_of_codes(name, sorted(set(evident) - own))
            elif not _cut_off(evident, examples.values[j], thresholds + _thresholds(given, name)):
                own.update(evident)
    return Settings(
        max_conditions=int(size),
        auto_size=auto,
        max_rule_length=int(parameters["max_rule_length"]),
        monotonic=monotonic,
        cuts=cuts,
        special_values={j: tuple(sorted(own)) for j, own in codes.items() if own},
        declared_special=set(specials),
        informative=_informative(parameters["informative_gaps"], schema),
        missing_rates=_missing_rates(parameters["missing_rates"], schema),
    )


def class_weights(given: Any, examples: Examples, row_weights: Floats) -> Floats:
    """Return a weight for each class."""
    totals = np.bincount(examples.labels, row_weights, examples.n_classes)
    weights = np.ones(examples.n_classes)
    if hasattr(given, "items"):
        for name, weight in given.items():
            check_number(f'the weight of class "{name}"', weight, 0, 1e12)
            weights[find_class(examples.target, name)] = weight
    elif isinstance(given, str) and given == "balanced":
        weights /= np.maximum(totals, 1e-300)
    elif given is not None:
        raise InputError('class_weight must be "balanced" or look like {class: weight}')
    if np.count_nonzero(weights * totals) < 2:
        raise InputError("the weights are zero for all classes, or all but one class")
    return weights


def _evident_codes(values: Floats) -> list[float]:
    """Find the codes that are plain enough to be set apart without being asked."""
    codes = special_codes(values)
    if -1 in codes and np.count_nonzero(values == -1) < 2 * np.count_nonzero(values == 0):
        codes.remove(-1)  # it may well be the next value down
    return codes if codes and np.isin(values, codes).sum() >= FEWEST_CODED else []


def _warn_of_codes(name: str, codes: list[float]) -> None:
    if codes:
        warnings.warn(
            f'"{name}" is constrained to be monotonic over all its values, among them '
            f"{', '.join(map(number, codes))}. List any that are codes in special_values.",
            stacklevel=6,
        )


def _thresholds(given: GivenRules | None, name: str) -> list[float]:
    rules = [term for term in given.terms if isinstance(term, Rule)] if given else []
    tests = [t for rule in rules for t in rule.conditions if isinstance(t, Interval)]
    return [end for t in tests if t.column == name for end in (t.low, t.high) if end is not None]


def _cut_off(codes: list[float], values: Floats, thresholds: list[float]) -> bool:
    """Tell whether one of the user's thresholds is there only to part codes from measurements."""
    rest = values[~np.isin(values, codes)]
    low, high = np.nanmin(rest), np.nanmax(rest)
    return any(min(codes) < cut <= low or high < cut <= max(codes) for cut in thresholds)


def _monotonic(given: Any, examples: Examples) -> Ints:
    columns = examples.schema.columns
    if isinstance(given, list | tuple | np.ndarray):
        if len(given) != len(columns):
            raise InputError(f"monotonic_cst has {len(given)} entries for {len(columns)} columns")
        given = dict(zip(examples.schema.names, given, strict=True))
    directions = np.zeros(len(columns), np.int64)
    for position, direction in _by_column("monotonic_cst", given, examples.schema):
        column = columns[position]
        if not (np.isscalar(direction) and direction in (-1, 0, 1)):
            raise InputError(f'monotonic_cst: "{column.name}" needs 1, -1 or 0, not {direction!r}')
        if direction and not (column.numeric or column.ordered or _is_yes_no(column.code_of)):
            raise InputError(
                f'monotonic_cst: the categories of "{column.name}" have no order; '
                "write them as numbers or, in Python, make the column an ordered Categorical"
            )
        # Two categories are coded in the order of the schema, which need not be "no", then "yes".
        flipped = not column.ordered and _is_yes_no(list(column.code_of)[::-1], in_order=True)
        directions[position] = -int(direction) if flipped else direction  # type: ignore[arg-type]
    if directions.any() and examples.n_classes > 2:
        raise InputError(f"monotonic_cst needs two classes, and there are {examples.n_classes}")
    return directions


def _is_yes_no(categories: Collection[str], *, in_order: bool = False) -> bool:
    names = [name.strip().casefold() for name in categories]
    pairs = ["false", "true"], ["no", "yes"], ["n", "y"], ["f", "t"], ["0", "1"]
    return (names if in_order else sorted(names)) in pairs


def _numbers_by_column(setting: str, given: Any, schema: Schema) -> dict[int, Floats]:
    found = {}
    for position, values in _by_column(setting, given, schema):
        name = schema.columns[position].name
        if not schema.columns[position].numeric:
            raise InputError(f'{setting}: "{name}" holds categories, not numbers')
        values = values.tolist() if isinstance(values, np.ndarray) else values
        if isinstance(values, str) or not isinstance(values, Collection):
            values = [values]
        for value in values:
            check_number(f'{setting}: each value for "{name}"', value, -1e308, 1e308)
        found[position] = np.unique(np.array(list(values), np.float64))
        if len(found[position]) > MAX_THRESHOLDS:
            raise InputError(f'{setting}: "{name}" has more than {MAX_THRESHOLDS} values')
    return found


def _informative(given: Any, schema: Schema) -> set[int] | None:
    if isinstance(given, str) and given == "auto":
        return None
    names = () if given is None else given
    if isinstance(names, str) or not isinstance(names, Collection):
        raise InputError(f'informative_gaps must be "auto" or a list of columns, not {names!r}')
    return {_find_column("informative_gaps", name, schema) for name in names}


def _missing_rates(given: Any, schema: Schema) -> Floats:
    rates = np.full(len(schema.columns), np.nan)
    if given is not None and not hasattr(given, "items"):
        check_number("missing_rates", given, 0, 1)
        return np.full_like(rates, given)
    for position, rate in _by_column("missing_rates", given, schema):
        check_number(f'the missing rate of "{schema.columns[position].name}"', rate, 0, 1)
        rates[position] = rate
    return rates


def _by_column(setting: str, given: Any, schema: Schema) -> Iterator[tuple[int, Any]]:
    if given is not None and not hasattr(given, "items"):
        raise InputError(f"{setting} must look like {{column: value}}, not {given!r}")
    for name, value in () if given is None else given.items():
        yield _find_column(setting, name, schema), value


def _find_column(setting: str, name: object, schema: Schema) -> int:
    """Find a column by name or, if the data had no names, by position."""
    text = as_text(name)
    text = f"x{text}" if schema.by_position and text.isdigit() else text
    (position,) = match([text], tuple(schema.names))
    if position < 0:
        hint = did_you_mean(name, schema.names)
        raise InputError(f'{setting}: there is no column "{name}". {hint}')
    return position
