"""Cost-aware measures from other fields: the H measure, expected maximum profit and the like.

The best threshold takes exactly those edges of the ROC hull that pay. So the expected maximum
profit, which is a mean over uncertain costs, is a sum over edges in which each term has a closed
form.
"""

from __future__ import annotations

import bisect
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import ConfusionCurve, ResolvedScenario, Rows, curve_under
from costsweep._core.errors import warn_undefined_for_one_class
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, Floats, as_column
from costsweep._core.measures.evaluation import hull_edges
from costsweep._core.scalars import ROUNDING, as_positive, as_share

_OVERSHOOT = 1e-6  # by which a float32 probability may pass 0 or 1
_OUTLIERS = 0.01  # the share of the rows that may hold one score that is no risk


@documented(papers.H_MEASURE)
def h_measure_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    severity_ratio: float | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Compute Hand's H: the share of a useless model's mean loss that this one saves.

    It needs SciPy.

    Parameters
    ----------
    $y_true $y_score
    severity_ratio : float, optional
        The likeliest C_FP / C_FN. By default it is P / N, as in Anagnostopoulos and Hand's R
        package hmeasure. For the Beta(2, 2) of Hand's paper, pass 1.
    $sample_weight $pos_label $threads

    Returns
    -------
    float
        From 0, for a useless model, to 1, for a perfect one.

    Examples
    --------
    >>> round(h_measure_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8]), 4)
    0.5
    """
    if severity_ratio is not None:
        severity_ratio = as_positive(severity_ratio, "severity_ratio")
    curve, scenario = curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    if not scenario.has_both_classes:
        warn_undefined_for_one_class("the H measure is")
    return h_measure(curve, scenario, severity_ratio)


@documented()
def equal_error_rate(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Compute the rate at which false alarms and misses are equally common in their classes.

    It lies on the straight line between the two points of the ROC curve where those rates cross.

    Parameters
    ----------
    $y_true $y_score $sample_weight $pos_label $threads

    Returns
    -------
    float
        0 for a perfect model and 0.5 for a useless one, so lower is better.

    Examples
    --------
    >>> equal_error_rate([0, 0, 0, 0, 1, 1], [1, 2, 3, 5, 4, 6])
    0.25
    """
    curve, scenario = curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    if not scenario.has_both_classes:
        warn_undefined_for_one_class("the equal error rate is")
    return equal_errors(curve, scenario)


