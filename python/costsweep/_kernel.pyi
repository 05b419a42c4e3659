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
TOTAL_WEIGHTS: tuple[float, float]  # the least and the greatest that a class may have

class BadValue(ValueError): ...

def use_vector_code(wanted: bool) -> bool: ...

# Rows

@final
class Labels:
    def __init__(self, values: _Array, positive: float = 1, negative: float = 0) -> None: ...
    @property
    def values(self) -> _Array: ...
    @property
    def positive(self) -> float: ...
    @property
    def negative(self) -> float: ...

def first_other(values: _Array, value: float) -> int | None: ...
def next_lower(scores: _Array, threshold: float) -> float:
    """The greatest score below the threshold, or ``-inf``."""

def number_values(values: _Array) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row of each distinct pattern of bits, and each row's index into those."""

@final
class Targets:
    def __init__(
        self, labels: Labels, weights: _Array | None = None, costs: dict[str, _Array] | None = None
    ) -> None: ...
    def count(self, decisions: Labels, threads: int) -> ConfusionCounts: ...
    def error_costs(self) -> _Floats:
        """What a mistake on each row adds to its cost, before its weight."""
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
    def is_constant(self) -> bool: ...  # within each class

@final
class ConfusionCounts:
    @property
    def totals(self) -> Totals: ...
    @property
    def flagged(self) -> Point: ...

@final
class Partition:
    @staticmethod
    def by_score_range(targets: Targets, scores: _Array, cuts: list[float]) -> Partition:
        """Buckets for the negatives and the positives above the first cut, at it, and so on."""
    @staticmethod
    def by_group(group_of_row: _Array, groups: int) -> Partition: ...
    def __len__(self) -> int: ...
    @property
    def sizes(self) -> _Floats: ...
    def split(self, values: _Array, buckets: Sequence[int] | None = None) -> list[_Array]: ...
    def totals(self, targets: Targets) -> BucketTotals: ...

@final
class BucketTotals:
    @property
    def weight(self) -> _Floats: ...
    @property
    def error_cost(self) -> _Floats: ...
    @property
    def refunds(self) -> _Floats:
        """What the negative error costs come to, as a positive sum."""

@final
class RowOrder:
    def __init__(self, targets: Targets, scores: _Array, threads: int) -> None: ...
    def placements(self) -> NDArray[np.int64]:
        """Twice the other class's rows that each row is rightly ordered with. A tie counts once."""

@final
class AlertRule:
    """A rule on these rows. Periods and episodes count from 0, and ``alerts`` is by period."""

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
class ScoredRows:
    """One model's scores, and the alerts that they give under a rule, or else the plain one."""

    def __init__(
        self, targets: Targets, scores: _Array, rule: AlertRule | None, threads: int
    ) -> None: ...
    def totals(self) -> Totals: ...
    def curve(self) -> ConfusionCurve: ...
    def order(self) -> RowOrder: ...  # of the rule's increments, if there is one
    def without_rule(self) -> ScoredRows: ...
    def curve_at(self, thresholds: Sequence[float]) -> ConfusionCurve: ...
    def frozen_at(self, threshold: float) -> ScoredRows:
        """The same alerts at this threshold, which becomes 1. Every other score becomes 0."""
    def alerts_at(self, threshold: float) -> NDArray[np.bool_]: ...
    def served_at(self, threshold: float) -> NDArray[np.float64]: ...  # of each row's weight
    def next_lower(self, threshold: float) -> float: ...
    def over_budget(self, threshold: float) -> NDArray[np.bool_]: ...  # by period
    def episode_outcomes(self, threshold: float) -> NDArray[np.int64]:
        """For each: its alerts, those on positive rows, and the rows of its catch, of its last
        positive, and at its two ends. A row is -1 if there is none."""
    def periods(self) -> NDArray[np.int64]: ...  # in which these rows have any weight
    def cost_ranges(self) -> dict[str, tuple[float, float, bool]] | None:
        """Under per-row costs, each outcome's least and greatest, and whether it is a column."""

