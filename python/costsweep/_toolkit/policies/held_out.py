"""What a policy does on labelled rows, in figures and in plain words."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from costsweep._core.engine import LIMITS
from costsweep._core.formatting import (
    Block,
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
from costsweep._core.input.columns import Array, Floats
from costsweep._core.input.models import ModelName
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.measures.result import Result
from costsweep._core.nouns import NOUNS, capitalized
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._core.spec.scenario import (
    Prevalence,
    Scenario,
    prevalence_ends,
    prevalence_midpoint,
    rule_of,
)
from costsweep._toolkit.forecast.result import CASES, Forecast, describe_agreement
from costsweep._toolkit.intervals.bootstrap import PointIntervals
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.policies.episodes import Episodes
from costsweep._toolkit.policies.stored import Validation
from costsweep._toolkit.policies.unequal_groups import UnequalGroups

IN_MONEY = "That threshold is money, and not a score."
# The limits that a change in the share of real cases can break.
PREVALENCE_LIMITS = ("min_precision", "max_alerts", "max_alert_rate")

_OF_POINT = ("tp", "fp", "fn", "tn", "precision", "recall", "alert_rate", "normalized_cost")
_OF_MONEY = ("cost", "total_cost", "total_saving")
_OF_EPISODES = ("episodes", "episodes_alerted", "repeats", "episode_specificity")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HeldOut(Result):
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
        ``min_precision`` and the limits on alerts. None if no share would, or under an alerting
        rule.
    periods_over_budget : float or None
        Under a budget, the share of periods in which more than it reached the threshold.
    episodes, episodes_alerted : int, float or None
        With episodes, how many there are, and how many have any alert. ``point.tp`` were caught.
    repeats : int, float or None
        The alerts on positive rows after a catch. They are among ``point.fp``.
    episode_specificity : float or None
        The share of the episodes with no event that never raised an alert.
    lead_times : ndarray or None
        For each catch, the time from it to the scenario's ``onset``, or without that, to its
        episode's last positive row.
    groups : dict
        With ``by``, a `HeldOut` for each group, at the same threshold.
    """

    point: OperatingPoint
    retuned_normalized_cost: float
    retuned_violated: tuple[str, ...]
    cost_interval: Interval | None = None
    normalized_cost_interval: Interval | None = None
    precision_interval: Interval | None = None
    alert_rate_interval: Interval | None = None
    recall_interval: Interval | None = None
    prevalence_range: tuple[float, float] | None = None
    periods_over_budget: float | None = None
    episodes: float | None = None
    episodes_alerted: float | None = None
    repeats: float | None = None
    episode_specificity: float | None = None
    lead_times: Array | None = None

    # What the rows were judged under.
    _scenario: Scenario  # with its prevalence, whether or not that was applied
    _limits: dict[str, float]  # as they apply to these rows
    _assumed_odds: float | None  # the N / P that stood in for costs, if none were stated
    _is_weighted: bool
    _periods: int

    # Other outcomes on the same rows.
    _nobody: OperatingPoint
    _everybody: OperatingPoint
    _observed: tuple[OperatingPoint, ...] | None  # those two after the point, before reweighting
    _at_middle: OperatingPoint | None = None  # as chosen for the middle of a range of prevalence

    # The policy.
    _model: ModelName = None
    _rank: str = "score"
    _binding: tuple[str, ...] | None = None  # None unless it was chosen under these conditions
    _validation: Validation | None = None
    _forecast: Forecast | None = None  # likewise
    _chosen_on: tuple[float, ...] | None = None  # the positives and the negatives that chose it
    _next_lower: float  # the greatest priority below its threshold

    # The outcome in more detail.
    _episodes: Episodes | None
    _groups: tuple[tuple[Any, HeldOut], ...] = ()
    _unequal: UnequalGroups | None = None
    _by_action: Floats | None = None  # of a ladder: each action's negatives and positives
    _actions: str | None = None  # of a ladder: a sentence on its actions
    _resampled: dict[str, Floats] | None = None  # the point's members in each resample
    _intervals: PointIntervals | None = None  # those above, and the others that verdicts need
    _resampled_unit: str | None = None  # what a resample takes whole, under an alerting rule

    @cached_property
    def groups(self) -> dict[Any, HeldOut]:
        return dict(self._groups)

    def explain(self) -> str:
        """Put the outcome in words. Under a ``prevalence``, the rows as they are come first."""
        text = "\n".join(textwrap.fill(part, 88) for part in describe_outcome(self))
        return f"{text}\n\n{as_text(group_blocks(self))}" if self._groups else text

    def columns(self) -> dict[str, Any]:
        """Return a table with a row for the whole, whose ``group`` is None, and for each group."""
        names, parts = zip((None, self), *self._groups, strict=True)
        return {"group": list(names), **outcome_columns(parts)}

    def __repr__(self) -> str:
        money = " (its threshold is money, not a score)" * (self._rank == "saving")
        return (
            f"HeldOut(point={self.point!r}{money}, "
            f"retuned_normalized_cost={self.retuned_normalized_cost:.6g}, "
            f"retuned_violated={self.retuned_violated})"
        )

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": dict(self._groups)}

    @property
    def _rule(self) -> AlertRule | None:
        return rule_of(self._scenario)

    @property
    def _prevalence_ends(self) -> tuple[float, float] | None:
        """The ends of a range of prevalence, if one was applied."""
        return prevalence_ends(self._scenario.prevalence) if self._observed else None


