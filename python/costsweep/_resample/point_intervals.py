"""How sure a frozen threshold's outcome is."""

from typing import NamedTuple

from costsweep._display.progress import progress
from costsweep._engine import (
    CostSpread,
    Labels,
    Measure,
    PointMember,
    ResampledCurves,
    ResampledModel,
    ResolvedScenario,
    Rows,
    SamplingUnits,
)
from costsweep._input.columns import Array
from costsweep._measure.point import OperatingPoint
from costsweep._resample.bounds import cost_bounds
from costsweep._resample.interval import Interval, interval_of
from costsweep._resample.options import Resampling
from costsweep._resample.resamples import resample, warn_if_often_undefined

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
    scenario: ResolvedScenario,
    resampling: Resampling,
    threads: int | None,
) -> PointIntervals:
    """The decisions serve as scores, so that each resample's curve has three points at most."""
    order, decisions = rows.order(flagged), Labels(flagged)
    units = SamplingUnits(rows.targets, order, resampling.clusters)
    curves = ResampledCurves(rows.targets, order, units, every_threshold=True)
    spread = (
        [CostSpread(rows.targets, decisions, units, scenario)] if scenario.has_row_costs else []
    )
    names = [name for name in _MEASURES if getattr(point, name) is not None]
    measures = [Measure.at(1, PointMember[name.upper()]) for name in names]
    model = ResampledModel(curves, scenario, measures, spread)
    with progress(resampling.resamples, "Resampling") as advance:
        ((found, errors),) = resample([model], units, resampling, threads, advance)
    spreads = errors[0] if spread else None
    intervals = {}
    for name, values in zip(names, found, strict=True):
        estimate, confidence = getattr(point, name), resampling.confidence
        warn_if_often_undefined(name, estimate, values, confidence)
        if name == "cost":
            bounds = cost_bounds(rows, scenario)
            intervals[name] = interval_of(
                estimate, values, confidence, spreads=spreads, bounds=bounds
            )
        else:
            intervals[name] = interval_of(estimate, values, confidence, bounds=(0.0, 1.0))
    for name, trials in (
        ("precision", units.count_flagged(decisions)),
        ("alert_rate", units.draws),
    ):
        intervals[name] = _unless_unanimous(intervals[name], trials)
    return PointIntervals(**intervals)


def _unless_unanimous(share: Interval, trials: int) -> Interval:
    """A share of 0 or 1 is the same in every resample, so it takes the exact binomial bound."""
    if share.estimate not in (0, 1):
        return share
    bound = ((1 - share.confidence) / 2) ** (1 / trials)
    low, high = (bound, 1.0) if share.estimate else (0.0, 1 - bound)
    return Interval(share.estimate, low, high, share.confidence)
