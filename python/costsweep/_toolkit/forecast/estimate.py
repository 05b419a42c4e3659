"""The forecast's figures and their intervals, from the outcomes of the folds.

The folds show how much worse a choice does on rows that did not make it. That optimism is taken off
the chosen policy's own outcome. Every figure is a smooth function of ten sums, so its variance
follows from theirs, and no resampling is needed.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from costsweep._core.engine import FOLDS_A_DEAL, TOLERANCE
from costsweep._core.input.columns import Array, Floats
from costsweep._toolkit.forecast.result import IN_MONEY, MEMBERS, Forecast
from costsweep._toolkit.intervals.interval import Interval, for_few_units

# An array of sums has a row for each class, and these columns.
NEGATIVE, POSITIVE = 0, 1
WEIGHT, FLAGGED_WEIGHT, ERROR_COST, FLAGGED_ERROR_COST, BASE_COST = range(5)
_TOTALS, _FLAGGED = slice(WEIGHT, BASE_COST, 2), slice(FLAGGED_WEIGHT, BASE_COST, 2)

# A fold's choice rests on four fifths of the rows, so it is more optimistic than the real one. The
# optimism falls as the square root of the rows for a choice of model, and faster for a threshold.
_SHARE_OF_OPTIMISM = (1 - 1 / FOLDS_A_DEAL) ** 0.5
# The optimism is itself uncertain, by about this share of it. It was chosen in simulations.
_DOUBT_IN_OPTIMISM = 1 / 3
# A step along the imaginary axis gives a derivative with no loss of precision.
_STEP = 1e-30
_STEPS = 1j * _STEP * np.eye(10).reshape(10, 2, 5)


class Moments(NamedTuple):
    """Ten sums over some rows, and the sums of their products within each row or cluster."""

    sums: Floats
    products: Floats


class FoldOutcomes(NamedTuple):
    """The outcome of each fold's choice, on the rows that made it and on the fold."""

    training: Floats
    held: Floats
    products: Floats  # in the fold
    deals: int


class Population(NamedTuple):
    """What the figures need to know of the rows, besides their sums."""

    greatest: Floats  # each class's greatest weight and error cost in one row, laid out as sums
    money: float | None  # what a cost of 1 in the sums is for each row, if there is a currency
    prevalence: float | None
    is_clustered: bool
    fail_together: bool  # whether all a cluster's rows could be decided wrongly at once
    has_actions: bool = False  # whether rows incur costs without an alert too, as in a ladder


def estimate_forecast(
    own: Moments, folds: FoldOutcomes, population: Population, models: int, confidence: float
) -> Forecast:
    """Make the forecast for a policy, given its outcome on all the rows."""
    flags_nobody = not own.sums[:, _FLAGGED].any()
    expected = own.sums if flags_nobody else _less_optimism(own.sums, folds)
    pooled = Moments(folds.held.sum(axis=0), folds.products.sum(axis=0))
    stacked = np.array([expected, own.sums, pooled.sums])
    with np.errstate(divide="ignore", invalid="ignore"):  # the precision of no alerts
        stepped = _figures(stacked[:, None] + _STEPS, population)
    values, slopes = stepped.real[:, :, 0], np.nan_to_num(stepped.imag / _STEP)
    variances = _variances(slopes[:, 1], own.products)
    if not flags_nobody:
        # The pooled folds count each row once for each deal, and the forecast rests on it once.
        of_folds = _variances(slopes[:, 2], pooled.products) * pooled.sums[:, WEIGHT].sum()
        doubt = _DOUBT_IN_OPTIMISM * np.nan_to_num(values[:, 0] - values[:, 1])
        variances = np.maximum(variances, of_folds) + doubt**2
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    widening = for_few_units(_effective_units(own), confidence) if population.is_clustered else 1
    mistakes = _Mistakes(own, expected, population)
    intervals: dict[str, Interval | None] = dict.fromkeys(IN_MONEY)
    for i, name in enumerate(MEMBERS):
        unit = population.money if name in IN_MONEY else 1.0
        if unit is None:
            continue
        value, variance = float(values[i, 0]), float(variances[i]) * widening**2
        below, above = mistakes.sides(name, value, variance, slopes[i, 0].reshape(2, 5), z)
        if flags_nobody and name not in ("cost", "normalized_cost"):
            below = above = 0.0
        low, high = value - below, value + above
        if name not in IN_MONEY:
            low, high = max(low, 0.0), min(high, 1.0)
        intervals[name] = Interval(value * unit, low * unit, high * unit, confidence)
    return Forecast(**intervals, models=models)  # type: ignore[arg-type]


def _less_optimism(own: Floats, folds: FoldOutcomes) -> Floats:
    """Return a policy's sums as they would be on new rows."""
    totals, flagged = own[:, _TOTALS], own[:, _FLAGGED]
    gaps = (folds.held - folds.training / (FOLDS_A_DEAL - 1)).sum(axis=0) / folds.deals
    # The gaps in the totals cancel, unless some folds had no feasible choice and are missing.
    rates = np.divide(flagged, totals, out=np.zeros_like(totals), where=totals > 0)
    shift = gaps[:, _FLAGGED] - rates.clip(0, 1) * gaps[:, _TOTALS]
    shift[abs(shift) <= TOLERANCE * abs(totals)] = 0
    expected = own.copy()
    expected[:, _FLAGGED] = np.clip(
        flagged + _SHARE_OF_OPTIMISM * shift, np.minimum(flagged, 0), np.maximum(flagged, totals)
    )
    return expected


