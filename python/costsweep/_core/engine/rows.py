"""The rows of one call: checked lightly here, and value by value in the kernel."""

import copy
import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from costsweep import _kernel
from costsweep._core.engine.alerts import RuleOnRows, read_columns
from costsweep._core.engine.groups import Groups, as_groups
from costsweep._core.engine.labels import read_decisions, read_labels
from costsweep._core.engine.scenario import kernel_scenario
from costsweep._core.input.columns import (
    Alignment,
    Array,
    as_column,
    as_numbers,
    as_scores,
    check_finite,
    check_not_empty,
    check_size,
    pandas_index,
)
from costsweep._core.input.labels import (
    as_label_column,
    check_decisions,
    check_labels,
    compare_text,
    equals,
)
from costsweep._core.messages import Message, Row
from costsweep._core.spec.costs import OF_POSITIVES, Costs, aligned_costs, varies_by_row
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    prevalence_midpoint,
    rule_of,
)
from costsweep._core.threads import thread_limit

_T = TypeVar("_T")
# The query that a pruned curve must answer: the best point by a criterion, or with None, Partial
# VOROS.
Goal: TypeAlias = tuple[_kernel.Scenario, _kernel.Criterion | None]

# With fewer rows, sorting them all is quicker than pruning them first.
_ROWS_WORTH_PRUNING = 700
_FLAG_NOBODY = _kernel.Labels(np.zeros((), dtype=np.bool_))


