"""Many models on many data sets, ranked."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    ConfusionCurve,
    Criterion,
    ResolvedScenario,
    Rows,
    Table,
    Totals,
    resolve,
)
from costsweep._core.errors import muted, prefixed
from costsweep._core.formatting import Block, Grid, as_html, as_text, format_value, listing
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, Floats, as_python_scalar, column_names
from costsweep._core.input.models import ModelName, argument_name
from costsweep._core.measures.metrics import METRICS, metric_name, score_under
from costsweep._core.measures.point import OperatingPoint, make_point
from costsweep._core.measures.result import Result
from costsweep._core.progress import progress
from costsweep._core.scalars import check_choice
from costsweep._core.spec.costs import has_array_costs
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    columns_of,
    refuse_max_alerts,
)
from costsweep._core.threads import Advance, run_batches, share_threads
from costsweep._toolkit.comparisons.models import as_losses, check_baseline, named_models, round_off
from costsweep._toolkit.comparisons.significance import friedman, holm, signed_ranks, wilcoxon
from costsweep._toolkit.intervals.bootstrap import less_baseline


class Fold(NamedTuple):
    place: str  # for errors
    y_true: Any
    scores: dict[ModelName, Any]
    cost_data: Any = None


def read_folds(datasets: Any) -> dict[Any, list[Fold]]:
    """A data set without folds has one."""
    if not isinstance(datasets, Mapping):
        raise TypeError("datasets must map each name to a pair (y_true, scores).")
    found: dict[Any, list[Fold]] = {}
    for name, given in datasets.items():
        is_list = (
            isinstance(given, tuple | list) and len(given) > 0 and all(map(_has_models, given))
        )
        if not (is_list or _is_pair(given)):
            raise TypeError(
                f"datasets[{name!r}] must be a pair (y_true, scores), or a list of them. "
                "Any cost_data comes third."
            )
        for i, (y_true, scores, *columns) in enumerate(given if is_list else [given]):
            place = f"In {f'fold {i} of ' * is_list}the data set {name!r}"
            with prefixed(place):
                fold = Fold(place, y_true, named_models(scores), *columns)
            found.setdefault(name, []).append(fold)
    return found


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) in (2, 3)


def _has_models(given: Any) -> bool:
    return _is_pair(given) and column_names(given[1]) is not None


def models_in(folds: dict[Any, list[Fold]]) -> list[ModelName]:
    every = [fold for own in folds.values() for fold in own]
    models = list(dict.fromkeys(model for fold in every for model in fold.scores))
    for fold in every:
        if missing := [model for model in models if model not in fold.scores]:
            where = fold.place.removeprefix("In ")
            raise ValueError(
                f"{where[0].upper()}{where[1:]} has no scores for {', '.join(map(repr, missing))}. "
                "Ranks need every model on every data set: add them, or drop the model or the "
                "data set."
            )
    if len(models) < 2 or len(folds) < 2:
        raise ValueError(
            f"A suite needs at least 2 models and 2 data sets, but has {len(models)} and "
            f"{len(folds)}. For one data set, use compare, on its pooled out-of-fold scores."
        )
    return models


def scenarios_of(given: Any, folds: dict[Any, list[Fold]]) -> dict[Any, list[Scenario]]:
    """One for each fold."""
    found = {}
    for name, own in for_each(given, "scenario", folds).items():
        by_fold = isinstance(given, Mapping) and isinstance(own, list | tuple)
        found[name] = list(map(as_scenario, own if by_fold else [own] * len(folds[name])))
        if len(found[name]) != len(folds[name]):
            raise ValueError(f"{name!r} has {len(folds[name])} folds, but {len(own)} scenarios.")
        for scenario in found[name]:
            refuse_max_alerts(scenario, "A suite")
            if has_array_costs(scenario.costs) and not isinstance(given, Mapping):
                raise ValueError(
                    "In a suite, per-row costs must be arrays in each data set's own scenario, or "
                    "named columns. Pass scenario as a mapping by the data sets' names."
                )
            if columns_of(scenario) and any(fold.cost_data is None for fold in folds[name]):
                raise ValueError(
                    f"The scenario names the columns {columns_of(scenario)}. Give {name!r} as "
                    "(y_true, scores, cost_data), with a mapping or a data frame that holds them."
                )
        first, *others = (fold.y_true for fold in folds[name])
        if (
            not by_fold
            and has_array_costs(scenario.costs)
            and not all(np.array_equal(first, x) for x in others)
        ):
            raise ValueError(
                f"The folds of {name!r} hold different rows, so one array of costs cannot suit "
                "them all. Give it a list of scenarios, one for each fold."
            )
    return found


def check_whole_periods(rows: Rows, seen: dict[Any, tuple[float, float]]) -> None:
    """Or whole episodes. Each part of one that the folds split would start afresh.

    ``seen`` has the rows and the positives that each period had in the data set's earlier folds.
    """
    if not rows.rule:
        return
    names, of_row = rows.rule.units
    counts = zip(np.bincount(of_row), np.bincount(of_row, rows.positive()), strict=True)
    for period, own in zip(names, counts, strict=True):
        if seen.setdefault(period, own) != own:
            unit, row = rows.rule.stated.unit, np.argmax(of_row == names.index(period))
            raise ValueError(
                f"The {unit} of row {row} is split between folds, so each part would start afresh. "
                f"Keep {unit}s whole, such as with GroupKFold."
            )


def for_each(value: Any, argument: str, datasets: Mapping[Any, Any]) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(datasets, value)
    if missing := [name for name in datasets if name not in value]:
        raise ValueError(f"{argument} is a mapping, so it needs an entry for each of {missing}.")
    return {name: value[name] for name in datasets}


OF_ONE_THRESHOLD = {
    "best_cost": ("cost", math.inf),
    "best_weighted_accuracy": ("weighted_accuracy", 0),
}
_SUMS = ("tp", "fp", "fn_cost_avoided", "fp_cost_incurred")


class SortedFold(NamedTuple):
    curve: ConfusionCurve
    scenario: Scenario


def at_others_best(folds: Sequence[SortedFold]) -> list[OperatingPoint | None]:
    """None where the others have no feasible threshold. Curves add up, so nothing is sorted again,
    and each fold keeps the alerts that its rule gave it.
    """
    tables, totals = [x.curve.table() for x in folds], [x.curve.totals for x in folds]
    thresholds = np.unique(np.concatenate([x.thresholds for x in tables]))[::-1].copy()

    def sums(table: Table) -> list[np.ndarray]:
        spread = table.at(thresholds)
        return [x for name in _SUMS if (x := getattr(spread, name)) is not None]

    pooled = sums(tables[0])
    for table in tables[1:]:
        if len(own := sums(table)) != len(pooled):
            raise ValueError(
                "Only some of its folds have per-row costs. Give them to all, or none."
            )
        pooled = list(map(np.add, pooled, own))
    found = []
    for i, (curve, scenario) in enumerate(folds):
        others = Totals.pooled([*totals[:i], *totals[i + 1 :]])
        tp, fp, *costs = map(np.subtract, pooled, sums(tables[i]))
        table = Table(thresholds, tp.clip(0), fp.clip(0), *costs)
        rest = ConfusionCurve.from_counts(table, others, 1, curve.without_rule())
        best = rest.best_point(resolve(scenario, others), Criterion.COST)
        found.append(best and make_point(curve.at(best.threshold), resolve(scenario, totals[i])))
    return found


# The level that printing and plots mark. The p-values themselves are all reported.
LEVEL = 0.05

_THRESHOLDS: dict[str | None, list[str]] = {
    "other_folds": ["Each fold's thresholds were chosen on its data set's other folds."],
    "same_rows": [
        "Thresholds were chosen on the same rows that score them, which flatters models with many "
        "distinct scores."
    ],
}
_OF_MODEL = (
    *("mean_rank", "wins", "ties", "losses", "median_difference"),
    *("effect_size", "pvalue", "holm_pvalue"),
)


@dataclass(frozen=True, eq=False, repr=False)
class SuiteComparison(Result):
    """The result of `compare_suite`. Each array has an entry for each model, best first.

    Attributes
    ----------
    metric : str
        What the models were judged by.
    baseline : str or int
        The one that differences are taken from.
    model, datasets : tuple
        The names.
    values : ndarray of shape (models, data sets)
        The metric.
    mean_rank : ndarray
        The best on a data set has rank 1, and values that differ only by rounding share their
        ranks.
    wins, ties, losses : ndarray
        How many data sets the model does better on than the baseline, as well, and worse.
    median_difference : ndarray
        Of the metric less the baseline's.
    effect_size : ndarray
        The rank-biserial correlation, from -1 (always worse than the baseline) to 1.
    pvalue, holm_pvalue : ndarray
        Of Wilcoxon's exact two-sided signed-rank test against the baseline, alone and with Holm's
        correction. NaN for the baseline.
    friedman_statistic, friedman_pvalue : float
        Friedman's test of whether the models differ at all. NaN for two models. The p-value is
        exact for small suites, and from the chi-squared distribution for those too large to count.
    """

    metric: str
    baseline: ModelName
    model: tuple[ModelName, ...]
    datasets: tuple[Any, ...]
    values: Floats
    mean_rank: Floats
    wins: Array
    ties: Array
    losses: Array
    median_difference: Floats
    effect_size: Floats
    pvalue: Floats
    holm_pvalue: Floats
    friedman_statistic: float
    friedman_pvalue: float
    _tune: str | None = None  # None if the metric has no threshold
    _broken: tuple[int, ...] = ()  # on how many folds each model's threshold broke a limit
    _folds: int = 0

    def columns(self) -> dict[str, Any]:
        """A row for each model, for ``pandas.DataFrame`` or ``polars.DataFrame``."""
        return {"model": list(self.model), **{name: getattr(self, name) for name in _OF_MODEL}}

    def __repr__(self) -> str:
        return (
            f"<SuiteComparison by {self.metric} on {len(self.datasets)} data sets, "
            f"best first: {', '.join(map(repr, self.model))}>"
        )

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> list[Block]:
        header = ("model", "mean rank", "won-tied-lost", "median difference", "effect", "Holm's p")
        sets, rivals = len(self.datasets), len(self.model) - 1
        notes = [f"Ranked by {self.metric} on {sets} data sets.", *_THRESHOLDS.get(self._tune, ())]
        if broken := [f"{x!r} on {n}" for x, n in zip(self.model, self._broken, strict=False) if n]:
            notes.append(
                f"Of the {self._folds} folds, they broke a limit for {listing(broken)}, and the "
                "true costs stand."
            )
        if not math.isnan(self.friedman_pvalue):
            notes.append(f"Friedman's test that all are alike: p = {self.friedman_pvalue:.2g}.")
        if rivals * 2.0 ** (1 - sets) > LEVEL:
            needed = math.ceil(1 + math.log2(rivals / LEVEL))
            notes.append(f"No model can reach p <= {LEVEL} with fewer than {needed} data sets.")
        else:
            notes.append(f"A * marks a model that differs from the baseline at p <= {LEVEL}.")
        return [Grid(header, list(map(self._row, range(len(self.model))))), " ".join(notes)]

    def _row(self, i: int) -> list[str]:
        start = [str(self.model[i]), f"{self.mean_rank[i]:.2f}"]
        if self.model[i] == self.baseline:
            return [*start, "baseline", "", "", ""]
        return [
            *start,
            f"{self.wins[i]}-{self.ties[i]}-{self.losses[i]}",
            format_value(self.median_difference[i], money=self.metric == "best_cost", signed=True),
            f"{self.effect_size[i]:+.2f}",
            f"{'* ' if self.holm_pvalue[i] <= LEVEL else ''}{self.holm_pvalue[i]:.2g}",
        ]


class _Ready(NamedTuple):
    fold: Fold
    rows: Rows
    stated: Scenario
    resolved: ResolvedScenario


@documented(papers.SUITES)
def compare_suite(
    datasets: Mapping[Any, Any],
    scenario: ScenarioLike | Mapping[Any, Any] | None,
    *,
    metric: str | None = None,
    tune: str | None = None,
    baseline: str | int | None = None,
    pos_label: Any = None,
    threads: int | None = None,
) -> SuiteComparison:
    """Rank models across data sets, and test each against a baseline. Needs SciPy.

    Parameters
    ----------
    datasets : mapping
        From each name to ``(y_true, scores)``, where ``scores`` holds every model by name. Or to
        a list of such pairs, one for each fold or seed, whose metrics are averaged. Never pass
        folds as data sets of their own: they share rows, so the tests would be far too sure.
        If the scenario names columns, add the ``cost_data`` that holds them as a third item.
    scenario : Scenario, Costs, CostRange or mapping
        One for all the data sets, or a mapping by their names. An array of costs must be in
        its data set's own scenario, or in a list of scenarios with one for each fold.
    $metric
    tune : {"other_folds", "same_rows"}, optional
        Where the thresholds of ``best_cost`` and ``best_weighted_accuracy`` come from. Choosing
        them on the rows that score them flatters models with many distinct scores. So if every
        data set has several folds, each fold's come by default from the others, pooled.
    baseline : str or int, optional
        By default the model of best mean rank. Name one beforehand if you can: a baseline that is
        picked for winning makes the others look worse than they are.
    pos_label : str, number, bool or mapping, optional
        The positive label, or a mapping by the data sets' names. By default it is 1 or True.
    $threads

    Returns
    -------
    SuiteComparison
        The models by mean rank, with their tests.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> datasets = {f"site {i}": ([1, 0, 1, 0], scores) for i in range(6)}
    >>> result = compare_suite(datasets, Costs(fp=1, fn=5), baseline="old")
    >>> result.model, result.mean_rank, result.holm_pvalue
    (('new', 'old'), array([1., 2.]), array([0.03125,     nan]))
    """
    stats = import_extra("scipy.stats", "stats")
    folds = read_folds(datasets)
    models = models_in(folds)
    check_baseline(baseline, models)
    scenarios = scenarios_of(scenario, folds)
    labels = for_each(pos_label, "pos_label", datasets)
    metrics = {metric_name(metric, each) for own in scenarios.values() for each in own}
    if len(metrics) > 1:
        raise ValueError("The scenarios mix Costs and CostRange, so name the metric to rank by.")
    (metric,) = metrics

    tune = _read_tune(tune, metric, folds)

    columns, scales, broken = [], [], np.zeros(len(models), int)
    with progress(len(models) * sum(map(len, folds.values())), "Comparing") as advance:
        for name, own in folds.items():
            ready = []
            periods: dict[Any, tuple[float, float]] = {}
            for fold, stated in zip(own, scenarios[name], strict=True):
                with prefixed(fold.place):
                    rows = Rows(fold.y_true, stated, None, labels[name], fold.cost_data, threads)
                    check_whole_periods(rows, periods)
                    resolved = resolve(stated, rows.totals())
                    ready.append(_Ready(fold, rows.compact(), stated, resolved))
            values, breaks = _score(ready, models, metric, tune, threads, advance)
            columns.append(values.mean(axis=1))
            broken += breaks
            scales.append(max(_scale(metric, x.resolved) for x in ready))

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
        tuple(x if isinstance(x, str | int) else str(x) for x in map(as_python_scalar, datasets)),
        values,
        ranks.mean(axis=1),
        *((signed > 0).sum(axis=1), (signed == 0).sum(axis=1), (signed < 0).sum(axis=1)),
        median_difference,
        signed.sum(axis=1) / np.abs(signed).sum(axis=1).clip(min=1),
        np.insert(pvalues, base, math.nan),
        np.insert(holm(pvalues), base, math.nan),
        *friedman(ranks),
        tune if METRICS[metric].picks_thresholds else None,
        tuple(broken[order].tolist()),
        sum(map(len, folds.values())),
    )


def _scale(metric: str, scenario: ResolvedScenario) -> float:
    """The size of the terms that may cancel in a value, and leave only their round-off."""
    if metric != "best_cost":
        return 1.0
    cancels = scenario.has_row_costs or scenario.base_cost < 0
    return (abs(scenario.base_cost) + cancels * scenario.error_cost) / scenario.size


def _read_tune(tune: str | None, metric: str, folds: dict[Any, list[Fold]]) -> str:
    lone = [name for name, own in folds.items() if len(own) < 2]
    if tune is None:
        return "other_folds" if metric in OF_ONE_THRESHOLD and not lone else "same_rows"
    check_choice(tune, "tune", ("other_folds", "same_rows"))
    if tune == "other_folds" and metric not in OF_ONE_THRESHOLD:
        raise ValueError(
            f"tune='other_folds' needs a metric of one threshold, which {metric} is not. Pass "
            "metric='best_cost' or 'best_weighted_accuracy'."
        )
    if tune == "other_folds" and lone:
        raise ValueError(
            f"tune='other_folds' needs several folds, and the data set {lone[0]!r} has one. Pass a "
            "list of them."
        )
    return tune


def _score(
    folds: list[_Ready],
    models: list[ModelName],
    metric: str,
    tune: str,
    threads: int | None,
    advance: Advance,
) -> tuple[Floats, Array]:
    """Each model's value on each fold, and on how many folds its threshold breaks a limit."""
    workers, each = share_threads(threads, folds[0].rows.size, len(models), len(models))

    def on_fold(model: ModelName, own: _Ready) -> Any:
        given = own.fold.scores[model], argument_name(model)
        with prefixed(own.fold.place):
            if tune == "other_folds":
                return SortedFold(own.rows.scored_with_curve(*given, each)[1], own.stated)
            with muted():
                return score_under(metric, own.rows, own.resolved, *given, each)

    def score(model: ModelName) -> tuple[list[float], int]:
        found = [on_fold(model, own) for own in folds]
        if tune == "same_rows":
            return found, 0
        with prefixed(folds[0].fold.place.replace("fold 0 of ", "", 1)), muted():
            points, (member, worst) = at_others_best(found), OF_ONE_THRESHOLD[metric]
        return [getattr(x, member, worst) for x in points], sum(
            bool(x and x.violated) for x in points
        )

    results = run_batches(score, models, workers, advance, lambda _: len(folds))
    values, broken = map(np.array, zip(*results, strict=True))
    for own in itertools.compress(folds, np.isnan(values).any(axis=0)):
        cause = (
            "the limits leave no area" if own.resolved.has_both_classes else "y_true has one class"
        )
        with prefixed(own.fold.place):
            raise ValueError(
                f"{metric} is undefined, because {cause}. Drop this data set, or change the metric."
            )
    return values, broken
