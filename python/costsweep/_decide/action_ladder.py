"""Choosing between several actions on validation rows."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._decide.actions import Action, RowCosts, as_actions, named_costs
from costsweep._decide.ladder import Ladder
from costsweep._decide.ranked import scale_of
from costsweep._decide.saving import fit_risks, warn_if_labels_leak
from costsweep._engine import TOLERANCE, Rows, Rule, resolve, rows_under, stated
from costsweep._input.columns import Array, as_scores, plain
from costsweep._measure.feasibility import describe_conflict
from costsweep._measure.hull import hull_edges
from costsweep._spec.costs import Costs
from costsweep._spec.scenario import Scenario, replace, rule_of
from costsweep._support import papers
from costsweep._support.docstrings import documented
from costsweep._support.errors import InfeasibleError, muted, warn, warn_of_one_class


@documented(papers.ROC_HULL, papers.CENTRED_ISOTONIC)
def action_ladder(
    y_true: ArrayLike,
    y_score: ArrayLike,
    actions: Iterable[Action],
    *,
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
    $y_true $y_score
    actions : iterable of Action
        What can be done about a case, in any order.
    $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    Ladder
        The actions worth taking, ready to test, store and apply.

    Raises
    ------
    InfeasibleError
        If no threshold meets the limits.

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
    given, rows = as_actions(actions), Rows(y_true, None, sample_weight, pos_label, None, threads)
    totals, costs = rows.totals(), RowCosts.read(given, cost_data, rows.aligned)
    strengths = [
        np.average(x - y, weights=rows.weights if np.ndim(x - y) else None)
        for x, y in zip(*costs, strict=True)
    ]
    offered = tuple(given[i] for i in np.argsort(strengths, kind="stable"))
    kept: dict[str, Any] = {"_offered": offered, "_pos_label": plain(pos_label)}
    if not (named_costs(offered) or any(x.limits for x in offered)):
        return Ladder(
            *_on_the_hull(rows, y_score, offered), scale_of(y_score, "y_score")[0], **kept
        )

    risks = fit_risks(rows, y_score, "y_score", Scenario())
    warn_if_labels_leak(named_costs(offered), cost_data, rows.positive())
    if not (totals.positives and totals.negatives):
        warn_of_one_class(totals.positives, "The ladder was chosen")
    precision, *ends = scale_of(y_score, "y_score")
    kept |= {"_risks": risks, "_size": totals.positives + totals.negatives, "_scores": tuple(ends)}
    ladder = Ladder(tuple(x.name for x in offered), None, math.nan, precision, **kept)
    if ladder._limited is not None:
        ladder = _within_limits(ladder, rows, y_score, cost_data)
    with muted():
        if not (named_costs(offered) or rule_of(ladder._limits)):
            ladder = _by_score_alone(ladder, rows, as_scores(y_score, "y_score"))
        options = {"sample_weight": sample_weight, "cost_data": cost_data, "threads": threads}
        return dataclasses.replace(ladder, cost=ladder.evaluate(y_true, y_score, **options).cost)


def _on_the_hull(
    rows: Rows, y_score: Any, ladder: tuple[Action, ...]
) -> tuple[tuple[str, ...], Array, float]:
    """With constant costs and no limits, each edge of the ROC hull takes its cheapest action."""
    curve = rows.index(y_score)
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


def _within_limits(ladder: Ladder, rows: Rows, y_score: Any, cost_data: Any) -> Ladder:
    """The limited action is a policy whose score is its saving over each row's fallback."""
    own, limits = ladder._limited or 0, ladder._limits
    with muted():
        fallbacks, savings, aligned = ladder._fallbacks(y_score, cost_data)
        costs = RowCosts.read(ladder._offered, cost_data, aligned)
    tn, fn = costs.of(fallbacks)
    scenario = replace(
        limits, costs=Costs(tp=costs.if_positive[own], fp=costs.if_negative[own], fn=fn, tn=tn)
    )
    ruled = rows_under(
        scenario, rows.positive(), rows.weights, None, cost_data, rows.threads
    ).for_a_policy()
    # A fallback may be the stronger action, and so cost a positive less than this one does.
    given = stated(scenario).where_mistakes_may_pay()
    curve = ruled.index(savings, goal=(given, Rule.COST))
    resolved, name = given.resolve(curve.totals), ladder.actions[own]
    if (best := curve.best_point(resolved, Rule.COST)) is None:
        conflict = describe_conflict(curve, resolved, rule_of(limits))
        raise InfeasibleError(f"No threshold for {name!r} meets {conflict}. Relax a limit.")
    if best.threshold == math.inf:
        warn(f"The ladder never takes {name!r}: within its limits, it saves nothing on these rows.")
    return dataclasses.replace(ladder, _least_saving=best.threshold)


def _by_score_alone(ladder: Ladder, rows: Rows, scores: Array) -> Ladder:
    """With constant costs, each action gets one range of scores, unless rounding mixes two."""
    scores = scores if rows.weights is None else scores[rows.weights > 0]
    chosen, savings, _ = ladder._fallbacks(scores, None)
    assert savings is not None
    chosen[savings >= ladder._least_saving] = ladder._limited
    ranges = {x: own for i, x in enumerate(ladder.actions) if len(own := scores[chosen == i])}
    if any(a.max() >= b.min() for a, b in itertools.pairwise(ranges.values())):
        return ladder
    thresholds = np.array([-np.inf, *(x.min() for x in list(ranges.values())[1:])], np.float64)
    return dataclasses.replace(
        ladder, actions=tuple(ranges), thresholds=thresholds, _risks=None, _least_saving=math.inf
    )
