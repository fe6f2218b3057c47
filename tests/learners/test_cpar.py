import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from sturdyrules import CPARClassifier, InputError, MCPARClassifier, load
from sturdyrules.learners.cpar import weighted_covering
from sturdyrules.learners.cpar.weighted_covering import MAX_WAITING, ONE_ROW, gain
from sturdyrules.models.conditions import Interval, OneOf
from sturdyrules.models.costs import make_costs
from sturdyrules.models.rule_vote import RuleVote, Voter
from sturdyrules.study.papers import mcpar
from sturdyrules.tables.table import Column, Schema, Table, Target

DATA = Path(__file__).parents[2] / "data"


def rules_for(label, rows, **settings):
    """Learn from words such as "ax+": a letter for each column, then the class."""
    frame = pd.DataFrame(map(list, rows.split())).add_prefix("c")
    rules = CPARClassifier(**settings).fit(frame.iloc[:, :-1], frame.iloc[:, -1]).rules_
    return rules.loc[rules["class"] == label, "conditions"].tolist()


def test_gain_by_hand():
    # From 6 of 12 to 4 of 5: 4 (ln 0.8 - ln 0.5).
    assert gain(6.0, 6.0, 4.0, 1.0) == pytest.approx(1.8800, abs=1e-4)
    rows = "a+ " * 4 + "b+ " * 2 + "a- " + "b- " * 5
    assert rules_for("+", rows, min_gain=1.87) == ["c0 = a"]
    assert rules_for("+", rows, min_gain=1.89) == []


def test_weight_decay_by_hand():
    # "a" covers 8 rows and "b" 3. Each use of "a" leaves 2/3 of its weight: 5.33, 3.56, 2.37.
    # So "b" first leads in round four, when (2.37 + 3) / 11 = 48.8% of the weight is left.
    rows = "a+ " * 8 + "b+ " * 3 + "c- " * 11
    assert rules_for("+", rows, algorithm="prm", stop_weight=0.49) == ["c0 = a"]
    assert rules_for("+", rows, algorithm="prm", stop_weight=0.48) == ["c0 = a", "c0 = b"]


def test_foil_covers_once_prm_again_and_cpar_follows_ties():
    rows = "ax+ " * 6 + "ay+ " * 2 + "bx+ " + "bz- " * 9
    assert rules_for("+", rows, algorithm="foil", min_gain=3) == ["c0 = a"]
    assert rules_for("+", rows, algorithm="prm", min_gain=3) == ["c0 = a", "c1 = x"]
    twins = "ax+ " * 5 + "by- " * 5
    assert rules_for("+", twins, algorithm="prm") == ["c0 = a"]
    assert rules_for("+", twins, algorithm="cpar") == ["c0 = a", "c1 = x"]


def naive_covering(X, ours, similarity, decay, stop_weight):
    """Recount everything for every literal. Yield the rows that each rule covers."""
    columns = []
    for _, cells in X.items():
        values = sorted(cells.dropna().unique())
        if cells.dtype == float:
            tests = [cells <= v for v in values] + [cells >= v for v in values[::-1]]
        else:
            tests = [cells == v for v in values]
        columns.append([test.to_numpy() for test in tests])
    weights, waiting = np.ones(len(X)), []

    def rate(rows, test):
        p, n = weights[rows & ours].sum(), weights[rows & ~ours].sum()
        kept_p, kept_n = weights[rows & test & ours].sum(), weights[rows & test & ~ours].sum()
        return kept_p and kept_p * math.log(kept_p * (p + n) / ((kept_p + kept_n) * p))

    while weights[ours].sum() > stop_weight * ours.sum():
        rows = waiting.pop() if waiting else np.ones(len(X), bool)
        while (rows & ~ours).any():
            tests = [max(tests, key=lambda test: rate(rows, test)) for tests in columns]
            gains = [rate(rows, test) for test in tests]
            best = np.argmax(gains)
            if gains[best] < 0.7:
                break
            for j, test in enumerate(tests):
                if j != best and gains[j] >= max(0.7, similarity * gains[best]):
                    waiting = [*waiting, rows & test][:MAX_WAITING]
            rows = rows & tests[best]
        if rows.all():
            return
        weights[rows & ours] = np.floor(weights[rows & ours] * decay * ONE_ROW) / ONE_ROW
        yield rows


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("algorithm", "search"),
    [("foil", (2, 0, 0)), ("prm", (2, 2 / 3, 0.05)), ("cpar", (0.99, 2 / 3, 0.05))],
)
def test_search_agrees_with_its_naive_twin(algorithm, search, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(0, 4, (200, 4)).astype(float), columns=list("abcd"))
    y = ((X["a"] > 1) ^ (X["c"] == 0) ^ (rng.random(200) < 0.15)).to_numpy()
    X = X.astype({"c": str, "d": str}).mask(rng.random(X.shape) < 0.05)
    model = CPARClassifier(algorithm=algorithm).fit(X, y).model_
    holds = model.matcher.match(model.encode(X)).holds.view(np.uint8)
    covers = np.unpackbits(holds, axis=1, count=len(X), bitorder="little").astype(bool)
    for label in (0, 1):
        found = [(r, rows) for r, rows in zip(model.rules, covers, strict=True) if r.label == label]
        expected = {rows.tobytes() for rows in naive_covering(X, y == label, *search)}
        assert expected and {rows.tobytes() for _, rows in found} == expected
        for rule, rows in found:
            assert (rule.correct, rule.covered) == ((y[rows] == label).sum(), rows.sum())


