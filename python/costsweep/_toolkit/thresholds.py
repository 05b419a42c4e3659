"""Thresholds that follow from the costs and a model of the scores, without any labels."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.input.columns import Alignment, Floats, check_finite
from costsweep._core.messages import Message, Row
from costsweep._core.scalars import as_finite, as_positive, as_share
from costsweep._core.spec.costs import Costs, cost_columns, fixed_costs


@documented(papers.COST_SENSITIVE)
def bayes_threshold(costs: Costs, *, cost_data: Any = None) -> float | Floats:
    """Return the cheapest threshold for calibrated probabilities: C_FP / (C_FP + C_FN).

    With per-row costs each row gets its own, which can beat any single threshold. It is ``inf``
    where a miss costs nothing extra, and 0 where only a miss does.

    Parameters
    ----------
    costs : Costs
        What each outcome costs.
    $cost_data

    Returns
    -------
    float or ndarray
        The threshold, or one for each row if the costs vary.

    Examples
    --------
    >>> bayes_threshold(Costs(fp=1, fn=9))
    0.1
    >>> bayes_threshold(Costs(tp=10, fp=10, fn=[1000, 40, 5]))
    array([0.01, 0.25,  inf])
    """
    _require_costs(costs)
    columns = cost_columns(costs, cost_data)
    lengths = {name: len(values) for name, values, _ in columns if values.ndim}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The costs need one value a row, but their lengths are {lengths}.")
    rows = Alignment("the costs", next(iter(lengths.values()), 0))
    for name, values, index in columns:
        check_finite(values, name)
        if values.ndim:
            rows.add(name, len(values), index)
    # Dividing by 4 changes no ratio, and keeps the sums below from overflowing.
    tp, fp, fn, tn = (values.astype(np.float64) / 4 for _, values, _ in columns)
    fp_cost, fn_cost = fp - tn, fn - tp
    if (perverse := (fp_cost < 0) & (fn_cost <= 0)).any():
        raise ValueError(
            Message(
                "At {row} a false alarm pays and a miss costs nothing, so no threshold is right. "
                "Give losses as positive costs and gains as negative ones.",
                row=Row(np.argmax(perverse)),
            )
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        break_even = np.where(fp_cost <= 0, 0, fp_cost / (fp_cost + fn_cost))
    thresholds = np.where(fn_cost <= 0, np.inf, break_even)
    return thresholds if thresholds.ndim else float(thresholds)


@documented(papers.COST_SENSITIVE)
def binormal_threshold(
    costs: Costs, *, mean_negative: float, mean_positive: float, sd: float, prevalence: float
) -> float:
    """Return the cheapest threshold for scores that are normal in each class, with one spread.

    Parameters
    ----------
    costs : Costs
        What each outcome costs, the same for every row.
    mean_negative, mean_positive : float
        Each class's mean score. The positives' must be the higher.
    sd : float
        The standard deviation within a class.
    prevalence : float
        The share of positives.

    Returns
    -------
    float
        The threshold, on the scores' own scale.

    Examples
    --------
    >>> costs = Costs(fp=1, fn=1)
    >>> binormal_threshold(costs, mean_negative=0, mean_positive=2, sd=1, prevalence=0.5)
    1.0
    """
    _require_costs(costs)
    if (fixed := fixed_costs(costs)) is None:
        raise ValueError("binormal_threshold needs costs that are the same for every row.")
    low, high = as_finite(mean_negative, "mean_negative"), as_finite(mean_positive, "mean_positive")
    if high <= low:
        raise ValueError(
            "mean_positive must exceed mean_negative, since higher scores mean positive. "
            "Negate the scores if yours run the other way."
        )
    sd, prevalence = as_positive(sd, "sd"), as_share(prevalence, "prevalence", ends=False)
    if not fixed.fn_cost:
        return math.inf
    if not fixed.fp_cost:
        return -math.inf
    log_odds = math.log((1 - prevalence) * fixed.fp_cost) - math.log(prevalence * fixed.fn_cost)
    return (high + low) / 2 + sd / (high - low) * sd * log_odds


def _require_costs(costs: object) -> None:
    if not isinstance(costs, Costs):
        raise TypeError(f"costs must be a Costs, such as Costs(fp=1, fn=5), not {costs!r}.")
