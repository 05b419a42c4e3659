"""How each database spells what a decision needs. sqlglot quotes the names and text."""

import datetime as dt
import math
import re
from typing import Any, NamedTuple

from costsweep._decide.expressions import number
from costsweep._input.times import FIRST_MONDAY, Length
from costsweep._support.imports import import_extra
from costsweep._support.scalars import check_choice

_TRUNCATED = {dt.timedelta(hours=1): "HOUR", dt.timedelta(minutes=1): "MINUTE"}
_TICKS_BEYOND_FLOATS = 1e9  # a period so long may be of times that a float would round


class Traits(NamedTuple):
    # How steps' own columns stay out of the result: by "except", by carrying each "row" as one
    # value, or by a "join" of the decisions to the table.
    keeps_columns_by: str
    is_float32: str | None = None  # a test of a column's type
    numbers_rows: bool = False  # in the order in which it reads them
    has_booleans: bool = True
    # Whether it would paste a step's sums into every use of them, unless told to keep the step.
    inlines_steps: bool = False


DIALECTS = {
    "duckdb": Traits("except", "TYPEOF({}) = 'FLOAT'", numbers_rows=True),
    "postgres": Traits(
        "row", "PG_TYPEOF({}) = CAST('real' AS REGTYPE)", numbers_rows=True, inlines_steps=True
    ),
    "sqlite": Traits("join", numbers_rows=True, inlines_steps=True),
    "bigquery": Traits("except"),
    "databricks": Traits("except", "TYPEOF({}) = 'float'"),
    "mysql": Traits("join"),
    "redshift": Traits("join"),
    "snowflake": Traits("except"),
    "spark": Traits("join", "TYPEOF({}) = 'float'"),
    "trino": Traits("join", "TYPEOF({}) = 'real'"),
    "tsql": Traits("join", has_booleans=False),
}


class Dialect:
    def __init__(self, name: str) -> None:
        self.name = "postgres" if name == "postgresql" else name
        check_choice(self.name, "dialect", DIALECTS)
        self.traits, self._exp = DIALECTS[self.name], import_extra("sqlglot.expressions", "sql")

    def identifier(self, name: Any) -> str:
        if not isinstance(name, str) or not name:
            raise (ValueError if name == "" else TypeError)(
                f"A table's or column's name must be some text, not {name!r}."
            )
        return self._sql(self._exp.to_identifier(name, quoted=True))

    def table(self, name: Any) -> str:
        if isinstance(name, str) and re.fullmatch(r"[\w$-]+(\.[\w$-]+){1,2}", name):
            name = tuple(name.split("."))
        return ".".join(map(self.identifier, name if isinstance(name, tuple) and name else [name]))

    def text(self, value: str) -> str:
        return "N" * (self.name == "tsql") + self._sql(self._exp.Literal.string(value))

    def cast(self, value: str, kind: str = "double") -> str:
        return self._sql(self._exp.cast(self._exp.var(value), kind))

    def all_but(self, names: list[str]) -> str:
        return self._sql(self._exp.maybe_parse(f"* EXCEPT ({', '.join(names)})"))

    def is_finite(self, column: str) -> str:
        """NaN is above every number, where there is one. SQLite would cast any text to 0."""
        test = f"ABS({self.cast(column)}) <= {number(math.inf)}"
        return f"{test} AND {self.cast(column)} = {column}" if self.name == "sqlite" else test

    def in_order(self, time: str) -> str:
        """SQLite keeps times as text, whose offsets may differ."""
        instant = f"CASE WHEN TYPEOF({time}) = 'text' THEN JULIANDAY({time}) END"
        return f"{instant}, {time}" if self.name == "sqlite" else time

    def period(self, time: str, length: Length) -> str:
        """As `Times.periods` cuts them."""
        if not isinstance(length, dt.timedelta):
            cut = f"FLOOR({self.cast(time)} / {number(length)})"
            if length < _TICKS_BEYOND_FLOATS or length % 1:
                return cut
            start = f"{self.cast(cut, 'bigint')} * {int(length)}"
            return f"{cut} - CASE WHEN {time} < {start} THEN 1 ELSE 0 END"
        exp = self._exp
        if self.name == "sqlite":  # as written, without any offset or fraction of a second
            clock = f"SUBSTR({time}, 1, CASE WHEN SUBSTR({time}, 17, 1) = ':' THEN 19 ELSE 16 END)"
            seconds = self.cast(f"STRFTIME('%s', {clock})")
        elif length in _TRUNCATED:
            clock = exp.cast(exp.var(time), "timestampntz")
            return self._sql(exp.TimestampTrunc(this=clock, unit=exp.var(_TRUNCATED[length])))
        else:
            seconds = self._sql(exp.TimeToUnix(this=exp.cast(exp.var(time), "timestampntz")))
        if length == dt.timedelta(days=1):
            return f"DATE({clock})" if self.name == "sqlite" else self.cast(time, "date")
        if seconds.startswith("TIME_TO_UNIX") or length.microseconds:
            raise ValueError(
                f"In {self.name}, the query cannot cut times into periods of {length}. Add a "
                "column of the periods, and name it as the scenario's per."
            )
        offset = (FIRST_MONDAY % length).total_seconds()
        since = f"({seconds} - {number(offset)})" if offset else seconds
        return f"FLOOR({since} / {number(length.total_seconds())})"

    def _sql(self, expression: Any) -> str:
        if "\0" in (text := str(expression.sql(self.name))):
            raise ValueError(f"SQL cannot hold the null character in {text!r}. Rename it.")
        return text