@final
class ScoreSums:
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
    def __init__(
        self, least_scores: Sequence[float], risks: Sequence[float], joined: bool
    ) -> None: ...
    def risks(self, scores: _Array) -> _Floats: ...
    def savings(self, scores: _Array, costs: dict[str, _Array]) -> _Floats: ...

# Counts

@final
class Point:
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
        """The per-row costs of the negatives and of the positives: base, error and absolute."""

@final
class Table:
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
    def at(self, thresholds: _Floats) -> Table: ...  # which must fall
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
    COST = 0
    WEIGHTED_ACCURACY = 1
    ACCURACY = 2
    YOUDEN = 3
    TOPLEFT = 4
    RECALL = 5

class Alerting(enum.Enum):
    PLAIN = 0
    WHOLE_ALERTS = 1
    SHARED_ALERTS = 2

class RatioForm(enum.Enum):
    FP_TO_FN = 0
    FN_TO_FP = 1
    WEIGHT = 2
    T = 3

@final
class FixedCosts:
    def __init__(self, tp: float, fp: float, fn: float, tn: float) -> None: ...

@final
class CostRange:
    def __init__(
        self, form: RatioForm, low: float, high: float, quantile_function: Any = None
    ) -> None: ...

@final
class Scenario:
    """Without ``costs``, the rows have their own."""

    def __init__(
        self,
        costs: FixedCosts | CostRange | None,
        limits: Mapping[str, Any],
        prevalence: float | None,
        alerting: Alerting,
        prevalence_ends: tuple[float, float] | None,
    ) -> None: ...
    def where_mistakes_may_pay(self) -> Scenario:
        """With per-row costs whose class means may have any sign."""
    def resolve(
        self, totals: Totals, stated_size: float | None = None, stated_odds: float | None = None
    ) -> ResolvedScenario: ...

@final
class ResolvedScenario:
    """Its weights and costs are scaled."""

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
    def capacity(self) -> float: ...  # the most alerts that the rule can raise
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
    def base_cost(self) -> float: ...  # the total with every row right
    @property
    def error_cost(self) -> float: ...  # what getting every row wrong would add
    @property
    def t(self) -> float: ...
    @property
    def distribution(self) -> CostDistribution: ...
    @property
    def region_area(self) -> float: ...
    @property
    def at_ends(self) -> list[ResolvedScenario]: ...  # of a range of prevalence, or else itself
    @property
    def at_middle(self) -> ResolvedScenario | None: ...  # of a range of prevalence
    def with_limits(self, limits: Mapping[str, float]) -> ResolvedScenario: ...
    def without_rule(self, totals: Totals) -> ResolvedScenario: ...
    def for_resample(self, totals: Totals) -> ResolvedScenario | None: ...
    def point_members(self, point: Point) -> dict[str, Any]: ...
    def cost_column(self, table: Table, threads: int) -> _Floats: ...
    def weighted_accuracy_column(self, table: Table, threads: int) -> _Floats: ...
    def feasible_column(self, table: Table, threads: int) -> NDArray[np.bool_]: ...

def labels_with_gaps(labels: _Array) -> _Array | None:
    """0, 1 or 2 for each float64 that is 0, 1 or NaN. None if there is any other."""

def tally_groups(
    labels: _Array,
    flagged: _Array,
    audited: _Array | None,
    groups: _Array | None,
    count: int,
    costs: dict[str, _Array],
) -> tuple[NDArray[np.int64], _Floats]:
    """From bytes: each group's nine counts, and the least and most that its alerts saved."""

def bound_misses(counts: NDArray[np.int64], limits: Mapping[str, float], tail: float) -> _Floats:
    """Nine counts for each group give seven members for each. ``audit.hpp`` names them."""

# Curves

