"""What the report says: its rankings, its sentences and its tables."""

import html
import re
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from report_study import make_study
from scipy import stats

from sturdyrules.study.report import drawing, wording
from sturdyrules.study.report.contest import Contest
from sturdyrules.study.report.grid import Grid
from sturdyrules.study.report.page import compose, render
from sturdyrules.study.report.results import read_results
from sturdyrules.study.report.sections import (
    answer,
    confusion,
    dissertation,
    leaderboards,
    significance,
)
from sturdyrules.study.report.wording import HINDSIGHT, STRICT

COSTS = {"costs": {"yes": {"no": 5}}}
VOTING = {"datasets": {"voting": {}}, "shape": (435, 16), "methods": ["cra"]}


@pytest.fixture
def study(tmp_path):
    return lambda **grid: Contest(read_results(*make_study(tmp_path, **grid)))


def words(contest, *modules):
    """Give the visible text of some sections, or of all."""
    sections = [module.build(contest) for module in modules] or compose(contest)
    page = render(contest, sections, defaultdict(lambda: drawing.Image(b"", 1, 1)))
    return " ".join(html.unescape(re.sub(r"(?s)<style.*</style>|<[^>]+>", " ", page)).split())


def test_the_answer_admits_that_a_baseline_wins(study):
    contest = study(methods=["sturdy", "prism", "masked-boosting"], seeds=list(range(8)))
    rows = contest.results.metrics.query("missing > 0").groupby("method")["accuracy"].mean()
    best, ours = rows["masked-boosting"], rows["sturdy"]
    text = words(contest, answer)
    assert (
        f"2 or 4 attributes hidden in each test row, masked-boosting does best: {best:.1%}" in text
    )
    assert f"sturdy, is {100 * (best - ours):.1f} points behind, with 60 conditions" in text
    assert "puts masked-boosting ahead of sturdy on clinic" in text


@pytest.mark.parametrize(
    ("grid", "phrase"),
    [
        (
            {"methods": ["tree", "sturdy"]},
            "You can read sturdy: it has 60 conditions. The best baseline, tree",
        ),
        ({"methods": ["tree", "boosting"]}, "cannot tell"),
        ({"methods": ["tree", "majority"]}, "No model with rules to read was run"),
        (
            {"methods": ["tree", "majority"], "skill": {"tree": (0.4, 0)}},
            "no model here has shown any skill",
        ),
        ({"methods": ["sturdy", "tree"], "seeds": [0]}, "one split"),
        ({"methods": ["sturdy", "tree"], "datasets": {"a": {}, "b": {}}}, "on 2 of the 2 data"),
        ({"methods": ["sturdy"], "missing": [0]}, "say nothing about missing values"),
        ({"methods": ["cra", "majority"]}, "picked on the test rows, which flatters it"),
        ({"methods": ["sturdy", "tree"], "datasets": {"a": COSTS}}, "tree does best: a mean cost"),
        (
            {"methods": ["sturdy", "tree"], "datasets": {"a": COSTS, "b": {}}},
            "tie for first: a mean rank of 1.5",
        ),
    ],
)
def test_the_answer_fits_the_results(study, grid, phrase):
    assert phrase in words(study(**grid), answer)


def test_a_constant_lead_is_called_neither_clear_nor_unclear(study):
    contest = study(methods=["sturdy", "majority"], noise=0)
    assert "same on every split" in words(contest, answer)
    assert not re.search("cannot tell|clearly ahead", words(contest, answer, significance))


def test_the_answer_tells_when_another_mask_has_another_winner(study):
    masks = {"rows": {"kind": "per_row", "datasets": ["a"]}, "cells": {"kind": "cells"}}
    skill = {"sturdy": (0.8, 0), "tree": (0.9, 0.1)}
    contest = study(methods=list(skill), skill=skill, masks=masks, datasets={"a": {}, "b": {}})
    text = words(contest, answer)
    assert "sturdy does best" in text
    assert "does not apply to b" in text
    assert "With 10%, 25% or 50% of cells hidden at random, tree does best" in text


