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
from costsweep._core.engine import (
    TOLERANCE,
    Criterion,
    Rows,
    raise_alerts,
    resolve,
)
from costsweep._core.errors import InfeasibleError, check_both_classes, muted, warn
from costsweep._core.formatting import Block, Grid, as_html, as_text, format_amount, format_count
from costsweep._core.input.columns import (
    Alignment,
    Array,
    Floats,
    as_costs,
    as_python_scalar,
    as_scores,
    pandas_index,
)
from costsweep._core.measures.evaluation import describe_conflict, hull_edges
from costsweep._core.measures.result import Result, with_records, without_records
from costsweep._core.messages import Column
from costsweep._core.scalars import is_number
from costsweep._core.spec.costs import look_up_column
from costsweep._core.spec.scenario import Scenario, rule_of, with_zone_of
from costsweep._toolkit.calibration import Risks, fit_risks, refuse_leaked_labels
from costsweep._toolkit.intervals.resampling import read_resampling
from costsweep._toolkit.policies.actions import (
    Action,
    ActionCosts,
    RowActions,
    as_actions,
    named_costs,
)
from costsweep._toolkit.policies.decisions import Conditions, Decisions, judge, single_row
from costsweep._toolkit.policies.held_out import describe_breaches
from costsweep._toolkit.policies.select import check_room_for_a_row
from costsweep._toolkit.policies.sql import DecisionQuery
from costsweep._toolkit.policies.stored import read_ladder, write_ladder
from costsweep._toolkit.precision import Priorities, as_priorities, refuse_if_rescaled, scale_of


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
    _precision: str | None = None  # of the validation scores
    _offered: tuple[Action, ...] = ()  # mildest first
    _risks: Risks | None = None  # in place of thresholds
    _least_saving: float = math.inf  # over a row's fallback, for the limited action
    _size: float | None = None  # of the validation rows
    _scores: tuple[float, ...] | None = None  # their least and greatest
    _pos_label: Any = None
    _local_offsets: bool = False  # whether periods were cut on a local clock that no zone names

    def predict(self, y_score: ArrayLike, *, cost_data: Any = None, earlier: Any = None) -> Any:
        """Return the name of each row's action, or of a single score's.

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
            row = single_row(rule, named_costs(self._offered), cost_data, earlier)
            return str(self.predict(np.atleast_1d(y_score), cost_data=row, earlier=earlier)[0])
        decisions, actions = self._decide(y_score, cost_data)
        return np.array(self.actions)[actions.taken(decisions.alerts(rule, cost_data, earlier))]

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
        """Find what the ladder costs on new rows, and which limits it breaks there.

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
        rows.totals()  # checks the labels and the weights
        rows.check_scores(y_score, "y_score")
        decisions, _ = self._decide(y_score, cost_data)
        resampling = read_resampling(rows, 0, 0.95, None, 0, optional=True)
        conditions = Conditions(self._limits, self._size)
        (outcome,) = judge([(decisions, rows, conditions)], resampling, None, threads)
        point, counts = outcome.point, outcome._by_action
        assert point.total_cost is not None
        assert counts is not None
        negatives, positives = counts.T.astype(np.int64 if rows.weights is None else np.float64)
        limited = self.actions[self._limited or 0]
        breaches = tuple(f"{limited!r} breaks {x}." for x in describe_breaches(outcome))
        costs = point.total_cost, float(point.total_cost / counts.sum())
        return LadderOutcome(*costs, self.actions, positives, negatives, point.violated, breaches)

    @documented()
    def to_sql(self, table: str | tuple[str, ...], *, score: str, dialect: str = "duckdb") -> str:
        """Write a query that makes `predict`'s decisions. It needs the ``sql`` extra.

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
        """Write the ladder as text that every later release can read. It holds no row's data."""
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
        has_savings = self._risks is not None and self._limited is not None
        return self._decide(y_score, cost_data)[0].priorities.values if has_savings else None

    @property
    def _taken(self) -> list[Action]:
        """The offered actions that are worth taking."""
        return [x for x in self._offered if x.name in self.actions]

    @property
    def _limited(self) -> int | None:
        """The place among those of the action that has limits, if one does."""
        return next((i for i, x in enumerate(self._taken) if x.limits), None)

    @property
    def _limits(self) -> Scenario:
        """The limits of any offered action, in which an alert is that action."""
        return next((x.limits for x in self._offered if x.limits), Scenario())

    def _decides_by(self) -> object:
        by_risk = self._risks, self._offered, self._least_saving
        return self._precision or "float64", by_risk if self._risks else None

    def _decide(self, y_score: Any, cost_data: Any) -> tuple[Decisions, RowActions]:
        """Reduce each row's choice of action to whether it raises an alert.

        An alert is the limited action. If no action has limits, it is any but the mildest.
        """
        steps = [] if self.thresholds is None else self.thresholds[1:].tolist()
        scores = as_priorities(y_score, "y_score", self._precision, steps)
        rows = Alignment("y_score", size := len(scores.values), pandas_index(y_score))
        if self._scores:
            refuse_if_rescaled(scores.values, self._scores, "ladder")
        costs, limited, savings = (
            ActionCosts.read(self._taken, cost_data, rows),
            self._limited,
            None,
        )
        if self._risks is None:
            reached = (raise_alerts(scores.values, scores.rounded(x)) for x in steps)
            chosen = sum(reached, np.zeros(size, np.intp))
        else:
            chosen, savings = costs.cheapest(self._risks.of(*scores), limited)
        if savings is not None:
            actions = RowActions(np.full(size, limited), chosen, costs)
            priorities, threshold = Priorities(savings, "float64"), self._least_saving
        else:
            has_limits = any(x.limits for x in self._offered)
            is_alert = chosen == (-1 if limited is None else limited) if has_limits else chosen > 0
            actions = RowActions(chosen, chosen * ~is_alert, costs)
            priorities, threshold = Priorities(is_alert.astype(np.float32), "float32"), 1.0
        decisions = Decisions(priorities, threshold, rows, actions)
        return decisions._replace(needs_local_times=self._local_offsets), actions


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
        """Return a table with a row for each action."""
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
    stated, rows = (
        as_actions(actions),
        Rows(y_true, None, sample_weight, pos_label, cost_data, threads),
    )
    totals = rows.totals()
    check_both_classes(totals.positives, totals.negatives, "a ladder")
    named = {Column("cost_data", x): look_up_column(x, cost_data) for x in named_costs(stated)}
    columns: dict[str, Array] = {name: as_costs(x, name) for name, x in named.items()}
    refuse_leaked_labels(columns, rows.positive(), "The ladder")
    costs = ActionCosts.read(stated, cost_data, rows.aligned)
    strengths = [
        np.average(x - y, weights=rows.weights if np.ndim(x - y) else None)
        for x, y in zip(*costs, strict=True)
    ]
    offered = tuple(stated[i] for i in np.argsort(strengths, kind="stable"))
    state: dict[str, Any] = {"_offered": offered, "_pos_label": as_python_scalar(pos_label)}
    if not (named_costs(offered) or any(x.limits for x in offered)):
        steps = _on_the_hull(rows, y_score, offered)
        precision, *ends = scale_of(y_score, "y_score")
        return Ladder(*steps, precision, _scores=tuple(ends), **state)

    risks = fit_risks(rows, y_score, "y_score", Scenario())
    precision, *ends = scale_of(y_score, "y_score")
    state |= {"_risks": risks, "_size": totals.positives + totals.negatives, "_scores": tuple(ends)}
    ladder = Ladder(tuple(x.name for x in offered), None, math.nan, precision, **state)
    if ladder._limited is not None:
        ladder = _within_limits(ladder, rows, y_score)
    with muted():
        if not (named_costs(offered) or rule_of(ladder._limits)):
            ladder = _by_score_alone(ladder, rows, as_scores(y_score, "y_score"))
        options = {"sample_weight": sample_weight, "cost_data": cost_data, "threads": threads}
        return dataclasses.replace(ladder, cost=ladder.evaluate(y_true, y_score, **options).cost)


