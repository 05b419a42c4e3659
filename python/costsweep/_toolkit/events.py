"""Labels for the rows of episodes, from a table of when their events began."""

from __future__ import annotations

import datetime as dt
import math
import zoneinfo
from dataclasses import dataclass
from typing import Any

import numpy as np

from costsweep._core.engine import Groups, as_groups, match_groups
from costsweep._core.errors import warn
from costsweep._core.input.columns import Alignment, Array, pandas_index
from costsweep._core.input.times import (
    Length,
    Times,
    as_length,
    as_times,
    check_comparable,
    describe_length,
    in_seconds,
    time_between,
)
from costsweep._core.input.zones import as_zone
from costsweep._core.measures.result import Result
from costsweep._core.messages import Column, Message
from costsweep._core.nouns import NOUNS
from costsweep._core.spec.costs import look_up_column


@dataclass(frozen=True, eq=False, repr=False)
class EventLabels(Result):
    """The result of `event_labels`. Each array has a value for each row.

    Attributes
    ----------
    label : ndarray of bool
        Whether the row is in the window before its episode's first event.
    onset : ndarray
        The time of that event, or a missing value if the episode has none. If the rows' times have
        a zone, these are Python's datetimes, which keep one.
    keep : ndarray of bool
        False from the window's end on, where an alert is neither a catch nor a false alarm.
    events : int
        How many episodes have an event.
    uncatchable : int
        How many of those have no row in their window, and so are in no figure of recall.
    """

    label: Array
    onset: Array
    keep: Array
    events: int
    uncatchable: int
    _without_rows: int  # how many of the uncatchable have no rows at all
    _window: tuple[Length, Length]

    def to_dict(self) -> dict[str, Any]:
        """Return the members as strict JSON values. Dates are ISO 8601 text."""
        onset = self.onset
        if onset.dtype.kind == "M":
            onset = np.where(np.isnat(onset), None, np.datetime_as_string(onset))  # type: ignore[call-overload]
        elif onset.dtype == object:
            onset = np.array([x and x.isoformat() for x in onset], object)
        return super().to_dict() | ({"onset": onset.tolist()} if onset.dtype == object else {})

    def __repr__(self) -> str:
        return (
            f"<EventLabels: {np.count_nonzero(self.label):,} of {len(self.label):,} rows are "
            f"positive, and {np.count_nonzero(~self.keep):,} come too late to keep; "
            f"{self.uncatchable:,} of {self.events:,} events have no row in their window>"
        )


def event_labels(
    rows: Any,
    events: Any,
    *,
    episode: str,
    time: str,
    event_time: str,
    window: Length | tuple[Length, Length],
    zone: str | None = None,
) -> EventLabels:
    """Label the rows that come shortly before their episode's first event.

    An alert on such a row is a catch. Drop the rows that are not to be kept, and name the onsets as
    the scenario's ``onset``. It warns of any events that no row could catch.

    Parameters
    ----------
    rows : mapping or data frame
        The scored rows, with the columns ``episode`` and ``time``.
    events : mapping or data frame
        A row for each event, with the columns ``episode`` and ``event_time``. An episode may have
        several events, or none.
    episode, time, event_time : str
        The names of those columns.
    window : timedelta, float or a pair of them
        How long before the event a row is positive. In a pair, the second is the least warning that
        is of use, so ``(12, 1)`` runs from 12 units before the event until 1 before it.
    zone : str, optional
        The time zone of any times that have none.

    Returns
    -------
    EventLabels
        The labels, the onsets, and the rows to keep.

    Examples
    --------
    >>> rows = {"stay": ["A", "A", "A", "A", "B"], "hour": [0, 4, 8, 12, 0]}
    >>> events = {"stay": ["A"], "began": [10]}
    >>> names = {"episode": "stay", "time": "hour", "event_time": "began"}
    >>> labels = event_labels(rows, events, window=6, **names)
    >>> labels.label.tolist(), labels.keep.tolist()
    ([False, True, True, False, False], [True, True, True, False, True])
    """
    longest, least = _read_window(window)
    zone = None if zone is None else as_zone(zone)
    episodes, written = _read_table(rows, "rows", episode, time)
    of_event, written_events = _read_table(events, "events", episode, event_time)
    name, event_name = Column("rows", time), Column("events", event_time)
    written = written.suited_to([longest], name)
    written.check_length(longest, "window", name)
    times = written.in_zone(zone, name)
    written_events = written_events.like(written)
    event_times = written_events.in_zone(zone, event_name)
    check_comparable(event_times, event_name, times, name)

    # Where times of different units meet, NumPy converts both to the finer.
    values = event_times.values if len(event_times.values) else times.values[:0]
    order = np.argsort(values, kind="stable")
    first_events = order[np.unique(of_event.of_row[order], return_index=True)[1]]
    firsts = Groups(of_event.names, np.arange(len(first_events)))
    matched = match_groups(firsts, episodes, episode, ("events", "rows"))
    event_of_episode = np.full(len(episodes.names), -1)
    event_of_episode[matched[matched >= 0]] = first_events[matched >= 0]
    event = event_of_episode[episodes.of_row]

    places = np.flatnonzero(event >= 0)
    label, keep = np.zeros(len(event), np.bool_), np.ones(len(event), np.bool_)
    if len(places):
        pairs = times.values[places], values[event[places]]
        keep[places] = time_between(*pairs, least) > _for_numpy(least, times)
        label[places] = keep[places] & (time_between(*pairs, longest) <= _for_numpy(longest, times))
    catchable = len(np.unique(episodes.of_row[label]))
    onset = _onsets_as_written(event_times._replace(values=values), written, event)
    counts = len(first_events), len(first_events) - catchable, int(np.count_nonzero(matched < 0))
    labels = EventLabels(label, onset, keep, *counts, (longest, least))
    if labels.uncatchable:
        warn(describe_uncatchable(labels))
    return labels


