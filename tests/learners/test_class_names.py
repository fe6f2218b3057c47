"""Settings by class name, inside the meta-estimators that replace the classes by numbers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict

from sturdyrules import InputError, ProDTUClassifier, SturdyRulesClassifier

pytestmark = pytest.mark.filterwarnings("error", "ignore:The classes are numbers")
COSTS = {"ill": {"well": 9}}


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200).round(1)})
    return X, np.where(X["x"] + rng.normal(size=200) > 0.5, "ill", "well")


def test_costs_decide_a_vote_and_leave_probabilities_alone(noisy):
    X, y = noisy
    model = ProDTUClassifier(costs=COSTS)
    alone = model.fit(X, y).predict(X)
    assert (alone == "ill").sum() > (ProDTUClassifier().fit(X, y).predict(X) == "ill").sum()
    assert (VotingClassifier([("ours", model)]).fit(X, y).predict(X) == alone).all()
    costly, plain = (
        cross_val_predict(learner, X, y, cv=2, method="predict_proba")
        for learner in (model, ProDTUClassifier())
    )
    np.testing.assert_array_equal(costly, plain)


def test_a_threshold_applies_costs_to_an_average_of_probabilities(noisy):
    X, y = noisy
    model = ProDTUClassifier(costs=COSTS)
    soft = VotingClassifier([("ours", model)], voting="soft")
    wrapped = FixedThresholdClassifier(soft, threshold=1 / (1 + 9), pos_label="ill")
    with pytest.warns(UserWarning, match='0 is "ill", 1 is "well".*FixedThresholdClassifier'):
        wrapped.fit(X, y)
    assert (wrapped.predict(X) == model.fit(X, y).predict(X)).all()


def test_bagging_takes_costs_by_name_and_leaves_probabilities_alone(noisy):
    X, y = noisy
    costly, plain = (
        BaggingClassifier(learner, 3, random_state=0).fit(X, y).predict_proba(X)
        for learner in (ProDTUClassifier(costs=COSTS), ProDTUClassifier())
    )
    np.testing.assert_array_equal(costly, plain)


def test_class_weight_by_name_acts_as_by_number(noisy):
    X, y = noisy

    def bagged(class_weight):
        model = SturdyRulesClassifier(5, class_weight=class_weight)
        return BaggingClassifier(model, 2, random_state=0).fit(X, y).predict_proba(X)

    named = bagged({"well": 1, "ill": 9})
    np.testing.assert_array_equal(named, bagged({0: 9}))
    assert named[:, 0].mean() > (y == "ill").mean() + 0.15
    with pytest.raises(InputError, match="name every class"):
        bagged({"ill": 9})


def test_a_sample_that_lacks_a_class_keeps_the_costs_of_the_others(noisy):
    X, y = noisy
    costs = COSTS | {"unsure": {"well": 4}}
    fitted = clone(ProDTUClassifier(costs=costs)).fit(X, np.where(y == "ill", 0, 2))
    assert fitted.classes_.tolist() == [0, 2]
    assert fitted.model_.costs.matrix == ((0, 9), (1, 0))


def test_numbered_classes_are_never_guessed_at(noisy):
    X, y = noisy
    model, own = ProDTUClassifier(costs=COSTS), (y == "ill").astype(int)
    for learner, labels in [(model, own), (clone(model), pd.Series(own, name="is_ill"))]:
        with pytest.raises(InputError, match='no class "ill"'):
            learner.fit(X, labels)
    y = np.where(X["x"] < -1, "fit", y)
    assert cross_val_predict(model, X, y, cv=2, method="predict_proba").shape == (200, 3)
    with pytest.raises(InputError, match="name every class"):
        VotingClassifier([("ours", model)]).fit(X, y).predict(X)
    model.set_params(costs=COSTS | {"fit": {}})
    voted = VotingClassifier([("ours", model)]).fit(X, y).predict(X)
    assert (voted == model.fit(X, y).predict(X)).all()
