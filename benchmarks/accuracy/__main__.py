"""Reproduce the manual's accuracy figures with the workflow."""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.accuracy.summary import dissertation, penalties, summarize
from benchmarks.accuracy.tables import write_tables
from benchmarks.page import fill, markdown
from sturdyrules.files import write_text
from sturdyrules.study.home import HOME, snakemake_command

FOLDER = Path(__file__).parent
RESULTS = FOLDER / "results"
PAGE = HOME / "docs/benchmarks.md"
PAPERS, PENALTIES = RESULTS / "papers", RESULTS / "penalties"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--cores", default="all", help="how many jobs run at once")
    parser.add_argument("--no-papers", action="store_true", help="skip the three papers' tables")
    parser.add_argument("--update-page", action="store_true", help=f"put the tables in {PAGE.name}")
    options = parser.parse_args()

    def run_workflow(folder: Path, *arguments: str) -> None:
        folder.mkdir(exist_ok=True)
        command = [*snakemake_command(options.cores), *arguments]
        if status := subprocess.run(command, cwd=folder).returncode:
            sys.exit(status)

    write_tables(RESULTS / "sources")
    run_workflow(FOLDER, "results/metrics.csv")
    tables = summarize(RESULTS)
    if options.update_page:
        write_text(PAGE, fill(PAGE.read_text(encoding="utf-8"), tables))
    if not options.no_papers:
        targets = ["results/metrics.csv", "mcpar_paper", "prodtu_paper"]
        default_study = ["--configfile", str(HOME / "config.yaml")]
        run_workflow(PAPERS, *targets, *default_study, "--config", "methods=[cra]")
        tables["the dissertation"] = markdown(dissertation(PAPERS / "results"))
        config = FOLDER / "penalties.yaml"
        run_workflow(PENALTIES, "results/metrics.csv", "--configfile", str(config))
        tables["penalties"] = markdown(penalties(PENALTIES / "results"))

    text = "\n".join(f"## {name}\n\n{table}\n" for name, table in tables.items())
    write_text(RESULTS / "tables.md", text)
    print(text)


if __name__ == "__main__":
    main()
