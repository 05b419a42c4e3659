"""Choosing a model and its threshold on validation rows."""

import math
from typing import Any

from numpy.typing import ArrayLike

from costsweep._decide.limit_confidence import LimitConfidence, read_limit_confidence
from costsweep._decide.policy import Policy
from costsweep._decide.policy_json import Validation
from costsweep._decide.precision import precision_of
from costsweep._decide.risks import Risks
from costsweep._decide.saving import BySaving
from costsweep._decide.schedule import make_schedule
from costsweep._engine import (
    TOLERANCE,
    ConfusionCurve,
    ResolvedScenario,
    Rows,
    Rule,
    limits_of,
    ratio_distribution,
    resolve,
    rows_under,
    stated,
)
from costsweep._input.columns import plain
from costsweep._input.models import ModelName, argument_name, by_model
from costsweep._measure.feasibility import describe_conflict, is_feasible, smallest_groups
from costsweep._measure.metrics import METRICS, metric_name
from costsweep._measure.point import as_rule
from costsweep._spec.cost_range import CostRange
from costsweep._spec.costs import Costs, refuse_array_costs
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario
from costsweep._support.errors import InfeasibleError, warn
from costsweep._support.scalars import check_choice


def select(
    y_true: ArrayLike,
    scores: Any,
    scenario: ScenarioLike | None,
    *,
    metric: str | None = None,
    rule: str = "cost",
    rank: str = "score",
    limit_confidence: float | None = None,
    clusters: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Policy:
    """Choose a model and a threshold on validation rows, and freeze them.

    The other parameters are those of `evaluate`. Per-row costs must be named.

    Parameters
    ----------
    scores : array-like, mapping or data frame
        One model's scores, or several by name.
    metric : str, optional
        Picks the model: the first among equals, of those with a feasible threshold. One of
        ``partial_voros`` (the default under a `CostRange`), ``best_cost`` (the default under
        `Costs`), ``voros``, ``partial_auc``, ``auc``, ``average_precision``, ``h_measure``,
        ``best_weighted_accuracy`` and ``best_recall``.
    rule : str
        Picks its threshold, as in `best_point`.
    rank : {"score", "saving"}
        With ``"saving"``, each model's scores are calibrated on these rows, and rows are ranked by
        what flagging them is expected to save. That pays where costs differ from row to row. They
        must be known before the label is.
    limit_confidence : float, optional
        Leave enough margin that the limits hold on the population with this probability, such as
        0.95. It allows for the choice among the models. Whole weights count rows, and other
        weights are sampling weights.
    clusters : array-like, optional
        For ``limit_confidence``: a name for each row, the same for rows that belong together,
        such as a patient's. Without it the rows are taken to be independent.

    Raises
    ------
    InfeasibleError
        If no model has a threshold that meets the limits.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> policy = select([1, 0, 1, 0], scores, Costs(fp=1, fn=5))
    >>> policy.model, policy.threshold
    ('new', 0.7)
    >>> policy.predict([0.75, 0.6])
    array([ True, False])
    """
    scenario = as_scenario(scenario)
    refuse_array_costs(scenario.costs, "A policy")
    metric = metric_name(metric, scenario)
    chosen_rule = as_rule(rule)
    rows = rows_under(scenario, y_true, sample_weight, pos_label, cost_data, threads)
    models = by_model(scores)
    confidence = read_limit_confidence(limit_confidence, clusters, rows, scenario, len(models))
    check_choice(rank, "rank", ("score", "saving"))
    if rank == "saving" and confidence is not None:
        raise ValueError(
            "rank='saving' fits its risks to these rows, which flatters their precision and "
            "recall, so limit_confidence could not keep its promise. Rank by score, or test the "
            "policy on other rows."
        )
    ranking = BySaving(rows, scenario, cost_data) if rank == "saving" else None
    model, curve, resolved, risks = _best_model(rows, models, scenario, metric, confidence, ranking)

    best = curve.best_point(resolved, chosen_rule)
    assert best is not None  # the model was chosen among the feasible ones
    threshold = best.threshold
    binding = _binding(curve, resolved, limits_of(scenario), chosen_rule, threshold)
    validation = Validation(resolved.positives, resolved.negatives, binding)
    schedule = None
    if isinstance(scenario.costs, CostRange):
        hull = curve.query(resolved, feasible_hull=True).feasible_hull
        schedule = make_schedule(hull, *ratio_distribution(scenario.costs, validation.odds).support)
    if threshold == math.inf:
        _warn_flags_nobody(binding, confidence)
    precision = precision_of(models[model], argument_name(model))
    return Policy(
        model, threshold, scenario, plain(pos_label), schedule, validation, rank, risks, precision
    )


def _best_model(
    rows: Rows,
    models: dict[ModelName, Any],
    scenario: Scenario,
    metric: str,
    confidence: LimitConfidence | None,
    by_saving: BySaving | None,
) -> tuple[ModelName, ConfusionCurve, ResolvedScenario, Risks | None]:
    """Only the leader's sorted rows are kept, however many models there are."""
    limits = limits_of(scenario)
    leader, lead, conflicts = None, 0.0, []
    # Known costs need only best points, and no hull.
    is_pruned = isinstance(scenario.costs, Costs) and confidence is None
    goal = METRICS[metric].goal(stated(scenario)) if is_pruned else None
    for model, given in models.items():
        name = argument_name(model)
        risks, y_score = by_saving.rank(given, name) if by_saving else (None, given)
        curve = rows.index(y_score, name, goal) if goal else rows.curve(y_score, name)
        resolved = resolve(scenario, curve.totals)
        if not (resolved.has_currency or resolved.has_both_classes):
            raise ValueError("y_true holds only one class. A policy for a CostRange needs both.")
        if confidence is not None:
            curve = confidence.restrict(curve, resolved, rows, y_score)
        if not is_feasible(curve, resolved, limits):
            whose = "" if model is None else f" of {model!r}"
            conflicts.append(f"No threshold{whose} meets {describe_conflict(curve, resolved)}.")
            continue
        merit = _merit(curve, resolved, metric) if len(models) > 1 else 0
        if leader is None or merit > lead + TOLERANCE * abs(lead):
            leader, lead = (model, curve, resolved, risks), merit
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
