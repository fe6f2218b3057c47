"""Answer, on one page, which model to trust when values go missing."""

from pathlib import Path

from sturdyrules.files import write_text
from sturdyrules.io.spreadsheet import write_csv
from sturdyrules.study.report import drawing
from sturdyrules.study.report.contest import Contest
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
) -> None:
    contest = Contest(read_results(metrics, confusion, column_loss, record, models))
    for folder in (figures, tables):
        Path(folder).mkdir(parents=True, exist_ok=True)
    with drawing.style():
        sections = compose(contest)
        images = {
            plot.name: drawing.save(plot.figure, Path(figures), plot.name)
            for section in sections
            for plot in section.plots
        }
    for section in sections:
        for name, frame in section.data.items():
            write_csv(Path(tables, f"{name}.csv"), frame)
    write_text(page, render(contest, sections, images))
