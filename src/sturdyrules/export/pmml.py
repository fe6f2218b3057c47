"""A model as a PMML 4.4 rule set, in which the first rule that fires decides.

Each condition becomes a derived field: 1 if it is true, -1 if false, and 0 if undecided. A rule's
state is the least of its conditions'. No result rests on how an engine treats a missing operand
or a tie, since engines differ there.
"""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, indent, tostring

from sturdyrules.errors import InputError
from sturdyrules.export.exportable import exportable, lead_ranges, list_choices, spellings_of
from sturdyrules.models.conditions import Body, Condition, Gap, Interval
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList
from sturdyrules.models.scorecard import Scorecard
from sturdyrules.tables.names import as_text

_ESCAPED = re.compile(r"[&<>\r\n\t]|^ | $")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_pmml(model: Model) -> str:
    """Return a document whose output field `prediction` is the class."""
    model = exportable(model, "PMML")
    fields = _Fields(model)
    classes = list(map(as_text, model.target.classes))
    target = fields.unique(model.target.name)
    if isinstance(model, RuleList):
        choices = list_choices(model)
        tests = [_reaches(fields.rule(body), 1) if body else _node("True") for body in model.bodies]
    else:
        tests, choices = _scorecard(model, fields)
    if REJECTED in choices:
        raise InputError("PMML cannot leave a row unclassified; fit without a reject cost")
    rules = [
        _node("SimpleRule", test, id=str(number), score=classes[choice])
        for number, (test, choice) in enumerate(
            zip([*tests, _node("True")], choices, strict=True), 1
        )
    ]
    inputs = [model.schema.columns[position] for position in model.columns_used]
    dictionary = [_typed("DataField", column.name, column.numeric) for column in inputs]
    dictionary.append(
        _typed("DataField", target, False, *(_node("Value", value=c) for c in classes))
    )
    mining = [_node("MiningField", name=column.name) for column in inputs]
    mining.append(_node("MiningField", name=target, usageType="target"))
    output = _typed("OutputField", fields.unique("prediction"), False)
    output.set("feature", "predictedValue")
    document = _node(
        "PMML",
        _node("Header", _node("Application", name="sturdyrules")),
        _node("DataDictionary", *dictionary),
        _node(
            "RuleSetModel",
            _node("MiningSchema", *mining),
            _node("Output", output),
            _node("LocalTransformations", *fields.derived),
            _node("RuleSet", _node("RuleSelectionMethod", criterion="firstHit"), *rules),
            functionName="classification",
        ),
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document)
    text = tostring(document, encoding="unicode")
    if _NOT_XML.search(text):
        raise InputError("a name or a category holds a control character, which XML cannot")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _scorecard(model: Scorecard, fields: "_Fields") -> tuple[list[Element], list[int]]:
    """Return the decisions in order, and a test for each but the last."""
    states = [fields.rule(body) for body in model.bodies]
    totals = []
    for label, base in enumerate(model.base):
        terms = [
            _apply("if", _apply("equal", _ref(state), _number(side)), _number(points), _number(0))
            for state, rule in zip(states, model.rules, strict=True)
            for side, points in ((1, rule.if_true[label]), (-1, rule.if_false[label]))
            if points
        ]
        totals.append(fields.derive(f"points {label + 1}", _all("sum", [_number(base), *terms])))
    if not model.costs:
        most = fields.derive("most points", _all("max", list(map(_ref, totals))))
        leads = [fields.derive(f"lead of {t}", _apply("-", _ref(t), _ref(most))) for t in totals]
        return [_reaches(lead, 0) for lead in leads[:-1]], list(range(len(leads)))
    lead = fields.derive("lead", _apply("-", *map(_ref, totals)))
    decided = (_apply("abs", _ref(state)) for state in states)
    n_decided = fields.derive("decided rules", _all("sum", [_number(0), *decided]))
    ranges = list(lead_ranges(model))  # by rising number undecided, so "at least" will do
    tests = [
        _node(
            "CompoundPredicate",
            _reaches(n_decided, len(states) - undecided),
            _reaches(lead, -limit),
            booleanOperator="and",
        )
        for undecided, limit, _ in ranges[:-1]
    ]
    return tests, [choice for _, _, choice in ranges]


