"""Writing SQL: exact arithmetic, each database's dialect, and a query built in steps."""

import datetime as dt
import itertools
import math
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.imports import import_extra
from costsweep._core.input.times import FIRST_MONDAY, Length
from costsweep._core.messages import Message
from costsweep._core.scalars import check_choice
from costsweep._toolkit.calibration import Risks

# A null marks the query's own line breaks, so that indenting leaves those in users' names alone.
BREAK = "\0"

_TRUNCATED = {dt.timedelta(hours=1): "HOUR", dt.timedelta(minutes=1): "MINUTE"}
_TICKS_BEYOND_FLOATS = 1e9  # in periods this long, times may be too large for a float to hold


class _Traits(NamedTuple):
    """What one database's SQL can do, where that changes the shape of the query."""

    # How the result keeps the table's columns and drops those that steps added: with "except", by
    # carrying each "row" as one value, or by a "join" of the decisions to the table.
    keeps_columns_by: str
    is_float32: str | None = None  # the SQL that tests a column's type, with {} for the column
    numbers_rows: bool = False  # whether ROW_NUMBER() can follow the order of reading
    has_booleans: bool = True
    # Whether it would repeat a step's expressions at every use, unless the step is MATERIALIZED.
    inlines_steps: bool = False


DIALECTS = {
    "duckdb": _Traits("except", "TYPEOF({}) = 'FLOAT'", numbers_rows=True),
    "postgres": _Traits(
        "row", "PG_TYPEOF({}) = CAST('real' AS REGTYPE)", numbers_rows=True, inlines_steps=True
    ),
    "sqlite": _Traits("join", numbers_rows=True, inlines_steps=True),
    "bigquery": _Traits("except"),
    "databricks": _Traits("except", "TYPEOF({}) = 'float'"),
    "mysql": _Traits("join"),
    "redshift": _Traits("join"),
    "snowflake": _Traits("except"),
    "spark": _Traits("join", "TYPEOF({}) = 'float'"),
    "trino": _Traits("join", "TYPEOF({}) = 'real'"),
    "tsql": _Traits("join", has_booleans=False),
}


class Dialect:
    """One database's way to write names, text, casts and times."""

    def __init__(self, name: str) -> None:
        self.name = "postgres" if name == "postgresql" else name
        check_choice(self.name, "dialect", DIALECTS)
        self.traits, self._exp = DIALECTS[self.name], import_extra("sqlglot.expressions", "sql")

    def identifier(self, name: Any) -> str:
        """Quote a column's name, or one part of a table's."""
        if not isinstance(name, str) or not name:
            raise (ValueError if name == "" else TypeError)(
                f"A table's or column's name must be some text, not {name!r}."
            )
        return self._sql(self._exp.to_identifier(name, quoted=True))

    def table(self, name: Any) -> str:
        """Quote a table's name, given as a tuple of parts or with dots between plain names."""
        if isinstance(name, str) and re.fullmatch(r"[\w$-]+(\.[\w$-]+){1,2}", name):
            name = tuple(name.split("."))
        return ".".join(map(self.identifier, name if isinstance(name, tuple) and name else [name]))

    def text(self, value: str) -> str:
        """Write a string literal."""
        return "N" * (self.name == "tsql") + self._sql(self._exp.Literal.string(value))

    def cast(self, value: str, kind: str = "double") -> str:
        """Write a cast of an expression to a type."""
        return self._sql(self._exp.cast(self._exp.var(value), kind))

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

    def in_order(self, time: str) -> str:
        """Write the keys that sort by time. SQLite keeps times as text, with any offsets."""
        instant = f"CASE WHEN TYPEOF({time}) = 'text' THEN JULIANDAY({time}) END"
        return f"{instant}, {time}" if self.name == "sqlite" else time

    def wall_clock(self, time: str, zone: str | None) -> str:
        """Write a time on a zone's wall clock. One that has no zone is taken to be on it."""
        if zone is None:
            return time
        if self.name == "sqlite" and zone == "UTC":
            return f"DATETIME({time})"
        if self.name not in ("duckdb", "postgres"):
            raise ValueError(
                Message(
                    "In {dialect}, the query cannot cut times on the clock of {zone}. Add a column "
                    "of the periods, and name it as the scenario's `per`.",
                    dialect=self.name,
                    zone=zone,
                )
            )
        # Whatever the column's type, its text ends in an offset just if it has a zone.
        pattern = self.text(".*:[0-9.]+ ?(Z|UTC|[-+][0-9:]+)$")
        local = f"CAST({time} AS TIMESTAMPTZ) AT TIME ZONE {self.text(zone)}"
        has_zone = f"CAST({time} AS TEXT) ~ {pattern}"
        return f"CASE WHEN {has_zone} THEN {local} ELSE CAST({time} AS TIMESTAMP) END"

    def period(self, time: str, length: Length) -> str:
        """Write the period that a time falls in, cut as `Times.periods` cuts them."""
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
                Message(
                    "In {dialect}, the query cannot cut times into periods of {length}. Add a "
                    "column of the periods, and name it as the scenario's `per`.",
                    dialect=self.name,
                    length=length,
                )
            )
        offset = (FIRST_MONDAY % length).total_seconds()
        since = f"({seconds} - {number(offset)})" if offset else seconds
        return f"FLOOR({since} / {number(length.total_seconds())})"

    def _sql(self, expression: Any) -> str:
        if "\0" in (text := str(expression.sql(self.name))):
            raise ValueError(f"SQL cannot hold the null character in {text!r}. Rename it.")
        return text


