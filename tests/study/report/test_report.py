"""What the report says: its rankings, its sentences and its tables."""

import html
import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import yaml
from report_study import BY_SITE, NO_PROBABILITIES, make_study
from scipy import stats

from sturdyrules.study.config import parse_config
from sturdyrules.study.report import drawing, recall, wording
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.grid import Grid
from sturdyrules.study.report.page import compose, render
from sturdyrules.study.report.results import read_results
from sturdyrules.study.report.sections import (
    answer,
    confusion,
    dissertation,
    groups,
    leaderboards,
    levels,
    provenance,
    recommended,
    significance,
    size,
)
from sturdyrules.study.report.wording import BEST_K, STRICT

COSTS = {"costs": {"yes": {"no": 5}}}
TWO = {"datasets": {"a": {}, "b": {}}}
VOTING = {"datasets": {"voting": {}}, "shape": (435, 16), "methods": ["cra"]}


@pytest.fixture
def study(tmp_path):
    return lambda **grid: Comparison(read_results(*make_study(tmp_path, **grid)))


def words(comparison, *modules):
    """Give the visible text of some sections, or of all."""
    sections = [module.build(comparison) for module in modules] or compose(comparison)
    page = render(comparison, sections, defaultdict(lambda: drawing.Image(b"", 1, 1)))
    page = re.sub(r"(?s)<(style|script).*?</\1>|</?(a|code)\b[^>]*>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def test_the_config_that_the_report_prints_runs_the_same_study(study):
    sweep = {"name": "s", "use": "sturdy", "sweep": {"max_conditions": [5, 10]}}
    own = {"name": "own", "use": "sklearn.svm.SVC", "as_frame": True}
    comparison = study(datasets={"a": BY_SITE, "b": COSTS}, methods=["cra", sweep, own])
    (listing,) = provenance.build(comparison).blocks[-1].blocks
    assert parse_config(yaml.safe_load(listing.text)).model_dump() == comparison.results.config


def test_the_answer_leads_with_the_model_to_use_and_admits_that_a_baseline_wins(study):
    comparison = study(methods=["sturdy", "prism", "masked-boosting"], seeds=list(range(8)))
    metrics = comparison.results.metrics
    scores = metrics.groupby(["method", metrics["missing"] > 0])["log_loss"].mean().round(3)
    ours, best = scores["sturdy"], scores["masked-boosting"]
    text = words(comparison, answer)
    assert re.search(r"go missing\? Use sturdy: a scorecard", text)
    assert (
        f"its log loss is {ours[False]:.3f} with nothing masked, and {ours[True]:.3f} with 2 or 4 "
        "values masked in each test row."
    ) in text
    assert f"a log loss of {best[True]:.3f}, which is {ours[True] - best[True]:.3f} better" in text
    assert "puts masked-boosting ahead on clinic" in text
    accuracy = metrics.groupby(["method", metrics["missing"] > 0])["accuracy"].mean()["sturdy"]
    assert f"its accuracy from {accuracy[False]:.1%} to {accuracy[True]:.1%}" in text


def test_a_difference_agrees_with_the_two_figures_as_printed(study):
    skill = {"sturdy": (0.9356, 0), "tree": (0.9414, 0)}  # 0.58 points apart
    text = words(study(methods=list(skill), skill=skill, noise=0, metric="accuracy"), answer)
    assert "93.6% with 2 or 4" in text
    assert "94.1% accuracy, which is 0.5 points better" in text


@pytest.mark.parametrize(
    ("grid", "phrase"),
    [
        ({"methods": ["tree", "sturdy"]}, "The next best is tree"),
        ({"methods": ["tree", "boosting"]}, "cannot tell the two apart"),
        ({"methods": ["tree", "majority"]}, "Use tree: a decision tree on imputed values"),
        (
            {"methods": ["tree", "majority"], "skill": {"tree": (0.4, 0)}, "noise": 0},
            "The best model here is no better than the base rate",
        ),
        (
            {"methods": ["sturdy"], "skill": {"sturdy": (0.45, 0)}},
            "The best readable model here is no better than the base rate, so do not rely on it",
        ),
        (
            {"methods": ["sturdy"], "skill": {("b", "sturdy"): (0.45, 0)}, **TWO},
            "On b, the model chosen is no better than the base rate",
        ),
        (
            {"methods": ["sturdy", "prism"], "skill": {("b", "prism"): (0.94, 0)}, **TWO},
            "On b, the choice is prism instead",
        ),
        ({"methods": ["sturdy", "tree"], "seeds": [0]}, "one split"),
        ({"methods": ["sturdy", "tree"], **TWO}, "on 2 of the 2 data"),
        ({"methods": ["sturdy"], "missing": [0]}, "As nothing was masked"),
        ({"methods": ["cra", "majority"]}, "picked on the test rows, which flatters it"),
        (
            {"methods": ["sturdy", "tree"], "datasets": {"a": COSTS}},
            "is tree: a decision tree on imputed values. It has a cost of",
        ),
        (
            {"methods": ["sturdy", "tree"], "datasets": {"a": COSTS, "b": {}}},
            "a mean rank of 1.5, which is the same",
        ),
        ({"methods": ["sturdy", NO_PROBABILITIES]}, "svm gives no probabilities"),
        ({"methods": [NO_PROBABILITIES]}, "its accuracy is"),
    ],
)
def test_the_answer_fits_the_results(study, grid, phrase):
    assert phrase in words(study(**grid), answer)


def test_a_constant_lead_is_called_neither_clear_nor_unclear(study):
    comparison = study(methods=["sturdy", "majority"], noise=0)
    assert "same on every split" in words(comparison, answer)
    assert not re.search("cannot tell|clearly ahead", words(comparison, answer, significance))


def test_the_answer_tells_when_another_mask_has_another_winner(study):
    masks = {"rows": {"kind": "per_row", "datasets": ["a"]}, "cells": {"kind": "cells"}}
    skill = {"sturdy": (0.8, 0), "tree": (0.9, 0.1)}
    text = words(study(methods=list(skill), skill=skill, masks=masks, **TWO), answer)
    assert "Use sturdy" in text
    assert "does not apply to b" in text
    assert "With 10%, 25% or 50% of cells masked at random, tree does best" in text


@pytest.mark.parametrize(
    "grid",
    [
        {"methods": ["cra"], "k": [1], "missing": [0], "seeds": [0]},
        {"methods": ["cra"], "k": [7], "missing": [3], "class_counts": [1, 9]},
        {"methods": ["cra", "cra-auto"], "seeds": [4], "metric": "auc"},
        {"methods": ["majority"]},
        {"methods": [NO_PROBABILITIES, "tree"], "datasets": {"a": BY_SITE, "b": {"time": "day"}}},
        {"methods": ["cra", "cra-auto"], "failed": [("a", "cra"), ("b", "cra-auto")], **TWO},
        {"methods": ["cra", "tree"], "split": {"scheme": "kfold", "folds": 2}, "seeds": [0]},
        {
            "methods": ["cra", "cra-auto", {"name": "NA", "use": "sklearn.svm.SVC"}],
            "datasets": {"NA": COSTS, "1": {}},
            "masks": {
                "lab": {"kind": "named", "columns": ["a"], "datasets": ["NA"]},
                "None": {"kind": "by_value"},
            },
        },
    ],
)
def test_any_grid_reads_properly(study, grid):
    text = words(study(**grid)).partition("Configuration to run")[0]
    assert not re.search(r"\b(nan|inf|<NA>)\b|(?<![\d.,])1 (splits|seeds|data sets|values)", text)
    assert not re.search(r"\w [,.;] |\.\.|\(\)|<a |&(amp|lt|#)", text)
    assert ("dissertation's analyses" in text) == ("cra" in grid["methods"])


@pytest.mark.parametrize(
    ("metric", "order"), [(None, ["prism", "sturdy"]), ("accuracy", ["sturdy", "prism"])]
)
def test_the_metric_decides_the_ranks_and_the_tests(tmp_path, metric, order):
    files = make_study(tmp_path, methods=["sturdy", "prism"], metric=metric)
    metrics = pd.read_csv(files[0])
    metrics.loc[metrics["method"] == "sturdy", "log_loss"] += 1  # accurate, but overconfident
    metrics.to_csv(files[0], index=False)
    comparison = Comparison(read_results(*files))
    assert list(comparison.leaderboards["clinic"].index) == order
    assert comparison.tests[["better", "worse"]].to_numpy().tolist() == [order]


def test_a_k_picked_on_test_rows_is_labelled_and_takes_no_rank(study):
    comparison = study(methods=["cra", "cra-auto"], skill={"cra": (0.99, 0)})
    board = comparison.leaderboards["clinic"]
    assert list(board.index) == [BEST_K, "cra-auto", STRICT]
    np.testing.assert_array_equal(board["rank"], [np.nan, 1, 2])
    assert BEST_K not in set(comparison.tests["better"])
    assert "† k picked on the test rows" in words(comparison, leaderboards)


def test_tests_and_intervals_use_each_splits_mean_and_the_split_sizes(study):
    comparison = study(methods=["sturdy", "prism", "tree"])
    masked = comparison.results.metrics.query("missing > 0")
    losses = masked.pivot_table("log_loss", "seed", "method")
    widening = np.sqrt(1 + 3 * 100 / 400)  # 3 splits, 100 test rows and 400 training rows
    first = comparison.tests.iloc[0]
    assert (first["better"], first["worse"]) == ("sturdy", "prism")
    assert first["t"] == pytest.approx(stats.ttest_rel(losses.prism, losses.sturdy)[0] / widening)
    assert comparison.tests["p_holm"].min() == pytest.approx(3 * comparison.tests["p"].min())
    margin = stats.t.ppf(0.975, 2) * losses.sturdy.sem() * widening
    assert comparison.leaderboards["clinic"]["score_margin"]["sturdy"] == pytest.approx(margin)


def test_costs_decide_the_order_and_are_shown(study):
    comparison = study(methods=["sturdy", "tree"], datasets={"a": COSTS, "b": {}})
    assert [board.index[0] for board in comparison.leaderboards.values()] == ["tree", "sturdy"]
    text = words(comparison, leaderboards)
    assert "7.25" in text
    assert "Rejected" in text


def test_a_failed_method_is_named_and_gets_no_average_from_the_other_data_sets(study):
    methods = ["sturdy", "masked-boosting", "tree"]
    comparison = study(methods=methods, failed=[("b", "masked-boosting")], **TWO)
    overall = comparison.overall["per-row"]
    assert list(overall.index) == ["sturdy", "tree", "masked-boosting"]
    np.testing.assert_array_equal(overall["rank"], [1, 2, np.nan])
    assert comparison.leaderboards["a"].index[0] == "masked-boosting"
    assert "masked-boosting failed on b" in words(comparison, answer)
    assert "masked-boosting b ValueError: <boom>" in words(comparison, provenance)


def test_a_model_without_probabilities_is_listed_but_not_ranked_by_log_loss(study):
    comparison = study(methods=[NO_PROBABILITIES, "tree", "sturdy"], skill={"svm": (0.99, 0)})
    board = comparison.leaderboards["clinic"]
    np.testing.assert_array_equal(board["rank"][["sturdy", "tree", "svm"]], [1, 2, np.nan])
    assert board["accuracy"]["svm"] == pytest.approx(0.99, abs=0.01)
    assert len(comparison.tests) == 1


@pytest.mark.parametrize("module", [answer, leaderboards, levels, dissertation])
def test_recall_stands_beside_accuracy_only_if_the_classes_are_unbalanced(study, module):
    unbalanced = words(study(methods=["sturdy", "cra"], class_counts=[10, 90]), module)
    assert "Recall" in unbalanced
    assert f"{100 * 10 / 13:.1f}" in unbalanced
    assert "Recall" not in words(study(methods=["sturdy", "cra"], class_counts=[45, 55]), module)


def test_the_answer_warns_when_most_of_a_rare_class_is_missed(tmp_path):
    files = make_study(tmp_path, methods=["sturdy"], class_counts=[10, 90])
    assert "likeliest class finds" not in words(Comparison(read_results(*files)), answer)
    counts = pd.read_csv(files[1]).query("not actual == predicted == 'no'")
    counts.to_csv(files[1], index=False)
    text = words(Comparison(read_results(*files)), answer)
    assert "finds none of the class “no” on clinic" in text


def test_recall_counts_an_unmatched_row_as_missed_and_puts_the_rarest_class_first(study):
    comparison = study(methods=["cra"], class_counts=[90, 10])
    selectors = comparison.selectors_of("clinic", [STRICT])
    recalls = recall.by_class(comparison.results, selectors, "per-row", [0, 4])
    assert recalls.loc[STRICT].to_dict() == pytest.approx({"yes": 22 / 23, "no": 10 / 13})
    assert list(recalls) == ["yes", "no"]


def test_models_are_compared_on_each_group_that_was_left_out(study):
    comparison = study(methods=["sturdy", "tree"], datasets={"heart": BY_SITE}, noise=0)
    text = words(comparison, groups)
    assert "By hospital" in text
    assert "007 (100 rows) =North (100 rows) Zürich (100 rows)" in text
    assert "sturdy 1.060 0.360 0.160 0.527 1.060" in text
    assert "On 007 it is no better than the base rate" in text
    assert "compared by hospital" in words(comparison, answer)
    assert groups.build(study(methods=["sturdy"])) is None


def test_the_report_says_how_rows_were_split_and_kept_together(study):
    text = words(study(methods=["sturdy"], datasets={"a": {}, "b": BY_SITE}), provenance)
    assert "Rows with the same <id> stay together" in text
    assert '"hospital" is left out in turn' in text
    assert "Rows with the same <id> stay together" in words(study(methods=["sturdy"]), answer)


def test_a_sweep_is_one_line_on_the_size_plot(study):
    sweep = {"name": "sturdy", "sweep": {"max_conditions": [5, 20, 10]}}
    comparison = study(methods=[sweep, "prism", "tree"])
    (axes,) = size.build(comparison).plots[0].figure.axes
    (line,) = (line for line in axes.lines if line.get_label() == "sturdy")
    points = ["sturdy-5", "sturdy-20", "sturdy-10"]
    assert list(line.get_xdata()) == [5, 20, 10]
    assert list(line.get_ydata()) == list(comparison.leaderboards["clinic"]["score"][points])
    assert "There is no size for tree" in words(comparison, size)


def test_a_question_mark_that_is_a_value_is_explained(study):
    text = words(study(**VOTING, refit=True), recommended)
    assert "“?” is a real value, not a missing one: it means an abstention" in text


def test_drops_and_gains_follow_the_dissertation(study):
    comparison = study(**VOTING | {"methods": ["cra", "cra-auto"]})
    metrics, grid = comparison.results.metrics, Grid(comparison)
    scores = metrics.query("strategy == 'ordered'").pivot_table(
        "accuracy", "seed", ["missing", "k"]
    )
    best_k = scores[0][[3, 5]].mean().idxmax()
    prism, cra = scores[0, 1] - scores[4, 1], scores[0, best_k] - scores[4, 5]
    welch, drop = stats.ttest_ind(prism, cra, equal_var=False), grid.drops.iloc[0]
    ours = drop[["prism_drop", "cra_drop", "t", "df", "p"]].tolist()
    assert ours == pytest.approx([prism.mean(), cra.mean(), welch[0], welch.df, welch[1]])
    assert drop[["prism_drop_published", "cra_drop_published"]].tolist() == [0.20, 0.08]
    assert grid.drops["t_published"].tolist() == [5.8755, 5.1854]

    validated = metrics.query("method == 'cra-auto' and missing == 4")["accuracy"].mean()
    assert grid.gains["gain"][0] == pytest.approx((scores[4, 5] - scores[4, 1]).mean())
    assert grid.gains["fair_gain"][0] == pytest.approx(validated - scores[4, 1].mean() - 0.02)


def test_the_published_gain_is_told_apart_from_ours(study):
    text = words(study(**VOTING, noise=0), dissertation)
    assert "this study puts ordered CRA 25.6 points ahead of PRISM" in text
    assert "The published figures put it 11.0 points ahead" in text
    assert "Published in the dissertation This study" in text
    assert "voting 79.0 90.0 11.0 53.0 78.6 25.6" in text
    assert "for PRISM on voting (53.0% here, 79% published)" in text
    assert "ublished" not in words(study(methods=["cra"]), dissertation)


def test_published_figures_stand_beside_the_right_cells(study):
    comparison = study(**VOTING, k=[2, 3], missing=[4, 5])
    means = Grid(comparison).means.set_index(["missing", "k"]).filter(like="published")
    assert means.loc[4, 3].tolist() == [0.88, 0.86, 2, 24.4, 2.22]
    assert means.drop((4, 3)).isna().all(axis=None)
    assert "(88)" in words(comparison, dissertation)


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"datasets": {"congress": {"source": "voting"}}}, True),
        ({"shape": (434, 16)}, False),
        ({"datasets": {"clinic": {}}}, False),
        ({"masks": {"best": {"kind": "informative"}}}, False),
    ],
)
def test_published_figures_need_the_same_data_and_mask(study, change, shown):
    assert bool(Grid(study(**VOTING | change)).published) == shown


