"""What a policy or a ladder makes of some rows, and the one way in which that is judged.

Both reduce to the same thing: each row has a priority, and it raises an alert if that reaches a
threshold and the alerting rule lets it. For a policy an alert is a flag. For a ladder it is one
action in place of another, at per-row costs. Nothing here needs to know which.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import (
    LIMITS,
    ConfusionCurve,
    Groups,
    KernelScenario,
    ResolvedScenario,
    Rows,
    ScoredRows,
    Totals,
    check_local_times,
    kernel_scenario,
    limits_of,
    raise_alerts,
)
from costsweep._core.errors import UndefinedMetricWarning, warn
from costsweep._core.formatting import short_listing, states_no_costs
from costsweep._core.input.columns import Alignment, Array, Floats, as_scores
from costsweep._core.measures.point import OperatingPoint, make_point
from costsweep._core.progress import progress
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.costs import look_up_column
from costsweep._core.spec.scenario import Scenario, replace
from costsweep._core.threads import Advance
from costsweep._toolkit.intervals.bootstrap import (
    FrozenOutcome,
    difference_interval,
    point_intervals,
)
from costsweep._toolkit.intervals.resampling import ByGroup, Resampling
from costsweep._toolkit.policies.actions import RowActions
from costsweep._toolkit.policies.episodes import Episodes
from costsweep._toolkit.policies.held_out import PREVALENCE_LIMITS, HeldOut
from costsweep._toolkit.policies.unequal_groups import Tries, UnequalGroups
from costsweep._toolkit.precision import Priorities


class Conditions(NamedTuple):
    """The scenario that rows are judged under, and the rows that it was stated for."""

    scenario: Scenario  # with its prevalence, even if the rows are taken as observed
    size: float | None = None  # of which max_alerts keeps its share. By default, these rows'
    odds: float | None = None  # at which a range over t keeps its cost ratios. Likewise


# Returns members of a `HeldOut`, given the conditions and the point at any other threshold.
Details = Callable[[Conditions, Callable[[float], OperatingPoint]], dict[str, Any]]


class Decisions(NamedTuple):
    """Each row's priority, and the threshold that it must reach to raise an alert."""

    priorities: Priorities
    threshold: float
    alignment: Alignment  # which the rows' other columns must match
    actions: RowActions | None = None  # a ladder's, which bring their own costs
    other_thresholds: Sequence[float] = ()  # those that ``details`` asks about
    details: Details = lambda *_: {}
    needs_local_times: bool = False  # if they were chosen on local offsets, with no zone

    @property
    def cut(self) -> float:
        """The threshold in the precision of the priorities."""
        return self.priorities.rounded(self.threshold)

    def alerts(
        self, rule: AlertRule | None, cost_data: Any, earlier: Any = None, action: str | None = None
    ) -> Array:
        """Return whether each row raises an alert. ``action`` marks a ladder's alerts in a log."""
        values = self.priorities.values
        return raise_alerts(
            values,
            self.cut,
            rule,
            cost_data,
            earlier,
            self.alignment,
            action=action,
            needs_local_times=self.needs_local_times,
        )

    def priced(self, scenario: Scenario) -> Scenario:
        """Return the scenario with the costs of these rows' alerts."""
        if self.actions is None:
            return scenario
        return replace(scenario, costs=self.actions.binary_costs())

    def in_kernel(self, priced: Scenario) -> KernelScenario:
        """Return that scenario's kernel form. An alert's action may suit a negative better."""
        scenario = kernel_scenario(priced)
        return scenario if self.actions is None else scenario.where_mistakes_may_pay()


def single_row(
    rule: AlertRule | None, cost_columns: list[str], cost_data: Any, earlier: Any
) -> dict[str, Any]:
    """Turn the ``cost_data`` of a single score into columns of one row."""
    if rule and earlier is None:
        raise ValueError(
            f"Under {rule.name}, a decision depends on the other scores of its {rule.unit}. "
            "Pass them all together, or pass the alerts so far as earlier."
        )
    names = [*(rule.columns if rule else ()), *cost_columns]
    cells = {name: look_up_column(name, cost_data, "The scenario names") for name in names}
    return {name: x if np.ndim(x) else np.atleast_1d(x) for name, x in cells.items()}


def candidate_rate(
    rows: Rows, priorities: Any, threshold: float, scenario: ResolvedScenario
) -> float:
    """Return the share of the rows that reach a threshold, at any stated prevalence."""
    curve = rows.scored(as_scores(priorities, "scores")).without_rule().curve_at([threshold])
    point, totals = curve.at(threshold), curve.totals
    if rows.scenario.prevalence is None:
        return (point.tp + point.fp) / (totals.positives + totals.negatives)
    share = scenario.positives / scenario.size
    return share * point.tp / totals.positives + (1 - share) * point.fp / totals.negatives