class Query:
    """A query built in steps, each of which adds columns to the one before.

    The result has the table's columns and the decision, but none of the steps' columns.
    """

    def __init__(self, dialect: Dialect, table: object, inputs: Sequence[str]) -> None:
        """Start a query that reads the columns ``inputs`` of a table.

        Rows that are the same in those columns must differ only by their place in a queue.
        """
        self._dialect, self._table = dialect, dialect.table(table)
        self._keeps_columns_by = dialect.traits.keeps_columns_by
        self._taken_names = " ".join([self._table, *inputs]).casefold()
        self._source = self._unused_name("source")
        self._steps: list[str] = []
        self._added: list[str] = []
        self.inputs = {x: f"{self._source}.{dialect.identifier(x)}" for x in inputs}
        self._keys = {
            self._unused_name(f"key_{i}"): x for i, x in enumerate(self.inputs.values(), 1)
        }
        self._last = f"{self._table} AS {self._source}"

    def step(self, name: str, columns: Mapping[str, str]) -> list[str]:
        """Add a step that computes these columns, and return what later steps must call them.

        Only the first step may read the inputs.
        """
        carried = ["*"]
        if not self._steps and self._keeps_columns_by == "row":
            carried = [f"COALESCE({self._source}.*) AS {self._unused_name('row')}"]
        elif not self._steps and self._keeps_columns_by == "join":
            carried = [f"{column} AS {key}" for key, column in self._keys.items()]
        names = list(map(self._unused_name, columns))
        # The new columns come first, so that they keep their names even if the table has the same.
        self._add_step(name, [*map("{} AS {}".format, columns.values(), names), *carried])
        self._added += names
        return names

    def text(
        self,
        about: str,
        name: str,
        decide: Callable[..., str],
        alert: str | None = None,
        *others: str,
        queued: bool = False,
    ) -> str:
        """Return the whole query, which adds the column ``name`` under the comment ``about``.

        ``decide`` writes that column. It is given a test of whether the row is an alert, and then
        the columns ``others``. Among rows with the same inputs, the alerts are the first ones: if
        ``queued``, the rest may get none.
        """
        if name.casefold() in map(str.casefold, self.inputs):
            raise ValueError(
                f"The query adds a column {name!r}, and so cannot read one. Rename it."
            )
        kept, rows, test = f"{self._source}.*", self._last, f"{alert} = 1"
        if self._steps and self._keeps_columns_by == "except":
            kept = self._dialect.all_but(self._added)
        elif self._steps and self._keeps_columns_by == "row":
            kept = f"({self._unused_name('row')}).*"
        elif self._steps:
            sums = [f"SUM({alert}) AS {alert}"] * bool(alert) + [f"MIN({x}) AS {x}" for x in others]
            self._add_step(
                "decisions", [*self._keys, *sums], f"{BREAK}GROUP BY {', '.join(self._keys)}"
            )
            same = " AND ".join(f"{self._last}.{key} = {x}" for key, x in self._keys.items())
            rows = f"{self._table} AS {self._source}{BREAK}LEFT JOIN {self._last} ON {same}"
            order = "" if self._dialect.traits.numbers_rows else f" ORDER BY {alert}"
            place = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(self._keys.values())}{order})"
            test = f"{alert} >= {place if queued else 1}"
        comment = textwrap.fill(f"/* {about} */", 88, subsequent_indent="   ")
        steps = [f"WITH {', '.join(self._steps)}"] * bool(self._steps)
        last = _select([kept, f"{decide(test, *others)} AS {name}"], rows)
        return "\n".join([comment, *steps, last]).replace(BREAK, "\n")

    def _add_step(self, name: str, columns: list[str], rest: str = "") -> None:
        select, self._last = _select(columns, self._last) + rest, self._unused_name(name)
        kept = " MATERIALIZED" * self._dialect.traits.inlines_steps
        self._steps.append(f"{self._last} AS{kept} ({BREAK}{_indented(select)}{BREAK})")

    def _unused_name(self, name: str) -> str:
        """Return a name for a step or a column that no name of the user's contains."""
        name = f"cs__{name}"
        while name in self._taken_names:
            name += "_"
        return name


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    """Write a CASE expression from pairs of a test and a value, on one line if it is short."""
    lines = [f"WHEN {test} THEN {value}" for test, value in branches]
    lines += [f"ELSE {otherwise}"] * (otherwise is not None)
    if len(lines) < 3 and len(whole := " ".join(lines)) < 90 and BREAK not in whole:
        return f"CASE {whole} END"
    return BREAK.join(["CASE", *map(_indented, lines), "END"])


