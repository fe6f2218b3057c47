"""How the figures look: nothing overlaps or is cut off, and colours can be told apart."""

from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from report_study import BY_SITE, ODD_CLASSES, ODD_COLUMNS, make_study

from sturdyrules.study.report import drawing
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.page import compose
from sturdyrules.study.report.palette import STYLES, assign_styles
from sturdyrules.study.report.results import read_results

LONG = "a rather long name that somebody might well choose"
GRIDS = {
    "every method": {
        "datasets": {name: {} for name in ["voting", "b", "c", "d", "e"]},
        "shape": (435, 16),
        "k": list(range(1, 16, 2)),
        "seeds": [0, 1],
    },
    "long names": {
        "datasets": {LONG: {"costs": {"a": {"b": 2}}}, f"{LONG} too": BY_SITE},
        "methods": ["cra", *({"name": f"{LONG} {i}", "use": "prism"} for i in range(3))],
        "classes": [f"{i} {LONG}" for i in range(12)],
        "columns": [f"{i} {LONG} {LONG}" for i in range(9)],
        "masks": {"cells": {"kind": "by_other", "depends_on": LONG}},
    },
    "odd names": {
        "methods": ["prism"],
        "classes": ODD_CLASSES,
        "columns": ODD_COLUMNS,
        "seeds": [0],
    },
}


def drawn_texts(folder, grid, monkeypatch):
    """Give each figure with the texts that were really drawn on it, and their boxes."""
    drawn, draw = {}, Text.draw

    def spy(text, renderer):
        if text.get_visible() and text.get_text():
            drawn[text] = text.get_window_extent(renderer)
        draw(text, renderer)

    monkeypatch.setattr(Text, "draw", spy)
    monkeypatch.setattr(drawing, "FONTS", ["DejaVu Sans"])  # the widest, and always there
    comparison = Comparison(read_results(*make_study(folder, **grid)))
    with drawing.style():
        for plot in (plot for section in compose(comparison) for plot in section.plots):
            drawing.lay_out(plot.figure)
            drawn.clear()
            plot.figure.draw_without_rendering()
            yield plot, drawn


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_no_label_overlaps_another_or_leaves_the_figure(tmp_path, grid, monkeypatch):
    for plot, boxes in drawn_texts(tmp_path, grid, monkeypatch):
        assert boxes
        for text, box in boxes.items():
            assert plot.figure.bbox.count_contains(box.corners()) == 4, (plot.name, text)
        for a, b in combinations(boxes, 2):
            slanted = a.get_rotation() % 90 and b.get_rotation() % 90  # their boxes are loose
            assert slanted or not boxes[a].overlaps(boxes[b]), (plot.name, a, b)


def test_names_are_drawn_as_typed_whatever_the_users_settings(tmp_path, monkeypatch):
    monkeypatch.setitem(matplotlib.rcParams, "text.usetex", True)
    figures = drawn_texts(tmp_path, GRIDS["odd names"], monkeypatch)
    texts = [text for _, boxes in figures for text in boxes]
    assert {*ODD_CLASSES, *ODD_COLUMNS} <= {text.get_text() for text in texts}
    assert not any(text.get_parse_math() or text.get_usetex() for text in texts)


def test_a_method_keeps_its_style_and_shares_it_with_none():
    styles = assign_styles(dict.fromkeys([*STYLES, *map(str, range(12))]))
    assert len(set(styles.values())) == len(styles)
    assert len({style.colour for style in list(styles.values())[:17]}) == 17
    assert assign_styles({"mine": None, "prism": None})["prism"] == styles["prism"]


def test_the_points_of_a_sweep_share_a_colour():
    first, second, other = assign_styles({"a-1": "a", "a-2": "a", "b": None}).values()
    assert first.colour == second.colour != other.colour
    assert first.marker != second.marker


def test_the_headline_is_legible_on_a_phone(tmp_path, monkeypatch):
    plot, boxes = next(drawn_texts(tmp_path, GRIDS["odd names"], monkeypatch))
    pixels_per_point = 366 / (72 * plot.figure.get_figwidth())  # a screen of 390, less margins
    assert plot.name == "headline"
    assert min(text.get_size() for text in boxes) * pixels_per_point > 10.5


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
@pytest.mark.parametrize(
    "eye",
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
    ids=["normal", "protan", "deutan", "tritan"],
)
def test_colours_stay_apart_for_the_colour_blind(eye):
    rgb = np.array([to_rgb(style.colour) for style in STYLES.values()])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]  # white is 1
    xyz = np.clip(linear @ np.transpose(eye), 0, 1) @ np.transpose(to_xyz)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 15
