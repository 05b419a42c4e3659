"""`compare`: several models on the same rows, ranked overall and in each group."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    TOLERANCE,
    Criterion,
    Groups,
    ResolvedScenario,
    Rows,
    ScoredRows,
    Standings,
    kernel_scenario,
    ratio_support,
    resolve,
)
from costsweep._core.errors import UndefinedMetricWarning, warn, warn_undefined_for_one_class
from costsweep._core.formatting import (
    Block,
    Grid,
    as_html,
    as_text,
    describe_no_costs,
    describe_reweighting,
    format_share,
    format_threshold,
    format_value,
    short_listing,
    states_no_costs,
)
from costsweep._core.input.columns import Floats, are_decisions, as_scores
from costsweep._core.input.models import ModelName, argument_name, by_model
from costsweep._core.measures.evaluation import Hull, make_hull
from costsweep._core.measures.metrics import METRICS, metric_name
from costsweep._core.measures.point import OperatingPoint, cost_basis
from costsweep._core.measures.result import Result
from costsweep._core.messages import Message
from costsweep._core.progress import progress
from costsweep._core.spec.costs import Costs
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    refuse_max_alerts,
    rule_of,
)
from costsweep._core.threads import Advance, run_batches
from costsweep._toolkit.calibration import ranked_by
from costsweep._toolkit.forecast.cross_fit import Search, forecast_for
from costsweep._toolkit.forecast.result import Forecast, describe_forecast
from costsweep._toolkit.intervals.bootstrap import PairedBootstrap, subtract_baseline
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.intervals.resampling import ByGroup, Resampling, draw_seeds, read_resampling
from costsweep._toolkit.policies.unequal_groups import describe_moved_episodes

_MODEL_COLUMNS = (
    *("value", "low", "high", "difference", "difference_low", "difference_high"),
    *("auc", "regret"),
)
_POINT_COLUMNS = ("threshold", "precision", "recall", "alert_rate", "weighted_accuracy", "cost")
_MOST_RANGES_SHOWN = 8
_MOST_MODELS_SHOWN, _LEADERS = 20, 10  # with more than the first, only the leaders are printed
_RETUNED = (
    "Thresholds are retuned in each group, so the groups' figures are not those of the thresholds "
    "above. Any limits apply within each group."
)

_METRICS_OF_MEAN_COSTS = ("partial_voros", "voros", "best_weighted_accuracy")

_ROWS_A_BATCH = 1 << 16  # small groups go to the kernel together, about this many rows at a time


class CheapestRange(NamedTuple):
    """The cheapest models for every ``fp_to_fn`` from ``least`` to ``greatest``."""

    least: float
    greatest: float
    models: tuple[ModelName, ...]


class _CostCurves(NamedTuple):
    """What `costsweep.plot.cost_curves` needs to draw the models' costs."""

    hulls: tuple[Hull, ...]
    negatives: float
    positives: float
    ratios: tuple[float, float]  # the least and greatest fp_to_fn in the scenario


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`. Each sequence has an entry for each model, best first.

    Attributes
    ----------
    metric : str
        What the models were judged by.
    baseline : str or int
        The one that differences are taken from.
    confidence : float
        The chance that an interval covers the value in the population.
    model : tuple
        The models' names.
    value, low, high : ndarray
        The metric and its interval.
    difference, difference_low, difference_high : ndarray
        The metric less the baseline's, and its interval from the same resamples. Unless the
        baseline was named, these intervals hold for all the models at once.
    auc : ndarray
        The area under the ROC curve.
    regret : ndarray
        The most normalized cost by which the model trails the cheapest, at any of the scenario's
        costs. ``inf`` if it has no feasible threshold. Per-row costs are taken row by row.
    best : tuple of OperatingPoint or None
        The best feasible threshold, if there is one.
    cheapest : tuple
        Rows of (least ``fp_to_fn``, greatest, the cheapest models there), from 0 to infinity.
        With per-row costs there is one row, for those costs, at the ratio of their class means.
    forecast : Forecast or None
        What the best model will do on new rows at its best threshold, allowing for the choice of
        both. The other members are of these rows, which flatter the winner. It is None in a group,
        and if a class is in fewer than five rows or clusters. It takes no part in equality.
    groups : dict
        With ``by``, a `Comparison` for each group.
    """

    metric: str
    baseline: ModelName
    confidence: float
    model: tuple[ModelName, ...]
    value: Floats
    low: Floats
    high: Floats
    difference: Floats
    difference_low: Floats
    difference_high: Floats
    auc: Floats
    regret: Floats
    best: tuple[OperatingPoint | None, ...]
    cheapest: tuple[CheapestRange, ...]
    _curves: _CostCurves | None
    _has_currency: bool
    forecast: Forecast | None = dataclasses.field(default=None, compare=False)
    _unit: str = "cases"  # what the forecast calls a row
    _groups: Any = ()  # pairs of a name and a Comparison: a _Ranking or, once pickled, a tuple
    _moved_episodes: int = 0  # how many had rows in several groups
    _has_row_costs: bool = False
    _next_lower: tuple[float, ...] = ()  # the greatest score below each best threshold
    _assumptions: tuple[str, ...] = ()  # sentences to print under the tables

    @functools.cached_property
    def groups(self) -> dict[Any, Comparison]:
        """With ``by``, a `Comparison` for each group."""
        return dict(self._groups)

    def columns(self) -> dict[str, Any]:
        """Return a row for each model, with its best point, for a pandas or polars ``DataFrame``.

        With ``by``, each group's rows follow those for the whole, whose ``group`` is None.
        """
        groups_have_columns = not isinstance(self._groups, tuple)
        parts = [(None, self), *(() if groups_have_columns else self._groups)]
        columns: dict[str, Any] = {"model": [model for _, x in parts for model in x.model]}
        if self._groups:
            columns["group"] = [group for group, x in parts for _ in x.model]
        for name in _MODEL_COLUMNS:
            columns[name] = np.concatenate([getattr(x, name) for _, x in parts])
        for name in _POINT_COLUMNS if self._has_currency else _POINT_COLUMNS[:-1]:
            points = (point for _, x in parts for point in x.best)
            columns[name] = np.array([getattr(p, name) if p else math.nan for p in points])
        if groups_have_columns:
            for name in list(columns)[2:]:
                columns[name] = np.append(columns[name], self._groups.columns[name])
            columns["model"] += self._groups.models()
            columns["group"] += [group for group in self._groups.names for _ in self.model]
        return columns

    def __repr__(self) -> str:
        leaders = list(map(repr, self.model[: len(self._shown())]))
        leaders += [f"and {len(self.model) - len(leaders):,} more"] * (
            len(leaders) < len(self.model)
        )
        return f"<Comparison by {self.metric}, best first: {', '.join(leaders)}>"

    def __str__(self) -> str:
        return as_text([*self._opening(), *self._blocks()])

    def _repr_html_(self) -> str:
        return as_html([*self._opening(), *self._blocks()])

    def _members(self) -> dict[str, Any]:
        return {**super()._members(), "groups": dict(self._groups)}

    def _opening(self) -> list[Block]:
        if self.forecast is None:
            return []
        winner = self.model[0]
        subject = repr(winner) if isinstance(winner, str) else f"model {winner}"
        return [
            describe_forecast(self.forecast, subject, self._unit),
            "The figures below are from the rows that made the choice, which flatter it.",
        ]

    def _shown(self) -> Sequence[int]:
        """Return the places of the models to print: all, or the leaders and the baseline."""
        if len(self.model) <= _MOST_MODELS_SHOWN:
            return range(len(self.model))
        return sorted({*range(_LEADERS), self.model.index(self.baseline)})

    def _describe_hidden(self) -> list[str]:
        hidden = np.delete(np.arange(len(self.model)), self._shown())
        if not len(hidden):
            return []
        sentence = f"Another {len(hidden):,} models are not shown."
        if not np.isnan(self.difference_low[hidden]).all():
            differ = (self.difference_low[hidden] > 0) | (self.difference_high[hidden] < 0)
            count = f"{differ.sum():,}" if differ.any() else "none"
            sentence += f" Of those, {count} can be told from the baseline."
        return [sentence]

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [
            self._ranks_table(),
            self._points_table(),
            *self._describe_hidden(),
            *self._describe_cheapest(),
            *self._assumptions,
        ]
        if self._groups:
            blocks += [_RETUNED, *describe_moved_episodes(self._moved_episodes)]
        for group, part in self._groups:
            blocks += [f"Group {group!r}:", part._ranks_table(), *part._describe_hidden()]
            blocks += part._describe_cheapest()
            blocks += [x for x in part._assumptions if x not in self._assumptions]
        return blocks

    def _ranks_table(self) -> Grid:
        money, level = self.metric == "best_cost", f"{100 * self.confidence:g}% interval"

        def values(column: Floats, signed: bool = False) -> list[str]:
            return [format_value(x, money=money, signed=signed) for x in column]

        def spans(low: Floats, high: Floats, signed: bool = False) -> list[str]:
            pairs = zip(values(low, signed), values(high, signed), strict=True)
            return [a if a == b == "-" else f"{a} to {b}" for a, b in pairs]

        def but_baseline(cells: list[str], baseline_cell: str) -> list[str]:
            pairs = zip(self.model, cells, strict=True)
            return [baseline_cell if model == self.baseline else cell for model, cell in pairs]

        difference_spans = spans(self.difference_low, self.difference_high, signed=True)
        columns = [
            ("model", list(map(str, self.model))),
            (self.metric, values(self.value)),
            (level, spans(self.low, self.high)),
            ("difference", but_baseline(values(self.difference, signed=True), "baseline")),
            (level, but_baseline(difference_spans, "")),
        ]
        if np.isnan(self.low).all():
            columns = [column for column in columns if column[0] != level]
        header, cells = zip(*columns, strict=True)
        return Grid(header, [tuple(column[i] for column in cells) for i in self._shown()])

    def _points_table(self) -> Grid:
        last = "cost per row" if self._has_currency else "WA"
        header = ("model", "AUC", "regret", "best threshold", "alerts", "precision", "recall", last)
        rows = []
        for i in self._shown():
            model, p = self.model[i], self.best[i]
            outcome = ["none feasible", "-", "-", "-", "-"]
            if p is not None:
                merit = p.cost if self._has_currency else p.weighted_accuracy
                below = self._next_lower[i]
                shares = map(format_share, (p.alert_rate, p.precision, p.recall))
                outcome = [
                    "flag nobody"
                    if p.threshold == math.inf
                    else format_threshold(p.threshold, below),
                    *shares,
                    format_value(merit, money=self._has_currency),
                ]
            rows.append(
                [str(model), format_value(self.auc[i]), format_value(self.regret[i]), *outcome]
            )
        return Grid(header, rows)

    def _describe_cheapest(self) -> list[str]:
        """Say which models are cheapest at the scenario's costs, as ratios of ``fn_to_fp``."""
        if self._curves is None or not self.cheapest:
            return []
        if self._has_row_costs:
            return [f"Cheapest at the rows' own costs: {self._list_models(self.cheapest[0])}."]
        if self._has_currency:  # the costs are known, and the tables give the answer at them
            return []
        if len(self.cheapest) == 1:
            return [f"Cheapest, whatever the costs: {self._list_models(self.cheapest[0])}."]
        low, high = self._curves.ratios
        reached = [x for x in reversed(self.cheapest) if x.least <= high and x.greatest >= low]
        clauses = [
            f"{self._list_models(x)} {_describe_span(x)}" for x in reached[:_MOST_RANGES_SHOWN]
        ]
        if len(reached) > len(clauses):
            clauses.append(f"and {len(reached) - len(clauses)} more changes of lead")
        return [f"Cheapest when a miss costs this many false alarms: {'; '.join(clauses)}."]

    def _list_models(self, ratios: CheapestRange) -> str:
        if len(ratios.models) == len(self.model) > 1:
            return "all alike"
        return short_listing(list(map(repr, ratios.models)))


@documented(papers.PARTIAL_VOROS, papers.COST_CURVES, papers.BCA)
def compare(
    y_true: ArrayLike,
    scores: Any,
    scenario: ScenarioLike | None,
    *,
    metric: str | None = None,
    rank: str = "score",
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

    Parameters
    ----------
    $y_true
    scores : mapping, data frame or array-like of shape (rows, models)
        Each model's scores, by name or by position. Each gets its best threshold, so judge
        decisions that are already made with `operating_point`.
    $scenario $metric $rank
    baseline : str or int, optional
        The model that differences are taken from. By default it is the best one, and the
        intervals then allow for its having been picked for winning.
    by : array-like, optional
        A group for each row, such as its hospital. Each group is also compared by itself,
        with its own best thresholds. A budget for each period is spent before rows are split.
    $resamples $confidence $clusters $seed $interval_weight $pos_label $cost_data $threads

    Returns
    -------
    Comparison
        The models, best first. Print it for the winner's forecast and two tables.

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
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads)
    resampling = read_resampling(rows, resamples, confidence, clusters, seed, optional=True)
    groups = rows.read_by(by)
    steps = (len(models) + resampling.resamples) * (1 + len(groups.names if groups else ()))
    settings = _Settings(
        tuple(models),
        scenario,
        metric,
        resampling.confidence,
        baseline,
        baseline is None,
        threads,
        rank,
    )
    by_saving, unranked = ranked_by(rank, rows), models
    if by_saving:
        models = {name: by_saving.rank(x, argument_name(name))[1] for name, x in unranked.items()}
    with progress(steps, "Comparing") as advance:
        twins = _twin_finder(models)
        ranking, scored = _compare_rows(rows, models, twins, resampling, settings, advance)
        _warn_of_decisions(unranked)
        whole = ranking.comparison(0)
        codes = None if clusters is None else resampling.clusters
        fold_seed = draw_seeds(0 if seed is None else seed, 1).item()
        search = Search(
            rows, unranked, metric, Criterion.COST, by_saving, codes, None, fold_seed, threads
        )
        whole = _with_forecast(whole, search, models[whole.model[0]])
        if groups is None:
            return whole
        settings = settings._replace(baseline=whole.baseline)
        parts = _compare_groups(rows, groups, scored, twins, resampling, settings, advance)
    _warn_of_undefined(parts, whole)
    return dataclasses.replace(whole, _groups=parts, _moved_episodes=groups.moved_episodes)


def _with_forecast(whole: Comparison, search: Search, priorities: Any) -> Comparison:
    """Add the forecast for the winner, given what its rows are ranked by."""
    if whole.best[0] is None or math.isnan(whole.value[0]):
        return whole
    rows, stated = search.rows, kernel_scenario(search.rows.scenario)
    curve = rows.lazy_curve(priorities, goal=(stated, search.criterion))
    if not (resolved := stated.resolve(curve.totals)).has_both_classes:
        return whole
    best = curve.best_point(resolved, search.criterion)
    forecast = best and forecast_for(search, priorities, best, resolved, whole.confidence)
    unit = "rows" if rows.scenario.episode else "cases"
    return dataclasses.replace(whole, forecast=forecast, _unit=unit)


def named_models(scores: Any) -> Mapping[ModelName, Any]:
    """Return each model's scores by name, and refuse one model's that come without a name."""
    models = by_model(scores)
    if None in models:
        raise TypeError(
            "scores must hold the models by name, in a mapping or a data frame, such as "
            "{'old': old_scores, 'new': new_scores}, or in a matrix with a column for each."
        )
    return models


def check_baseline(baseline: Any, models: Collection[ModelName]) -> None:
    """Refuse a baseline that is not one of the models."""
    if baseline is not None and (np.ndim(baseline) or baseline not in models):
        raise ValueError(
            Message(
                "`baseline` is {baseline!r}, but must be one of the models {models}.",
                baseline=baseline,
                models=list(models),
            )
        )


def as_losses(values: Floats, metric: str, scale: float = 0) -> Floats:
    """Return a metric's values with lower as better, and with rounding differences removed."""
    losses = -values if METRICS[metric].greater_is_better else values
    return merge_ties(losses, rounding_error(losses, scale))


def rounding_error(values: Floats, scale: float | Floats) -> Floats:
    """Return the possible rounding error of values summed from terms as large as ``scale``."""
    return np.asarray(TOLERANCE * np.maximum(np.where(np.isfinite(values), abs(values), 0), scale))


def merge_ties(values: Floats, slack: Floats) -> Floats:
    """Replace values that tie with the least of them, along the last axis.

    Values tie if they could all be one number, each give or take half its ``slack``.
    """
    order = np.lexsort((slack, values))
    rising, halves = (np.take_along_axis(x, order, axis=-1) for x in (values, slack / 2))
    least = reach = np.full(values.shape[:-1], -math.inf)
    for i in range(values.shape[-1]):
        value, half = rising[..., i], halves[..., i]
        tied = value - half <= reach
        reach = np.where(tied, np.minimum(reach, value + half), value + half)
        rising[..., i] = least = np.where(tied, least, value)
    merged = np.empty_like(values)
    np.put_along_axis(merged, order, rising, axis=-1)
    return merged


class _Settings(NamedTuple):
    """The settings of a comparison that are the same for every group."""

    models: tuple[ModelName, ...]
    scenario: Scenario
    metric: str
    confidence: float
    baseline: ModelName  # None for the best model
    is_picked: bool  # whether the baseline is the winner, and was not named
    threads: int | None
    rank: str


class _Ranking:
    """The models' standings in each group, or in all the rows as one group.

    Each of ``columns`` has a row for each group, with the best model first. A group's `Comparison`
    is made only on demand, since there may be very many groups.
    """

    def __init__(
        self, names: Sequence[Any], parts: Sequence[Standings | None], settings: _Settings
    ) -> None:
        self.names, self._parts, self._settings = names, parts, settings
        columns = Standings.columns(parts, len(settings.models))
        losses = as_losses(columns["value"], settings.metric)
        self._order = np.lexsort((losses, np.isnan(columns["threshold"])))
        baseline = settings.baseline
        self.baseline = (
            int(self._order[0, 0]) if baseline is None else settings.models.index(baseline)
        )
        columns["difference"] = subtract_baseline(columns["value"].T, self.baseline).T
        self.columns = {name: np.full(losses.shape, math.nan) for name in _MODEL_COLUMNS} | {
            name: np.take_along_axis(x, self._order, axis=1) for name, x in columns.items()
        }

    def set_intervals(
        self, part: int, of_values: list[Interval], of_differences: list[Interval]
    ) -> None:
        """Fill in one group's intervals, which come in the order that the models were given."""
        for prefix, intervals in (("", of_values), ("difference_", of_differences)):
            self.columns[f"{prefix}low"][part] = [intervals[i].low for i in self._order[part]]
            self.columns[f"{prefix}high"][part] = [intervals[i].high for i in self._order[part]]

    def models(self) -> list[ModelName]:
        """Return the model's name for each cell of a column."""
        return [self._settings.models[i] for i in self._order.ravel().tolist()]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[tuple[Any, Comparison]]:
        return zip(self.names, map(self.comparison, range(len(self))), strict=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)

    def comparison(self, part: int) -> Comparison:
        """Make the `Comparison` of the group with this index."""
        settings, standings, order = self._settings, self._parts[part], self._order[part].tolist()
        models = tuple(settings.models[i] for i in order)
        columns: dict[str, Any] = {name: self.columns[name][part] for name in _MODEL_COLUMNS}
        members: dict[str, Any] = {"best": (None,) * len(models), "cheapest": (), "_curves": None}
        if standings is not None:
            scenario, points = standings.scenario, standings.best_members()
            basis = cost_basis(scenario)
            best = [x and OperatingPoint(**x, _cost_basis=basis) for x in points]
            members["best"] = tuple(best[i] for i in order)
            members |= _cheapest_members(standings, order, models, columns["regret"])
            members["_has_row_costs"] = scenario.has_row_costs
            members["_next_lower"] = tuple(self.columns["next_lower"][part].tolist())
            members["_assumptions"] = tuple(_describe_assumptions(scenario, settings))
        return Comparison(
            settings.metric,
            settings.models[self.baseline],
            settings.confidence,
            models,
            **columns,
            **members,
            _has_currency=isinstance(settings.scenario.costs, Costs),
        )


def _twin_finder(models: Mapping[ModelName, Any]) -> Callable[[int, int], bool]:
    """Return a test of whether two models, given by index, put all the rows in the same order."""
    names = list(models)

    @functools.cache
    def are_twins(first: int, second: int) -> bool:
        one, other = (as_scores(models[names[i]], "scores") for i in (first, second))
        order = np.argsort(one)
        one, other = one[order], other[order]
        rises = one[1:] > one[:-1]
        return bool(np.where(rises, other[1:] > other[:-1], other[1:] == other[:-1]).all())

    return are_twins


def _compare_rows(
    rows: Rows,
    models: Mapping[ModelName, Any],
    are_twins: Callable[[int, int], bool],
    resampling: Resampling,
    settings: _Settings,
    advance: Advance,
) -> tuple[_Ranking, list[ScoredRows]]:
    """Rank the models on all the rows, and also return each model's scored rows."""
    standings, paired, scored = None, PairedBootstrap(settings.metric, resampling), []
    for name, y_score in models.items():
        model, curve = rows.scored_with_curve(y_score, argument_name(name))
        scenario = resolve(settings.scenario, curve.totals)
        value = METRICS[settings.metric].score(curve, scenario)
        standings = standings or Standings(scenario)
        standings.add(value, curve, model)
        if resampling.resamples:
            paired.add(model, curve, scenario, value)
        scored.append(model)
        del curve
        advance(1)
    if not scenario.has_both_classes and not math.isnan(value):
        warn_undefined_for_one_class("AUC and regret are")
    ranking = _Ranking([None], [standings], settings)
    if resampling.resamples:
        is_twin = functools.partial(are_twins, ranking.baseline)
        ends = paired.intervals(
            ranking.baseline, settings.threads, advance, is_twin, is_picked=settings.is_picked
        )
        ranking.set_intervals(0, *ends)
    return ranking, scored


def _compare_groups(
    rows: Rows,
    groups: Groups,
    models: list[ScoredRows],
    are_twins: Callable[[int, int], bool],
    resampling: Resampling,
    settings: _Settings,
    advance: Advance,
) -> _Ranking:
    """Rank the models within each group, each at its best threshold there."""
    by_group, count = ByGroup(rows, groups, models), len(groups.names)
    size = math.ceil(_ROWS_A_BATCH * count / rows.size)
    scenario, metric = kernel_scenario(settings.scenario), METRICS[settings.metric]
    batches = run_batches(
        lambda first: by_group.rows.compare(first, size, scenario, metric.measure),
        range(0, count, size),
        rows.threads,
        advance,
        lambda batch: len(batch) * len(models),
    )
    ranking = _Ranking(groups.names, [part for batch in batches for part in batch], settings)

    def intervals(_: int, in_group: list[ScoredRows], resampling: Resampling, threads: int) -> Any:
        paired = PairedBootstrap(settings.metric, resampling)
        for model in in_group:
            resolved = scenario.resolve((curve := model.curve()).totals)
            paired.add(model, curve, resolved, metric.score(curve, resolved))
        is_twin = functools.partial(are_twins, ranking.baseline)
        return paired.intervals(
            ranking.baseline, threads, advance, is_twin, is_picked=settings.is_picked
        )

    if resampling.resamples:
        by_index = by_group.map(intervals, resampling, scenario.resolve, settings.threads)
        for i, ends in by_index.items():
            ranking.set_intervals(i, *ends)
    return ranking


def _describe_span(ratios: CheapestRange) -> str:
    """Describe a range of ``fp_to_fn`` by its inverse, the cost of a miss in false alarms."""
    least, greatest, _ = ratios
    if greatest == math.inf:
        return f"up to {1 / least:.4g}"
    return f"from {1 / greatest:.4g} " + (f"to {1 / least:.4g}" if least else "up")


def _cheapest_members(
    standings: Standings, order: list[int], models: tuple[ModelName, ...], regret: Floats
) -> dict[str, Any]:
    """Return the members of a `Comparison` that say which model is cheapest at which costs."""
    if not (ranges := standings.cheapest()):
        return {}
    scenario, tables = standings.scenario, standings.hulls()
    hulls = tuple(make_hull(tables[i]) for i in order)
    curves = _CostCurves(hulls, scenario.negatives, scenario.positives, ratio_support(scenario))
    if scenario.has_row_costs:  # hulls hold counts, which do not say what was missed
        winners = tuple(model for model, x in zip(models, regret, strict=True) if x == 0)
        return {"cheapest": (CheapestRange(*curves.ratios, winners),), "_curves": curves}
    rank = {model: place for place, model in enumerate(order)}
    cheapest = tuple(
        CheapestRange(least, greatest, tuple(models[i] for i in sorted(rank[x] for x in owners)))
        for least, greatest, owners in ranges
    )
    return {"cheapest": cheapest, "_curves": curves}


def _describe_assumptions(scenario: ResolvedScenario, settings: _Settings) -> Iterator[str]:
    """Yield a sentence for each assumption behind the figures."""
    if (prevalence := settings.scenario.prevalence) is not None:
        yield describe_reweighting(scenario.totals.positives / scenario.size, prevalence)
    if rule := rule_of(settings.scenario):
        yield rule.describe(settings.rank) + " AUC counts rows." * (rule.episode is not None)
    if settings.rank == "saving":
        yield (
            "Cases are ranked by their expected saving, for the AUC too, so a threshold is money "
            "and not a score. The risks were fitted to these rows, which only the forecast allows "
            "for."
        )
    if states_no_costs(settings.scenario) and scenario.has_both_classes:
        yield describe_no_costs(scenario.negatives / scenario.positives)
    if scenario.has_row_costs and settings.metric in _METRICS_OF_MEAN_COSTS:
        yield "The ranking uses each class's mean cost, and not each row's own."


def _warn_of_decisions(models: Mapping[ModelName, Any]) -> None:
    if decided := [repr(x) for x in models if are_decisions(as_scores(models[x], "scores"))]:
        warn(
            Message(
                "The scores of {models} look like decisions. `compare` retunes every "
                "threshold, so it may show them as flagging nobody or everybody. Pass the scores "
                "behind them, or judge decisions as they are with `operating_point`.",
                models=short_listing(decided),
            )
        )


def _warn_of_undefined(groups: _Ranking, whole: Comparison) -> None:
    """Warn of the groups in which a measure is NaN, unless it also is on all the rows."""
    undefined = np.zeros(len(groups), dtype=np.bool_)
    for name in ("value", "low", "auc"):
        if not np.isnan(getattr(whole, name)).any():
            undefined |= np.isnan(groups.columns[name]).any(axis=1)
    names = [repr(groups.names[i]) for i in np.flatnonzero(undefined).tolist()]
    if names:
        warn(
            f"Some measures are undefined (NaN) in the group{'s' * (len(names) > 1)} "
            f"{short_listing(names)}. A group needs both classes, more than one cluster, and "
            "mistakes that cost something on average.",
            UndefinedMetricWarning,
        )
