"""One model's sorted rows under one scenario. Every measure is a question to this class."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from costsweep import _core
from costsweep._measure.evaluation import Evaluation
from costsweep._measure.frontier import UNIT_SQUARE, Hull, frontier_of, lesser_share
from costsweep._measure.point import OperatingPoint, make_point
from costsweep._measure.rules import RULES, Goal
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Array, Floats
from costsweep._spec.errors import InfeasibleError, warn_no_area, warn_one_class
from costsweep._spec.rows import RawPoint, Rows
from costsweep._spec.scenario import Scenario, ScenarioLike, as_scenario, limits_of


class Summary(NamedTuple):
    """What one walk found. Only the parts that were asked for have meaning."""

    best: RawPoint | None
    auc: float
    average_precision: float
    hull: Hull
    feasible_hull: Hull


_NO_HULL = Hull(np.empty(0), np.empty(0), np.empty(0))


class Ranking(NamedTuple):
    curve: _core.Curve
    terms: Terms
    threads: int

    def walk(
        self,
        goal: Goal | None = None,
        *,
        areas: bool = False,
        hull: bool = False,
        feasible_hull: bool = False,
        limits: Mapping[str, float] | None = None,
    ) -> Summary:
        """``limits`` stands in for the scenario's own."""
        kernel_limits = self.terms.limits if limits is None else self.terms.kernel_limits(limits)
        best, auc, average_precision, *hulls = self.curve.summarize(
            kernel_limits, goal, areas, hull, feasible_hull, self.threads
        )
        full, feasible = (_NO_HULL if table is None else self._hull(*table[:3]) for table in hulls)
        return Summary(best and RawPoint(*best), auc, average_precision, full, feasible)

    def evaluation(self) -> Evaluation:
        terms = self.terms
        found = self.walk(RULES["cost"](terms), areas=True, hull=True, feasible_hull=True)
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

    def best(self, rule: str) -> OperatingPoint | None:
        raw = self.walk(RULES[rule](self.terms)).best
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

    def auc(self) -> float:
        return self.walk(areas=True).auc if self.has_both_classes("AUC is") else math.nan

    def average_precision(self) -> float:
        if self.terms.positives or self.has_both_classes("average precision is"):
            return self.walk(areas=True).average_precision
        return math.nan

    def has_both_classes(self, subject: str) -> bool:
        """Warns if not."""
        if not self.terms.has_both_classes:
            warn_one_class(subject)
        return self.terms.has_both_classes

    def infeasible(self) -> InfeasibleError:
        """The error for when no threshold is feasible, which only min_recall can bring about."""
        others = limits_of(self.terms.scenario)
        recall = others.pop("min_recall")

        def best_recall(names: tuple[str, ...]) -> float:
            limits = {name: others[name] for name in names}
            hull = self.walk(feasible_hull=True, limits=limits).feasible_hull
            return float(hull.tp[-1] / self.terms.positives)

        def conflict(names: tuple[str, ...]) -> bool:
            limits = {"min_recall": recall} | {name: others[name] for name in names}
            return not len(self.walk(feasible_hull=True, limits=limits).feasible_hull.tp)

        groups = (filter(conflict, itertools.combinations(others, size)) for size in (1, 2))
        culprits = next(filter(None, (set().union(*found) for found in groups)), set(others))
        named = " and ".join(f"{name}={others[name]:g}" for name in others if name in culprits)
        return InfeasibleError(
            f"No threshold meets min_recall={recall:g} together with {named}. The other limits "
            f"allow a recall of {best_recall(tuple(others)):.4g} at most. Relax one of them."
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
