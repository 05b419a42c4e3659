"""Confidence intervals from a statistic's values in resamples."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from costsweep._core.engine import TOLERANCE
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.result import Result
from costsweep._toolkit.intervals.resampling import Resampling, is_often_undefined

_NORMAL = NormalDist()
# The optimism of choosing a threshold grows as the 2/3 power of the noise's variance. A resample
# has twice the variance, so it shows only 2^(2/3) - 1 of the optimism. This is the ratio of the
# part that it does not show to the part that it does.
_UNSEEN_OPTIMISM = 1 / (2 ** (2 / 3) - 1) - 1
# The far side of a jump is ignored if it holds no more resamples than this share of one tail.
_NEGLIGIBLE_TAIL_SHARE = 0.25
# With fewer resamples than this in a tail, BCa's corrections are too noisy to narrow an end.
_STEADY_TAIL = 5
# Below this effective number of clusters, one holds nearly everything, and shows no variation.
_LEAST_UNITS = 1.5


@dataclass(frozen=True, eq=False, repr=False)
class Interval(Result):
    """A measure with its confidence interval.

    Attributes
    ----------
    estimate : float
        The measure on the rows themselves.
    low, high : float
        Bounds on its value in the population. They always hold the estimate, or are NaN.
    confidence : float
        The chance that an interval covers the value in the population.
    """

    estimate: float
    low: float
    high: float
    confidence: float

    def __repr__(self) -> str:
        shown = (f"{name}={value:.6g}" for name, value in self._members().items())
        return f"Interval({', '.join(shown)})"


class Reach(NamedTuple):
    """How far rows that the sample lacks could move a statistic, in each direction."""

    down: float = 0.0
    up: float = 0.0


_NO_REACH = Reach()


def interval_of(
    estimate: float,
    values: Floats,
    resampling: Resampling,
    *,
    corrected: bool = True,
    tuned: int = 0,
    spreads: Floats | None = None,
    splits: Sequence[Array] = (),
    bounds: tuple[float, float] = (-math.inf, math.inf),
    ceiling: float = math.inf,
    reach: Reach = _NO_REACH,
    deviations: float = 0,
) -> Interval:
    """Return Efron's BCa interval, widened where it is known to be too narrow.

    ``values`` holds the statistic in each resample. NaN values are left out, unless they are so
    many that they could hold an end. The interval then spans ``bounds``, as it does if one cluster
    holds nearly all the rows.

    Unless ``corrected``, it is the percentile interval, which suits a paired difference: the two
    models' biases cancel, and estimating what is left only adds noise.

    ``tuned`` is 1 or -1 if the statistic is a maximum or a minimum over thresholds, and so is
    optimistic. ``spreads`` holds each resample's standard error as a multiple of the rows' own,
    for a bootstrap-t interval. Widening stops at ``ceiling``, and no end passes ``bounds``.

    ``reach`` adds to each side as independent errors add, but not to BCa's own widening for skew,
    which has the same cause. Each side spans at least so many standard ``deviations``.

    Each of ``splits`` marks the resamples that are across a jump in the statistic. Unless they
    are very few, the population may be on either side, so the result spans both sides' intervals.
    """
    ordered, confidence = _sorted_without_nan(values), resampling.confidence
    if math.isnan(estimate) or len(ordered) < 2:
        return Interval(estimate, math.nan, math.nan, confidence)
    if resampling.units < _LEAST_UNITS or is_often_undefined(len(ordered), resampling):
        return Interval(estimate, min(estimate, bounds[0]), max(estimate, bounds[1]), confidence)
    tails = (1 - confidence) / 2, (1 + confidence) / 2

    def ends_from(side: Floats, is_on_side: Array | bool) -> tuple[float, float]:
        """Return the ends from some sorted resamples, which the mask picks out of ``values``."""
        is_finite = math.isfinite(side.item(0)) and math.isfinite(side.item(-1))
        finite = side if is_finite else side[np.isfinite(side)]
        low, high = least, most = _quantiles(side, tails)
        if corrected:
            low, high = _quantiles(side, _bca_levels(estimate, side, _skewness(finite), tails[0]))
            if len(ordered) * tails[0] < _STEADY_TAIL:
                low, high = min(low, least), max(high, most)
        if not math.isfinite(estimate) or not len(finite):
            return low, high
        # So few clusters have too few distinct resamples for a tail.
        if multiple := max(deviations, resampling.has_too_few * _NORMAL.inv_cdf(tails[1])):
            margin = multiple * deviation_of(finite)
            low, high = min(low, estimate - margin), max(high, estimate + margin)
        if widening := for_few_units(resampling.units, confidence) - 1:
            low, high, least, most = (
                x + widening * (x - estimate) for x in (low, high, least, most)
            )
        greatest_high = max(high, ceiling)
        below, above = max(estimate - max(low, least), 0), max(min(high, most) - estimate, 0)
        if (
            spreads is not None
            and (usable := is_on_side & np.isfinite(values) & (spreads > 0)).any()
        ):
            under, over = _quantiles(np.sort((values[usable] - estimate) / spreads[usable]), tails)
            low, high = min(low, estimate - over), max(high, estimate - under)
        low = min(low, estimate - math.hypot(below, reach.down)) if reach.down else low
        high = max(high, estimate + math.hypot(above, reach.up)) if reach.up else high
        optimism = tuned and _UNSEEN_OPTIMISM * max(tuned * float(np.mean(finite - estimate)), 0)
        return (low - optimism, high) if tuned > 0 else (low, min(high + optimism, greatest_high))

    ends: list[float] = []
    for across in splits:
        if (
            len(far := _sorted_without_nan(values[across]))
            > len(ordered) * tails[0] * _NEGLIGIBLE_TAIL_SHARE
        ):
            ends += _quantiles(far, tails)
            ends += (
                ends_from(near, ~across)
                if len(near := _sorted_without_nan(values[~across]))
                else ()
            )
    ends = [min(max(end, bounds[0]), bounds[1]) for end in ends or ends_from(ordered, True)]
    return Interval(estimate, min(estimate, *ends), max(estimate, *ends), confidence)


def deviation_of(values: Floats) -> float:
    """Return the standard deviation of the finite values, or 0 if they differ only by rounding."""
    finite = values[np.isfinite(values)]
    least, greatest = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
    if (span := greatest - least) <= TOLERANCE * max(-least, greatest):
        return 0.0
    scaled = (finite - finite.sum() / len(finite)) / span  # so that the squares stay finite
    return span * math.sqrt((scaled * scaled).sum() / len(finite))


def _sorted_without_nan(values: Floats) -> Floats:
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(math.nan)]  # NaN sorts last


@functools.lru_cache(maxsize=64)
def for_few_units(units: float, confidence: float) -> float:
    """Return the factor by which an interval from this many sampling units is too narrow.

    Resampling understates the units' spread, and treats it as known. Student's t corrects both. Its
    quantile comes from integrating the density of its angle, cos^(units - 2).
    """
    if units == math.inf:
        return 1.0
    degrees_of_freedom = max(units, 2) - 1
    edges = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(degrees_of_freedom)), 4001)
    chance = np.cumsum([0, *np.cos((edges[:-1] + edges[1:]) / 2) ** (degrees_of_freedom - 1)])
    t = math.sqrt(degrees_of_freedom) * math.tan(np.interp(confidence * chance[-1], chance, edges))
    return t * math.sqrt(1 + 1 / degrees_of_freedom) / _NORMAL.inv_cdf((1 + confidence) / 2)


def _bca_levels(
    estimate: float, ordered: Floats, skewness: float, tail: float
) -> tuple[float, ...]:
    """Return the levels of the quantiles at which the BCa interval ends.

    The acceleration is taken as a sixth of the resamples' skewness, which needs no jackknife.
    """
    least, greatest = sorted(estimate * (1 + x) for x in (-TOLERANCE, TOLERANCE))
    below = int(ordered.searchsorted(least) + ordered.searchsorted(greatest, "right")) / 2
    bias, acceleration = _NORMAL.inv_cdf((below + 0.5) / (len(ordered) + 1)), skewness / 6
    levels = []
    for z in (bias + _NORMAL.inv_cdf(tail), bias - _NORMAL.inv_cdf(tail)):
        denominator = 1 - acceleration * z
        levels.append(_NORMAL.cdf(bias + z / denominator) if denominator > 0 else float(z > 0))
    return tuple(levels)


def _skewness(ordered: Floats) -> float:
    least, greatest = (ordered.item(0), ordered.item(-1)) if len(ordered) else (0, 0)
    if greatest - least <= TOLERANCE * max(-least, greatest):
        return 0.0
    deviations = (ordered - ordered.sum() / len(ordered)) / (greatest - least)
    squares = deviations * deviations
    return float((squares * deviations).sum() / squares.sum() ** 1.5) * math.sqrt(len(ordered))


def _quantiles(ordered: Floats, levels: tuple[float, ...]) -> tuple[float, float]:
    """Return two quantiles, rounded outwards. Interpolating would fail on infinite values."""
    size = len(ordered)
    ranks = math.floor(levels[0] * (size + 1) + 1e-9), math.ceil(levels[1] * (size + 1) - 1e-9)
    low, high = (ordered.item(min(max(rank, 1), size) - 1) for rank in ranks)
    return low, high
