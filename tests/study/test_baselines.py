"""The built-in baselines, and a researcher's own classifier as a contestant."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB
from sklearn.tree import ExtraTreeClassifier

from sturdyrules import InputError
from sturdyrules.study.baselines import NaiveBayes, Wrapped, make_baseline
from sturdyrules.study.config import BASELINES
from sturdyrules.study.fitted import write_baseline
from sturdyrules.study.imputation import make_imputer
from sturdyrules.tables.frames import to_examples

ROOT = Path(__file__).parents[2]


@pytest.fixture
def rows(clinic):
    X, y = clinic
    return to_examples(X.assign(empty=np.nan, blank=None), y)


class Stubborn:
    """Gives the same probabilities to every row, and yet always predicts the last class."""

    n_conditions_ = 7

    def __init__(self, probabilities):
        self.probabilities = probabilities

    def fit(self, X, y):
        self.seen_ = X

    def predict(self, X):
        return np.full(len(X), 2)

    def predict_proba(self, X):
        return np.tile(self.probabilities, (len(X), 1))


def test_naive_bayes_agrees_with_scikit_learn():
    X = pd.read_csv(ROOT / "data/tictactoe.csv")
    rows = to_examples(X, X.pop("class"))
    prior = (rows.class_counts + 1) / (len(rows) + 2)
    theirs = CategoricalNB(class_prior=prior).fit(rows.values[1:].T, rows.labels)
    ours = NaiveBayes().learn(rows).probabilities(rows.hide(np.arange(9)[:, None] == 0))
    np.testing.assert_allclose(ours, theirs.predict_proba(rows.values[1:].T))


@pytest.mark.parametrize(
    ("path", "impute"),
    [
        *((path, True) for path in list(BASELINES.values())[1:]),
        ("sklearn.svm.LinearSVC", True),
        (BASELINES["logistic"], "knn"),
        (BASELINES["tree"], "iterative"),
    ],
)
def test_baselines_cope_with_missing_values_and_empty_columns(rows, path, impute):
    train, test = rows.take(slice(100, None)), rows.take(slice(100))
    settings = {"max_iter": 20} if "Boosting" in path else {}
    probabilities, choices = make_baseline(path, settings, impute).learn(train).answer(test)
    assert np.mean(choices == test.labels) > 0.75
    assert (probabilities is None) == path.endswith("LinearSVC")


@pytest.mark.parametrize("kind", ["knn", "iterative"])
def test_model_imputers_recover_a_value_from_its_neighbours(kind):
    x = np.linspace(-1, 1, 200)
    frame = pd.DataFrame({"x": x, "twice": 2000 * x, "side": np.where(x > 0, "right", "left")})
    rows = to_examples(frame, pd.Series(x > 0))
    imputer = make_imputer(rows.schema, kind).fit(rows.values.T)
    ((_, twice, left, right),) = imputer.transform(np.array([[0.8, np.nan, np.nan]]))
    assert twice == pytest.approx(1600, rel=0.1)
    assert right > 0.8 > 0.2 > left


def test_an_own_classifier_is_taken_at_its_word(rows):
    wrapped = Wrapped(Stubborn([0.7, 0.2, 0.1]), impute=False, as_frame=True).learn(rows)
    probabilities, choices = wrapped.answer(rows)
    assert set(choices) == {2}
    assert probabilities[0].tolist() == [0.7, 0.2, 0.1]
    assert wrapped.size() == {"n_conditions": 7}
    assert wrapped.classifier.seen_["colour"].dtype == "category"


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [([np.nan, 0.5, 0.5], "gave NaN"), ([2, 3, 4], "sum to 1"), ([0.5, 0.5], "shape")],
)
def test_what_are_not_probabilities_are_refused(rows, probabilities, message):
    with pytest.raises(InputError, match=message):
        Wrapped(Stubborn(probabilities), impute=True).learn(rows).answer(rows)


def test_nested_estimators_are_built_and_seeded(rows):
    def voters(**settings):
        forest = {"use": "sklearn.tree.ExtraTreeClassifier", "settings": settings}
        given = {"estimators": [["a", forest]], "voting": "soft"}
        made = make_baseline("sklearn.ensemble.VotingClassifier", given, impute=True)
        return made.learn(rows.take(slice(50))).answer(rows)[0]

    np.testing.assert_array_equal(voters(), voters())
    assert (voters(random_state=5) != voters()).any()


def test_an_estimator_built_inside_fit_is_seeded(rows):
    class Secretive:
        def fit(self, X, y):
            self.predict = ExtraTreeClassifier(max_depth=2).fit(X, y).predict

    first, *others = (Wrapped(Secretive(), True).learn(rows).answer(rows)[1] for _ in range(4))
    assert (first == others).all()


def test_a_baselines_bytes_do_not_depend_on_what_was_unpickled_before(rows, tmp_path):
    written = []
    for name in (sys.intern("criterion"), "".join(["crit", "erion"])):
        tree = ExtraTreeClassifier()
        tree.__dict__ = {name: "criterion"}
        write_baseline(file := tmp_path / "tree.pickle", Wrapped(tree, True), rows.target)
        written.append(file.read_bytes())
    assert written[0] == written[1]
