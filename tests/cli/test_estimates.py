"""What `fit` estimates, and what `evaluate` measures, through the command line."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba import njit
from sklearn import metrics

from sturdyrules import SturdyRulesClassifier, load
from sturdyrules.cli.console import announce_compiling
from sturdyrules.cli.parser import main


def patients(n_rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(30, 80, n_rows),
            "chol": rng.normal(240, 40, n_rows).round(),
            "smoker": rng.choice(["current", "never"], n_rows),
        }
    )
    logits = (frame["age"] - 75) / 12 + (frame["chol"] - 240) / 35 + 1.5 * (frame["smoker"] < "n")
    return frame.assign(event=np.where(rng.logistic(size=n_rows) < logits - 1, "yes", "no"))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Write a table as data.csv, run a command, and return what it printed as its result."""
    monkeypatch.chdir(tmp_path)

    def run(command, frame, code=0):
        frame.to_csv("data.csv", index=False)
        found = main(command.split())
        out, err = capsys.readouterr()
        assert found == code, out + err
        return err if code else out

    return run


@cache
def fitted():
    frame = patients()
    return SturdyRulesClassifier().fit(frame.drop(columns="event"), frame["event"])


@pytest.fixture
def model(run):
    fitted().save("model.json")
    return fitted()


def figure(printed, name):
    return float(re.search(rf"^  {name} +([\d.]+)", printed, re.M)[1])


@pytest.mark.parametrize("kind", ["copies", "identifier", "named"])
def test_random_labels_are_estimated_at_chance_when_rows_repeat(run, kind):
    rng = np.random.default_rng(0)
    patient = np.tile(np.arange(150), 4)
    values = rng.normal(size=(150, 5))[patient] + (kind != "copies") * rng.normal(0, 0.01, (600, 5))
    frame = pd.DataFrame(values.round(3), columns=list("abcde"))
    if kind != "copies":
        frame.insert(0, "patient_id" if kind == "identifier" else "bed", 1000 + patient)
    frame["y"] = rng.choice(["p", "q"], 150)[patient]
    printed = run("fit data.csv --method cpar" + " --group bed" * (kind == "named"), frame)
    assert 38 < figure(printed, "accuracy") < 62
    assert "stay together" in printed
    assert re.search("(no|not clearly) better than the base rate", printed)


def test_fits_estimate_foretells_new_rows(run):
    printed = run("fit data.csv -o model.json --cost yes no 5", patients())
    later = json.loads(run("evaluate model.json data.csv --json", patients(5000, seed=1)))
    assert figure(printed, "AUC") == pytest.approx(later["auc"], abs=0.04)
    assert figure(printed, "cost") == pytest.approx(later["mean_cost"], abs=0.08)
    assert re.search(rf"rows as given .* {figure(printed, 'yes')}%$", printed, re.M), "its recall"
    assert re.search(r"^  0\.167 ", printed, re.M), "the threshold that the costs imply"


def test_fit_and_evaluate_agree_on_a_positive_class_that_costs_chose(run):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    frame = pd.DataFrame({"x": x.round(2), "y": np.where(x + rng.normal(size=200) > 1, "b", "a")})
    assert 'Giving "a"' in run("fit data.csv -o model.json --cost a b 5", frame)
    assert 'Giving "a"' in run("evaluate model.json data.csv", frame)


def test_a_threshold_is_saved_with_the_model(run):
    frame = patients()
    run("fit data.csv -o model.json --threshold 0.07 --no-estimate", frame)
    model = load("model.json")
    assert ((model.predict(frame) == "yes") == (model.predict_proba(frame)[:, 1] > 0.07)).all()


@pytest.mark.parametrize("names", [{}, {"yes": "bad", "no": "good"}])
def test_monotone_speaks_of_the_positive_class_however_the_classes_sort(run, names):
    run("fit data.csv -o model.json --monotone age=up --no-estimate", patients().replace(names))
    model, ages = load("model.json"), patients(50).assign(age=range(30, 80), chol=240, smoker=None)
    risks = model.predict_proba(ages)[:, list(model.classes_).index(names.get("yes", "yes"))]
    assert (np.diff(risks) >= 0).all() and risks[-1] > 5 * risks[0]


def test_evaluate_equals_scikit_learn_on_weighted_rows(run, model):
    frame = patients(400, seed=1).assign(w=np.arange(400) % 4 + 0.5, ward=np.arange(400) // 10)
    frame.loc[:9, "event"] = None
    command = "evaluate model.json data.csv --json --weight w --group Ward --threshold 0.3"
    found = json.loads(run(command, frame))
    frame = frame.dropna()
    ill, risks = frame["event"] == "yes", model.predict_proba(frame)[:, 1]
    given = {"sample_weight": frame["w"]}
    assert found["rows"] == 390
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(ill, risks, **given))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(ill, risks, **given))
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(ill, risks > 0.3, **given))
    assert found["intervals"]["auc"][0] < found["auc"] < found["intervals"]["auc"][1]
    assert found["masked"][-1]["auc"] < found["masked"][0]["auc"] == found["auc"]
    assert found["shifted"] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(chol=0), "chol: 0 in every row"),
        (lambda f: f.assign(chol=f["chol"].where(f.index % 5 > 0, 0)), "chol: 0 in 20% of rows"),
        (lambda f: f.assign(chol=f["chol"].where(f.index % 2 > 0)), "chol: missing in 50% of rows"),
        (lambda f: f.assign(age=f["age"] + 15), "age: median"),
        (lambda f: f.assign(smoker="never"), 'smoker: "current" in 0% of rows'),
        (lambda f: f.replace("never", "ex"), 'not seen in training, such as "ex"'),
        (lambda f: f.drop(columns="age"), "age: not in this file"),
    ],
)
def test_evaluate_names_the_column_that_shifted_and_no_other(run, model, change, message):
    printed = run("evaluate model.json data.csv", change(patients(200, seed=1)))
    (line,) = printed.partition("Shifted from training:\n")[2].partition("\n\n")[0].splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f, "No column has shifted"),
        (lambda f: f.assign(bp=0), "bp: 0 in every row"),
        (lambda f: f.assign(bp=f["bp"].where(f.index % 5 > 0, -9)), "bp: -9 in 20% of rows"),
        (lambda f: f.assign(bp=f["bp"].where(f.index % 2 > 0, None)), "bp: missing in 50%"),
        (lambda f: f.assign(bp=["high", *f["bp"][1:]]), "No column has shifted"),
    ],
)
def test_evaluate_also_compares_the_columns_that_the_model_does_not_use(run, change, message):
    frame = pd.DataFrame({"x": np.arange(300) % 2, "bp": np.arange(300) * 7 % 61 + 1000.5})
    frame["y"] = frame["x"]
    run("fit data.csv -o model.json --method prism --no-estimate", frame)
    assert "1000.5" not in Path("model.json").read_text()
    assert message in run("evaluate model.json data.csv", change(frame[:200]))


