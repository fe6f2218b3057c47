import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sturdyrules import InputError, ProDTUClassifier, load
from sturdyrules.learners.prodtu import builder, growing
from sturdyrules.models.conditions import Interval
from sturdyrules.models.tree import Node, Tree
from sturdyrules.study.papers import prodtu
from sturdyrules.tables.table import Column, Schema, Target
from sturdyrules.tables.uncertain import averaged

DATA = Path(__file__).parents[2] / "data"
RAW = {"confidence": None, "smoothing": 0}

# x < 2: (x < 1: a, else b); x >= 2: (red: c, blue: d). Each leaf is named by its class.
LEAVES = [Node(weight, tuple(np.eye(4)[i].tolist())) for i, weight in enumerate([1, 3, 4, 12])]
TREE = Tree(
    schema=Schema((Column("x"), Column("colour", ("red", "blue", "tan")))),
    target=Target("leaf", tuple("abcd")),
    nodes=(
        Node(column="x", cut=2.0),
        Node(column="x", cut=1.0),
        Node(column="colour", values=("red", "blue")),
        *LEAVES,
    ),
    margins={},
)


@pytest.mark.parametrize(
    ("x", "colour", "expected"),
    [
        (1, "red", [0, 1, 0, 0]),
        # Half goes left, and of the [0, 2) that remains, half is below 1. Untruncated: a quarter.
        ("[0..4]", "red", [0.25, 0.25, 0.5, 0]),
        ("[0 1.5 1.5 2]", "[red=0.2 blue=0.8]", [0.25, 0.5, 0.05, 0.2]),
        (None, "blue", [0.05, 0.15, 0, 0.8]),
        (3, None, [0, 0, 0.25, 0.75]),
        (3, "tan", [0, 0, 0.25, 0.75]),
        (3, "[red=0.2 unheard of=0.8]", [0, 0, 0.4, 0.6]),
    ],
)
def test_descent_by_hand(x, colour, expected):
    table = TREE.encode(pd.DataFrame({"x": [x], "colour": [colour]}))
    np.testing.assert_allclose(TREE.predict(table).probabilities, [expected])


def test_tree_prints_lists_and_explains():
    TREE.check()
    assert TREE.describe().endswith(
        "x < 2\n"
        "|   x < 1: a (1; a 100.0%)\n"
        "|   x >= 1: b (3; b 100.0%)\n"
        "x >= 2\n"
        "|   colour = red: c (4; c 100.0%)\n"
        "|   colour = blue: d (12; d 100.0%)"
    )
    assert TREE.rules_frame()["conditions"][1] == "1 <= x < 2"
    table = TREE.encode(pd.DataFrame({"x": ["[1..5]"], "colour": ["red"]}))
    assert TREE.explain(table)["rules"][0] == (
        "75.0% rule 3: if x >= 2 and colour = red then c; 25.0% rule 2: if 1 <= x < 2 then b"
    )


def test_fractional_split_with_truncation_by_hand():
    # The "mid" rows lie evenly over [0, 4]: a quarter below 1, a quarter up to 2, half above.
    X = pd.DataFrame({"x": ["[0..1]"] * 40 + ["[1..2]"] * 40 + ["[2..4]"] * 80 + ["[0..4]"] * 8})
    y = ["a"] * 40 + ["b"] * 40 + ["c"] * 80 + ["mid"] * 8
    model = ProDTUClassifier(**RAW).fit(X, y)
    assert model.rules_["conditions"].tolist() == ["x < 1", "1 <= x < 2", "x >= 2"]
    np.testing.assert_allclose(model.rules_["coverage"], [42, 42, 84])
    np.testing.assert_allclose(model.rules_["accuracy"], 40 / 42)


def test_uncertain_and_unknown_categories_by_hand():
    X = pd.DataFrame({"c": ["u"] * 5 + ["v"] * 2 + ["[u=0.25 v=0.75]"] * 4 + [None]})
    rules = ProDTUClassifier(**RAW).fit(X, list("aaaaabbbbbba")).rules_
    # Known weight: u has 5 a and 1 b, v has 5 b. The unknown "a" goes 6/11 and 5/11.
    np.testing.assert_allclose(rules["coverage"], [6 + 6 / 11, 5 + 5 / 11])
    np.testing.assert_allclose(rules["accuracy"], [1 - 11 / 72, 55 / 60])


def test_weather_gives_quinlans_tree():
    days = "shhw- shhs- ohhw+ rmhw+ rcnw+ rcns- ocns+ smhw- scnw+ rmnw+ smns+ omhs+ ohnw+ rmhs-"
    X = pd.DataFrame(map(list, days.split()), columns=["outlook", "heat", "humid", "wind", "play"])
    model = ProDTUClassifier().fit(X.drop(columns="play"), X["play"])
    assert model.rules_[["conditions", "class", "coverage"]].to_numpy().tolist() == [
        ["outlook = o", "+", 4],
        ["outlook = r and wind = s", "-", 2],
        ["outlook = r and wind = w", "+", 3],
        ["outlook = s and humid = h", "-", 3],
        ["outlook = s and humid = n", "+", 2],
    ]
    # Overcast: 4 of 4, and one more row shared 9 to 5 as the root is.
    assert model.rules_["accuracy"][0] == pytest.approx((4 + 9 / 14) / 5)


