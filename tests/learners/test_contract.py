"""What every learner in the registry promises."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from sturdyrules import InputError, load
from sturdyrules.registry import LEARNERS, resolve


@pytest.fixture(params=LEARNERS)
def learner(request):
    return resolve(LEARNERS[request.param].estimator)


def with_gaps(X, share=0.3):
    return X.mask(np.random.default_rng(1).random(X.shape) < share)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_scikit_learns_checks(learner):
    check_estimator(learner())


def test_learns_from_mixed_columns(learner, clinic):
    X, y = clinic
    assert learner().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.7


def test_prediction_is_the_likeliest_class_even_with_gaps(learner, clinic):
    X, y = clinic
    model = learner().fit(X, y)
    for share in (0.3, 1):
        rows = with_gaps(X, share)
        probabilities = model.predict_proba(rows)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(rows)).all()


def test_columns_are_matched_by_name(learner, clinic):
    X, y = clinic
    model = learner().fit(X, y)
    shuffled = X.iloc[:, ::-1].rename(columns={"level": " LEVEL"}).assign(extra=1)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(InputError, match="none of the model's columns"):
        model.predict(X.add_prefix("other "))


def test_absent_column_unseen_category_and_every_gap_are_alike(learner, clinic):
    X, y = clinic
    model = learner().fit(X, y)
    expected = model.predict_proba(X.assign(colour=np.nan))
    assert not np.array_equal(expected, model.predict_proba(X))
    for value in ("purple", None, pd.NA):
        np.testing.assert_array_equal(model.predict_proba(X.assign(colour=value)), expected)
    with pytest.warns(UserWarning, match="colour"):
        np.testing.assert_array_equal(model.predict_proba(X.drop(columns="colour")), expected)


def test_a_row_does_not_depend_on_its_neighbours(learner, clinic):
    X, y = clinic
    model = learner().fit(X, y)
    many = pd.concat([with_gaps(X)] * 25)  # more than one block
    alone = np.vstack([model.predict_proba(many.iloc[[row]]) for row in range(-20, 0)])
    np.testing.assert_allclose(model.predict_proba(many)[-20:], alone)
    assert model.predict(X[:0]).shape == (0,)


def test_explains_each_row(learner, clinic):
    X, y = clinic
    model = learner().fit(X, y)
    rows = X[50:90].assign(level=np.nan)
    explained = model.explain(rows)
    assert explained.index.equals(rows.index)
    assert explained["prediction"].tolist() == model.predict(rows).tolist()
    assert explained["unknown"].str.contains("level").all()
    assert (explained["rules"].str.len() > 0).all()


def test_lists_and_prints_its_rules(learner, clinic):
    model = learner().fit(*clinic)
    assert model.rules_["conditions"].str.contains("level").any()
    assert "level" in model.describe()
    assert model.n_conditions_ >= model.rules_["conditions"].str.count(" and ").sum()
    assert model.n_conditions_ > 0


@pytest.mark.parametrize("recode", [str, len, lambda name: name == "well"])
def test_saved_model_is_the_same_model(learner, clinic, tmp_path, recode):
    X, y = clinic
    y = y.map({"well": recode("well"), "high": recode("higher"), "flushed": recode("flushed")})
    model = learner(costs={recode("well"): {recode("flushed"): 3}}).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    rows = with_gaps(X)
    assert type(loaded) is type(model)
    assert loaded.describe() == model.describe()
    pd.testing.assert_frame_equal(loaded.explain(rows), model.explain(rows))
    np.testing.assert_array_equal(loaded.predict_proba(rows), model.predict_proba(rows))


def test_damaged_model_is_refused(learner, clinic, tmp_path):
    path = tmp_path / "model.json"
    learner().fit(*clinic).save(path)
    whole = path.read_text()
    no_column, no_class = json.loads(whole), json.loads(whole)
    del no_column["model"]["schema"]["columns"][0]
    del no_class["model"]["target"]["classes"][0]
    for damaged in (whole[: len(whole) // 2], json.dumps(no_column), json.dumps(no_class)):
        path.write_text(damaged)
        with pytest.raises(InputError, match="not a usable sturdyrules model"):
            load(path)


def test_costs_move_the_decision_and_rejection_withholds_it(learner, clinic):
    X, y = clinic
    rows = with_gaps(X, 0.5)
    plain = learner().fit(X, y).predict(rows)
    wary = learner(costs={"high": {"well": 50, "flushed": 50}}).fit(X, y).predict(rows)
    assert (wary == "high").sum() > (plain == "high").sum()
    model = learner(reject_cost=0.25).fit(X, y)
    doubtful = model.predict_proba(rows).max(axis=1) < 0.75
    assert 0 < doubtful.sum() < len(rows)
    np.testing.assert_array_equal(pd.isna(model.predict(rows)), doubtful)


def test_useless_columns_do_no_harm(learner, clinic):
    X, y = clinic
    assert learner().fit(X.assign(empty=np.nan, blank=None, same=1.0), y).predict(
        X.assign(empty=2.0, blank="x", same=1.0)
    ).shape == (len(X),)
    nothing = pd.DataFrame({"empty": np.full(len(y), np.nan)})
    assert set(learner().fit(nothing, y).predict(nothing)) == {y.mode()[0]}


def test_bad_training_data_is_named(learner, clinic):
    X, y = clinic
    with pytest.raises(InputError, match="only one class"):
        learner().fit(X, ["same"] * len(X))
    with pytest.raises(InputError, match='"level" holds infinity'):
        learner().fit(X.assign(level=np.inf), y)
    with pytest.raises(InputError, match=r'no class "hihg"\. Did you mean "high"'):
        learner(costs={"hihg": {"well": 2}}).fit(X, y)
