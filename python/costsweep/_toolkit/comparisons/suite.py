"""`compare_suite`: many models on many data sets, ranked and tested against a baseline."""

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
    ResolvedScenario,
    Rows,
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
from costsweep._core.threads import Advance, check_stop, run_batches, share_threads
from costsweep._toolkit.comparisons.models import (
    as_losses,
    check_baseline,
    named_models,
    rounding_error,
)
from costsweep._toolkit.comparisons.significance import friedman, holm, signed_ranks, wilcoxon
from costsweep._toolkit.intervals.bootstrap import subtract_baseline

# For each: the member of an OperatingPoint that it is, and its value if no threshold is feasible.
_METRICS_OF_ONE_THRESHOLD = {
    "best_cost": ("cost", math.inf),
    "best_weighted_accuracy": ("weighted_accuracy", 0),
}

# The significance level that printing and plots mark. Every p-value is reported, whatever it is.
LEVEL = 0.05

_TUNING_NOTES: dict[str | None, list[str]] = {
    "other_folds": ["Each fold's thresholds were chosen on its data set's other folds."],
    "same_rows": [
        "Thresholds were chosen on the same rows that score them, which flatters models with many "
        "distinct scores."
    ],
}
_MODEL_COLUMNS = (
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
    _tune: str | None  # None if the metric has no threshold
    _broken: tuple[int, ...]  # on how many folds each model's threshold broke a limit
    _folds: int  # in all the data sets together

    def columns(self) -> dict[str, Any]:
        """Return a row for each model, for ``pandas.DataFrame`` or ``polars.DataFrame``."""
        return {"model": list(self.model), **{name: getattr(self, name) for name in _MODEL_COLUMNS}}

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
        notes = [
            f"Ranked by {self.metric} on {sets} data sets.",
            *_TUNING_NOTES.get(self._tune, ()),
        ]
        if broken := [f"{x!r} on {n}" for x, n in zip(self.model, self._broken, strict=True) if n]:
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
    folds = _read_folds(datasets)
    models = _read_models(folds)
    check_baseline(baseline, models)
    scenarios = _read_scenarios(scenario, folds)
    labels = _by_dataset(pos_label, "pos_label", datasets)
    metrics = {
        metric_name(metric, each) for of_dataset in scenarios.values() for each in of_dataset
    }
    if len(metrics) > 1:
        raise ValueError("The scenarios mix Costs and CostRange, so name the metric to rank by.")
    (metric,) = metrics

    tune = _read_tune(tune, metric, folds)

    columns, scales, broken = [], [], np.zeros(len(models), int)
    with progress(len(models) * sum(map(len, folds.values())), "Comparing") as advance:
        for name, dataset_folds in folds.items():
            checked = []
            periods: dict[Any, tuple[float, float]] = {}
            for fold, stated in zip(dataset_folds, scenarios[name], strict=True):
                with prefixed(fold.place):
                    rows = Rows(fold.y_true, stated, None, labels[name], fold.cost_data, threads)
                    _check_whole_periods(rows, periods)
                    resolved = resolve(stated, rows.totals())
                    checked.append(_CheckedFold(fold, rows.compact(), resolved))
            values, breaks = _score_models(checked, models, metric, tune, threads, advance)
            columns.append(values.mean(axis=1))
            broken += breaks
            scales.append(max(_rounding_scale(metric, x.resolved) for x in checked))

    losses = np.column_stack(
        [as_losses(x, metric, scale) for x, scale in zip(columns, scales, strict=True)]
    )
    ranks = stats.rankdata(losses, axis=0)
    order = np.argsort(ranks.mean(axis=1), kind="stable")
    ranked = tuple(models[i] for i in order)
    values, losses, ranks = np.column_stack(columns)[order], losses[order], ranks[order]
    baseline_index = 0 if baseline is None else ranked.index(baseline)
    gains = -subtract_baseline(losses, baseline_index)
    # A difference carries the round-off of the values that were subtracted, however small it is.
    slack = rounding_error(losses, np.array(scales))
    signed = np.array(list(map(signed_ranks, gains, np.maximum(slack, slack[baseline_index]))))
    differences = np.where(gains == 0, 0, subtract_baseline(values, baseline_index))
    pvalues = np.array([wilcoxon(row) for row in np.delete(signed, baseline_index, axis=0)])
    with np.errstate(invalid="ignore"):  # between a cost of inf and one of -inf
        median_difference = np.median(differences, axis=1)
    return SuiteComparison(
        metric,
        ranked[baseline_index],
        ranked,
        tuple(x if isinstance(x, str | int) else str(x) for x in map(as_python_scalar, datasets)),
        values,
        ranks.mean(axis=1),
        *((signed > 0).sum(axis=1), (signed == 0).sum(axis=1), (signed < 0).sum(axis=1)),
        median_difference,
        signed.sum(axis=1) / np.abs(signed).sum(axis=1).clip(min=1),
        np.insert(pvalues, baseline_index, math.nan),
        np.insert(holm(pvalues), baseline_index, math.nan),
        *friedman(ranks),
        tune if METRICS[metric].picks_thresholds else None,
        tuple(broken[order].tolist()),
        sum(map(len, folds.values())),
    )


class _Fold(NamedTuple):
    """One fold of a data set, as the caller gave it."""

    place: str  # says which fold this is, at the start of an error
    y_true: Any
    scores: dict[ModelName, Any]
    cost_data: Any = None


class _CheckedFold(NamedTuple):
    """A fold whose labels and costs have been read and checked."""

    fold: _Fold
    rows: Rows
    resolved: ResolvedScenario


class _SortedFold(NamedTuple):
    """One model's curve on a fold, with the fold's scenario."""

    curve: ConfusionCurve
    scenario: Scenario


def _read_folds(datasets: Any) -> dict[Any, list[_Fold]]:
    """Return each data set's folds. A data set that is given without folds has one."""
    if not isinstance(datasets, Mapping):
        raise TypeError("datasets must map each name to a pair (y_true, scores).")
    folds: dict[Any, list[_Fold]] = {}
    for name, entry in datasets.items():
        is_list = (
            isinstance(entry, tuple | list) and len(entry) > 0 and all(map(_has_models, entry))
        )
        if not (is_list or _is_pair(entry)):
            raise TypeError(
                f"datasets[{name!r}] must be a pair (y_true, scores), or a list of them. "
                "Any cost_data comes third."
            )
        for i, (y_true, scores, *columns) in enumerate(entry if is_list else [entry]):
            place = f"In {f'fold {i} of ' * is_list}the data set {name!r}"
            with prefixed(place):
                fold = _Fold(place, y_true, named_models(scores), *columns)
            folds.setdefault(name, []).append(fold)
    return folds


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, tuple | list) and len(entry) in (2, 3)


