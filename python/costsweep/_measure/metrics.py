"""The metrics by which models are compared. Every ``metric=`` argument goes through here."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from costsweep._engine import (
    ConfusionCurve,
    Goal,
    ResolvedScenario,
    Rows,
    Rule,
    StatedScenario,
    stated,
)
from costsweep._measure.h_measure import h_measure
from costsweep._spec.cost_range import CostRange
from costsweep._spec.scenario import Scenario
from costsweep._support.errors import warn_no_area, warn_one_class
from costsweep._support.scalars import check_choice


class Metric(NamedTuple):
    score: Callable[[ConfusionCurve, ResolvedScenario], float]
    greater_is_better: bool = True
    picks_thresholds: bool = True  # so it flatters a model on the rows that it picks them on
    obeys_limits: bool = False  # it picks only feasible ones, so it jumps as one becomes so
    least_without_limits: float = 0  # of a share, at any costs and prevalence
    rule: Rule | None = None  # if it measures one best point

    def goal(self, scenario: StatedScenario) -> Goal | None:
        return (scenario, self.rule) if self.obeys_limits else None


def partial_voros(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    return _explained(curve.partial_voros(scenario), "Partial VOROS", scenario)


def voros(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    return _explained(curve.voros(scenario), "VOROS", scenario)


def partial_auc(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    both = scenario.has_both_classes
    share = curve.query(scenario, partial_area=True).partial_auc if both else math.nan
    return _explained(share, "partial AUC", scenario)


def auc(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    return _explained(curve.query(scenario, areas=True).auc, "AUC", scenario)


def average_precision(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    area = curve.query(scenario, areas=True).average_precision
    return _explained(area, "average precision", scenario)


def _best_weighted_accuracy(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    best = _of_best_point(curve, scenario, Rule.WEIGHTED_ACCURACY, "weighted_accuracy")
    return _explained(best, "weighted accuracy under these costs", scenario)


def _best_recall(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    return _explained(_of_best_point(curve, scenario, Rule.RECALL, "recall"), "recall", scenario)


def _of_best_point(
    curve: ConfusionCurve, scenario: ResolvedScenario, rule: Rule, member: str
) -> float:
    best = curve.best_point(scenario, rule)
    return 0.0 if best is None else float(scenario.point_members(best)[member])


def _explained(value: float, measure: str, scenario: ResolvedScenario) -> float:
    """Warns of the cause if it is NaN."""
    if math.isnan(value):
        if scenario.has_both_classes:
            warn_no_area(measure)
        else:
            warn_one_class(f"{measure} is")
    return value


METRICS = {
    "partial_voros": Metric(partial_voros, obeys_limits=True, least_without_limits=0.5),
    "voros": Metric(voros, least_without_limits=0.5),
    "partial_auc": Metric(partial_auc, picks_thresholds=False),
    "auc": Metric(auc, picks_thresholds=False),
    "average_precision": Metric(average_precision, picks_thresholds=False),
    "h_measure": Metric(h_measure),
    "best_cost": Metric(
        ConfusionCurve.best_cost,
        greater_is_better=False,
        rule=Rule.COST,
        obeys_limits=True,
    ),
    "best_weighted_accuracy": Metric(
        _best_weighted_accuracy,
        rule=Rule.WEIGHTED_ACCURACY,
        obeys_limits=True,
        least_without_limits=0.5,
    ),
    "best_recall": Metric(_best_recall, rule=Rule.RECALL, obeys_limits=True),
}


def metric_name(metric: str | None, scenario: Scenario) -> str:
    """The checked name, or the default for these costs."""
    uncertain = isinstance(scenario.costs, CostRange)
    if metric is None:
        return "partial_voros" if uncertain else "best_cost"
    check_choice(metric, "metric", METRICS)
    if metric == "best_cost" and uncertain:
        raise ValueError(
            "best_cost needs known costs, and a CostRange has no currency. "
            "Use metric='best_weighted_accuracy' or 'partial_voros'."
        )
    return metric


def score_under(
    metric: str, rows: Rows, scenario: ResolvedScenario, y_score: Any, name: str, threads: int
) -> float:
    """For a scenario that is already resolved, since many models are scored on these rows."""
    chosen = METRICS[metric]
    return chosen.score(rows.index(y_score, name, chosen.goal(scenario.stated), threads), scenario)


def score_by(metric: str, rows: Rows, y_score: Any, scenario: Scenario) -> float:
    chosen, given = METRICS[metric], stated(scenario)
    curve = rows.index(y_score, goal=chosen.goal(given))
    return chosen.score(curve, given.resolve(curve.totals))
