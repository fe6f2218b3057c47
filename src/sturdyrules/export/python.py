"""A model as the source of a Python module that needs nothing but the standard library.

A user's text enters the source only through `repr`, never as a name or in a comment.
"""

import builtins
import inspect
import keyword
import textwrap
from collections.abc import Iterable, Iterator
from pprint import pformat

from sturdyrules.export import python_readers
from sturdyrules.export.exportable import decision_table, exportable, identifiers, list_choices
from sturdyrules.export.inputs import CategoryInput, NumberInput, inputs_of
from sturdyrules.models.conditions import Blank, Body, Condition, Interval, Missing, Special
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList
from sturdyrules.models.scorecard import Rule, Scorecard, Slope
from sturdyrules.models.scorecard.terms import STEP_TOLERANCE, Term

_HEAD = '''\
"""A classifier written by sturdyrules. It needs Python 3.9 or later, and no other package.

predict(row) gives the class, and predict_proba(row) gives {class: probability}. A row is a dict
from column names to values. For a missing value give None or NaN, which is a blank cell, or leave
the column out. The two differ only where the model gives points for a blank.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from math import floor, inf, isnan, nan
from operator import add
from typing import Any
from unicodedata import normalize
from warnings import warn
'''

_SCORECARD = '''\
def predict_proba(row):
    """Return the probability of each class."""
    points, undecided = _score(row)
    scores = list(map(add, points, OFFSETS))
    highest, scale = max(scores), {scale}
    odds = [2.0 ** ((score - highest) / scale) for score in scores]
    all_odds = sum(odds)
    return {{label: own / all_odds for label, own in zip(CLASSES, odds)}}
'''

_MOST_PROBABLE = '''\
def predict(row):
    """Return the most probable class. A tie goes to the first."""
    probabilities = predict_proba(row)
    return max(probabilities, key=probabilities.get)
'''

_RULE_LIST = '''\
def predict(row):
    """Return the class, or None if the row is rejected."""
    return _first_match(row)[0]


def predict_proba(row):
    """Return the probability of each class. The others share what a rule's own class leaves."""
    _, own, probability = _first_match(row)
    if own is None:
        return dict(zip(CLASSES, TRAINING_SHARES))
    rest = (1 - probability) / (len(CLASSES) - 1)
    return {label: probability if label == own else rest for label in CLASSES}
'''

_RESERVED = {
    *keyword.kwlist,
    *dir(builtins),
    "row",
    "points",
    "undecided",
    "floor",
    "isnan",
    "nan",
}


def to_python(model: Model) -> str:
    """Return a module's source, which has `predict(row)` and `predict_proba(row)` for a dict."""
    model = exportable(model, "plain Python")
    cells = _Cells(model)
    parts = _rule_list(model, cells) if isinstance(model, RuleList) else _scorecard(model, cells)
    readers = inspect.getsource(python_readers)
    parts += [readers[readers.index("class _Number") :], cells.definitions()]
    classes = _assign("CLASSES", model.target.classes)
    return f"{_HEAD}\n{classes}\n" + "\n\n\n".join(part.rstrip("\n") for part in parts) + "\n"


def _rule_list(model: RuleList, cells: "_Cells") -> list[str]:
    *choices, default = (_label(model, choice) for choice in list_choices(model))
    lines = [*cells.reading(), ""]
    for rule, choice, outcome in zip(model.rules, choices, model.outcomes.tolist(), strict=False):
        result = f"{choice}, {_label(model, rule.label)}, {outcome[rule.label]}"
        lines += [f"if {cells.holds(rule.conditions)}:", f"    return {result}"]
    lines.append(f"return {default}, None, None")
    summary = "Return the decision, and the first matching rule's own class and its probability."
    shares = _assign("TRAINING_SHARES", tuple(model.outcomes[-1].tolist()))
    return [shares, _function("_first_match", summary, lines), _RULE_LIST]


def _scorecard(model: Scorecard, cells: "_Cells") -> list[str]:
    totals = _totals(model)
    lines = [*cells.reading(), ""]
    lines += [f"{total} = {start}" for total, start in zip(totals, model.intercept, strict=True)]
    for term in model.terms:
        adding = (
            _rule(term, cells, totals) if isinstance(term, Rule) else _slope(term, cells, totals)
        )
        lines += _gated(term, cells, adding)
    scale, undecided = "POINTS_TO_DOUBLE_ODDS", "0"
    if model.undecided_step:
        scale, undecided = f"{scale} {_signed(model.undecided_step)} * undecided", "undecided"
        decided = (f"    {cells.holds(body)} or {cells.fails(body)}," for body in model.bodies)
        lines += ["", "undecided = [", *decided, "].count(False)"]
    lines.append(f"return [{', '.join(totals)}], {undecided}")
    summary = "Return each class's total, and how many rules are undecided if that matters."
    constants = _assign("POINTS_TO_DOUBLE_ODDS", float(model.points_to_double_odds))
    constants += "\n" + _assign("OFFSETS", tuple(model.class_offsets.tolist()))
    return [
        constants,
        _function("_score", summary, lines),
        _SCORECARD.format(scale=scale),
        _least_cost(model) if model.costs else _MOST_PROBABLE,
    ]


