"""What each database's SQL can do, and how it writes names, keys and times."""

import datetime as dt
import math
import re
from typing import Any, NamedTuple

from costsweep._core.imports import import_extra
from costsweep._core.input.times import FIRST_MONDAY, Length
from costsweep._core.messages import Message
from costsweep._core.scalars import check_choice
from costsweep._toolkit.sql.arithmetic import case, number

_TICKS_BEYOND_FLOATS = 1e9  # in periods this long, times may be too large for a float to hold
_OFFSET = "'.*:[0-9.]+ ?(Z|UTC|[-+][0-9:]+)$'"  # matches a time's text if it has an offset
_EPOCH = "'1970-01-01 00:00:00'"


class _Clock(NamedTuple):
    """One kind of time, and how to get its wall clock without the session's zone."""

    test: str
    value: str
    has_own: bool = False  # whether it has an offset of its own, which serves if no zone is stated


class _Traits(NamedTuple):
    """One database's SQL. In a template, ``{x}`` is a column and ``{zone}`` a zone's name."""

    # How the result keeps the table's columns and drops those that steps added: with "except", by
    # carrying each "row" as one value, or by a "join" of the decisions to the table.
    keeps_columns_by: str
    clocks: tuple[_Clock, ...]
    plain_clock: str  # of any other time
    seconds: str  # from a wall clock to its whole seconds since 1970, rounded down
    exact_key: str | None = None  # tells apart the keys that a collation would take for one
    instant: str | None = None  # sorts the times that the column itself would sort wrongly
    is_readable: str | None = None  # whether a time can be put in order and on the clock
    is_float32: str | None = None
    # What spares a "join" if rows do not affect each other: a "lateral" table, its "apply" or
    # "view" form, or a "subquery".
    adds_to_row_by: str | None = None
    numbers_rows: bool = False  # whether ROW_NUMBER() can follow the order of reading
    has_booleans: bool = True
    # Whether it would repeat a step's expressions at every use, unless the step is MATERIALIZED.
    inlines_steps: bool = False
    utc: str = "UTC"
    names_zones: bool = True  # or else it knows only UTC
    partitions_by_floats: bool = True
    uses_only_exact_keys: bool = False  # where the column itself would not serve as a key
    has_long_cases: bool = True  # whether a CASE of hundreds of branches compiles
    folds_to_upper: bool = False
    variable: str | None = None  # what starts a variable, even within quotes


_DUCKDB_HAS_OFFSET = f"CAST({{x}} AS TEXT) ~ {_OFFSET}"
# Text loses its fraction of a second, which a cast would round.
_DUCKDB_IN_ZONE = (
    "CAST(REGEXP_REPLACE(CAST({x} AS TEXT), '[.][0-9]+', '') AS TIMESTAMPTZ) AT TIME ZONE {zone}"
)
_POSTGRES_WHOLE = """REGEXP_REPLACE(CAST({x} AS TEXT) COLLATE "C", '[.][0-9]+', '')"""
_POSTGRES_HAS_OFFSET = f'CAST({{x}} AS TEXT) COLLATE "C" ~ {_OFFSET}'
_POSTGRES_IS_TEXT = "CAST(PG_TYPEOF({x}) AS TEXT) ~ 'text|char'"
_MYSQL_IS_INSTANT = "JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({x}), '$[0]')) = 'TIMESTAMP'"
_SPARK_HAS_OFFSET = f"TYPEOF({{x}}) LIKE 'string%' AND CAST({{x}} AS STRING) RLIKE {_OFFSET}"
_SPARK_IN_ZONE = (
    f"CONVERT_TIMEZONE('UTC', {{zone}}, TIMESTAMP_NTZ {_EPOCH} + "
    "MAKE_DT_INTERVAL(0, 0, 0, FLOOR(UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 1e6)))"
)
_SQLITE_CLOCK = "SUBSTR({x}, 1, CASE WHEN SUBSTR({x}, 17, 1) = ':' THEN 19 ELSE 16 END)"
_SPARK = _Traits(
    "join",
    (
        _Clock("TYPEOF({x}) = 'timestamp'", _SPARK_IN_ZONE),
        _Clock(_SPARK_HAS_OFFSET, _SPARK_IN_ZONE, True),
    ),
    "CAST({x} AS TIMESTAMP_NTZ)",
    "UNIX_DATE(CAST({x} AS DATE)) * 86400L + HOUR({x}) * 3600 + MINUTE({x}) * 60 + SECOND({x})",
    exact_key="CAST(CAST({x} AS STRING) AS BINARY)",
    instant=f"CASE WHEN {_SPARK_HAS_OFFSET} THEN CAST(CAST({{x}} AS STRING) AS TIMESTAMP) END",
    is_float32="TYPEOF({x}) = 'float'",
    adds_to_row_by="view",
    variable="${",
)

