"""The log of a policy in use: its earlier alerts, and the decisions that follow from them."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from costsweep import _kernel
from costsweep._core.engine.alerts import RuleOnRows, check_local_times, read_columns
from costsweep._core.engine.groups import Groups, as_groups, comparable, kind_mismatch
from costsweep._core.engine.labels import read_marks
from costsweep._core.input.columns import (
    Alignment,
    Array,
    as_column_with_gaps,
    column_names,
    take_rows,
)
from costsweep._core.input.labels import equals
from costsweep._core.input.times import Times
from costsweep._core.messages import Column, Message, renumbered
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._core.spec.costs import look_up_column

FLAGGED, ACTION = "flagged", "action"  # the columns that make a table a log of decisions
_TABLES = "earlier", "cost_data"
# Clocks that keep UTC in winter are an hour off it in summer, or in the Azores the other way round.
_SUMMER_TIME = np.timedelta64(1, "h")


class AlertLog:
    """The alerts so far, which have used places and started snoozes.

    It numbers periods and episodes by their names, so rows may come in any number of batches. Dates
    and durations are counted in ``unit``.
    """

    def __init__(self, rule: AlertRule, unit: str) -> None:
        self._rule, self._unit = rule, unit
        snooze = Times(np.empty(0, f"m8[{unit}]")).in_ticks(rule.snooze or 0)
        self._live = _kernel.LiveAlerts(math.inf if rule.is_ranked else snooze)
        self._periods: dict[Hashable, int] = {}
        self._episodes: dict[Hashable, int] = {}
        self._is_by_period = rule.is_ranked or rule.splits_episodes  # of a snooze
        self.kinds: dict[object, str] = {}  # what each column held in the alerts so far

    @property
    def names(self) -> int:
        """How many periods and episodes it has numbered."""
        return len(self._periods) + len(self._episodes)

    def record(self, alerts: RuleOnRows) -> None:
        """Note some alerts that were raised earlier."""
        rows = np.argsort(self.ticks(alerts), kind="stable")
        self._request(alerts, rows, None)

    def decide(self, batch: RuleOnRows, priorities: Array, is_candidate: Array) -> Array:
        """Return whether each row of a batch is an alert, and note those that are."""
        rows = np.flatnonzero(is_candidate)
        keys = [self.ticks(batch)[rows], *[-priorities[rows]] * self._rule.is_ranked]
        rows, raised = rows[np.lexsort(keys)], np.zeros(batch.size, np.bool_)
        places = batch.budgets[batch.periods.of_row[rows]] if batch.periods else np.zeros(len(rows))
        raised[rows] = self._request(batch, rows, places)
        return raised

    def request(self, period: Hashable, places: float, episode: Hashable, tick: float) -> bool:
        """Decide on one candidate. Its names must be `comparable`, and of the log's `kinds`."""
        periods, episodes = self._periods, self._episodes
        number = -1 if period is None else periods.setdefault(period, len(periods))
        if episode is None:
            return self._live.request(number, places, -1, tick)
        key = (number, episode) if self._is_by_period else episode
        return self._live.request(number, places, episodes.setdefault(key, len(episodes)), tick)

    def ticks(self, rows: RuleOnRows, *, on_clock: bool = False) -> Array:
        """Return the rows' times as numbers in the log's unit, or zeros if they have none."""
        if rows.times is None:
            return np.zeros(rows.size, np.int64)
        values = rows.times.on_clock if on_clock else rows.times.values
        if values.dtype.kind not in "mM":
            return values
        converted = values.astype(f"{values.dtype.kind}8[{self._unit}]", copy=False)
        if (is_lost := converted.astype(values.dtype, copy=False) != values).any():
            raise ValueError(
                f"The time {values[np.argmax(is_lost)]} is too far off to be counted in "
                "nanoseconds, which reach from 1678 to 2261. Correct it."
            )
        return converted.view(np.int64)

    def _request(self, table: RuleOnRows, rows: Array, places: Array | None) -> Array:
        rule, kinds = self._rule, dict[tuple[object, str], str]()
        periods = episodes = np.full(len(rows), -1)
        if table.times:
            kinds[rule.time, "time"] = table.times.kind
        if table.periods:
            kinds[rule.per, "per"], names, of_row = _names_among(table.periods, rows)
            periods = _numbers(self._periods, names)[of_row]
        if table.episode_ids:
            kinds[rule.episode, "episode"], names, of_row = _names_among(table.episode_ids, rows)
            if self._is_by_period and len(rows):
                pairs = as_groups(periods * len(names) + of_row, "episode")
                parts = (divmod(x, len(names)) for x in pairs.names)
                names, of_row = [(period, names[i]) for period, i in parts], pairs.of_row
            episodes = _numbers(self._episodes, names)[of_row]
        for (column, role), kind in kinds.items():
            if self.kinds.get((column, role), kind) != kind:
                raise kind_mismatch(column, (self.kinds[column, role], kind), _TABLES)
        raised = self._live.request_each(periods, places, episodes, self.ticks(table)[rows])
        if raised.any():
            self.kinds.update(kinds.items())
        return raised


