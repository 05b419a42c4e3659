"""Columns of times, and lengths of time."""

import contextlib
import datetime as dt
import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep._core.imports import import_lazily
from costsweep._core.input.columns import (
    Array,
    as_column,
    as_numbers,
    as_series,
    check_finite,
    column_names,
    is_missing,
    missing_value,
)
from costsweep._core.input.zones import from_wall_clock, offset_at, to_wall_clock, zone_name
from costsweep._core.messages import Message, Remedy, Row, as_term, renumbered
from costsweep._core.scalars import as_float, is_number

Length: TypeAlias = dt.timedelta | float

FIRST_MONDAY = dt.timedelta(days=4)  # from the start of 1970
_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_OFFSET = re.compile(r"(?:Z|([+-])(\d\d):?(\d\d)?)$")
_LONGEST_OFFSET = len("+01:00")
_FRACTION = re.compile(r"(?<=:\d\d)[.,](\d+)")
_YEARS_IN_NANOSECONDS = np.datetime64("1678"), np.datetime64("2262")
_YEARS_IN_DIGITS = range(1900, 2100)
_FIRST_DAY, _MICROSECOND = dt.date(1970, 1, 1).toordinal(), dt.timedelta(microseconds=1)
_SECOND, _MOST_TICKS = 10**9, 9 * 10**18  # nanoseconds, and nearly the most that int64 holds


class Times(NamedTuple):
    """A column of times, which may be dates, durations or plain numbers."""

    values: Array  # int64, float64, datetime64 or timedelta64. If they have a zone, they are in UTC
    clock: Array | None = None  # the same times on their own wall clock, if they have a zone
    zone: str | None = None  # that clock's name, unless it is only offsets

    @property
    def ticks(self) -> Array:
        """The times as plain numbers, in their own unit."""
        return self.values.view(np.int64) if self.values.dtype.kind in "mM" else self.values

    @property
    def kind(self) -> str:
        """What the column holds, in the words that messages use."""
        plain = {"M": "dates", "m": "durations"}.get(self.values.dtype.kind, "numbers")
        return plain if self.clock is None else "dates with a zone"

    @property
    def on_clock(self) -> Array:
        """The times as their wall clock shows them."""
        return self.values if self.clock is None else self.clock

    @property
    def is_utc(self) -> bool:
        """Whether the times have a zone or offsets, and all are written in UTC."""
        return self.clock is not None and bool((self.clock == self.values).all())

    @property
    def is_never_utc(self) -> bool:
        """Whether the times have a zone or offsets, and none is written in UTC."""
        return self.clock is not None and bool((self.clock != self.values).all())

    def in_zone(self, zone: str | None, name: str) -> "Times":
        """Return the times on a zone's wall clock. Those with no zone are taken to be on it."""
        if zone in (None, self.zone) or not len(self.values):
            return self
        assert zone is not None
        if self.values.dtype.kind != "M":
            raise ValueError(
                Message(
                    "{name} holds {kind}, which have no zone. Pass dates, or leave `zone` out.",
                    name=as_term(name),
                    kind=self.kind,
                )
            )
        if self.clock is None:
            return Times(from_wall_clock(self.values, zone), self.values, zone)
        return Times(self.values, to_wall_clock(self.values, zone), zone)

    def like(self, other: "Times") -> "Times":
        """Read numbers such as 20240131 as dates, if the other times are dates."""
        values = self.values
        if other.values.dtype.kind == "M" and values.dtype.kind == "f" and not (values % 1).any():
            values = values.astype(np.int64)  # as they were, before a gap made them floats
        dates = _dates_in_digits(values) if other.values.dtype.kind == "M" else None
        return self if dates is None else Times(dates)

    def suited_to(self, lengths: Iterable[Length | None], name: str) -> "Times":
        """Read whole numbers such as 20240131 as dates, if the lengths or the numbers show that.

        Such numbers jump by 70 from one day to the next, so no length can be taken along them.
        """
        if (dates := _dates_in_digits(self.values)) is None:
            return self
        stated = [x for x in lengths if x is not None and in_seconds(x) not in (0, math.inf)]
        if any(isinstance(x, dt.timedelta) for x in stated):
            return Times(dates)
        months = dates.astype("M8[M]")
        if months.min() == months.max() or len(np.unique(dates)) < 3:
            return self
        if not stated:
            return Times(dates)
        raise ValueError(
            Message(
                "{name} holds dates that are written as numbers, such as {first}, which jump at "
                "each month's end. Give each length as {length}.",
                name=as_term(name),
                first=self.values[0],
                length=Remedy("length of time", "a length of time"),
            )
        )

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
            remedy = Remedy("length of time", "Give it as a length of time.")
            if self.kind == "numbers":
                remedy = Remedy("length as a number", "Give it as a number in the same unit.")
            raise ValueError(
                Message(
                    "{column} holds {kind}, such as {first} at {row}, but {name} is {length}. "
                    "{remedy}",
                    column=as_term(column),
                    kind=self.kind,
                    first=self.values[0],
                    row=Row(0),
                    name=as_term(name),
                    length=describe_length(length),
                    remedy=remedy,
                )
            )

    def periods(self, length: Length) -> Array:
        """Return each row's period as a number. Dates are cut on their clock, from a Monday."""
        return np.asarray(self.cutter(length)(Times(self.on_clock).ticks))

    def cutter(self, length: Length) -> Callable[[Any], Any]:
        """Return a function from the ticks on the wall clock, one or many, to their periods."""
        size, start = self.in_ticks(length), 0
        if self.values.dtype.kind == "M" and FIRST_MONDAY % length:  # type: ignore[operator]
            start = int(self.in_ticks(FIRST_MONDAY))
        if self.ticks.dtype.kind == "i" and size % 1 == 0 and size < 2**63:
            whole = int(size)
            return lambda clock: (clock - start if start else clock) // whole
        return lambda clock: np.floor((clock - start) / size) + 0.0