def outcome_columns(outcomes: Sequence[HeldOut]) -> dict[str, Any]:
    """Return a table with a row for each outcome. Members that are None are left out."""
    first, points = outcomes[0], [x.point for x in outcomes]
    columns: dict[str, Any] = {}
    for name in _OF_POINT + (() if first.point.cost is None else _OF_MONEY):
        columns[name] = np.array([getattr(point, name) for point in points])
        if getattr(first, f"{name}_interval", None) is not None:
            intervals = [getattr(x, f"{name}_interval") for x in outcomes]
            columns[f"{name}_low"] = np.array([x.low for x in intervals])
            columns[f"{name}_high"] = np.array([x.high for x in intervals])
    if any(x.periods_over_budget is not None for x in outcomes):
        columns["periods_over_budget"] = np.array([x.periods_over_budget for x in outcomes], float)
    for name in _OF_EPISODES * (first.episodes is not None):
        columns[name] = np.array([getattr(x, name) for x in outcomes])
    return columns | {"violated": [", ".join(point.violated) for point in points]}


def group_blocks(outcome: HeldOut) -> list[Block]:
    """Return a table of the outcome's groups and what sets them apart, to print."""
    table = outcome_grid("group", outcome.groups, of_groups=True)
    interval = next((x.recall_interval for x in outcome.groups.values()), None)
    sentences = outcome._unequal.describe() if outcome._unequal else []
    if interval is not None:
        sentences.append(f"Brackets hold {format_percent(interval.confidence)} intervals.")
    return [table, " ".join(sentences)] if sentences else [table]


def share_with_interval(share: float, interval: Interval | None) -> str:
    """Write a share for a table, with any interval rounded outwards in brackets."""
    if interval is None or math.isnan(share + interval.low):
        return format_share(share)
    low, high = math.floor(100 * interval.low + 1e-9), math.ceil(100 * interval.high - 1e-9)
    return f"{format_share(share)} ({low} to {high})"


def episode_table(outcome: HeldOut) -> Grid | None:
    """Return the counts of episodes and alerts, to print, or None if there are no episodes."""
    episodes = outcome._episodes
    if episodes is None:
        return None
    figures = episodes.counts(outcome.point) | episodes.rates(outcome.point)
    return Grid(("", "Figure"), list(figures.items()))


def outcome_grid(title: str, outcomes: Mapping[Any, HeldOut], *, of_groups: bool = False) -> Grid:
    """Return a table of outcomes, to print. One ``of_groups`` adds their sizes and intervals."""
    points, parts = [x.point for x in outcomes.values()], outcomes.values()
    columns = {title: list(map(str, outcomes))}
    if of_groups:
        cases = [
            x.episodes or p.tp + p.fp + p.fn + p.tn for x, p in zip(parts, points, strict=True)
        ]
        columns[NOUNS.episodes if any(x.episodes for x in parts) else NOUNS.cases] = list(
            map(format_count, cases)
        )
        columns[NOUNS.real] = [
            format_share((p.tp + p.fn) / n) for p, n in zip(points, cases, strict=True)
        ]
    columns["alerts"] = [format_count(p.tp + p.fp) for p in points]
    for name in ("precision", "recall"):
        columns[name] = [
            share_with_interval(
                getattr(x.point, name), getattr(x, f"{name}_interval") if of_groups else None
            )
            for x in parts
        ]
    if points[0].cost is None:
        columns["normalized cost"] = [format_value(p.normalized_cost) for p in points]
    else:
        columns["cost"] = [format_value(p.total_cost, money=True) for p in points]
        columns["saved"] = [format_value(p.total_saving, money=True) for p in points]
    if any(x.periods_over_budget is not None for x in parts):
        over = np.array([x.periods_over_budget for x in parts], float)
        columns["periods with too few places"] = list(map(format_share, over.tolist()))
    if any(p.violated for p in points):
        columns["breaks limit on"] = [describe_broken(p.violated) for p in points]
    return Grid(list(columns), list(zip(*columns.values(), strict=True)))


