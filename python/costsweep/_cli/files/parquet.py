"""Parquet, whose columns keep their own types."""

from pathlib import Path
from typing import Any

from costsweep._cli.files.source import Source
from costsweep._cli.files.sql import literal


class Parquet(Source):
    def __init__(self, database: Any, path: Path, shown: str) -> None:
        self.database, self._path, self.shown, self.names = database, path, shown, []
        # DuckDB renames columns that differ only in case, so take the names from the file.
        query = f"SELECT name, num_children FROM parquet_schema({literal(path)})"
        nested = 0
        for name, children in self.read(lambda _: query, lambda found: found.fetchall())[1:]:
            if not nested:
                self.names.append(name)
            nested = max(nested - 1, 0) + (children or 0)
        described = self.read("DESCRIBE FROM {}".format, lambda found: found.fetchall())
        self._types = [str(column[1]) for column in described]

    def relation(self) -> str:
        columns = ", ".join(f"c{i}" for i in range(len(self.names)))
        return f"read_parquet({literal(self._path)}, hive_partitioning = false) AS file({columns})"

    def type_of(self, column: int) -> str:
        return self._types[column]

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    def recover(self, error: Exception) -> None:
        raise self.unreadable("Parquet", error)