def days_covered(times: Times) -> float | None:
    """Return the days from the first date to the last, and one usual gap more.

    Return None if the times are not dates, or are all the same.
    """
    if times.values.dtype.kind != "M" or len(distinct := np.unique(times.values)) < 2:
        return None
    gaps = np.diff(distinct) / np.timedelta64(1, "D")
    return float(gaps.sum() + np.median(gaps))


def as_times(values: Any, name: str) -> Times:
    """Read a column of numbers, dates, durations or ISO 8601 text. None may be missing."""
    values = unwrapped(values)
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
    instants, clock = (_in_fine_units(_without_library(x), name) for x in pair)
    return Times(instants, clock, zone_name(series.dtype.time_zone))


def unwrapped(values: Any) -> Any:
    """Take a column out of a frame that has no other, or out of Arrow's dictionary of times.

    NumPy would lose the zone of either.
    """
    if len(names := column_names(values) or []) == 1 and not isinstance(values, Mapping):
        values = values[names[0]]
    kind = getattr(getattr(values, "type", None), "value_type", None)
    return values.cast(kind) if getattr(kind, "tz", None) else values


def _without_library(series: Any) -> Array:
    """Convert a narwhals series of times with no zone to NumPy."""
    if not series.implementation.is_pyarrow() or series.null_count() or not len(series):
        return np.asarray(series.to_numpy())
    ticks = _join_chunks(series.to_native().cast("int64").chunks)
    return ticks.view(f"M8[{series.dtype.time_unit}]")


