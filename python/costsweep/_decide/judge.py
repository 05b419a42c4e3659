"""Frozen policies on the same new rows: in all, and in each group."""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from costsweep._decide.explain import OF_PREVALENCE, Context
from costsweep._decide.held_out import HeldOut
from costsweep._decide.precision import rounded_threshold
from costsweep._decide.schedule import mean_normalized_cost
from costsweep._display.assumptions import states_no_costs
from costsweep._display.progress import progress
from costsweep._display.tables import short_listing
from costsweep._engine import (
    LIMITS,
    BudgetedRows,
    ConfusionCurve,
    Groups,
    Labels,
    Partition,
    ResolvedScenario,
    Rows,
    Totals,
    limits_of,
    next_lower,
    ratio_distribution,
    resolve,
    split_any,
)
from costsweep._input.columns import Array, Floats
from costsweep._measure.point import OperatingPoint, make_point
from costsweep._resample.options import Resampling
from costsweep._resample.point_intervals import Frozen, PointIntervals, point_intervals
from costsweep._spec.cost_range import CostRange
from costsweep._spec.scenario import Scenario, replace
from costsweep._support.errors import UndefinedMetricWarning, muted, warn
from costsweep._support.tasks import Advance

if TYPE_CHECKING:
    from costsweep._decide.policy import Policy


class Ranked(NamedTuple):
    """What a policy sets against its threshold, for each row."""

    values: Array
    precision: str  # to which they are rounded


class Terms(NamedTuple):
    """What the policies are judged under."""

    scenario: Scenario
    as_observed: bool
    resampling: Resampling
    threads: int | None


class Judged(NamedTuple):
    outcome: HeldOut
    resampled: dict[str, Floats]  # the point's members


class _Entry(NamedTuple):
    policy: "Policy"
    values: Array
    precision: str
    shares: Array | None
    stated_size: float  # of which max_alerts keeps its share
    stated_odds: float | None  # at which a range over t keeps its cost ratios
    over_budget: Array | None  # whether each row's period is

    def threshold(self, stated: float) -> float:
        return rounded_threshold(stated, self.precision)


def judge(
    policies: Sequence["Policy"],
    ranked: Sequence[Ranked],
    rows: Rows,
    groups: Groups | None,
    terms: Terms,
) -> list[Judged]:
    """The rows must be those of the scenario as it applies."""
    scenario, totals = terms.scenario, rows.totals()
    # Costs must be the same for all, so they carry over only from the same validation rows.
    odds = {
        x._validation.odds
        for x in policies
        if x.schedule and x._validation and x.scenario.costs == scenario.costs
    }
    stated_odds = odds.pop() if len(odds) == 1 else None
    entries = [
        _enter(*pair, rows, totals, scenario, stated_odds)
        for pair in zip(policies, ranked, strict=True)
    ]
    parts = 1 + len(groups.names if groups else ())
    with progress(terms.resampling.resamples * parts, "Resampling") as advance:
        whole = _judge_rows(entries, rows, terms, advance)
        if groups is None:
            return whole
        if stated_odds is None and isinstance(scenario.costs, CostRange):
            resolved = _resolve(entries[0], totals, terms)
            own = resolved.negatives / resolved.positives if resolved.has_both_classes else None
            entries = [entry._replace(stated_odds=own) for entry in entries]
        by_name = _judge_groups(entries, rows, groups, terms, advance)
    return [
        x._replace(
            outcome=dataclasses.replace(
                x.outcome, _groups=tuple((name, part[i].outcome) for name, part in by_name.items())
            )
        )
        for i, x in enumerate(whole)
    ]


def _enter(
    policy: "Policy",
    ranked: Ranked,
    rows: Rows,
    totals: Totals,
    scenario: Scenario,
    stated_odds: float | None,
) -> _Entry:
    chosen_on = policy._validation if policy.scenario.max_alerts == scenario.max_alerts else None
    stated = chosen_on or totals
    over_budget = None
    if isinstance(rows, BudgetedRows):
        flagged = ranked.values >= np.float64(rounded_threshold(policy.threshold, ranked.precision))
        over_budget = rows.budget.exceeded_by(Labels(flagged))[rows.periods]
    size = stated.positives + stated.negatives
    return _Entry(policy, *ranked, rows.shares(ranked.values), size, stated_odds, over_budget)


def _judge_groups(
    entries: list[_Entry], rows: Rows, groups: Groups, terms: Terms, advance: Advance
) -> dict[Any, list[Judged]]:
    partition = Partition.by_group(groups.of_row, len(groups.names))
    clusters = split_any(partition, terms.resampling.clusters)
    columns = [
        {
            name: split_any(partition, getattr(x, name))
            for name in ("values", "shares", "over_budget")
        }
        for x in entries
    ]
    found, left_out = {}, []
    for i, (name, part) in enumerate(zip(groups.names, rows.split(partition), strict=True)):
        try:
            _resolve(entries[0], part.totals(), terms)
        except ValueError:  # the values are good, so this is about the group's totals
            left_out.append(repr(name))
            advance(terms.resampling.resamples)
            continue
        changes: list[dict[str, Any]] = [{k: parts[i] for k, parts in x.items()} for x in columns]
        own = [entry._replace(**x) for entry, x in zip(entries, changes, strict=True)]
        resampling = terms.resampling._replace(clusters=clusters[i])
        with muted():
            found[name] = _judge_rows(own, part, terms._replace(resampling=resampling), advance)
    if left_out:
        warn(
            f"Left out of the groups: {short_listing(left_out)}. A group needs some weight, "
            "mistakes that cost something on average and, under a prevalence, both classes.",
            UndefinedMetricWarning,
        )
    return found