def _on_the_hull(
    rows: Rows, y_score: Any, ladder: tuple[Action, ...]
) -> tuple[tuple[str, ...], Array, float]:
    """Give each edge of the ROC hull its cheapest action, for constant costs and no limits.

    Return the actions that are used, the least score for each, and the mean cost.
    """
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


def _within_limits(ladder: Ladder, rows: Rows, y_score: Any) -> Ladder:
    """Find the least saving over a row's fallback at which it should get the limited action."""
    limits, name = ladder._limits, ladder.actions[ladder._limited or 0]
    with muted():
        decisions, _ = ladder._decide(y_score, rows.cost_data)
    rows = rows.under(decisions.priced(limits)).with_whole_budgets()
    scenario = decisions.in_kernel(rows.scenario)
    curve = rows.lazy_curve(decisions.priorities.values, goal=(scenario, Criterion.COST))
    resolved = scenario.resolve(curve.totals)
    check_room_for_a_row(limits, resolved, rows.size)
    if (best := curve.best_point(resolved, Criterion.COST)) is None:
        conflict = describe_conflict(curve, resolved, rule_of(limits))
        raise InfeasibleError(f"No threshold for {name!r} meets {conflict}. Relax a limit.")
    if best.threshold == math.inf:
        warn(f"The ladder never takes {name!r}: within its limits, it saves nothing on these rows.")
    ladder = dataclasses.replace(ladder, _least_saving=best.threshold)
    if rows.rule is None:
        return ladder
    zoned = with_zone_of(limits, rows.rule.times)
    offered = (dataclasses.replace(x, limits=x.limits and zoned) for x in ladder._offered)
    is_local = rows.rule.has_local_offsets
    return dataclasses.replace(ladder, _offered=tuple(offered), _local_offsets=is_local)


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
