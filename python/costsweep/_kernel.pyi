"""The compiled kernel. Counts are unscaled unless they are said to be scaled to a prevalence."""

import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, final, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Array: TypeAlias = NDArray[Any]
_Floats: TypeAlias = NDArray[np.float64]

# Quantities that agree to this relative amount count as equal.
TOLERANCE: float
LIMITS: dict[str, Limit]
TOTAL_WEIGHTS: tuple[float, float]  # the least and greatest total weight that a class may have

# Turns the text of an error into a message with parts. The engine sets it.
word_error: Callable[[str], str]

class BadValue(ValueError):
    """An invalid value in the input, which the caller must find and describe."""

def use_vector_code(wanted: bool) -> bool: ...

# Rows

@final
class Labels:
    """An array with two values, one for each class."""

    def __init__(self, values: _Array, positive: float = 1, negative: float = 0) -> None: ...
    @property
    def values(self) -> _Array: ...
    @property
    def positive(self) -> float: ...
    @property
    def negative(self) -> float: ...

def first_other(values: _Array, value: float) -> int | None: ...
def next_lower(scores: _Array, threshold: float) -> float:
    """Return the greatest score below the threshold, or ``-inf``."""

def number_values(values: _Array) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the first row of each distinct pattern of bits, and each row's index into those."""

@final
class Targets:
    """The inputs other than the scores: labels, weights and per-row costs."""

    def __init__(
        self, labels: Labels, weights: _Array | None = None, costs: dict[str, _Array] | None = None
    ) -> None: ...
    def count(self, decisions: Labels, threads: int) -> ConfusionCounts: ...
    def error_costs(self) -> _Floats:
        """Return what a mistake on each row adds to its cost, before its weight is applied."""
    def weights_are_counts(self) -> bool: ...
    def concentration(self, scenario: ResolvedScenario, share_of_rows: float) -> Concentration: ...

@final
class Concentration:
    """The costliest rows' share of all error costs, and their share above the class means."""

    @property
    def share(self) -> float: ...
    @property
    def excess_share(self) -> float: ...
    @property
    def is_constant(self) -> bool:
        """Whether the costs are the same throughout each class."""

@final
class ConfusionCounts:
    """The class totals, and the counts that some decisions flag."""

    @property
    def totals(self) -> Totals: ...
    @property
    def flagged(self) -> Point: ...

@final
class Partition:
    """A division of the rows into buckets, by range of scores or by group."""

    @staticmethod
    def by_score_range(targets: Targets, scores: _Array, cuts: list[float]) -> Partition:
        """Divide the rows by score and class, at falling cuts.

        The buckets hold the negatives and then the positives above the first cut, then those at it,
        then those between it and the second cut, and so on.
        """
    @staticmethod
    def by_group(group_of_row: _Array, groups: int) -> Partition: ...
    def __len__(self) -> int: ...
    @property
    def sizes(self) -> _Floats: ...
    def split(self, values: _Array, buckets: Sequence[int] | None = None) -> list[_Array]: ...
    def totals(self, targets: Targets) -> BucketTotals: ...

@final
class BucketTotals:
    """The sums over the rows of each bucket of a partition."""

    @property
    def weight(self) -> _Floats: ...
    @property
    def error_cost(self) -> _Floats: ...
    @property
    def refunds(self) -> _Floats:
        """The sum of each bucket's negative error costs, as a positive amount."""

@final
class RowOrder:
    """The order of the rows by score, which says which rows each threshold flags."""

    def __init__(self, targets: Targets, scores: _Array, threads: int) -> None: ...
    def placements(self) -> NDArray[np.int64]:
        """Return DeLong's placement of each row.

        A placement is twice the number of rows of the other class that the row is correctly ordered
        with. A tie counts once.
        """