class _Fields:
    """The derived fields, each made once, under names that no column has."""

    def __init__(self, model: Model) -> None:
        self.derived: list[Element] = []
        self._schema, self._spellings = model.schema, spellings_of(model.schema)
        self._taken = set(model.schema.names)
        self._states: dict[Condition, str] = {}
        self._lowered: dict[str, str] = {}

    def unique(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def derive(self, name: str, expression: Element, *, numeric: bool = True) -> str:
        name = self.unique(name)
        self.derived.append(_typed("DerivedField", name, numeric, expression))
        return name

    def rule(self, body: Body) -> str:
        for condition in body:
            if condition not in self._states:
                self._states[condition] = self.derive(str(condition), self._state(condition))
        states = [self._states[condition] for condition in body]
        if len(states) == 1:
            return states[0]
        return self.derive(" and ".join(states), _all("min", list(map(_ref, states))))

    def _state(self, condition: Condition) -> Element:
        name, unknown = condition.column, 0
        if isinstance(condition, Interval):
            known = _number(1)
            for outside, end in ("lessThan", condition.low), ("greaterOrEqual", condition.high):
                if end is not None:
                    known = _apply(
                        "if", _apply(outside, _ref(name), _number(end)), _number(-1), known
                    )
        elif isinstance(condition, Gap):
            unknown = 1 if condition.missing else -1
            known = _number(-unknown)
            if not self._schema.columns[self._schema.position_of[name]].numeric:
                known = self._if_among(
                    name, self._spellings(name).known(), -unknown, _number(unknown)
                )
        else:
            known = _number(0)
            for state in (-1, 1):
                texts = self._spellings(name).meeting(condition, state > 0)
                known = self._if_among(name, texts, state, known)
        return _apply("if", _apply("isMissing", _ref(name)), _number(unknown), known)

    def _if_among(self, name: str, texts: list[str], state: int, otherwise: Element) -> Element:
        if not texts:
            return otherwise
        cell = self._as_compared(name)
        plain = [_constant(text, "string") for text in texts if not _ESCAPED.search(text)]
        tests = [_apply("isIn", _ref(cell), *plain)] if plain else []
        for text in filter(_ESCAPED.search, texts):  # pypmml cuts a constant short at an entity
            tests.append(_apply("equal", _node("NormDiscrete", field=cell, value=text), _number(1)))
        return _apply("if", _all("or", tests), _number(state), otherwise)

    def _as_compared(self, name: str) -> str:
        """Name the field that holds a column's text as `Spellings` expects it."""
        if self._spellings(name).loose and name not in self._lowered:
            lowered = _apply("lowercase", _apply("trimBlanks", _ref(name)))
            guarded = _apply("if", _apply("isNotMissing", _ref(name)), lowered, _ref(name))
            self._lowered[name] = self.derive(f"{name} in lower case", guarded, numeric=False)
        return self._lowered.get(name, name)


def _node(tag: str, /, *children: Element, **attributes: str) -> Element:
    node = Element(tag, attributes)
    node.extend(children)
    return node


def _typed(tag: str, name: str, numeric: bool, *children: Element) -> Element:
    optype, kind = ("continuous", "double") if numeric else ("categorical", "string")
    return _node(tag, *children, name=name, optype=optype, dataType=kind)


def _reaches(field: str, least: int) -> Element:
    return _node("SimplePredicate", field=field, operator="greaterOrEqual", value=str(least))


def _apply(function: str, *arguments: Element) -> Element:
    return _node("Apply", *arguments, function=function)


def _all(function: str, arguments: Sequence[Element]) -> Element:
    return _apply(function, *arguments) if len(arguments) > 1 else arguments[0]


def _ref(field: str) -> Element:
    return _node("FieldRef", field=field)


def _number(value: float) -> Element:
    return _constant(repr(value), "double")


def _constant(text: str, kind: str) -> Element:
    constant = _node("Constant", dataType=kind)
    constant.text = text
    return constant
