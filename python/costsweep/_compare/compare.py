"""Several models on the same rows."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._compare.comparison import Comparison, Curves
from costsweep._compare.envelope import Envelope, Stretch
from costsweep._compare.order import as_losses, check_baseline, named_models
from costsweep._measure.bootstrap import Statistic, less_baseline, paired_intervals
from costsweep._measure.display import listing
from costsweep._measure.draws import Resampling, Units, read_resampling
from costsweep._measure.frontier import Hull
from costsweep._measure.interval import Interval
from costsweep._measure.point import OperatingPoint
from costsweep._measure.ranking import rank_rows
from costsweep._measure.registry import METRICS, metric_name
from costsweep._measure.tasks import Advance, progress
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats, as_scores
from costsweep._spec.costs import Costs
from costsweep._spec.errors import UndefinedMetricWarning, muted, warn
from costsweep._spec.groups import read_groups
from costsweep._spec.models import ModelName, argument_name
from costsweep._spec.rows import Rows
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, refuse_max_alerts

_MOST_GROUPS_NAMED = 10


class _Rules(NamedTuple):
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
        Each model's scores, by name.
    baseline : str or int, optional
        The model that differences are taken from. By default it is the best one.
    by : array-like, optional
        A group for each row, such as its hospital. Each group is also compared by itself.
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
    groups = None if by is None else read_groups(by, "by", rows)
    steps = (len(models) + len(resampling.seeds)) * (1 + len(groups.names if groups else ()))
    with progress(steps, "Comparing") as advance:
        rules = _Rules(scenario, metric, baseline, threads, advance)
        whole = _compare_rows(rows, models, resampling, rules)
        if groups is None:
            return whole
        rows.pack()
        columns = {model: as_scores(y_score, "scores") for model, y_score in models.items()}
        rules = rules._replace(baseline=whole.baseline)
        parts = {
            name: _compare_group(rows, members, columns, resampling, rules)
            for name, members in zip(groups.names, groups.members(), strict=True)
        }
    _warn_of_undefined(parts, whole)
    return dataclasses.replace(whole, _groups=tuple(parts.items()))


def _compare_group(
    rows: Rows,
    members: Array,
    models: dict[ModelName, Array],
    resampling: Resampling,
    rules: _Rules,
) -> Comparison:
    part = rows.take(members)
    try:
        Terms(rules.scenario, part.totals(), part.weights is not None)
    except ValueError:  # the values are good, so this is about the group's totals
        rules.advance(len(models) + len(resampling.seeds))
        return _undefined(tuple(models), resampling.confidence, rules)
    columns = {model: column[members] for model, column in models.items()}
    with muted():
        return _compare_rows(part, columns, resampling.take(members), rules)


def _compare_rows(
    rows: Rows, models: dict[ModelName, Any], resampling: Resampling, rules: _Rules
) -> Comparison:
    names, entries, statistics, units = list(models), [], [], None
    for model, y_score in models.items():
        ranking = rank_rows(rows, y_score, rules.scenario, argument_name(model))
        value, terms = METRICS[rules.metric].score(ranking), ranking.terms
        with muted():  # for the measures that are not shown
            found = ranking.evaluation()
        entries.append(_Entry(value, found.auc, found.best, found.feasible_hull))
        if resampling.seeds:
            scores = as_scores(y_score, "scores")
            units = units or Units(rows, resampling.clusters, scores)
            statistics.append(Statistic(rules.metric, value, rows, scores, ranking, units))
        rules.advance(1)
    if not terms.has_both_classes and not math.isnan(value):
        ranking.has_both_classes("AUC and regret are")

    values = np.array([entry.value for entry in entries])
    infeasible = np.array([entry.best is None for entry in entries])
    order = np.lexsort((as_losses(values, rules.metric), infeasible))
    baseline = int(order[0]) if rules.baseline is None else names.index(rules.baseline)
    own = gaps = [Interval(math.nan, math.nan, math.nan, resampling.confidence)] * len(names)
    if units:
        own, gaps = paired_intervals(
            statistics, baseline, units, resampling, rules.threads, rules.advance
        )
    ranked, hulls = tuple(names[i] for i in order), tuple(entries[i].hull for i in order)
    regret, cheapest, curves = _across_costs(ranked, hulls, terms)
    return Comparison(
        metric=rules.metric,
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
        _has_currency=terms.has_currency,
    )


def _across_costs(
    models: tuple[ModelName, ...], hulls: tuple[Hull, ...], terms: Terms
) -> tuple[Floats, tuple[Stretch, ...], Curves | None]:
    if not terms.has_both_classes:
        return np.full(len(models), math.nan), (), None
    if not any(len(hull.thresholds) for hull in hulls):
        return np.full(len(models), math.inf), (), None
    envelope = Envelope(hulls, terms)
    curves = Curves(hulls, terms.negatives, terms.positives, terms.ratios)
    return np.array(list(map(envelope.regret, hulls))), envelope.stretches(models), curves


def _undefined(models: tuple[ModelName, ...], confidence: float, rules: _Rules) -> Comparison:
    nan = np.full(len(models), math.nan)
    return Comparison(
        rules.metric,
        rules.baseline,
        confidence,
        models,
        *(nan, nan, nan, nan, nan, nan, nan, nan),
        best=(None,) * len(models),
        cheapest=(),
        _curves=None,
        _has_currency=isinstance(rules.scenario.costs, Costs),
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
