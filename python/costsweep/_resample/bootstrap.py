"""Confidence intervals for the metrics of one model, or of several on the same resamples."""

import functools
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
from costsweep._input.columns import Array, Floats, as_scores
from costsweep._measure.metrics import METRICS, metric_name
from costsweep._resample.bounds import always_feasible, metric_bounds
from costsweep._resample.interval import Interval, interval_of
from costsweep._resample.jumps import Jumps
from costsweep._resample.options import Resampling, read_resampling
from costsweep._resample.resamples import resample, warn_if_often_undefined
from costsweep._spec.scenario import ScenarioLike, as_scenario
from costsweep._support.tasks import Advance


class _Model(NamedTuple):
    estimate: float
    scenario: ResolvedScenario
    curves: ResampledCurves
    spread: CostSpread | None
    jumps: Jumps


class PairedBootstrap:
    """Models on the same rows, which are resampled together."""

    def __init__(self, metric: str, rows: Rows, resampling: Resampling) -> None:
        self._metric, self._rows, self._resampling = metric, rows, resampling
        self._models: list[_Model] = []
        self._blanket_spreads: dict[bool, CostSpread] = {}  # of flagging everybody, or nobody

    def add(
        self, y_score: Any, estimate: float, curve: ConfusionCurve, scenario: ResolvedScenario
    ) -> None:
        """The curve and the estimate are those of these scores, which have been checked."""
        targets, scores = self._rows.targets, as_scores(y_score, "scores")
        order = self._rows.order(scores)
        by_row_costs = self._metric == "best_cost" and scenario.has_row_costs
        if not self._models:
            self._units = SamplingUnits(targets, order, self._resampling.clusters)
            for flag in always_feasible(scenario) if by_row_costs else ():
                self._blanket_spreads[flag] = self._spread(np.full(len(scores), flag), scenario)
        spread = None
        if by_row_costs and (best := curve.best_point(scenario, Rule.COST)):
            spread = self._spread(scores >= np.float64(best.threshold), scenario)
        curves = ResampledCurves(targets, order, self._units)
        jumps = Jumps(METRICS[self._metric], estimate, curve, scenario, self._units)
        self._models.append(_Model(estimate, scenario, curves, spread, jumps))

    def intervals(
        self, baseline: int | None, threads: int | None, advance: Advance
    ) -> tuple[list[Interval], list[Interval]]:
        """Each model's interval and, given a baseline's index, that of its difference from it."""
        models, metric = self._models, METRICS[self._metric]
        confidence = self._resampling.confidence
        found = resample(self._measure, self._units, self._resampling, threads, advance)
        of_models, of_blankets = np.split(found, [3 * len(models)])
        values, spreads, crossed = of_models[0::3], of_models[1::3], np.nan_to_num(of_models[2::3])
        warn_if_often_undefined(self._metric, models[0].estimate, values[0], confidence)
        splits = [model.jumps.splits(values[i], crossed[i]) for i, model in enumerate(models)]
        interval = functools.partial(
            interval_of,
            confidence=confidence,
            tuned=metric.picks_thresholds * (1 if metric.greater_is_better else -1),
            bounds=metric_bounds(self._metric, self._rows, models[0].scenario),
            ceiling=self._ceiling(of_blankets),
        )
        own = [
            interval(model.estimate, values[i], spreads=spreads[i], splits=splits[i])
            for i, model in enumerate(models)
        ]
        if baseline is None:
            return own, []
        estimates = less_baseline(np.array([model.estimate for model in models]), baseline)
        each = zip(estimates.tolist(), less_baseline(values, baseline), splits, strict=True)
        return own, [
            interval_of(gap, gaps, confidence, corrected=False, splits=split + splits[baseline])
            for gap, gaps, split in each
        ]

    def _spread(self, flagged: Array, scenario: ResolvedScenario) -> CostSpread:
        return CostSpread(self._rows.targets, Labels(flagged), self._units, scenario)

    def _ceiling(self, found: Floats) -> float:
        """The upper end for the cost of flagging everybody, or nobody, whichever is less.

        If one missed row is most of the cost, resamples without it have almost no spread, and the
        bootstrap-t infers far larger losses unseen. That is fair for a frozen threshold. But the
        best threshold would move to avoid them, at worst all the way.
        """
        scenario, confidence = self._models[0].scenario, self._resampling.confidence
        highs = [
            interval_of(_blanket_cost(scenario, flag), costs, confidence, spreads=spreads).high
            for flag, costs, spreads in zip(
                self._blanket_spreads, found[0::2], found[1::2], strict=True
            )
        ]
        return min(highs, default=math.inf)

    def _measure(self, draws: Array) -> list[float]:
        """One resample's numbers.

        Each model has its metric, its relative standard error or 0, and the jumps that it crossed.
        Then each blanket decision has its cost and its relative standard error.
        """
        found, score = [], METRICS[self._metric].score
        for model in self._models:
            curve = model.curves.curve(draws)
            scenario = model.scenario.for_resample(curve.totals)
            if scenario is None:
                return [math.nan] * (3 * len(self._models) + 2 * len(self._blanket_spreads))
            spread = model.spread.relative_error(draws) if model.spread else 0
            found += [score(curve, scenario), spread, model.jumps.crossed(curve, scenario)]
        assert scenario is not None
        for flag, blanket in self._blanket_spreads.items():
            found += [_blanket_cost(scenario, flag), blanket.relative_error(draws)]
        return found


def _blanket_cost(scenario: ResolvedScenario, flag: bool) -> float:
    """The cost a row of flagging everybody, or nobody."""
    wrong = scenario.negatives if flag else scenario.positives
    each = scenario.mean_fp_cost if flag else scenario.mean_fn_cost
    return (scenario.base_cost + (wrong * each if wrong else 0)) / scenario.size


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
    be centred on the estimate. If many rows share a score that only just meets or breaks a limit,
    it spans both cases. The other parameters are those of `evaluate`.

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
    curve = rows.curve(y_score)
    resolved = resolve(scenario, curve.totals)
    resampled = PairedBootstrap(metric, rows, resampling)
    resampled.add(y_score, METRICS[metric].score(curve, resolved), curve, resolved)
    del curve
    with progress(len(resampling.seeds), "Resampling") as advance:
        return resampled.intervals(None, threads, advance)[0][0]
