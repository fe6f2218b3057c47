"""A model as a PMML 4.4 document, whose outputs are the class and each class's probability."""

import math
import re
from xml.etree.ElementTree import Element, indent, tostring

from sturdyrules.errors import InputError
from sturdyrules.export.exportable import decision_table, exportable, list_choices
from sturdyrules.export.pmml.elements import (
    apply,
    at_least,
    combine,
    compare,
    constant,
    field,
    first_of,
    node,
    ref,
)
from sturdyrules.export.pmml.fields import Fields
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList
from sturdyrules.models.scorecard import Scorecard, Slope
from sturdyrules.models.scorecard.terms import STEP_TOLERANCE, Term
from sturdyrules.tables.names import as_text

TIE_BREAK = 1e-13  # in log odds; engines differ on which of two equal classes wins
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_pmml(model: Model) -> str:
    """Return a document with the output fields `prediction` and `probability_<class>`."""
    model = exportable(model, "PMML")
    fields, classes = Fields(model), list(map(as_text, model.target.classes))
    target = fields.unique(model.target.name)
    prediction = field("OutputField", fields.unique("prediction"), numeric=False)
    prediction.set("feature", "predictedValue")
    names = [fields.unique(f"probability_{label}") for label in classes]
    outputs = [
        field("OutputField", name, numeric=True, feature="probability", value=label)
        for name, label in zip(names, classes, strict=True)
    ]
    if isinstance(model, RuleList):
        scorer = _rule_list(model, fields, classes)
    elif not model.costs:
        scorer = _softmax(_log_odds(model, fields, *_totals(model, fields)), classes)
    else:  # a regression would always predict the most probable class
        totals, undecided = _totals(model, fields)
        scorer = _least_cost(model, fields, totals, undecided, classes)
        probabilities = _probabilities(_log_odds(model, fields, totals, undecided))
        outputs = [
            field("OutputField", name, probability, numeric=True, feature="transformedValue")
            for name, probability in zip(names, probabilities, strict=True)
        ]

    scorer[:0] = [
        node("MiningSchema", *fields.mining, node("MiningField", name=target, usageType="target")),
        node("Output", prediction, *outputs),
        node("LocalTransformations", *fields.derived),
    ]
    labels = (node("Value", value=label) for label in classes)
    document = node(
        "PMML",
        node("Header", node("Application", name="sturdyrules")),
        node("DataDictionary", *fields.data, field("DataField", target, *labels, numeric=False)),
        scorer,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    indent(document)
    text = tostring(document, encoding="unicode")
    if _NOT_XML.search(text):
        raise InputError("a name or a category holds a control character, which XML cannot")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _rule_list(model: RuleList, fields: Fields, classes: list[str]) -> Element:
    tests = [at_least(fields.state(body), 1) if body else node("True") for body in model.bodies]
    leaves = _leaves([*tests, node("True")], list_choices(model), classes)
    for leaf, outcome in zip(leaves, model.outcomes.tolist(), strict=True):
        leaf.extend(
            node("ScoreDistribution", value=label, recordCount=repr(p), probability=repr(p))
            for label, p in zip(classes, outcome, strict=True)
        )
    return _tree(leaves)


def _totals(model: Scorecard, fields: Fields) -> tuple[list[str], str | None]:
    """Derive each class's total, and the number of undecided rules if the model uses it."""
    terms = [[constant(start)] for start in model.intercept]
    for rule in model.rules:
        state = fields.state(rule.conditions)
        for points in rule.points:
            sides = (1, points.if_true), (-1, points.if_false)
            branches = [(compare(state, "equal", side), constant(n)) for side, n in sides if n]
            terms[points.label].append(_gated(fields, rule, first_of(branches, constant(0))))
    for slope in model.slopes:
        terms[slope.label].append(_gated(fields, slope, _slope_points(fields, slope)))
    totals = [fields.derive(f"points {i}", combine("sum", own)) for i, own in enumerate(terms, 1)]
    if not model.undecided_step:
        return totals, None
    decided = [apply("abs", ref(fields.state(body))) for body in model.bodies]
    undecided = apply("-", constant(len(decided)), combine("sum", [constant(0), *decided]))
    return totals, fields.derive("undecided rules", undecided)


def _slope_points(fields: Fields, slope: Slope) -> Element:
    above = apply("-", fields.value(slope.column), constant(slope.low))
    steps = apply("+", apply("/", above, constant(slope.step)), constant(STEP_TOLERANCE))
    clipped = apply("min", apply("max", steps, constant(0)), constant(slope.n_steps))
    gained = apply("*", constant(slope.per_step), apply("floor", clipped))
    return fields.if_value(slope.column, apply("+", constant(slope.start), gained), constant(0))


def _gated(fields: Fields, term: Term, points: Element) -> Element:
    """Make a stand-in count only when the column that it stands in for is missing."""
    if term.if_missing is None:
        return points
    return fields.if_value(term.if_missing, constant(0), points)


def _log_odds(
    model: Scorecard, fields: Fields, totals: list[str], undecided: str | None
) -> list[str]:
    """Derive each class's natural log odds against the most probable class."""
    scale = constant(model.points_to_double_odds)
    if undecided:
        scale = apply("+", scale, apply("*", constant(model.undecided_step), ref(undecided)))
    scores = [
        apply("+", ref(total), constant(offset))
        for total, offset in zip(totals, model.class_offsets.tolist(), strict=True)
    ]
    highest = ref(fields.derive("highest score", apply("max", *scores)))
    doublings = (apply("/", apply("-", score, highest), scale) for score in scores)
    return [
        fields.derive(f"log odds {number}", apply("*", own, constant(math.log(2))))
        for number, own in enumerate(doublings, 1)
    ]


def _softmax(log_odds: list[str], classes: list[str]) -> Element:
    tables = (
        node(
            "RegressionTable",
            node("NumericPredictor", name=name, coefficient="1"),
            intercept=repr(-position * TIE_BREAK),
            targetCategory=label,
        )
        for position, (name, label) in enumerate(zip(log_odds, classes, strict=True))
    )
    return node(
        "RegressionModel", *tables, functionName="classification", normalizationMethod="softmax"
    )


def _probabilities(log_odds: list[str]) -> list[Element]:
    odds = [apply("exp", ref(name)) for name in log_odds]
    return [apply("/", own, apply("sum", *odds)) for own in odds]


def _least_cost(
    model: Scorecard, fields: Fields, totals: list[str], undecided: str | None, classes: list[str]
) -> Element:
    own, other = totals[model.points_for], totals[1 - model.points_for]
    total = fields.derive("total", apply("-", ref(own), ref(other)))
    tests, choices = [], []
    for most_undecided, ranges in decision_table(model):
        for limit, choice in ranges:
            limits = (undecided, most_undecided), (total, limit)
            parts = [
                node("SimplePredicate", field=name, operator="lessOrEqual", value=str(most))
                for name, most in limits
                if name and most is not None
            ]
            both = node("CompoundPredicate", *parts, booleanOperator="and")
            tests.append(both if len(parts) == 2 else parts[0] if parts else node("True"))
            choices.append(choice)
    return _tree(_leaves(tests, choices, classes))


def _leaves(tests: list[Element], choices: list[int], classes: list[str]) -> list[Element]:
    if REJECTED in choices:
        raise InputError("PMML cannot leave a row unclassified; fit without a reject cost")
    return [
        node("Node", test, id=str(number), score=classes[choice])
        for number, (test, choice) in enumerate(zip(tests, choices, strict=True), 1)
    ]


def _tree(leaves: list[Element]) -> Element:
    """Make a tree of one level, in which the first leaf whose test holds decides."""
    root = node("Node", node("True"), *leaves, id="0")
    return node("TreeModel", root, functionName="classification")
