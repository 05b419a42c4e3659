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
    Point,
    PointMember,
    ResampledCurves,
    ResampledModel,
    ResolvedScenario,
    Rows,
    SamplingUnits,
    ScoredRows,
    Thresholds,
    resolve,
    widest_gaps,
)
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.metrics import METRICS, metric_name
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.progress import progress
from costsweep._core.spec.scenario import ScenarioLike, as_scenario
from costsweep._core.threads import Advance
from costsweep._toolkit.intervals.bounds import (
    Bounds,
    Jumps,
    always_feasible,
    cost_bounds,
    limits_in_force,
    metric_bounds,
)
from costsweep._toolkit.intervals.interval import Interval, Reach, deviation_of, interval_of
from costsweep._toolkit.intervals.resampling import (
    Resampled,
    Resampling,
    read_resampling,
    resample,
    warn_if_often_undefined,
)
from costsweep._toolkit.intervals.unseen import (
    NEGATIVE,
    POSITIVE,
    Pair,
    Unseen,
    flagged_at,
    reach_of_difference,
)

_SHARE: Bounds = (0.0, 1.0)
# The member of the best point that each of these metrics reports. The others measure a whole curve.
_MEMBER_OF = {
    "best_cost": "cost",
    "best_weighted_accuracy": "normalized_cost",
    "best_recall": "recall",
}
# The members of a frozen outcome that the kernel measures.
_MEASURED = ("cost", "normalized_cost", "precision", "alert_rate", "recall")
# A deviation's degrees of freedom, over the cube root of the rarer class. Simulations chose it.
_FREEDOM = 4
_LEAST_T = 1e-6  # below it, the normalized cost is too blind to false alarms to give their rate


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
    centred on the estimate. It also allows for rare mistakes that the rows happen to lack. If many
    rows share a score that only just meets or breaks a limit, it spans both cases.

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
    flagged: Pair  # by its best point, where the metric has one
    tight_reach: float  # how much worse limits that few rows decide could make it


