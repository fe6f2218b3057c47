"""What is particular to SQL: table names, dialects, and the shape of the result."""

import pandas as pd
import pytest
import sqlglot
from awkward_cells import KINDS, one_rule, random_rows, random_scorecard
from engines import DATABASES, PORTABLE, assert_agrees
from sqlglot import exp

from sturdyrules import InputError
from sturdyrules.export.sql import to_sql
from sturdyrules.export.sql.dialects import TRANSPILED
from sturdyrules.models.conditions import Interval
from sturdyrules.models.scorecard import ClassPoints, Rule, Scorecard
from sturdyrules.tables.schema import Column, Schema, Target

ROWS = pd.DataFrame({"x": [1.0, 2.0]})


@pytest.mark.parametrize("database", DATABASES)
def test_a_qualified_table_name(engines, database):
    new = "ATTACH ':memory:' AS clinic" if database == "sqlite" else "CREATE SCHEMA clinic"
    engines.query(database, new)
    engines.store(database, ROWS, {}, table="clinic.patients")
    result = engines.query(database, to_sql(one_rule(), "clinic.patients", database))
    assert result["prediction"].tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    "given, written",
    [
        ("a.b.C", '"a"."b"."C"'),
        ('"a.b"', '"a.b"'),
        ('a."b.""c"""', '"a"."b.""c"""'),
        ("v1.", '"v1."'),
        ('x"; DROP TABLE y; --', '"x""; DROP TABLE y; --"'),
    ],
)
def test_each_part_of_a_table_name_is_quoted(given, written):
    assert f"FROM {written} AS t" in to_sql(one_rule(), given)


@pytest.mark.parametrize("database", ["postgres", "duckdb"])
def test_working_columns_are_left_out_where_the_dialect_can(engines, database):
    assert list(engines.run(database, one_rule(), ROWS)) == [
        *("x", "row number", "prediction_error", "prediction_points_1", "prediction_points_2"),
        *("prediction", "probability_no", "probability_yes"),
        *(f"reason_{rank}{suffix}" for rank in (1, 2, 3) for suffix in ("", "_points")),
    ]


@pytest.mark.parametrize("database", DATABASES)
def test_the_query_can_fill_a_table(engines, database):
    model, rows = one_rule(), pd.DataFrame({"x": ["2", "?", "", "high", "1\r"]})
    engines.store(database, rows, {}, table="given")
    engines.query(database, f"CREATE TABLE scored AS {to_sql(model, 'given', database)}")
    result = engines.query(database, "SELECT prediction FROM scored")
    assert result["prediction"].tolist() == ["yes", "no", "no", None, "no"]


@pytest.mark.parametrize("engine", [*DATABASES, *PORTABLE])
@pytest.mark.parametrize("name", ["prediction_points_2", "prediction_error"])
def test_the_results_of_an_earlier_scoring_are_not_taken_for_new_ones(engines, engine, name):
    with pytest.raises(Exception, match=f"(?is)(ambiguous|duplicate).*{name}|{name}.*ambiguous"):
        engines.run(engine, one_rule(), ROWS.assign(**{name: 99.0}))


def test_mysql_gives_the_same_answers_in_another_mode(engines):
    model, rows = random_scorecard(5), random_rows(5, 40)
    engines.store("mariadb", rows, KINDS, table="modes")
    engines.query("mariadb", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE'")
    try:
        result = engines.query("mariadb", to_sql(model, "modes", "mysql"))
    finally:
        engines.query("mariadb", "SET sql_mode = DEFAULT")
    assert_agrees(result, model, rows)


@pytest.mark.parametrize("engine", ["sqlite", "sqlite, no dialect", "postgres"])
def test_more_classes_and_rules_than_one_expression_can_hold(engines, engine):
    n_classes = 130
    model = Scorecard(
        schema=Schema((Column("x"),)),
        target=Target("y", tuple(range(n_classes))),
        intercept=(0,) * n_classes,
        rules=tuple(
            Rule((Interval("x", i, i + 1),), (ClassPoints(i if i < n_classes else 0, 9, 0),), 0.5)
            for i in range(1200)
        ),
        points_to_double_odds=3.0,
    )
    rows = pd.DataFrame({"x": [5.0, 129.0, 1100.0, None]})
    assert_agrees(engines.run(engine, model, rows), model, rows)


@pytest.mark.parametrize("dialect", TRANSPILED)
def test_other_dialects_parse_and_keep_the_users_text(dialect):
    model = one_rule(classes=("it's \\", "a\n-- b"))
    (query,) = sqlglot.parse(to_sql(model, "clinic.pat'ients", dialect), dialect)
    texts = {literal.this for literal in query.find_all(exp.Literal)}
    assert texts >= set(model.target.classes)
    assert ("clinic", "pat'ients") in {(t.db, t.name) for t in query.find_all(exp.Table)}


def test_a_translated_query_keeps_its_meaning(engines):
    """The other dialects cannot be run here, but one can be translated back and then run."""
    model, rows = random_scorecard(6), random_rows(6, 40)
    engines.store("duckdb", rows, KINDS | {"gene": "char"}, table="plain")
    (text,) = sqlglot.transpile(to_sql(model, "plain", "spark"), "spark", "duckdb")
    assert_agrees(engines.query("duckdb", text), model, rows)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match='Did you mean "postgres"'):
        to_sql(one_rule(), "rows", "postgre")
    with pytest.raises(InputError, match="needs a name"):
        to_sql(one_rule(), "")
    with pytest.raises(InputError, match="NUL"):
        to_sql(one_rule(classes=("a", "b\0")), "rows")
