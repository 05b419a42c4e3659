"""The public functions that return a result object."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import Rows, curve_under, resolve
from costsweep._core.errors import InfeasibleError
from costsweep._core.measures.evaluation import (
    Evaluation,
    describe_conflict,
    describe_saturation,
    make_evaluation,
    warn_if_saturated,
)
from costsweep._core.measures.point import OperatingPoint, as_criterion, make_point
from costsweep._core.measures.sweep import Sweep, make_sweep
from costsweep._core.messages import Message
from costsweep._core.spec.scenario import ScenarioLike, as_scenario, rule_of


@documented(papers.PARTIAL_VOROS, papers.VOROS, papers.WEIGHTED_ACCURACY)
def evaluate(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Evaluation:
    """Find a model's best threshold, Partial VOROS, AUC and hulls, from one sort.

    Parameters
    ----------
    $y_true $y_score $optional_scenario $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    Evaluation
        The best threshold and the measures. Print it for a table.

    Examples
    --------
    >>> result = evaluate([1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.3, 0.1], Costs(fp=1, fn=5))
    >>> result.best.threshold, result.best.total_cost
    (0.7, 1.0)
    """
    inputs = y_true, y_score, scenario, sample_weight, pos_label, cost_data, threads
    curve, resolved = curve_under(*inputs)
    evaluation = make_evaluation(curve, resolved, rule_of(as_scenario(scenario)))
    warn_if_saturated(curve, evaluation.best, y_score)
    return evaluation


@documented(papers.ROC)
def sweep(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Sweep:
    """Tabulate the counts, cost and feasibility of every threshold.

    Parameters
    ----------
    $y_true $y_score $optional_scenario $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    Sweep
        Arrays with an entry for each distinct score.

    Examples
    --------
    >>> table = sweep([1, 0, 1, 0], [0.9, 0.8, 0.8, 0.1], Costs(fp=1, fn=5))
    >>> table.thresholds
    array([inf, 0.9, 0.8, 0.1])
    >>> table.cost
    array([2.5 , 1.25, 0.25, 0.5 ])
    """
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads)
    return make_sweep(rows.curve(y_score), scenario, rows.threads)


@documented(papers.ROC_HULL)
def best_point(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None,
    *,
    rule: str = "cost",
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> OperatingPoint:
    """Find the best feasible threshold, with the fewest alerts among equals.

    Parameters
    ----------
    $y_true $y_score $scenario
    rule : {"cost", "accuracy", "youden", "topleft", "recall"}
        The criterion that picks the threshold. ``"cost"`` seeks the least cost or, under a
        `CostRange`, the greatest mean Weighted Accuracy. The others ignore the costs, and seek the
        greatest accuracy, the greatest TPR - FPR, the ROC point nearest to (0, 1), and the greatest
        recall.
    $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    OperatingPoint
        The threshold, with its counts and its cost.

    Raises
    ------
    InfeasibleError
        If no threshold meets the limits.

    Examples
    --------
    >>> scenario = Scenario(Costs(fp=1, fn=5), max_alerts=2)
    >>> best_point([1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.3, 0.1], scenario)
    OperatingPoint(threshold=0.9, tp=1, fp=0, fn=1, tn=3, cost=1, weighted_accuracy=0.615385)
    """
    criterion = as_criterion(rule)
    inputs = y_true, y_score, scenario, sample_weight, pos_label, cost_data, threads
    curve, resolved = curve_under(*inputs, pruned=True, criterion=criterion)
    point = curve.best_point(resolved, criterion)
    if point is None:
        conflict = describe_conflict(*curve_under(*inputs), rule_of(as_scenario(scenario)))
        advice = describe_saturation(curve, None, y_score)
        raise InfeasibleError(
            Message(
                "No threshold meets {conflict}. Relax one of them.{advice}",
                conflict=conflict,
                advice=Message.of(" ", advice) if advice else "",
            )
        )
    best = make_point(point, resolved)
    warn_if_saturated(curve, best, y_score)
    return best


@documented(papers.WEIGHTED_ACCURACY)
def operating_point(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    scenario: ScenarioLike | None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> OperatingPoint:
    """Count and price decisions that are already made. The point's threshold is NaN.

    Parameters
    ----------
    $y_true $y_pred $scenario $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    OperatingPoint
        The counts, the cost, and any limits that the decisions break.

    Examples
    --------
    >>> operating_point([1, 0, 1, 0], [1, 1, 0, 0], Costs(fp=1, fn=5)).total_cost
    6.0
    """
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads)
    flagged, totals = rows.count(y_pred)
    return make_point(flagged, resolve(scenario, totals))