class PairedBootstrap:
    """A bootstrap of several models on the same rows, which all share each resample."""

    def __init__(self, metric: str, resampling: Resampling) -> None:
        self._metric, self._resampling = metric, resampling
        self._models: list[_BootstrapModel] = []
        # Under per-row costs, whether everybody or nobody is flagged, and the cost, where feasible.
        self._blankets: list[tuple[bool, float]] = []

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
            self._unseen = Unseen(model, scenario, self._units, self._resampling)
            self._scenario = scenario
        best, tight_reach = None, 0.0
        if self._metric in _MEMBER_OF or (
            metric.depends_on_limits and "min_precision" in limits_in_force(scenario)
        ):
            best = curve.best_point(scenario, metric.measure.criterion or Criterion.RECALL)
        flagged = flagged_at(best, scenario) if best else (0.0, 0.0)
        if metric.depends_on_limits and scenario.has_both_classes and math.isfinite(estimate):
            tight_reach = self._unseen.under_tight_limits(
                metric, estimate, curve, scenario, flagged[POSITIVE]
            )
        spreads = []
        if by_row_costs and best:
            spreads = [CostSpread(model, best.threshold, self._units, scenario)]
        jumps = Jumps(metric, estimate, curve, scenario, self._units)
        measures, has_spread = [metric.measure, *jumps.measures], bool(spreads)
        # Flagging nobody or everybody is the same for all models, so only the first measures it.
        for flag in always_feasible(scenario) if by_row_costs and not self._models else ():
            threshold = -math.inf if flag else math.inf
            measures.append(Measure.at(threshold, PointMember.COST))
            spreads.append(CostSpread(model, threshold, self._units, scenario))
            self._blankets.append((flag, measures[-1].value(curve, scenario)))
        kept_thresholds = (
            Thresholds.GAINS if metric.obeys_limits and not jumps.measures else Thresholds.CORNERS
        )
        curves = ResampledCurves(model, order, self._units, kept_thresholds)
        resampled = ResampledModel(curves, scenario, measures, spreads)
        self._models.append(
            _BootstrapModel(estimate, jumps, has_spread, resampled, flagged, tight_reach)
        )

    def intervals(
        self,
        baseline: int | None,
        threads: int | None,
        advance: Advance,
        is_twin: Callable[[int], bool] = lambda _: False,
        *,
        is_picked: bool = False,
    ) -> tuple[list[Interval], list[Interval]]:
        """Return each model's interval, and that of its difference from the baseline.

        ``baseline`` is a model's index. If it is None, the list of differences is empty.
        ``is_twin`` says whether a model ranks the rows just as the baseline does, so that they
        cannot differ. It is asked only where no resample tells them apart. If the baseline
        ``is_picked`` for winning, the differences' intervals hold for all pairs of models at once.
        """
        models, metric = self._models, METRICS[self._metric]
        kernel_models = [model.resampled for model in models]
        resampled = resample(kernel_models, self._units, self._resampling, threads, advance)
        values = np.array([numbers.measures[0] for numbers in resampled])
        warn_if_often_undefined(self._metric, models[0].estimate, values[0], self._resampling)
        interval = functools.partial(
            interval_of,
            resampling=self._resampling,
            tuned=metric.picks_thresholds * (1 if metric.greater_is_better else -1),
            bounds=self._bounds,
            ceiling=(ceiling := self._ceiling(resampled[0])),
        )
        model_intervals, splits, reaches = [], [], []
        for model, (measures, spreads) in zip(models, resampled, strict=True):
            splits.append(
                model.jumps.splits(measures[0], measures[1:][: len(model.jumps.measures)])
            )
            reaches.append(self._reach(model, measures[0]))
            model_intervals.append(
                interval(
                    model.estimate,
                    measures[0],
                    spreads=spreads[0] if model.has_spread else None,
                    splits=splits[-1],
                    reach=self._with_tight_limits(model, reaches[-1]),
                )
            )
        if baseline is None:
            return model_intervals, []
        estimates = subtract_baseline(np.array([model.estimate for model in models]), baseline)
        gaps, differences = [], subtract_baseline(values, baseline)
        least, most = self._bounds
        deviations = self._for_all_pairs(values) if is_picked else 0
        for i, gap in enumerate(estimates.tolist()):
            reach, bounds = Reach(), (0.0, 0.0)
            if i != baseline and (gap or np.nan_to_num(differences[i]).any() or not is_twin(i)):
                pair = [(models[x], values[x], reaches[x]) for x in (i, baseline)]
                reach = self._reach_of_gap(pair, differences[i])
                greatest = max(ceiling, model_intervals[i].high, model_intervals[baseline].high)
                bounds = _gaps_within((least, min(most, greatest)))
            gaps.append(
                interval_of(
                    gap,
                    differences[i],
                    self._resampling,
                    corrected=False,
                    splits=splits[i] + splits[baseline],
                    bounds=bounds,
                    reach=reach,
                    deviations=deviations,
                )
            )
        return model_intervals, gaps

    def _for_all_pairs(self, values: Floats) -> float:
        """Return how many standard deviations hold the error in every pair's gap at once.

        ``values`` has a row for each model, with its metric in each resample. A lone pair needs no
        allowance, and gets 0.
        """
        is_finite, totals = np.isfinite(values), self._scenario.totals
        if len(values) < 3 or not self._scenario.has_both_classes:
            return 0.0
        finite = np.where(is_finite, values, 0)
        means = finite.sum(axis=1, keepdims=True) / is_finite.sum(axis=1, keepdims=True).clip(min=1)
        errors = np.where(is_finite, finite - means, 0)
        if (greatest := abs(errors).max()) <= TOLERANCE * abs(means).max():
            return 0.0
        widest = widest_gaps((errors / greatest).astype(np.float32))
        z = float(np.quantile(widest, self._resampling.confidence, method="higher"))
        # The deviations are themselves estimates, which matters this far out. So z becomes a t.
        rarer = min(totals.positives, totals.negatives) / (totals.positives + totals.negatives)
        rows = max(self._units.rows, self._units.draws)
        return z + z * (z * z + 1) / (4 * _FREEDOM * math.pow(max(rarer * rows, 1), 1 / 3))

    def _reach(self, model: _BootstrapModel, values: Floats) -> Reach:
        """Return how far unseen rows could move one model's metric."""
        unseen, scenario, estimate = self._unseen, self._scenario, model.estimate
        if not math.isfinite(estimate):
            return Reach()
        if self._metric == "best_cost":
            return unseen.of_cost(model.flagged, estimate, values)
        if self._metric == "best_weighted_accuracy":
            return Reach(*reversed(unseen.of_normalized_cost(model.flagged, values)))
        if self._metric == "best_recall":
            return unseen.of_share(POSITIVE, model.flagged[POSITIVE], values)
        return unseen.of_area(estimate, self._bounds[0], self._most_alerts(scenario), values)

    def _most_alerts(self, scenario: ResolvedScenario) -> float:
        """Return the most alerts that the metric takes account of."""
        if not METRICS[self._metric].depends_on_limits:
            return math.inf
        shares = (x for name, x in limits_in_force(scenario).items() if "alert" in name)
        return min(scenario.capacity, min(shares, default=1) * scenario.size)

    def _with_tight_limits(self, model: _BootstrapModel, reach: Reach) -> Reach:
        if METRICS[self._metric].greater_is_better:
            return Reach(max(reach.down, model.tight_reach), reach.up)
        return Reach(reach.down, max(reach.up, model.tight_reach))

    def _reach_of_gap(
        self, pair: list[tuple[_BootstrapModel, Floats, Reach]], differences: Floats
    ) -> Reach:
        """Return how far unseen rows could move the first model's metric less the second's."""
        either_way, own = 0.0, [reach for _, _, reach in pair]
        if member := _MEMBER_OF.get(self._metric):
            one, other = (self._unseen.steps(member, x.flagged, values) for x, values, _ in pair)
            either_way = reach_of_difference(one, other, differences, self._resampling.confidence)
            own = [Reach(), Reach()]
        elif not deviation_of(differences):  # by luck, since they rank the rows differently
            alerts = self._most_alerts(self._scenario)
            either_way = self._unseen.of_area(1, 0, alerts, differences).down
        first, second = (self._with_tight_limits(x[0], y) for x, y in zip(pair, own, strict=True))
        return Reach(
            max(either_way, math.hypot(first.down, second.up)),
            max(either_way, math.hypot(first.up, second.down)),
        )

    def _ceiling(self, first_model: Resampled) -> float:
        """Return the upper end for the cost of flagging everybody or nobody, whichever is less.

        It caps the widening of the best cost's interval. If one missed row is most of the cost,
        resamples without it have almost no spread, and the bootstrap-t infers far larger losses
        unseen. That is fair for a frozen threshold. But the best threshold would move to avoid
        those losses, at worst until it flagged everybody or nobody.
        """
        highs, scenario = [], self._scenario
        for i, (flag, cost) in enumerate(reversed(self._blankets), start=1):
            values, spreads = first_model.measures[-i], first_model.spreads[-i]
            flagged = flag * scenario.negatives, flag * scenario.positives
            reach = self._unseen.of_cost(flagged, cost, values, (NEGATIVE if flag else POSITIVE,))
            highs.append(
                interval_of(cost, values, self._resampling, spreads=spreads, reach=reach).high
            )
        return min(highs, default=math.inf)


