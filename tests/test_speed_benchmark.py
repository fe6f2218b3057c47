"""The speed benchmark runs, and its page has a place for each table. No time is checked."""

import re

import pytest

from benchmarks.page import markdown
from benchmarks.speed import files, learners, timing, weka
from benchmarks.speed.__main__ import PAGE, QUICK, SLOW


def test_the_page_has_a_table_for_each_part():
    marked = re.findall(r"<!-- table: (.*) -->", PAGE.read_text(encoding="utf-8"))
    assert sorted(marked) == sorted(QUICK + SLOW)


def test_without_weka_our_learners_are_still_timed(tmp_path, monkeypatch):
    monkeypatch.setattr(weka, "JAR", tmp_path / "absent.jar")
    monkeypatch.setattr(timing, "MAX_REPEATS", 1)
    table = learners.fit(["iris"])
    assert set(table.index) == {"Rows", *learners.LEARNERS} - {"LightGBM"}
    assert "| Rows | 150 |  |" in markdown(table)


def test_both_files_are_read():
    assert files.reading(200).shape == (2, 3)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(3.14e-5, "31 µs"), (0.000999, "1 ms"), (0.237, "240 ms"), (0.999, "1 s"), (1234, "1,200 s")],
)
def test_times_have_two_digits(seconds, text):
    assert timing.duration(seconds) == text
