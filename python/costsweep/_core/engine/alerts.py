"""An alerting rule applied to rows: the columns that it reads, and the alerts that it raises."""

import datetime as dt
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from costsweep import _kernel
from costsweep._core.engine.groups import Groups, as_groups
from costsweep._core.errors import muted, warn
from costsweep._core.input.columns import (
    Alignment,
    Array,
    Floats,
    as_numbers,
    check_finite,
    column_names,
    pandas_index,
)
from costsweep._core.input.times import Times, as_times
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._core.spec.costs import look_up_column

_ROWS_TO_DOUBT_PERIODS = 100
_DAY_OF_A_TIME = r"\d{4}-\d\d-\d\d(?=T\d\d)|.*\d(?=,? \d\d?:\d\d)"


class RuleOnRows(NamedTuple):
    stated: AlertRule
    times: Times | None
    periods: Groups | None
    budgets: Floats  # by period
    ids: Groups | None  # of the episodes, which a period may cut in two
    episodes: Groups | None
    prevalence: float | None = None  # to which the rows are reweighted before they are served

    @property
    def units(self) -> Groups:
        """What the rule binds together: periods under a budget, and otherwise episodes."""
        found = self.periods or self.ids
        assert found is not None
        return found

    def in_row_order(self) -> "RuleOnRows":
        """With whole alerts. Without times, rows are in order of time as they stand."""
        times = self.times or Times(np.broadcast_to(np.int64(0), len(self.units.of_row)))
        return self._replace(times=times, budgets=np.floor(self.budgets))

    def in_kernel(self, targets: _kernel.Targets, threads: int) -> _kernel.AlertRule:
        snooze = self.times.in_ticks(self.stated.snooze or 0) if self.times else 0
        return _kernel.AlertRule(
            targets,
            self.times.ticks if self.times else None,
            self.periods.of_row if self.periods else None,
            self.episodes.of_row if self.episodes else None,
            len(self.episodes.names) if self.episodes else 0,
            self.budgets,
            self.stated.queue == "arrival",
            snooze,
            self.prevalence,
            threads,
        )

    def check_weights(self, weights: Array) -> None:
        if self.stated.queue == "arrival":
            raise ValueError(
                "A queue in order of arrival gives each row one place, so it takes no "
                "sample_weight. Pass every row as it came."
            )
        if self.episodes and (row := self.episodes.first_uneven(weights)) is not None:
            raise ValueError(
                f"sample_weight has {weights[row]} at row {row}, but another weight in the same "
                "episode. Give all of an episode's rows one weight."
            )

    def clusters(self, given: Array | None, advice: str = "") -> Array:
        """What is independent, and so is drawn whole."""
        unit = self.stated.unit
        if self.prevalence is not None:
            raise ValueError(
                "Under both a prevalence and a budget there are no intervals, because each "
                f"resample would reweight the rows and so serve others. {advice}"
            )
        if len(self.units.names) < 2:
            shared = repr(self.stated.episode) if self.periods is None else self.stated.period
            raise ValueError(
                f"Every row has the same {shared}, and this needs many. {advice}".strip()
            )
        if given is not None and (row := self.units.first_uneven(given)) is not None:
            raise ValueError(
                f"The rows of each {unit} belong together, but clusters splits them, at row {row}. "
                f"Leave clusters out, or pass ones that hold whole {unit}s."
            )
        return self.units.of_row if given is None else given

    def check_groups(self, groups: Groups, *, retuned: bool) -> None:
        """In order of arrival, a group could lose alerts to another as its threshold fell."""
        if self.prevalence is not None:
            raise ValueError(
                "Each group would be reweighted to the prevalence by itself, but the groups share "
                "one budget. Leave out the prevalence, or the groups."
            )
        is_shared = retuned and self.stated.queue == "arrival"
        whole, unit = (self.periods, "period") if is_shared else (self.episodes, "episode")
        if whole and (row := whole.first_uneven(groups.of_row)) is not None:
            raise ValueError(
                f"The groups split the {unit} of row {row}, whose rows' alerts depend on each "
                f"other. Pass groups that hold whole {unit}s."
            )