def _gaps_within(bounds: Bounds) -> Bounds:
    """Return the bounds on the difference of two values that each lie within these."""
    return bounds[0] - bounds[1], bounds[1] - bounds[0]


def subtract_baseline(values: Array, baseline: int) -> Array:
    """Subtract the baseline's values from each model's.

    The difference is 0 between two infinite costs, and between values that differ only by rounding.
    """
    same = np.isclose(values, values[baseline], rtol=TOLERANCE, atol=0)
    return np.asarray(np.subtract(values, values[baseline], out=np.zeros_like(values), where=~same))


class PointIntervals(NamedTuple):
    """The intervals of an `OperatingPoint`'s members, or None for those that have none.

    The savings are means over the rows: the cost of flagging nobody, or everybody, less the point's
    own. Under a `CostRange` they are in normalized cost. A group has no savings, and has ``fpr``
    only under a limit on it.
    """

    cost: Interval | None = None
    normalized_cost: Interval | None = None
    precision: Interval | None = None
    alert_rate: Interval | None = None
    recall: Interval | None = None
    fpr: Interval | None = None
    saving: Interval | None = None
    saving_over_everybody: Interval | None = None


class FrozenOutcome(NamedTuple):
    """The outcome of one frozen threshold on some rows."""

    point: OperatingPoint
    model: ScoredRows  # its decisions at that threshold, which serve as scores
    scenario: ResolvedScenario


