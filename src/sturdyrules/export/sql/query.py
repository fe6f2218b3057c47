"""A query built in steps, each of which adds columns that the later steps can use."""

from typing import NamedTuple

from sturdyrules.export.sql.dialects import BREAK, Dialect, chain, indent

FENCES = {"with limit": f"LIMIT {10**18} OFFSET 0", "lateral": "OFFSET 0"}


class Step(NamedTuple):
    name: str
    columns: dict[str, str]  # the quoted name of each, and its expression


class Query:
    """The table's rows, as `t`, with working columns added step by step and then the outputs."""

    def __init__(self, dialect: Dialect, table: str) -> None:
        self.dialect = dialect
        self._table = dialect.table(table)
        self._steps: list[Step] = []
        self._working: list[str] = []
        self._outputs: dict[str, str] = {}

    def define(self, step: str, name: str, expression: str) -> str:
        """Add a column to a step, new or old, and return its quoted name.

        A name that starts with "_" is a working column, left out of the result where possible.
        """
        if step not in (known.name for known in self._steps):
            self._steps.append(Step(step, {}))
        quoted = self.dialect.name(name)
        next(known for known in self._steps if known.name == step).columns[quoted] = expression
        if name.startswith("_"):
            self._working.append(quoted)
        return quoted

    def output(self, name: str, expression: str) -> None:
        self._outputs[self.dialect.name(name)] = expression

    def text(self) -> str:
        layout, shown = self.dialect.layout, ["t.*"]
        if layout == "lateral":  # the steps are run for one row at a time, and see it as `t`
            steps, last = self._common_tables(None, "s")
            shown += self._results
            lines = [
                _select(shown, self._outputs),
                f"FROM {self._table} AS t CROSS JOIN LATERAL (",
                *map(indent, [*steps, f"SELECT * FROM {last}"]),
                ") AS s",
            ]
        else:
            steps, last = self._common_tables(self._table, "t")
            if layout == "with exclude" and self._working:
                shown = [f"t.* EXCLUDE ({', '.join(self._working)})"]
            lines = [*steps, _select(shown, self._outputs), f"FROM {last} AS t"]
        return self.dialect.finish(BREAK.join(lines).replace(BREAK, "\n"))

    def _common_tables(self, source: str | None, alias: str) -> tuple[list[str], str | None]:
        """Return the lines of a WITH clause, and the name of its last table."""
        lines = []
        for number, (name, columns) in enumerate(self._steps):
            body = [_select([f"{alias}.*"] if source else [], columns)]
            body += [f"FROM {source} AS {alias}"] if source else []
            body += self._guard() if source and not number else []
            if fence := FENCES.get(self.dialect.layout):
                body.append(f"{fence} -- keeps this step from being inlined")
            source = f"sturdyrules_{name}"
            lines += [f"{'),' if number else 'WITH'} {source} AS (", *map(indent, body)]
        return [*lines, ")"], source

    def _guard(self) -> list[str]:
        """Make the query fail if the table has a column of the name that a step gives its own.

        Given two such columns, SQLite and DuckDB would silently read the table's, which is stale.
        """
        names = self._results
        zeros = ", ".join(f"0 AS {name}" for name in names)
        return [
            "-- An ambiguous name here is that of an earlier result. Drop it from the table.",
            f"CROSS JOIN (SELECT {zeros}) AS new_names",
            "WHERE " + chain(" AND ", [f"{name} IS NOT NULL" for name in names]),
        ]

    @property
    def _results(self) -> list[str]:
        """The steps' columns that are not working columns."""
        working = set(self._working)
        return [name for step in self._steps for name in step.columns if name not in working]


def _select(plain: list[str], columns: dict[str, str]) -> str:
    items = [*plain, *(f"{expression} AS {name}" for name, expression in columns.items())]
    return "SELECT" + BREAK + indent(f",{BREAK}".join(items))
