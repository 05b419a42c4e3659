"""Frozen policies on the same new rows: in all, and in each group."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from costsweep._core.engine import (
    LIMITS,
    ConfusionCurve,
    Groups,
    ResolvedScenario,
    Rows,
    ScoredRows,
    Totals,
    limits_of,
    ratio_distribution,
    resolve,
)
from costsweep._core.errors import UndefinedMetricWarning, warn
from costsweep._core.formatting import format_count, short_listing, states_no_costs
from costsweep._core.input.columns import Array, Floats
from costsweep._core.input.models import ModelName
from costsweep._core.measures.point import OperatingPoint, make_point
from costsweep._core.progress import progress
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.scenario import Scenario, replace
from costsweep._core.threads import Advance
from costsweep._toolkit.intervals.bootstrap import Frozen, PointIntervals, point_intervals
from costsweep._toolkit.intervals.resampling import ByGroup, Resampling
from costsweep._toolkit.policies.held_out import OF_PREVALENCE, Context, Episodes, HeldOut
from costsweep._toolkit.policies.schedule import Step, mean_normalized_cost
from costsweep._toolkit.policies.stored import Validation
from costsweep._toolkit.precision import Ranked

_TIES_THAT_MATTER = 0.02  # of the real cases that are found


class Contender(NamedTuple):
    """A policy, with what it makes of the rows' scores."""

    model: ModelName
    rank: str
    ranked: Ranked
    threshold: float
    scenario: Scenario
    schedule: tuple[Step, ...] | None
    validation: Validation | None

    @property
    def cut(self) -> float:
        """The threshold, in the precision of the ranked values."""
        return self.ranked.threshold(self.threshold)


class Terms(NamedTuple):
    """What the policies are judged under."""

    scenario: Scenario
    as_observed: bool
    resampling: Resampling
    threads: int | None
    # Those of the rows that the scenario was meant for, if they are not the rows at hand.
    stated_size: float | None = None  # of which max_alerts keeps its share
    stated_odds: float | None = None  # at which a range over t keeps its cost ratios


class Judged(NamedTuple):
    outcome: HeldOut
    resampled: dict[str, Floats]  # the point's members


class _Entry(NamedTuple):
    policy: Contender
    model: ScoredRows
    as_observed: ScoredRows | None  # if the rule serves other rows without the prevalence
    over_budget: Array  # whether each period is, among all the rows
    episodes: Episodes | None


def judge(
    policies: Sequence[Contender], rows: Rows, groups: Groups | None, terms: Terms
) -> list[Judged]:
    """The rows must be those of the scenario as it applies."""
    scenario, totals = terms.scenario, rows.totals()
    if terms.stated_size is None:
        terms = terms._replace(stated_size=totals.positives + totals.negatives)
    entries = [_enter(policy, rows) for policy in policies]
    parts = 1 + len(groups.names if groups else ())
    with progress(terms.resampling.resamples * parts, "Resampling") as advance:
        whole = _judge_rows(entries, terms, advance)
        if groups is None:
            return whole
        if terms.stated_odds is None and isinstance(scenario.costs, CostRange):
            resolved = _resolve(totals, terms)
            own = resolved.negatives / resolved.positives if resolved.has_both_classes else None
            terms = terms._replace(stated_odds=own)
        by_name = _judge_groups(entries, rows, groups, terms, advance)
    for i, (outcome, resampled) in enumerate(whole):
        own_groups = tuple((name, part[i].outcome) for name, part in by_name.items())
        whole[i] = Judged(dataclasses.replace(outcome, _groups=own_groups), resampled)
    return whole


def _enter(policy: Contender, rows: Rows) -> _Entry:
    values = policy.ranked.values
    model, observed = rows.scored(values), None
    if rows.rule and rows.rule.prevalence is not None:
        observed = rows.with_rule(rows.rule._replace(prevalence=None)).scored(values)
    elif rows.rule and rows.rule.times is None and rows.weights is None:
        _warn_if_ties_matter(policy, rows, model)
    return _Entry(
        policy, model, observed, model.over_budget(policy.cut), Episodes.of(rows, model, policy.cut)
    )


