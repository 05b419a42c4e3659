"""The public functions that return one number. Their parameters are those of `evaluate`."""

import math
from typing import Any

from numpy.typing import ArrayLike

from costsweep._engine import curve_under
from costsweep._measure.functions import operating_point
from costsweep._measure.metrics import METRICS, metric_name
from costsweep._spec.scenario import ScenarioLike, as_scenario, replace, without_budget
from costsweep._support.errors import warn_one_class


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
    """The mean share of the feasible region that costs more than the best feasible threshold.

    It runs from 0 to 1, and is 0 if no threshold is feasible. See `evaluate` for the parameters.

    Examples
    --------
    >>> scenario = Scenario(CostRange(fp_to_fn=(0.1, 0.3)), min_precision=0.25, max_alert_rate=0.9)
    >>> round(partial_voros_score([1, 0, 1] + [0] * 7, range(10, 0, -1), scenario), 4)
    0.9833
    """
    inputs = y_true, y_score, scenario, sample_weight, pos_label, cost_data, threads
    return METRICS["partial_voros"].score(*curve_under(*inputs, pruned=True))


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
    """The mean share of ROC space that costs more than the best threshold, ignoring the limits.

    See `evaluate` for the parameters.

    Examples
    --------
    >>> round(voros_score([1, 0], [0.5, 0.5]), 4)  # a useless model gets 3/2 - ln 2
    0.8069
    """
    scenario = without_budget(scenario)
    return METRICS["voros"].score(
        *curve_under(y_true, y_score, scenario, sample_weight, pos_label, cost_data, threads)
    )


def partial_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """The share of the feasible region that lies under the ROC curve, ignoring the costs.

    With only ``max_fpr`` it is the usual raw partial AUC divided by that limit. See `evaluate` for
    the parameters.

    Examples
    --------
    >>> partial_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8], Scenario(max_fpr=0.5))
    0.5
    """
    limits = replace(as_scenario(scenario), costs=None)
    metric_name("partial_auc", limits)
    return METRICS["partial_auc"].score(
        *curve_under(y_true, y_score, limits, sample_weight, pos_label, None, threads)
    )


def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """The area under the ROC curve. Ties count half. See `evaluate` for the parameters.

    Examples
    --------
    >>> roc_auc_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8])
    0.75
    """
    return METRICS["auc"].score(
        *curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )


def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """The mean, over positives, of the precision at their score. See `evaluate` for the parameters.

    Examples
    --------
    >>> round(average_precision_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8]), 4)
    0.8333
    """
    return METRICS["average_precision"].score(
        *curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )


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
    """Accuracy with each row weighted by what its mistake costs; 1 minus the normalized cost.

    Under a `CostRange` it is the mean over the range. See `operating_point` for the parameters.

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
        warn_one_class("weighted accuracy under these costs is")
    return point.weighted_accuracy
