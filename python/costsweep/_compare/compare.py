"""Several models on the same rows."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._compare.comparison import CheapestRange, Comparison, Curves
from costsweep._compare.order import as_losses, check_baseline, named_models
from costsweep._display.assumptions import describe_no_costs, describe_reweighting, states_no_costs
from costsweep._display.progress import progress
from costsweep._display.tables import listing
from costsweep._engine import (
    TOLERANCE,
    Envelope,
    Partition,
    ResolvedScenario,
    Rows,
    ratio_support,
    resolve,
)
from costsweep._input.columns import Array, Floats, as_scores
from costsweep._input.groups import Groups
from costsweep._input.models import ModelName, argument_name
from costsweep._measure.evaluation import make_evaluation
from costsweep._measure.hull import Hull
from costsweep._measure.metrics import METRICS, metric_name
from costsweep._measure.point import OperatingPoint
from costsweep._measure.score_column import are_decisions, next_lower
from costsweep._resample.bootstrap import PairedBootstrap, less_baseline
from costsweep._resample.interval import Interval
from costsweep._resample.options import Resampling, read_resampling
from costsweep._spec.costs import Costs
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, refuse_max_alerts
from costsweep._support.errors import UndefinedMetricWarning, muted, warn, warn_one_class
from costsweep._support.tasks import Advance

_MOST_GROUPS_NAMED = 10
_OF_MEAN_COSTS = ("partial_voros", "voros", "best_weighted_accuracy")


class _Settings(NamedTuple):
    """What is the same for every group."""

    scenario: Scenario
    metric: str
    baseline: ModelName
    threads: int | None
    advance: Advance


class _Entry(NamedTuple):
    value: float
    auc: float
    best: OperatingPoint | None
    hull: Hull
    next_lower: float


def compare(
    y_true: ArrayLike,
    scores: Any,
    scenario: ScenarioLike | None,
    *,
    metric: str | None = None,
    baseline: str | int | None = None,
    by: ArrayLike | None = None,
    resamples: int = 1000,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    seed: int | np.random.Generator | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Comparison:
    """Rank models on the same rows: which wins, at which costs, and how surely. Ctrl-C stops it.

    The other parameters are those of `bootstrap`.

    Parameters
    ----------
    scores : mapping or data frame
        Each model's scores, by name. Each gets its best threshold, so judge decisions that are
        already made with `operating_point`.
    baseline : str or int, optional
        The model that differences are taken from. By default it is the best one.
    by : array-like, optional
        A group for each row, such as its hospital. Each group is also compared by itself,
        with its own best thresholds.
    resamples : int
        0 leaves the intervals out, as NaN.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3] * 25, "new": [0.9, 0.2, 0.7, 0.3] * 25}
    >>> result = compare([1, 0, 1, 0] * 25, scores, Costs(fp=1, fn=5), baseline="old", seed=0)
    >>> result.model, result.difference
    (('new', 'old'), array([-0.5,  0. ]))
    >>> bool(result.difference_high[0] < 0)
    True
    """
    scenario = as_scenario(scenario)
    metric = metric_name(metric, scenario)
    models = named_models(scores)
    check_baseline(baseline, models)
    if by is not None:
        refuse_max_alerts(scenario, "A comparison by groups")
    rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
    resampling = read_resampling(rows, resamples, confidence, clusters, seed, optional=True)
    groups = None if by is None else rows.groups(by, "by")
    steps = (len(models) + len(resampling.seeds)) * (1 + len(groups.names if groups else ()))
    with progress(steps, "Comparing") as advance:
        settings = _Settings(scenario, metric, baseline, threads, advance)
        whole = _compare_rows(rows, models, resampling, settings)
        if groups is None:
            return whole
        compared = _compare_groups(
            rows, groups, models, resampling, settings._replace(baseline=whole.baseline)
        )
        parts = dict(zip(groups.names, compared, strict=True))
    _warn_of_undefined(parts, whole)
    return dataclasses.replace(whole, _groups=tuple(parts.items()))


def _compare_groups(
    rows: Rows,
    groups: Groups,
    models: dict[ModelName, Any],
    resampling: Resampling,
    settings: _Settings,
) -> Iterator[Comparison]:
    partition = Partition.by_group(groups.of_row, len(groups.names))
    scores = {model: partition.split(as_scores(x, "scores")) for model, x in models.items()}
    clusters = None if resampling.clusters is None else partition.split(resampling.clusters)
    for i, part in enumerate(rows.split(partition)):
        try:
            resolve(settings.scenario, part.totals())
        except ValueError:  # the values are good, so this is about the group's totals
            settings.advance(len(models) + len(resampling.seeds))
            yield _undefined(tuple(models), resampling.confidence, settings)
            continue
        own = resampling._replace(clusters=None if clusters is None else clusters[i])
        with muted():
            found = _compare_rows(part, {model: x[i] for model, x in scores.items()}, own, settings)
        yield found


def _compare_rows(
    rows: Rows, models: dict[ModelName, Any], resampling: Resampling, settings: _Settings
) -> Comparison:
    names, entries, decided = list(models), [], []
    resampled = PairedBootstrap(settings.metric, rows, resampling)
    for model, y_score in models.items():
        curve = rows.curve(y_score, argument_name(model))
        scenario = resolve(settings.scenario, curve.totals)
        value = METRICS[settings.metric].score(curve, scenario)
        with muted():  # for the measures that are not shown
            found = make_evaluation(curve, scenario)
        column = as_scores(y_score, argument_name(model))
        below = next_lower(column, found.best.threshold) if found.best else math.nan
        entries.append(_Entry(value, found.auc, found.best, found.feasible_hull, below))
        if are_decisions(column):
            decided.append(repr(model))
        if resampling.seeds:
            resampled.add(y_score, value, curve, scenario)
        settings.advance(1)
    if decided:
        warn(
            f"The scores of {listing(decided)} look like decisions. compare retunes every "
            "threshold, so it may show them as flagging nobody or everybody. Pass the scores "
            "behind them, or judge decisions as they are with operating_point."
        )
    if not scenario.has_both_classes and not math.isnan(value):
        warn_one_class("AUC and regret are")

    values = np.array([entry.value for entry in entries])
    infeasible = np.array([entry.best is None for entry in entries])
    order = np.lexsort((as_losses(values, settings.metric), infeasible))
    baseline = int(order[0]) if settings.baseline is None else names.index(settings.baseline)
    own = gaps = [Interval(math.nan, math.nan, math.nan, resampling.confidence)] * len(names)
    if resampling.seeds:
        own, gaps = resampled.intervals(baseline, settings.threads, settings.advance)
    ranked = tuple(names[i] for i in order)
    regret, cheapest, curves = _across_costs(ranked, [entries[i] for i in order], scenario)
    return Comparison(
        metric=settings.metric,
        baseline=names[baseline],
        confidence=resampling.confidence,
        model=ranked,
        value=values[order],
        low=np.array([own[i].low for i in order]),
        high=np.array([own[i].high for i in order]),
        difference=less_baseline(values, baseline)[order],
        difference_low=np.array([gaps[i].low for i in order]),
        difference_high=np.array([gaps[i].high for i in order]),
        auc=np.array([entries[i].auc for i in order]),
        regret=regret,
        best=tuple(entries[i].best for i in order),
        cheapest=cheapest,
        _curves=curves,
        _has_currency=scenario.has_currency,
        _has_row_costs=scenario.has_row_costs,
        _next_lower=tuple(entries[i].next_lower for i in order),
        _assumptions=tuple(_assumptions(scenario, settings)),
    )


def _assumptions(scenario: ResolvedScenario, settings: _Settings) -> Iterator[str]:
    if (prevalence := settings.scenario.prevalence) is not None:
        yield describe_reweighting(scenario.totals.positives / scenario.size, prevalence)
    if states_no_costs(settings.scenario) and scenario.has_both_classes:
        yield describe_no_costs(scenario.negatives / scenario.positives)
    if scenario.has_row_costs and settings.metric in _OF_MEAN_COSTS:
        yield "The ranking uses each class's mean cost, and not each row's own."


def _across_costs(
    models: tuple[ModelName, ...], entries: list[_Entry], scenario: ResolvedScenario
) -> tuple[Floats, tuple[CheapestRange, ...], Curves | None]:
    hulls = tuple(entry.hull for entry in entries)
    if not scenario.has_both_classes:
        return np.full(len(models), math.nan), (), None
    if not any(len(hull.thresholds) for hull in hulls):
        return np.full(len(models), math.inf), (), None
    curves = Curves(hulls, scenario.negatives, scenario.positives, ratio_support(scenario))
    if scenario.has_row_costs:  # hulls hold counts, which do not say what was missed
        regret = _regret_at_own_costs([entry.best for entry in entries], scenario)
        winners = tuple(model for model, x in zip(models, regret, strict=True) if x == 0)
        return regret, (CheapestRange(*curves.ratios, winners),), curves
    envelope = Envelope(hulls)
    cheapest = tuple(
        CheapestRange(least, greatest, tuple(models[i] for i in owners))
        for least, greatest, owners in envelope.cheapest()
    )
    return envelope.regrets(scenario), cheapest, curves


def _regret_at_own_costs(points: list[OperatingPoint | None], scenario: ResolvedScenario) -> Floats:
    """Costs tie as they do in the search for the best point."""
    costs = np.array([point.total_cost if point else math.inf for point in points])
    excess = costs - costs.min()
    negative, positive = map(scenario.totals.mean_absolute_error_cost, (False, True))
    tie = TOLERANCE * (negative * scenario.negatives + positive * scenario.positives)
    return np.where(excess > tie, excess / scenario.error_cost, 0)


def _undefined(models: tuple[ModelName, ...], confidence: float, settings: _Settings) -> Comparison:
    nan = np.full(len(models), math.nan)
    return Comparison(
        settings.metric,
        settings.baseline,
        confidence,
        models,
        *(nan, nan, nan, nan, nan, nan, nan, nan),
        best=(None,) * len(models),
        cheapest=(),
        _curves=None,
        _has_currency=isinstance(settings.scenario.costs, Costs),
    )


def _warn_of_undefined(groups: dict[Any, Comparison], whole: Comparison) -> None:
    def gaps(result: Comparison) -> Array:
        return np.asarray(np.isnan([result.value, result.low, result.auc]).any(axis=1))

    names = [repr(name) for name, part in groups.items() if (gaps(part) & ~gaps(whole)).any()]
    if len(names) > _MOST_GROUPS_NAMED:
        names[_MOST_GROUPS_NAMED:] = [f"{len(names) - _MOST_GROUPS_NAMED} more"]
    if names:
        warn(
            f"Some measures are undefined (NaN) in the group{'s' * (len(names) > 1)} "
            f"{listing(names)}. A group needs both classes, more than one cluster, and mistakes "
            "that cost something on average.",
            UndefinedMetricWarning,
        )
