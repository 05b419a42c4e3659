"""The public functions that return one number. Their parameters are those of `evaluate`."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import curve_under
from costsweep._core.errors import warn_undefined_for_one_class
from costsweep._core.measures.functions import operating_point
from costsweep._core.measures.metrics import METRICS
from costsweep._core.spec.scenario import (
    ScenarioLike,
    as_scenario,
    refuse_rule,
    replace,
    without_rule,
)


@documented(papers.PARTIAL_VOROS)
def partial_voros_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> float:
    """Compute the partial volume over the ROC surface: how cheap a model is within the limits.

    Of all the classifiers that would meet the limits, it is the share that cost more than this
    model's best threshold, averaged over the range of costs. Use it to rank models when alerts are
    limited and costs are known only roughly.

    Parameters
    ----------
    $y_true $y_score $scenario $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    float
        From 0 to 1, and higher is better. It is 0 if no threshold meets the limits.

    Examples
    --------
    >>> scenario = Scenario(CostRange(fp_to_fn=(0.1, 0.3)), min_precision=0.25, max_alert_rate=0.9)
    >>> round(partial_voros_score([1, 0, 1] + [0] * 7, range(10, 0, -1), scenario), 4)
    0.9833
    """
    inputs = y_true, y_score, scenario, sample_weight, pos_label, cost_data, threads
    return METRICS["partial_voros"].score(*curve_under(*inputs, pruned=True))


@documented(papers.VOROS)
def voros_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> float:
    """Compute the volume over the ROC surface: how cheap a model is, ignoring any limits.

    Of all possible classifiers, it is the share that cost more than this model's best threshold,
    averaged over the range of costs.

    Parameters
    ----------
    $y_true $y_score $optional_scenario $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    float
        From 0 to 1, and higher is better.

    Examples
    --------
    >>> round(voros_score([1, 0], [0.5, 0.5]), 4)  # a useless model gets 3/2 - ln 2
    0.8069
    """
    scenario = without_rule(scenario)
    return METRICS["voros"].score(
        *curve_under(y_true, y_score, scenario, sample_weight, pos_label, cost_data, threads)
    )


@documented(papers.PARTIAL_VOROS)
def partial_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Compute the share of the feasible region under the ROC curve, ignoring the costs.

    With only ``max_fpr`` it is the usual raw partial AUC divided by that limit.

    Parameters
    ----------
    $y_true $y_score $scenario $sample_weight $pos_label $threads

    Returns
    -------
    float
        From 0 to 1. NaN if the limits leave no area.

    Examples
    --------
    >>> partial_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8], Scenario(max_fpr=0.5))
    0.5
    """
    limits = replace(as_scenario(scenario), costs=None)
    refuse_rule(limits, "partial AUC")
    return METRICS["partial_auc"].score(
        *curve_under(y_true, y_score, limits, sample_weight, pos_label, None, threads)
    )


@documented(papers.ROC)
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Compute the area under the ROC curve. Ties count half.

    Parameters
    ----------
    $y_true $y_score $sample_weight $pos_label $threads

    Returns
    -------
    float
        From 0 to 1. Random scores get about 0.5.

    Examples
    --------
    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8])
    0.75
    """
    return METRICS["auc"].score(
        *curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )


@documented(papers.PRECISION_RECALL)
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Compute average precision: the mean, over positives, of the precision at their score.

    Parameters
    ----------
    $y_true $y_score $sample_weight $pos_label $threads

    Returns
    -------
    float
        From 0 to 1. Random scores get about the share of positives.

    Examples
    --------
    >>> round(average_precision_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8]), 4)
    0.8333
    """
    return METRICS["average_precision"].score(
        *curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )


@documented(papers.WEIGHTED_ACCURACY)
def weighted_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    scenario: ScenarioLike | None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> float:
    """Compute accuracy with each row weighted by what its mistake costs.

    That is 1 minus the normalized cost. Under a `CostRange` it is the mean over the range.

    Parameters
    ----------
    $y_true $y_pred $scenario $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    float
        From 0, for every row wrong, to 1, for every row right.

    Examples
    --------
    >>> weighted_accuracy_score([1, 0, 0, 0], [1, 1, 0, 0], Costs(fp=1, fn=5))
    0.875
    """
    point = operating_point(
        y_true,
        y_pred,
        scenario,
        sample_weight=sample_weight,
        pos_label=pos_label,
        cost_data=cost_data,
        threads=threads,
    )
    if math.isnan(point.weighted_accuracy):
        warn_undefined_for_one_class("weighted accuracy under these costs is")
    return point.weighted_accuracy
