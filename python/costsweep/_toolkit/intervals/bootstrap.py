"""Confidence intervals for a model's metric, and for a frozen threshold's outcome."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    TOLERANCE,
    ConfusionCurve,
    CostSpread,
    Criterion,
    Labels,
    Measure,
    PointMember,
    ResampledCurves,
    ResampledModel,
    ResolvedScenario,
    Rows,
    SamplingUnits,
    ScoredRows,
    Thresholds,
    resolve,
)
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.metrics import METRICS, metric_name
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.progress import progress
from costsweep._core.spec.scenario import ScenarioLike, as_scenario
from costsweep._core.threads import Advance
from costsweep._toolkit.intervals.bounds import Jumps, always_feasible, cost_bounds, metric_bounds
from costsweep._toolkit.intervals.interval import Interval, interval_of
from costsweep._toolkit.intervals.resampling import (
    Resampled,
    Resampling,
    read_resampling,
    resample,
    warn_if_often_undefined,
)


@documented(papers.BCA)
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
    """Estimate a metric, with a confidence interval for its population value. Ctrl-C stops it.

    The interval allows for the optimism of choosing a threshold on the same rows, so it need not be
    centred on the estimate. If many rows share a score that only just meets or breaks a limit, it
    spans both cases.

    Parameters
    ----------
    $y_true $y_score $optional_scenario $metric
    resamples : int
        How many bootstrap resamples to draw.
    $confidence $clusters $seed $interval_weight $pos_label $cost_data $threads

    Returns
    -------
    Interval
        The metric on these rows, and the bounds on it.

    Examples
    --------
    >>> y_true, y_score = [0, 0, 1, 1] * 50, [0.1, 0.6, 0.5, 0.8] * 50
    >>> interval = bootstrap(y_true, y_score, metric="auc", seed=0)
    >>> interval.estimate, round(interval.low, 2), round(interval.high, 2)
    (0.75, 0.66, 0.81)
    """
    scenario = as_scenario(scenario)
    metric = metric_name(metric, scenario)
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads)
    resampling = read_resampling(rows, resamples, confidence, clusters, seed, optional=False)
    model, curve = rows.scored_with_curve(y_score)
    resolved = resolve(scenario, curve.totals)
    paired = PairedBootstrap(metric, resampling)
    paired.add(model, curve, resolved, METRICS[metric].score(curve, resolved))
    del curve
    with progress(resampling.resamples, "Resampling") as advance:
        return paired.intervals(None, threads, advance)[0][0]


class _BootstrapModel(NamedTuple):
    """One model's estimate, with what it takes to resample it."""

    estimate: float
    jumps: Jumps
    has_spread: bool  # whether its cost has a standard error in each resample
    resampled: ResampledModel


class PairedBootstrap:
    """A bootstrap of several models on the same rows, which all share each resample."""

    def __init__(self, metric: str, resampling: Resampling) -> None:
        self._metric, self._resampling = metric, resampling
        self._models: list[_BootstrapModel] = []
        # Under per-row costs, the cost of flagging nobody or everybody, where that is feasible.
        self._blanket_costs: list[float] = []

    def add(
        self, model: ScoredRows, curve: ConfusionCurve, scenario: ResolvedScenario, estimate: float
    ) -> None:
        """Add a model, with its curve and its metric on the rows themselves."""
        metric = METRICS[self._metric]
        if not metric.obeys_limits and (plain_curve := curve.without_rule()):
            model, curve, scenario = (
                model.without_rule(),
                plain_curve,
                scenario.without_rule(plain_curve.totals),
            )
        order, by_row_costs = model.order(), self._metric == "best_cost" and scenario.has_row_costs
        if not self._models:
            self._units = SamplingUnits(model, order, self._resampling.clusters)
            self._bounds = metric_bounds(self._metric, model, scenario)
        spreads = []
        if by_row_costs and (best := curve.best_point(scenario, Criterion.COST)):
            spreads = [CostSpread(model, best.threshold, self._units, scenario)]
        jumps = Jumps(metric, estimate, curve, scenario, self._units)
        measures, has_spread = [metric.measure, *jumps.measures], bool(spreads)
        # Flagging nobody or everybody is the same for all models, so only the first measures it.
        for flag in always_feasible(scenario) if by_row_costs and not self._models else ():
            threshold = -math.inf if flag else math.inf
            measures.append(Measure.at(threshold, PointMember.COST))
            spreads.append(CostSpread(model, threshold, self._units, scenario))
            self._blanket_costs.append(measures[-1].value(curve, scenario))
        kept_thresholds = (
            Thresholds.GAINS if metric.obeys_limits and not jumps.measures else Thresholds.CORNERS
        )
        curves = ResampledCurves(model, order, self._units, kept_thresholds)
        resampled = ResampledModel(curves, scenario, measures, spreads)
        self._models.append(_BootstrapModel(estimate, jumps, has_spread, resampled))

    def intervals(
        self, baseline: int | None, threads: int | None, advance: Advance
    ) -> tuple[list[Interval], list[Interval]]:
        """Return each model's interval, and that of its difference from the baseline.

        ``baseline`` is a model's index. If it is None, the list of differences is empty.
        """
        models, metric = self._models, METRICS[self._metric]
        confidence = self._resampling.confidence
        kernel_models = [model.resampled for model in models]
        resampled = resample(kernel_models, self._units, self._resampling, threads, advance)
        values = np.array([numbers.measures[0] for numbers in resampled])
        warn_if_often_undefined(self._metric, models[0].estimate, values[0], confidence)
        interval = functools.partial(
            interval_of,
            resampling=self._resampling,
            tuned=metric.picks_thresholds * (1 if metric.greater_is_better else -1),
            bounds=self._bounds,
            ceiling=self._ceiling(resampled[0]),
        )
        model_intervals, splits = [], []
        for model, (measures, spreads) in zip(models, resampled, strict=True):
            splits.append(
                model.jumps.splits(measures[0], measures[1:][: len(model.jumps.measures)])
            )
            spread = spreads[0] if model.has_spread else None
            model_intervals.append(
                interval(model.estimate, measures[0], spreads=spread, splits=splits[-1])
            )
        if baseline is None:
            return model_intervals, []
        estimates = subtract_baseline(np.array([model.estimate for model in models]), baseline)
        by_model = zip(estimates.tolist(), subtract_baseline(values, baseline), splits, strict=True)
        return model_intervals, [
            interval_of(
                estimate,
                differences,
                self._resampling,
                corrected=False,
                splits=split + splits[baseline],
            )
            for estimate, differences, split in by_model
        ]

    def _ceiling(self, first_model: Resampled) -> float:
        """Return the upper end for the cost of flagging everybody or nobody, whichever is less.

        It caps the widening of the best cost's interval. If one missed row is most of the cost,
        resamples without it have almost no spread, and the bootstrap-t infers far larger losses
        unseen. That is fair for a frozen threshold. But the best threshold would move to avoid
        those losses, at worst until it flagged everybody or nobody.
        """
        highs = [
            interval_of(
                cost, first_model.measures[-i], self._resampling, spreads=first_model.spreads[-i]
            ).high
            for i, cost in enumerate(reversed(self._blanket_costs), start=1)
        ]
        return min(highs, default=math.inf)