@final
class AlertRule:
    """An alerting rule on one set of rows.

    Periods and episodes are numbered from 0, and ``alerts`` holds each period's budget.
    """

    def __init__(
        self,
        targets: Targets,
        times: _Array | None,
        periods: _Array | None,
        episodes: _Array | None,
        episode_count: int,
        alerts: _Floats,
        by_arrival: bool,
        snooze: float,
        prevalence: float | None,
        threads: int,
    ) -> None: ...
    def alerts_at(self, scores: _Array, threshold: float) -> NDArray[np.bool_]: ...
    @property
    def totals(self) -> Totals: ...

@final
class LiveAlerts:
    """The alerts that a policy in use has raised, which decide whether the next candidate is one.

    Periods and episodes are numbered from 0, and -1 stands for none.
    """

    def __init__(self, snooze: float) -> None: ...
    def request(self, period: int, places: float, episode: int, time: float) -> bool:
        """Return whether a candidate is an alert, and note it if so."""
    def request_each(
        self, periods: _Array, places: _Floats | None, episodes: _Array, times: _Array
    ) -> NDArray[np.bool_]:
        """Request for each candidate in turn. With no ``places``, note them all as alerts."""

@final
class ScoredRows:
    """One model's scores, and the alerts that they raise under an alerting rule, if any."""

    def __init__(
        self, targets: Targets, scores: _Array, rule: AlertRule | None, threads: int
    ) -> None: ...
    def totals(self) -> Totals: ...
    def curve(self) -> ConfusionCurve: ...
    def order(self) -> RowOrder:
        """Return the order of the rows or, under an alerting rule, of its increments."""
    def without_rule(self) -> ScoredRows: ...
    def curve_at(self, thresholds: Sequence[float]) -> ConfusionCurve: ...
    def frozen_at(self, threshold: float) -> ScoredRows:
        """Return rows whose scores are 1 where they reach the threshold, and 0 elsewhere.

        At a threshold of 1, they raise the alerts that these rows raise at ``threshold``.
        """
    def alerts_at(self, threshold: float) -> NDArray[np.bool_]: ...
    def served_at(self, threshold: float) -> NDArray[np.float64]:
        """Return how much of each row's weight the alerting rule serves at this threshold."""
    def next_lower(self, threshold: float) -> float: ...
    def over_budget(self, threshold: float) -> NDArray[np.bool_]:
        """Return, for each period, whether more rows asked for an alert than its budget has."""
    def episode_outcomes(self, threshold: float) -> NDArray[np.int64]:
        """Return seven numbers for each episode.

        They are its number of alerts, the number of those on positive rows, the row that caught it,
        its first and last positive rows, and its first and last rows. A row is -1 if there is none.
        """
    def usual_gap(self) -> float:
        """Return the median time from a row to the next of its episode, in the times' unit."""
    def periods(self) -> NDArray[np.int64]:
        """Return the periods in which these rows have any weight."""
    def cost_ranges(self) -> dict[str, tuple[float, float, bool]] | None:
        """Return each outcome's least and greatest cost, and whether that cost is a column.

        The result is None without per-row costs.
        """

@final
class ScoreSums:
    """The weighted sums and the range of the scores, over the rows of positive weight."""

    def __init__(self, targets: Targets, scores: _Array) -> None: ...
    @property
    def squared_error(self) -> float: ...
    @property
    def sum(self) -> float: ...
    @property
    def least(self) -> float: ...
    @property
    def greatest(self) -> float: ...

@final
class RiskSteps:
    """A map from scores to risks, in steps that may be joined by straight lines."""

    def __init__(
        self, least_scores: Sequence[float], risks: Sequence[float], joined: bool
    ) -> None: ...
    def risks(self, scores: _Array) -> _Floats: ...
    def risk(self, score: float) -> float: ...
    def saving(self, score: float, tp: float, fp: float, fn: float, tn: float) -> float: ...
    def savings(self, scores: _Array, costs: dict[str, _Array]) -> _Floats: ...

def ranked_scores(
    curve: ConfusionCurve, scenario: ResolvedScenario, ranks: _Floats, cuts: _Floats
) -> tuple[_Floats, _Floats, float]:
    """Return a few of a curve's scores, the middle rank of each, and the rows' total weight.

    ``ranked_scores`` in ``risks.hpp`` says which.
    """

