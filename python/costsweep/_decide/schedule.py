"""The best threshold for each cost ratio."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from costsweep._measure.frontier import Hull
from costsweep._measure.point import OperatingPoint
from costsweep._measure.slope_law import SlopeLaw, t_of
from costsweep._spec.columns import Floats
from costsweep._spec.scalars import SLACK


class Step(NamedTuple):
    """The threshold for every ``fp_to_fn`` from ``least`` to ``greatest``."""

    least: float
    greatest: float
    threshold: float


def make_schedule(hull: Hull, low: float, high: float) -> tuple[Step, ...]:
    """Steps that cover the ratios from low to high, rising. Each ratio is some edge's TP / FP."""
    with np.errstate(divide="ignore"):
        breaks = (np.diff(hull.tp) / np.diff(hull.fp))[::-1]
    thresholds = hull.thresholds[::-1].tolist()
    first = int(np.searchsorted(breaks, low * (1 + SLACK), side="right"))
    inner = breaks[first:][breaks[first:] < high * (1 - SLACK)].tolist()
    return tuple(map(Step, [low, *inner], [*inner, high], thresholds[first:]))


def look_up(schedule: Sequence[Step], ratio: float) -> float | None:
    """Where two steps meet they cost the same, and the one with fewer alerts wins."""
    if ratio * (1 - SLACK) <= schedule[-1].greatest:
        for step in reversed(schedule):
            if step.least <= ratio * (1 + SLACK):
                return step.threshold
    return None


def mean_normalized_cost(
    schedule: Sequence[Step], points: Sequence[OperatingPoint], ratios: SlopeLaw
) -> float:
    """``points`` are the steps' outcomes on some rows, whose P and N give each ratio its t."""
    if len(schedule) == 1:
        return points[0].normalized_cost
    parts = zip(schedule, points, strict=True)
    return sum(ratios.mean(_cost_at(point), np.array(step[:2])) for step, point in parts)


def _cost_at(point: OperatingPoint) -> Callable[[Floats], Floats]:
    positives, negatives = point.tp + point.fn, point.fp + point.tn

    def normalized_cost(ratios: Floats) -> Floats:
        if not (positives and negatives):
            return np.full_like(ratios, point.normalized_cost)
        t = t_of(ratios * (negatives / positives))
        return t * point.fpr + (1 - t) * (1 - point.recall)

    return normalized_cost
