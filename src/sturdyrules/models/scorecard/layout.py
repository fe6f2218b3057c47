"""A scorecard arranged for reading. The text printout and the HTML page both show this."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from sturdyrules.models.conditions import Interval, Special, number, quote
from sturdyrules.models.costs import REJECTED
from sturdyrules.models.scorecard.effects import ANY_OTHER, ANY_VALUE, Effect, Line, add_up
from sturdyrules.models.scorecard.terms import Rule, Term
from sturdyrules.models.scorecard.wording import Wording, category
from sturdyrules.tables.schema import Column

if TYPE_CHECKING:
    from sturdyrules.models.scorecard.model import Scorecard

MAX_LISTED = 50  # categories of one column in the notes
MAX_TOTALS = 26  # in the table from total to probability
Shared = TypeVar("Shared")


class RuleLine(NamedTuple):
    text: str
    if_true: int
    if_false: int


@dataclass(frozen=True)
class Entry:
    """One column's lines, and the terms that stand in for it when it is missing."""

    effect: Effect
    lines: list[Line]
    stand_ins: "Block"

    @property
    def name(self) -> str:
        return quote(self.effect.column.name)


@dataclass(frozen=True)
class Block:
    entries: Sequence[Entry] = ()
    rules: Sequence[RuleLine] = ()  # those that test several columns

    def __bool__(self) -> bool:
        return bool(self.entries or self.rules)

    def walk(self) -> Iterator["Block"]:
        """Yield this block and those of its stand-ins."""
        yield self
        for entry in self.entries:
            yield entry.stand_ins

    @property
    def extremes(self) -> tuple[int, int]:
        """Bounds on the sum of the points."""
        ends: list[Sequence[int]] = [(0, *rule[1:]) for b in self.walk() for rule in b.rules]
        ends += [entry.effect.extremes for block in self.walk() for entry in block.entries]
        return sum(map(min, ends)), sum(map(max, ends))


class Section(NamedTuple):
    """The points of one class."""

    heading: str
    start: int
    block: Block


