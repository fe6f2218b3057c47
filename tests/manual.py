"""The manual's pages, and the samples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def samples(page):
    return re.findall(r"^```(python|sh|yaml)\n(.*?)^```", page.read_text(), re.M | re.S)
