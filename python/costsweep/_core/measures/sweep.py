"""The table of every threshold."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from costsweep._core.docstrings import documented
from costsweep._core.engine import ConfusionCurve, ResolvedScenario, Table, Totals, resolve
from costsweep._core.errors import warn_undefined_for_one_class
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.evaluation import Evaluation, make_evaluation
from costsweep._core.measures.point import OperatingPoint, cost_basis, make_point, measure
from costsweep._core.measures.result import Result, freeze
from costsweep._core.scalars import as_float
from costsweep._core.spec.costs import varies_by_row
from costsweep._core.spec.scenario import Scenario, ScenarioLike, as_scenario, rule_of

_COLUMNS = ("thresholds", "tp", "fp", "fn", "tn", "cost", "weighted_accuracy", "feasible")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """The result of `sweep`: read-only arrays with one entry for each threshold.

    A column is computed when it is first read.
    """

    _table: Table
    _totals: Totals
    _scenario: Scenario
    _threads: int
    _row_costs: object  # the costs whose sums the table holds, if it holds any
    # Under an alerting rule, the table and the totals of the same rows without it.
    _whole: Table | None = None
    _whole_totals: Totals | None = None
    _resolved: ResolvedScenario = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_resolved", resolve(self._scenario, self._totals))

    @property
    def thresholds(self) -> Floats:
        """The thresholds: ``inf``, which flags nobody, and each distinct score, highest first.

        Under a ranked budget, only the scores of the rows that it serves are included.
        """
        return freeze(self._table.thresholds)

    @cached_property
    def tp(self) -> Array:
        """The flagged positives."""
        return self._scaled(self._table.tp, self._resolved.positive_scale)

    @cached_property
    def fp(self) -> Array:
        """The flagged negatives."""
        return self._scaled(self._table.fp, self._resolved.negative_scale)

    @cached_property
    def fn(self) -> Array:
        """The positives that are not flagged."""
        positives = self._total(self._table.tp, self._totals.positives)
        return self._scaled(positives - self._table.tp, self._resolved.positive_scale)

    @cached_property
    def tn(self) -> Array:
        """The negatives that are not flagged."""
        negatives = self._total(self._table.fp, self._totals.negatives)
        return self._scaled(negatives - self._table.fp, self._resolved.negative_scale)

    @cached_property
    def cost(self) -> Floats | None:
        """The mean cost of a row. None under a `CostRange`, which has no currency."""
        if not self._resolved.has_currency:
            return None
        return freeze(self._resolved.cost_column(self._table, self._threads))

    @cached_property
    def weighted_accuracy(self) -> Floats:
        """Weighted Accuracy, or 1 minus the normalized cost. Under a `CostRange`, its mean."""
        if math.isnan(self._resolved.t):
            warn_undefined_for_one_class("weighted accuracy under these costs is")
        return freeze(self._resolved.weighted_accuracy_column(self._table, self._threads))

    @cached_property
    def feasible(self) -> NDArray[np.bool_]:
        """Whether the threshold meets every limit."""
        return freeze(self._resolved.feasible_column(self._table, self._threads))

    def metric(self, name: str) -> Floats:
        """Compute a confusion-matrix measure, such as ``"f1"`` or ``"mcc"``, at every threshold.

        Parameters
        ----------
        name : str
            Such as ``"f1"``, ``"mcc"`` or ``"balanced_accuracy"``. An unknown name raises an
            error that lists them all.

        Returns
        -------
        ndarray
            NaN where it would be 0 / 0.
        """
        counts = self.tp, self.fp, self.fn, self.tn
        return freeze(measure(name, counts, lambda: self.cost, cost_basis(self._resolved)))

    def at(self, threshold: float) -> OperatingPoint:
        """Return the outcome of flagging ``score >= threshold``.

        Parameters
        ----------
        threshold : float
            Any number, which the point keeps. It need not be one of the scores.

        Returns
        -------
        OperatingPoint
            Its counts, its cost, and any limits that it breaks.
        """
        return make_point(self._curve.at(as_float(threshold, "threshold")), self._resolved)

    def evaluate(self) -> Evaluation:
        """Return what `evaluate` gives for the same rows and scenario."""
        return make_evaluation(self._curve, self._resolved, rule_of(self._scenario))

    @documented()
    def under(self, scenario: ScenarioLike | None) -> Sweep:
        """Return the sweep of the same rows under another scenario, without sorting again.

        Per-row costs, and any budget or episodes, must be the ones that the sweep was made with.

        Parameters
        ----------
        $scenario

        Returns
        -------
        Sweep
            A new sweep. This one does not change.
        """
        scenario = as_scenario(scenario)
        if varies_by_row(scenario.costs) and scenario.costs != self._row_costs:
            raise ValueError(
                "A sweep keeps no rows, so it cannot take new per-row costs. "
                "Call sweep() again with this scenario."
            )
        if (rule := rule_of(scenario)) is None:
            table = self._whole or self._table
            totals = self._whole_totals or self._totals
            return Sweep(table, totals, scenario, self._threads, self._row_costs)
        if (rule, scenario.prevalence) != (rule_of(self._scenario), self._scenario.prevalence):
            raise ValueError(
                "A sweep keeps no rows, so it cannot take another budget or other episodes, or "
                "serve them at another prevalence. Call sweep() again with this scenario."
            )
        return replace(self, _scenario=scenario)

    def columns(self) -> dict[str, Array]:
        """Return the arrays by name, for ``pandas.DataFrame`` or ``polars.DataFrame``.

        ``cost`` is left out under a `CostRange`.
        """
        return {name: column for name, column in self._members().items() if column is not None}

    def __len__(self) -> int:
        return len(self.thresholds)

    def __repr__(self) -> str:
        return f"<Sweep of {len(self):,} thresholds under {self._scenario!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {x.name: getattr(self, x.name) for x in fields(self) if x.init}

    def _members(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS}

    @cached_property
    def _curve(self) -> ConfusionCurve:
        without_rule = None if self._whole is None else self.under(None)._curve
        return ConfusionCurve.from_counts(self._table, self._totals, self._threads, without_rule)

    def _total(self, flagged: Array, of_class: float) -> Any:
        """Return a class's total, which the last threshold flags if there is no alerting rule."""
        return flagged[-1] if self._whole is None else flagged.dtype.type(of_class)

    def _scaled(self, counts: Array, scale: float) -> Array:
        """Return read-only counts, reweighted to the scenario's prevalence if it has one."""
        return freeze(counts if self._scenario.prevalence is None else counts * scale)


def make_sweep(curve: ConfusionCurve, scenario: Scenario, threads: int) -> Sweep:
    """Tabulate a curve that has every threshold."""
    row_costs = scenario.costs if varies_by_row(scenario.costs) else None
    table, curve_without_rule, rule = curve.table(), curve.without_rule(), rule_of(scenario)
    if not (curve_without_rule and rule):
        return Sweep(table, curve.totals, scenario, threads, row_costs)
    table_without_rule = curve_without_rule.table()
    table = table if rule.is_ranked else table.at(table_without_rule.thresholds)
    return Sweep(
        table,
        curve.totals,
        scenario,
        threads,
        row_costs,
        table_without_rule,
        curve_without_rule.totals,
    )