def number(value: float) -> str:
    """Write a literal that every database reads as exactly this float.

    An exponent makes it a float and not a decimal. The digits lie well inside the range that rounds
    to the value, since some databases' parsers are a little off. Infinity becomes the greatest
    float.
    """
    if math.isinf(value):
        return number(math.copysign(sys.float_info.max, value))
    if value % 1 == 0 and abs(value) < 1e9:
        return f"{value + 0.0:.0f}" if value >= 0 else f"({value:.0f})"
    gap = Fraction(abs(value) - math.nextafter(abs(value), 0))
    texts = (f"{value:.{digits}g}" for digits in itertools.count(1))
    text = next(x for x in texts if abs(Fraction(x) - Fraction(value)) < gap * 9 / 20)
    text += "e0" * ("e" not in text)
    return text if value > 0 else f"({text})"


def at_least(value: str, threshold: float) -> str:
    """Write a test that a value reaches a threshold, which may be infinite."""
    if math.isfinite(threshold):
        return f"{value} >= {number(threshold)}"
    return f"{value} IS {'NOT ' * (threshold < 0)}NULL"


def rounded(score: str, precision: str) -> str:
    """Write the rounding of a score to a narrower float, which few databases can cast to.

    Veltkamp's split rounds normal numbers. Subnormal ones are rounded by adding a large number and
    subtracting it again.
    """
    limits = np.finfo(precision)
    large, most = number(1.5 * 2**52 * float(limits.smallest_subnormal)), number(float(limits.max))
    scaled = f"{score} * {number(2.0 ** (52 - limits.nmant) + 1)}"
    is_tiny = f"ABS({score}) < {number(float(limits.smallest_normal))}"
    ends = [
        (is_tiny, f"({score} + {large}) - {large}"),
        (f"ABS({score}) > {most}", f"SIGN({score}) * {most}"),
    ]
    return case(ends, f"{scaled} - ({scaled} - {score})")


def risk_of(score: str, risks: Risks, precision: str) -> str:
    """Write the calibrated risk of a score. Low scores are tested first, since most are low."""
    knots = list(zip(risks.knots(precision), risks.risks, strict=True))[::-1]
    lines = [(f"{score} < {number(knots[0][0])}", number(knots[0][1]))] * risks.joined
    for (start, risk), (end, higher) in itertools.pairwise(knots):
        value = number(risk)
        if risks.joined:
            share = f"({score} - {number(start)}) / {number(end - start)}"
            value += f" + {number(higher - risk)} * ({share})"
        lines += [(f"{score} < {number(end)}", value)] * (start < end)
    return case([*lines, (f"{score} IS NOT NULL", number(knots[-1][1]))])


def _indented(text: str) -> str:
    return "  " + text.replace(BREAK, f"{BREAK}  ")


def _select(columns: list[str], rows: str) -> str:
    return BREAK.join(["SELECT", _indented(f",{BREAK}".join(columns)), f"FROM {rows}"])