def ballot(vote, k, *rules):
    """A model whose rules, each (class, correct, covered), all match its one row."""
    schema = Schema((Column("x"),))
    model = RuleVote(
        schema=schema,
        target=Target("state", ("ill", "well")),
        rules=tuple(Voter((Interval("x", 0),), *rule) for rule in rules),
        vote=vote,
        k=k,
        class_counts=(10, 90),
    )
    model.check()
    return model, Table(schema, np.ones((1, 1)))


def winner(model, row):
    return model.labels(model.predict(row).choices)[0]


def test_vote_by_hand():
    # Laplace accuracies: ill 0.9 and 0.5; well 0.8, 0.8 and 0.2.
    rules = (0, 8, 8), (0, 4, 8), (1, 7, 8), (1, 7, 8), (1, 1, 8)
    assert winner(*ballot("accuracy", 1, *rules)) == "ill"  # 0.9 against 0.8
    assert winner(*ballot("accuracy", 2, *rules)) == "well"  # 0.7 against 0.8
    assert winner(*ballot("accuracy", 3, *rules)) == "ill"  # 0.7 against 0.6
    assert winner(*ballot("count", 3, *rules)) == "well"  # 2 votes against 3
    assert winner(*ballot("count", 2, *rules)) == "well"  # a tie, then 0.7 against 0.8
    assert winner(*ballot("count", 1, *rules)) == "ill"
    model, row = ballot("count", 2, *rules)
    assert model.explain(row)["votes"][0] == "ill: 2 at 0.700, well: 2 at 0.800"
    assert "rule 5" not in model.explain(row)["rules"][0]


def test_each_bag_has_its_own_k_votes():
    assert winner(*ballot("count", 1, (0, 8, 8, 0), (1, 7, 8, 0), (1, 7, 8, 1))) == "well"
    assert winner(*ballot("count", 1, (0, 8, 8, 0), (1, 7, 8, 0), (1, 7, 8, 0))) == "ill"


def test_cost_decision_by_hand():
    model, row = ballot("count", 5, (1, 8, 8), (1, 8, 8))
    np.testing.assert_allclose(model.predict(row).probabilities, [[0.1, 0.9]])

    def decide(missed, reject=None):
        costs = make_costs(model.target, {"ill": {"well": missed}}, reject)
        return winner(replace(model, costs=costs), row)

    # Saying "ill" is expected to cost 0.9, and saying "well" a tenth of a missed case.
    assert (decide(8), decide(10)) == ("well", "ill")
    assert (decide(20, reject=0.89), decide(20, reject=0.91)) == (None, "ill")