DIALECTS = {
    "duckdb": _Traits(
        "except",
        (
            _Clock("TYPEOF({x}) IN ('TIMESTAMP', 'DATE')", "CAST({x} AS TIMESTAMP)"),
            _Clock(
                "TYPEOF({x}) = 'TIMESTAMP WITH TIME ZONE'",
                "CAST({x} AS TIMESTAMPTZ) AT TIME ZONE {zone}",
            ),
            _Clock(
                "TYPEOF({x}) = 'TIMESTAMP_NS'",  # which a cast would round
                "CAST({x} AS TIMESTAMP) - TO_MICROSECONDS(CAST(EPOCH_NS(CAST({x} AS TIMESTAMP)) > "
                "EPOCH_NS(CAST({x} AS TIMESTAMP_NS)) AS INT))",
            ),
            _Clock("TYPEOF({x}) LIKE 'TIMESTAMP%Z%'", _DUCKDB_IN_ZONE),
            _Clock(_DUCKDB_HAS_OFFSET, _DUCKDB_IN_ZONE, True),
        ),
        "CAST(REGEXP_EXTRACT(CAST({x} AS TEXT), '^[0-9-]+([ T][0-9:]+)?') AS TIMESTAMP)",
        "FLOOR(EPOCH({x}))",
        exact_key="CASE WHEN TYPEOF({x}) = 'VARCHAR' THEN ENCODE(CAST({x} AS TEXT)) END",
        instant=f"CASE WHEN TYPEOF({{x}}) = 'VARCHAR' AND {_DUCKDB_HAS_OFFSET} "
        "THEN CAST(CAST({x} AS TEXT) AS TIMESTAMPTZ) END",
        is_float32="TYPEOF({x}) = 'FLOAT'",
        numbers_rows=True,
    ),
    "postgres": _Traits(
        "row",
        (
            _Clock(
                "PG_TYPEOF({x}) = CAST('timestamptz' AS REGTYPE)",
                "CAST({x} AS TIMESTAMPTZ) AT TIME ZONE {zone}",
            ),
            _Clock(f"NOT {_POSTGRES_IS_TEXT}", "CAST({x} AS TIMESTAMP)"),
            _Clock(
                _POSTGRES_HAS_OFFSET,
                f"CAST({_POSTGRES_WHOLE} AS TIMESTAMPTZ) AT TIME ZONE {{zone}}",
                True,
            ),
        ),
        f"CAST({_POSTGRES_WHOLE} AS TIMESTAMP)",
        "EXTRACT(EPOCH FROM DATE_TRUNC('second', {x}))",
        exact_key=f'CASE WHEN {_POSTGRES_IS_TEXT} THEN CAST({{x}} AS TEXT) END COLLATE "C"',
        instant=f"CASE WHEN {_POSTGRES_IS_TEXT} AND {_POSTGRES_HAS_OFFSET} "
        "THEN CAST(CAST({x} AS TEXT) AS TIMESTAMPTZ) END",
        is_float32="PG_TYPEOF({x}) = CAST('real' AS REGTYPE)",
        numbers_rows=True,
        inlines_steps=True,
    ),
    "sqlite": _Traits(
        "join",
        (
            _Clock(
                "TYPEOF({x}) = 'text'",  # less its offset, which is whole minutes
                f"DATETIME({_SQLITE_CLOCK}, "
                f"ROUND((JULIANDAY({{x}}) - JULIANDAY({_SQLITE_CLOCK})) * 1440) || ' minutes')",
                True,
            ),
        ),
        _SQLITE_CLOCK,
        "STRFTIME('%s', {x})",
        exact_key="{x} COLLATE BINARY",
        instant="CASE WHEN TYPEOF({x}) = 'text' THEN JULIANDAY({x}) END",
        adds_to_row_by="subquery",
        numbers_rows=True,
        inlines_steps=True,
        names_zones=False,
    ),
    "mysql": _Traits(
        "join",
        (
            _Clock(
                _MYSQL_IS_INSTANT,
                f"CONVERT_TZ(TIMESTAMP {_EPOCH} + INTERVAL FLOOR(UNIX_TIMESTAMP({{x}})) SECOND, "
                "'+00:00', {zone})",
            ),
        ),
        "CAST({x} AS DATETIME(6))",
        f"TO_SECONDS({{x}}) - TO_SECONDS({_EPOCH})",
        exact_key=f"CASE WHEN {_MYSQL_IS_INSTANT} THEN CAST(UNIX_TIMESTAMP({{x}}) AS BINARY) "
        "ELSE CAST(JSON_ARRAY({x}) AS BINARY) END",
        uses_only_exact_keys=True,  # a step copies a TIMESTAMP by way of the session's clock
        instant=f"CASE WHEN {_MYSQL_IS_INSTANT} THEN UNIX_TIMESTAMP({{x}}) END",
        # CONVERT_TZ gives null if the server has not loaded its tables of zones.
        is_readable=f"CASE WHEN {_MYSQL_IS_INSTANT} "
        f"THEN CONVERT_TZ({_EPOCH}, '+00:00', {{zone}}) IS NOT NULL "
        f"ELSE CAST({{x}} AS CHAR) NOT REGEXP {_OFFSET} END",
        # It has no TYPEOF. A union takes the wider of two types, and only a FLOAT prints as 0.1.
        is_float32="(SELECT CAST(x AS CHAR) = '0.1' FROM (SELECT {x} AS x FROM DUAL WHERE FALSE "
        "UNION ALL SELECT CAST(0.1 AS FLOAT)) AS widened)",
        adds_to_row_by="lateral",
        utc="+00:00",
    ),
    "spark": _SPARK,
    "trino": _Traits(
        "join",
        (
            _Clock(
                "TYPEOF({x}) LIKE '%with time zone'",
                "CAST(AT_TIMEZONE(CAST({x} AS TIMESTAMP(12) WITH TIME ZONE), {zone}) "
                "AS TIMESTAMP(12))",
                True,
            ),
        ),
        "CAST({x} AS TIMESTAMP(12))",
        f"DATE_DIFF('second', TIMESTAMP {_EPOCH}, "
        "CAST(DATE_TRUNC('second', {x}) AS TIMESTAMP(0)))",
        is_readable="NOT (TYPEOF({x}) LIKE '%char%' AND "
        f"REGEXP_LIKE(CAST({{x}} AS VARCHAR), {_OFFSET}))",
        is_float32="TYPEOF({x}) = 'real'",
        adds_to_row_by="lateral",
        has_long_cases=False,
    ),
    "bigquery": _Traits(
        "except",
        (_Clock("TYPEOF({x}) = 'TIMESTAMP'", "DATETIME(CAST({x} AS TIMESTAMP), {zone})"),),
        "CAST({x} AS DATETIME)",
        "UNIX_SECONDS(TIMESTAMP({x}, 'UTC'))",
        exact_key="CAST(TO_JSON_STRING({x}) AS BYTES)",
        partitions_by_floats=False,
        uses_only_exact_keys=True,
    ),
    "databricks": _SPARK._replace(keeps_columns_by="except", adds_to_row_by=None),
    "redshift": _Traits(
        "join",
        (
            _Clock(
                f"CAST({{x}} AS VARCHAR) ~ {_OFFSET}",
                "TIMEZONE({zone}, CAST({x} AS TIMESTAMPTZ))",
            ),
        ),
        "CAST({x} AS TIMESTAMP)",
        f"DATEDIFF(SECOND, CAST({_EPOCH} AS TIMESTAMP), {{x}})",
        exact_key="MD5(CAST({x} AS VARCHAR(MAX)))",
        # Only in float32 does adding 1 to 2^24 change nothing.
        is_float32="{x} * CAST(0 AS REAL) + CAST(16777216 AS REAL) + CAST(1 AS REAL) = 16777216",
    ),
    "snowflake": _Traits(
        "except",
        tuple(
            _Clock(
                f"TYPEOF(TO_VARIANT({{x}})) = '{kind}'",
                "CAST(CONVERT_TIMEZONE({zone}, {x}) AS TIMESTAMP_NTZ)",
                kind == "TIMESTAMP_TZ",
            )
            for kind in ("TIMESTAMP_LTZ", "TIMESTAMP_TZ")
        ),
        "CAST({x} AS TIMESTAMP_NTZ)",
        "DATE_PART(EPOCH_SECOND, DATE_TRUNC('SECOND', {x}))",
        exact_key="MD5(TO_VARCHAR({x}))",
        folds_to_upper=True,
    ),
    "tsql": _Traits(
        "join",
        (
            _Clock(
                "SQL_VARIANT_PROPERTY({x}, 'BaseType') = 'datetimeoffset'",
                "CAST(SWITCHOFFSET(CAST({x} AS DATETIMEOFFSET), {zone}) AS DATETIME2)",
                True,
            ),
        ),
        "CAST({x} AS DATETIME2)",
        "DATEDIFF_BIG(SECOND, CAST('19700101' AS DATETIME2), {x})",
        exact_key="CAST({x} AS VARBINARY(8000))",
        is_float32="CASE WHEN SQL_VARIANT_PROPERTY({x}, 'BaseType') = 'real' THEN 1 ELSE 0 END",
        adds_to_row_by="apply",
        has_booleans=False,
        utc="+00:00",
        names_zones=False,
    ),
}