def describe_outcome(
    outcome: HeldOut, source: str | None = None, *, is_new: bool = True
) -> list[str]:
    """Describe an outcome in short paragraphs, of which the first says what the policy flags.

    A page that has said that already passes ``source``, a sentence on where the rows come from. It
    follows any assumed costs, which are those of other rows. If the rows are new, and are not
    those that chose the policy, they are set against its forecast.
    """
    parts = [describe_threshold(outcome)] if source is None else []
    parts += describe_assumed_costs(outcome)
    if source is not None:
        parts.append(source)
    if outcome._is_weighted:
        parts.append(f"Each row counts as many {NOUNS.cases} as its weight.")
    if outcome._scenario.prevalence is not None:
        parts += _describe_as_observed(outcome, outcome._scenario.prevalence)
    parts += [
        *describe_counts(outcome),
        describe_cost(outcome.point, outcome._nobody, outcome._everybody, outcome._scenario),
        *_describe_budget(outcome, states_budget=True),
    ]
    return [
        *parts,
        *(
            _describe_kept_limits(outcome)
            or [f"There are no{' other' * bool(outcome._periods)} limits."]
        ),
        *_describe_intervals(outcome),
        *(describe_held_to_forecast(outcome) if is_new else ()),
    ]


def describe_beyond_figures(outcome: HeldOut) -> list[str]:
    """Describe what a page has not said once it has the main figures, the counts and the rule."""
    parts = []
    if outcome._scenario.prevalence is not None:
        parts += _describe_as_observed(outcome, outcome._scenario.prevalence, "The main figures")
    if outcome._episodes:
        parts += outcome._episodes.describe_beyond_counts(outcome.point)
    return [
        *parts,
        *_describe_budget(outcome, states_budget=False),
        *_describe_kept_limits(outcome),
    ]


def describe_assumed_costs(outcome: HeldOut) -> list[str]:
    """Say what stood in for the costs, if none were stated."""
    odds = outcome._assumed_odds
    return [] if odds is None else [describe_no_costs(odds, chosen=outcome._binding is not None)]


def _describe_kept_limits(outcome: HeldOut) -> list[str]:
    """Say which limits bind and hold, and under how much drift."""
    if not outcome._limits:
        return []
    rows = "The reweighted rows" if outcome._observed else "These rows"
    kept = _describe_limits(rows, outcome.point, outcome._limits, outcome._prevalence_ends)
    return [
        kept if outcome._binding is None else f"{_describe_binding(outcome)} {kept}",
        *_describe_cost_of_range(outcome),
        *_describe_drift(outcome),
    ]


def describe_held_to_forecast(outcome: HeldOut, *, states_costs: bool = True) -> list[str]:
    """Say whether the outcome agrees with the forecast, if it is judged as that was made."""
    forecast, counts = outcome._forecast, outcome._chosen_on
    is_unweighed = outcome._scenario.prevalence is not None and not outcome._observed
    seen = outcome._observed[0] if outcome._observed else outcome.point
    rarer = min(seen.tp + seen.fn, seen.fp + seen.tn)
    if not (forecast and counts and rarer) or is_unweighed:
        return []
    noise, unit = min(counts) / rarer, "rows" if outcome._episodes else NOUNS.cases
    return [
        describe_agreement(
            forecast, outcome.point, outcome._intervals, noise, unit if states_costs else None
        )
    ]


def describe_counts(outcome: HeldOut) -> list[str]:
    """Describe what is flagged and missed, by episode if there are episodes."""
    if outcome._episodes and (rule := outcome._rule):
        return [rule.describe_episodes(), *outcome._episodes.describe(outcome.point)]
    return [describe_alerts(outcome.point)]


def _describe_budget(outcome: HeldOut, *, states_budget: bool) -> list[str]:
    if outcome._rule is None or outcome.periods_over_budget is None:
        return []
    over, periods = round(outcome.periods_over_budget * outcome._periods), outcome._periods
    text = (
        f"In {over:,} of the {periods:,} periods, more {NOUNS.cases} reached the threshold than "
        "there were places, and the rest went unflagged."
        if over
        else f"In all {periods:,} periods, the budget had room for every alert."
    )
    return [f"{outcome._rule.describe_budget(outcome._rank)} " * states_budget + text]


