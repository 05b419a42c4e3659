"""One model's sorted rows under one scenario. Every measure is a question to this class."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from costsweep import _core
from costsweep._measure.evaluation import Evaluation
from costsweep._measure.frontier import UNIT_SQUARE, Hull, frontier_of, lesser_share
from costsweep._measure.point import OperatingPoint, make_point
from costsweep._measure.rules import Goal, Rule, least_cost
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats
from costsweep._spec.errors import warn_no_area, warn_one_class
from costsweep._spec.rows import RawPoint, Rows
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, limits_of, smallest_groups


class Summary(NamedTuple):
    """What one walk found. Only the parts that were asked for have meaning."""

    best: RawPoint | None
    auc: float
    average_precision: float
    partial_auc: float
    hull: Hull
    feasible_hull: Hull


_NO_HULL = Hull(np.empty(0), np.empty(0), np.empty(0))


@dataclass
class Ranking:
    curve: _core.Curve
    terms: Terms
    threads: int

    def walk(
        self,
        goal: Goal | None = None,
        *,
        areas: bool = False,
        partial_area: bool = False,
        hull: bool = False,
        feasible_hull: bool = False,
        limits: Mapping[str, float] | None = None,
    ) -> Summary:
        """``limits`` stands in for the scenario's own."""
        kernel_limits = self.terms.limits if limits is None else self.terms.kernel_limits(limits)
        curve = self.candidates(limits) if goal or feasible_hull else self.curve
        best, auc, average_precision, partial_auc, *hulls = curve.summarize(
            kernel_limits, goal, areas, partial_area, hull, feasible_hull, self.threads
        )
        full, feasible = (_NO_HULL if table is None else self._hull(*table[:3]) for table in hulls)
        return Summary(
            best and RawPoint(*best), auc, average_precision, partial_auc, full, feasible
        )

    def candidates(self, limits: Mapping[str, float] | None) -> _core.Curve:
        """The points that may be feasible under these limits."""
        return self.curve

    def evaluation(self) -> Evaluation:
        terms = self.terms
        found = self.walk(least_cost(terms), areas=True, hull=True, feasible_hull=True)
        best = found.best and make_point(found.best, terms)
        negatives, positives = terms.counts(terms.totals.weight)
        partial_voros = voros = math.nan
        retuned = best.normalized_cost if best else math.nan
        region: Floats = np.empty((0, 2))
        if self.has_both_classes("AUC, VOROS and Partial VOROS are"):
            region = terms.limits.region()
            partial_voros = self._lesser_share(found.feasible_hull, region)
            voros = self._lesser_share(found.hull, UNIT_SQUARE)
            if best and (terms.per_row or not terms.law.is_point()):
                frontier = self._frontier(found.feasible_hull, region)
                retuned = min(retuned, terms.law.mean(frontier.least_cost, frontier.kinks()))
        return Evaluation(
            best=best,
            partial_voros=partial_voros,
            voros=voros,
            auc=found.auc,
            average_precision=found.average_precision,
            retuned_normalized_cost=retuned,
            positives=positives,
            negatives=negatives,
            hull=found.hull,
            feasible_hull=found.feasible_hull,
            feasible_region=region,
        )

    def best(self, rule: Rule) -> OperatingPoint | None:
        raw = self.walk(rule(self.terms)).best
        return raw and make_point(raw, self.terms)

    def partial_voros(self) -> float:
        if not self.has_both_classes("Partial VOROS is"):
            return math.nan
        hull = self.walk(feasible_hull=True).feasible_hull
        return self._lesser_share(hull, self.terms.limits.region())

    def voros(self) -> float:
        if not self.has_both_classes("VOROS is"):
            return math.nan
        return self._lesser_share(self.walk(hull=True).hull, UNIT_SQUARE)

    def partial_auc(self) -> float:
        if not self.has_both_classes("partial AUC is"):
            return math.nan
        share = self.walk(partial_area=True).partial_auc
        if math.isnan(share):
            warn_no_area("partial AUC")
        return share

    def auc(self) -> float:
        return self.walk(areas=True).auc if self.has_both_classes("AUC is") else math.nan

    def average_precision(self) -> float:
        if self.terms.positives or self.has_both_classes("average precision is"):
            return self.walk(areas=True).average_precision
        return math.nan

    def hull_edges(self) -> tuple[Floats, Array, Array]:
        """For each edge of the hull: its least score, and the positives and negatives in it."""
        hull = self.walk(hull=True).hull
        return hull.thresholds[1:], np.diff(hull.tp), np.diff(hull.fp)

    def has_both_classes(self, subject: str) -> bool:
        """Warns if not."""
        if not self.terms.has_both_classes:
            warn_one_class(subject)
        return self.terms.has_both_classes

    def is_feasible(self, limits: Mapping[str, float]) -> bool:
        if not limits.get("min_recall"):  # flagging nobody meets all the others
            return True
        return len(self.walk(feasible_hull=True, limits=limits).feasible_hull.tp) > 0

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
        reach = self.walk(feasible_hull=True, limits=others).feasible_hull.tp[-1]
        return (
            f"{text} together with {named}. The other limits allow a recall of "
            f"{reach / self.terms.positives:.4g} at most"
        )

    def _hull(self, thresholds: Floats, tp: Array, fp: Array) -> Hull:
        if self.terms.scenario.prevalence is not None:
            fp, tp = fp * self.terms.scale[0], tp * self.terms.scale[1]
        return Hull(thresholds, tp, fp)

    def _frontier(self, hull: Hull, region: Floats) -> _core.Frontier:
        return frontier_of(hull, self.terms.negatives, self.terms.positives, region)

    def _lesser_share(self, hull: Hull, region: Floats) -> float:
        if not len(hull.thresholds):
            return 0.0
        frontier = self._frontier(hull, region)
        if frontier.region_area():
            return lesser_share(frontier, self.terms.law)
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
) -> Ranking:
    scenario = as_scenario(scenario)
    rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
    return rank_rows(rows, y_score, scenario)


def rank_rows(rows: Rows, y_score: Any, scenario: Scenario, name: str = "y_score") -> Ranking:
    curve, totals = rows.rank(y_score, name)
    return Ranking(curve, Terms(scenario, totals, rows.weights is not None), rows.threads)
