"""Choosing a model and its threshold on validation rows."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from costsweep._decide.choose import Candidate, choose_policy, resolve_for_policy
from costsweep._decide.limit_confidence import read_limit_confidence
from costsweep._decide.policy import Policy
from costsweep._decide.ranked import scale_of
from costsweep._decide.saving import ranked_by
from costsweep._engine import (
    rows_under,
    stated,
)
from costsweep._input.models import ModelName, argument_name, by_model
from costsweep._measure.metrics import METRICS, metric_name
from costsweep._measure.point import as_rule
from costsweep._spec.costs import refuse_array_costs
from costsweep._spec.scenario import ScenarioLike, as_scenario
from costsweep._support import papers
from costsweep._support.docstrings import documented


@documented(papers.PARTIAL_VOROS, papers.ROC_HULL, papers.CENTRED_ISOTONIC)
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

    The model is the best by ``metric`` of those with a feasible threshold, and the first among
    equals. Per-row costs must be named.

    Parameters
    ----------
    $y_true
    scores : array-like, mapping or data frame
        One model's scores, or several by name.
    $scenario $metric
    rule : {"cost", "accuracy", "youden", "topleft", "recall"}
        Picks the threshold, as in `best_point`.
    $rank
    limit_confidence : float, optional
        Leave enough margin that the limits hold on the population with this probability, such as
        0.95. The population must be that of these rows: if the share of positives drifts, the
        limits hold far less often, so give the scenario a range of ``prevalence``.
        It allows for the choice among the models. Whole weights count rows, and other
        weights are sampling weights.
    clusters : array-like, optional
        For ``limit_confidence``: a name for each row, the same for rows that belong together,
        such as a patient's. Without it the rows are taken to be independent.
    sample_weight : array-like, optional
        Frequencies: weight 2 is the row twice, and weight 0 is the row absent.
    $pos_label $cost_data $threads

    Returns
    -------
    Policy
        The model and threshold, ready to test, store and apply.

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
    rows = rows_under(scenario, y_true, sample_weight, pos_label, cost_data, threads).for_a_policy()
    models = by_model(scores)
    confidence = read_limit_confidence(limit_confidence, clusters, rows, scenario, len(models))
    if rank == "saving" and confidence is not None:
        raise ValueError(
            "rank='saving' fits its risks to these rows, which flatters their precision and "
            "recall, so limit_confidence could not keep its promise. Rank by score, or test the "
            "policy on other rows."
        )
    ranking = ranked_by(rank, rows, scenario, cost_data)
    # Neither a best point nor the hull within a range of costs needs every row in order.
    goal = METRICS[metric].goal(stated(scenario)) if confidence is None else None

    def candidate(model: ModelName) -> Candidate:
        name, given = argument_name(model), models[model]
        risks, y_score = ranking.rank(given, name) if ranking else (None, given)
        curve = rows.index(y_score, name, goal) if goal else rows.curve(y_score, name)
        resolved = resolve_for_policy(scenario, curve.totals)
        if confidence is None:
            return Candidate(model, curve, resolved, risks)
        own, at_middle = (
            x and confidence.restrict(curve, x, rows, y_score)
            for x in (resolved, resolved.at_middle)
        )
        return Candidate(model, own or curve, resolved, risks, at_middle)

    return choose_policy(
        map(candidate, models),
        scenario,
        metric if len(models) > 1 else None,
        pos_label,
        lambda model: scale_of(models[model], argument_name(model)),
        chosen_rule,
        confidence,
    )