def test_pruning_as_in_quinlans_example():
    leaves = np.array([[6.0, 0], [9, 0], [0, 1]])
    limits = builder.pessimistic_errors(leaves, 0.25) / leaves.sum(axis=1)
    np.testing.assert_allclose(limits, [0.206, 0.143, 0.750], atol=5e-4)
    X, y = pd.DataFrame({"vote": list("n" * 6 + "y" * 9 + "u")}), ["d"] * 15 + ["r"]
    assert len(ProDTUClassifier(confidence=None).fit(X, y).rules_) == 3
    assert len(ProDTUClassifier().fit(X, y).rules_) == 1


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 26, 128, 129, 300, 1000, 5003])
def test_compiled_sum_is_numpys_to_the_last_bit(size):
    values = np.random.default_rng(size).lognormal(sigma=3, size=size)
    assert growing._pairwise_sum(values) == values.sum()


def rough_rows(seed, n=120):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(0, 8, (3, n))
    y = ((a > 3).astype(int) + (b > 2) + (c < 2) + (rng.random(n) < 0.2)) % 3
    sure = rng.choice([1, 0.8, 0.6], n)
    cells = {
        "a": [pd.Interval(x, x + w) for x, w in zip(a, rng.integers(1, 4, n), strict=True)],
        "b": [[x, x + 1, x + 1] if x % 2 else x for x in b.tolist()],
        "c": [{"pqrs"[x // 2]: p, "t": 1 - p} for x, p in zip(c, sure, strict=True)],
    }
    return pd.DataFrame(cells, dtype=object).mask(rng.random((n, 3)) < 0.1), y


def chance(cell, test):
    """The probability that a cell meets a test, or NaN if it is unknown."""
    if not isinstance(cell, pd.Interval | list | dict) and pd.isna(cell):
        return np.nan
    if not isinstance(test, Interval):
        return cell.get(test.values[0], 0)
    low, high = -1 if test.low is None else test.low, 99 if test.high is None else test.high
    if isinstance(cell, pd.Interval):
        return max(0, min(high, cell.right) - max(low, cell.left)) / cell.length
    return np.mean([low <= x < high for x in np.atleast_1d(cell)])


@pytest.mark.parametrize("seed", range(5))
def test_first_split_agrees_with_its_naive_twin(seed):
    X, y = rough_rows(seed)
    cuts = {"a": np.arange(0, 11, 0.5), "b": range(10)}

    def rate(name, chances):
        """Return the gain and the split information, both times the number of rows."""
        chances = np.array(chances)
        counts = np.nan_to_num(chances) @ np.eye(3)[y]
        sizes = counts.sum(axis=1)
        before = stats.entropy(counts.sum(axis=0))
        gain = sizes.sum() * before - sizes @ stats.entropy(counts, axis=1)
        spent = len(y) * stats.entropy([*sizes, X[name].isna().sum()])
        return gain, spent

    fan = [[np.nan if pd.isna(c) else c.get(v, 0) for c in X["c"]] for v in "pqrst"]
    options = [(*rate("c", fan), "c", None)]
    for name in "ab":
        below = {
            t: np.array([chance(c, Interval(name, None, t)) for c in X[name]]) for t in cuts[name]
        }
        least = 0.1 * X[name].notna().sum() / 3
        fair = {t: p for t, p in below.items() if min(np.nansum(p), np.nansum(1 - p)) >= least}
        distinct = {round(np.nansum(p), 9): p for p in fair.values()}.values()
        gain, spent, size = max((*rate(name, [p, 1 - p]), np.nansum(p)) for p in distinct)
        options.append((gain - math.log(len(distinct)), spent, name, size / X[name].notna().sum()))
    useful = [option for option in options if option[0] > 0]
    good = [option for option in useful if option[0] >= np.mean([o[0] for o in useful])]
    *_, name, share_below = max(good, key=lambda option: option[0] / option[1])

    tree = ProDTUClassifier(**RAW).fit(X, y).model_
    assert tree.nodes[0].column == name
    assert name == "c" or tree.weights[1] / len(y) == pytest.approx(share_below, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_training_and_prediction_agree_with_a_naive_descent(seed):
    X, y = rough_rows(seed)
    learner = ProDTUClassifier(**RAW, min_leaf=4).fit(X, y)
    tree = learner.model_

    def descend(row, at):
        children = tree.children(at)
        if not children:
            return np.eye(len(tree.nodes))[at]
        name = tree.nodes[at].column
        tests = [tree._paths[child][name] for child in children]
        parts = np.array([chance(row[name], test) for test in tests])
        shares = tree.weights[children] / tree.weights[at]
        if np.isnan(parts).any():
            parts = shares
        elif name == "c":
            parts = parts + (1 - parts.sum()) * shares
        pairs = zip(children, parts / parts.sum(), strict=True)
        return sum(part * descend(row, child) for child, part in pairs if part > 0)

    reach = np.array([descend(row, 0) for row in X.to_dict("records")])[:, tree.leaves]
    shares = np.array([tree.nodes[leaf].shares for leaf in tree.leaves])
    assert len(shares) > 5
    np.testing.assert_allclose(learner.predict_proba(X), reach @ shares, atol=1e-9)
    counts = shares * tree.weights[tree.leaves, None]
    np.testing.assert_allclose(counts, reach.T @ np.eye(3)[y], atol=0.01)


def test_zero_uncertainty_gives_the_averaging_tree():
    X = pd.read_csv(DATA / "glass.csv")
    y = X.pop("class")
    written = X.assign(
        Mg=[f"[{x}..{x}]" for x in X["Mg"]],
        Al=[f"[{x}+-0]" for x in X["Al"]],
        Ba=[[x, x] for x in X["Ba"]],
    )
    plain = ProDTUClassifier().fit(averaged(written), y)
    assert {"Mg", "Al", "Ba"} <= {node.column for node in plain.model_.nodes}
    assert ProDTUClassifier(errors={"Na": 0}).fit(written, y).model_ == plain.model_


def test_errors_and_gen_are_cells_with_a_margin(tmp_path):
    x = np.arange(21.0)
    X, y = pd.DataFrame({"x": x}), x > 8
    written = pd.DataFrame({"x": [f"[{value}±2]" for value in x]})
    expected = ProDTUClassifier().fit(written, y).predict_proba(written)
    assert len(np.unique(expected[:, 0].round(6))) > 3
    for learner in (ProDTUClassifier(errors={"x": 2}, w=1), ProDTUClassifier(w=0.2)):
        learner.fit(X, y).save(tmp_path / "model.json")
        np.testing.assert_allclose(load(tmp_path / "model.json").predict_proba(X), expected)


def test_rounding_a_large_table_barely_moves_it(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=6000)})
    y = X["x"] + rng.normal(size=6000) > 0
    rounded = ProDTUClassifier(w=0.2).fit(X, y).predict_proba(X)
    monkeypatch.setattr(builder, "MANY_ROWS", math.inf)
    assert np.abs(ProDTUClassifier(w=0.2).fit(X, y).predict_proba(X) - rounded).mean() < 0.01


def test_auto_w_is_zero_only_where_values_are_sharp():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)))
    assert ProDTUClassifier(w="auto").fit(X.round(1), X[0].round(1) > 0).w_ == 0
    assert ProDTUClassifier(w="auto").fit(X, X.sum(axis=1) + rng.normal(size=400) > 0).w_ >= 0.1


