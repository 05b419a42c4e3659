"""`compare_suite`: many models on many data sets, ranked and tested against a baseline."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import ResolvedScenario, Rows, resolve
from costsweep._core.errors import prefixed
from costsweep._core.formatting import Block, Grid, as_html, as_text, format_value, short_listing
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, Floats, as_python_scalar, column_names
from costsweep._core.input.models import ModelName
from costsweep._core.measures.metrics import METRICS, metric_name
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
from costsweep._toolkit.comparisons.other_folds import (
    DealtFolds,
    Entry,
    GivenFolds,
    SameRows,
    Score,
    Scorer,
    held_out_scorers,
)
from costsweep._toolkit.comparisons.significance import friedman, holm, signed_ranks, wilcoxon
from costsweep._toolkit.intervals.bootstrap import subtract_baseline

# The significance level that printing and plots mark. Every p-value is reported, whatever it is.
LEVEL = 0.05

_FLATTERY = "which flatters models with many distinct scores"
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
        correction. If no baseline was named, the correction is for all pairs of models, since any
        of them could have won. NaN for the baseline.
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
    # Results that an earlier version pickled have none of these.
    _threshold_notes: tuple[str, ...] = ()
    _baseline_was_picked: bool = False
    _worse_than_best: tuple[ModelName, ...] = ()  # allowing for all pairs, whatever the baseline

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
        sets = len(self.datasets)
        tests = _count_tests(len(self.model), all_pairs=self._baseline_was_picked)
        notes = [f"Ranked by {self.metric} on {sets} data sets.", *self._threshold_notes]
        if not math.isnan(self.friedman_pvalue):
            notes.append(f"Friedman's test that all are alike: p = {self.friedman_pvalue:.2g}.")
        if self._baseline_was_picked and tests > 1:
            notes.append(f"The baseline was picked for winning, so p allows for all {tests} pairs.")
        if sets < (needed := _datasets_needed(tests)):
            if_named = _datasets_needed(len(self.model) - 1)
            way_out = f", or {if_named} against a baseline named beforehand" * (if_named < needed)
            notes.append(
                f"No model can reach p <= {LEVEL} with fewer than {needed} data sets{way_out}."
            )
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
        a list of such pairs, one for each fold or seed, which together give one value. Never pass
        folds as data sets of their own: they share rows, so the tests would be far too sure.
        If the scenario names columns, add the ``cost_data`` that holds them as a third item.
    scenario : Scenario, Costs, CostRange or mapping
        One for all the data sets, or a mapping by their names. An array of costs must be in
        its data set's own scenario, or in a list of scenarios with one for each fold.
    $metric
    tune : {"other_folds", "same_rows"}, optional
        Where the thresholds come from, for every metric that picks any: all but the AUCs and
        average precision. Choosing them on the rows that score them flatters models with many
        distinct scores. So by default each fold's come from the other folds, pooled. A data set
        with no folds, or each seed that scores the same rows, is dealt into five. If it is too
        small for that, it alone uses the same rows, and the printed table names it.
    baseline : str or int, optional
        By default the model of best mean rank. The tests then allow for its having been picked for
        winning, so they need more data sets than against one that is named beforehand.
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

    holds_out = _read_tune(tune, metric)

    columns, scales, scorers, scores = [], [], {}, {}
    with progress(len(models) * len(folds), "Comparing") as advance:
        for name, of_dataset in folds.items():
            entries = _check_folds(of_dataset, scenarios[name], labels[name], threads)
            of_entries: list[Scorer] = (
                held_out_scorers(f"In the data set {name!r}", entries, metric)
                if holds_out
                else [SameRows(x, metric) for x in entries]
            )
            size = entries[0].rows.size
            scores[name] = _score_models(of_entries, size, models, metric, threads, advance)
            scorers[name] = list(map(type, of_entries))
            columns.append(np.array([x.values for x in scores[name]]).mean(axis=1))
            scales.append(max(_rounding_scale(metric, x.resolved) for x in entries))
    if holds_out:
        notes = _describe_folds(scorers) + _describe_limits(metric, models, scores)
    elif METRICS[metric].picks_thresholds:
        notes = [f"Thresholds were chosen on the same rows that score them, {_FLATTERY}."]
    else:
        notes = ["It picks no threshold, so tune changes nothing."] if tune else []

    losses = np.column_stack(
        [as_losses(x, metric, scale) for x, scale in zip(columns, scales, strict=True)]
    )
    ranks = stats.rankdata(losses, axis=0)
    order = np.argsort(ranks.mean(axis=1), kind="stable")
    ranked = tuple(models[i] for i in order)
    values, losses, ranks = np.column_stack(columns)[order], losses[order], ranks[order]
    baseline_index = 0 if baseline is None else ranked.index(baseline)
    signed, pvalues = _test_against(baseline_index, losses, np.array(scales))
    tests = _count_tests(len(models), all_pairs=baseline is None)
    corrected = np.insert(holm(pvalues, tests), baseline_index, math.nan)
    to_best = _test_against(0, losses, np.array(scales)) if baseline_index else (signed, pvalues)
    is_worse = holm(to_best[1], _count_tests(len(models), all_pairs=True)) <= LEVEL
    is_worse &= to_best[0][1:].sum(axis=1) < 0
    differences = np.where(signed == 0, 0, subtract_baseline(values, baseline_index))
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
        corrected,
        *friedman(ranks),
        tuple(notes),
        baseline is None,
        tuple(x for x, worse in zip(ranked[1:], is_worse, strict=True) if worse),
    )


def _test_against(baseline: int, losses: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Return every model's signed ranks against one of them, and the other models' p-values."""
    gains = -subtract_baseline(losses, baseline)
    # A difference carries the round-off of the values that were subtracted, however small it is.
    slack = rounding_error(losses, scales)
    signed = np.array(list(map(signed_ranks, gains, np.maximum(slack, slack[baseline]))))
    return signed, np.array([wilcoxon(row) for row in np.delete(signed, baseline, axis=0)])


