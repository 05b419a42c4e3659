"""Parquet, whose columns keep their own types."""

from pathlib import Path
from typing import Any

from costsweep._cli.files.source import Source
from costsweep._cli.files.sql import literal


class Parquet(Source):
    def __init__(self, database: Any, path: Path, shown: str) -> None:
        self.database, self._path, self.shown, self.names = database, path, shown, []
        self._rows: range | None = None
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
        file = f"read_parquet({literal(self._path)}, hive_partitioning = false) AS file({columns})"
        if self._rows is None:
            return file
        within = f"file_row_number >= {self._rows.start} AND file_row_number < {self._rows.stop}"
        return f"(FROM {file} WHERE {within})"

    def stretches(self, most: int) -> list[range]:
        """The rows in runs of at most this many, which are whole row groups where they can be."""
        query = (
            "SELECT DISTINCT row_group_id, row_group_num_rows "
            f"FROM parquet_metadata({literal(self._path)}) ORDER BY 1"
        )
        runs = [range(0)]
        for _, size in self.read(lambda _: query, lambda found: found.fetchall()):
            start = runs[-1].stop
            if len(runs[-1]) + size <= most:
                runs[-1] = range(runs[-1].start, start + size)
            else:
                runs += [range(start, start + size)[i : i + most] for i in range(0, size, most)]
        return list(filter(None, runs))

    def keep_to(self, rows: range) -> None:
        self._rows = rows

    def type_of(self, column: int) -> str:
        return self._types[column]

    def place(self, row: int) -> str:
        return f"row {row + 1 + (self._rows.start if self._rows else 0)}"

    def recover(self, error: Exception) -> None:
        raise self.unreadable("Parquet", error)