def point_intervals(
    outcomes: Sequence[FrozenOutcome], resampling: Resampling, threads: int | None, advance: Advance
) -> list[tuple[PointIntervals, dict[str, Floats]]]:
    """Return each outcome's intervals, and what `difference_interval` needs to know of it.

    All the outcomes share the same resamples, though each may have its own alerting rule. The
    decisions serve as scores, so that each resample's curve has three points at most.
    """
    has_savings = not resampling.is_of_a_group
    has_fpr = has_savings or any("max_fpr" in limits_in_force(x.scenario) for x in outcomes)
    measures = _frozen_measures(outcomes[0].point.cost is not None, has_fpr, has_savings)
    units, models = None, []
    for _, model, scenario in outcomes:
        order = model.order()
        units = units or SamplingUnits(model, order, resampling.clusters)
        curves = ResampledCurves(model, order, units, Thresholds.ALL)
        spreads = [CostSpread(model, 1, units, scenario)] if scenario.has_row_costs else []
        models.append(ResampledModel(curves, scenario, list(measures.values()), spreads))
    assert units is not None
    resampled = resample(models, units, resampling, threads, advance)
    return [
        _outcome_intervals(
            outcome,
            dict(zip(measures, numbers.measures, strict=True)),
            next(iter(numbers.spreads), None),
            units,
            resampling,
        )
        for outcome, numbers in zip(outcomes, resampled, strict=True)
    ]


def difference_interval(
    member: str,
    gap: float,
    resampled: dict[str, Floats],
    baseline: dict[str, Floats],
    resampling: Resampling,
    *,
    same: bool,
) -> Interval:
    """Return the interval of one frozen outcome's member less a baseline's, which is ``gap``.

    ``resampled`` and ``baseline`` come from one call of `point_intervals`. They are the ``same`` if
    they would decide alike on any rows. Deciding alike on these rows does not show that.
    """
    differences = subtract_baseline(np.array([baseline[member], resampled[member]]), 0)[1]
    one, other = (x[f"{member}_steps"].tolist() for x in (resampled, baseline))
    reach = reach_of_difference(one, other, differences, resampling.confidence)
    (low, high), (least, most) = (x[f"{member}_bounds"].tolist() for x in (resampled, baseline))
    bounds = (0.0, 0.0) if same else (low - most, high - least)
    return interval_of(
        gap, differences, resampling, corrected=False, bounds=bounds, reach=Reach(reach, reach)
    )


@functools.cache
def _frozen_measures(in_money: bool, has_fpr: bool, has_savings: bool) -> dict[str, Measure]:
    """Return what to measure in each resample, with the measures of one threshold together."""
    names = (name for name in _MEASURED if in_money or name != "cost")
    measures = {name: Measure.at(1, PointMember[name.upper()]) for name in names}
    if has_fpr:
        measures["1 - t"] = Measure.at(math.inf, PointMember.NORMALIZED_COST)
    if has_savings:
        cost = PointMember.COST if in_money else PointMember.NORMALIZED_COST
        measures["nobody"] = Measure.at(math.inf, cost)
        measures["everybody"] = Measure.at(-math.inf, cost)
    return measures


