"""The database that reads the files. Text reaches SQL only through `literal` and `identifier`."""

import contextlib
import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from costsweep._app.errors import import_extra
from costsweep._app.files import reading_threads
from costsweep._app.signals import on_stopping


@contextlib.contextmanager
def connect(scratch: Path, threads: int | None) -> Iterator[Any]:
    """Yield a DuckDB connection that spills to the scratch folder, and that a signal interrupts."""
    settings = {
        "autoinstall_known_extensions": False,  # so it never uses the network
        "temp_directory": str(scratch / "spill"),
        "threads": threads or reading_threads(),
    }
    duckdb = import_extra("duckdb")
    database = duckdb.connect(config=settings)
    database.execute("SET enable_progress_bar = false")  # it would go to standard output
    database.execute("SET TimeZone = 'UTC'")  # and not the machine's
    # type_pushdown moves a TRY_CAST into the CSV reader, where it raises instead of giving null.
    # common_subexpressions takes time in the square of the number of columns.
    unwanted = "FROM duckdb_optimizers() WHERE name IN ('type_pushdown', 'common_subexpressions')"
    names = ",".join(name for (name,) in database.sql(unwanted).fetchall())
    database.execute(f"SET disabled_optimizers = {literal(names)}")
    # Unless it is interrupted, DuckDB lets its other threads finish before a signal stops it.
    try:
        with database, on_stopping(database.interrupt):
            yield database
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException:
        raise MemoryError from None


def is_file_error(error: Exception) -> bool:
    """Return whether DuckDB failed because of a file, and not of a signal or a lack of memory."""
    duckdb = import_extra("duckdb")
    others = duckdb.InterruptException, duckdb.OutOfMemoryException
    return isinstance(error, duckdb.Error) and not isinstance(error, others)


def first_row(database: Any, query: str) -> Any:
    """Return a query's first row, or None.

    The result is read to its end, since one left open would block the next query.
    """
    return next(iter(database.sql(f"{query} LIMIT 1").fetchall()), None)


def file_literal(path: Path) -> str:
    """Quote the path of a file to read, which DuckDB would otherwise take as a pattern."""
    return literal(glob.escape(str(path)))


def literal(text: object) -> str:
    """Quote text as an SQL string."""
    parts = (f"'{part}'" for part in str(text).replace("'", "''").split("\0"))
    return " || chr(0) || ".join(parts)


def identifier(name: str) -> str:
    """Quote a name as an SQL identifier."""
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def trimmed(text: str) -> str:
    """Return SQL for a text without the spaces of any kind at its ends."""
    return f"trim({text}, ' \t\r\n\u00a0\u202f\u2009\u3000\ufeff')"
