"""The rows of one call: checked lightly here, and value by value in the kernel."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np

from costsweep import _core
from costsweep._engine.groups import Groups, as_groups
from costsweep._engine.labels import read_decisions, read_labels
from costsweep._input.columns import (
    Array,
    as_column,
    as_numbers,
    as_scores,
    check_finite,
    check_not_empty,
    check_size,
    pandas_index,
    warn_if_reordered,
)
from costsweep._input.labels import (
    as_label_column,
    check_decisions,
    check_labels,
    compare_text,
    equals,
)
from costsweep._spec.costs import OUTCOMES, Costs, cost_columns, varies_by_row
from costsweep._support.threads import thread_limit

_T = TypeVar("_T")
# What a curve will be asked: the best point by a rule, or else Partial VOROS.
Goal: TypeAlias = tuple[_core.Scenario, _core.Rule | None]

# Fewer rows are sorted sooner than they are counted and filtered.
_ROWS_WORTH_PRUNING = 700
_FLAG_NOBODY = _core.Labels(np.zeros((), dtype=np.bool_))


class Rows:
    """Labels, weights and per-row costs, ready to meet any scores or decisions."""

    _text: tuple[str, str] | None = None  # the positive label and the other, if they were text
    periods: Array | None = None  # under a budget, a number for each row

    def __init__(
        self,
        y_true: Any,
        costs: object = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        cost_data: Any = None,
        threads: int | None = None,
    ) -> None:
        if pos_label is not None and (text := compare_text(y_true, pos_label)):
            self._text = pos_label, text.negative
            self._y_true, pos_label = text.is_positive, None
        else:
            self._y_true = as_label_column(y_true, "y_true")
        self.size = len(self._y_true)
        self._pos_label = pos_label
        self._index, self._indexed = pandas_index(y_true), "y_true"
        self._numbers: dict[str, Array] = {}

        self.weights = None
        if sample_weight is not None:
            self.weights = as_numbers(sample_weight, "sample_weight")
            self._add("sample_weight", self.weights, pandas_index(sample_weight))
        self._costs = None
        if isinstance(costs, Costs) and varies_by_row(costs):
            columns = cost_columns(costs, cost_data)
            self._costs = {x: column.values for x, column in zip(OUTCOMES, columns, strict=True)}
            for name, values, index in columns:
                if values.ndim:
                    self._add(name, values, index)

        check_not_empty(self.size)
        self.threads = thread_limit(threads, self.size)
        self._labels = read_labels(self._y_true, pos_label)
        self.targets = _core.Targets(self._labels, self.weights, self._costs)

    def curve(
        self, y_score: Any, name: str = "y_score", shares: Array | None = None
    ) -> _core.ConfusionCurve:
        """With every threshold, and no reference to the input. ``shares`` are for a budget."""
        return self._curve(_core.ConfusionCurve.from_scores, y_score, name, self.threads)

    def index(
        self, y_score: Any, name: str = "y_score", goal: Goal | None = None, threads: int = 0
    ) -> _core.ConfusionCurve:
        """The same curve, for a query or two. It sorts only what they need, and keeps the input."""
        curves, threads = _core.ConfusionCurve, threads or self.threads
        if goal is None or self.size < _ROWS_WORTH_PRUNING:
            return self._curve(curves.from_mixed_cells, y_score, name, threads)
        return self._curve(curves.from_index, y_score, name, threads, *goal)

    def shares(self, y_score: Any, name: str = "y_score") -> Array | None:
        """How much of each row a budget serves. None if there is no budget."""
        return None

    def as_observed(self) -> "Rows":
        """These rows, for the same scenario without its prevalence."""
        return self

    def check_scores(self, y_score: Any, name: str) -> None:
        """That they line up with these rows."""
        self._check_alignment(name, len(as_column(y_score, name)), pandas_index(y_score))

    def score_sums(self, y_score: Any) -> _core.ScoreSums:
        return self._with_scores(_core.ScoreSums, y_score, "y_score")

    def order(self, y_score: Any, name: str = "y_score") -> _core.RowOrder:
        return self._with_scores(_core.RowOrder, y_score, name, self.threads)

    def by_score_range(
        self, y_score: Any, cuts: list[float], name: str = "y_score"
    ) -> _core.Partition:
        return self._with_scores(_core.Partition.by_score_range, y_score, name, cuts)

    def count(self, y_pred: Any) -> tuple[_core.Point, _core.Totals]:
        """What some decisions flag, and of what."""
        counts = self._count(y_pred)[0]
        return counts.flagged, counts.totals

    def _count(self, y_pred: Any) -> tuple[_core.ConfusionCounts, _core.Labels]:
        column = self._as_flags(y_pred) if self._text else as_label_column(y_pred, "y_pred")
        self._check_alignment("y_pred", len(column), pandas_index(y_pred))
        decisions = read_decisions(column, self._y_true, self._labels, self._pos_label)
        try:
            counts = self.targets.count(decisions, self.threads)
        except _core.BadValue:
            pass
        else:
            check_weight(counts.totals, self.size)
            return counts, decisions
        check_decisions(column, self._y_true, self._pos_label)
        raise self._find_bad_value()

    def totals(self, *, of_a_part: bool = False) -> _core.Totals:
        """It checks every value. A part of the rows may weigh nothing."""
        try:
            totals = self.targets.count(_FLAG_NOBODY, self.threads).totals
        except _core.BadValue:
            pass
        else:
            if not of_a_part:
                check_weight(totals, self.size)
            return totals
        raise self._find_bad_value()

    def positive(self) -> Array:
        """Whether each row is positive. The labels must have been checked."""
        return np.asarray(self._labels.values == int(self._labels.positive))

    def groups(self, values: Any, name: str) -> Groups:
        groups = as_groups(values, name)
        self._check_alignment(name, len(groups.of_row), pandas_index(values))
        return groups

    def counts_only(self) -> "Rows":
        """The same rows without their costs or budget, which are quicker to sort."""
        rows = object.__new__(Rows)
        rows.__setstate__(self.__getstate__() | {"_costs": None})
        return rows

    def compact(self) -> "Rows":
        """The same rows, in small arrays of their own. They must have been checked."""
        weights = None if self.weights is None else self.weights.astype(np.float64)
        costs = self._costs and {x: cost.astype(np.float64) for x, cost in self._costs.items()}
        return self._holding(self.positive(), weights, costs)

    def split(self, partition: _core.Partition) -> Iterator["Rows"]:
        """The rows of each bucket. They must have been checked."""
        weights = None if self.weights is None else partition.split(self.weights)
        varying = {x: partition.split(cost) for x, cost in (self._costs or {}).items() if cost.ndim}
        for i, positive in enumerate(partition.split(self.positive())):
            costs = self._costs and self._costs | {x: parts[i] for x, parts in varying.items()}
            part = self._holding(positive, None if weights is None else weights[i], costs)
            part._index = None
            yield part

    def _take(self, chosen: Array, shares: Array) -> "Rows":
        """These shares of some rows. They must have been checked."""
        positive = self._labels.values[chosen] == int(self._labels.positive)
        weights = shares if self.weights is None else shares * self.weights[chosen]
        costs = self._costs and {x: c[chosen] if c.ndim else c for x, c in self._costs.items()}
        return self._holding(positive, weights, costs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name not in ("_labels", "targets")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._labels = read_labels(self._y_true, self._pos_label)
        self.targets = _core.Targets(self._labels, self.weights, self._costs)

    def _as_flags(self, y_pred: Any) -> Array:
        """For labels that were text."""
        assert self._text is not None
        positive, negative = self._text
        if (text := compare_text(y_pred, positive)) and text.negative == negative:
            return text.is_positive
        column = as_label_column(y_pred, "y_pred")
        check_size(self.size, "y_pred", len(column))
        check_decisions(column, np.array(self._text, dtype=object), positive)
        return column if column.dtype.kind == "b" else equals(column, positive)

    def _holding(
        self, positive: Array, weights: Array | None, costs: dict[str, Array] | None
    ) -> "Rows":
        rows = object.__new__(Rows)
        arrays = {"_y_true": positive, "weights": weights, "_costs": costs, "_numbers": {}}
        rows.__setstate__(vars(self) | arrays | {"size": len(positive), "_pos_label": None})
        return rows

    def _curve(
        self, make: Callable[..., _core.ConfusionCurve], y_score: Any, name: str, *options: Any
    ) -> _core.ConfusionCurve:
        curve = self._with_scores(make, y_score, name, *options)
        if self.weights is not None:
            check_weight(curve.totals, self.size)
        return curve

    def _with_scores(self, make: Callable[..., _T], y_score: Any, name: str, *options: Any) -> _T:
        scores = as_scores(y_score, name)
        self._check_alignment(name, len(scores), pandas_index(y_score))
        try:
            return make(self.targets, scores, *options)
        except _core.BadValue:
            pass
        check_finite(scores, name)
        raise self._find_bad_value()

    def _add(self, name: str, values: Array, index: Any) -> None:
        self._check_alignment(name, len(values), index)
        self._numbers[name] = values
        if self._index is None and index is not None:
            self._index, self._indexed = index, name

    def _check_alignment(self, name: str, size: int, index: Any) -> None:
        check_size(self.size, name, size)
        if index is not None and self._index is not None:
            warn_if_reordered(self._indexed, self._index, name, index)

    def _find_bad_value(self) -> ValueError:
        """The kernel says only that it met a bad value, so look for it. Most findings raise."""
        check_labels(self._y_true, self._pos_label)
        for name, values in self._numbers.items():
            if values is self.weights and (negative := values < 0).any():
                row = int(np.argmax(negative))
                check_finite(values[: row + 1], name)
                raise ValueError(
                    f"{name} has {values[row]} at row {row}. Weights must be 0 or more."
                )
            check_finite(values, name)
        return ValueError("The input changed while it was being read. Pass a copy.")


def check_weight(totals: _core.Totals, rows: int) -> None:
    if totals.has_usable_weight:
        return
    if not (totals.negatives or totals.positives):
        raise ValueError(f"All {rows} rows have weight zero. Give some a positive weight.")
    least, greatest = _core.TOTAL_WEIGHTS
    raise ValueError(
        f"Each class's sample_weight must sum to between {least:g} and {greatest:g}. "
        "Rescale the weights."
    )
