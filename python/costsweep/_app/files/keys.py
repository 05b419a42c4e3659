"""Columns of keys, which are ids, names or times, read alike however files spell them."""

import contextlib
import datetime as dt
import functools
import re
import zoneinfo
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, quoted, tell
from costsweep._app.files import Array, reading_threads
from costsweep._app.files.arrow import (
    arrow,
    dense_ranks,
    dictionary_encode,
    ordered_categorical,
    to_numpy,
    with_zone,
)
from costsweep._app.files.names import folded
from costsweep._app.files.table import Role

_DAY_AND_CLOCK = r"^\s*(?P<day>.*?)(?:(?:,?[ T_]+|:)(?P<clock>\d\d?(?::\d\d|\.\d\d\.).*?))?\s*$"
_WITH_NAMED_ZONE = r"^(?P<time>.*\d[:.]\d\d.*?)[ \[](?P<zone>[A-Z][A-Za-z]+/[\w/+-]+)\]?\s*$"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# A year of two digits is the last of three, except with dashes, where it may as well be the first.
_DAY = re.compile(
    rf"[\d\W]*{_MONTH}[\d\W]*|\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|\d\d?([./])\d\d?\1\d\d|"
    r"\d{4}[-./] ?\d\d?[-./] ?\d\d?|\d\d?[-./] ?\d\d?[-./] ?\d{4}",
    re.IGNORECASE,
)
_CLOCK = re.compile(
    r"(\d\d?)(:[0-5]\d)(:[0-5]\d)?(?:[.,](\d{1,9}?)0*)?\s?([AP]M)?\s?(Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?)?"
)
_OFFSET = re.compile(r"(?:Z|[+-]\d\d:?(?:\d\d)?)$")
_WITH_NAMES = "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %Y", "%Y %b"
_FORMATS = "%Y %m %d", "%Y %m", "%m %Y", *_WITH_NAMES, *(x.replace("b", "B") for x in _WITH_NAMES)
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y")}
_TRIED_FIRST = 4096  # rows, since Arrow is slow to fail on a whole column

# A comma before three digits may separate thousands.
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*|,(?!\d{3}$)\d+)?|\.\d+)(e[-+]?\d{1,3})?")
_ISO = re.compile(r"^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d)?:?(\d\d)?$")
BLANK_NAME = "(blank)"
_BLANK, _NUMBERS, _TIMES, _TEXT = range(4)  # in the order of their groups


