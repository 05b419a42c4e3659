"""Means over a distribution of costs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from costsweep._spec.columns import Floats
from costsweep._spec.cost_range import SPELLINGS, CostRange, spelled

# A panel is done when its two estimates agree this well, which leaves the mean far inside 1e-9.
_TOLERANCE = 1e-12
_MOST_PANELS = 200_000
_NO_KINKS = np.empty(0)


def _clenshaw_curtis(order: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1]. The ends are nodes, so a thin layer there cannot hide."""
    angles = np.pi * np.arange(order + 1) / order
    degrees = np.arange(order + 1)
    integrals = np.zeros(order + 1)
    integrals[::2] = 1 / (1 - degrees[::2] ** 2)
    weights = np.linalg.solve(np.cos(np.outer(degrees, angles)), integrals)
    return (1 - np.cos(angles)) / 2, weights.astype(np.float64)


def _nested_rule() -> tuple[Floats, Floats]:
    """17 nodes, with a column of weights for the estimate and one for its gap to 9 of them."""
    nodes, fine = _clenshaw_curtis(16)
    gap = fine.copy()
    gap[::2] -= _clenshaw_curtis(8)[1]
    return nodes, np.column_stack([fine, gap])


_NODES, _WEIGHTS = _nested_rule()


class SlopeLaw(NamedTuple):
    """The distribution of the iso-cost slope, t / (1 - t), that some costs have on some rows."""

    spelling: str
    spread: Any  # (low, high) or a frozen SciPy law, over the spelling
    factor: float  # what the spelling needs to give a slope

    def mean(self, function: Callable[[Floats], Floats], kinks: Floats = _NO_KINKS) -> float:
        """E[function(slope)], for a function within [0, 1] that is smooth between the kinks.

        It integrates over quantiles, so unbounded supports and spiky densities need no care.
        """
        with np.errstate(divide="ignore", over="ignore"):
            if self.is_point():
                return float(function(self.slopes(np.zeros(1)))[0])
            shares = self.shares(kinks)
            edges = np.concatenate(([0], np.sort(shares[(shares > 0) & (shares < 1)]), [1]))
            return _integrate(lambda quantiles: function(self.slopes(quantiles)), edges)

    def part_of_mean(self, function: Callable[[Floats], Floats], low: float, high: float) -> float:
        """What the slopes from low to high add to the mean. The law must not be a point."""
        with np.errstate(divide="ignore", over="ignore"):
            edges = np.sort(self.shares(np.array([low, high])).clip(0, 1))
            return _integrate(lambda quantiles: function(self.slopes(quantiles)), edges)

    def support(self) -> tuple[float, float]:
        ends = self.spread if isinstance(self.spread, tuple) else self.spread.support()
        with np.errstate(divide="ignore", over="ignore"):
            low, high = sorted(SPELLINGS[self.spelling].to_slope(np.abs(ends) * 1.0, self.factor))
        return float(low), float(high)

    def mean_t(self) -> float:
        if self.spelling == "t" and self.factor == 1 and isinstance(self.spread, tuple):
            return float(sum(self.spread) / 2)
        return min(self.mean(t_of), 1.0)

    def is_point(self) -> bool:
        return isinstance(self.spread, tuple) and self.spread[0] == self.spread[1]

    def slopes(self, quantiles: Floats) -> Floats:
        if self.is_point():
            values = np.full_like(quantiles, self.spread[0])
        elif isinstance(self.spread, tuple):
            low, high = self.spread
            values = low + quantiles * (high - low)
        else:
            values = self.spread.ppf(quantiles)
        spelling = SPELLINGS[self.spelling]
        # Rounding can step just outside the domain, which would flip the slope's sign.
        return spelling.to_slope(np.minimum(np.abs(values), spelling.greatest), self.factor)

    def shares(self, slopes: Floats) -> Floats:
        """The inverse of `slopes`. It may run beyond 0 and 1."""
        values = SPELLINGS[self.spelling].from_slope(slopes, self.factor)
        if isinstance(self.spread, tuple):
            low, high = self.spread
            return np.asarray((values - low) / (high - low))
        return np.asarray(self.spread.cdf(values))


def slope_law(costs: CostRange, odds: float, stated_odds: float) -> SlopeLaw:
    """The slopes on rows whose N / P is ``odds``. A range over t was stated for ``stated_odds``."""
    spelling, spread = spelled(costs)
    return SlopeLaw(spelling, spread, odds / stated_odds if spelling == "t" else odds)


def t_of(slopes: Floats) -> Floats:
    return SPELLINGS["t"].from_slope(slopes, 1)


def _integrate(function: Callable[[Floats], Floats], edges: Floats) -> float:
    """Adaptive quadrature that halves all the unfinished panels at once."""
    starts, widths = edges[:-1], edges[1:] - edges[:-1]
    total = 0.0
    while len(starts) <= _MOST_PANELS + len(edges):
        values = function(np.minimum(starts[:, None] + widths[:, None] * _NODES, 1))
        estimates, gaps = (values @ _WEIGHTS).T * widths
        unfinished = np.abs(gaps) > _TOLERANCE
        total += float(estimates[~unfinished].sum())
        if np.isnan(total):
            break
        if not unfinished.any():
            return total
        starts, widths = starts[unfinished], widths[unfinished] / 2
        starts, widths = np.concatenate([starts, starts + widths]), np.tile(widths, 2)
    raise ValueError(
        "The mean over this cost distribution does not converge. Check that its ppf is accurate "
        "and has no NaN, or use a simpler law."
    )