def _describe_cost_of_range(outcome: HeldOut) -> list[str]:
    """Say what it costs to keep the limits over a range of prevalence."""
    point = outcome.point
    if not (outcome._prevalence_ends and outcome._limits and (other := outcome._at_middle)):
        return []
    alone = f"chosen for {format_percent(prevalence_midpoint(outcome._prevalence_ends))} alone"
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


def _describe_drift(outcome: HeldOut) -> list[str]:
    """Say how far the prevalence may drift. The ends are rounded inwards, to keep that true."""
    point = outcome.point
    names = [name for name in outcome._limits if name in PREVALENCE_LIMITS]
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
    limits = list(dict.fromkeys(NOUNS.fill(LIMITS[name].share_words) for name in names))
    return [
        f"{capitalized(NOUNS.real_cases)} are {real} of all. If nothing else drifts, the "
        f"limit{'s' * (len(limits) > 1)} on the share {listing(limits)} will hold while they are "
        f"{span}."
    ]


def describe_alerts(point: OperatingPoint) -> str:
    """Describe how many rows are flagged, caught and missed."""
    cases, flagged = format_count(_size(point)), format_count(point.tp + point.fp)
    real, missed, positives = format_parts(point.tp, point.fn)
    return (
        f"Of {cases} {NOUNS.cases} it flags {flagged}, of which {real} are {NOUNS.real}. It "
        f"misses {missed} of the {positives} {NOUNS.real_cases}. As a rate, it flags "
        f"{_per_cases(point.alert_rate)} per {CASES:,} {NOUNS.cases}."
    )


def describe_cost(
    point: OperatingPoint,
    nobody: OperatingPoint,
    everybody: OperatingPoint,
    scenario: Scenario,
) -> str:
    """Describe a point's cost, against those where no row and every row reach the threshold."""
    rule = rule_of(scenario)
    if point.cost is None and math.isnan(point.normalized_cost):
        return f"These {NOUNS.cases} are all of one class, which leaves their cost undefined."
    cost, of_nobody, of_everybody = (
        format_share(p.normalized_cost) if p.total_cost is None else format_amount(p.total_cost)
        for p in (point, nobody, everybody)
    )
    blanket = describe_no_threshold(rule)
    against = f"against {of_nobody} for flagging nobody and {of_everybody} for {blanket}"
    if point.cost is None:
        return f"That costs {cost} of what getting every {NOUNS.case} wrong would, {against}."
    return (
        f"That costs {cost} in all, {against}. As a rate, it costs {_per_cases(point.cost)} per "
        f"{CASES:,} {'rows' if rule and rule.episode else NOUNS.cases}.{_describe_saving(point)}"
    )


def describe_no_threshold(rule: AlertRule | None) -> str:
    """Name what a policy does if every row reaches its threshold."""
    if rule is None:
        return "flagging everybody"
    return "alerting whenever the rule allows"


def _describe_saving(point: OperatingPoint) -> str:
    if not point.total_saving:
        return ""
    verb = "saves" if point.total_saving > 0 else "loses"
    return f" Against flagging nobody, it {verb} {format_amount(abs(point.total_saving))}."


def describe_threshold(outcome: HeldOut) -> str:
    """Say what a policy flags, or what a ladder chooses among."""
    point = outcome.point
    if outcome._actions is not None:
        return outcome._actions
    if point.threshold == math.inf:
        return "The policy flags nobody."
    noun = "its expected saving" if outcome._rank == "saving" else "its score"
    score = noun if outcome._model is None else f"{noun} from {outcome._model!r}"
    threshold = format_threshold(point.threshold, outcome._next_lower, frozen=True)
    text = f"The policy flags {NOUNS.a_case} when {score} is {threshold} or more"
    if float(threshold) != point.threshold:
        text += " (rounded down, which changes no decision on these rows)"
    return f"{text}.{f' {IN_MONEY}' * (outcome._rank == 'saving')}"


