"""A model's measures under one scenario: its hulls, its best point and any conflict of limits."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    ConfusionCurve,
    CostCurve,
    Criterion,
    ResolvedScenario,
    Table,
    next_lower,
)
from costsweep._core.errors import warn, warn_no_area, warn_undefined_for_one_class
from costsweep._core.formatting import (
    as_text,
    format_amount,
    format_count,
    format_share,
    format_table,
)
from costsweep._core.input.columns import Array, Floats, as_scores
from costsweep._core.measures.point import OperatingPoint, cost_basis
from costsweep._core.measures.result import Result
from costsweep._core.messages import Message, Term, join_messages
from costsweep._core.spec.alert_rule import AlertRule

# The gaps below 1 of probabilities that were rounded there: a few steps of bfloat16 or float16, or
# so small that only rounding explains a crowd at 1. Votes and point scales leave other gaps.
_HALF_PRECISION_STEP, _HALF_PRECISION_GAP, _TINY_GAP = 2.0**-11, 2.0**-7, 1.01e-4


@dataclass(frozen=True, eq=False, repr=False)
class Hull(Result):
    """The vertices of an upper convex hull in ROC space, by falling threshold."""

    thresholds: Floats
    tp: Array
    fp: Array

    def __repr__(self) -> str:
        return f"<Hull of {len(self.thresholds)} vertices: thresholds, tp, fp>"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Result):
    """The result of `evaluate`. It keeps the hulls and none of the rows.

    Attributes
    ----------
    best : OperatingPoint or None
        The feasible threshold of least cost, with the fewest alerts among equals. None if no
        threshold is feasible.
    partial_voros : float
        The partial volume over the ROC surface: of all classifiers within the limits, the mean
        share that cost more than this model does.
    voros : float
        The same without the limits.
    auc, average_precision : float
        The areas under the ROC curve and the precision-recall curve, which ignore costs.
    retuned_normalized_cost : float
        The mean normalized cost if the threshold could be chosen once the costs are known.
    positives, negatives : int or float
        The weight of each class. With episodes, the positive ones and all the other rows, though
        ``voros``, ``auc``, ``average_precision`` and ``hull`` still count rows.
    hull, feasible_hull : Hull
        The ROC hull of all thresholds, and of the feasible ones, each with the arrays
        ``thresholds``, ``tp`` and ``fp``.
    feasible_region : ndarray of shape (corners, 2)
        The (FPR, TPR) of each corner of the region that the limits allow, anticlockwise.
    """

    best: OperatingPoint | None
    partial_voros: float
    voros: float
    auc: float
    average_precision: float
    retuned_normalized_cost: float
    positives: float
    negatives: float
    hull: Hull
    feasible_hull: Hull
    feasible_region: Floats
    _is_reweighted: bool
    _weighs_classes_alike: bool  # true when no costs are stated
    _rule: AlertRule | None

    @overload
    def lesser_area(self, t: float) -> float: ...
    @overload
    def lesser_area(self, t: ArrayLike) -> Floats: ...
    @documented(papers.PARTIAL_VOROS)
    def lesser_area(self, t: ArrayLike) -> float | Floats:
        """Return the feasible area that costs at least as much as the best threshold at t.

        Parameters
        ----------
        t : float or array-like
            The trade-off, as in `CostRange`, from 0 to 1. The result has the same shape.

        Returns
        -------
        float or ndarray
            The area, as a share of the whole of ROC space.
        """
        shares = np.asarray(t)
        if shares.dtype.kind not in "iuf":
            raise TypeError(f"t must be a number or an array of numbers, not {t!r}.")
        if not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError("t must lie between 0 and 1.")
        if not (self.positives and self.negatives):
            areas = np.full(shares.shape, math.nan)
        elif self.best is None:
            areas = np.zeros(shares.shape)
        else:
            costs = CostCurve(
                self.feasible_hull, self.negatives, self.positives, self.feasible_region
            )
            with np.errstate(divide="ignore"):
                areas = np.asarray(costs.lesser_area(np.divide(shares, 1 - shares.astype(float))))
        return areas if areas.ndim else float(areas)

    def __repr__(self) -> str:
        return (
            f"Evaluation(partial_voros={self.partial_voros:.6g}, voros={self.voros:.6g}, "
            f"auc={self.auc:.6g}, best={self.best!r})"
        )

    def __str__(self) -> str:
        rows = {
            "Rows": f"{format_count(self.positives)} positive, "
            f"{format_count(self.negatives)} negative"
            + (", after reweighting to the prevalence" if self._is_reweighted else ""),
            "Partial VOROS": f"{self.partial_voros:.4f}",
            "VOROS": f"{self.voros:.4f}",
            "AUC": f"{self.auc:.4f}",
            "Average precision": f"{self.average_precision:.4f}",
        }
        if self._rule and self._rule.episode is not None:
            size, real = map(format_count, (self.positives + self.negatives, self.positives))
            rows["Rows"] = f"{size}, with {real} positive episodes"
            rows |= {
                name: f"{rows[name]} (of rows)" for name in ("VOROS", "AUC", "Average precision")
            }
        rows |= _describe_best(self.best)
        if self.best is not None and self._weighs_classes_alike:
            odds = format_amount(self.negatives / self.positives)
            rows["  assumes"] = f"a miss costs {odds} false alarms (negatives / positives)"
        return format_table(rows) + (
            f"\n\n{as_text([self._rule.describe()])}" if self._rule else ""
        )


def make_evaluation(
    curve: ConfusionCurve, scenario: ResolvedScenario, rule: AlertRule | None = None
) -> Evaluation:
    """Evaluate a curve under a scenario, and warn of any measure that is undefined."""
    members = curve.evaluation_members(scenario)
    if members["best"] is not None:
        members["best"] = OperatingPoint(**members["best"], _cost_basis=cost_basis(scenario))
    for name in ("hull", "feasible_hull"):
        members[name] = make_hull(members[name])
    if not scenario.has_both_classes:
        warn_undefined_for_one_class("AUC, VOROS and Partial VOROS are")
    elif math.isnan(members["partial_voros"]):
        warn_no_area("Partial VOROS")
    return Evaluation(
        **members,
        _rule=rule,
        _is_reweighted=scenario.positive_scale != 1,
        _weighs_classes_alike=not scenario.has_currency and math.isclose(scenario.t, 0.5),
    )


def make_hull(vertices: Table) -> Hull:
    """Convert the kernel's table of vertices to a `Hull`."""
    return Hull(vertices.thresholds, vertices.tp, vertices.fp)


