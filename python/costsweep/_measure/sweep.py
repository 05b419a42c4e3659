"""The table of every threshold."""

import bisect
import math
import operator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from costsweep import _core
from costsweep._measure.confusion import measure
from costsweep._measure.evaluation import Evaluation
from costsweep._measure.point import OperatingPoint, make_point
from costsweep._measure.ranking import Ranking
from costsweep._measure.result import Result, freeze
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats
from costsweep._spec.costs import varies_by_row
from costsweep._spec.errors import warn_one_class
from costsweep._spec.rows import RawPoint, Table
from costsweep._spec.scalars import as_float
from costsweep._spec.scenario import ScenarioLike, as_scenario

_COLUMNS = ("thresholds", "tp", "fp", "fn", "tn", "cost", "weighted_accuracy", "feasible")
_NEGATIVES, _POSITIVES = range(2)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """The result of `sweep`: read-only arrays with one entry for each threshold.

    A column is computed when it is first read.
    """

    _table: Table
    _terms: Terms
    _threads: int
    _row_costs: object  # the costs whose stakes the table holds, if it holds any

    @property
    def thresholds(self) -> Floats:
        """``inf``, which flags nobody, and then each distinct score, highest first."""
        return self._table[0]

    @cached_property
    def tp(self) -> Array:
        """The flagged positives."""
        return self._counts(_POSITIVES, flagged=True)

    @cached_property
    def fp(self) -> Array:
        """The flagged negatives."""
        return self._counts(_NEGATIVES, flagged=True)

    @cached_property
    def fn(self) -> Array:
        """The positives that are not flagged."""
        return self._counts(_POSITIVES, flagged=False)

    @cached_property
    def tn(self) -> Array:
        """The negatives that are not flagged."""
        return self._counts(_NEGATIVES, flagged=False)

    @cached_property
    def cost(self) -> Floats | None:
        """The mean cost of a row. None under a `CostRange`, which has no currency."""
        if not self._terms.has_currency:
            return None
        return freeze(self._terms.prices.cost(self._table, self._threads))

    @cached_property
    def weighted_accuracy(self) -> Floats:
        """1 minus the normalized cost. Under a `CostRange`, its mean."""
        if math.isnan(self._terms.t):
            warn_one_class("weighted accuracy under these costs is")
        return freeze(self._terms.prices.weighted_accuracy(self._table, self._threads))

    @cached_property
    def feasible(self) -> NDArray[np.bool_]:
        """Whether the threshold meets every limit."""
        return freeze(self._terms.limits.feasible(self._table, self._threads))

    def metric(self, name: str) -> Floats:
        """A confusion-matrix measure, such as ``"f1"`` or ``"mcc"``, at every threshold."""
        counts = self.tp, self.fp, self.fn, self.tn
        return freeze(measure(name, counts, lambda: self.cost, self._terms.cost_basis))

    def at(self, threshold: float) -> OperatingPoint:
        """The outcome of flagging ``score >= threshold``, for any number, which the point keeps."""
        threshold = as_float(threshold, "threshold")
        row = bisect.bisect_right(self.thresholds, -threshold, key=operator.neg) - 1
        values = (0 if column is None else column.item(row) for column in self._table[1:])
        return make_point(RawPoint(threshold, *values), self._terms)

    def evaluate(self) -> Evaluation:
        """What `evaluate` gives for the same rows and scenario."""
        return self._ranking().evaluation()

    def under(self, scenario: ScenarioLike | None) -> "Sweep":
        """The same rows under another scenario, without sorting again.

        Per-row costs must be the ones that the sweep was made with.
        """
        scenario = as_scenario(scenario)
        if varies_by_row(scenario.costs) and scenario.costs != self._row_costs:
            raise ValueError(
                "A sweep keeps no rows, so it cannot take new per-row costs. "
                "Call sweep() again with this scenario."
            )
        return Sweep(self._table, self._terms.under(scenario), self._threads, self._row_costs)

    def columns(self) -> dict[str, Array]:
        """The arrays by name, for ``pandas.DataFrame`` or ``polars.DataFrame``.

        ``cost`` is left out under a `CostRange`.
        """
        return {name: column for name, column in self._members().items() if column is not None}

    def __len__(self) -> int:
        return len(self.thresholds)

    def __repr__(self) -> str:
        return f"<Sweep of {len(self):,} thresholds under {self._terms.scenario!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _members(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS}

    def _ranking(self) -> Ranking:
        return Ranking(_core.curve_of(self._table), self._terms, self._threads)

    def _counts(self, label: int, *, flagged: bool) -> Array:
        counts = self._table[1] if label == _POSITIVES else self._table[2]
        if not flagged:
            counts = counts[-1] - counts
        if self._terms.scenario.prevalence is not None:
            counts = counts * self._terms.scale[label]
        return freeze(counts)


def tabulate(ranking: Ranking) -> Sweep:
    terms, threads = ranking.terms, ranking.threads
    row_costs = terms.scenario.costs if terms.per_row else None
    return Sweep(ranking.table(), terms, threads, row_costs)
