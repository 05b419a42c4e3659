"""An alerting rule applied to rows: the columns that it reads, and the alerts that it raises."""

import collections
import datetime as dt
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from costsweep import _kernel
from costsweep._core.engine.groups import Groups, as_groups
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
from costsweep._core.messages import Column, Message, Row
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._core.spec.costs import look_up_column

# Fewer rows may each be in a period of their own by chance.
_ROWS_TO_DOUBT_PERIODS, _NEARLY_ALL = 100, 0.9
_NAMES_TO_READ = 2000
# Shifts and rounded times start at multiples of this many seconds, and none is shorter.
_GRID_SECONDS = 300
_MOST_PERIODS_A_MINUTE = 12
_LEAST_EPOCH_TIME = 1e9  # seconds since 1970 passed this in 2001
# The date and the clock of a date and time, in ISO 8601 or another common form.
_DATE_AND_CLOCK = re.compile(r"(.*?)(?:^|T|,? )(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?")


class RuleOnRows(NamedTuple):
    """An alerting rule, with the columns that it reads for one set of rows."""

    stated: AlertRule
    times: Times | None
    periods: Groups | None
    budgets: Floats  # the alerts that each period may have
    episode_ids: Groups | None  # as the column names them
    episodes: Groups | None  # the same, with any that spans periods split between them
    prevalence: float | None = None  # the rows are reweighted to it before the budget is spent

    @property
    def units(self) -> Groups:
        """The groups of rows that must stay together: periods if any, and otherwise episodes."""
        units = self.periods or self.episode_ids
        assert units is not None
        return units

    def in_row_order(self) -> "RuleOnRows":
        """Return the rule with whole alerts only. Without times, rows arrive in their order."""
        times = self.times or Times(np.broadcast_to(np.int64(0), len(self.units.of_row)))
        return self._replace(times=times, budgets=np.floor(self.budgets))

    def in_kernel(self, targets: _kernel.Targets, threads: int) -> _kernel.AlertRule:
        """Return the kernel's form of the rule, for rows with these targets."""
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
        """Refuse weights in a queue by arrival, and weights that vary within an episode."""
        if self.stated.queue == "arrival":
            raise ValueError(
                Message(
                    "A queue in order of arrival gives each row one place, so it takes no "
                    "`sample_weight`. Pass every row as it came."
                )
            )
        if self.episodes and (row := self.episodes.first_uneven(weights)) is not None:
            raise ValueError(
                Message(
                    "`sample_weight` has {weight} at {row}, but another weight in the same "
                    "episode. Give all of an episode's rows one weight.",
                    weight=weights[row],
                    row=Row(row),
                )
            )

    def clusters(self, clusters: Array | None, advice: str = "") -> Array:
        """Return the cluster of each row, which resampling draws whole.

        These are the `whole_units`. ``advice`` ends the errors that rule out any resampling.
        """
        if self.prevalence is not None:
            raise ValueError(
                Message(
                    "Under both a prevalence and a budget there are no intervals, because each "
                    "resample would reweight the rows and so serve others.{advice}",
                    advice=Message.of(" ", advice) if advice else "",
                )
            )
        if len(self.units.names) < 2:
            shared = repr(self.stated.episode) if self.periods is None else self.stated.period
            fault = f"Every row has the same {shared}, and this needs many."
            raise ValueError(Message.of(fault, " ", advice) if advice else fault)
        return self.whole_units(clusters)

    def whole_units(self, clusters: Array | None) -> Array:
        """Return the user's clusters, which must hold whole periods or episodes, or else those."""
        if clusters is not None and (row := self.units.first_uneven(clusters)) is not None:
            raise ValueError(
                Message(
                    "The rows of each {unit} belong together, but `clusters` splits them, at "
                    "{row}. Leave `clusters` out, or pass ones that hold whole {unit}s.",
                    unit=self.stated.unit,
                    row=Row(row),
                )
            )
        return self.units.of_row if clusters is None else clusters

    def check_groups(self, groups: Groups, *, retuned: bool) -> None:
        """Refuse groups whose figures would depend on each other under this rule.

        Groups must hold whole episodes. If their thresholds are ``retuned`` and the queue is in
        order of arrival, they must hold whole periods, or one could lose alerts to another as its
        threshold fell.
        """
        if self.prevalence is not None:
            raise ValueError(
                "Each group would be reweighted to the prevalence by itself, but the groups share "
                "one budget. Leave out the prevalence, or the groups."
            )
        is_shared = retuned and self.stated.queue == "arrival"
        whole, unit = (self.periods, "period") if is_shared else (self.episodes, "episode")
        if whole and (row := whole.first_uneven(groups.of_row)) is not None:
            raise ValueError(
                Message(
                    "The groups split the {unit} of {row}, whose rows' alerts depend on each "
                    "other. Pass groups that hold whole {unit}s.",
                    unit=unit,
                    row=Row(row),
                )
            )