# Counts

@final
class Point:
    """The counts that one threshold flags, with the error costs of the flagged rows."""

    def __init__(
        self,
        threshold: float,
        tp: float,
        fp: float,
        fn_cost_avoided: float,
        fp_cost_incurred: float,
    ) -> None: ...
    @property
    def threshold(self) -> float: ...
    @property
    def tp(self) -> float: ...
    @property
    def fp(self) -> float: ...
    @property
    def fn_cost_avoided(self) -> float: ...
    @property
    def fp_cost_incurred(self) -> float: ...

@final
class Totals:
    """Each class's total weight and its sums of per-row costs."""

    @staticmethod
    def merge(parts: Sequence[Totals], last: Point) -> Totals: ...
    @staticmethod
    def pooled(parts: Sequence[Totals]) -> Totals: ...
    @property
    def weighted(self) -> bool: ...
    @property
    def negatives(self) -> float: ...
    @property
    def positives(self) -> float: ...
    @property
    def has_usable_weight(self) -> bool: ...
    @property
    def cost_sums(self) -> dict[str, tuple[float, float]]:
        """The sums of per-row costs, as (negatives, positives), under base, error and absolute."""

@final
class Table:
    """A curve's points as arrays, by falling threshold."""

    def __init__(
        self,
        thresholds: _Floats,
        tp: _Array,
        fp: _Array,
        fn_cost_avoided: _Floats | None = None,
        fp_cost_incurred: _Floats | None = None,
    ) -> None: ...
    @property
    def thresholds(self) -> _Floats: ...
    @property
    def tp(self) -> _Array: ...
    @property
    def fp(self) -> _Array: ...
    @property
    def fn_cost_avoided(self) -> _Floats | None: ...
    @property
    def fp_cost_incurred(self) -> _Floats | None: ...
    def at(self, thresholds: _Floats) -> Table:
        """Return the table's counts at these thresholds, which must fall."""
    def __len__(self) -> int: ...

@type_check_only
class _Hull(Protocol):
    @property
    def thresholds(self) -> _Floats: ...
    @property
    def tp(self) -> _Array: ...
    @property
    def fp(self) -> _Array: ...

# Scenarios

