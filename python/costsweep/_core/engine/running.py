"""An alerting rule that runs for good, and so forgets the alerts that no longer matter."""

import datetime as dt
import functools
import heapq
import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine.alerts import RuleOnRows, check_local_times, read_columns
from costsweep._core.engine.groups import as_groups, comparable
from costsweep._core.engine.log import FLAGGED, AlertLog, check_same_clock, read_earlier
from costsweep._core.errors import warn
from costsweep._core.input.columns import Alignment, Array, as_array
from costsweep._core.input.times import Times, as_moment
from costsweep._core.spec.alert_rule import AlertRule

# The present is the time of the third latest alert, so one or two rows that are dated far ahead
# close no period.
_LATEST = 3
_SPARE = 1024  # alerts and names that may pile up before any are forgotten
_KINDS = {str: "text", int: "numbers", np.int64: "numbers"}  # of names that are never missing


class _Alert(NamedTuple):
    """What is remembered of one alert."""

    names: tuple[Any, ...]  # its values in the columns of periods and then of episodes
    tick: float
    clock: float  # the same time on the wall clock
    period: float  # of those into which the times are cut, or else 0


class _Horizon(NamedTuple):
    """The period and the time from which on every alert is remembered."""

    period: float = -math.inf
    tick: float = -math.inf


