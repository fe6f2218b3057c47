"""Write docs/page.png: the page of the README's scorecard, with a patient in its calculator."""

import shutil
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from sturdyrules import SturdyRulesClassifier, read_table

ROOT = Path(__file__).parents[1]
OFFLINE = ["--disable-background-networking", "--disable-component-update"]
PATIENT = {"TSH": "28", "TT4": "62"}  # FTI was not measured

X = read_table(ROOT / "data" / "thyroid.csv")
y = X.pop("class")
model = SturdyRulesClassifier(max_conditions=6).fit(X, y)

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
    page = browser.new_page(viewport={"width": 1150, "height": 400})
    page.set_content(model.to_html())
    for name, value in PATIENT.items():
        for field in page.get_by_label(name, exact=True).all():
            field.fill(value)
            field.blur()
    picture = Image.open(BytesIO(page.screenshot(full_page=True)))
picture.quantize(128).save(ROOT / "docs" / "page.png", optimize=True)
