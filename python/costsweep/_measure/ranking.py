"""One model's rows under one scenario. Every measure is a question to this class."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from costsweep import _core
from costsweep._measure.evaluation import Evaluation
from costsweep._measure.frontier import UNIT_SQUARE, Hull, frontier_of
from costsweep._measure.point import OperatingPoint, make_point
from costsweep._measure.question import Question
from costsweep._measure.rules import Rule, least_cost
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats
from costsweep._spec.errors import warn_no_area, warn_one_class
from costsweep._spec.rows import RawPoint, Rows, Table
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, limits_of, smallest_groups

EVERYTHING = Question(least_cost, areas=True, hull=True, feasible_hull=True)
_AREAS = Question(areas=True)
_PARTIAL_AREA = Question(partial_area=True)
_HULL = Question(hull=True)
_FEASIBLE_HULL = Question(feasible_hull=True)
_USEFUL_HULL = Question(feasible_hull=True, only_for_these_costs=True)


class Summary(NamedTuple):
    """What one walk found, in raw counts. Only the parts that were asked for have meaning."""

    best: tuple[float, float, float, float, float] | None  # the fields of a RawPoint
    auc: float
    average_precision: float
    partial_auc: float
    hull: Table
    feasible_hull: Table


@dataclass
class Ranking:
    """A survey has yet to sort its rows, and sorts only those that a question needs."""

    source: _core.Curve | _core.Survey
    terms: Terms
    threads: int

    def ask(self, question: Question, limits: Mapping[str, float] | None = None) -> Summary:
        """``limits`` stands in for the scenario's own."""
        posed = question.posed(self.terms, limits)
        curve = self.curve_for(question, posed, limits)
        return Summary._make(curve.summarize(posed, self.threads))

    def curve_for(
        self, question: Question, posed: _core.Question, limits: Mapping[str, float] | None
    ) -> _core.Curve:
        """The points that can change the answer, and perhaps more."""
        if type(self.source) is _core.Curve:
            return self.source
        return self.source.curve_for(posed, self.threads)

    def table(self) -> Table:
        return self.curve_for(_HULL, _HULL.posed(self.terms), None).tabulate(self.threads)

    def evaluation(self) -> Evaluation:
        terms, found = self.terms, self.ask(EVERYTHING)
        best = found.best and make_point(RawPoint(*found.best), terms)
        hull, feasible_hull = self.hull(found.hull), self.hull(found.feasible_hull)
        negatives, positives = terms.counts(terms.totals.weight)
        partial_voros = voros = math.nan
        retuned = best.normalized_cost if best else math.nan
        region: Floats = np.empty((0, 2))
        if self.has_both_classes("AUC, VOROS and Partial VOROS are"):
            region = terms.region
            partial_voros = self._lesser_share(feasible_hull, region)
            voros = self._lesser_share(hull, UNIT_SQUARE)
            low, high = terms.law.support
            if best and (terms.per_row or low < high):
                frontier = self._frontier(feasible_hull, region)
                retuned = min(retuned, terms.law.mean_least_cost(frontier))
        return Evaluation(
            best=best,
            partial_voros=partial_voros,
            voros=voros,
            auc=found.auc,
            average_precision=found.average_precision,
            retuned_normalized_cost=retuned,
            positives=positives,
            negatives=negatives,
            hull=hull,
            feasible_hull=feasible_hull,
            feasible_region=region,
        )

    def best(self, rule: Rule) -> OperatingPoint | None:
        raw = self.ask(Question(rule)).best
        return raw and make_point(RawPoint(*raw), self.terms)

    def partial_voros(self) -> float:
        if not self.has_both_classes("Partial VOROS is"):
            return math.nan
        return self._lesser_share(
            self.hull(self.ask(_USEFUL_HULL).feasible_hull), self.terms.region
        )

    def voros(self) -> float:
        if not self.has_both_classes("VOROS is"):
            return math.nan
        return self._lesser_share(self.hull(self.ask(_HULL).hull), UNIT_SQUARE)

    def partial_auc(self) -> float:
        if not self.has_both_classes("partial AUC is"):
            return math.nan
        share = self.ask(_PARTIAL_AREA).partial_auc
        if math.isnan(share):
            warn_no_area("partial AUC")
        return share

    def auc(self) -> float:
        return self.ask(_AREAS).auc if self.has_both_classes("AUC is") else math.nan

    def average_precision(self) -> float:
        if self.terms.positives or self.has_both_classes("average precision is"):
            return self.ask(_AREAS).average_precision
        return math.nan

    def hull(self, vertices: Table) -> Hull:
        thresholds, tp, fp, *_ = vertices
        if self.terms.scenario.prevalence is not None:
            fp, tp = fp * self.terms.scale[0], tp * self.terms.scale[1]
        return Hull(thresholds, tp, fp)

    def feasible_hull(self) -> Hull:
        return self.hull(self.ask(_FEASIBLE_HULL).feasible_hull)

    def hull_edges(self) -> tuple[Floats, Array, Array]:
        """For each edge of the hull: its least score, and the positives and negatives in it."""
        hull = self.hull(self.ask(_HULL).hull)
        return hull.thresholds[1:], np.diff(hull.tp), np.diff(hull.fp)

    def has_both_classes(self, subject: str) -> bool:
        """Warns if not."""
        if not self.terms.has_both_classes:
            warn_one_class(subject)
        return self.terms.has_both_classes

    def is_feasible(self, limits: Mapping[str, float]) -> bool:
        if not limits.get("min_recall"):  # flagging nobody meets all the others
            return True
        return len(self.ask(_FEASIBLE_HULL, limits).feasible_hull[0]) > 0

    def conflict(self) -> str:
        """Why no threshold is feasible, as the end of the sentence "No threshold meets ..."."""
        others = limits_of(self.terms.scenario)
        recall = {"min_recall": others.pop("min_recall")}
        culprits = smallest_groups(
            tuple(others),
            lambda group: not self.is_feasible(recall | {k: others[k] for k in group}),
        )
        text = f"min_recall={recall['min_recall']:g}"
        if not culprits:
            return text
        named = " and ".join(f"{name}={others[name]:g}" for name in culprits)
        reach = self.hull(self.ask(_FEASIBLE_HULL, others).feasible_hull).tp[-1]
        return (
            f"{text} together with {named}. The other limits allow a recall of "
            f"{reach / self.terms.positives:.4g} at most"
        )

    def _frontier(self, hull: Hull, region: Floats) -> _core.Frontier:
        return frontier_of(hull, self.terms.negatives, self.terms.positives, region)

    def _lesser_share(self, hull: Hull, region: Floats) -> float:
        if not len(hull.thresholds):
            return 0.0
        frontier = self._frontier(hull, region)
        if frontier.region_area():
            return min(self.terms.law.mean_lesser_share(frontier), 1.0)
        warn_no_area("Partial VOROS")
        return math.nan


def rank(
    y_true: Any,
    y_score: Any,
    scenario: ScenarioLike | None,
    sample_weight: Any,
    pos_label: Any,
    cost_data: Any,
    threads: int | None,
    *,
    lazily: bool = False,
) -> Ranking:
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
    return rank_rows(rows, y_score, scenario, lazily=lazily)


def rank_rows(
    rows: Rows, y_score: Any, scenario: Scenario, name: str = "y_score", *, lazily: bool = False
) -> Ranking:
    """``lazily`` suits one question that needs only part of the hull."""
    source = rows.rank(y_score, name, rows.threads, lazily)
    terms = Terms(scenario, rows.checked(source.totals()), rows.weights is not None)
    return Ranking(source, terms, rows.threads)
