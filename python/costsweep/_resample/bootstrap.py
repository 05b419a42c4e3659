"""Confidence intervals for the metrics of one model, or of several on the same resamples."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._display.progress import progress
from costsweep._engine import (
    ConfusionCurve,
    CostSpread,
    Labels,
    ResampledCurves,
    ResolvedScenario,
    Rows,
    Rule,
    SamplingUnits,
    resolve,
)
from costsweep._input.columns import Array, as_scores
from costsweep._measure.metrics import METRICS, metric_name
from costsweep._resample.interval import Interval, interval_of
from costsweep._resample.options import Resampling, read_resampling
from costsweep._resample.resamples import resample, warn_if_often_undefined
from costsweep._spec.scenario import ScenarioLike, as_scenario
from costsweep._support.tasks import Advance


class _Model(NamedTuple):
    estimate: float
    scenario: ResolvedScenario
    curves: ResampledCurves
    spread: CostSpread | None


class PairedBootstrap:
    """Models on the same rows, which are resampled together."""

    def __init__(self, metric: str, rows: Rows, resampling: Resampling) -> None:
        self._metric, self._rows, self._resampling = metric, rows, resampling
        self._models: list[_Model] = []

    def add(
        self, y_score: Any, estimate: float, curve: ConfusionCurve, scenario: ResolvedScenario
    ) -> None:
        """The curve and the estimate are those of these scores, which have been checked."""
        targets, scores = self._rows.targets, as_scores(y_score, "scores")
        order = self._rows.order(scores)
        if not self._models:
            self._units = SamplingUnits(targets, order, self._resampling.clusters)
        spread = None
        by_row_costs = self._metric == "best_cost" and scenario.has_row_costs
        if by_row_costs and (best := curve.best_point(scenario, Rule.COST)):
            flagged = Labels(scores >= np.float64(best.threshold))
            spread = CostSpread(targets, flagged, self._units, scenario)
        curves = ResampledCurves(targets, order, self._units)
        self._models.append(_Model(estimate, scenario, curves, spread))

    def intervals(
        self, baseline: int | None, threads: int | None, advance: Advance
    ) -> tuple[list[Interval], list[Interval]]:
        """Each model's interval and, given a baseline's index, that of its difference from it."""
        models, metric, confidence = (
            self._models,
            METRICS[self._metric],
            self._resampling.confidence,
        )
        found = resample(self._measure, self._units, self._resampling, threads, advance)
        values, spreads = found[: len(models)], found[len(models) :]
        tuned = metric.picks_thresholds * (1 if metric.greater_is_better else -1)
        warn_if_often_undefined(self._metric, models[0].estimate, values[0], confidence)
        own = [
            interval_of(model.estimate, values[i], confidence, tuned=tuned, spreads=spreads[i])
            for i, model in enumerate(models)
        ]
        if baseline is None:
            return own, []
        estimates = less_baseline(np.array([model.estimate for model in models]), baseline)
        pairs = zip(estimates.tolist(), less_baseline(values, baseline), strict=True)
        return own, [interval_of(gap, gaps, confidence, corrected=False) for gap, gaps in pairs]

    def _measure(self, draws: Array) -> list[float]:
        """Each model's metric in one resample, and then its relative standard error, or 0."""
        values, score = [], METRICS[self._metric].score
        for model in self._models:
            curve = model.curves.curve(draws)
            scenario = model.scenario.for_resample(curve.totals)
            values.append(math.nan if scenario is None else score(curve, scenario))
        return values + [x.spread.relative_error(draws) if x.spread else 0 for x in self._models]


def less_baseline(values: Array, baseline: int) -> Array:
    """Each model's values less the baseline's. Two infinite costs are a tie."""
    same = values == values[baseline]
    return np.asarray(np.subtract(values, values[baseline], out=np.zeros_like(values), where=~same))


def bootstrap(
    y_true: ArrayLike,
    y_score: ArrayLike,
    scenario: ScenarioLike | None = None,
    *,
    metric: str | None = None,
    resamples: int = 1000,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    seed: int | np.random.Generator | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Interval:
    """A metric with a confidence interval for its value in the population. Ctrl-C stops it.

    The interval allows for the optimism of choosing a threshold on the same rows, so it need not
    be centred on the estimate. The other parameters are those of `evaluate`.

    Parameters
    ----------
    metric : str, optional
        As in `select`. By default ``best_cost`` under `Costs`, else ``partial_voros``.
    resamples : int
    confidence : float
    clusters : array-like, optional
        A name or number for each row. Rows that share one, such as a patient's, are drawn together.
    seed : int or Generator, optional
        The same seed gives the same interval on any number of threads.
    sample_weight : array-like, optional
        Whole weights are counts, so a row of weight 50 is as sure as 50 rows. If they are sampling
        weights instead, also pass ``clusters=range(len(y_true))``.

    Examples
    --------
    >>> y_true, y_score = [0, 0, 1, 1] * 50, [0.1, 0.6, 0.5, 0.8] * 50
    >>> interval = bootstrap(y_true, y_score, metric="auc", seed=0)
    >>> interval.estimate, round(interval.low, 2), round(interval.high, 2)
    (0.75, 0.66, 0.81)
    """
    scenario = as_scenario(scenario)
    metric = metric_name(metric, scenario)
    rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
    resampling = read_resampling(rows, resamples, confidence, clusters, seed, optional=False)
    curve = rows.curve(y_score, pruned=METRICS[metric].needs_part_of_the_hull)
    resolved = resolve(scenario, curve.totals)
    resampled = PairedBootstrap(metric, rows, resampling)
    resampled.add(y_score, METRICS[metric].score(curve, resolved), curve, resolved)
    del curve
    with progress(len(resampling.seeds), "Resampling") as advance:
        return resampled.intervals(None, threads, advance)[0][0]
