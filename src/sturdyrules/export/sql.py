"""A model as one SELECT in standard SQL. NULL and an unseen category are unknown."""

from collections.abc import Sequence

from sturdyrules.errors import InputError
from sturdyrules.export.exportable import exportable, lead_ranges, list_choices, spellings_of
from sturdyrules.models.conditions import Body, Condition, Gap, Interval
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.tables.table import Label, Schema

MAX_SCORED_CLASSES = 500  # each class is compared with each other one
LONGEST_CHAIN = 100  # databases limit the depth of an expression


def to_sql(model: Model, table: str) -> str:
    """Return a query that gives the table's rows with a `prediction` column added."""
    model = exportable(model, "SQL")
    # Every column is qualified, or SQLite would take a misspelled one for a string.
    source = f"{_name(table)} AS t"
    query = _rule_list(model, source) if isinstance(model, RuleList) else _scorecard(model, source)
    if "\0" in query:
        raise InputError("a name or a category holds a NUL character, which SQL cannot")
    return query


def _rule_list(model: RuleList, source: str) -> str:
    tests = _Tests(model.schema)
    *results, default = (_decision(model, choice) for choice in list_choices(model))
    case = _case(list(zip(map(tests.holds, model.bodies), results, strict=True)), default)
    return f"SELECT t.*,\n  {case} AS prediction\nFROM {source}"


def _scorecard(model: Scorecard, source: str) -> str:
    if len(model.base) > MAX_SCORED_CLASSES:
        raise InputError(f"SQL takes a scorecard of up to {MAX_SCORED_CLASSES} classes")
    tests = _Tests(model.schema)
    names = [f"prediction_points_{number}" for number in range(1, len(model.base) + 1)]
    totals = []
    for label, name in enumerate(names):
        terms = [str(model.base[label])]
        for rule in model.rules:
            sides = (tests.holds, rule.if_true[label]), (tests.fails, rule.if_false[label])
            if whens := [f"WHEN {test(rule.conditions)} THEN {n}" for test, n in sides if n]:
                terms.append("CASE " + "\n           ".join(whens) + " ELSE 0 END")
        totals.append(_chain("\n    + ", terms) + f"\n    AS {name}")
    if model.costs:
        decided = (f"({tests.holds(body)}) OR {tests.fails(body)}" for body in model.bodies)
        terms = ["0", *(f"CASE WHEN {test} THEN 0 ELSE 1 END" for test in decided)]
        totals.append(_chain("\n    + ", terms) + "\n    AS prediction_undecided")
        branches = [
            (f"prediction_undecided = {n} AND {names[1]} - {names[0]} <= {limit}", choice)
            for n, limit, choice in lead_ranges(model)
        ]
    else:  # the first class that no later one beats: a tie goes to the earlier class
        branches = [
            (_chain(" AND ", [f"{name} >= {later}" for later in names[label + 1 :]]), label)
            for label, name in enumerate(names)
        ]
    *results, (_, last) = ((test, _decision(model, choice)) for test, choice in branches)
    case = _case(results, last)
    scored = ",\n    ".join(["SELECT t.*", *totals])
    inner = f"(\n  {scored}\n  FROM {source}\n) AS scored"
    return f"SELECT scored.*,\n  {case} AS prediction\nFROM {inner}"


class _Tests:
    """Expressions that are TRUE when a rule holds, or when it fails. Unknowns make neither so."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._spellings = schema, spellings_of(schema)

    def holds(self, body: Body) -> str:
        return _chain(" AND ", [self._test(condition, True) for condition in body]) or "TRUE"

    def fails(self, body: Body) -> str:
        return _chain(" OR ", [self._test(condition, False) for condition in body])

    def _test(self, condition: Condition, truth: bool) -> str:
        name, column = condition.column, f"t.{_name(condition.column)}"
        if isinstance(condition, Interval):
            ends = (">=", condition.low), ("<", condition.high)
            bounds = [f"{column} {sign} {_double(end)}" for sign, end in ends if end is not None]
            inside = " AND ".join(bounds) or f"{column} = {column}"
            return inside if truth else f"NOT ({inside})"
        if not isinstance(condition, Gap):
            return self._among(name, self._spellings(name).meeting(condition, truth))
        if self._schema.columns[self._schema.position_of[name]].numeric:
            return f"{column} IS {'' if truth == condition.missing else 'NOT '}NULL"
        known = self._among(name, self._spellings(name).known())
        return f"NOT COALESCE({known}, FALSE)" if truth == condition.missing else known

    def _among(self, name: str, texts: list[str]) -> str:
        cell = f"CAST(t.{_name(name)} AS TEXT)"
        cell = f"LOWER(TRIM({cell}))" if self._spellings(name).loose else cell
        return f"{cell} IN ({', '.join(map(_literal, texts))})" if texts else "FALSE"


def _decision(model: Model, choice: int) -> str:
    return "NULL" if choice == REJECTED else _literal(model.target.classes[choice])


def _case(branches: Sequence[tuple[str, str]], default: str) -> str:
    whens = "".join(f"    WHEN {test} THEN {result}\n" for test, result in branches)
    return f"CASE\n{whens}    ELSE {default}\n  END" if branches else default


def _chain(operator: str, terms: list[str]) -> str:
    if len(terms) <= LONGEST_CHAIN:
        return operator.join(terms)
    starts = range(0, len(terms), LONGEST_CHAIN)
    return _chain(operator, [f"({operator.join(terms[i : i + LONGEST_CHAIN])})" for i in starts])


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Label) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value).upper()


def _double(value: float) -> str:
    """Without an exponent, a number is a DECIMAL, which may round to another double."""
    text = repr(float(value)).removesuffix(".0")
    return f"{text}e0" if len(text) > 15 and "e" not in text else text