def subtract_baseline(values: Array, baseline: int) -> Array:
    """Subtract the baseline's values from each model's.

    The difference is 0 between two infinite costs, and between values that differ only by rounding.
    """
    same = np.isclose(values, values[baseline], rtol=TOLERANCE, atol=0)
    return np.asarray(np.subtract(values, values[baseline], out=np.zeros_like(values), where=~same))


class PointIntervals(NamedTuple):
    """The intervals of an `OperatingPoint`'s members, or None for those that have none."""

    cost: Interval | None = None
    normalized_cost: Interval | None = None
    precision: Interval | None = None
    alert_rate: Interval | None = None
    recall: Interval | None = None


class FrozenOutcome(NamedTuple):
    """The outcome of one frozen threshold on some rows."""

    point: OperatingPoint
    model: ScoredRows  # its decisions at that threshold, which serve as scores
    scenario: ResolvedScenario


def point_intervals(
    outcomes: Sequence[FrozenOutcome], resampling: Resampling, threads: int | None, advance: Advance
) -> list[tuple[PointIntervals, dict[str, Floats]]]:
    """Return each outcome's intervals, and its members' values in every resample.

    All the outcomes share the same resamples. The decisions serve as scores, so that each
    resample's curve has three points at most.
    """
    names = [x for x in PointIntervals._fields if getattr(outcomes[0].point, x) is not None]
    measures = [Measure.at(1, PointMember[name.upper()]) for name in names]
    units, models = None, []
    for _, model, scenario in outcomes:
        order = model.order()
        units = units or SamplingUnits(model, order, resampling.clusters)
        curves = ResampledCurves(model, order, units, Thresholds.ALL)
        spreads = [CostSpread(model, 1, units, scenario)] if scenario.has_row_costs else []
        models.append(ResampledModel(curves, scenario, measures, spreads))
    assert units is not None
    results = []
    for outcome, numbers in zip(
        outcomes, resample(models, units, resampling, threads, advance), strict=True
    ):
        values = dict(zip(names, numbers.measures, strict=True))
        standard_errors = next(iter(numbers.spreads), None)
        results.append(
            (_outcome_intervals(outcome, values, standard_errors, units, resampling), values)
        )
    return results


def _outcome_intervals(
    outcome: FrozenOutcome,
    resampled: dict[str, Floats],
    spreads: Floats | None,
    units: SamplingUnits,
    resampling: Resampling,
) -> PointIntervals:
    """Turn the resampled values of one outcome's members into their intervals."""
    intervals = {}
    for name, values in resampled.items():
        estimate = getattr(outcome.point, name)
        warn_if_often_undefined(name, estimate, values, resampling.confidence)
        if name == "cost":
            bounds = cost_bounds(outcome.model, outcome.scenario)
            intervals[name] = interval_of(
                estimate, values, resampling, spreads=spreads, bounds=bounds
            )
        else:
            intervals[name] = interval_of(estimate, values, resampling, bounds=(0.0, 1.0))
    trials: dict[str, Callable[[], int]] = {
        "precision": lambda: units.count_flagged(Labels(outcome.model.alerts_at(1))),
        "recall": lambda: units.count_positive(outcome.model),
        "alert_rate": lambda: units.draws,
    }
    for name, count in trials.items():
        if intervals[name].estimate in (0, 1):
            intervals[name] = _exact_binomial_interval(intervals[name], count())
    return PointIntervals(**intervals)


def _exact_binomial_interval(share: Interval, trials: int) -> Interval:
    """Return the exact interval for a share of 0 or 1, which is the same in every resample."""
    bound = ((1 - share.confidence) / 2) ** (1 / trials)
    low, high = (bound, 1.0) if share.estimate else (0.0, 1 - bound)
    return Interval(share.estimate, low, high, share.confidence)