def judge(
    entries: Sequence[tuple[Decisions, Rows, Conditions]],
    resampling: Resampling,
    groups: Groups | None,
    threads: int | None,
) -> list[HeldOut]:
    """Judge several sets of decisions on the same resamples, in all and in each group.

    The entries' rows have the same labels, and may differ in their alerting rule. They carry the
    scenario as it applies, with no prevalence if they are taken as observed.
    """
    replays = [_Replay.of(*entry) for entry in entries]
    # A ladder's saving is set against its mildest action, which is judged beside it.
    ladders = [i for i, x in enumerate(replays) if x.decisions.actions]
    replays += [_Replay.of(*_only_mildest(*entries[i])) for i in ladders]
    # The kernel splits into groups only the models that share their rows and their rule.
    alike: dict[int, list[int]] = {}
    for i, replay in enumerate(replays[: len(entries)] if groups else ()):
        alike.setdefault(id(replay.rows), []).append(i)
    parts = 1 + len(alike) * len(groups.names if groups else ())
    by_group: dict[int, dict[Any, HeldOut]] = {}
    with progress(resampling.resamples * parts, "Resampling") as advance:
        outcomes = _outcomes(replays, resampling, threads, advance)
        for places in alike.values():
            assert groups is not None
            chosen = [replays[i] for i in places]
            found = _outcomes_by_group(chosen, groups, resampling, threads, advance)
            by_group.update(zip(places, found, strict=True))
    for i, mildest in zip(ladders, outcomes[len(entries) :], strict=True):
        outcomes[i] = replays[i].with_actions(_with_saving(outcomes[i], mildest, resampling))
        if groups:
            by_group[i] = replays[i].with_actions_by_group(by_group[i], groups)
    return [
        dataclasses.replace(
            outcomes[i],
            _groups=tuple(by_group.get(i, {}).items()),
            _unequal=groups and replays[i].unequal_groups(groups, resampling.clusters),
        )
        for i in range(len(entries))
    ]


def _only_mildest(
    decisions: Decisions, rows: Rows, conditions: Conditions
) -> tuple[Decisions, Rows, Conditions]:
    """Return a ladder's entry with the mildest action in every row."""
    assert decisions.actions
    actions = decisions.actions.against_mildest()
    return decisions._replace(threshold=math.inf, actions=actions), rows, conditions


def _with_saving(outcome: HeldOut, mildest: HeldOut, resampling: Resampling) -> HeldOut:
    """Set a ladder's saving against the outcome of its mildest action, and not its fallbacks."""
    own, base, intervals = outcome.point, mildest.point, outcome._intervals
    assert own.total_cost is not None
    assert base.total_cost is not None
    saving = base.total_cost - own.total_cost
    if intervals and outcome._resampled and mildest._resampled:
        mean = saving / (own.tp + own.fp + own.fn + own.tn)
        pair = mildest._resampled, outcome._resampled
        intervals = intervals._replace(
            saving=difference_interval("cost", mean, *pair, resampling, same=False)
        )
    point = dataclasses.replace(own, total_saving=saving)
    return dataclasses.replace(outcome, point=point, _nobody=base, _intervals=intervals)


