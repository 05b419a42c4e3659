"""An alerting rule applied to rows: the columns that it reads, and what they keep together."""

import collections
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from costsweep import _kernel
from costsweep._core.engine.groups import (
    Groups,
    as_groups,
    joint_groups,
)
from costsweep._core.input.columns import (
    Array,
    Floats,
    as_numbers,
    check_finite,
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
    episodes: Groups | None  # the same, but split between periods unless they carry over
    prevalence: float | None = None  # the rows are reweighted to it before the budget is spent

    @property
    def size(self) -> int:
        """The number of rows."""
        groups = self.periods or self.episodes
        assert groups is not None
        return len(groups.of_row)

    @property
    def spans_periods(self) -> bool:
        """Whether some episode has rows in several periods."""
        if not (self.periods and self.episodes and self.stated.carry_over):
            return False
        return self.episodes.first_uneven(self.periods.of_row) is not None

    @property
    def unit(self) -> str:
        """What resamples and the forecast's folds take whole: "period" or "episode".

        Where episodes span periods no rows are independent of the rest. Each episode is then taken
        with the alerts that it got among all the rows.
        """
        return "period" if self.periods and not self.spans_periods else "episode"

    @property
    def units(self) -> Groups:
        """The groups of rows that `unit` names."""
        units = self.periods if self.unit == "period" else self.episodes
        assert units is not None
        return units

    @property
    def wholes(self) -> dict[str, Groups]:
        """The groups that some rows must hold whole if the rule is to be applied to them alone."""
        episodes = None if self.stated.splits_episodes else self.episodes
        return {x: y for x, y in (("period", self.periods), ("episode", episodes)) if y}

    @property
    def has_local_offsets(self) -> bool:
        """Whether periods are cut on a clock that is never UTC's, and is known only by offsets."""
        is_cut = self.stated.period_length is not None
        return bool(is_cut and self.times and not self.times.zone and self.times.is_never_utc)

    def of_first_rows(self, values: Array) -> Array:
        """Give each row the value that its episode's earliest row has."""
        assert self.episodes
        assert self.times
        episode, ticks = self.episodes.of_row, self.times.ticks
        starts = self.episodes.one_each(ticks)
        np.minimum.at(starts, episode, ticks)
        at_start = np.flatnonzero(ticks == starts[episode])
        first = np.full(len(starts), len(ticks))
        np.minimum.at(first, episode[at_start], at_start)
        return np.asarray(values[first][episode])

    def in_row_order(self) -> "RuleOnRows":
        """Return the rule with whole alerts only. Without times, rows arrive in their order."""
        times = self.times or Times(np.broadcast_to(np.int64(0), self.size))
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
            shared = self.stated.period if self.unit == "period" else repr(self.stated.episode)
            fault = f"Every row has the same {shared}, and this needs many."
            raise ValueError(Message.of(fault, " ", advice) if advice else fault)
        return self.whole_units(clusters)

    def whole_units(self, clusters: Array | None) -> Array:
        """Return the user's clusters, which must hold whole periods or episodes, or else those.

        If they hold whole periods that an episode spans, it goes with its first row.
        """
        if clusters is None:
            return self.units.of_row
        if (row := self.units.first_uneven(clusters)) is None:
            return clusters
        if self.periods and self.periods.first_uneven(clusters) is None:
            return self.of_first_rows(clusters)
        raise ValueError(
            Message(
                "The rows of each {unit} belong together, but `clusters` splits them, at "
                "{row}. Leave `clusters` out, or pass ones that hold whole {unit}s.",
                unit=self.unit,
                row=Row(row),
            )
        )

    def whole_groups(self, groups: Groups) -> Groups:
        """Return the groups with each episode wholly in that of its first row."""
        if self.prevalence is not None:
            raise ValueError(
                "Each group would be reweighted to the prevalence by itself, but the groups share "
                "one budget. Leave out the prevalence, or the groups."
            )
        if not self.episodes or self.episodes.first_uneven(groups.of_row) is None:
            return groups
        of_row = self.of_first_rows(groups.of_row)
        moved = len(np.unique(self.episodes.of_row[of_row != groups.of_row]))
        return groups.regrouped(of_row)._replace(moved_episodes=moved)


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
        naming = (
            "The budget names"
            if column in (*rule.period_columns, rule.budget)
            else "The scenario names"
        )
        values, name = look_up_column(column, table, naming, table_name), Column(table_name, column)
        converted = convert(values, name)
        check(name, _row_count(converted), pandas_index(values))
        return converted

    times = episode_ids = episodes = None
    if rule.time is not None:
        name = Column(table_name, rule.time)
        times = _suited_times(rule, read(rule.time, as_times), name, is_batch=is_batch)
    parts = [read(column, as_groups) for column in rule.period_columns]
    for column, part in zip(rule.period_columns, parts, strict=True):
        # With a length beside it, a column may have few rows for each value, as customers do.
        is_checked = table_name == "cost_data" and rule.period_length is None
        if is_checked and _are_moments(part, rule.budget, is_batch=is_batch):
            raise _periods_are_moments(column, part)
    if times and rule.period_length is not None:
        parts.append(as_groups(times.periods(rule.period_length), "per"))
    periods = joint_groups(parts) if parts else None
    if rule.episode is not None:
        episode_ids = episodes = read(rule.episode, as_groups)
        if periods and rule.splits_episodes:
            pairs = periods.of_row * len(episode_ids.names) + episode_ids.of_row
            episodes = as_groups(pairs, "episode")
    if periods and isinstance(rule.budget, str):
        budgets = _read_budgets(
            rule, periods, read(rule.budget, as_numbers), Column(table_name, rule.budget)
        )
    else:
        budgets = np.full(len(periods.names) if periods else 0, rule.budget or 0, np.float64)
    return RuleOnRows(rule, times, periods, budgets, episode_ids, episodes)


def _suited_times(rule: AlertRule, times: Times, name: Column, *, is_batch: bool) -> Times:
    """Return the times in the rule's zone, once they are known to suit its lengths."""
    # Dates that are written as numbers stay numbers for a period of 1, which suits them, and in a
    # batch that takes no length along them, since a few rows cannot show that they are dates.
    unread = (1, None) if is_batch else (1,)
    if rule.period_length not in unread or rule.snooze not in (None, 0, math.inf):
        times = times.suited_to([rule.period_length, rule.snooze], name)
    for keyword, length in (("per", rule.period_length), ("snooze", rule.snooze)):
        if length is not None:
            times.check_length(length, keyword, name)
    return times.in_zone(rule.zone, name)


def check_local_times(rule: RuleOnRows) -> None:
    """Refuse times in UTC, for a policy that was chosen on local offsets and has no zone."""
    is_cut = rule.stated.period_length is not None and rule.stated.zone is None
    if is_cut and rule.size and rule.times and rule.times.is_utc:
        raise ValueError(
            Message(
                "The policy was chosen on local times, but those of {time!r} are in UTC, where the "
                "periods would start at another hour. Choose it again with the `zone` of those "
                "local times, such as 'America/New_York', or write these times in it.",
                time=rule.stated.time,
            )
        )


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