@final
class Limit:
    """The description of one kind of limit, such as ``min_precision``."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def measure(self) -> str: ...
    @property
    def share_words(self) -> str: ...
    @property
    def is_minimum(self) -> bool: ...
    @property
    def is_count(self) -> bool: ...

class Criterion(enum.Enum):
    """The criterion that picks the best point."""

    COST = 0
    WEIGHTED_ACCURACY = 1
    ACCURACY = 2
    YOUDEN = 3
    TOPLEFT = 4
    RECALL = 5

class Alerting(enum.Enum):
    """Whether there is an alerting rule and, if so, whether a row can get a share of an alert."""

    PLAIN = 0
    WHOLE_ALERTS = 1
    SHARED_ALERTS = 2

class RatioForm(enum.Enum):
    """The ways to state the trade-off between false alarms and misses."""

    FP_TO_FN = 0
    FN_TO_FP = 1
    WEIGHT = 2
    T = 3

@final
class FixedCosts:
    def __init__(self, tp: float, fp: float, fn: float, tn: float) -> None: ...

@final
class CostRange:
    """A distribution over one form of the cost ratio, uniform without a quantile function."""

    def __init__(
        self, form: RatioForm, low: float, high: float, quantile_function: Any = None
    ) -> None: ...

@final
class Scenario:
    """Costs and limits as they are stated. If ``costs`` is None, each row has its own."""

    def __init__(
        self,
        costs: FixedCosts | CostRange | None,
        limits: Mapping[str, Any],
        prevalence: float | None,
        alerting: Alerting,
        prevalence_ends: tuple[float, float] | None,
    ) -> None: ...
    def where_mistakes_may_pay(self) -> Scenario:
        """Return the scenario with per-row costs whose class means may have any sign."""
    def resolve(
        self, totals: Totals, stated_size: float | None = None, stated_odds: float | None = None
    ) -> ResolvedScenario: ...

@final
class ResolvedScenario:
    """A scenario applied to one set of rows, with weights and costs scaled to its prevalence."""

    @property
    def stated(self) -> Scenario: ...
    @property
    def totals(self) -> Totals: ...
    @property
    def limits(self) -> dict[str, float]: ...
    @property
    def negatives(self) -> float: ...
    @property
    def positives(self) -> float: ...
    @property
    def size(self) -> float: ...
    @property
    def negative_scale(self) -> float: ...
    @property
    def positive_scale(self) -> float: ...
    @property
    def has_both_classes(self) -> bool: ...
    @property
    def capacity(self) -> float:
        """The most alerts that the alerting rule can raise."""
    @property
    def has_rule(self) -> bool: ...
    @property
    def has_currency(self) -> bool: ...
    @property
    def has_row_costs(self) -> bool: ...
    @property
    def mean_fp_cost(self) -> float: ...
    @property
    def mean_fn_cost(self) -> float: ...
    @property
    def base_cost(self) -> float:
        """The total cost if every row is classified correctly."""
    @property
    def error_cost(self) -> float:
        """What misclassifying every row would add to the total cost."""
    @property
    def t(self) -> float: ...
    @property
    def distribution(self) -> CostDistribution: ...
    @property
    def region_area(self) -> float: ...
    @property
    def at_ends(self) -> list[ResolvedScenario]:
        """The scenario at each end of its prevalence range, or only itself if it has none."""
    @property
    def at_middle(self) -> ResolvedScenario | None:
        """The scenario at the middle of its prevalence range, or None if it has none."""
    def with_limits(self, limits: Mapping[str, float]) -> ResolvedScenario: ...
    def without_rule(self, totals: Totals) -> ResolvedScenario: ...
    def for_resample(self, totals: Totals) -> ResolvedScenario | None: ...
    def point_members(self, point: Point) -> dict[str, Any]: ...
    def cost_column(self, table: Table, threads: int) -> _Floats: ...
    def weighted_accuracy_column(self, table: Table, threads: int) -> _Floats: ...
    def feasible_column(self, table: Table, threads: int) -> NDArray[np.bool_]: ...

def labels_with_gaps(labels: _Array) -> _Array | None:
    """Return 0, 1 or 2 for each float64 that is 0, 1 or NaN, or None if there is any other."""

def tally_groups(
    labels: _Array,
    flagged: _Array,
    audited: _Array | None,
    groups: _Array | None,
    count: int,
    costs: dict[str, _Array],
) -> tuple[NDArray[np.int64], _Floats]:
    """Return each group's nine counts, and the least and the most that its alerts saved.

    ``labels``, ``flagged`` and ``audited`` are arrays of bytes. ``PartlyLabelled`` in ``audit.hpp``
    gives the order of the counts.
    """

def bound_misses(counts: NDArray[np.int64], limits: Mapping[str, float], tail: float) -> _Floats:
    """Return seven numbers that bound each group's misses, given its nine counts.

    ``MissBounds`` in ``audit.hpp`` names the seven.
    """

# Curves

@final
class ConfusionCurve:
    """One model's confusion counts at every threshold, with the class totals."""

    @staticmethod
    def from_scores(
        targets: Targets, scores: _Array, threads: int, above: Point | None = None
    ) -> ConfusionCurve:
        """Sort the rows into a curve.

        Its counts start from ``above``, the counts of any other rows, which must all have higher
        scores.
        """
    @staticmethod
    def lazily(
        targets: Targets,
        scores: _Array,
        threads: int,
        goal: tuple[Scenario, Criterion | None] | None,
        fewest_to_prune: int,
    ) -> ConfusionCurve:
        """Return a curve that sorts only the rows that a query or two need.

        From ``fewest_to_prune`` rows on, it is prepared for the goal: the best point by a criterion
        or, if that is None, Partial VOROS.
        """
    @staticmethod
    def from_counts(
        table: Table, totals: Totals, threads: int = 1, without_rule: ConfusionCurve | None = None
    ) -> ConfusionCurve:
        """Return the curve of a table of counts.

        If the rows' plain curve is given as ``without_rule``, the table is under an alerting rule,
        and its TP or FP may fall.
        """
    @staticmethod
    def merge(parts: Sequence[PartialSummary], totals: Totals, pruned: bool) -> ConfusionCurve:
        """Join the parts into a curve with only the thresholds that their evaluation needs."""
    def with_hull_tree(self, scenario: ResolvedScenario) -> ConfusionCurve:
        """Return a curve that answers quickly under this scenario's costs and any limits."""
    def with_confidence(self, scenario: ResolvedScenario, tail: float) -> ConfusionCurve:
        """Return a curve whose feasible thresholds meet the limits on the population.

        Each confidence bound is wrong with a probability of ``tail``.
        """
    def with_robust_confidence(
        self,
        scenario: ResolvedScenario,
        tail: float,
        model: ScoredRows,
        clusters: _Array | None,
    ) -> ConfusionCurve:
        """Apply ``with_confidence`` to rows that come in clusters or carry sampling weights."""
    @property
    def totals(self) -> Totals: ...
    def without_rule(self) -> ConfusionCurve | None:
        """Return the rows' plain curve if this one is under an alerting rule, or else None.

        Only the plain curve has the areas and the whole hull.
        """
    def contenders(self, spread: int, most: int) -> Table:
        """Return the points that could be the cheapest, and about ``spread`` others to draw.

        The search stops early once it has more than ``most``.
        """
    def table(self) -> Table: ...
    def at(self, threshold: float) -> Point: ...
    def query(
        self,
        scenario: ResolvedScenario,
        *,
        areas: bool = False,
        partial_area: bool = False,
        hull: bool = False,
        feasible_hull: bool = False,
        within_costs: bool = False,  # keep only the feasible vertices that these costs can pick
    ) -> CurveAnswer: ...
    def best_point(self, scenario: ResolvedScenario, criterion: Criterion) -> Point | None: ...
    def evaluation_members(self, scenario: ResolvedScenario) -> dict[str, Any]: ...
    def partial_summary(self, scenarios: Sequence[ResolvedScenario]) -> PartialSummary: ...
    def work_for(self, scenario: ResolvedScenario, criterion: Criterion | None) -> tuple[int, bool]:
        """Return how many thresholds a query looks at, and whether it reads the rows again.

        The query is for the best point by ``criterion`` or, if that is None, for Partial VOROS.
        """

