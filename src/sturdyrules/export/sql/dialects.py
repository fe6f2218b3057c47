"""The few things that databases spell differently, for a query that must not know column types."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.tables.schema import Label

LONGEST_CHAIN = 100  # databases limit the depth of an expression, and a function's arguments
NUMBER = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?"
_TABLE_PART = r'"(?:[^"]|"")+"|[^."][^.]*'

# How a query's steps are joined, so that each is computed once for a row. Most planners would
# otherwise copy a step's expressions into every later use of them.
Layout = Literal["with", "with limit", "with exclude", "lateral"]


class Dialect:
    """SQL that SQLite, DuckDB and PostgreSQL all run. Methods take and return SQL text."""

    sqlglot_name = ""
    layout: Layout = "with limit"
    text_type, double_type, integer_type = "TEXT", "DOUBLE PRECISION", "INTEGER"
    greatest_function: str | None = None
    truths: Sequence[tuple[str, int]] = (("false", 0), ("true", 1))  # booleans, cast to text

    def name(self, name: str) -> str:
        return _quote(name, self.sqlglot_name, identifier=True)

    def table(self, name: str) -> str:
        """Quote each part of a qualified name. A part that holds a dot comes in double quotes."""
        if not name:
            raise InputError("the table needs a name")
        if not re.fullmatch(rf"({_TABLE_PART})(\.({_TABLE_PART}))*", name):
            return self.name(name)
        parts = re.findall(_TABLE_PART, name)
        return ".".join(self.name(p[1:-1].replace('""', '"') if p[0] == '"' else p) for p in parts)

    def literal(self, value: Label) -> str:
        if isinstance(value, str):
            return _quote(value, self.sqlglot_name, identifier=False)
        if isinstance(value, int):
            return str(value).upper()
        # Without an exponent a long number is a DECIMAL, which may round to another double.
        text = repr(float(value)).removesuffix(".0")
        return f"{text}e0" if len(text) > 15 and "e" not in text else text

    def among(self, expression: str, values: Iterable[Label], *, negated: bool = False) -> str:
        first, *others = map(self.literal, values)
        if not others:
            return f"{expression} {'<>' if negated else '='} {first}"
        return f"{expression} {'NOT IN' if negated else 'IN'} ({', '.join([first, *others])})"

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS {self.text_type})"

    def as_double(self, expression: str) -> str:
        return f"CAST({expression} AS {self.double_type})"

    def as_integer(self, expression: str) -> str:
        return f"CAST({expression} AS {self.integer_type})"

    def trimmed(self, cell: str) -> str:
        return f"TRIM({self.as_text(cell)})"

    def exactly(self, text: str) -> str:
        """Make a text compare character by character, whatever its column's collation."""
        return f"({text} || '')"

    def is_number(self, text: str) -> str:
        """Test whether a trimmed text in lower case spells a number."""
        middle = f"LTRIM(RTRIM(LTRIM({text}, '+-'), '0123456789'), '0123456789.')"
        return (
            f"{text} <> RTRIM({text}, '0123456789') AND {middle} IN ('', 'e', 'e+', 'e-')"
            f" AND LENGTH({text}) < LENGTH(REPLACE({text}, '.', '')) + 2"
        )

    def is_text(self, cell: str) -> str | None:
        """Test whether a cell is stored as text, or return None if there is no way to."""
        return None

    def number(self, cell: str) -> str:
        """Read a cell that passed `is_number`. Not by its text, which may have fewer digits."""
        return self.as_double(cell)

    def greatest(self, terms: Sequence[str]) -> str:
        if len(terms) == 1:
            return terms[0]
        if self.greatest_function is None:  # the first term that no later one exceeds
            tests = (
                chain(" AND ", [f"{term} >= {later}" for later in terms[i + 1 :]])
                for i, term in enumerate(terms[:-1])
            )
            return case(list(zip(tests, terms, strict=False)), terms[-1])
        if len(terms) > LONGEST_CHAIN:
            return self.greatest([self.greatest(part) for part in _parts(terms)])
        return f"{self.greatest_function}({', '.join(terms)})"

    def finish(self, query: str) -> str:
        return query


class SQLite(Dialect):
    sqlglot_name, double_type, greatest_function = "sqlite", "REAL", "MAX"

    def trimmed(self, cell: str) -> str:
        return f"TRIM({cell}, CHAR(32, 9, 10, 13))"

    def is_number(self, text: str) -> str:
        return f"CAST({text} AS NUMERIC) = {text}"  # the right side is converted only if it is one

    def is_text(self, cell: str) -> str:
        return f"TYPEOF({cell}) = 'text'"


class Postgres(Dialect):
    sqlglot_name, greatest_function = "postgres", "GREATEST"
    layout: Layout = "lateral"

    def trimmed(self, cell: str) -> str:
        return f"TRIM({self.as_text(cell)}, E' \\t\\n\\r')"

    def exactly(self, text: str) -> str:
        return f'{text} COLLATE "C"'

    def is_number(self, text: str) -> str:
        return f"{text} ~ '^{NUMBER}$'"

    def number(self, cell: str) -> str:
        return self.as_double(self.as_text(cell))  # a boolean column allows no direct cast

    def is_text(self, cell: str) -> str:
        return f"JSON_TYPEOF(TO_JSON({cell})) = 'string'"