def read_columns(
    rule: AlertRule,
    table: Any,
    check: Callable[[str, int, Any], object] = lambda *_: None,
    table_name: str = "cost_data",
    *,
    is_batch: bool = False,
) -> RuleOnRows:
    """Read the columns of ``table`` that an alerting rule names.

    ``check`` is given each column's name, size and index, to see that it lines up with the rows.
    ``is_batch`` says that the rows are only to be decided on, and may be a few of each period.
    """

    def read(column: str, convert: Callable[[Any, str], Any]) -> Any:
        naming = "The budget names" if column in (rule.per, rule.budget) else "The scenario names"
        values, name = look_up_column(column, table, naming, table_name), Column(table_name, column)
        converted = convert(values, name)
        check(name, _row_count(converted), pandas_index(values))
        return converted

    times = periods = episode_ids = episodes = None
    if rule.time is not None:
        times = read(rule.time, as_times)
        for name, length in (("per", rule.per), ("snooze", rule.snooze)):
            if isinstance(length, float | dt.timedelta):
                times.check_length(length, name, Column(table_name, rule.time))
    if isinstance(rule.per, str):
        periods = read(rule.per, as_groups)
        if table_name == "cost_data" and _are_moments(periods, rule.budget, is_batch=is_batch):
            raise _periods_are_moments(rule.per, periods)
    elif times and rule.per is not None:
        periods = as_groups(times.periods(rule.per), "per")
    if rule.episode is not None:
        episode_ids = episodes = read(rule.episode, as_groups)
        if periods:
            episodes = as_groups(
                periods.of_row * len(episode_ids.names) + episode_ids.of_row, "episode"
            )
    if periods and isinstance(rule.budget, str):
        budgets = _read_budgets(
            rule, periods, read(rule.budget, as_numbers), Column(table_name, rule.budget)
        )
    else:
        budgets = np.full(len(periods.names) if periods else 0, rule.budget or 0, np.float64)
    return RuleOnRows(rule, times, periods, budgets, episode_ids, episodes)


def raise_alerts(
    scores: Array,
    threshold: float,
    rule: AlertRule | None = None,
    cost_data: Any = None,
    earlier: Any = None,
    rows: Alignment | None = None,
) -> Array:
    """Return whether each row is flagged. Alerts are whole, so tied rows never share one.

    ``earlier`` is a table of the alerts of earlier batches, which use up budgets and start snoozes.
    """
    targets = _kernel.Targets(_kernel.Labels(np.broadcast_to(False, len(scores))))
    if rule is None:
        if earlier is not None:
            raise ValueError(
                Message(
                    "`earlier` carries budgets and snoozes from batch to batch, and this scenario "
                    "has neither. Leave it out."
                )
            )
        return _kernel.ScoredRows(targets, scores, None, 1).alerts_at(threshold)
    rows = rows or Alignment("scores", len(scores))
    columns = read_columns(rule, cost_data, rows.add, is_batch=True)
    if len(scores) and not _is_empty(earlier):
        before = read_columns(rule._replace(budget=0), earlier, table_name="earlier")
        columns, silent = _carry_over(before, columns)
        lowest = np.finfo(scores.dtype).min
        scores = np.where(silent, lowest, scores)
        threshold = max(threshold, math.nextafter(lowest, 0)) if silent.any() else threshold
    return columns.in_row_order().in_kernel(targets, 1).alerts_at(scores, threshold)