@final
class CurveAnswer:
    """The answer to a query, with its hulls scaled to the prevalence.

    Only the members that the query asked for are meaningful.
    """

    @property
    def auc(self) -> float: ...
    @property
    def average_precision(self) -> float: ...
    @property
    def partial_auc(self) -> float: ...
    @property
    def hull(self) -> Table: ...
    @property
    def feasible_hull(self) -> Table: ...

@final
class PartialSummary:
    """What one range of scores contributes to the answer for a whole curve."""

def steps_that_matter(
    edges: Table,
    fp_refunds: _Floats | None,
    fn_refunds: _Floats | None,
    scenario: ResolvedScenario,
    criterion: Criterion | None,
) -> list[int]:
    """Return the steps between edges that could hold the best point by ``criterion``.

    If ``criterion`` is None, return those that could change Partial VOROS.
    """

# Geometry. A slope is that of an iso-cost line, t / (1 - t).

@final
class CostCurve:
    """A hull's least cost as the costs vary, and the area of a region that it beats."""

    def __init__(
        self, hull: _Hull, negatives: float, positives: float, region: _Floats | None = None
    ) -> None: ...
    @property
    def region_area(self) -> float: ...
    def cheapest_vertex(self, slope: float) -> int: ...
    def least_cost(self, slope: ArrayLike) -> Any: ...
    def lesser_area(self, slope: ArrayLike) -> Any: ...
    def lesser_region(self, slope: float) -> _Floats: ...