def raise_alerts(
    scores: Array,
    threshold: float,
    rule: AlertRule | None = None,
    cost_data: Any = None,
    earlier: Any = None,
    rows: Alignment | None = None,
    *,
    action: str | None = None,
    needs_local_times: bool = False,
) -> Array:
    """Return whether each row is flagged. Alerts are whole, so tied rows never share one.

    ``earlier`` and ``action`` are as in `read_earlier`. With ``needs_local_times``, times in UTC
    are refused, as `check_local_times` describes.
    """
    targets = _kernel.Targets(_kernel.Labels(np.broadcast_to(False, len(scores))))
    if rule is None:
        if earlier is not None:
            raise nothing_to_carry()
        return _kernel.ScoredRows(targets, scores, None, 1).alerts_at(threshold)
    rows = rows or Alignment("scores", len(scores))
    batch = read_columns(rule, cost_data, rows.add, is_batch=True)
    if needs_local_times:
        check_local_times(batch)
    if not (len(scores) and (before := read_earlier(rule, earlier, action, batch))):
        return batch.in_row_order().in_kernel(targets, 1).alerts_at(scores, threshold)
    dated = [x.times.values for x in (before, batch) if x.times and x.times.kind != "numbers"]
    units = [np.datetime_data(x.dtype)[0] for x in dated]
    log = AlertLog(rule, max(units, key=["s", "ms", "us", "ns"].index, default="s"))
    log.record(before)
    return log.decide(batch, scores, raise_alerts(scores, threshold))


def nothing_to_carry() -> ValueError:
    """Return the error for ``earlier`` where there is no alerting rule."""
    return ValueError(
        Message(
            "`earlier` carries budgets and snoozes from batch to batch, and this scenario has "
            "neither. Leave it out."
        )
    )


def _logged_alerts(earlier: Any, action: str | None) -> Array | None:
    """Return which rows of a log of decisions are alerts, or None if the table is no log."""
    names, name = column_names(earlier) or (), "earlier"
    if action is not None and ACTION in names:
        return np.asarray(
            equals(as_column_with_gaps(earlier[ACTION], Column(name, ACTION)), action)
        )
    return read_marks(earlier[FLAGGED], Column(name, FLAGGED)) if FLAGGED in names else None


def is_empty(table: Any) -> bool:
    """Return whether ``earlier`` is None, or is a table or a list with no rows."""
    if (names := column_names(table)) is None:
        return table is None or (isinstance(table, list | tuple) and not table)
    return not names or not len(table[names[0]])


