import numpy as np
import pandas as pd
import pytest

from sturdyrules.models.conditions import Interval, Missing, OneOf
from sturdyrules.models.matching import Matcher, unpack
from sturdyrules.models.rule_list import Rule, RuleList, merge
from sturdyrules.tables.frames import to_examples

CONDITIONS = {
    Interval("x", 0.0, 2.0): lambda x, c: None if np.isnan(x) else 0 <= x < 2,
    Interval("x", high=1.0): lambda x, c: None if np.isnan(x) else x < 1,
    Interval("x", low=-1.0): lambda x, c: None if np.isnan(x) else x >= -1,
    OneOf("c", ("a", "c")): lambda x, c: c and c in "ac",
    OneOf("c", ("b",), negated=True): lambda x, c: c and c != "b",
    Missing("x"): lambda x, c: bool(np.isnan(x)),
    Missing("c", missing=False): lambda x, c: c is not None,
}


@pytest.mark.parametrize("n", [30, 64, 200, 9000])
def test_bitsets_agree_with_three_valued_logic(n):
    rng = np.random.default_rng(n)
    x = rng.choice([-2, -1, 0, 1, 2, np.nan], n)
    c = rng.choice(np.array(["a", "b", "c", None]), n)
    rows = to_examples(pd.DataFrame({"x": x, "c": c}), pd.Series(rng.integers(0, 3, n)))
    pool = np.array(list(CONDITIONS))
    bodies = [tuple(rng.choice(pool, size, replace=False)) for size in [0, *[1, 2, 3] * 4]]
    truths = [
        [[CONDITIONS[t](*row) for t in body] for row in zip(x, c, strict=True)] for body in bodies
    ]
    holds = np.array([[all(row) for row in rule] for rule in truths])
    fails = np.array([[False in row for row in rule] for rule in truths])

    matcher = Matcher(rows.schema, bodies)
    np.testing.assert_array_equal(unpack(matcher.match(rows).holds, n), holds)
    np.testing.assert_array_equal(unpack(matcher.match(rows).fails, n), fails)
    np.testing.assert_array_equal(matcher.class_counts(rows), holds @ np.eye(3)[rows.labels])


def test_conditions_print_unambiguously():
    assert str(Interval("age", 20.0, 40.5)) == "20 <= age < 40.5"
    assert (
        str(OneOf("job title", ("cook", "a, b"), negated=True)) == 'job title not in {cook, "a, b"}'
    )
    assert str(OneOf("salt and pepper", ("<0",))) == '"salt and pepper" = "<0"'
    assert str(OneOf("x", ("two\nlines\x1b",))) == r'x = "two\nlines\u001b"'


A, B, C = (OneOf(name, ("y",)) for name in "abc")


def rows_of(*texts):
    frame = pd.DataFrame([list(text[:3]) for text in texts], columns=list("abc"))
    return to_examples(frame.replace("?", None), pd.Series([text[3] for text in texts]))


def test_merge_drops_duplicates_settles_conflicts_and_rescores():
    rows = rows_of("yynP", "yynQ", "yynQ", "ynyP", "nnyP")
    first = [Rule((A, B), 0, 1, 1, 0), Rule((C,), 0, 1, 1, 0)]
    second = [Rule((B, A), 1, 1, 1, 1), Rule((C,), 0, 1, 1, 1)]
    merged = merge([first, second], rows, "ordered")
    assert merged.rules == (Rule((C,), 0, 2, 2, 0), Rule((B, A), 1, 2, 3, 1))


@pytest.mark.parametrize(
    ("strategy", "counts", "expected"),
    [
        ("ordered", [(9, 10), (6, 10), (5, 10)], "P"),
        ("unordered", [(9, 10), (6, 10), (5, 10)], "Q"),  # 0.6 + 0.5 beats 0.9
        ("unordered", [(30, 100), (2, 10), (1, 10)], "P"),  # a tie, though 0.2 + 0.1 > 0.3
        ("unordered", [(3, 10), (2, 10), (10, 100)], "Q"),
        ("ordered", [(3, 10), (2, 10), (1, 10)], "P"),  # mostly wrong, but it comes first
    ],
)
def test_voting_by_hand(strategy, counts, expected):
    rows = rows_of("yyyP", "n?nQ")
    rules = tuple(
        Rule((t,), label, *n) for t, label, n in zip((A, B, C), (0, 1, 1), counts, strict=True)
    )
    model = RuleList(
        schema=rows.schema,
        target=rows.target,
        rules=rules,
        strategy=strategy,
        class_counts=(1, 3),
        n_clusters=1,
    )
    _, matched, choices = model.predict(rows)
    assert model.labels(choices).tolist() == [expected, "Q"]
    assert matched.tolist() == [True, False]
    assert model.explain(rows)["rules"][1].startswith("no rule matches")


def test_a_threshold_is_printed_exactly_and_if_possible_without_an_exponent():
    printed = [str(Interval("x", low)) for low in (70.0, -2e-5, 0.1 + 0.2, 1e-30)]
    assert printed == ["x >= 70", "x >= -0.00002", "x >= 0.30000000000000004", "x >= 1e-30"]