class _Replay(NamedTuple):
    """One set of decisions, played out on labelled rows or on one group of them."""

    decisions: Decisions
    rows: Rows  # all of them, even in a group
    conditions: Conditions
    scenario: KernelScenario
    model: ScoredRows
    as_observed: ScoredRows | None  # if the rule serves other rows without the prevalence
    over_budget: Array  # whether each period is, among all the rows
    episodes: Episodes | None

    @classmethod
    def of(cls, decisions: Decisions, rows: Rows, conditions: Conditions) -> _Replay:
        if decisions.actions is not None:
            rows = rows.under(decisions.priced(rows.scenario)).as_predicted()
        if decisions.needs_local_times and rows.rule:
            check_local_times(rows.rule)
        totals = rows.totals()  # which also checks the labels, weights and costs
        if conditions.size is None:
            conditions = conditions._replace(size=totals.positives + totals.negatives)
        values, cut = decisions.priorities.values, decisions.cut
        model, observed = rows.scored(values), None
        if rows.rule and rows.rule.prevalence is not None:
            unweighted = rows.with_rule(rows.rule._replace(prevalence=None))
            observed = unweighted.with_whole_budgets().scored(values)
        scenario, episodes = decisions.in_kernel(rows.scenario), Episodes.of(rows, model, cut)
        over_budget = model.over_budget(cut)
        return cls(decisions, rows, conditions, scenario, model, observed, over_budget, episodes)

    def resolve(self, totals: Totals) -> ResolvedScenario:
        return self.scenario.resolve(totals, self.conditions.size, self.conditions.odds)

    def for_groups(self) -> _Replay:
        """Fix a range over t at the cost ratios that it has on all the rows."""
        if self.conditions.odds is None and isinstance(self.rows.scenario.costs, CostRange):
            resolved = self.resolve(self.rows.totals())
            if resolved.has_both_classes:
                odds = resolved.negatives / resolved.positives
                return self._replace(conditions=self.conditions._replace(odds=odds))
        return self

    def outcome(self) -> tuple[HeldOut, ResolvedScenario]:
        """Return the outcome without intervals, and the scenario on these rows' totals."""
        decisions, conditions = self.decisions, self.conditions
        rounded = decisions.priorities.rounded
        curve = self.model.curve_at([decisions.cut, *map(rounded, decisions.other_thresholds)])
        resolved = self.resolve(curve.totals)
        point, nobody, everybody = self._points(curve, resolved)
        observed = None
        if self.rows.scenario.prevalence is not None:
            plain = self.as_observed.curve() if self.as_observed else curve
            unweighted = kernel_scenario(replace(self.rows.scenario, prevalence=None))
            observed = self._points(plain, unweighted.resolve(plain.totals, *conditions[1:]))
        if conditions.odds is None and resolved.has_both_classes:
            conditions = conditions._replace(odds=resolved.negatives / resolved.positives)
        limits = {name: resolved.limits[name] for name in limits_of(conditions.scenario)}
        over_budget = self.over_budget[self.model.periods()]
        members: dict[str, Any] = {
            "retuned_normalized_cost": point.normalized_cost,
            "retuned_violated": point.violated,
            **(self.episodes.members() if self.episodes else {}),
            **decisions.details(conditions, lambda x: make_point(curve.at(rounded(x)), resolved)),
        }
        outcome = HeldOut(
            point=point,
            prevalence_range=None if resolved.has_rule else _prevalence_range(point, limits),
            periods_over_budget=float(over_budget.mean()) if len(over_budget) else None,
            _scenario=conditions.scenario,
            _limits=limits,
            _nobody=nobody,
            _everybody=everybody,
            _observed=observed,
            _next_lower=self.model.next_lower(decisions.cut),
            _is_weighted=curve.totals.weighted,
            _assumed_odds=conditions.odds if states_no_costs(self.rows.scenario) else None,
            _periods=len(over_budget),
            _episodes=self.episodes,
            **members,
        )
        return outcome, resolved

    def with_actions(self, outcome: HeldOut) -> HeldOut:
        """Add to a ladder's outcome how many negatives and positives get each action."""
        actions = self.decisions.actions
        assert actions is not None
        (counts,) = actions.tally(self.rows.positive(), self._weights(), self._served())
        return dataclasses.replace(outcome, _by_action=counts, _actions=actions.words)

    def with_actions_by_group(
        self, outcomes: dict[Any, HeldOut], groups: Groups
    ) -> dict[Any, HeldOut]:
        """Add the same to each group's outcome, and set its saving against the mildest action."""
        actions, positive = self.decisions.actions, self.rows.positive()
        assert actions is not None
        counts = actions.tally(positive, self._weights(), self._served(), groups)
        mildest = np.where(positive, *actions.mildest.if_positive, *actions.mildest.if_negative)
        totals = np.bincount(groups.of_row, mildest * self._weights(), len(groups.names)).tolist()
        changed = {}
        for name, by_action, total in zip(groups.names, counts, totals, strict=True):
            if (outcome := outcomes.get(name)) is not None:
                changed[name] = dataclasses.replace(
                    outcome,
                    point=dataclasses.replace(
                        outcome.point, total_saving=total - outcome.point.total_cost
                    ),
                    _nobody=dataclasses.replace(outcome._nobody, total_cost=total),
                    _by_action=by_action,
                    _actions=actions.words,
                )
        return changed

    def unequal_groups(self, groups: Groups, clusters: Array | None) -> UnequalGroups:
        """Find the groups whose recall or precision is unlike that of the rest."""
        rule, weights = self.rows.rule, self.rows.weights
        if clusters is None and rule:
            clusters = rule.units.of_row
        if episodes := self.episodes:
            rows, caught = episodes.row, episodes.weight * (episodes.on_positives > 0)
            real, alerts = episodes.weight * episodes.is_real, episodes.weight * episodes.alerts
        else:
            positive, served = self.rows.positive(), self._served()
            rows = np.flatnonzero(positive | (served > 0))
            real = positive[rows] * (1.0 if weights is None else weights[rows].astype(np.float64))
            caught, alerts = served[rows] * positive[rows], served[rows]
        trials = {"recall": real}
        if self.rows.scenario.prevalence is None:  # or each group's precision is reweighted
            trials["precision"] = alerts
        are_counts = clusters is None and (weights is None or not (weights % 1).any())
        units = None if are_counts else rows if clusters is None else clusters[rows]
        tries = {name: Tries(caught, x, groups.of_row[rows], units) for name, x in trials.items()}
        return UnequalGroups.find(tries, groups)

    def _weights(self) -> Any:
        return 1 if self.rows.weights is None else self.rows.weights.astype(np.float64)

    def _served(self) -> Floats:
        """Return the weight of each row that raises an alert."""
        if self.rows.rule:
            return self.model.served_at(self.decisions.cut)
        return np.asarray(self.model.alerts_at(self.decisions.cut) * 1.0 * self._weights())

    def _points(
        self, curve: ConfusionCurve, scenario: ResolvedScenario
    ) -> tuple[OperatingPoint, OperatingPoint, OperatingPoint]:
        """Return the points at the threshold, at flagging nobody and at flagging everybody."""
        threshold, cut = self.decisions.threshold, self.decisions.cut
        point, nobody, everybody = (
            make_point(curve.at(x), scenario) for x in (cut, math.inf, -math.inf)
        )
        if point.threshold != threshold:
            point = dataclasses.replace(point, threshold=threshold)
        return point, nobody, everybody