def _has_models(entry: Any) -> bool:
    return _is_pair(entry) and column_names(entry[1]) is not None


def _read_models(folds: dict[Any, list[_Fold]]) -> list[ModelName]:
    """Return the models' names, and check that every fold has scores for all of them."""
    all_folds = [fold for of_dataset in folds.values() for fold in of_dataset]
    models = list(dict.fromkeys(model for fold in all_folds for model in fold.scores))
    for fold in all_folds:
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


def _read_scenarios(stated: Any, folds: dict[Any, list[_Fold]]) -> dict[Any, list[Scenario]]:
    """Return a scenario for each fold of each data set."""
    scenarios = {}
    for name, entry in _by_dataset(stated, "scenario", folds).items():
        by_fold = isinstance(stated, Mapping) and isinstance(entry, list | tuple)
        scenarios[name] = list(map(as_scenario, entry if by_fold else [entry] * len(folds[name])))
        if len(scenarios[name]) != len(folds[name]):
            raise ValueError(f"{name!r} has {len(folds[name])} folds, but {len(entry)} scenarios.")
        for scenario in scenarios[name]:
            refuse_max_alerts(scenario, "A suite")
            if has_array_costs(scenario.costs) and not isinstance(stated, Mapping):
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
    return scenarios


def _by_dataset(value: Any, argument: str, datasets: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return an argument's value for each data set, from one value or a mapping by name."""
    if not isinstance(value, Mapping):
        return dict.fromkeys(datasets, value)
    if missing := [name for name in datasets if name not in value]:
        raise ValueError(f"{argument} is a mapping, so it needs an entry for each of {missing}.")
    return {name: value[name] for name in datasets}


def _read_tune(tune: str | None, metric: str, folds: dict[Any, list[_Fold]]) -> str:
    """Check ``tune``, or return its default for this metric and these folds."""
    lone = [name for name, of_dataset in folds.items() if len(of_dataset) < 2]
    if tune is None:
        return "other_folds" if metric in _METRICS_OF_ONE_THRESHOLD and not lone else "same_rows"
    check_choice(tune, "tune", ("other_folds", "same_rows"))
    if tune == "other_folds" and metric not in _METRICS_OF_ONE_THRESHOLD:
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


def _check_whole_periods(rows: Rows, seen: dict[Any, tuple[float, float]]) -> None:
    """Refuse folds that split a period or an episode, since each part would start afresh.

    ``seen`` has the rows and the positives that each period had in the data set's earlier folds,
    and this adds the new periods to it.
    """
    if not rows.rule:
        return
    names, of_row = rows.rule.units
    counts = zip(np.bincount(of_row), np.bincount(of_row, rows.positive()), strict=True)
    for period, in_this_fold in zip(names, counts, strict=True):
        if seen.setdefault(period, in_this_fold) != in_this_fold:
            unit, row = rows.rule.stated.unit, np.argmax(of_row == names.index(period))
            raise ValueError(
                f"The {unit} of row {row} is split between folds, so each part would start afresh. "
                f"Keep {unit}s whole, such as with GroupKFold."
            )


def _score_models(
    folds: list[_CheckedFold],
    models: list[ModelName],
    metric: str,
    tune: str,
    threads: int | None,
    advance: Advance,
) -> tuple[Floats, Array]:
    """Return each model's value on each fold, and on how many its threshold breaks a limit."""
    workers, threads_each = share_threads(threads, folds[0].rows.size, len(models), len(models))

    def on_fold(model: ModelName, checked: _CheckedFold) -> Any:
        check_stop()
        scores_and_name = checked.fold.scores[model], argument_name(model)
        with prefixed(checked.fold.place):
            if tune == "other_folds":
                return _SortedFold(
                    checked.rows.scored_with_curve(*scores_and_name, threads_each)[1],
                    checked.rows.scenario,
                )
            with muted():
                return score_under(
                    metric, checked.rows, checked.resolved, *scores_and_name, threads_each
                )

    def score(model: ModelName) -> tuple[list[float], int]:
        by_fold = [on_fold(model, checked) for checked in folds]
        if tune == "same_rows":
            return by_fold, 0
        with prefixed(folds[0].fold.place.replace("fold 0 of ", "", 1)), muted():
            points, (member, worst) = (
                _tune_on_other_folds(by_fold),
                _METRICS_OF_ONE_THRESHOLD[metric],
            )
        broken = sum(bool(x and x.violated) for x in points)
        return [getattr(x, member, worst) for x in points], broken

    results = run_batches(score, models, workers, advance, lambda _: len(folds))
    values, broken = map(np.array, zip(*results, strict=True))
    for checked in itertools.compress(folds, np.isnan(values).any(axis=0)):
        cause = (
            "the limits leave no area"
            if checked.resolved.has_both_classes
            else "y_true has one class"
        )
        with prefixed(checked.fold.place):
            raise ValueError(
                f"{metric} is undefined, because {cause}. Drop this data set, or change the metric."
            )
    return values, broken


def _tune_on_other_folds(folds: Sequence[_SortedFold]) -> list[OperatingPoint | None]:
    """Return each fold's outcome at the threshold that is best on the other folds, pooled.

    It is None where the others have no feasible threshold. Curves add up, so nothing is sorted
    again, and each fold keeps the alerts that its alerting rule gave it.
    """
    curves, totals = [x.curve for x in folds], [x.curve.totals for x in folds]
    own = [resolve(x.scenario, x.curve.totals) for x in folds]
    if len({x.has_row_costs for x in own}) > 1:
        raise ValueError("Only some of its folds have per-row costs. Give them to all, or none.")
    on_others = list(map(resolve, (x.scenario for x in folds), _totals_of_others(totals)))
    thresholds = ConfusionCurve.best_on_other_folds(curves, on_others)
    return [
        None if threshold is None else make_point(curve.at(threshold), scenario)
        for threshold, curve, scenario in zip(thresholds, curves, own, strict=True)
    ]


def _totals_of_others(totals: list[Totals]) -> list[Totals]:
    """Return for each fold the totals of all the others: those before it and those after it."""

    def add(first: Totals, second: Totals) -> Totals:
        return Totals.pooled([first, second])

    before = list(itertools.accumulate(totals[:-1], add))
    after = list(itertools.accumulate(totals[:0:-1], add))[::-1]
    return [after[0], *map(add, before, after[1:]), before[-1]]


def _rounding_scale(metric: str, scenario: ResolvedScenario) -> float:
    """Return the size of the terms that may cancel in a value, and leave only rounding error."""
    if metric != "best_cost":
        return 1.0
    cancels = scenario.has_row_costs or scenario.base_cost < 0
    return (abs(scenario.base_cost) + cancels * scenario.error_cost) / scenario.size
