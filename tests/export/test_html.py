"""The page, in a real browser."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from random_scorecards import KINDS, SCRIPT, estimator_of, random_rows, random_scorecard
from sklearn import config_context

from sturdyrules import PrismClassifier, SturdyRulesClassifier
from sturdyrules.export.html import Section, to_html, to_html_fragment
from sturdyrules.models.conditions import quote
from sturdyrules.models.scorecard.layout import percent
from sturdyrules.models.training_summary import ColumnSummary

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FLAGS = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    *["--disable-component-update", "--disable-sync"],
]
# Fills in each row by the labels that a person sees, and returns what the calculator then shows.
ENTER = """rows => rows.map(row => {
    const form = document.querySelector(".calculator"), points = {};
    const fields = [...form.querySelectorAll(".field")];
    const name = field => field.querySelector("span").firstChild.textContent.trim();
    for (const field of fields) {
        const input = field.querySelector(".value"), text = row[name(field)] ?? "";
        input.value = [...input.options ?? []].find(option => option.text == text)?.value ?? text;
        const absent = field.querySelector("[type=checkbox]");
        if (absent) absent.checked = !(name(field) in row);
        input.dispatchEvent(new Event("input", {bubbles: true}));
    }
    for (const field of fields) points[name(field)] = Number(field.querySelector(".points").value);
    const {total, probability, prediction, others, advice} = form.elements;
    return {total: total.value, shown: probability.value, prediction: prediction.value, points,
            others: others.value, advice: advice.value,
            probabilities: probability.dataset.probabilities};
})"""
SPILLS = """() => [...document.body.querySelectorAll("*")]
    .filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def tab():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        tab, problems = (
            playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page(),
            [],
        )
        tab.on("pageerror", problems.append)
        tab.on("request", problems.append)
        yield tab
        assert not problems


def typed(cell):
    return None if pd.isna(cell) else quote(cell) if isinstance(cell, str) else f"{cell:g}"


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_calculator_agrees_with_python(tab, kind):
    model, rows = random_scorecard(**kind), random_rows(kind["seed"], 50)
    estimator = estimator_of(model)
    rows = rows.drop(columns=["job", "months"]) if kind["seed"] % 2 else rows
    tab.set_content(estimator.to_html())
    entered = [
        {quote(name): typed(x) for name, x in row.items()} for row in rows.to_dict("records")
    ]
    probabilities, explained = estimator.predict_proba(rows), estimator.explain(rows)
    by_class = [
        estimator.contributions(rows, label).rename(columns=quote) for label in model.classes
    ]
    for i, shown in enumerate(tab.evaluate(ENTER, entered)):
        label, total, best = explained.loc[i, ["prediction", "total", "worth_getting"]]
        np.testing.assert_allclose(json.loads(shown["probabilities"]), probabilities[i], rtol=1e-9)
        assert shown["prediction"] == ("no class" if pd.isna(label) else quote(label))
        assert shown["total"] == str(total)
        assert shown["advice"] == (best and f"Most worth getting: {quote(best)}")
        k = probabilities[i].argmax() if pd.isna(label) else model.target.classes.index(label)
        k = model.points_for if kind["n_classes"] == 2 else k
        assert shown["shown"] == percent(probabilities[i, k])
        for j in {0, 1, 2} - {k} if kind["n_classes"] == 3 else ():
            assert f"{quote(model.classes[j])} {percent(probabilities[i, j])}" in shown["others"]
        assert shown["points"] == by_class[k].loc[i, list(shown["points"])].to_dict()


def test_names_stay_text(tab):
    tab.set_content(to_html(random_scorecard(0, 3, 30, costs=True)))
    assert tab.title() == "Scorecard for outcome"
    assert tab.locator("img").count() == 0
    assert quote(SCRIPT) in tab.inner_text(".sheet")
    assert "<b>no</b>" in tab.inner_text(".sheet")


def test_a_mistyped_number_gives_no_answer_until_it_is_cleared(tab):
    tab.set_content(to_html(random_scorecard(0)))
    total = tab.locator("output[name=total]")
    empty = total.inner_text()
    tab.get_by_label("age").press_sequentially("4-5")
    assert total.inner_text() == "?"
    tab.get_by_role("button", name="Clear").click()
    tab.get_by_text("is not a number").wait_for(state="detached")
    assert total.inner_text() == empty


def test_a_number_unlike_any_in_training_is_queried(tab):
    summary = {"age": ColumnSummary(0, deciles=(50.0,) * 9, span=(31.7, 123.0))}
    tab.set_content(to_html(replace(random_scorecard(0), training_summary=summary)))
    caution = tab.locator("output[name=caution]")
    tab.get_by_label("age").fill("130")
    assert caution.inner_text() == ""
    tab.get_by_label("age").fill("5.5")
    assert caution.inner_text() == "Check age: in training it ran from 31 to 130."


def test_several_scorecards_on_one_page_keep_apart(tab):
    models, row = [random_scorecard(seed) for seed in (0, 2)], random_rows(0, 1, missing=1)
    tab.set_content("".join(map(to_html_fragment, models)))
    tab.get_by_label("age").last.fill("60")
    expected = [
        estimator_of(m).total_points(row.assign(age=x))
        for m, x in zip(models, (np.nan, 60), strict=True)
    ]
    assert tab.locator("output[name=total]").all_inner_texts() == [str(t[0]) for t in expected]


@pytest.mark.parametrize("n_rules", [14, 40])
def test_it_prints_on_one_sheet_and_fits_a_phone(tab, n_rules):
    tab.set_content(to_html(random_scorecard(0, n_rules=n_rules)))
    for paper in "A4", "Letter":
        assert len(re.findall(rb"/Type\s*/Page\b", tab.pdf(format=paper))) == 1
    tab.set_viewport_size({"width": 340, "height": 640})
    assert tab.evaluate(SPILLS) == []


def test_another_kind_of_model_shows_its_printout_before_the_sections(clinic):
    page = to_html(PrismClassifier().fit(*clinic).model_, [Section("A < B", "<p>figures</p>")])
    assert re.search(r"(?s)<pre>.*level &lt; .*</pre>.*<h2>A &lt; B</h2>\s*<p>figures</p>", page)


def test_a_notebook_shows_the_scorecard_once_it_is_fitted():
    fitted = estimator_of(random_scorecard(0))
    assert "sturdy-scorecard" in fitted._repr_mimebundle_()["text/html"]
    assert "sturdy-scorecard" in fitted._repr_html_()
    assert "max_conditions" in SturdyRulesClassifier()._repr_mimebundle_()["text/html"]
    with config_context(display="text"):
        assert list(fitted._repr_mimebundle_()) == ["text/plain"]