def cheapest_thresholds(hull: _Hull, low: float, high: float) -> list[tuple[float, float, float]]:
    """Return rows of (least ``fp_to_fn``, greatest, threshold) that cover these ratios, rising."""

@final
class CostDistribution:
    """The distribution of the iso-cost slope on rows whose N / P is ``odds``."""

    def __init__(self, costs: CostRange, odds: float, stated_odds: float) -> None: ...
    @property
    def support(self) -> tuple[float, float]: ...
    def t_at(self, quantiles: _Floats) -> _Floats: ...
    def probability(self, low: float, high: float) -> float: ...
    def partial_mean_cost(
        self, low: float, high: float, *, fpr: float, fnr: float, odds: float
    ) -> float:
        """Return what these ratios add to a point's mean normalized cost. ``odds`` is N / P."""

# Measures and comparisons

class Metric(enum.Enum):
    PARTIAL_VOROS = 0
    VOROS = 1
    PARTIAL_AUC = 2
    AUC = 3
    AVERAGE_PRECISION = 4
    BEST_COST = 5
    BEST_WEIGHTED_ACCURACY = 6
    BEST_RECALL = 7

class PointMember(enum.Enum):
    """The members of an operating point that get intervals."""

    COST = 0
    NORMALIZED_COST = 1
    PRECISION = 2
    RECALL = 3
    ALERT_RATE = 4

@final
class Measure:
    """A function from a curve to one number, or NaN, for loops over groups and resamples."""

    @staticmethod
    def of(metric: Metric) -> Measure: ...
    @staticmethod
    def at(threshold: float, member: PointMember) -> Measure: ...
    @staticmethod
    def breaks(threshold: float, limit: int) -> Measure:
        """Return a measure that is 1 if the threshold breaks a limit, and otherwise 0.

        ``limit`` is the limit's index in ``LIMITS``.
        """
    @staticmethod
    def calling(function: Callable[[ConfusionCurve, ResolvedScenario], float]) -> Measure:
        """Return a measure that calls a Python function.

        The function is given the curve without any alerting rule, and must not keep it.
        """
    @property
    def can_prune(self) -> bool:
        """Whether the measure needs only the best point by ``criterion``, or Partial VOROS."""
    @property
    def criterion(self) -> Criterion | None: ...
    def value(self, curve: ConfusionCurve, scenario: ResolvedScenario) -> float: ...

def value_of_scores(
    targets: Targets,
    scores: _Array,
    measure: Measure,
    scenario: ResolvedScenario,
    threads: int,
    fewest_to_prune: int,
) -> float:
    """Return a measure of the curve that ``ConfusionCurve.lazily`` would make for it."""

@final
class DealtRows:
    """Rows that were dealt into folds, with what all the models on them share."""

    def __init__(self, folds: Folds, model: ScoredRows, scenario: ResolvedScenario) -> None: ...
    @property
    def training(self) -> list[ResolvedScenario | None]:
        """The scenario on each fold's other folds, or None if it cannot apply to them."""

@final
class HeldOutPath:
    """The folds' pooled point as the costs vary. Point i holds from slope i to slope i + 1."""

    @property
    def slopes(self) -> _Floats: ...
    @property
    def tp(self) -> _Floats: ...
    @property
    def fp(self) -> _Floats: ...
    @property
    def folds_without_choice(self) -> int:
        """How many folds' others have no feasible threshold. All their rows count as wrong."""
    @property
    def breaks_limit(self) -> bool: ...
    def volume(self, pooled: ResolvedScenario) -> float:
        """Return the mean share of the feasible region that costs at least as much as the point."""

