"""Pictures with thresholds on an axis."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._decide.schedule import make_schedule
from costsweep._engine import Rule, ratio_support
from costsweep._input.columns import Array, Floats
from costsweep._measure.feasibility import describe_conflict
from costsweep._measure.net_benefit import net_benefit_at
from costsweep._measure.sweep import Sweep
from costsweep._plot import style
from costsweep._plot.marks import label_of_mark, marked_point
from costsweep._plot.thinning import extremes, slices_of
from costsweep._support.errors import InfeasibleError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OTHER_RULES = {Rule.ACCURACY: "Accuracy", Rule.YOUDEN: "Youden", Rule.TOPLEFT: "Top-left"}
# A decision curve ends where the best model keeps this share of the greatest net benefit.
_NEGLIGIBLE_BENEFIT = 0.02


def cost_by_threshold(sweep: Sweep, *, metrics: Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """Cost against threshold, with the best point marked and infeasible ranges in grey.

    Under a `CostRange` it is the mean normalized cost.

    Parameters
    ----------
    sweep : Sweep
    metrics : sequence of str
        Confusion-matrix measures, such as ``["f1", "mcc"]``, to draw against a second axis.
    ax : Axes, optional

    Examples
    --------
    >>> table = sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], Costs(fp=1, fn=5))
    >>> cost_by_threshold(table, metrics=["f1"]).get_ylabel()
    'Mean cost of a row'
    """
    return draw_cost_by_threshold(sweep, ax, metrics=metrics)


def draw_cost_by_threshold(
    sweep: Sweep, ax: Axes | None, *, recommended: float | None = None, metrics: Sequence[str] = ()
) -> Axes:
    """Marks the ``recommended`` threshold, if there is one, in place of the best."""
    cost = style.expect(sweep, Sweep, "sweep").cost
    measures = {
        name: sweep.metric(name) for name in ([metrics] if isinstance(metrics, str) else metrics)
    }
    name = "Normalized cost" if cost is None else "Mean cost of a row"
    cost = 1 - sweep.weighted_accuracy if cost is None else cost
    ax = style.axes(ax, "Threshold", name)
    thresholds, starts = sweep.thresholds[1:], slices_of(sweep.thresholds[1:])

    def draw(on: Axes, values: Floats, **look: Any) -> None:
        shown = extremes(values[1:], starts)
        # Each outcome holds from its threshold down to the next one.
        on.plot(thresholds[shown], values[1:][shown], drawstyle="steps-post", **look)

    _grey_out(ax, thresholds, starts, sweep.feasible[1:])
    draw(ax, cost, color=style.BLUE, label=name)
    ax.axhline(cost[0], color=style.GREY, linestyle=":", label="Flagging nobody")
    if best := marked_point(sweep, recommended):
        nobody = best.threshold == math.inf
        label = label_of_mark(best.threshold, recommended)
        height = best.normalized_cost if best.cost is None else best.cost
        x = thresholds[0] if nobody else best.threshold
        ax.plot(x, height, ">" if nobody else "o", color=style.RED, label=label, zorder=3)
    handles = ax.get_legend_handles_labels()[0]
    if measures:
        twin = ax.twinx()
        twin.set_ylabel(", ".join(measures))
        twin.spines["top"].set_visible(False)
        for index, (measure, values) in enumerate(measures.items()):
            draw(twin, values, lw=1, label=measure, **style.line_style(index + 2))
        handles += twin.get_legend_handles_labels()[0]
    style.legend(ax, handles)
    return ax


def _grey_out(ax: Axes, thresholds: Floats, starts: Array, feasible: Array) -> None:
    barred = ~np.logical_or.reduceat(feasible, starts)
    edges = np.append(thresholds[starts], thresholds[-1])
    changes = np.flatnonzero(np.diff(barred, prepend=False, append=False))
    for index, (high, low) in enumerate(edges[changes].reshape(-1, 2)):
        ax.axvspan(low, high, color=style.PALE, lw=0, label=None if index else "Breaks a limit")


def best_threshold(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """The best feasible threshold at each cost ratio, beside three rules that ignore costs.

    Examples
    --------
    >>> table = sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], CostRange(fn_to_fp=(2, 5)))
    >>> best_threshold(table).get_ylabel()
    'Threshold'
    """
    return draw_best_threshold(sweep, ax)


def draw_best_threshold(sweep: Sweep, ax: Axes | None, *, recommended: float | None = None) -> Axes:
    """Also marks the ``recommended`` threshold, if there is one."""
    scenario, curve = style.scenario_with_both_classes(sweep), sweep._curve
    hull = curve.query(scenario, feasible_hull=True).feasible_hull
    if not len(hull.thresholds):
        conflict = describe_conflict(curve, scenario)
        raise InfeasibleError(f"No threshold meets {conflict}. Relax one of the limits.")
    ax = style.axes(ax, style.RATIO_LABEL, "Threshold")
    left, right = style.ratio_axis(
        ax, ratio_support(scenario), scenario.negatives / scenario.positives
    )
    steps = np.array(make_schedule(hull, 1 / right, 1 / left))
    ratios, thresholds = 1 / steps[:, :2].ravel(), steps[:, 2].repeat(2)
    nobody = thresholds == math.inf
    ax.plot(ratios[~nobody], thresholds[~nobody], color=style.BLUE, lw=2, label="Least cost")
    if nobody.any():
        along_the_top: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(
            ratios[nobody],
            [1, 1],
            ":",
            color=style.BLUE,
            lw=2,
            label="Flag nobody",
            **along_the_top,
        )
    if recommended is not None:
        ax.axhline(recommended, color=style.RED, label=label_of_mark(recommended, recommended))
    for index, (rule, name) in enumerate(_OTHER_RULES.items(), start=1):
        point = curve.best_point(scenario, rule)
        look: dict[str, Any] = {"color": style.COLOURS[index], "linestyle": style.DASHES[index]}
        if point and point.threshold < math.inf:
            ax.axhline(point.threshold, label=f"{name}: {point.threshold:.4g}", **look)
        else:
            ax.plot([], [], label=f"{name}: flag nobody", **look)
    style.legend(ax)
    return ax


def decision_curve(sweeps: Sweep | Mapping[Any, Sweep], *, ax: Axes | None = None) -> Axes:
    """Net benefit against risk threshold, beside flagging everybody and nobody.

    Parameters
    ----------
    sweeps : Sweep, or a mapping of them by name
        Of the same rows. The scores must be risks, from 0 to 1. Costs and limits play no part.
    ax : Axes, optional

    Examples
    --------
    >>> decision_curve(sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])).get_ylabel()
    'Net benefit'
    """
    named = dict(sweeps) if isinstance(sweeps, Mapping) else {"The model": sweeps}
    prevalence = _shared_prevalence(named)

    def benefits(risks: Floats) -> list[Floats]:
        return [net_benefit_at(risks, x.thresholds, x.tp, x.fp) for x in named.values()]

    risks = np.geomspace(prevalence / 100, 0.99, 500)
    useful = risks[np.max(benefits(risks), axis=0) > _NEGLIGIBLE_BENEFIT * prevalence]
    risks = np.linspace(0, min(max(1.1 * useful.max(initial=0), 2 * prevalence), 0.99), 500)
    ax = style.axes(ax, "Risk threshold", "Net benefit")
    ax.set(xlim=(0, risks[-1]), ylim=(-0.1 * prevalence, 1.05 * prevalence))
    for index, (name, benefit) in enumerate(zip(named, benefits(risks), strict=True)):
        ax.plot(risks, benefit, label=style.label_of(name), **style.line_style(index))
    everybody = prevalence - (1 - prevalence) * risks / (1 - risks)
    ax.plot(risks, everybody, "--", color=style.GREY, lw=1, label="Flagging everybody")
    ax.axhline(0, color=style.GREY, linestyle=":", label="Flagging nobody")
    style.legend(ax)
    return ax


def _shared_prevalence(sweeps: dict[Any, Sweep]) -> float:
    shares = []
    for sweep in sweeps.values():
        scenario = style.scenario_with_both_classes(sweep)
        if sweep.thresholds[1] > 1 or sweep.thresholds[-1] < 0:
            raise ValueError("A decision curve needs scores that are risks, from 0 to 1.")
        shares.append(scenario.positives / scenario.size)
    if not shares or not np.allclose(shares, shares[0], rtol=1e-9, atol=0):
        raise ValueError("A decision curve needs one or more sweeps of the same rows.")
    return shares[0]