class Layout:
    """`sections` holds the points, and the other members say how to use them."""

    def __init__(self, model: "Scorecard") -> None:
        self._model, self._wording = model, Wording(model)
        self._classes = [quote(label) for label in model.target.classes]
        self.two_classes = len(self._classes) == 2
        self.title = f"Scorecard for {quote(model.target.name)}"
        self.scored_class = self._classes[model.points_for]  # if there are two
        if self.two_classes:
            self.title += f" = {self.scored_class}"
        self.sections = [self._section(label) for label in model.by_class]

    def _section(self, label: int) -> Section:
        model = self._model
        start, terms = model.by_class[label]
        heading = f"Start at {start}"
        if self.two_classes:
            heading += " and add the points."
        else:
            offset = model.class_offsets[label]
            calibration = f", and add {number(offset)} for calibration" if offset else ""
            heading = f"Class {self._classes[label]}. {heading}{calibration}."
        block = self._numbered(label) if model.undecided_step else self._block(terms)
        return Section(heading, start, block)

    def _block(self, terms: Sequence[Term], stands_in_for: str | None = None) -> Block:
        """Group terms by column, the columns and rules that move the total most coming first."""
        own, stand_ins = defaultdict[str, list[Term]](list), defaultdict[str, list[Term]](list)
        spreads, compound = defaultdict[str, float](float), []
        for term in sorted(terms, key=_spread, reverse=True):
            if term.if_missing is not None and stands_in_for is None:
                stand_ins[term.if_missing].append(term)
                spreads.setdefault(term.if_missing, 0)
            elif isinstance(term, Rule) and len(term.columns) > 1:
                compound.append(self._rule_line(term))
            else:
                own[term.columns[0]].append(term)
                spreads[term.columns[0]] += _spread(term)
        entries = []
        for name in sorted(spreads, key=lambda name: -spreads[name]):
            codes = self._model.special_values.get(name, ())
            effect = add_up(self._model.column(name), own[name], codes)
            wording = self._wording
            lines = effect.lines(
                binary=name in wording.binary, whole=name in wording.whole, rare=wording.rare(name)
            )
            entry = Entry(effect, lines, self._block(stand_ins[name], name))
            if entry.lines or entry.stand_ins:
                entries.append(entry)
        return Block(entries, [rule for rule in compound if rule.if_true or rule.if_false])

    def _numbered(self, label: int) -> Block:
        """List rules one by one, for a reader who has to count those that are undecided."""
        signs = {label: 1, 1 - label: -1} if self.two_classes else {label: 1}
        lines = []
        for i, rule in enumerate(self._model.rules, 1):
            if self.two_classes or label in (rule.spreads or [0]):
                line = self._rule_line(rule.for_class(label, signs))
                lines.append(line._replace(text=f"{i}. {line.text}"))
        return Block(rules=lines)

    def _rule_line(self, rule: Rule) -> RuleLine:
        """State a rule by the side that gets points: "a < 1 or b < 1", not "unless both"."""
        (points,) = rule.points
        can_turn = all(test != Interval(test.column) for test in rule.conditions)
        if points.if_false and not points.if_true and can_turn:
            return RuleLine(self._wording.opposite(rule.conditions), points.if_false, 0)
        return RuleLine(self._wording.term(rule), points.if_true, points.if_false)

    @property
    def risk_table(self) -> list[tuple[int, str]]:
        """For two classes, round totals and the probability at each. For more, nothing."""
        if not self.two_classes:
            return []
        model, (_, start, block) = self._model, self.sections[0]
        lowest, highest = (start + points for points in block.extremes)
        reach = model.points_to_double_odds * math.log2(49)  # from even odds to 2% or 98%
        usual = round(reach * 2 / 3)  # most rows are about this close to the start
        lowest = max(lowest, min(math.floor(model.even_total - reach), start - usual))
        highest = min(highest, max(math.ceil(model.even_total + reach), start + usual))
        for step in (digit * 10**power for power in count() for digit in (1, 2, 5)):
            shown = range(lowest // step * step, highest + step, step)
            # Steps of about one doubling, or finer if the totals span only a few.
            if len(shown) <= (MAX_TOTALS if 1.6 * step > model.points_to_double_odds else 13):
                break
        totals = np.zeros((2, len(shown)), np.int64)
        totals[model.points_for] = shown
        chances = model.probabilities(totals)[:, model.points_for]
        return list(zip(shown, map(percent, chances), strict=True))

    @property
    def decision(self) -> str:
        """How totals decide the class. Where that takes the costs, their own text says how."""
        model = self._model
        if model.costs and (model.undecided_step or not self.two_classes):
            return ""
        if not self.two_classes:
            return "Predict the class with the highest total; in a tie, the one listed first."
        ranges = model.decision_ranges()
        names = dict(enumerate(self._classes)) | {REJECTED: "no class"}
        if len(ranges) == 1:
            return f"Predict {names[ranges[0][1]]} whatever the total."
        ends = [end for end, _ in ranges if end is not None]
        parts = [f"{names[ranges[-1][1]]} at a total of {ends[-1] + 1} or more"]
        if len(ranges) == 3:
            parts.append(f"{names[ranges[1][1]]} from {ends[0] + 1} to {ends[1]}")
        parts.append(f"{names[ranges[0][1]]} at {ends[0]} or less")
        return f"Predict {'; '.join(parts)}."

    @property
    def odds(self) -> str:
        """The exact relation of totals to probabilities."""
        model = self._model
        points = f"{number(model.points_to_double_odds)} points"
        if self.two_classes:
            text = f"The odds are even at a total of {number(model.even_total)}"
            text += f", and double with each {points}."
        else:
            text = f"The odds of one class against another double with each {points} of lead."
        if model.undecided_step:
            change = f"{'more' if model.undecided_step > 0 else 'fewer'} for each undecided rule"
            text += f" It takes {number(abs(model.undecided_step))} {change}."
        return text

    @property
    def notes(self) -> list[str]:
        """What a reader needs for cells that are missing or unusual."""
        model = self._model
        blocks = [block for section in self.sections for block in section.block.walk()]
        entries = [entry for block in blocks for entry in block.entries if entry.lines]
        effects = [entry.effect for entry in entries]
        exception = any(effect.blank or effect.absent for effect in effects)
        notes = [f"A missing value adds 0{', unless a line says otherwise' * exception}."]
        if model.scored_blanks:
            notes.append("Blank means an empty cell. A column that is left out is not blank.")
        if rules := [rule for block in blocks for rule in block.rules]:
            either = ', and one true part an "or" rule' * any(" or " in r.text for r in rules)
            notes.append(
                f'One false part settles an "and" rule{either}. '
                "A rule that missing values leave undecided adds 0."
            )
        notes += [*self._code_notes(effects), *self._number_notes(effects)]
        return notes + self._category_notes(entries) + self._idle_notes()

    @property
    def _columns(self) -> list[Column]:
        return [self._model.column(name) for name in self._model.scoring_columns]

    def _code_notes(self, effects: Sequence[Effect]) -> list[str]:
        model = self._model
        codes = {c.name: model.special_values.get(c.name, ()) for c in self._columns}
        if not any(codes.values()):
            return []
        for effect in effects:
            if len(effect.codes) == len(codes[effect.column.name]):
                codes[effect.column.name] = ()
        unlisted = _alike({name: values for name, values in codes.items() if values})
        return [
            "A code adds the points of its own line. Everywhere else it counts as missing.",
            *(f"Codes in {names}: {', '.join(map(number, found))}." for found, names in unlisted),
        ]

    def _number_notes(self, effects: Sequence[Effect]) -> list[str]:
        wording, notes = self._wording, []
        units = {c.name: self._model.schema.read_spec.units.get(c.name) for c in self._columns}
        for unit, names in _alike({name: unit for name, unit in units.items() if unit}):
            stated = "fractions, 0.45 for 45%," if unit == "%" else quote(unit)
            notes.append(f"Numbers are {stated} in {names}.")
        ranged = (e.column.name for e in effects if len(e.cuts) > 1)
        for _, names in _alike({name: None for name in ranged if name in wording.whole}):
            notes.append(f"Round down to a whole number in {names}.")
        for cut, names in _alike(wording.binary):
            notes.append(f"In {names}, a number below {number(cut)} counts as 0, any other as 1.")
        return notes

    def _idle_notes(self) -> list[str]:
        """Name the rules that do nothing, as those that the user gave to `fit` can."""
        scoring: dict[str, bool] = {}  # by text, so that a rule for several classes is named once
        never_true: dict[str, None] = {}
        for term in self._model.terms:
            if isinstance(term, Rule) and isinstance(term.conditions[0], Special):
                continue
            text = self._wording.term(term)
            text += f", if {quote(term.if_missing)} is missing" if term.if_missing else ""
            if isinstance(term, Rule) and not term.share:
                never_true[text] = None
            else:
                scoring[text] = scoring.get(text, False) or term.has_points
        lists = {
            "Rules that were never true in training": [*never_true],
            "Rules that earned no points": [text for text in scoring if not scoring[text]],
        }
        return [f"{what}: {'; '.join(texts)}." for what, texts in lists.items() if texts]

    def _category_notes(self, entries: Sequence[Entry]) -> list[str]:
        columns = self._columns
        if all(column.numeric for column in columns):
            return []
        notes = ["A category that was not seen in training counts as missing."]
        spelled_out = {
            entry.effect.column.name
            for entry in entries
            if not {ANY_OTHER, ANY_VALUE} & {line.values for line in entry.lines}
            and (len(entry.effect.points) <= 2 or not entry.effect.column.ordered)
        }
        unlisted = [c for c in columns if c.categories and c.name not in spelled_out]
        for (categories, ordered), names in _alike(
            {c.name: (c.categories, c.ordered) for c in unlisted}
        ):
            seen = (" < " if ordered else ", ").join(map(category, categories or ()))
            if categories and len(categories) > MAX_LISTED:
                seen = f"{len(categories):,} categories, which the model file lists"
            notes.append(f"Seen in {names}: {seen}.")
        return notes


def percent(probability: float) -> str:
    """Round a probability for reading, with more digits near 0 and 1."""
    tail = min(probability, 1 - probability)
    if tail < 0.00005:
        return "<0.01%" if probability < 0.5 else ">99.99%"
    return f"{probability:.{0 if tail >= 0.0195 else 1 if tail >= 0.001 else 2}%}"


def _spread(term: Term) -> float:
    return sum(map(abs, term.spreads.values()))


def _alike(by_column: Mapping[str, Shared]) -> list[tuple[Shared, str]]:
    """Gather the columns that have the same thing to be said of them."""
    groups = defaultdict[Shared, list[str]](list)
    for name, shared in by_column.items():
        groups[shared].append(quote(name))
    return [(shared, ", ".join(names)) for shared, names in groups.items()]
