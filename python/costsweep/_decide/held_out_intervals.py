"""How sure a frozen threshold's outcome is."""

import math
from typing import NamedTuple

import numpy as np

from costsweep._measure.draws import Resampling, Units
from costsweep._measure.interval import Interval, interval_of
from costsweep._measure.point import OperatingPoint
from costsweep._measure.resampled import Resampled
from costsweep._measure.resampling import Spread, cost_influence, resample, warn_if_often_undefined
from costsweep._measure.sweep import tabulate
from costsweep._measure.tasks import progress
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array
from costsweep._spec.rows import Rows

_MEASURES = ("cost", "normalized_cost", "precision", "alert_rate")


class PointIntervals(NamedTuple):
    cost: Interval | None = None
    normalized_cost: Interval | None = None
    precision: Interval | None = None
    alert_rate: Interval | None = None


def point_intervals(
    point: OperatingPoint,
    rows: Rows,
    flagged: Array,
    terms: Terms,
    resampling: Resampling,
    threads: int | None,
) -> PointIntervals:
    """The decisions serve as scores, so that each resample's curve has three points at most."""
    scores = flagged.astype(np.float32)
    units = Units(rows, resampling.clusters, scores)
    resampled = Resampled(rows, scores, units, terms, every_threshold=True)
    spread = Spread(cost_influence(rows, flagged, units, terms), units) if terms.per_row else None
    names = [name for name in _MEASURES if getattr(point, name) is not None]

    def measure(draws: Array) -> list[float]:
        ranking = resampled.ranking(draws)
        outcome = ranking and tabulate(ranking).at(1)
        values = [getattr(outcome, name) if outcome else math.nan for name in names]
        return [*values, spread.under(draws) if spread else 0]

    with progress(len(resampling.seeds), "Resampling") as advance:
        *found, spreads = resample(measure, units, resampling, threads, advance)
    intervals = {}
    for name, values in zip(names, found, strict=True):
        estimate, confidence = getattr(point, name), resampling.confidence
        warn_if_often_undefined(name, estimate, values, confidence)
        intervals[name] = interval_of(
            estimate, values, confidence, spreads=spreads if name == "cost" else None
        )
    for name, trials in (("precision", units.among(flagged)), ("alert_rate", units.draws)):
        intervals[name] = _unless_unanimous(intervals[name], trials)
    return PointIntervals(**intervals)


def _unless_unanimous(share: Interval, trials: int) -> Interval:
    """A share of 0 or 1 is the same in every resample, so it takes the exact binomial bound."""
    if share.estimate not in (0, 1):
        return share
    bound = ((1 - share.confidence) / 2) ** (1 / trials)
    low, high = (bound, 1.0) if share.estimate else (0.0, 1 - bound)
    return Interval(share.estimate, low, high, share.confidence)
