"""Named time zones, and the conversion of whole columns to and from their wall clocks."""

import bisect
import datetime as dt
import functools
import zoneinfo
from typing import Any

import numpy as np

from costsweep._core.input.columns import Array
from costsweep._core.messages import Message

_DAY = 86_400
_DAYS_THAT_PYTHON_HAS = -719_160, 2_932_890  # counted from 1970
_START = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)


def as_zone(zone: Any) -> str:
    """Read the keyword ``zone``: a name from the IANA database, or a `zoneinfo.ZoneInfo`."""
    if not isinstance(zone, str | dt.tzinfo):
        raise TypeError(f"zone must be a name such as 'Europe/Berlin', not {zone!r}.")
    if (name := zone_name(zone)) is None:
        raise ValueError(
            Message(
                "`zone` is {zone!r}, which is no zone that this system knows. Give a name such as "
                "'Europe/Berlin' or 'UTC'. A fixed offset would miss the changes of the clocks.",
                zone=zone,
            )
        )
    return name


def zone_name(zone: str | dt.tzinfo | None) -> str | None:
    """Return a zone's name in the IANA database, or None if it is only an offset or is unknown."""
    name = str(zone)
    return name if name != "localtime" and _is_known(name) else None


def to_wall_clock(instants: Array, zone: str) -> Array:
    """Convert times in UTC to a zone's wall clock."""
    return np.asarray(instants + _offsets(instants, zone))


def from_wall_clock(clock: Array, zone: str) -> Array:
    """Convert a zone's wall clock to UTC. A time that the clock shows twice is the first."""
    day = np.timedelta64(_DAY, "s")
    before, after = _offsets(clock - day, zone), _offsets(clock + day, zone)
    near = np.flatnonzero(before != after)
    has_changed = _offsets(clock[near] - before[near], zone) != before[near]
    has_changed &= _offsets(clock[near] - after[near], zone) == after[near]
    before[near[has_changed]] = after[near[has_changed]]
    return np.asarray(clock - before)


def offset_at(second: int, zone: str) -> int:
    """Return a zone's offset at one time in UTC. Both are in seconds."""
    before, change, after = _offsets_on(second // _DAY, zone)
    return before if second < change else after


@functools.lru_cache(maxsize=64)
def _is_known(name: str) -> bool:
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def _offsets(instants: Array, zone: str) -> Array:
    """Return a zone's offset at each time in UTC. The database is asked only once for each day."""
    seconds = instants.astype("M8[s]").view(np.int64)
    if not len(seconds):
        return seconds.view("m8[s]")
    days = (seconds // _DAY).clip(*_DAYS_THAT_PYTHON_HAS)
    if np.ptp(days) < len(days):
        distinct, of_row = np.arange(days.min(), days.max() + 1), days - days.min()
    else:
        distinct, of_row = np.unique(days, return_inverse=True)
    before, change, after = np.array([_offsets_on(day, zone) for day in distinct.tolist()]).T
    offsets: Array = np.where(seconds < change[of_row], before[of_row], after[of_row])
    return offsets.view("m8[s]")


@functools.lru_cache(maxsize=1 << 14)
def _offsets_on(day: int, zone: str) -> tuple[int, int, int]:
    """Return the offset at a day's start in UTC, the time at which it changes, and the next one.

    All are in seconds, and the day is counted from 1970.
    """
    rules = zoneinfo.ZoneInfo(zone)

    def offset(second: int) -> int:
        local = (_START + dt.timedelta(seconds=second)).astimezone(rules)
        return int((local.utcoffset() or dt.timedelta()).total_seconds())

    start = day * _DAY
    before, after = offset(start), offset(start + _DAY)
    if before == after:
        return before, start, after
    return (
        before,
        start + bisect.bisect(range(_DAY), False, key=lambda x: offset(start + x) != before),
        after,
    )
