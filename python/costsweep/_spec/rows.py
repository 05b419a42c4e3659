"""The rows of one call: checked lightly here, and value by value in the kernel."""

import contextlib
import copy
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep import _core
from costsweep._spec.columns import (
    Array,
    Floats,
    as_numbers,
    as_scores,
    check_finite,
    pandas_index,
    warn_if_reordered,
)
from costsweep._spec.costs import Costs, cost_columns, varies_by_row
from costsweep._spec.labels import (
    Labels,
    as_label_column,
    check_decisions,
    check_labels,
    read_decisions,
    read_labels,
)
from costsweep._spec.threads import thread_limit

# The kernel multiplies class totals together, which must neither overflow nor vanish.
_LEAST_TOTAL, _GREATEST_TOTAL = 1e-100, 1e100
# Fewer rows are sorted sooner than they are counted and filtered.
ROWS_WORTH_A_SURVEY = 700

# The fields of RawPoint, as columns.
Table: TypeAlias = tuple[Floats, Array, Array, Floats | None, Floats | None]


class Totals(NamedTuple):
    """Sums over the (negatives, positives). All but the weight are 0 without per-row costs."""

    weight: tuple[float, float]
    stake: tuple[float, float]  # what mistakes would add to the floor
    absolute_stake: tuple[float, float]
    floor: tuple[float, float]  # the cost with every row right


class RawPoint(NamedTuple):
    """What one threshold flags, before any rescaling to a prevalence."""

    threshold: float
    tp: float
    fp: float
    saved: float  # the flagged positives' stakes, with per-row costs
    spent: float  # the flagged negatives'


