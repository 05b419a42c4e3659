"""Scoring a model on one data set, with each fold's thresholds taken from the other folds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from costsweep._core.engine import (
    DealtRows,
    Folds,
    HeldOutPath,
    OtherFolds,
    Point,
    ResolvedScenario,
    Rows,
    Totals,
    limits_of,
    resolve,
)
from costsweep._core.errors import muted, prefixed
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Floats, as_scores, check_finite
from costsweep._core.input.models import ModelName, argument_name
from costsweep._core.measures.metrics import METRICS
from costsweep._core.measures.point import make_point
from costsweep._core.spec.costs import varies_by_row
from costsweep._core.spec.scenario import Scenario
from costsweep._core.threads import check_stop

# For each: the member of an OperatingPoint that it is, and its value if no threshold is feasible.
_METRICS_OF_ONE_COST = {
    "best_cost": ("cost", math.inf),
    "best_weighted_accuracy": ("weighted_accuracy", 0),
}
# About how often folds of different rows may be taken for seeds, which only costs some precision.
_FALSE_SEEDS = 0.01


class Entry(NamedTuple):
    """A fold, a seed or a whole data set, whose labels and costs have been checked."""

    place: str  # says which entry this is, at the start of an error
    scores: dict[ModelName, Any]
    rows: Rows
    resolved: ResolvedScenario


class Score(NamedTuple):
    """A model's value on some entries, and what the table must say about it."""

    values: list[float]  # one for each entry, or one for them all
    broken_folds: int = 0  # on how many of the caller's folds the threshold broke a limit
    breaks_limit: bool = False  # whether the pooled point did
    lacks_choice: bool = False  # whether some fold's others had no feasible threshold


class SameRows:
    """An entry that is scored with the thresholds that are best on its own rows."""

    def __init__(self, entry: Entry, metric: str) -> None:
        self.place, self.resolved = entry.place, entry.resolved
        self._entry, self._metric = entry, metric

    def score(self, model: ModelName, threads: int) -> Score:
        """Compute one model's metric."""
        entry = self._entry
        scores_and_name = entry.scores[model], argument_name(model)
        with prefixed(self.place), muted():
            value = METRICS[self._metric].score_model(
                entry.rows, self.resolved, *scores_and_name, threads
            )
        return Score([value])


class DealtFolds:
    """An entry whose rows are dealt into five folds, in the same way for every model."""

    def __init__(
        self, entry: Entry, metric: str, dealt: DealtRows, training: list[ResolvedScenario]
    ) -> None:
        self.place, self.resolved = entry.place, entry.resolved
        self._entry, self._metric, self._dealt, self._training = entry, metric, dealt, training

    @classmethod
    def deal(cls, entry: Entry, metric: str) -> DealtFolds | None:
        """Deal an entry's rows, or return None if they are too few."""
        clusters = entry.rows.rule.whole_units(None) if entry.rows.rule else None
        if not (folds := Folds(entry.rows.targets, clusters, 1, 0)):
            return None
        entry, _ = _as_metric_sees(entry, metric)
        any_model = entry.rows.scored(np.zeros(entry.rows.size, np.float32))
        dealt = DealtRows(folds, any_model, entry.resolved)
        training = [x for x in dealt.training if x is not None]
        return cls(entry, metric, dealt, training) if len(training) == len(folds) else None

    def score(self, model: ModelName, threads: int) -> Score:
        """Compute one model's metric from the pooled outcomes of the folds."""
        with prefixed(self.place), muted():
            rows = self._entry.rows.scored(_checked_scores(self._entry, model))
            folds = OtherFolds.dealt(self._dealt, rows)
            return _pooled_score(self._metric, folds, self._training, self.resolved)