class KeyColumn:
    """A column of keys as Arrow's text, to be read as a column that the library accepts.

    ``order`` is the value of ``--dates``, ``place`` says where a text is first found, and
    ``categories`` are those of an ordered categorical. ``zone`` is that of the files' own type.
    """

    def __init__(
        self,
        texts: Any,
        order: str | None,
        place: Callable[[str], str],
        categories: Sequence[str],
        zone: str | None,
    ) -> None:
        self._texts, self._place, self._categories, self._zone = texts, place, categories, zone
        self._parser = _TimeParser(order, place)

    def read(self, role: Role) -> Any:
        """Return ids as integers, names as an ordered dictionary array, or times.

        Times are numbers, timedelta64 or datetime64, or Arrow's if they have offsets. Only for
        `Role.LOCAL_TIME` are the offsets themselves sure to be kept.
        """
        if role in (Role.ID, Role.PARTNER):
            return self._ids(in_order=role is Role.ID)
        if role is Role.ONSET:
            return self._onsets()
        is_time = role in (Role.TIME, Role.LOCAL_TIME)
        column = self._times(local=role is Role.LOCAL_TIME) if is_time else self._names()
        if self._parser.doubt and is_time:
            raise UserError(self._parser.doubt)
        if self._parser.doubt and role is Role.GROUP:
            tell("note", f"{self._parser.doubt} It changes only the order of the groups.")
        return column

    def _ids(self, in_order: bool) -> Array:
        """Return each row's id as a number, or -1 if blank. Zeros, case and every digit count."""
        compute, texts = arrow("compute"), self._texts.drop_null()
        codes = np.full(len(self._texts), -1)
        filled = to_numpy(self._texts.is_valid())
        if (
            len(texts)
            and _may_be_time(texts[0].as_py())
            and (times := self._parser.parse_all(texts))
        ):
            codes[filled] = dense_ranks(times.values)
            return codes
        if compute.all(compute.ascii_is_alnum(texts)).as_py() is False:
            texts = compute.utf8_normalize(compute.utf8_trim_whitespace(texts), "NFC")
            texts = compute.replace_substring_regex(
                texts, r"^(-?\d+)[.,]0{1,2}$|^(-?\d+)\.0+$", r"\1\2"
            )
            is_short = compute.match_substring_regex(texts, r"(?i)^\d(\.\d+)?e\+(0?\d|1[0-4])$")
            whole = compute.if_else(is_short, texts, "0").cast("double").cast("int64", safe=False)
            texts = compute.if_else(is_short, whole.cast("string"), texts)  # R writes 1e+05
        distinct, of_row = dictionary_encode(texts)
        if in_order:  # as the library would number them, so that a seed draws the same ones
            digits = compute.all(compute.ascii_is_decimal(distinct)).as_py()
            widest = compute.max(compute.binary_length(distinct)).as_py() if digits else 0
            ranks = compute.rank(compute.ascii_lpad(distinct, widest), tiebreaker="first")
            of_row = to_numpy(ranks).astype(np.int64)[of_row] - 1
        codes[filled] = of_row
        return codes

    def _names(self) -> Any:
        """Group the rows by what their texts mean, and name each by its commonest spelling."""
        distinct, of_row = dictionary_encode(self._texts.fill_null(""))
        spellings = [x.strip() for x in distinct.to_pylist()]
        meanings = self._meanings(distinct, spellings)
        names: dict[Any, str] = {}
        for _, text, meaning in sorted(zip(-np.bincount(of_row), spellings, meanings, strict=True)):
            names.setdefault(meaning, text or BLANK_NAME)
        places = {folded(x): i for i, x in enumerate(self._categories)}
        order = sorted(
            names,
            key=lambda x: (
                places.get(folded(names[x]), -1),
                x[0],
                names[x] if x[0] == _TEXT else x[1],
            ),
        )
        number = {meaning: i for i, meaning in enumerate(order)}
        codes = np.array([number[x] for x in meanings], np.int64)[of_row]
        return ordered_categorical(codes, _tidy_times([names[x] for x in order]))

    def _meanings(self, distinct: Any, spellings: list[str]) -> list[tuple[int, Any]]:
        """Return each spelling's kind and value: a blank, a number, a time or folded text."""
        meanings: list[tuple[int, Any]] = [(_TEXT if x else _BLANK, folded(x)) for x in spellings]
        times, is_time = self._parser.parse_some(distinct)
        ticks = times.values.view(np.int64).tolist() if times else ()
        for i, tick in zip(np.flatnonzero(is_time), ticks, strict=True):
            meanings[i] = _TIMES, tick
        texts = {i: x for i, (kind, x) in enumerate(meanings) if kind == _TEXT}
        if not texts or not all(map(_NUMBER.fullmatch, texts.values())):
            return meanings
        if times:
            number, time = spellings[next(iter(texts))], spellings[np.argmax(is_time)]
            raise UserError(
                f"{self._place(number)}: {quoted(number)} is a number, but {quoted(time)} is a "
                "time. Write them all as times, such as 2024-03-01."
            )
        numbers = {i: Decimal(x.replace(",", ".")) for i, x in texts.items()}
        # One file writes a number one way, so its 2024.1 and 2024.10 are two months.
        seen = {
            (x, self._place(spellings[i]).rsplit(", ", 2)[0])
            for i, x in _respelled_fractions(numbers).items()
        }
        if len(seen) == len(_respelled_fractions(numbers)):
            meanings = [
                (_NUMBERS, numbers[i]) if i in numbers else x for i, x in enumerate(meanings)
            ]
        return meanings

    def _onsets(self) -> Any:
        """Return times in Arrow, with a null for each blank."""
        is_filled = to_numpy(self._texts.is_valid())
        self._texts = self._texts.drop_null()
        times = self.read(Role.TIME)
        times = arrow().array(times) if isinstance(times, np.ndarray) else times
        return times.take(arrow().array(is_filled.cumsum() - 1, mask=~is_filled))

    def _times(self, local: bool) -> Any:
        compute, texts = arrow("compute"), self._texts
        first = texts[0].as_py() if len(texts) else "0"
        unit = re.fullmatch(r"-?\d+ ([mun]?s)", first)  # a duration, as it is written here
        if unit or _NUMBER.fullmatch(first.strip().lower()):
            return self._numbers(unit and unit[1])
        if times := self._parser.parse_all(texts):
            if times.zoned_texts is None:
                return times.values
            if self._zone or not local:
                return with_zone(times.values, self._zone or "+00:00")
            return times.local()
        distinct = compute.unique(texts)
        odd = distinct[np.argmin(self._parser.parse_some(distinct)[1])].as_py()
        raise UserError(
            f"{self._place(odd)}: {quoted(odd)} is not a time. Write it as 2024-03-01 09:30, or "
            "make every time a number."
        )

    def _numbers(self, unit: Any) -> Array:
        """Read times that are numbers, or durations in this unit."""
        with contextlib.suppress(arrow().ArrowInvalid):
            self._texts[:_TRIED_FIRST].cast("int64")
            return np.asarray(to_numpy(self._texts.cast("int64")))
        distinct, of_row = dictionary_encode(self._texts)
        texts = [x.strip().lower().removesuffix(f" {unit}") for x in distinct.to_pylist()]
        if (odd := next((x for x in texts if not _NUMBER.fullmatch(x)), None)) is not None:
            odd = distinct[texts.index(odd)].as_py()
            raise UserError(
                f"{self._place(odd)}: {quoted(odd)} is not a number, as other times are."
            )
        plain = np.array([x.replace(",", ".") for x in texts])
        return np.asarray(
            (plain.astype(np.int64).astype(f"m8[{unit}]") if unit else plain.astype(float))[of_row]
        )