def _count_tests(models: int, *, all_pairs: bool) -> int:
    """Return how many tests there are among all the models, or against one named beforehand."""
    return math.comb(models, 2) if all_pairs else models - 1


def _datasets_needed(tests: int) -> int:
    """Return the fewest data sets on which a model that loses on all can reach the level."""
    return math.ceil(1 + math.log2(tests / LEVEL))


class _Fold(NamedTuple):
    """One fold of a data set, as the caller gave it."""

    place: str  # says which fold this is, at the start of an error
    y_true: Any
    scores: Mapping[ModelName, Any]
    cost_data: Any = None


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


def _read_tune(tune: str | None, metric: str) -> bool:
    """Check ``tune``, and return whether thresholds come from the other folds."""
    if tune is not None:
        check_choice(tune, "tune", ("other_folds", "same_rows"))
    if tune == "other_folds" and not METRICS[metric].picks_thresholds:
        raise ValueError(
            f"tune='other_folds' needs a metric that picks thresholds, and {metric} picks none, so "
            "it flatters no model. Leave tune out."
        )
    return METRICS[metric].picks_thresholds and tune != "same_rows"


def _check_folds(
    folds: list[_Fold], scenarios: list[Scenario], pos_label: Any, threads: int | None
) -> list[Entry]:
    """Read and check the labels and costs of a data set's folds."""
    entries = []
    periods: dict[Any, tuple[float, float]] = {}
    for fold, scenario in zip(folds, scenarios, strict=True):
        with prefixed(fold.place):
            rows = Rows(fold.y_true, scenario, None, pos_label, fold.cost_data, threads)
            _check_whole_periods(rows, periods)
            resolved = resolve(scenario, rows.totals())
            entries.append(Entry(fold.place, dict(fold.scores), rows.compact(), resolved))
    return entries


def _check_whole_periods(rows: Rows, seen: dict[Any, tuple[float, float]]) -> None:
    """Refuse folds that split a period or an episode, since each part would start afresh.

    ``seen`` has the rows and the positives that each period had in the data set's earlier folds,
    and this adds the new periods to it.
    """
    for unit, (names, of_row, _) in rows.rule.wholes.items() if rows.rule else ():
        counts = zip(np.bincount(of_row), np.bincount(of_row, rows.positive()), strict=True)
        for name, in_this_fold in zip(names, counts, strict=True):
            if seen.setdefault((unit, name), in_this_fold) != in_this_fold:
                row = np.argmax(of_row == names.index(name))
                both = " If no folds can, pass the data set as one, without folds."
                raise ValueError(
                    f"The {unit} of row {row} is split between folds, so each part would start "
                    f"afresh. Keep {unit}s whole, such as with GroupKFold."
                    + both
                    * (len(rows.rule.wholes if rows.rule else ()) > 1)
                )