def _warn_if_ties_matter(policy: Contender, rows: Rows, model: ScoredRows) -> None:
    """Rows that tie for a period's last places share them here, but predict takes the first."""
    assert rows.rule
    if model.alerts_at(policy.cut).sum() <= sum(counts := _counts(model, policy.cut)) + 0.5:
        return
    shared, first = (
        counts[0],
        _counts(rows.with_rule(rows.rule.in_row_order()).scored(policy.ranked.values), policy.cut)[
            0
        ],
    )
    if abs(first - shared) > max(1, _TIES_THAT_MATTER * shared):
        warn(
            "Many rows tie for a period's last places. These figures share the places among them, "
            f"and find {format_count(shared)} real cases. In use the first rows get them, which "
            f"here finds {first:,.0f}. To count it that way, give the scenario time=, a column."
        )


def _counts(model: ScoredRows, threshold: float) -> tuple[float, float]:
    point = model.curve().at(threshold)
    return point.tp, point.fp


def _judge_groups(
    entries: list[_Entry], rows: Rows, groups: Groups, terms: Terms, advance: Advance
) -> dict[Any, list[Judged]]:
    def judge_group(
        index: int, models: list[ScoredRows], resampling: Resampling, threads: int
    ) -> list[Judged]:
        own = [
            x._replace(
                model=model,
                episodes=x.episodes and x.episodes.only(groups.of_row[x.episodes.row] == index),
            )
            for x, model in zip(entries, models, strict=True)
        ]
        return _judge_rows(own, terms._replace(resampling=resampling, threads=threads), advance)

    found = ByGroup(rows, groups, [x.model for x in entries], retuned=False).map(
        judge_group, terms.resampling, lambda totals: _resolve(totals, terms), terms.threads
    )
    if left_out := [repr(name) for i, name in enumerate(groups.names) if i not in found]:
        warn(
            f"Left out of the groups: {short_listing(left_out)}. A group needs some weight, "
            "mistakes that cost something on average and, under a prevalence, both classes.",
            UndefinedMetricWarning,
        )
    return {groups.names[i]: judged for i, judged in found.items()}


def _judge_rows(entries: list[_Entry], terms: Terms, advance: Advance) -> list[Judged]:
    outcomes, scenarios = zip(*(_outcome(entry, terms) for entry in entries), strict=True)
    if not terms.resampling.resamples:
        return [Judged(outcome, {}) for outcome in outcomes]
    frozen = [
        Frozen(outcome.point, x.model.frozen_at(x.policy.cut), scenario)
        for x, outcome, scenario in zip(entries, outcomes, scenarios, strict=True)
    ]
    found = point_intervals(frozen, terms.resampling, terms.threads, advance)
    return [
        Judged(_with_intervals(outcome, intervals), values)
        for outcome, (intervals, values) in zip(outcomes, found, strict=True)
    ]


def _with_intervals(outcome: HeldOut, intervals: PointIntervals) -> HeldOut:
    named: dict[str, Any] = {f"{name}_interval": x for name, x in intervals._asdict().items()}
    return dataclasses.replace(outcome, **named)


