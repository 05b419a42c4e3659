"""Many models on many data sets."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from costsweep._compare.order import as_losses, check_baseline, named_models, round_off
from costsweep._compare.significance import friedman, holm, signed_ranks, wilcoxon
from costsweep._compare.suite_comparison import SuiteComparison
from costsweep._display.progress import progress
from costsweep._engine import ResolvedScenario, Rows, resolve
from costsweep._input.columns import Floats, plain
from costsweep._input.models import ModelName, argument_name
from costsweep._measure.metrics import metric_name, score_under
from costsweep._resample.bootstrap import less_baseline
from costsweep._spec.costs import cost_names, varies_by_row
from costsweep._spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    refuse_budget,
    refuse_max_alerts,
)
from costsweep._support.errors import muted, prefixed
from costsweep._support.imports import import_extra
from costsweep._support.tasks import Advance, run_batches, share_threads


def compare_suite(
    datasets: Mapping[Any, tuple[Any, Any]],
    scenario: ScenarioLike | Mapping[Any, ScenarioLike | None] | None,
    *,
    metric: str | None = None,
    baseline: str | int | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> SuiteComparison:
    """Rank models across data sets, and test each against a baseline. Needs SciPy.

    Parameters
    ----------
    datasets : mapping
        From each name to ``(y_true, scores)``, where ``scores`` holds every model by name.
    scenario, pos_label
        One for all the data sets, or a mapping by their names. Per-row costs must be arrays, in
        each data set's own scenario.
    metric : str, optional
        As in `select`. By default ``best_cost`` under `Costs`, else ``partial_voros``.
    baseline : str or int, optional
        By default the model of best mean rank. Name one beforehand if you can: a baseline that is
        picked for winning makes the others look worse than they are.
    threads : int, optional
        As in `evaluate`.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> datasets = {f"site {i}": ([1, 0, 1, 0], scores) for i in range(6)}
    >>> result = compare_suite(datasets, Costs(fp=1, fn=5), baseline="old")
    >>> result.model, result.mean_rank, result.holm_pvalue
    (('new', 'old'), array([1., 2.]), array([0.03125,     nan]))
    """
    stats = import_extra("scipy.stats", "stats")
    models = _models_in(datasets)
    check_baseline(baseline, models)
    scenarios = _scenarios(scenario, datasets)
    labels = _for_each(pos_label, "pos_label", datasets)
    metrics = {metric_name(metric, each) for each in scenarios.values()}
    if len(metrics) > 1:
        raise ValueError("The scenarios mix Costs and CostRange, so name the metric to rank by.")
    (metric,) = metrics

    columns, scales = [], []
    with progress(len(models) * len(datasets), "Comparing") as advance:
        for name, (y_true, scores) in datasets.items():
            with prefixed(f"In the data set {name!r}"):
                rows = Rows(y_true, scenarios[name].costs, None, labels[name], None, threads)
                named = named_models(scores)
                named = {model: named[model] for model in models}
                resolved = resolve(scenarios[name], rows.totals())
                columns.append(_score(rows.compact(), named, resolved, metric, threads, advance))
                scales.append(_scale(metric, resolved))

    losses = np.column_stack(
        [as_losses(x, metric, scale) for x, scale in zip(columns, scales, strict=True)]
    )
    ranks = stats.rankdata(losses, axis=0)
    order = np.argsort(ranks.mean(axis=1), kind="stable")
    ranked = tuple(models[i] for i in order)
    values, losses, ranks = np.column_stack(columns)[order], losses[order], ranks[order]
    base = 0 if baseline is None else ranked.index(baseline)
    gains = -less_baseline(losses, base)
    # A difference carries the round-off of the values that were subtracted, however small it is.
    slack = round_off(losses, np.array(scales))
    signed = np.array(list(map(signed_ranks, gains, np.maximum(slack, slack[base]))))
    differences = np.where(gains == 0, 0, less_baseline(values, base))
    pvalues = np.array([wilcoxon(row) for row in np.delete(signed, base, axis=0)])
    with np.errstate(invalid="ignore"):  # between a cost of inf and one of -inf
        median_difference = np.median(differences, axis=1)
    return SuiteComparison(
        metric,
        ranked[base],
        ranked,
        tuple(x if isinstance(x, str | int) else str(x) for x in map(plain, datasets)),
        values,
        ranks.mean(axis=1),
        *((signed > 0).sum(axis=1), (signed == 0).sum(axis=1), (signed < 0).sum(axis=1)),
        median_difference,
        signed.sum(axis=1) / np.abs(signed).sum(axis=1).clip(min=1),
        np.insert(pvalues, base, math.nan),
        np.insert(holm(pvalues), base, math.nan),
        *friedman(ranks),
    )


def _models_in(datasets: Any) -> list[ModelName]:
    if not isinstance(datasets, Mapping):
        raise TypeError("datasets must map each name to a pair (y_true, scores).")
    found = {}
    for name, pair in datasets.items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(f"datasets[{name!r}] must be a pair (y_true, scores).")
        with prefixed(f"In the data set {name!r}"):
            found[name] = list(named_models(pair[1]))
    models = list(dict.fromkeys(model for each in found.values() for model in each))
    for name, each in found.items():
        if missing := [model for model in models if model not in each]:
            raise ValueError(
                f"The data set {name!r} has no scores for {', '.join(map(repr, missing))}. Ranks "
                "need every model on every data set: add them, or drop the model or the data set."
            )
    if len(models) < 2 or len(found) < 2:
        raise ValueError(
            f"A suite needs at least 2 models and 2 data sets, but has {len(models)} and "
            f"{len(found)}. For one data set, use compare."
        )
    return models


def _scenarios(given: Any, datasets: Mapping[Any, Any]) -> dict[Any, Scenario]:
    scenarios = {name: as_scenario(x) for name, x in _for_each(given, "scenario", datasets).items()}
    for scenario in scenarios.values():
        refuse_max_alerts(scenario, "A suite")
        refuse_budget(scenario, "A suite has no cost_data", "Use compare on each data set.")
        shared = not isinstance(given, Mapping)
        if cost_names(scenario.costs) or (shared and varies_by_row(scenario.costs)):
            raise ValueError(
                "In a suite, per-row costs must be arrays in each data set's own scenario. "
                "Pass scenario as a mapping by the data sets' names."
            )
    return scenarios


def _for_each(value: Any, argument: str, datasets: Mapping[Any, Any]) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(datasets, value)
    if missing := [name for name in datasets if name not in value]:
        raise ValueError(f"{argument} is a mapping, so it needs an entry for each of {missing}.")
    return {name: value[name] for name in datasets}


def _scale(metric: str, scenario: ResolvedScenario) -> float:
    """The size of the terms that may cancel in a value, and leave only their round-off."""
    if metric != "best_cost":
        return 1.0
    cancels = scenario.has_row_costs or scenario.base_cost < 0
    return (abs(scenario.base_cost) + cancels * scenario.error_cost) / scenario.size


def _score(
    rows: Rows,
    models: dict[ModelName, Any],
    resolved: ResolvedScenario,
    metric: str,
    threads: int | None,
    advance: Advance,
) -> Floats:
    workers, each = share_threads(threads, rows.size, len(models), len(models))

    def score(model: ModelName) -> Iterator[float]:
        with muted():
            value = score_under(metric, rows, resolved, models[model], argument_name(model), each)
        yield value

    values = np.array(run_batches(score, list(models), workers, advance))
    if np.isnan(values).any():
        cause = "the limits leave no area" if resolved.has_both_classes else "y_true has one class"
        raise ValueError(
            f"{metric} is undefined, because {cause}. Drop this data set, or use another metric."
        )
    return values
