"""Columns of times, and lengths of time."""

import contextlib
import datetime as dt
import itertools
import math
import re
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep._core.imports import import_lazily
from costsweep._core.input.columns import (
    Array,
    as_column,
    as_numbers,
    as_series,
    check_finite,
    is_missing,
    missing_value,
)
from costsweep._core.messages import Message, Remedy, Row, as_term
from costsweep._core.scalars import as_float, is_number

Length: TypeAlias = dt.timedelta | float

FIRST_MONDAY = dt.timedelta(days=4)  # from the start of 1970
_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_OFFSET = re.compile(r"(?:Z|([+-])(\d\d):?(\d\d)?)$")
_LONGEST_OFFSET = len("+01:00")


class Times(NamedTuple):
    """A column of times, which may be dates, durations or plain numbers."""

    values: Array  # int64, float64, datetime64 or timedelta64. If they have a zone, they are in UTC
    clock: Array | None = None  # the same times on their own wall clock, if they have a zone

    @property
    def ticks(self) -> Array:
        """The times as plain numbers, in their own unit."""
        return self.values.view(np.int64) if self.values.dtype.kind in "mM" else self.values

    @property
    def kind(self) -> str:
        """What the column holds, in the words that messages use."""
        plain = {"M": "dates", "m": "durations"}.get(self.values.dtype.kind, "numbers")
        return plain if self.clock is None else "dates with a zone"

    def in_ticks(self, length: Length) -> float:
        """Convert a length to the unit of `ticks`. It must have passed `check_length`."""
        if not isinstance(length, dt.timedelta):
            return length
        tick = np.timedelta64(1, np.datetime_data(self.values.dtype)[0])  # type: ignore[call-overload]
        return float(
            length // dt.timedelta(microseconds=1) * 1000 / (tick // np.timedelta64(1, "ns"))
        )

    def check_length(self, length: Length, name: str, column: str) -> None:
        """Refuse a number as a length between dates, and a duration between numbers.

        Zero and infinity suit both. ``name`` is the length's keyword, and ``column`` names the
        times.
        """
        if (
            (self.kind == "numbers") == isinstance(length, dt.timedelta)
            and length not in (0, math.inf)
            and len(self.values)
        ):
            as_duration = Remedy("length of time", "a length of time")
            raise ValueError(
                Message(
                    "{column} holds {kind}, such as {first} at {row}, but {name} is {length}. "
                    "Give it as {wanted}.",
                    column=as_term(column),
                    kind=self.kind,
                    first=self.values[0],
                    row=Row(0),
                    name=as_term(name),
                    length=describe_length(length),
                    wanted="a number in the same unit" if self.kind == "numbers" else as_duration,
                )
            )

    def periods(self, length: Length) -> Array:
        """Return each row's period as a number. Dates are cut on their clock, from a Monday."""
        clock, size = (
            self.ticks if self.clock is None else self.clock.view(np.int64),
            self.in_ticks(length),
        )
        if self.values.dtype.kind == "M" and FIRST_MONDAY % length:  # type: ignore[operator]
            clock = clock - int(self.in_ticks(FIRST_MONDAY))
        if clock.dtype.kind == "i" and size % 1 == 0 and size < 2**63:
            return clock // int(size)
        return np.asarray(np.floor(clock / size) + 0.0)


def as_times(values: Any, name: str) -> Times:
    """Read a column of numbers, dates, durations or ISO 8601 text. None may be missing."""
    if times := zoned_times(values, name) or _parse_with_arrow(values):
        return times
    column = as_column(values, name)
    if column.dtype.kind in "OUT" and len(column) and not is_number(column[0]):
        return _from_objects(column, name)
    if column.dtype.kind in "mM":
        return Times(_in_fine_units(column, name))
    if column.dtype.kind == "b":
        raise TypeError(f"{name} must hold numbers or times, not booleans.")
    check_finite(numbers := as_numbers(column, name), name)
    return Times(
        numbers.astype(np.int64 if np.can_cast(numbers.dtype, np.int64) else np.float64, copy=False)
    )


def zoned_times(values: Any, name: str) -> Times | None:
    """Read a data frame library's column with its time zone, which NumPy would lose.

    Return None for any other column.
    """
    series = as_series(values)
    if series is None or not getattr(series.dtype, "time_zone", None):
        return None
    pair = (x.dt.replace_time_zone(None) for x in (series.dt.convert_time_zone("UTC"), series))
    return Times(*(_in_fine_units(x.to_numpy(), name) for x in pair))


def as_length(value: Any, name: str) -> Length:
    """Read a length of time, or a number that stands for one. It is from 0 to infinity."""
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] not in "YM":
        value = value.astype("m8[us]").item()
    if isinstance(value, dt.timedelta):
        length: Length = dt.timedelta(value.days, value.seconds, value.microseconds)
    elif is_number(value) and not isinstance(value, np.timedelta64):
        length = as_float(value, name)
    else:
        raise TypeError(
            f"{name} must be a length of time, such as timedelta(hours=6), or a number if the "
            f"times are numbers. It is a {type(value).__name__}."
        )
    if in_seconds(length) < 0:
        raise ValueError(
            Message(
                "{name} must not be negative, and is {length}.",
                name=as_term(name),
                length=describe_length(length),
            )
        )
    return length


