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
from costsweep._core.scalars import check_choice
from costsweep._toolkit.calibration import Risks

# Our own line breaks are marked by a null, so that one in a user's name stays as it is.
BREAK = "\0"


def indented(text: str) -> str:
    return "  " + text.replace(BREAK, f"{BREAK}  ")


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    lines = [f"WHEN {test} THEN {value}" for test, value in branches]
    lines += [f"ELSE {otherwise}"] * (otherwise is not None)
    if len(lines) < 3 and len(whole := " ".join(lines)) < 90 and BREAK not in whole:
        return f"CASE {whole} END"
    return BREAK.join(["CASE", *map(indented, lines), "END"])


def number(value: float) -> str:
    """An exponent makes it a float and not a decimal. It lies well inside the range that rounds
    to the value, since some engines' parsers are a little off.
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
    if math.isfinite(threshold):
        return f"{value} >= {number(threshold)}"
    return f"{value} IS {'NOT ' * (threshold < 0)}NULL"


def rounded(score: str, precision: str) -> str:
    """To a narrower float, which few engines can cast to. Veltkamp's split does it, and among the
    tiny numbers so does adding a large one and taking it off again.
    """
    kind = np.finfo(precision)
    large, most = number(1.5 * 2**52 * float(kind.smallest_subnormal)), number(float(kind.max))
    spread = f"{score} * {number(2.0 ** (52 - kind.nmant) + 1)}"
    is_tiny = f"ABS({score}) < {number(float(kind.smallest_normal))}"
    ends = [
        (is_tiny, f"({score} + {large}) - {large}"),
        (f"ABS({score}) > {most}", f"SIGN({score}) * {most}"),
    ]
    return case(ends, f"{spread} - ({spread} - {score})")


def risk_of(score: str, risks: Risks, precision: str) -> str:
    """By rising score, since most rows' are low."""
    knots = list(zip(risks.knots(precision), risks.risks, strict=True))[::-1]
    lines = [(f"{score} < {number(knots[0][0])}", number(knots[0][1]))] * risks.joined
    for (start, risk), (end, higher) in itertools.pairwise(knots):
        value = number(risk)
        if risks.joined:
            share = f"({score} - {number(start)}) / {number(end - start)}"
            value += f" + {number(higher - risk)} * ({share})"
        lines += [(f"{score} < {number(end)}", value)] * (start < end)
    return case([*lines, (f"{score} IS NOT NULL", number(knots[-1][1]))])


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


class Query:
    """Each step adds columns to the one before. The result has none of them."""

    def __init__(self, dialect: Dialect, table: object, inputs: Sequence[str]) -> None:
        """Rows that are the same in the ``inputs`` must differ only by their place in a queue."""
        self._dialect, self._table = dialect, dialect.table(table)
        self._way = dialect.traits.keeps_columns_by
        self._taken = " ".join([self._table, *inputs]).casefold()
        self._source = self._own("source")
        self._steps: list[str] = []
        self._added: list[str] = []
        self.inputs = {x: f"{self._source}.{dialect.identifier(x)}" for x in inputs}
        self._keys = {self._own(f"key_{i}"): x for i, x in enumerate(self.inputs.values(), 1)}
        self._last = f"{self._table} AS {self._source}"

    def step(self, name: str, columns: Mapping[str, str]) -> list[str]:
        """Returns what later steps call the columns. Only the first step may read the inputs."""
        carried = ["*"]
        if not self._steps and self._way == "row":
            carried = [f"COALESCE({self._source}.*) AS {self._own('row')}"]
        elif not self._steps and self._way == "join":
            carried = [f"{column} AS {key}" for key, column in self._keys.items()]
        names = list(map(self._own, columns))
        # Ours come first, so that they keep their names even if the table has the same.
        self._add(name, [*map("{} AS {}".format, columns.values(), names), *carried])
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
        """``decide`` is given a test of whether the row is an alert, and then the ``others``.
        Of rows with the same inputs, the first are alerts, and in a queue perhaps not the rest.
        """
        if name.casefold() in map(str.casefold, self.inputs):
            raise ValueError(
                f"The query adds a column {name!r}, and so cannot read one. Rename it."
            )
        kept, rows, test = f"{self._source}.*", self._last, f"{alert} = 1"
        if self._steps and self._way == "except":
            kept = self._dialect.all_but(self._added)
        elif self._steps and self._way == "row":
            kept = f"({self._own('row')}).*"
        elif self._steps:
            sums = [f"SUM({alert}) AS {alert}"] * bool(alert) + [f"MIN({x}) AS {x}" for x in others]
            self._add("decisions", [*self._keys, *sums], f"{BREAK}GROUP BY {', '.join(self._keys)}")
            same = " AND ".join(f"{self._last}.{key} = {x}" for key, x in self._keys.items())
            rows = f"{self._table} AS {self._source}{BREAK}LEFT JOIN {self._last} ON {same}"
            order = "" if self._dialect.traits.numbers_rows else f" ORDER BY {alert}"
            place = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(self._keys.values())}{order})"
            test = f"{alert} >= {place if queued else 1}"
        comment = textwrap.fill(f"/* {about} */", 88, subsequent_indent="   ")
        steps = [f"WITH {', '.join(self._steps)}"] * bool(self._steps)
        last = _select([kept, f"{decide(test, *others)} AS {name}"], rows)
        return "\n".join([comment, *steps, last]).replace(BREAK, "\n")

    def _add(self, name: str, columns: list[str], rest: str = "") -> None:
        select, self._last = _select(columns, self._last) + rest, self._own(name)
        kept = " MATERIALIZED" * self._dialect.traits.inlines_steps
        self._steps.append(f"{self._last} AS{kept} ({BREAK}{indented(select)}{BREAK})")

    def _own(self, name: str) -> str:
        name = f"cs__{name}"
        while name in self._taken:
            name += "_"
        return name


def _select(columns: list[str], rows: str) -> str:
    return BREAK.join(["SELECT", indented(f",{BREAK}".join(columns)), f"FROM {rows}"])