class RunningRule:
    """An alerting rule's state from row to row. It is not safe for several threads at once.

    Rows go through `decide_batch`, which checks them and words any error. `decide_row` is a short
    cut for a row whose values are of the same kinds as one that has been through that.
    """

    def __init__(
        self, rule: AlertRule, earlier: Any, action: str | None, *, needs_local_times: bool
    ) -> None:
        self._rule, self._needs_local_times = rule, needs_local_times
        self._columns = [*rule.period_columns, *filter(None, [rule.episode])]
        self._length, self._period_names = rule.period_length, len(rule.period_columns)
        # A snooze that ends with its period needs no memory beyond that period's.
        lasts = rule.episode is not None and not (rule.is_ranked or rule.splits_episodes)
        self._snooze = Times(np.empty(0, "m8[ns]")).in_ticks(rule.snooze or 0) if lasts else 0
        self._times: Times | None = None  # the last that were read, as an example of their kind
        self._checked: dict[tuple[Any, ...], Callable[[Any], Any] | None] = {}
        self._newest, self._lateness = -math.inf, 0.0  # of the rows so far
        self.late_rows = 0  # how many rows have been older than all that is remembered
        self._start(earlier, action)
        self._horizon = _Horizon()
        if len(self._alerts) >= _LATEST:
            # Older alerts may have been forgotten before these were passed on.
            ticks = [x.tick for x in self._alerts]
            self._lateness = (heapq.nlargest(_LATEST, ticks)[-1] - min(ticks) - self._snooze) / 2
            period, tick = self._next_horizon()
            oldest = min(x.period for x in self._alerts)
            self._horizon = _Horizon(min(period, oldest), min(tick, *ticks))
            self._newest = max(ticks)

    def decide_batch(
        self, priorities: Array, is_candidate: Array, cost_data: Any, rows: Alignment
    ) -> Array:
        """Return whether each row of a batch is an alert."""
        batch = read_columns(self._rule, cost_data, rows.add, is_batch=True)
        if not batch.size:
            return is_candidate
        if self._needs_local_times:
            check_local_times(batch)
        check_same_clock(self._rule, batch.times, self._times if self._alerts else None)
        ticks, periods = self._log.ticks(batch), self._periods_of(batch)
        is_closed = periods < self._horizon.period
        is_late = is_closed | (ticks < self._horizon.tick + self._snooze)
        if (is_late & is_candidate).any():
            self._warn_of_late(int(np.count_nonzero(is_late & is_candidate)))
        had_alerts = bool(self._log.kinds)
        raised = self._log.decide(batch, priorities, is_candidate & ~is_closed)
        if raised.any() and not had_alerts:
            self._checked.clear()  # since later rows must now be of these kinds
        self.late_rows += int(np.count_nonzero(is_late))
        self._lateness = max(self._lateness, self._newest - float(ticks.min()))
        self._newest = max(self._newest, float(ticks.max()))
        self._remember(batch, np.flatnonzero(raised))
        self._forget_if_full()
        return raised

    def note_checked(self, row: Any) -> None:
        """Allow `decide_row` for rows like this one, which `decide_batch` has just taken."""
        if (read := self._read_row(row)) is None:
            return
        kinds, _, tick, *_ = read
        if self._times is not None and kinds[0] != self._times.kind:
            return  # its time is a number that stands for a date
        example = np.array([tick], None if kinds[0] == "numbers" else "M8[ns]")
        self._checked[kinds] = None if self._length is None else Times(example).cutter(self._length)

    def decide_row(self, is_candidate: bool, row: Any) -> bool | None:
        """Return whether one row is an alert, or None if it must go through `decide_batch`."""
        if (read := self._read_row(row)) is None or read[0] not in self._checked:
            return None
        kinds, names, tick, clock, places = read
        period = cut(clock) if (cut := self._checked[kinds]) else 0
        if period < self._horizon.period or tick < self._horizon.tick + self._snooze:
            return None
        if is_candidate and not self._log.kinds:
            return None
        if tick > self._newest:
            self._newest = tick
        elif self._newest - tick > self._lateness:
            self._lateness = self._newest - tick
        if not is_candidate:
            return False
        parts = names[: self._period_names] + [period] * (cut is not None)
        key = tuple(parts) if len(parts) > 1 else parts[0] if parts else None
        episode = names[-1] if len(names) > self._period_names else None
        if is_alert := self._log.request(key, places, episode, tick):
            self._alerts.append(_Alert(tuple([row[x] for x in self._columns]), tick, clock, period))
        self._forget_if_full()
        return is_alert

    def alerts(self) -> dict[str, Array]:
        """Return the alerts that still matter, as the columns of a log."""
        return self._as_columns(self._still_needed(self._next_horizon()))

    def still_matter(self) -> list[bool]:
        """Return whether each alert that is remembered would be among `alerts`."""
        needed = set(map(id, self._still_needed(self._next_horizon())))
        return [id(x) in needed for x in self._alerts]

    def _start(self, earlier: Any, action: str | None) -> None:
        """Make the log anew, from some earlier alerts."""
        log, alerts = AlertLog(self._rule, "ns"), read_earlier(self._rule, earlier, action)
        if alerts:
            log.record(alerts)
        self._log, self._alerts = log, list[_Alert]()
        if alerts:
            self._remember(alerts, np.arange(alerts.size))
        self._limit = 2 * (len(self._alerts) + log.names) + _SPARE

    def _read_row(self, row: Any) -> tuple[tuple[Any, ...], list[Any], float, float, float] | None:
        """Return a row's kinds of value, its names, its time, its wall clock and its budget.

        Return None if it lacks a value, or has an unusual one.
        """
        rule, kinds, names = self._rule, list[Any](), list[Any]()
        tick = clock = 0.0
        try:
            if rule.time is not None:
                if (moment := as_moment(row[rule.time], rule.zone)) is None:
                    return None
                kind, tick, clock = moment
                kinds += kind, type(tick), tick == clock
            for column in self._columns:
                name = row[column]
                if (kind := _KINDS.get(type(name), "")) == "":
                    kind, name = _comparable_name(name)
                kinds.append(kind)
                names.append(name)
            places = row[rule.budget] if isinstance(rule.budget, str) else rule.budget or 0
            if isinstance(rule.budget, str) and not (places >= 0 and places % 1 == 0):
                return None
        except (LookupError, TypeError, ValueError):
            return None
        return tuple(kinds), names, tick, clock, places

    def _periods_of(self, rows: RuleOnRows) -> Array:
        if self._length is None or rows.times is None:
            return np.zeros(rows.size)
        return rows.times.periods(self._length)

    def _remember(self, table: RuleOnRows, rows: Array) -> None:
        """Keep the alerts among some rows that have been read."""
        if len(rows) or not self._alerts:
            times = table.times
            clock = None if times is None or times.clock is None else times.clock[-1:]
            self._times = times and Times(times.values[-1:], clock)
        columns: list[list[Any]] = []
        if table.periods and self._period_names:
            periods = [table.periods.names[i] for i in table.periods.of_row[rows].tolist()]
            is_joint = isinstance(self._rule.per, tuple)
            columns += (
                [x[i] if is_joint else x for x in periods] for i in range(self._period_names)
            )
        if table.episode_ids:
            columns.append(
                [table.episode_ids.names[i] for i in table.episode_ids.of_row[rows].tolist()]
            )
        names = zip(*columns, strict=True) if columns else [()] * len(rows)
        moments = (
            self._log.ticks(table),
            self._log.ticks(table, on_clock=True),
            self._periods_of(table),
        )
        self._alerts += map(_Alert, names, *(x[rows].tolist() for x in moments))

    def _next_horizon(self) -> _Horizon:
        """Return the horizon that keeps the open periods and the live snoozes.

        A row may be late by one period, or by one snooze. Periods that only a column names never
        close, and nor does an endless snooze.
        """
        never_closes = self._rule.per is not None and self._length is None
        if never_closes or self._snooze == math.inf or len(self._alerts) < _LATEST:
            return _Horizon()
        now = heapq.nlargest(_LATEST, self._alerts, key=lambda x: x.tick)[-1]
        grace = self._snooze
        if self._length is None and self._times and self._times.values.dtype.kind != "M":
            grace = max(grace, 2 * self._lateness)  # each episode may have a clock of its own
        tick = now.tick - self._snooze - grace if self._snooze else -math.inf
        if self._length is None:
            return _Horizon(tick=tick)
        snoozing = (x.period for x in self._alerts if self._snooze and x.tick >= tick)
        return _Horizon(min(now.period - 1, *snoozing, now.period), tick)

    def _still_needed(self, horizon: _Horizon) -> list[_Alert]:
        if self._length is not None:  # a period is kept whole or not at all
            return [x for x in self._alerts if x.period >= horizon.period]
        if self._rule.per is None and not self._snooze:
            return []
        return [x for x in self._alerts if x.tick >= horizon.tick]

    def _forget_if_full(self) -> None:
        if len(self._alerts) + self._log.names <= self._limit:
            return
        alerts = self._still_needed(horizon := self._next_horizon())
        if len(alerts) == len(self._alerts) and self._log.names <= 2 * len(alerts):
            self._limit *= 2
            return
        if len(alerts) < len(self._alerts):
            self._horizon = _Horizon(*map(max, self._horizon, horizon))
        self._start(self._as_columns(alerts), None)

    def _as_columns(self, alerts: list[_Alert]) -> dict[str, Array]:
        columns = {}
        if self._rule.time is not None:
            columns[self._rule.time] = _written_times(alerts, self._times)
        for i, column in enumerate(self._columns):
            columns[column] = as_array([x.names[i] for x in alerts], column)
        return columns | {FLAGGED: np.ones(len(alerts), np.bool_)}

    def _warn_of_late(self, count: int) -> None:
        risks = ["those in a closed period get no place"] * (self._length is not None)
        risks += ["a forgotten alert may not silence them"] * bool(self._snooze)
        warn(
            f"{count:,} of the rows that reach the threshold came so late that the alerts of their "
            f"time are no longer remembered, so {', and '.join(risks)}. To decide such rows "
            "exactly, give the whole log as the earlier alerts. If they are not late, some earlier "
            "alerts are dated in the future: start again without those."
        )


@functools.lru_cache(maxsize=1024, typed=True)
def _comparable_name(name: Hashable) -> tuple[str, Any]:
    """Return the kind of a period's or an episode's name, and the form that a column gives it."""
    kind, (alike,) = comparable(as_groups(np.atleast_1d(name), "the row").names)  # type: ignore[call-overload]
    return kind, alike


def _written_times(alerts: list[_Alert], example: Times | None) -> Array:
    """Return the alerts' times as a column that reads as the example's did."""
    ticks = np.array([x.tick for x in alerts])
    if example is None or example.kind == "numbers":
        return ticks
    if example.clock is None:
        return ticks.astype(f"{example.values.dtype.kind}8[ns]")
    # Only text can hold an offset for each row, and nanoseconds.
    clocks = np.datetime_as_string(np.array([x.clock for x in alerts], "M8[ns]")).tolist()
    zones = (dt.timezone(dt.timedelta(seconds=(x.clock - x.tick) // 10**9)) for x in alerts)
    offsets = (dt.time(tzinfo=x).isoformat().removeprefix("00:00:00") for x in zones)
    return np.array([x + y for x, y in zip(clocks, offsets, strict=True)], object)