def _totals(model: Model) -> list[str]:
    """Name the variable that holds each class's total."""
    return list(identifiers(f"points {label!r}" for label in model.target.classes).values())


def _rule(rule: Rule, cells: "_Cells", totals: list[str]) -> list[str]:
    if_true = [_add(totals[p.label], p.if_true) for p in rule.points if p.if_true]
    if_false = [_add(totals[p.label], p.if_false) for p in rule.points if p.if_false]
    lines = [f"if {cells.holds(rule.conditions)}:", *_indented(if_true)] if if_true else []
    if if_false:
        lines += [f"{'elif' if lines else 'if'} {cells.fails(rule.conditions)}:"]
    return [*lines, *_indented(if_false)]


def _slope(slope: Slope, cells: "_Cells", totals: list[str]) -> list[str]:
    x = cells.measurement(slope.column)
    total, low = totals[slope.label], float(slope.low)
    above = f"({x} {_signed(-low)})" if low else x
    steps = f"floor({above} / {float(slope.step)} + {STEP_TOLERANCE})"
    return [
        f"if {x} < {low}:",
        f"    {_add(total, slope.start)}",
        f"elif {x} < {slope.high}:",
        f"    {total} += {slope.start} {_signed(slope.per_step)} * {steps}",
        f"elif {x} >= {slope.high}:",
        f"    {_add(total, slope.start + slope.per_step * slope.n_steps)}",
    ]


def _gated(term: Term, cells: "_Cells", lines: list[str]) -> list[str]:
    """Make a stand-in count only when the column that it stands in for is missing."""
    if term.if_missing is None or not lines:
        return lines
    return [f"if {cells.has_no_value(term.if_missing)}:", *_indented(lines)]


def _least_cost(model: Scorecard) -> str:
    own, other = model.points_for, 1 - model.points_for
    lines = ["points, undecided = _score(row)", f"total = points[{own}] - points[{other}]"]
    for most_undecided, ranges in decision_table(model):
        block = []
        for limit, choice in ranges:
            result = f"return {_label(model, choice)}"
            block += [result] if limit is None else [f"if total <= {limit}:", f"    {result}"]
        if most_undecided is not None:
            block = [f"if undecided <= {most_undecided}:", *_indented(block)]
        lines += block
    summary = "Return the class of least expected cost, or None if the row is rejected."
    return _function("predict", summary, lines)