def _score_models(
    scorers: list[Scorer],
    rows: int,
    models: list[ModelName],
    metric: str,
    threads: int | None,
    advance: Advance,
) -> list[Score]:
    """Return each model's score on a data set, each of whose folds has about this many rows."""
    workers, threads_each = share_threads(threads, rows, len(models), len(models))

    def score(model: ModelName) -> list[Score]:
        parts = []
        for scorer in scorers:
            check_stop()
            parts.append(scorer.score(model, threads_each))
        return parts

    by_model = run_batches(score, models, workers, advance, lambda _: 1)
    for scorer, parts in zip(scorers, zip(*by_model, strict=True), strict=True):
        if any(math.isnan(value) for part in parts for value in part.values):
            has_both = scorer.resolved.has_both_classes
            cause = "the limits leave no area" if has_both else "y_true has one class"
            where = " outside one fold" * (isinstance(scorer, GivenFolds) and not has_both)
            raise ValueError(
                f"{scorer.place}: {metric} is undefined, because {cause}{where}. Drop this data "
                "set, or change the metric."
            )
    return [
        Score(
            [value for x in parts for value in x.values],
            sum(x.broken_folds for x in parts),
            any(x.breaks_limit for x in parts),
            any(x.lacks_choice for x in parts),
        )
        for parts in by_model
    ]


def _describe_folds(scorers: dict[Any, list[type]]) -> list[str]:
    """Say where the thresholds came from, given the kinds of scorer that each data set had."""
    small = [repr(name) for name, kinds in scorers.items() if SameRows in kinds]
    dealt = [name for name, kinds in scorers.items() if DealtFolds in kinds]
    notes = []
    if any(kind is not SameRows for kinds in scorers.values() for kind in kinds):
        notes.append("Each fold's thresholds were chosen on its data set's other folds.")
    if any(len(scorers[name]) == 1 for name in dealt):
        notes.append("A data set with no folds was dealt into five.")
    if seeded := [repr(name) for name in dealt if len(scorers[name]) > 1]:
        notes.append(
            f"The entries of {short_listing(seeded)} score the same rows, so each was dealt into "
            "five folds of its own."
        )
    if small:
        notes.append(
            f"There is too little data for five folds in {short_listing(small)}. There, thresholds "
            f"were chosen on the same rows that score them, {_FLATTERY}."
        )
    return notes


def _describe_limits(
    metric: str, models: list[ModelName], scores: dict[Any, list[Score]]
) -> list[str]:
    """Say for which models the thresholds from other folds broke a limit, or did not exist."""

    def counts(member: str) -> str:
        by_model = zip(models, zip(*scores.values(), strict=True), strict=True)
        totals = ((model, sum(getattr(x, member) for x in own)) for model, own in by_model)
        found = [f"{model!r} on {count}" for model, count in totals if count]
        return short_listing(found) if found else ""

    notes, of_all = [], f"of the {len(scores)} data sets"
    if broken := counts("broken_folds"):
        notes.append(
            f"The thresholds broke a limit for {broken} of the folds that were given, and the true "
            "costs stand."
        )
    if broken := counts("breaks_limit"):
        remedy = (
            "only the recall within the limits counts"
            if metric == "best_recall"
            else "the true costs stand"
        )
        notes.append(f"The pooled folds broke a limit for {broken} {of_all}, and {remedy}.")
    if lacking := counts("lacks_choice"):
        notes.append(
            f"A fold had no feasible threshold, and so the worst value, for {lacking} {of_all}."
        )
    return notes


def _rounding_scale(metric: str, scenario: ResolvedScenario) -> float:
    """Return the size of the terms that may cancel in a value, and leave only rounding error."""
    if metric != "best_cost":
        return 1.0
    cancels = scenario.has_row_costs or scenario.base_cost < 0
    return (abs(scenario.base_cost) + cancels * scenario.error_cost) / scenario.size