def test_evaluate_says_when_it_is_given_the_training_rows(run, model):
    assert "its training rows" in run("evaluate model.json data.csv", patients())
    assert "its training rows" not in run("evaluate model.json data.csv", patients(seed=1))


@pytest.mark.parametrize("identified", [True, False])
def test_evaluate_does_not_count_five_visits_as_five_patients(run, model, identified):
    once = patients(300, seed=1)
    visits = once.loc[once.index.repeat(5)]
    visits = visits.assign(patient_id=visits.index) if identified else visits
    found = [json.loads(run("evaluate model.json data.csv --json", f)) for f in (once, visits)]
    assert found[1]["intervals"]["auc"] == pytest.approx(found[0]["intervals"]["auc"], abs=0.005)


def test_evaluate_finds_subjects_by_a_visit_column_that_the_model_does_not_use(run):
    frame = pd.DataFrame({"Chick": np.arange(300) // 10 + 1, "week": np.arange(300) % 10})
    frame["x"] = frame["y"] = frame["Chick"] % 2
    run("fit data.csv -o model.json --method prism --no-estimate", frame)
    assert 'allow for rows with the same "Chick"' in run("evaluate model.json data.csv", frame)


@pytest.mark.parametrize("method", ["sturdy", "cpar"])
def test_the_new_rows_do_not_change_which_class_is_positive(run, method):
    names = {"yes": "sick", "no": "well"}
    run(f"fit data.csv -o model.json --method {method} --no-estimate", patients().replace(names))
    ward = patients(seed=1).replace(names).query("event == 'sick' or index < 100")
    printed = run("evaluate model.json data.csv --threshold 0.2", ward)
    assert 'Giving "sick"' in printed
    assert "On average, the probabilities are too low." in printed


def test_a_reject_cost_given_to_evaluate_keeps_the_models_other_costs(run):
    run("fit data.csv -o model.json --cost yes no 5 --no-estimate", patients())
    own, added = (
        json.loads(run(f"evaluate model.json data.csv --json {option}", patients(200, seed=1)))
        for option in ("", "--reject-cost 100")
    )
    assert added["mean_cost"] == own["mean_cost"]


def test_a_few_rows_of_one_class_are_measured_as_far_as_they_can_be(run, model):
    found = json.loads(
        run("evaluate model.json data.csv --json -o page.html", patients(3).assign(event="no"))
    )
    assert found["auc"] is None and found["shifted"] == []


def test_the_page_shows_the_figures_and_keeps_names_as_text(run, tmp_path):
    frame = patients().replace("yes", "<i>yes").rename(columns={"chol": "<b>chol"})
    run("fit data.csv -o model.json --no-estimate", frame)
    printed = run("evaluate model.json data.csv -o page.html", frame.assign(**{"<b>chol": 0}))
    page = (tmp_path / "page.html").read_text()
    assert f"<td>{figure(printed, 'AUC'):.3f} (" in page
    assert page.count("<figure><svg") == 3
    assert "&lt;b&gt;chol: 0 in every row" in page
    assert "<i>yes" not in page and "<b>chol" not in page


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate model.json data.csv --target evnt", 'Did you mean "event"?'),
        ("evaluate model.json data.csv --target smoker", "a class that training did not have"),
        ("evaluate model.json data.csv --group wrad", 'no column "wrad"'),
        ("evaluate model.json data.csv --weight smoker", "needs a number"),
        ("evaluate model.json data.csv -o data.csv", "would be overwritten"),
        ("fit data.csv --threshold 0.2 --cost yes no 3", "give only one"),
        ("fit data.csv --threshold 0.2 --set reject_cost=0.1", "give only one"),
        ("fit data.csv --threshold 0.2 --positive maybe", 'no class "maybe"'),
        ("fit data.csv --method prism --weight age", "takes no --weight"),
    ],
)
def test_a_mistake_is_named(run, model, command, message):
    assert message in run(command, patients(50), code=1)


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    kernel = njit(lambda x: x + 1)
    for announcements in (1, 0):
        with announce_compiling():
            kernel(1), kernel(1.5)
        assert capsys.readouterr().err.count("Compiling") == announcements


def test_a_column_cannot_be_given_both_directions(tmp_path, capsys):
    patients().to_csv(tmp_path / "data.csv", index=False)
    options = ["--monotone", "age=up", "--monotone", "age=down"]
    assert main(["fit", str(tmp_path / "data.csv"), *options]) == 1
    assert "both directions" in capsys.readouterr().err