def _outcome_intervals(
    outcome: FrozenOutcome,
    resampled: dict[str, Floats],
    spreads: Floats | None,
    units: SamplingUnits,
    resampling: Resampling,
) -> tuple[PointIntervals, dict[str, Floats]]:
    """Turn the resampled values of one outcome's members into their intervals."""
    point, model, scenario = outcome
    unseen, flagged = Unseen(model, scenario, units, resampling), (point.fp, point.tp)
    values = {name: resampled[name] for name in _MEASURED if name in resampled}
    for name, each in () if resampling.is_of_a_group else values.items():  # a group's are muted
        warn_if_often_undefined(name, getattr(point, name), each, resampling)
    reaches = {
        "normalized_cost": unseen.of_normalized_cost(flagged, values["normalized_cost"]),
        "precision": unseen.of_precision(flagged, values["precision"]),
        "alert_rate": unseen.of_alert_rate(flagged, values["alert_rate"]),
        "recall": unseen.of_share(POSITIVE, point.tp, values["recall"]),
    }
    if "1 - t" in resampled:
        values["fpr"] = _resampled_fpr(resampled, scenario)
        reaches["fpr"] = unseen.of_share(NEGATIVE, point.fp, values["fpr"])
    bounds = dict.fromkeys(reaches, _SHARE)
    # A threshold at either end decides alike on any rows.
    flags_nobody = point.threshold == math.inf
    flags_everybody = point.threshold == -math.inf and not scenario.has_rule
    if flags_nobody or flags_everybody:
        bounds |= dict.fromkeys(("alert_rate", "recall", "fpr"), (float(flags_everybody),) * 2)
    if point.cost is not None:
        may_err = (NEGATIVE,) * (not flags_nobody) + (POSITIVE,) * (not flags_everybody)
        reaches["cost"] = unseen.of_cost(flagged, point.cost, values["cost"], may_err)
        bounds["cost"] = cost_bounds(model, scenario)
    trials: dict[str, Callable[[], int]] = {
        "precision": lambda: units.count_flagged(Labels(model.alerts_at(1))),
        "recall": lambda: units.count_positive(model),
        "alert_rate": lambda: units.draws,
    }
    intervals = {}
    for name, reach in reaches.items():
        estimate, confidence = getattr(point, name), resampling.confidence
        if estimate in (0, 1) and name in trials and bounds[name] == _SHARE:
            intervals[name] = _exact_binomial_interval(estimate, trials[name](), reach, confidence)
            continue
        intervals[name] = interval_of(
            estimate,
            values[name],
            resampling,
            spreads=spreads if name == "cost" else None,
            bounds=bounds[name],
            reach=reach,
        )
    if "nobody" not in resampled:
        return PointIntervals(**intervals), values

    cost = "normalized_cost" if point.cost is None else "cost"
    for name, everybody in (("saving", False), ("saving_over_everybody", True)):
        savings = resampled["everybody" if everybody else "nobody"] - values[cost]
        is_certain = point.threshold == (-math.inf if everybody else math.inf)
        saving = _blanket_cost(outcome, cost, everybody) - getattr(point, cost)
        intervals[name] = interval_of(
            0.0 if is_certain else saving,
            savings,
            resampling,
            bounds=(0.0, 0.0) if is_certain else _gaps_within(bounds[cost]),
            reach=unseen.of_saving(flagged, savings, in_money=cost == "cost", everybody=everybody),
        )
    # Plain arrays, since results keep them, and a pickle must name no private class.
    for name in (cost, "recall", "alert_rate"):
        values[f"{name}_steps"] = np.array(unseen.steps(name, flagged, values[name]))
        values[f"{name}_bounds"] = np.array(bounds[name])
    return PointIntervals(**intervals), values


def _resampled_fpr(resampled: dict[str, Floats], scenario: ResolvedScenario) -> Floats:
    """Return the false positive rate in each resample, from t·FPR + (1 - t)·FNR."""
    of_misses = resampled["1 - t"]
    t = 1 - of_misses
    missed = of_misses * np.fmax(1 - resampled["recall"], 0)  # which is 0 without positives
    if (is_clear := t > _LEAST_T).all():
        return (resampled["normalized_cost"] - missed) / t
    # Where false alarms are free, take the share of negatives as fixed, which overstates the error.
    false_alarms = resampled["alert_rate"] * np.fmax(1 - resampled["precision"], 0)
    rates = false_alarms * (scenario.size / (scenario.negatives or math.nan))
    return np.asarray(np.divide(resampled["normalized_cost"] - missed, t, rates, where=is_clear))


def _blanket_cost(outcome: FrozenOutcome, member: str, everybody: bool) -> float:
    """Return the cost, or the normalized cost, of flagging everybody or nobody."""
    _, model, scenario = outcome
    point = Point(math.inf, 0, 0, 0, 0)
    if everybody and scenario.has_rule:
        point = model.curve_at([]).at(-math.inf)
    elif everybody:
        totals = scenario.totals
        fp_cost, fn_cost = totals.cost_sums["error"] if scenario.has_row_costs else (0, 0)
        point = Point(-math.inf, totals.positives, totals.negatives, fn_cost, fp_cost)
    return float(scenario.point_members(point)[member])


def _exact_binomial_interval(
    share: float, trials: int, reach: Reach, confidence: float
) -> Interval:
    """Return the exact interval for a share of 0 or 1, which is the same in every resample.

    The reach is greater where an unseen row would weigh more than those that were counted.
    """
    bound = ((1 - confidence) / 2) ** (1 / trials)
    low, high = (min(bound, 1 - reach.down), 1.0) if share else (0.0, max(1 - bound, reach.up))
    return Interval(share, low, high, confidence)
