"""Write the report: one HTML page, with its figures and tables as files beside it."""

from pathlib import Path

from sturdyrules.files import write_text
from sturdyrules.io.spreadsheet import write_csv
from sturdyrules.study.report import drawing
from sturdyrules.study.report.comparison import Comparison
from sturdyrules.study.report.page import compose, render
from sturdyrules.study.report.results import read_results


def run(
    metrics: str,
    confusion: str,
    column_loss: str,
    record: str,
    models: list[str],
    page: str,
    figures: str,
    tables: str,
    **linked: str,
) -> list[str]:
    """Return the files written in `figures` and `tables`. Other files there are left alone.

    `linked` holds result files that the page links to but does not read. Links are relative, so
    all the files must be in the page's folder.
    """
    comparison = Comparison(read_results(metrics, confusion, column_loss, record, models))
    for folder in (figures, tables):
        Path(folder).mkdir(parents=True, exist_ok=True)
    with drawing.style():
        sections = compose(comparison)
        plots = [plot for section in sections for plot in section.plots]
        images = {plot.name: drawing.save(plot.figure, Path(figures), plot.name) for plot in plots}
    written = [path for image in images.values() for path in image.files]
    for section in sections:
        for name, frame in section.data.items():
            written.append(Path(tables, f"{name}.csv"))
            write_csv(written[-1], frame)
    sources = [
        Path(path).name for path in (metrics, confusion, column_loss, *linked.values(), record)
    ]
    write_text(page, render(comparison, sections, images, sources))
    return [path.as_posix() for path in written]