@pytest.mark.parametrize("learner", [CPARClassifier(k=2), MCPARClassifier(k=2, n_bags=3)])
def test_prediction_agrees_with_its_naive_twin(learner, clinic):
    X, y = clinic
    model = learner.fit(X, y).model_
    rows = X[:100].mask(np.random.default_rng(0).random((100, X.shape[1])) < 0.3)

    def holds(test, value):
        if pd.isna(value) or isinstance(test, OneOf):
            return not pd.isna(value) and str(value) in test.values
        return (test.low is None or test.low <= value) and (test.high is None or value < test.high)

    for row, found in zip(rows.to_dict("records"), learner.predict(rows), strict=True):
        groups, heard = {}, {}
        for rule in model.rules:
            if all(holds(test, row[test.column]) for test in rule.conditions):
                groups.setdefault((rule.bag, rule.label), []).append(rule.accuracy(3))
        for (_, label), accuracies in groups.items():
            heard.setdefault(model.classes[label], []).extend(sorted(accuracies)[-2:])
        scores = {c: np.mean(a) + len(a) * (model.vote == "count") for c, a in heard.items()}
        scores = scores or {y.mode()[0]: 1}
        assert scores[found] == pytest.approx(max(scores.values()))


def test_numbers_get_thresholds_or_bins():
    X, y = pd.DataFrame({"x": np.arange(12.0)}), list("aaaabbbbcccc")
    assert CPARClassifier().fit(X, y).rules_["conditions"].tolist() == [
        "x < 4",
        "4 <= x < 8",
        "x >= 8",
    ]
    binned = CPARClassifier(discretizer="quantile", n_bins=6).fit(X, y).rules_
    assert set(binned.loc[binned["class"] == "a", "conditions"]) == {"x < 2", "2 <= x < 4"}


def test_a_sample_keeps_a_rare_class_and_rules_are_scored_on_all_rows():
    x = np.arange(5000) % 1000
    X, y = pd.DataFrame({"code": np.where(x == 0, "rare", x % 3)}), x == 0
    rules = CPARClassifier(max_rows=200).fit(X, y).rules_.set_index("conditions")
    assert rules["coverage"].to_dict() == X["code"].value_counts().add_prefix("code = ").to_dict()


@pytest.mark.parametrize("n_bags", [1, 10])
def test_penalties_lower_the_held_out_cost_on_thyroid(n_bags):
    X = pd.read_csv(DATA / "thyroid.csv", na_values="?")
    ill = X.pop("class") == "hypothyroid"

    def cost(costs):
        learner = MCPARClassifier(n_bags=n_bags, costs=costs)
        said = cross_val_predict(
            learner, X, ill, cv=StratifiedKFold(5, shuffle=True, random_state=0)
        )
        return 20 * (ill & ~said).sum() + (~ill & said).sum()

    assert cost({True: {False: 20}}) < cost(None)


def test_iris_table_is_reproduced(tmp_path, monkeypatch):
    monkeypatch.setattr(mcpar, "N_REPEATS", 1)
    text = mcpar.run(DATA / "iris.csv", tmp_path / "mcpar.csv")
    table = pd.read_csv(tmp_path / "mcpar.csv")
    assert len(table) == 15 and "97.8" in text
    assert (table.loc[table["rows"] == 150, "held_out"] >= 94).all()


@pytest.mark.parametrize(
    "setting", [{"k": 0}, {"decay": 1}, {"min_gain": 0}, {"algorithm": "foyl"}, {"n_bags": 0}]
)
def test_bad_setting_is_named(setting, clinic):
    with pytest.raises(InputError, match=next(iter(setting))):
        MCPARClassifier(**setting).fit(*clinic)


@pytest.mark.parametrize("change", [{"label": 3}, {"correct": 10**6}, {"bag": 1}])
def test_damaged_rule_is_refused(change, clinic, tmp_path):
    path = tmp_path / "model.json"
    CPARClassifier().fit(*clinic).save(path)
    file = json.loads(path.read_text())
    file["model"]["rules"][0] |= change
    path.write_text(json.dumps(file))
    with pytest.raises(InputError, match="rule"):
        load(path)


@pytest.mark.parametrize("limit", ["CACHED_WEIGHTS", "CACHED_ROWS"])
@pytest.mark.parametrize("learner", [CPARClassifier(decay=0.9), MCPARClassifier(n_bags=2)])
def test_the_size_of_the_prefix_cache_does_not_change_the_rules(learner, limit, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = X[:, 0] + X[:, 1] + rng.normal(size=600) > 0
    expected = learner.fit(X, y).model_.rules
    monkeypatch.setattr(weighted_covering, limit, 0)
    assert learner.fit(X, y).model_.rules == expected