def read_earlier(
    rule: AlertRule, earlier: Any, action: str | None, batch: RuleOnRows | None = None
) -> RuleOnRows | None:
    """Read the alerts of a log, or a table of alerts alone. Return None if there are none.

    For a ladder, ``action`` is the one that is an alert. Periods are cut as in any ``batch``.
    """
    if is_empty(earlier):
        return None
    unlimited, now = rule._replace(budget=0), batch.times if batch else None
    if (is_alert := _logged_alerts(earlier, action)) is None:
        alerts = _read_as_batch_is(unlimited, earlier, now)
        _refuse_overspent(alerts._replace(stated=rule), earlier, batch)
        return alerts
    if not len(rows := np.flatnonzero(is_alert)):
        return None
    columns, lengths = {}, Alignment("the decisions in earlier", len(is_alert))
    for column in unlimited.columns:
        values = look_up_column(column, earlier, "The scenario names", "earlier")
        lengths.add(name := Column("earlier", column), len(values), None)
        columns[column] = take_rows(values, rows, name)
    try:
        return _read_as_batch_is(unlimited, columns, now)
    except ValueError as error:
        raise renumbered(error, rows) from None


def check_same_clock(rule: AlertRule, one: Times | None, other: Times | None) -> None:
    """Refuse times in UTC beside local ones, if no zone says on which clock to cut periods."""
    if rule.zone or rule.period_length is None or not (one and other):
        return
    for a, b in ((one, other), (other, one)):
        if a.is_utc and b.clock is not None and (abs(b.clock - b.values) > _SUMMER_TIME).all():
            raise ValueError(
                Message(
                    "The times of {time!r} are in UTC in only one of `earlier` and `cost_data`, so "
                    "their periods would start at different hours. Give the scenario a `zone`, or "
                    "write both alike.",
                    time=rule.time,
                )
            )


def _read_as_batch_is(rule: AlertRule, earlier: Any, now: Times | None) -> RuleOnRows:
    alerts = read_columns(rule, earlier, table_name="earlier", is_batch=True)
    is_zoned = alerts.times is not None and alerts.times.clock is not None
    if is_zoned and now and now.zone and not (rule.zone or now.is_utc):
        return read_columns(
            rule._replace(zone=now.zone), earlier, table_name="earlier", is_batch=True
        )
    check_same_clock(rule, alerts.times, now)
    return alerts


def _refuse_overspent(alerts: RuleOnRows, earlier: Any, batch: RuleOnRows | None) -> None:
    """Refuse a table that should hold only alerts, and has more in a period than its budget."""
    rule = alerts.stated
    if not alerts.periods:
        return
    budgets: Any = rule.budget
    if rule.budget in (column_names(earlier) or ()):
        budgets = read_columns(rule, earlier, table_name="earlier", is_batch=True).budgets
        budgets = budgets if len(budgets) == len(alerts.periods.names) else math.inf
    elif isinstance(rule.budget, str):
        names = comparable(batch.periods.names)[1] if batch and batch.periods else []
        known = dict(zip(names, batch.budgets if batch else (), strict=True))
        budgets = np.array([known.get(x, math.inf) for x in comparable(alerts.periods.names)[1]])
    counts = np.bincount(alerts.periods.of_row)
    if (is_over := counts > budgets).any():
        raise ValueError(
            Message(
                "`earlier` has {count:,} rows in one {period}, which is more than its budget, so "
                "it cannot hold only alerts. Pass only the rows that were flagged, or add the "
                "decisions as a column {flagged!r}.",
                count=counts[np.argmax(is_over)],
                period=rule.period,
                flagged=FLAGGED,
            )
        )


def _names_among(groups: Groups, rows: Array) -> tuple[str, list[Any], Array]:
    """Return the kind of a column's names, those that some rows have, and each such row's index."""
    used, of_row = np.unique(groups.of_row[rows], return_inverse=True)
    kind, (_, *names) = comparable([groups.names[i] for i in (0, *used.tolist())])
    return kind, names, of_row


def _numbers(known: dict[Hashable, int], names: list[Any]) -> Array:
    return np.array([known.setdefault(x, len(known)) for x in names], np.int64)
