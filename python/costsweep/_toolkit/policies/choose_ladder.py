"""Choosing a ladder of actions, and forecasting what it will cost."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    TOLERANCE,
    ConfusionCurve,
    Criterion,
    CrossFit,
    Folds,
    Rows,
    resolve,
)
from costsweep._core.errors import InfeasibleError, check_both_classes, muted, warn
from costsweep._core.input.columns import Array, Floats, as_costs, as_python_scalar, as_scores
from costsweep._core.input.models import ModelName, by_model
from costsweep._core.measures.evaluation import describe_conflict, hull_edges
from costsweep._core.messages import Column
from costsweep._core.spec.costs import look_up_column
from costsweep._core.spec.scenario import Scenario, rule_of, with_zone_of
from costsweep._toolkit.calibration import Risks, refuse_leaked_labels
from costsweep._toolkit.forecast.actions import ActionSums
from costsweep._toolkit.forecast.cross_fit import count_deals
from costsweep._toolkit.forecast.result import Forecast
from costsweep._toolkit.intervals.resampling import draw_seeds
from costsweep._toolkit.policies.actions import Action, ActionCosts, as_actions, named_costs
from costsweep._toolkit.policies.decisions import candidate_rate
from costsweep._toolkit.policies.ladder import Ladder, name_of_scores
from costsweep._toolkit.policies.select import check_room_for_a_row, read_clusters
from costsweep._toolkit.precision import scale_of


@documented(papers.ROC_HULL, papers.CENTRED_ISOTONIC)
def action_ladder(
    y_true: ArrayLike,
    y_score: Any,
    actions: Iterable[Action],
    *,
    clusters: ArrayLike | None = None,
    seed: int | np.random.Generator | None = 0,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Ladder:
    """Find the cheapest way to choose between several actions, which grow stronger with the score.

    An action is the stronger the lower its ``cost_if_positive - cost_if_negative``. A tie goes to
    the milder one.

    With per-row costs or limits, the scores are calibrated on these rows, and each row gets the
    action of least expected cost. A limited action goes to the rows where it saves most over that.

    Parameters
    ----------
    $y_true
    y_score : array-like, mapping, data frame or matrix
        One model's scores, or several models' as in `select`. The cheapest ladder is chosen.
    actions : iterable of Action
        What can be done about a case, in any order.
    clusters : array-like, optional
        Rows that belong together, such as a patient's, which the forecast keeps together.
    seed : int or Generator, optional
        It deals the rows into the forecast's folds, and never changes the ladder.
    $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    Ladder
        The actions worth taking, with a forecast, ready to test, store and apply.

    Raises
    ------
    InfeasibleError
        If no threshold meets the limits.
    ValueError
        If the rows cannot support a choice, as in `select`.

    Examples
    --------
    >>> actions = [
    ...     Action("home", cost_if_negative=0, cost_if_positive=20),
    ...     Action("test", cost_if_negative=2, cost_if_positive=7),
    ...     Action("treat", cost_if_negative=8, cost_if_positive=5),
    ... ]
    >>> action_ladder([0, 0, 1, 0, 1], [0.1, 0.2, 0.4, 0.6, 0.9], actions)
    <Ladder: 'home', 'test' from 0.4, 'treat' from 0.9; cost 2.8>
    """
    stated, models = as_actions(actions), by_model(y_score)
    rows = Rows(y_true, None, sample_weight, pos_label, cost_data, threads)
    totals = rows.totals()
    check_both_classes(totals.positives, totals.negatives, "a ladder")
    codes, fold_seed = read_clusters(clusters, rows), draw_seeds(seed, 1).item()
    named = {Column("cost_data", x): look_up_column(x, cost_data) for x in named_costs(stated)}
    columns: dict[str, Array] = {name: as_costs(x, name) for name, x in named.items()}
    refuse_leaked_labels(columns, rows.positive(), "The ladder")
    costs = ActionCosts.read(stated, cost_data, rows.aligned)
    strengths = [
        np.average(x - y, weights=rows.weights if np.ndim(x - y) else None)
        for x, y in zip(*costs, strict=True)
    ]
    search = _LadderSearch(rows, tuple(stated[i] for i in np.argsort(strengths, kind="stable")))
    ladder = search.cheapest(models)
    limited = ladder._limited_action
    if limited and (
        ladder._least_saving == math.inf if ladder._risks else limited not in ladder.actions
    ):
        warn(f"The ladder never takes {limited!r}: within its limits, it saves nothing here.")
    with muted():
        forecast = search.forecast(ladder, models, codes, fold_seed)
    is_matrix = len(models) > 1 and list(models) == list(range(len(models)))
    return dataclasses.replace(
        ladder,
        forecast=forecast,
        _pos_label=as_python_scalar(pos_label),
        _columns=len(models) if is_matrix else None,
    )


class _LadderSearch:
    """The choice of a ladder among some models, on all the rows or on a fold's training rows."""

    def __init__(self, rows: Rows, offered: tuple[Action, ...]) -> None:
        self._rows, self._offered = rows, offered
        self._limits = next((x.limits for x in offered if x.limits), None)
        self._limited_rows = rows.under(self._limits).with_whole_budgets() if self._limits else rows
        costs = ActionCosts.read(offered, rows.cost_data, rows.aligned)
        self._sums = ActionSums(rows, *costs)

    def cheapest(self, models: Mapping[ModelName, Any]) -> Ladder:
        """Return the cheapest of the models' ladders, or the first among equals."""
        best, conflicts = None, []
        for model, y_score in models.items():
            try:
                ladder = self._on_all_rows(model, y_score)
            except InfeasibleError as error:
                conflicts.append(error)
                continue
            if best is None or ladder.cost < best.cost - TOLERANCE * abs(best.cost):
                best = ladder
        if best is None:
            raise conflicts[0]
        return best

    def forecast(
        self, ladder: Ladder, models: Mapping[ModelName, Any], clusters: Array | None, seed: int
    ) -> Forecast | None:
        """Make the whole choice again on each fold's training rows, and pay for it on the fold."""
        rows, rule = self._rows, self._limited_rows.rule
        units = rule.whole_units(clusters) if rule else clusters
        deals = count_deals(len(models), rows.size, rows.totals())
        if not (self._sums.has_choice and (folds := Folds(rows.targets, units, deals, seed))):
            return None
        leaders: dict[int, tuple[float, Any]] = {}
        for model, y_score in models.items():
            for fold, refitted in self._on_training_rows(model, y_score, folds):
                held = folds.held_counts(fold)
                outcome = self._sums.of_fold(*self._outcomes(refitted, y_score), held, units)
                cost = self._sums.cost(outcome[0])
                if fold not in leaders or cost < leaders[fold][0] - TOLERANCE * abs(cost):
                    leaders[fold] = cost, outcome
        if not leaders:
            return None
        own, outcomes = (
            self._outcomes(ladder, models[ladder.model]),
            [x for _, x in leaders.values()],
        )
        return self._sums.forecast(
            own, outcomes, deals, units, len(models), fail_together=clusters is not None
        )

    def _fitted(self, model: ModelName, y_score: Any, curve: ConfusionCurve) -> Ladder:
        """Return the ladder that one curve of the scores gives, before any limits are applied."""
        precision, *ends = scale_of(y_score, name_of_scores(model))
        totals = curve.totals
        state: dict[str, Any] = {"_offered": self._offered, "_scores": tuple(ends), "model": model}
        state["_size"] = totals.positives + totals.negatives
        state["_observed"] = totals.positives, totals.negatives
        if not (named_costs(self._offered) or self._limits):
            return Ladder(*_on_the_hull(curve, self._offered), precision, **state)
        names, risks = (x.name for x in self._offered), Risks.centred(curve, Scenario(), precision)
        return Ladder(tuple(names), None, math.nan, precision, _risks=risks, **state)

    def _on_all_rows(self, model: ModelName, y_score: Any) -> Ladder:
        rows, name = self._rows, name_of_scores(model)
        ladder = self._fitted(model, y_score, rows.curve(y_score, name))
        if ladder.thresholds is not None:
            return ladder
        with muted():
            if self._limits:
                ladder = _within_limits(ladder, self._limited_rows, y_score)
            if not (named_costs(self._offered) or rule_of(ladder._limits)):
                ladder = _by_score_alone(ladder, rows, as_scores(y_score, name))
            cost = self._sums.mean_cost(*self._outcomes(ladder, y_score))
        return dataclasses.replace(ladder, cost=cost)

    def _on_training_rows(
        self, model: ModelName, y_score: Any, folds: Folds
    ) -> Iterator[tuple[int, Ladder]]:
        """Yield each fold whose training rows have a ladder within the limits, with that ladder."""
        scored = self._rows.scored(as_scores(y_score, name_of_scores(model)))
        fit = CrossFit(folds, scored, resolve(Scenario(), self._rows.totals()), None, 0)
        curves = fit.training_curves(scored)
        for fold in fit.usable_folds:
            ladder = self._fitted(model, y_score, curves.curve(fold))
            if self._limits is None:
                yield fold, ladder
                continue
            decisions, _ = ladder._decide(y_score, self._rows.cost_data)
            rows = self._limited_rows.with_costs(decisions.priced(self._limits))
            savings = rows.scored(decisions.priorities.values)
            scenario = decisions.in_kernel(rows.scenario).resolve(rows.totals())
            limited = CrossFit(folds, savings, scenario, None, rows.size + 1)
            for _, threshold, *_ in limited.choose(savings, [fold], Criterion.COST):
                yield fold, dataclasses.replace(ladder, _least_saving=threshold)

    def _outcomes(self, ladder: Ladder, y_score: Any) -> tuple[Floats, Floats]:
        """Return the share of each row that is an alert, and what its actions then cost it."""
        decisions, actions = ladder._decide(y_score, self._rows.cost_data)
        rows, positive = self._limited_rows.as_predicted(), self._rows.positive()
        if rows.rule is None:
            share = decisions.alerts(None, None).astype(np.float64)
        else:
            share = rows.scored(decisions.priorities.values).served_at(decisions.cut)
            if rows.weights is not None:
                np.divide(share, rows.weights, out=share, where=rows.weights > 0)
        on_alert, otherwise = (
            np.where(positive, *actions.costs.of(x)[::-1])
            for x in (actions.on_alert, actions.fallback)
        )
        return share, share * on_alert + (1 - share) * otherwise