def _row_count(column: Groups | Times | Array) -> int:
    if isinstance(column, Groups):
        return len(column.of_row)
    return len(column.values if isinstance(column, Times) else column)


def _read_budgets(rule: AlertRule, periods: Groups, alerts: Array, name: Column) -> Floats:
    """Return each period's budget, from a column that repeats it in all the period's rows."""
    check_finite(alerts, name)
    if (row := periods.first_uneven(alerts)) is not None:
        other = periods.one_each(alerts)[periods.of_row[row]]
        raise ValueError(
            Message(
                "{name} has {budget:g} at {row}, but {other:g} in the same {period}. "
                "Give all of a period's rows the same budget.",
                name=name,
                budget=alerts[row],
                row=Row(row),
                other=other,
                period=rule.period,
            )
        )
    budgets = periods.one_each(alerts).astype(np.float64)
    if (bad := (budgets < 0) | (budgets % 1 > 0)).any():
        row = int(np.argmax(bad[periods.of_row]))
        raise ValueError(
            Message(
                "{name} has {budget:g} at {row}. A budget must be a whole number, 0 or more.",
                name=name,
                budget=alerts[row],
                row=Row(row),
            )
        )
    return budgets


def _are_moments(periods: Groups, budget: float | str | None, *, is_batch: bool) -> bool:
    """Return whether a column that should name periods holds the moments at which rows arrived."""
    count, rows = len(periods.names), len(periods.of_row)
    has_many_rows = rows >= _ROWS_TO_DOUBT_PERIODS
    if count < 2 or (is_batch and not has_many_rows):
        return False
    nearly_all_differ = has_many_rows and count > _NEARLY_ALL * rows
    names = periods.names[:_NAMES_TO_READ]
    if all(isinstance(x, int | float | np.timedelta64) for x in names):
        # Small whole numbers may be customers with a budget each, who seldom recur in one batch.
        may_be_ids = is_batch and all(isinstance(x, int) and x < _LEAST_EPOCH_TIME for x in names)
        return nearly_all_differ and not may_be_ids
    clocks = [x for name in names if (x := _DATE_AND_CLOCK.match(str(name)))]
    if len(clocks) < len(names):
        return False
    past_the_grid = {(60 * int(x[3]) + float(x[4] or 0)) % _GRID_SECONDS for x in clocks}
    if len(past_the_grid) == 1:
        # Rounded times name periods, unless they are a series with one row at each step.
        is_series = has_many_rows and count == rows and not is_batch
        return is_series and len({x[1] for x in clocks}) < len(clocks)
    in_a_minute = collections.Counter(x.group(1, 2, 3) for x in clocks)
    places = max(2, budget if isinstance(budget, float) else 0)
    return rows < places * count or max(in_a_minute.values()) > _MOST_PERIODS_A_MINUTE


def _periods_are_moments(per: str, periods: Groups) -> ValueError:
    return ValueError(
        Message(
            "The column {per!r} seems to hold times and not periods: it has {count:,} values in "
            "{rows:,} rows, and each would get a whole budget. Give `time=`{per!r}, and `per` as a "
            "length, such as `per=timedelta(days=1)`, or a number if the times are numbers. If "
            "each value does name a period, write it as text, such as 'shift 12'.",
            per=per,
            count=len(periods.names),
            rows=len(periods.of_row),
        )
    )


