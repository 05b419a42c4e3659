"""The least cost that any of several models achieves, at each cost ratio."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costsweep import _core
from costsweep._decide.schedule import make_schedule
from costsweep._measure.frontier import UNIT_SQUARE, Hull, frontier_of
from costsweep._measure.question import Question
from costsweep._measure.ranking import Ranking
from costsweep._measure.terms import Terms
from costsweep._spec.models import ModelName
from costsweep._spec.scalars import SLACK
from costsweep._spec.scenario import Scenario


class Stretch(NamedTuple):
    """The cheapest models for every ``fp_to_fn`` from ``least`` to ``greatest``."""

    least: float
    greatest: float
    models: tuple[ModelName, ...]


class Envelope:
    """The hull of the models' feasible hulls. It needs both classes and one feasible threshold."""

    def __init__(self, hulls: Sequence[Hull], terms: Terms) -> None:
        self._hulls, self._terms = hulls, terms
        tp, fp = np.concatenate([h.tp for h in hulls]), np.concatenate([h.fp for h in hulls])
        order = np.lexsort((-tp, fp))
        tp, fp = np.insert(tp[order], 0, 0), np.insert(fp[order], 0, 0)
        # The points that nothing beats outright form a curve, which the kernel can walk.
        unbeaten = np.insert(tp[1:] > np.maximum.accumulate(tp)[:-1], 0, True)
        tp, fp = tp[unbeaten], fp[unbeaten]
        curve = _core.curve_of((np.zeros(len(tp)), tp, fp, None, None))
        # These counts are already scaled and feasible, so only flagging nobody is in doubt.
        least_recall = tp[1] / 2 / terms.positives if terms.limits.violated(0, 0) else 0
        totals = terms.totals._replace(weight=(terms.negatives, terms.positives))
        plain = Terms(Scenario(min_recall=least_recall), totals, weighted=True)
        found = Ranking(curve, plain, 1).ask(Question(feasible_hull=True)).feasible_hull
        self._hull = Hull(np.arange(len(found[0]), dtype=np.float64), found[1], found[2])

    def stretches(self, models: Sequence[ModelName]) -> tuple[Stretch, ...]:
        """From a ratio of 0 to infinity. Models tie where they share a point."""
        stretches: list[Stretch] = []
        for least, greatest, vertex in make_schedule(self._hull, 0.0, math.inf):
            pairs = zip(models, self._hulls, strict=True)
            owners = tuple(model for model, hull in pairs if self._has(hull, int(vertex)))
            if stretches and stretches[-1].models == owners:
                least = stretches.pop().least
            stretches.append(Stretch(least, greatest, owners))
        return tuple(stretches)

    def regret(self, hull: Hull) -> float:
        """The most normalized cost that a model adds to the least, at any costs in the scenario."""
        if not len(hull.thresholds):
            return math.inf
        terms = self._terms
        own, joint = (
            frontier_of(h, terms.negatives, terms.positives, UNIT_SQUARE)
            for h in (hull, self._hull)
        )
        # Both are linear in t between kinks.
        support = terms.law.support
        slopes = np.concatenate([support, own.kinks(), joint.kinks()]).clip(*support)
        regret = float(np.max(own.least_cost(slopes) - joint.least_cost(slopes)))
        return regret if regret > SLACK else 0.0

    def _has(self, hull: Hull, vertex: int) -> bool:
        tp, fp = self._hull.tp[vertex], self._hull.fp[vertex]
        return bool(np.any((abs(hull.tp - tp) <= SLACK * tp) & (abs(hull.fp - fp) <= SLACK * fp)))
