"""Whether the usual shortcuts suit some costs."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._display.numbers import format_amount
from costsweep._engine import ResolvedScenario, Rows, resolve
from costsweep._measure.result import Result
from costsweep._spec.scenario import ScenarioLike, as_scenario

# Cost ratios this close choose practically the same thresholds.
_AGREEMENT = 1.05
# The WA paper saw WA stop tracking the cost once about 2% of the rows carried 60% of it.
_FEW_ROWS, _MOST_COST = 0.02, 0.6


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
        Whether that assumed cost ratio is within 5% of the real one.
    top_cost_share : float or None
        With per-row costs, the share of the error costs that the costliest 2% of rows carry.
    few_rows_dominate : bool
        Whether that share reaches 60%, mostly through costs above their class's mean. Weighted
        Accuracy uses those means, and then misleads.
    """

    weight: float
    accuracy_weight: float
    balancing_weight: float
    accuracy_agrees: bool
    balancing_agrees: bool
    top_cost_share: float | None
    few_rows_dominate: bool

    def __str__(self) -> str:
        lines = [
            f"The cost of a miss to that of a false alarm is {_ratio(self.weight)}.",
            _verdict("Plain accuracy", self.accuracy_weight, self.accuracy_agrees),
            _verdict("Balancing the classes", self.balancing_weight, self.balancing_agrees),
        ]
        if self.top_cost_share is None:
            lines.append(
                "Costs do not vary within a class, so Weighted Accuracy follows them exactly."
            )
        else:
            advice = (
                "Weighted Accuracy will mislead, so compare models by their cost."
                if self.few_rows_dominate
                else "Weighted Accuracy is a fair guide."
            )
            lines.append(
                f"The costliest {_FEW_ROWS:.0%} of rows carry {self.top_cost_share:.0%} of the "
                f"cost. {advice}"
            )
        return "\n".join(textwrap.fill(line, 88) for line in lines)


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

    The parameters are those of `evaluate`.

    Examples
    --------
    >>> print(diagnose([1] + [0] * 9, Costs(fp=1, fn=9)))
    The cost of a miss to that of a false alarm is 9 to 1.
    Plain accuracy does not agree: it assumes 1 to 1.
    Balancing the classes agrees: it assumes 9 to 1.
    Costs do not vary within a class, so Weighted Accuracy follows them exactly.
    """
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
    resolved = resolve(scenario, rows.totals())
    if not resolved.has_both_classes:
        raise ValueError("y_true holds only one class. diagnose needs both.")

    def weight_at(t: float) -> float:
        return (
            (1 - t) * resolved.negatives / ((1 - t) * resolved.negatives + t * resolved.positives)
        )

    # Each shortcut acts as if the negatives held some share t of the greatest cost.
    accuracy_t, balancing_t = (
        resolved.totals.negatives / (resolved.totals.negatives + resolved.totals.positives),
        0.5,
    )
    top_share, excess_share = (
        _concentration(rows, resolved) if resolved.has_row_costs else (None, 0)
    )
    return Diagnosis(
        weight=weight_at(resolved.t),
        accuracy_weight=weight_at(accuracy_t),
        balancing_weight=weight_at(balancing_t),
        accuracy_agrees=_agree(resolved.t, accuracy_t),
        balancing_agrees=_agree(resolved.t, balancing_t),
        top_cost_share=top_share,
        few_rows_dominate=top_share is not None and _MOST_COST <= top_share < 2 * excess_share,
    )


def _agree(t: float, other: float) -> bool:
    low, high = sorted([t * (1 - other), other * (1 - t)])
    return high <= _AGREEMENT * low


def _concentration(rows: Rows, resolved: ResolvedScenario) -> tuple[float, float]:
    """The costliest rows' share of all error costs, and their share above the class means."""
    positive = rows.positive()
    costs = np.abs(rows.targets.error_costs())
    weights = np.where(positive, resolved.positive_scale, resolved.negative_scale)
    if rows.weights is not None:
        weights *= rows.weights
    order = np.argsort(-costs, kind="stable")
    costs, weights, positive = costs[order], weights[order], positive[order]
    room = _FEW_ROWS * weights.sum() - (np.cumsum(weights) - weights)
    top = np.clip(room, 0, weights)
    means = np.array([resolved.totals.mean_absolute_error_cost(label) for label in (False, True)])
    whole = weights @ costs
    return float(top @ costs / whole), float(top @ (costs - means[1 * positive]) / whole)


def _ratio(weight: float) -> str:
    return f"{format_amount(weight / (1 - weight))} to 1" if weight < 1 else "1 to 0"


def _verdict(shortcut: str, weight: float, agrees: bool) -> str:
    return f"{shortcut} {'agrees' if agrees else 'does not agree'}: it assumes {_ratio(weight)}."
