"""Limits that hold on the population, and not only on the rows at hand.

Each limit is tested at each threshold with a one-sided binomial bound. Limits need no correction
for their number: to go beyond the tightest one, a threshold has to pass that one's test.
"""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from costsweep import _core
from costsweep._measure.question import Question
from costsweep._measure.ranking import Ranking
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats
from costsweep._spec.scenario import LIMITS, limits_of

Mask: TypeAlias = NDArray[np.bool_]


class CautiousRanking(Ranking):
    """A ranking whose feasible thresholds are those that meet the limits with some confidence."""

    def __init__(self, ranking: Ranking, confidence: float) -> None:
        super().__init__(ranking.source, ranking.terms, ranking.threads)
        self._table = ranking.table()
        sample = _Sample(self._table[1], self._table[2], ranking.terms)
        limits = limits_of(ranking.terms.scenario).items()
        self._safe = {
            name: sample.meets(name, value, confidence)
            for name, value in limits
            if value != LIMITS[name]
        }

    def curve_for(
        self, question: Question, posed: _core.Question, limits: Mapping[str, float] | None
    ) -> _core.Curve:
        if not (question.rule or question.feasible_hull):
            return super().curve_for(question, posed, limits)
        keep = np.ones(len(self._table[0]), dtype=np.bool_)
        for name, safe in self._safe.items():
            if limits is None or name in limits:
                keep &= safe
        # Flagging nobody has no sampling error, so the plain limits judge it.
        keep[0] = True
        table: Any = tuple(None if column is None else column[keep] for column in self._table)
        return _core.curve_of(table)


class _Sample:
    """The raw counts at every threshold, read as a random sample."""

    def __init__(self, tp: Array, fp: Array, terms: Terms) -> None:
        self.tp, self.fp = tp, fp
        self.negatives, self.positives = terms.totals.weight
        self.size = self.negatives + self.positives
        self.prevalence = terms.scenario.prevalence

    def meets(self, limit: str, value: float, confidence: float) -> Mask:
        z = NormalDist().inv_cdf(confidence)
        if limit == "min_precision":
            return self._precision_holds(value, confidence)
        if limit == "min_recall":
            return _upper(self.positives - self.tp, self.positives, z) <= 1 - value
        if limit == "max_fpr":
            return _upper(self.fp, self.negatives, z) <= value
        rate = value / self.size if limit == "max_alerts" else value
        if self.prevalence is None:
            # The threshold is itself a flagged row's score, which is worth the half row.
            return _upper(self.tp + self.fp - 0.5, self.size, z) <= rate
        return self._upper_mix(self.tp, self.prevalence, 1 - self.prevalence, z) <= rate

    def _precision_holds(self, least: float, confidence: float) -> Mask:
        """Precision can pass by luck somewhere among so many thresholds. So a run of passes counts
        only if it holds one that is strong enough to allow for the search.
        """
        looks = max(1, 2 * math.log(self.size))  # about how many independent tests the search is
        passes = self._precision_passes(least, NormalDist().inv_cdf(confidence))
        strong = self._precision_passes(least, -NormalDist().inv_cdf((1 - confidence) / looks))
        runs = np.cumsum(~passes)
        return passes & np.isin(runs, runs[strong])

    def _precision_passes(self, least: float, z: float) -> Mask:
        if self.prevalence is None:
            return _upper(self.fp, self.tp + self.fp, z) <= 1 - least
        per_miss, per_alarm = (1 - least) * self.prevalence, least * (1 - self.prevalence)
        return self._upper_mix(self.positives - self.tp, per_miss, per_alarm, z) <= per_miss

    def _upper_mix(self, positives: Array, per_positive: float, per_fp: float, z: float) -> Floats:
        """A bound on a weighted sum of the two classes' rates. Their margins add in quadrature."""
        parts = ((positives, self.positives, per_positive), (self.fp, self.negatives, per_fp))
        means = [weight * count / trials for count, trials, weight in parts]
        bounds = [weight * _upper(count, trials, z) for count, trials, weight in parts]
        return np.asarray(sum(means) + np.hypot(bounds[0] - means[0], bounds[1] - means[1]))


def _upper(count: Array, trials: Array | float, z: float) -> Floats:
    """The Clopper-Pearson upper bound on a binomial rate, a quantile of Beta(count + 1, the rest).

    It uses Paulson's cube-root approximation, which needs no iteration at each of millions of
    thresholds. Where too few trials are left for that, the bound is 1.
    """
    a, b = count + 1.0, trials - count * 1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        var_a, var_b = 1 / (9 * a), 1 / (9 * b)
        room = (1 - var_b) ** 2 - z * z * var_b
        spread = z * np.sqrt(var_a * room + var_b * (1 - var_a) ** 2)
        odds = a / b * (((1 - var_a) * (1 - var_b) + spread) / room) ** 3
        return np.where((room > 0) & (var_b < 1), odds / (1 + odds), 1.0)
