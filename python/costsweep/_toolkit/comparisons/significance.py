"""Tests of whether models differ: DeLong's on one data set, and rank tests across many."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import Rows
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.result import Result
from costsweep._toolkit.comparisons.models import merge_ties

# Friedman's test falls back on the chi-squared distribution after this many rank sums.
_MOST_RANK_SUMS = 5_000_000


@dataclass(frozen=True, eq=False)
class DeLongResult(Result):
    """The result of `delong_test`.

    Attributes
    ----------
    statistic : float
        The first model's AUC less the second's, in standard errors.
    pvalue : float
        The two-sided p-value.
    """

    statistic: float
    pvalue: float


@documented(papers.DELONG)
def delong_test(
    y_true: ArrayLike, y_score_a: ArrayLike, y_score_b: ArrayLike, *, pos_label: Any = None
) -> DeLongResult:
    """Test whether two models, scored on the same independent rows, have the same AUC.

    For any other metric, or for weights or clusters, use `compare`.

    Parameters
    ----------
    $y_true
    y_score_a, y_score_b : array-like
        Each model's scores. Higher means more likely positive.
    $pos_label

    Returns
    -------
    DeLongResult
        The z statistic and its two-sided p-value.

    Examples
    --------
    >>> y_true = [0, 0, 0, 1, 1, 1]
    >>> round(delong_test(y_true, [1, 2, 3, 4, 5, 6], [1, 5, 3, 2, 4, 6]).pvalue, 4)
    0.2207
    """
    rows = Rows(y_true, pos_label=pos_label)
    first = rows.order(y_score_a, "y_score_a").placements()
    differences = first - rows.order(y_score_b, "y_score_b").placements()
    positive = rows.positive()
    of_negatives, of_positives = differences[~positive], differences[positive]
    negatives, positives = len(of_negatives), len(of_positives)
    if min(negatives, positives) < 2:
        raise ValueError(
            f"DeLong's test needs at least 2 rows of each class to estimate a variance, but y_true "
            f"has {positives} positive and {negatives} negative. Pass more rows."
        )
    difference = of_positives.mean() / negatives
    error = math.sqrt(
        of_positives.var(ddof=1) / negatives**2 / positives
        + of_negatives.var(ddof=1) / positives**2 / negatives
    )
    if not error:
        statistic = math.copysign(math.inf, difference) if difference else 0.0
    else:
        statistic = float(difference / error)
    return DeLongResult(statistic, math.erfc(abs(statistic) / math.sqrt(2)))


def friedman(ranks: Floats) -> tuple[float, float]:
    """Return Friedman's statistic and p-value, from a row of ranks for each model.

    The p-value is exact unless the suite is too large to count.
    """
    if len(ranks) < 3:
        return math.nan, math.nan
    if (ranks == ranks[0]).all():
        return 0.0, 1.0
    statistic, approximate = import_extra("scipy.stats", "stats").friedmanchisquare(*ranks)
    exact = _exact_friedman((2 * ranks.T).astype(np.int64))
    return float(statistic), float(approximate if exact is None else exact)


def signed_ranks(gains: Floats, slack: Floats) -> Floats:
    """Rank one model's gains over the baseline by size, and give each rank its gain's sign.

    Gains whose sizes are within ``slack`` of each other tie, and gains of 0 are not ranked.
    """
    ranks, ranked = np.zeros(len(gains)), gains != 0
    sizes = merge_ties(np.abs(gains[ranked]), slack[ranked])
    ranks[ranked] = import_extra("scipy.stats", "stats").rankdata(sizes)
    return np.asarray(np.sign(gains) * ranks)


def wilcoxon(signed: Floats) -> float:
    """Return the exact two-sided p-value of one model's signed ranks, over all their signs."""
    signed = signed[signed != 0]
    if not len(signed):
        return 1.0
    ranks = (2 * np.abs(signed)).astype(np.int64)  # shared ranks may end in a half
    ranks //= np.gcd.reduce(ranks)
    lesser = int(min(ranks[signed > 0].sum(), ranks[signed < 0].sum()))
    chances, reach = np.zeros(lesser + 1), 1  # of each sum of positive ranks, up to the lesser
    chances[0] = 1
    for rank in np.sort(ranks).tolist():
        reach = min(reach + rank, lesser + 1)
        chances[rank:reach] += chances[: max(reach - rank, 0)]
        chances[:reach] *= 0.5
    return min(2 * float(chances.sum()), 1.0)


def holm(pvalues: Floats, tests: int) -> Floats:
    """Correct p-values by Holm's method, where they are some or all of a number of tests.

    Any others are taken to have a p-value of 1, which can only raise the result.
    """
    order = np.argsort(pvalues)
    corrected = np.empty_like(pvalues)
    corrected[order] = np.maximum.accumulate(pvalues[order] * (tests - np.arange(len(order))))
    return corrected.clip(max=1)


def _exact_friedman(datasets: Array) -> float | None:
    """Return the chance of rank sums this uneven, if each data set's ranks were shuffled.

    Which model has which sum does not matter, so the sums are kept sorted, and one data set need
    not be shuffled. The result is None if counting would take too long.
    """
    first, *others = sorted(np.sort(datasets).tolist(), key=lambda x: (-_count_permutations(x), x))
    sums, chances, work = np.array([first]), np.ones(1), 0
    for ranks in others:
        work += sums.size * _count_permutations(ranks)
        if work > _MOST_RANK_SUMS:
            return None
        permutations = _permutations(ranks)
        sums, which = _distinct_rows(
            np.sort((sums[:, None] + permutations).reshape(-1, len(ranks)))
        )
        chances = np.bincount(which, chances.repeat(len(permutations))) / len(permutations)
    uneven = (sums**2).sum(axis=1) >= (datasets.sum(axis=0) ** 2).sum()
    return min(float(chances[uneven].sum()), 1.0)


def _count_permutations(ranks: list[int]) -> int:
    repeats = (math.factorial(ranks.count(rank)) for rank in set(ranks))
    return math.factorial(len(ranks)) // math.prod(repeats)


def _permutations(ranks: list[int]) -> Array:
    """Return each distinct order of the ranks, as a row."""
    commonest, *others = sorted(ranks, key=ranks.count, reverse=True)
    permutations = np.array([[commonest]])
    for size, rank in enumerate(others, 2):
        if (permutations == rank).all():
            permutations = np.full((1, size), rank)
        else:
            permutations, _ = _distinct_rows(
                np.vstack([np.insert(permutations, i, rank, 1) for i in range(size)])
            )
    return permutations


def _distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows, and which of them each row is. ``np.unique`` is much slower."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
    which = np.empty_like(order)
    which[order] = np.cumsum(new) - 1
    return ordered[new], which
