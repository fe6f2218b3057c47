"""Running an export in a real engine. Each runner returns the outputs for some rows, in order."""

import json
import shutil
import sqlite3
from contextlib import ExitStack, closing
from decimal import Decimal
from functools import cached_property

import duckdb
import numpy as np
import pandas as pd
import pytest
import servers

from sturdyrules.export.pmml import to_pmml
from sturdyrules.export.python import to_python
from sturdyrules.export.sql import to_sql
from sturdyrules.tables.names import as_text

TABLE = 'my "table" `x`; drop'
DATABASES = ["sqlite", "duckdb", "postgres", "mariadb"]
PORTABLE = ["sqlite, no dialect", "duckdb, no dialect", "postgres, no dialect"]
ENGINES = [*DATABASES, *PORTABLE, "python", "jpmml", "pypmml"]

# A kind of column, and its types in the four databases.
TYPES = {
    "double": ("REAL", "DOUBLE", "DOUBLE PRECISION", "DOUBLE"),
    "float32": ("REAL", "REAL", "REAL", "FLOAT"),
    "decimal": ("NUMERIC(5,2)",) * 4,
    "integer": ("INTEGER",) * 4,
    "boolean": ("BOOLEAN",) * 4,
    "bit": ("BOOLEAN", "BOOLEAN", "BOOLEAN", "BIT(1)"),
    "char": ("CHAR(12)",) * 4,
    "enum": ("TEXT", "ENUM('5', '1', '3')", "TEXT", "ENUM('5', '1', '3')"),
    "text": ("TEXT COLLATE NOCASE", "TEXT COLLATE NOCASE", "TEXT", "TEXT"),
}


class Engines(ExitStack):
    """Starts each engine when it is first needed, and stops them all on exit."""

    def run(self, engine, model, rows, kinds=None):
        """Score a DataFrame. `kinds` gives keys of TYPES for the columns that are not plain."""
        database, _, portable = engine.partition(", ")
        if database not in DATABASES:
            return getattr(self, f"_{engine}")(model, rows)
        self.store(database, rows, kinds or {})
        result = self.query(database, to_sql(model, TABLE, None if portable else database))
        return result.sort_values("row number", ignore_index=True)

    def store(self, database, rows, kinds, table=None):
        mark = "`" if database == "mariadb" else '"'

        def quoted(name):
            return mark + name.replace(mark, 2 * mark) + mark

        rows = rows.assign(**{"row number": range(len(rows))})
        columns = []
        for name, cells in rows.items():
            kind = kinds.get(name, "double" if cells.dtype.kind in "fi" else "text")
            columns.append(f"{quoted(name)} {TYPES[kind][DATABASES.index(database)]}")
        table = table or quoted(TABLE)
        self.query(database, f"DROP TABLE IF EXISTS {table}")
        self.query(database, f"CREATE TABLE {table} ({', '.join(columns)})")
        records = [list(row.values()) for row in records_of(rows, nan=database != "mariadb")]
        places = f"({', '.join(['?' if database in DATABASES[:2] else '%s'] * len(columns))})"
        insert = f"INSERT INTO {table} VALUES {', '.join([places] * len(records))}"
        self.query(database, insert, [cell for record in records for cell in record])

    def query(self, database, text, *parameters):
        connection = getattr(self, database)
        cursor = connection.cursor()
        cursor.execute(text, *parameters)
        if cursor.description:
            names = [column[0] for column in cursor.description]
            return pd.DataFrame(list(cursor.fetchall()), columns=names, dtype=object)
        return None

    @cached_property
    def sqlite(self):
        return self.enter_context(closing(sqlite3.connect(":memory:")))

    @cached_property
    def duckdb(self):
        return self.enter_context(duckdb.connect(config={"threads": 1}))

    @cached_property
    def postgres(self):
        return self.enter_context(servers.postgres())

    @cached_property
    def mariadb(self):
        return self.enter_context(servers.mariadb())

    @cached_property
    def _jpmml_backend(self):
        """Start a JVM of its own: the one that JPype allows a process may already be Weka's."""
        _need_java()
        from jpmml_evaluator.py4j import Py4JBackend

        backend = Py4JBackend()
        self.callback(Py4JBackend.destroyGateway)
        return backend

    def _jpmml(self, model, rows):
        from jpmml_evaluator import make_evaluator

        evaluator = make_evaluator(to_pmml(model).encode(), self._jpmml_backend)
        cells = pd.DataFrame(records_of(rows), dtype=object)
        result, errors = evaluator.evaluateAll(cells, nan_as_missing=False, error_col=None)
        return result.assign(prediction_error=errors)

    def _pypmml(self, model, rows):
        _need_java()
        from pypmml import Model

        # As one JSON text, since each object that crosses to Java costs a round trip.
        table = {
            "columns": list(rows),
            "data": [[*r.values()] for r in records_of(rows, nan=False)],
        }
        result = json.loads(Model.fromString(to_pmml(model)).predict(json.dumps(table)))
        return pd.DataFrame(result["data"], columns=result["columns"])

    def _python(self, model, rows):
        module, results = module_of(model), []
        for row in rows.to_dict("records"):
            found = module["predict_proba"](row).items()
            probabilities = {f"probability_{as_text(label)}": p for label, p in found}
            results.append({"prediction": module["predict"](row), **probabilities})
        return pd.DataFrame(results, dtype=object)


def module_of(model):
    names = {}
    exec(compile(to_python(model), "model.py", "exec"), names)
    return names


def records_of(rows, nan=True):
    """List the rows as plain Python values. A float32 is widened, as drivers do."""

    def plain(cell, numeric):
        if pd.isna(cell):
            return float("nan") if nan and numeric and isinstance(cell, float) else None
        if isinstance(cell, Decimal):
            return float(cell)
        return cell.item() if isinstance(cell, np.generic) else cell

    numeric = {name: dtype.kind == "f" for name, dtype in rows.dtypes.items()}
    return [{k: plain(v, numeric[k]) for k, v in row.items()} for row in rows.to_dict("records")]


def assert_agrees(result, model, rows):
    """Check an engine's classes and probabilities against the model's own."""
    assert "prediction_error" not in result or result["prediction_error"].dropna().tolist() == []
    probabilities, _, choices = model.predict(model.encode(rows))
    names = [f"probability_{as_text(label)}" for label in model.target.classes]
    np.testing.assert_allclose(result[names].to_numpy(float), probabilities, rtol=0, atol=1e-11)
    found, expected = result["prediction"], model.labels(choices)
    assert [None if pd.isna(label) else label for label in found] == expected.tolist()


def _need_java():
    if not shutil.which("java"):
        pytest.skip("the PMML engines need Java")
