"""The forecast's ten sums for a choice among several actions.

Each fold's ladder has other costs in each row, so every cost is set against the mildest action,
which they all share. A negative's error cost is the most that another action could add to that, and
a positive's the most that one could save.
"""

import functools
import math
from typing import Any

import numpy as np

from costsweep._core.engine import Rows
from costsweep._core.input.columns import Array, Floats
from costsweep._toolkit.forecast.estimate import (
    BASE_COST,
    ERROR_COST,
    FLAGGED_ERROR_COST,
    FLAGGED_WEIGHT,
    NEGATIVE,
    POSITIVE,
    WEIGHT,
    FoldOutcomes,
    Moments,
    Population,
    estimate_forecast,
)
from costsweep._toolkit.forecast.result import Forecast

_CONFIDENCE = 0.95


class ActionSums:
    """The sums of some rows' outcomes. An outcome is each row's share of an alert, and its cost.

    The actions' costs are numbers or columns, with the mildest action first.
    """

    def __init__(self, rows: Rows, if_negative: list[Any], if_positive: list[Any]) -> None:
        self._positive = positive = rows.positive()
        self._weights = np.ones(rows.size) if rows.weights is None else rows.weights.astype(float)
        self._size = float(self._weights.sum())
        self._are_copies = not (self._weights % 1).any()
        least, most = (
            functools.reduce(np.minimum, if_positive),
            functools.reduce(np.maximum, if_negative),
        )
        self._mildest = np.where(positive, if_positive[0], if_negative[0])
        self._base = np.where(positive, least, if_negative[0])
        self._error = np.where(positive, if_positive[0] - least, most - if_negative[0])
        self._money = float(self._weights @ (self._error + abs(self._base))) / self._size
        self.has_choice = bool(self._weights @ self._error)

    def mean_cost(self, _share: Floats, cost: Floats) -> float:
        """Return the mean cost of an outcome, in money."""
        return math.fsum(self._weights * cost) / self._size

    def cost(self, sums: Floats) -> float:
        """Return the part of some sums' cost that depends on the actions."""
        return float(sums[NEGATIVE, FLAGGED_ERROR_COST] - sums[POSITIVE, FLAGGED_ERROR_COST])

    def of_fold(
        self, share: Floats, cost: Floats, held: Floats, units: Array | None
    ) -> tuple[Floats, Floats, Floats]:
        """Return an outcome's sums on a fold's training rows, and its moments on the fold."""
        terms = self._terms(share, cost)
        is_divided = self._are_copies and units is None
        weights = held if is_divided else held * self._weights
        moments = self._moments(terms, weights, units)
        return self._sums(terms, self._weights) - moments.sums, *moments

    def forecast(
        self,
        outcome: tuple[Floats, Floats],
        folds: list[tuple[Floats, Floats, Floats]],
        deals: int,
        units: Array | None,
        models: int,
        *,
        fail_together: bool,
    ) -> Forecast:
        """Make the forecast, given the chosen ladder's outcome and each fold's `of_fold`."""
        terms, greatest = self._terms(*outcome), np.zeros((2, 5))
        sizes = np.minimum(self._weights, 1) if self._are_copies else self._weights
        for label in (NEGATIVE, POSITIVE):
            for column in (WEIGHT, ERROR_COST):
                greatest[label, column] = (terms[column] * sizes)[self._positive == label].max()
        population = Population(greatest, self._money, None, units is not None, fail_together, True)
        training, held, products = map(np.array, zip(*folds, strict=True))
        own, outcomes = (
            self._moments(terms, self._weights, units),
            FoldOutcomes(training, held, products, deals),
        )
        return estimate_forecast(own, outcomes, population, models, _CONFIDENCE)

    def _terms(self, share: Floats, cost: Floats) -> Floats:
        """Return what one unit of each row's weight adds to each of its class's five sums."""
        terms = np.empty((5, len(share)))
        terms[WEIGHT], terms[FLAGGED_WEIGHT] = 1, share
        terms[ERROR_COST], terms[BASE_COST] = self._error, self._base
        terms[FLAGGED_ERROR_COST] = np.where(
            self._positive, self._mildest - cost, cost - self._mildest
        )
        terms[ERROR_COST:] /= self._money
        return terms / self._size

    def _sums(self, terms: Floats, weights: Floats) -> Floats:
        # einsum, unlike a product of matrices, adds in the same order on any number of threads.
        by_class = np.array([weights * ~self._positive, weights * self._positive])
        return np.asarray(np.einsum("cr,sr->cs", by_class, terms))

    def _moments(self, terms: Floats, weights: Floats, units: Array | None) -> Moments:
        rows = np.flatnonzero(weights)
        positive, own, counts = self._positive[rows], terms[:, rows], weights[rows]
        ten = np.concatenate([own * ~positive, own * positive])
        if units is not None:
            ten = np.array([np.bincount(units[rows], x * counts) for x in ten])
        elif self._are_copies:
            ten *= np.sqrt(counts)
        else:
            ten *= counts
        return Moments(self._sums(terms, weights), np.einsum("ir,jr->ij", ten, ten))
