"""A schedule: the best threshold for each cost ratio in a range."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from costsweep._core.engine import TOLERANCE, CostDistribution, Table, cheapest_thresholds
from costsweep._core.measures.point import OperatingPoint


class Step(NamedTuple):
    """The threshold for every ``fp_to_fn`` from ``least`` to ``greatest``."""

    least: float
    greatest: float
    threshold: float


def make_schedule(hull: Table, low: float, high: float) -> tuple[Step, ...]:
    """Return the steps that cover the cost ratios from ``low`` to ``high``, in rising order."""
    return tuple(map(Step._make, cheapest_thresholds(hull, low, high)))


def threshold_at(schedule: Sequence[Step], ratio: float) -> float | None:
    """Return the threshold for a cost ratio, or None if the schedule does not cover it.

    Where two steps meet they cost the same, and the one with fewer alerts wins.
    """
    if ratio * (1 - TOLERANCE) <= schedule[-1].greatest:
        for step in reversed(schedule):
            if step.least <= ratio * (1 + TOLERANCE):
                return step.threshold
    return None


def mean_normalized_cost(
    schedule: Sequence[Step], points: Sequence[OperatingPoint], ratios: CostDistribution
) -> float:
    """Return the mean normalized cost of following the schedule, over a distribution of ratios.

    ``points`` are the steps' outcomes on some rows, whose P and N give each ratio its t.
    """
    if len(schedule) == 1:
        return points[0].normalized_cost
    # A ratio beyond the schedule's range gets the threshold at its nearer end.
    steps = schedule[0]._replace(least=0), *schedule[1:-1], schedule[-1]._replace(greatest=math.inf)
    return sum(_share_of_cost(*pair, ratios) for pair in zip(steps, points, strict=True))


def _share_of_cost(step: Step, point: OperatingPoint, ratios: CostDistribution) -> float:
    positives, negatives = point.tp + point.fn, point.fp + point.tn
    if not (positives and negatives):
        return point.normalized_cost * ratios.probability(step.least, step.greatest)
    return ratios.partial_mean_cost(
        step.least, step.greatest, fpr=point.fpr, fnr=1 - point.recall, odds=negatives / positives
    )