@final
class ConfusionCurve:
    @staticmethod
    def from_scores(
        targets: Targets, scores: _Array, threads: int, above: Point | None = None
    ) -> ConfusionCurve:
        """``above`` is what is flagged of other rows, which all have higher scores."""
    @staticmethod
    def from_mixed_cells(targets: Targets, scores: _Array, threads: int) -> ConfusionCurve:
        """If positives are rare, its queries need only the rows near them to be sorted."""
    @staticmethod
    def from_index(
        targets: Targets,
        scores: _Array,
        threads: int,
        scenario: Scenario,
        criterion: Criterion | None,
    ) -> ConfusionCurve:
        """It expects to be asked the best point by a criterion, or else Partial VOROS."""
    @staticmethod
    def from_counts(
        table: Table, totals: Totals, threads: int = 1, without_rule: ConfusionCurve | None = None
    ) -> ConfusionCurve:
        """Given the rows' plain curve, the table is under a rule, and its TP or FP may fall."""
    @staticmethod
    def merge(parts: Sequence[PartialSummary], totals: Totals, pruned: bool) -> ConfusionCurve:
        """It has only some thresholds, which are enough for the parts' evaluation."""
    def with_hull_tree(self, scenario: ResolvedScenario) -> ConfusionCurve:
        """The same curve, which answers quickly under these costs and any limits."""
    def with_confidence(self, scenario: ResolvedScenario, tail: float) -> ConfusionCurve:
        """Its feasible thresholds meet the limits on the population, but for a chance of `tail`."""
    def with_robust_confidence(
        self,
        scenario: ResolvedScenario,
        tail: float,
        model: ScoredRows,
        clusters: _Array | None,
    ) -> ConfusionCurve:
        """The same, for rows that come in clusters or carry sampling weights."""
    @property
    def totals(self) -> Totals: ...
    def without_rule(self) -> ConfusionCurve | None:
        """Under a rule, the rows' plain curve, which alone has the areas and the whole hull."""
    def contenders(self, spread: int, most: int) -> Table:
        """The points that could be the cheapest, and some to draw. It stops beyond ``most``."""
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
        within_costs: bool = False,  # only those of its vertices that the scenario's costs can pick
    ) -> CurveAnswer: ...
    def best_point(self, scenario: ResolvedScenario, criterion: Criterion) -> Point | None: ...
    def evaluation_members(self, scenario: ResolvedScenario) -> dict[str, Any]: ...
    def partial_summary(self, scenarios: Sequence[ResolvedScenario]) -> PartialSummary: ...
    def work_for(self, scenario: ResolvedScenario, criterion: Criterion | None) -> tuple[int, bool]:
        """How many thresholds a goal's query looks at, and whether it reads the rows again."""

@final
class CurveAnswer:
    """Only the parts that were asked for have meaning. The hulls are scaled."""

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
class PartialSummary: ...

def steps_that_matter(
    edges: Table,
    fp_refunds: _Floats | None,
    fn_refunds: _Floats | None,
    scenario: ResolvedScenario,
    criterion: Criterion | None,
) -> list[int]:
    """Those that could hold the best point by a criterion, or else change Partial VOROS."""

# Geometry. A slope is that of an iso-cost line, t / (1 - t).

@final
class CostCurve:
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
    """Rows of (least ``fp_to_fn``, greatest, threshold) that cover these ratios, rising."""

@final
class CostDistribution:
    def __init__(self, costs: CostRange, odds: float, stated_odds: float) -> None: ...
    @property
    def support(self) -> tuple[float, float]: ...
    def t_at(self, quantiles: _Floats) -> _Floats: ...
    def probability(self, low: float, high: float) -> float: ...
    def partial_mean_cost(
        self, low: float, high: float, *, fpr: float, fnr: float, odds: float
    ) -> float:
        """What these ratios add to a point's mean normalized cost, where N / P is ``odds``."""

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
    COST = 0
    NORMALIZED_COST = 1
    PRECISION = 2
    RECALL = 3
    ALERT_RATE = 4