def _outcomes(
    replays: list[_Replay],
    resampling: Resampling,
    threads: int | None,
    advance: Advance,
) -> list[HeldOut]:
    """Return each replay's outcome, with any intervals from the same resamples."""
    outcomes, scenarios = zip(*(replay.outcome() for replay in replays), strict=True)
    if not resampling.resamples:
        return list(outcomes)
    frozen = [
        FrozenOutcome(outcome.point, replay.model.frozen_at(replay.decisions.cut), scenario)
        for replay, outcome, scenario in zip(replays, outcomes, scenarios, strict=True)
    ]
    return [
        dataclasses.replace(
            outcome,
            cost_interval=intervals.cost,
            normalized_cost_interval=intervals.normalized_cost,
            precision_interval=intervals.precision,
            alert_rate_interval=intervals.alert_rate,
            recall_interval=intervals.recall,
            _intervals=intervals,
            _resampled=resampled,
            _resampled_unit=resampling.drawn,
        )
        for outcome, (intervals, resampled) in zip(
            outcomes, point_intervals(frozen, resampling, threads, advance), strict=True
        )
    ]


def _outcomes_by_group(
    replays: list[_Replay],
    groups: Groups,
    resampling: Resampling,
    threads: int | None,
    advance: Advance,
) -> list[dict[Any, HeldOut]]:
    """Return each replay's outcome in each group, at the cost ratios and limits of all the rows."""
    replays = [replay.for_groups() for replay in replays]
    first = replays[0]
    episodes = [x.episodes.split(groups) if x.episodes else None for x in replays]

    def judge_group(
        group: int, models: list[ScoredRows], resampling: Resampling, threads: int
    ) -> list[HeldOut]:
        in_group = [
            replay._replace(model=model, episodes=parts[group] if parts else None)
            for replay, model, parts in zip(replays, models, episodes, strict=True)
        ]
        outcomes = _outcomes(in_group, resampling, threads, advance)
        # Only all the rows' resamples are compared later, and every group's would fill the memory.
        # The forecast is for all the rows too.
        return [
            dataclasses.replace(x, _resampled=None, _forecast=None)
            if x._resampled or x._forecast
            else x
            for x in outcomes
        ]

    by_index = ByGroup(first.rows, groups, [x.model for x in replays]).map(
        judge_group, resampling, first.resolve, threads
    )
    if left_out := [repr(name) for i, name in enumerate(groups.names) if i not in by_index]:
        warn(
            f"Left out of the groups: {short_listing(left_out)}. A group needs some weight, "
            "mistakes that cost something on average and, under a prevalence, both classes.",
            UndefinedMetricWarning,
        )
    return [
        {groups.names[i]: outcomes[place] for i, outcomes in by_index.items()}
        for place in range(len(replays))
    ]


def _prevalence_range(
    point: OperatingPoint, limits: dict[str, float]
) -> tuple[float, float] | None:
    """Return the shares of positives between which this recall and FPR would meet the limits."""
    tpr, fpr, size = point.recall, point.fpr, point.tp + point.fp + point.fn + point.tn
    if math.isnan(tpr + fpr):
        return None
    least, greatest = 0.0, 1.0
    for name in limits.keys() & PREVALENCE_LIMITS:
        # The room that the limit leaves is linear in the prevalence. These are its two ends.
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
