"""Markdown tables, and putting them into a page of the manual."""

import re

import pandas as pd


def markdown(table: pd.DataFrame) -> str:
    header, *rows = (f"| {' | '.join(cells)} |" for cells in [["", *table], *table.itertuples()])
    return "\n".join([header, "|---" * (1 + table.shape[1]) + "|", *rows])


def fill(page: str, tables: dict[str, str]) -> str:
    """Replace the table that follows each `<!-- table: NAME -->` in a page."""
    for name, table in tables.items():
        marker = f"<!-- table: {name} -->\n\n"
        before, after = page.split(marker)
        page = before + marker + table + "\n" + re.sub(r"\A(\|.*\n)+", "", after)
    return page
