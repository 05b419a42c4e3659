"""From each model's curve to a policy, however the curves were found."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from costsweep._decide.limit_confidence import LimitConfidence
from costsweep._decide.policy import Policy
from costsweep._decide.policy_json import Validation
from costsweep._decide.ranked import Scale
from costsweep._decide.risks import Risks
from costsweep._decide.schedule import make_schedule
from costsweep._engine import (
    TOLERANCE,
    ConfusionCurve,
    ResolvedScenario,
    Rule,
    Totals,
    limits_of,
    ratio_distribution,
    resolve,
)
from costsweep._input.columns import plain
from costsweep._input.models import ModelName
from costsweep._measure.feasibility import describe_conflict, is_feasible, smallest_groups
from costsweep._measure.metrics import METRICS
from costsweep._spec.cost_range import CostRange
from costsweep._spec.scenario import Scenario, rule_of
from costsweep._support.errors import InfeasibleError, warn, warn_of_one_class


class Candidate(NamedTuple):
    model: ModelName
    curve: ConfusionCurve
    scenario: ResolvedScenario
    risks: Risks | None = None  # if its rows are ranked by saving
    at_middle: ConfusionCurve | None = None  # if it differs, for a range of prevalence's middle


def resolve_for_policy(scenario: Scenario, totals: Totals) -> ResolvedScenario:
    resolved = resolve(scenario, totals)
    if not (resolved.has_currency or resolved.has_both_classes):
        raise ValueError("y_true holds only one class. A policy for a CostRange needs both.")
    return resolved


def choose_policy(
    candidates: Iterable[Candidate],
    scenario: Scenario,
    metric: str | None,
    pos_label: Any,
    scale_of: Callable[[ModelName], Scale],
    rule: Rule = Rule.COST,
    confidence: LimitConfidence | None = None,
) -> Policy:
    """``metric`` is None for a lone model."""
    limits = limits_of(scenario)
    model, curve, resolved, risks, at_middle = _leader(candidates, scenario, metric, confidence)
    best = curve.best_point(resolved, rule)
    assert best is not None  # the model was chosen among the feasible ones
    threshold = best.threshold
    binding = _binding(curve, resolved, limits, rule, threshold)
    precision, *ends = scale_of(model)
    cheapest = None if rule is Rule.COST else curve.best_point(resolved, Rule.COST)
    totals = resolved.positives, resolved.negatives
    middle = resolved.at_middle and (at_middle or curve).best_point(resolved.at_middle, rule)
    others = (x.threshold if x else None for x in (cheapest, middle))
    validation = Validation(*totals, binding, tuple(ends), *others)
    schedule = None
    if isinstance(scenario.costs, CostRange):
        hull = curve.query(resolved, feasible_hull=True, within_costs=True).feasible_hull
        schedule = make_schedule(hull, *ratio_distribution(scenario.costs, validation.odds).support)
    if not resolved.has_both_classes:
        warn_of_one_class(resolved.positives, "The policy was chosen")
    elif resolved.capacity == 0:
        warn("The policy flags nobody: its budget has no room for a whole alert.")
    elif threshold == math.inf:
        _warn_flags_nobody(binding, confidence)
    rank = "score" if risks is None else "saving"
    return Policy(
        model, threshold, scenario, plain(pos_label), schedule, validation, rank, risks, precision
    )


def _leader(
    candidates: Iterable[Candidate],
    scenario: Scenario,
    metric: str | None,
    confidence: LimitConfidence | None,
) -> Candidate:
    """Only the leader's sorted rows are kept, however many models there are."""
    leader, lead, conflicts = None, 0.0, []
    for candidate in candidates:
        model, curve, resolved, *_ = candidate
        if not is_feasible(curve, resolved, limits_of(scenario)):
            whose = "" if model is None else f" of {model!r}"
            conflict = describe_conflict(curve, resolved, rule_of(scenario))
            conflicts.append(f"No threshold{whose} meets {conflict}.")
            continue
        merit = 0 if metric is None else _merit(curve, resolved, metric)
        if leader is None or merit > lead + TOLERANCE * abs(lead):
            leader, lead = candidate, merit
    if leader is None:
        advice = "Relax one of the limits."
        if confidence is not None:
            advice = f"That is at {confidence}. Relax a limit, or use more rows."
        raise InfeasibleError(" ".join([*conflicts, advice]))
    return leader


def _merit(curve: ConfusionCurve, scenario: ResolvedScenario, metric: str) -> float:
    score = METRICS[metric].score(curve, scenario)
    if math.isnan(score):
        raise ValueError(
            f"{metric} is undefined for these rows and limits, so it cannot pick a model. "
            "Pass another metric, such as 'best_weighted_accuracy'."
        )
    return score if METRICS[metric].greater_is_better else -score


def _binding(
    curve: ConfusionCurve,
    scenario: ResolvedScenario,
    limits: dict[str, float],
    rule: Rule,
    threshold: float,
) -> tuple[str, ...]:
    """The smallest sets of limits without which the threshold would be another."""

    def moves_without(dropped: tuple[str, ...]) -> bool:
        kept = {name: value for name, value in limits.items() if name not in dropped}
        best = curve.best_point(scenario.with_limits(kept), rule)
        return best is not None and best.threshold != threshold

    if not (limits and moves_without(tuple(limits))):
        return ()
    return smallest_groups(tuple(limits), moves_without)


def _warn_flags_nobody(binding: tuple[str, ...], confidence: LimitConfidence | None) -> None:
    reason = "no threshold does better. Check the costs, and that higher scores mean positive"
    if binding:
        sure = "" if confidence is None else f" at {confidence}"
        reason = f"no threshold that would do better meets {' and '.join(binding)}{sure}"
    warn(f"The policy flags nobody: {reason}.")