class Dialect:
    """One database's way to write names, text, casts and times."""

    def __init__(self, name: str) -> None:
        self.name = "postgres" if name == "postgresql" else name
        check_choice(self.name, "dialect", DIALECTS)
        self.traits, self._exp = DIALECTS[self.name], import_extra("sqlglot.expressions", "sql")

    def identifier(self, name: Any, *, exact: bool = False) -> str:
        """Quote a column's name, or one part of a table's.

        Unless ``exact``, a plain name means what it would without quotes.
        """
        if not isinstance(name, str) or not name:
            raise (ValueError if name == "" else TypeError)(
                f"A table's or column's name must be some text, not {name!r}."
            )
        if (
            self.traits.folds_to_upper
            and not exact
            and re.fullmatch(r"[A-Za-z_][\w$]*", name, re.A)
        ):
            name = name.upper()
        return self._sql(self._exp.to_identifier(name, quoted=True))

    def table(self, name: Any) -> str:
        """Quote a table's name: a tuple of exact parts, or text with dots between plain ones."""
        if isinstance(name, tuple) and name:
            return ".".join(self.identifier(x, exact=True) for x in name)
        is_dotted = isinstance(name, str) and re.fullmatch(r"[\w$-]+(\.[\w$-]+){1,2}", name)
        return ".".join(map(self.identifier, name.split(".") if is_dotted else [name]))

    def text(self, value: str) -> str:
        """Write a string literal."""
        return "N" * (self.name == "tsql") + self._sql(self._exp.Literal.string(value))

    def cast(self, value: str, kind: str = "double") -> str:
        """Write a cast of an expression to a type."""
        return self._sql(self._exp.cast(self._exp.var("{}"), kind)).format(value)

    def all_but(self, names: list[str]) -> str:
        """Write a selection of every column except these."""
        return self._sql(self._exp.maybe_parse(f"* EXCEPT ({', '.join(names)})"))

    def is_finite(self, column: str) -> str:
        """Write a test that a column holds a finite number.

        Databases that have NaN put it above every number. SQLite would cast any text to 0, so there
        the cast must also equal the column.
        """
        test = f"ABS({self.cast(column)}) <= {number(math.inf)}"
        return f"{test} AND {self.cast(column)} = {column}" if self.name == "sqlite" else test

    def fill(self, template: str | None, column: str, zone: str | None = None) -> str | None:
        """Write one of the traits' templates for a column, or return None if there is none."""
        named = self.traits.utc if zone in (None, "UTC") else str(zone)
        return template and template.format(x=column, zone=self.text(named))

    def wall_clock(self, time: str, zone: str | None) -> str:
        """Write a time on a zone's wall clock. One that has no zone is taken to be on it.

        With no zone, a time keeps any offset of its own, and a bare instant is in UTC.
        """
        # Databases disagree on the sign of an offset that stands for a zone.
        if zone not in (None, "UTC") and not (self.traits.names_zones and zone[0].isalpha()):
            raise self._cannot_cut(f"on the clock of {zone}")
        kinds = [x for x in self.traits.clocks if zone is not None or not x.has_own]
        plain = self.traits.plain_clock
        return str(self.fill(case([x[:2] for x in kinds], plain) if kinds else plain, time, zone))

    def period(self, clock: str, length: Length) -> str:
        """Write the period of a number or of a `wall_clock`, cut as `Times.periods` cuts them."""
        if isinstance(length, dt.timedelta):
            if length.microseconds:
                raise self._cannot_cut(f"into periods of {length}")
            since = self.cast(str(self.fill(self.traits.seconds, clock)))
            if offset := (FIRST_MONDAY % length).total_seconds():
                since = f"({since} - {number(offset)})"
            cut = f"FLOOR({since} / {number(length.total_seconds())})"
        else:
            cut = f"FLOOR({self.cast(clock)} / {number(length)})"
            if length >= _TICKS_BEYOND_FLOATS and not length % 1:
                start = f"{self.cast(cut, 'bigint')} * {int(length)}"
                cut += f" - CASE WHEN {clock} < {start} THEN 1 ELSE 0 END"
        return cut if self.traits.partitions_by_floats else self.cast(cut, "bigint")

    def _cannot_cut(self, how: str) -> ValueError:
        return ValueError(
            Message(
                "In {dialect}, the query cannot cut times {how}. Add a column of the periods, and "
                "choose the policy again with that as its `per`.",
                dialect=self.name,
                how=how,
            )
        )

    def _sql(self, expression: Any) -> str:
        if "\0" in (text := str(expression.sql(self.name))):
            raise ValueError(f"SQL cannot hold the null character in {text!r}. Rename it.")
        if self.traits.variable and self.traits.variable in text:
            raise ValueError(f"{self.name} would take a part of {text} for a variable. Rename it.")
        return text