class DuckDB(Postgres):
    sqlglot_name = "duckdb"
    layout: Layout = "with exclude"

    def number(self, cell: str) -> str:
        return f"TRY_CAST({self.as_text(cell)} AS DOUBLE)"

    def is_text(self, cell: str) -> str:
        return f"TYPEOF({cell}) = 'VARCHAR'"


class MySQL(Dialect):
    sqlglot_name, greatest_function = "mysql", "GREATEST"
    text_type, double_type, integer_type = "CHAR CHARACTER SET utf8mb4", "DOUBLE", "SIGNED"
    truths = (*Dialect.truths, ("\0", 0), ("\1", 1))  # the last two are from BIT(1)

    def literal(self, value: Label) -> str:
        # Whether a backslash escapes depends on the server's mode, so none is written.
        if isinstance(value, str) and ("\\" in value or not value.isprintable()):
            return f"_utf8mb4 X'{value.encode().hex()}'"
        return super().literal(value)

    def trimmed(self, cell: str) -> str:
        return f"REGEXP_REPLACE({self.as_text(cell)}, '^[[:space:]]+|[[:space:]]+$', '')"

    def exactly(self, text: str) -> str:
        return f"CAST({text} AS BINARY)"

    def is_number(self, text: str) -> str:
        return f"{text} REGEXP '^{NUMBER}$'"

    def number(self, cell: str) -> str:
        return self.as_double(f"COALESCE({cell})")  # a bare ENUM would give its position

    def is_text(self, cell: str) -> str:
        return f"CHARSET({cell}) <> 'binary'"


class Transpiled(Dialect):
    """Any other dialect: sqlglot translates the finished query."""

    sqlglot_name, greatest_function = "duckdb", "GREATEST"
    layout: Layout = "with"

    def __init__(self, target: str) -> None:
        self.target = target

    def exactly(self, text: str) -> str:
        return f"{text} COLLATE Latin1_General_BIN2" if self.target == "tsql" else text

    def is_number(self, text: str) -> str:
        """Take any run of a number's characters: these engines' casts refuse a malformed one."""
        return f"LTRIM({text}, '0123456789.e+-') = '' AND {text} <> RTRIM({text}, '0123456789')"

    def finish(self, query: str) -> str:
        import sqlglot

        (text,) = sqlglot.transpile(query, self.sqlglot_name, self.target, pretty=True)
        return text


TESTED = {
    "sqlite": SQLite,
    "duckdb": DuckDB,
    "postgres": Postgres,
    "postgresql": Postgres,
    "mysql": MySQL,
    "mariadb": MySQL,
}
TRANSPILED = ("bigquery", "databricks", "redshift", "snowflake", "spark", "trino", "tsql")


def find_dialect(name: str | None) -> Dialect:
    if name is None:
        return Dialect()
    if (key := str(name).lower()) in TESTED:
        return TESTED[key]()
    if key in TRANSPILED:
        return Transpiled(key)
    raise InputError(f'there is no dialect "{name}". {did_you_mean(key, [*TESTED, *TRANSPILED])}')


def case(branches: Sequence[tuple[str, str]], default: str | None = None, of: str = "") -> str:
    """Write a CASE, on one line if it is short. With `of`, the branches hold values, not tests."""
    if not branches:
        return default or "NULL"
    lines = [f"WHEN {test} THEN {result}" for test, result in branches]
    lines += [f"ELSE {default}"] if default else []
    head = f"CASE {of}".strip()
    if sum(map(len, lines)) + len(head) < 90:
        return " ".join([head, *lines, "END"])
    return BREAK.join([head, *map(indent, lines), "END"])


def chain(operator: str, terms: Sequence[str]) -> str:
    """Join terms with an operator, in parenthesized groups if they are many."""
    if len(terms) <= LONGEST_CHAIN:
        return operator.join(terms)
    return chain(operator, [f"({operator.join(part)})" for part in _parts(terms)])


# A line break of ours, until the query is finished. Indenting must not reach into the line breaks
# that a user's text holds, and no text that can be encoded holds this lone surrogate.
BREAK = "\ud800"


def indent(text: str) -> str:
    return "  " + text.replace(BREAK, BREAK + "  ")


def _parts(terms: Sequence[str]) -> list[Sequence[str]]:
    return [terms[i : i + LONGEST_CHAIN] for i in range(0, len(terms), LONGEST_CHAIN)]


@lru_cache(maxsize=4096)
def _quote(text: str, dialect: str, *, identifier: bool) -> str:
    from sqlglot import exp  # here, since the import would slow down every other command

    node = exp.to_identifier(text, quoted=True) if identifier else exp.Literal.string(text)
    return node.sql(dialect)