@final
class OtherFolds:
    """One model's curves on several folds, each of which takes its thresholds from the others.

    Each of the ``scenarios`` is resolved on one fold's others, and ``pooled`` on all the folds.
    """

    @staticmethod
    def given(curves: Sequence[ConfusionCurve]) -> OtherFolds: ...
    @staticmethod
    def dealt(rows: DealtRows, model: ScoredRows) -> OtherFolds: ...
    def outcomes(
        self, scenarios: Sequence[ResolvedScenario], criterion: Criterion
    ) -> list[Point | None]:
        """Return each fold's point at the best feasible threshold of the others, if any."""
    def path(
        self,
        scenarios: Sequence[ResolvedScenario],
        pooled: ResolvedScenario,
        slopes: tuple[float, float],
    ) -> HeldOutPath:
        """Pool the folds' points at the others' cheapest feasible thresholds, over some slopes."""
    def raised_to_limits(self, thresholds: Sequence[float], pooled: ResolvedScenario) -> Point:
        """Pool the folds' points, with the lowest thresholds raised until the limits hold."""

@final
class Standings:
    """The results of several models on the same rows, in the order in which they were added."""

    def __init__(self, scenario: ResolvedScenario) -> None: ...
    @staticmethod
    def columns(parts: Sequence[Standings | None], models: int) -> dict[str, _Floats]:
        """Return the results as named arrays of shape (parts, models).

        A model with no best point has NaN for that point's members.
        """
    def add(self, value: float, curve: ConfusionCurve, model: ScoredRows) -> None: ...
    @property
    def scenario(self) -> ResolvedScenario: ...
    def best_members(self) -> list[dict[str, Any] | None]: ...
    def hulls(self) -> list[Table]: ...
    def cheapest(self) -> list[tuple[float, float, list[int]]]:
        """Return rows of (least ``fp_to_fn``, greatest, the models that are cheapest there)."""

@final
class GroupedRows:
    """A copy of several models' rows, arranged by group."""

    def __init__(self, groups: Partition, models: Sequence[ScoredRows]) -> None: ...
    def model_in(self, group: int, model: int) -> ScoredRows: ...
    def compare(
        self, first: int, count: int, scenario: Scenario, measure: Measure
    ) -> list[Standings | None]:
        """Compare the models in ``count`` groups, from ``first`` on.

        The result is None for a group with no usable weight, or to which the scenario cannot apply.
        """