def _dates_in_digits(values: Array) -> Array | None:
    """Read whole numbers as YYYYMMDD, with perhaps hhmm or hhmmss. Return None unless all are."""
    if values.dtype.kind != "i" or not len(values):
        return None
    digits = str(values[0])
    if len(digits) not in (8, 12, 14) or int(digits[:4]) not in _YEARS_IN_DIGITS:
        return None
    rest, parts = values * 10 ** (14 - len(digits)), []
    for least, most in ((0, 59), (0, 59), (0, 23), (1, 31), (1, 12)):
        rest, part = np.divmod(rest, 100)
        if part.min() < least or part.max() > most:
            return None
        parts.append(part)
    second, minute, hour, day, month = parts
    months = ((rest - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    in_range = int(rest.min()) in _YEARS_IN_DIGITS and int(rest.max()) in _YEARS_IN_DIGITS
    if not in_range or (days.astype("M8[M]") != months).any():
        return None
    return np.asarray(days.astype("M8[s]") + (hour * 3600 + minute * 60 + second))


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


def describe_length(length: Length, *, roughly: bool = False) -> str:
    """Describe a length in the largest unit that divides it, such as "6 hours".

    If ``roughly``, it may be to three digits, in the largest unit of which it has two.
    """
    if not isinstance(length, dt.timedelta):
        return f"{length:,.10g}"
    seconds = length.total_seconds()
    unit = next((x for x, size in _UNITS.items() if seconds and seconds % size == 0), "second")
    count = seconds / _UNITS[unit]
    if roughly and abs(count) >= 120:
        unit = next(x for x, size in _UNITS.items() if abs(seconds) >= 2 * size)
        count = float(f"{seconds / _UNITS[unit]:.3g}")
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
            times = ticks.view(f"M8[{unit}]")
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
    items, nanoseconds = zip(
        *(_as_time(x, name, row) for row, x in enumerate(column.tolist())), strict=True
    )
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
    is_zoned, kind = offsets[0] is not None, "m" if isinstance(items[0], dt.timedelta) else "M"
    clock = np.array([x.replace(tzinfo=None) for x in items] if is_zoned else items, f"{kind}8[us]")
    first, last = _YEARS_IN_NANOSECONDS
    if any(nanoseconds) and (kind == "m" or first <= clock.min() <= clock.max() < last):
        clock = clock + np.array(nanoseconds, "m8[ns]")
    if not is_zoned:
        return Times(clock)
    zones = set(map(str, (x.tzinfo for x in items)))
    # Text that ends in Z has only an offset, though Python calls its zone UTC.
    is_named = len(zones) == 1 and not isinstance(column[0], str)
    zone = zone_name(zones.pop()) if is_named else None
    return Times(clock - np.array(offsets, "m8[us]"), clock, zone)


def _as_time(value: Any, name: str, row: int) -> tuple[Any, int]:
    """Return a time to the microsecond, and the nanoseconds that are left over."""
    if is_missing(value):
        raise missing_value(name, row, "a missing time")
    if isinstance(value, np.datetime64):
        return (whole := value.astype("M8[us]")), int((value - whole) // np.timedelta64(1, "ns"))
    if isinstance(value, dt.date | dt.timedelta):  # of which pandas' have nanoseconds
        return value, getattr(value, "nanosecond", getattr(value, "nanoseconds", 0))
    try:
        digits = (fraction[1] if (fraction := _FRACTION.search(value)) else "").ljust(9, "0")
        text = _FRACTION.sub(f".{digits[:6]}", value).replace("Z", "+00:00")
        return dt.datetime.fromisoformat(text), int(digits[6:9])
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


def as_moment(value: Any, zone: str | None) -> tuple[str, float, float] | None:
    """Read one time quickly, as its `Times.kind`, its instant, and its reading on the wall clock.

    Dates are in nanoseconds. Return None if the value is of an unusual type, or needs an error.
    """
    kind, extra = type(value), 0
    if kind is int or (isinstance(value, np.signedinteger) and kind is not np.timedelta64):
        return ("numbers", int(value), int(value)) if abs(int(value)) < _MOST_TICKS else None
    if isinstance(value, float):
        return ("numbers", float(value), float(value)) if math.isfinite(value) else None
    if kind is str or kind is np.datetime64:
        try:
            value, extra = _as_time(value, "", 0)
        except ValueError:
            return None
        value = value.item() if kind is np.datetime64 else value
    if not isinstance(value, dt.datetime) or value != value:
        return None
    # This reads only the fields that pandas' times share with Python's, since its own are slow.
    days = dt.date.toordinal(value) - _FIRST_DAY
    seconds = days * 86_400 + value.hour * 3600 + value.minute * 60 + value.second
    clock = seconds * _SECOND + value.microsecond * 1000 + getattr(value, "nanosecond", extra)
    if abs(clock) > _MOST_TICKS:
        return None
    if (offset := value.utcoffset()) is not None:
        instant = clock - offset // _MICROSECOND * 1000
        clock = clock if zone is None else instant + offset_at(instant // _SECOND, zone) * _SECOND
        return "dates with a zone", instant, clock
    if zone is None:
        return "dates", clock, clock
    before, after = offset_at(seconds - 86_400, zone), offset_at(seconds + 86_400, zone)
    return ("dates with a zone", clock - before * _SECOND, clock) if before == after else None


def times_at(values: Any, rows: Array, name: str) -> tuple[Times, Array]:
    """Read some rows of a column of times that may have gaps.

    Return the times that are there, and a mask of the rows that have one.
    """
    series = as_series(values := unwrapped(values))
    some: Any = as_column(values, name)[rows] if series is None else series[rows]
    if series is not None:
        is_there = ~np.asarray(some.is_null().to_numpy(), np.bool_)
        if series.dtype.is_float():
            is_there &= ~np.isnan(some.to_numpy().astype(float))
        elif series.dtype == import_lazily("narwhals").String:
            is_there &= np.asarray((some.fill_null("") != "").to_numpy(), np.bool_)
        some = some[np.flatnonzero(is_there)].to_native()
    else:
        if some.dtype.kind in "OUT":
            is_there = np.array([not (is_missing(x) or x == "") for x in some.tolist()], np.bool_)
        else:
            is_there = some == some
        some = some[is_there]
    if not is_there.any():
        return Times(np.empty(0)), is_there
    try:
        return as_times(some, name), is_there
    except ValueError as error:
        raise renumbered(error, rows[is_there]) from None


def check_comparable(times: Times, name: str, other: Times, other_name: str) -> None:
    """Refuse two columns of times that cannot be set against each other."""
    if times.kind != other.kind and len(times.values) and len(other.values):
        are_dates = times.values.dtype.kind == other.values.dtype.kind == "M"
        raise ValueError(
            Message(
                "{name} holds {kind}, but {other_name} holds {other_kind}. Write both alike{zone}.",
                name=as_term(name),
                kind=times.kind,
                other_name=as_term(other_name),
                other_kind=other.kind,
                zone=Message(", or name the `zone` of those that have none") if are_dates else "",
            )
        )


def time_between(first: Array, second: Array, length: Length) -> Array:
    """Return the time from some times to others, to compare with a length.

    Decimals are rounded, so as in the kernel, a gap that is within rounding of the length is it.
    """
    gaps = np.asarray(second - first)
    if gaps.dtype.kind != "f" or not isinstance(length, float) or length == math.inf:
        return gaps
    rounding = 2 * np.finfo(float).eps * np.maximum(abs(first), abs(second)) * (gaps != 0)
    return np.where(
        abs(abs(gaps) - length) <= rounding + length * 1e-12, np.copysign(length, gaps), gaps
    )