def read_columns(
    rule: AlertRule,
    table: Any,
    check: Callable[[str, int, Any], object] = lambda *_: None,
    table_name: str = "cost_data",
) -> RuleOnRows:
    """``check`` is given each column's name, size and index, to see that it lines up."""

    def read(column: str, convert: Callable[[Any, str], Any]) -> Any:
        naming = "The budget names" if column in (rule.per, rule.budget) else "The scenario names"
        given, name = look_up_column(column, table, naming, table_name), f"{table_name}[{column!r}]"
        found = convert(given, name)
        rows = (
            found.of_row
            if isinstance(found, Groups)
            else found.values
            if isinstance(found, Times)
            else found
        )
        check(name, len(rows), pandas_index(given))
        return found

    times = periods = ids = episodes = None
    if rule.time is not None:
        times = read(rule.time, as_times)
        for name, length in (("per", rule.per), ("snooze", rule.snooze)):
            if isinstance(length, float | dt.timedelta):
                times.check_length(length, name, f"{table_name}[{rule.time!r}]")
    if isinstance(rule.per, str):
        periods = read(rule.per, as_groups)
        _warn_if_moments(rule.per, periods)
    elif times and rule.per is not None:
        periods = as_groups(times.periods(rule.per), "per")
    if rule.episode is not None:
        ids = episodes = read(rule.episode, as_groups)
        if periods:
            episodes = as_groups(periods.of_row * len(ids.names) + ids.of_row, "episode")
    if periods and isinstance(rule.budget, str):
        budgets = _rota(
            rule, periods, read(rule.budget, as_numbers), f"{table_name}[{rule.budget!r}]"
        )
    else:
        budgets = np.full(len(periods.names) if periods else 0, rule.budget or 0, np.float64)
    return RuleOnRows(rule, times, periods, budgets, ids, episodes)


def _rota(rule: AlertRule, periods: Groups, alerts: Array, name: str) -> Floats:
    check_finite(alerts, name)
    if (row := periods.first_uneven(alerts)) is not None:
        other = periods.one_each(alerts)[periods.of_row[row]]
        raise ValueError(
            f"{name} has {alerts[row]:g} at row {row}, but {other:g} in the same {rule.period}. "
            "Give all of a period's rows the same budget."
        )
    budgets = periods.one_each(alerts).astype(np.float64)
    if (bad := (budgets < 0) | (budgets % 1 > 0)).any():
        row = int(np.argmax(bad[periods.of_row]))
        raise ValueError(
            f"{name} has {alerts[row]:g} at row {row}. A budget must be a whole number, 0 or more."
        )
    return budgets


def _warn_if_moments(per: str, periods: Groups) -> None:
    count, rows = len(periods.names), len(periods.of_row)
    cure = f"time={per!r} and per=timedelta(days=1)"
    if _split_days(periods.names):
        warn(
            f"The column {per!r} holds times of day, and each of its {count:,} values gets its own "
            f"budget. For one budget a day, give {cure}."
        )
    elif rows >= _ROWS_TO_DOUBT_PERIODS and count > 0.9 * rows:
        warn(
            f"The column {per!r} has {count:,} values in {rows:,} rows, and each gets its own "
            f"budget. If they are times, round them down to the period, or give {cure}."
        )


def _split_days(names: list[Any]) -> bool:
    """Whether they are times, and several fall on one day."""
    moments = (x for x in names if isinstance(x, str | dt.datetime | np.datetime64))
    days = [day[0] for x in moments if (day := re.match(_DAY_OF_A_TIME, str(x)))]
    return len(set(days)) < len(days)


