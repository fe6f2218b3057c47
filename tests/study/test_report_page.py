"""The whole report: its files, and the page in a real browser."""

import shutil

import pandas as pd
import pytest
from report_study import ODD_CLASSES, ODD_COLUMNS, make_study

from sturdyrules.study.stages import report

FLAGS = [
    *["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
    *["--disable-component-update", "--disable-sync"],
]
# Whatever sticks out of the window without a frame to scroll in, or out of its own cell.
SPILLS = """() => [...document.body.querySelectorAll("*")].filter(e =>
    e.matches("td, th") ? e.scrollWidth > e.clientWidth + 1
    : !e.parentElement.closest(".scroll") && e.getBoundingClientRect().right > innerWidth
).map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    inputs = make_study(
        folder,
        datasets={"NA": {"costs": {"<b>": {"NA": 3}}}, "1": {}},
        methods=["sturdy", "cra", "cra-auto", "masked-boosting"],
        classes=ODD_CLASSES,
        columns=ODD_COLUMNS,
    )
    report.run(*inputs, folder / "report.html", folder / "figures", folder / "tables")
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

    assert set(read("leaderboard")["dataset"]) == {"NA", "1"}
    assert set(read("confusion")["actual"]) == {"<b>", "$x$", "a_b\\c", "'=1+1", "NA"}
    assert {"'@SUM(A1)", "007"} < set(read("column-loss")["column"])


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_in_a_browser(results, browser, width):
    page, requests, errors = browser.new_page(viewport={"width": width, "height": 900}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto((results / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not errors

    lede = page.locator("h1 + p")
    assert "attributes hidden in each test row" in lede.inner_text()
    assert lede.bounding_box()["y"] < page.locator("img").first.bounding_box()["y"] < 700
    sizes = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(sizes) == len(list((results / "figures").glob("*.png")))
    assert min(sizes) > 1000

    links = page.locator("nav a").evaluate_all("links => links.map(link => link.hash.slice(1))")
    assert links == page.locator("section").evaluate_all("all => all.map(section => section.id)")
    assert len(links) == 9
    fold = page.locator("#confusion details").first
    assert not fold.locator("table").first.is_visible()
    fold.locator("summary").click()
    assert set(ODD_CLASSES) <= set(fold.locator("td").all_inner_texts())

    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert set(ODD_COLUMNS) <= set(page.locator("#columns td").all_inner_texts())
    assert "if <script>x</script> = 1 then <b>" in page.locator("#rules pre").first.inner_text()
    assert page.locator("script, td b, pre *").count() == 0
    assert page.evaluate(SPILLS) == []
    for file in page.locator(".note code").all_inner_texts():
        assert (results / file).is_file()