def in_seconds(length: Length) -> float:
    """Return a duration in seconds, and a number as it is."""
    return length.total_seconds() if isinstance(length, dt.timedelta) else length


def describe_length(length: Length) -> str:
    """Describe a length in the largest unit that divides it, such as "6 hours"."""
    if not isinstance(length, dt.timedelta):
        return f"{length:,.10g}"
    seconds = length.total_seconds()
    unit = next((x for x, size in _UNITS.items() if seconds and seconds % size == 0), "second")
    count = seconds / _UNITS[unit]
    return f"{count:,.10g} {unit}{'s' * (count != 1)}"


def _in_fine_units(column: Array, name: str) -> Array:
    """Convert NumPy's times to microseconds, unless they are in s, ms, us or ns. Refuse NaT."""
    if (missing := np.isnat(column)).any():
        raise missing_value(name, int(np.argmax(missing)), "a missing time")
    unit, count = np.datetime_data(column.dtype)
    is_fine = unit in ("s", "ms", "us", "ns") and count == 1
    return column.astype(f"{column.dtype.kind}8[{unit if is_fine else 'us'}]", copy=False)


def _parse_with_arrow(values: Any) -> Times | None:
    """Parse a data frame library's ISO 8601 text without making an object for each row.

    Return None if Arrow is not in use or refuses any row. `_from_objects` then reads the column,
    and words any error.
    """
    if (series := as_series(values)) is None:
        return None
    narwhals = import_lazily("narwhals")
    arrow = narwhals.dependencies.get_pyarrow()
    if not arrow or series.dtype != narwhals.String or not len(series) or series.null_count():
        return None
    compute, texts = import_lazily("pyarrow.compute"), series.to_native()
    if not isinstance(texts, arrow.ChunkedArray):
        texts = arrow.chunked_array([series.to_arrow()])
    least, greatest = (x.as_py() for x in compute.min_max(texts).values())
    if least < "0001":  # Python has no year 0
        return None
    # Arrow takes more than six decimals only as nanoseconds, which span fewer years.
    units = ["us", "ns"] if least >= "1678" and greatest < "2262" else ["us"]
    for unit, zone in itertools.product(units, [None, "UTC"]):
        with contextlib.suppress(arrow.ArrowInvalid):
            texts[:1].cast(kind := arrow.timestamp(unit, zone))  # a whole column is slow to fail
            ticks = _join_chunks(texts.cast(kind).cast("int64").chunks)
            times = (ticks // 1000 if unit == "ns" else ticks).view("M8[us]")
            return Times(times, None if zone is None else times + _utc_offsets(texts))
    return None


def _utc_offsets(texts: Any) -> Array:
    """Return the offset from UTC that ends each of Arrow's valid ISO 8601 texts."""
    compute = import_lazily("pyarrow.compute")
    endings = compute.utf8_slice_codeunits(texts, -_LONGEST_OFFSET).dictionary_encode().chunks
    offsets = (_OFFSET.search(x).groups("0") for x in endings[-1].dictionary.to_pylist())  # type: ignore[union-attr]
    minutes = [int(sign + hours) * 60 + int(sign + rest) for sign, hours, rest in offsets]
    return np.asarray(np.array(minutes, "m8[m]")[_join_chunks([x.indices for x in endings])])


def _join_chunks(chunks: list[Any]) -> Array:
    """Join Arrow's arrays of integers. Their ``to_numpy`` would import pandas, which is slow."""
    return np.concatenate([np.from_dlpack(x) for x in chunks if len(x)])


def _from_objects(column: Array, name: str) -> Times:
    """Read datetimes, durations or text row by row. All must have a zone, or none."""
    items = [_as_time(x, name, row) for row, x in enumerate(column.tolist())]
    offsets = [x.utcoffset() if isinstance(x, dt.datetime) else None for x in items]
    kinds = [(isinstance(x, dt.timedelta), y is None) for x, y in zip(items, offsets, strict=True)]
    if (row := next((i for i, x in enumerate(kinds) if x != kinds[0]), None)) is not None:
        raise ValueError(
            Message(
                "{name} has {odd} at {row}, but {first} at {first_row}. Give every time a zone, or "
                "none.",
                name=as_term(name),
                odd=items[row],
                row=Row(row),
                first=items[0],
                first_row=Row(0),
            )
        )
    if offsets[0] is None:
        return Times(np.array(items, "m8[us]" if isinstance(items[0], dt.timedelta) else "M8[us]"))
    clock = np.array([x.replace(tzinfo=None) for x in items], "M8[us]")
    return Times(clock - np.array(offsets, "m8[us]"), clock)


def _as_time(value: Any, name: str, row: int) -> Any:
    if is_missing(value):
        raise missing_value(name, row, "a missing time")
    if isinstance(value, dt.date | dt.timedelta | np.datetime64):
        return value
    try:
        return dt.datetime.fromisoformat(value.replace("Z", "+00:00"))
    except (AttributeError, TypeError, ValueError):
        raise ValueError(
            Message(
                "{name} has {value!r} at {row}, which is not a time. Pass numbers, datetimes, or "
                "text such as '2024-03-01 09:30'.",
                name=as_term(name),
                value=value,
                row=Row(row),
            )
        ) from None
