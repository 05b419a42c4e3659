"""Rank tests across data sets. Each takes a row for each model, in which lower is better."""

import math

import numpy as np

from costsweep._input.columns import Floats
from costsweep._support.imports import import_extra


def friedman(ranks: Floats) -> tuple[float, float]:
    if len(ranks) < 3:
        return math.nan, math.nan
    if (ranks == ranks[0]).all():
        return 0.0, 1.0
    statistic, pvalue = import_extra("scipy.stats", "stats").friedmanchisquare(*ranks)
    return float(statistic), float(pvalue)


def signed_ranks(gains: Floats) -> Floats:
    """Ties with the baseline are left out of the ranking, as 0."""
    ranks = import_extra("scipy.stats", "stats").rankdata(np.abs(gains), axis=1)
    return np.asarray(np.sign(gains) * (ranks - (gains == 0).sum(axis=1, keepdims=True)))


def wilcoxon(signed: Floats) -> float:
    """The two-sided p-value of one model's signed ranks."""
    signed = signed[signed != 0]
    if not len(signed):
        return 1.0
    return float(import_extra("scipy.stats", "stats").wilcoxon(signed).pvalue)


def holm(pvalues: Floats) -> Floats:
    order = np.argsort(pvalues)
    corrected = np.empty_like(pvalues)
    corrected[order] = np.maximum.accumulate(pvalues[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)
