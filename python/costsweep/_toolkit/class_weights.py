"""The weights that costs give the classes, and whether the usual shortcuts agree with them."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import ResolvedScenario, Rows, resolve
from costsweep._core.formatting import (
    describe_reweighting,
    format_amount,
    format_share,
    states_no_costs,
)
from costsweep._core.input.columns import Floats
from costsweep._core.measures.result import Result
from costsweep._core.spec.cost_range import CostRange, stated_form
from costsweep._core.spec.costs import Costs, cost_names
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    refuse_rule,
    without_rule,
)

# Cost ratios this close choose practically the same thresholds.
_AGREEMENT = 1.05
# In the study of extreme costs, Weighted Accuracy usually ranks models badly once this share of the
# rows carries this share of the costs.
_FEW_ROWS, _MOST_COST = 0.02, 0.3
# The quantiles that stand for a distribution of costs, whose support may hold every ratio.
_MIDDLE = (0.05, 0.95)


@documented(papers.WEIGHTED_ACCURACY, papers.COST_SENSITIVE)
def reweight(
    y_true: ArrayLike,
    *,
    costs: Costs | CostRange | None = None,
    prevalence: float | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
) -> Floats:
    """Weight each class by what its mistakes cost, and by how common it will be.

    The weights keep their original total. Use them for training and for measures that ignore costs:
    accuracy under them is Weighted Accuracy. A cost-aware measure would count the costs twice.

    Parameters
    ----------
    $y_true
    costs : Costs or CostRange, optional
        Per-row costs count by their class means, and a range by the weight whose t is E[t].
    prevalence : float, optional
        The share of positives to aim for. 0.5 balances the classes.
    $sample_weight $pos_label

    Returns
    -------
    ndarray
        A weight for each row.

    Examples
    --------
    >>> reweight([1, 0, 0, 0], costs=Costs(fp=1, fn=5))
    array([2.5, 0.5, 0.5, 0.5])
    """
    scenario = Scenario(costs, prevalence=prevalence)
    if cost_names(costs):
        raise ValueError("reweight cannot look up named costs. Put the column itself in Costs.")
    rows = Rows(y_true, costs, sample_weight, pos_label)
    resolved = resolve(scenario, rows.totals())
    scales = resolved.negative_scale, resolved.positive_scale
    of_negatives, of_positives = scales if costs is None else _cost_factors(resolved)
    weights = np.where(rows.positive(), of_positives, of_negatives)
    return weights if rows.weights is None else weights * rows.weights


class _StatedCosts(NamedTuple):
    """How the costs were stated, which a `Diagnosis` needs in order to describe them."""

    opening: str  # of the sentence that gives the ratio
    weights: tuple[float, float]  # the least and the greatest C_FN / (C_FN + C_FP)
    notes: tuple[str, ...]  # sentences to print after that one
    is_constant: bool  # whether per-row costs are the same throughout each class


@dataclass(frozen=True, eq=False)
class Diagnosis(Result):
    """The result of `diagnose`. Print it for the findings in words.

    Attributes
    ----------
    weight : float
        The costs' C_FN / (C_FN + C_FP). Under a `CostRange`, the weight whose t is E[t].
    accuracy_weight, balancing_weight : float
        The weight that plain accuracy on these rows assumes, and that balancing the classes does.
    accuracy_agrees, balancing_agrees : bool
        Whether that assumed cost ratio is within 5% of the real one, or of any in a `CostRange`.
        Of a distribution, the middle 90% counts.
    top_cost_share : float or None
        With per-row costs, the share of the error costs that the costliest 2% of rows carry.
    few_rows_dominate : bool
        Whether that share reaches 30%, mostly through costs above their class's mean. Weighted
        Accuracy uses those means, and can then be far out. Without scores, False vouches for
        nothing: models may differ on just the costly rows.
    """

    weight: float
    accuracy_weight: float
    balancing_weight: float
    accuracy_agrees: bool
    balancing_agrees: bool
    top_cost_share: float | None
    few_rows_dominate: bool
    _stated: _StatedCosts = field(repr=False)

    def __str__(self) -> str:
        stated = self._stated
        weights = stated.weights
        low, high = map(_format_ratio, weights)
        ratio = low if low == high else f"between {low} and {high}"
        lines = [
            f"{stated.opening} cost of a miss to that of a false alarm is {ratio}.",
            *stated.notes,
            _describe_shortcut(
                "Plain accuracy", self.accuracy_weight, self.accuracy_agrees, weights
            ),
            _describe_shortcut(
                "Balancing the classes", self.balancing_weight, self.balancing_agrees, weights
            ),
        ]
        if self.top_cost_share is None or stated.is_constant:
            lines.append(
                "Costs do not vary within a class, so Weighted Accuracy follows them exactly."
            )
        else:
            risk = "can be far from" if self.few_rows_dominate else "can still differ from"
            lines.append(
                f"The costliest {_FEW_ROWS:.0%} of rows carry {format_share(self.top_cost_share)} "
                "of what mistakes could cost. Weighted Accuracy sees only each class's mean cost, "
                f"so its ranking {risk} the real one. Compare models by their cost."
            )
        return "\n".join(textwrap.fill(line, 88) for line in lines)


@documented(papers.WEIGHTED_ACCURACY)
def diagnose(
    y_true: ArrayLike,
    scenario: ScenarioLike | None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Diagnosis:
    """Find out whether accuracy, class balancing and Weighted Accuracy suit these costs.

    Limits play no part.

    Parameters
    ----------
    $y_true $scenario $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    Diagnosis
        Print it for the findings in words.

    Examples
    --------
    >>> print(diagnose([1] + [0] * 9, Costs(fp=1, fn=9)))
    The cost of a miss to that of a false alarm is 9 to 1.
    Plain accuracy does not agree: it assumes 1 to 1.
    Balancing the classes agrees: it assumes 9 to 1.
    Costs do not vary within a class, so Weighted Accuracy follows them exactly.
    """
    refuse_rule(as_scenario(scenario), "diagnose", only_with="episode")
    scenario = without_rule(scenario)
    rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
    resolved = resolve(scenario, rows.totals())
    if not resolved.has_both_classes:
        raise ValueError("y_true holds only one class. diagnose needs both.")

    def weight_at(t: float) -> float:
        return (
            (1 - t) * resolved.negatives / ((1 - t) * resolved.negatives + t * resolved.positives)
        )

    # Each shortcut acts as if the negatives held some share t of the greatest cost.
    accuracy_t = resolved.totals.negatives / (resolved.totals.negatives + resolved.totals.positives)
    balancing_t = 0.5
    top = rows.targets.concentration(resolved, _FEW_ROWS) if resolved.has_row_costs else None
    opening, ends = _stated_shares(scenario, resolved)
    notes = []
    if scenario.prevalence is not None:
        reweighting = describe_reweighting(1 - accuracy_t, scenario.prevalence)
        notes.append(f"{reweighting} The shortcuts are taken on the rows as they are.")
    weights = weight_at(max(ends)), weight_at(min(ends))
    return Diagnosis(
        weight=weight_at(resolved.t),
        accuracy_weight=weight_at(accuracy_t),
        balancing_weight=weight_at(balancing_t),
        accuracy_agrees=_odds_within(accuracy_t, ends, _AGREEMENT),
        balancing_agrees=_odds_within(balancing_t, ends, _AGREEMENT),
        top_cost_share=None if top is None else top.share,
        few_rows_dominate=top is not None and _MOST_COST <= top.share < 2 * top.excess_share,
        _stated=_StatedCosts(opening, weights, tuple(notes), top is not None and top.is_constant),
    )


def _cost_factors(scenario: ResolvedScenario) -> tuple[float, float]:
    """Return the factors for each class that leave the negatives the share t of the weight."""
    if not scenario.has_both_classes:
        if scenario.has_currency and not scenario.error_cost:
            raise ValueError("y_true holds only one class, and these costs give it no weight.")
        return 1.0, 1.0
    negatives, positives = scenario.totals.negatives, scenario.totals.positives
    total = negatives + positives
    return scenario.t * total / negatives, (1 - scenario.t) * total / positives


def _stated_shares(scenario: Scenario, resolved: ResolvedScenario) -> tuple[str, tuple[float, ...]]:
    """Return the opening words of the sentence on the costs, and the values of t at their ends."""
    if states_no_costs(scenario):
        return "No costs were stated, so thresholds are chosen as if the", (resolved.t,)
    if not isinstance(scenario.costs, CostRange):
        return "On average, the" if resolved.has_row_costs else "The", (resolved.t,)
    opening, quantiles = "The", (0.0, 1.0)
    if not isinstance(stated_form(scenario.costs)[1], tuple):
        opening, quantiles = f"With {_MIDDLE[1] - _MIDDLE[0]:.0%} probability, the", _MIDDLE
    return opening, tuple(resolved.distribution.t_at(np.array(quantiles)).tolist())


def _odds_within(share: float, ends: tuple[float, ...], factor: float) -> bool:
    """Return whether a share's odds lie between those of the ends, give or take a factor."""
    low, high = min(ends), max(ends)
    reaches_low = low * (1 - share) <= factor * share * (1 - low)
    return reaches_low and share * (1 - high) <= factor * high * (1 - share)


def _format_ratio(weight: float) -> str:
    return f"{format_amount(weight / (1 - weight))} to 1" if weight < 1 else "1 to 0"


def _describe_shortcut(
    shortcut: str, weight: float, agrees: bool, weights: tuple[float, float]
) -> str:
    verdict = "agrees" if agrees else "does not agree"
    if agrees and not _odds_within(weight, weights, 1 + 1e-9):
        verdict += f" to within {_AGREEMENT - 1:.0%}"
    return f"{shortcut} {verdict}: it assumes {_format_ratio(weight)}."