def _judge_rows(entries: list[_Entry], rows: Rows, terms: Terms, advance: Advance) -> list[Judged]:
    outcomes, scenarios = zip(*(_outcome(entry, rows, terms) for entry in entries), strict=True)
    if not terms.resampling.resamples:
        return [Judged(outcome, {}) for outcome in outcomes]
    frozen = [
        Frozen(
            outcome.point,
            x.values >= np.float64(x.threshold(x.policy.threshold)),
            x.shares,
            scenario,
        )
        for x, outcome, scenario in zip(entries, outcomes, scenarios, strict=True)
    ]
    found = point_intervals(frozen, rows, terms.resampling, terms.threads, advance)
    return [
        Judged(_with_intervals(outcome, intervals), values)
        for outcome, (intervals, values) in zip(outcomes, found, strict=True)
    ]


def _with_intervals(outcome: HeldOut, intervals: PointIntervals) -> HeldOut:
    named: dict[str, Any] = {f"{name}_interval": x for name, x in intervals._asdict().items()}
    return dataclasses.replace(outcome, **named)


def _outcome(entry: _Entry, rows: Rows, terms: Terms) -> tuple[HeldOut, ResolvedScenario]:
    policy, scenario = entry.policy, terms.scenario
    curve = rows.curve(entry.values, shares=entry.shares)
    resolved = _resolve(entry, curve.totals, terms)
    point, nobody, everybody = _three_points(entry, curve, resolved)
    observed: tuple[OperatingPoint, ...] = ()
    if scenario.prevalence is not None and not terms.as_observed:
        plain = curve if scenario.per is None else rows.as_observed().curve(entry.values)
        unweighted = _resolve(entry, plain.totals, terms._replace(as_observed=True))
        observed = _three_points(entry, plain, unweighted)
    limits = {name: resolved.limits[name] for name in limits_of(scenario)}
    chosen_on = policy._validation if policy.scenario == scenario else None
    odds = None
    if states_no_costs(scenario) and (chosen_on or resolved.has_both_classes):
        odds = (
            chosen_on.odds
            if chosen_on
            else entry.stated_odds or resolved.negatives / resolved.positives
        )
    periods, over_budget = _periods(rows, entry.over_budget)
    context = Context(
        model=policy.model,
        nobody=nobody,
        everybody=everybody,
        limits=limits,
        binding=chosen_on.binding if chosen_on else (),
        next_lower=next_lower(entry.values, entry.threshold(policy.threshold)),
        weighted=rows.weights is not None,
        assumed_odds=odds,
        prevalence=scenario.prevalence,
        observed=observed,
        rank=policy.rank,
        budget=None if scenario.per is None else scenario,
        periods=periods,
        was_selected=chosen_on is not None,
    )
    outcome = HeldOut(
        point,
        *_retuned(entry, scenario, curve, resolved, point),
        *(None, None, None, None),
        context,
        prevalence_range=None if resolved.has_budget else _prevalence_range(point, limits),
        periods_over_budget=over_budget,
    )
    return outcome, resolved


def _resolve(entry: _Entry, totals: Totals, terms: Terms) -> ResolvedScenario:
    scenario = replace(terms.scenario, prevalence=None) if terms.as_observed else terms.scenario
    return resolve(scenario, totals, entry.stated_size, entry.stated_odds)


def _three_points(
    entry: _Entry, curve: ConfusionCurve, scenario: ResolvedScenario
) -> tuple[OperatingPoint, ...]:
    """The policy's, and those that flag nobody and everybody."""
    stated = entry.policy.threshold
    own, *ends = (
        make_point(curve.at(x), scenario) for x in (entry.threshold(stated), math.inf, -math.inf)
    )
    return own if own.threshold == stated else dataclasses.replace(own, threshold=stated), *ends


def _retuned(
    entry: _Entry,
    scenario: Scenario,
    curve: ConfusionCurve,
    resolved: ResolvedScenario,
    frozen: OperatingPoint,
) -> tuple[float, tuple[str, ...]]:
    """The mean normalized cost of following the schedule, and the limits that it breaks."""
    schedule, costs = entry.policy.schedule, entry.policy.scenario.costs
    if not (
        schedule
        and entry.policy._validation
        and isinstance(costs, CostRange)
        and costs == scenario.costs
    ):
        return frozen.normalized_cost, frozen.violated
    points = [make_point(curve.at(entry.threshold(x.threshold)), resolved) for x in schedule]
    ratios = ratio_distribution(costs, entry.policy._validation.odds)
    violated = tuple(name for name in LIMITS if any(name in p.violated for p in points))
    return mean_normalized_cost(schedule, points, ratios), violated


def _periods(rows: Rows, over_budget: Array | None) -> tuple[int, float | None]:
    """How many periods these rows are in, and the share of those that are over budget."""
    if rows.periods is None or over_budget is None:
        return 0, None
    present = slice(None) if rows.weights is None else rows.weights > 0
    over = np.bincount(rows.periods[present], over_budget[present])
    periods = np.count_nonzero(np.bincount(rows.periods[present]))
    return int(periods), float(np.count_nonzero(over) / periods)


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
