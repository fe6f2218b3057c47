"""A model as one SQL query, which adds predictions and probabilities to the rows of a table."""

from sturdyrules.errors import InputError
from sturdyrules.export.exportable import exportable
from sturdyrules.export.sql.dialects import find_dialect
from sturdyrules.export.sql.query import Query
from sturdyrules.export.sql.scoring import score_rule_list, score_scorecard
from sturdyrules.models.model import Model
from sturdyrules.models.rule_list import RuleList


def to_sql(model: Model, table: str, dialect: str | None = None) -> str:
    """Return a query for a table, whose name may be qualified, as in "clinic.patients".

    Without a `dialect` the text runs in SQLite, DuckDB and PostgreSQL alike, and has no reasons.
    """
    model = exportable(model, "SQL")
    query = Query(find_dialect(dialect), table)
    if isinstance(model, RuleList):
        score_rule_list(model, query)
    else:
        score_scorecard(model, query)
    if "\0" in (text := query.text()):
        raise InputError("a name or a category holds a NUL character, which SQL cannot")
    return text