def describe_window(labels: EventLabels) -> str:
    """Say which rows are real."""
    longest, least = labels._window
    unit = "" if isinstance(longest, dt.timedelta) else " units of time"
    span = f"in the {describe_length(longest).removeprefix('1 ' * (not unit))}{unit}"
    if in_seconds(least):
        span = f"from {describe_length(longest)} to {describe_length(least)}{unit}"
    return (
        f"A row is positive {span} before its {NOUNS.episode}'s first event, and later rows are "
        "left out."
    )


def describe_uncatchable(labels: EventLabels) -> str:
    """Say how many events no row could catch."""
    text = (
        f"Of the {labels.events:,} {NOUNS.episodes} with an event, {labels.uncatchable:,} "
        f"{'has' if labels.uncatchable == 1 else 'have'} no row in the window before it. No policy "
        "could catch those, and the recall leaves them out."
    )
    if absent := labels._without_rows:
        text += (
            f" They include {absent:,} with no rows at all, which may be of another set of rows."
        )
    return text


def _read_window(window: Any) -> tuple[Length, Length]:
    """Return the most and the least time by which a positive row comes before the event."""
    ends = list(window) if isinstance(window, tuple | list) else [window, 0]
    if len(ends) == 2:
        longest, least = (as_length(x, "window") for x in ends)
        is_open = in_seconds(longest) == math.inf
        are_alike = type(longest) is type(least) or not in_seconds(least)
        if are_alike and in_seconds(least) < in_seconds(longest) and not is_open:
            return longest, least
    raise ValueError(
        Message(
            "`window` must be a finite length above 0, or a longer and then a shorter length of "
            "the same kind, such as 12 hours and 1 hour."
        )
    )


def _read_table(table: Any, name: str, episode: str, time: str) -> tuple[Groups, Times]:
    ids, moments = (look_up_column(x, table, "event_labels needs", name) for x in (episode, time))
    episodes, times = as_groups(ids, Column(name, episode)), as_times(moments, Column(name, time))
    rows = Alignment(Column(name, episode), len(episodes.of_row), pandas_index(ids))
    rows.add(Column(name, time), len(times.values), pandas_index(moments))
    return episodes, times


def _for_numpy(length: Length, times: Times) -> Any:
    """Return a length in a form that compares with the gaps between these times."""
    if times.kind == "numbers":
        return in_seconds(length)
    return np.timedelta64(length or dt.timedelta())


def _onsets_as_written(events: Times, rows: Times, event_of_row: Array) -> Array:
    """Return each row's onset in a form that is read as the rows' own times are."""
    if rows.clock is not None:
        zone = zoneinfo.ZoneInfo(rows.zone) if rows.zone else dt.timezone.utc
        instants = events.values.astype("M8[us]").tolist()
        aware = [x.replace(tzinfo=dt.timezone.utc).astimezone(zone) for x in instants]
        return np.array([*aware, None], object)[event_of_row]
    values = events.on_clock
    missing = np.array(["NaT"], values.dtype) if values.dtype.kind in "mM" else [math.nan]
    return np.asarray(np.concatenate([values, missing])[event_of_row])