def _is_empty(table: Any) -> bool:
    if (names := column_names(table)) is None:
        return table is None or (isinstance(table, list | tuple) and not table)
    return not names or not len(table[names[0]])


def _carry_over(before: RuleOnRows, current: RuleOnRows) -> tuple[RuleOnRows, Array]:
    """Return the rule with what earlier alerts leave of its budgets, and the snoozed rows."""
    rule, silent = current.stated, np.zeros(len(current.units.of_row), np.bool_)
    unit_of_alert = episode_of_alert = _match_groups(
        before.units, current.units, rule.per if current.periods else rule.episode
    )
    if current.periods:
        used = np.bincount(unit_of_alert[unit_of_alert >= 0], minlength=len(current.budgets))
        current = current._replace(budgets=np.maximum(current.budgets - used, 0))
    if before.times and current.times and before.times.kind != current.times.kind:
        raise _kind_mismatch(rule.time, before.times.kind, current.times.kind)
    if (
        not rule.is_ranked
        and (late := _time_since_alert(before, unit_of_alert, current, current.units) < 0).any()
    ):
        raise ValueError(
            Message(
                "{row} is older than an earlier alert of its {unit}, which it could have changed. "
                "Decide on rows in order of time.",
                row=Row(np.argmax(late)),
                unit=rule.unit,
            )
        )
    if before.episode_ids and current.episode_ids and current.episodes and current.times:
        if current.periods:
            episode_id = _match_groups(before.episode_ids, current.episode_ids, rule.episode)
            pairs = np.where(
                np.minimum(unit_of_alert, episode_id) < 0,
                -1,
                unit_of_alert * len(current.episode_ids.names) + episode_id,
            )
            episode_of_alert = _match_groups(
                Groups(pairs.tolist(), np.arange(len(pairs))), current.episodes, None
            )
        snooze = math.inf if rule.is_ranked else current.times.in_ticks(rule.snooze or 0)
        silent = _time_since_alert(before, episode_of_alert, current, current.episodes) < snooze
    return current, silent


def _time_since_alert(
    before: RuleOnRows, group_of_alert: Array, current: RuleOnRows, groups: Groups
) -> Array:
    """Return, for each row, the time since its group's last earlier alert, in the row's ticks.

    It is infinite if the group had none.
    """
    assert before.times
    assert current.times
    order = np.argsort(before.times.values, kind="stable")
    last = np.full(len(groups.names) + 1, -1)
    np.maximum.at(last, group_of_alert[order], np.arange(len(order)))
    gaps = current.times.values - before.times.values[order][last[groups.of_row]]
    if gaps.dtype.kind == "m":
        gaps = gaps / np.ones((), current.times.values.dtype.str.replace("M", "m"))
    return np.where(last[groups.of_row] < 0, math.inf, gaps)


def _match_groups(before: Groups, current: Groups, column: object) -> Array:
    """Return, for each earlier row, the number of its group among the current ones, or -1."""
    kind, names = _comparable(before.names)
    current_kind, current_names = _comparable(current.names)
    if names and kind != current_kind:
        raise _kind_mismatch(column, kind, current_kind)
    numbers = {name: i for i, name in enumerate(current_names)}
    return np.array([numbers.get(name, -1) for name in names], np.int64)[before.of_row]


def _comparable(names: list[Any]) -> tuple[str, list[Any]]:
    """Return the kind of the names, and the names in a form that compares across batches."""
    if names and isinstance(names[0], dt.date | np.datetime64):
        times = as_times(names, "the periods")
        return times.kind, times.values.astype("M8[us]").tolist()
    return "text" if names and isinstance(names[0], str) else "numbers", names


def _kind_mismatch(column: object, before: str, now: str) -> ValueError:
    return ValueError(
        Message(
            "The column {column!r} holds {before} in `earlier`, but {now} in `cost_data`, so they "
            "cannot be matched. Give it one type in both.",
            column=column,
            before=before,
            now=now,
        )
    )