class GivenFolds:
    """A data set's own folds. Each keeps the alerts that its alerting rule gave it."""

    def __init__(self, place: str, entries: Sequence[Entry], metric: str) -> None:
        self.place, self._metric = place, metric
        self._entries, scenarios = zip(*(_as_metric_sees(x, metric) for x in entries), strict=True)
        if len({x.resolved.has_row_costs for x in entries}) > 1:
            raise ValueError(
                "Only some of its folds have per-row costs. Give them to all, or none."
            )
        totals = [x.resolved.totals for x in self._entries]
        self._training = list(map(resolve, scenarios, _totals_of_others(totals)))
        # The pooled point is judged under each fold's scenario, and most folds share theirs.
        alike: dict[Any, list[Scenario]] = {}
        for x in scenarios:
            costs = None if varies_by_row(x.costs) else x.costs
            alike.setdefault((costs, x.prevalence, *limits_of(x).items()), []).append(x)
        self._pooled = [resolve(x[0], Totals.pooled(totals)) for x in alike.values()]
        self._shares = [len(x) / len(scenarios) for x in alike.values()]
        # This one explains why a value is undefined.
        self.resolved = min(self._training, key=lambda x: x.has_both_classes)

    def score(self, model: ModelName, threads: int) -> Score:
        """Compute one model's metric. Curves add up, so each fold is sorted only once."""
        curves = []
        for entry in self._entries:
            check_stop()
            with prefixed(entry.place):
                scores_and_name = entry.scores[model], argument_name(model)
                curves.append(entry.rows.scored_with_curve(*scores_and_name, threads)[1])
        with prefixed(self.place), muted():
            folds = OtherFolds.given(curves)
            if self._metric in _METRICS_OF_ONE_COST:
                return self._score_each(folds)
            each = [_pooled_score(self._metric, folds, self._training, x) for x in self._pooled]
        value = sum(x.values[0] * share for x, share in zip(each, self._shares, strict=True))
        return Score([value], 0, any(x.breaks_limit for x in each), each[0].lacks_choice)

    def _score_each(self, folds: OtherFolds) -> Score:
        """Score each fold under its own scenario, which a cost allows since it is a plain mean."""
        member, worst = _METRICS_OF_ONE_COST[self._metric]
        outcomes = _outcomes(self._metric, folds, self._training)
        points = [
            outcome and make_point(outcome, entry.resolved)
            for outcome, entry in zip(outcomes, self._entries, strict=True)
        ]
        broken = sum(bool(x and x.violated) for x in points)
        return Score([getattr(x, member, worst) for x in points], broken, False, not all(points))


Scorer: TypeAlias = SameRows | DealtFolds | GivenFolds


def held_out_scorers(place: str, entries: Sequence[Entry], metric: str) -> list[Scorer]:
    """Return the scorers whose values are averaged for a data set, holding out where they can."""
    if len(entries) > 1 and not share_rows(entries):
        with prefixed(place):
            return [GivenFolds(place, entries, metric)]
    return [DealtFolds.deal(x, metric) or SameRows(x, metric) for x in entries]


def share_rows(entries: Sequence[Entry]) -> bool:
    """Return whether some entries seem to score the same rows in the same order, as seeds do.

    Equal labels do not show that, since stratified folds of sorted rows have them too. But only on
    the same rows do a model's scores agree within a class, and it is by that agreement that one
    entry would give away another's best threshold.
    """
    by_labels: dict[bytes, list[Entry]] = {}
    for entry in entries:
        by_labels.setdefault(entry.rows.positive().tobytes(), []).append(entry)
    groups = [x for x in by_labels.values() if len(x) > 1]
    models = list(entries[0].scores)
    for group in groups:
        by_chance = math.sqrt(2 * math.log(len(groups) * len(models) / _FALSE_SEEDS))
        are_copies = True
        for model in models:
            check_stop()
            rows = []
            for entry in group:
                with prefixed(entry.place):
                    rows.append(_checked_scores(entry, model))
            scores = np.array(rows)
            if _agreement(scores, group[0].rows.positive()) > by_chance:
                return True
            are_copies &= bool((scores == scores[0]).all())
        if are_copies:  # on too few rows for a correlation to show it
            return True
    return False


def _agreement(scores: Floats, positive: Any) -> float:
    """Return the entries' mean rank correlation within the classes, in standard errors."""
    stats = import_extra("scipy.stats", "stats")
    ranks = np.hstack(
        [stats.rankdata(scores[:, x], axis=1) - (x.sum() + 1) / 2 for x in (positive, ~positive)]
    )
    sizes = [positive.sum(), (~positive).sum()]
    ranks /= np.repeat(sizes, sizes)  # so that a row of either class counts alike
    lengths = np.linalg.norm(ranks, axis=1)
    units = ranks[lengths > 0] / lengths[lengths > 0, None]
    if (count := len(units)) < 2:
        return 0
    over_pairs = (np.square(units.sum(axis=0)).sum() - count) / 2
    return float(over_pairs * math.sqrt(max(len(positive) - 2, 0) / math.comb(count, 2)))


def _checked_scores(entry: Entry, model: ModelName) -> Floats:
    """Return a model's scores, and check that they are finite and line up with the rows."""
    name = argument_name(model)
    scores = as_scores(entry.scores[model], name)
    entry.rows.check_scores(entry.scores[model], name)
    check_finite(scores, name)
    return scores


def _as_metric_sees(entry: Entry, metric: str) -> tuple[Entry, Scenario]:
    """Return an entry and its scenario, with no limit or alerting rule if the metric obeys none."""
    rows, scenario = entry.rows, entry.rows.scenario
    if METRICS[metric].obeys_limits:
        return entry, scenario
    rows, scenario = rows.with_rule(None), Scenario(scenario.costs, prevalence=scenario.prevalence)
    return entry._replace(rows=rows, resolved=resolve(scenario, rows.totals())), scenario