def _figures(sums: Array, population: Population) -> Array:
    """Return each of the forecast's members, along a new first axis. The sums may be complex."""
    weights, prevalence = sums[..., WEIGHT, None], population.prevalence
    if prevalence is None:
        scaled = sums / weights.sum(axis=-2, keepdims=True)
    else:
        scaled = sums / weights * np.array([[1 - prevalence], [prevalence]])
    by_class = np.moveaxis(scaled, (-2, -1), (0, 1))
    negatives, fp, fp_costs, incurred, tn_base = by_class[NEGATIVE]
    positives, tp, fn_costs, avoided, tp_base = by_class[POSITIVE]
    cost, recall = tn_base + tp_base + incurred + (fn_costs - avoided), tp / positives
    normalized = (fp_costs * (fp / negatives) + fn_costs * (1 - recall)) / (fp_costs + fn_costs)
    if population.has_actions:
        normalized = (incurred + (fn_costs - avoided)) / (fp_costs + fn_costs)
    return np.array([cost, avoided - incurred, normalized, tp / (tp + fp), recall, tp + fp])


def _variances(slopes: Floats, products: Floats) -> Floats:
    """Return each figure's variance by the delta method. Scaling all the sums changes no figure."""
    return np.asarray(np.einsum("mi,ij,mj->m", slopes, products, slopes).clip(min=0))


def _effective_units(own: Moments) -> float:
    """Return how many clusters of equal size would spread the weight as evenly."""
    return 1 / float(own.products.reshape(2, 5, 2, 5)[:, WEIGHT, :, WEIGHT].sum())


class _Mistakes:
    """The outcome's mistakes and catches, whose number sets the skew of each figure's interval."""

    def __init__(self, own: Moments, expected: Floats, population: Population) -> None:
        self._expected, self._greatest = expected, population.greatest[:, _TOTALS]
        self._is_clustered = population.is_clustered
        if not population.fail_together:
            return
        # With hardly any of a kind seen, the next could be a whole cluster.
        squares = own.products.diagonal().reshape(2, 5)[:, _TOTALS]
        totals, flagged = expected[:, _TOTALS], expected[:, _FLAGGED]
        cluster = np.divide(squares, totals, out=np.zeros_like(totals), where=totals > 0)
        rarer = np.minimum(flagged[:, 0], totals[:, 0] - flagged[:, 0]) / self._greatest[:, 0]
        self._greatest = np.maximum(self._greatest, cluster / (1 + rarer[:, None] / 2))

    def sides(
        self, name: str, value: float, variance: float, slopes: Floats, z: float
    ) -> tuple[float, float]:
        """Return how far a figure's interval reaches below it and above it."""
        if math.isnan(value):
            return math.nan, math.nan
        # How far one more row of each class could move the figure, by getting the other decision.
        steps = (abs(slopes[:, _FLAGGED]) * self._greatest).sum(axis=1).tolist()

        def of_count(total: float, step: float) -> tuple[float, float]:
            if self._is_clustered and total > 0:  # events then come in clumps
                step = max(step, min(variance / total, total))
            return _gamma_sides(total, variance, step, z)

        if name not in IN_MONEY:
            below, above = of_count(min(value, 1 - value), max(steps))
            return (below, above) if value <= 0.5 else (above, below)
        sums, scales = self._expected, abs(slopes[:, FLAGGED_ERROR_COST])
        incurred, avoided = (sums[:, FLAGGED_ERROR_COST] * scales).tolist()
        if name == "cost":
            missed = float(sums[POSITIVE, ERROR_COST] * scales[POSITIVE]) - avoided
            return of_count(incurred + missed, max(steps))
        return (
            _gamma_sides(incurred, variance, steps[NEGATIVE], z)[1],
            of_count(avoided, steps[POSITIVE])[1],
        )


def _gamma_sides(total: float, variance: float, step: float, z: float) -> tuple[float, float]:
    """Return how far Fay and Feuer's interval for a weighted count reaches below it and above it.

    The upper end allows for one more event of the greatest weight, ``step``.
    """
    if not step:
        return (z * math.sqrt(variance),) * 2
    total = max(total, variance / step)  # more variance than that has other causes, with no skew
    low = _gamma_quantile(total, variance, -z) if total else 0.0
    return total - low, _gamma_quantile(total + step, variance + step * step, z) - total


def _gamma_quantile(mean: float, variance: float, z: float) -> float:
    """Return a gamma distribution's quantile at a normal deviate, after Wilson and Hilferty."""
    spread = math.sqrt(variance) / mean / 3
    return mean * max(1 - spread * spread + z * spread, 0) ** 3
