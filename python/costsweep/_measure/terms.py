"""A scenario applied to one set of rows: the class totals, prices and limits that follow."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from costsweep import _core
from costsweep._measure.confusion import CostBasis
from costsweep._measure.slope_law import SlopeLaw, UniformLaw, ratio_law, slope_law
from costsweep._spec.columns import Floats
from costsweep._spec.cost_range import CostRange
from costsweep._spec.costs import fixed_costs, varies_by_row
from costsweep._spec.rows import Totals
from costsweep._spec.scalars import SLACK
from costsweep._spec.scenario import LIMITS, Scenario, limits_of


class Terms:
    """Pairs are (negatives, positives). Raw counts times ``scale`` are the reported ones.

    ``stated_odds`` is the N / P of the rows for which a range over t was stated, if they were other
    rows. The range then keeps its cost ratios rather than its t.
    """

    def __init__(
        self, scenario: Scenario, totals: Totals, weighted: bool, stated_odds: float | None = None
    ) -> None:
        self.scenario, self.totals, self.weighted = scenario, totals, weighted
        self.stated_odds = stated_odds
        self.has_both_classes = all(totals.weight)
        self.scale = class_scale(totals.weight, scenario.prevalence)
        self.negatives, self.positives = self.scaled(totals.weight)
        self.per_row = varies_by_row(scenario.costs)
        self.limits = self.kernel_limits(limits_of(scenario))
        self.stakes = self._stakes() if self.has_currency else (math.nan, math.nan)
        self.questions: dict[object, _core.Question] = {}  # those already posed

    def __reduce__(self) -> tuple[Any, ...]:
        return Terms, (self.scenario, self.totals, self.weighted, self.stated_odds)

    def under(self, scenario: Scenario) -> "Terms":
        return Terms(scenario, self.totals, self.weighted)

    def kernel_limits(self, limits: Mapping[str, float]) -> _core.Limits:
        return _core.Limits(self.totals.weight, self.scale, tuple({**LIMITS, **limits}.values()))

    def scaled(self, pair: tuple[float, float]) -> tuple[float, float]:
        return pair[0] * self.scale[0], pair[1] * self.scale[1]

    def counts(self, pair: tuple[float, float]) -> tuple[float, float]:
        """Raw counts as they are reported: integers, unless weights or a prevalence apply."""
        if self.weighted or self.scenario.prevalence is not None:
            return self.scaled(pair)
        return int(pair[0]), int(pair[1])

    @property
    def has_currency(self) -> bool:
        return not isinstance(self.scenario.costs, CostRange)

    def _stakes(self) -> tuple[float, float]:
        """What being wrong about every row of a class adds to the cost: (C_FP N, C_FN P)."""
        if fixed := fixed_costs(self.scenario.costs):
            _check_size(sum(map(abs, fixed)) * (self.negatives + self.positives))
            return fixed.alarm * self.negatives, fixed.miss * self.positives
        _check_size(sum(map(abs, self.scaled(self.totals.absolute_stake))) + abs(self.floor))
        _check_mean_stakes(self.totals)
        return self.scaled((max(self.totals.stake[0], 0), max(self.totals.stake[1], 0)))

    @property
    def floor(self) -> float:
        """The total cost with every row right."""
        if fixed := fixed_costs(self.scenario.costs):
            return fixed.tp * self.positives + fixed.tn * self.negatives
        return sum(self.scaled(self.totals.floor))

    @property
    def cost_basis(self) -> CostBasis | None:
        if not self.has_currency:
            return None
        if fixed := fixed_costs(self.scenario.costs):
            alarm, miss = fixed.alarm, fixed.miss
        else:
            pairs = zip(self.stakes, (self.negatives, self.positives), strict=True)
            alarm, miss = (stake / weight if weight else math.nan for stake, weight in pairs)
        size = self.positives + self.negatives
        return CostBasis(alarm, miss, self.floor / size, (self.floor + sum(self.stakes)) / size)

    @cached_property
    def law(self) -> SlopeLaw:
        """Needs both classes."""
        costs = self.scenario.costs
        if isinstance(costs, CostRange):
            odds = self.negatives / self.positives
            return slope_law(costs, odds, self.stated_odds or odds)
        return UniformLaw(self.stakes, self.stakes)

    @property
    def ratios(self) -> tuple[float, float]:
        """The least and greatest ``fp_to_fn``. Needs both classes."""
        low, high = (slope * self.positives / self.negatives for slope in self.law.support)
        return low, high

    @cached_property
    def region(self) -> Floats:
        """The corners of the feasible region. Needs both classes."""
        return self.limits.region()

    @cached_property
    def t(self) -> float:
        """E[t], or NaN if the one class that is present does not define it."""
        costs = self.scenario.costs
        if not isinstance(costs, CostRange):
            return self.stakes[0] / sum(self.stakes) if any(self.stakes) else math.nan
        if self.has_both_classes:
            return min(self.law.mean_t(), 1.0)
        # t is 0 or 1 at any ratio, unless it was given outright or this class's mistakes are free.
        given_outright = costs.t is not None and self.stated_odds is None
        free = 0 if self.negatives else math.inf
        if given_outright or ratio_law(costs, 1).support == (free, free):
            return math.nan
        return 1.0 if self.negatives else 0.0

    @cached_property
    def prices(self) -> _core.Prices:
        fixed = fixed_costs(self.scenario.costs) or (math.nan,) * 4
        per_row = (self.floor, self.totals.stake[1]) if self.per_row else None
        return _core.Prices(self.limits, self.t, fixed, per_row)


def class_scale(weight: tuple[float, float], prevalence: float | None) -> tuple[float, float]:
    """The factors for the (negatives, positives) that bring them to a prevalence."""
    if prevalence is None:
        return 1.0, 1.0
    negatives, positives = weight
    if not (negatives and positives):
        raise ValueError(
            "prevalence reweights the two classes, but y_true holds only one. "
            "Pass rows of both classes, or leave prevalence out."
        )
    total = negatives + positives
    return (1 - prevalence) * total / negatives, prevalence * total / positives


def _check_size(greatest_total: float) -> None:
    if not math.isfinite(greatest_total):
        raise ValueError("The total cost is too large for float64. Use a larger unit of cost.")


def _check_mean_stakes(totals: Totals) -> None:
    classes = ("fp - tn over the negatives", "fn - tp over the positives")
    for what, weight, stake, absolute in zip(classes, *totals[:3], strict=True):
        if stake < -SLACK * absolute:
            raise ValueError(
                f"The mean of {what} is {stake / weight:g}, so on the whole that mistake would "
                "pay. Give losses as positive costs and gains as negative ones."
            )
    if all(totals.weight) and max(totals.stake) <= 0:
        raise ValueError(
            "On average neither mistake costs anything. Make fp exceed tn, or fn exceed tp."
        )
