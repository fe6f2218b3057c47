"""The whole report: its files, and the page in a real browser."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest
from report_study import BY_SITE, ODD_CLASSES, ODD_COLUMNS, SITES, make_study

from sturdyrules.study.config import METHODS
from sturdyrules.study.stages import report

FLAGS = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    *["--disable-component-update", "--disable-sync"],
]
LONG = "a_column_whose_name_goes_on_and_on_with_nowhere_to_break_it_across_lines"
A4_WIDTH = 703  # pixels, inside the page's margins
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
# Whatever sticks out of the window without a frame to scroll in, or out of its own cell or line.
SPILLS = """() => [...document.body.querySelectorAll("*")].filter(e =>
    e.matches(".data td, .data th, .listing, .listing span") ? e.scrollWidth > e.clientWidth + 1
    : !e.parentElement.closest(".scroll") && e.getBoundingClientRect().right > innerWidth + 0.5
).map(e => e.outerHTML.slice(0, 80))"""
WIDER_THAN_FRAME = """() => [...document.querySelectorAll(".scroll")]
    .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText.slice(0, 80))"""
# Scroll each column of each table into view. It is lost if it, or its row's name, is not seen.
LOST_COLUMNS = """() => [...document.querySelectorAll(".data tbody tr:first-child td")]
.filter(cell => {
    const frame = cell.closest(".scroll"), box = e => e.getBoundingClientRect();
    frame.scrollLeft += box(cell).right - box(frame).right;
    const name = box(cell.parentElement.firstElementChild), own = box(cell);
    return name.left < box(frame).left - 1 || own.left < name.right - 1 || own.right > innerWidth;
}).map(cell => cell.closest("figure").innerText.slice(0, 60) + cell.innerText)"""


def write_report(inputs, folder):
    places = [folder / "report.html", folder / "figures", folder / "tables"]
    return [Path(file) for file in report.run(*inputs, *places)]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A wide study: every method, five classes, awkward names, costs, sites and a failure."""
    folder = tmp_path_factory.mktemp("results")
    inputs = make_study(
        folder,
        datasets={"NA": {"costs": {"<b>": {"NA": 3}}}, "1 (b)": BY_SITE},
        methods=[*METHODS, {"name": LONG[:50], "use": "tree"}],
        missing=[0, 1, 2, 3, 4],
        classes=ODD_CLASSES,
        class_counts=[1, 2, 3, 4, 50],
        columns=[*ODD_COLUMNS, LONG],
        failed=[("NA", "cpar")],
        refit=True,
    )
    write_report(inputs, folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


def test_every_figure_is_saved_as_png_and_pdf(results):
    pictures = list((results / "figures").glob("*.png"))
    assert results / "figures" / "headline.png" in pictures
    for picture in pictures:
        assert picture.read_bytes().startswith(b"\x89PNG")
        pdf = picture.with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
    assert (results / "report.html").stat().st_size < 5_000_000


def test_tables_keep_names_and_run_no_formula(results):
    def read(name):
        return pd.read_csv(results / "tables" / f"{name}.csv", dtype=str, na_filter=False)

    assert set(read("leaderboard")["dataset"]) == {"NA", "1 (b)"}
    assert set(read("confusion")["actual"]) == {"<b>", "$x$", "a_b\\c", "'=1+1", "NA"}
    assert {"'@SUM(A1)", "007"} < set(read("column-loss")["column"])
    assert set(read("by-group")["held_out"]) == {"Zürich", "'=North", "007"}


def test_a_second_run_writes_the_same_bytes_and_leaves_other_files_alone(tmp_path):
    inputs = make_study(tmp_path, methods=["sturdy", "tree"], refit=True)
    written = write_report(inputs, tmp_path)
    assert set(written) == {*tmp_path.glob("figures/*"), *tmp_path.glob("tables/*")}
    (own := tmp_path / "figures" / "mine.png").write_text("the user's")
    before = {path: path.read_bytes() for path in [*written, own, tmp_path / "report.html"]}
    assert write_report(inputs, tmp_path) == written
    assert [path for path in before if path.read_bytes() != before[path]] == []


@pytest.fixture
def open_page(results, browser):
    def open_at(width):
        page = browser.new_page(viewport={"width": width, "height": 844})
        page.goto((results / "report.html").as_uri())
        return page

    return open_at


def test_the_page_stands_alone_and_names_stay_text(results, browser):
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.goto((results / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not errors
    sizes = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(sizes) == len(list((results / "figures").glob("*.png")))
    assert min(sizes) > 900

    page.evaluate(OPEN_ALL)
    assert set(ODD_CLASSES) <= set(page.locator("#confusion th").all_inner_texts())
    assert set(ODD_COLUMNS) <= set(page.locator("#columns th").all_inner_texts())
    assert all(site in page.locator("#groups").inner_text() for site in SITES)
    assert "<script>x</script>" in page.locator("#rules .listing").inner_text()
    assert "<script>x</script>" in page.locator("#rules .sturdy-scorecard").inner_text()
    assert page.locator(".data b, .listing span *, script:not(.sturdy-scorecard *)").count() == 0


def test_every_figure_table_and_model_is_linked(results, open_page):
    page = open_page(1280)
    links = set(page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))"))
    ids = page.locator("[id]").evaluate_all("all => all.map(element => element.id)")
    assert len(ids) == len(set(ids))
    assert {link[1:] for link in links if link[0] == "#"} <= set(ids)
    assert {f"#model-{method}" for method in METHODS if method != "cra"} < links
    files = {results / unquote(link) for link in links if link[0] != "#"}
    assert files >= {*results.glob("*/*"), results / "metrics.csv"}
    assert all(file.is_file() for file in files)

    sections = page.locator("main > section").evaluate_all("all => all.map(s => `#${s.id}`)")
    assert page.locator("nav a").evaluate_all("all => all.map(a => a.hash)") == sections
    assert len(sections) == 10
    rules = page.locator("#rules .more").last
    assert rules.get_attribute("open") is None
    page.locator("header .data td a").last.click()
    assert rules.get_attribute("open") is not None


@pytest.mark.parametrize("width", [1280, 390])
def test_the_first_screen_holds_the_advice_and_nothing_is_lost_below(open_page, width):
    page = open_page(width)
    advice = page.locator(".advice p").first
    assert re.match("Use .* with nothing masked, and .* masked in each", advice.inner_text())
    assert advice.bounding_box()["y"] + advice.bounding_box()["height"] < 844
    assert page.locator("header img").bounding_box()["width"] >= 366

    page.evaluate(OPEN_ALL)
    assert page.evaluate(SPILLS) == []
    assert page.evaluate(LOST_COLUMNS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    heights = "all => all.filter(e => e.scrollHeight > e.clientHeight + 1).length"
    assert page.locator(".listing, .scroll, .sturdy-scorecard").evaluate_all(heights) == 0
    if width > 1000:
        assert page.evaluate(WIDER_THAN_FRAME) == []


def test_no_table_or_figure_is_wider_than_a4(open_page):
    page = open_page(A4_WIDTH)
    page.emulate_media(media="print")
    page.evaluate(OPEN_ALL)
    assert page.evaluate(WIDER_THAN_FRAME) == page.evaluate(SPILLS) == []


def test_print_holds_every_heading_and_number_though_details_are_closed(open_page, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("there is no pdftotext on the PATH")
    page = open_page(1280)
    assert page.locator("details:not([open])").count() > 8
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    command = ["pdftotext", "-raw", tmp_path / "report.pdf", "-"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout.decode()

    headings = page.locator("h2, .more > summary, .table > figcaption, .listing span")
    unspaced = "".join(printed.split())
    assert [h for h in headings.all_text_contents() if "".join(h.split()) not in unspaced] == []
    number = re.compile(r"\d[\d,]*(?:\.\d+)?")
    cells = Counter(
        number.findall(
            " ".join(page.locator(".data td.number, .data td.by-model").all_text_contents())
        )
    )
    assert cells.total() > 2000
    assert not cells - Counter(number.findall(printed))