def _on_the_hull(
    curve: ConfusionCurve, ladder: tuple[Action, ...]
) -> tuple[tuple[str, ...], Array, float]:
    """Give each edge of the ROC hull its cheapest action, for constant costs and no limits.

    Return the actions that are used, the least score for each, and the mean cost.
    """
    scenario = resolve(Scenario(), curve.totals)
    edges = hull_edges(curve, scenario)
    least_scores = edges.thresholds[::-1]
    shares = np.column_stack([edges.fp[::-1], edges.tp[::-1]]) / scenario.size
    action_costs = np.array([(a.cost_if_negative, a.cost_if_positive) for a in ladder]).T
    costs = shares @ action_costs  # of each action on each edge of the hull
    # The tolerance is on the gaps between actions, which a cost common to all does not widen.
    tolerance = TOLERANCE * shares @ np.ptp(action_costs, axis=1)
    extra = shares @ (action_costs - action_costs.min(axis=1, keepdims=True))
    chosen = np.argmax(extra <= (extra.min(axis=1) + tolerance)[:, None], axis=1)
    chosen = np.maximum.accumulate(chosen)

    used, first_edges = np.unique(chosen, return_index=True)
    thresholds = np.concatenate([[-np.inf], least_scores[first_edges[1:]]])
    cost = float(costs[np.arange(len(chosen)), chosen].sum())
    return tuple(ladder[i].name for i in used), thresholds, cost


