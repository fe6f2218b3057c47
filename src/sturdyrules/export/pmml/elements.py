"""Short ways to write PMML's elements and expressions."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

# pypmml cuts a constant short at these characters, and trims it. Patterns must avoid them too.
_ESCAPED = re.compile(r"[]&<>\r\n\t]|^ | $|^$")


def node(tag: str, /, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def field(tag: str, name: str, *children: Element, numeric: bool, **attributes: str) -> Element:
    optype, kind = ("continuous", "double") if numeric else ("categorical", "string")
    return node(tag, *children, name=name, optype=optype, dataType=kind, **attributes)


def apply(function: str, *arguments: Element) -> Element:
    return node("Apply", *arguments, function=function)


def combine(function: str, arguments: Sequence[Element]) -> Element:
    """Apply a function such as "sum" or "or", which needs two or more arguments."""
    return apply(function, *arguments) if len(arguments) > 1 else arguments[0]


def ref(name: str) -> Element:
    return node("FieldRef", field=name)


def constant(value: float | str) -> Element:
    element = node("Constant", dataType="string" if isinstance(value, str) else "double")
    element.text = value if isinstance(value, str) else repr(float(value))
    return element


def compare(name: str, function: str, value: float) -> Element:
    return apply(function, ref(name), constant(value))


def first_of(branches: Iterable[tuple[Element, Element]], default: Element | None) -> Element:
    """Give the result of the first test that holds. With no default, the value is else missing."""
    for test, result in reversed(list(branches)):
        default = apply("if", test, result, *([] if default is None else [default]))
    assert default is not None
    return default


def among(name: str, texts: Iterable[str]) -> Element:
    """Test whether a field holds one of some texts."""
    plain, tests = [], []
    for text in texts:
        if _ESCAPED.search(text):
            tests.append(apply("equal", node("NormDiscrete", field=name, value=text), constant(1)))
        else:
            plain.append(constant(text))
    return combine("or", [apply("isIn", ref(name), *plain), *tests] if plain else tests)


def replaced(text: Element, old: str, new: str) -> Element:
    pattern = re.sub(r"\W", r"\\\g<0>", old)
    if not new:  # an empty constant is a missing value, so an empty group stands in for it
        pattern, new = f"{pattern}()", "$1"
    return apply("replace", text, constant(pattern), constant(new))


def matches(text: Element, pattern: str) -> Element:
    return apply("matches", text, constant(f"^{pattern}$"))


def at_least(name: str, least: float) -> Element:
    """Make a predicate, which is what a tree's node takes in place of an expression."""
    return node("SimplePredicate", field=name, operator="greaterOrEqual", value=str(least))
