"""A query built in steps, each of which adds columns that the later steps can use."""

from typing import NamedTuple

from sturdyrules.export.sql.dialects import BREAK, Dialect, indent

NO_LIMIT = 10**18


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
        lines = self._lateral() if self.dialect.layout == "lateral" else self._common_tables()
        return self.dialect.finish(BREAK.join(lines).replace(BREAK, "\n"))

    def _common_tables(self) -> list[str]:
        lines, source = [], self._table
        for number, (name, columns) in enumerate(self._steps):
            body = [_select(["t.*"], columns), f"FROM {source} AS t"]
            if self.dialect.layout == "with limit":
                body.append(f"LIMIT {NO_LIMIT} OFFSET 0 -- keeps this step from being inlined")
            source = f"sturdyrules_{name}"
            lines += [f"{'),' if number else 'WITH'} {source} AS (", *map(indent, body)]
        everything = "t.*"
        if self.dialect.layout == "with exclude" and self._working:
            everything += f" EXCLUDE ({', '.join(self._working)})"
        return [*lines, ")", _select([everything], self._outputs), f"FROM {source} AS t"]

    def _lateral(self) -> list[str]:
        shown = [name for step in self._steps for name in step.columns if name not in self._working]
        lines = [_select(["t.*", *shown], self._outputs), f"FROM {self._table} AS t"]
        for name, columns in self._steps:
            body = _select([], columns), "OFFSET 0 -- keeps this step from being inlined"
            lines += ["CROSS JOIN LATERAL (", *map(indent, body), f") AS sturdyrules_{name}"]
        return lines


def _select(plain: list[str], columns: dict[str, str]) -> str:
    items = [*plain, *(f"{expression} AS {name}" for name, expression in columns.items())]
    return "SELECT" + BREAK + indent(f",{BREAK}".join(items))