def _outcome(entry: _Entry, terms: Terms) -> tuple[HeldOut, ResolvedScenario]:
    policy, scenario = entry.policy, terms.scenario
    cuts = [policy.ranked.threshold(x.threshold) for x in policy.schedule or ()]
    middle = policy.validation and policy.validation.at_middle
    middles = [policy.ranked.threshold(middle)] if isinstance(middle, float) else []
    curve = entry.model.curve_at([policy.cut, *cuts, *middles])
    resolved = _resolve(curve.totals, terms)
    point, nobody, everybody = _three_points(entry, curve, resolved)
    observed: tuple[OperatingPoint, ...] = ()
    if scenario.prevalence is not None and not terms.as_observed:
        plain = entry.as_observed.curve() if entry.as_observed else curve
        unweighted = _resolve(plain.totals, terms._replace(as_observed=True))
        observed = _three_points(entry, plain, unweighted)
    limits = {name: resolved.limits[name] for name in limits_of(scenario)}
    odds = terms.stated_odds
    if odds is None and resolved.has_both_classes:
        odds = resolved.negatives / resolved.positives
    chosen_on = policy.validation if policy.scenario == scenario else None
    if chosen_on and (
        ("max_alerts" in limits and terms.stated_size != chosen_on.positives + chosen_on.negatives)
        or (getattr(scenario.costs, "t", None) is not None and odds != chosen_on.odds)
    ):
        chosen_on = None  # it was chosen under another limit, or at other costs
    over_budget = entry.over_budget[entry.model.periods()]
    context = Context(
        model=policy.model,
        nobody=nobody,
        everybody=everybody,
        limits=limits,
        binding=chosen_on.binding if chosen_on else (),
        next_lower=entry.model.next_lower(policy.cut),
        weighted=curve.totals.weighted,
        assumed_odds=odds if states_no_costs(scenario) else None,
        prevalence=scenario.prevalence,
        observed=observed,
        rank=policy.rank,
        scenario=scenario,
        periods=len(over_budget),
        was_selected=chosen_on is not None,
        drawn=terms.resampling.drawn,
        at_middle=make_point(curve.at(*middles), resolved) if middles and chosen_on else None,
    )
    outcome = HeldOut(
        point,
        *_retuned(entry, scenario, curve, resolved, point, odds),
        *(None, None, None, None),
        context,
        prevalence_range=None if resolved.has_rule else _prevalence_range(point, limits),
        periods_over_budget=float(over_budget.mean()) if len(over_budget) else None,
    )
    if entry.episodes:
        members: dict[str, Any] = entry.episodes.members()
        outcome = dataclasses.replace(outcome, **members, _episodes=entry.episodes)
    return outcome, resolved


def _resolve(totals: Totals, terms: Terms) -> ResolvedScenario:
    scenario = replace(terms.scenario, prevalence=None) if terms.as_observed else terms.scenario
    return resolve(scenario, totals, terms.stated_size, terms.stated_odds)


def _three_points(
    entry: _Entry, curve: ConfusionCurve, scenario: ResolvedScenario
) -> tuple[OperatingPoint, ...]:
    """The policy's, and those that flag nobody and everybody."""
    stated = entry.policy.threshold
    own, *ends = (
        make_point(curve.at(x), scenario) for x in (entry.policy.cut, math.inf, -math.inf)
    )
    return own if own.threshold == stated else dataclasses.replace(own, threshold=stated), *ends


def _retuned(
    entry: _Entry,
    scenario: Scenario,
    curve: ConfusionCurve,
    resolved: ResolvedScenario,
    frozen: OperatingPoint,
    odds: float | None,
) -> tuple[float, tuple[str, ...]]:
    """The mean normalized cost of following the schedule, and the limits that it breaks."""
    schedule, costs = entry.policy.schedule, entry.policy.scenario.costs
    if not (
        schedule
        and entry.policy.validation
        and isinstance(costs, CostRange)
        and costs == scenario.costs
    ):
        return frozen.normalized_cost, frozen.violated
    points = [
        make_point(curve.at(entry.policy.ranked.threshold(x.threshold)), resolved) for x in schedule
    ]
    ratios = ratio_distribution(costs, odds or entry.policy.validation.odds)
    violated = tuple(name for name in LIMITS if any(name in p.violated for p in points))
    return mean_normalized_cost(schedule, points, ratios), violated


def _prevalence_range(
    point: OperatingPoint, limits: dict[str, float]
) -> tuple[float, float] | None:
    tpr, fpr, size = point.recall, point.fpr, point.tp + point.fp + point.fn + point.tn
    if math.isnan(tpr + fpr):
        return None
    least, greatest = 0.0, 1.0
    for name in limits.keys() & OF_PREVALENCE:
        # The room that the limit leaves is linear in the prevalence. These are its ends.
        share = limits[name] / (size if LIMITS[name].is_count else 1)
        at_0, at_1 = (
            (-share * fpr, (1 - share) * tpr)
            if LIMITS[name].is_minimum
            else (share - fpr, share - tpr)
        )
        if min(at_0, at_1) < 0 and max(at_0, at_1) <= 0:
            return None
        if at_0 < 0:
            least = max(least, at_0 / (at_0 - at_1))
        elif at_1 < 0:
            greatest = min(greatest, at_0 / (at_0 - at_1))
    return (least, greatest) if least <= greatest else None
