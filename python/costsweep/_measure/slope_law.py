"""Distributions of costs, and means over them.

Costs reach the geometry as the slope of their iso-cost lines, t / (1 - t). Means are integrals over
quantiles, so unbounded supports and spiky densities need no care.
"""

import abc
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from costsweep import _core
from costsweep._spec.columns import Floats
from costsweep._spec.cost_range import SPELLINGS, CostRange, spelled

Function: TypeAlias = Callable[[Floats], Floats]


class SlopeLaw(abc.ABC):
    support: tuple[float, float]

    @abc.abstractmethod
    def slopes(self, quantiles: Floats) -> Floats: ...

    @abc.abstractmethod
    def quantiles(self, slopes: Floats) -> Floats:
        """The inverse of `slopes`, within the support."""

    @abc.abstractmethod
    def mean_t(self) -> float: ...

    @abc.abstractmethod
    def mean_least_cost(self, frontier: _core.Frontier) -> float: ...

    @abc.abstractmethod
    def mean_lesser_share(self, frontier: _core.Frontier) -> float:
        """The mean lesser area over the region's area, which must not be 0."""

    def mean(self, function: Function, edges: Floats) -> float:
        """What the slopes from the least edge to the greatest add to E[function(slope)].

        The function lies within [0, 1] and is smooth between edges. The law must not be a point.
        """
        with np.errstate(divide="ignore", over="ignore"):
            quantiles = np.unique(self.quantiles(edges.clip(*self.support)).clip(0, 1))
            total = _core.integrate(quantiles, lambda u: function(self.slopes(u)))
        if math.isnan(total):
            raise ValueError(
                "The mean over this cost distribution does not converge. Check that its ppf is "
                "accurate and has no NaN, or use a simpler law."
            )
        return total


class UniformLaw(SlopeLaw):
    """Costs that run evenly between two (alarms, misses). Its means never leave the kernel."""

    def __init__(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        if not all(map(math.isfinite, (*start, *end))):
            raise ValueError(
                "The cost ratio times N / P is too large for float64. Use a smaller one."
            )
        self._kernel = _core.UniformCosts(*start, *end)
        self._ends = _slope(*start), _slope(*end)
        self.support = min(self._ends), max(self._ends)

    def slopes(self, quantiles: Floats) -> Floats:
        return self._kernel.slopes(quantiles)

    def quantiles(self, slopes: Floats) -> Floats:
        at_an_end = [slopes == end for end in self._ends]  # which may be infinite
        return np.select(at_an_end, [0.0, 1.0], self._kernel.quantiles(slopes))

    def mean_t(self) -> float:
        return self._kernel.mean_t()

    def mean_least_cost(self, frontier: _core.Frontier) -> float:
        return self._kernel.mean_least_cost(frontier)

    def mean_lesser_share(self, frontier: _core.Frontier) -> float:
        return self._kernel.mean_lesser_share(frontier)


class ScipyLaw(SlopeLaw):
    def __init__(self, spelling: str, law: Any, factor: float) -> None:
        self._spelling, self._law, self._factor = SPELLINGS[spelling], law, factor
        domain = self._within_domain(np.array(law.support())).tolist()
        ends = [_slope(*self._spelling.to_costs(end, factor)) for end in domain]
        self.support = min(ends), max(ends)

    def slopes(self, quantiles: Floats) -> Floats:
        values = self._within_domain(self._law.ppf(quantiles))
        return np.asarray(np.divide(*self._spelling.to_costs(values, self._factor)))

    def quantiles(self, slopes: Floats) -> Floats:
        return np.asarray(self._law.cdf(self._spelling.from_slope(slopes, self._factor)))

    def mean_t(self) -> float:
        return self._whole_mean(t_of, np.empty(0))

    def mean_least_cost(self, frontier: _core.Frontier) -> float:
        return self._whole_mean(frontier.least_cost, frontier.kinks())

    def mean_lesser_share(self, frontier: _core.Frontier) -> float:
        area = frontier.region_area()
        return self._whole_mean(lambda s: frontier.lesser_area(s) / area, frontier.kinks())

    def _within_domain(self, values: Floats) -> Floats:
        """Rounding can step just outside it, and even -0.0 would flip a slope's sign."""
        return np.asarray(np.abs(values.clip(0, self._spelling.greatest)))

    def _whole_mean(self, function: Function, kinks: Floats) -> float:
        return self.mean(function, np.concatenate([self.support, kinks]))


def slope_law(costs: CostRange, odds: float, stated_odds: float) -> SlopeLaw:
    """The slopes on rows whose N / P is ``odds``. A range over t was stated for ``stated_odds``."""
    spelling, spread = spelled(costs)
    factor = odds / stated_odds if spelling == "t" else odds
    if isinstance(spread, tuple):
        return UniformLaw(*(SPELLINGS[spelling].to_costs(end, factor) for end in spread))
    return ScipyLaw(spelling, spread, factor)


def ratio_law(costs: CostRange, stated_odds: float) -> SlopeLaw:
    """The law of ``fp_to_fn``, which is the slope where the classes weigh the same."""
    return slope_law(costs, 1, stated_odds)


def t_of(slopes: Floats) -> Floats:
    return SPELLINGS["t"].from_slope(slopes, 1)


def _slope(alarms: float, misses: float) -> float:
    return alarms / misses if misses else math.inf