def _totals_of_others(totals: list[Totals]) -> list[Totals]:
    """Return for each fold the totals of all the others: those before it and those after it."""

    def add(first: Totals, second: Totals) -> Totals:
        return Totals.pooled([first, second])

    before = list(itertools.accumulate(totals[:-1], add))
    after = list(itertools.accumulate(totals[:0:-1], add))[::-1]
    return [after[0], *map(add, before, after[1:]), before[-1]]


def _outcomes(
    metric: str, folds: OtherFolds, training: list[ResolvedScenario]
) -> list[Point | None]:
    """Return each fold's point at the threshold that a metric picks on the other folds."""
    criterion = METRICS[metric].measure.criterion
    assert criterion is not None
    return folds.outcomes(training, criterion)


def _pooled_score(
    metric: str, folds: OtherFolds, training: list[ResolvedScenario], pooled: ResolvedScenario
) -> Score:
    """Compute a metric from the sum of the folds' counts, under the scenario of all the rows."""
    if metric == "best_recall":
        return _pooled_recall(_outcomes(metric, folds, training), folds, pooled)
    if metric in _METRICS_OF_ONE_COST:
        return _pooled_cost(metric, _outcomes(metric, folds, training), training, pooled)
    if not all(x.has_both_classes for x in training):
        return Score([math.nan])
    if metric == "h_measure":
        return Score([_h_measure(folds.path(training, pooled, (0, math.inf)), pooled)])
    path = folds.path(training, pooled, pooled.distribution.support)
    volume = 0 if path.folds_without_choice == len(training) else path.volume(pooled)
    return Score([volume], 0, path.breaks_limit, path.folds_without_choice > 0)


def _pooled_cost(
    metric: str,
    outcomes: list[Point | None],
    training: list[ResolvedScenario],
    pooled: ResolvedScenario,
) -> Score:
    """Compute a cost or a weighted accuracy. A fold with no threshold is wrong on every row."""
    member, worst = _METRICS_OF_ONE_COST[metric]
    lacks_choice = not all(outcomes)
    if not any(outcomes) or (lacks_choice and metric == "best_cost"):
        return Score([worst], lacks_choice=True)
    sums = [
        (x.tp, x.fp, x.fn_cost_avoided, x.fp_cost_incurred)
        if x
        else (0, pooled.totals.negatives - others.totals.negatives, 0, 0)
        for x, others in zip(outcomes, training, strict=True)
    ]
    point = make_point(Point(math.nan, *map(math.fsum, zip(*sums, strict=True))), pooled)
    breaks_limit = bool(point.violated) and not lacks_choice
    return Score([getattr(point, member)], 0, breaks_limit, lacks_choice)


def _pooled_recall(
    outcomes: list[Point | None], folds: OtherFolds, pooled: ResolvedScenario
) -> Score:
    """Compute the recall that is found within the limits.

    Recall has no price for false alarms, so breaking a limit would be pure gain. The thresholds are
    raised until the limits hold, except for ``min_recall``, which gains nothing by being broken.
    """
    thresholds = [x.threshold if x else math.inf for x in outcomes]
    ceilings = {name: x for name, x in pooled.limits.items() if name != "min_recall"}
    point = make_point(folds.raised_to_limits(thresholds, pooled.with_limits(ceilings)), pooled)
    tp, fp = (math.fsum(getattr(x, name) for x in outcomes if x) for name in ("tp", "fp"))
    breaks_limit = all(outcomes) and make_point(Point(math.nan, tp, fp, 0, 0), pooled).violated
    return Score([point.recall], 0, bool(breaks_limit), not all(outcomes))


def _h_measure(path: HeldOutPath, pooled: ResolvedScenario) -> float:
    """Compute the H measure of a path, which is below 0 if the model is worse than none."""
    betainc = import_extra("scipy.special", "stats").betainc
    positives, negatives = pooled.positives, pooled.negatives
    a, b = 2, 1 + negatives / positives

    def loss(ends: Floats, fp: Floats, fn: Floats) -> float:
        """Return E[c·fp + (1 - c)·fn] over c ~ Beta(a, b), times a + b. Counts step at the ends."""
        flagged = a * fp * np.diff(betainc(a + 1, b, ends))
        return float(np.sum(flagged + b * fn * np.diff(betainc(a, b + 1, ends))))

    # At a slope s, the share of the two costs that a false alarm has is c = sP / (sP + N).
    ends = 1 - negatives / (path.slopes * positives + negatives)
    fp, fn = path.fp * pooled.negative_scale, positives - path.tp * pooled.positive_scale
    of_no_model = np.array([0, positives / pooled.size, 1]), *np.diag([negatives, positives])
    return 1 - loss(ends, fp, fn) / loss(*of_no_model)