class _Moments(NamedTuple):
    """Times that were parsed from text."""

    values: Array  # datetime64, in UTC if they have offsets
    zoned_texts: Any  # the same as ISO 8601 in Arrow if they have offsets, and otherwise None
    text_of_row: Array | None = None  # each row's index, if those are only the distinct texts

    def take(self, rows: Array) -> "_Moments":
        return _Moments(self.values[rows], self.zoned_texts, rows)

    def local(self) -> Any:
        """Return a column from which the library gets both the wall clock and the time elapsed.

        The times must have offsets. Only text can hold several.
        """
        compute, texts, rows = arrow("compute"), self.zoned_texts, self.text_of_row
        first = texts[0 if rows is None else rows[0]].as_py()
        clock = _OFFSET.sub("", first)
        if compute.all(compute.ends_with(texts, first.removeprefix(clock))).as_py():
            east = (np.array(clock, self.values.dtype) - self.values[0]) // np.timedelta64(1, "m")
            hours, minutes = divmod(abs(int(east)), 60)
            return with_zone(self.values, f"{'-' if east < 0 else '+'}{hours:02}:{minutes:02}")
        return texts if rows is None else texts.cast("large_string").take(rows)


class _TimeParser:
    """Parses dates and times in the forms that people and programs write.

    ``order`` is the value of ``--dates``, and ``place`` says where a text is first found.
    """

    def __init__(self, order: str | None, place: Callable[[str], str]) -> None:
        self._order, self._place = order, place
        self.doubt: str | None = None  # what to say if the day or the month could be first

    def parse_all(self, texts: Any) -> _Moments | None:
        """Parse a column of times. Return None unless every text is one."""
        if moments := _from_iso(texts):
            return moments
        distinct, of_row = dictionary_encode(texts)
        moments, is_time = self.parse_some(distinct)
        return moments.take(of_row) if moments and is_time.all() else None

    def parse_some(self, texts: Any) -> tuple[_Moments | None, Any]:
        """Parse those of the texts that are times, and return a mask of them too."""
        compute = arrow("compute")
        named = compute.extract_regex(texts, _WITH_NAMED_ZONE).flatten()
        parts = compute.extract_regex(compute.coalesce(named[0], texts), f"(?s){_DAY_AND_CLOCK}")
        (days, of_day), (clocks, of_clock) = map(dictionary_encode, parts.flatten())
        iso_days = self._days(days.to_pylist(), lambda i: texts[np.argmax(of_day == i)].as_py())
        halves = (iso_days, of_day), (list(map(_iso_clock, clocks.to_pylist())), of_clock)
        iso = compute.binary_join_element_wise(
            *(arrow().array(x, "string").take(rows) for x, rows in halves), " "
        )
        for zone in compute.unique(named[1]).drop_null().to_pylist():
            is_in_zone = compute.equal(named[1], zone).fill_null(False)
            iso = compute.if_else(
                is_in_zone, self._in_zone(compute.if_else(is_in_zone, iso, None), zone), iso
            )
        is_time = to_numpy(iso.is_valid())
        if not is_time.any() or (moments := _from_iso(iso.drop_null())):
            return (moments if is_time.any() else None), is_time
        has_zone = compute.match_substring_regex(iso, r":.*[Z+-]")
        zoned, other = (texts[compute.index(has_zone, x).as_py()].as_py() for x in (True, False))
        raise UserError(
            f"{self._place(other)}: {quoted(other)} has no time zone, but {quoted(zoned)} has. "
            "Give every time a zone, or none."
        )

    def _in_zone(self, iso: Any, zone: str) -> Any:
        """Give ISO times the offsets that they have in a named zone."""
        compute = arrow("compute")
        if zone not in zoneinfo.available_timezones():
            return arrow().nulls(len(iso), "string")
        # An offset may stand beside the name, and then says it all.
        has_offset = compute.match_substring_regex(iso, r":.*[Z+-]")
        try:
            clocks = compute.if_else(has_offset, None, iso).cast(arrow().timestamp("ns"))
            offsets = compute.strftime(compute.assume_timezone(clocks, zone), "%z")
        except arrow().ArrowInvalid as error:
            raise UserError(
                f"A time in {zone} is skipped or repeated as the clocks change. Write the times "
                f"with their offsets. {str(error).splitlines()[0]}"
            ) from None
        return compute.binary_join_element_wise(iso, offsets.fill_null(""), "")

    def _days(self, days: Sequence[str], example: Callable[[int], str]) -> list[str | None]:
        """Rewrite dates as ISO 8601, in the one order of day and month that suits them all.

        Any other text becomes None. ``example`` gives a whole text that has a day, for messages.
        """
        plain = [_iso_day(x, _FORMATS) for x in days]
        readings = {
            order: [iso or _iso_day(x, formats) for x, iso in zip(days, plain, strict=True)]
            for order, formats in _ORDERS.items()
        }
        pairs = list(zip(*readings.values(), strict=True))
        only = {
            order: next(
                (example(i) for i, x in enumerate(pairs) if x[side] and not x[1 - side]), None
            )
            for side, order in enumerate(_ORDERS)
        }
        order = self._order or ("mdy" if only["mdy"] and not only["dmy"] else "dmy")
        if odd := only["dmy" if order == "mdy" else "mdy"]:
            reason = f"{quoted(only[order])}" if self._order is None else f"--dates {order}"
            raise UserError(
                f"{self._place(odd)}: {quoted(odd)} and {reason} have the day and the month in "
                "different orders. Write every date as 2024-03-01."
            )
        doubtful = next((example(i) for i, (a, b) in enumerate(pairs) if a != b), None)
        if doubtful and not (self._order or only[order]):
            self.doubt = (
                f"{self._place(doubtful)}: {quoted(doubtful)} could have the day or the month "
                "first. Say which, with --dates dmy or --dates mdy."
            )
            if any(plain):
                raise UserError(self.doubt)
        return readings[order]