class Rows:
    """Labels, weights and per-row costs, ready to meet any scores or decisions."""

    def __init__(
        self,
        y_true: Any,
        costs: object = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        cost_data: Any = None,
        threads: int | None = None,
    ) -> None:
        self.y_true = as_label_column(y_true, "y_true")
        self.size = len(self.y_true)
        self.pos_label = pos_label
        self._index, self._indexed = pandas_index(y_true), "y_true"
        self._numbers: dict[str, Array] = {}

        self.weights = None
        if sample_weight is not None:
            self.weights = as_numbers(sample_weight, "sample_weight")
            self._add("sample_weight", self.weights, pandas_index(sample_weight))
        self.costs = None
        if isinstance(costs, Costs) and varies_by_row(costs):
            columns = cost_columns(costs, cost_data)
            self.costs = tuple(values for _, values, _ in columns)
            for name, values, index in columns:
                if values.ndim:
                    self._add(name, values, index)

        check_not_empty(self.size)
        self.threads = thread_limit(threads, self.size)
        self.labels = read_labels(self.y_true, pos_label)
        self._bind()

    def rank(
        self, y_score: Any, name: str, threads: int, lazily: bool = False
    ) -> _core.Curve | _core.Survey:
        """Sort the rows or, if ``lazily`` and it would pay, only count them for now."""
        scores = as_scores(y_score, name)
        self.check_alignment(name, scores, pandas_index(y_score))
        lazily = lazily and self.size >= ROWS_WORTH_A_SURVEY
        try:
            return (_core.survey if lazily else _core.rank)(self._truth, scores, threads)
        except _core.BadValue:
            pass
        check_finite(scores, name)
        raise self._find_bad_value()

    def rank_below(self, scores: Array, above: list[float]) -> _core.Curve:
        """Sort checked rows, whose curve goes on from the (tp, fp, saved, spent) of higher ones."""
        return _core.rank_below(self._truth, scores, self.threads, above)

    def deal(
        self, scores: Array, cuts: list[float], columns: tuple[Array, ...]
    ) -> list[list[Array]]:
        """Each column, cut up by range of scores and by class."""
        self.check_alignment("y_score", scores, None)
        with contextlib.suppress(_core.BadValue):
            return _core.deal(self.labels, scores, cuts, columns)
        check_finite(scores, "y_score")
        raise self._find_bad_value()

    def tally(self, y_pred: Any) -> tuple[RawPoint, Totals]:
        column = as_label_column(y_pred, "y_pred")
        self.check_alignment("y_pred", column, pandas_index(y_pred))
        decisions = read_decisions(column, self.y_true, self.labels, self.pos_label)
        with contextlib.suppress(_core.BadValue):
            point, totals = _core.tally(self._truth, decisions, self.threads)
            return RawPoint(*point), self.checked(totals)
        check_decisions(column, self.y_true, self.pos_label)
        raise self._find_bad_value()

    def totals(self) -> Totals:
        return self.checked(self.sums())

    def sums(self) -> Totals:
        """The totals of rows that may be only some of those measured, and so may weigh nothing."""
        nobody = Labels(np.zeros((), dtype=np.bool_), 1, 0)
        with contextlib.suppress(_core.BadValue):
            return Totals._make(_core.tally(self._truth, nobody, self.threads)[1])
        raise self._find_bad_value()

    def pack(self) -> None:
        """Trade the caller's arrays for compact copies. Call `totals` first, which checks them."""
        self.y_true, self.pos_label, self._numbers = self.positive(), None, {}
        self.labels = Labels(self.y_true, 1, 0)
        if self.weights is not None:
            self.weights = self.weights.astype(np.float64)
        if self.costs is not None:
            self.costs = tuple(cost.astype(np.float64) for cost in self.costs)
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_truth"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    def positive(self) -> Array:
        """Whether each row is positive. Call `totals` first, which checks the labels."""
        return np.asarray(self.labels.values == self.labels.positive)

    def cost_of(self, flagged: Array) -> Floats:
        """What each row costs under these decisions, before its weight. Needs per-row costs."""
        assert self.costs is not None
        tp, fp, fn, tn = (cost.astype(np.float64, copy=False) for cost in self.costs)
        return np.where(self.positive(), np.where(flagged, tp, fn), np.where(flagged, fp, tn))

    def stakes(self) -> Floats:
        """What a mistake on each row adds to its cost, before its weight. Needs per-row costs."""
        positive = self.positive()
        return self.cost_of(~positive) - self.cost_of(positive)

    def take(self, members: Array) -> "Rows":
        """Some of the rows. Call `pack` first."""
        part = copy.copy(self)
        part.y_true, part.size, part._index = self.y_true[members], len(members), None
        part.labels = Labels(part.y_true, 1, 0)
        if self.weights is not None:
            part.weights = self.weights[members]
        if self.costs is not None:
            part.costs = tuple(cost[members] if cost.ndim else cost for cost in self.costs)
        part._bind()
        return part

    def _bind(self) -> None:
        self._truth = _core.Truth((self.labels, self.weights, self.costs))

    def _add(self, name: str, values: Array, index: Any) -> None:
        self.check_alignment(name, values, index)
        self._numbers[name] = values
        if self._index is None and index is not None:
            self._index, self._indexed = index, name

    def check_alignment(self, name: str, values: Array, index: Any) -> None:
        check_size(self.size, name, len(values))
        if index is not None and self._index is not None:
            warn_if_reordered(self._indexed, self._index, name, index)

    def checked(self, sums: tuple[tuple[float, float], ...]) -> Totals:
        totals = Totals._make(sums)
        if self.weights is not None:
            check_weight(totals, self.size)
        return totals

    def _find_bad_value(self) -> ValueError:
        """The kernel says only that it met a bad value, so look for it. Most findings raise."""
        check_labels(self.y_true, self.pos_label)
        for name, values in self._numbers.items():
            if values is self.weights and (negative := values < 0).any():
                row = int(np.argmax(negative))
                check_finite(values[: row + 1], name)
                raise ValueError(
                    f"{name} has {values[row]} at row {row}. Weights must be 0 or more."
                )
            check_finite(values, name)
        return ValueError("The input changed while it was being read. Pass a copy.")


def check_weight(totals: Totals, rows: int) -> None:
    if not any(totals.weight):
        raise ValueError(f"All {rows} rows have weight zero. Give some a positive weight.")
    if not all(x == 0 or _LEAST_TOTAL <= x <= _GREATEST_TOTAL for x in totals.weight):
        raise ValueError(
            f"Each class's sample_weight must sum to between {_LEAST_TOTAL:g} and "
            f"{_GREATEST_TOTAL:g}. Rescale the weights."
        )


def check_size(size: int, name: str, rows: int) -> None:
    if rows != size:
        raise ValueError(f"y_true has {size} rows but {name} has {rows}. Pass one value a row.")


def check_not_empty(size: int) -> None:
    if not size:
        raise ValueError("y_true has 0 rows. Pass at least one.")