class Rows:
    """The labels, weights, per-row costs and alerting rule against which scores are measured.

    The kernel checks values as it reads them. A method that says that they "must have been checked"
    needs an earlier call that read them all, such as `totals` or `curve`.
    """

    _text_labels: tuple[str, str] | None = None  # (positive, negative), if read by compare_text
    rule: RuleOnRows | None = None
    _kernel_rule: _kernel.AlertRule | None = None

    def __init__(
        self,
        y_true: Any,
        scenario: ScenarioLike | None = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        cost_data: Any = None,
        threads: int | None = None,
    ) -> None:
        self.scenario, self.cost_data = as_scenario(scenario), cost_data
        if pos_label is not None and (text := compare_text(y_true, pos_label)):
            self._text_labels = pos_label, text.negative
            self._y_true, pos_label = text.is_positive, None
        else:
            self._y_true = as_label_column(y_true, "y_true")
        self.size = len(self._y_true)
        self._pos_label = pos_label
        self.aligned = Alignment("y_true", self.size, pandas_index(y_true))

        self.weights = None
        if sample_weight is not None:
            self.weights = as_numbers(sample_weight, "sample_weight")
            self.aligned.add("sample_weight", len(self.weights), pandas_index(sample_weight))
        self._read_costs()
        check_not_empty(self.size)
        self.threads = thread_limit(threads, self.size)
        self._labels = read_labels(self._y_true, pos_label)
        self.targets = _kernel.Targets(self._labels, self.weights, self._costs)
        self._read_rule()

    def under(self, scenario: Scenario) -> "Rows":
        """Return the same labels and weights under another scenario's costs and alerting rule."""
        rows = copy.copy(self)
        rows.scenario, rows.rule, rows._kernel_rule = scenario, None, None
        rows._read_costs()
        rows.targets = _kernel.Targets(rows._labels, rows.weights, rows._costs)
        rows._read_rule()
        return rows

    def with_costs(self, scenario: Scenario) -> "Rows":
        """Return the rows under a scenario that differs only in its costs."""
        rows = copy.copy(self)
        rows.scenario = scenario
        rows._read_costs()
        return rows._with()

    def with_rule(self, rule: RuleOnRows | None) -> "Rows":
        """Return the same rows under another alerting rule, or under none."""
        return self._with(rule=rule)

    def with_whole_budgets(self) -> "Rows":
        """Return the rows with budgets rounded down, since a policy flags whole rows.

        A budget of 2.5 serves 2 rows. It is kept if weights or a prevalence make a row stand for
        another number of cases.
        """
        rule = self.rule
        if not rule or self.weights is not None or rule.prevalence or not (rule.budgets % 1).any():
            return self
        return self.with_rule(rule._replace(budgets=np.floor(rule.budgets)))

    def as_predicted(self) -> "Rows":
        """Return the rows as `Policy.predict` serves them: among ties, the earlier come first.

        Without this, and without times, such rows share a period's last places.
        """
        rows = self.with_whole_budgets()
        if rows.rule is None or rows.rule.times is not None:
            return rows
        return rows.with_rule(rows.rule.in_row_order()._replace(budgets=rows.rule.budgets))

    def scored(self, scores: Array) -> _kernel.ScoredRows:
        """Pair the rows with a model's scores, for many queries. Both must have been checked."""
        return _kernel.ScoredRows(self.targets, scores, self._kernel_rule, self.threads)

    def scored_with_curve(
        self, y_score: Any, name: str = "y_score", threads: int = 0
    ) -> tuple[_kernel.ScoredRows, _kernel.ConfusionCurve]:
        """Check a model's scores, and return the scored rows and their full curve."""

        def make(targets: _kernel.Targets, scores: Array) -> Any:
            model = _kernel.ScoredRows(targets, scores, self._kernel_rule, threads or self.threads)
            return model, model.curve()

        model, curve = self._with_scores(make, y_score, name)
        check_weight(curve.totals, self.size)
        return model, curve

    def curve(self, y_score: Any, name: str = "y_score") -> _kernel.ConfusionCurve:
        """Return a model's confusion curve, with every threshold."""
        return self.scored_with_curve(y_score, name)[1]

    def lazy_curve(
        self, y_score: Any, name: str = "y_score", goal: Goal | None = None, threads: int = 0
    ) -> _kernel.ConfusionCurve:
        """Return a curve for a query or two, which sorts only the rows that they need."""
        if self.rule:
            return self.scored_with_curve(y_score, name, threads)[1]
        options = threads or self.threads, goal, _ROWS_WORTH_PRUNING
        curve = self._with_scores(_kernel.ConfusionCurve.lazily, y_score, name, *options)
        if self.weights is not None:
            check_weight(curve.totals, self.size)
        return curve

    def measure(
        self,
        measure: _kernel.Measure,
        scenario: _kernel.ResolvedScenario,
        y_score: Any,
        name: str,
        threads: int,
    ) -> float:
        """Return one measure of a model, under a scenario that was resolved on these rows."""
        if self.rule:
            return measure.value(self.scored_with_curve(y_score, name, threads)[1], scenario)
        options = measure, scenario, threads or self.threads, _ROWS_WORTH_PRUNING
        return self._with_scores(_kernel.value_of_scores, y_score, name, *options)

    def check_scores(self, y_score: Any, name: str) -> None:
        """Check that the scores line up with these rows."""
        self.aligned.add(name, len(as_column(y_score, name)), pandas_index(y_score))

    def score_sums(self, y_score: Any) -> _kernel.ScoreSums:
        """Return the sum, the range and the squared error of the scores."""
        return self._with_scores(_kernel.ScoreSums, y_score, "y_score")

    def order(self, y_score: Any, name: str = "y_score") -> _kernel.RowOrder:
        """Return the rows' order by score."""
        return self._with_scores(_kernel.RowOrder, y_score, name, self.threads)

    def by_score_range(
        self, y_score: Any, cuts: list[float], name: str = "y_score"
    ) -> _kernel.Partition:
        """Partition the rows into the ranges of score between ``cuts``."""
        return self._with_scores(_kernel.Partition.by_score_range, y_score, name, cuts)

    def count(self, y_pred: Any) -> tuple[_kernel.Point, _kernel.Totals]:
        """Return the counts and costs that some decisions flag, and the totals of all rows.

        Under an alerting rule, the flagged rows are candidates for alerts, and they all tie.
        """
        counts, decisions = self._count(y_pred)
        if not self.rule:
            return counts.flagged, counts.totals
        curve = self.curve(decisions.values == int(decisions.positive), "y_pred")
        point = curve.at(1)
        flagged = _kernel.Point(
            math.nan, point.tp, point.fp, point.fn_cost_avoided, point.fp_cost_incurred
        )
        return flagged, curve.totals

    def _count(self, y_pred: Any) -> tuple[_kernel.ConfusionCounts, _kernel.Labels]:
        column = self._as_flags(y_pred) if self._text_labels else as_label_column(y_pred, "y_pred")
        self.aligned.add("y_pred", len(column), pandas_index(y_pred))
        decisions = read_decisions(column, self._y_true, self._labels, self._pos_label)
        try:
            counts = self.targets.count(decisions, self.threads)
        except _kernel.BadValue:
            pass
        else:
            check_weight(counts.totals, self.size)
            return counts, decisions
        check_decisions(column, self._y_true, self._pos_label)
        raise self._find_bad_value()

    def totals(self, *, of_a_part: bool = False) -> _kernel.Totals:
        """Check every value, and return the totals. With ``of_a_part``, they may be zero."""
        if self._kernel_rule:
            return self._kernel_rule.totals
        totals = self._checked(_kernel.Targets.count, _FLAG_NOBODY, self.threads).totals
        if not of_a_part:
            check_weight(totals, self.size)
        return totals

    def positive(self) -> Array:
        """Return whether each row is positive. The labels must have been checked."""
        return np.asarray(self._labels.values == int(self._labels.positive))

    def groups(self, values: Any, name: str) -> Groups:
        """Read a column of groups, and check that it lines up with these rows."""
        groups = as_groups(values, name)
        self.aligned.add(name, len(groups.of_row), pandas_index(values))
        return groups

    def read_by(self, by: Any) -> Groups | None:
        """Read the keyword ``by``. An episode is in the group of its first row."""
        if by is None:
            return None
        groups = self.groups(by, "by")
        return self.rule.whole_groups(groups) if self.rule else groups

    def counts_only(self) -> "Rows":
        """Return the rows without their costs or alerting rule, which are quicker to sort."""
        return self._with(scenario=as_scenario(None), _costs=None, _cost_names={}, rule=None)

    def compact(self) -> "Rows":
        """Return the rows in small arrays of their own. They must have been checked."""
        weights = None if self.weights is None else self.weights.astype(np.float64)
        costs = self._costs and {
            outcome: cost.astype(np.float64) for outcome, cost in self._costs.items()
        }
        arrays = {"_y_true": self.positive(), "weights": weights, "_costs": costs}
        return self._with(**arrays, _pos_label=None, cost_data=None)

    def __getstate__(self) -> dict[str, Any]:
        in_kernel = "_labels", "targets", "_kernel_rule"
        return {name: value for name, value in vars(self).items() if name not in in_kernel}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._labels = read_labels(self._y_true, self._pos_label)
        self.targets = _kernel.Targets(self._labels, self.weights, self._costs)
        self._pass_rule_to_kernel()

    def __copy__(self) -> "Rows":
        rows = object.__new__(Rows)
        vars(rows).update(vars(self))
        return rows

    def _read_costs(self) -> None:
        """Read the scenario's costs, if they vary by row."""
        self._costs: dict[str, Array] | None = None
        self._cost_names: dict[str, str] = {}  # for errors: each per-row cost's name, by outcome
        costs = self.scenario.costs
        if isinstance(costs, Costs) and varies_by_row(costs):
            columns = aligned_costs(costs, self.cost_data, self.aligned)
            self._costs = {outcome: column.values for outcome, column in columns.items()}
            self._cost_names = {
                outcome: column.name for outcome, column in columns.items() if column.values.ndim
            }

    def _read_rule(self) -> None:
        """Read the columns of the scenario's alerting rule, if it has one."""
        if (rule := rule_of(self.scenario)) is None:
            return
        columns = read_columns(rule, self.cost_data, self.aligned.add)
        self.rule = columns._replace(prevalence=prevalence_midpoint(self.scenario.prevalence))
        self._pass_rule_to_kernel()
        if self.weights is not None:
            columns.check_weights(self.weights)

    def _pass_rule_to_kernel(self) -> None:
        if self.rule:
            self._kernel_rule = self._checked(self.rule.in_kernel, self.threads)
            check_weight(self.totals(), self.size)

    def _with(self, **changes: Any) -> "Rows":
        """Return a copy with some attributes changed, and the kernel's objects made anew."""
        rows = object.__new__(Rows)
        rows.__setstate__(self.__getstate__() | changes)
        return rows

    def _checked(self, make: Callable[..., _T], *options: Any) -> _T:
        """Call ``make`` on the targets, and turn the kernel's `BadValue` into a full error."""
        try:
            return make(self.targets, *options)
        except _kernel.BadValue:
            pass
        raise self._find_bad_value()

    def _as_flags(self, y_pred: Any) -> Array:
        """Convert decisions to booleans, where the labels were text."""
        assert self._text_labels is not None
        positive, negative = self._text_labels
        if (text := compare_text(y_pred, positive)) and text.negative == negative:
            return text.is_positive
        column = as_label_column(y_pred, "y_pred")
        check_size(self.size, "y_pred", len(column))
        check_decisions(column, np.array(self._text_labels, dtype=object), positive)
        return column if column.dtype.kind == "b" else equals(column, positive)

    def _with_scores(self, make: Callable[..., _T], y_score: Any, name: str, *options: Any) -> _T:
        """Call ``make`` on the targets and the scores, and turn `BadValue` into a full error."""
        scores = as_scores(y_score, name)
        self.aligned.add(name, len(scores), pandas_index(y_score))
        try:
            return make(self.targets, scores, *options)
        except _kernel.BadValue:
            pass
        check_finite(scores, name)
        raise self._find_bad_value()

    def _find_bad_value(self) -> ValueError:
        """Raise the error for the bad value that the kernel met, since it does not say which.

        If no value is bad, return the error that the input changed meanwhile.
        """
        check_labels(self._y_true, self._pos_label)
        if (weights := self.weights) is not None:
            row = int(np.argmax(weights < 0)) if (weights < 0).any() else self.size
            check_finite(weights[: row + 1], "sample_weight")
            if row < self.size:
                raise ValueError(
                    Message(
                        "`sample_weight` has {weight} at {row}. Weights must be 0 or more.",
                        weight=weights[row],
                        row=Row(row),
                    )
                )
        for outcome, name in self._cost_names.items():
            assert self._costs is not None
            used = self.positive() == (outcome in OF_POSITIVES)
            if self.rule and self.rule.episodes and outcome == "fp":
                used[:] = True  # a repeat on a positive row is a false alarm
            check_finite(np.where(used, self._costs[outcome], 0), name)
        return ValueError("The input changed while it was being read. Pass a copy.")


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
    criterion: _kernel.Criterion | None = None,
) -> tuple[_kernel.ConfusionCurve, _kernel.ResolvedScenario]:
    """Return a model's curve and the scenario resolved on its rows, as every measure needs.

    A ``pruned`` curve is made for one `Goal`: the best point by ``criterion``, or else Partial
    VOROS.
    """
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads)
    in_kernel = kernel_scenario(scenario)
    curve = rows.lazy_curve(y_score, goal=(in_kernel, criterion) if pruned else None)
    return curve, in_kernel.resolve(curve.totals)


def check_weight(totals: _kernel.Totals, rows: int) -> None:
    """Raise if the rows weigh nothing, or a class's weight is out of the kernel's range."""
    if totals.has_usable_weight:
        return
    if not (totals.negatives or totals.positives):
        raise ValueError(f"All {rows} rows have weight zero. Give some a positive weight.")
    least, greatest = _kernel.TOTAL_WEIGHTS
    raise ValueError(
        Message(
            "Each class's `sample_weight` must sum to between {least:g} and {greatest:g}. "
            "Rescale the weights.",
            least=least,
            greatest=greatest,
        )
    )