def widest_gaps(errors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return each resample's greatest error in the gap between two models, in standard deviations.

    ``errors`` has a row for each model, with its centred values on a scale of about 1.
    """

# The forecast

FOLDS_A_DEAL: int

@final
class Folds:
    """Rows dealt at random into folds, ``deals`` times over.

    There are none if a class is in too few rows or clusters to give each fold one.
    """

    def __init__(
        self, targets: Targets, clusters: _Array | None, deals: int, seed: int
    ) -> None: ...
    def __len__(self) -> int: ...
    def held_counts(self, fold: int) -> _Floats:
        """Return 1 for each row in the fold, or its number of copies there if rows are divided."""

@final
class TrainingCurves:
    """One model's curve on the training rows of any fold: those in the deal's other folds."""

    def curve(self, fold: int) -> ConfusionCurve: ...

@final
class Rival:
    """What one model achieves by one measure on each fold's training rows."""

@final
class CrossFit:
    """The choice of a model and a threshold, made again on each fold's training rows.

    Sums have a row for each class, with the five columns of ``ClassSum`` in ``outcome_sums.hpp``.
    Products are of those ten sums, within each row or cluster.
    """

    def __init__(
        self,
        folds: Folds,
        model: ScoredRows,
        scenario: ResolvedScenario,
        tail: float | None,
        fewest_to_prune: int,
    ) -> None: ...
    @property
    def usable_folds(self) -> list[int]:
        """The folds to whose training rows the scenario applies."""
    @property
    def cost_scale(self) -> float: ...
    @property
    def greatest(self) -> _Floats:
        """Each class's greatest weight and error cost in one row, laid out as sums are."""
    def training_curves(self, model: ScoredRows) -> TrainingCurves: ...
    def as_rival(self, model: ScoredRows, measure: Measure) -> Rival | None: ...
    def measure(
        self, model: ScoredRows, folds: Sequence[int], measure: Measure, rival: Rival | None
    ) -> _Floats:
        """Return the measure on each fold's training rows.

        It is NaN where no threshold is feasible, and may be where the rival does better.
        """
    def choose(
        self, model: ScoredRows, folds: Sequence[int], criterion: Criterion
    ) -> list[tuple[int, float, _Floats, _Floats, _Floats]]:
        """Return a tuple for each fold whose training rows have a feasible threshold.

        It holds the fold, their best threshold, their sums there, and the fold's sums and products.
        """
    def moments(self, model: ScoredRows, point: Point) -> tuple[_Floats, _Floats]:
        """Return the sums and products of all the rows, at one of the model's points."""

# The bootstrap

@final
class SamplingUnits:
    """What a bootstrap draws: rows, clusters of rows, or the rows that weights stand for."""

    def __init__(
        self, model: ScoredRows, order: RowOrder, clusters: _Array | None = None
    ) -> None: ...
    @property
    def rows(self) -> int: ...
    @property
    def draws(self) -> int: ...
    @property
    def have_copies(self) -> bool:
        """Whether the weights are counts of rows."""
    def of_row(self, row: int) -> int: ...
    def count_flagged(self, decisions: Labels) -> int: ...
    def count_positive(self, model: ScoredRows) -> int: ...
    def class_shares(self, model: ScoredRows, totals: Totals) -> list[tuple[float, ...]]:
        """Return six numbers for the negatives, and six for the positives.

        ``ClassShares`` in ``cost_spread.hpp`` names the six.
        """

class Thresholds(enum.Enum):
    """Which thresholds the curves of resamples keep.

    ``CORNERS`` drops those inside a run of negatives, on which no metric depends. ``GAINS`` keeps
    those that flag another positive, which suffice for the best point and Partial VOROS.
    """

    ALL = 0
    CORNERS = 1
    GAINS = 2

@final
class ResampledCurves:
    """One model's curve in any resample of its rows."""

    def __init__(
        self,
        model: ScoredRows,
        order: RowOrder,
        units: SamplingUnits,
        kept: Thresholds = ...,
    ) -> None: ...

@final
class CostSpread:
    """The standard error of a threshold's total cost in any resample, for studentized intervals."""

    def __init__(
        self, model: ScoredRows, threshold: float, units: SamplingUnits, scenario: ResolvedScenario
    ) -> None: ...

@final
class ResampledModel:
    """One model's curves, and what to measure on each of its resamples.

    A resample yields the measures, and then each spread's standard error divided by that in the
    original rows.
    """

    def __init__(
        self,
        curves: ResampledCurves,
        scenario: ResolvedScenario,
        measures: Sequence[Measure],
        spreads: Sequence[CostSpread],
    ) -> None: ...
    @property
    def measures(self) -> int: ...
    @property
    def spreads(self) -> int: ...

class DrawMethod(enum.Enum):
    """How resamples are drawn. Tests force each method.

    ``WRONG_GUESS`` keeps too few thresholds for any answer.
    """

    QUICKEST = 0
    BY_ROWS = 1
    BY_CELLS = 2
    WRONG_GUESS = 3

@final
class Resampler:
    """The measures of several models on the same resamples."""

    def __init__(
        self, units: SamplingUnits, models: Sequence[ResampledModel], way: DrawMethod = ...
    ) -> None: ...
    def measure(self, seeds: NDArray[np.uint64]) -> _Floats:
        """Return a row for each resample, with every model's numbers."""
    def draws(self, seed: int) -> NDArray[np.int64]:
        """Return how often each unit comes up in the resample with this seed."""
    def draws_every_row(self, seed: int) -> bool:
        """Return whether the resample with this seed needs a curve at every threshold."""
