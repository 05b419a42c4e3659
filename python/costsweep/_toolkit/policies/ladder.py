"""A choice between more than two actions: finding it, applying it and judging it."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import TOLERANCE, Criterion, Point, Rows, kernel_scenario, resolve
from costsweep._core.errors import InfeasibleError, muted, warn, warn_one_class_looks_perfect
from costsweep._core.formatting import Block, Grid, as_html, as_text, format_amount, format_count
from costsweep._core.input.columns import (
    Alignment,
    Array,
    Floats,
    as_python_scalar,
    as_scores,
    pandas_index,
)
from costsweep._core.measures.evaluation import describe_conflict, hull_edges
from costsweep._core.measures.point import make_point
from costsweep._core.measures.result import Result, with_records, without_records
from costsweep._core.scalars import is_number
from costsweep._core.spec.costs import Costs
from costsweep._core.spec.scenario import Scenario, replace, rule_of, without_rule
from costsweep._toolkit.calibration import Risks, fit_risks, warn_if_labels_leak
from costsweep._toolkit.policies.actions import Action, RowCosts, as_actions, named_costs
from costsweep._toolkit.policies.held_out import breaches
from costsweep._toolkit.policies.sql import DecisionQuery
from costsweep._toolkit.policies.stored import read_ladder, write_ladder
from costsweep._toolkit.precision import Ranked, one_row, rank_scores, scale_of, warn_if_rescaled


@dataclass(frozen=True, eq=False, repr=False)
class LadderOutcome(Result):
    """The result of `Ladder.evaluate`. A broken limit is reported, and never repaired.

    Attributes
    ----------
    total_cost, cost : float
        The sum over the rows, and the mean.
    action : tuple of str
        The ladder's actions.
    positives, negatives : ndarray
        How many rows of that class get each action.
    violated : tuple of str
        The names of the limits that the limited action breaks.
    """

    total_cost: float
    cost: float
    action: tuple[str, ...]
    positives: Array
    negatives: Array
    violated: tuple[str, ...]
    _breaches: tuple[str, ...]

    def columns(self) -> dict[str, Any]:
        """A row for each action."""
        counts = {"positives": np.array(self.positives), "negatives": np.array(self.negatives)}
        return {"action": list(self.action), **counts}

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> list[Block]:
        each = zip(self.action, self.positives.tolist(), self.negatives.tolist(), strict=True)
        rows = [[name, *map(format_count, (x + y, x, y))] for name, x, y in each]
        costs = f"{format_amount(self.total_cost)} in all, or {format_amount(self.cost)} a case"
        return [
            Grid(("action", "cases", "real", "others"), rows),
            " ".join([f"That costs {costs}.", *self._breaches]),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Ladder(Result):
    """The result of `action_ladder`.

    Attributes
    ----------
    actions : tuple of str
        The names of the actions that are worth taking, mildest first.
    thresholds : ndarray or None
        The least score for each of them. The first is ``-inf``. None if the score alone does not
        decide, as under per-row costs or a budget for each period.
    cost : float
        The mean cost of a row.
    """

    actions: tuple[str, ...]
    thresholds: Floats | None
    cost: float
    _precision: str | None = None  # of the scores
    _offered: tuple[Action, ...] = ()  # mildest first
    _risks: Risks | None = None  # in place of thresholds
    _least_saving: float = math.inf  # over a row's fallback, for the limited action
    _size: float | None = None  # of the validation rows, and then the ends of their scores
    _scores: tuple[float, ...] | None = None
    _pos_label: Any = None

    def predict(self, y_score: ArrayLike, *, cost_data: Any = None, earlier: Any = None) -> Any:
        """The name of each row's action, or of a single score's.

        Parameters
        ----------
        y_score : array-like
            Scores from the same model.
        cost_data : mapping or data frame, optional
            The columns that the costs and the limits name.
        earlier : mapping or data frame, optional
            Under a budget, the rows that have had the limited action, as in `Policy.predict`.

        Returns
        -------
        ndarray or str
            A name for each score.
        """
        rule = rule_of(self._limits)
        if is_number(y_score):
            row = one_row(rule, named_costs(self._offered), cost_data, earlier)
            return str(self.predict(np.atleast_1d(y_score), cost_data=row, earlier=earlier)[0])
        chosen, savings, rows = self._fallbacks(y_score, cost_data)
        if savings is not None or earlier is not None:
            ranked = Ranked(np.zeros(len(chosen)) if savings is None else savings, "float64")
            served = ranked.alerts(self._least_saving, rule, cost_data, earlier, rows)
            chosen[served] = self._limited or 0
        return np.array(self.actions)[chosen]

    @documented()
    def evaluate(
        self,
        y_true: ArrayLike,
        y_score: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
        cost_data: Any = None,
        threads: int | None = None,
    ) -> LadderOutcome:
        """What the ladder costs on new rows, and which limits it breaks there.

        A pooled ``max_alerts`` applies as the share of the validation rows that it was.

        Parameters
        ----------
        $y_true
        y_score : array-like
            Scores from the same model.
        $sample_weight
        pos_label : str, number or bool, optional
            The positive label. By default it is the ladder's.
        $cost_data $threads

        Returns
        -------
        LadderOutcome
            The cost, and who gets each action.
        """
        if not self._offered:
            raise ValueError(
                "This ladder was stored without its actions' costs, so it can only predict. "
                "Call action_ladder again."
            )
        pos_label = self._pos_label if pos_label is None else pos_label
        rows = Rows(y_true, self._limits, sample_weight, pos_label, cost_data, threads)
        totals = rows.counts_only().totals()
        rows.check_scores(y_score, "y_score")
        chosen, savings, _ = self._fallbacks(y_score, cost_data)
        positive, served = rows.positive(), self._served(rows, savings)
        left = (1 if rows.weights is None else rows.weights.astype(np.float64)) - served
        counts = np.bincount(2 * chosen + positive, left, 2 * len(self.actions)).reshape(-1, 2)
        costs = RowCosts.read(self._taken, cost_data, rows.aligned)
        total = np.sum(left * np.where(positive, *costs.of(chosen)[::-1]))
        if (i := self._limited) is not None:
            counts[i] += np.bincount(positive, served, 2)
            total += np.sum(served * np.where(positive, costs.if_positive[i], costs.if_negative[i]))
        negatives, positives = counts.T.astype(np.int64 if rows.weights is None else np.float64)

        resolved = resolve(without_rule(self._limits), totals, self._size)
        fp, tp = (0, 0) if i is None else counts[i]
        point = make_point(Point(math.nan, tp, fp, 0, 0), resolved)
        found = (f"{self.actions[i or 0]!r} breaks {x}." for x in breaches(point, resolved.limits))
        sums = float(total), float(total / counts.sum())
        return LadderOutcome(*sums, self.actions, positives, negatives, point.violated, (*found,))

    @documented()
    def to_sql(self, table: str | tuple[str, ...], *, score: str, dialect: str = "duckdb") -> str:
        """A query that makes `predict`'s decisions. It needs the ``sql`` extra.

        Parameters
        ----------
        $table
        score : str
            The column of scores.
        $dialect

        Returns
        -------
        str
            One ``SELECT`` of the table's columns and ``action``.
        """
        rule = rule_of(self._limits)
        query = DecisionQuery(
            table, score, named_costs(self._offered), rule, self._precision, dialect
        )
        if self.thresholds is not None:
            return query.of_steps(self.actions, self.thresholds.tolist())
        assert self._risks
        return query.of_actions(self._offered, self._risks, self._least_saving)

    def to_json(self) -> str:
        """The ladder as text that every later release can read. It holds no row's data."""
        return write_ladder(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> Ladder:
        """Read what `to_json` wrote. It executes nothing, and refuses a damaged or newer ladder.

        Parameters
        ----------
        text : str or bytes
            The JSON.

        Returns
        -------
        Ladder
            The ladder, as it was stored.
        """
        return cls(**read_ladder(text))

    def __repr__(self) -> str:
        notes = [""] * len(self.actions)
        if self.thresholds is not None:
            notes[1:] = (f" from {least!r}" for least in self.thresholds[1:].tolist())
        elif self._limited is not None:
            least = f" from a saving of {self._least_saving:.6g} (money, not a score)"
            notes[self._limited] = least if self._least_saving < math.inf else " never"
        steps = (f"{name!r}{note}" for name, note in zip(self.actions, notes, strict=True))
        return f"<Ladder: {', '.join(steps)}; cost {self.cost:.6g}>"

    def __getstate__(self) -> dict[str, Any]:
        return without_records(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(with_records(state, _risks=Risks))

    def _priority(self, y_score: Any, cost_data: Any) -> Floats | None:
        """Return what the limited action saves in each row, or None if thresholds decide."""
        return self._fallbacks(y_score, cost_data)[1]

    @property
    def _taken(self) -> list[Action]:
        return [x for x in self._offered if x.name in self.actions]

    @property
    def _limited(self) -> int | None:
        """Its place among the actions."""
        return next((i for i, x in enumerate(self._taken) if x.limits), None)

    @property
    def _limits(self) -> Scenario:
        return next((x.limits for x in self._offered if x.limits), Scenario())

    def _decides_by(self) -> object:
        by_risk = self._risks, self._offered, self._least_saving
        return self._precision or "float64", by_risk if self._risks else None

    def _fallbacks(self, y_score: Any, cost_data: Any) -> tuple[Array, Floats | None, Alignment]:
        """Each row's action and, unless thresholds decide, what a limited one saves over it."""
        steps = [] if self.thresholds is None else self.thresholds[1:].tolist()
        ranked = rank_scores(y_score, "y_score", self._precision, steps)
        rows = Alignment("y_score", len(ranked.values), pandas_index(y_score))
        if self._scores:
            warn_if_rescaled(ranked.values, self._scores, "ladder")
        if self._risks is None:
            return sum(map(ranked.alerts, steps), np.zeros(len(ranked.values), np.intp)), None, rows
        costs = RowCosts.read(self._offered, cost_data, rows)
        return *costs.cheapest(self._risks.of(*ranked), self._limited), rows

    def _served(self, rows: Rows, savings: Floats | None) -> Array:
        """How much of each row's weight gets the limited action in place of its fallback."""
        if savings is None:
            return np.zeros(rows.size)
        if rows.rule is None:
            return (savings >= self._least_saving) * (1.0 if rows.weights is None else rows.weights)
        whole = rows.with_rule(rows.rule.in_row_order()) if rows.weights is None else rows
        return whole.scored(savings).served_at(self._least_saving)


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
    kept: dict[str, Any] = {"_offered": offered, "_pos_label": as_python_scalar(pos_label)}
    if not (named_costs(offered) or any(x.limits for x in offered)):
        return Ladder(
            *_on_the_hull(rows, y_score, offered), scale_of(y_score, "y_score")[0], **kept
        )

    risks = fit_risks(rows, y_score, "y_score", Scenario())
    warn_if_labels_leak(named_costs(offered), cost_data, rows.positive())
    if not (totals.positives and totals.negatives):
        warn_one_class_looks_perfect(totals.positives, "The ladder was chosen")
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
    curve = rows.lazy_curve(y_score)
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
    ruled = Rows(
        rows.positive(), scenario, rows.weights, None, cost_data, rows.threads
    ).with_whole_budgets()
    # A fallback may be the stronger action, and so cost a positive less than this one does.
    given = kernel_scenario(scenario).where_mistakes_may_pay()
    curve = ruled.lazy_curve(savings, goal=(given, Criterion.COST))
    resolved, name = given.resolve(curve.totals), ladder.actions[own]
    if (best := curve.best_point(resolved, Criterion.COST)) is None:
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
