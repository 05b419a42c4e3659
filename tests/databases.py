"""Real engines, into which a test puts a table and from which it reads a query's last column.

Each session is as awkward as its engine allows: outside UTC, and blind to case in keys.
"""

import datetime as dt
import os
import sqlite3
import uuid
from contextlib import closing, contextmanager

import numpy as np
import pyarrow as pa
import pytest

SESSION_ZONE = "America/New_York"
_TYPES = {"float32": "REAL", "float64": "DOUBLE PRECISION", "int64": "BIGINT", "bool": "BOOLEAN"}


class Instants(np.ndarray):
    """Times in UTC, to be stored in the engine's type for moments."""


def _server(variable, what):
    if not (server := os.environ.get(variable)):
        pytest.skip(f"{variable} does not name {what}")
    return server


class Database:
    """An engine that follows the standard, and Python's interface to databases."""

    dialect, mark, quote, temporary = "", "?", '"', "TEMPORARY"
    types = _TYPES | {"text": "TEXT", "time": "TIMESTAMP", "instant": "TIMESTAMPTZ"}
    keeps_order = True  # whether rows that tie are served as they were put in
    examples = 250

    def run(self, statement, *values):
        cursor = self.connection.cursor()
        cursor.execute(statement, *values)
        return cursor

    def close(self):
        self.connection.close()

    def quoted(self, name):
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote

    def put(self, table, columns, nulls=None):
        """``nulls`` has a mask for some of the columns. The rows are numbered in a column "id"."""
        columns = {"id": np.arange(len(next(iter(columns.values()))))} | columns
        cells = {name: self.cells(x) for name, x in columns.items()}
        for name, mask in (nulls or {}).items():
            cells[name] = [None if gone else x for x, gone in zip(cells[name], mask, strict=True)]
        self.names = list(columns)
        self.fill(self.quoted(table), {name: self.type_of(x) for name, x in columns.items()}, cells)

    def fill(self, table, types, cells):
        stated = ", ".join(f"{self.quoted(name)} {x}" for name, x in types.items())
        self.run(f"DROP TABLE IF EXISTS {table}")
        self.run(f"CREATE {self.temporary} TABLE {table} ({stated})")
        rows = list(zip(*cells.values(), strict=True))
        marks = ", ".join([f"({', '.join([self.mark] * len(cells))})"] * len(rows))
        table = table.replace("%", "%%") if self.mark == "%s" else table
        self.run(f"INSERT INTO {table} VALUES {marks}", [x for row in rows for x in row])

    def result(self, query):
        """Return the names of the columns, and the rows' first and last values."""
        cursor = self.run(query)
        rows = [(row[0], row[-1]) for row in cursor.fetchall()]
        return [x[0] for x in cursor.description], rows

    def decide(self, query, name="flagged"):
        """In the order of the rows. The result must have the table's columns and one more."""
        names, rows = self.result(query)
        assert [x.lower() for x in names] == [x.lower() for x in (*self.names, name)]
        return [last for _, last in sorted(rows, key=lambda row: row[0])]

    def type_of(self, values):
        if values.dtype.kind == "M":
            return self.types["instant" if isinstance(values, Instants) else "time"]
        return self.types.get(values.dtype.name, self.types["text"])

    def cells(self, values):
        if values.dtype.kind != "M":
            return values.tolist()
        zone = dt.timezone.utc if isinstance(values, Instants) else None
        return [x.replace(tzinfo=zone) for x in values.astype("M8[us]").tolist()]


class DuckDB(Database):
    dialect = "duckdb"

    def __init__(self):
        self.connection = pytest.importorskip("duckdb").connect()
        self.run(f"SET TimeZone = '{SESSION_ZONE}'; SET default_collation = 'nocase'")

    def run(self, statement, *values):
        return self.connection.execute(statement, *values)

    def result(self, query):
        table = pa.table(self.connection.sql(query))
        return table.column_names, zip(table[0].to_pylist(), table[-1].to_pylist(), strict=True)


class SQLite(Database):
    dialect = "sqlite"
    types = _TYPES | {"text": "TEXT COLLATE NOCASE", "time": "TEXT", "instant": "TEXT"}

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def cells(self, values):
        cells = super().cells(values)
        return [x.isoformat() for x in cells] if values.dtype.kind == "M" else cells


