"""Scores a row from a scorecard's printout alone, as a person with a pencil would.

A row is a dict. A blank cell is NaN or None, and an absent column has no key.
"""

import json
import math
import re
from decimal import Decimal

import numpy as np
import pandas as pd

QUOTED = r'"(?:[^"\\]|\\.)*"'
NAME = rf'({QUOTED}|[^"]+?)'
NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"
RULE = r"(?:(\d+)\. )?(.+?)  +([-+]?\d+) if true(?:, +([-+]\d+) if false)?"
SLOPE = rf", then ([-+]\d+) for each (?:full )?{NUMBER} above {NUMBER}"
LINE = rf"(.*?)  +(\S.*?)  +([-+]?\d+)(?:{SLOPE})?"


def split(text, separator):
    pieces = re.split(rf"({QUOTED})", text)
    return "".join(p if p[:1] == '"' else p.replace(separator, "\0") for p in pieces).split("\0")


def unquote(text):
    return json.loads(text) if text.startswith('"') else text


def names(text, separator=", "):
    return list(map(unquote, split(text, separator)))


class Printout:
    def __init__(self, text):
        self.text, self.codes, self.seen, self.binary = text, {}, {}, {}
        for found in re.finditer(r"^Codes in (.*): (.*)\.$", text, re.M):
            self.codes |= dict.fromkeys(names(found[1]), tuple(map(float, found[2].split(","))))
        for found in re.finditer(rf"^In (.*), a number below {NUMBER} counts as 0", text, re.M):
            self.binary |= dict.fromkeys(names(found[1]), float(found[2]))
        found = re.search(r"^Round down to a whole number in (.*)\.$", text, re.M)
        self.whole = names(found[1]) if found else []
        for found in re.finditer(r"^Seen in (.*)\.$", text, re.M):
            columns, listed = split(found[1], ": ")
            ordered = len(split(listed, " < ")) > 1
            self.seen |= dict.fromkeys(names(columns), names(listed, " < " if ordered else ", "))
        self._read_points(re.split(r"^(?:Total |Predict |The odds )", text, flags=re.M)[0])

    def _read_points(self, text):
        self.starts, self.offsets, self.entries, self.rules = {}, {}, {}, []
        heading = (
            rf"(?:Scorecard for .* = |Class ){NAME}\. Start at (-?\d+)(?:, and add {NUMBER})?.*"
        )
        for line in filter(None, text.splitlines()):
            if found := re.fullmatch(heading, line):
                label = unquote(found[1])
                self.starts[label], self.offsets[label] = int(found[2]), float(found[3] or 0)
            elif found := re.fullmatch(rf" *If {NAME} is missing:", line):
                replaced = unquote(found[1])
            elif found := re.fullmatch(RULE, line.strip()):
                switch = replaced if line[0] == " " else None
                self.rules.append((label, switch, *found.groups("0")))
            elif found := re.fullmatch(LINE, re.sub(r"^    (?=\S)", "\1", line)):
                if name := found[1]:
                    key = label, replaced if name[0] == "\1" else None, unquote(name.lstrip("\1"))
                self.entries.setdefault(key, []).append(found.groups()[1:])
            else:
                assert line.endswith("Add up the points of each class."), line
        for (_, _, column), lines in self.entries.items():
            words = [line[0] for line in lines if line[0] not in ("blank", "missing")]
            codes = [float(word[5:]) for word in words if re.fullmatch(f"code {NUMBER}", word)]
            self.codes[column] = (*self.codes.get(column, ()), *codes)
            if column not in self.seen and not re.match("below|=|code|any value", words[0]):
                self.seen[column] = [name for word in words for name in names(word)]

    def cell(self, row, column):
        """Return the value, or None if it is missing."""
        value = row.get(column)
        if pd.isna(value) or (column in self.seen and str(value) not in self.seen[column]):
            return None
        if column in self.binary:
            return int(value >= self.binary[column])
        if column in self.whole:
            return math.floor(value)
        return str(value) if column in self.seen else value

    def measured(self, row, column):
        value = self.cell(row, column)
        return None if value in self.codes.get(column, ()) else value

    def truth(self, text, row):
        for word, decisive in (" or ", True), (" and ", False):
            if len(parts := split(text, word)) > 1:
                parts = [self.truth(part, row) for part in parts]
                return decisive if decisive in parts else None if None in parts else not decisive
        if found := re.fullmatch(rf"{NUMBER} <= {NAME} < {NUMBER}", text):
            return self.truth(f"{found[2]} >= {found[1]} and {found[2]} < {found[3]}", row)
        name, sign, rest = re.fullmatch(rf"{NAME} (<=?|>=|!?=|not in|in|is) (.+)", text).groups()
        column = unquote(name)
        value = self.cell(row, column)
        if rest in ("missing", "present") and sign == "is":
            return (value is None) == (rest == "missing")
        if rest in ("blank", "filled in") and sign == "is":
            blank = column in row and bool(pd.isna(row[column]))
            return None if value is None and not blank else blank == (rest == "blank")
        if sign == "is":
            is_code = value == float(rest.split()[-1])
            return None if value is None else bool(is_code) != rest.startswith("not")
        if (value := self.measured(row, column)) is None:
            return None
        if sign in ("=", "!=", "in", "not in"):
            among = str(value) in names(rest[1:-1] if "in" in sign else rest)
            return among == (sign in ("=", "in"))
        if order := self.seen.get(column):
            value, rest = order.index(value), order.index(unquote(rest))
        return bool(
            {"<": value < float(rest), "<=": value <= float(rest), ">=": value >= float(rest)}[sign]
        )

    def entry_points(self, column, lines, row):
        value, points = self.cell(row, column), {line[0]: int(line[1]) for line in lines}
        if value is None:
            blank = column in row and pd.isna(row[column]) and "blank" in points
            return points["blank"] if blank else points.get("missing", 0)
        if value in self.codes.get(column, ()):
            return points.get(f"code {value:g}", points.get("missing", 0))
        for words, start, rise, step, low in lines:
            if self.covers(column, words, value):
                steps = (Decimal(str(value)) - Decimal(low)) // Decimal(step) if rise else 0
                return int(start) + int(rise or 0) * int(steps)
        raise AssertionError(f"no line of {column} covers {value}")

    def covers(self, column, words, value):
        if words in ("any value", "any other", "blank", "missing"):
            return words.startswith("any")
        if order := self.seen.get(column):
            if len(split(words, " to ")) == 2:
                ends = names(words, " to ")
                return order.index(ends[0]) <= order.index(value) <= order.index(ends[1])
            return value in names(words)
        if words.startswith("="):
            return value == int(words[2:])
        if found := re.fullmatch(rf"{NUMBER} to {NUMBER}", words):
            return float(found[1]) <= value <= float(found[2])
        found = re.fullmatch(rf"(?:{NUMBER} (?:to |or more))?(?:below {NUMBER})?", words)
        return found and float(found[1] or "-inf") <= value < float(found[2] or "inf")

    def score(self, row):
        """Return the total and the probability of each class that has points."""
        totals, undecided = dict(self.starts), set()
        for (label, switch, column), lines in self.entries.items():
            if switch is None or self.measured(row, switch) is None:
                totals[label] += self.entry_points(column, lines, row)
        for label, switch, number, text, if_true, if_false in self.rules:
            if switch is None or self.measured(row, switch) is None:
                truth = self.truth(text, row)
                totals[label] += int({True: if_true, False: if_false, None: 0}[truth])
                undecided |= {number} if truth is None else set()
        scale = float(re.search(rf"double with each {NUMBER} points", self.text)[1])
        if found := re.search(rf"It takes {NUMBER} (more|fewer) for each undecided", self.text):
            scale += float(found[1]) * (1 if found[2] == "more" else -1) * len(undecided)
        scores = [totals[label] + self.offsets[label] for label in totals]
        if found := re.search(rf"odds are even at a total of {NUMBER},", self.text):
            scores.append(float(found[1]))
        odds = 2 ** ((np.array(scores) - max(scores)) / scale)
        return totals, dict(zip(totals, odds / odds.sum(), strict=False))

    def decide(self, totals):
        """Return the class, None for no class, or ... where the costs have to be worked out."""
        found = re.search(r"^Predict (.*)\.$", self.text, re.M)
        if not found:
            return ...
        if len(totals) > 1:
            return max(totals, key=lambda label: totals[label] + self.offsets[label])
        (total,) = totals.values()
        ranges = (
            r"(?:at a total of|from) (-?\d+) (?:or more|to (-?\d+))|at (-?\d+) or less|whatever.*"
        )
        for part in split(found[1], "; "):
            label, low, high, highest = re.fullmatch(rf"{NAME} (?:{ranges})", part).groups()
            if float(low or "-inf") <= total <= float(high or highest or "inf"):
                return None if label == "no class" else unquote(label)
        raise AssertionError(f"no range holds {total}")
