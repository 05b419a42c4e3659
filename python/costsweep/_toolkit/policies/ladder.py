"""A frozen choice between more than two actions: applying it, judging it and storing it."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core.docstrings import documented
from costsweep._core.engine import Rows, as_groups, raise_alerts
from costsweep._core.engine.log import ACTION
from costsweep._core.formatting import (
    Block,
    Grid,
    as_html,
    as_text,
    format_amount,
    format_count,
    format_percent,
    listing,
)
from costsweep._core.input.columns import Alignment, Array, Floats, pandas_index
from costsweep._core.input.models import ModelName, scores_of
from costsweep._core.measures.result import Result, with_records, without_records
from costsweep._core.messages import Column, Message, Row
from costsweep._core.nouns import NOUNS, capitalized
from costsweep._core.scalars import is_number
from costsweep._core.spec.costs import Costs, aligned_costs
from costsweep._core.spec.scenario import Scenario, pooled_alerts, rule_of
from costsweep._toolkit.calibration import Risks
from costsweep._toolkit.forecast.result import Forecast
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.intervals.resampling import read_resampling
from costsweep._toolkit.policies.actions import Action, ActionCosts, RowActions, named_costs
from costsweep._toolkit.policies.decisions import Conditions, Decisions, judge, single_row
from costsweep._toolkit.policies.held_out import (
    HeldOut,
    describe_breaches,
    describe_held_to_forecast,
    group_blocks,
)
from costsweep._toolkit.policies.monitoring import Monitoring, monitor_decisions
from costsweep._toolkit.policies.off_forecast import Expected
from costsweep._toolkit.policies.sql import DecisionQuery, Needs, Target
from costsweep._toolkit.policies.stored import read_ladder, write_ladder
from costsweep._toolkit.policies.stream import Decider, RowChoice, Stream, costs_in_row
from costsweep._toolkit.policies.tallies import Done, Labelled, logged_column
from costsweep._toolkit.precision import (
    PRECISIONS,
    Priorities,
    as_priorities,
    as_priority,
    refuse_if_rescaled,
    rounded_threshold,
)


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
        The mean cost of a row, on the rows that chose it.
    model : str, int or None
        The model's name. None if its scores came without one.
    forecast : Forecast or None
        What it will do on new rows, allowing for how it was chosen. Its saving is against the
        mildest action, and an alert is the limited action, or without one, any but the mildest.
    """

    actions: tuple[str, ...]
    thresholds: Floats | None
    cost: float
    _precision: str | None = None  # of the validation scores
    _offered: tuple[Action, ...] = ()  # mildest first
    _risks: Risks | None = None  # in place of thresholds
    _least_saving: float = math.inf  # over a row's fallback, for the limited action
    _size: float | None = None  # the weight of the validation rows
    _scores: tuple[float, ...] | None = None  # their least and greatest
    _pos_label: Any = None
    _local_offsets: bool = False  # whether periods were cut on a local clock that no zone names
    _candidate_rate: float | None = None  # under a budget: the share that reached the least saving
    _observed: tuple[float, ...] | None = None  # the validation rows' positives and negatives
    _columns: int | None = None  # how many models there were, if they were named by position
    model: ModelName = None
    forecast: Forecast | None = field(default=None, compare=False)

    def predict(self, y_score: Any, *, cost_data: Any = None, earlier: Any = None) -> Any:
        """Return the name of each row's action, or of a single score's.

        Parameters
        ----------
        y_score : array-like, mapping or data frame
            The model's scores, or several models' by name.
        cost_data : mapping or data frame, optional
            The columns that the costs and the limits name.
        earlier : mapping or data frame, optional
            Under a budget, the log so far, with the decisions as a column ``action``. Without that
            column, every row must have had the limited action.

        Returns
        -------
        ndarray or str
            A name for each score.
        """
        rule, y_score = rule_of(self._limits), self._own_scores(y_score)
        if is_number(y_score):
            row = single_row(rule, named_costs(self._offered), cost_data, earlier)
            return str(self.predict(np.atleast_1d(y_score), cost_data=row, earlier=earlier)[0])
        decisions, actions = self._decide(y_score, cost_data)
        alerts = decisions.alerts(rule, cost_data, earlier, self._limited_action)
        return np.array(self.actions)[actions.taken(alerts)]

    def stream(self, earlier: Any = None) -> Stream:
        """Start deciding on rows as they come, with any budget kept in memory.

        Parameters
        ----------
        earlier : mapping or data frame, optional
            The log so far, as for `predict`, or an earlier stream's ``alerts``.

        Returns
        -------
        Stream
            Its ``decide`` takes one row, and its ``predict`` a batch.
        """
        names = np.array(self.actions)

        def on_batch(y_score: Any, cost_data: Any) -> tuple[Decisions, Callable[[Array], Array]]:
            decisions, actions = self._decide(self._own_scores(y_score), cost_data)
            return decisions, lambda alerts: names[actions.taken(alerts)]

        reads = rule_of(self._limits), named_costs(self._offered), self._limited_action
        return Stream(Decider(*reads, self._local_offsets, on_batch, self._row_decider()), earlier)

    @documented()
    def evaluate(
        self,
        y_true: ArrayLike,
        y_score: Any,
        *,
        by: ArrayLike | None = None,
        resamples: int = 0,
        confidence: float = 0.95,
        clusters: ArrayLike | None = None,
        seed: int | np.random.Generator | None = None,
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
        y_score : array-like, mapping or data frame
            The model's scores, or several models' by name.
        by : array-like or data frame, optional
            A group for each row. Each is also judged by itself, after any budget is spent.
        resamples : int
            Such as 1000, for an interval for the cost.
        $confidence $clusters $seed $interval_weight
        pos_label : str, number or bool, optional
            The positive label. By default it is the ladder's.
        $cost_data $threads

        Returns
        -------
        LadderOutcome
            The cost, and who gets each action.
        """
        pos_label = self._pos_label if pos_label is None else pos_label
        rows = Rows(y_true, self._limits, sample_weight, pos_label, cost_data, threads)
        rows.totals()  # checks the labels and the weights
        resampling = read_resampling(rows, resamples, confidence, clusters, seed, optional=True)
        entry = self._decide_on(rows, y_score), rows, Conditions(self._limits, self._size)
        (outcome,) = judge([entry], resampling, rows.read_by(by), threads)
        return self._outcome_of(outcome)

    @documented()
    def monitor(
        self,
        y_true: ArrayLike,
        y_score: Any,
        *,
        action: ArrayLike | None = None,
        audited: ArrayLike | None = None,
        by: ArrayLike | None = None,
        confidence: float = 0.95,
        pos_label: Any = None,
        cost_data: Any = None,
    ) -> Monitoring:
        """Find what can be told of a ladder in use, as `Policy.monitor` does for a policy.

        An alert is the limited action, or without one, any but the mildest. The saving is against
        the mildest action, so it is only bounded if the rows that got another lack labels.

        Parameters
        ----------
        y_true : array-like
            The labels. None, NaN, a null, a masked value and empty text are no label.
        y_score : array-like, mapping or data frame
            The model's scores, or several models' by name.
        action : array-like, optional
            The name of the action that each row really got. By default it is the column ``action``
            of ``y_score`` or ``cost_data``. With no such column, the ladder decides again.
        audited : array-like of bool, optional
            A random sample of the rows that raised no alert.
        by : array-like or data frame, optional
            A group for each row, such as its week. Each is also judged by itself.
        confidence : float
            The least chance that an audit's interval holds the true misses among these rows.
        pos_label : str, number or bool, optional
            The positive label. By default it is the ladder's.
        $cost_data

        Returns
        -------
        Monitoring
            The figures and their bounds. Its ``explain()`` puts them in words.
        """
        self._check_has_costs()
        action = logged_column(action, ACTION, y_score, cost_data)
        decisions, actions = self._decide(
            self._own_scores(y_score), cost_data, checks_scale=action is None
        )
        offered, rows = [x.name for x in self._offered], decisions.alignment
        alerts = decisions.alerts(rule_of(self._limits), cost_data)
        own = np.array([offered.index(x) for x in self.actions])[actions.taken(alerts)]
        taken = own if action is None else _read_actions(action, offered, rows)
        limited = self._limited_action
        alerts = (
            taken == offered.index(limited) if limited else taken > offered.index(self.actions[0])
        )
        costs = ActionCosts.read(self._offered, cost_data, rows)
        (fp, tp), (tn, fn) = costs.of(taken), costs.of(np.zeros_like(taken))
        by_outcome = aligned_costs(Costs(tp=tp, fp=fp, fn=fn, tn=tn), None, rows)
        done = Done(
            alerts, None if action is None else taken != own, taken > 0, by_outcome, actions.words
        )
        expected = Expected.of(self.forecast, self._size, self._candidate_rate)
        pos_label = self._pos_label if pos_label is None else pos_label
        labelled = Labelled(y_true, pos_label, audited, by, cost_data)
        return monitor_decisions(
            decisions, done, self._limits, self._size, expected, labelled, confidence
        )

    @documented()
    def to_sql(
        self,
        table: str | tuple[str, ...],
        *,
        score: str | None = None,
        dialect: str = "duckdb",
        names: Mapping[str, str] | None = None,
    ) -> str:
        """Write a query that makes `predict`'s decisions. It needs the ``sql`` extra.

        Parameters
        ----------
        $table
        score : str, optional
            The column of scores. By default it is the model's name.
        $dialect $names

        Returns
        -------
        str
            One ``SELECT`` of the table's columns and ``action``.
        """
        if score is None and self.model is None:
            raise ValueError("The ladder does not name its model. Name the column, with score=.")
        score, rule = str(self.model) if score is None else score, rule_of(self._limits)
        needs = Needs(
            ACTION, named_costs(self._offered), rule, self._precision, self._local_offsets
        )
        query = DecisionQuery(Target(table, score, names, dialect), needs)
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
        model = "" if self.model is None else f" on {self.model!r}"
        return f"<Ladder{model}: {', '.join(steps)}; cost {self.cost:.6g}>"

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

    @property
    def _limited_action(self) -> str | None:
        """The name of the offered action that has limits, if one does."""
        return next((x.name for x in self._offered if x.limits), None)

    def _own_scores(self, y_score: Any) -> Any:
        return scores_of(self.model, y_score, self._columns)

    def _check_has_costs(self) -> None:
        if not self._offered:
            raise ValueError(
                "This ladder was stored without its actions' costs, so it can only predict. "
                "Call action_ladder again."
            )

    def _decide_on(self, rows: Rows, y_score: Any) -> Decisions:
        """Find the model's scores, check them against labelled rows, and decide."""
        self._check_has_costs()
        rows.check_scores(column := self._own_scores(y_score), name_of_scores(self.model))
        return self._decide(column, rows.cost_data)[0]._replace(details=self._details)

    def _details(self, conditions: Conditions, _point_at: object) -> dict[str, Any]:
        """Return the members of a `HeldOut` that depend on how the ladder was chosen."""
        members: dict[str, Any] = {"_model": self.model}
        is_as_chosen = pooled_alerts(self._limits) is None or conditions.size == self._size
        if is_as_chosen:
            members |= {"_forecast": self.forecast, "_chosen_on": self._observed}
        return members

    def _outcome_of(self, outcome: HeldOut) -> LadderOutcome:
        point, counts = outcome.point, outcome._by_action
        assert point.total_cost is not None
        assert counts is not None
        negatives, positives = counts.T.astype(np.float64 if outcome._is_weighted else np.int64)
        return LadderOutcome(
            point.total_cost,
            float(point.total_cost / counts.sum()),
            self.actions,
            positives,
            negatives,
            point.violated,
            outcome.cost_interval,
            outcome,
            self._limited_action,
            tuple((name, self._outcome_of(x)) for name, x in outcome.groups.items()),
        )

    def _row_decider(self) -> Callable[[Any, Any], RowChoice | None]:
        """Return a function that does for one plain row what `_decide` does for many."""
        names, limited, chosen_in = self.actions, self._limited, self._precision
        steps = [] if self.thresholds is None else self.thresholds[1:].tolist()
        cuts = {x: [rounded_threshold(step, x) for step in steps] for x in PRECISIONS}
        risks = {x: self._risks.in_kernel(x) for x in PRECISIONS} if self._risks else None
        stated = [
            x for action in self._taken for x in (action.cost_if_negative, action.cost_if_positive)
        ]

        def decide(score: Any, row: Any) -> RowChoice | None:
            if (read := as_priority(score, chosen_in)) is None:
                return None
            if risks is None:
                return False, None, names[bisect.bisect_right(cuts[read[1]], read[0])]
            if (costs := costs_in_row(stated, row)) is None:
                return None
            risk = risks[read[1]].risk(read[0])
            expected = [
                risk * costs[i + 1] + (1 - risk) * costs[i] for i in range(0, len(costs), 2)
            ]
            if limited is None:
                return False, None, names[expected.index(min(expected))]
            own, expected[limited] = expected[limited], math.inf
            least = min(expected)
            return least - own >= self._least_saving, names[limited], names[expected.index(least)]

        return decide

    def _describe_actions(self) -> str:
        if not self._offered:
            return ""
        limited, mildest = self._limited_action, self._offered[0].name
        alert = repr(limited) if limited else f"any action but {self.actions[0]!r}"
        return (
            f"The ladder chooses among {listing(list(map(repr, self.actions)))}. "
            f"{capitalized(NOUNS.a_case)} counts as flagged if it gets {alert}, and flagging "
            f"nobody stands for {mildest!r} in every {NOUNS.case}."
        )

    def _decides_by(self) -> object:
        by_risk = self._risks, self._offered, self._least_saving
        return self._precision or "float64", by_risk if self._risks else None

    def _decide(
        self, y_score: Any, cost_data: Any, *, checks_scale: bool = True
    ) -> tuple[Decisions, RowActions]:
        """Reduce each row's choice of action to whether it raises an alert.

        An alert is the limited action. If no action has limits, it is any but the mildest.
        """
        steps = [] if self.thresholds is None else self.thresholds[1:].tolist()
        scores = as_priorities(y_score, name := name_of_scores(self.model), self._precision, steps)
        rows = Alignment(name, size := len(scores.values), pandas_index(y_score))
        if self._scores and checks_scale:
            refuse_if_rescaled(scores.values, self._scores, "ladder")
        costs, limited, savings = (
            ActionCosts.read(self._taken, cost_data, rows),
            self._limited,
            None,
        )
        others = (
            costs,
            ActionCosts.read(self._offered[:1], cost_data, rows),
            self._describe_actions(),
        )
        if self._risks is None:
            reached = (raise_alerts(scores.values, scores.rounded(x)) for x in steps)
            chosen = sum(reached, np.zeros(size, np.intp))
        else:
            chosen, savings = costs.cheapest(self._risks.of(*scores), limited)
        if savings is not None:
            actions = RowActions(np.full(size, limited), chosen, *others)
            priorities, threshold = Priorities(savings, "float64"), self._least_saving
        else:
            has_limits = any(x.limits for x in self._offered)
            is_alert = chosen == (-1 if limited is None else limited) if has_limits else chosen > 0
            actions = RowActions(chosen, chosen * ~is_alert, *others)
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
    cost_interval : Interval or None
        For the mean cost. None without ``resamples``.
    groups : dict
        With ``by``, a `LadderOutcome` for each group.
    """

    total_cost: float
    cost: float
    action: tuple[str, ...]
    positives: Array
    negatives: Array
    violated: tuple[str, ...]
    cost_interval: Interval | None
    _held_out: HeldOut  # the same outcome, in which the limited action is an alert
    _limited_action: str | None
    _groups: tuple[tuple[Any, LadderOutcome], ...]

    @cached_property
    def groups(self) -> dict[Any, LadderOutcome]:
        return dict(self._groups)

    def columns(self) -> dict[str, Any]:
        """Return a table with a row for each action, and with ``by``, for each in each group.

        The ``group`` of all the rows together is None.
        """
        names, parts = zip((None, self), *self._groups, strict=True)
        table = {"group": [x for x in names for _ in self.action]} if self._groups else {}
        counts = {
            x: np.concatenate([getattr(part, x) for part in parts])
            for x in ("positives", "negatives")
        }
        return table | {"action": list(self.action) * len(parts), **counts}

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": self.groups}

    def _blocks(self) -> list[Block]:
        outcome = self._held_out
        total, mean = format_amount(self.total_cost), format_amount(self.cost)
        text = f"That costs {total} in all, or {mean} {NOUNS.a_case}"
        if interval := self.cost_interval:
            ends = f"{format_amount(interval.low)} to {format_amount(interval.high)}"
            text += f" ({format_percent(interval.confidence)} interval: {ends})"
        breaches = (f"{self._limited_action!r} breaks {x}." for x in describe_breaches(outcome))
        sentences = " ".join([f"{text}.", *breaches, *describe_held_to_forecast(outcome)])
        groups = [str(outcome._actions), *group_blocks(outcome)] if self._groups else []
        return [action_table(self), sentences, *groups]


def action_table(outcome: LadderOutcome) -> Grid:
    """Return a table of who gets each action, to print."""
    each = zip(outcome.action, outcome.positives.tolist(), outcome.negatives.tolist(), strict=True)
    rows = [[name, *map(format_count, (x + y, x, y))] for name, x, y in each]
    return Grid(("action", NOUNS.cases, NOUNS.real, "others"), rows)


def name_of_scores(model: ModelName) -> str:
    """Return the name that errors give to a model's scores."""
    return "y_score" if model is None else Column("y_score", model)


def _read_actions(values: Any, offered: list[str], rows: Alignment) -> Array:
    """Return the place of each logged action among the offered ones."""
    logged = as_groups(values, "action")
    rows.add("action", len(logged.of_row), pandas_index(values))
    for i, name in enumerate(logged.names):
        if name not in offered:
            raise ValueError(
                Message(
                    "`action` has {name!r} at {row}, which is not one of the ladder's actions "
                    "{offered}. Pass the log of this ladder.",
                    name=name,
                    row=Row(np.argmax(logged.of_row == i)),
                    offered=offered,
                )
            )
    return np.asarray(np.array([offered.index(x) for x in logged.names], np.intp)[logged.of_row])
