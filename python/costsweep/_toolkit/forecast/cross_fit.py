"""Making a search's choice again on some rows, and paying for it on the others."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import (
    TOLERANCE,
    Criterion,
    CrossFit,
    Folds,
    Point,
    ResolvedScenario,
    Rival,
    Rows,
    ScoredRows,
    Totals,
)
from costsweep._core.input.columns import Array, Floats, as_scores
from costsweep._core.input.models import ModelName, argument_name
from costsweep._core.measures.metrics import METRICS
from costsweep._core.threads import run_batches, share_threads
from costsweep._toolkit.calibration import SavingRanker
from costsweep._toolkit.forecast.estimate import (
    FoldOutcomes,
    Moments,
    Population,
    estimate_forecast,
)
from costsweep._toolkit.forecast.result import Forecast

_MOST_DEALS = 4
# A lone model gets enough deals to pass this many rows of the rarer class, up to the most.
_RARER_ROWS_TO_DEAL = 20_000
_ROWS_WORTH_PRUNING = 1500
_MODELS_A_BATCH = 16


class Search(NamedTuple):
    """A choice among some models and their thresholds, on rows whose values have been checked."""

    rows: Rows
    models: Mapping[ModelName, Any]
    metric: str
    criterion: Criterion
    ranking: SavingRanker | None
    clusters: Array | None  # as the user gave them, with a number for each row
    tail: float | None  # the chance of being wrong, if limits must hold with confidence
    seed: int
    threads: int | None


def forecast_for(
    search: Search,
    priorities: Any,
    point: Point,
    scenario: ResolvedScenario,
    confidence: float = 0.95,
) -> Forecast | None:
    """Forecast the outcome of a search's winner, given its priorities and its chosen point.

    Return None if the rows are too few to deal into folds, or if no fold can make a choice.
    """
    rows, clusters = search.rows, search.clusters
    if rows.rule:
        clusters = rows.rule.whole_units(clusters)
    deals = count_deals(len(search.models), rows.size, scenario.totals)
    if not (folds := Folds(rows.targets, clusters, deals, search.seed)):
        return None
    winner = rows.scored(as_scores(priorities, "scores"))
    refits = _Refits(search, folds, winner, scenario)
    outcomes = sorted(refits.outcomes(), key=lambda outcome: outcome[0])
    if not outcomes:
        return None
    fit = refits.fit
    population = Population(
        fit.greatest,
        fit.cost_scale / scenario.size if scenario.has_currency else None,
        None if rows.scenario.prevalence is None else scenario.positives / scenario.size,
        clusters is not None,
        search.clusters is not None,
    )
    _, _, training, held, products = map(np.array, zip(*outcomes, strict=True))
    return estimate_forecast(
        Moments(*fit.moments(winner, point)),
        FoldOutcomes(training, held, products, deals),
        population,
        len(search.models),
        confidence,
    )


def count_deals(models: int, rows: int, totals: Totals) -> int:
    """Return how often to deal. With more rows a threshold gets steadier, but a winner may not."""
    if models > 1:
        return _MOST_DEALS
    negatives, positives = totals.negatives, totals.positives
    rarer = rows * min(negatives, positives) / (negatives + positives)
    return math.ceil(min(_RARER_ROWS_TO_DEAL / rarer, _MOST_DEALS))


class _Refits:
    """The search, repeated on each fold's training rows."""

    def __init__(
        self, search: Search, folds: Folds, winner: ScoredRows, scenario: ResolvedScenario
    ) -> None:
        self._search, self._folds, self._winner = search, folds, winner
        self.fit = CrossFit(folds, winner, scenario, search.tail, _ROWS_WORTH_PRUNING)
        self._names, self._usable = list(search.models), self.fit.usable_folds
        self._without_rule: CrossFit | None = None
        if scenario.has_rule and len(self._names) > 1 and not METRICS[search.metric].obeys_limits:
            plain = winner.without_rule()
            unlimited = scenario.with_limits({}).without_rule(plain.totals())
            self._without_rule = CrossFit(folds, plain, unlimited, None, _ROWS_WORTH_PRUNING)

    def outcomes(self) -> Iterator[tuple[int, float, Floats, Floats, Floats]]:
        """Yield what `CrossFit.choose` does, for each fold's best model."""
        for name, folds in self._leaders().items():
            for model, some in self._ranked(name, folds):
                yield from self.fit.choose(model, some, self._search.criterion)

    def _leaders(self) -> dict[ModelName, list[int]]:
        """Return the folds in which each model is the best, or the first among equals."""
        search, names = self._search, self._names
        if len(names) == 1 or not self._usable:
            return {names[0]: self._usable}
        size = min(_MODELS_A_BATCH, math.ceil(len(names) / _MODELS_A_BATCH))
        batches = [names[start : start + size] for start in range(0, len(names), size)]
        workers = share_threads(search.threads, search.rows.size, len(names), len(batches))[0]
        # Most models trail the winner in every fold, and a coarse count of their rows shows it.
        rival = (
            None
            if search.ranking
            else self.fit.as_rival(self._winner, METRICS[search.metric].measure)
        )
        found = run_batches(
            lambda batch: [self._measure(x, rival) for x in batch], batches, workers
        )
        merits = np.concatenate(found) * (1 if METRICS[search.metric].greater_is_better else -1)
        best = np.fmax.reduce(merits)
        leads = merits >= best - TOLERANCE * abs(best)
        leaders: dict[ModelName, list[int]] = {}
        for fold, in_fold in zip(self._usable, leads.T, strict=True):
            if in_fold.any():
                leaders.setdefault(names[in_fold.argmax()], []).append(fold)
        return leaders

    def _measure(self, name: ModelName, rival: Rival | None) -> Floats:
        """Return a model's metric on each fold's training rows, or NaN where it cannot lead."""
        measure, parts = METRICS[self._search.metric].measure, []
        for model, folds in self._ranked(name, self._usable):
            if self._without_rule is None:
                parts.append(self.fit.measure(model, folds, measure, rival))
                continue
            recall = self.fit.measure(model, folds, METRICS["best_recall"].measure, None)
            values = self._without_rule.measure(model.without_rule(), folds, measure, None)
            parts.append(np.where(np.isnan(recall), math.nan, values))
        return np.concatenate(parts)

    def _ranked(
        self, name: ModelName, folds: Sequence[int]
    ) -> Iterator[tuple[ScoredRows, Sequence[int]]]:
        """Yield a model's rows as these folds rank them, each with the folds that rank them so."""
        search = self._search
        if search.ranking is None and len(self._names) == 1:
            yield self._winner, folds
            return
        column, argument = search.models[name], argument_name(name)
        if search.ranking is None:
            yield search.rows.scored(as_scores(column, argument)), folds
            return
        savings = search.ranking.rank_by_fold(column, argument, self._folds, folds)
        for fold, priorities in zip(folds, savings, strict=True):
            yield search.rows.scored(priorities), [fold]
