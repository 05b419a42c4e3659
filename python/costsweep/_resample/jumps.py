"""Where a metric jumps, because many rows share a score that only just meets or breaks a limit.

Resamples then fall into two heaps, one on each side of the limit, and the population's value is
in one of them. Quantiles of the two together cut too deep into the smaller heap.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from costsweep._engine import LIMITS, ConfusionCurve, Measure, ResolvedScenario, SamplingUnits
from costsweep._input.columns import Array, Floats
from costsweep._measure.metrics import Metric
from costsweep._resample.bounds import always_feasible, limits_in_force
from costsweep._support.errors import muted

_NEAR = 4  # standard errors from a limit, beyond which resamples do not cross it
_MOST_JUMPS = 4
_NUDGE = 1e-8  # well above the tolerance of limits


class Jump(NamedTuple):
    threshold: float
    limit: str
    size: float


class Jumps:
    """Those of one model, found on the curve of the rows themselves."""

    def __init__(
        self,
        metric: Metric,
        estimate: float,
        curve: ConfusionCurve,
        scenario: ResolvedScenario,
        units: SamplingUnits,
    ) -> None:
        self._jumps: list[Jump] = []
        self._estimate = estimate
        # There is also a jump, on any scores, where the last feasible threshold is lost.
        self._if_infeasible = None
        if metric.obeys_limits and not always_feasible(scenario):
            self._if_infeasible = 0 if metric.greater_is_better else math.inf
        if metric.obeys_limits and scenario.has_both_classes and limits_in_force(scenario):
            found = (
                Jump(threshold, limit, _jump_size(metric, curve, scenario, limit, share))
                for end in scenario.at_ends
                for threshold, limit, share in _tied_near_limits(curve, end, units)
            )
            self._jumps = sorted((x for x in found if x.size > 0), key=lambda x: -x.size)
            del self._jumps[_MOST_JUMPS:]
        # Whether each jump's threshold breaks its limit.
        self.measures = [
            Measure.breaks(x.threshold, list(LIMITS).index(x.limit)) for x in self._jumps
        ]
        self._broken = [measure.value(curve, scenario) for measure in self.measures]

    def splits(self, values: Floats, broken: Floats) -> list[Array]:
        """For each jump that the noise does not hide, which resamples are across it."""
        splits = []
        for jump, own, resampled in zip(self._jumps, self._broken, broken, strict=True):
            across = resampled == 1 - own
            near_side = values[~across & np.isfinite(values)]
            if len(near_side) < 2 or jump.size > near_side.std() / 2:
                splits.append(across)
        if self._if_infeasible is not None:
            splits.append(
                (values == self._if_infeasible) != (self._estimate == self._if_infeasible)
            )
        return splits


def _tied_near_limits(
    curve: ConfusionCurve, scenario: ResolvedScenario, units: SamplingUnits
) -> Iterator[tuple[float, str, float]]:
    """Thresholds beside a large tie, with a limit that they are near and their share for it."""
    table, totals = curve.table(), curve.totals
    weight = totals.negatives + totals.positives
    row_weight = weight / max(units.rows, units.draws)
    large = _large_steps(table.tp, row_weight) | _large_steps(table.fp, row_weight)
    for name, limit in limits_in_force(scenario).items():
        measure = LIMITS[name].measure
        # Too low a recall forces the next tie to be flagged. Other limits forbid the last one.
        points = np.flatnonzero(large) + (measure != "recall")
        tp, fp = table.tp[points], table.fp[points]
        found = tp * scenario.positive_scale
        alerts = found + fp * scenario.negative_scale
        ratios: dict[str, tuple[Array, Array | float, Array | float]] = {
            "precision": (found, alerts, tp + fp),
            "alert_rate": (alerts, scenario.size, weight),
            "recall": (tp, totals.positives, totals.positives),
            "fpr": (fp, totals.negatives, totals.negatives),
        }
        counted, among, trials = ratios[measure]
        shares = counted / among
        # Generous, as if a cluster's rows were all alike: the resamples have the last word.
        error = np.sqrt(limit * (1 - limit) / (trials * (units.draws / weight)))
        for i in np.flatnonzero(np.abs(shares - limit) <= _NEAR * error):
            yield float(table.thresholds[points[i]]), name, float(shares[i])


def _large_steps(flagged: Array, row_weight: float) -> Array:
    """Whether each step adds several rows of a class, and more than their count's deviation."""
    steps, most = np.abs(np.diff(flagged)), flagged.max()
    large = steps > 1.5 * row_weight
    before = flagged[:-1][large] / (most or 1)
    large[large] = steps[large] >= np.sqrt(before * (1 - before) * most * row_weight)
    return large


def _jump_size(
    metric: Metric, curve: ConfusionCurve, scenario: ResolvedScenario, limit: str, share: float
) -> float:
    """How far the metric moves as the limit passes this share."""
    whole = scenario.size if LIMITS[limit].is_count else 1
    sides = (whole * min(share * (1 + nudge), 1) for nudge in (-_NUDGE, _NUDGE))
    with muted():
        below, above = (
            metric.score(curve, scenario.with_limits(scenario.limits | {limit: x})) for x in sides
        )
    return 0.0 if below == above else abs(above - below)
