"""A PMML document's input fields, and the derived fields that read and test them.

A condition's *state* is 1 if it is true, -1 if it is false and 0 if it is undecided, so a rule's
state is the least of its conditions'. Nothing rests on how an engine treats a missing operand,
since engines differ there.
"""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

from sturdyrules.export.inputs import CategoryInput, NumberInput, inputs_of
from sturdyrules.export.pmml.elements import (
    among,
    apply,
    compare,
    constant,
    field,
    first_of,
    matches,
    node,
    ref,
    replaced,
)
from sturdyrules.models.conditions import (
    Blank,
    Body,
    Condition,
    Interval,
    Missing,
    Special,
    body_text,
)
from sturdyrules.models.model import Model
from sturdyrules.tables.spellings import DEFAULT_MISSING

_PLAIN_NUMBER = r"(-|\+)?(\d+\.?\d*|\.\d+)"
_SCIENTIFIC = rf"{_PLAIN_NUMBER}(e(-|\+)?\d+)?"
_GROUPED = r"-?(?!0)\d{1,3}\.\d{3}"  # 1.234
_DOUBLE = r"-?\d+\.\d+(e(-|\+)?\d+)?"  # as an engine turns a number into text


class Fields:
    """The fields of one document. Each derived field is made once, under a name of its own."""

    def __init__(self, model: Model) -> None:
        self.data: list[Element] = []
        self.mining: list[Element] = []
        self.derived: list[Element] = []
        self._inputs, self._taken = inputs_of(model), set(model.schema.names)
        self._states: dict[Condition | Body, str] = {}
        self._trimmed: dict[str, str] = {}
        self._code_values: dict[str, str] = {}
        self._values = {
            name: self._number(column) if isinstance(column, NumberInput) else self._key(column)
            for name, column in self._inputs.items()
        }

    def unique(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def derive(self, name: str, expression: Element, *, numeric: bool = True) -> str:
        name = self.unique(name)
        self.derived.append(field("DerivedField", name, expression, numeric=numeric))
        return name

    def value(self, name: str) -> Element:
        return ref(self._values[name])

    def if_value(self, name: str, present: Element, missing: Element) -> Element:
        """Choose by whether a cell holds a value. A special value is none."""
        column = self._inputs[name]
        branches = [(apply("isMissing", self.value(name)), missing)]
        for code in column.special_values if isinstance(column, NumberInput) else ():
            branches.append((compare(self._values[name], "equal", code), missing))
        return first_of(branches, present)

    def state(self, body: Body) -> str:
        """Name the field that holds a rule's state."""
        for condition in body:
            if condition not in self._states:
                self._states[condition] = self.derive(str(condition), self._state(condition))
        if len(body) == 1:
            return self._states[body[0]]
        if body not in self._states:
            least = apply("min", *(ref(self._states[condition]) for condition in body))
            self._states[body] = self.derive(body_text(body), least)
        return self._states[body]

    def _state(self, condition: Condition) -> Element:
        name, column = condition.column, self._inputs[condition.column]
        value, true, false, undecided = self._values[name], *map(constant, (1, -1, 0))
        missing = apply("isMissing", ref(value))
        if isinstance(condition, Interval):
            ends = ("lessThan", condition.low), ("greaterOrEqual", condition.high)
            outside = [(compare(value, side, end), false) for side, end in ends if end is not None]
            return self.if_value(name, first_of(outside, true), undecided)
        if isinstance(condition, Special):
            found = compare(value, "equal", condition.value)
            return first_of([(missing, undecided), (found, true)], false)
        if isinstance(condition, Missing):
            return apply("if", missing, *((true, false) if condition.missing else (false, true)))
        if isinstance(column, NumberInput):
            return apply("if", missing, true, false)
        if isinstance(condition, Blank):
            return apply("if", missing, self._blank_state(column), false)
        listed, other = (false, true) if condition.negated else (true, false)
        found = among(value, column.listed(condition))
        return first_of([(missing, undecided), (found, listed)], other)

    def _declare(self, name: str, missing: Iterable[str], numeric: bool, **treatment: str) -> None:
        codes = (node("Value", value=text, property="missing") for text in missing)
        self.data.append(field("DataField", name, *codes, numeric=numeric))
        self.mining.append(node("MiningField", name=name, **treatment))

    def _number(self, column: NumberInput) -> str:
        words = column.missing_words
        spelled = [*words, *map(str.upper, words), *map(str.title, words), *DEFAULT_MISSING]
        treatment = {"invalidValueTreatment": "asMissing"} if column.any_word_is_missing else {}
        numeric = not column.replacements
        self._declare(column.name, sorted({*spelled, *column.given_codes}), numeric, **treatment)
        name = column.name if numeric else self._parsed(column)
        if not (column.missing_numbers or column.from_float32):
            return name
        changes = [(compare(name, "equal", x), constant(y)) for x, y in column.from_float32.items()]
        codes = [x for x, meant in column.from_float32.items() if meant in column.missing_numbers]
        value = first_of(changes, ref(name))
        for code in (*column.missing_numbers, *codes):
            value = apply("if", compare(name, "notEqual", code), value)
        return self.derive(f"{column.name} as read", _if_present(name, value))

    def _parsed(self, column: NumberInput) -> str:
        """Read a field of text, which may hold a unit or a decimal comma, as a number."""
        text = digits = apply("lowercase", apply("trimBlanks", ref(column.name)))
        for old, new in column.replacements:
            digits = replaced(digits, old, new)
        plain = matches(text, _DOUBLE)
        if column.thousands_below is not None and column.thousands_below > 1:
            grouped = self._text(
                column.name, "if grouped", apply("if", matches(text, _GROUPED), text)
            )
            size = ref(self.derive(f"{column.name} if a fraction", ref(grouped)))
            large = apply("greaterOrEqual", apply("abs", size), constant(column.thousands_below))
            plain = apply("if", apply("isMissing", size), plain, large)
        digits = apply("if", plain, text, digits)
        name = self._text(column.name, "in digits", digits)
        number = ref(name)
        if column.any_word_is_missing:
            number = apply("if", matches(ref(name), _SCIENTIFIC), number)
        value = self.derive(f"{column.name} as a number", _if_present(name, number))
        return self._checked(column, text, name, value)

    def _checked(self, column: NumberInput, text: Element, digits: str, value: str) -> str:
        """Refuse a percentage that has lost its sign, by putting words in the number's place."""
        if column.largest_fraction is None:
            return value
        size = apply("abs", ref(value))
        tests = [
            apply("greaterThan", size, constant(column.largest_fraction)),
            matches(text, _SCIENTIFIC),
            *(compare(value, "notEqual", x) for x in column.missing_numbers),
            *(compare(value, "notEqual", x) for x in column.special_values),
        ]
        checked = apply("if", apply("and", *tests), constant("a % sign is lost"), ref(digits))
        name = self.derive(f"{column.name} checked", _if_present(value, checked), numeric=False)
        return self.derive(f"{column.name} as a fraction", ref(name))

    def _key(self, column: CategoryInput) -> str:
        name = column.name
        self._declare(name, (), numeric=False)
        trimmed = self._text(name, "trimmed", apply("trimBlanks", ref(name)))
        folded = self._text(name, "in lower case", apply("lowercase", ref(trimmed)))
        key = None
        if column.by_number or column.spellings.missing_numbers:
            self._code_values[name] = value = self._code_value(column, folded)
            if column.by_number:
                key = _if_present(value, _mapped(value, column.by_number))
        if column.folded:
            key = first_of([(among(folded, column.folded), ref(folded))], key)
        if key is not None and column.shadowed:
            key = apply("if", apply("not", among(trimmed, column.shadowed)), key)
        if column.exact:
            key = first_of([(among(name, column.exact), ref(name))], key)
        self._trimmed[name] = trimmed
        assert key is not None, "a column that a model uses has categories"
        return self._text(name, "as read", key)

    def _text(self, name: str, suffix: str, expression: Element) -> str:
        return self.derive(f"{name} {suffix}", _if_present(name, expression), numeric=False)

    def _code_value(self, column: CategoryInput, folded: str) -> str:
        """Name a field with the number that a cell spells, as 04 and 4.00 do 4."""
        digits = ref(folded)
        if column.decimal_comma:
            digits = replaced(digits, ",", ".")
        branches = [
            (among(folded, ["false"]), constant("0")),
            (among(folded, ["true"]), constant("1")),
            (matches(digits, _PLAIN_NUMBER), digits),
        ]
        text = self._text(column.name, "in digits", first_of(branches, None))
        return self.derive(f"{column.name} as a number", ref(text))

    def _blank_state(self, column: CategoryInput) -> Element:
        """Tell a blank from a category that was not seen in training."""
        name, spellings = column.name, column.spellings
        codes = dict.fromkeys([*spellings.missing_texts, "NaN"])
        tests = [apply("isMissing", ref(name)), among(self._trimmed[name], codes)]
        branches = [(test, constant(1)) for test in tests]
        if spellings.missing_numbers:
            value = self._code_values[name]
            branches.append((apply("isMissing", ref(value)), constant(0)))
            branches += [
                (compare(value, "equal", x), constant(1)) for x in spellings.missing_numbers
            ]
        return first_of(branches, constant(0))


def _if_present(name: str, expression: Element) -> Element:
    return apply("if", apply("isNotMissing", ref(name)), expression)


def _mapped(name: str, texts: dict[float, str]) -> Element:
    rows = []
    for number, text in texts.items():
        rows.append(node("row", node("number"), node("category")))
        rows[-1][0].text, rows[-1][1].text = repr(number), text
    pair = node("FieldColumnPair", field=name, column="number")
    table = node("InlineTable", *rows)
    return node("MapValues", pair, table, outputColumn="category", dataType="string")
