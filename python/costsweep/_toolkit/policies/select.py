"""Choosing a model and its threshold on validation rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    TOLERANCE,
    ConfusionCurve,
    Criterion,
    ResolvedScenario,
    Rows,
    Totals,
    kernel_scenario,
    limits_of,
    ratio_distribution,
    resolve,
)
from costsweep._core.errors import InfeasibleError, check_both_classes, warn
from costsweep._core.formatting import format_count
from costsweep._core.input.columns import Array, as_python_scalar, as_scores
from costsweep._core.input.models import ModelName, argument_name, by_model
from costsweep._core.measures.evaluation import (
    describe_conflict,
    describe_saturation,
    is_feasible,
    smallest_groups,
)
from costsweep._core.measures.metrics import METRICS, metric_name
from costsweep._core.measures.point import as_criterion
from costsweep._core.messages import Message, Term, join_messages
from costsweep._core.scalars import as_share
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.costs import refuse_array_costs
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    refuse_rule,
    rule_of,
    with_zone_of,
)
from costsweep._toolkit.calibration import Risks, ranked_by
from costsweep._toolkit.forecast.cross_fit import Search, forecast_for
from costsweep._toolkit.intervals.resampling import draw_seeds
from costsweep._toolkit.policies.decisions import candidate_rate
from costsweep._toolkit.policies.policy import Policy
from costsweep._toolkit.policies.schedule import make_schedule
from costsweep._toolkit.policies.stored import Validation
from costsweep._toolkit.precision import Scale, scale_of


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
    seed: int | np.random.Generator | None = 0,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Policy:
    """Choose a model and a threshold on validation rows, and freeze them.

    The model is the best by ``metric`` of those with a feasible threshold, and the first among
    equals. Per-row costs must be named. The policy's ``forecast`` says what it will cost on new
    rows, allowing for the whole choice, so pass every model that a search tried.

    Parameters
    ----------
    $y_true
    scores : array-like, mapping or data frame
        One model's scores, several by name, or a matrix with a column for each, named 0, 1 and so
        on.
    $scenario $metric
    rule : {"cost", "accuracy", "youden", "topleft", "recall"}
        The criterion that picks the threshold, as in `best_point`.
    $rank
    limit_confidence : float, optional
        Leave enough margin that the limits hold on the population with this probability, such as
        0.95. The population must be that of these rows: if the share of positives drifts, the
        limits hold far less often, so give the scenario a range of ``prevalence``.
        It allows for the choice among the models. Whole weights count rows, and other
        weights are sampling weights.
    clusters : array-like, optional
        A name for each row, the same for rows that belong together, such as a patient's. The
        forecast and ``limit_confidence`` need it, or they take the rows to be independent.
    seed : int or Generator
        It deals the rows into folds for the forecast, and has no part in the choice.
    sample_weight : array-like, optional
        Frequencies: weight 2 is the row twice, and weight 0 is the row absent.
    $pos_label $cost_data $threads

    Returns
    -------
    Policy
        The model and threshold with their forecast, ready to test, store and apply.

    Raises
    ------
    InfeasibleError
        If no model has a threshold that meets the limits.
    ValueError
        If the rows cannot support a choice: they hold one class, a limit other than 0 allows less
        than one of them, or the costs that rank them give the label away.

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
    criterion = as_criterion(rule)
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads).with_whole_budgets()
    models = by_model(scores)
    codes, fold_seed = read_clusters(clusters, rows), draw_seeds(seed, 1).item()
    confidence = _read_limit_confidence(limit_confidence, codes, rows, len(models))
    if rank == "saving" and confidence is not None:
        raise ValueError(
            Message(
                "`rank='saving'` fits its risks to these rows, which flatters their precision and "
                "recall, so `limit_confidence` could not keep its promise. Rank by score, or test "
                "the policy on other rows."
            )
        )
    ranking = ranked_by(rank, rows)
    # Neither a best point nor the hull within a range of costs needs every row in order.
    goal = METRICS[metric].goal(kernel_scenario(scenario)) if confidence is None else None

    def candidate(model: ModelName) -> Candidate:
        name, column = argument_name(model), models[model]
        risks, y_score = ranking.rank(column, name) if ranking else (None, column)
        curve = rows.lazy_curve(y_score, name, goal) if goal else rows.curve(y_score, name)
        resolved = resolve_for_policy(scenario, curve.totals, rows.size)
        if confidence is None:
            return Candidate(model, curve, resolved, y_score, risks)
        restricted, at_middle = (
            x and confidence.restrict(curve, x, rows, y_score)
            for x in (resolved, resolved.at_middle)
        )
        return Candidate(model, restricted or curve, resolved, y_score, risks, at_middle)

    tail = confidence and confidence.tail
    search = Search(rows, models, metric, criterion, ranking, codes, tail, fold_seed, threads)
    return choose_policy(
        map(candidate, models),
        scenario,
        metric if len(models) > 1 else None,
        pos_label,
        lambda model: scale_of(models[model], argument_name(model)),
        criterion,
        confidence,
        search,
    )


