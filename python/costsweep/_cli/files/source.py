"""A file of any format, as a relation whose columns are c0, c1 and so on."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from costsweep._cli.errors import UserError
from costsweep._cli.files.names import find_column
from costsweep._cli.files.sql import database_error

_T = TypeVar("_T")


class Source(abc.ABC):
    shown: str  # its name in messages
    names: list[str]
    database: Any
    separator = ","  # for a CSV copy of it

    @abc.abstractmethod
    def relation(self) -> str:
        """SQL for the rows, in order."""

    @abc.abstractmethod
    def place(self, row: int) -> str:
        """Where a row of the relation stands in the file, such as "line 7"."""

    @abc.abstractmethod
    def recover(self, error: Exception) -> None:
        """After a failed read, get ready for another or raise a UserError."""

    def type_of(self, column: int) -> str:
        return "VARCHAR"

    def likely_decimal(self, columns: Sequence[int]) -> str | None:
        """The decimal mark that the first rows show, if they show one."""
        return None

    def is_blank(self) -> str:
        """SQL for whether a row is only spacing, and not a row with missing values."""
        return "false"

    def column(self, name: str) -> int:
        return find_column(name, self.names, self.shown)

    def read(self, query: Callable[[str], str], fetch: Callable[[Any], _T]) -> _T:
        """``query`` takes the relation's SQL, which may change between tries."""
        while True:
            try:
                # Unlike execute, sql does not stream, and so fetches with every thread.
                return fetch(self.database.sql(query(self.relation())))
            except database_error() as error:
                self.recover(error)

    def unreadable(self, kind: str, error: Exception) -> UserError:
        if "Interrupt" in type(error).__name__:
            raise KeyboardInterrupt
        if "Memory" in type(error).__name__:
            raise MemoryError
        return UserError(f"{self.shown} cannot be read as {kind}. It may be damaged or incomplete.")