def hull_edges(curve: ConfusionCurve, scenario: ResolvedScenario) -> Table:
    """Return, for each edge of the ROC hull, its least score and its positives and negatives."""
    hull = curve.query(scenario, hull=True).hull
    return Table(hull.thresholds[1:], np.diff(hull.tp), np.diff(hull.fp))


def is_feasible(
    curve: ConfusionCurve, scenario: ResolvedScenario, limits: Mapping[str, float]
) -> bool:
    """Return whether any threshold meets ``limits``, which replace the scenario's own."""
    if not limits.get("min_recall"):  # flagging nobody meets all the others
        return True
    return curve.best_point(scenario.with_limits(limits), Criterion.RECALL) is not None


def describe_conflict(
    curve: ConfusionCurve, scenario: ResolvedScenario, rule: AlertRule | None
) -> Message:
    """Say why no threshold is feasible, to complete the sentence "No threshold meets ..."."""
    others = scenario.limits
    recall = {"min_recall": others.pop("min_recall")}
    culprits = smallest_groups(
        tuple(others),
        lambda group: not is_feasible(curve, scenario, recall | {k: others[k] for k in group}),
    )
    wanted = _setting("min_recall", recall["min_recall"])
    if not (culprits or rule):
        return wanted
    obstacles: list[str] = [_setting(name, others[name]) for name in culprits]
    if rule:
        obstacles.append("the snooze" if rule.per is None else "the budget")
    reach = curve.query(scenario.with_limits(others), feasible_hull=True).feasible_hull.tp[-1]
    return Message(
        "{wanted} together with {obstacles}. The other limits allow a recall of {recall:.4g} "
        "at most",
        wanted=wanted,
        obstacles=join_messages(" and ", obstacles),
        recall=reach / scenario.positives,
    )


def describe_saturation(
    curve: ConfusionCurve, threshold: float | None, y_score: Any
) -> Message | None:
    """Say so if probabilities that were rounded to 1 decide the best threshold, or return None.

    They do if it flags nobody or only them, or if it is None because none is feasible. Otherwise
    the scores are not read.
    """
    if threshold not in (1, math.inf, None):
        return None
    if (scores := as_scores(y_score, "y_score")).max() != 1:
        return None
    gap = 1 - next_lower(scores, 1.0)
    if gap > _TINY_GAP and (gap > _HALF_PRECISION_GAP or gap % _HALF_PRECISION_STEP):
        return None
    top = curve.at(1.0)  # last, since it may sort all the rows
    if not (top.tp and top.fp):
        return None
    return Message(
        "The scores of {tp} positive and {fp} negative rows tie at exactly 1, as probabilities do "
        "once they are rounded, so no threshold can part them. Pass the logits, from before the "
        "sigmoid or softmax, which keep their order.",
        tp=format_count(top.tp),
        fp=format_count(top.fp),
    )


def warn_if_saturated(curve: ConfusionCurve, best: OperatingPoint | None, y_score: Any) -> None:
    """Warn if probabilities that were rounded to 1 decide the best point."""
    if message := describe_saturation(curve, None if best is None else best.threshold, y_score):
        warn(message)


def smallest_groups(
    names: tuple[str, ...], suffices: Callable[[tuple[str, ...]], bool]
) -> tuple[str, ...]:
    """Return the names that belong to any of the smallest groups of them that ``suffices``.

    If no group does, return all the names.
    """
    for size in range(len(names) + 1):
        if groups := list(filter(suffices, itertools.combinations(names, size))):
            return tuple(name for name in names if any(name in group for group in groups))
    return names


def _setting(limit: str, value: float) -> Message:
    return Message("{keyword}{value:g}", keyword=Term(f"{limit}="), value=value)


def _describe_best(best: OperatingPoint | None) -> dict[str, str]:
    """Return the rows of an evaluation's table that describe its best threshold."""
    if best is None:
        return {"Best threshold": "none meets the limits"}
    alerts = best.tp + best.fp
    rows = {"Best threshold": repr(best.threshold) if alerts else "inf (flag nobody)"}
    if alerts:
        rows["  alerts"] = f"{format_count(alerts)} ({format_share(best.alert_rate)} of rows)"
        rows["  precision"] = f"{best.precision:.4f}"
        rows["  recall"] = f"{best.recall:.4f}"
    rows["  weighted accuracy"] = f"{best.weighted_accuracy:.4f}"
    if best.cost is not None and best.total_cost is not None:
        rows["  cost"] = (
            f"{format_amount(best.cost)} a row, {format_amount(best.total_cost)} in all"
        )
    return rows
