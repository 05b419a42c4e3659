"""A frozen choice between more than two actions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._decide.actions import Action, RowCosts, named_costs
from costsweep._decide.explain import breaches
from costsweep._decide.ladder_json import read_ladder, write_ladder
from costsweep._decide.ladder_outcome import LadderOutcome
from costsweep._decide.ranked import Ranked, one_row, rank_scores, warn_if_rescaled
from costsweep._decide.risks import Risks
from costsweep._decide.sql import DecisionQuery
from costsweep._engine import Point, Rows, resolve, rows_under
from costsweep._input.columns import Alignment, Array, Floats, pandas_index
from costsweep._measure.point import make_point
from costsweep._measure.result import Result
from costsweep._spec.scenario import Scenario, rule_of, without_rule
from costsweep._support.docstrings import documented
from costsweep._support.scalars import is_number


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
    _precision: str | None = None  # of the scores. From here on, defaults let older pickles load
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
        rows = rows_under(self._limits, y_true, sample_weight, pos_label, cost_data, threads)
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
        whole = rows.under(rows.rule.in_row_order()) if rows.weights is None else rows
        return whole.scored(savings).served_at(self._least_saving)
