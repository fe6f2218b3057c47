import threading

import pytest

from sturdyrules import (
    CRAClassifier,
    MCPARClassifier,
    PrismClassifier,
    ProDTUClassifier,
    SturdyRulesClassifier,
    read_table,
)
from sturdyrules.cli import console
from sturdyrules.progress import steps, watch_steps
from sturdyrules.registry import resolve
from sturdyrules.study.home import bundled_tables


def test_steps_nest_and_end_even_on_an_error():
    with watch_steps() as positions:
        seen = [list(positions) for _ in steps("bag", "ab") for _ in steps("class", "c")]
        assert seen == [["bag 1 of 2"], ["bag 2 of 2"]]  # a single step is not worth naming
        with pytest.raises(ZeroDivisionError):
            for number in steps("bag", [1, 0]):
                1 / number
        assert positions == []


def test_the_progress_line_names_the_step(capsys, monkeypatch):
    drawn, draw = threading.Event(), console.tqdm.display
    monkeypatch.setattr(console, "DELAY", 0.01)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(console.tqdm, "display", lambda *a, **k: (draw(*a, **k), drawn.set()))
    with console.progress("Fitting"):
        for _ in steps("bag", "ab"):
            assert drawn.wait(60)
    assert "Fitting, bag 1 of 2 [" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("learner", "innermost", "last"),
    [
        (PrismClassifier(), "prism.covering._cover", "class 3 of 3"),
        (CRAClassifier(2), "prism.covering.prism_rules", "cluster 2 of 2"),
        (MCPARClassifier(), "cpar.rule_finder.cover", "bag 10 of 10, class 3 of 3"),
        (ProDTUClassifier(w="auto"), "prodtu.builder.grow", "fold 5 of 5, width 6 of 6"),
        (SturdyRulesClassifier(), "sturdy.search.pack", "final points, class 3 of 3"),
    ],
)
def test_learners_name_their_steps(learner, innermost, last, monkeypatch):
    X, seen = read_table(bundled_tables()["iris"]), []
    work = resolve(f"learners.{innermost}")

    def watched(*arguments):
        seen.append(", ".join(positions))
        return work(*arguments)

    monkeypatch.setattr(f"sturdyrules.learners.{innermost}", watched)
    with watch_steps() as positions:
        learner.fit(X.drop(columns="class"), X["class"])
    assert last in seen
