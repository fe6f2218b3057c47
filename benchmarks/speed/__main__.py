"""Measure the tables of docs/speed.md, and print them as Markdown."""

import argparse
import os
from functools import partial
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
QUICK = ["fit", "large", "one-row", "wide-row", "reading", "commands"]
SLOW = ["million", "study"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=QUICK + SLOW,
        default=QUICK,
        metavar="PART",
        help=f"by default {', '.join(QUICK)}; there are also {' and '.join(SLOW)}",
    )
    parser.add_argument(
        "--tables",
        nargs="+",
        default=["vehicle", "thyroid", "mushroom", "categories", "numbers"],
        metavar="TABLE",
        help="for the part fit: bundled tables, or files whose last column is the class",
    )
    parser.add_argument("--update-page", action="store_true", help=f"put the tables in {PAGE.name}")
    options = parser.parse_args()

    # NumPy and Arrow read these as they load, so the imports come after.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from benchmarks.page import fill, markdown
    from benchmarks.speed import files, learners
    from sturdyrules.files import write_text

    parts = {
        "fit": partial(learners.fit, options.tables),
        "large": partial(learners.large, 100_000),
        "million": partial(learners.large, 1_000_000),
        "one-row": learners.one_row,
        "wide-row": learners.wide_row,
        "reading": files.reading,
        "commands": files.commands,
        "study": files.study,
    }
    for name in options.parts:
        table = markdown(parts[name]())
        print(f"<!-- table: {name} -->\n\n{table}\n", flush=True)
        if options.update_page:
            write_text(PAGE, fill(PAGE.read_text(encoding="utf-8"), {name: table}))


if __name__ == "__main__":
    main()