class _Cells:
    """Writes the lines that read a row into variables, and the tests on those variables."""

    def __init__(self, model: Model) -> None:
        self._inputs = inputs_of(model)
        self._blanks = model.scored_blanks if isinstance(model, Scorecard) else []
        self._names = identifiers(self._inputs, {*_RESERVED, *_totals(model)})

    def definitions(self) -> str:
        """Define a reader for each column. Lists of missing-value codes are written once."""
        shared: dict[frozenset[str], str] = {}

        def codes(texts: Iterable[str]) -> str:
            return shared.setdefault(frozenset(texts), f"_MISSING_{len(shared) + 1}")

        readers = []
        for name, column in self._inputs.items():
            if isinstance(column, NumberInput):
                words = "None" if column.any_word_is_missing else codes(column.missing_words)
                kind, arguments = "_Number", [repr(name), words, *_number_options(column)]
            else:
                texts = codes(column.spellings.missing_texts)
                kind, arguments = "_Category", [repr([*column.keys]), texts, *_code_options(column)]
            readers.append(f"{self._reader(name)} = {kind}({', '.join(arguments)})")
        lists = [_assign(variable, set(texts)) for texts, variable in shared.items()]
        return "\n".join([*lists, "", _assign("COLUMNS", set(self._inputs)), *readers])

    def reading(self) -> Iterator[str]:
        yield "if not row.keys() >= COLUMNS:"
        yield "    row = _respelled(row, COLUMNS)"
        for name, column in self._inputs.items():
            x, reader = self._names[name], self._reader(name)
            yield f"{x} = {reader}.read(row.get({name!r}))"
            if name in self._blanks:  # a column that is left out is neither blank nor filled in
                blank = f"{reader}.is_blank(row[{name!r}])"
                blank = f"isnan({x})" if isinstance(column, NumberInput) else blank
                yield f"{x}__blank = {blank} if {name!r} in row else None"
            if isinstance(column, NumberInput) and column.special_values:
                yield f"{x}__measured = nan if {x} in {column.special_values} else {x}"

    def measurement(self, name: str) -> str:
        column = self._inputs[name]
        special = isinstance(column, NumberInput) and column.special_values
        return self._names[name] + ("__measured" if special else "")

    def has_no_value(self, name: str) -> str:
        x = self.measurement(name)
        return f"isnan({x})" if isinstance(self._inputs[name], NumberInput) else f"{x} is None"

    def holds(self, body: Body) -> str:
        return " and ".join(self._outcomes(condition)[0] for condition in body) or "True"

    def fails(self, body: Body) -> str:
        return " or ".join(self._outcomes(condition)[1] for condition in body)

    def _outcomes(self, condition: Condition) -> tuple[str, str]:
        """Return the test for a condition's being true, and for its being false."""
        x = self._names[condition.column]
        numeric = isinstance(self._inputs[condition.column], NumberInput)
        if isinstance(condition, Interval):
            return _interval(self.measurement(condition.column), condition)
        if isinstance(condition, Blank):
            return f"{x}__blank is True", f"{x}__blank is False"
        if isinstance(condition, Special):
            value = float(condition.value)
            return f"{x} == {value}", f"({x} != {value} and not isnan({x}))"
        if isinstance(condition, Missing):
            yes, no = (
                (f"isnan({x})", f"not isnan({x})")
                if numeric
                else (f"{x} is None", f"{x} is not None")
            )
            return (yes, no) if condition.missing else (no, yes)
        values = ", ".join(map(repr, condition.values))
        yes = f"{x} == {values}" if len(condition.values) == 1 else f"{x} in {{{values}}}"
        no = f"{x} not in {{{values}, None}}"
        return (no, yes) if condition.negated else (yes, no)

    def _reader(self, name: str) -> str:
        return f"_READ_{self._names[name].upper()}"


def _interval(x: str, test: Interval) -> tuple[str, str]:
    # The ends are written as floats, since a float compares fastest with another.
    low, high = (None if end is None else float(end) for end in (test.low, test.high))
    if low is None:
        return (f"not isnan({x})", "False") if high is None else (f"{x} < {high}", f"{x} >= {high}")
    if high is None:
        return f"{x} >= {low}", f"{x} < {low}"
    return f"{low} <= {x} < {high}", f"{x} < {low} or {x} >= {high}"


def _number_options(column: NumberInput) -> Iterator[str]:
    changes = {code: code for code in column.missing_numbers} | column.from_float32
    pairs = (f"{x}: {'nan' if y in column.missing_numbers else y}" for x, y in changes.items())
    if changes:
        yield f"changes={{{', '.join(pairs)}}}"
    if column.replacements:
        yield f"replacements={column.replacements}"
    if column.largest_fraction is not None:
        yield f"largest_fraction={column.largest_fraction}"
        yield f"special_values={column.special_values}"


def _code_options(column: CategoryInput) -> Iterator[str]:
    spellings = column.spellings
    if spellings.missing_numbers:
        yield f"missing_numbers={spellings.missing_numbers}"
    if column.by_number:
        names = {x: spellings.categories[spellings.by_number[x]] for x in column.by_number}
        yield f"by_number={names}"


def _signed(value: float) -> str:
    return f"{'+' if value > 0 else '-'} {abs(value)}"


def _add(total: str, points: int) -> str:
    return f"{total} {'-' if points < 0 else '+'}= {abs(points)}"


def _label(model: Model, choice: int) -> str:
    return "None" if choice == REJECTED else repr(model.target.classes[choice])


def _assign(name: str, value: object) -> str:
    if isinstance(value, set) and value:  # sorted, so that a model always gives the same text
        text = f"{{{pformat(sorted(value), compact=True, width=90)[1:-1]}}}"
    else:
        text = pformat(value, compact=True, width=90)
    if "\n" in text:
        text = f"{text[0]}\n{textwrap.indent(' ' + text[1:-1], '   ')}\n{text[-1]}"
    return f"{name} = {text}"


def _function(name: str, summary: str, lines: Iterable[str]) -> str:
    return "\n".join([f"def {name}(row):", *_indented([f'"""{summary}"""', *lines])])


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]
