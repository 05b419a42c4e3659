"""Confidence intervals from a statistic's values in resamples."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from costsweep._core.engine import TOLERANCE
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.result import Result
from costsweep._toolkit.intervals.resampling import Resampling

_NORMAL = NormalDist()
# Choosing a threshold flatters a model by the 2/3 power of the noise's variance. A resample has
# twice the variance, so it shows 2^(2/3) - 1 of the flattery. The rest, over the part that shows:
_UNSEEN_OPTIMISM = 1 / (2 ** (2 / 3) - 1) - 1
# The far side of a jump is ruled out if it holds no more resamples than this part of a tail.
_DOUBT = 0.25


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
) -> Interval:
    """Efron's BCa interval, widened where that is known to fall short. NaN values are left out.

    Unless ``corrected``, it is the percentile interval, which suits a paired difference: the two
    models' biases cancel, and estimating what is left only adds noise.

    ``tuned`` is 1 or -1 for a maximum or a minimum over thresholds. ``spreads`` holds each
    resample's standard error as a multiple of the rows' own. Widening stops at ``ceiling``, and
    no end passes ``bounds``.

    Each of ``splits`` marks the resamples that are across a jump in the statistic. Unless they
    are very few, the population may be on either side, so the interval spans one for each.
    """
    ordered, confidence = _in_order(values), resampling.confidence
    if math.isnan(estimate) or len(ordered) < 2:
        return Interval(estimate, math.nan, math.nan, confidence)
    tails = (1 - confidence) / 2, (1 + confidence) / 2

    def ends_from(own: Floats, chosen: Array | bool) -> tuple[float, float]:
        finite = own[np.isfinite(own)]
        levels = _bca_levels(estimate, own, _skewness(finite), tails[0]) if corrected else tails
        low, high = _quantiles(own, levels)
        if not math.isfinite(estimate) or not len(finite):
            return low, high
        wider = _for_few_units(resampling.units, confidence) - 1
        low, high = (x + wider * (x - estimate) if wider else x for x in (low, high))
        most = max(high, ceiling)
        if spreads is not None and (usable := chosen & np.isfinite(values) & (spreads > 0)).any():
            under, over = _quantiles(np.sort((values[usable] - estimate) / spreads[usable]), tails)
            low, high = min(low, estimate - over), max(high, estimate - under)
        unseen = tuned and _UNSEEN_OPTIMISM * max(tuned * float(np.mean(finite - estimate)), 0)
        return (low - unseen, high) if tuned > 0 else (low, min(high + unseen, most))

    ends: list[float] = []
    for across in splits:
        if len(far := _in_order(values[across])) > len(ordered) * tails[0] * _DOUBT:
            ends += _quantiles(far, tails)
            ends += ends_from(near, ~across) if len(near := _in_order(values[~across])) else ()
    ends = [min(max(end, bounds[0]), bounds[1]) for end in ends or ends_from(ordered, True)]
    return Interval(estimate, min(estimate, *ends), max(estimate, *ends), confidence)


def _in_order(values: Floats) -> Floats:
    """Without NaN, which sorts last."""
    ordered = np.sort(values)
    return ordered[: ordered.searchsorted(math.nan)]


@functools.lru_cache(maxsize=64)
def _for_few_units(units: float, confidence: float) -> float:
    """How many times too narrow resampling leaves an interval. It understates their spread, and
    takes it as known. The cure is Student's t, whose angle has the density cos^(units - 2).
    """
    if units == math.inf:
        return 1.0
    freedom = max(units, 2) - 1
    edges = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 4001)
    chance = np.cumsum([0, *np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1)])
    t = math.sqrt(freedom) * math.tan(np.interp(confidence * chance[-1], chance, edges))
    return t * math.sqrt(1 + 1 / freedom) / _NORMAL.inv_cdf((1 + confidence) / 2)


def _bca_levels(
    estimate: float, ordered: Floats, skewness: float, tail: float
) -> tuple[float, ...]:
    """The acceleration is a sixth of the resamples' skewness, which needs no jackknife."""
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
    """Rounded outwards and never interpolated, since a value may be infinite."""
    size = len(ordered)
    ranks = math.floor(levels[0] * (size + 1) + 1e-9), math.ceil(levels[1] * (size + 1) - 1e-9)
    low, high = (ordered.item(min(max(rank, 1), size) - 1) for rank in ranks)
    return low, high
