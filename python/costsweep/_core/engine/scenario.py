"""Conversion of scenarios to the kernel's types."""

import functools
from typing import Any

import numpy as np

from costsweep import _kernel
from costsweep._core.spec.cost_range import CostRange, quantile_function, stated_form
from costsweep._core.spec.costs import fixed_costs
from costsweep._core.spec.scenario import (
    Scenario,
    pooled_alerts,
    prevalence_ends,
    prevalence_midpoint,
    rule_of,
)

_FORMS = {form.name.lower(): form for form in _kernel.RatioForm}


def resolve(
    scenario: Scenario,
    totals: _kernel.Totals,
    stated_size: float | None = None,
    stated_odds: float | None = None,
) -> _kernel.ResolvedScenario:
    """Apply a scenario to rows with these totals, which fixes its costs, limits and weights.

    If the scenario was stated for other rows, ``max_alerts`` stays the same share of
    ``stated_size``, and a range over t keeps the cost ratios that it had at an N / P of
    ``stated_odds``.
    """
    return kernel_scenario(scenario).resolve(totals, stated_size, stated_odds)


def kernel_scenario(scenario: Scenario) -> _kernel.Scenario:
    """Return the kernel's form of a scenario, which is made once and cached on it."""
    try:
        return scenario._in_kernel  # type: ignore[no-any-return]
    except AttributeError:
        pass
    costs: _kernel.CostRange | _kernel.FixedCosts | None
    if isinstance(scenario.costs, CostRange):
        costs = _kernel_range(scenario.costs)
    else:
        fixed = fixed_costs(scenario.costs)
        costs = None if fixed is None else _kernel.FixedCosts(*fixed)
    alerting = _kernel.Alerting.PLAIN
    if rule := rule_of(scenario):
        alerting = (
            _kernel.Alerting.SHARED_ALERTS if rule.time is None else _kernel.Alerting.WHOLE_ALERTS
        )
    middle, ends = prevalence_midpoint(scenario.prevalence), prevalence_ends(scenario.prevalence)
    converted = _kernel.Scenario(costs, limits_of(scenario), middle, alerting, ends)
    object.__setattr__(scenario, "_in_kernel", converted)
    return converted


def limits_of(scenario: Scenario) -> dict[str, float]:
    """Return the limits that a threshold could break. A budget for each period is not one."""
    keywords: dict[str, Any] = vars(scenario) | {"max_alerts": pooled_alerts(scenario)}
    return {name: keywords[name] for name in _kernel.LIMITS if keywords[name] is not None}


def ratio_distribution(costs: CostRange, stated_odds: float) -> _kernel.CostDistribution:
    """Return the distribution of ``fp_to_fn``, which is the ROC slope for balanced classes."""
    return _kernel.CostDistribution(_kernel_range(costs), odds=1, stated_odds=stated_odds)


def ratio_support(scenario: _kernel.ResolvedScenario) -> tuple[float, float]:
    """Return the least and greatest ``fp_to_fn``. The rows must hold both classes."""
    low, high = (
        slope * scenario.positives / scenario.negatives for slope in scenario.distribution.support
    )
    return low, high


def _kernel_range(costs: CostRange) -> _kernel.CostRange:
    form, spread = stated_form(costs)
    if isinstance(spread, tuple):
        return _kernel.CostRange(_FORMS[form], *spread)
    return _tabulated(costs)


@functools.lru_cache(maxsize=32)
def _tabulated(costs: CostRange) -> _kernel.CostRange:
    """Tabulate a SciPy distribution's quantiles for the kernel, and cache the table."""
    form, spread = stated_form(costs)
    with np.errstate(divide="ignore", over="ignore"):  # far out in the tails
        low, high = spread.support()
        return _kernel.CostRange(_FORMS[form], low, high, quantile_function(spread))
