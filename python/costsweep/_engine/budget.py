"""Rows under a budget for each period."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from costsweep import _core
from costsweep._engine.groups import as_groups
from costsweep._engine.rows import Goal, Rows
from costsweep._engine.scenario import resolve, stated
from costsweep._input.columns import Array, as_scores, check_size
from costsweep._spec.costs import look_up_cost
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, replace
from costsweep._support.errors import warn

_ROWS_TO_DOUBT_PERIODS = 100


class BudgetedRows(Rows):
    """Their curves flag only what the budget serves, and their totals have its capacity."""

    periods: Array

    def __init__(self, plain: Rows, periods: Array, scenario: Scenario) -> None:
        vars(self).update(vars(plain))
        self.plain, self.periods, self.scenario = plain, periods, scenario

    @functools.cached_property
    def budget(self) -> _core.Budget:
        assert self.scenario.max_alerts is not None
        scaled = resolve(Scenario(prevalence=self.scenario.prevalence), self._plain_totals)
        scales = scaled.negative_scale, scaled.positive_scale
        return _core.Budget(self.targets, self.periods, self.scenario.max_alerts, *scales)

    @functools.cached_property
    def _plain_totals(self) -> _core.Totals:
        return self.plain.totals()

    def totals(self, *, of_a_part: bool = False) -> _core.Totals:
        return self._plain_totals.with_capacity(self.budget.capacity)

    def curve(
        self, y_score: Any, name: str = "y_score", shares: Array | None = None
    ) -> _core.ConfusionCurve:
        """With ``shares``, the budget has been spent already, on these rows among others."""
        return self._within(self.plain.curve(y_score, name), y_score, name, shares)

    def index(
        self, y_score: Any, name: str = "y_score", goal: Goal | None = None, threads: int = 0
    ) -> _core.ConfusionCurve:
        whole = None if goal else self.plain.index(y_score, name, None, threads)
        return self._within(whole, y_score, name)

    def served_curve(self, y_score: Any, name: str = "y_score") -> _core.ConfusionCurve:
        """It has no measures that ignore limits."""
        return self._within(None, y_score, name)

    def shares(self, y_score: Any, name: str = "y_score") -> Array:
        served, shares = self._serve(y_score, name)
        every = np.zeros(self.size)
        every[served] = shares
        return every

    def as_observed(self) -> Rows:
        return BudgetedRows(self.plain, self.periods, replace(self.scenario, prevalence=None))

    def count(self, y_pred: Any) -> tuple[_core.Point, _core.Totals]:
        """A period's flagged rows all tie, and so share its budget."""
        decisions = self._count(y_pred)[1]
        x = self.served_curve(decisions.values == int(decisions.positive), "y_pred").at(1)
        return _core.Point(
            math.nan, x.tp, x.fp, x.fn_cost_avoided, x.fp_cost_incurred
        ), self.totals()

    def counts_only(self) -> Rows:
        return self.plain.counts_only()

    def compact(self) -> Rows:
        return BudgetedRows(self.plain.compact(), self.periods, self.scenario)

    def split(self, partition: _core.Partition) -> Iterator[Rows]:
        """Each part's curves need its part of the `shares`."""
        if self.scenario.prevalence is not None:
            raise ValueError(
                "Each group would be reweighted to the prevalence by itself, but the groups share "
                "one budget. Leave out the prevalence, or the groups."
            )
        parts = zip(self.plain.split(partition), partition.split(self.periods), strict=True)
        return (BudgetedRows(x, as_groups(own, "per").of_row, self.scenario) for x, own in parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return BudgetedRows, (self.plain, self.periods, self.scenario)

    def _serve(self, y_score: Any, name: str) -> tuple[Array, Array]:
        budget = self.budget
        return self._with_scores(lambda _, scores: budget.serve(scores), y_score, name)

    def _within(
        self,
        whole: _core.ConfusionCurve | None,
        y_score: Any,
        name: str,
        shares: Array | None = None,
    ) -> _core.ConfusionCurve:
        if shares is None:
            served, shares = self._serve(y_score, name)
        else:
            served = np.flatnonzero(shares)
            shares = shares[served]
        targets, scores = self.plain._take(served, shares).targets, as_scores(y_score, name)[served]
        curve = _core.ConfusionCurve.from_scores(targets, scores, self.threads)
        return _core.ConfusionCurve.within_budget(curve, self.totals(), whole)


def read_periods(scenario: Scenario, cost_data: Any) -> tuple[Any, str]:
    """The column, and its name for errors."""
    assert scenario.per is not None
    return look_up_cost(scenario.per, cost_data, "The budget names"), f"cost_data[{scenario.per!r}]"


def rows_under(
    scenario: Scenario,
    y_true: Any,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
    threads: int | None = None,
) -> Rows:
    """Rows with the scenario's per-row costs and its budget, if it has them."""
    rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
    if scenario.per is None:
        return rows
    periods = rows.groups(*read_periods(scenario, cost_data))
    _warn_if_moments(scenario, len(periods.names), rows.size)
    return BudgetedRows(rows, periods.of_row, scenario)


def curve_under(
    y_true: Any,
    y_score: Any,
    scenario: ScenarioLike | None,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
    threads: int | None,
    *,
    pruned: bool = False,
    rule: _core.Rule | None = None,
) -> tuple[_core.ConfusionCurve, _core.ResolvedScenario]:
    """What every measure of one model starts from. A ``pruned`` curve has a `Goal`."""
    scenario = as_scenario(scenario)
    rows = rows_under(scenario, y_true, sample_weight, pos_label, cost_data, threads)
    given = stated(scenario)
    curve = rows.index(y_score, goal=(given, rule) if pruned else None)
    return curve, given.resolve(curve.totals)


def served_whole(scenario: Scenario, scores: Array, cost_data: Any) -> Array:
    """Whether each row gets a whole place in its period. Of rows that tie, the earlier ones do."""
    assert scenario.max_alerts is not None
    column, name = read_periods(scenario, cost_data)
    periods = as_groups(column, name)
    check_size(len(scores), name, len(periods.of_row), "scores")
    _warn_if_moments(scenario, len(periods.names), len(scores))
    served = np.zeros(len(scores), dtype=np.bool_)
    if len(scores):
        targets = _core.Targets(_core.Labels(served))
        budget = _core.Budget(targets, periods.of_row, math.floor(scenario.max_alerts))
        served[budget.serve(scores, whole_rows=True)[0]] = True
    return served


def _warn_if_moments(scenario: Scenario, periods: int, rows: int) -> None:
    if rows >= _ROWS_TO_DOUBT_PERIODS and periods > 0.9 * rows:
        warn(
            f"The column {scenario.per!r} has {periods:,} values in {rows:,} rows, and each gets "
            "its own budget. If they are times, round them down to the period, such as the day."
        )
