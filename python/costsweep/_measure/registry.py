"""The metrics by which models are compared. Every ``metric=`` argument goes through here."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from costsweep._measure.neighbours import h_measure
from costsweep._measure.question import Question
from costsweep._measure.ranking import Ranking, rank_rows
from costsweep._measure.rules import RULES, least_cost, least_normalized_cost
from costsweep._measure.terms import Terms
from costsweep._spec.cost_range import CostRange
from costsweep._spec.errors import warn_one_class
from costsweep._spec.rows import Rows
from costsweep._spec.scalars import check_choice
from costsweep._spec.scenario import Scenario


class Metric(NamedTuple):
    score: Callable[[Ranking], float]
    greater_is_better: bool = True
    needs_part_of_the_hull: bool = False  # so most rows need no sorting
    picks_thresholds: bool = True  # so it flatters a model on the rows that it picks them on


_CHEAPEST = Question(least_cost)


def _best_cost(ranking: Ranking) -> float:
    best = ranking.ask(_CHEAPEST).best
    return math.inf if best is None else ranking.terms.prices.price(*best[1:])[1]


def _best_weighted_accuracy(ranking: Ranking) -> float:
    point = ranking.best(least_normalized_cost)
    if point is not None and math.isnan(point.weighted_accuracy):
        warn_one_class("weighted accuracy under these costs is")
    return 0.0 if point is None else point.weighted_accuracy


def _best_recall(ranking: Ranking) -> float:
    if not ranking.terms.positives:
        warn_one_class("recall is")
    point = ranking.best(RULES["recall"])
    return 0.0 if point is None else point.recall


METRICS = {
    "partial_voros": Metric(Ranking.partial_voros, needs_part_of_the_hull=True),
    "voros": Metric(Ranking.voros),
    "partial_auc": Metric(Ranking.partial_auc, picks_thresholds=False),
    "auc": Metric(Ranking.auc, picks_thresholds=False),
    "average_precision": Metric(Ranking.average_precision, picks_thresholds=False),
    "h_measure": Metric(h_measure),
    "best_cost": Metric(_best_cost, greater_is_better=False, needs_part_of_the_hull=True),
    "best_weighted_accuracy": Metric(_best_weighted_accuracy, needs_part_of_the_hull=True),
    "best_recall": Metric(_best_recall, needs_part_of_the_hull=True),
}


def metric_name(metric: str | None, scenario: Scenario) -> str:
    """The checked name, or the default for these costs."""
    uncertain = isinstance(scenario.costs, CostRange)
    if metric is None:
        return "partial_voros" if uncertain else "best_cost"
    check_choice(metric, "metric", METRICS)
    if metric == "best_cost" and uncertain:
        raise ValueError(
            "best_cost needs known costs, and a CostRange has no currency. "
            "Use metric='best_weighted_accuracy' or 'partial_voros'."
        )
    return metric


def score_under(
    metric: str, rows: Rows, terms: Terms, y_score: Any, name: str, threads: int
) -> float:
    """For rows whose terms are already known, since many models are scored on them."""
    chosen = METRICS[metric]
    source = rows.rank(y_score, name, threads, chosen.needs_part_of_the_hull)
    return chosen.score(Ranking(source, terms, threads))


def score_by(metric: str, rows: Rows, y_score: Any, scenario: Scenario) -> float:
    chosen = METRICS[metric]
    return chosen.score(rank_rows(rows, y_score, scenario, lazily=chosen.needs_part_of_the_hull))
