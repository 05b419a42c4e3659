"""Measures from neighbouring work, over the same hull and counts.

The best threshold takes exactly those edges of the hull that pay. So a mean over uncertain costs
is a sum over edges, and each term has a closed form.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._measure.ranking import Ranking, rank
from costsweep._spec.columns import Array, Floats
from costsweep._spec.errors import import_extra
from costsweep._spec.scalars import SLACK, as_positive, as_share


def h_measure(ranking: Ranking, severity_ratio: float | None = None) -> float:
    special = import_extra("scipy.special", "stats")
    if not ranking.has_both_classes("the H measure is"):
        return math.nan
    positives, negatives = ranking.terms.positives, ranking.terms.negatives
    a, b = 2, 1 + (negatives / positives if severity_ratio is None else 1 / severity_ratio)

    def least_loss(hits: Any, alarms: Any) -> float:
        """Σ E[min(c·alarms, (1 - c)·hits)], times a + b."""
        flagged = a * alarms * special.betainc(a + 1, b, hits / (hits + alarms))
        ignored = b * hits * special.betainc(b + 1, a, alarms / (hits + alarms))
        return float(np.sum(flagged + ignored))

    return 1 - least_loss(*ranking.hull_edges()[1:]) / least_loss(positives, negatives)


def h_measure_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    severity_ratio: float | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> float:
    """Hand's H: the share of a useless model's mean loss that this one saves. Needs SciPy.

    The other parameters are those of `evaluate`.

    Parameters
    ----------
    severity_ratio : float, optional
        The likeliest C_FP / C_FN. By default it is P / N.

    Examples
    --------
    >>> round(h_measure_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8]), 4)
    0.5
    """
    if severity_ratio is not None:
        severity_ratio = as_positive(severity_ratio, "severity_ratio")
    ranking = rank(y_true, y_score, None, sample_weight, pos_label, None, threads)
    return h_measure(ranking, severity_ratio)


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
    """The expected maximum profit per customer of a campaign against churn. Needs SciPy.

    Churners are the positives. The other parameters are those of `evaluate`.

    Parameters
    ----------
    alpha, beta : float
        The share of contacted churners who accept the offer follows Beta(alpha, beta).
    clv : float
        The value of a customer who stays.
    incentive_cost, contact_cost : float
        The cost of an offer that is accepted, and of making one.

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
    hits, alarms = _edge_shares(
        rank(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )
    income, outlay = margin * hits, contact * hits + (incentive + contact) * alarms
    even = np.minimum(outlay / income, 1)
    mean_income = income * alpha / (alpha + beta) * special.betaincc(alpha + 1, beta, even)
    return float(np.sum(mean_income - outlay * special.betaincc(alpha, beta, even)))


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
    """The expected maximum profit of a credit score, as a share of the amount lent.

    Defaulters are the positives. The other parameters are those of `evaluate`.

    Parameters
    ----------
    success_rate, default_rate : float
        The chances that a default loses none of the loan, and all of it. Otherwise the share that
        is lost is uniform.
    roi : float
        The return on a good loan.

    Examples
    --------
    >>> round(empcs_score([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8]), 4)
    0.1108
    """
    lose_all = as_share(default_rate, "default_rate")
    lose_part = 1 - as_share(success_rate, "success_rate") - lose_all
    if lose_part < -SLACK:
        raise ValueError("success_rate and default_rate are chances, so must sum to 1 or less.")
    roi = as_positive(roi, "roi", zero=True)
    hits, alarms = _edge_shares(
        rank(y_true, y_score, None, sample_weight, pos_label, None, threads)
    )
    greatest_profit = np.maximum(hits - roi * alarms, 0)
    return float(np.sum(greatest_profit * (lose_all + lose_part * greatest_profit / (2 * hits))))


def net_benefit(
    y_true: ArrayLike,
    y_score: ArrayLike,
    thresholds: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> Floats:
    """The decision curve: TP / n - (FP / n) p / (1 - p), flagging ``score >= p``.

    The other parameters are those of `evaluate`.

    Parameters
    ----------
    thresholds : array-like
        Risks p, from 0 up to but not including 1. The result has the same shape.

    Examples
    --------
    >>> net_benefit([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.8], [0.2, 0.5])
    array([0.4375, 0.25  ])
    """
    given = np.asarray(thresholds)
    if given.dtype.kind not in "iuf":
        raise TypeError(f"thresholds must be numbers, not {thresholds!r}.")
    risks = given.astype(np.float64)
    if not ((risks >= 0) & (risks < 1)).all():
        raise ValueError("thresholds are risks, and must be at least 0 and below 1.")
    ranking = rank(y_true, y_score, None, sample_weight, pos_label, None, threads)
    return net_benefit_at(risks, *ranking.table()[:3])


def net_benefit_at(risks: Floats, scores: Floats, tp: Array, fp: Array) -> Floats:
    rows = len(scores) - 1 - np.searchsorted(scores[::-1], risks)
    return np.asarray((tp[rows] - fp[rows] * risks / (1 - risks)) / (tp[-1] + fp[-1]))


def _edge_shares(ranking: Ranking) -> tuple[Floats, Floats]:
    """The positives and negatives, as shares of all rows, of each edge that has positives."""
    _, hits, alarms = ranking.hull_edges()
    size = ranking.terms.positives + ranking.terms.negatives
    return hits[hits > 0] / size, alarms[hits > 0] / size
