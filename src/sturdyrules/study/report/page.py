"""The order of the sections, and the HTML page that holds them."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from sturdyrules.study.report.blocks import Section
from sturdyrules.study.report.contest import Contest
from sturdyrules.study.report.drawing import Image
from sturdyrules.study.report.sections import (
    answer,
    columns,
    confusion,
    dissertation,
    leaderboards,
    levels,
    provenance,
    recommended,
    significance,
    size,
)

ORDER = [
    *[answer, leaderboards, levels, size, columns, confusion],
    *[recommended, significance, dissertation, provenance],
]


def compose(contest: Contest) -> list[Section]:
    return [section for module in ORDER if (section := module.build(contest))]


def render(contest: Contest, sections: list[Section], images: dict[str, Image]) -> str:
    templates = Environment(
        loader=PackageLoader("sturdyrules.study.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["kind"] = lambda block: type(block).__name__
    page = templates.get_template("page.html")
    return page.render(sections=sections, images=images, looks=contest.looks)