def _may_be_time(text: str) -> bool:
    return bool((parts := re.match(_DAY_AND_CLOCK, text)) and _DAY.fullmatch(parts["day"]))


def _iso_day(text: str, formats: Sequence[str]) -> str | None:
    """Rewrite a date as ISO 8601 by the first format that fits, or return None."""
    words = " ".join(re.findall(r"\d+|[a-z]+", text.lower())) if _DAY.fullmatch(text) else ""
    for form in formats if words else ():
        with contextlib.suppress(ValueError):
            return dt.datetime.strptime(words, form).date().isoformat()
    return None


def _iso_clock(text: str) -> str | None:
    """Rewrite a time of day as ISO 8601, or return None. Empty text is midnight."""
    text = re.sub(r"^(\d\d?)\.(\d\d)\.", r"\1:\2:", text)  # as Oracle writes it
    if not (match := _CLOCK.fullmatch(text.upper() or "0:00")):
        return None
    hour, minute, second, fraction, half, utc, offset = match.groups("")
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    if hours > 23 or (half == "AM" and int(hour) > 12) or (fraction and not second):
        return None
    return f"{hours:02}{minute}{second or ':00'}.{fraction or 0}{offset or 'Z' * bool(utc)}"


def _from_iso(texts: Any) -> _Moments | None:
    """Parse ISO 8601 text with Arrow. Return None unless all of it is in one such form."""
    chunks = getattr(texts, "chunks", [texts])
    for unit, zone in (("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC")):
        parse = functools.partial(_parse_iso, kind=arrow().timestamp(unit, zone))
        with contextlib.suppress(arrow().ArrowInvalid):
            parse(texts[:_TRIED_FIRST])
            with ThreadPoolExecutor(reading_threads()) as threads:
                values = np.concatenate(list(threads.map(parse, chunks)))
            return _Moments(values, texts if zone else None)
    return None


def _parse_iso(texts: Any, kind: Any) -> Any:
    return to_numpy(texts.cast(kind).cast("int64")).view(f"M8[{kind.unit}]")


def _respelled_fractions(numbers: dict[int, Decimal]) -> dict[int, Decimal]:
    """Return the fractions that have several spellings."""
    counts = Counter(numbers.values())
    return {i: x for i, x in numbers.items() if counts[x] > 1 and x != x.to_integral()}


def _tidy_times(names: list[str]) -> list[str]:
    """Write the names that are ISO times alike, without the zeros that their format added."""

    def tidy(time: re.Match[str]) -> str:
        day, clock, fraction, hours, minutes = time.groups("")
        zone = hours and f"{hours.replace('Z', '+00')}:{minutes or '00'}"
        return f"{day} {clock}{fraction.rstrip('0').rstrip('.')}{zone}"

    names = [_ISO.sub(tidy, x) for x in names]
    days = [x.removesuffix(" 00:00:00") for x in names]
    return names if any(":" in x for x in days) else days