def raise_alerts(
    scores: Array,
    threshold: float,
    rule: AlertRule | None = None,
    cost_data: Any = None,
    earlier: Any = None,
    rows: Alignment | None = None,
) -> Array:
    """Whether each row is flagged. No row gets a share of an alert."""
    targets = _kernel.Targets(_kernel.Labels(np.broadcast_to(False, len(scores))))
    if rule is None:
        if earlier is not None:
            raise ValueError(
                "earlier carries budgets and snoozes from batch to batch, and this scenario has "
                "neither. Leave it out."
            )
        return _kernel.ScoredRows(targets, scores, None, 1).alerts_at(threshold)
    columns = read_columns(rule, cost_data, (rows or Alignment("scores", len(scores))).check)
    if len(scores) and not _is_empty(earlier):
        with muted():
            before = read_columns(rule._replace(budget=0), earlier, table_name="earlier")
        columns, silent = _after(before, columns)
        lowest = np.finfo(scores.dtype).min
        scores = np.where(silent, lowest, scores)
        threshold = max(threshold, math.nextafter(lowest, 0)) if silent.any() else threshold
    return columns.in_row_order().in_kernel(targets, 1).alerts_at(scores, threshold)


def _is_empty(table: Any) -> bool:
    if (names := column_names(table)) is None:
        return table is None or (isinstance(table, list | tuple) and not table)
    first = table[names[0]] if names else ()
    return not len(first.values if isinstance(first, Times) else first)


def _after(before: RuleOnRows, now: RuleOnRows) -> tuple[RuleOnRows, Array]:
    """The rule with the places that are left, and which rows an earlier alert has silenced."""
    rule, silent = now.stated, np.zeros(len(now.units.of_row), np.bool_)
    unit = episode = _among(before.units, now.units, rule.per if now.periods else rule.episode)
    if now.periods:
        used = np.bincount(unit[unit >= 0], minlength=len(now.budgets))
        now = now._replace(budgets=np.maximum(now.budgets - used, 0))
    if before.times and now.times and before.times.kind != now.times.kind:
        raise _other_kind(rule.time, before.times.kind, now.times.kind)
    if not rule.is_ranked and (late := _since(before, unit, now, now.units) < 0).any():
        raise ValueError(
            f"Row {np.argmax(late)} is older than an earlier alert of its {rule.unit}, which it "
            "could have changed. Decide on rows in order of time."
        )
    if before.ids and now.ids and now.episodes and now.times:
        if now.periods:
            own = _among(before.ids, now.ids, rule.episode)
            pairs = np.where(np.minimum(unit, own) < 0, -1, unit * len(now.ids.names) + own)
            episode = _among(Groups(pairs.tolist(), np.arange(len(pairs))), now.episodes, None)
        snooze = math.inf if rule.is_ranked else now.times.in_ticks(rule.snooze or 0)
        silent = _since(before, episode, now, now.episodes) < snooze
    return now, silent


def _since(before: RuleOnRows, of_alert: Array, now: RuleOnRows, groups: Groups) -> Array:
    """For each row, the time since the last earlier alert of its group, in its own ticks."""
    assert before.times
    assert now.times
    order = np.argsort(before.times.values, kind="stable")
    last = np.full(len(groups.names) + 1, -1)
    np.maximum.at(last, of_alert[order], np.arange(len(order)))
    gaps = now.times.values - before.times.values[order][last[groups.of_row]]
    if gaps.dtype.kind == "m":
        gaps = gaps / np.ones((), now.times.values.dtype.str.replace("M", "m"))
    return np.where(last[groups.of_row] < 0, math.inf, gaps)


def _among(before: Groups, now: Groups, column: object) -> Array:
    """For each earlier row, the number of the same group now, or -1."""
    (kind, names), (own_kind, own) = _comparable(before.names), _comparable(now.names)
    if names and kind != own_kind:
        raise _other_kind(column, kind, own_kind)
    numbers = {name: i for i, name in enumerate(own)}
    return np.array([numbers.get(name, -1) for name in names], np.int64)[before.of_row]


def _comparable(names: list[Any]) -> tuple[str, list[Any]]:
    if names and isinstance(names[0], dt.date | np.datetime64):
        times = as_times(names, "the periods")
        return times.kind, times.values.astype("M8[us]").tolist()
    return "text" if names and isinstance(names[0], str) else "numbers", names


def _other_kind(column: object, before: str, now: str) -> ValueError:
    return ValueError(
        f"The column {column!r} holds {before} in earlier, but {now} in cost_data, so they cannot "
        "be matched. Give it one type in both."
    )
