"""What a threshold does to each episode, in the figures that a clinical reviewer asks for."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from costsweep._core.engine import Groups, Partition, Rows, ScoredRows
from costsweep._core.formatting import format_amount, format_count, format_share
from costsweep._core.input.columns import Array, pandas_index
from costsweep._core.input.times import Times, check_comparable, describe_length, times_at
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.messages import Column, Message, Row
from costsweep._core.nouns import NOUNS, capitalized
from costsweep._core.spec.costs import look_up_column

_MOST_ALERTED = 0.1  # the share of the alerted episodes whose share of the alerts is stated


@dataclass(frozen=True, eq=False)
class Episodes:
    """Some episodes' outcomes. Each array has an entry for each episode."""

    row: Array  # its first row
    weight: Array
    alerts: Array
    on_positives: Array  # the catch, and the repeats after it
    is_real: Array  # whether it has a positive row
    has_event: Array  # whether it has that, or an onset
    lead_time: Array  # which has meaning only if it was caught
    monitored: Array  # from its first row to its last, and one usual gap between rows more
    time: str  # the column's name
    # The most time from a positive row to its onset, if there are onsets and any such row.
    window: Array | None

    @classmethod
    def of(cls, rows: Rows, model: ScoredRows, threshold: float) -> Episodes | None:
        """Replay the model at a threshold. Return None if the rows have no episodes."""
        if not ((rule := rows.rule) and rule.episodes and rule.times and rule.stated.time):
            return None
        alerts, on_positives, catch, first_positive, last_positive, first, last = (
            model.episode_outcomes(threshold).T
        )
        times, is_real = rule.times.values, first_positive >= 0
        has_event, lead_time, window = is_real, times[last_positive] - times[catch], None
        if rule.stated.onset is not None:
            # A caught episode has the onset of its catch, so an episode may have several events.
            asked = np.where(catch >= 0, catch, np.where(is_real, first_positive, first))
            onsets, has_event = _read_onsets(rows, asked, is_real)
            lead_time = onsets - times[catch]
            leads = (onsets - times[first_positive])[is_real]
            window = np.sort(leads)[-1:] if len(leads) else None
        monitored = times[last] - times[first]
        if monitored.dtype.kind == "m":
            monitored = monitored + np.array(round(model.usual_gap()), monitored.dtype)
        weight = np.ones_like(first) if rows.weights is None else rows.weights[first].astype(float)
        columns = first, weight, alerts, on_positives, is_real, has_event, lead_time, monitored
        return cls(*columns, rule.stated.time, window).only(weight > 0)

    def only(self, chosen: Array) -> Episodes:
        """Return the episodes that a mask or some positions choose."""
        columns = {x: y[chosen] for x, y in vars(self).items() if x not in ("time", "window")}
        return dataclasses.replace(self, **columns)

    def split(self, groups: Groups) -> list[Episodes]:
        """Return the episodes of each group, which is that of an episode's first row."""
        partition = Partition.by_group(groups.of_row[self.row], len(groups.names))
        return [self.only(places) for places in partition.split(np.arange(len(self.row)))]

    def total(self, of_each: Array | int) -> float:
        """Sum a value over the episodes, by weight."""
        return (self.weight * of_each).sum().item()  # type: ignore[no-any-return]

    @property
    def caught(self) -> Episodes:
        return self.only(self.on_positives > 0)

    def members(self) -> dict[str, float | Array]:
        """Return the members of a `HeldOut` that are about episodes."""
        return {
            "episodes": self.total(1),
            "episodes_alerted": self.total(self.alerts > 0),
            "repeats": self.total(np.maximum(self.on_positives - 1, 0)),
            "episode_specificity": self._share(self.alerts == 0, ~self.has_event),
            "lead_times": self.lead_time[self.on_positives > 0],
        }

    def counts(self, point: OperatingPoint) -> dict[str, str]:
        """Return the counts of episodes and alerts as text, by their titles."""
        repeats = self.total(np.maximum(self.on_positives - 1, 0))
        counts = {
            capitalized(NOUNS.episodes): self.total(1),
            f"{capitalized(NOUNS.episodes)} with an alert": self.total(self.alerts > 0),
            capitalized(NOUNS.real_episodes): point.tp + point.fn,
            f"{capitalized(NOUNS.real_episodes)} caught": point.tp,
            f"{capitalized(NOUNS.real_episodes)} missed": point.fn,
            "Alerts": point.tp + point.fp,
            f"Repeats on {NOUNS.real_rows}": repeats,
            "Alerts on other rows": max(point.fp - repeats, 0),
        }
        return {name: format_count(count) for name, count in counts.items()}

    def rates(self, point: OperatingPoint) -> dict[str, str]:
        """Return the figures by episode as text, by their titles."""
        specificity, npv = map(format_share, self._of_quiet_episodes())
        rates = {
            f"Specificity, by {NOUNS.episode}": specificity,
            f"Negative predictive value, by {NOUNS.episode}": npv,
        }
        if point.tp:
            rates["Alerts for each catch"] = f"{(point.tp + point.fp) / point.tp:,.1f}"
        if uncatchable := self.total(self.has_event & ~self.is_real):
            rates["Events that no row could catch"] = format_count(uncatchable)
        return rates

    def describe(self, point: OperatingPoint) -> list[str]:
        """Describe the catches, the alerts and the lead time."""
        every, alerted, real, caught, missed, raised, repeats, false = self.counts(point).values()
        parts = [
            f"Of {every} {NOUNS.episodes}, it alerts in {alerted}. Of the {real} "
            f"{NOUNS.real_episodes}, it catches {caught} and misses {missed}."
            + self._describe_uncatchable(point)
            + self._describe_quiet()
        ]
        if alerts := point.tp + point.fp:
            useful = format_share(self.total(self.on_positives) / alerts)
            parts.append(
                f"It raises {raised} alerts{self._rate(alerts)}. Catches are {caught} of them, "
                f"repeats on {NOUNS.real_rows} {repeats} and alerts on other rows {false}. So "
                f"precision is {format_share(point.precision)}, and {useful} of alerts fall on "
                f"{NOUNS.real_rows}."
                + (f" Each catch takes {alerts / point.tp:,.1f} alerts." if point.tp else "")
                + self._describe_most_alerted()
            )
        if point.tp and self.window is None:
            parts.append(
                f"The median lead time, from a catch to the {NOUNS.episode}'s last "
                f"{NOUNS.real_row}, is {self.median_lead()}."
            )
        elif point.tp and self.window is not None:
            parts.append(
                f"The median lead time, from a catch to the onset, is {self.median_lead()}. Real "
                f"rows lie up to {self._length(self.window)} before the onset."
            )
        return parts

    def describe_beyond_counts(self, point: OperatingPoint) -> list[str]:
        """Describe what `counts`, `rates` and the median lead time leave out."""
        alerts = point.tp + point.fp
        parts = [
            self._describe_uncatchable(point),
            alerts
            and self._rate(alerts)
            and f" It raises {format_count(alerts)} alerts{self._rate(alerts)}.",
            self._describe_most_alerted(),
        ]
        if point.tp:
            end = (
                f"the {NOUNS.episode}'s last {NOUNS.real_row}"
                if self.window is None
                else "the onset"
            )
            parts.append(f" Lead time runs from a catch to {end}.")
        return [text] if (text := "".join(filter(None, parts)).strip()) else []  # type: ignore[arg-type]

    def _share(self, some: Array, among: Array) -> float:
        return self.total(some & among) / (self.total(among) or math.nan)

    def _of_quiet_episodes(self) -> tuple[float, float]:
        """Return the specificity and the negative predictive value."""
        is_quiet, is_well = self.alerts == 0, ~self.has_event
        return self._share(is_quiet, is_well), self._share(is_well, is_quiet)

    def _describe_uncatchable(self, point: OperatingPoint) -> str:
        if not (count := self.total(self.has_event & ~self.is_real)):
            return ""
        recall = format_share(point.tp / (point.tp + point.fn + count))
        return (
            f" Another {format_count(count)} had an event but no {NOUNS.real_row}, and so could "
            f"not be caught. Counting those as missed, the recall is {recall}."
        )

    def _describe_quiet(self) -> str:
        specificity, npv = self._of_quiet_episodes()
        quiet = f"{NOUNS.episodes} with no event"
        claims = {
            f"Of the {quiet}, {{}} have no alert (the specificity).": specificity,
            "Of those with no alert, {} have no event (the negative predictive value).": npv,
        }
        if math.isnan(specificity):
            return ""
        return "".join(
            f" {x.format(format_share(y))}" for x, y in claims.items() if not math.isnan(y)
        )

    def _describe_most_alerted(self) -> str:
        """Say what share of the alerts goes to a tenth of the alerted episodes, if that tells."""
        order = np.argsort(-self.alerts)[: np.count_nonzero(self.alerts)]
        if len(order) < 1 / _MOST_ALERTED or self.alerts[order[0]] == 1:
            return ""
        weights = self.weight[order]
        episodes, alerts = (
            np.append(0, x.cumsum()) for x in (weights, weights * self.alerts[order])
        )
        share = np.interp(_MOST_ALERTED * episodes[-1], episodes, alerts) / alerts[-1]
        return (
            f" Among the {NOUNS.episodes} with an alert, the most alerted tenth get "
            f"{format_share(share)} of the alerts."
        )

    def _rate(self, alerts: float) -> str:
        is_dated = self.monitored.dtype.kind == "m"
        days = self.total(self.monitored / np.timedelta64(1, "D")) if is_dated else 0
        return (
            f", or {format_amount(100 * alerts / days)} for each 100 days monitored" if days else ""
        )

    def median_lead(self) -> str:
        """Write the median lead time. There must be a catch."""
        caught = self.caught
        ticks = Times(caught.lead_time).ticks
        middle = np.quantile(ticks, 0.5, weights=caught.weight, method="inverted_cdf")
        return self._length(caught.lead_time[ticks == middle])

    def _length(self, lengths: Array) -> str:
        """Write the first of some lengths of time."""
        if lengths.dtype.kind != "m":
            return f"{format_amount(lengths[0].item())} units of {self.time!r}"
        return describe_length(lengths[0].astype("m8[s]").item(), roughly=True)


def _read_onsets(rows: Rows, asked: Array, is_real: Array) -> tuple[Array, Array]:
    """Return the onset in one row of each episode, and whether there is one.

    An episode with no onset gets that row's own time.
    """
    assert rows.rule
    rule, times = rows.rule.stated, rows.rule.times
    assert rule.onset
    assert rule.time
    assert times
    column = look_up_column(rule.onset, rows.cost_data, "The scenario names")
    name = Column("cost_data", rule.onset)
    rows.aligned.add(name, len(column), pandas_index(column))
    found, has_onset = times_at(column, asked, name)
    if (is_real & ~has_onset).any():
        raise ValueError(
            Message(
                "{name} has no time at {row}, which is positive. Give every positive row the time "
                "of its event.",
                name=name,
                row=Row(asked[is_real & ~has_onset].min()),
            )
        )
    onsets = times.values[asked]
    if has_onset.any():
        found = found.like(times).in_zone(rule.zone, name)
        check_comparable(found, name, times, Column("cost_data", rule.time))
        onsets = onsets.astype(np.result_type(onsets, found.values))
        onsets[has_onset] = found.values
    return onsets, has_onset
