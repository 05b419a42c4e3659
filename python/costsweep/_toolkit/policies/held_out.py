"""What a policy does on labelled rows, in figures and in plain words."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import LIMITS, Rows, ScoredRows
from costsweep._core.formatting import (
    Grid,
    as_text,
    describe_breach,
    describe_broken,
    describe_no_costs,
    describe_prevalence,
    describe_range,
    describe_reweighting,
    format_amount,
    format_count,
    format_parts,
    format_percent,
    format_percent_inside,
    format_share,
    format_threshold,
    format_value,
    limit_phrase,
    listing,
)
from costsweep._core.input.columns import Array
from costsweep._core.input.models import ModelName
from costsweep._core.input.times import Times, describe_length
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.measures.result import Result
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._core.spec.scenario import Prevalence, Scenario, ends_of, middle_of, rule_of
from costsweep._toolkit.intervals.interval import Interval


class Episodes(NamedTuple):
    """Each array has an entry for each episode."""

    row: Array  # its first
    weight: Array
    alerts: Array
    on_positives: Array  # the catch, and the repeats after it
    lead_time: Array  # which has meaning only if it was caught
    span: Array

    @classmethod
    def of(cls, rows: Rows, model: ScoredRows, threshold: float) -> Episodes | None:
        if not (rows.rule and rows.rule.episodes and rows.rule.times):
            return None
        alerts, on_positives, catch, last_positive, first, last = model.episode_outcomes(
            threshold
        ).T
        times = rows.rule.times.values
        weight = (
            np.ones(len(first), np.int64)
            if rows.weights is None
            else rows.weights[first].astype(float)
        )
        lead_time, span = times[last_positive] - times[catch], times[last] - times[first]
        return cls(first, weight, alerts, on_positives, lead_time, span).only(weight > 0)

    def only(self, chosen: Array) -> Episodes:
        return Episodes(*(column[chosen] for column in self))

    def total(self, of_each: Array | int) -> float:
        return (self.weight * of_each).sum().item()  # type: ignore[no-any-return]

    @property
    def caught(self) -> Episodes:
        return self.only(self.on_positives > 0)

    def members(self) -> dict[str, float | Array]:
        """Those of a `HeldOut`."""
        return {
            "episodes": self.total(1),
            "episodes_alerted": self.total(self.alerts > 0),
            "repeats": self.total(np.maximum(self.on_positives - 1, 0)),
            "lead_times": self.caught.lead_time,
        }

    def counts(self, point: OperatingPoint) -> dict[str, str]:
        repeats = self.total(np.maximum(self.on_positives - 1, 0))
        counts = {
            "Episodes": self.total(1),
            "Episodes with an alert": self.total(self.alerts > 0),
            "Real episodes": point.tp + point.fn,
            "Real episodes caught": point.tp,
            "Real episodes missed": point.fn,
            "Alerts": point.tp + point.fp,
            "Repeats on real rows": repeats,
            "Alerts on other rows": max(point.fp - repeats, 0),
        }
        return {name: format_count(count) for name, count in counts.items()}

    def describe(self, point: OperatingPoint, time: str | None) -> list[str]:
        every, alerted, real, caught, missed, raised, repeats, false = self.counts(point).values()
        parts = [
            f"Of {every} episodes, it alerts in {alerted}. Of the {real} real ones, it catches "
            f"{caught} and misses {missed}."
        ]
        if alerts := point.tp + point.fp:
            useful = format_share(self.total(self.on_positives) / alerts)
            parts.append(
                f"It raises {raised} alerts{self._rate(alerts)}. Catches are {caught} of them, "
                f"repeats on real rows {repeats} and alerts on other rows {false}. So precision is "
                f"{format_share(point.precision)}, and {useful} of alerts fall on real rows."
            )
        if point.tp:
            parts.append(
                f"The median lead time, from a catch to the episode's last real row, is "
                f"{self._median_lead(time)}."
            )
        return parts

    def _rate(self, alerts: float) -> str:
        days = self.total(self.span / np.timedelta64(1, "D")) if self.span.dtype.kind == "m" else 0
        return (
            f", or {format_amount(100 * alerts / days)} for each 100 days monitored" if days else ""
        )

    def _median_lead(self, time: str | None) -> str:
        caught = self.caught
        ticks = Times(caught.lead_time).ticks
        middle = np.quantile(ticks, 0.5, weights=caught.weight, method="inverted_cdf")
        if caught.lead_time.dtype.kind != "m":
            return f"{format_amount(middle)} units of {time!r}"
        return describe_length(caught.lead_time[ticks == middle][0].astype("m8[s]").item())


class Context(NamedTuple):
    """What an explanation needs besides the point. The defaults let older pickles load."""

    model: ModelName
    nobody: OperatingPoint
    everybody: OperatingPoint
    limits: dict[str, float]  # as they apply to these rows
    binding: tuple[str, ...]
    next_lower: float = math.nan  # the greatest score below the threshold
    weighted: bool = False
    assumed_odds: float | None = None  # the validation rows' N / P, if no costs were stated
    prevalence: Prevalence | None = None  # the scenario's, whether or not it was applied
    # If it was applied: the policy, flagging nobody and flagging everybody, without it.
    observed: tuple[OperatingPoint, ...] = ()
    rank: str = "score"
    scenario: Scenario | None = None
    periods: int = 0
    was_selected: bool = True  # and not set by hand
    drawn: str | None = None  # what a resample takes whole, under a rule
    # Under a range of prevalence, the point that was chosen for its middle alone.
    at_middle: OperatingPoint | None = None

    @property
    def ends(self) -> tuple[float, float] | None:
        """Of a range of prevalence, if it was applied."""
        return ends_of(self.prevalence) if self.observed else None

    @property
    def rule(self) -> AlertRule | None:
        return None if self.scenario is None else rule_of(self.scenario)


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Result):
    """`HeldOut` describes the members."""

    point: OperatingPoint
    retuned_normalized_cost: float
    retuned_violated: tuple[str, ...]
    cost_interval: Interval | None
    normalized_cost_interval: Interval | None
    precision_interval: Interval | None
    alert_rate_interval: Interval | None
    _context: Context
    recall_interval: Interval | None = None  # from here on, the defaults let older pickles load
    prevalence_range: tuple[float, float] | None = None
    periods_over_budget: float | None = None
    episodes: float | None = None
    episodes_alerted: float | None = None
    repeats: float | None = None
    lead_times: Array | None = None
    _episodes: Episodes | None = None


CASES = 10_000
IN_MONEY = "That threshold is money, and not a score."
# The limits that a change in the share of real cases can break.
OF_PREVALENCE = ("min_precision", "max_alerts", "max_alert_rate")


def sentences(outcome: Outcome) -> list[str]:
    """Short paragraphs, of which the first is the rule."""
    point, context = outcome.point, outcome._context
    parts = [_rule(point, context)]
    if context.assumed_odds is not None:
        parts.append(describe_no_costs(context.assumed_odds, chosen=context.was_selected))
    if context.weighted:
        parts.append("Each row counts as many cases as its weight.")
    if context.prevalence is not None:
        parts += _as_they_are(context, context.prevalence)
    parts += [
        *describe_counts(outcome),
        describe_cost(point, context.nobody, context.everybody, context.rule),
        *_budget(outcome),
    ]
    rows = "The reweighted rows" if context.observed else "These rows"
    if context.limits:
        binding = [_binding(point, context)] * context.was_selected
        parts.append(" ".join([*binding, _verdict(rows, point, context.limits, context.ends)]))
    else:
        parts.append(f"There are no{' other' * bool(context.periods)} limits.")
    return [*parts, *_cost_of_range(point, context), *_drift(outcome), *_margins(outcome)]


def describe_counts(outcome: Outcome) -> list[str]:
    if outcome._episodes and (rule := outcome._context.rule):
        return [rule.describe_episodes(), *outcome._episodes.describe(outcome.point, rule.time)]
    return [describe_alerts(outcome.point)]


def _budget(outcome: Outcome) -> list[str]:
    context = outcome._context
    if context.rule is None or outcome.periods_over_budget is None:
        return []
    over = round(outcome.periods_over_budget * context.periods)
    return [
        f"{context.rule.describe_budget(context.rank)} More cases than that reached the threshold "
        f"in {over:,} of the {context.periods:,} periods"
        + (", and the rest went unflagged." if over else ".")
    ]


def _cost_of_range(point: OperatingPoint, context: Context) -> list[str]:
    if not (context.ends and context.limits and (other := context.at_middle)):
        return []
    alone = f"chosen for {format_percent(middle_of(context.ends))} alone"
    if (other.tp, other.fp) == (point.tp, point.fp):
        return [f"The margin for that range costs nothing: a threshold {alone} flags the same."]
    if point.total_cost is None or other.total_cost is None:
        extra = 100 * (point.normalized_cost - other.normalized_cost)
        amount = f"{abs(extra):.3g} percentage points of the worst cost"
    else:
        extra = point.total_cost - other.total_cost
        amount = f"{format_amount(abs(extra))} in all"
    return [
        f"On these rows, the margin for that range {'saves' if extra < 0 else 'costs'} {amount}, "
        f"against the threshold that would be {alone}."
    ]


def _drift(outcome: Outcome) -> list[str]:
    """The ends are rounded inwards, so that the sentence stays true."""
    point, context = outcome.point, outcome._context
    names = [name for name in context.limits if name in OF_PREVALENCE]
    if not names or outcome.prevalence_range in (None, (0, 1)):
        return []
    assert outcome.prevalence_range is not None
    least, greatest = outcome.prevalence_range
    low, real, high = format_percent_inside(least, (point.tp + point.fn) / _size(point), greatest)
    span = (
        f"at most {high}"
        if least == 0
        else f"at least {low}"
        if greatest == 1
        else f"from {low} to {high}"
    )
    limits = list(dict.fromkeys(LIMITS[name].share_words for name in names))
    return [
        f"Real cases are {real} of all. If nothing else drifts, the limit{'s' * (len(limits) > 1)} "
        f"on the share {listing(limits)} will hold while they are {span}."
    ]


def describe_alerts(point: OperatingPoint) -> str:
    cases, flagged = format_count(_size(point)), format_count(point.tp + point.fp)
    real, missed, positives = format_parts(point.tp, point.fn)
    return (
        f"Of {cases} cases it flags {flagged}, of which {real} are real. It misses {missed} of "
        f"the {positives} real cases. As a rate, it flags {_per_cases(point.alert_rate)} per "
        f"{CASES:,} cases."
    )


def describe_cost(
    point: OperatingPoint,
    none: OperatingPoint,
    every: OperatingPoint,
    rule: AlertRule | None = None,
) -> str:
    """The other two points are those at which no row reaches the threshold, and every row does."""
    if point.cost is None and math.isnan(point.normalized_cost):
        return "These cases are all of one class, which leaves their cost undefined."
    own, nobody, everybody = (
        format_share(p.normalized_cost) if p.total_cost is None else format_amount(p.total_cost)
        for p in (point, none, every)
    )
    against = f"against {nobody} for flagging nobody and {everybody} for {no_threshold(rule)}"
    if point.cost is None:
        return f"That costs {own} of what getting every case wrong would, {against}."
    return (
        f"That costs {own} in all, {against}. As a rate, it costs {_per_cases(point.cost)} per "
        f"{CASES:,} {'rows' if rule and rule.episode else 'cases'}.{_saving(point)}"
    )


def no_threshold(rule: AlertRule | None) -> str:
    """What a policy does if every row reaches its threshold."""
    if rule is None:
        return "flagging everybody"
    return "alerting whenever the rule allows" if rule.per is None else "spending the whole budget"


def _saving(point: OperatingPoint) -> str:
    if not point.total_saving:
        return ""
    verb = "saves" if point.total_saving > 0 else "loses"
    return f" Against flagging nobody, it {verb} {format_amount(abs(point.total_saving))}."


def _rule(point: OperatingPoint, context: Context) -> str:
    if point.threshold == math.inf:
        return "The policy flags nobody."
    noun = "its expected saving" if context.rank == "saving" else "its score"
    score = noun if context.model is None else f"{noun} from {context.model!r}"
    threshold = format_threshold(point.threshold, context.next_lower, frozen=True)
    rule = f"The policy flags a case when {score} is {threshold} or more"
    if float(threshold) != point.threshold:
        rule += " (rounded down, which changes no decision on these rows)"
    return f"{rule}.{f' {IN_MONEY}' * (context.rank == 'saving')}"


def _as_they_are(context: Context, prevalence: Prevalence) -> list[str]:
    if not context.observed:
        stated = describe_prevalence(prevalence)
        return [f"The rows are taken as they are, and not at the stated {stated} of real cases."]
    point, nobody, everybody = context.observed
    reweighting = describe_reweighting((point.tp + point.fn) / _size(point), prevalence)
    return [
        f"First, the rows as they are. {describe_alerts(point)}",
        describe_cost(point, nobody, everybody, context.rule),
        *([_verdict("As they are, these rows", point, context.limits)] if context.limits else []),
        f"{reweighting} The figures that follow are for the reweighted rows.",
    ]


def _margins(outcome: Outcome) -> list[str]:
    cases, real, found = "cases", "real", "real cases are found"
    if outcome._episodes:
        cases, real, found = "rows", "catches", "real episodes are caught"
    claims = [
        (outcome.cost_interval, f"the cost per {CASES:,} {cases} is {{}}", _per_cases),
        (
            None if outcome.cost_interval else outcome.normalized_cost_interval,
            "the cost is {} of the worst",
            _rough_percent,
        ),
        (outcome.precision_interval, f"{{}} of alerts are {real}", _rough_percent),
        (outcome.recall_interval, f"{{}} of {found}", _rough_percent),
        (outcome.alert_rate_interval, f"{{}} of {cases} are flagged", _rough_percent),
    ]
    known = [(x, words, show) for x, words, show in claims if x and not math.isnan(x.low)]
    if not known:
        return []
    *others, last = (words.format(f"{show(x.low)} to {show(x.high)}") for x, words, show in known)
    joined = f"{', '.join(others)}, and {last}" if others else last
    drawn = f" Whole {x}s were resampled." if (x := outcome._context.drawn) else ""
    return [f"With {format_percent(known[0][0].confidence)} confidence, {joined}.{drawn}"]


def _per_cases(mean: float) -> str:
    return format_amount(CASES * mean)


def _rough_percent(share: float) -> str:
    return format_percent(share, digits=3)


def _binding(point: OperatingPoint, context: Context) -> str:
    if not context.binding:
        return "No limit binds the threshold."
    phrases = (limit_phrase(name, _share(name, point, context.limits)) for name in context.binding)
    return f"The threshold is held back by {listing(list(dict.fromkeys(phrases)))}."


def breaches(
    point: OperatingPoint, limits: dict[str, float], ends: tuple[float, float] | None = None
) -> list[str]:
    """Each broken limit, with what was found. A count and a share can come to the same limit."""

    def breach(name: str) -> str:
        limit, where = LIMITS[name], ""
        found = getattr(point, limit.measure)
        if ends and name in OF_PREVALENCE:
            worst = min if limit.is_minimum else max
            found, end = worst((_at_prevalence(point, x)[limit.measure], x) for x in ends)
            where = f" when real cases are {format_percent(end)} of all"
        return describe_breach(name, _share(name, point, limits), found) + where

    return list(dict.fromkeys(map(breach, point.violated)))


def _at_prevalence(point: OperatingPoint, share: float) -> dict[str, float]:
    rate = share * point.recall + (1 - share) * point.fpr
    return {"alert_rate": rate, "precision": share * point.recall / (rate or math.nan)}


def _verdict(
    rows: str,
    point: OperatingPoint,
    limits: dict[str, float],
    ends: tuple[float, float] | None = None,
) -> str:
    broken = " ".join(f"{rows} break {x}." for x in breaches(point, limits, ends))
    throughout = f" while real cases are {describe_range(ends)} of all" if ends else ""
    return broken or f"{rows} meet every limit{throughout}."


def _share(name: str, point: OperatingPoint, limits: dict[str, float]) -> float:
    return limits[name] / (_size(point) if LIMITS[name].is_count else 1)


def _size(point: OperatingPoint) -> float:
    return point.tp + point.fp + point.fn + point.tn


_OF_POINT = ("tp", "fp", "fn", "tn", "precision", "recall", "alert_rate", "normalized_cost")
_OF_MONEY = ("cost", "total_cost", "total_saving")
_OF_EPISODES = ("episodes", "episodes_alerted", "repeats")


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut(Outcome):
    """The result of `Policy.evaluate`. A broken limit is reported, and never repaired.

    Attributes
    ----------
    point : OperatingPoint
        The outcome of the frozen threshold.
    retuned_normalized_cost : float
        The mean normalized cost if the schedule is followed once the costs are known. Under fixed
        costs it is the point's own.
    retuned_violated : tuple of str
        The limits that any of the schedule's thresholds breaks.
    cost_interval, normalized_cost_interval, precision_interval, alert_rate_interval : Interval
        For those members of the point. None without ``resamples``, or where the member is None.
    recall_interval : Interval
        Likewise.
    prevalence_range : tuple or None
        The least and greatest share of positives at which the same recall and FPR would meet
        ``min_precision`` and the limits on alerts. None if no share would, or under a rule.
    periods_over_budget : float or None
        Under a budget, the share of periods in which more than it reached the threshold.
    episodes, episodes_alerted : int, float or None
        With episodes, how many there are, and how many have any alert. ``point.tp`` were caught.
    repeats : int, float or None
        The alerts on positive rows after a catch. They are among ``point.fp``.
    lead_times : ndarray or None
        For each catch, the time from it to its episode's last positive row.
    groups : dict
        With ``by``, a `HeldOut` for each group, at the same threshold.
    """

    _groups: tuple[tuple[Any, HeldOut], ...] = ()

    @cached_property
    def groups(self) -> dict[Any, HeldOut]:
        return dict(self._groups)

    def explain(self) -> str:
        """The outcome in plain words. Under a ``prevalence``, the rows as they are come first."""
        text = "\n".join(textwrap.fill(part, 88) for part in sentences(self))
        return f"{text}\n\n{as_text([self._by_group()])}" if self._groups else text

    def columns(self) -> dict[str, Any]:
        """A row for all the rows, whose ``group`` is None, and then one for each group."""
        names, parts = zip((None, self), *self._groups, strict=True)
        return {"group": list(names), **outcome_columns(parts)}

    def __repr__(self) -> str:
        money = " (its threshold is money, not a score)" * (self._context.rank == "saving")
        return (
            f"HeldOut(point={self.point!r}{money}, "
            f"retuned_normalized_cost={self.retuned_normalized_cost:.6g}, "
            f"retuned_violated={self.retuned_violated})"
        )

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": dict(self._groups)}

    def _by_group(self) -> Grid:
        return outcome_grid("group", self.groups, sizes=True)


def outcome_columns(outcomes: Sequence[HeldOut]) -> dict[str, Any]:
    """Members that are None are left out."""
    first, points = outcomes[0], [x.point for x in outcomes]
    columns: dict[str, Any] = {}
    for name in _OF_POINT + (() if first.point.cost is None else _OF_MONEY):
        columns[name] = np.array([getattr(point, name) for point in points])
        if getattr(first, f"{name}_interval", None) is not None:
            intervals = [getattr(x, f"{name}_interval") for x in outcomes]
            columns[f"{name}_low"] = np.array([x.low for x in intervals])
            columns[f"{name}_high"] = np.array([x.high for x in intervals])
    if first.periods_over_budget is not None:
        columns["periods_over_budget"] = np.array([x.periods_over_budget for x in outcomes])
    for name in _OF_EPISODES * (first.episodes is not None):
        columns[name] = np.array([getattr(x, name) for x in outcomes])
    return columns | {"violated": [", ".join(point.violated) for point in points]}


def outcome_grid(title: str, outcomes: Mapping[Any, HeldOut], *, sizes: bool = False) -> Grid:
    """A row for each outcome. With ``sizes``, they are of different rows."""
    points, parts = [x.point for x in outcomes.values()], outcomes.values()
    columns = {title: list(map(str, outcomes))}
    if sizes:
        cases = [
            x.episodes or p.tp + p.fp + p.fn + p.tn for x, p in zip(parts, points, strict=True)
        ]
        columns["episodes" if any(x.episodes for x in parts) else "cases"] = list(
            map(format_count, cases)
        )
        columns["real"] = [
            format_share((p.tp + p.fn) / n) for p, n in zip(points, cases, strict=True)
        ]
    columns["alerts"] = [format_count(p.tp + p.fp) for p in points]
    columns["precision"] = [format_share(p.precision) for p in points]
    columns["recall"] = [format_share(p.recall) for p in points]
    if points[0].cost is None:
        columns["normalized cost"] = [format_value(p.normalized_cost) for p in points]
    else:
        columns["cost"] = [format_value(p.total_cost, money=True) for p in points]
        columns["saved"] = [format_value(p.total_saving, money=True) for p in points]
    if over := [x.periods_over_budget for x in parts if x.periods_over_budget is not None]:
        columns["periods over budget"] = list(map(format_share, over))
    if any(p.violated for p in points):
        columns["breaks limit on"] = [describe_broken(p.violated) for p in points]
    return Grid(list(columns), list(zip(*columns.values(), strict=True)))