class Candidate(NamedTuple):
    """A model that could be chosen, with its curve on the validation rows."""

    model: ModelName
    curve: ConfusionCurve
    scenario: ResolvedScenario
    scores: Any  # that the curve was made from, or a sample with the greatest of them
    risks: Risks | None = None  # if its rows are ranked by saving
    at_middle: ConfusionCurve | None = None  # if it differs, for a range of prevalence's middle


def resolve_for_policy(scenario: Scenario, totals: Totals, rows: int) -> ResolvedScenario:
    """Apply a scenario to the totals of this many rows, if a policy can be chosen on them."""
    check_both_classes(totals.positives, totals.negatives, "a policy")
    resolved = resolve(scenario, totals)
    check_room_for_a_row(scenario, resolved, rows)
    return resolved


def check_room_for_a_row(scenario: Scenario, resolved: ResolvedScenario, rows: int) -> None:
    """Refuse a limit or a budget that allows less than one row, unless it is 0.

    It would act as a limit of 0 does, and the rows could not show that it is met.
    """
    totals, budget = resolved.totals, scenario.max_alerts
    if scenario.per is not None and isinstance(budget, float) and 0 < budget < 1:
        raise ValueError(
            Message(
                "`max_alerts=`{budget:g} leaves a period no room for a whole alert. Give a budget "
                "of 1 or more, with a longer `per` if need be.",
                budget=budget,
            )
        )
    # Weights count rows, unless they were scaled down, such as to sum to 1.
    row = min(1, (totals.positives + totals.negatives) / rows)
    lightest = row * min(resolved.positive_scale, resolved.negative_scale, 1)
    least = {
        "max_fpr": row / totals.negatives,
        "max_alert_rate": lightest / resolved.size,
        "max_alerts": lightest,
    }
    for name, limit in limits_of(scenario).items():
        if 0 < limit < least.get(name, 0) * (1 - TOLERANCE):
            of_negatives = name == "max_fpr"
            raise ValueError(
                Message(
                    "{keyword}{limit:g} allows less than one of these {count} {kind}, so they "
                    "cannot show where it lies. {advice} it to {least:.3g} or more, or set it to "
                    "0 to allow none of them.",
                    keyword=Term(f"{name}="),
                    limit=limit,
                    count=format_count(totals.negatives if of_negatives else resolved.size),
                    kind="negative rows" if of_negatives else "rows",
                    advice="Raise" if name == "max_alerts" else "Use more rows, raise",
                    least=_rounded_up(least[name]),
                )
            )


def _rounded_up(value: float) -> float:
    """Round up to three digits, so that a limit which is advised is allowed."""
    step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.ceil(value / step * (1 - TOLERANCE / 2)) * step