def test_a_column_of_names_is_not_split_on(clinic):
    X, y = clinic
    named = X.assign(name=[f"p{i}" for i in range(len(X))])
    assert (
        not ProDTUClassifier().fit(named, y).rules_["conditions"].str.contains("name|always").any()
    )


def test_extreme_numbers_are_safe():
    X = pd.DataFrame({"x": [-1.7e308, -1e300, 0, 5e-324, 1e300, 1.7e308] * 5})
    y = [0, 0, 0, 1, 1, 1] * 5
    assert ProDTUClassifier().fit(X, y).score(X, y) == 1
    assert np.isfinite(ProDTUClassifier(w=1).fit(X, y).predict_proba(X)).all()


def test_paper_table_is_reproduced(tmp_path, monkeypatch):
    monkeypatch.setattr(prodtu, "N_REPEATS", 1)
    scores, table, sweep = (tmp_path / f"{name}.csv" for name in ("scores", "table", "sweep"))
    prodtu.run(DATA / "iris.csv", "iris", scores)
    assert "96.00" in prodtu.collect([scores], table, sweep)
    iris = pd.read_csv(table, index_col=0).loc["iris"]
    assert iris["prodtu"] == pytest.approx(iris["published_prodtu"], abs=2.5)
    assert iris["averaging"] == pd.read_csv(sweep, index_col=0).loc["iris", "0.0"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"errors": {"levle": 1}}, 'Did you mean "level"'),
        ({"errors": {"colour": 1}}, "not a column of numbers"),
        ({"errors": {"level": -1}}, 'error of "level"'),
        ({"errors": 0.5}, "errors must look like"),
        ({"w": "best"}, "w must be"),
        ({"confidence": 0}, "confidence must be"),
    ],
)
def test_bad_setting_is_named(setting, cause, clinic):
    with pytest.raises(InputError, match=cause):
        ProDTUClassifier(**setting).fit(*clinic)


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model["nodes"].pop(),
        lambda model: model["nodes"].reverse(),
        lambda model: model["nodes"][0].update(column="colour"),
        lambda model: model["nodes"][0].update(values=["red"]),
        lambda model: model["nodes"][-1].update(weight=0),
        lambda model: model["nodes"][-1].update(shares=[0, 0, 0]),
        lambda model: model.update(margins={"colour": 1}),
    ],
)
def test_damaged_tree_is_refused(damage, clinic, tmp_path):
    path = tmp_path / "model.json"
    ProDTUClassifier().fit(*clinic).save(path)
    file = json.loads(path.read_text())
    damage(file["model"])
    path.write_text(json.dumps(file))
    with pytest.raises(InputError, match="not a usable"):
        load(path)