class PostgreSQL(Database):
    dialect, mark = "postgres", "%s"
    types = Database.types | {"text": "TEXT COLLATE pg_temp.blind"}

    def __init__(self):
        server = _server("COSTSWEEP_POSTGRES", "a PostgreSQL server")
        psycopg = pytest.importorskip("psycopg")
        self.connection = psycopg.connect(server, autocommit=True, prepare_threshold=None)
        self.run(f"SET TIME ZONE '{SESSION_ZONE}'")
        blind = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        self.run(f"CREATE COLLATION pg_temp.blind ({blind})")


class MySQL(Database):
    """A query cannot open a temporary table twice, so this makes a database, and drops it."""

    dialect, mark, quote, temporary, keeps_order, examples = "mysql", "%s", "`", "", False, 120
    types = _TYPES | {"float32": "FLOAT", "text": "VARCHAR(40)"}
    types |= {"time": "DATETIME(6)", "instant": "TIMESTAMP(6)"}

    def __init__(self):
        socket = _server("COSTSWEEP_MYSQL", "a MySQL server's socket")
        pymysql, self.name = pytest.importorskip("pymysql"), f"costsweep_{uuid.uuid4().hex}"
        self.connection = pymysql.connect(unix_socket=socket, user="root", autocommit=True)
        self.run(f"CREATE DATABASE {self.name}")
        self.run(f"USE {self.name}")

    def fill(self, table, types, cells):
        self.run("SET time_zone = '+00:00'")
        super().fill(table, types, cells)
        self.run(f"SET time_zone = '{SESSION_ZONE}'")

    def close(self):
        self.run(f"DROP DATABASE {self.name}")
        super().close()


class Trino(Database):
    dialect, keeps_order, examples = "trino", False, 60
    types = _TYPES | {"text": "VARCHAR", "time": "TIMESTAMP(6)"}
    types |= {"instant": "TIMESTAMP(6) WITH TIME ZONE"}

    def __init__(self):
        port = int(_server("COSTSWEEP_TRINO", "the port of a local Trino server"))
        self.connection = pytest.importorskip("trino.dbapi").connect(
            "127.0.0.1",
            port,
            "costsweep",
            catalog="memory",
            schema="default",
            timezone=SESSION_ZONE,
        )

    def fill(self, table, types, cells):
        def literal(x, kind):
            text = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(x), str(x))
            return f"CAST({'NULL' if x is None else repr(text)} AS {kind})"

        columns = ([literal(x, types[name]) for x in column] for name, column in cells.items())
        rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))
        names = ", ".join(map(self.quoted, types))
        self.run(f"DROP TABLE IF EXISTS {table}").fetchall()
        self.run(f"CREATE TABLE {table} ({names}) AS VALUES {rows}").fetchall()


class Spark(Database):
    dialect, quote, keeps_order, examples = "spark", "`", False, 15

    def __init__(self):
        sql = pytest.importorskip("pyspark.sql", reason="pyspark is not installed")
        options = {
            "ui.enabled": "false",
            "sql.shuffle.partitions": 1,
            "sql.adaptive.enabled": "false",
        }
        options |= {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1"}
        options |= {"sql.session.timeZone": SESSION_ZONE, "sql.timestampType": "TIMESTAMP_LTZ"}
        options |= {"driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
        settings = {f"spark.{name}": x for name, x in options.items()}
        self.session = (
            sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        )

    types = _TYPES | {"float64": "DOUBLE", "text": "STRING COLLATE UTF8_LCASE"}
    types |= {"time": "TIMESTAMP_NTZ", "instant": "TIMESTAMP"}

    def fill(self, table, types, cells):
        rows = zip(*cells.values(), strict=True)
        texts = (", ".join("NULL" if x is None else repr(str(x)) for x in row) for row in rows)
        columns = (
            f"CAST(col{i} AS {kind.split()[0]}) {kind.partition(' ')[2]} AS {self.quoted(name)}"
            for i, (name, kind) in enumerate(types.items(), 1)
        )
        self.session.sql(
            f"CREATE OR REPLACE TEMPORARY VIEW {table} AS SELECT {', '.join(columns)} "
            f"FROM VALUES ({'), ('.join(texts)})"
        )

    def result(self, query):
        frame = self.session.sql(query)
        return frame.columns, [(row[0], row[-1]) for row in frame.collect()]

    def close(self):
        """Leave the session to the process, since it is slow to start."""


ENGINES = {x.dialect: x for x in (DuckDB, SQLite, PostgreSQL, MySQL, Spark, Trino)}


@contextmanager
def connected(dialect):
    with closing(ENGINES[dialect]()) as database:
        yield database