def _within_limits(ladder: Ladder, rows: Rows, y_score: Any) -> Ladder:
    """Find the least saving over a row's fallback at which it should get the limited action."""
    limits, name = ladder._limits, ladder.actions[ladder._limited or 0]
    decisions, _ = ladder._decide(y_score, rows.cost_data)
    rows = rows.with_costs(decisions.priced(limits))
    scenario = decisions.in_kernel(rows.scenario)
    curve = rows.lazy_curve(decisions.priorities.values, goal=(scenario, Criterion.COST))
    resolved = scenario.resolve(curve.totals)
    check_room_for_a_row(limits, resolved, rows.size)
    if (best := curve.best_point(resolved, Criterion.COST)) is None:
        conflict = describe_conflict(curve, resolved, rule_of(limits))
        raise InfeasibleError(f"No threshold for {name!r} meets {conflict}. Relax a limit.")
    ladder = dataclasses.replace(ladder, _least_saving=best.threshold)
    if rows.rule is None:
        return ladder
    zoned = with_zone_of(limits, rows.rule.times)
    offered = (dataclasses.replace(x, limits=x.limits and zoned) for x in ladder._offered)
    return dataclasses.replace(
        ladder,
        _offered=tuple(offered),
        _local_offsets=rows.rule.has_local_offsets,
        _candidate_rate=candidate_rate(rows, decisions.priorities.values, best.threshold, resolved),
    )


def _by_score_alone(ladder: Ladder, rows: Rows, scores: Array) -> Ladder:
    """Replace the risks by thresholds, as constant costs allow unless rounding mixes actions."""
    scores = scores if rows.weights is None else scores[rows.weights > 0]
    decisions, actions = ladder._decide(scores, None)
    chosen = actions.taken(decisions.alerts(None, None))
    by_action = {name: scores[chosen == i] for i, name in enumerate(ladder.actions)}
    ranges = {name: x for name, x in by_action.items() if len(x)}
    if any(a.max() >= b.min() for a, b in itertools.pairwise(ranges.values())):
        return ladder
    thresholds = np.array([-np.inf, *(x.min() for x in list(ranges.values())[1:])], np.float64)
    return dataclasses.replace(
        ladder, actions=tuple(ranges), thresholds=thresholds, _risks=None, _least_saving=math.inf
    )