def _describe_as_observed(
    outcome: HeldOut, prevalence: Prevalence, figures: str = "The figures that follow"
) -> list[str]:
    if not outcome._observed:
        stated = describe_prevalence(prevalence)
        return [
            f"The rows are taken as they are, and not at the stated {stated} of {NOUNS.real_cases}."
        ]
    point, nobody, everybody = outcome._observed
    reweighting = describe_reweighting((point.tp + point.fn) / _size(point), prevalence)
    return [
        f"First, the rows as they are. {describe_alerts(point)}",
        describe_cost(point, nobody, everybody, outcome._scenario),
        *(
            [_describe_limits("As they are, these rows", point, outcome._limits)]
            if outcome._limits
            else []
        ),
        f"{reweighting} {figures} are for the reweighted rows.",
    ]


def _describe_intervals(outcome: HeldOut) -> list[str]:
    cases, real, found = NOUNS.cases, NOUNS.real, f"{NOUNS.real_cases} are found"
    if outcome._episodes:
        cases, real, found = "rows", "catches", f"{NOUNS.real_episodes} are caught"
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
    stated = [(x, words, show) for x, words, show in claims if x and not math.isnan(x.low)]
    if not stated:
        return []
    *others, last = (words.format(_describe_span(x, show)) for x, words, show in stated)
    joined = f"{', '.join(others)}, and {last}" if others else last
    drawn = f" Whole {x}s were resampled." if (x := outcome._resampled_unit) else ""
    return [f"With {format_percent(stated[0][0].confidence)} confidence, {joined}.{drawn}"]


def _describe_span(interval: Interval, show: Callable[[float], str]) -> str:
    """Write an interval, either end of which may be unbounded."""
    if interval.low == -math.inf:
        return "unbounded" if interval.high == math.inf else f"at most {show(interval.high)}"
    if interval.high == math.inf:
        return f"at least {show(interval.low)}"
    return f"{show(interval.low)} to {show(interval.high)}"


def _per_cases(mean: float) -> str:
    return format_amount(CASES * mean)


def _rough_percent(share: float) -> str:
    return format_percent(share, digits=3)


def _describe_binding(outcome: HeldOut) -> str:
    point = outcome.point
    if not outcome._binding:
        return "No limit binds the threshold."
    phrases = (
        limit_phrase(name, limit_as_share(name, point, outcome._limits))
        for name in outcome._binding
    )
    return f"The threshold is held back by {listing(list(dict.fromkeys(phrases)))}."


def describe_breaches(outcome: HeldOut) -> list[str]:
    """Describe each limit that an outcome breaks, as a phrase to follow "it broke"."""
    return _breaches(outcome.point, outcome._limits, outcome._prevalence_ends)


def describe_breach_of(outcome: HeldOut, name: str) -> str:
    """Describe one limit that an outcome breaks, in the same way."""
    return _breach(name, outcome.point, outcome._limits, outcome._prevalence_ends)


def _breaches(
    point: OperatingPoint, limits: dict[str, float], ends: tuple[float, float] | None = None
) -> list[str]:
    """Describe each broken limit once, though a count and a share can come to the same one."""
    return list(dict.fromkeys(_breach(name, point, limits, ends) for name in point.violated))


def _breach(
    name: str, point: OperatingPoint, limits: dict[str, float], ends: tuple[float, float] | None
) -> str:
    limit, where = LIMITS[name], ""
    figure = getattr(point, limit.measure)
    if ends and name in PREVALENCE_LIMITS:
        worst = min if limit.is_minimum else max
        figure, end = worst((_at_prevalence(point, x)[limit.measure], x) for x in ends)
        where = f" when {NOUNS.real_cases} are {format_percent(end)} of all"
    return describe_breach(name, limit_as_share(name, point, limits), figure) + where


def _at_prevalence(point: OperatingPoint, share: float) -> dict[str, float]:
    """Return the alert rate and the precision if this share of the cases were real."""
    rate = share * point.recall + (1 - share) * point.fpr
    return {"alert_rate": rate, "precision": share * point.recall / (rate or math.nan)}


def _describe_limits(
    rows: str,
    point: OperatingPoint,
    limits: dict[str, float],
    ends: tuple[float, float] | None = None,
) -> str:
    broken = " ".join(f"{rows} break {x}." for x in _breaches(point, limits, ends))
    throughout = f" while {NOUNS.real_cases} are {describe_range(ends)} of all" if ends else ""
    return broken or f"{rows} meet every limit{throughout}."


def limit_as_share(name: str, point: OperatingPoint, limits: dict[str, float]) -> float:
    """Return a limit as a share, even if it was stated as a count."""
    return limits[name] / (_size(point) if LIMITS[name].is_count else 1)


def _size(point: OperatingPoint) -> float:
    return point.tp + point.fp + point.fn + point.tn