@pytest.mark.parametrize(
    "grid",
    [
        {"methods": ["cra"], "k": [1], "missing": [0], "seeds": [0]},
        {"methods": ["cra"], "k": [7], "missing": [3]},
        {"methods": ["cra", "cra-auto"], "seeds": [4]},
        {"methods": ["majority"]},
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
    text = words(study(**grid)).partition("Configuration with every default")[0]
    assert not re.search(
        r"\b(nan|inf|<NA>)\b|(?<![\d.,])1 (splits|seeds|data sets|attributes)", text
    )
    assert not re.search(r"\w [,.;] |\.\.|\(\)", text)
    assert ("dissertation's analyses" in text) == ("cra" in grid["methods"])


def test_a_k_picked_on_test_rows_is_labelled_and_takes_no_rank(study):
    contest = study(methods=["cra", "cra-auto"], skill={"cra": (0.99, 0)})
    board = contest.board("clinic").set_index("model")
    assert list(board.index) == [HINDSIGHT, "cra-auto", STRICT]
    np.testing.assert_array_equal(board["rank"], [np.nan, 1, 2])
    assert HINDSIGHT not in set(contest.tests["better"])
    assert "cra-auto does best" in words(contest, answer)
    assert "† k picked on the test rows" in words(contest, leaderboards)


def test_tests_and_intervals_use_each_splits_mean_and_the_split_sizes(study):
    contest = study(methods=["sturdy", "prism", "tree"])
    hidden = contest.results.metrics.query("missing > 0")
    scores = hidden.pivot_table("accuracy", "seed", "method")
    widening = np.sqrt(1 + 3 * 100 / 400)  # 3 splits, 100 test rows and 400 training rows
    first = contest.tests.iloc[0]
    assert (first["better"], first["worse"]) == ("sturdy", "prism")
    assert first["t"] == pytest.approx(stats.ttest_rel(scores.sturdy, scores.prism)[0] / widening)
    assert contest.tests["p_holm"].min() == pytest.approx(3 * contest.tests["p"].min())
    margin = stats.t.ppf(0.975, 2) * scores.sturdy.sem() * widening
    assert contest.board("clinic")["accuracy_margin"][0] == pytest.approx(margin)


def test_costs_decide_the_order_and_are_shown(study):
    contest = study(methods=["sturdy", "tree"], datasets={"a": COSTS, "b": {}})
    assert [contest.board(name)["model"][0] for name in "ab"] == ["tree", "sturdy"]
    text = words(contest, leaderboards)
    assert "7.25" in text
    assert "Rejected" in text


def test_drops_and_gains_follow_the_dissertation(study):
    contest = study(**VOTING | {"methods": ["cra", "cra-auto"]})
    metrics, grid = contest.results.metrics, Grid(contest)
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


def test_published_figures_stand_beside_the_right_cells(study):
    contest = study(**VOTING, k=[2, 3], missing=[4, 5])
    means = Grid(contest).means.set_index(["missing", "k"]).filter(like="published")
    assert means.loc[4, 3].tolist() == [0.88, 0.86, 2, 24.4, 2.22]
    assert means.drop((4, 3)).isna().all(axis=None)
    assert "(88)" in words(contest, dissertation)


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
        ("per_row", [1, 2, 3], "1 to 3 attributes hidden in each test row"),
        ("per_row", [1, 2, 4], "1, 2 or 4 attributes hidden in each test row"),
        ("columns", [1], "1 random column hidden"),
        ("informative", [1], "the most informative column hidden"),
        ("named", [2], "the columns a and b hidden"),
        ("by_other", [0.07], "7% of cells hidden, the chance depending on age"),
        ("cells", [0, 0.5, 1], "0%, 50% or 100% of cells hidden at random"),
    ],
)
def test_masks_in_words(kind, levels, text):
    assert wording.hidden({"kind": kind, "columns": "ab", "depends_on": "age"}, levels) == text