@documented(papers.EMPC)
def empc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    alpha: float = 6,
    beta: float = 14,
    clv: float = 200,
    incentive_cost: float = 10,
    contact_cost: float = 1,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Compute the expected maximum profit per customer of a campaign against churn.

    Churners are the positives. It needs SciPy.

    Parameters
    ----------
    $y_true $y_score
    alpha, beta : float
        The share of contacted churners who accept the offer follows Beta(alpha, beta).
    clv : float
        The value of a customer who stays.
    incentive_cost, contact_cost : float
        The cost of an offer that is accepted, and of making one.
    $sample_weight $pos_label $threads

    Returns
    -------
    float
        The profit per customer, in the currency of ``clv``.

    Examples
    --------
    >>> round(empc_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8]), 2)
    25.25
    """
    special = import_extra("scipy.special", "stats")
    alpha, beta = as_positive(alpha, "alpha"), as_positive(beta, "beta")
    incentive = as_positive(incentive_cost, "incentive_cost", zero=True)
    contact = as_positive(contact_cost, "contact_cost", zero=True)
    if (margin := as_positive(clv, "clv") - incentive) <= 0:
        raise ValueError("clv must exceed incentive_cost, or no offer could ever pay.")
    tp, fp = _edge_shares(
        *curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )
    income, outlay = margin * tp, contact * tp + (incentive + contact) * fp
    break_even = np.minimum(outlay / income, 1)
    mean_income = income * alpha / (alpha + beta) * special.betaincc(alpha + 1, beta, break_even)
    return float(np.sum(mean_income - outlay * special.betaincc(alpha, beta, break_even)))


@documented(papers.EMPCS)
def empcs_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    success_rate: float = 0.55,
    default_rate: float = 0.1,
    roi: float = 0.2644,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Compute the expected maximum profit of a credit score, as a share of the amount lent.

    Defaulters are the positives.

    Parameters
    ----------
    $y_true $y_score
    success_rate, default_rate : float
        The chances that a default loses none of the loan, and all of it. Otherwise the share that
        is lost is uniform.
    roi : float
        The return on a good loan.
    $sample_weight $pos_label $threads

    Returns
    -------
    float
        The profit, as a share of the amount lent.

    Examples
    --------
    >>> round(empcs_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8]), 4)
    0.1108
    """
    lose_all = as_share(default_rate, "default_rate")
    lose_part = 1 - as_share(success_rate, "success_rate") - lose_all
    if lose_part < -ROUNDING:
        raise ValueError("success_rate and default_rate are chances, so must sum to 1 or less.")
    roi = as_positive(roi, "roi", zero=True)
    tp, fp = _edge_shares(
        *curve_under(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )
    greatest_profit = np.maximum(tp - roi * fp, 0)
    return float(np.sum(greatest_profit * (lose_all + lose_part * greatest_profit / (2 * tp))))


@documented(papers.DECISION_CURVES)
def net_benefit(
    y_true: ArrayLike,
    y_score: ArrayLike,
    thresholds: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> Floats:
    """Compute the decision curve: TP / n - (FP / n) p / (1 - p), flagging ``score >= p``.

    The scores must be risks, from 0 to 1. Scores on another scale are refused.

    Parameters
    ----------
    $y_true $y_score
    thresholds : array-like
        Risks p, from 0 up to but not including 1. The result has the same shape.
    $sample_weight $pos_label $threads

    Returns
    -------
    ndarray
        True alarms per row, less the false ones at their worth, at each threshold.

    Examples
    --------
    >>> net_benefit([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8], [0.2, 0.5])
    array([0.4375, 0.25  ])
    """
    requested = np.asarray(thresholds)
    if requested.dtype.kind not in "iuf":
        raise TypeError(f"thresholds must be numbers, not {thresholds!r}.")
    risks = requested.astype(np.float64)
    if not ((risks >= 0) & (risks < 1)).all():
        raise ValueError("thresholds are risks, and must be at least 0 and below 1.")
    table = Rows(y_true, None, sample_weight, pos_label, None, threads).curve(y_score).table()
    check_risks(table.thresholds, table.tp, table.fp)
    score_type = as_column(y_score, "y_score").dtype
    cuts = (
        risks.astype(score_type) if score_type in ("float16", "float32") else risks
    )  # as a policy compares
    return net_benefit_at(risks, table.thresholds, table.tp, table.fp, cuts)


def h_measure(
    curve: ConfusionCurve, scenario: ResolvedScenario, severity_ratio: float | None = None
) -> float:
    """Compute the H measure of a curve, which is NaN unless the rows hold both classes."""
    special = import_extra("scipy.special", "stats")
    if not scenario.has_both_classes:
        return math.nan
    positives, negatives = scenario.positives, scenario.negatives
    a, b = 2, 1 + (negatives / positives if severity_ratio is None else 1 / severity_ratio)

    def least_loss(tp: Any, fp: Any) -> float:
        """Return Σ E[min(c·fp, (1 - c)·tp)] over c ~ Beta(a, b), times a + b."""
        flagged = a * fp * special.betainc(a + 1, b, tp / (tp + fp))
        ignored = b * tp * special.betainc(b + 1, a, fp / (tp + fp))
        return float(np.sum(flagged + ignored))

    edges = hull_edges(curve, scenario)
    return 1 - least_loss(edges.tp, edges.fp) / least_loss(positives, negatives)


def equal_errors(curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
    """Compute the equal error rate of a curve, which is NaN unless the rows hold both classes."""
    if not scenario.has_both_classes:
        return math.nan
    table = curve.table()
    tp, fp = table.tp, table.fp

    def excess(i: int) -> float:
        """Return the false positive rate less the false negative rate, which rises from -1 to 1."""
        return float(fp[i] / fp[-1] - (tp[-1] - tp[i]) / tp[-1])

    after = bisect.bisect_left(range(len(tp)), True, key=lambda i: excess(i) >= 0)
    share = excess(after - 1) / (excess(after - 1) - excess(after))
    return float((fp[after - 1] + share * (fp[after] - fp[after - 1])) / fp[-1])


def check_risks(thresholds: Floats, tp: Array, fp: Array) -> None:
    """Refuse scores outside 0 to 1, other than by rounding or as one rare outlier.

    The arguments are a sweep's, whose thresholds are ``inf`` and then the scores, falling.
    """
    least, greatest = float(thresholds[-1]), float(thresholds[1])
    if least >= -_OVERSHOOT and greatest <= 1 + _OVERSHOOT:
        return
    outside = (thresholds[1:] < -_OVERSHOOT) | (thresholds[1:] > 1 + _OVERSHOOT)
    weights = np.diff(tp + fp)
    if outside.sum() > 1 or weights[outside].sum() > _OUTLIERS * weights.sum():
        raise ValueError(
            f"The scores run from {least!r} to {greatest!r}, so they are not risks, and net "
            "benefit compares each score with a risk. Pass probabilities: divide per cent by 100, "
            "or turn other scores into risks with calibration(...).predict, fitted on other rows."
        )


def net_benefit_at(
    risks: Floats, scores: Floats, tp: Array, fp: Array, cuts: Array | None = None
) -> Floats:
    """Compute the net benefit at each risk from a sweep's thresholds, ``scores``, and counts.

    ``cuts`` are the risks as the scores are compared with them, if rounding makes those differ.
    """
    rows = len(scores) - 1 - np.searchsorted(scores[::-1], risks if cuts is None else cuts)
    return np.asarray((tp[rows] - fp[rows] * risks / (1 - risks)) / (tp[-1] + fp[-1]))


def _edge_shares(curve: ConfusionCurve, scenario: ResolvedScenario) -> tuple[Floats, Floats]:
    """Return the positives and negatives, as shares of all rows, of each edge with positives."""
    edges = hull_edges(curve, scenario)
    return edges.tp[edges.tp > 0] / scenario.size, edges.fp[edges.tp > 0] / scenario.size
