"""Random scorecards with every kind of term and awkward names, and rows to score with them."""

import numpy as np
import pandas as pd

from sturdyrules import SturdyRulesClassifier
from sturdyrules.models.conditions import Blank, Interval, Missing, OneOf, Special
from sturdyrules.models.costs import Costs
from sturdyrules.models.scorecard import ClassPoints, Rule, Scorecard, Slope
from sturdyrules.tables.schema import Column, Schema, Target

SCRIPT = '</script><img src=x onerror="document.title=1">'
CODES = {"months": (-7.0, -8.0)}
NUMBERS = {  # the cuts and cells of each numeric column
    "age": [20, 30, 33, 35, 40, 42.5, 45, 50, 60, 75],
    "=dose, in $ and µg": [-0.2, 0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.7, 1.1],
    "months": [-8, -7, 0, 6, 12, 13, 24, 48],
    "male": [0, 1],
}
GRIDS = {"age": (30.0, 5.0, 6), "=dose, in $ and µg": (0.0, 0.1, 7), "months": (0.0, 6.0, 4)}
SCHEMA = Schema(
    (
        *(Column(name, binary=name == "male") for name in NUMBERS),
        Column("unused"),
        Column(SCRIPT, ("blank", "a, b", 'say "or"', "__proto__")),
        Column("grade", ("none", "mild", "mild to bad", "bad", "worst"), ordered=True),
        Column("job", tuple("abcdefghijkl")),
    )
)
USED = [column for column in SCHEMA.columns if column.name != "unused"]
CLASSES = ("<b>no</b>", "yes", "-maybe")


def random_scorecard(seed, n_classes=2, n_rules=14, *, costs=False, format_1=False):
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    def points():
        return int(rng.integers(-9, 10)) * int(rng.random() < 0.8)

    def condition(column):
        name, kind = column.name, rng.random()
        if kind < 0.2:
            return Missing(name, kind < 0.1) if format_1 or kind < 0.03 else Blank(name)
        if name in CODES and kind < 0.5 and not format_1:
            return Special(name, pick(CODES[name]))
        if column.ordered:
            cut = rng.integers(1, len(column.categories))
            return OneOf(
                name, pick([column.categories[:cut], column.categories[cut:]]), False, True
            )
        if column.categories:
            values = rng.choice(column.categories, rng.integers(1, 4), replace=False).tolist()
            return OneOf(name, tuple(values), negated=kind > 0.7)
        if column.binary:
            return pick([Interval(name, low=1.0), Interval(name, high=1.0)])
        low, high = sorted(rng.choice(NUMBERS[name], 2, replace=False).astype(float).tolist())
        return pick([Interval(name, low=low), Interval(name, high=high), Interval(name, low, high)])

    def stands_in_for(names):
        others = [column.name for column in USED if column.name not in names]
        return pick(others) if rng.random() < 0.25 and not format_1 else None

    scored = pick([[0], [1], [1], [0, 1]]) if n_classes == 2 else list(range(n_classes))
    rules = []
    for _ in range(n_rules):
        size = pick([1, 1, 1, 2, 2, 3])
        body = tuple(condition(USED[j]) for j in rng.choice(len(USED), size, replace=False))
        labels = sorted({pick(scored), pick(scored)})
        given = tuple(ClassPoints(label, points(), points()) for label in labels)
        names = [test.column for test in body]
        rules.append(Rule(body, given, round(rng.random(), 3), stands_in_for(names)))
    slopes = tuple(
        Slope(name, *grid, pick(scored), points(), pick([-2, -1, 1]), stands_in_for([name]))
        for name, grid in GRIDS.items()
        if not format_1
    )
    matrix = (1 - np.eye(n_classes)) * rng.choice([1.1, 2.3, 7.7], (n_classes, n_classes))
    model = Scorecard(
        schema=SCHEMA,
        target=Target("outcome", CLASSES[:n_classes]),
        costs=Costs(tuple(map(tuple, matrix.tolist())), pick([None, 0.45])) if costs else None,
        intercept=tuple(points() * (label in scored) for label in range(n_classes)),
        rules=tuple(rules),
        slopes=slopes,
        points_to_double_odds=pick([4.0, 6.3]),
        offsets=pick([(), tuple(rng.normal(0, 3, n_classes).round(1).tolist())]),
        special_values={} if format_1 else CODES,
        undecided_step=pick([0.31, -0.12]) if format_1 else 0,
    )
    model.check()
    return model


def random_rows(seed, n_rows=80, missing=0.25):
    rng = np.random.default_rng(seed)
    cells = {
        c.name: rng.choice(c.categories or NUMBERS.get(c.name, [0]), n_rows) for c in SCHEMA.columns
    }
    frame = pd.DataFrame(cells)
    return frame.mask(rng.random(frame.shape) < missing)


def estimator_of(model):
    return SturdyRulesClassifier()._adopt(model)


# Keyword arguments of random_scorecard, which between them cover every layout.
KINDS = [
    {"seed": seed, "n_classes": n_classes, "costs": seed % 3 == 1, "format_1": seed % 4 == 3}
    for seed in range(8)
    for n_classes in (2, 3)
]
