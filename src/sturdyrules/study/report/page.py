"""Put the report's sections in order, and render them as one HTML page."""

from base64 import b64encode
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from sturdyrules.study.report.blocks import Section, anchor, file_link
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.drawing import Image
from sturdyrules.study.report.sections import (
    answer,
    columns,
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

ORDER = [
    *[answer, leaderboards, groups, levels, size, columns, confusion],
    *[recommended, significance, dissertation, provenance],
]


def compose(comparison: Comparison) -> list[Section]:
    return [section for module in ORDER if (section := module.build(comparison))]


def render(
    comparison: Comparison,
    sections: list[Section],
    images: dict[str, Image],
    sources: Sequence[str] = (),
) -> str:
    templates = Environment(
        loader=PackageLoader("sturdyrules.study.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.globals |= {"anchor": anchor, "file_link": file_link}
    page = templates.get_template("page.html")
    return page.render(sections=sections, images=images, styles=comparison.styles, sources=sources)