def test_confusion_keeps_every_row_when_rare_classes_are_pooled(study):
    section = confusion.build(study(methods=["cra"], classes=list(range(30)), seeds=[0]))
    table = section.blocks[-1].blocks[0].tables[0]
    counts = pd.DataFrame({c.title: [cell.text for cell in c.cells] for c in table.columns})
    counts = counts.set_index("Actual").astype(int)
    assert list(counts) == [*map(str, range(21, 30)), "(21 others)", "(no class)"]
    assert counts.loc["29", "29"] == 39
    assert counts.loc["(21 others)"].tolist()[-2:] == [sum(range(10, 31)) + 3, 1]


@pytest.mark.parametrize(
    ("kind", "levels", "text"),
    [
        ("per_row", [1, 2, 3], "1 to 3 values masked in each test row"),
        ("per_row", [1, 2, 4], "1, 2 or 4 values masked in each test row"),
        ("columns", [1], "1 random column masked"),
        ("informative", [1], "the most informative column masked"),
        ("named", [2], "the columns a and b masked"),
        ("by_other", [0.07], "7% of cells masked, the chance depending on age"),
        ("cells", [0, 0.5, 1], "0%, 50% or 100% of cells masked at random"),
    ],
)
def test_masks_in_words(kind, levels, text):
    assert wording.masking({"kind": kind, "columns": "ab", "depends_on": "age"}, levels) == text
