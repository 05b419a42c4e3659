"""A file of any format, as a relation whose columns are c0, c1 and so on."""

import abc
import functools
import urllib.parse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from costsweep._app.errors import UserError, quoted
from costsweep._app.files.names import element, find_column, matches, nested_readings
from costsweep._app.files.options import Options
from costsweep._app.files.sql import is_file_error, literal

_T = TypeVar("_T")
_LONGEST_TEXT = 100


class Request(NamedTuple):
    """What it takes to open a file of any format."""

    database: Any
    scratch: Path
    shown: str  # the file's name in messages
    wanted: Sequence[str]  # names that the header should have, which is how it is found
    options: Options

    @property
    def sought(self) -> set[str]:
        """The wanted names, and the nested columns that they may be part of."""
        return {name for whole in self.wanted for name, _ in nested_readings(whole)}


class EmptyFile(UserError):
    """The error for a file that has not even a header."""


class _Derived(NamedTuple):
    """A column that comes from a nested field or from a folder's name."""

    name: str
    sql: str
    type: str


class Source(abc.ABC):
    """An open file, which SQL can read as a relation.

    Its own columns come first, and then any that are derived from them or from its folders.
    """

    separator = ","  # for a CSV copy of it
    encoding = "utf-8"  # likewise
    is_guessed = False  # whether that encoding may be wrong
    format_options: tuple[str, ...] = ()  # those that it uses, of the options for some formats only

    def __init__(self, request: Request) -> None:
        self.database, self.shown = request.database, request.shown
        self.names: list[str] = []  # of its own columns
        self.unread: list[str] = []  # columns that it has, but that cannot be read safely
        self._types: dict[int, str] = {}
        self._are_alike = functools.cache(self._are_alike)  # type: ignore[method-assign]
        self._derived: list[_Derived] = []
        self._partitions: dict[str, str | None] = {}

    @abc.abstractmethod
    def own_rows(self) -> str:
        """Return SQL for the file's rows in order, without the derived columns."""

    @abc.abstractmethod
    def place(self, row: int) -> str:
        """Say where a row of the relation stands in the file, such as "line 7"."""

    def recover(self) -> None:
        """Prepare for another try after a failed read, or raise a UserError."""
        raise UserError(f"{self.shown} cannot be read. It may be damaged or incomplete.")

    def likely_decimal(self, columns: Sequence[int]) -> str | None:
        """Return the decimal mark that the first rows show, if they show one."""
        return None

    def is_blank(self) -> str:
        """Return SQL for whether a row is only spacing, and not a row with missing values."""
        return "false"

    def exact_texts(self, in_json: bool) -> dict[int, Any]:
        """Return Arrow's text for each column that DuckDB would not write as it came."""
        return {}

    def altered_texts(self, columns: Iterable[int]) -> dict[int, Any]:
        """Return Arrow's text for each of these columns from which DuckDB would lose something."""
        return {}

    def categories(self, column: int) -> list[str]:
        """Return a column's categories in order, if it is an ordered categorical."""
        return []

    def zone(self, column: int) -> str | None:
        """Return the time zone of a column's type, if it has one."""
        return None

    def where(self, row: int, column: int) -> str:
        """Say where a cell is, by its file, row and column."""
        return f"{self.shown}, {self.place(row)}, column {quoted(self.name_of(column))}"

    def cell(self, row: int, column: int) -> str:
        """Return one cell's text, for a message."""
        ((text,),) = self.rows(f"SELECT c{column}::VARCHAR FROM {{rows}} LIMIT 1 OFFSET {row}")
        return (text or "").strip()

    def first_texts(self, count: int) -> list[list[str]]:
        """Return the texts in the first rows of each of the file's own columns, without nulls."""
        columns = range(len(self.names))
        texts = ", ".join(f"left(c{i}::VARCHAR, {_LONGEST_TEXT})" for i in columns)
        rows = self.rows(f"SELECT {texts} FROM {{rows}} LIMIT {count}")
        return [[row[i] for row in rows if row[i] is not None] for i in columns]

    def relation(self) -> str:
        """Return SQL for the rows in order, with the derived columns."""
        derived = (f"{x.sql} AS c{i}" for i, x in enumerate(self._derived, len(self.names)))
        if not self._derived:
            return self.own_rows()
        return f"(SELECT *, {', '.join(derived)} FROM {self.own_rows()})"

    def name_of(self, column: int) -> str:
        width = len(self.names)
        return self.names[column] if column < width else self._derived[column - width].name

    def type_of(self, column: int) -> str:
        """Return the name of a column's type in DuckDB."""
        width = len(self.names)
        return (
            self._types.get(column, "VARCHAR")
            if column < width
            else self._derived[column - width].type
        )

    def add_partitions(self, folders: Iterable[str]) -> None:
        """Offer a column for each folder that is named ``key=value``, as Hive does."""
        for key, equals, value in (folder.partition("=") for folder in folders):
            if equals:
                text = (
                    None if value == "__HIVE_DEFAULT_PARTITION__" else urllib.parse.unquote(value)
                )
                self._partitions[urllib.parse.unquote(key)] = text

    def has(self, name: str) -> bool:
        """Return whether a name is that of a column, a partition or a part of a nested column."""
        if matches(name, self.names) or matches(name, list(self._partitions)):
            return True
        return any(
            self._is_nested(i) for x, _ in nested_readings(name) for i in matches(x, self.names)
        )

    def column(self, name: str) -> int:
        """Return the index of the named column, which is derived on first use if need be."""
        if len(in_file := matches(name, self.names)) > 1 and self._are_alike(*in_file):
            return in_file[0]
        if not in_file:
            if found := matches(name, [x.name for x in self._derived]):
                return len(self.names) + found[0]
            if self.has(name):
                self._derived.append(self._derive(name))
                return len(self.names) + len(self._derived) - 1
        return find_column(name, self.names, self.shown, list(self._partitions))

    def is_nested(self, name: str) -> bool:
        """Return whether a column that has been read is a part of another."""
        return self.column(name) >= len(self.names) and not matches(name, list(self._partitions))

    def read(self, query: Callable[[str], str], fetch: Callable[[Any], _T]) -> _T:
        """Run a query and fetch its result, recovering from faults in the file where possible.

        ``query`` takes the relation's SQL, which may change between tries.
        """
        while True:
            try:
                # Unlike execute, sql does not stream, and so fetches with every thread.
                return fetch(self.database.sql(query(self.relation())))
            except Exception as error:
                if not is_file_error(error):
                    raise
                self.recover()

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """Return a query's rows. In it, ``{rows}`` stands for the relation."""
        before, mark, after = query.partition("{rows}")
        return self.read(
            lambda rows: before + rows * bool(mark) + after,
            lambda found: [] if found is None else found.fetchall(),
        )

    def _are_alike(self, first: int, *others: int) -> bool:
        differ = " OR ".join(f"c{first}::VARCHAR IS DISTINCT FROM c{i}::VARCHAR" for i in others)
        return not self.rows(f"FROM {{rows}} WHERE {differ} LIMIT 1")

    def _is_nested(self, column: int) -> bool:
        """Return whether a column's first values, as text, start as a list or an object does."""
        query = f"SELECT c{column}::VARCHAR FROM {{rows}} WHERE c{column} IS NOT NULL LIMIT 100"
        return any(text.lstrip().startswith(("[", "{")) for (text,) in self.rows(query))

    def _read_types(self) -> None:
        self._types = {i: str(x[1]) for i, x in enumerate(self.rows("DESCRIBE FROM {rows}"))}

    def _derive(self, name: str) -> _Derived:
        if found := matches(name, list(self._partitions)):
            key, value = list(self._partitions.items())[found[0]]
            return _Derived(
                key, f"({'NULL' if value is None else literal(value)})::VARCHAR", "VARCHAR"
            )
        start, steps = next(x for x in nested_readings(name) if matches(x[0], self.names))
        column = find_column(start, self.names, self.shown)
        kind = self.read(lambda rows: f"SELECT c{column} FROM {rows}", lambda x: x.types[0])
        if (part := element(f"c{column}", kind, steps)) is None:
            raise UserError(
                f"{self.shown} has no {quoted(name)}: its column {quoted(start)} holds {kind}."
            )
        return _Derived(name, *part)
