"""What a metric could be in the population, beyond what quantiles of resamples show.

Bounds hold on any population that the rows might have come from. A resample is such a population,
so its quantiles need no bounds, but the ends of a widened interval do.

A metric jumps where many rows share a score that only just meets or breaks a limit. Resamples then
fall into two heaps, one on each side of the limit, and the population's value is in one of them.
Quantiles of the two together would cut too deep into the smaller heap.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from costsweep._core.engine import (
    LIMITS,
    ConfusionCurve,
    Measure,
    ResolvedScenario,
    Rows,
    SamplingUnits,
    ScoredRows,
    Totals,
)
from costsweep._core.errors import muted
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.metrics import METRICS, Metric

Bounds = tuple[float, float]

_NEAR_LIMIT = 4  # standard errors from a limit, beyond which resamples do not cross it
_MOST_JUMPS = 4
_NUDGE = 1e-8  # the relative step across a limit, well above the limits' tolerance


def metric_bounds(name: str, rows: ScoredRows, scenario: ResolvedScenario) -> Bounds:
    """Return the least and the greatest value that a metric could have in the population."""
    if name != "best_cost":
        return _least_share(name, scenario), 1.0
    costs = outcome_costs(rows, scenario)
    lines = [
        (costs["fp"][1], costs["tp"][1]) if flag else (costs["tn"][1], costs["fn"][1])
        for flag in always_feasible(scenario)
    ]
    lines = [line for line in lines if math.inf not in line]
    prevalences = _prevalences(scenario)
    if len(lines) == len(prevalences) == 2:  # the lesser of two lines may peak where they cross
        at_0, at_1 = (a - b for a, b in zip(*lines, strict=True))
        prevalences += [at_0 / (at_0 - at_1)] if at_0 * at_1 < 0 else []
    greatest = max(
        min((_mean_cost(*line, p) for line in lines), default=math.inf) for p in prevalences
    )
    return cost_bounds(rows, scenario)[0], greatest


def cost_bounds(rows: ScoredRows, scenario: ResolvedScenario) -> Bounds:
    """Return the least and the greatest mean cost that any decisions could have."""
    costs = outcome_costs(rows, scenario)
    negative, positive = costs["tn"] + costs["fp"], costs["tp"] + costs["fn"]
    prevalences = _prevalences(scenario)
    return (
        min(_mean_cost(min(negative), min(positive), p) for p in prevalences),
        max(_mean_cost(max(negative), max(positive), p) for p in prevalences),
    )


def always_feasible(scenario: ResolvedScenario) -> list[bool]:
    """List which of flagging nobody (False) and everybody (True) meet the limits on any rows."""
    limits = limits_in_force(scenario).keys()
    everybody = limits <= {"min_recall"} and not scenario.has_rule
    return [False] * ("min_recall" not in limits) + [True] * everybody


class _Jump(NamedTuple):
    """A threshold and a limit, where the metric changes abruptly if the one breaks the other."""

    threshold: float
    limit: str
    size: float  # how far the metric moves


class Jumps:
    """The places where one model's metric jumps, found on the curve of the rows themselves."""

    def __init__(
        self,
        metric: Metric,
        estimate: float,
        curve: ConfusionCurve,
        scenario: ResolvedScenario,
        units: SamplingUnits,
    ) -> None:
        self._jumps: list[_Jump] = []
        self._estimate = estimate
        # There is also a jump, on any scores, where the last feasible threshold is lost.
        self._if_infeasible = None
        if metric.obeys_limits and not always_feasible(scenario):
            self._if_infeasible = 0 if metric.greater_is_better else math.inf
        if metric.obeys_limits and scenario.has_both_classes and limits_in_force(scenario):
            candidates = (
                _Jump(threshold, limit, _jump_size(metric, curve, scenario, limit, share))
                for end in scenario.at_ends
                for threshold, limit, share in _tied_near_limits(curve, end, units)
            )
            self._jumps = sorted((x for x in candidates if x.size > 0), key=lambda x: -x.size)
            del self._jumps[_MOST_JUMPS:]
        # Whether each jump's threshold breaks its limit.
        self.measures = [
            Measure.breaks(x.threshold, list(LIMITS).index(x.limit)) for x in self._jumps
        ]
        self._broken = [measure.value(curve, scenario) for measure in self.measures]

    def splits(self, values: Floats, broken: Floats) -> list[Array]:
        """Mark the resamples that are across each jump, leaving out jumps that noise hides.

        ``values`` holds the metric in each resample, and ``broken`` holds each of ``measures``
        there.
        """
        splits = []
        for jump, on_rows, resampled in zip(self._jumps, self._broken, broken, strict=True):
            across = resampled == 1 - on_rows
            near_side = values[~across & np.isfinite(values)]
            if len(near_side) < 2 or jump.size > near_side.std() / 2:
                splits.append(across)
        if self._if_infeasible is not None:
            splits.append(
                (values == self._if_infeasible) != (self._estimate == self._if_infeasible)
            )
        return splits


def limits_in_force(scenario: ResolvedScenario) -> dict[str, float]:
    """Return each limit that can exclude a threshold, as a share."""
    limits = scenario.limits.items()
    shares = {name: x / scenario.size if LIMITS[name].is_count else x for name, x in limits}
    return {name: x for name, x in shares.items() if (x > 0 if LIMITS[name].is_minimum else x < 1)}