def choose_policy(
    candidates: Iterable[Candidate],
    scenario: Scenario,
    metric: str | None,
    pos_label: Any,
    scale_of: Callable[[ModelName], Scale],
    criterion: Criterion = Criterion.COST,
    confidence: LimitConfidence | None = None,
    search: Search | None = None,
) -> Policy:
    """Freeze the best candidate at its best threshold. ``metric`` is None for a lone model.

    The policy has a forecast only if the ``search`` is given.
    """
    limits = limits_of(scenario)
    leader = _leader(candidates, scenario, metric, confidence)
    model, curve, resolved, _, risks, at_middle = leader
    best = curve.best_point(resolved, criterion)
    assert best is not None  # the model was chosen among the feasible ones
    threshold = best.threshold
    binding = _binding(curve, resolved, limits, criterion, threshold)
    precision, *ends = scale_of(model)
    cheapest = None if criterion is Criterion.COST else curve.best_point(resolved, Criterion.COST)
    totals = resolved.positives, resolved.negatives
    middle = resolved.at_middle and (at_middle or curve).best_point(resolved.at_middle, criterion)
    of_cost, of_middle = (x.threshold if x else None for x in (cheapest, middle))
    observed = resolved.totals.positives, resolved.totals.negatives
    names = list(search.models) if search else []
    columns = len(names) if len(names) > 1 and names == list(range(len(names))) else None
    alerting = search.rows.rule if search else None
    is_local = bool(alerting and alerting.has_local_offsets)
    rate = None
    if search and scenario.per is not None:
        rate = candidate_rate(search.rows, leader.scores, threshold, resolved)
    validation = Validation(
        *totals, binding, tuple(ends), of_cost, of_middle, observed, columns, is_local, rate
    )
    schedule = None
    if isinstance(scenario.costs, CostRange):
        hull = curve.query(resolved, feasible_hull=True, within_costs=True).feasible_hull
        schedule = make_schedule(hull, *ratio_distribution(scenario.costs, validation.odds).support)
    if resolved.capacity == 0:
        warn("The policy flags nobody: its budget is 0.")
    elif saturation := _saturation(leader, threshold):
        if threshold == math.inf and binding:
            raise ValueError(
                Message.of("Within the limits, the policy could flag nobody. ", saturation)
            )
        nobody = "The policy flags nobody. " * (threshold == math.inf)
        warn(Message.of(nobody, saturation))
    elif threshold == math.inf:
        _warn_flags_nobody(binding, confidence)
    rank = "score" if risks is None else "saving"
    return Policy(
        model,
        threshold,
        with_zone_of(scenario, alerting and alerting.times),
        as_python_scalar(pos_label),
        schedule,
        validation,
        rank,
        risks,
        precision,
        search and forecast_for(search, leader.scores, best, resolved),
    )


def _leader(
    candidates: Iterable[Candidate],
    scenario: Scenario,
    metric: str | None,
    confidence: LimitConfidence | None,
) -> Candidate:
    """Return the best feasible candidate. Only its sorted rows are kept as the others go by."""
    leader, lead, conflicts = None, 0.0, []
    for candidate in candidates:
        model, curve, resolved, *_ = candidate
        if not is_feasible(curve, resolved, limits_of(scenario)):
            whose = "" if model is None else f" of {model!r}"
            conflict = describe_conflict(curve, resolved, rule_of(scenario))
            conflicts.append(
                Message("No threshold{whose} meets {conflict}.", whose=whose, conflict=conflict)
            )
            conflicts += filter(None, [_saturation(candidate, None)])
            continue
        merit = 0 if metric is None else _merit(curve, resolved, metric)
        if leader is None or merit > lead + TOLERANCE * abs(lead):
            leader, lead = candidate, merit
    if leader is None:
        advice = "Relax one of the limits."
        if confidence is not None:
            advice = Message(
                "That is at {level}. Relax a limit, or use more rows.", level=confidence.setting
            )
        raise InfeasibleError(join_messages(" ", [*conflicts, advice]))
    return leader


