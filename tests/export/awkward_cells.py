"""Random scorecards with every kind of term, and awkward rows of every column type for them."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from sturdyrules.models.conditions import Blank, Interval, Missing, OneOf, Special
from sturdyrules.models.costs import Costs
from sturdyrules.models.scorecard import ClassPoints, Rule, Scorecard, Slope
from sturdyrules.tables.schema import Column, ReadSpec, Schema, Target

AWKWARD = ["x < y & z", "o'clock", 'a "b"', "naïve É", "select", "-- /*", "%s ?", "a\\", "l1\nl2"]
AWKWARD += ["(3, 4]]>"]
CLASSES = ("it's \\' <b>&", 'say "no"\n', "well")
NAN = float("nan")


class Sample(NamedTuple):
    column: Column
    kind: str  # how a database stores it
    cells: list
    cuts: tuple = ()
    dtype: str = "object"


SAMPLES = [
    Sample(
        Column('o\'clock "x" `y`'),
        "double",
        [NAN, -999, 0.1, 0.29999999999999993, 0.3, 0.1 + 0.2, 0.7, -0.5, 1e-7, 1e20, -1e20, 1 / 3],
        (0.3, 0.1 + 0.2, 0.7, -0.5, 1e-7, 1 / 3),
        "float64",
    ),
    Sample(
        Column("order"),
        "float32",
        [NAN, 0.1, 0.3, 0.69, 0.7, 0.9, 1234.567, 1234.568, 99.9],
        (0.1, 0.7, 0.9, 1234.567, 1234.568),
        "float32",
    ),
    Sample(
        Column("Order 2", float32=True),
        "double",
        [NAN, *np.float32([0.1, 0.7, 0.9, 1.3]).tolist(), 0.7],
        (0.1, 0.7, 1.3),
        "float64",
    ),
    Sample(
        Column("x < y & z"), "decimal", [None, *map(Decimal, ["0.70", "4", "-0.1"])], (0.7, -0.1)
    ),
    Sample(Column("points"), "integer", [None, -999, -7, -8, 0, 1, 2, 5], (-7, 1, 2)),
    Sample(
        Column("naïve\\"),
        "text",
        [None, "", "?", "NA", "n/a", "-999", "-999.0", "0.7", " 3 ", "-1", "2e0", ".5", "unsaid"],
        (0.7, 2, 3),
    ),
    Sample(Column("weight"), "text", [None, "?", "0.7 kg", "2kg", "3", "1 KG"], (0.7, 2)),
    Sample(Column("rate"), "text", [None, "70%", "7 %", "100%", "0%", "-10%"], (0.07, 0.7)),
    Sample(Column("年齢"), "text", [None, "1", "2.5", "several", "10-20", "?"], (1, 2.5)),
    Sample(Column("smoker"), "boolean", [None, True, False], (0.5,)),
    Sample(Column("grade"), "enum", [None, "5", "1", "3"], (2, 4)),
    Sample(
        Column("-- note\n?", tuple(AWKWARD)),
        "text",
        [None, "", "?", "new", " SELECT ", "NAÏVE É", "Naïve É", "naive e", *AWKWARD],
    ),
    Sample(
        Column("gene", ("AA", "Aa", "aa", "na", "B ", "None")),
        "text",
        [
            None,
            "AA",
            "Aa",
            "aa",
            "aA",
            "AA ",
            "NA",
            "na",
            "Na",
            "b",
            "B ",
            "None",
            "unsaid",
            "-999",
        ],
    ),
    Sample(
        Column("ward", ("04", "10", "2.5")),
        "decimal",
        [None, *map(Decimal, ["4", "10", "2.5", "7"])],
    ),
    Sample(
        Column("zone", ("0", "01", "100")), "double", [NAN, 0, 1, 100, 3, -999], dtype="float64"
    ),
    Sample(
        Column("icd", ("04", "4", "100")), "text", ["04", "4", "004", "4.0", "100.0", "1E2", "0100"]
    ),
    Sample(Column("voted", ("n", "y")), "boolean", [None, True, False]),
    Sample(Column("insured", ("No", "Yes")), "bit", [None, True, False]),
    Sample(Column("alive", ("False", "True")), "integer", [None, 0, 1, 2]),
    Sample(
        Column("band", ("low", "mid", "high"), ordered=True),
        "char",
        [None, "low", "mid", "HIGH", "top"],
    ),
]
KINDS = {sample.column.name: sample.kind for sample in SAMPLES}
SPECIAL = {"points": (-7.0, -8.0), "order": (99.9,)}
SPEC = ReadSpec(
    column_codes={sample.column.name: ("-999", "unsaid") for sample in SAMPLES},
    units={"weight": "kg", "rate": "%"},
    coerced=("年齢",),
)


def random_rows(seed, n_rows=80, samples=SAMPLES):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            s.column.name: pd.Series(
                [s.cells[i] for i in rng.integers(len(s.cells), size=n_rows)], dtype=s.dtype
            )
            for s in samples
        }
    )


def random_scorecard(seed, n_classes=2, *, format_1=False, samples=SAMPLES, **fields):
    """Make a scorecard in which each column has a rule of its own, and a blank line or a slope."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    def points():
        return int(rng.integers(-3, 4))

    def condition(sample):
        name, categories = sample.column.name, sample.column.categories
        if categories is None:
            low, high = sorted([pick(sample.cuts), pick(sample.cuts)])
            return Interval(name, *pick([(low, None), (None, high), (low, high + 1)]))
        if sample.column.ordered:
            return OneOf(name, categories[1:], ordered=True)
        values = rng.choice(categories, rng.integers(1, len(categories)), replace=False)
        return OneOf(name, tuple(values.tolist()), negated=pick([False, True]))

    def other_condition(sample):
        name = sample.column.name
        if format_1:
            return Missing(name, pick([False, True]))
        return Special(name, pick(SPECIAL[name])) if name in special and points() else Blank(name)

    def stand_in():
        return None if format_1 else pick([None, None, pick(samples).column.name])

    def rule(*conditions, if_missing=None):
        labels = rng.choice(n_classes, rng.integers(1, n_classes + 1), replace=False).tolist()
        awards = tuple(ClassPoints(label, points(), points()) for label in labels)
        return Rule(conditions, awards, 0.5, if_missing)

    names = {sample.column.name for sample in samples}
    special = {} if format_1 else {name: SPECIAL[name] for name in SPECIAL if name in names}
    rules = [rule(make(sample)) for sample in samples for make in (condition, other_condition)]
    for _ in range(8):
        makers = [pick([condition, condition, other_condition]) for _ in range(rng.integers(1, 4))]
        rules.append(rule(*(make(pick(samples)) for make in makers), if_missing=stand_in()))
    slopes = [
        Slope(
            s.column.name,
            pick([-0.5, 0, 0.1]),
            pick([0.1, 0.2, 1]),
            9,
            pick(range(n_classes)),
            points(),
            points(),
            stand_in(),
        )
        for s in samples
        if s.column.numeric and not format_1
    ]
    defaults = {
        "schema": Schema(tuple(sample.column for sample in samples), read_spec=SPEC.only(names)),
        "target": Target("class <&>", CLASSES[:n_classes]),
        "intercept": tuple(points() for _ in range(n_classes)),
        "points_to_double_odds": 7.3,
        "undecided_step": 0.4 * format_1,
    }
    model = Scorecard(
        rules=tuple(rules), slopes=tuple(slopes), special_values=special, **(defaults | fields)
    )
    model.check()
    return model


SCORECARDS = {
    "two classes": lambda seed, **more: random_scorecard(seed, **more),
    "three classes": lambda seed, **more: random_scorecard(
        seed, 3, offsets=(0.25, -1.75, 0.25), **more
    ),
    "costs": lambda seed, **more: random_scorecard(
        seed, offsets=(0.0, -2.2), costs=Costs(((0, 1), (3, 0))), **more
    ),
    "format 1 with costs": lambda seed, **more: random_scorecard(
        seed, format_1=True, costs=Costs(((0, 2), (1, 0))), **more
    ),
}


def one_rule(spec=None, classes=("no", "yes"), points=10, **fields):
    """Make a scorecard whose only rule is x >= 1.5."""
    return Scorecard(
        schema=Schema((Column("x"),), read_spec=spec or ReadSpec()),
        target=Target("y", classes),
        intercept=(0, 0),
        rules=(Rule((Interval("x", 1.5),), (ClassPoints(1, points, -points),), 0.5),),
        points_to_double_odds=10.0,
        **fields,
    )