def _least_share(name: str, scenario: ResolvedScenario) -> float:
    """Return the lower bound of a metric that is a share.

    One that picks thresholds does at least as well as it would on scores that are all the same.
    """
    metric = METRICS[name]
    if not metric.picks_thresholds or not scenario.has_both_classes:
        return 0.0
    if metric.obeys_limits and scenario.has_rule:
        return 0.0
    if name == "best_recall" and True in always_feasible(scenario):
        return 1.0
    limited = metric.obeys_limits and bool(limits_in_force(scenario))
    ends = _one_class_populations(scenario)
    # With one class, t is 0 or 1 unless it was stated outright.
    knows_t = not scenario.has_row_costs and all(math.isnan(end.t) for end in ends)
    if knows_t and not (limited and ends):
        constant = Rows([0, 1]).curve([0, 0])
        with muted():
            least = metric.score(constant, scenario.for_resample(constant.totals) or scenario)
        return 0.0 if math.isnan(least) else least
    if knows_t and name == "best_weighted_accuracy":
        t = scenario.t
        return max((1 - t if flag else t for flag in always_feasible(scenario)), default=0.0)
    return 0.0 if limited else metric.least_without_limits


def _one_class_populations(scenario: ResolvedScenario) -> list[ResolvedScenario]:
    """Resolve the scenario on all negatives and on all positives, unless it states a prevalence."""
    ends = map(scenario.for_resample, _one_row_totals())
    return [end for end in ends if end is not None]


@functools.cache
def _one_row_totals() -> list[Totals]:
    return [Rows([label]).totals() for label in (0, 1)]


def has_prevalence(scenario: ResolvedScenario) -> bool:
    """Return whether the scenario states a prevalence, which no resample then changes."""
    return not _one_class_populations(scenario)


def _prevalences(scenario: ResolvedScenario) -> list[float]:
    """Return the extreme prevalences that the population could have."""
    return [scenario.positives / scenario.size] if has_prevalence(scenario) else [0.0, 1.0]


def outcome_costs(rows: ScoredRows, scenario: ResolvedScenario) -> dict[str, Bounds]:
    """Return the bounds on the cost of each outcome: tp, fp, fn and tn."""
    if ranges := rows.cost_ranges():
        return {outcome: _column_bounds(*ends) for outcome, ends in ranges.items()}
    # At a stated prevalence only the mean of tn and tp matters, so it stands for both.
    tn, tp = (x.base_cost / x.size for x in _one_class_populations(scenario) or [scenario] * 2)
    costs = {"tn": tn, "tp": tp, "fp": tn + scenario.mean_fp_cost, "fn": tp + scenario.mean_fn_cost}
    return {outcome: (cost, cost) for outcome, cost in costs.items()}


def _column_bounds(least: float, greatest: float, varies: bool) -> Bounds:
    """Bound a column of costs. Unseen rows may have any size of cost, but no unseen sign."""
    if not varies:
        return least, greatest
    return -math.inf if least < 0 else 0.0, math.inf if greatest > 0 else 0.0


def _mean_cost(negative: float, positive: float, prevalence: float) -> float:
    if prevalence in (0, 1):  # an absent class adds nothing, even at an infinite cost
        return positive if prevalence else negative
    return (1 - prevalence) * negative + prevalence * positive


def _tied_near_limits(
    curve: ConfusionCurve, scenario: ResolvedScenario, units: SamplingUnits
) -> Iterator[tuple[float, str, float]]:
    """Yield each threshold beside a large tie, a limit that it is near, and its share for that."""
    table, totals = curve.table(), curve.totals
    weight = totals.negatives + totals.positives
    row_weight = weight / max(units.rows, units.draws)
    large = _large_steps(table.tp, row_weight) | _large_steps(table.fp, row_weight)
    for name, limit in limits_in_force(scenario).items():
        measure = LIMITS[name].measure
        # Too low a recall forces the next tie to be flagged. Other limits forbid the last one.
        points = np.flatnonzero(large) + (measure != "recall")
        tp, fp = table.tp[points], table.fp[points]
        true_alerts = tp * scenario.positive_scale
        alerts = true_alerts + fp * scenario.negative_scale
        ratios: dict[str, tuple[Array, Array | float, Array | float]] = {
            "precision": (true_alerts, alerts, tp + fp),
            "alert_rate": (alerts, scenario.size, weight),
            "recall": (tp, totals.positives, totals.positives),
            "fpr": (fp, totals.negatives, totals.negatives),
        }
        numerator, denominator, trials = ratios[measure]
        shares = numerator / denominator
        # Overstate the error, as if a cluster's rows were all alike. The resamples then decide.
        error = np.sqrt(limit * (1 - limit) / (trials * (units.draws / weight)))
        for i in np.flatnonzero(np.abs(shares - limit) <= _NEAR_LIMIT * error):
            yield float(table.thresholds[points[i]]), name, float(shares[i])


def _large_steps(flagged: Array, row_weight: float) -> Array:
    """Mark the steps that add several rows of a class, and more than their count's deviation."""
    steps, most = np.abs(np.diff(flagged)), flagged.max()
    large = steps > 1.5 * row_weight
    before = flagged[:-1][large] / (most or 1)
    large[large] = steps[large] >= np.sqrt(before * (1 - before) * most * row_weight)
    return large


def _jump_size(
    metric: Metric, curve: ConfusionCurve, scenario: ResolvedScenario, limit: str, share: float
) -> float:
    """Return how far the metric moves as the limit passes this share."""
    whole = scenario.size if LIMITS[limit].is_count else 1
    sides = (whole * min(share * (1 + nudge), 1) for nudge in (-_NUDGE, _NUDGE))
    with muted():
        below, above = (
            metric.score(curve, scenario.with_limits(scenario.limits | {limit: x})) for x in sides
        )
    return 0.0 if below == above else abs(above - below)
