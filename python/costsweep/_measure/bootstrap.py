"""Confidence intervals for the metrics of one model, or of several on the same resamples."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._measure.draws import Resampling, Units, read_resampling
from costsweep._measure.interval import Interval, interval_of
from costsweep._measure.ranking import Ranking, rank_rows
from costsweep._measure.registry import METRICS, metric_name
from costsweep._measure.resampled import Resampled
from costsweep._measure.resampling import Spread, cost_influence, resample, warn_if_often_undefined
from costsweep._measure.rules import least_cost
from costsweep._measure.tasks import Advance, progress
from costsweep._spec.columns import Array, as_scores
from costsweep._spec.rows import Rows
from costsweep._spec.scenario import ScenarioLike, as_scenario


class Statistic:
    """One model's metric on the rows, and in any resample of them. It keeps no ranking."""

    def __init__(
        self,
        metric: str,
        estimate: float,
        rows: Rows,
        scores: Array,
        ranking: Ranking,
        units: Units,
    ) -> None:
        self.metric, self.estimate, self._score = metric, estimate, METRICS[metric].score
        self._resampled = Resampled(rows, scores, units, ranking.terms)
        self.influence = None
        if metric == "best_cost" and rows.costs is not None and (best := ranking.best(least_cost)):
            flagged = scores >= np.float64(best.threshold)
            self.influence = cost_influence(rows, flagged, units, ranking.terms)

    def under(self, draws: Array) -> float:
        ranking = self._resampled.ranking(draws)
        return math.nan if ranking is None else self._score(ranking)


def paired_intervals(
    models: Sequence[Statistic],
    baseline: int | None,
    units: Units,
    resampling: Resampling,
    threads: int | None,
    advance: Advance,
) -> tuple[list[Interval], list[Interval]]:
    """Each model's interval and, given a baseline's index, that of its difference from it."""
    spreads = {
        i: Spread(model.influence, units)
        for i, model in enumerate(models)
        if model.influence is not None
    }

    def measure(draws: Array) -> list[float]:
        return [x.under(draws) for x in models] + [x.under(draws) for x in spreads.values()]

    found = resample(measure, units, resampling, threads, advance)
    values, spread_of = found[: len(models)], dict(zip(spreads, found[len(models) :], strict=True))
    name, confidence = models[0].metric, resampling.confidence
    tuned = METRICS[name].picks_thresholds * (1 if METRICS[name].greater_is_better else -1)
    warn_if_often_undefined(name, models[0].estimate, values[0], confidence)
    own = [
        interval_of(model.estimate, values[i], confidence, tuned=tuned, spreads=spread_of.get(i))
        for i, model in enumerate(models)
    ]
    if baseline is None:
        return own, []
    estimates = np.array([model.estimate for model in models])
    pairs = zip(less_baseline(estimates, baseline), less_baseline(values, baseline), strict=True)
    return own, [interval_of(float(gap), gaps, confidence, corrected=False) for gap, gaps in pairs]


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
    ranking = rank_rows(rows, y_score, scenario)
    scores = as_scores(y_score, "y_score")
    units = Units(rows, resampling.clusters, scores)
    model = Statistic(metric, METRICS[metric].score(ranking), rows, scores, ranking, units)
    del ranking
    with progress(len(resampling.seeds), "Resampling") as advance:
        return paired_intervals([model], None, units, resampling, threads, advance)[0][0]
