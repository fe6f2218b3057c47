"""The flagship, as its users see it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sturdyrules import CPARClassifier, InputError, SturdyRulesClassifier, read_table
from sturdyrules.learners.sturdy import estimator

DATA = Path(__file__).parents[2] / "data"


def table(name):
    X = read_table(DATA / f"{name}.csv")
    return X, X.pop("class").astype(str)


def with_gaps(X, share):
    return X.mask(np.random.default_rng(1).random(X.shape) < share)


@pytest.mark.parametrize("budget", [1, 2, 7, 40])
def test_stays_within_its_budget(budget):
    model = SturdyRulesClassifier(budget).fit(*table("vehicle"))
    assert budget * 0.8 <= model.n_conditions_ <= budget
    assert model.n_points_ <= 4 * budget
    signs = model.rules_.drop_duplicates("rule")["conditions"].str.count(
        "[<>]"
    )  # an interval has two
    assert signs.sum() == model.n_conditions_


def test_stops_when_rules_do_not_help():
    assert SturdyRulesClassifier().fit(*table("iris")).n_conditions_ <= 20
    rng = np.random.default_rng(0)
    noise = SturdyRulesClassifier().fit(rng.random((10_000, 10)), rng.integers(2, size=10_000))
    assert noise.n_conditions_ <= 5


def test_holds_up_better_than_rules_that_were_not_trained_for_gaps():
    X, y = table("wdbc")
    test = np.arange(len(X)) % 3 == 0
    rows = with_gaps(X[test], 0.7)
    sturdy = SturdyRulesClassifier().fit(X[~test], y[~test]).score(rows, y[test])
    assert sturdy > max(0.88, CPARClassifier().fit(X[~test], y[~test]).score(rows, y[test]))


def noisy_views(n, width=6, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return pd.DataFrame(y[:, None] + rng.normal(size=(n, width))).add_prefix("v"), y


@pytest.mark.parametrize("share", [0, 0.3, 0.6])
def test_probabilities_stay_calibrated(share):
    model = SturdyRulesClassifier().fit(*noisy_views(4000))
    X, y = noisy_views(20_000, seed=1)
    chance = model.predict_proba(with_gaps(X, share))[:, 1]
    errors = pd.Series(chance - y).groupby(chance.round(1)).sum().abs().sum()
    assert errors / len(y) < 0.03


def test_a_gap_tells_nothing_unless_declared():
    X, y = noisy_views(3000, width=3)
    luck = np.random.default_rng(2).random(len(y))
    X["ordered"] = np.where(luck < np.where(y, 0.9, 0.1), np.arange(len(y)) % 2, np.nan)

    def shift(model):
        chances = (model.predict_proba(X.assign(ordered=v))[:, 1] for v in (0.0, np.nan))
        return next(chances).mean() - next(chances).mean()

    assert abs(shift(SturdyRulesClassifier().fit(X, y))) < 0.05
    told = SturdyRulesClassifier(informative_gaps=["ordered"]).fit(X, y)
    assert shift(told) > 0.4
    assert re.search("ordered is (missing|present)", " ".join(told.rules_["conditions"]))


def test_missing_rates_steer_the_rules():
    X, y = noisy_views(2000, width=3)
    X["best"] = y + np.random.default_rng(3).normal(scale=0.2, size=len(y))

    def tested(**rates):
        model = SturdyRulesClassifier(4, missing_rates=rates).fit(X, y)
        return set(re.findall("[a-z]\\w+", " ".join(model.rules_["conditions"]))) - {"and", "or"}

    assert "best" not in tested(best=1)
    assert "best" in tested(best=0)

    def score(rate, rows):
        return SturdyRulesClassifier(3, missing_rates={"best": rate}).fit(X, y).score(rows, y)

    without = X.assign(best=np.nan)
    assert score(0.9, without) > score(0, without) + 0.02


def test_weights():
    X, y = noisy_views(600, width=3)
    times = np.random.default_rng(4).integers(0, 4, len(y))
    repeated = SturdyRulesClassifier().fit(X.loc[X.index.repeat(times)], y.repeat(times))
    assert SturdyRulesClassifier().fit(X, y, times).describe() == repeated.describe()
    leaning = SturdyRulesClassifier(class_weight={1: 8}).fit(X, y)
    assert leaning.predict(X).mean() > repeated.predict(X).mean() + 0.15


def test_finds_the_telling_values_among_thousands():
    rng = np.random.default_rng(0)
    common = rng.random(20_000) < 0.4
    codes = np.where(common, rng.integers(4000, 4010, 20_000), rng.integers(0, 4000, 20_000))
    X, y = pd.DataFrame({"code": codes.astype(str)}), np.isin(codes, [4001, 4004, 4007, 4008])
    assert SturdyRulesClassifier().fit(X, y).score(X, y) == 1


def test_threads_give_the_same_model(clinic, monkeypatch):
    monkeypatch.setattr(estimator, "THREADED_ROWS", 0)
    alone, shared = (SturdyRulesClassifier(n_jobs=n).fit(*clinic).model_ for n in (1, 2))
    assert alone == shared


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_conditions": 0}, "max_conditions must be a whole number"),
        ({"missing_rates": {"levle": 0.1}}, 'Did you mean "level"'),
        ({"missing_rates": {"level": 2}}, "from 0 to 1"),
        ({"informative_gaps": "level"}, "a list of columns"),
        ({"class_weight": "even"}, "class_weight must be"),
    ],
)
def test_bad_settings_are_named(clinic, settings, message):
    with pytest.raises(InputError, match=message):
        SturdyRulesClassifier(**settings).fit(*clinic)