@final
class Measure:
    """One number of a curve, or NaN. The kernel's loops over groups and resamples take these."""

    @staticmethod
    def of(metric: Metric) -> Measure: ...
    @staticmethod
    def at(threshold: float, member: PointMember) -> Measure: ...
    @staticmethod
    def breaks(threshold: float, limit: int) -> Measure:
        """1 if the threshold breaks the limit with this place in `LIMITS`, else 0."""
    @staticmethod
    def calling(function: Callable[[ConfusionCurve, ResolvedScenario], float]) -> Measure:
        """The function is given the curve without any rule, and must not keep it."""
    @property
    def can_prune(self) -> bool: ...  # it asks for the best point by `criterion`, or Partial VOROS
    @property
    def criterion(self) -> Criterion | None: ...
    def value(self, curve: ConfusionCurve, scenario: ResolvedScenario) -> float: ...

@final
class Standings:
    """Models on the same rows, in the order in which they were added."""

    def __init__(self, scenario: ResolvedScenario) -> None: ...
    @staticmethod
    def columns(parts: Sequence[Standings | None], models: int) -> dict[str, _Floats]:
        """Arrays of shape (parts, models). A model with no best point has NaN for its members."""
    def add(self, value: float, curve: ConfusionCurve, model: ScoredRows) -> None: ...
    @property
    def scenario(self) -> ResolvedScenario: ...
    def best_members(self) -> list[dict[str, Any] | None]: ...
    def hulls(self) -> list[Table]: ...
    def cheapest(self) -> list[tuple[float, float, list[int]]]:
        """Rows of (least ``fp_to_fn``, greatest, the models whose hulls are cheapest there)."""

@final
class GroupedRows:
    def __init__(self, groups: Partition, models: Sequence[ScoredRows]) -> None: ...
    def model_in(self, group: int, model: int) -> ScoredRows: ...
    def compare(
        self, first: int, count: int, scenario: Scenario, measure: Measure
    ) -> list[Standings | None]:
        """None for a group that weighs nothing, or that the scenario cannot apply to."""

# The bootstrap

@final
class SamplingUnits:
    def __init__(
        self, model: ScoredRows, order: RowOrder, clusters: _Array | None = None
    ) -> None: ...
    @property
    def rows(self) -> int: ...
    @property
    def draws(self) -> int: ...
    @property
    def have_copies(self) -> bool: ...  # whether the weights count rows
    def of_row(self, row: int) -> int: ...
    def count_flagged(self, decisions: Labels) -> int: ...
    def count_positive(self, model: ScoredRows) -> int: ...

class Thresholds(enum.Enum):
    ALL = 0
    CORNERS = 1
    GAINS = 2

@final
class ResampledCurves:
    def __init__(
        self,
        model: ScoredRows,
        order: RowOrder,
        units: SamplingUnits,
        kept: Thresholds = ...,
    ) -> None: ...

@final
class CostSpread:
    def __init__(
        self, model: ScoredRows, threshold: float, units: SamplingUnits, scenario: ResolvedScenario
    ) -> None: ...

@final
class ResampledModel:
    """Its numbers are the measures, and then each spread's standard error over the rows' own."""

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
    QUICKEST = 0
    BY_ROWS = 1
    BY_CELLS = 2
    WRONG_GUESS = 3

@final
class Resampler:
    def __init__(
        self, units: SamplingUnits, models: Sequence[ResampledModel], way: DrawMethod = ...
    ) -> None: ...
    def measure(self, seeds: NDArray[np.uint64]) -> _Floats:
        """A row for each resample, with every model's numbers."""
    def draws(self, seed: int) -> NDArray[np.int64]:
        """How often each unit comes up."""
    def draws_every_row(self, seed: int) -> bool: ...