def _saturation(candidate: Candidate, threshold: float | None) -> Message | None:
    """Say so if a candidate that is ranked by score is held back by probabilities rounded to 1."""
    if candidate.risks is not None:
        return None
    return describe_saturation(candidate.curve, threshold, candidate.scores)


def _merit(curve: ConfusionCurve, scenario: ResolvedScenario, metric: str) -> float:
    """Return the metric, with the sign that makes greater better."""
    score = METRICS[metric].score(curve, scenario)
    if math.isnan(score):
        raise ValueError(
            Message(
                "{metric} is undefined for these rows and limits, so it cannot pick a model. "
                "Pass another metric, such as 'best_weighted_accuracy'.",
                metric=Term(metric),
            )
        )
    return score if METRICS[metric].greater_is_better else -score


def _binding(
    curve: ConfusionCurve,
    scenario: ResolvedScenario,
    limits: dict[str, float],
    criterion: Criterion,
    threshold: float,
) -> tuple[str, ...]:
    """Return the smallest sets of limits without which the threshold would be another."""

    def moves_without(dropped: tuple[str, ...]) -> bool:
        kept = {name: value for name, value in limits.items() if name not in dropped}
        best = curve.best_point(scenario.with_limits(kept), criterion)
        return best is not None and best.threshold != threshold

    if not (limits and moves_without(tuple(limits))):
        return ()
    return smallest_groups(tuple(limits), moves_without)


def _warn_flags_nobody(binding: tuple[str, ...], confidence: LimitConfidence | None) -> None:
    reason = "no threshold does better. Check the costs, and that higher scores mean positive"
    if binding:
        reason = Message(
            "no threshold that would do better meets {limits}{sure}",
            limits=join_messages(" and ", [Term(name) for name in binding]),
            sure="" if confidence is None else Message.of(" at ", confidence.setting),
        )
    warn(Message("The policy flags nobody: {reason}.", reason=reason))


class LimitConfidence(NamedTuple):
    """How sure to be that the limits hold on the population, and not only on these rows."""

    level: float
    models: int  # each could pass by luck, so they share the chance of being wrong
    clusters: Array | None  # a number for each row

    def restrict(
        self, curve: ConfusionCurve, scenario: ResolvedScenario, rows: Rows, y_score: Any
    ) -> ConfusionCurve:
        """Return the curve with only the thresholds that can be trusted to be feasible."""
        if self.clusters is None and rows.targets.weights_are_counts():
            return curve.with_confidence(scenario, self.tail)
        model = rows.scored(as_scores(y_score, "scores"))
        return curve.with_robust_confidence(scenario, self.tail, model, self.clusters)

    @property
    def tail(self) -> float:
        """The chance that one model's bound is wrong."""
        return (1 - self.level) / self.models

    @property
    def setting(self) -> Message:
        """The keyword and its value, for messages."""
        return Message("`limit_confidence=`{level:g}", level=self.level)


def read_clusters(clusters: Any, rows: Rows) -> Array | None:
    """Return the number of each row's cluster, if there are clusters."""
    if clusters is None:
        return None
    codes = rows.groups(clusters, "clusters").of_row
    if not codes.any():
        raise ValueError(
            Message("`clusters` puts every row in one cluster. A forecast or a margin needs many.")
        )
    return codes


def _read_limit_confidence(
    level: float | None, codes: Array | None, rows: Rows, models: int
) -> LimitConfidence | None:
    """Check the keyword. Return None if there is no level, or no limit to keep."""
    if level is None:
        return None
    level = as_share(level, "limit_confidence", ends=False)
    if level < 0.5:
        raise ValueError(
            Message("`limit_confidence` must be 0.5 or more, such as 0.95, not {x:g}.", x=level)
        )
    if not limits_of(rows.scenario):
        return None
    refuse_rule(rows.scenario, "limit_confidence", only_with="per")
    return LimitConfidence(level, models, rows.rule.clusters(codes) if rows.rule else codes)
