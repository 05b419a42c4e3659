"""Real engines, into which a test puts a table and from which it reads a query's last column."""

import datetime as dt
import os
import sqlite3
from contextlib import closing, contextmanager

import duckdb
import numpy as np
import psycopg
import pytest

ENGINES = ("duckdb", "sqlite", "postgres")
_TYPES = {"float32": "REAL", "float64": "DOUBLE PRECISION", "int64": "BIGINT", "bool": "BOOLEAN"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def put(self, table, columns, nulls=None):
        """``nulls`` has a mask for some of the columns. The rows are numbered in a column "id"."""
        columns = {"id": np.arange(len(next(iter(columns.values()))))} | columns
        types = ", ".join(f"{quoted(name)} {self._type(x)}" for name, x in columns.items())
        cells = {name: self._cells(x) for name, x in columns.items()}
        for name, mask in (nulls or {}).items():
            cells[name] = [None if gone else x for x, gone in zip(cells[name], mask, strict=True)]
        self.connection.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.connection.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({types})")
        rows = list(zip(*cells.values(), strict=True))
        if self.dialect == "postgres":
            with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            marks = ", ".join([f"({', '.join('?' * len(cells))})"] * len(rows))
            values = [x for row in rows for x in row]
            self.connection.execute(f"INSERT INTO {quoted(table)} VALUES {marks}", values)
        self.names = list(columns)

    def decide(self, query, name="flagged"):
        """In the order of the rows. The result must have the table's columns and one more."""
        result = self.connection.execute(query)
        assert [x[0] for x in result.description] == [*self.names, name]
        return [row[-1] for row in sorted(result.fetchall(), key=lambda row: row[0])]

    def _type(self, values):
        if values.dtype.kind == "M":
            return "TEXT" if self.dialect == "sqlite" else "TIMESTAMP"
        return _TYPES.get(values.dtype.name, "TEXT")

    def _cells(self, values):
        if values.dtype.kind != "M":
            return values.tolist()
        times = values.astype("M8[us]").tolist()
        return list(map(dt.datetime.isoformat, times)) if self.dialect == "sqlite" else times


@contextmanager
def connected(dialect):
    if dialect == "postgres":
        if not (server := os.environ.get("COSTSWEEP_POSTGRES")):
            pytest.skip("COSTSWEEP_POSTGRES does not hold a PostgreSQL connection string")
        connection = psycopg.connect(server, autocommit=True, prepare_threshold=None)
    else:
        connection = (duckdb if dialect == "duckdb" else sqlite3).connect(":memory:")
    with closing(connection):
        yield Database(dialect, connection)
